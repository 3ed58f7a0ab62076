"""Each test provokes a warning, does what the warning says, and sees the trouble gone."""

import os
import re
import resource
import shutil
import signal
import struct
from pathlib import Path

import pytest

import made_trace
from background import Recorder, script
from harness import (
    CLOCK,
    NOBODY,
    PMREC,
    need_program,
    need_root,
    pmrec,
    pmrec_json,
    report,
    run,
    shares,
    sysctl,
    workload,
)

pytestmark = pytest.mark.usefixtures("perf_events")

FRAME_POINTERS = ("-O0", "-fno-omit-frame-pointer")


def warnings(*arguments):
    return "\n".join(warning["text"] for warning in pmrec_json("report", *arguments)["warnings"])


def total_of_main():
    rows = report("--children", "--sort", "symbol")
    return sum(float(row["total_percent"]) for row in rows if row["symbol"] == "main")


@pytest.mark.parametrize(
    "sparse, advice, dense",
    [(["-F", 99], "higher -F", ["-F", 3907]), (["-c", 9999991], "smaller -c", ["-c", 249989])],
)
def test_too_few_samples(phases, sparse, advice, dense):
    pmrec("record", *CLOCK, *sparse, phases, "early=80")
    assert "too few samples" in warnings() and advice in warnings()
    pmrec("record", *CLOCK, *dense, phases, "early=80")
    assert "too few samples" not in warnings()


def record_while_stopped(phases, step, *options):
    with Recorder(*CLOCK, *options, phases, "wait", step, "wait", "late=5") as recorder:
        recorder.reach_wait()
        recorder.send_signal(signal.SIGSTOP)
        os.waitpid(recorder.pid, os.WUNTRACED)
        recorder.proceed()
        recorder.reach_wait()
        recorder.send_signal(signal.SIGCONT)
        recorder.tell("ping")
        return recorder.finish()


def test_lost_samples(phases):
    assert "-m 16M" in record_while_stopped(phases, "early=100", "-m", 1)
    assert "larger -m or a lower -F" in warnings()
    for remedy in (["-m", 16], ["-m", 1, "-F", 99]):
        record_while_stopped(phases, "early=100", *remedy)
        assert "lost" not in warnings()


def test_lost_mappings(phases):
    need_root("locking rings of 4M")
    step = "maps=4000"
    pin = os.sched_getaffinity(0)
    os.sched_setaffinity(0, [min(pin)])
    try:
        record_while_stopped(phases, step)
        [size] = re.findall(r"names may be missing or wrong\n.* (\d+M)", warnings())
        record_while_stopped(phases, step, "-m", size)
    finally:
        os.sched_setaffinity(0, pin)
    assert "lost" not in warnings()


def test_a_snapshot_that_was_made_small():
    command = [workload("stacks.c"), "recursion"]
    pmrec("record", *CLOCK, "--call-graph", "dwarf,4096", *command)
    assert "try a larger snapshot: 'pmrec record -g'" in warnings()
    pmrec("record", *CLOCK, "-g", *command)
    assert total_of_main() > 90


def test_a_stack_deeper_than_any_snapshot():
    pmrec("record", *CLOCK, "-g", workload("stacks.c"), "deep")
    assert "--call-graph fp" in warnings() and "larger snapshot" not in warnings()
    pmrec("record", *CLOCK, "--call-graph", "fp", workload("stacks.c", *FRAME_POINTERS), "deep")
    assert "are cut" not in warnings() and total_of_main() > 90


def test_a_depth_that_was_made_small():
    command = [workload("stacks.c", *FRAME_POINTERS), "deep"]
    pmrec("record", *CLOCK, "--call-graph", "fp,8", *command)
    assert "a larger depth or none" in warnings()
    pmrec("record", *CLOCK, "--call-graph", "fp", *command)
    assert "are cut" not in warnings()
    assert pmrec_json("info")["events"][0]["stacks"]["cut_by_depth"] == 0


@pytest.mark.parametrize("flag", ["-fasynchronous-unwind-tables", "-fno-omit-frame-pointer"])
def test_code_without_unwind_information(flag):
    bare = ["-g0", "-fno-asynchronous-unwind-tables", "-fno-unwind-tables", "-fomit-frame-pointer"]
    pmrec("record", *CLOCK, "-g", workload("stacks.c", *bare), "signal")
    assert "no unwind information" in warnings() and flag in warnings()
    pmrec("record", *CLOCK, "-g", workload("stacks.c", *bare, flag), "signal")
    assert "no unwind information" not in warnings()
    # Here the compiler puts other instructions into the prologues.
    pmrec("record", *CLOCK, "-g", workload("stacks.c", *bare, flag), "recursion")
    assert total_of_main() > 90


