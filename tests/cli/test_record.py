"""Recording a command: its status, its signals, the output file, limits and losses."""

import os
import pty
import re
import resource
import shutil
import signal
import socket
import subprocess
from pathlib import Path

import pytest

from background import Process, Recorder, script
from harness import (
    CLOCK,
    NOBODY,
    PMREC,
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


def limit(kind, soft, hard=None):
    return {"preexec_fn": lambda: resource.setrlimit(kind, (soft, hard or soft))}


@pytest.mark.parametrize("as_user", [False, True])
def test_the_shares_are_right_after_the_binary_is_gone(as_user):
    program = shutil.copy(workload("split.c"), "split")
    result = pmrec("record", "./split", **(unprivileged() if as_user else {}))
    os.remove(program)
    found = shares()
    assert found["three_quarters"] == pytest.approx(75, abs=8)
    assert found["one_quarter"] == pytest.approx(25, abs=8)
    info = pmrec_json("info")
    assert info["complete"] and f"{info['samples']:,} samples" in result.stderr
    assert result.stderr.endswith("next: pmrec report\n") and "cover only" not in result.stderr


@pytest.mark.parametrize("method", ["dwarf", "dwarf,16384", "fp"])
def test_stacks_reach_the_callers(method):
    program = workload("phases.c", "-O0", "-fno-omit-frame-pointer")
    pmrec("record", *CLOCK, "--call-graph", method, program, "early=60", **unprivileged())
    stacks = [[frame["symbol"] for frame in line["stack"]] for line in script("--no-inline")]
    assert sum(stack[:2] == ["early", "main"] for stack in stacks) > 0.7 * len(stacks)


def test_stack_memory_is_stored_only_on_request(phases):
    pmrec("record", *CLOCK, "-g", "-o", "frames", phases, "early=60")
    pmrec("record", *CLOCK, "--keep-stacks", "-o", "memory", phases, "early=60")
    assert os.path.getsize("memory") > os.path.getsize("frames") + 1000


@pytest.mark.parametrize("command, status", [("exit 7", 7), ("kill -SEGV $$", 139), ("true", 0)])
def test_the_status_is_passed_on(command, status):
    pmrec("record", *CLOCK, "sh", "-c", command, status=status)
    info = pmrec_json("info")
    assert info["complete"] and info["recordings"][0]["exit_status"] == status


@pytest.mark.parametrize(
    "arguments, status, message",
    [
        (["no-such-command"], 127, "command not found"),
        (["./plain"], 126, "Permission denied"),
        (["./orphan"], 127, "interpreter"),
        (["-e", "cylces", "true"], 125, "cycles"),
        (["--off-cup", "true"], 125, "--off-cpu"),
        ([], 125, "nothing to measure"),
        (["-F", "0", "true"], 125, "--freq"),
        (["-F", "9", "-c", "9", "true"], 125, "-F and -c"),
        (["-m", "lots", "true"], 125, "number of pages"),
        (["-m", ",16", "true"], 125, "AUX"),
        (["--snapshot", "true"], 125, "AUX"),
        (["--aux-sample", "true"], 125, "AUX"),
        (["--call-graph", "dwarf,1M", "true"], 125, "65,536"),
        (["--call-graph", "fp", "--keep-stacks", "true"], 125, "dwarf"),
        (["-j", "any_cal", "true"], 125, "any_call"),
        ([*CLOCK, "-b", "true"], 125, "branch"),
        (["--user-regs=nope", "true"], 125, "register"),
        (["--switch-output=5", "true"], 125, "a size such as"),
        (["--switch-output", "-o", "-", "true"], 125, "needs a file"),
        (["--switch-max-files", "2", "true"], 125, "--switch-output"),
        (["--duration", "0", "true"], 125, "above 0"),
        (["--control", "fifo:plain", "true"], 125, "not a FIFO"),
        (["-k", "realtime", "true"], 125, "CLOCK_MONOTONIC"),
        (["-o", "missing/trace", "true"], 125, "cannot create"),
        (["-o", "%z", "true"], 125, "unknown expansion"),
        (["-p", "2147483647"], 125, "no running process"),
        (["-p", "1", "-a"], 125, "one target"),
        (["-C", "60000", "true"], 125, "offline or does not exist"),
        (["-G", "no/such/group", "true"], 125, "no cgroup"),
    ],
)
def test_bad_input_costs_no_earlier_trace(arguments, status, message):
    Path("trace.pmr").write_text("earlier")
    Path("plain").write_text("")
    Path("orphan").write_text("#!/no/such/shell\n")
    Path("orphan").chmod(0o755)
    assert message in pmrec("record", *arguments, status=status).stderr
    assert sorted(os.listdir()) == ["orphan", "plain", "trace.pmr"]
    assert Path("trace.pmr").read_text() == "earlier"


def test_the_trace_is_private_and_the_earlier_one_is_kept():
    Path("trace.pmr").write_text("earlier")
    assert pmrec("record", "-q", *CLOCK, "true").stderr == ""
    assert Path("trace.pmr.old").read_text() == "earlier"
    assert os.stat("trace.pmr").st_mode & 0o777 == 0o600


def test_under_sudo_every_trace_belongs_to_the_user():
    need_root("changing a file's owner")
    sudo = {"SUDO_UID": NOBODY, "SUDO_GID": NOBODY}
    pmrec("record", *CLOCK, "--switch-output=20ms", "sleep", "0.2", env=sudo)
    owners = [path.stat().st_uid for path in Path().iterdir()]
    assert len(owners) > 1 and set(owners) == {NOBODY}


def test_no_link_is_followed_to_a_control_fifo():
    os.mkfifo("victim")
    os.symlink("victim", "ack")
    result = pmrec("record", *CLOCK, "--control", "fifo:control,ack", "true", status=125)
    assert "ack is not a FIFO" in result.stderr


def test_the_name_is_expanded():
    environment = {"OMPI_COMM_WORLD_RANK": 3, "JOB": "../a"}
    pmrec("record", *CLOCK, "-o", "%h_%r_%q{JOB}_%%_%p_%t", "true", env=environment)
    [name] = os.listdir()
    assert re.fullmatch(re.escape(socket.gethostname()) + r"_3_\.\._a_%_\d+_\d{14}", name)


@pytest.mark.parametrize("name", ["-", "/dev/stdout"])
def test_the_commands_output_stays_out_of_a_piped_trace(name):
    result = pmrec("record", *CLOCK, "-o", name, "echo", "hello", text=False)
    assert b"hello\n" in result.stderr
    pmrec("info", "--verify", "-", input=result.stdout, text=False)


def test_the_command_starts_as_it_would_without_pmrec():
    def prepare():
        signal.signal(signal.SIGCHLD, signal.SIG_IGN)
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGALRM])
        resource.setrlimit(resource.RLIMIT_NOFILE, (100, 200))

    status = ["grep", "-hE", "^(Sig[BI]|Max)", "/proc/self/status", "/proc/self/limits"]
    for command in (status, ["ls", "/proc/self/fd"]):
        recorded = pmrec("record", *CLOCK, *command, preexec_fn=prepare)
        assert recorded.stdout == run(*command, preexec_fn=prepare).stdout


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_signal_ends_the_command_and_completes_the_trace(phases, number):
    restore = {"preexec_fn": lambda: signal.signal(number, signal.SIG_DFL)}
    with Recorder(*CLOCK, phases, "early=30", "wait", **restore) as recorder:
        recorder.reach_wait()
        recorder.send_signal(number)
        recorder.wait(120)
        recorder.finish(128 + number)
    assert pmrec_json("info")["complete"] and "early" in shares()


