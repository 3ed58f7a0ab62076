"""record --mem on each kind of machine, and the views of data on what it records."""

import pytest

from builds import ARM64_COMPILER
from harness import pmrec, report, workload


def events_of(step):
    return {row["event"].split("/")[1].split(",")[0] for row in report(step / "trace.pmr")}


@pytest.mark.parametrize("machine", [{}, {"load_aux": True}, {"hybrid": True, "load_aux": True}])
def test_mem_takes_loads_and_stores_with_pebs(x86, machine):
    x86.load(**machine)
    x86.install(workload("lab_targets.c"))
    step = x86.run("pmrec record --mem -F 500 lab_targets")
    assert events_of(step) == {"mem-loads", "mem-stores"}
    rows = report("--mem-mode", "--symbol", "touch_table", step / "trace.pmr")
    assert {row["symbol_daddr"] for row in rows} == {"sampled_table"}
    assert any(row["mem"] == "RAM hit" for row in rows)
    assert report("--sharing", step / "trace.pmr") == []


@pytest.mark.parametrize("stride, kind", [(8, "false-sharing"), (0, "true-sharing"), (64, None)])
def test_loads_of_modified_lines_are_contention(x86, stride, kind):
    x86.load(contended=True, contended_stride=stride, data_address=0x10000)
    x86.install(workload("lab_threads.c"))
    step = x86.run("pmrec record --mem -F 500 lab_threads", user="nobody")
    rows = report("--sharing", step / "trace.pmr")
    found = {(row["cacheline"], row["kind"], int(row["offset"])) for row in rows}
    assert found == ({("0x10000", kind, 0), ("0x10000", kind, stride)} if kind else set())


def test_mem_takes_spe(x86):
    x86.load(core=False, aux_name="arm_spe_0", aux_chunk=0)
    x86.install(workload("lab_spe.c"))
    step = x86.run("pmrec record --mem lab_spe")
    rows = report("--mem-mode", step / "trace.pmr")
    assert {(row["event"].split("/")[0], row["symbol_daddr"]) for row in rows} == {
        ("arm_spe_0", "sampled_table")
    }
    assert "contention cannot be seen" in pmrec("report", "--sharing", step / "trace.pmr").stdout


def test_mem_takes_a_timer_where_pebs_is_withheld(x86):
    x86.load(max_precise=0)
    assert "--mem records cpu-clock" in x86.run("pmrec record --mem true").stderr


def test_arm64_derives_addresses_and_watches_variables(arm64):
    program = workload("lab_threads.c", "-static-pie", compiler=ARM64_COMPILER)
    arm64.install(program)
    step = arm64.run(
        "pmrec record --mem -F 500 lab_threads count;"
        "pmrec record -o watched.pmr -e mem:tally+8200/8:w:u lab_threads count"
    )
    local = ("--symfs", program.parent)
    keys = ("--sort", "symbol_daddr,type,field", "--symbol", "count")
    rows = report(*keys, *local, step / "trace.pmr")
    found = {(row["symbol_daddr"], row["type"], row["field"]) for row in rows}
    assert found - {("[unknown]",) * 3} == {("tally", "struct tally", "steps")}
    (row,) = report("--sort", "symbol,field", *local, step / "watched.pmr")
    assert (row["symbol"], row["field"], row["samples"]) == ("count", "rounds", "20")
