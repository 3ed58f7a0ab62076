"""Results that go wrong only where two features meet, such as --frames and many epochs."""

import os
import struct
import subprocess
from pathlib import Path

import pytest
from test_export import folded_stacks, pprof_of, pprof_stacks

from harness import PMREC, pmrec, pmrec_json
from made_trace import COMPLETE_STACK, SAMPLE_TYPE, USER_MODE, MadeTrace, attr

MS, SECOND = 10**6, 10**9
OFF_CPU = 2
CUT_STACK, MISSING_STACK, WAIT_CONTINUES = 3 << 16, 6 << 16, 0x200000
CALLCHAIN, RAW = 0x20, 0x400


def warnings_of(*arguments):
    return [warning["text"] for warning in pmrec_json("report", *arguments)["warnings"]]


def attr_with(sample_type, **values):
    return attr(**values)[:-8] + struct.pack("<Q", sample_type)


def add_properties(trace, values):
    for key, value in values.items():
        trace.add("properties", key=key, value=str(value).encode())


@pytest.mark.parametrize("kind", ["native", "managed"])
def test_frames_of_one_kind_in_more_epochs_than_keep_their_ids(kind):
    epochs, depth = 40, 3000
    trace = MadeTrace()
    event = trace.event("cpu-clock")
    for epoch in range(epochs):
        main, loop = trace.native("main"), trace.native("loop")
        work = trace.managed("work", "/src/app.py", 10, 12)
        # These only use up ids, in an order that is not that of the first epoch.
        trace.stack(*[loop] * depth if epoch else [])
        trace.samples(1, event, trace.stack(main, work, loop), MS)
        trace.stack(*[loop] * depth)
        trace.new_epoch()
    stack = "app;main;loop" if kind == "native" else "app;work"
    assert folded_stacks("--frames", kind, trace.write()) == {stack: epochs * MS}


@pytest.mark.parametrize("stacks", [folded_stacks, pprof_stacks])
def test_a_filter_that_keeps_only_a_later_piece_of_a_wait(stacks):
    trace = MadeTrace()
    wait = {"event": trace.event("off-cpu", flags=OFF_CPU), "thread": trace.thread("app")}
    trace.add("samples", **wait, flags=MISSING_STACK | WAIT_CONTINUES, time=SECOND, period=SECOND)
    stack = trace.stack(trace.native("main"), trace.native("idle"))
    later = {"time": 2 * SECOND, "period": 5 * SECOND, "waited": SECOND}
    trace.add("samples", **wait, **later, flags=COMPLETE_STACK, stack=stack)
    path = trace.write()
    assert stacks("--symbol", "idle", path) == {"app;main;idle": 5 * SECOND}
    assert not warnings_of("--symbol", "idle", path)


def test_one_long_wait_with_a_cut_stack_among_many_short_ones():
    trace = MadeTrace()
    event, stack = trace.event("off-cpu", flags=OFF_CPU), trace.stack(trace.native("idle"))
    trace.samples(1000, event, stack, MS)
    wait = {"event": event, "thread": trace.thread("app"), "stack": stack, "time": 2 * SECOND}
    trace.add("samples", **wait, flags=CUT_STACK, period=9 * SECOND)
    [warning] = warnings_of(trace.write())
    assert warning.startswith("the stacks of 90.0% of the time of off-cpu (9.00 s) are cut")


def one_host(name, uptime_s=100, has_stacks=True):
    """Ten seconds, with a sample every 10 ms. All hosts begin at the same date."""
    trace, start = MadeTrace(), uptime_s * SECOND
    add_properties(trace, {"host": name, "clock.time": start, "clock.wall": 1_700_000_000 * SECOND})
    add_properties(trace, {"span.start": start, "span.end": start + 10 * SECOND})
    sample_type = SAMPLE_TYPE if has_stacks else SAMPLE_TYPE & ~CALLCHAIN
    row = {
        "event": trace.event("cpu-clock", attr=attr_with(sample_type)),
        "thread": trace.thread("app"),
        "stack": trace.stack(*[trace.native("main")] * has_stacks, trace.native("work")),
        "flags": USER_MODE | COMPLETE_STACK * has_stacks,
    }
    for index in range(1000):
        trace.add("samples", **row, time=start + index * 10 * MS, period=10 * MS)
    return trace.write(f"{name}.pmr")


