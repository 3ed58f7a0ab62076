"""Java, Node.js and Python's own trampolines: the rows of docs/runtimes.md that use a JIT's files."""

import contextlib
import os
import re
import subprocess
from pathlib import Path

import pytest

from background import Recorder
from binaries import assert_stacks, build, record, stacks
from harness import (
    SCRATCH,
    need_program,
    need_runtime,
    pmrec,
    report,
    run,
    shares,
    unprivileged,
    wait_until,
)

pytestmark = pytest.mark.usefixtures("perf_events")

# It runs until the file "stop" appears.
JAVA = """
public class Busy {
    static long churn(long value) {
        for (int i = 0; i < 100000; i++) value = value * 31 + (value >> 7);
        return value;
    }
    public static void main(String[] arguments) {
        long value = 1;
        System.out.println("started");
        while (!new java.io.File("stop").exists()) value = churn(value);
    }
}
"""
SCRIPT = """function churn(v) {
  for (let i = 0; i < 1e5; i++)
    v = (v * 31 + i) % 1000003;
  return v;
}
for (let i = 0; i < 600; i++) churn(i);
"""
PYTHON = """def inner():
    return sum(i * i for i in range(1500000))
def outer():
    inner()
outer()
"""


@pytest.fixture(autouse=True)
def remove_files(workdir):
    yield
    for row in report("--sort", "pid") if Path("trace.pmr").exists() else []:
        for name in f"/tmp/perf-{row['pid']}.map", f"/tmp/jit-{row['pid']}.dump":
            with contextlib.suppress(FileNotFoundError):
                os.unlink(name)


@pytest.fixture(scope="module")
def java():
    Path(SCRATCH, "Busy.java").write_text(JAVA)
    run(need_program("javac"), SCRATCH / "Busy.java")
    return ["java", "-cp", SCRATCH, "Busy"]


def warnings():
    result = pmrec("report")
    return result.stdout + result.stderr


def samples_where(condition):
    rows = report("--sort", "dso,symbol", status=None) if Path("trace.pmr").exists() else []
    return sum(int(row["samples"]) for row in rows if condition(row))


def record_until(condition, *arguments, **keywords):
    """Stops the Java program once 300 samples meet the condition. Returns what it printed."""
    with open("printed", "w") as printed:
        options = ["-e", "cpu-clock:u", "--flush-interval", 100]
        with Recorder(*options, *arguments, stdout=printed, **keywords) as recorder:
            wait_until(lambda: samples_where(condition) > 300, "the samples")
            Path("stop").touch()
            recorder.finish()
    return Path("printed").read_text()


def in_java(row):
    return "Busy." in row["symbol"]


@pytest.mark.parametrize("flags", [[], ["-Xrs"]], ids=["plain", "without signals"])
def test_java_needs_no_flag_for_names(java, flags):
    assert record_until(in_java, java[0], *flags, *java[1:], **unprivileged()) == "started\n"
    [pid] = {row["pid"] for row in report("--sort", "pid")}
    assert not [*Path("/tmp").glob(f"perf-{pid}.map"), *Path("/tmp").glob(f".attach_pid{pid}")]
    assert "may be missing or wrong" not in warnings()


def test_a_jvm_that_is_attached_to(java):
    with subprocess.Popen(java, stdout=subprocess.PIPE, text=True) as program:
        try:
            assert program.stdout.readline() == "started\n"
            record_until(in_java, "-g", "-p", program.pid)
        finally:
            Path("stop").touch()
        assert (program.stdout.read(), program.wait()) == ("", 0)
    assert "java -XX:+PreserveFramePointer" in warnings()


@pytest.mark.parametrize(
    "options, flags",
    [([], ["-XX:+DisableAttachMechanism"]), ([], ["-XX:-UsePerfData"]), (["--no-jvm-attach"], [])],
)
def test_a_jvm_that_is_not_to_be_asked_gets_no_signal(java, options, flags):
    def unnamed(row):
        return row["dso"].startswith("[JIT]")

    assert record_until(unnamed, *options, java[0], *flags, *java[1:]) == "started\n"
    [row] = filter(unnamed, report("--sort", "dso,symbol"))
    assert row["symbol"] == row["dso"]
    assert "-XX:+DumpPerfMapAtExit" in warnings() and "node --" not in warnings()


def test_lines_and_instructions_of_node():
    Path("app.js").write_text(SCRIPT)
    record(need_program("node"), "--perf-prof", "app.js")
    [dump] = Path().glob("jit-*.dump")
    dump.unlink()
    for _ in "as recorded", "packed":
        rows = report("--sort", "srcline", "--symbol", "*churn*")
        assert rows[0]["srcline"] == "app.js:3" and float(rows[0]["percent"]) > 40
        hottest = next(name for name in shares() if "churn" in name)
        listing = pmrec("annotate", hottest).stdout
        assert "(v * 31 + i) % 1000003" in listing and re.search(r"\b(imul|mul|madd)", listing)
        pmrec("pack", "-i", "trace.pmr")


@pytest.mark.parametrize(
    "flags, advice", [([], "node --perf-basic-prof"), (["--jitless"], "--interpreted-frames-native")]
)
def test_node_is_told_its_flag(flags, advice):
    record(need_program("node"), *flags, "-e", SCRIPT.replace("600", "100"))
    assert advice in warnings() and "java" not in warnings()


def test_the_flag_for_nodes_interpreter_helps():
    flags = ["--max-opt=0", "--perf-basic-prof", "--interpreted-frames-native-stack"]
    record(need_program("node"), *flags, "-e", SCRIPT.replace("600", "100"), options=["-g"])
    assert sum("churn" in stack for stack, _ in stacks()) > len(stacks()) / 10
    assert "V8's interpreter" not in warnings()


def test_a_jitdumps_unwind_tables_lines_and_code_follow_a_reused_address():
    record(build("jit.c"), "described-dump", options=["-g"])
    for name, line in ("jit first", "jit.src:1"), ("jit second", "jit.src:2"):
        assert_stacks(stacks(), name, r"^_start;.*main;run_compiled;jit \w+$")
        assert list(shares("--symbol", name, key="srcline")) == [line]


@pytest.mark.parametrize("version", ["3.13", "3.14"])
@pytest.mark.parametrize("option", ["perf", "perf_jit"])
def test_pythons_own_trampolines(version, option):
    Path("app.py").write_text(PYTHON)
    python = need_runtime(f"python{version}") / "bin" / "python3"
    record(python, "-S", "-X", option, "app.py", options=["-g"])
    inside = [it for it in stacks() if "py::inner" in it[0]]
    whole = [end for stack, end in inside if re.match(r"_start;.*py::outer.*py::inner", stack)]
    assert len(whole) > 0.9 * len(inside) > 0 and whole.count("complete") > 0.9 * len(whole)
