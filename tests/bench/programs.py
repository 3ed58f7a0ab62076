"""The programs that the benchmark profiles, and how each tool records and reports them."""

import json
import os
import sys
from functools import cache
from pathlib import Path

from measure import Command, elapsed, output
from peer import perf

HERE = Path(__file__).resolve().parent
SOURCE = HERE.parent.parent
BUILD = Path(os.environ.get("PMREC_BUILD", SOURCE / "build")).resolve()
PMREC = BUILD / "pmrec"
EVENT = ["-e", "cpu-clock:u"]

CLANG: Command = ["clang++", "-std=c++17", "-O2", "-c", HERE / "templates.cc", "-o", "/dev/null"]


def python(rounds: int) -> Command:
    return [sys.executable, HERE / "interpreter.py", str(rounds)]


@cache
def python_for(seconds: float) -> Command:
    """Timed once, so that both tools get the same work."""
    return python(round(seconds * 20 / elapsed(python(20))))


def perf_record() -> Command:
    return [*perf(), "record", "-q", "-N", "-B", "--no-bpf-event"]


def perf_stacks(size: int = 8192) -> list[str]:
    # Without the last option, perf 6.1 cannot record stacks as an ordinary user on newer kernels.
    return ["--call-graph", f"dwarf,{size}", "--user-callchains"]


def perf_report(path: str, *options: str) -> Command:
    return [*perf(), "report", "--stdio", "-i", path, *options]


def recorder_for(path: str) -> Command:
    """pmrec for a .pmr file, and else perf."""
    recorder: Command = [PMREC, "record", "-q"] if path.endswith(".pmr") else perf_record()
    return [*recorder, *EVENT, "-o", path]


def record(path: str, options: list[str], workload: Command) -> str:
    output([*recorder_for(path), *options, "--", *workload])
    return path


def info(trace: str) -> dict[str, int]:
    facts: dict[str, int] = json.loads(output([PMREC, "info", "--format", "json", trace]))
    return facts
