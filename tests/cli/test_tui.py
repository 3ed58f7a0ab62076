"""pmrec report --tui and pmrec top, in tmux on a socket of its own."""

import os
import re
import shlex
import shutil
import signal
import unicodedata
from pathlib import Path

import pytest

import profiles
from harness import PMREC, SOURCE, need_feature, need_program, pmrec, report, run, wait_until
from harness import workload

FIXTURES = SOURCE / "tests" / "fixtures" / "v1.1"


class Terminal:
    def __init__(self):
        self.socket = Path("tmux.socket").resolve()

    def tmux(self, *arguments, **options):
        command = [need_program("tmux"), "-u", "-f", "/dev/null", "-S", self.socket, *arguments]
        return run(*command, env={"LC_ALL": "C.UTF-8"}, **options).stdout

    def start(self, *arguments, prefix="", suffix=""):
        """Runs pmrec, and notes its process id, its exit status and the terminal's modes."""
        command = shlex.join(map(str, [PMREC, *arguments]))
        Path("inner").write_text(f"echo $$ >pid; exec env {prefix} {command} {suffix}")
        script = "trap : INT; stty -g >before; sh inner; echo status $?; stty -g >after; read x"
        self.tmux("new-session", "-d", "-x", "100", "-y", "34", "sh", "-c", script)

    def screen(self):
        return self.tmux("capture-pane", "-p")

    def see(self, *patterns, absent=None):
        def shows_them():
            screen = self.last = self.screen()
            found = all(re.search(pattern, screen, re.M) for pattern in patterns)
            return screen if found and not (absent and absent in screen) else None

        try:
            return wait_until(shows_them, patterns, timeout=60)
        except AssertionError:
            pytest.fail(f"{patterns} not in:\n{self.last}")

    def keys(self, *keys):
        self.tmux("send-keys", *keys)
        return self

    def see_restored(self, status):
        screen = self.see(f"status {status}$")
        after = wait_until(lambda: Path("after").exists() and Path("after").read_text(), "stty")
        assert after == Path("before").read_text() and "Sanitizer" not in screen
        assert self.tmux("display", "-p", "#{alternate_on} #{cursor_flag}").split() == ["0", "1"]


@pytest.fixture
def terminal():
    need_feature("ncurses")
    started = Terminal()
    yield started
    started.tmux("kill-server", status=None)


def test_functions_callers_and_callees(terminal):
    terminal.start("report", "--tui", profiles.two_threads())
    terminal.see("800 samples", r"50.00% +50.00% +300 .*parse.*\n +33.33% +33.33% +300 .*copy")
    terminal.keys("Down", "Enter").see(r"▾ copy.*\n +called by\n( +16.67% .*▸ (load|store).*\n){2}")
    terminal.keys("Enter", "s").see(r"Total.*\n +0.00% +100.00% .*main")
    terminal.keys("Enter", "Down", "Down", "Right").see(
        r"calls\n +66.67% .*▾ load.*\n +50.00% .* parse.*\n +16.67% .* copy.*\n +33.33% .*▸ store"
    )
    terminal.keys("Down", "Left", "Left").see(r"▸ load.*\n +33.33% .*▸ store")
    terminal.keys("?").see("zoom to a thread")
    terminal.keys("q", "q").see_restored(0)


def test_zooming(terminal):
    terminal.start("report", "--tui", profiles.two_threads())
    terminal.see("parse")
    terminal.keys("t").see(r"66.67% +400 .*reader +100")
    terminal.keys("/", "WRI", "Enter", "Enter").see(
        r"400 samples in thread writer 101 \(33.3%\)", r"50.00% +100.00% .*store", absent="parse"
    )
    terminal.keys("d").see(r"writer 101 in \[kernel.kallsyms\]")
    terminal.keys("Escape").see("800 samples", "parse")


def test_scrolling_search_and_resizing(terminal):
    runs = [("app", [f"function_{i:03}"], 1, 1000 - i) for i in range(200)]
    terminal.start("report", "--tui", "-", suffix=f"<{profiles.named_stacks(runs)}")
    terminal.see("function_029", absent="function_030")
    terminal.keys("NPage").see("function_030", absent="function_000")
    terminal.keys("End").see("function_199")
    terminal.keys("/", "n_10").see("function_100", absent="function_199")
    terminal.keys("x").see("No match")
    terminal.keys("Escape").see("q quit")
    terminal.keys("Home")
    for width, height in ((5, 2), (1, 1), (20, 5)):
        terminal.tmux("resize-window", "-x", str(width), "-y", str(height))
    terminal.tmux("resize-window", "-x", "60", "-y", "50")
    terminal.see("function_045", absent="function_046")


