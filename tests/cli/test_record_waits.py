"""What `record --off-cpu` puts into a trace, for workloads whose waits are known."""

import os
import re
import signal
import subprocess
import time
from pathlib import Path

import pytest

import format_reader
from background import Process, Recorder, earlier_traces
from harness import (
    CLOCK,
    PMREC,
    SOURCE,
    need_program,
    pmrec,
    pmrec_json,
    report,
    run,
    sysctl,
    unprivileged,
    wait_until,
    workload,
)
from wait_traces import (
    BLOCKED,
    BY_INTERRUPT,
    BY_THREAD,
    BY_TIMER,
    CONTINUES,
    CREATED,
    EXITED,
    KILLED,
    LOST_SWITCHES,
    RUNNABLE,
    RUNNING,
    THINNED_WAITS,
    UNKNOWN,
    WaitTrace,
    need_wakers,
    time_by_state,
)

pytestmark = pytest.mark.usefixtures("perf_events")
MS = 1e6


@pytest.fixture
def blocking():
    return workload("blocking.c")


def record(*command, **options):
    pmrec("record", *CLOCK, "--off-cpu", *command, **options)
    return WaitTrace()


def wait_until_asleep(pid):
    wait_until(lambda: ") S " in Path(f"/proc/{pid}/stat").read_text(), "the program to block")


def check_lock(trace):
    waits = trace.ended_waits("want_the_lock", "futex")
    assert waits
    for wait in waits:
        assert (wait.comm, wait.lock, wait.waker) == ("waiter", "bank+65536", "holder")
    assert any("hold_the_lock" in wait.waker_stack for wait in waits)
    assert not any(name.startswith("bpf_") for wait in waits for name in wait.waker_stack)


def test_a_lock_has_its_name_and_its_holder(blocking):
    need_wakers()
    mounts = Path("/proc/mounts").read_text()
    trace = record(blocking, "lock=5")
    check_lock(trace)
    naps = trace.ended_waits("hold_the_lock", "clock_nanosleep")
    assert [(nap.row["wake_cause"], nap.waker) for nap in naps] == [(BY_TIMER, "")] * 5
    assert Path("/proc/mounts").read_text() == mounts


def test_wakers_in_a_pid_namespace(blocking):
    need_wakers()
    inside = need_program("unshare"), "--pid", "--fork", "--mount-proc"
    run(*inside, PMREC, "record", *CLOCK, "--off-cpu", blocking, "lock=5")
    check_lock(WaitTrace())


def test_unwinding_again_keeps_wakers_states_and_arguments(blocking):
    need_wakers()
    before = record("--keep-stacks", "-F", 2000, blocking, "lock=5", "spinners=20")
    pmrec("import", "trace.pmr", "-o", "again.pmr")
    after = WaitTrace("again.pmr")
    assert len(after.tables["states"]) == len(before.tables["states"])
    assert sum(wait.ns for wait in after.waits) == sum(wait.ns for wait in before.waits)
    assert [str(blocking), "lock=5", "spinners=20"] in after.arguments().values()
    assert report("--sort", "waker,lock,waker_origin", "--event", "off-cpu", "again.pmr") == report(
        "--sort", "waker,lock,waker_origin", "--event", "off-cpu"
    )


def test_a_timer_is_not_the_task_that_it_interrupts(blocking):
    need_wakers()
    cpu = min(os.sched_getaffinity(0))
    both = f"{blocking} spinners=100 & {blocking} naps=2; wait"
    trace = record(need_program("taskset"), "-c", cpu, "sh", "-c", both)
    naps = trace.ended_waits("take_naps", "clock_nanosleep")
    assert [(nap.row["wake_cause"], nap.waker) for nap in naps] == [(BY_TIMER, "")] * 4


def test_a_device_is_not_the_task_that_it_interrupts(blocking):
    need_wakers()
    # Unlike /tmp, this folder is on a disk.
    writes = "dd if=/dev/zero of=/var/tmp/pmrec-$$ bs=4k count=50 oflag=dsync; rm /var/tmp/pmrec-$$"
    trace = record("sh", "-c", f"{blocking} spinners=100 & {writes}; wait")
    waits = [wait for wait in trace.waits if wait.comm == "dd"]
    assert "spinner" not in {wait.waker for wait in waits}
    interrupted = [wait for wait in waits if wait.row["wake_cause"] == BY_INTERRUPT]
    assert not any(wait.waker or wait.waker_stack for wait in interrupted)


def test_loopback_wake_ups_are_the_senders(blocking):
    need_wakers()
    trace = record(blocking, "stall=30", "tcp=20")
    stall = trace.waits_in("ask_slow_question")[-1]
    assert (stall.syscall, stall.waker) == ("read", "server") and "answer" in stall.waker_stack


