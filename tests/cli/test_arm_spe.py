"""Arm SPE in perf.data files, whose streams are made and so have a known answer."""

import os
import random

import pytest

from arm_traces import ACCESS, BRANCH, L1_ACCESS, L1_REFILL, LLC, LLC_MISS, MISPREDICTED
from arm_traces import NOT_TAKEN, TLB_ACCESS, TLB_WALK, Program, piece, spe, switch_in, time_of
from arm_traces import aux_record, write_spe
from harness import SOURCE, pmrec, pmrec_json, report, run
from perf_data import FINISHED_ROUND, perf

L1, L2, DRAM = 0, 8, 14
TAG = 0x5A << 56
COLLISION = 8


@pytest.fixture
def program():
    return Program()


def operations(program):
    """30 loads, 10 stores, 40 branches and 20 others."""
    load = dict(ip=program["load"], kind=ACCESS, address=program["table"] + 8 | TAG)
    hit, miss = L1_ACCESS | TLB_ACCESS, L1_ACCESS | L1_REFILL | TLB_ACCESS
    branch = dict(ip=program["loop"], kind=BRANCH, subclass=1)
    return (
        [dict(load, source=L1, events=hit, latency=4)] * 15
        + [dict(load, source=L2, events=miss, latency=12)] * 10
        + [dict(load, source=DRAM, events=miss | TLB_WALK | LLC | LLC_MISS, latency=300)] * 5
        + [dict(load, ip=program["store"], subclass=1, events=hit, latency=2)] * 10
        + [dict(branch, target=program["again"])] * 36
        + [dict(branch, events=NOT_TAKEN | MISPREDICTED, target=program["loop"] + 4)] * 4
        + [dict(ip=program["load"] + 4)] * 20
    )


def write(program, **options):
    stream = b"".join(
        spe(**o, ticks=100 + i, context=7) for i, o in enumerate(operations(program))
    )
    return write_spe(program.mapped(7), switch_in(7), piece(stream), **options)


def samples(path):
    return [line for line in pmrec_json("script", path) if line["type"] == "sample"]


def counts(*arguments, keys):
    return {tuple(row[key] for key in keys): int(row["samples"]) for row in report(*arguments)}


def test_names_travel(program):
    pmrec("import", "-o", "trace.pmr", write(program))
    program.path.unlink()
    assert counts("--sort", "comm,symbol", "trace.pmr", keys=["comm", "symbol"]) == {
        ("program", "load"): 50,
        ("program", "store"): 10,
        ("program", "_start"): 40,
    }
    assert [line["time_ns"] for line in samples("trace.pmr")] == [
        time_of(100 + i) for i in range(100)
    ]


@pytest.mark.parametrize(
    "cpuid, levels",
    [
        ("0x00000000413fd0c1", {"L1 hit": (25, 80), "L2 hit": (10, 120), "RAM hit": (5, 1500)}),
        # Another maker's sources mean something else, so only the events tell.
        ("0x00000000481fd010", {"L1 hit": (25, 80), "L1 miss": (10, 120), "L3 miss": (5, 1500)}),
    ],
)
def test_memory_views_have_the_loads_and_stores(program, cpuid, levels):
    path = write(program, cpuid=cpuid)
    rows = report("--mem-mode", "--sort", "mem", path)
    assert {row["mem"]: (int(row["samples"]), int(row["weight"])) for row in rows} == levels
    assert counts("--sort", "symbol_daddr", path, keys=["symbol_daddr"]) == {("table",): 40}


def test_branch_views_have_the_branches(program):
    path = write(program)
    keys = ["symbol_from", "mispredict"]
    found = counts("--branch-stack", "--sort", ",".join(keys), path, keys=keys)
    assert found == {("_start", "no"): 36, ("_start", "yes"): 4}


def test_annotate_has_the_very_instruction(program):
    lines = pmrec("annotate", "load", write(program)).stdout.splitlines()
    assert [line for line in lines if "ldr" in line and "60.0" in line]
    assert not [line for line in lines if "not precise" in line]


def perf_script(path, itrace, fields):
    """The words of each line. $PMREC_PERF may name a newer perf than the system's."""
    words = ["script", f"--itrace={itrace}", "--ns", "-F", f"hw:{fields}", "-i", path]
    chosen = os.environ.get("PMREC_PERF")
    result = run(chosen, *words) if chosen else perf(*words)
    return [line.split() for line in result.stdout.splitlines()]


def test_perf_reads_the_same_from_the_file_and_its_export(program):
    path = write(program)
    pmrec("export", "--format", "perf", "-o", "export.data", path)
    assert samples("export.data") == samples(path)
    ours = pmrec("script", "--ns", "-F", "tid,time,addr,weight,ip", path).stdout.splitlines()
    ours = [line.replace("weight=", "").split() for line in ours]
    assert len(ours) == 100
    for name in path, "export.data":
        everything = perf_script(name, "i1i", "tid,time,weight,ip")
        assert everything == [words[:2] + words[3:] for words in ours]
        assert perf_script(name, "M", "tid,time,addr,weight,ip") == ours[:40]
        assert perf_script(name, "i1i", "comm,ip,sym")[0][::2] == ["program", "load"]


