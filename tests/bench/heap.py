"""The heap profile beside heaptrack: what it costs, how large it is, and whether the two agree."""

import csv
import io
import re
import resource
import shutil
import statistics
import subprocess
import time
from pathlib import Path

from measure import Command, elapsed_once, output
from programs import CLANG, EVENT, HERE, PMREC
from table import Row, Rows, bound, compare, figure

# About what clang++ has on its stack when it allocates.
DEEP_STACK = 32768
PAIRS = 2


def recorder(option: str, path: str = "heap.pmr") -> Command:
    return [PMREC, "record", "-q", *EVENT, option, "-o", path, "--"]


def added_ns(option: str, count: int, stack: int = 0) -> float:
    command: Command = [*recorder(option, "calls.pmr"), "./heap_calls", str(count), str(stack)]
    return statistics.median(float(output(command)) for _ in range(3))


def seconds_of(command: Command) -> tuple[float, float]:
    """Elapsed, and the CPU time of the program and its recorder together."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    elapsed = elapsed_once(command)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return elapsed, after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def total(event: str) -> tuple[int, int, float]:
    """The samples, the amount and its stated error."""
    table = output([PMREC, "report", "--format", "csv", "-e", event, "--sort", "comm", "heap.pmr"])
    row = next(csv.DictReader(io.StringIO(table)))
    return int(row["samples"]), int(row["period"]), float(row["error"])


def beside_heaptrack(plain_seconds: float) -> Rows:
    command: Command = ["heaptrack", "-o", "theirs", *CLANG]
    start = time.perf_counter()
    result = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    slowdown = (time.perf_counter() - start) / plain_seconds
    yield from agreement(int(re.findall(r"\sallocations:\s+(\d+)", result.stderr)[0]))
    (theirs,) = Path().glob("theirs.*")
    sizes = (path.stat().st_size / 1000 for path in (Path("heap.pmr"), theirs))
    yield compare("the trace of clang++, beside heaptrack's", next(sizes), next(sizes), "kB", 20)
    yield Row("heaptrack's slowdown of clang++", "", f"heaptrack: {slowdown:.1f}×")


def agreement(their_calls: int) -> Rows:
    _, calls, error = total("alloc-count")
    ours, theirs = f"{calls:,} ± {error:,.0f}", f"heaptrack: {their_calls:,}"
    met = abs(calls - their_calls) <= error
    yield Row("the allocations of clang++", ours, theirs, target="within the error", met=met)


def heap() -> Rows:
    output(["cc", "-O2", HERE / "heap_calls.c", "-o", "heap_calls", "-lm"])
    # With so few bytes in a round, the best round has had no sample.
    call_ns = added_ns("--heap", 20_000)
    yield bound("`--heap`, added to an unsampled malloc and free", call_ns, "ns", 3)
    sample_ns = added_ns("--heap=1", 40, DEEP_STACK)
    yield Row("`--heap`, a sampled malloc and free with 32 KB of stack", figure(sample_ns / 1000, "µs"))

    runs = [[seconds_of([*recorder(it, f"{name}.pmr"), *CLANG]) for it, name in (("-g", "g"), ("--heap", "heap"))]
            for _ in range(PAIRS)]
    (plain, plain_cpu), (sampled, sampled_cpu) = (min(each) for each in zip(*runs))
    samples, calls, _ = total("alloc-count")
    derived = 100 * (calls * call_ns + samples * sample_ns) / 1e9 / plain
    yield bound("`--heap` over `-g` on clang++, derived from those two", derived, "%", 3)
    yield Row("the same, measured", f"{100 * (sampled / plain - 1):+.1f}%", target="≤ 3%, within noise")
    yield Row("the same in CPU time, with the recorder's", f"{100 * (sampled_cpu / plain_cpu - 1):+.1f}%")
    if shutil.which("heaptrack"):
        yield from beside_heaptrack(plain)
