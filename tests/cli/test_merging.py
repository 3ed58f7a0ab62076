"""Many traces read as one: what is added up, what stays apart, and folders."""

import collections
import random
import re
import shutil
from pathlib import Path

import pytest

from chromium import Chromium
from harness import pmrec, pmrec_json, report
from made_trace import KERNEL, MadeTrace, attr
from test_export import folded_stacks, pprof_stacks
from test_tui import terminal  # noqa: F401

KERNEL_TEXT = 0xFFFFFFFF81000000
RAW, HARDWARE = 4, 0
FRAME_POINTER_STACK = 2 << 16


def with_events(path, *names, **values):
    """The event at index i has 10 * (i + 1) samples of period 1, in the function `f<i>`."""
    trace = MadeTrace()
    for index, name in enumerate(names):
        event = trace.event(name, **{"attr": attr(RAW, 0x3C), **values})
        trace.samples(10 * (index + 1), event, trace.stack(trace.native(f"f{index}")), 1)
    return trace.write(path)


def events_of(*arguments):
    return [(e["name"], e["samples"]) for e in pmrec_json("report", *arguments)["events"]]


@pytest.mark.parametrize(
    "first, second, merged",
    [
        ("cycles/period=1000/u", "cycles/freq=99/u", "cycles:u"),
        ("cycles:u", "cycles/period=1000/u", "cycles:u"),
        ("cycles:upp", "cycles:uP", "cycles:u"),
        ("cpu/event=0x3c,period=7/", "cpu/event=0x3c,call-graph=fp/", "cpu/event=0x3c/"),
        ("cpu_core/cycles:ppp/", "cpu_core/cycles/P", "cpu_core/cycles/"),
        ("cycles:u", "cycles:k", None),
        ("cpu/event=0x3c,period=7/", "cpu/event=0x3d,period=7/", None),
        ("cpu/mem-loads,ldlat=30/", "cpu/mem-loads,ldlat=50/", None),
        ("cpu_core/cycles/", "cpu_atom/cycles/", None),
    ],
)
def test_events_that_differ_only_in_sampling_are_added_up(first, second, merged):
    events = events_of(with_events("a.pmr", first), with_events("b.pmr", second))
    assert events == ([(merged, 20)] if merged else [(first, 10), (second, 10)])


def test_a_merged_event_has_a_rate_only_if_every_trace_has_that_one():
    traces = [with_events(f"{n}.pmr", "cycles", attr=attr(RAW, 0x3C, n)) for n in (500, 700)]
    assert "one in 500" in pmrec("info", traces[0], traces[0]).stdout
    assert "one in" not in pmrec("info", *traces).stdout


def test_an_event_that_is_named_with_its_sampling_is_shown_alone():
    traces = with_events("a.pmr", "cycles/period=1/"), with_events("b.pmr", "cycles/period=2/")
    assert events_of("-e", "cycles", *traces) == [("cycles", 20)]
    assert events_of("-e", "cycles/period=2/", *traces) == [("cycles/period=2/", 10)]


def test_two_events_of_one_recording_are_never_added_up():
    names = "cycles/period=1/", "cycles/period=2/"
    first, second = with_events("a.pmr", *names), with_events("b.pmr", *reversed(names))
    assert events_of(first) == [(names[0], 10), (names[1], 20)]
    assert events_of(first, second) == [(names[0], 30), (names[1], 30)]


TWINS = [
    ("cpu_atom/cycles/u", "cpu_core/cycles/u"),
    ("cpu_atom/r003c/upp", "cpu_core/r003c/upp"),
    ("cpu_core/cycles:ppp/", "cpu_atom/cycles:ppp/"),
    ("armv8_cortex_a55/event=0x11/", "armv8_cortex_a76/event=0x11/"),
]


@pytest.mark.parametrize("twins", TWINS)
def test_exports_of_one_event_add_up_hybrid_twins(twins):
    trace = with_events("trace.pmr", *twins)
    assert pprof_stacks(trace) == folded_stacks(trace) == {"app;f0": 10, "app;f1": 20}
    assert folded_stacks("-e", twins[1], trace) == pprof_stacks("-e", twins[1]) == {"app;f1": 20}
    assert events_of(trace) == [(twins[0], 10), (twins[1], 20)], "a report shows every event"


def test_twins_are_added_up_under_the_spelling_that_was_typed():
    names = "cpu_atom/event=0x3c/", "cpu_core/event=0x3c/"
    trace = with_events("trace.pmr", *names, requested="cpu/event=0x3c/")
    assert pprof_stacks("-e", "cpu/event=0x3c/", trace) == {"app;f0": 10, "app;f1": 20}


