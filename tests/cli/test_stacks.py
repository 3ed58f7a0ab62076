"""Stacks are whole without frame pointers, or else are marked as cut or guessed."""

import os
import platform
import sys
from pathlib import Path

import pytest

from background import Recorder
from binaries import (
    COMPILERS,
    LINKERS,
    STACK_CASES,
    assert_short_calls_are_whole,
    assert_stacks,
    build,
    copy,
    record,
    record_stacks,
    split_off_debug_file,
    stacks,
)
from harness import (
    WORKLOADS,
    need_program,
    pmrec,
    pmrec_json,
    report,
    run,
    unprivileged,
    wait_until,
    workload,
)
from perf_data import private_home

pytestmark = pytest.mark.usefixtures("perf_events")

NO_FRAME_POINTERS = "-fomit-frame-pointer"
NO_EH_FRAME = ("-fno-asynchronous-unwind-tables", "-fno-unwind-tables")


@pytest.mark.parametrize("compiler", COMPILERS)
@pytest.mark.parametrize("case", STACK_CASES)
def test_each_kind_of_stack(compiler, case):
    program = build("stacks.c", NO_FRAME_POINTERS, compiler=compiler)
    assert_stacks(record_stacks(program, case), "leaf", *STACK_CASES[case])


@pytest.mark.parametrize("compiler", COMPILERS)
@pytest.mark.parametrize("linker", LINKERS)
def test_prologues_stubs_and_the_vdso(compiler, linker):
    program = build("stacks.c", NO_FRAME_POINTERS, compiler=compiler, linker=linker)
    record(program, "short", 100, options=["-g", "-F", "4000"])
    assert_short_calls_are_whole(stacks())


def test_a_static_program():
    program = build("stacks.c", NO_FRAME_POINTERS, "-static")
    assert_stacks(record_stacks(program, "recursion"), "leaf", *STACK_CASES["recursion"])


def test_a_32_bit_program():
    if platform.machine() != "x86_64":
        pytest.skip("the workload is for x86")
    program = workload("freestanding.c", NO_FRAME_POINTERS, "-m32", "-nostdlib", "-static")
    if run("env", program, status=None).returncode:
        pytest.skip("this kernel runs no 32-bit programs")
    assert_stacks(record_stacks(program), "leaf", r"^_start;main;(recurse;){20}leaf$")


def test_many_processes_read_their_binary_once():
    # Without a build-id, opening it means reading all of it.
    program = copy(build("split.c", "-Wl,--build-id=none"), "split")
    size = 16 << 20
    os.truncate(program, size)
    storm = "for _ in $(seq 30); do ./split 0; done; echo waiting; read _"
    with Recorder("-e", "page-faults:u", "-c", 20, "-g", "sh", "-c", storm) as recorder:
        recorder.reach_wait()

        def processes():
            return report("--sort", "pid", "--comm", "split", status=None)

        wait_until(lambda: len(processes()) == 30, "the samples of every process")
        counts = [path.read_text() for path in Path(f"/proc/{recorder.pid}/task").glob("*/io")]
        recorder.proceed()
        recorder.finish()
    if not counts:
        pytest.skip("this kernel does not count the bytes that a thread reads")
    assert size < sum(int(text.split()[1]) for text in counts) < 3 * size


def test_goroutines():
    compiler = need_program("go")
    run(compiler, "build", "-o", "spin", copy(WORKLOADS / "spin.go", "spin.go"), env=private_home())
    pattern = r"^runtime\.goexit[.\w]*;runtime\.main;main\.main;main\.leaf$"
    assert_stacks(record_stacks("./spin"), "main.leaf", pattern)


def test_debug_frame_in_a_debug_file():
    program = copy(build("stacks.c", NO_FRAME_POINTERS, *NO_EH_FRAME), "stacks")
    split_off_debug_file(program, "stacks.debug")
    run("objcopy", "--add-gnu-debuglink=stacks.debug", program)
    assert_stacks(record_stacks(program, "signal"), "leaf", *STACK_CASES["signal"])


def test_frame_pointers_alone_give_a_guess():
    flags = ["-g0", "-O0", "-fno-omit-frame-pointer", *NO_EH_FRAME]
    found = record_stacks(build("stacks.c", *flags), "recursion")
    assert_stacks(found, "leaf", r"^_start;.*main;(recurse;){200}leaf$", "guessed")


@pytest.mark.parametrize("case, warning", [("deep", "snapshot"), ("bare", "unwind information")])
def test_doubtful_stacks_are_explained(case, warning):
    record_stacks(build("stacks.c", NO_FRAME_POINTERS, compiler="gcc"), case)
    result = pmrec("report", "--children")
    assert warning in result.stdout + result.stderr


def test_recursion_counts_once_in_a_total():
    record_stacks(build("stacks.c", NO_FRAME_POINTERS, compiler="gcc"), "recursion")
    [row] = [row for row in report("--children", "--sort", "symbol") if row["symbol"] == "recurse"]
    assert 80 < float(row["total_percent"]) <= 100


@pytest.mark.parametrize("program", ["python", "clang++"])
def test_real_programs_for_an_ordinary_user(program):
    if program == "python":
        command = [sys.executable, "-c", "import json; [json.dumps([i]) for i in range(99999)]"]
    else:
        command = [need_program(program), "-fsyntax-only", copy(WORKLOADS / "inlining.cc", "a.cc")]
    user = unprivileged()
    try:
        run(command[0], "--version", **user)
    except PermissionError:
        pytest.skip(f"an ordinary user cannot run {command[0]}")
    record(*command, options=["-g"], **user)
    [event] = pmrec_json("info")["events"]
    # A few of the compiler's stacks are deeper than any snapshot.
    assert event["stacks"]["complete"] >= 0.9 * event["samples"] > 0
    assert event["stacks"]["cut_without_rule"] <= 0.03 * event["samples"]