def test_a_waker_outside_the_target_has_its_name(blocking):
    need_wakers()
    with Process(blocking, "wait", "wait") as program:
        program.reach_wait()
        wait_until_asleep(program.pid)
        with Recorder(*CLOCK, "--off-cpu", "-p", program.pid) as recorder:
            recorder.tell("ping")
            run("sh", "-c", "echo", stdout=program.stdin)
            program.reach_wait()
            recorder.tell("stop")
            recorder.finish()
    [woken] = [wait for wait in WaitTrace().waits if wait.row["wake_cause"] == BY_THREAD]
    assert (woken.waker, woken.syscall) == ("sh", "read") and "try_to_wake_up" in woken.waker_stack


def test_states_cover_a_threads_life(blocking):
    trace = record(blocking, "spinners=100")
    spinners = trace.states_of("spinner")
    assert len(spinners) == 2
    for rows in spinners.values():
        assert (rows[0]["state"], rows[0]["cause"]) == (RUNNABLE, CREATED)
        assert rows[0]["waker"]["comm"] == b"blocking" and rows[-1]["state"] == EXITED
        assert time_by_state(rows)[RUNNING] > 95 * MS and not time_by_state(rows)[UNKNOWN]
    # They share a CPU, so the later one has waited at least for as long as the other has run.
    assert sum(time_by_state(rows)[RUNNABLE] for rows in spinners.values()) > 90 * MS


def test_a_killed_thread_is_told_from_one_that_exits(blocking):
    need_wakers()
    trace = record("sh", "-c", f"timeout 0.1 {blocking} spinners=9000; true")
    assert [rows[-1]["cause"] for rows in trace.states_of("spinner").values()] == [KILLED] * 2
    assert trace.tables["states"][-1]["state"] == EXITED
    assert trace.tables["states"][-1]["cause"] != KILLED


def test_thinned_waits_keep_their_count_and_time(blocking):
    need_wakers()
    trace = record("-m", "16M", blocking, "stall=300", "chat=15000")
    assert not trace.tally(LOST_SWITCHES)
    for name in "client", "server":
        [(tid, rows)] = trace.states_of(name).items()
        waits = [wait for wait in trace.waits if wait.row["thread"]["tid"] == tid]
        assert sum(wait.count for wait in waits) == sum(row["state"] == BLOCKED for row in rows)
        assert sum(wait.ns for wait in waits) == time_by_state(rows)[BLOCKED]
    counted = sum(wait.count for wait in trace.waits)
    assert trace.tally(THINNED_WAITS) == counted - sum(wait.count > 0 for wait in trace.waits) > 0
    stall = trace.waits_in("ask_slow_question")
    assert sum(wait.ns for wait in stall) > 100 * MS and not stall[-1].row["wait_count"]
    assert stall[-1].waker == "server" and "answer" in stall[-1].waker_stack
    assert "weighted" in pmrec("report").stdout


def as_ordinary_user():
    if sysctl("kernel.perf_event_paranoid") <= 1:
        pytest.skip("every user may see the stacks here")
    return unprivileged()


@pytest.mark.parametrize(
    "compiler, flags",
    [("gcc", ()), ("gcc", ("-O0",)), ("clang", ("-fno-omit-frame-pointer",))],
    ids=["plain", "unoptimized", "frame-pointers"],
)
def test_an_ordinary_user_gets_the_stacks_of_long_waits(compiler, flags):
    program = workload("blocking.c", *flags, compiler=compiler)
    command = "record", *CLOCK, "--off-cpu", program, "naps=4", "lock=4"
    assert "without their wakers" in pmrec(*command, **as_ordinary_user()).stderr
    trace = WaitTrace()
    assert all(wait.is_complete for wait in trace.waits if wait.stack)
    # A busy machine can make the recorder miss a wait, but never confuse it with the next.
    naps = trace.ended_waits("take_naps", "clock_nanosleep")
    assert naps and all("main" in nap.stack for nap in naps)
    for nap in naps:
        assert nap.row["waited"] + nap.ns > (45 if "second_nap" in nap.stack else 15) * MS * 0.9
    assert {wait.lock for wait in trace.waits_in("want_the_lock")} <= {"bank+65536"}


def test_a_sleeper_that_may_not_be_read_is_mentioned(blocking):
    command = "record", *CLOCK, "--off-cpu", blocking, "private", "naps=5"
    assert "refused to show where" in pmrec(*command, **as_ordinary_user()).stderr


def blocked_ms(*traces):
    rows = report("--event", "off-cpu", "--sort", "comm", *traces, status=None)
    return sum(int(row["period"]) for row in rows) / MS


def test_a_hung_program_shows_under_a_killed_recorder(blocking):
    with Recorder(*CLOCK, "--off-cpu", "--flush-interval", 50, blocking, "wait") as recorder:
        recorder.reach_wait()
        wait_until(lambda: blocked_ms() > 300, "the wait to be written", timeout=20)
        recorder.send_signal(signal.SIGKILL)
    rows = report("--event", "off-cpu", "--sort", "origin")
    assert (rows[0]["origin"], rows[0]["samples"]) == ("wait_for_line", "1")