def test_names_stay_text_and_columns_stay_straight(terminal):
    def columns(text):
        return sum(2 if unicodedata.east_asian_width(each) == "W" else 1 for each in text)

    names = [*profiles.HOSTILE_NAMES, "長".encode() * 60]
    terminal.start("report", "--tui", profiles.named_stacks([("app", [n], 30, 1) for n in names]))
    screen = terminal.see("関数の名前", re.escape(r"red\x1b[31m\xff"), r"長\.\.", "q quit")
    starts = [
        columns(line[: line.index("[kernel")]) for line in screen.split("\n") if "[kernel" in line
    ]
    assert len(starts) == len(names) and len(set(starts)) == 1


def test_a_plain_locale(terminal):
    trace = profiles.named_stacks([("app", ["main", "関数"], 200, 1)])
    terminal.start("report", "--tui", trace, prefix="LC_ALL=C")
    assert terminal.see(r"\+ \?\?\?\? ", "q quit").isascii()


@pytest.mark.parametrize("how", ["C-c", signal.SIGTERM, signal.SIGABRT])
def test_the_terminal_is_always_restored(terminal, how):
    terminal.start("report", "--tui", profiles.two_threads())
    terminal.see("parse")
    if how == "C-c":
        terminal.keys(how)
    else:
        os.kill(int(Path("pid").read_text()), how)
    terminal.see_restored(134 if how == signal.SIGABRT else 0)


def test_the_tables_show_the_reports_numbers(terminal):
    trace = FIXTURES / "wakers.pmr"
    threads = report("--threads", trace)
    terminal.start("report", "--tui", trace)
    terminal.see("v views")
    terminal.keys("v").see(r"\* off-cpu", "Critical path", r"Waits +\d+% of", "Locks", "Threads")
    terminal.keys("/", "Waits", "Enter", "Enter").see(
        f"Waits, {len(report('--waits', trace))} rows", r"27.27% +answer +300 ms +1 .*server"
    )
    terminal.keys("s", "s", "s").see(r"↓Count.*\n +27.50% +ask +303 ms +148 ")
    terminal.keys("Enter").see("^  Origin: ask$", "^  System call: read$", "^  Woken by: server$")
    terminal.keys("q", *["Right"] * 6).see(r"Share +Origin.*Woken in\n", r"27.50% +ask", absent="Median")
    terminal.keys("Tab", "Tab").see("Locks, ", r"want_the_lock .*bank\+0x")
    terminal.keys("Tab").see(f"Threads, {len(threads)} rows", *(row["comm"] for row in threads))
    [holder] = [row["tid"] for row in threads if row["comm"] == "holder"]
    terminal.keys("/", "holder", "Enter", "t").see(f"off-cpu, 60.\\d ms, .* in thread {holder}")
    terminal.keys("q").see_restored(0)


def test_the_critical_path_is_one_key_away(terminal):
    trace = shutil.copy(FIXTURES / "wakers.pmr", "trace.pmr")
    top = report("--critical-path", "--sort", "origin", trace)[0]
    terminal.start("report", "--tui", "--threads")
    terminal.see("Threads, ", "holder")
    terminal.keys("q", "c").see("critical-path, ", rf"Time.*\n +{float(top['percent']):.2f}% .*{top['origin']}")
    terminal.keys("v").see("Recorded events", "Threads")
    terminal.keys("q", "c").see("off-cpu, ", absent="critical-path")
    shutil.copy(FIXTURES / "wakers.pmr", "other.pmr")
    with open("other.pmr", "ab") as longer:
        longer.write(bytes(8))
    os.rename("other.pmr", trace)
    terminal.keys("c").see("has changed since")


def test_a_pipe_has_tables_but_cannot_be_read_again(terminal):
    terminal.start("report", "--tui", "--waits", "-", suffix=f"<{FIXTURES / 'wakers.pmr'}")
    terminal.see("Waits, ", "answer")
    terminal.keys("q", "c").see("came through a pipe")


