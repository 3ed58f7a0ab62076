"""Records the scenes of workloads/python_app.py, with each way of reading Python frames."""

import functools
import os
import re
import shutil
from pathlib import Path

from background import script
from harness import (
    BUILD,
    CLOCK,
    SCRATCH,
    WORKLOADS,
    need_feature,
    need_program,
    need_root,
    need_runtime,
    pmrec,
    unprivileged,
    workload,
)

APP = Path(shutil.copy(WORKLOADS / "python_app.py", SCRATCH))
WAYS = ["bpf", "stop"]
# The lines of the program, by the comments at their ends.
LINES = {
    found[1]: number
    for number, text in enumerate(APP.read_text().splitlines(), 1)
    if (found := re.search(r"\S  # (.+)$", text))
}


def interpreter(version):
    """Debian's, which is stripped and no PIE, or one of conda-forge's."""
    if version == "debian":
        return need_program("/usr/bin/python3")
    return need_runtime(f"python{version}") / "bin" / "python"


@functools.cache
def library():
    return workload("python_native.c", "-shared", "-fPIC")


def scene(names, seconds=0.2, version="debian"):
    return [interpreter(version), "-S", APP, library(), names, seconds]


def user_for(way):
    """Keyword arguments for pmrec(): root has BPF, and an ordinary user's threads are stopped."""
    if way == "stop":
        return unprivileged()
    need_feature("bpf")
    need_root("BPF")
    return {}


def best_way():
    has_bpf = "#define HAVE_BPF 1" in (BUILD / "config.h").read_text()
    return "bpf" if has_bpf and os.geteuid() == 0 else "stop"


def record(way, *arguments, env=None, is_traceable=True):
    waits = {"AWAIT_TRACER": 1} if way == "stop" and is_traceable else {}
    return pmrec("record", "-g", *CLOCK, *arguments, env={**waits, **(env or {})}, **user_for(way))


def stacks(*arguments):
    """The frames of each sample, leaf first."""
    lines = script("--no-inline", "-F", "sym,dso,ip", *arguments)
    return [line["stack"] for line in lines if "stack" in line]


def names(stack):
    return [frame["symbol"] for frame in stack]


def is_python(frame):
    return frame["dso"].endswith((".py", ">"))


def python_frames(stack):
    """Each as a name without its class or enclosing function, and a line."""
    return [
        (re.sub(r"[ @(].*", "", frame["symbol"]).split(".")[-1], frame["line"])
        for frame in stack
        if is_python(frame)
    ]


def check_both_halves(all_stacks, expected, at_least=20):
    """The native function of each sample is that of its innermost Python function."""
    pairs = [
        (names(stack)[0].removeprefix("native_"), python_frames(stack)[0][0])
        for stack in all_stacks
        if names(stack)[0] in ("native_left", "native_right") and python_frames(stack)
    ]
    assert len(pairs) >= at_least
    assert not [pair for pair in pairs if not pair[1].endswith(pair[0])]
    assert {python for _, python in pairs} == set(expected)
