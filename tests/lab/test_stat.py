"""Counting on a PMU: multiplexing, metric groups, hybrid CPUs, and rdpmc on arm64."""

import pytest
from pytest import approx

import truth
from counting import RDPMC, SCALED, counter_steps, values, with_library
from harness import parse_csv, workload

EIGHT = "cycles,instructions,ref-cycles,branches,branch-misses,cache-references,cache-misses,r01cd"


def stat(machine, arguments, **options):
    step = machine.run(f"pmrec stat --format csv -o out {arguments}", **options)
    return parse_csv((step / "out").read_text()), step


def assert_true_rates(rows, names):
    counts = values(rows)
    for name in names:
        assert counts[name] / (counts["task-clock"] * 1e6) == approx(
            truth.RATES[name], rel=0.1
        ), name


@pytest.fixture
def busy(x86):
    x86.install(workload("cycle_loop.c"))
    return "cycle_loop 150"


def test_eight_events_on_four_counters_scale_to_the_truth(x86, busy):
    rows, _ = stat(x86, f"-e {EIGHT},task-clock {busy}")
    assert_true_rates(rows, EIGHT.split(","))
    shares = [float(row["running_percent"]) for row in rows]
    assert sum(shares[:8]) == approx(400, rel=0.05) and max(shares[:8]) < 90 and shares[8] == 100


def test_eight_events_scale_in_a_region_too(x86):
    x86.install(with_library("regions.c"))
    rows, _ = stat(x86, f"--regions -e {EIGHT},task-clock regions loops", user="nobody")
    assert_true_rates(rows, EIGHT.split(","))
    assert float(rows[0]["running_percent"]) < 90


def test_events_that_fit_are_not_multiplexed_in_a_region(x86):
    x86.install(with_library("regions.c"))
    rows, _ = stat(x86, "--regions -e branches,branch-misses -M ipc regions loops")
    assert {row["running_percent"] for row in rows} == {"100"}
    assert values(rows)["ipc"] == approx(2, rel=0.05)


def test_an_event_that_never_gets_a_counter_is_not_counted(x86, busy):
    x86.load(counters=1)
    rows, step = stat(x86, f"-e cycles:D,instructions,branches:D {busy}")
    assert [row["status"] for row in rows] == ["counted", "not counted", "not counted"]
    assert rows[1]["value"] == "<not counted>" and "never got a counter" in step.stderr
    x86.install(with_library("regions.c"))
    rows, step = stat(x86, "--regions -e cycles:D,branches:D regions nested")
    assert {row["status"] for row in rows} == {"not counted"} and "pinned" in step.stderr


def test_a_pmu_that_stays_at_zero_is_not_believed(x86):
    x86.load(counting=False)
    rows, step = stat(x86, "-e {r01,faults},cycles true")
    assert [row["status"] for row in rows] == ["not supported", "counted", "not supported"]
    assert step.stderr.count("always reads 0") == 1


def test_a_raw_precise_event_counts_on_all_cpus(x86):
    [row], step = stat(x86, "-e r003c:upp -a sleep 0.3")
    assert float(row["value"]) / float(row["seconds"]) == approx(2e9, rel=0.1)
    assert {(attr["config"], attr["precise_ip"]) for attr in step.opened()} == {(0x3C, 0)}


def test_shipped_groups_give_the_known_ratios(x86, busy):
    x86.load(counters=16)
    counts = values(stat(x86, f"-M ipc,branches,caches,tlb,frequency {busy}")[0])
    expected = {
        "ipc": 2,
        "branch-miss-ratio": 5,
        "cache-miss-ratio": 10,
        "l1d-miss-ratio": 10,
        "dtlb-mpki": 2.5,
        "frequency": 1,
        "turbo-ratio": 1.25,
    }
    assert {name: counts[name] for name in expected} == approx(expected, rel=0.1)


def test_a_config_opens_its_events_and_no_other(x86, busy):
    files = {"events.ini": b"[dynamic]\ncpu.branch-instructions\ncpu.busy-time\n"}
    rows, step = stat(x86, f"--config events.ini {busy}", files=files)
    assert {attr["config"] for attr in step.journal["attrs"]} == {0xC4, 0x3C}
    counts = values(rows)
    assert counts["cpu.branch-instructions"] / counts["cpu.busy-time"] == approx(0.4e6, rel=0.05)
    assert rows[1]["unit"] == "ms"


def test_core_types_add_up_without_being_scaled(x86, busy):
    x86.load(hybrid=True)
    command = f"sh -c 'taskset 1 {busy}; taskset 2 {busy}'"
    rows, _ = stat(x86, f"-e cycles,task-clock {command}")
    assert_true_rates(rows, ["cycles"])
    assert float(rows[0]["running_percent"]) > 95


