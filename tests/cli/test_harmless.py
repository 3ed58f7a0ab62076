"""What a recording must not do to the command, to earlier traces, or to the machine."""

import os
import resource
import shutil
import signal
from pathlib import Path

import pytest

from background import Process, Recorder
from harness import (
    CLOCK,
    PMREC,
    need_program,
    need_root,
    pmrec,
    pmrec_json,
    run,
    shares,
    unprivileged,
    wait_until,
    workload,
)

pytestmark = pytest.mark.usefixtures("perf_events")


def contents():
    return {path.name: path.is_file() and path.read_text() for path in Path().iterdir()}


@pytest.mark.parametrize("options", [[], ["--overwrite"], ["--switch-output"]])
def test_the_command_does_not_start_if_the_trace_cannot_take_its_name(options):
    Path("trace.pmr").write_text("earlier")
    Path("trace.pmr.old").mkdir()
    # It leaves its mark even if it is told to end at once.
    deaf = {"preexec_fn": lambda: signal.signal(signal.SIGTERM, signal.SIG_IGN)}
    result = pmrec("record", *CLOCK, *options, "touch", "started", status=125, **deaf)
    assert "cannot keep the earlier trace.pmr" in result.stderr
    assert contents() == {"trace.pmr": "earlier", "trace.pmr.old": False}


def test_the_command_does_not_start_over_another_users_trace(workdir):
    need_root("making another user's file")
    workdir.chmod(0o1777)
    Path("trace.pmr").write_text("root's")
    deaf = {"preexec_fn": lambda: signal.signal(signal.SIGTERM, signal.SIG_IGN)}
    pmrec("record", *CLOCK, "touch", "started", status=125, **deaf, **unprivileged())
    assert contents() == {"trace.pmr": "root's"}


@pytest.mark.parametrize("options", [[], ["--overwrite"], ["--history", 1]])
@pytest.mark.parametrize("earlier", [[], ["trace.pmr"], ["trace.pmr", "trace.pmr.old"]])
def test_a_command_that_cannot_start_costs_neither_earlier_trace(options, earlier):
    for name in earlier:
        Path(name).write_text(name)
    pmrec("record", *CLOCK, *options, "no-such-command", status=127)
    assert contents() == {name: name for name in earlier}


def test_only_the_last_two_traces_remain():
    for name in ("trace.pmr", "trace.pmr.old"):
        Path(name).write_text(name)
    pmrec("record", *CLOCK, "true")
    assert sorted(os.listdir()) == ["trace.pmr", "trace.pmr.old"]
    assert Path("trace.pmr.old").read_text() == "trace.pmr"


def with_default(number):
    def prepare():
        signal.signal(number, signal.SIG_DFL)
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))

    return {"preexec_fn": prepare}


@pytest.mark.parametrize("number", [signal.SIGQUIT, signal.SIGALRM, signal.SIGXCPU])
def test_a_signal_that_ends_programs_leaves_a_complete_trace(phases, number):
    with Recorder(*CLOCK, phases, "early=30", "wait", **with_default(number)) as recorder:
        recorder.reach_wait()
        recorder.send_signal(number)
        recorder.wait(120)
        recorder.finish(128 + number)
    assert pmrec_json("info")["complete"] and "early" in shares()


@pytest.mark.parametrize("command", [["record", *CLOCK], ["stat", "-e", "task-clock"]])
def test_a_command_that_handles_sigquit_goes_on(phases, command):
    """Java prints its threads at SIGQUIT."""
    script = f"trap 'echo waiting' QUIT; echo waiting; read a; read b; {phases} late=30; exit 7"
    with Process(PMREC, *command, "sh", "-c", script, **with_default(signal.SIGQUIT)) as process:
        process.reach_wait()
        process.send_signal(signal.SIGQUIT)
        process.proceed()
        process.reach_wait()
        process.finish(7)
    if command[0] == "record":
        assert pmrec_json("info")["complete"] and "late" in shares()


def in_own_mounts(script):
    need_root("mounting")
    Path("disk").mkdir()
    return ["unshare", "--mount", "sh", "-ec", f"mount -t tmpfs none disk; {script}"]


@pytest.mark.parametrize("flags", [[], ["-Wl,--build-id=none"]])
def test_a_script_can_unmount_where_its_program_ran(flags):
    script = f"cp {workload('split.c', *flags)} disk; disk/split 200; umount disk"
    pmrec("record", *CLOCK, "-g", *in_own_mounts(script))
    assert shares()["three_quarters"] > 50


def open_files(pid):
    return [os.path.realpath(link) for link in Path(f"/proc/{pid}/fd").iterdir()]


def test_a_binary_is_closed_when_its_processes_have_ended():
    program = str(Path(shutil.copy(workload("split.c"), "split")).resolve())
    script = f"{program} 100; echo waiting; read line; {program} 100"
    with Recorder(*CLOCK, "-g", "sh", "-c", script) as recorder:
        recorder.reach_wait()
        wait_until(lambda: "three_quarters" in shares(status=None), "a flush")
        wait_until(lambda: program not in open_files(recorder.pid), "the close", timeout=30)
        recorder.finish()
    assert shares()["three_quarters"] > 50 and "different binaries" not in pmrec("report").stdout


def test_pack_finds_what_the_recorder_was_told_of():
    objcopy = need_program("objcopy")
    for folder in ("debug", "sources"):
        Path(folder).mkdir()
    shutil.copy(workload("split.c"), "debug/split")
    run(objcopy, "--strip-all", "debug/split", "split")
    Path("sources/spin.h").write_text("a line from the mapped folder\n" * 100)
    workloads = Path(__file__).resolve().parent.parent / "workloads"
    where = ["--debug-dir", "debug", "--source-map", f"{workloads}={Path.cwd()}/sources"]
    pmrec("record", *CLOCK, "--pack", *where, "./split", 100)
    for folder in ("debug", "sources"):
        shutil.rmtree(folder)
    os.remove("split")
    lines = shares(key="srcline")
    assert sum(share for line, share in lines.items() if line.startswith("spin.h:")) > 80
    listing = pmrec("annotate", "three_quarters").stdout
    assert "a line from the mapped folder" in listing
