"""Measures pmrec beside perf and prints a table: run.py [NAME...]. See docs/performance.md."""

import json
import os
import shlex
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path

from measure import PATIENCE_SECONDS, Command, elapsed, elapsed_and_peak, output, watch

HERE = Path(__file__).resolve().parent
SOURCE = HERE.parent.parent
BUILD = Path(os.environ.get("PMREC_BUILD", SOURCE / "build")).resolve()
PMREC = BUILD / "pmrec"
PERF_RECORD: Command = ["perf", "record", "-q", "-N", "-B", "--no-bpf-event"]
EVENT = ["-e", "cpu-clock:u"]
LARGEST_SNAPSHOT = 65528
OVERHEAD_RUNS = 7


def python(rounds: int) -> Command:
    return [sys.executable, HERE / "interpreter.py", str(rounds)]


@cache
def python_for(seconds: float) -> Command:
    """Timed once, so that both tools get the same work."""
    return python(round(seconds * 20 / elapsed(python(20))))


CLANG: Command = ["clang++", "-std=c++17", "-O2", "-c", HERE / "templates.cc", "-o", "/dev/null"]
THREADS: Command = [BUILD / "tests" / "many_threads", "32", "1"]
PARALLEL_BUILD: Command = [
    "sh",
    "-c",
    'cd "$1" && printf "%s\\0" common/base/*.c common/cli/*.c format/trace/*.c |'
    ' xargs -0 -P "$(nproc)" -n 1 gcc -D_GNU_SOURCE -I. -O2 -c -o /dev/null',
    "sh",
    SOURCE,
]


def row(measure: str, ours: str, theirs: str, ratio: str, target: str, met: bool | None) -> None:
    verdict = "" if met is None else "met" if met else "**missed**"
    print(f"| {measure} | {ours} | {theirs} | {ratio} | {target} | {verdict} |", flush=True)


def figure(value: float, unit: str) -> str:
    if unit == "s" and value < 1:
        value, unit = value * 1000, "ms"
    return f"{value:,.0f} {unit}" if value >= 100 else f"{value:.3g} {unit}"


def compare(measure: str, ours: float, theirs: float, unit: str, target: float) -> None:
    """Less is better, and the ratio says how many times better pmrec is."""
    ratio = theirs / ours
    row(
        measure,
        figure(ours, unit),
        figure(theirs, unit),
        f"{ratio:.1f}×",
        f"{target:g}×",
        ratio >= target,
    )


def bound(measure: str, value: float, unit: str, limit: float) -> None:
    row(measure, figure(value, unit), "", "", f"≤ {limit:g} {unit}", value <= limit)


def info(trace: str) -> dict[str, int]:
    facts: dict[str, int] = json.loads(output([PMREC, "info", "--format", "json", trace]))
    return facts


def bytes_per_sample(path: str) -> float:
    return os.path.getsize(path) / info(path)["samples"]


def record(path: str, options: list[str], workload: Command) -> str:
    recorder: Command = [PMREC, "record", "-q"] if path.endswith(".pmr") else PERF_RECORD
    output([*recorder, *EVENT, *options, "-o", path, "--", *workload])
    return path


def perf_stacks(size: int = 8192) -> list[str]:
    # Without the last option, perf 6.1 cannot record stacks as an ordinary user on newer kernels.
    return ["--call-graph", f"dwarf,{size}", "--user-callchains"]


def perf_report(path: str, *options: str) -> Command:
    return ["perf", "report", "--stdio", "-i", path, *options]


@cache
def flat_trace() -> str:
    return record("flat.pmr", ["-F", "50000"], python_for(10))


def startup() -> None:
    events: dict[str, list[str]] = {"recording `true`": [], "the same, user code only": EVENT}
    for title, event in events.items():
        ours = elapsed([PMREC, "record", "-q", *event, "-o", "true.pmr", "true"])
        compare(title, ours, elapsed([*PERF_RECORD, *event, "-o", "true.data", "true"]), "s", 10)


