"""Finds the newest perf that can be had, to measure pmrec beside.

$PMREC_PERF names one. Otherwise root gets Debian unstable's: debootstrap puts it, with its
libraries, into ~/.cache/pmrec-bench, which installs nothing. Delete that folder to get a newer one.
Failing both, it is the perf on PATH, and describe() says that this may be old.
"""

import os
import shutil
import subprocess
import sys
from functools import cache
from pathlib import Path

from measure import output

CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "pmrec-bench")
TREE = CACHE / "unstable"
# perf puts its own folder first on PATH, so it must not run from among that tree's programs.
PROGRAM = CACHE / "bin" / "perf"


def fetch_unstable() -> bool:
    if os.geteuid() != 0 or not shutil.which("debootstrap"):
        return False
    print("fetching Debian unstable's perf, which takes a minute", file=sys.stderr)
    shutil.rmtree(TREE, ignore_errors=True)
    PROGRAM.parent.mkdir(parents=True, exist_ok=True)
    command = ["debootstrap", "--variant=minbase", "--include=linux-perf", "sid", str(TREE)]
    if subprocess.run(command, stdout=subprocess.DEVNULL).returncode:
        return False
    shutil.copy(TREE / "usr/bin/perf", PROGRAM)
    return True


@cache
def perf() -> list[str]:
    """The words that run it."""
    if chosen := os.environ.get("PMREC_PERF"):
        return [chosen]
    if not PROGRAM.exists() and not fetch_unstable():
        return ["perf"]
    loader = next(TREE.glob("usr/lib/*-linux-gnu/ld-linux-*.so.?"))
    return [str(loader), "--library-path", str(loader.parent), str(PROGRAM)]


def describe() -> str:
    version = output([*perf(), "--version"]).split()[-1]
    if perf() != ["perf"]:
        return f"Beside perf {version}."
    return (
        f"Beside this machine's perf {version}, since the newest could not be fetched: that needs"
        " root and debootstrap, or PMREC_PERF. An older perf is slower, which flatters pmrec."
    )
