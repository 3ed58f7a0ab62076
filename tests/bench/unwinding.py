"""What a stack of clang++ costs the recorder, and how that work spreads over CPUs.

The replay is profiled with pmrec, and each of its samples is booked to the first of ROLES that has
a function in its stack. So the figures are CPU time, and the serial share is measured even on a
machine with few CPUs. The CPUs that one recorder can carry are extrapolated from them.
"""

import os
from collections import Counter

from measure import Command, elapsed, output
from programs import BUILD, CLANG, PMREC, info, perf_stacks, record
from table import Row, Rows, bound, figure

RINGS = 256
JOBS = 4
PASSES = 6
DEFAULT_RATE = 953
LARGEST_SNAPSHOT = 65528
SAMPLES = 40000

ROLES = {
    # Each binary's tables are read once, however long the recording is.
    "start-up": {"symtab_load", "load_eh_frame", "machine_deinit"},
    "workers": {"unwind_chunk"},
    "compression": {"write_tables"},
    "drain": {"run_drain", "run_lane"},
    "serial": {"play_recorder", "intake_advance", "ingest_flush", "ingest_switch_writer"},
}


def rate_for(samples: int) -> list[str]:
    return ["-F", str(round(samples / elapsed(CLANG, 0.1)))]


def microseconds_by_role(replay: Command) -> Counter[str]:
    """For each stack that was replayed."""
    profile: Command = [PMREC, "record", "-q", "-g", "-F", "997", "-e", "cpu-clock", "-o", "own.pmr"]
    count = int(output([*profile, *replay]))
    totals: Counter[str] = Counter()
    folded = output([PMREC, "export", "--format", "folded", "-i", "own.pmr", "-o", "-"])
    for line in folded.splitlines():
        stack, nanoseconds = line.rsplit(" ", 1)
        functions = {name.split(".")[0].removesuffix("_[i]") for name in stack.split(";")}
        role = next((role for role, names in ROLES.items() if names & functions), "the replay's own")
        totals[role] += int(nanoseconds)
    return Counter({role: total / count / 1000 for role, total in totals.items()})


def rings() -> Rows:
    record("kept.pmr", [*rate_for(SAMPLES), "--keep-stacks"], CLANG)
    replay = [str(BUILD / "tests" / "replay_rings"), "kept.pmr", "replayed.pmr"]
    cost = microseconds_by_role([*replay, str(RINGS), str(JOBS), str(PASSES)])
    if not all(cost[role] for role in ("workers", "compression", "drain", "serial")):
        raise SystemExit(f"a function of ROLES is missing from the replay's profile: {cost}")
    whole = cost["workers"] + cost["compression"] + cost["serial"]
    yield bound(f"a stack of clang++ from {RINGS} replayed rings", whole, "µs", 12)
    yield bound("of that, serial", cost["serial"], "µs", 2)
    yield Row("besides, copying it out of its ring", figure(cost["drain"], "µs"))
    # Compression has one thread to itself, so it can be the bottleneck too.
    cpus = 1e6 / max(cost["serial"], cost["compression"]) / DEFAULT_RATE
    title = "busy CPUs that this carries at the default rate (extrapolated)"
    yield Row(title, f"{cpus:.0f}", target=f"≥ {RINGS}", met=cpus >= RINGS)


def cores() -> Rows:
    """Start-up is what a recording of the same program with very few samples takes."""
    first, *others = sorted(os.sched_getaffinity(0))
    if not others:
        return
    stacks = ["-m", "16M", *perf_stacks(LARGEST_SNAPSHOT)]
    many = record("many.data", [*rate_for(SAMPLES), *stacks], CLANG)
    few = record("few.data", [*rate_for(SAMPLES // 100), *stacks], CLANG)

    def measure(path: str, cpus: str) -> tuple[float, int]:
        command: Command = ["taskset", "-c", cpus, PMREC, "import", "-q", "-o", "cores.pmr", path]
        # The file is too large to be sure that it is still in the page cache.
        output(command)
        return elapsed(command, 3), info("cores.pmr")["samples"]

    def microseconds(cpus: str) -> float:
        (long, more), (short, fewer) = measure(many, cpus), measure(few, cpus)
        return (long - short) / (more - fewer) * 1e6

    one, two = microseconds(str(first)), microseconds(f"{first},{others[0]}")
    os.remove(many)
    yield bound("importing a stack of clang++ on one core, start-up aside", one, "µs", 12)
    yield Row("the same on two", figure(two, "µs"), "", f"{one / two:.1f}×", "1.5×", one / two >= 1.5)
