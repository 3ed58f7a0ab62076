"""What recording costs: the profiled thread, the recorder, and a program that marks regions."""

import os
import shlex
import statistics
import time
from concurrent.futures import ThreadPoolExecutor

from measure import Command, elapsed, output, watch
from programs import (
    BUILD,
    CLANG,
    PMREC,
    info,
    perf_record,
    perf_stacks,
    python_for,
    record,
    recorder_for,
)
from table import Row, Rows, bound, compare, figure

LARGEST_SNAPSHOT = 65528
RUNS = 5


def startup() -> Rows:
    ours = elapsed([PMREC, "record", "-q", "-o", "true.pmr", "true"])
    theirs = elapsed([*perf_record(), "-o", "true.data", "true"])
    yield compare("recording `true`", ours, theirs, "s", 10)
    yield bound("`pmrec sysinfo`", 1000 * elapsed([PMREC, "sysinfo"]), "ms", 1000)


def recorders(frequency: int, with_stacks: bool) -> list[Command]:
    """pmrec and perf, each compressing, and with the same snapshot of the stack."""
    ours, theirs = (["-g"], perf_stacks(LARGEST_SNAPSHOT)) if with_stacks else ([], [])
    rate = ["-F", str(frequency)]
    return [
        [*recorder_for("cost.pmr"), *rate, *ours],
        [*recorder_for("cost.data"), *rate, "-z", *theirs],
    ]


def interruption() -> Rows:
    cases = {"flat": (False, 0), "`-g`": (True, 0), "`-g`, 60 KB deep": (True, 60000)}
    for title, (with_stacks, depth) in cases.items():
        loop: Command = [BUILD / "tests" / "interruption", str(depth)]
        runs = [
            [float(output([*recorder, *loop])) for recorder in recorders(3989, with_stacks)]
            for _ in range(RUNS)
        ]
        ours, theirs = (statistics.median(tool) for tool in zip(*runs))
        yield compare(f"a sample's cost to its thread, {title}", ours, theirs, "µs")


def overhead() -> Rows:
    for name, workload in {"CPython": python_for(2), "clang++": CLANG}.items():
        for title, frequency, with_stacks in ("flat", 3989, False), ("`-g`", 997, True):
            runs = [
                [watch([*recorder, *workload]) for recorder in recorders(frequency, with_stacks)]
                for _ in range(3)
            ]
            ours, theirs = (statistics.median(it.cpu_seconds for it in tool) for tool in zip(*runs))
            yield compare(f"the recorder's CPU, {name}, {title}", ours, theirs, "s", 1)


def flood() -> Rows:
    threads: Command = [BUILD / "tests" / "many_threads", str(4 * len(os.sched_getaffinity(0))), "5"]
    facts = info(record("flood.pmr", ["-F", "50000"], threads))
    yield bound(f"lost of {facts['samples']:,} at 50 kHz on each CPU", facts["lost"], "samples", 0)


def regions() -> Rows:
    def costs(command: Command) -> dict[str, float]:
        return {name: float(value) for name, value in map(str.split, output(command).splitlines())}

    program = BUILD / "tests" / "region_cost"
    counted = costs([PMREC, "stat", "--regions", "-e", "task-clock,page-faults", program])
    yield bound("a region pair, over two bare group reads", counted["ratio"], "times", 1.3)
    yield Row("a region pair without pmrec", figure(costs([program])["idle_pair_ns"], "ns"))


def soak() -> Rows:
    """Both recorders at once, each over its own endless stream of compilers."""
    end = int(time.time()) + 600
    script = f'while [ "$(date +%s)" -lt {end} ]; do {shlex.join(map(str, CLANG))}; done'
    modes: dict[tuple[str, int], list[str]] = {("flat", 64): [], ("`-g`", 256): ["-g"]}
    with ThreadPoolExecutor() as pool:
        runs = {
            (title, limit): pool.submit(
                watch, [PMREC, "record", *options, "-o", f"soak{limit}.pmr", "sh", "-c", script]
            )
            for (title, limit), options in modes.items()
        }
    for (title, limit), run in runs.items():
        memory = run.result().memory
        first, second = max(memory[: len(memory) // 2]), max(memory[len(memory) // 2 :])
        yield Row(
            f"the recorder's memory in each half of ten minutes, {title}",
            f"{figure(first, 'MB')}, {figure(second, 'MB')}",
            target=f"≤ {limit} MB, level",
            met=max(first, second) <= limit and second <= 1.1 * first,
        )
