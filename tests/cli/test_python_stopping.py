"""Stopping Python threads to read their frames does no harm, whatever happens to pmrec."""

import os
import shutil
import signal
import time
from pathlib import Path

import pytest

from background import Process, Recorder
from harness import CLOCK, PMREC, need_program, need_root, pmrec, report, unprivileged, wait_until
from python_scenes import interpreter, python_frames, record, scene, stacks

pytestmark = pytest.mark.usefixtures("perf_events")
OPTIONS = ("-g", *CLOCK, "-F", "2000")

PRELUDE = """
import os, signal, subprocess, sys, time

def tracer(pid="self"):
    return int(open(f"/proc/{pid}/status").read().split("TracerPid:")[1].split()[0])

def spin(seconds=0.1):
    end = time.thread_time() + seconds
    while time.thread_time() < end:
        sum(range(1000))

def spin_until_traced():
    while not tracer():
        spin(0.01)
    spin(0.02)

def announce():
    print(os.getpid(), flush=True)
"""


def python(program, *arguments):
    return [interpreter("debian"), "-S", "-c", PRELUDE + program, *arguments]


def output_of(program, *arguments, options=(), **settings):
    return pmrec("record", *OPTIONS, *options, *python(program, *arguments), **unprivileged(), **settings)


def status_of(pid, field):
    return Path(f"/proc/{pid}/status").read_text().split(f"\n{field}:")[1].split()[0]


def wait_for_progress(pid, seconds=0.1):
    clock = ~pid << 3 | 2
    end = time.clock_gettime(clock) + seconds
    wait_until(lambda: time.clock_gettime(clock) > end, "the program to run on")


def spinning_under_pmrec(*options):
    program = python("spin_until_traced(); announce(); spin(600)")
    return Recorder(*OPTIONS, *options, *program, **unprivileged())


def test_only_python_processes_are_traced():
    program = "spin_until_traced(); os.system(sys.argv[1])"
    shell = "i=0; while [ $i -lt 50000 ]; do i=$((i+1)); done; grep TracerPid /proc/$$/status"
    assert output_of(program, shell).stdout.split() == ["TracerPid:", "0"]
    # Nor does an interpreter stay traced when it becomes another program.
    program = "spin_until_traced(); os.execlp('sh', 'sh', '-c', sys.argv[1])"
    assert output_of(program, shell).stdout.split() == ["TracerPid:", "0"]


@pytest.mark.parametrize("mode", ["bpf", "off"])
def test_an_option_against_it(mode):
    result = output_of("spin(0.3); print(tracer())", options=["--python", mode])
    assert result.stdout == "0\n"
    assert ("stacks have no Python frames" in result.stderr) == (mode == "bpf")


def test_a_running_process_is_not_stopped_unasked():
    with Process(*python("announce(); spin(600)"), **unprivileged()) as program:
        program.stdout.readline()
        with Recorder(*OPTIONS, "-p", program.pid, **unprivileged()) as recorder:
            recorder.tell("ping")
            wait_for_progress(program.pid)
            assert status_of(program.pid, "TracerPid") == "0"
            recorder.tell("stop")
            assert "add --python stop" in recorder.finish()
    assert "stacks have no Python frames" in pmrec("report").stdout


def test_nothing_is_stopped_under_all_cpus():
    need_root("-a")
    assert "--python stop is for" in pmrec("record", "-ag", "--python", "stop", "true", status=125).stderr
    without_bpf = [need_program("setpriv"), "--bounding-set=-bpf,-sys_admin"]
    with Process(*without_bpf, PMREC, "record", "-a", *OPTIONS, *python("spin(0.3); print(tracer())")) as it:
        assert it.stdout.readline() == b"0\n"
        assert "stacks have no Python frames" in it.finish()


@pytest.mark.parametrize(
    "ending, status",
    [("sys.exit(7)", 7), ("os.kill(os.getpid(), signal.SIGTERM)", 143), ("os.abort()", 134)],
)
def test_the_exit_status(ending, status):
    output_of(f"spin_until_traced(); {ending}", status=status)


def test_a_parent_sees_its_child_stop_continue_and_exit():
    program = """
child = os.fork()
if not child:
    spin_until_traced()
    os.kill(os.getpid(), signal.SIGSTOP)
    spin(0.3)
    os._exit(5)
print(os.WSTOPSIG(os.waitpid(child, os.WUNTRACED)[1]) == signal.SIGSTOP)
os.kill(child, signal.SIGCONT)
print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))
"""
    assert output_of(program).stdout.split() == ["True", "5"]


def test_signals_arrive_once_and_none_are_added():
    program = """
counts = dict.fromkeys([signal.SIGURG, signal.SIGUSR1, signal.SIGRTMIN, signal.SIGTRAP], 0)
def count(number, frame):
    counts[number] += 1
for number in counts:
    signal.signal(number, count)
spin_until_traced()
for _ in range(50):
    for number in counts:
        os.kill(os.getpid(), number)
        spin(0.001)
print(*counts.values())
"""
    assert output_of(program).stdout.split() == ["50"] * 4


