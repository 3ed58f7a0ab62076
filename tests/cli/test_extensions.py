"""What the format gained after 1.0.0: managed frames and units, and what an old reader does."""

import gzip
import json
import re
from pathlib import Path

import pytest

import format_reader
from chromium import Chromium
from harness import CLOCK, SOURCE, pmrec, pmrec_json, report, workload
from made_trace import BYTES, NANOSECONDS, MadeTrace

MILLISECOND = 10**6
MIB = 2**20
PARSE = ("Parser.parse", "/src/app.py", 10)


def python_trace(path="trace.pmr", epochs=1):
    """Per epoch: 30 samples on line 12 of a Python function, 10 on line 14, 20 below it in C."""
    trace = MadeTrace()
    event = trace.event("cpu-clock")
    for _ in range(epochs):
        outer = trace.native("main"), trace.managed("<module>", "/src/app.py", 1, 40)
        for count, *frames in [
            (30, trace.managed(*PARSE, 12)),
            (10, trace.managed(*PARSE, 14)),
            (20, trace.managed(*PARSE, 14), trace.native("scan")),
        ]:
            trace.samples(count, event, trace.stack(*outer, *frames), MILLISECOND)
        trace.new_epoch()
    return trace.write(path)


def unit_trace(unit, period, path="trace.pmr"):
    """Its attr says CPU clock, which the stated unit overrules."""
    trace = MadeTrace()
    event = trace.event("amount", unit=unit)
    trace.samples(3, event, trace.stack(trace.native("main"), trace.native("grow")), period)
    return trace.write(path)


def samples_by(keys, *arguments):
    rows = report("--sort", keys, *arguments)
    return {tuple(row[key] for key in keys.split(",")): int(row["samples"]) for row in rows}


def exported(kind, trace):
    pmrec("export", "--format", kind, "-o", "exported", trace)
    return Path("exported").read_bytes()


def test_managed_frames_have_a_function_a_file_and_a_line():
    trace = python_trace()
    assert samples_by("dso,symbol", trace) == {("app.py", "Parser.parse"): 40, ("app", "scan"): 20}
    lines = samples_by("srcline", "--symbol", "Parser.parse", trace)
    assert lines == {("app.py:12",): 30, ("app.py:14",): 10}
    totals = {row["symbol"]: int(row["total_samples"]) for row in report("--children", trace)}
    assert totals == {"main": 60, "<module>": 60, "Parser.parse": 60, "scan": 20}
    assert not pmrec_json("report", trace)["warnings"][1:], "only that the samples are few"
    assert re.search(r"(?s)main.*<module>.*Parser.parse.*scan", pmrec("report", "-g").stdout)
    assert "<module>" in pmrec("report", "--calls", "Parser.parse").stdout
    assert "Parser.parse (/src/app.py)" in pmrec("script").stdout


def test_managed_frames_survive_merging_and_packing():
    traces = python_trace("a.pmr"), python_trace("b.pmr", epochs=2)
    assert samples_by("symbol", *traces) == {("Parser.parse",): 120, ("scan",): 60}
    before = samples_by("symbol,srcline", "b.pmr")
    assert "app.py" not in pmrec("pack", "b.pmr").stderr
    assert samples_by("symbol,srcline", "b.pmr") == before
    assert "Parser.parse" in pmrec("diff", *traces).stdout


def test_managed_namesakes_stay_apart():
    trace = MadeTrace()
    event = trace.event("cpu-clock")
    places = [("/a/app.py", 3), ("/a/app.py", 9), ("/b/app.py", 9), ("/a/util.py", 3)]
    for count, place in enumerate(places, 1):
        trace.samples(count, event, trace.stack(trace.managed("<lambda>", *place, 0)), 1)
    assert samples_by("dso,symbol", trace.write()) == {
        ("app.py", "<lambda> (app.py:3)"): 1,
        ("app.py", "<lambda> (/a/app.py:9)"): 2,
        ("app.py", "<lambda> (/b/app.py:9)"): 3,
        ("util.py", "<lambda>"): 4,
    }


def test_exports_hold_managed_frames():
    trace = python_trace()
    assert exported("folded", trace).decode().splitlines() == [
        "app;main;<module>;Parser.parse 40000000",
        "app;main;<module>;Parser.parse;scan 20000000",
    ]
    for content in gzip.decompress(exported("pprof", trace)), exported("firefox", trace):
        assert b"Parser.parse" in content and b"/src/app.py" in content
    assert b"Parser.parse" in exported("html", trace)


def test_perf_data_leaves_managed_frames_out_and_says_so():
    trace = python_trace()
    assert "interpreted functions are left out" in pmrec("export", "-o", "p.data", trace).stderr
    lines = [line for line in pmrec_json("script", "p.data") if line["type"] == "sample"]
    assert [len(line["stack"]) for line in lines] == [1] * 40 + [2] * 20


@pytest.mark.parametrize(
    "unit, period, name, total, firefox",
    [
        (BYTES, MIB, "bytes", "3 MiB", "bytes"),
        (NANOSECONDS, MILLISECOND, "nanoseconds", "3 ms", "tracing-ms"),
        (1, 1000, "count", "3,000", "samples"),
    ],
)
def test_every_view_spells_amounts_in_the_events_unit(unit, period, name, total, firefox):
    trace = unit_trace(unit, period)
    spelled = re.escape(total).replace("3", r"3(\.0+)?", 1)
    for command in ["report", trace], ["info", trace], ["diff", trace, trace]:
        shown = pmrec(*command).stdout
        assert re.search(spelled, shown) and "of CPU time" not in shown, shown
    assert pmrec_json("report", trace)["events"][0]["unit"] == name
    assert name.encode() in gzip.decompress(exported("pprof", trace))
    assert json.loads(exported("firefox", trace))["threads"][0]["samples"]["weightType"] == firefox


def test_the_page_spells_bytes():
    pmrec("export", "-o", "page.html", unit_trace(BYTES, MIB))
    chromium = Chromium()
    try:
        assert chromium.open("page.html").each("#totals", "e.textContent") == ["3 samples · 3 MiB"]
    finally:
        chromium.close()


def test_version_1_events_have_a_derived_unit():
    events = pmrec_json("report", SOURCE / "tests/fixtures/v1/waits.pmr")["events"]
    assert {event["name"]: event["unit"] for event in events} == {
        "cycles:u": "count",
        "off-cpu": "nanoseconds",
        "sched:sched_switch": "count",
    }


@pytest.mark.parametrize(
    "make, feature",
    [(python_trace, b"managed-frames"), (lambda: unit_trace(BYTES, 1), b"units")],
)
def test_the_first_release_refuses_what_it_would_misread(make, feature):
    trace = make()
    assert format_reader.read(trace)["features"] == [{"name": feature}]
    with pytest.raises(format_reader.Refused):
        format_reader.read(trace, format_reader.tables_of_1_0_0())
    pmrec("pack", trace)
    with pytest.raises(format_reader.Refused):
        format_reader.read(trace, format_reader.tables_of_1_0_0())


def test_the_first_release_reads_a_trace_that_uses_nothing_new(perf_events):
    pmrec("record", *CLOCK, "-g", workload("split.c"), 50)
    tables = format_reader.read("trace.pmr", format_reader.tables_of_1_0_0())
    assert len(tables["samples"]) == pmrec_json("info")["samples"] > 0


def test_a_feature_from_the_future_is_refused_by_name():
    trace = MadeTrace()
    trace.add("features", name="teleport")
    errors = pmrec("report", trace.write(), status=1).stderr
    assert "'teleport'" in errors and "newer pmrec" in errors