@pytest.mark.parametrize("from_branches", [False, True])
def test_only_frame_pointers_are_blamed_on_frame_pointers(from_branches):
    """The stack of a group's member comes from its leader, which alone asks for branches."""
    branch_type_offset, call_stack, unchecked, member = 72, 1 << 11, 2 << 16, 0x100000
    attr = made_trace.attr().ljust(branch_type_offset, b"\0")
    trace = made_trace.MadeTrace()
    leader = trace.event("cycles", attr=attr + struct.pack("<Q", call_stack * from_branches))
    stack = trace.stack(trace.define("frames", offset=0x1234), trace.native("work"))
    row = {"thread": trace.thread("app"), "stack": stack, "period": 5}
    flags = made_trace.USER_MODE | unchecked
    trace.add("samples", event=leader, flags=flags, **row)
    trace.add("samples", event=trace.event("faults", leader=leader), flags=flags | member, **row)
    trace.write()
    assert ("100.0% of the stacks have a caller" in warnings()) == (not from_branches)
    assert ("frame pointers" in warnings()) == (not from_branches)


def test_a_missing_debug_file_is_named_by_its_whole_build_id():
    objcopy, build_id = need_program("objcopy"), "12345678" * 5
    debug_file = Path(f"debug/.build-id/{build_id[:2]}/{build_id[2:]}.debug")
    debug_file.parent.mkdir(parents=True)
    program = workload("split.c", f"-Wl,--build-id=0x{build_id}")
    run(objcopy, "--only-keep-debug", program, debug_file)
    run(objcopy, "--strip-all", f"--add-gnu-debuglink={debug_file}", program, "split")
    pmrec("record", *CLOCK, "./split", 60)
    assert f"(build-id {build_id}) is missing" in warnings() and "--debug-dir" in warnings()
    assert shares("--debug-dir", "debug")["three_quarters"] > 50


def test_a_binary_that_is_gone():
    Path("copies").mkdir()
    shutil.copy(workload("split.c"), "split")
    pmrec("record", *CLOCK, "./split", 60)
    shutil.move("split", "copies")
    assert "--symfs or --debug-dir" in warnings("--sort", "srcline")
    for option in ("--symfs", "--debug-dir"):
        assert "split" not in warnings("--sort", "srcline", option, "copies")


def test_rings_that_did_not_fit():
    need_root("raising the limit on locked memory")
    if sysctl("kernel.perf_event_paranoid") < 0:
        pytest.skip("kernel.perf_event_paranoid lifts the limit")

    def notices(limit):
        become = ["setpriv", f"--reuid={NOBODY}", f"--regid={NOBODY}", "--clear-groups"]
        command = [PMREC, "record", *CLOCK, "-m", "1M", "true"]
        return run("prlimit", f"--memlock={limit}", *become, *command).stderr

    assert re.search("instead of 1.00 MiB\n.*ulimit -l", notices(256 << 10))
    assert "instead of" not in notices(os.cpu_count() * (2 << 20))


def test_no_room_for_the_shared_memory_of_regions():
    if re.search(rb"__[at]san_init", PMREC.read_bytes()):
        pytest.skip("sanitizers reserve more address space than the cap allows")

    def notices(megabytes):
        size = megabytes << 20
        cap = {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_AS, (size, size))}
        return pmrec("stat", "--regions", "-e", "task-clock", "true", status=None, **cap).stderr

    assert "ulimit -v" in notices(60) and "ipcs" not in notices(60)
    assert "shared memory" not in notices(500)


def test_a_trace_of_aux_data_alone_is_not_called_empty():
    aux_event = 4
    trace = made_trace.MadeTrace()
    trace.add("aux", event=trace.event("my_tracer//", flags=aux_event), data=b"packets")
    trace.write()
    assert "hardware trace" in warnings() and "no samples" not in warnings()
    pmrec("export", "--format", "aux", "-o", "bytes")
    assert [path.read_bytes() for path in Path("bytes").iterdir()] == [b"packets"]


def test_only_the_registers_that_were_asked_for_are_shown(phases):
    pmrec("record", *CLOCK, "-g", "--user-regs=sp", phases, "early=20")
    assert {tuple(line["uregs"]) for line in script("-F", "uregs")} == {("SP",)}
    assert set(re.findall(r"(\w+):0x", pmrec("script", "-F", "uregs").stdout)) == {"SP"}
    assert total_of_main() > 50


def test_the_timer_is_a_warning_only_for_an_event_that_was_named(phases):
    pmrec("record", "-o", "default", phases, "early=60")
    if pmrec_json("info", "default")["events"][0]["name"].startswith("cycles"):
        pytest.skip("this machine has a core PMU")
    pmrec("record", "-o", "named", "-e", "cycles:P", phases, "early=60")
    [entry] = [w for w in pmrec_json("report", "named")["warnings"] if w["kind"] == "substitution"]
    assert entry["text"].startswith("cycles:P is recorded with cpu-clock, a timer: ")
    assert pmrec("report", "default").stdout.splitlines()[1] == entry["text"]
    for command, count in [("report", 1), ("info", 1), ("diff", 2)]:
        traces = ["default"] * count
        assert entry in pmrec_json(command, *traces)["warnings"]
        text = pmrec(command, *traces).stdout
        assert entry["text"] in text and f"warning: {entry['text']}" not in text
    for traces in (["named"], ["default", "named"], ["named", "default"]):
        assert f"warning: {entry['text']}" in pmrec("report", *traces).stdout