def test_an_export_says_that_filters_leave_the_data_whole(program):
    words = "export", "-o", "export.data", write(program)
    assert "exported whole" not in pmrec(*words).stderr
    assert "exported whole" in pmrec(*words, "--symbol", "load").stderr


def test_switches_tell_the_thread_however_late_the_data_comes(program):
    # The context is that of another PID namespace.
    stream = b"".join(spe(program["load"], ticks=t, context=4711) for t in range(100, 400, 10))
    rounds = (switch_in(7, time_of(1000)) * 5000 + FINISHED_ROUND) * 3
    tasks = program.mapped(7, "first") + program.mapped(8, "second")
    path = write_spe(tasks, switch_in(7), switch_in(8, time_of(195)), rounds, piece(stream))
    assert counts("--sort", "comm", path, keys=["comm"]) == {("first",): 10, ("second",): 20}


def test_the_data_of_a_quiet_cpu_is_waited_for(program):
    size = len(spe(0, ticks=1)) * 4096
    busy = b"".join(spe(program["store"], ticks=t) for t in range(1000, 1000 + 5 * 4096))
    rounds = [piece(busy[at : at + size], 0, at) + FINISHED_ROUND for at in range(0, 5 * size, size)]
    quiet = piece(spe(program["load"], ticks=9000), cpu=1)
    tasks = program.mapped(7), switch_in(7), switch_in(7, cpu=1)
    times = [line["time_ns"] for line in samples(write_spe(*tasks, *rounds, quiet))]
    assert times == sorted(times) and len(times) == 5 * 4096 + 1


def test_without_switches_the_context_tells_the_thread(program):
    stream = b"".join(spe(program["load"], ticks=9, context=tid) for tid in (7, 8, 8))
    path = write_spe(program.mapped(7, "first"), program.mapped(8, "second"), piece(stream))
    assert counts("--sort", "comm", path, keys=["comm"]) == {("first",): 1, ("second",): 2}


def test_kernel_addresses_are_made_whole():
    path = write_spe(switch_in(7), piece(spe(0xFFFF800080001234, ticks=9)))
    assert "ffff800080001234" in pmrec("script", "-F", "ip", path).stdout


def test_records_without_times_are_warned_of(program):
    path = write_spe(program.mapped(7), switch_in(7), piece(spe(program["load"])))
    assert counts(path, keys=["symbol"]) == {("load",): 1}
    assert "ts_enable=1" in pmrec("report", path).stdout


def test_a_record_may_span_pieces_and_snapshots_may_overlap(program):
    stream = b"".join(spe(program["load"], ticks=t) for t in range(1, 11))
    pieces = piece(stream[:40]), piece(stream[40:200], offset=40), piece(stream[96:], offset=96)
    path = write_spe(program.mapped(7), switch_in(7), *pieces)
    assert [line["time_ns"] for line in samples(path)] == [time_of(t) for t in range(1, 11)]
    assert "could not be decoded" not in pmrec("report", path).stdout


def test_damage_costs_only_its_own_records(program):
    good = spe(program["load"], ticks=9)
    noise = random.Random(1).randbytes(50000)
    stream = good + good[:14] + good + b"\xff" * 9 + good + noise + bytes(16) + b"\xff" + good
    path = write_spe(program.mapped(7), switch_in(7), piece(stream))
    assert counts(path, keys=["symbol"]) == {("load",): 4}
    assert "3 kernel records could not be decoded" in pmrec("report", path).stdout


def test_collisions_and_gaps_are_warned_of(program):
    good = spe(program["load"], ticks=9)
    start = program.mapped(7), switch_in(7), piece(good)
    shown = pmrec("report", write_spe(*start, aux_record(0, len(good)))).stdout
    assert "collisions" not in shown and "is missing" not in shown
    path = write_spe(*start, aux_record(0, len(good), COLLISION), piece(good, offset=4096))
    shown = pmrec("report", path).stdout
    assert "1 piece of Arm SPE's data had collisions" in shown and "is missing" in shown


def test_a_trace_of_release_1_1():
    """Recorded in the lab, from lab_spe.c."""
    trace = SOURCE / "tests" / "fixtures" / "v1.1" / "spe.pmr"
    assert counts(trace, keys=["symbol"]) == {("reader",): 200, ("writer",): 400}
    assert counts("--sort", "symbol_daddr", trace, keys=["symbol_daddr"]) == {("sampled_table",): 400}
    assert counts("-b", trace, keys=["symbol_to"]) == {("reader",): 200}
