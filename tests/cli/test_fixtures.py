"""Traces of each release open whole, and docs/format.md is enough to read a trace."""

from pathlib import Path

import pytest

from harness import CLOCK, SOURCE, need_feature, pmrec, pmrec_json, report

V1 = SOURCE / "tests" / "fixtures" / "v1"

# Recorded in the lab's guests: the hottest function of an event, its samples, and all the event's.
HOTTEST = {
    "arm64.pmr": ("r11:u", "three_quarters", 234, 315),
    "flat.pmr": ("r003c:upp", "three_quarters", 221, 302),
    "packed.pmr": ("cycles:u", "add_up", 144, 151),
    "regions.pmr": ("page-faults:u", "nested", 190, 195),
    "rich.pmr": ("instructions", "touch_table", 38, 40),
    "snapshots.pmr": ("cycles:u", "early", 11, 11),
    "waits.pmr": ("cycles:u", "early", 21, 25),
}
each_with_samples = pytest.mark.parametrize("name", HOTTEST)


@pytest.fixture
def read():
    pytest.importorskip("xxhash")
    pytest.importorskip("zstandard")
    return pytest.importorskip("format_reader").read


def script(*arguments):
    return [line for line in pmrec_json("script", *arguments) if line["type"] == "sample"]


def module_of(row):
    return row["module"] and [row["module"][column] for column in ("kind", "path", "identity")]


def function_of(frame, symbols):
    offset = frame["offset"] - (frame["flags"] & 1)
    for symbol in symbols:
        holds = 0 <= offset - symbol["offset"] < symbol["size"]
        if holds and module_of(symbol) == module_of(frame):
            return symbol["name"].decode() or None
    return None


def functions_of(stack, symbols):
    while stack:
        yield function_of(stack["frame"], symbols)
        stack = stack["caller"]


def assert_both_readers_agree(trace, tables):
    shown = script("--no-inline", trace)
    assert len(shown) == len(tables["samples"]) > 0
    rows = sorted(tables["samples"], key=lambda row: (row["time"], row["event"]["name"]))
    named = 0
    for line, row in zip(sorted(shown, key=lambda line: (line["time_ns"], line["event"])), rows):
        assert (line["event"], line["time_ns"], line["tid"], line["period"]) == (
            row["event"]["name"].decode(),
            row["time"],
            row["thread"]["tid"],
            row["period"],
        )
        names = list(functions_of(row["stack"], tables["symbols"]))
        frames = line.get("stack", [line])
        # Where the trace has no name, pmrec may find one in this machine's debug files.
        assert [name and frame["symbol"] for name, frame in zip(names, frames)] == names
        assert len(frames) == len(names)
        named += any(names)
    assert named > len(rows) / 2


@pytest.mark.parametrize("trace", sorted(V1.iterdir()), ids=lambda path: path.name)
def test_each_is_undamaged(trace):
    pmrec("info", "--verify", trace)
    assert pmrec_json("info", trace)["recordings"][0]["version"] == 1


@each_with_samples
def test_the_profile_is_what_was_recorded(name):
    event, function, samples, total = HOTTEST[name]
    rows = report("--no-group", "--sort", "symbol", "-e", event, V1 / name)
    assert (rows[0]["symbol"], int(rows[0]["samples"])) == (function, samples)
    assert sum(int(row["samples"]) for row in rows) == total


@each_with_samples
def test_each_survives_the_trip_through_perf_data(name):
    pmrec("export", "-o", "perf.data", V1 / name)
    before, after = (
        [(line["time_ns"], line["period"], line["ip"]) for line in script(trace)]
        for trace in (V1 / name, "perf.data")
    )
    assert before == after


@each_with_samples
def test_the_documented_format_reads_a_release(name, read):
    assert_both_readers_agree(V1 / name, read(V1 / name))


def test_the_documented_format_reads_a_new_recording(perf_events, phases, read):
    pmrec("record", *CLOCK, "-g", phases, "early=200")
    assert_both_readers_agree("trace.pmr", read("trace.pmr"))


def test_packed_lines_and_source():
    assert report("--sort", "srcline", V1 / "packed.pmr")[0]["srcline"].endswith("checksum.c:8")
    assert report("--inline", "--sort", "symbol", V1 / "packed.pmr")[0]["symbol"] == "mix"
    assert "sum = mix(sum, i);" in pmrec("annotate", V1 / "packed.pmr").stdout


def test_the_lines_and_code_of_a_jit():
    trace = V1.with_name("v1.1") / "jit.pmr"
    rows = report("--sort", "symbol,srcline", trace)
    assert [(row["symbol"], row["srcline"], row["samples"]) for row in rows] == [
        ("jit first", "jit.src:1", "19"),
        ("jit second", "jit.src:2", "19"),
    ]
    assert "20 machine code bytes" in pmrec("info", trace).stdout


def test_regions():
    rows = report("--sort", "region", V1 / "regions.pmr")
    assert {row["region"]: int(row["samples"]) for row in rows[:2]} == {
        "outer": 100,
        "outer/inner": 60,
    }
    for name, samples in ("outer", 160), ("inner", 60), ("outer/inner", 60), ("ter/inner", 0):
        rows = report("--region", name, V1 / "regions.pmr")
        assert sum(int(row["samples"]) for row in rows) == samples


def test_waits():
    (wait,) = [line for line in script(V1 / "waits.pmr") if line["event"] == "off-cpu"]
    assert round(wait["period"] / 1e6) == 201
    assert "take_a_nap" in [frame["symbol"] for frame in wait["stack"]]


def test_tracepoint_fields():
    need_feature("traceevent")
    assert "prev_comm=phases prev_pid=290" in pmrec("script", V1 / "waits.pmr").stdout


def test_memory_samples_registers_and_branches():
    line = next(line for line in script(V1 / "rich.pmr") if line["time_ns"] == 7128555899)
    assert (line["data_symbol"], line["weight"]) == ("sampled_table", 40)
    assert "L3 hit" in line["data_source"]
    assert line["uregs"]["IP"] == line["iregs"]["IP"] == line["ip"]
    assert report("-b", V1 / "rich.pmr")[0]["symbol_from"] == "branch_source"


def test_aux_bytes():
    pmrec("export", "--format", "aux", "-o", "streams", V1 / "auxtrace.pmr")
    assert sorted(path.stat().st_size for path in Path("streams").iterdir()) == [14000, 21000]


def test_kept_snapshots():
    assert "11 stack memory snapshots" in pmrec("info", V1 / "snapshots.pmr").stdout