def test_python_or_native_frames(terminal):
    trace = FIXTURES / "python.pmr"
    top = {kind: report("--frames", kind, "--sort", "sym", trace)[0] for kind in ("managed", "native")}
    terminal.start("report", "--tui", trace)
    assert "!!" not in terminal.see("v views")
    for kind, title in ("managed", "Python frames"), ("native", "Native frames"):
        first = rf"Function.*\n +{float(top[kind]['percent']):.2f}% .*{re.escape(top[kind]['symbol'])}"
        terminal.keys("f").see(title, first)
    terminal.keys("f").see("v views", absent="Native frames")


def test_allocations_are_shown_in_bytes(terminal):
    terminal.start("report", "--tui", FIXTURES / "heap.pmr")
    terminal.see("alloc-bytes, ", r"Bytes.*\n.* 5.00 MiB .*spike")
    terminal.keys("v", "/", "live", "Enter", "Enter").see("live-bytes, ", r" 9.77 KiB .*leak")


@pytest.mark.parametrize(
    "fixture, option, key", [("sharing", "--sharing", "kind"), ("intel_pt", "--durations", "symbol")]
)
def test_it_starts_in_the_table_of_an_option(terminal, fixture, option, key):
    if fixture == "intel_pt":
        need_feature("libipt")
    rows = report(option, FIXTURES / f"{fixture}.pmr")
    terminal.start("report", "--tui", option, FIXTURES / f"{fixture}.pmr")
    terminal.see(f", {len(rows)} rows", *(row[key] for row in rows))


def test_long_names_keep_their_methods(terminal):
    scope = "Table<" + ",".join(f"SomeLongTypeName{i}" for i in range(9)) + ">"
    terminal.start("report", "--tui", profiles.named_stacks([("app", [f"{scope}::{name}"], 60, 1) for name in ("get", "put")]))
    terminal.see(r"Table<Some.*\.\.>::get", r"Table<Some.*\.\.>::put")


def test_annotation_events_and_warnings(terminal, perf_events):
    pmrec("record", "-e", "cpu-clock:u,page-faults:u", profiles.build())
    terminal.start("report", "--tui")
    terminal.see("cpu-clock:u", "add_up")
    terminal.keys("a").see(r"mix \(inlined\)", r"% .*checksum.c:8  return", "↑")
    terminal.keys("w").see("is not precise: a sample often lands")
    terminal.keys("q", "q", "b").see("All binaries", "checksum")
    terminal.keys("q", "e").see("page-faults:u")


def test_top_follows_a_program_and_stops_its_recorder(terminal, perf_events):
    terminal.start("top", "-g", "-d", "0.1", "-e", "cpu-clock:u", workload("split.c"), 600000)
    terminal.see("live", "three_quarters")
    terminal.keys("Enter").see(r"called by\n.*main")
    pid = Path("pid").read_text().strip()
    recorder = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()[0]
    program = Path(f"/proc/{recorder}/task/{recorder}/children").read_text().split()[0]
    terminal.keys("p").see("paused")
    terminal.keys("p").see("live")
    terminal.keys("q").see_restored(0)
    wait_until(
        lambda: not any(Path("/proc", each, "exe").exists() for each in (recorder, program)),
        "their end",
    )


def test_top_keeps_the_last_samples_of_a_command(terminal, perf_events):
    terminal.start("top", "-e", "cpu-clock:u", workload("split.c"), 200)
    terminal.see("ended with status 0", r"three_quarters.*\n.*one_quarter")


def test_top_shows_why_the_recorder_failed(terminal):
    terminal.start("top", "-e", "no-such-event", "true")
    terminal.see_restored(1)
    assert "no-such-event" in terminal.screen()


def test_without_a_terminal():
    for command in (["top"], ["report", "--tui", profiles.two_threads()]):
        assert re.search("needs a terminal|without ncurses", pmrec(*command, status=1).stderr)


def test_the_metrics_are_one_of_the_tables(terminal):
    terminal.start("report", "--tui", FIXTURES / "metrics.pmr")
    terminal.see("v views")
    terminal.keys("v", "/", "Metrics", "Enter", "Enter")
    terminal.see(r"56.69% +three_quarters +54 +2.00 +0.50", r"one_quarter +18 +2.00\?")
