"""The heap sampler harms no program, and pmrec says what it has not seen."""

import os
import re
import select
import shutil
import signal
import sys
from pathlib import Path

import pytest

from background import Process
from harness import (CLOCK, PMREC, WORKLOADS, need_program, need_root, pmrec, run, unprivileged, wait_until,
                     workload)
from heaps import MIB, amounts, heap_program, record_heap, warnings_of

pytestmark = pytest.mark.usefixtures("perf_events")


def assert_warned(result, text):
    assert text in result.stderr and text in warnings_of()


@pytest.mark.parametrize("interval", [1, "4K"])
def test_forks_and_signals_among_allocations(interval):
    record_heap(heap_program(), "signals", 20, interval=interval)
    found = amounts()
    assert found["live-bytes"]["in_handler"] == found["live-bytes"]["small"] == 0
    if interval == 1:
        assert found["alloc-count"]["small"] == 10_001 and found["alloc-count"]["in_child"] == 20
        assert found["alloc-count"]["in_handler"] > 1


def test_descriptors_and_output_are_the_programs_own():
    script = "ls /proc/self/fd; echo to stderr >&2; exit 3"
    plain, recorded = run("sh", "-c", script, status=3), record_heap("sh", "-c", script, status=3)
    assert (recorded.stdout, recorded.stderr) == (plain.stdout, plain.stderr)


def test_the_users_preloads_follow_the_sampler():
    preloads = record_heap("printenv", "LD_PRELOAD", env={"LD_PRELOAD": "libm.so.6"}).stdout
    assert re.fullmatch(r"/.*/libpmrec-heap-\w+\.so:libm\.so\.6\n", preloads)


def test_a_coroutine():
    record_heap(heap_program(), "coroutine")
    assert amounts()["live-bytes"]["leak"] == 1234


def test_a_preloaded_malloc_of_the_user_still_serves():
    library = workload("heap_own_malloc.c", "-shared", "-fPIC", "-fno-builtin")
    preload = f'LD_PRELOAD="$LD_PRELOAD:{library}" exec {heap_program()} spike 1'
    assert record_heap("sh", "-c", preload).stdout == "own malloc\n"
    assert amounts()["peak-bytes"]["spike"] == MIB


@pytest.mark.parametrize("sanitizer", ["address", "thread"])
def test_a_program_with_a_sanitizer_runs(sanitizer):
    record_heap(heap_program(f"-fsanitize={sanitizer}"), "spike", 3, env={"ASAN_OPTIONS": "detect_leaks=0"})
    assert amounts()["peak-bytes"]["spike"] == 3 * MIB


def serving(interval):
    return Process(PMREC, "record", *CLOCK, f"--heap={interval}", heap_program(), "serve")


def ask(recorder, letter):
    recorder.stdin.write(letter.encode())
    assert recorder.stdout.readline()


def test_the_program_runs_on_if_the_recorder_dies():
    with serving(1) as recorder:
        ask(recorder, "l")
        recorder.kill()
        recorder.wait()
        ask(recorder, "c")
        ask(recorder, "c")


def test_a_later_program_is_quiet_after_the_recorder_has_gone():
    variables = record_heap("sh", "-c", 'echo "$LD_PRELOAD"; echo $PMREC_HEAP').stdout.split()
    result = run(heap_program(), "family", 1, env=dict(zip(["LD_PRELOAD", "PMREC_HEAP"], variables)))
    assert not result.stderr


def test_losses_are_counted_while_the_recorder_is_stopped():
    with serving(1) as recorder:
        ask(recorder, "h")
        recorder.send_signal(signal.SIGSTOP)
        ask(recorder, "c")
        ask(recorder, "r")
        recorder.send_signal(signal.SIGCONT)
        assert "were lost" in recorder.finish()
    found, warnings = amounts(column="blocks"), warnings_of()
    lost, lost_frees = (
        int(re.search(rf"([\d,]+) {what} lost", warnings)[1].replace(",", ""))
        for what in ("sampled allocations", "frees of sampled blocks")
    )
    assert found["alloc-count"]["small"] + lost == pytest.approx(100_000, abs=5)
    assert found["live-bytes"]["medium"] + found["live-bytes"]["small"] == lost_frees
    gate = pmrec("diff", "--fail-above", 5, "-e", "live-bytes", "trace.pmr", "trace.pmr", status=1)
    assert "lost allocations or frees" in gate.stderr


def test_a_recorder_that_is_behind_gets_fewer_samples_of_the_same_total():
    with serving(2) as recorder:
        ask(recorder, "s")
        recorder.send_signal(signal.SIGSTOP)
        ask(recorder, "c")
        recorder.send_signal(signal.SIGCONT)
        recorder.finish()
    assert "lost" not in warnings_of()
    assert amounts(column="samples")["alloc-count"]["small"] < 50_000
    error = amounts(column="error")["alloc-count"]["small"]
    assert amounts()["alloc-count"]["small"] == pytest.approx(100_000, abs=2 * error)


