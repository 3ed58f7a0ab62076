"""`pmrec script`: perf's layout, the fields, tracepoints and the kernel's other records."""

import re
from collections import Counter

import pytest

import perf_data as made
from harness import PMREC, need_feature, pmrec, pmrec_json, run, with_tracefs, workload
from perf_data import KERNEL_TEXT


@pytest.fixture
def known():
    """Arguments that name a recording of one sample."""
    sample = made.sample(KERNEL_TEXT + 0x210, KERNEL_TEXT + 0x108, time=1_234_567_891, period=7)
    path = made.write_file(made.kernel_mmap(), made.comm("my app"), sample)
    return "--kallsyms", made.write_kallsyms("outer", "inner"), path


def test_the_layout_is_perfs(known):
    assert pmrec("script", *known).stdout.split("\n") == [
        "my app     1     1.234567:          7 cycles:HG:",
        "\tffffffff81000210 inner+0x10 ([kernel.kallsyms])",
        "\tffffffff81000108 outer+0x8 ([kernel.kallsyms])",
        "",
        "",
    ]


@pytest.mark.parametrize(
    "options, expected",
    [
        ("-F pid,tid,time --ns", "1/1 1.234567891:"),
        ("-F period,sym", "7 inner outer"),
        ("-F sym --max-stack 1", "inner"),
        ("-G -F -dso,-symoff,-time,-event,+pid", "my app 1/1 7 ffffffff81000210 inner"),
        ("-F tid --symbol outer", ""),
    ],
)
def test_fields(known, options, expected):
    assert pmrec("script", *options.split(), *known).stdout.split() == expected.split()


def test_an_unknown_field(known):
    assert "did you mean 'period'?" in pmrec("script", "-F", "perod", *known, status=2).stderr


def test_json(known):
    (sample,) = pmrec_json("script", *known)
    assert (sample["comm"], sample["pid"], sample["period"]) == ("my app", 1, 7)
    assert (sample["time_ns"], sample["ip"]) == (1_234_567_891, "0xffffffff81000210")
    assert [(call["symbol"], call["symoff"]) for call in sample["stack"]] == [
        ("inner", 16),
        ("outer", 8),
    ]


def test_stacks_collapse_to_the_folded_export(perf_events):
    """Reads the text by the rules that tools for perf's go by."""
    pmrec("record", "-e", "cpu-clock:u", "-g", workload("split.c"), 100)
    collapsed = Counter()
    for sample in pmrec("script").stdout.split("\n\n")[:-1]:
        head, *frames = sample.split("\n")
        comm, period = re.fullmatch(r"(\S.+?) +\d+ .*: +(\d+) \S+:", head).groups()
        names = [re.fullmatch(r"\t *\w+ (.+?)(\+0x\w+)? \(\S+\)", frame)[1] for frame in frames]
        collapsed[";".join([comm, *reversed(names)])] += int(period)
    folded = pmrec("export", "--format", "folded").stdout.splitlines()
    assert sorted(f"{stack} {weight}" for stack, weight in collapsed.items()) == sorted(folded)
    assert re.search(r"spin_ms\n  spin.h:\d+\n", pmrec("script", "-F", "sym,srcline").stdout)


def test_records_stand_between_the_samples(perf_events):
    steps = "early=20", "sleep=20", "late=20"
    pmrec("record", "-e", "cpu-clock:u", "--switch-events", workload("phases.c"), *steps)
    assert "PERF_RECORD" not in pmrec("script").stdout
    text = pmrec("script", "--show-switch-events").stdout
    assert re.search(r"early.*PERF_RECORD_SWITCH OUT\n.*PERF_RECORD_SWITCH IN\n.*late", text, re.S)
    lines = pmrec_json("script", "--show-all-events")
    assert {"COMM", "MMAP2", "SWITCH", "EXIT", "sample"} <= {line["type"] for line in lines}
    times = [line["time_ns"] for line in lines if line["type"] in ("sample", "SWITCH")]
    assert times == sorted(times)
    assert pmrec_json("script", "--show-all-events", "--comm", "other") == []
    assert pmrec_json("info")["holds"]["switch_records"] == text.count("PERF_RECORD_SWITCH")


def test_registers(perf_events):
    pmrec("record", "-e", "cpu-clock:u", "--user-regs", workload("split.c"), 20)
    sample = pmrec_json("script")[-1]
    name = "IP" if "IP" in sample["uregs"] else "pc"
    assert sample["uregs"][name] == sample["ip"]
    assert f" {name}:{sample['ip']} " in pmrec("script").stdout.replace("\n", " ")


def test_tracepoint_fields():
    need_feature("traceevent")
    program = workload("split.c")
    record = PMREC, "record", "-e", "sched:sched_process_exec", program, 1
    run(*with_tracefs(), *record)
    (sample,) = pmrec_json("script")
    assert (sample["fields"]["filename"], sample["fields"]["pid"]) == (str(program), sample["pid"])
    assert f"filename={program} pid={sample['pid']}" in pmrec("script").stdout


SOUND_FORMAT = '"n=%d", REC->n'


@pytest.mark.parametrize(
    "damaged",
    [
        '"%d", 1 / 0',
        '"%d", REC->n % 0',
        '"%*d", 2000000000, REC->n',
        '"%2000000000d", REC->n',
    ],
)
def test_a_format_that_breaks_the_library_costs_only_its_own_fields(damaged):
    need_feature("traceevent")
    path = made.write_tracepoints([SOUND_FORMAT, damaged], [(n % 2, n) for n in range(6)])
    result = pmrec("script", "-F", "trace", path)
    shown = result.stdout.split()
    assert shown[0::2] == ["n=0", "n=2", "n=4"]
    assert shown[1::2] == [f"raw=020000000{n}00000000000000" for n in (1, 3, 5)]
    assert "tracepoint fields are shown as raw bytes" in result.stderr


def test_tracepoint_fields_stay_with_their_samples():
    need_feature("traceevent")
    samples = [(n % 3, n) for n in range(30000)]
    path = made.write_tracepoints([SOUND_FORMAT, '"%d", 1 / 0', '"m=%d", REC->n'], samples)
    lines = pmrec_json("script", "--time", "10%-90%", path)
    decoded = [line for line in lines if line["event"] != "s:e2"]
    assert 15000 < len(decoded) < 17000
    for line in decoded:
        n = line["time_ns"] - 1
        assert (line["fields"], line["trace"]) == ({"n": n}, f"{'m' if n % 3 else 'n'}={n}")


def test_decoding_is_given_up_after_eight_damaged_formats():
    need_feature("traceevent")
    formats = [SOUND_FORMAT] + ['"%d", 1 / 0'] * 9
    path = made.write_tracepoints(formats, [(n, 0) for n in (*range(8), 0, 8, 9, 0)])
    decoded = [i for i, line in enumerate(pmrec_json("script", path)) if "trace" in line]
    assert decoded == [0, 8]


def test_tracepoints_of_a_perf_data_file_read_as_perf_shows_them(corpus):
    need_feature("traceevent")
    path = corpus / "perf-data/perfparser/probe.data.file"
    theirs = made.perf("script", "-i", path, "-F", "trace").stdout.split()
    assert theirs and pmrec("script", "-F", "trace", path).stdout.split() == theirs
