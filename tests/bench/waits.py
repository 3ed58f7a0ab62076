"""What --off-cpu costs when threads block very often, and whether the totals stay right."""

import csv
import io
import os
import shlex
from pathlib import Path

from measure import Command, output, watch
from programs import BUILD, PMREC, recorder_for
from table import Row, Rows, bound, figure

RATE = 100_000
SECONDS = 5
NOBODY: Command = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"]


def rows(*view: str) -> list[dict[str, str]]:
    table = output([PMREC, "report", "--format", "csv", *view, "waits/trace.pmr"])
    return list(csv.DictReader(io.StringIO(table)))


def total(column: str, *view: str) -> int:
    return sum(int(row[column]) for row in rows(*view))


def clear_folder() -> None:
    """Makes the folder waits, where anyone may write."""
    Path("waits").mkdir(exist_ok=True)
    for folder in Path(), Path("waits"):
        folder.chmod(0o777)
    for earlier in Path("waits").iterdir():
        earlier.unlink()


def switching(title: str, user: Command) -> Rows:
    clear_folder()
    program = shlex.quote(str(BUILD / "tests" / "switches"))
    workload = ["sh", "-c", f"exec {program} {SECONDS} {RATE} >waits/truth"]
    recorder = watch([*user, *recorder_for("waits/trace.pmr"), "--off-cpu", *workload])
    waits, seconds = map(float, Path("waits/truth").read_text().split())

    title = f"`--off-cpu` at {round(waits / seconds, -3):,.0f} waits a second, {title}"
    yield bound(f"{title}: the recorder", 100 * recorder.cpu_seconds / seconds, "% of a core", 25)
    counted = total("count", "--waits", "--sort", "comm")
    yield bound(f"{title}: error in their count", 100 * abs(counted / waits - 1), "%", 1)
    sampled = total("period", "--event", "off-cpu", "--sort", "comm")
    error = abs(sampled / total("blocked_ns", "--threads") - 1)
    yield bound(f"{title}: error in their time", 100 * error, "%", 1)
    size = Path("waits/trace.pmr").stat().st_size
    yield Row(f"{title}: the trace, for each", figure(size / waits, "B"))


def long_waits(user: Command) -> Rows:
    clear_folder()
    naps = "import time\nfor _ in range(300): time.sleep(0.01)"
    output([*user, *recorder_for("waits/trace.pmr"), "--off-cpu", "/usr/bin/python3", "-c", naps])
    waits = rows("--waits", "--sort", "syscall")
    known = sum(int(row["count"]) for row in waits if row["syscall"] == "clock_nanosleep")
    yield bound("an ordinary user's waits of 10 ms that lack a stack", 100 - known / 3, "%", 1)


def switches() -> Rows:
    if os.geteuid() == 0:
        yield from switching("with wakers", [])
    user = NOBODY if os.geteuid() == 0 else []
    yield from switching("without", user)
    yield from long_waits(user)