def test_twins_are_told_by_their_pmu_whatever_their_name():
    trace = MadeTrace()
    for pmu_type in 4, 10:
        event = trace.event("mine", attr=attr(HARDWARE, pmu_type << 32))
        trace.samples(pmu_type, event, trace.stack(trace.native("f")), 1)
    assert pprof_stacks(trace.write()) == {"app;f": 14}


def test_other_events_on_the_two_core_types_are_no_twins():
    trace = with_events("trace.pmr", "cpu_atom/cycles/", "cpu_core/instructions/")
    assert folded_stacks(trace) == {"app;f0": 10}


def test_the_page_adds_up_hybrid_twins():
    pmrec("export", "-o", "page.html", with_events("trace.pmr", *TWINS[0]))
    chromium = Chromium()
    try:
        assert chromium.open("page.html").each("#totals", "e.textContent") == [
            "30 samples · 30 events"
        ]
    finally:
        chromium.close()


def test_the_terminal_browser_adds_up_hybrid_twins(request):
    screen = request.getfixturevalue(terminal.__name__)
    screen.start("report", "--tui", with_events("trace.pmr", *TWINS[0]))
    screen.see("cycles:u", r"66\.67%.* f1", r"33\.33%.* f0")


def test_a_real_hybrid_recording_has_one_event_in_pprof(corpus):
    recording = corpus / "perf-data/quipper/perf.data.hybrid_topology"
    assert sum(pprof_stacks(recording).values()) == 7048948
    assert b"cpu_core" not in pmrec("export", "--format", "html", recording, text=False).stdout


def random_trace(path, seed, truth):
    """Two epochs of stacks from a fixed set, each in an order of its own, so that no id agrees."""
    generator = random.Random(seed)
    trace = MadeTrace()
    event = trace.event("cpu-clock")
    for name in "abcd":
        trace.native(name)
    for _ in range(2):
        for number in generator.sample(range(4**5), 900):
            names = ["abcd"[number >> shift & 3] for shift in range(0, 10, 2)]
            thread = trace.thread(f"worker{number % 2}", tid=seed)
            trace.samples(1, event, trace.stack(*map(trace.native, names)), number + 1, thread)
            truth[";".join([f"worker{number % 2}", *names])] += number + 1
        trace.new_epoch()
    return trace.write(path)


def test_stacks_stay_right_when_files_outnumber_the_kept_maps_of_ids():
    """100,000 stored stacks, of which 1,364 are distinct: most maps are made again for reading."""
    truth = collections.Counter()
    Path("day").mkdir()
    traces = [random_trace(f"day/{seed}.pmr", seed, truth) for seed in range(4)]
    for copy in range(9):
        for trace in traces:
            shutil.copy(trace, f"{trace}.{copy}")
    truth = {stack: 10 * weight for stack, weight in truth.items()}
    assert folded_stacks("day") == truth

    def weight_of(pattern):
        return sum(weight for stack, weight in truth.items() if re.search(pattern, stack))

    for key in "symbol", "origin":
        flat = {row[key]: int(row["period"]) for row in report("--sort", key, "day")}
        assert flat == {name: weight_of(f";{name}$") for name in "abcd"}
    (calls,) = pmrec_json("report", "--calls", "a", "day")["events"][0]["calls"]
    assert {row["symbol"]: row["period"] for row in calls["callers"]} == {
        name: weight_of(f";{name};a") for name in "abcd"
    }
    assert len(report("--sort", "comm,tid", "day")) == 2 * len(traces)

    # Waits need whole stacks, which are then loaded after all.
    waits = MadeTrace()
    off_cpu = waits.event("off-cpu", flags=2)
    stack = waits.stack(waits.native("nap", "sleeper"), waits.native("read", "libc.so.6"))
    waits.samples(1, off_cpu, stack, 7)
    rows = report("--sort", "symbol", "day", waits.write())
    on_cpu = [row for row in rows if row["event"] == "cpu-clock"]
    assert {row["symbol"]: int(row["period"]) for row in on_cpu} == flat
    assert re.search(r"nap +read", pmrec("report", "day", "trace.pmr").stdout)


def kernel_trace(path, symbols, sampled, host="one"):
    """`symbols` maps names to their distance from the kernel's start; so do the samples."""
    trace = MadeTrace()
    trace.add("properties", key="host", value=host.encode())
    event = trace.event("cpu-clock")
    module = trace.add("modules", kind=KERNEL, path="[kernel.kallsyms]", name="[kernel.kallsyms]")
    for name, offset in symbols.items():
        trace.add("symbols", module=module, offset=KERNEL_TEXT + offset, size=0x100, name=name)
    for offset in sampled:
        frame = trace.define("frames", module=module, offset=KERNEL_TEXT + offset)
        trace.samples(1, event, trace.stack(frame), 1)
    return trace.write(path)