def flat() -> None:
    ours = flat_trace()
    theirs = record("flat.data", ["-F", "50000", "-z"], python_for(10))
    title = f"CPython's flat trace, {info(ours)['samples']:,} samples"
    compare(title, bytes_per_sample(ours), bytes_per_sample(theirs), "B/sample", 2)
    compare(
        "its flat report", elapsed([PMREC, "report", ours]), elapsed(perf_report(theirs)), "s", 20
    )


def srcline() -> None:
    ours = record("lines.pmr", ["-F", "4000"], python_for(5))
    theirs = record("lines.data", ["-F", "4000", "-z"], python_for(5))
    seconds = elapsed([PMREC, "report", "--sort", "srcline", ours])
    compare(
        "`--sort srcline` on CPython",
        seconds,
        elapsed(perf_report(theirs, "--sort", "srcline")),
        "s",
        50,
    )


def stacks() -> None:
    for name, workload in [("CPython", python_for(10)), ("clang++", CLANG)]:
        ours = record("stacks.pmr", ["-F", "2000", "-g"], workload)
        theirs = record("stacks.data", ["-F", "2000", "-z", *perf_stacks()], workload)
        compare(
            f"`-g` trace of {name}",
            bytes_per_sample(ours),
            bytes_per_sample(theirs),
            "B/sample",
            20,
        )
        our_time, our_memory = elapsed_and_peak([PMREC, "report", "--children", "-g", ours])
        their_time, their_memory = elapsed_and_peak(perf_report(theirs, "--children", "--inline"))
        stopped = ", with perf stopped unfinished" if their_time >= PATIENCE_SECONDS else ""
        compare(f"its call tree with inlines{stopped}", our_time, their_time, "s", 20)
        compare("the memory for that", our_memory, their_memory, "MB", 10)


def timed_inside(workload: Command) -> Command:
    """The workload, which writes its own start and end to a file, leaving the recorder's out."""
    return ["sh", "-c", 'date +%s%N >times; "$@"; date +%s%N >>times', "sh", *workload]


def compare_slowdowns(title: str, *seconds: list[float]) -> None:
    """By the fastest runs, as other load only ever adds time. Too close to call gets no verdict."""
    ours, theirs, alone = (min(times) for times in seconds)
    noise = statistics.median(seconds[2]) - alone
    slowdowns = [f"{100 * (time / alone - 1):+.1f}%" for time in (ours, theirs)]
    met = None if abs(ours - theirs) <= noise else ours < theirs
    spread = f"noise {100 * noise / alone:.1f}%"
    row(f"{title}: slowdown", slowdowns[0], slowdowns[1], spread, "no more", met)


def overhead_of(title: str, recorders: list[Command], workload: Command, memory_limit: int) -> None:
    seconds: list[list[float]] = [[], [], []]
    cpu: list[list[float]] = [[], [], []]
    memory = 0.0
    for _ in range(OVERHEAD_RUNS):
        for index, recorder in enumerate([*recorders, []]):
            watched = watch([*recorder, *timed_inside(workload)])
            start, end = map(int, Path("times").read_text().split())
            seconds[index].append((end - start) / 1e9)
            cpu[index].append(watched.cpu_seconds)
            memory = max(memory, *watched.memory) if index == 0 else memory
    compare_slowdowns(title, *seconds)
    compare(
        f"{title}: recorder's CPU", statistics.median(cpu[0]), statistics.median(cpu[1]), "s", 1
    )
    bound(f"{title}: recorder's memory", memory, "MB", memory_limit)


def overhead() -> None:
    workloads = {
        "CPython": python_for(2),
        "clang++": CLANG,
        "32 threads": THREADS,
        "build": PARALLEL_BUILD,
    }
    for name, workload in workloads.items():
        ours: Command = [PMREC, "record", "-q", *EVENT, "-o", "overhead.pmr"]
        theirs: Command = [*PERF_RECORD, *EVENT, "-z", "-o", "overhead.data"]
        overhead_of(f"{name}, flat", [[*ours, "-F", "4000"], [*theirs, "-F", "4000"]], workload, 64)
        with_stacks = [
            [*ours, "-F", "1000", "-g"],
            [*theirs, "-F", "1000", *perf_stacks(LARGEST_SNAPSHOT)],
        ]
        overhead_of(f"{name}, `-g`", list(with_stacks), workload, 256)


