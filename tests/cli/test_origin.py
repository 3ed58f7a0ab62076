"""Every view charges blocked time to its origin: the program's own code, not the scheduler."""

import re

import pytest

from harness import CLOCK, WORKLOADS, need_root, parse_csv, pmrec, report, workload
from test_html import browser, functions, show
from test_tui import terminal

__all__ = ["browser", "terminal"]

pytestmark = pytest.mark.usefixtures("perf_events")
WAITS = ("-e", "off-cpu")


def record_nap(milliseconds, path="trace.pmr"):
    need_root("the kernel's part of a wait's stack")
    program = workload("phases.c")
    pmrec("record", *CLOCK, "--off-cpu", "-o", path, program, f"sleep={milliseconds}")
    return path


def line_with(source, text):
    lines = (WORKLOADS / source).read_text().splitlines()
    (number,) = [number for number, line in enumerate(lines, 1) if text in line]
    return f"{source}:{number}"


def test_diff_finds_one_wait_that_grew(browser):
    short, long = record_nap(100, "short.pmr"), record_nap(700, "long.pmr")
    diff = ("diff", "--format", "csv", *WAITS)
    row = parse_csv(pmrec(*diff, "-o", "page.html", short, long).stdout)[0]
    assert (row["symbol"], row["verdict"]) == ("take_a_nap", "slower")
    assert "take_a_nap" in browser.open("page.html").rows("#functions")[0]
    assert "take_a_nap is slower" in pmrec(*diff, "--fail-above", 50, short, long, status=1).stderr
    again = record_nap(700, "again.pmr")
    rows = {row["symbol"]: row for row in parse_csv(pmrec(*diff, long, again).stdout)}
    assert rows["take_a_nap"]["verdict"] == "noise"


def test_lines_filters_and_the_default_keys():
    record_nap(200)
    call = line_with("phases.c", "usleep(")
    row = report(*WAITS, "--sort", "symbol,srcline")[0]
    assert (row["symbol"], row["srcline"]) == ("take_a_nap", call)
    assert report(*WAITS, "--sort", "srcfile")[0]["srcfile"] == "phases.c"
    plain = report(*WAITS)[0]
    assert list(plain)[4:] == ["comm", "dso", "symbol"] and "schedule" in plain["symbol"]
    assert report(*WAITS, "--symbol", "take_a_nap")[0]["period"] == row["period"]
    assert report(*WAITS, "--symbol", plain["symbol"])[0]["period"] == plain["period"]


def test_annotate_marks_the_call():
    record_nap(200)
    text = pmrec("annotate", *WAITS).stdout
    assert "take_a_nap in phases" in text and re.search(r"100.00% .* (call|bl) .*usleep", text)


@pytest.mark.parametrize("optimization", ["-O0", "-O2"])
def test_the_standard_library_is_not_the_programs_own_code(optimization):
    need_root("the kernel's part of a wait's stack")
    pmrec("record", *CLOCK, "--off-cpu", workload("guarded.cc", optimization))
    rows = report(*WAITS, "--sort", "origin,srcline")
    lines = {row["origin"]: row["srcline"] for row in rows}
    assert lines["read_ledger"] == line_with("guarded.cc", "waits here")


def test_the_terminal_browser(terminal):
    terminal.start("report", "--tui", *WAITS, record_nap(200))
    terminal.see(r"Function.*\n +\d+\.\d+% +\d+\.\d+% .* take_a_nap")
    terminal.keys("Enter").see(r"calls\n.* usleep")
    terminal.keys("b").see(r"All binaries.*\n.* phases")


def test_the_page(browser):
    page = show(browser, *WAITS, record_nap(200))
    assert next(iter(functions(page))) == "take_a_nap"
    assert page.rows("#lines")[0][3:5] == [line_with("phases.c", "usleep("), "take_a_nap"]
