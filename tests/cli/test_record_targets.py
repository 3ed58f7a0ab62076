"""Recording what is already running, and choosing when."""

import os
import shlex
import shutil
import signal
from collections import Counter
from pathlib import Path

import pytest

from background import Process, Recorder, script
from harness import (
    CLOCK,
    PMREC,
    need_program,
    need_root,
    pmrec,
    pmrec_json,
    report,
    run,
    shares,
    sysctl,
    unprivileged,
    wait_until,
    workload,
)

pytestmark = pytest.mark.usefixtures("perf_events")


def record_between_waits(program, *options, **settings):
    """Records a running workload from one `wait` to the next."""
    with Recorder(*options, **settings) as recorder:
        recorder.tell("ping")
        program.proceed()
        program.reach_wait()
        recorder.tell("stop")
        return recorder.finish()


@pytest.mark.parametrize("option, as_user", [("-p", False), ("-p", True), ("-t", True)])
def test_a_running_program_keeps_its_names(phases, option, as_user):
    user = unprivileged() if as_user else {}
    with Process(
        shutil.copy(phases, "./copy"), "early=20", "wait", "late=80", "wait", **user
    ) as program:
        program.reach_wait()
        os.remove("copy")
        record_between_waits(program, *CLOCK, "-g", option, program.pid, **user)
    assert shares()["late"] > 80 and "early" not in shares()
    assert shares(key="comm") == {"copy": 100}
    assert "main" in shares("--children")


def test_the_end_of_the_target_ends_the_recording(phases):
    with Process(phases, "wait", "late=30") as program:
        program.reach_wait()
        with Recorder(*CLOCK, "-p", program.pid, "sleep", 600) as recorder:
            recorder.tell("ping")
            program.proceed()
            recorder.finish()
    assert pmrec_json("info")["complete"] and shares()["late"] > 50


@pytest.mark.parametrize("attempt", range(3))
def test_no_thread_is_missed_or_counted_twice(attempt):
    with Process(workload("churn.c")) as program:
        program.reach_wait()
        events = ["-e", "page-faults:u,{minor-faults:u,major-faults:u}", "-c", 1]
        with Recorder(*events, "-m", "2M", "-p", program.pid) as recorder:
            recorder.tell("ping")
            program.finish()
            assert "attaching" not in recorder.finish()
    for event in ("page-faults:u", "minor-faults:u"):
        rows = report("--event", event, "--symbol", "fault_pages", "--sort", "tid")
        assert Counter(int(row["samples"]) for row in rows) == {20: 64}


def test_a_group_always_opens_on_a_thread_that_keeps_starting_others():
    group = "{minor-faults:u,major-faults:u,page-faults:u,task-clock:u}"
    with Process(workload("churn.c")) as program:
        program.reach_wait()
        # A thread trades events with its child only if one takes the CPU from the other.
        os.sched_setaffinity(program.pid, [max(os.sched_getaffinity(0))])
        for _ in range(40):
            pmrec("record", "-e", group, "-p", program.pid, "--duration", 0.001)
            counted = pmrec("stat", "-e", group, "-p", program.pid, "true")
            assert "not supported" not in counted.stdout + counted.stderr


def test_children_are_left_out_on_request(phases):
    pmrec("record", *CLOCK, "-i", "sh", "-c", f"{phases} early=50; exec {phases} late=50")
    assert "late" in shares() and "early" not in shares()


def test_the_whole_machine(phases):
    need_root("recording every CPU")
    with Process(phases, "wait", "late=80", "wait") as program:
        program.reach_wait()
        record_between_waits(program, *CLOCK, "-a")
    assert shares("--pid", program.pid)["late"] > 80


def test_one_cpu_sees_code_that_was_mapped_on_another(phases):
    need_root("recording a CPU")
    cpus = sorted(os.sched_getaffinity(0))
    pin = {"preexec_fn": lambda: os.sched_setaffinity(0, cpus[:1])}
    with Recorder(*CLOCK, "-C", cpus[-1]) as recorder:
        recorder.tell("ping")
        with Process(phases, "wait", "late=80", **pin) as program:
            program.reach_wait()
            os.sched_setaffinity(program.pid, cpus[-1:])
            program.finish()
        recorder.send_signal(signal.SIGINT)
        recorder.finish()
    assert shares("--pid", program.pid)["late"] > 80
    assert shares(key="cpu") == {str(cpus[-1]): 100}


