"""Python frames among the native ones, for each version and each way of reading them."""

import ctypes
import gzip
import re
import shlex
import shutil
import time
from pathlib import Path

import pytest

from background import Process, Recorder, earlier_traces, script
from harness import (
    CLOCK,
    PMREC,
    SOURCE,
    need_program,
    need_root,
    need_runtime,
    pmrec,
    report,
    run,
    shares,
    wait_until,
    with_tracefs,
    workload,
)
from python_scenes import (
    APP,
    LINES,
    WAYS,
    best_way,
    check_both_halves,
    interpreter,
    is_python,
    library,
    names,
    python_frames,
    record,
    scene,
    stacks,
    user_for,
)

pytestmark = pytest.mark.usefixtures("perf_events")
VERSIONS = ["3.9", "3.10", "3.11", "3.12", "3.13", "3.13t", "3.14", "3.14t", "3.15"]
each_way = pytest.mark.parametrize("way", WAYS)
FAST = ("-F", "2999")
FIXTURE = SOURCE / "tests" / "fixtures" / "v1.1" / "python.pmr"


def headers(version):
    prefix = Path("/usr") if version == "debian" else need_runtime(f"python{version}")
    found = [path.parent for path in prefix.glob("include/python3*/Python.h")]
    return min(found) if found else pytest.skip("Python's headers are not installed")


@pytest.mark.parametrize("version", ["debian", *VERSIONS, "3.15t"])
def test_the_layout_is_that_of_the_real_headers(version):
    # conda-forge has no free-threaded 3.15, but the headers are the same.
    folder = headers("3.15" if version == "3.15t" else version)
    flags = [f"-I{folder}/{part}" for part in ("", "internal", "internal/mimalloc")]
    flags += ["-DPy_GIL_DISABLED"] * (version == "3.15t") + ["-O0", "-g0"]
    program = workload("python_layout.c", SOURCE / "common/runtimes/python_layout.c", *flags)
    fields = [line.split() for line in run(program).stdout.splitlines()]
    assert len(fields) > 30 and (fields[1][1] == "1") == version.endswith("t")
    assert [field for field in fields if field[1] != field[2]] == []


def check_bridged_stacks(all_stacks, version):
    inside = [stack for stack in all_stacks if names(stack)[0] == "native_right"]
    inside = [stack for stack in inside if python_frames(stack)]
    inside = [stack for stack in inside if python_frames(stack)[0][0] == "right"]
    assert len(inside) >= 10
    for stack in inside:
        assert python_frames(stack) == [
            ("right", LINES["right"]),
            ("alternate", LINES["calls right"]),
            ("bridged", LINES["bridged"]),
            ("main", LINES["scene"]),
            ("<module>", LINES["main"]),
        ]
        order = names(stack)
        right = "right" if version in ("3.9", "3.10") else "Worker.right"
        assert order.index("alternate") < order.index("native_bridge") < order.index("bridged")
        # Where the evaluation loop has its name, its Python frames are right above it.
        for function in right, "bridged":
            below = order[order.index(function) - 1]
            assert below.startswith("_PyEval_EvalFrameDefault") or version == "debian"


# Both ways walk the frames with the same code, so few versions need to be read in both.
@pytest.mark.parametrize(
    "version, way", [(version, best_way()) for version in VERSIONS] + [("debian", way) for way in WAYS]
)
def test_both_halves_of_a_stack_are_of_one_instant(version, way):
    record(way, *FAST, *scene("bridged,resumed,reused,threads,forked", 0.07, version))
    all_stacks = stacks()
    expected = ["left", "right", "generator_left", "coroutine_right", "made_up_left"]
    expected += ["madeup_right", "thread_left", "thread_right", "parents_left", "childs_right"]
    check_both_halves(all_stacks, expected)
    check_bridged_stacks(all_stacks, version)
    resumed = [[name for name, _ in python_frames(stack)] for stack in all_stacks]
    assert {tuple(it[:3]) for it in resumed if it[:1] == ["coroutine_right"]} == {
        ("coroutine_right", "awaiting", "resumed")
    }