def test_a_static_program():
    assert_warned(record_heap(heap_program("-static"), "spike", 1), "of heap: it is linked statically")
    assert "no allocation was seen" in warnings_of()
    gate = pmrec("diff", "--fail-above", 5, "trace.pmr", "trace.pmr", status=1)
    assert "has no allocation" in gate.stderr


def test_a_static_server_is_warned_of_while_it_runs():
    with Process(PMREC, "record", "-q", *CLOCK, "--heap", heap_program("-static"), "serve") as recorder:
        assert select.select([recorder.stderr], [], [], 120)[0]
        assert b"linked statically" in recorder.stderr.readline()
        wait_until(lambda: "linked statically" in warnings_of(), "the warning in the trace")
        assert "linked statically" not in recorder.finish()


def test_a_child_that_drops_the_sampler():
    result = record_heap("sh", "-c", f"env -i {heap_program()} spike 1; true")
    assert_warned(result, "of heap: the sampler did not start in it")


def test_the_gate_takes_no_blind_spot_for_an_improvement():
    for name, program in ("old.pmr", heap_program()), ("new.pmr", heap_program("-static")):
        record_heap("sh", "-c", f"{program} spike 9", output=name)
    gate = pmrec("diff", "--fail-above", 5, "-e", "peak-bytes", "old.pmr", "new.pmr", status=1)
    assert "one side lacks something" in gate.stderr


def test_a_fork_into_a_container():
    need_root("making a PID namespace")
    script = "import ctypes, os; ctypes.CDLL(None).unshare(0x20000000); os.wait() if os.fork() else bytes(9 << 20)"
    result = record_heap("--python", "off", sys.executable, "-S", "-c", script, interval="512K")
    assert_warned(result, "lacks the processes in another PID namespace")


def test_go():
    Path("main.go").write_text("package main\nfunc main() {}\n")
    run(need_program("go"), "tool", "compile", "-p", "main", "main.go")
    run("go", "tool", "link", "-o", "gopher", "main.o")
    assert_warned(record_heap("./gopher"), "the Go heap of gopher")


def test_a_built_in_malloc():
    program = heap_program(WORKLOADS / "heap_own_malloc.c", "-fno-builtin")
    assert_warned(record_heap(program, "spike", 1), "of heap: it has a malloc of its own")


def test_a_built_in_allocator_beside_malloc():
    program = heap_program("-Wl,--defsym=_rjem_malloc=main")
    assert_warned(record_heap(program, "spike", 1), "of heap: it has a malloc of its own")


def test_a_garbage_collector():
    assert_warned(record_heap(need_program("java"), "-version", interval="512K"), "garbage-collected objects of java")


def test_an_allocators_own_functions():
    Path("direct.c").write_text("void *mallocx(long, int); int main() { return !mallocx(8, 0); }")
    run("gcc", "direct.c", "-l:libjemalloc.so.2", "-o", "direct")
    assert_warned(record_heap("./direct"), "of direct: it also calls functions that only its allocator has")


def test_memory_from_elsewhere():
    assert_warned(record_heap(heap_program(), "mmap", 150), "the heap is only a part of the memory")


@pytest.mark.parametrize("shell", [[], ["sh", "-c", '"$0" "$@"; true']])
def test_a_setuid_program(shell):
    need_root("making a setuid program")
    if os.statvfs(".").f_flag & os.ST_NOSUID:
        pytest.skip("this folder is mounted nosuid")
    Path(shutil.copy(heap_program(), "privileged")).chmod(0o4755)
    assert_warned(record_heap(*shell, "./privileged", "spike", 1, **unprivileged()), "of privileged: it is setuid")


@pytest.mark.parametrize("target", [["-p", os.getpid()], ["-a", "true"]])
def test_running_processes_are_refused(target):
    result = pmrec("record", "--heap", *target, status=125)
    assert "pmrec record --heap COMMAND" in result.stderr and not Path("trace.pmr").exists()


@pytest.mark.parametrize("interval", ["0", "2G", "many"])
def test_a_bad_interval(interval):
    assert "is not a size" in pmrec("record", f"--heap={interval}", "true", status=125).stderr


def test_a_program_that_writes_over_the_channel():
    Path("scribble.py").write_text(
        "import ctypes\n"
        "for line in open('/proc/self/maps'):\n"
        "    if '/SYSV' in line:\n"
        "        start = int(line.split('-')[0], 16)\n"
        "        ctypes.memset(start + 4096, 0x41, 512)\n"
    )
    result = record_heap("--python", "off", sys.executable, "-S", "scribble.py", interval="64K")
    assert_warned(result, "the program wrote over the sampler's memory")
