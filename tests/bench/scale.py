"""Reports at scale: the memory for a day of traces and a million stacks, and long listings."""

import itertools
import os
from pathlib import Path

from measure import Command, elapsed, elapsed_and_peak, output
from peer import perf
from programs import HERE, PMREC, info, perf_record, python_for, record
from table import Row, Rows, bound, compare, figure

MINUTES_IN_A_DAY = 1440
# One second at this rate has the samples of a minute at 99 Hz.
MINUTE_IN_A_SECOND = ["-F", "5939", "--switch-output=1s"]
TRACEPOINTS = "raw_syscalls:sys_enter,raw_syscalls:sys_exit,sched:sched_switch,kmem:kmalloc"


def peak(*arguments: str) -> float:
    return elapsed_and_peak([PMREC, "report", *arguments])[1]


def day_of_traces() -> Rows:
    """Ten rotated traces of one process, and those ten over and over: no stack is new."""
    for folder in "minutes", "ten", "day":
        Path(folder).mkdir()
    recorder: Command = [PMREC, "record", "-q", "-g", *MINUTE_IN_A_SECOND]
    output([*recorder, "-o", "minutes/trace.pmr", "--", *python_for(13)])
    minutes = sorted(Path("minutes").glob("trace.pmr.*"))[:10]
    for folder, count in ("ten", 10), ("day", MINUTES_IN_A_DAY):
        for index, minute in zip(range(count), itertools.cycle(minutes)):
            os.link(minute, f"{folder}/{index}.pmr")
    # Without inlined calls, so that the memory for debug information hides nothing.
    views: dict[str, list[str]] = {"flat report": [], "call tree": ["-g", "--no-inline"]}
    for title, view in views.items():
        ten, day = peak(*view, "ten"), peak(*view, "day")
        yield Row(
            f"memory for the {title} of {MINUTES_IN_A_DAY:,} traces, and of ten",
            f"{figure(day, 'MB')}, {figure(ten, 'MB')}",
            ratio=f"{day / ten:.1f}×",
            target="< 2×",
            met=day < 2 * ten,
        )


def million_stacks() -> Rows:
    output(["gcc", "-O1", "-fno-omit-frame-pointer", HERE / "many_stacks.c", "-o", "many_stacks"])
    events = ["-e", "page-faults:u", "-c", "1", "--call-graph", "fp", "-m", "32M"]
    output([PMREC, "record", "-q", *events, "-o", "million.pmr", "./many_stacks", "1000000"])
    title = f"memory for {info('million.pmr')['samples']:,} distinct stacks"
    yield bound(f"{title}, flat", peak("million.pmr"), "MB", 60)
    yield bound("the same with `--calls`", peak("--calls", "left", "million.pmr"), "MB", 300)


def memory() -> Rows:
    yield from day_of_traces()
    yield from million_stacks()


def compare_listings(title: str, ours: str, theirs: str) -> Row:
    """By the sample, since two recordings never have the same number."""
    commands: list[Command] = [[PMREC, "script", "-i", ours], [*perf(), "script", "-i", theirs]]
    counts = [info(path)["samples"] for path in (ours, theirs)]
    costs = [1e9 * elapsed(command) / count for command, count in zip(commands, counts)]
    return compare(f"`script`, for each of {counts[0]:,} {title}", costs[0], costs[1], "ns", 2)


def script() -> Rows:
    traces = [record(path, ["-F", "49999"], python_for(3)) for path in ("list.pmr", "list.data")]
    yield compare_listings("samples", *traces)
    if os.geteuid() != 0:
        yield Row("`script` with tracepoints", "needs root")
        return
    # The mount is seen by this one command alone.
    mount = 'cd /sys/kernel/tracing && [ -d events ] || mount -t tracefs nodev /sys/kernel/tracing'
    with_tracefs = ["unshare", "-m", "sh", "-c", f'({mount}) && exec "$@"', "sh"]
    workload = ["find", "/usr", "-xdev", "-size", "+1G"]
    recorders: dict[str, Command] = {"calls.pmr": [PMREC, "record"], "calls.data": perf_record()}
    for path, recorder in recorders.items():
        output([*with_tracefs, *recorder, "-e", TRACEPOINTS, "-m", "32M", "-o", path, *workload])
    yield compare_listings("tracepoints", *recorders)