def test_merging_traces_with_and_without_stacks():
    deep, flat = one_host("deep"), one_host("flat", has_stacks=False)
    for paths in (deep, flat), (flat, deep):
        [warning] = warnings_of("--children", *paths)
        assert warning.startswith("only some of the traces have stacks for cpu-clock")
    assert not warnings_of("--children", deep, one_host("other"))


@pytest.mark.parametrize("option", [("--time", "+0,+5"), ("--sort", "time")])
def test_times_of_traces_whose_clocks_differ(option):
    young, old = one_host("young"), one_host("old", uptime_s=200)
    [warning] = warnings_of(*option, young, old)
    assert warning.startswith("young.pmr and old.pmr have different clocks")
    assert not warnings_of(young, old)
    assert not warnings_of(*option, young, one_host("twin"))


def test_pprof_lasts_as_long_as_the_time_that_is_kept():
    profile = pprof_of("--time", "+2,+3 +5,+7", one_host("app"))
    assert (profile[9], profile[10]) == ([1_700_000_002 * SECOND], [3 * SECOND])


def test_the_depth_limit_does_not_hide_a_known_caller_behind_a_cut():
    trace = MadeTrace()
    stack = trace.stack(*map(trace.native, ["outer", "middle", "leaf"]))
    row = {"event": trace.event("cpu-clock"), "thread": trace.thread("app"), "stack": stack}
    trace.add("samples", **row, flags=CUT_STACK, time=MS, period=MS)
    for view in ["-g", "caller"], ["--calls", "middle"]:
        assert "[cut stack]" not in pmrec("report", *view, "--max-stack", 2, trace.write()).stdout
    assert "[cut stack]" in pmrec("report", "-g", "caller", trace.write()).stdout


def test_the_later_of_two_limits_holds():
    trace = one_host("app")
    assert "work" in pmrec("report", "-g101", "--percent-limit", 1, trace).stdout
    assert "work" not in pmrec("report", "--percent-limit", 1, "-g101", trace).stdout
    assert "work" not in pmrec("report", "--percent-limit", 1, "-g", "caller,101", trace).stdout


def one_kernel(path, fields):
    """A tracepoint whose fields lie in this order, each with its own letter's code as its value."""
    lines = ["name: event", "ID: 7", "format:"]
    lines += ["\tfield:unsigned short common_type;\toffset:0;\tsize:2;\tsigned:0;", ""]
    for index, name in enumerate(fields, 1):
        lines += [f"\tfield:int {name};\toffset:{4 * index};\tsize:4;\tsigned:1;"]
    lines += ["", 'print fmt: "a=%d b=%d", REC->a, REC->b', ""]
    trace = MadeTrace()
    tracepoint = attr_with(SAMPLE_TYPE | RAW, kind=2, config=7)
    event = trace.event("test:event", attr=tracepoint, format="\n".join(lines))
    raw = struct.pack("<3i", 7, *map(ord, fields))
    trace.add("samples", event=event, thread=trace.thread("app"), time=MS, period=1, raw=raw)
    return trace.write(path)


def test_script_reads_each_traces_payloads_by_its_own_format():
    paths = one_kernel("old.pmr", "ab"), one_kernel("new.pmr", "ba")
    apart = "".join(pmrec("script", path).stdout for path in paths)
    assert pmrec("script", *paths).stdout.split() == apart.split()


def test_a_folder_counts_traces_with_endings_of_any_length():
    os.mkdir("fleet")
    for host in "node1", "node02", "node003":
        os.rename(one_host(host), f"fleet/app.pmr.{host}")
    assert sum(folded_stacks("fleet").values()) == 30 * SECOND


def test_a_trace_that_is_cut_short_while_it_is_read():
    trace = MadeTrace()
    event = trace.event("cpu-clock")
    for _ in range(2):
        # More lines than a pipe holds, so that the reader waits within the first epoch.
        trace.samples(20_000, event, trace.stack(trace.native("main")), MS)
        trace.new_epoch()
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([PMREC, "script", trace.write()], **pipes) as reader:
        reader.stdout.read(1)
        Path("trace.pmr").write_bytes(b"")
        _, errors = reader.communicate()
    assert reader.returncode == 1
    assert b"pmrec: error: a file was cut short" in errors