@pytest.mark.parametrize("version, way", [("3.10", "stop"), ("3.11", best_way()), ("3.14", best_way())])
def test_sub_interpreters_deep_stacks_and_names_beyond_ascii(version, way):
    record(way, "-F", "1000", *scene("subinterpreter,deep,größe_λ", 0.05, version))
    all_stacks = [[name for name, _ in python_frames(stack)] for stack in stacks()]
    inside = {tuple(stack) for stack in all_stacks if stack[:1] == ["inside"]}
    assert inside == {("inside", "<module>", "subinterpreter", "main", "<module>")}
    # The native stack is cut long before the Python one ends.
    deep = [stack for stack in all_stacks if "alternate" in stack and "deep" in stack]
    assert deep and {(stack.count("deep"), stack[-1]) for stack in deep} == {(251, "<module>")}
    assert "stacks cut" in pmrec("report").stdout
    assert "cut" not in pmrec("report", "-g", "--frames", "managed").stdout.replace("execut", "")
    assert any("größe_λ" in stack for stack in all_stacks)


def test_a_stripped_interpreter_that_counts_its_calls():
    """Before 3.11, frames are placed by counting calls of a function whose cold part has no name."""
    prefix = need_runtime("python3.10")
    run(need_program("strip"), "-o", "python", prefix / "bin" / "python3.10")
    record(best_way(), *FAST, "./python", *scene("bridged", 0.1)[1:], env={"PYTHONHOME": prefix})
    check_bridged_stacks(stacks(), "3.10")


@each_way
def test_an_embedded_interpreter_and_an_exec(way):
    folder = headers("debian")
    embedder = workload("python_embedder.c", f"-I{folder}", f"-l{folder.name}")
    record(way, *FAST, embedder, *scene("executed", 0.08)[1:])
    assert any(dso.startswith("libpython") for dso in shares(key="dso"))
    check_both_halves(stacks(), ["left", "right", "generator_left", "coroutine_right"])


@pytest.mark.parametrize("mode", ["auto", "stop"])
def test_a_process_in_a_container(mode):
    need_root("a PID namespace")
    contained = [need_program("unshare"), "--pid", "--fork", "--mount-proc"]
    pmrec("record", "-g", *CLOCK, *FAST, "--python", mode, *contained, *scene("threads", 0.1))
    check_both_halves(stacks(), ["thread_left", "thread_right"])
    # The recorder may be in one too.
    run(*contained, PMREC, "record", "-g", *CLOCK, *FAST, "--python", mode, *scene("threads", 0.1))
    check_both_halves(stacks(), ["thread_left", "thread_right"])


@each_way
def test_any_event(way):
    pmrec("record", "--call-graph", "dwarf,4096", "-e", "page-faults:u", "-c", "16", *scene("touch"), **user_for(way))
    rows = report("--frames", "managed", "--sort", "srcline")
    assert rows[0]["srcline"] == f"python_app.py:{LINES['touch']}"
    assert 1950 <= int(rows[0]["period"]) <= 2050


def test_after_many_short_processes():
    """By then, root's recording has gone over to events on whole CPUs."""
    shell = 'for i in $(seq 60); do /bin/true; done; "$@"'
    record(best_way(), *FAST, "sh", "-c", shell, "sh", *scene("alternate", 0.1))
    check_both_halves(stacks(), ["left", "right"])


def test_a_command_that_does_not_look_like_python():
    """The BPF program is loaded only when the interpreter turns up."""
    Path("start").write_text(shlex.join(map(str, scene("nap,alternate", 0.2))))
    record("bpf", *FAST, "sh", "start")
    check_both_halves(stacks(), ["left", "right"])


def test_frame_pointers_and_no_stack_snapshot():
    pmrec("record", "--call-graph", "fp", *CLOCK, *FAST, *scene("alternate", 0.1))
    check_both_halves(stacks(), ["left", "right"])


def test_a_probe():
    user_for("bpf")
    pmrec("record", "-g", "-e", f"uprobe:{library()}:native_bridge", *scene("bridged", 0.01))
    (stack,) = stacks()
    assert python_frames(stack)[0] == ("bridged", LINES["bridged"])


