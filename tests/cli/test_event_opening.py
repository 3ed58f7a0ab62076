"""What this machine's kernel refuses, and what pmrec makes of it. The lab has the cases with a PMU."""

import os
from pathlib import Path

import pytest

from harness import PMREC, need_root, pmrec, run, sysctl, unprivileged, workload

pytestmark = pytest.mark.usefixtures("perf_events")
DEVICES = Path("/sys/bus/event_source/devices")


def refusal(*arguments, **options):
    """The message of a recording that must fail before its command starts."""
    errors = pmrec("record", *arguments, "--", "touch", "started", status=125, **options).stderr
    assert not Path("started").exists()
    return errors


@pytest.fixture
def no_core_pmu():
    if (DEVICES / "cpu").exists() or any(DEVICES.glob("*/cpus")):
        pytest.skip("this machine has a core PMU")


@pytest.fixture
def ordinary_user():
    if sysctl("kernel.perf_event_paranoid") != 2:
        pytest.skip("kernel.perf_event_paranoid is not 2")
    return unprivileged()


def test_without_a_pmu_only_cycles_is_substituted(no_core_pmu):
    errors = pmrec("record", "-e", "cycles:upp", "-c", "500000", "true").stderr
    assert "cycles:upp is recorded with cpu-clock" in errors and "no core PMU" in errors
    assert "period of 500000 is now in nanoseconds" in errors
    assert "without --strict" in refusal("--strict", "-e", "cycles:u")
    for event in "instructions:u", "r1234:u", "cpu-clock:u,LLC-loads:u":
        assert "no core PMU" in refusal("-e", event)


def test_a_feature_that_the_stand_in_lacks_is_named(no_core_pmu):
    errors = refusal("-b", "-e", "cycles:u")
    assert "not with this branch stack" in errors and "stands in for cycles:u" in errors


def test_rates_beyond_the_kernels_limits_are_clamped():
    limit = sysctl("kernel.perf_event_max_sample_rate")
    errors = pmrec("record", "-e", "cpu-clock:u", "-F", limit + 1, "true").stderr
    assert f"lowered from {limit + 1} to {limit} Hz" in errors
    assert "raised to 10000 ns" in pmrec("record", "-e", "cpu-clock/period=10/u", "true").stderr


def test_an_ordinary_user_gets_user_mode_and_is_told(ordinary_user):
    errors = pmrec(
        "record", "--strict", "--call-graph", "fp", "-e", "task-clock,cs", "true", **ordinary_user
    ).stderr
    assert errors.count("measuring user mode only") == 1
    assert "cs:u will have no samples" in errors


def test_each_missing_permission_names_its_command(ordinary_user):
    assert "perf_event_paranoid=1" in refusal("-e", "cpu-clock:k", **ordinary_user)
    assert "perf_event_paranoid=0" in refusal("-a", "-e", "cpu-clock:u", **ordinary_user)
    if os.geteuid() == 0:
        errors = refusal("-p", os.getpid(), "-e", "cpu-clock:u", **ordinary_user)
        assert f"may not inspect process {os.getpid()}" in errors
    if (DEVICES / "uprobe").exists():
        event = f"uprobe:{workload('calls.c')}:called"
        assert "CAP_SYS_ADMIN" in refusal("-e", event, **ordinary_user)


def test_a_container_that_blocks_the_system_call_is_recognized():
    for command in "record", "stat":
        errors = run(workload("contained.c"), PMREC, command, "true", status=125).stderr
        assert "seccomp" in errors and "--cap-add PERFMON" in errors


def test_a_pmu_that_only_counts_says_so():
    need_root("the msr PMU")
    if not (DEVICES / "msr/events/tsc").exists():
        pytest.skip("this kernel has no msr PMU")
    assert "counts this event, but cannot sample it" in refusal("-e", "msr/tsc/")
    assert (
        "cannot tell user mode from the kernel" in pmrec("stat", "-e", "msr/tsc/u", "true").stderr
    )


def test_breakpoints_that_the_cpu_cannot_set():
    if not (DEVICES / "breakpoint").exists():
        pytest.skip("this kernel has no breakpoint PMU")
    assert "the length is 1, 2, 4 or 8" in refusal("-e", "mem:0x1000/13:w:u")
    group = ",".join(f"mem:{0x1000 + 8 * i}:w:u" for i in range(17))
    assert "registers are all taken" in refusal("-e", f"{{{group}}}")
