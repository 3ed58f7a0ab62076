"""What users of perf stat type, and what their scripts read."""

import csv
import os
import re
from pathlib import Path

import pytest

from counting import stat, values
from harness import PMREC, need_program, need_root, pmrec, run

pytestmark = pytest.mark.usefixtures("perf_events")

FAULTS = ("-e", "page-faults:u")


@pytest.mark.parametrize("typed, separator", [(";", ";"), ("\\t", "\t"), (" ", " "), ("-", "-")])
def test_any_separator_keeps_the_columns_of_csv(typed, separator):
    expected = list(stat(*FAULTS, "true")[0][0])
    lines = pmrec("stat", "-x", typed, *FAULTS, "true").stderr.splitlines()
    heading, row = csv.reader(lines, delimiter=separator)
    assert heading == expected and len(row) == len(heading) and row[0] == "page-faults:u"


def test_an_empty_separator_is_refused():
    assert "separator is empty" in pmrec("stat", "-x", "", "true", status=125).stderr


def test_a_person_who_types_x_is_told_of_perfs_columns():
    command = f"{PMREC} stat -x, -e page-faults:u true"
    shown = run(need_program("script"), "-qec", command, "/dev/null").stdout
    assert "--format perf" in shown
    assert "--format perf" in pmrec("stat", "--help").stdout


def shape(path):
    """The columns of each event before those of a metric, with every number made the same."""
    rows = [line.split(";") for line in Path(path).read_text().splitlines()[2:]]
    return {tuple(re.sub(r"\d+", "9", cell.strip()) for cell in row[:-2]) for row in rows}


@pytest.mark.parametrize(
    "options",
    [
        "-e page-faults:u,duration_time true",
        "-e page-faults:u -r 2 true",
        "-e cpu-clock -a -A true",
        "-e cpu-clock -a --per-core true",
        "-e cpu-clock -a --per-socket -I 20 --interval-count 1",
    ],
)
def test_format_perf_has_perfs_columns(options):
    if " -a " in options:
        need_root("counting on CPUs")
    run(need_program("perf"), "stat", "-x;", "-o", "theirs", *options.split())
    pmrec("stat", "--format", "perf", "-x;", "-o", "ours", *options.split())
    # For an ordinary user perf puts :u behind its timers too.
    Path("theirs").write_text(Path("theirs").read_text().replace("_time:u", "_time"))
    assert shape("ours") == shape("theirs") and shape("ours")
    assert Path("ours").read_text().startswith("# started on ")


def test_a_metric_stands_in_the_last_two_of_perfs_columns():
    rows = list(csv.reader(pmrec("stat", "-qx,", "--format", "perf", "true").stderr.splitlines()))
    assert {len(row) for row in rows} == {7}
    [metric] = [row for row in rows if row[6].endswith("cpus-utilized")]
    assert metric[:5] == [""] * 5 and 0 <= float(metric[5]) <= os.cpu_count()


def test_saved_counts_lack_one_of_perfs_columns():
    result = pmrec("stat", "--input", "-", "--format", "perf", input="cs,1\n", status=125)
    assert "how long each event ran" in result.stderr


def test_timers_are_events():
    spin = "i=0; while [ $i -lt 30000 ]; do i=$((i+1)); done; sleep 0.1"
    rows, _ = stat("-e", "duration_time,{task-clock:u,user_time},system_time", "sh", "-c", spin)
    counts = values(rows)
    assert list(counts) == ["duration_time", "task-clock:u", "user_time", "system_time"]
    assert counts["duration_time"] == pytest.approx(float(rows[0]["seconds"]) * 1e9, abs=2)
    assert counts["duration_time"] > 1e8 and rows[0]["unit"] == "ns"
    assert counts["duration_time"] > counts["user_time"] > counts["system_time"]


def test_duration_time_is_each_intervals_own():
    rows, _ = stat("-e", "duration_time", "-I", "20", "--interval-count", "3", "sleep", "100")
    assert sum(float(row["value"]) for row in rows) == pytest.approx(float(rows[2]["time"]) * 1e9)


def test_cpu_times_are_refused_where_they_are_unknown():
    result = pmrec("stat", "-e", "user_time", "-I", "100", "true", status=125)
    assert "only as a total" in result.stderr


def test_timeout_is_in_milliseconds():
    rows, _ = stat("--timeout", "50", *FAULTS, "sleep", "100")
    assert 0.05 <= float(rows[0]["seconds"]) < 40


def test_pre_and_post_surround_each_run_and_are_not_counted():
    touch_pages = "dd if=/dev/zero of=/dev/null bs=40M count=1 conv=swab 2>/dev/null"
    hooks = ("--pre", f"echo pre >>log; {touch_pages}", "--post", "echo post >>log")
    rows, _ = stat(*hooks, "-r", "2", *FAULTS, "sh", "-c", "echo run >>log")
    assert Path("log").read_text().split() == ["pre", "run", "post"] * 2
    assert values(rows)["page-faults:u"] < 1000


def test_a_failing_hook_ends_the_runs():
    result = pmrec("stat", "--pre", "exit 3", *FAULTS, "touch", "ran", status=125)
    assert "--pre ended with status 3" in result.stderr and not Path("ran").exists()
    rows, errors = stat("--post", "exit 3", "-r", "5", *FAULTS, "true", status=3)
    assert "--post ended with status 3, after 1 of 5 runs" in errors and rows[0]["runs"] == "1"