def test_a_tracepoint():
    user_for("bpf")
    recorder = [PMREC, "record", "-g", "-e", "raw_syscalls:sys_enter"]
    run(*with_tracefs(), *recorder, *scene("nap", 0.01))
    assert [("nap", LINES["nap"])] in [python_frames(stack)[:1] for stack in stacks()]


@each_way
def test_a_blocked_thread(way):
    record(way, "--off-cpu", *scene("nap", 0.3))
    rows = report("-e", "off-cpu", "--frames", "managed", "--sort", "symbol,srcline")
    assert (rows[0]["symbol"], rows[0]["srcline"]) == ("nap", f"python_app.py:{LINES['nap']}")
    assert next(iter(shares("-e", "off-cpu", key="origin"))) == "nap"


def is_running_python(process):
    return "python_native" in Path(f"/proc/{process.pid}/maps").read_text()


def allow_any_tracer():
    """Lifts Yama's limit, as a program that wants to be debugged does."""
    ctypes.CDLL(None).prctl(0x59616D61, ctypes.c_ulong(-1), 0, 0, 0)


@pytest.mark.parametrize("way, target", [("bpf", "-p"), ("bpf", "-a"), ("stop", "-p"), ("stop", "-t")])
def test_a_running_process(way, target):
    user = user_for(way)
    with Process(*scene("alternate", 600), preexec_fn=allow_any_tracer, **user) as python:
        wait_until(lambda: is_running_python(python), "the program to start")
        chosen = [target] if target == "-a" else [target, python.pid]
        with Recorder("-g", *CLOCK, *FAST, "--python", way, *chosen, **user) as recorder:
            recorder.tell("ping")
            clock = ~python.pid << 3 | 2
            end = time.clock_gettime(clock) + 0.3
            wait_until(lambda: time.clock_gettime(clock) > end, "it to run")
            recorder.tell("stop")
            recorder.finish()
        assert python.poll() is None
    check_both_halves(stacks("--pid", python.pid), ["left", "right"])


@each_way
@pytest.mark.parametrize("option", ["--overwrite", "--switch-output=100ms"])
def test_traces_that_begin_late_have_their_functions(way, option):
    record(way, *FAST, option, *scene("alternate", 0.25))
    late = [stack for trace in [*earlier_traces()[1:], "trace.pmr"] for stack in stacks(trace)]
    check_both_halves(late, ["left", "right"], at_least=2)


def test_an_unknown_version_has_native_stacks_and_says_so():
    errors = record(best_way(), *scene("alternate", 0.05, "3.8"), is_traceable=False).stderr
    assert "not a version of Python that pmrec knows" in errors
    assert "not a version of Python that pmrec knows" in pmrec("report").stdout
    all_stacks = stacks()
    assert all_stacks and not any(map(python_frames, all_stacks))


def test_python_can_be_turned_off():
    errors = pmrec("record", "-g", *CLOCK, "--python", "off", *scene("alternate", 0.05)).stderr
    assert "Python" not in errors and not any(map(python_frames, stacks()))
    refused = pmrec("report", "--frames", "managed", status=1).stderr
    assert "no managed frames" in refused and "record -g" in refused


def test_a_flat_recording_suggests_stacks():
    pmrec("record", *CLOCK, interpreter("debian"), "-c", "for i in range(3000000): i * i")
    assert "record with -g" in pmrec("report").stdout