def test_a_command_that_ignores_signals_holds_up_no_trace():
    stubborn = "trap '' INT TERM; echo waiting; read line"
    with Recorder(*CLOCK, "sh", "-c", stubborn) as recorder:
        recorder.reach_wait()
        recorder.send_signal(signal.SIGTERM)
        wait_until(lambda: pmrec("info", "--verify", status=None).returncode == 0, "the trace")
        wait_until(lambda: recorder.terminate() or recorder.poll(), "the command to be killed")
        recorder.finish(128 + signal.SIGKILL)


def test_a_killed_recorder_leaves_a_readable_trace(phases):
    with Recorder(*CLOCK, "--flush-interval", 50, phases, "early=50", "wait") as recorder:
        recorder.reach_wait()
        wait_until(lambda: shares(status=None).get("early", 0) > 50, "a flush")
        recorder.kill()
        recorder.finish(-signal.SIGKILL)
    assert not pmrec_json("info")["complete"] and shares()["early"] > 50


def test_a_full_disk_is_a_failure_that_ends_the_command(phases):
    options = ["--flush-interval", 20, "-F", 10000]
    result = pmrec(
        "record", *CLOCK, *options, phases, "early=600000", status=125,
        **limit(resource.RLIMIT_FSIZE, 12000),
    )  # fmt: skip
    assert "trace.pmr" in result.stderr and "File too large" in result.stderr
    assert not pmrec_json("info")["complete"] and shares()["early"] > 50


