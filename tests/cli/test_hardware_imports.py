"""What real drivers write, made up or posed by software events so that the answers are known."""

import struct

import pytest

import perf_data
from binaries import build, record, stacks
from fake_sysfs import make_sysfs
from harness import SOURCE, pmrec, report, run, shares
from perf_data import CALLCHAIN, FINISHED_ROUND, IDENTIFIER, IP, KERNEL, PERIOD, TID, TIME, USER

READ, READ_ID, READ_GROUP = 16, 4, 8
EXACT, PRECISE = 1 << 14, 2 << 15
KERNEL_PART, USER_PART = 2**64 - 128, 2**64 - 512
BASE = 0x400000


def attr(sample_type, period=1000, flags=0, read=0, config=0):
    fields = (4, 128, config, period, sample_type, read, perf_data.SAMPLE_ID_ALL | flags)
    return struct.pack("<IIQQQQQ", *fields).ljust(128, b"\0")


def functions_of(program):
    """An address within each function of a program that is mapped whole at BASE."""
    lines = map(str.split, run("nm", "--defined-only", program).stdout.splitlines())
    return {name: BASE + int(address, 16) + 1 for address, _, name in lines}


@pytest.fixture(scope="module")
def program():
    return build("leaves.c", "-O0", "-fPIE", "-pie")


@pytest.mark.parametrize(
    "exact, chain, expected",
    [
        ("framed", "framed caller main", ("main;caller;framed", "unchecked")),
        ("caller", "framed caller main", ("main;caller", "unchecked")),
        ("frameless", "caller main", ("frameless", "cut_by_skid")),
        ("framed", "kernel framed caller main", ("main;caller;framed", "unchecked")),
        ("frameless", "kernel caller main", ("frameless", "cut_by_skid")),
    ],
)
@pytest.mark.parametrize("flags, misc", [(PRECISE, 0), (0, EXACT)], ids=["pebs", "ibs"])
def test_a_precise_address_is_joined_only_to_its_own_callers(
    program, exact, chain, expected, flags, misc
):
    places = functions_of(program)
    words = [KERNEL_PART, perf_data.KERNEL_TEXT + 0x110] if "kernel" in chain else []
    words += [USER_PART, *(places[name] + 2 for name in chain.split() if name != "kernel")]
    body = struct.pack(f"<QiiQQ{len(words)}Q", places[exact], 1, 1, 100, len(words), *words)
    perf_data.write_pipe(
        perf_data.mmap(str(program), BASE, 0x100000),
        perf_data.record(9, body, USER | misc),
        event=attr(IP | TID | TIME | CALLCHAIN, flags=flags),
    )
    assert stacks("perf.data") == [expected]


def test_a_batch_that_comes_rounds_late_keeps_its_mapping():
    def sample(time):
        return perf_data.record(9, struct.pack("<QiiQ", 0x1100, 1, 1, time), USER | EXACT)

    later = [perf_data.mmap("/new", time=200)]
    later += [perf_data.comm("app", time=time) + FINISHED_ROUND for time in (300, 400, 500)]
    event = attr(IP | TID | TIME, flags=PRECISE)
    perf_data.write_file(perf_data.mmap("/old", time=1), *later, sample(100), event=event)
    assert shares("perf.data", key="dso") == {"old": 100}


def test_members_count_when_the_second_event_samples():
    fields = IDENTIFIER | IP | TID | TIME | PERIOD | READ
    periods = {1: 0, 2: 1000, 3: 0}
    events = [
        attr(fields, period, read=READ_ID | READ_GROUP, config=number) + struct.pack("<Q", number)
        for number, period in periods.items()
    ]
    samples = []
    for step in 1, 2:
        counts = [word for number in periods for word in (step * number * 500, number)]
        body = struct.pack("<QQiiQQQ6Q", 2, perf_data.KERNEL_TEXT, 1, 1, step, 1000, 3, *counts)
        samples.append(perf_data.record(9, body, KERNEL))
    others = [perf_data.record(64, event) for event in events[1:]]
    perf_data.write_pipe(*others, *samples, event=events[0])
    assert sorted(int(row["period"]) for row in report("perf.data")) == [1000, 2000, 3000]


def test_perf_reads_the_vdso_of_an_export(perf_events):
    record(build("stacks.c"), "short", 100)
    pmrec("export", "--format", "perf", "-o", "perf.data")
    shown = perf_data.perf("script", "-i", "perf.data", "-F", "ip,sym,dso").stdout
    assert any("clock_gettime" in line for line in shown.splitlines() if "[vdso]" in line)
    assert shares("--dso", "[vdso]", "perf.data") == shares("--dso", "[vdso]", "trace.pmr")


def test_a_released_trace_with_a_stack_cut_by_skid():
    trace = SOURCE / "tests" / "fixtures" / "v1.1" / "skid.pmr"
    assert stacks(trace) == [("main;caller;framed", "unchecked"), ("frameless", "cut_by_skid")]
    assert "the sampled function had returned" in pmrec("report", "-g", trace).stdout


def test_unwinding_ibs_samples_is_warned_of(perf_events):
    posing = make_sysfs("amd", ibs_op={"type": 1}, software={"type": 1})
    recorded = pmrec("record", "-g", "-e", "ibs_op//u", "true", env=posing)
    for text in recorded.stderr, pmrec("report").stdout:
        assert "cut or wrong" in text and "record cycles instead" in text