def test_threads_that_are_stopped_get_a_lower_rate_and_the_same_weight():
    record("stop", *scene("threads", 0.6))
    assert "Python threads at 199 Hz" in pmrec("report").stdout.split("\n")[0]
    assert re.search(r"^Python Hz +199$", pmrec("info").stdout, re.M)
    rows = {row["symbol"]: row for row in report("--frames", "managed", "--sort", "symbol")}
    for name in "threads.<locals>.thread_left", "threads.<locals>.thread_right":
        assert int(rows[name]["period"]) == int(rows[name]["samples"]) * (10**9 // 199)
        assert 0.2e9 < int(rows[name]["period"]) < 0.45e9


def test_an_explicit_rate_is_obeyed_and_its_cost_stated():
    errors = record("stop", "-F", "1000", *scene("alternate")).stderr
    assert "Python threads were stopped" in errors
    assert {line["period"] for line in script()} == {10**6}
    assert "199 Hz" not in pmrec("report").stdout


def test_threads_shorter_than_a_period_are_not_lost():
    program = """if 1:
        import threading, time
        def brief():
            end = time.thread_time() + 0.001
            while time.thread_time() < end: sum(range(2000))
        time.sleep(0.1)
        for _ in range(400):
            thread = threading.Thread(target=brief); thread.start(); thread.join()
    """
    record("stop", interpreter("debian"), "-c", program)
    rows = {row["symbol"]: row for row in report("--frames", "managed", "--sort", "symbol")}
    assert 0.2e9 < int(rows["brief"]["period"]) < 0.8e9


def test_the_fixture():
    assert next(iter(shares("--frames", "managed", FIXTURE))) in ("left", "Worker.right")
    assert "warning" not in pmrec("report", "--frames", "managed", FIXTURE).stdout
    check_both_halves(stacks(FIXTURE), ["left", "right"])


def without(all_stacks, wanted):
    return [[it["symbol"] for it in stack if is_python(it) == wanted] for stack in all_stacks]


def test_frames_chooses_one_kind():
    everything = stacks(FIXTURE)
    assert list(map(names, stacks("--frames", "native", FIXTURE))) == without(everything, False)
    managed = [stack or ["[no managed frames]"] for stack in without(everything, True)]
    assert list(map(names, stacks("--frames", "managed", FIXTURE))) == managed
    assert shares("--frames", "native", FIXTURE) == shares(FIXTURE)
    assert "--frames managed" in pmrec("report", FIXTURE).stdout
    assert "--frames managed" not in pmrec("report", "--frames", "managed", FIXTURE).stdout
    assert "native, managed" in pmrec("report", "--frames", "python", FIXTURE, status=2).stderr


VIEWS = {
    "tree": ["report", "-g"],
    "children": ["report", "--children"],
    "diff": ["diff", FIXTURE],
    "script": ["script"],
    "folded": ["export", "--format", "folded", "-o", "-"],
    "html": ["export", "--format", "html", "-o", "-"],
    "pprof": ["export", "--format", "pprof", "-o", "-"],
    "firefox": ["export", "--format", "firefox", "-o", "-"],
}


@pytest.mark.parametrize("view", VIEWS)
def test_frames_in_each_view(view):
    def shown(kind):
        output = pmrec(*VIEWS[view], "--frames", kind, FIXTURE, text=False).stdout
        output = gzip.decompress(output) if output.startswith(b"\x1f\x8b") else output
        return b"Worker.right" in output, b"native_right" in output

    assert shown("managed") == (True, False)
    assert shown("native") == (False, True)
    assert shown("all") == (view != "diff", True)


def test_perf_data_has_native_frames_only():
    export = ["export", "--format", "perf", "-o", "out.data", FIXTURE]
    assert "interpreted functions are left out" in pmrec(*export).stderr
    assert "leaves nothing" in pmrec(*export, "--frames", "managed", status=2).stderr


def test_annotate_shows_the_lines_of_a_python_function():
    source = Path(shutil.copy(APP, "app.py")).resolve()
    pmrec("record", "-g", *CLOCK, *FAST, interpreter("debian"), source, library(), "alternate")
    text = pmrec("annotate", "alternate").stdout
    code = text.split("Code\n")[1].splitlines()
    assert code[0].split(maxsplit=1)[1] == "def alternate(seconds=SECONDS):"
    assert code[-1].endswith("        worker.right()  # calls right")
    calls = [float(line.split("%")[0]) for line in code if "# calls" in line]
    assert len(calls) == 2 and sum(calls) > 80 and "source" not in text
    assert "native_" in pmrec("annotate", "--frames", "managed").stdout.split("Code\n")[1]
    # Only the trace names this file, so it must not get into a page that is passed on.
    page = pmrec("export", "--format", "html", "--frames", "managed", "-o", "-").stdout
    assert "alternate" in page and "# left" not in page and "# right" not in page

    source.write_text("# A new first line.\n" + source.read_text())
    assert "has changed since the recording" in pmrec("annotate", "alternate").stdout
    source.unlink()
    text = pmrec("annotate", "alternate").stdout
    assert "was not found" in text and f"app.py:{LINES['calls left']}" in text