@pytest.mark.parametrize(
    "symbols, host, names",
    [
        ({"idle": 0x900, "read": 0x100}, "one", {"idle": 2, "read": 2}),
        # Another boot has other addresses, and without a symbol there is no telling.
        ({"idle": 0x900, "write": 0x100}, "one", {"idle": 2, "read": 1, "write": 1}),
        ({"idle": 0x900, "write": 0x80}, "one", {"idle": 2, "read": 1, "write": 1}),
        ({"other": 0x900}, "one", {"idle": 1, "read": 1, "other": 1, "unnamed": 1}),
        ({}, "one", {"idle": 1, "read": 1, "unnamed": 2}),
        ({"idle": 0x900}, "two", {"idle": 2, "read": 1, "unnamed": 1}),
    ],
)
def test_kernels_share_names_only_if_their_symbols_agree(symbols, host, names):
    first = kernel_trace("a.pmr", {"read": 0x100, "idle": 0x900}, [0x110, 0x910])
    second = kernel_trace("b.pmr", symbols, [0x110, 0x910], host)
    found = collections.Counter()
    for row in report("--sort", "symbol", first, second):
        found["unnamed" if "+0x" in row["symbol"] else row["symbol"]] += int(row["samples"])
    assert found == names


def test_binaries_keep_their_names_when_a_kernel_before_them_is_merged_away():
    for name, binaries in ("a", ["x"]), ("b", ["y", "x"]), ("c", ["z", "y"]):
        trace = MadeTrace()
        event = trace.event("cpu-clock")
        trace.add("modules", kind=KERNEL, path="[kernel.kallsyms]", name="[kernel.kallsyms]")
        for binary in binaries:
            trace.offsets.clear()
            trace.samples(1, event, trace.stack(trace.native(f"in_{binary}", binary)), 1)
        trace.write(f"{name}.pmr")
    rows = report("--sort", "dso,symbol", "a.pmr", "b.pmr", "c.pmr")
    found = [(row["dso"], row["symbol"], row["samples"]) for row in rows]
    assert found == [("x", "in_x", "2"), ("y", "in_y", "2"), ("z", "in_z", "1")]


def test_a_flat_report_knows_of_broken_callers_that_it_does_not_load():
    trace = MadeTrace()
    event = trace.event("cpu-clock")
    kernel = trace.add("modules", kind=KERNEL, path="[kernel.kallsyms]", name="[kernel.kallsyms]")
    rubbish = trace.add("frames", offset=0x1234)
    in_kernel = trace.add("frames", module=kernel, offset=KERNEL_TEXT)
    main, work = trace.native("main"), trace.native("work")
    for frames in (rubbish, work), (rubbish, work, in_kernel), (rubbish, main, work), (work,):
        stack = trace.stack(*frames)
        trace.add("samples", event=event, stack=stack, flags=FRAME_POINTER_STACK, period=1)
    flat = pmrec_json("report", trace.write())["warnings"]
    assert flat == pmrec_json("report", "--children")["warnings"]
    assert "50.0% of the stacks have a caller that is no code" in str(flat)


def test_a_folder_stands_for_its_traces():
    Path("day/inner").mkdir(parents=True)
    trace = with_events("day/trace.pmr", "cycles")
    for name in "trace.pmr.2026122511153012", "any name":
        shutil.copy(trace, Path("day", name))
    for name in "trace.pmr.old", "trace.pmr.x7Kq2a.tmp", "inner/trace.pmr":
        shutil.copy(trace, Path("day", name))
    Path("day/notes.txt").write_text("no trace")
    assert events_of("day") == events_of("-i", "day/") == [("cycles", 30)]
    assert pmrec_json("info", "day")["samples"] == 30
    assert len(pmrec("script", "-F", "event", "day").stdout.splitlines()) == 30
    assert folded_stacks("day") == {"app;f0": 30}
    assert "f0" in pmrec("diff", "day", "day/inner").stdout
    assert pmrec("pack", "day").stderr.count("packed day/") == 3


def test_a_folder_without_traces_or_with_a_bad_one_is_an_error():
    Path("day").mkdir()
    assert "a folder without traces" in pmrec("report", "day", status=1).stderr
    with_events("day/a.pmr", "cycles")
    Path("day/b.pmr").write_text("what is this, a trace?")
    assert "day/b.pmr is neither" in pmrec("report", "day", status=1).stderr


def test_threads_of_one_pid_stay_apart_by_host_and_by_run():
    for name, host, period in ("a", b"one", 1), ("b", b"two", 10), ("c", b"one", 100):
        trace = MadeTrace()
        trace.add("properties", key="host", value=host)
        trace.samples(1, trace.event("cpu-clock"), trace.stack(trace.native("f")), period)
        trace.write(f"{name}.pmr")
    rows = report("--sort", "host,tid", "a.pmr", "b.pmr", "c.pmr")
    assert [(row["host"], int(row["period"])) for row in rows] == [("one", 101), ("two", 10)]