def flood() -> None:
    facts = info(
        record(
            "flood.pmr", ["-F", "50000"], [THREADS[0], str(4 * len(os.sched_getaffinity(0))), "10"]
        )
    )
    bound(f"50 kHz on each CPU: lost of {facts['samples']:,}", facts["lost"], "samples", 0)


def scaling() -> None:
    before = 0.0
    for times in (1, 10, 100):
        with open("repeated.pmr", "wb") as trace:
            repeat: Command = [BUILD / "tests" / "repeat_samples", flat_trace(), str(times)]
            subprocess.run(repeat, stdout=trace, check=True)
        seconds, memory = elapsed_and_peak([PMREC, "report", "repeated.pmr"])
        title = f"flat report of {info('repeated.pmr')['samples']:,} samples"
        growth, met = (
            (f"{seconds / before:.1f}× the last", seconds <= 10 * before) if before else ("", None)
        )
        row(
            title,
            f"{figure(seconds, 's')}, {figure(memory, 'MB')}",
            "",
            growth,
            "≤ 10×" if before else "",
            met,
        )
        before = seconds


def perf_data() -> None:
    data = record("dwarf.data", ["-F", "2000", *perf_stacks()], python_for(10))
    ours = elapsed([PMREC, "report", "--children", "-g", data])
    compare("reporting a DWARF perf.data", ours, elapsed(perf_report(data, "--children")), "s", 5)
    if not shutil.which("samply"):
        row("importing it", "", "samply is not on PATH", "", "", None)
        return
    ours = elapsed([PMREC, "import", "-i", data, "-o", "imported.pmr"])
    compare(
        "importing it, beside samply",
        ours,
        elapsed(["samply", "import", "--save-only", data]),
        "s",
        1,
    )


def regions() -> None:
    def costs(command: Command) -> dict[str, float]:
        return {name: float(value) for name, value in map(str.split, output(command).splitlines())}

    program = BUILD / "tests" / "region_cost"
    counted = costs([PMREC, "stat", "--regions", "-e", "task-clock,page-faults", program])
    pair, ratio = figure(counted["region_pair_ns"], "ns"), counted["ratio"]
    row(
        "a region pair, over two bare group reads",
        pair,
        "",
        f"{ratio:.2f}×",
        "≤ 1.3×",
        ratio <= 1.3,
    )
    row("the same without pmrec", figure(costs([program])["idle_pair_ns"], "ns"), "", "", "", None)


def sysinfo() -> None:
    bound("`pmrec sysinfo`", 1000 * elapsed([PMREC, "sysinfo"]), "ms", 1000)


def soak() -> None:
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
        peaks = f"{figure(first, 'MB')}, then {figure(second, 'MB')}"
        met = max(first, second) <= limit and second <= 1.1 * first
        row(f"ten minutes {title}: peak of each half", peaks, "", "", f"≤ {limit} MB, level", met)


USUAL: list[Callable[[], None]] = [
    startup,
    flat,
    srcline,
    stacks,
    overhead,
    flood,
    scaling,
    perf_data,
    regions,
    sysinfo,
]


def main(names: list[str]) -> None:
    known = {benchmark.__name__: benchmark for benchmark in [*USUAL, soak]}
    if unknown := set(names) - set(known):
        sys.exit(f"unknown benchmark {min(unknown)}; there are: {', '.join(known)}")
    print("| measure | pmrec | perf | ratio | target | |\n|---|---|---|---|---|---|")
    with tempfile.TemporaryDirectory(prefix="pmrec-bench-") as folder:
        os.chdir(folder)
        for benchmark in [known[name] for name in names] or USUAL:
            benchmark()


if __name__ == "__main__":
    main(sys.argv[1:])
