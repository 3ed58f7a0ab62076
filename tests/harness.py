"""Runs pmrec as a user would, and builds the workloads whose answers are known."""

import atexit
import csv
import functools
import io
import json
import os
import shutil
import signal
import subprocess
import tempfile
import time
from pathlib import Path

import pytest

from runtimes import find_runtime

SOURCE = Path(__file__).resolve().parent.parent
BUILD = Path(os.environ.get("PMREC_BUILD", SOURCE / "build")).resolve()
WORKLOADS = SOURCE / "tests" / "workloads"
NOBODY = 65534
# The event that every machine can sample.
CLOCK = ("-e", "cpu-clock:u")

# Programs are kept where an unprivileged user can run them.
SCRATCH = Path(tempfile.mkdtemp(prefix="pmrec-programs-"))
SCRATCH.chmod(0o755)
atexit.register(shutil.rmtree, SCRATCH, ignore_errors=True)
PMREC = Path(shutil.copy(BUILD / "pmrec", SCRATCH))


def sysctl(name):
    return int(Path("/proc/sys", *name.split(".")).read_text())


def may_profile(uid):
    return uid == 0 or sysctl("kernel.perf_event_paranoid") <= 2


def need_root(reason):
    if os.geteuid() != 0:
        pytest.skip(f"{reason} needs root")


def need_program(name):
    return shutil.which(name) or pytest.skip(f"{name} is not installed")


def need_runtime(name):
    """The folder of a runtime from tests/runtimes.txt."""
    return find_runtime(name) or pytest.skip(f"{name} is not installed: run tests/install-runtimes test")


def need_feature(name):
    """Skips unless the build has an optional library, such as "ncurses"."""
    if f"#define HAVE_{name.upper()} 1" not in (BUILD / "config.h").read_text():
        pytest.skip(f"built without {name}")


def with_tracefs():
    """The words that run a command with tracefs mounted, which the host need not have."""
    need_root("mounting tracefs")
    mount = "[ -d /sys/kernel/tracing/events ] || mount -t tracefs nodev /sys/kernel/tracing"
    words = [need_program("unshare"), "--mount", "sh", "-c", f'{mount} && exec "$@"', "sh"]
    if run(*words, "true", status=None).returncode:
        pytest.skip("tracefs cannot be mounted in a private namespace")
    return words


def unprivileged():
    """Keyword arguments that make run() or pmrec() act as an ordinary user."""
    if not may_profile(NOBODY):
        pytest.skip("kernel.perf_event_paranoid forbids ordinary users to profile")
    return {"user": NOBODY, "group": NOBODY, "extra_groups": []} if os.geteuid() == 0 else {}


def check_ending(command, status, expected, errors):
    """Any status will do if `expected` is None, but never a sanitizer's finding."""
    assert "Sanitizer" not in errors and "runtime error:" not in errors, errors
    faults = signal.SIGSEGV, signal.SIGBUS, signal.SIGABRT, signal.SIGILL, signal.SIGFPE
    ended = "crashed" if -status in faults or status - 128 in faults else "ended"
    assert expected in (None, status), f"{ended} with status {status}: {command}\n{errors}"


def run(*command, status=0, env=None, text=True, timeout=240, **options):
    """Runs a command, and checks its exit status unless `status` is None."""
    if "input" not in options:
        options.setdefault("stdin", subprocess.DEVNULL)
    options.setdefault("stdout", subprocess.PIPE)
    result = subprocess.run(
        [word if isinstance(word, bytes) else str(word) for word in command],
        env={**os.environ, **{name: str(value) for name, value in (env or {}).items()}},
        stderr=subprocess.PIPE,
        errors="backslashreplace" if text else None,
        timeout=timeout,
        **options,
    )
    errors = result.stderr if text else result.stderr.decode(errors="replace")
    check_ending(command, result.returncode, status, errors)
    return result


def pmrec(*arguments, **options):
    return run(PMREC, *arguments, **options)


def parse_csv(text):
    return list(csv.DictReader(io.StringIO(text)))


def pmrec_json(command, *arguments, **options):
    return json.loads(pmrec(command, "--format", "json", *arguments, **options).stdout)


def report(*arguments, **options):
    """The rows of `pmrec report`, as dictionaries."""
    return parse_csv(pmrec("report", "--format", "csv", *arguments, **options).stdout)


def shares(*arguments, key="symbol", **options):
    """The percentage of each value of one sort key, in a trace of one event."""
    rows = report("--sort", key, *arguments, **options)
    return {row[key]: float(row["percent"]) for row in rows}


def periods(key, *arguments, **options):
    return {row[key]: int(row["period"]) for row in report("--sort", key, *arguments, **options)}


def warning_kinds(*arguments):
    return {warning["kind"] for warning in pmrec_json("report", *arguments)["warnings"]}


@functools.cache
def workload(source, *flags, compiler=None):
    """Compiles a file of tests/workloads once. Copy the result before changing it."""
    compiler = need_program(compiler or ("g++" if source.endswith(".cc") else "gcc"))
    program = Path(tempfile.mkdtemp(dir=SCRATCH), Path(source).stem)
    program.parent.chmod(0o755)
    common = ["-O2", "-g", "-pthread", "-D_GNU_SOURCE", f"-I{SOURCE}"]
    run(compiler, *common, WORKLOADS / source, "-o", program, *flags)
    return program


def wait_until(condition, what, timeout=120):
    """Waits for a state instead of for a time, so that a loaded machine passes too."""
    deadline = time.monotonic() + timeout
    while not (result := condition()):
        assert time.monotonic() < deadline, f"timed out waiting for {what}"
        time.sleep(0.02)
    return result
