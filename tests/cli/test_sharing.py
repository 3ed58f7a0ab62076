"""report --sharing, record --mem, and the addresses that record -d derives for a timer."""

import os
import struct

import pytest

import perf_data as made
from fake_sysfs import make_sysfs
from harness import CLOCK, SOURCE, need_feature, pmrec, pmrec_json, report, unprivileged, workload

FIXTURE = SOURCE / "tests" / "fixtures" / "v1.1" / "sharing.pmr"
COLUMNS = "cacheline,kind,offset,samples,percent,symbol_daddr,symbol"


def record(mode, *options, compiler="gcc", rounds=100, **keywords):
    need_feature("zydis")
    if len(os.sched_getaffinity(0)) < 2:
        pytest.skip("this needs two CPUs")
    program = workload("sharing.c", "-w", compiler=compiler)
    pmrec("record", *CLOCK, "-d", *options, program, mode, rounds, **keywords)


def uses(*arguments):
    """The rows that matter. The workload's threads also look at each other's progress."""
    rows = report("--sharing", *arguments)
    return {
        (row["kind"], row["symbol_daddr"], int(row["offset"]), row["symbol"])
        for row in rows
        if not row["symbol"].startswith("work")
    }


FALSE_SHARING = {
    ("false-sharing", "counters", 0, "bump_left"),
    ("false-sharing", "counters", 8, "bump_right"),
}


@pytest.mark.parametrize("compiler", ["gcc", "clang", "g++", "clang++"])
def test_false_true_and_no_sharing(perf_events, compiler):
    record("false", compiler=compiler)
    assert uses() == FALSE_SHARING
    record("true", compiler=compiler)
    assert uses() == {("true-sharing", "counters", 0, "bump_left")}
    record("padded", compiler=compiler)
    assert uses() == set()
    assert report("--sort", "symbol_daddr")[0]["symbol_daddr"] == "apart"


@pytest.mark.parametrize("mode", ["readers", "turns", "one-cpu", "copies"])
def test_a_line_that_is_used_by_both_and_yet_not_contended(perf_events, mode):
    record(mode, rounds=200)
    users = report("--sort", "symbol_daddr,tid")
    assert len({row["tid"] for row in users if row["symbol_daddr"] == "counters"}) == 2
    assert uses() == set()
    assert "one-cpu" != mode or "no two threads were seen" in pmrec("report", "--sharing").stdout


def test_plain_stores_and_a_reader_beside_a_writer(perf_events):
    record("plain", rounds=500)
    assert uses() == {("false-sharing", "counters", offset, "bump_plainly") for offset in (0, 8)}
    record("bystander", rounds=500)
    assert uses() == {
        ("false-sharing", "counters", 0, "bump_left"),
        ("false-sharing", "counters", 8, "read_right"),
    }


def test_memory_that_processes_share(perf_events):
    record("processes")
    assert {(kind, offset) for kind, _, offset, _ in uses()} == {
        ("false-sharing", 0),
        ("false-sharing", 8),
    }


def test_an_ordinary_user_gets_members_lines_and_threads_with_stacks_too(perf_events):
    record("false", "-g", "-F", "2999", **unprivileged())
    rows = {row["symbol"]: row for row in pmrec_json("report", "--sharing")["sharing"]}
    left, right = rows["bump_left"], rows["bump_right"]
    assert (left["member"], right["member"]) == ("struct pair.left", "struct pair.right")
    assert left["tids"] != right["tids"] and left["srcline"].startswith("sharing.c:")
    assert left["writes"] == left["samples"] and left["transfers"] is None
    text = pmrec("report", "--sharing").stdout
    assert "False sharing" in text and "alignas(64)" in text and "estimate" in text
    assert not any("uregs" in line and line["uregs"] for line in pmrec_json("script"))


def test_a_load_that_overwrites_its_address_gives_none(perf_events):
    need_feature("zydis")
    pmrec("record", *CLOCK, "-d", workload("chase.c", "-w", compiler="gcc"), "pointer", 500000)
    rows = report("--sort", "symbol_daddr", "--symbol", "by_pointer", "--percentage", "relative")
    assert rows[0]["symbol_daddr"] == "[unknown]" and float(rows[0]["percent"]) > 80
    assert {row["symbol_daddr"] for row in rows} <= {"[unknown]", "nodes"}
    assert "contention there is not seen" in pmrec("report", "--sharing").stdout


def test_a_trace_without_addresses_says_how_to_record_them():
    result = pmrec("report", "--sharing", "--format", "csv", FIXTURE.with_name("python.pmr"))
    assert result.stdout == COLUMNS + "\n"
    assert "record with --mem" in result.stderr


