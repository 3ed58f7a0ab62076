"""Top-down, vendors' metrics and metrics by function on a PMU."""

import json

import pytest
from pytest import approx

from counting import values, with_library
from harness import parse_csv, pmrec, report, workload

# From truth.RATES, of 6 slots in a nanosecond.
TREE = {
    "frontend_bound": 10,
    "fetch_latency": 5,
    "fetch_bandwidth": 5,
    "bad_speculation": 5,
    "branch_mispredicts": 4,
    "machine_clears": 1,
    "backend_bound": 60,
    "memory_bound": 45,
    "core_bound": 15,
    "retiring": 25,
    "light_operations": 23,
    "heavy_operations": 2,
}
# A model that pmrec has no tree of its own for, whatever QEMU emulates.
ANY_INTEL = "PMREC_CPUID=GenuineIntel-6-FF"

RATIOS = {
    "per_cycle": ("instructions / cycles", 2),
    "missed": ("branch\\-misses / branches", 0.05),
    "cached": ("cache\\-references / cache\\-misses", 10),
    "loads": ("mem\\-loads / instructions * cycles / ref\\-cycles", 0.3125),
    "wide": ("(instructions + branches + r01cd + r82d0 + r01c6) / cycles", 3.35),
}
VENDOR = [{"MetricName": name, "MetricExpr": formula, "MetricGroup": "All"} for name, (formula, _) in RATIOS.items()]
FILES = {"metrics.json": json.dumps(VENDOR).encode()}


@pytest.fixture
def busy(x86):
    x86.install(workload("cycle_loop.c"))
    return "cycle_loop 150"


def stat(machine, arguments, variables=ANY_INTEL, **options):
    step = machine.run(f"{variables} pmrec stat --format csv -o out {arguments}", **options)
    return [row for row in parse_csv((step / "out").read_text()) if row["kind"] == "metric"], step


@pytest.mark.parametrize("counters", [16, 6])
def test_two_levels_need_no_files_however_few_the_counters(x86, busy, counters):
    x86.load(topdown=True, counters=counters)
    rows, _ = stat(x86, f"--topdown {busy}", user="nobody")
    assert values(rows) == approx(TREE, abs=3)
    assert {row["running_percent"] == "100" for row in rows} == {counters == 16}
    assert {row["note"] for row in rows} == {"user mode only"}


def test_the_command_that_is_suggested_finds_the_place(x86):
    x86.load(topdown=True, counters=8)
    x86.install(workload("split.c"))
    text = x86.run(f"{ANY_INTEL} pmrec stat --topdown split 100").stderr
    assert "limited by waiting for the caches and memory" in text and "fetch_latency" not in text
    [command] = [line for line in text.splitlines() if "pmrec record" in line]
    step = x86.run(f"export {ANY_INTEL}; {command}")
    [row] = [line.split() for line in step.stdout.splitlines() if "three_quarters" in line]
    assert float(row[2].rstrip("?~")) == approx(TREE["memory_bound"], abs=3)


def test_each_region_has_a_tree(x86):
    x86.load(topdown=True, counters=16)
    x86.install(with_library("regions.c"))
    assert values(stat(x86, "--regions --topdown regions loops")[0]) == approx(TREE, abs=3)


def test_the_events_of_a_formula_take_their_turns_together(x86, busy):
    rows, step = stat(x86, f"-M All {busy}", "PMREC_EVENTS_DIR=.", files=FILES)
    running = {row["event"]: row["running_percent"] for row in parse_csv((step / "out").read_text())}
    assert all(float(share) < 90 for share in running.values())
    for together in ("cycles", "instructions"), ("cache-references", "cache-misses"), ("mem-loads", "ref-cycles"):
        assert running[together[0]] == running[together[1]]
    for name, (_, expected) in RATIOS.items():
        assert values(rows)[name] == approx(expected, rel=0.3 if name == "wide" else 0.1), name


def test_each_core_type_has_its_own_tree(x86, busy):
    x86.load(topdown=True, hybrid=True, counters=16)
    command = f"sh -c 'taskset 1 {busy}; taskset 2 {busy}'"
    small = [{"MetricName": "tma_retiring", "MetricExpr": "cpu_atom@branches@ / cycles", "ScaleUnit": "100%", "Unit": "cpu_atom"}]
    options = {"files": {"metrics.json": json.dumps(small).encode()}}
    rows, _ = stat(x86, f"--topdown {command}", f"{ANY_INTEL} PMREC_EVENTS_DIR=.", **options)
    assert values([row for row in rows if row["core_type"] == "cpu_core"]) == approx(TREE, abs=3)
    assert values([row for row in rows if row["core_type"] == "cpu_atom"]) == approx({"tma_retiring": 40}, abs=3)
    text = x86.run(f"{ANY_INTEL} PMREC_EVENTS_DIR=. pmrec stat --topdown taskset 1 {busy}", **options).stderr
    assert text.count("% of the CPU time") == 2
    assert "no top-down events of cpu_atom" in stat(x86, "--topdown true")[1].stderr


def by_metric(step, *arguments, symbol="three_quarters"):
    rows = report("--metrics", "--sort", "symbol", *arguments, step / "trace.pmr")
    return values([row for row in rows if row["symbol"] == symbol], "metric")


@pytest.mark.parametrize("parameters", [{}, {"hybrid": True}, {"sampling": False}], ids=str)
def test_functions_get_the_known_ratios(x86, parameters):
    x86.load(**parameters)
    x86.install(workload("split.c"))
    got = by_metric(x86.run("pmrec record -F 473 -M ipc,branches split 300", user="nobody"))
    assert (got["ipc"], got["branch-miss-ratio"], got["branch-mpki"]) == approx((2, 5, 10), rel=0.15)


def test_sampled_groups_take_turns_and_what_does_not_fit_is_left_out(x86):
    x86.install(workload("split.c"))
    step = x86.run("PMREC_EVENTS_DIR=. pmrec record -F 473 -M All split 600", files=FILES)
    assert "left out (wide)" in step.stderr
    text = pmrec("report", "--metrics", step / "trace.pmr").stdout
    assert "cycles had a counter for only" in text and "instructions had" not in text
    expected = {name: value for name, (_, value) in RATIOS.items() if name != "wide"}
    assert by_metric(step) == approx(expected, rel=0.15)


def test_a_timer_samples_when_the_events_need_every_counter(x86):
    x86.load(topdown=True, counters=5)
    x86.install(workload("split.c"))
    got = by_metric(x86.run("pmrec record -F 473 -M topdown split 300"))
    assert (got["retiring"], got["backend-bound"]) == approx((25, 60), abs=3)


def test_arm64_samples_instructions_per_cycle(arm64, arm64_workload):
    arm64_workload("cycle_loop.c")
    rows = report("--metrics", "--sort", "dso", arm64.run("pmrec record -F 200 -M ipc cycle_loop 100") / "trace.pmr")
    assert float(rows[0]["value"]) == approx(1, rel=0.01) and rows[0]["metric"] == "ipc"
