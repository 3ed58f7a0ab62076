"""How large traces are, and how long their reports take."""

import os
import subprocess
from functools import cache

from measure import PATIENCE_SECONDS, Command, elapsed, elapsed_and_peak
from programs import BUILD, CLANG, PMREC, info, perf_report, perf_stacks, python_for, record
from table import Row, Rows, compare, figure

# Ten seconds at this rate are half a million samples.
FAST = ["-F", "49999"]


def compare_sizes(title: str, ours: str, theirs: str, target: float) -> Row:
    sizes = [os.path.getsize(path) / info(path)["samples"] for path in (ours, theirs)]
    return compare(f"bytes a sample, {title}", sizes[0], sizes[1], "B", target)


@cache
def flat_trace() -> str:
    return record("flat.pmr", FAST, python_for(7))


def flat() -> Rows:
    ours, theirs = flat_trace(), record("flat.data", [*FAST, "-z"], python_for(7))
    yield compare_sizes("CPython, flat", ours, theirs, 2)
    views: dict[str, tuple[list[str], float]] = {
        f"flat report of {info(ours)['samples']:,} samples": ([], 25),
        "the same by source line": (["--sort", "srcline"], 12),
    }
    for title, (options, target) in views.items():
        seconds = elapsed([PMREC, "report", *options, ours])
        yield compare(title, seconds, elapsed_and_peak(perf_report(theirs, *options))[0], "s", target)


def stacks() -> Rows:
    cases = ("CPython", python_for(25), "14999", 50), ("clang++", CLANG, "1999", 20)
    for name, workload, hertz, target in cases:
        rate = ["-F", hertz]
        ours = record("stacks.pmr", [*rate, "-g"], workload)
        theirs = record("stacks.data", [*rate, "-z", *perf_stacks()], workload)
        yield compare_sizes(f"{name}, `-g`", ours, theirs, 20)
        our_time, our_memory = elapsed_and_peak([PMREC, "report", "--children", "-g", ours])
        their_time, their_memory = elapsed_and_peak(perf_report(theirs, "--children", "--inline"))
        stopped = ", perf stopped unfinished" if their_time >= PATIENCE_SECONDS else ""
        title = f"its call tree of {info(ours)['samples']:,} samples{stopped}"
        yield compare(title, our_time, their_time, "s", target)
        yield compare("the memory for that", our_memory, their_memory, "MB", 10)


def long_trace() -> Rows:
    with open("repeated.pmr", "wb") as trace:
        repeat: Command = [BUILD / "tests" / "repeat_samples", flat_trace(), "200"]
        subprocess.run(repeat, stdout=trace, check=True)
    seconds, memory = elapsed_and_peak([PMREC, "report", "repeated.pmr"])
    title = f"flat report of {info('repeated.pmr')['samples']:,} samples"
    yield Row(title, f"{figure(seconds, 's')}, {figure(memory, 'MB')}")


def perf_data() -> Rows:
    data = record("dwarf.data", ["-F", "1999", *perf_stacks()], python_for(5))
    ours = elapsed([PMREC, "report", "--children", "-g", data])
    theirs = elapsed_and_peak(perf_report(data, "--children"))[0]
    yield compare("call tree of a DWARF perf.data", ours, theirs, "s", 5)