def test_a_wait_in_pieces_counts_once_across_files(blocking):
    with Recorder(*CLOCK, "--off-cpu", "--switch-output", blocking, "wait") as recorder:
        recorder.reach_wait()
        for _ in range(3):
            time.sleep(0.05)
            recorder.tell("snapshot")
        recorder.proceed()
        recorder.finish()
    files = [*earlier_traces(), "trace.pmr"]
    pieces = [wait.row for file in files for wait in WaitTrace(file).waits_in("wait_for_line")]
    assert len(pieces) >= 3 and len({row["time"] - row["waited"] for row in pieces}) == 1
    assert [bool(row["flags"] & CONTINUES) for row in pieces[-2:]] == [True, False]
    rows = report("--event", "off-cpu", "--sort", "origin", *files)
    assert (rows[0]["origin"], rows[0]["samples"]) == ("wait_for_line", "1")
    # Each file stands on its own.
    middle = WaitTrace(files[2])
    assert [row["state"] for row in middle.tables["states"]] == [BLOCKED]
    assert [str(blocking), "wait"] in middle.arguments().values()


def test_a_thread_that_sleeps_through_a_pause_is_found_again(blocking):
    with Recorder(*CLOCK, "--off-cpu", "--paused", blocking, "wait") as recorder:
        recorder.reach_wait()
        time.sleep(0.1)
        recorder.tell("enable")
        wait_until(lambda: blocked_ms() > 100, "the wait to be written", timeout=20)
        recorder.proceed()
        recorder.finish()
    assert WaitTrace().waits_in("wait_for_line")


def switches_of(pid):
    status = Path(f"/proc/{pid}/status").read_text()
    return sum(map(int, re.findall(r"ctxt_switches:\s*(\d+)", status)))


def test_lost_switches_are_no_samples_and_no_waits():
    steps = "wait", *["sleep=0"] * 8000, "wait"
    with Process(workload("phases.c"), *steps, **unprivileged()) as program:
        program.reach_wait()
        wait_until_asleep(program.pid)
        options = "-F", 10, "--off-cpu", "--switch-events", "-p", program.pid
        with Recorder(*CLOCK, *options, **unprivileged()) as recorder:
            recorder.tell("ping")
            before = switches_of(program.pid)
            recorder.send_signal(signal.SIGSTOP)
            os.waitpid(recorder.pid, os.WUNTRACED)
            program.proceed()
            program.reach_wait()
            wait_until_asleep(program.pid)
            switches = switches_of(program.pid) - before
            recorder.send_signal(signal.SIGCONT)
            recorder.tell("stop")
            errors = recorder.finish()
    trace = WaitTrace()
    kept = sum(row["type"] == 14 for row in trace.tables["records"])
    assert trace.tally(LOST_SWITCHES) == 2 * switches - kept > 0
    info = pmrec_json("info")
    assert (info["lost"], info["lost_switch_records"]) == (0, trace.tally(LOST_SWITCHES))
    for text in errors, pmrec("report").stdout:
        assert re.search("context.switch.* lost", text)
        assert "samples were lost" not in text and "lower the rate" not in text
    gate = "diff", "--event", "off-cpu", "--fail-above", 50, "trace.pmr", "trace.pmr"
    assert "lost context switches" in pmrec(*gate, status=1).stderr
    [rows] = trace.states_of("phases").values()
    assert time_by_state(rows)[UNKNOWN] > 0 or rows[-1]["state"] == UNKNOWN
    assert sum(wait.ns for wait in trace.waits) == time_by_state(rows)[BLOCKED]


def test_nothing_stays_in_the_kernel_after_a_killed_recorder(blocking):
    need_wakers()
    with Recorder(*CLOCK, "--off-cpu", blocking, "wait") as recorder:
        recorder.reach_wait()
        # The recorder's other descriptors come and go.
        details = run("cat", *Path(f"/proc/{recorder.pid}/fdinfo").iterdir(), status=None).stdout
        programs = set(re.findall(r"prog_id:\s*(\d+)", details))
        assert programs
        recorder.send_signal(signal.SIGKILL)
        recorder.wait()
        probe = workload("bpf_program_exists.c")
        wait_until(lambda: all(subprocess.call([probe, id]) for id in programs), "their unloading")


def test_the_trace_of_1_1_with_wakers_reads_as_it_did():
    trace = SOURCE / "tests" / "fixtures" / "v1.1" / "wakers.pmr"
    rows = report("--waits", "--sort", "comm,syscall,lock,waker,waker_origin", trace)
    assert ["3", "60142845", "waiter", "futex", "bank+0x10000", "holder", "hold_the_lock"] in [
        [row["count"], row["total_ns"], *list(row.values())[5:]] for row in rows
    ]
    # The client's waits are thinned, and its longest is in pieces.
    [client] = [row for row in report("--waits", "--sort", "comm", trace) if row["comm"] == "client"]
    assert (client["count"], client["total_ns"]) == ("179", "302817348")
    assert client["max_ns"] == "301048496"
    [process] = report("--processes", trace)
    assert process["command"] == "./blocking lock=3 stall=300 chat=200"
    with pytest.raises(format_reader.Refused):
        format_reader.read(trace, format_reader.tables_of_1_0_0())
