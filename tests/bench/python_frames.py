"""Python frames: whether both halves of a stack agree, and what reading them costs the program."""

import os
import re
import statistics
import subprocess
import sys
from collections import Counter
from pathlib import Path

from measure import Command, output
from programs import EVENT, HERE, PMREC, SOURCE
from table import Row, Rows

sys.path.append(str(SOURCE / "tests"))
from runtimes import find_runtime

WORKLOADS = SOURCE / "tests" / "workloads"
RUNS = 3
SLOWDOWN_LIMITS = {"bpf": 2, "stop": 5}
TITLES = {"bpf": "with BPF", "stop": "by stopping"}


def pmrec(way: str) -> Command:
    return [PMREC, "record", "-q", "-g", *EVENT, "--python", way, "-o", "python.pmr", "--"]


def py_spy(folder: Path, rate: int) -> Command:
    options = ["--native", "--rate", str(rate), "--format", "raw", "-o", "py-spy.txt"]
    return [folder / "bin" / "py-spy", "record", *options, "--"]


def printed_number(command: Command) -> float:
    """py-spy prints lines of its own, and can fail when its child has exited."""
    result = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    return float(re.findall(r"^[0-9.e-]+$", result.stdout, re.MULTILINE)[0])


def agreement(folded: str) -> tuple[float, int]:
    """Of the stacks that end in a native_ function, those whose Python frame is the right one."""
    counts: Counter[bool] = Counter()
    for line in folded.splitlines():
        stack, count = line.rsplit(" ", 1)
        names = [re.split(r"[ .]\(", frame)[0].split(".")[-1] for frame in stack.split(";")]
        if names[-1] in ("native_left", "native_right"):
            counts[names[-1].removeprefix("native_") in names] += int(count)
    return 100 * counts[True] / max(counts.total(), 1), counts.total()


def exactness(python: Path, ways: list[str], spy: Path | None) -> Rows:
    source = WORKLOADS / "python_native.c"
    output(["cc", "-O2", "-shared", "-fPIC", source, "-o", "native.so"])
    program: Command = [python, WORKLOADS / "python_app.py", "./native.so", "alternate", "3"]
    theirs = ""
    if spy:
        subprocess.run([*py_spy(spy, 200), *program], capture_output=True)
        theirs = f"py-spy: {agreement(Path('py-spy.txt').read_text())[0]:.2f}%"
    for way in ways:
        output([*pmrec(way), *program])
        folded = output([PMREC, "export", "--format", "folded", "-o", "-", "python.pmr"])
        share = agreement(folded)[0]
        title = f"Python stacks that agree when a call lasts 1 to 2 µs, {TITLES[way]}"
        yield Row(title, f"{share:.2f}%", theirs, target="≥ 99.5%", met=share >= 99.5)


def slowdown(name: str, python: Path, ways: list[str], spy: Path | None) -> Rows:
    def running_share(recorder: Command) -> float:
        command = [*recorder, python, HERE / "python_pauses.py"]
        return 1 - statistics.median(printed_number(command) for _ in range(RUNS))

    alone = running_share([])
    theirs = ""
    if spy:
        theirs = f"py-spy at 200 Hz: {100 * (alone / running_share(py_spy(spy, 200)) - 1):.1f}%"
    native = 100 * (alone / running_share(pmrec("off")) - 1)
    yield Row(f"slowdown of {name}, 30 frames deep, with native stacks only", f"{native:.1f}%")
    for way in ways:
        percent, limit = 100 * (alone / running_share(pmrec(way)) - 1), SLOWDOWN_LIMITS[way]
        title = f"the same with Python frames, {TITLES[way]}"
        yield Row(title, f"{percent:.1f}%", theirs, target=f"≤ {limit}%", met=percent <= limit)


def python_frames() -> Rows:
    ways = ["bpf", "stop"] if os.geteuid() == 0 else ["stop"]
    spy, newer = find_runtime("py-spy"), find_runtime("python3.14")
    pythons = {"Debian's Python": Path("/usr/bin/python3")}
    if newer:
        pythons["Python 3.14"] = newer / "bin" / "python"
    yield from exactness([*pythons.values()][-1], ways, spy)
    for name, python in pythons.items():
        yield from slowdown(name, python, ways, spy)