def test_the_fixture():
    assert uses(FIXTURE) == FALSE_SHARING
    assert "addresses are an estimate" in pmrec("report", "--mem-mode", FIXTURE).stdout
    pmrec("export", "-o", "perf.data", FIXTURE)
    assert {use[::2] for use in uses("perf.data")} == {use[::2] for use in FALSE_SHARING}


def test_mem_takes_ibs_or_else_a_timer(perf_events):
    # The type is that of software events, whose first is cpu-clock.
    pmrec("record", "--mem", "true", env=make_sysfs("amd", ibs_op={"type": 1}))
    assert "ibs_op" in pmrec("info").stdout
    bare = make_sysfs("bare", software={"type": 1})
    assert "--mem records cpu-clock" in pmrec("record", "--mem", "true", env=bare).stderr
    refusal = pmrec("record", "--mem", "--strict", "true", env=bare, status=125)
    assert "PEBS, IBS or SPE" in refusal.stderr
    pmrec("record", "--mem", "-e", "page-faults:u", "true")
    assert {row["event"] for row in report("--sort", "dso_daddr")} == {"page-faults:u"}


# Data sources, as in the kernel's perf_mem_data_src.
LOAD, STORE, HIT, L1, L3 = 2, 4, 2 << 5, 8 << 5, 0x40 << 5
NO_SNOOP, HITM, PEER = 2 << 19, 0x10 << 19, 2 << 38
LOCAL_LOAD, LOCAL_STORE = LOAD | HIT | L1 | NO_SNOOP, STORE | HIT | L1
MODIFIED_LOAD, PEER_LOAD = LOAD | HIT | L3 | HITM, LOAD | HIT | L3 | PEER
ADDRESS, CPU, DATA_SOURCE = 8, 128, 1 << 15


def hardware_trace(*accesses):
    """Twenty rounds of the accesses, each a thread, a CPU, an offset and a data source."""
    samples = []
    for i, (tid, cpu, offset, source) in enumerate(accesses * 20, 1):
        body = struct.pack("<QiiQQQQ", 0x1000, 1, tid, 10**7 * i, 0x8000 + offset, cpu, source)
        samples.append(made.record(9, body, made.USER))
    fields = made.IP | made.TID | made.TIME | ADDRESS | CPU | DATA_SOURCE
    return made.write_file(*samples, event=made.attr(4, 0x1CD, sample_type=fields))


HARDWARE = {
    "two words": ("false-sharing", [(1, 0, 0, MODIFIED_LOAD), (2, 1, 8, MODIFIED_LOAD)]),
    "one word": ("true-sharing", [(1, 0, 0, MODIFIED_LOAD), (2, 1, 0, MODIFIED_LOAD)]),
    "readers of a neighbour": (
        "false-sharing",
        [(1, 0, 0, LOCAL_STORE), (2, 1, 8, MODIFIED_LOAD), (3, 2, 8, MODIFIED_LOAD)],
    ),
    "Arm, written": ("true-sharing", [(1, 0, 0, LOCAL_STORE), (2, 1, 0, PEER_LOAD)]),
    "Arm, only read": (None, [(1, 0, 0, PEER_LOAD), (2, 1, 0, PEER_LOAD)]),
    "no transfers": (None, [(1, 0, 0, LOCAL_STORE), (2, 1, 8, LOCAL_LOAD)]),
    "two lines": (None, [(1, 0, 0, MODIFIED_LOAD), (2, 1, 64, MODIFIED_LOAD)]),
    "a thread that moves": (None, [(1, 0, 0, MODIFIED_LOAD), (1, 1, 0, MODIFIED_LOAD)]),
    "one CPU": (None, [(1, 0, 0, MODIFIED_LOAD), (2, 0, 8, MODIFIED_LOAD)]),
}


@pytest.mark.parametrize("case", HARDWARE)
def test_data_sources_decide_where_the_hardware_gives_them(case):
    kind, accesses = HARDWARE[case]
    result = pmrec_json("report", "--sharing", hardware_trace(*accesses))
    transfers = 20 * sum(bool(source & (HITM | PEER)) for *_, source in accesses)
    assert {row["kind"] for row in result["sharing"]} == {kind} - {None}
    assert sum(row["transfers"] for row in result["sharing"]) == (transfers if kind else 0)
    is_warned_of = any("are not listed" in it["text"] for it in result["warnings"])
    assert is_warned_of == bool(transfers and not kind)