def test_rings_shrink_to_the_limit_on_locked_memory(phases):
    user = {**unprivileged(), **limit(resource.RLIMIT_MEMLOCK, 65536)}
    if sysctl("kernel.perf_event_paranoid") < 0:
        pytest.skip("kernel.perf_event_paranoid lifts the limit")
    result = pmrec("record", *CLOCK, "-m", "1G", phases, "early=30", **user)
    assert "instead of 1.00 GiB" in result.stderr and "ulimit -l" in result.stderr
    assert shares()["early"] > 50


def test_the_limit_on_descriptors_rises_or_is_named():
    events = ["-e", ",".join(["cpu-clock:u"] * 40)]
    hard = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    pmrec("record", *events, "true", **limit(resource.RLIMIT_NOFILE, 32, hard))
    result = pmrec("record", *events, "true", status=125, **limit(resource.RLIMIT_NOFILE, 32))
    assert "32 open files" in result.stderr


def test_offline_cpus_are_left_out(phases, workdir):
    cpu = min(os.sched_getaffinity(0))
    folder = workdir / "sys/devices/system/cpu"
    folder.mkdir(parents=True)
    (workdir / "sys/bus").symlink_to("/sys/bus")
    (folder / "online").write_text(f"{cpu}\n")
    pin = {"preexec_fn": lambda: os.sched_setaffinity(0, [cpu])}
    pmrec("record", *CLOCK, phases, "early=30", env={"PMREC_SYSFS": workdir / "sys"}, **pin)
    assert shares(key="cpu") == {str(cpu): 100}


def test_too_high_a_frequency_is_clamped():
    assert "lowered" in pmrec("record", *CLOCK, "-F", 10**9, "true").stderr
    assert "lowered" in pmrec("report").stdout


def test_losses_after_the_last_record_are_counted(phases):
    """No record follows the overflow, so the kernel never writes one that tells of it."""
    if tuple(map(int, re.findall(r"\d+", os.uname().release)[:2])) < (6, 0):
        pytest.skip("PERF_FORMAT_LOST needs Linux 6.0")
    with Process(phases, "wait", "early=200", "wait") as program:
        program.reach_wait()
        with Recorder(*CLOCK, "-m", 1, "-p", program.pid) as recorder:
            recorder.tell("ping")
            recorder.send_signal(signal.SIGSTOP)
            os.waitpid(recorder.pid, os.WUNTRACED)
            program.proceed()
            program.reach_wait()
            program.kill()
            program.wait()
            recorder.send_signal(signal.SIGCONT)
            assert "of the samples were lost" in recorder.finish()
    info = pmrec_json("info")
    assert info["lost"] > 2 * info["samples"] > 0
    assert info["lost"] + info["samples"] == pytest.approx(800, rel=0.4)


def test_threads_shorter_than_a_period_get_a_warning(phases):
    result = pmrec("record", *CLOCK, "-F", 500, phases, "threads=400", **unprivileged())
    assert "cover only" in result.stderr and "cover only" in pmrec("report").stdout


def test_a_command_that_changes_its_user_gets_a_warning(phases):
    need_root("making a set-user-id program")
    Path(shutil.copy(phases, "phases")).chmod(0o4755)
    if (
        os.statvfs(".").f_flag & os.ST_NOSUID
        or "NoNewPrivs:\t1" in Path("/proc/self/status").read_text()
    ):
        pytest.skip("the set-user-id bit does nothing here")
    result = pmrec("record", *CLOCK, "./phases", "early=150", **unprivileged())
    assert "changes its user" in result.stderr and "changes its user" in pmrec("report").stdout


@pytest.mark.parametrize("choose", [min, max])
def test_children_that_keep_to_one_cpu_get_no_warning(phases, choose):
    pin = {"preexec_fn": lambda: os.sched_setaffinity(0, [choose(os.sched_getaffinity(0))])}
    result = pmrec("record", *CLOCK, "sh", "-c", f"{phases} early=300; true", **pin)
    assert "could be measured" not in result.stderr


def test_missed_timer_ticks_are_not_blamed_on_short_threads(phases):
    assert "raise -F" not in pmrec("record", *CLOCK, "-F", "max", phases, "early=100").stderr