def test_system_calls_are_not_interrupted():
    program = """
import ctypes, select
libc, poller, event = ctypes.CDLL(None), select.epoll(), ctypes.create_string_buffer(16)
spin_until_traced()
failures = 0
for _ in range(200):
    spin(0.0005)
    failures += libc.epoll_wait(poller.fileno(), event, 1, 1) != 0
print(failures)
"""
    assert output_of(program).stdout == "0\n"
    # Not even where the kernel is sampled as well.
    if os.geteuid() == 0:
        result = pmrec("record", "-g", "-F", "5000", "--python", "stop", "-o", "root.pmr", *python(program))
        assert result.stdout == "0\n"


def test_a_thread_that_blocks_the_signal_keeps_its_weight():
    program = """
spin_until_traced()
signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())
spin(0.4)
signal.pthread_sigmask(signal.SIG_SETMASK, [])
def afterwards():
    spin(0.1)
afterwards()
print(time.process_time())
"""
    result = output_of(program, options=["-F", "500"])
    assert "while it blocks SIGURG" in result.stderr
    total = sum(int(row["period"]) for row in report("--sort", "comm"))
    assert 0.6 < total / 1e9 / float(result.stdout) < 1.5
    assert any("afterwards" in dict(python_frames(stack)) for stack in stacks())
    assert "lack their Python frames" in pmrec("report").stdout


@pytest.mark.parametrize("number", [signal.SIGSTOP, signal.SIGTSTP])
def test_job_control(number):
    # With a parent in its session, the group is no orphan, which would ignore SIGTSTP.
    program = python("os.setpgid(0, 0); spin_until_traced(); announce(); spin(600)")
    with Recorder(*OPTIONS, *program, **unprivileged()) as recorder:
        pid = int(recorder.stdout.readline())
        try:
            os.kill(pid, number)
            clock = ~pid << 3 | 2

            def stands_still():
                before = time.clock_gettime(clock)
                time.sleep(0.1)
                return status_of(pid, "State") in "tT" and time.clock_gettime(clock) == before

            wait_until(stands_still, "the program to stop")
            assert stands_still()
            os.kill(pid, signal.SIGCONT)
            wait_for_progress(pid)
        finally:
            os.kill(pid, signal.SIGKILL)
        recorder.finish(status=137)


@pytest.mark.parametrize(
    "start",
    [
        "subprocess.run(command)",
        "os.execv(command[0], command)",
        "os.wait() if os.fork() else (spin_until_traced(), os.execv(command[0], command))",
        "os.execve(os.open(command[0], os.O_RDONLY), command, os.environ)",
    ],
)
def test_setuid_programs_get_their_privileges(start, workdir):
    need_root("a setuid program")
    if os.statvfs(".").f_flag & os.ST_NOSUID:
        pytest.skip("the temporary folder is mounted nosuid")
    program = Path(shutil.copy(need_program("id"), workdir))
    os.chown(program, 4242, 4242)
    program.chmod(0o4755)
    result = output_of(f"command = sys.argv[1:]; spin_until_traced(); {start}", program, "-u")
    assert result.stdout == "4242\n"


@pytest.mark.parametrize("victim", ["recorder", "tracer"])
def test_a_killed_recorder_leaves_the_program_running(victim):
    with spinning_under_pmrec() as recorder:
        pid = int(recorder.stdout.readline())
        os.kill(recorder.pid if victim == "recorder" else int(status_of(pid, "TracerPid")), signal.SIGKILL)
        wait_until(lambda: status_of(pid, "TracerPid") == "0", "the program to be released")
        wait_for_progress(pid)
        if victim == "tracer":
            recorder.tell("stop")
            assert "the process that read Python frames was killed" in recorder.finish()


def test_a_suspended_recorder_leaves_the_program_running():
    with spinning_under_pmrec() as recorder:
        pid = int(recorder.stdout.readline())
        os.kill(recorder.pid, signal.SIGSTOP)
        wait_until(lambda: status_of(recorder.pid, "State") == "T", "the recorder to stop")
        wait_for_progress(pid, 0.5)
        os.kill(recorder.pid, signal.SIGCONT)
        recorder.tell("stop")
        recorder.finish()


def test_nothing_is_stopped_while_paused():
    with spinning_under_pmrec() as recorder:
        pid = int(recorder.stdout.readline())
        recorder.tell("disable")

        def runs_without_stops():
            before = status_of(pid, "voluntary_ctxt_switches")
            wait_for_progress(pid, 0.05)
            return status_of(pid, "voluntary_ctxt_switches") == before

        wait_until(runs_without_stops, "the stops to end")
        recorder.tell("enable")
        wait_until(lambda: not runs_without_stops(), "the stops to begin again")


def test_under_a_debugger():
    debugger = """
import ctypes
libc, TRACE_ME, CONTINUE = ctypes.CDLL(None), 0, 7
spin_until_traced()
child = os.fork()
if not child:
    os._exit(9) if libc.ptrace(TRACE_ME, 0, None, None) else os.execv(sys.argv[1], sys.argv[1:])
while os.WIFSTOPPED(status := os.waitpid(child, 0)[1]):
    libc.ptrace(CONTINUE, child, None, None)
sys.exit(os.waitstatus_to_exitcode(status))
"""
    errors = record("stop", *python(debugger, *scene("alternate", 0.1)), is_traceable=False).stderr
    assert "has native stacks only: a debugger" in errors
    debugged = [stack for stack in stacks() if stack[0]["symbol"] == "native_left"]
    assert debugged and not any(map(python_frames, debugged))
    assert "a debugger" in pmrec("report").stdout
