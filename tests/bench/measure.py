"""Runs commands and measures them: elapsed time, their own CPU time, and their own memory."""

import os
import statistics
import subprocess
import tempfile
import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

Command = Sequence[str | Path]
MEGABYTE = 1e6
PATIENCE_SECONDS = 90
TIMED_OUT = 124


@dataclass
class Watched:
    """Of one process, without its children."""

    cpu_seconds: float = 0
    # Megabytes of private memory, five times a second. Rings and mapped files are not private.
    memory: list[float] = field(default_factory=list)


def output(command: Command) -> str:
    result = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    if result.returncode:
        raise SystemExit(f"{' '.join(map(str, command))} failed:\n{result.stderr}")
    return result.stdout


def elapsed_once(command: Command) -> float:
    quiet = subprocess.DEVNULL
    start = time.perf_counter()
    status = subprocess.run(command, stdin=quiet, stdout=quiet, stderr=quiet).returncode
    if status not in (0, TIMED_OUT):
        raise SystemExit(f"{' '.join(map(str, command))} failed")
    return time.perf_counter() - start


def elapsed(command: Command, budget_seconds: float = 2) -> float:
    """The median of as many runs as fit the budget, of which there is at least one."""
    times: list[float] = []
    while sum(times) < budget_seconds and len(times) < 31:
        times.append(elapsed_once(command))
    return statistics.median(times)


def elapsed_and_peak(command: Command) -> tuple[float, float]:
    """Seconds and the peak resident megabytes. GNU time is small enough not to hide a low peak."""
    with tempfile.NamedTemporaryFile("r") as report:
        limited: Command = ["timeout", str(PATIENCE_SECONDS), *command]
        seconds = elapsed(["time", "-f", "%M", "-o", report.name, *limited])
        return seconds, int(report.read().split()[-1]) * 1024 / MEGABYTE


def private_megabytes(pid: int) -> float:
    for line in Path(f"/proc/{pid}/status").read_text().splitlines():
        if line.startswith("RssAnon:"):
            return int(line.split()[1]) * 1024 / MEGABYTE
    return 0


def watch(command: Command) -> Watched:
    watched = Watched()
    quiet = subprocess.DEVNULL
    with subprocess.Popen(command, stdin=quiet, stdout=quiet, stderr=quiet) as process:
        # The ended process is left unreaped, so that its CPU clock can still be read.
        while not os.waitid(os.P_PID, process.pid, os.WEXITED | os.WNOWAIT | os.WNOHANG):
            watched.memory.append(private_megabytes(process.pid))
            time.sleep(0.2)
        process_cpu_clock = ~process.pid << 3 | 2
        watched.cpu_seconds = time.clock_gettime(process_cpu_clock)
    if process.returncode:
        raise SystemExit(f"{' '.join(map(str, command))} failed")
    return watched
