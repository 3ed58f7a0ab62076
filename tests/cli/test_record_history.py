"""The flight recorder, and traces that rotate."""

import os
import signal

import pytest

from background import Recorder, earlier_traces, samples_of
from harness import CLOCK, pmrec, pmrec_json, shares, wait_until, workload

pytestmark = pytest.mark.usefixtures("perf_events")
PHASES = {"early", "middle", "late"}


def phases_in(trace):
    return PHASES & set(shares(trace))


def span_of(trace):
    [recording] = pmrec_json("info", "--verify", trace)["recordings"]
    return recording["start_ns"], recording["end_ns"]


def test_a_one_page_ring_holds_the_last_phase(phases):
    pmrec("record", *CLOCK, "--overwrite", "-m", 1, phases, "early=60", "late=600")
    assert phases_in("trace.pmr") == {"late"} and shares()["late"] > 80
    start, end = span_of("trace.pmr")
    times = [time for _, time in samples_of("trace.pmr")]
    assert start == min(times) and max(times) <= end


def test_a_cpu_that_was_left_long_ago_adds_nothing(phases):
    cpus = sorted(os.sched_getaffinity(0))
    if len(cpus) < 2:
        pytest.skip("needs two CPUs")
    moves = f"taskset -c {cpus[0]} {phases} early=60; taskset -c {cpus[1]} {phases} late=400"
    pmrec("record", *CLOCK, "--overwrite", "-m", 1, "sh", "-c", moves)
    assert phases_in("trace.pmr") == {"late"}


@pytest.mark.parametrize(
    "mode",
    [
        ["--overwrite"],
        ["--overwrite", "-m", 1],
        ["-g", "--history", 600],
        ["--switch-output", "-g"],
    ],
    ids=["rings", "one page", "memory", "rotation"],
)
def test_each_snapshot_stands_alone_and_repeats_nothing(phases, mode):
    steps = ["early=50", "wait", "middle=50", "wait", "late=50"]
    with Recorder(*CLOCK, *mode, phases, *steps) as recorder:
        recorder.reach_wait()
        assert os.path.exists("trace.pmr") == ("--switch-output" in mode)
        recorder.send_signal(signal.SIGUSR2)
        wait_until(earlier_traces, "the snapshot")
        recorder.proceed()
        recorder.reach_wait()
        recorder.tell("snapshot")
        assert len(earlier_traces()) == 2
        recorder.proceed()
        recorder.finish()
    traces = [*earlier_traces(), "trace.pmr"]
    assert [phases_in(trace) for trace in traces] == [{"early"}, {"middle"}, {"late"}]
    samples = [sample for trace in traces for sample in samples_of(trace)]
    assert len(samples) == len(set(samples))
    bounds = [time for trace in traces for time in span_of(trace)]
    assert bounds == sorted(bounds)
    if "-g" in mode:
        assert all("main" in shares("--children", trace) for trace in traces)


def test_samples_keep_the_names_of_a_program_that_was_replaced(phases):
    commands = f"{workload('split.c')} 100; sleep 0.3; exec {phases} late=30"
    pmrec("record", *CLOCK, "--overwrite", "sh", "-c", commands)
    assert {"three_quarters", "one_quarter", "late"} <= set(shares())


def test_a_history_in_memory_forgets(phases):
    steps = ["early=50", "sleep=900", "late=50"]
    pmrec("record", *CLOCK, "-g", "--history", 0.2, "--flush-interval", 100, phases, *steps)
    assert phases_in("trace.pmr") == {"late"}


def test_waiting_side_band_is_bounded_and_names_survive(phases):
    steps = ["early=20", *["maps=1000", "sleep=5"] * 100, "sleep=300", "late=30"]
    pmrec("record", *CLOCK, "--overwrite", "-m", "16M", "-F", 1000, phases, *steps)
    assert phases_in("trace.pmr") == {"late"}


@pytest.mark.parametrize("when", ["50ms", "2K"])
def test_rotation_keeps_the_newest_files(phases, when):
    options = [f"--switch-output={when}", "--switch-max-files", 3, "--flush-interval", 20]
    result = pmrec("record", *CLOCK, *options, phases, "early=250", "late=250")
    assert result.stderr.count("wrote") > 3 and len(os.listdir()) == 3
    assert all(pmrec_json("info", trace)["complete"] for trace in os.listdir())
    assert "late" in shares(*os.listdir())
