"""record -M and report --metrics, with software events. The lab has the hardware's."""

import json
import shutil
from pathlib import Path

import pytest
from pytest import approx

from harness import SOURCE, pmrec, pmrec_json, report, unprivileged, workload
from made_trace import MadeTrace

GROUP = """
[events]
faults = page-faults
task-clock

[metrics]
rate [/ms] = faults / task-clock
twice = 2 * rate if faults > 0 else 0
per-second = faults / seconds
gap [ms] = task-clock / faults
"""
# What paging.c does in fault_often.
FAULTS_PER_MS = 50


def by_key(rows, metric, key="symbol"):
    return {row[key]: row for row in rows if row["metric"] == metric}


def value(rows, metric, name, key="symbol"):
    return float(by_key(rows, metric, key)[name]["value"])


@pytest.fixture(scope="module")
def paging(tmp_path_factory):
    folder = tmp_path_factory.mktemp("paging")
    group, trace = folder / "group.ini", folder / "trace.pmr"
    group.write_text(GROUP)
    pmrec("record", "-g", "-F", 2000, "-M", group, "-o", trace, workload("paging.c"), 200)
    group.unlink()
    return trace


def test_each_function_gets_its_own_rate_without_the_groups_file(paging):
    rows = report("--metrics", "--children", "--sort", "symbol", paging)
    assert list(rows[0])[:4] == ["metric", "value", "unit", "symbol"]
    rate = value(rows, "rate", "fault_often")
    assert rate == approx(FAULTS_PER_MS, rel=0.3) and value(rows, "rate", "compute") < 1
    assert value(rows, "twice", "fault_often") == approx(2 * rate)
    assert value(rows, "per-second", "fault_often") == approx(1000 * rate)
    assert by_key(rows, "rate")["compute"]["unit"] == "/ms"


def test_any_key_makes_the_rows(paging):
    for key in "tid", "cpu", "time", "srcline", "comm,dso", "origin":
        assert by_key(report("--metrics", "--sort", key, paging), "rate", key.split(",")[0])
    rates = [float(row["value"]) for row in by_key(report("--metrics", "-s", "tid", paging), "rate", "tid").values()]
    assert rates[0] == approx(FAULTS_PER_MS / 3, rel=0.3)
    assert "lines of one loop" in pmrec("report", "--metrics", "-s", "srcline", paging).stdout


def test_functions_that_are_shorter_than_the_period_are_marked(paging):
    rows = by_key(report("--metrics", paging), "rate")
    assert rows["compute"]["note"] == "" and rows["tick"]["note"] == "mixed with other functions"
    assert by_key(report("--metrics", "--children", paging), "rate")["take_turns"]["note"] == ""


def test_an_ordinary_user_records_a_vendors_metric():
    Path("vendor").mkdir()
    metric = {"MetricName": "minor", "MetricExpr": "minor\\-faults / faults", "ScaleUnit": "100%"}
    lacking = {"MetricName": "lacking", "MetricExpr": "no_such_event / faults"}
    Path("vendor/metrics.json").write_text(json.dumps([metric, lacking]))
    options = {"env": {"PMREC_EVENTS_DIR": Path("vendor").resolve()}, **unprivileged()}
    command = workload("paging.c"), 30
    pmrec("record", "-M", "minor,lacking", "-e", "faults", "-c", 20, *command, **options)
    result = pmrec_json("report", "--metrics")
    assert value(result["metrics"], "minor", "fault_often") == approx(100, abs=6)
    assert any("left out (lacking)" in warning["text"] for warning in result["warnings"])
    for arguments in ["lacking"], ["minor,lacking", "--strict"]:
        refusal = pmrec("record", "-M", *arguments, "true", status=125, **options).stderr
        assert "cannot record lacking" in refusal and "no_such_event" in refusal


def test_a_timer_never_passes_for_cycles():
    if pmrec("stat", "-e", "cycles", "true").stderr.count("<not supported>") == 0:
        pytest.skip("this machine has a core PMU")
    assert "cannot record ipc, cpi" in pmrec("record", "-M", "ipc", "true", status=125).stderr
    assert "cannot sample cycles" in pmrec("record", "-M", "os", "-e", "cycles", "true", status=125).stderr


def made(path="trace.pmr", formula="\\instructions / \\cycles"):
    trace = MadeTrace()
    trace.add("properties", key="metrics", value=f"ipc\0\0cycles\0{formula}\0".encode())
    cycles = trace.event("cycles")
    instructions = trace.event("instructions", leader=cycles)
    for name, samples, work in ("slow", 60, 500), ("fast", 35, 3000), ("rare", 5, 1000):
        stack = trace.stack(trace.native("main"), trace.native(name))
        trace.samples(samples, cycles, stack, 1000)
        trace.samples(samples, instructions, stack, work)
    return trace.write(path)


def test_values_are_ratios_of_sums_and_few_samples_are_marked():
    rows = report("--metrics", "-s", "symbol", made())
    shown = [(row["symbol"], row["value"], row["samples"], row["note"]) for row in rows]
    assert shown == [("slow", "0.5", "60", ""), ("fast", "3", "35", ""), ("rare", "1", "5", "few samples")]
    assert value(report("--metrics", "--children", "-s", "symbol"), "ipc", "main") == 1.4
    text = pmrec("report", "--metrics").stdout
    assert "1.00?" in text and "1.40 " in text and "fewer than 30 samples" in text
    assert [row["symbol"] for row in report("--metrics", "--symbol", "fast")] == ["fast"]
    assert len(report("--metrics", "--percent-limit", 10)) == 2


def test_only_traces_with_the_same_metrics_are_merged():
    shutil.copy(made(), "same.pmr")
    assert report("--metrics", "trace.pmr", "same.pmr")[0]["samples"] == "120"
    result = pmrec("report", "--metrics", "trace.pmr", made("other.pmr", "\\cycles"))
    assert "not recorded with the same metrics" in result.stdout and "slow" not in result.stdout


@pytest.mark.parametrize("formula, complaint", [("1 +", "expected a number"), ("\\other", "no event other"), ("1\0x", "damaged")])
def test_a_damaged_list_of_metrics_shows_no_number(formula, complaint):
    text = pmrec("report", "--metrics", made(formula=formula)).stdout
    assert complaint in text and "slow" not in text


def test_what_cannot_be_shown_is_said():
    assert "record with -M" in pmrec("report", "--metrics", SOURCE / "tests/fixtures/v1/flat.pmr").stdout
    for arguments in ["-s", "mem"], ["-g"], ["--event", "cycles"], ["--waits"]:
        pmrec("report", "--metrics", *arguments, "-i", made(), status=2)
    assert "the one event" in pmrec("record", "-M", "os", "-e", "cs,faults", "true", status=125).stderr


def test_the_fixture_keeps_its_values():
    rows = report("--metrics", "-s", "symbol", SOURCE / "tests/fixtures/v1.1/metrics.pmr")
    assert value(rows, "ipc", "three_quarters") == approx(2, rel=0.05)
    assert value(rows, "branch-miss-ratio", "three_quarters") == approx(5, rel=0.05)
