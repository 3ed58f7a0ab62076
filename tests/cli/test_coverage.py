"""Samples must account for the CPU time used, or the report must say what is missing and why."""

import os
import re
from pathlib import Path

import pytest

from background import Process, Recorder, earlier_traces
from binaries import copy
from harness import (
    CLOCK,
    need_root,
    pmrec,
    report,
    shares,
    sysctl,
    unprivileged,
    wait_until,
    workload,
)

pytestmark = pytest.mark.usefixtures("perf_events")

TIMER = ("-e", "cpu-clock")
COPY = ("dd", "if=/dev/zero", "of=/dev/null", "bs=1M", "count=8000")


@pytest.fixture
def turnover():
    return workload("turnover.c")


@pytest.fixture
def restricted_user():
    """One who may sample neither the kernel nor whole CPUs."""
    if sysctl("kernel.perf_event_paranoid") < 2:
        pytest.skip("every user may see the kernel here")
    return unprivileged()


def short_share(*arguments):
    """It is a third."""
    found = shares(*arguments)
    return found.get("short_task", 0) / (found.get("short_task", 0) + found["long_task"])


def coverage(*arguments):
    """The percentage covered, that of each cause, and the advice; or None without a warning."""
    pattern = r"cover only (\d+)% of the .* of CPU time used: (.*)\n((?:  .*\n)+)"
    found = re.search(pattern, pmrec("report", *arguments).stdout)
    if not found:
        return None
    causes = {where: int(share) for share, where in re.findall(r"(\d+)% was ([^,]+)", found[2])}
    return int(found[1]), causes, found[3]


@pytest.mark.parametrize("kind, options", [("processes", ["-g"]), ("threads", ["-F", 953])])
def test_short_tasks_are_sampled_and_other_programs_are_not(turnover, phases, kind, options):
    need_root("sampling whole CPUs")
    # On a loaded machine the recorder needs a while to notice the first short tasks.
    script = f"{copy(turnover, 'first')} {kind} 100; sleep 1; {turnover} {kind} 1200"
    with Process(phases, "early=600000"):
        pmrec("record", *TIMER, *options, "sh", "-c", script)
    # It is about 1% without whole CPUs, and has been a quarter beside other busy programs.
    assert 0.2 < short_share("--comm", "turnover") < 0.42
    assert set(shares(key="comm")) <= {"sh", "first", "sleep", "turnover"}


def test_blocked_time_survives_the_change_to_whole_cpus(turnover, phases):
    need_root("sampling whole CPUs")
    script = f"{turnover} processes 400; {phases} sleep=100"
    with Process(phases, "early=600000") as stranger:
        pmrec("record", *TIMER, "--off-cpu", "sh", "-c", script)
    assert short_share("--event", "cpu-clock") > 0.15
    assert str(stranger.pid) not in shares("--event", "cpu-clock", key="pid")
    waits = {row["comm"]: int(row["period"]) for row in report("-e", "off-cpu", "--sort", "comm")}
    assert waits["phases"] > 95e6


def test_the_short_children_of_a_running_process_are_sampled_until_a_pause(turnover, phases):
    need_root("sampling whole CPUs")
    steps = [f"{turnover} processes 600", f"{phases} middle=50", f"{phases} late=50", ""]
    script = "".join(f"echo waiting; read line; {step}\n" for step in steps)
    with Process("sh", "-c", script) as shell:
        shell.reach_wait()
        with Recorder(*TIMER, "-F", 953, "-p", shell.pid) as recorder:
            for command in ("ping", "disable", "enable"):
                recorder.tell(command)
                shell.proceed()
                shell.reach_wait()
            recorder.tell("stop")
            recorder.finish()
    assert short_share() > 0.2
    assert "late" in shares() and "middle" not in shares()


@pytest.mark.parametrize("as_user", [False, True])
def test_short_tasks_without_samples_get_a_warning(turnover, restricted_user, as_user):
    options = [] if as_user else ["--own-tasks-only"]
    user = restricted_user if as_user else {}
    result = pmrec("record", *CLOCK, "-F", 499, *options, turnover, "threads", 600, **user)
    covered, causes, advice = coverage()
    assert 35 < covered < 80 and causes["in threads that ended before their next sample"] > 10
    assert "cover only" in result.stderr and "raise -F" in advice
    assert ("sample such threads, use sudo" in advice) == as_user
    pmrec("record", *CLOCK, "-F", 19001, *options, turnover, "threads", 600, **user)
    assert short_share() == pytest.approx(1 / 3, abs=0.08)


def test_time_in_the_kernel_is_not_called_too_few_samples(restricted_user):
    pmrec("record", *TIMER, *COPY, **restricted_user)
    covered, causes, advice = coverage()
    assert covered < 20 and causes["in the kernel"] > 80 and "sudo" in advice
    text = pmrec("report").stdout
    assert "too few samples" not in text and "-F" not in text


def test_short_processes_in_the_kernel_are_not_blamed_on_the_machine(restricted_user):
    """The kernel counts all the time of a process as the user's if no tick has seen it."""
    pmrec("record", *CLOCK, "sh", "-c", "for i in $(seq 200); do ls /; done", **restricted_user)
    assert "in the kernel" in coverage()[1] and "spent without an interrupt" not in coverage()[1]


def test_leaving_out_the_modifier_shows_the_kernel():
    need_root("sampling the kernel")
    pmrec("record", *CLOCK, *COPY)
    assert "leave out the modifier u" in coverage()[2]
    pmrec("record", *TIMER, *COPY)
    assert shares(key="dso")["[kernel.kallsyms]"] > 80
    pmrec("record", "-e", "cpu-clock:u,cpu-clock:k", *COPY)
    assert "in the kernel" not in pmrec("report").stdout


def system_seconds(pid):
    fields = Path(f"/proc/{pid}/stat").read_text().split()
    return int(fields[14]) / os.sysconf("SC_CLK_TCK")


def test_a_running_process_in_the_kernel_gets_the_warning():
    with Process(*COPY[:-1]) as copier, Recorder(*CLOCK, "-p", copier.pid) as recorder:
        recorder.tell("ping")
        enough = system_seconds(copier.pid) + 0.2
        wait_until(lambda: system_seconds(copier.pid) > enough, "the copying")
        recorder.tell("stop")
        recorder.finish()
    assert coverage()[1]["in the kernel"] > 80


def test_each_rotated_trace_is_judged_by_itself(phases):
    script = f"{' '.join(COPY)}; {phases} wait early=200"
    with Recorder(*CLOCK, "--switch-output", "sh", "-c", script) as recorder:
        recorder.reach_wait()
        recorder.tell("snapshot")
        recorder.finish()
    [first] = earlier_traces()
    assert coverage(first)[1]["in the kernel"] > 80
    assert (coverage() or [100])[0] > 60