def test_time_on_another_core_type_is_not_made_up_for(x86, busy):
    x86.load(hybrid=True)
    command = f"sh -c 'taskset 1 {busy}; taskset 2 {busy}'"
    rows, _ = stat(x86, f"-e cycles,cpu_core/cycles/,cpu_atom/cycles/ {command}")
    both, big, small = values(rows).values()
    assert big + small == approx(both, rel=0.05)
    assert [row["note"] for row in rows] == ["", *["not on every core type"] * 2]


def test_a_counter_set_adds_up_core_types(x86):
    x86.load(hybrid=True)
    x86.install(with_library("counter_set.c"))
    step = x86.run("counter_set cycles,faults,instructions,task-clock")
    counts = counter_steps(step.stdout)["reset"]
    assert counts["faults"]["value"] == approx(200, abs=8) and counts["faults"]["flags"] == 0
    for name in "cycles", "instructions":
        rate = counts[name]["value"] / counts["task-clock"]["value"]
        assert rate == approx(truth.RATES[name], rel=0.1)


def test_multiplexed_events_scale_on_each_cpu(x86, busy):
    rows, _ = stat(x86, f"-A -e {EIGHT},task-clock sh -c 'taskset 1 {busy}; taskset 2 {busy}'")
    for cpu in "01":
        assert_true_rates([row for row in rows if row["cpu"] == cpu], EIGHT.split(","))


def test_a_command_is_split_by_thread_or_refused(x86, busy):
    """Kernels that report no thread's counts must not have them all pass for the first one's."""
    command = f"pmrec stat -x, -o out --per-thread -e cycles sh -c '{busy} & {busy} & wait'"
    step = x86.run(command, status=None)
    if step.status:
        assert "this kernel does not report" in step.stderr
    else:
        assert [row["comm"] for row in parse_csv((step / "out").read_text())].count(
            "cycle_loop"
        ) == 2


def test_cgroups_are_counted_apart(x86):
    x86.install(workload("faults.c"))
    # The kernel gives perf_event to child cgroups only once some controller has been enabled.
    script = """
        echo +pids >/sys/fs/cgroup/cgroup.subtree_control
        mkdir -p /sys/fs/cgroup/working /sys/fs/cgroup/resting
        pmrec stat --format csv -o out -e page-faults -G working,resting \\
            sh -c 'echo $$ >/sys/fs/cgroup/working/cgroup.procs; exec faults 2000'
    """
    counts = values(parse_csv((x86.run(script) / "out").read_text()), "cgroup")
    assert counts == {"resting": 0, "working": approx(2100, abs=100)}


def test_a_counter_set_takes_extra_registers_and_scales(x86):
    x86.install(with_library("counter_set.c"))
    offcore = "cpu/event=0xb7,umask=1,offcore_rsp=0x10001/"
    step = x86.run(f"counter_set {offcore},{EIGHT},task-clock")
    assert any(attr["config1"] == 0x10001 for attr in step.opened())
    counts = counter_steps(step.stdout)["unfrozen"]
    scaled = [name for name in EIGHT.split(",") if counts[name]["flags"] == SCALED]
    assert scaled
    for name in scaled:
        rate = counts[name]["value"] / counts["task-clock"]["value"]
        assert rate == approx(truth.RATES[name], rel=0.3)


def test_arm64_cycles_match_a_known_loop(arm64, arm64_workload):
    arm64_workload("cycle_loop.c")
    counts = values(stat(arm64, "-e cycles:u,instructions:u cycle_loop 100")[0])
    assert list(counts.values()) == approx([100e6, 100e6], rel=0.001)


@pytest.mark.parametrize("user_access", [0, 1])
def test_arm64_counter_sets_use_rdpmc_when_offered(arm64, arm64_build, arm64_workload, user_access):
    arm64_workload("counter_set.c", arm64_build / "libpmrec.a")
    step = arm64.run("counter_set cycles:u,r08:u", sysctls={"perf_user_access": user_access})
    steps = counter_steps(step.stdout)
    for event in "cycles:u", "r08:u":
        for name, millions in {"started": 20, "frozen": 20, "unfrozen": 30, "reset": 20}.items():
            assert steps[name][event]["value"] == approx(millions * 1e6, rel=0.005)
        assert steps["started"][event]["flags"] == RDPMC * user_access
        assert steps["frozen"][event]["flags"] == steps["thread"][event]["flags"] == 0


@pytest.mark.parametrize("user_access", [0, 1])
def test_arm64_regions_count_a_known_loop(arm64, arm64_build, arm64_workload, user_access):
    arm64_workload("regions.c", arm64_build / "libpmrec.a")
    sysctls = {"perf_user_access": user_access}
    [row], _ = stat(arm64, "--regions -e cycles:u regions loops", sysctls=sysctls)
    assert float(row["value"]) == approx(200e6, rel=0.001)