def test_other_users_processes_and_cpus_are_refused_with_advice():
    need_root("becoming another user")
    if sysctl("kernel.perf_event_paranoid") > 0:
        result = pmrec("record", *CLOCK, "-a", "true", status=125, **unprivileged())
        assert "perf_event_paranoid" in result.stderr
    result = pmrec("record", *CLOCK, "-p", os.getpid(), "true", status=125, **unprivileged())
    assert "sudo" in result.stderr


@pytest.fixture
def unshare():
    """The start of a command that runs in a container."""
    need_root("making namespaces")
    words = [need_program("unshare"), "--mount", "--pid", "--fork", "--kill-child"]
    if run(*words, "true", status=None).returncode:
        pytest.skip("namespaces cannot be made here")
    return words


def test_two_containers_files_of_one_path_and_inode_are_told_apart(unshare):
    os.mkdir("inside")
    starts = [
        f"mount -t tmpfs none inside; cp {workload(source, '-Wl,--build-id=none')} inside/app; "
        f"inside/app {arguments}"
        for source, arguments in [("split.c", 100), ("phases.c", "late=100")]
    ]
    both = ";".join(shlex.join([*unshare, "sh", "-ec", start]) for start in starts)
    pmrec("record", *CLOCK, "sh", "-c", both)
    assert {"three_quarters", "late"} <= set(shares())


def test_processes_outside_the_recorders_container_get_no_names(phases, unshare):
    command = [PMREC, "record", *CLOCK, "-a", "sh", "-c", "echo waiting; read line"]
    with Process(*unshare, "--mount-proc", *command) as recorder:
        recorder.reach_wait()
        run(phases, "early=50")
        recorder.proceed()
        assert "outside this PID namespace" in recorder.finish()
    rows = report("--sort", "comm,dso", "--pid", 0)
    assert {(row["comm"], row["dso"]) for row in rows} == {("swapper", "[unknown]")}


def test_a_process_in_a_container(phases, unshare):
    os.mkdir("inside")
    shutil.copy(workload("split.c"), "inside/app")
    start = f"mount -t tmpfs none inside; cp {phases} inside/app; exec inside/app wait late=80 wait"
    with Process(*unshare, "sh", "-ec", start) as program:
        program.reach_wait()
        pid = Path(f"/proc/{program.pid}/task/{program.pid}/children").read_text().strip()
        record_between_waits(program, *CLOCK, "-p", pid)
    assert shares()["late"] > 80


def test_a_thread_that_is_blocked_already_counts_as_blocked(phases):
    with Process(phases, "wait") as program:
        program.reach_wait()
        state = Path(f"/proc/{program.pid}/stat")
        wait_until(lambda: ") S " in state.read_text(), "the program to block")
        pmrec("record", *CLOCK, "--off-cpu", "-p", program.pid, "--duration", 0.2)
    assert 200e6 <= sum(line["period"] for line in script() if line["event"] == "off-cpu") < 5e9


def test_the_duration_ends_a_command_without_blame(phases):
    pmrec("record", *CLOCK, "--duration", "200ms", phases, "early=600000")
    [recording] = pmrec_json("info")["recordings"]
    assert recording["complete"] and recording["end_ns"] - recording["start_ns"] >= 200e6


def test_the_delay_leaves_out_the_start(phases):
    pmrec("record", *CLOCK, "-D", 150, phases, "sleep=150", "late=200")
    [recording] = pmrec_json("info")["recordings"]
    assert min(line["time_ns"] for line in script()) >= recording["start_ns"] + 150e6
    assert shares()["late"] > 80
    pmrec("record", *CLOCK, "-D", "10m", phases, "early=20")
    assert pmrec_json("info")["samples"] == 0