def test_a_terminal_gets_a_live_line_but_no_trace(phases):
    leader, follower = pty.openpty()
    os.set_blocking(leader, False)
    take_terminal = f'exec <>{os.ttyname(follower)} >&0 2>&0; stty cols 100; exec "$@"'
    command = ["sh", "-c", take_terminal, "sh", PMREC, "record", *CLOCK]
    with open(leader, "r+b", 0) as screen, open(follower):
        with Process(*command, "-o", "-", "true") as recorder:
            recorder.finish(125)
            wait_until(lambda: b"terminal" in (screen.read() or b""), "the refusal")
        environment = {**os.environ, "TERM": "xterm"}
        with Process(*command, phases, "early=20", "wait", env=environment) as recorder:
            wait_until(lambda: re.search(rb"\[pmrec .* samples", screen.read() or b""), "the line")
            screen.write(b"\x03")
            recorder.finish(128 + signal.SIGINT)
    assert pmrec_json("info")["complete"]


def test_a_group_is_sampled_by_its_leader():
    pmrec("record", "-e", "{cpu-clock,page-faults}:Su", workload("phases.c"), "early=40")
    lines = script()
    assert {line["event"].split(":")[0] for line in lines if not line.get("member")} == {
        "cpu-clock"
    }
    assert pmrec_json("info")["samples"] == sum(not line.get("member") for line in lines) > 0


def test_data_addresses_registers_and_switches(phases):
    options = ["-d", "-W", "--user-regs=sp", "-I", "--switch-events", "-g"]
    pmrec("record", "-e", "page-faults:u", "-c", 1, *options, phases, "sleep=1")
    lines = script("--show-switch-events", "-F", "addr,uregs,iregs")
    faults = [line for line in lines if line["type"] == "sample"]
    assert len(faults) > 10 and len(faults) < len(lines)
    assert all(int(line["addr"], 16) and line["uregs"] and line["iregs"] for line in faults)


def off_cpu(key, *options):
    rows = report("--event", "off-cpu", "--sort", key, *options)
    return {row[key]: int(row["period"]) / 1e6 for row in rows}


def test_blocked_time_is_shown_at_its_function(phases):
    if sysctl("kernel.perf_event_paranoid") > 1:
        need_root("the stack at a context switch")
    pmrec("record", *CLOCK, "--off-cpu", phases, "early=100", "sleep=200")
    assert shares("--event", "cpu-clock:u")["early"] > 80
    waits = [line for line in script() if line["event"] == "off-cpu"]
    naps = [wait for wait in waits if "take_a_nap" in [frame["symbol"] for frame in wait["stack"]]]
    assert 195e6 < sum(nap["period"] for nap in naps) < 2e9


def test_a_flood_of_switches_costs_neither_samples_nor_blocked_time(phases):
    if sysctl("kernel.perf_event_paranoid") > 1:
        need_root("the stack at a context switch")
    steps = ["wait", *["sleep=1"] * 150, "late=30", "wait"]
    with Recorder(*CLOCK, "--off-cpu", "-m", "4M", "-F", 500, phases, *steps) as recorder:
        recorder.reach_wait()
        recorder.send_signal(signal.SIGSTOP)
        os.waitpid(recorder.pid, os.WUNTRACED)
        recorder.proceed()
        recorder.reach_wait()
        recorder.send_signal(signal.SIGCONT)
        recorder.finish()
    info = pmrec_json("info")
    assert info["lost"] == 0 and "late" in shares("--event", "cpu-clock:u")
    assert sum(line["event"] == "off-cpu" for line in script()) > 130


def test_blocked_time_without_privileges_says_what_is_missing(phases):
    if sysctl("kernel.perf_event_paranoid") < 2:
        pytest.skip("every user may see the stacks here")
    command = [*CLOCK, "--off-cpu", phases, "sleep=200"]
    assert "without stacks" in pmrec("record", *command, **unprivileged()).stderr
    assert 195 < off_cpu("comm")["phases"] < 2000
    assert "without stacks" in pmrec("report").stdout
    pmrec("record", "--strict", *command, status=125, **unprivileged())


def test_a_pause_is_not_blocked_time(phases):
    with Recorder(*CLOCK, "--off-cpu", phases, "wait", "wait") as recorder:
        recorder.reach_wait()
        recorder.tell("disable")
        subprocess.run(["sleep", "0.5"])
        recorder.tell("enable")
        recorder.proceed()
        recorder.reach_wait()
        recorder.finish()
    [recording] = pmrec_json("info")["recordings"]
    span_ms = (recording["end_ns"] - recording["start_ns"]) / 1e6
    assert off_cpu("comm").get("phases", 0) < span_ms - 500
