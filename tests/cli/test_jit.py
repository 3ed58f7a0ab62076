"""Code that a JIT compiler made has the names that it gave, from perf maps and jitdump files."""

import contextlib
import os
from pathlib import Path

import pytest

from background import Recorder
from binaries import assert_stacks, build, record, stacks
from harness import (
    NOBODY,
    need_program,
    need_root,
    pmrec,
    pmrec_json,
    report,
    run,
    shares,
    wait_until,
)

pytestmark = pytest.mark.usefixtures("perf_events")

JAVA = """
public class Busy {
    static long churn(long value) {
        for (int i = 0; i < 100000; i++) value = value * 31 + (value >> 7);
        return value;
    }
    public static void main(String[] arguments) {
        long value = 1;
        for (int i = 0; i < 2000; i++) value = churn(value);
    }
}
"""
SCRIPT = "function churn(v) { for (let i = 0; i < 1e5; i++) v = v * 31 + i | 0; return v }"
SCRIPT += "for (let i = 0; i < 1500; i++) churn(i)"


@pytest.fixture(autouse=True)
def remove_maps(workdir):
    yield
    for row in report("--sort", "pid") if Path("trace.pmr").exists() else []:
        with contextlib.suppress(FileNotFoundError):
            os.unlink(f"/tmp/perf-{row['pid']}.map")


def jit_names_in_order():
    samples = pmrec_json("script", "-F", "ip,sym,dso")
    return [sample["symbol"] for sample in samples if sample["dso"].startswith("[JIT]")]


@pytest.mark.parametrize("mode", ["map", "late-map", "dump"])
def test_names_follow_the_code(mode):
    record(build("jit.c"), mode)
    found = jit_names_in_order()
    assert set(found) == {"jit first", "jit second"} and found == sorted(found)
    assert "reused addresses" not in pmrec("report").stdout


def test_a_map_that_reuses_an_address_comes_with_a_warning():
    record(build("jit.c"), "reused-map", options=["--overwrite"])
    assert "reused addresses" in pmrec("report").stdout


def test_a_reused_address_that_is_announced_late_is_never_misnamed():
    record(build("jit.c"), "late-dump")
    found = jit_names_in_order()
    assert found[0].startswith("jit first") and found[-1].endswith("jit second")


def test_a_map_that_is_written_afterwards_comes_with_a_warning():
    script = f"{build('jit.c')} none >pid; echo waiting; read _"
    with Recorder("-e", "cpu-clock:u", "sh", "-c", script) as recorder:
        recorder.reach_wait()
        wait_until(lambda: "[JIT]" in pmrec("report", status=None).stdout, "the samples")
        Path(f"/tmp/perf-{Path('pid').read_text().strip()}.map").write_text("40000000 100 last\n")
        recorder.proceed()
        recorder.finish()
    assert set(jit_names_in_order()) == {"last"}
    assert "successor's name" in pmrec("report").stdout


def test_stacks_go_on_through_jit_code():
    record(build("jit.c"), "map", options=["-g"])
    assert_stacks(stacks(), "jit first", r"^_start;.*main;(run_compiled;)?jit first$", "guessed")


def test_a_container_has_its_own_pid_and_tmp():
    need_root("making namespaces")
    unshare = [need_program("unshare"), "--pid", "--fork", "--mount"]
    if run(*unshare, "true", status=None).returncode:
        pytest.skip("namespaces cannot be made here")
    # The shell holds the program open, since the new /tmp hides it.
    script = f"exec 3<{build('jit.c')}; mount -t tmpfs none /tmp && exec /proc/self/fd/3 map"
    assert record(*unshare, "sh", "-c", script).stdout == "1\n"
    assert set(jit_names_in_order()) == {"jit first", "jit second"}


@pytest.mark.parametrize(
    "planting, warning",
    [
        ("mkfifo $map", "not a regular file"),
        ("ln -s $PWD/lie $map", "not a regular file"),
        (f"cp lie $map; chown {NOBODY} $map", "another user"),
        ("cp lie $map; touch -d yesterday $map", "generated code"),
        ("cp lie $map", None),
    ],
    ids=["fifo", "link", "foreign", "stale", "genuine"],
)
def test_a_map_must_be_the_process_own(planting, warning):
    if "chown" in planting:
        need_root("giving a file away")
    # Covers the place where the workload puts its code.
    Path("lie").write_text("40000000 10000 planted\n")
    record("sh", "-c", f"map=/tmp/perf-$$.map; {planting}; exec {build('jit.c')} none")
    result = pmrec("report")
    assert ("planted" in result.stdout) == (warning is None)
    assert (warning or "") in result.stdout + result.stderr


@pytest.mark.parametrize("flag", ["--perf-basic-prof", "--perf-prof"])
def test_node(flag):
    record(need_program("node"), flag, "-e", SCRIPT, options=["-g"])
    assert sum(share for name, share in shares().items() if "churn" in name) > 20
    # The interpreter, which has neither unwind tables nor the usual prologue, is on the way.
    in_script = [stack for stack, _ in stacks() if "churn" in stack.split(";")[-1]]
    whole = [it for it in in_script if it.startswith("_start;") and "Builtins_JSEntry;" in it]
    assert len(whole) > 0.9 * len(in_script)


def test_java():
    Path("Busy.java").write_text(JAVA)
    run(need_program("javac"), "Busy.java")
    flags = ["-XX:+UnlockDiagnosticVMOptions", "-XX:+DumpPerfMapAtExit"]
    if "DumpPerfMapAtExit" not in run("java", flags[0], "-XX:+PrintFlagsFinal", "-version").stdout:
        pytest.skip("this Java cannot write a perf map")
    record("java", "-cp", ".", "Busy", options=["--no-jvm-attach"])
    assert f"java {' '.join(flags)}" in pmrec("report").stdout
    record("java", *flags, "-XX:+PreserveFramePointer", "-cp", ".", "Busy", options=["-g"])
    in_java = [stack for stack, _ in stacks() if "Busy." in stack.split(";")[-1]]
    assert sum("JavaCalls::call_helper" in stack for stack in in_java) > len(in_java) / 2