@pytest.mark.parametrize("by_signal", [False, True])
def test_only_what_runs_while_enabled_is_recorded(phases, by_signal):
    steps = ["early=30", "wait", "middle=30", "wait", "late=30"]
    with Recorder(*CLOCK, "--paused", phases, *steps) as recorder:
        for command in ("enable", "disable"):
            recorder.reach_wait()
            if by_signal:
                recorder.send_signal(signal.SIGUSR1)
            recorder.tell("ping" if by_signal else command)
            recorder.proceed()
        recorder.finish()
    assert {"early", "middle", "late"} & set(shares()) == {"middle"}
    assert sorted(os.listdir()) == ["trace.pmr"]


def test_unknown_commands_and_needless_snapshots_only_get_a_warning(phases):
    with Recorder(*CLOCK, phases, "wait") as recorder:
        recorder.tell("enabel")
        recorder.tell("snapshot")
        errors = recorder.finish()
    assert "enabel" in errors and "no snapshot is taken" in errors


def test_commands_through_inherited_descriptors():
    commands, replies = os.pipe(), os.pipe()
    os.write(commands[1], b"ping\r\n\nSTOP")
    control = f"fd:{commands[0]},{replies[1]}"
    pmrec("record", *CLOCK, "--control", control, "sleep", 600, pass_fds=[commands[0], replies[1]])
    assert os.read(replies[0], 100) == b"ack\nack\n"
    for descriptor in commands + replies:
        os.close(descriptor)


def test_a_proc_of_another_pid_namespace_is_refused():
    need_root("making namespaces")
    inside = need_program("unshare"), "--pid", "--fork"
    if run(*inside, "true", status=None).returncode:
        pytest.skip("no PID namespace can be made here")
    for target in ("-p", 1), ("-a",):
        command = PMREC, "record", *CLOCK, *target, "--duration", 0.01
        assert "another PID namespace" in run(*inside, *command, status=None).stderr
        run(*inside, "--mount-proc", "sh", "-c", '"$@"; exit', "sh", *command)


def test_a_thread_that_keeps_off_the_chosen_cpus(phases):
    cpus = sorted(os.sched_getaffinity(0))
    if len(cpus) < 2:
        pytest.skip("this needs two CPUs")
    with Process(phases, "wait", "late=300", "wait") as program:
        os.sched_setaffinity(program.pid, cpus[:1])
        program.reach_wait()
        record_between_waits(program, *CLOCK, "--off-cpu", "-C", cpus[1], "-p", program.pid)
    shown = pmrec("report").stdout
    assert "outside -C" in shown and "never got a counter" not in shown


def test_a_wait_that_began_earlier_has_its_stack(phases):
    need_root("the stack at a context switch")
    with Process(phases, "wait") as program:
        program.reach_wait()
        wait_until(lambda: ") S " in Path(f"/proc/{program.pid}/stat").read_text(), "its wait")
        pmrec("record", *CLOCK, "--off-cpu", "-p", program.pid, "--duration", 0.1)
    [wait] = [line for line in script() if line["event"] == "off-cpu"]
    assert "main" in [frame["symbol"] for frame in wait["stack"]]
    assert "missing" not in pmrec("report").stdout


@pytest.mark.parametrize("name", ["two\nlines\n", "not\\012escaped"])
def test_a_running_library_may_have_a_line_break_in_its_path(phases, name):
    """/proc/PID/maps writes both names with the same escape."""
    user = unprivileged()
    Path(name).mkdir()
    libc = run("gcc", "-print-file-name=libc.so.6").stdout.strip()
    copy = Path(shutil.copy(libc, name)).resolve()
    env = {**os.environ, "LD_LIBRARY_PATH": str(copy.parent)}
    with Process(phases, "wait", "late=20", "wait", env=env, **user) as program:
        program.reach_wait()
        record_between_waits(program, *CLOCK, "-g", "-p", program.pid, **user)
    assert str(copy) in [module["path"] for module in pmrec_json("info")["binaries"]]
    assert "__libc_start_main" in " ".join(shares("--children"))
