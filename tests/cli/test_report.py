"""`pmrec report` and `pmrec info`, on recordings with known answers and on real ones."""

import fcntl
import json
import os
import pty
import re
import shutil
import struct
import subprocess
import termios
from pathlib import Path

import pytest

import perf_data as made
from harness import PMREC, SCRATCH, WORKLOADS, pmrec, pmrec_json
from harness import report, run, shares, warning_kinds, workload
from perf_data import KERNEL_TEXT

MAIN, PARSE, EVAL, ALLOC = (KERNEL_TEXT + 0x100 * index + 8 for index in (1, 2, 3, 4))
SECOND = 10**9


def make_trace(*records, names=("main", "parse", "eval", "alloc"), path="trace.pmr", **options):
    data = made.write_file(made.kernel_mmap(), *records, **options)
    pmrec("import", "--kallsyms", made.write_kallsyms(*names), "-i", data, "-o", path)
    return path


@pytest.fixture
def known():
    """One sample a second. The periods add up to 100, and `eval` calls itself."""
    stacks = [
        (1, 5, PARSE, MAIN),
        (1, 5, PARSE, MAIN),
        (1, 20, ALLOC, PARSE, MAIN),
        (2, 30, ALLOC, EVAL, EVAL, EVAL, MAIN),
        (2, 40, EVAL, EVAL, MAIN),
    ]
    samples = [
        made.sample(*stack, pid=pid, period=period, time=SECOND * (index + 10))
        for index, (pid, period, *stack) in enumerate(stacks)
    ]
    return make_trace(made.comm("one"), made.comm("two", pid=2), *samples)


@pytest.fixture(scope="module")
def recorded(perf_events):
    path = SCRATCH / "reported.pmr"
    pmrec("record", "-e", "cpu-clock:u", "-F", 1999, "-g", "-o", path, workload("split.c"), 400)
    return path


def on_terminal(*arguments, columns=100, **environment):
    """What pmrec writes to a terminal of that width."""
    ours, theirs = pty.openpty()
    fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("4H", 40, columns, 0, 0))
    settings = {"TERM": "xterm", "LC_ALL": "C.UTF-8", "NO_COLOR": "", "PMREC_PAGER": ""}
    env = {**os.environ, **settings, **environment}
    process = subprocess.Popen([PMREC, *arguments], stdin=theirs, stdout=theirs, env=env)
    os.close(theirs)
    output = b""
    with open(ours, "rb", buffering=0) as screen, pytest.raises(OSError):
        while True:
            output += screen.read(4096)
    assert process.wait() == 0
    return output.decode().replace("\r\n", "\n")


@pytest.mark.parametrize("flags", [(), ("-Wl,--build-id=none",)], ids=["build-id", "hash"])
def test_shares_are_right_even_after_a_rebuild_or_deletion(perf_events, flags):
    shutil.copy(workload("split.c", *flags), "app")
    pmrec("record", "-e", "cpu-clock:u", "./app", 400)
    found = shares()
    assert found["three_quarters"] == pytest.approx(75, abs=6)
    assert found["one_quarter"] == pytest.approx(25, abs=6)
    shutil.copy(workload("phases.c", *flags), "app")
    assert shares() == found
    assert "no-debug-info" in warning_kinds("--sort", "srcline")
    assert shares(key="srcline")["?? (three_quarters)"] == found["three_quarters"]
    os.remove("app")
    assert shares() == found


def test_rows_are_weighted_by_period(known):
    lines = pmrec("report", "--format", "csv").stdout.splitlines()
    assert lines[0] == "event,samples,period,percent,comm,dso,symbol"
    assert [line.split(",", 1)[1] for line in lines[1:]] == [
        "1,40,40.0000,two,[kernel.kallsyms],eval",
        "1,30,30.0000,two,[kernel.kallsyms],alloc",
        "1,20,20.0000,one,[kernel.kallsyms],alloc",
        "2,10,10.0000,one,[kernel.kallsyms],parse",
    ]
    assert shares(key="pid") == shares(key="tid") == {"1": 30, "2": 70}
    assert shares("--percent-limit", 30) == {"alloc": 50, "eval": 40}
    by_time = report("--sort", "time", "--time-quantum", "2s")
    assert [(row["time"], row["period"]) for row in by_time] == [
        ("10.000000", "10"),
        ("12.000000", "50"),
        ("14.000000", "40"),
    ]


@pytest.mark.parametrize(
    "options, expected",
    [
        ("--comm two", {"alloc": 30, "eval": 40}),
        ("--comms one,t*", {"alloc": 50, "eval": 40, "parse": 10}),
        ("--pid 1 --symbols parse,eval", {"parse": 10}),
        ("--tid 2 --dso [kernel.kallsyms]", {"alloc": 30, "eval": 40}),
        ("--time 11,12", {"alloc": 20, "parse": 5}),
        ("--time +3,", {"alloc": 30, "eval": 40}),
        ("--time 0%-30%", {"parse": 10}),
        ("--time 20%/5", {"eval": 40}),
    ],
)
def test_filters(known, options, expected):
    rows = report("--sort", "symbol", *options.split())
    assert {row["symbol"]: int(row["period"]) for row in rows} == expected


def test_what_a_filtered_share_is_of(known):
    assert shares("--symbol", "eval") == {"eval": 40}
    assert shares("--symbol", "eval", "--percentage", "relative") == {"eval": 100}
    assert shares("--time", "14,") == {"eval": 100}
    assert shares("--time", "14,", "--percentage", "absolute") == {"eval": 40}
    assert "40.00% of all, with --time 14," in pmrec("report", "--time", "14,").stdout


@pytest.mark.parametrize(
    "options, message",
    [
        ("--symbol pars", "--symbol pars matches nothing in the trace; did you mean 'parse'?"),
        ("--comm one,three", "--comm three matches nothing"),
        ("--region none", "--region none matches nothing"),
        ("--comm one --symbol eval", "the filter matches no sample"),
        ("--time 1,2", "runs from 10.000000 to 14.000000"),
    ],
)
def test_a_filter_that_matches_nothing_says_so(known, options, message):
    assert message in pmrec("report", *options.split()).stdout
    assert message in pmrec("report", "--format", "csv", *options.split()).stderr


def totals(*options):
    rows = report("--children", "--sort", "symbol", *options)
    return {row["symbol"]: (int(row["period"]), int(row["total_period"])) for row in rows}


def test_totals_count_recursion_once(known):
    assert totals() == {"main": (0, 100), "eval": (40, 70), "alloc": (50, 50), "parse": (10, 30)}
    assert totals("--symbol", "eval") == {"eval": (40, 70)}
    assert totals("--max-stack", 2)["main"] == (0, 10)


def tree(*options):
    nodes = pmrec_json("report", *options)["events"][0]["tree"]
    return " ".join(f"{n['depth']}:{n.get('symbol') or n['comm']}={n['period']}" for n in nodes)


def test_trees_run_both_ways(known):
    assert tree("-g") == (
        "0:two=70 1:main=70 2:eval=70 3:eval=70 4:eval=30 5:alloc=30 "
        "0:one=30 1:main=30 2:parse=30 3:alloc=20"
    )
    assert tree("-g", "callee,25") == (
        "0:alloc=50 1:eval=30 2:eval=30 3:eval=30 4:main=30 0:eval=40 1:eval=40 2:main=40"
    )
    assert tree("--call-graph=callee", "--max-stack", 1) == "0:alloc=50 0:eval=40 0:parse=10"
    drawn = pmrec("report", "-g", "callee", "--symbol", "alloc").stdout
    assert "  30.00%  |- eval\n  30.00%  |  eval\n" in drawn
    assert "  20.00%  `- parse\n  20.00%     main\n" in drawn


def test_callers_and_callees_of_one_function(known):
    rows = {(row["relation"], row["symbol"]): row["period"] for row in report("--calls", "eval")}
    assert rows == {
        ("total", "eval"): "70",
        ("self", "eval"): "40",
        ("caller", "main"): "70",
        ("caller", "eval"): "70",
        ("callee", "eval"): "70",
        ("callee", "alloc"): "30",
    }
    assert re.search(
        r"called by +30.00% +60.0% .* eval", pmrec("report", "--calls", "alloc").stdout
    )
    assert "did you mean 'eval'?" in pmrec("report", "--calls", "evall", status=1).stderr


def test_inlined_calls_and_lines(recorded):
    assert "spin_ms" not in shares(recorded)
    assert shares(recorded, "--inline")["spin_ms"] > 90
    assert re.search(r":three_quarters=\d+ \d+:spin_ms=", tree("-g", recorded))
    assert "spin_ms" not in tree("-g", "--no-inline", recorded)
    source = (WORKLOADS / "spin.h").read_text().splitlines()
    name, line = next(iter(shares(recorded, key="srcline"))).split(":")
    assert name == "spin.h" and re.search("for|asm", source[int(line) - 1])
    assert shares(recorded, key="srcfile")["spin.h"] > 90
    assert totals(recorded)["main"][1] > 0.9 * totals(recorded)["_start"][1]


def test_cut_stacks_are_marked_and_explained(perf_events):
    pmrec("record", "-e", "cpu-clock:u", "--call-graph", "dwarf,16", workload("split.c"), 100)
    assert re.match(r"0:split=\d+ 1:\[cut stack\]=", tree("-g"))
    assert "deeper than the stack snapshot" in pmrec("report").stdout
    assert pmrec_json("info")["events"][0]["stacks"]["cut_by_snapshot"] > 0
    assert "[cut stack]" in pmrec("script").stdout


def test_a_narrow_terminal_keeps_the_function_readable():
    make_trace(made.comm("only"), made.sample(MAIN), names=["x" * 30])
    assert "x" * 30 in on_terminal("report", columns=80)
    assert " only " in on_terminal("report", columns=120)


def test_a_view_of_what_was_not_recorded_says_so(known):
    assert "record with -b" in pmrec("report", "-b").stdout
    assert "record with -d" in pmrec("report", "--mem-mode").stdout


def test_functions_of_one_name_stay_apart():
    samples = made.sample(PARSE, period=3), made.sample(EVAL), made.sample(ALLOC, period=4)
    make_trace(*samples, names=("main", "init", "init", "other"))
    assert shares() == {"other": 50, f"init@{PARSE - 8:#x}": 37.5, f"init@{EVAL - 8:#x}": 12.5}
    assert len(shares("--symbol", "init")) == 2


def test_traces_merge(known):
    make_trace(made.comm("one"), made.sample(PARSE, period=100), path="other.pmr")
    assert shares(known, "-i", "other.pmr") == {"parse": 55, "alloc": 25, "eval": 20}
    assert pmrec_json("info", known, "other.pmr")["samples"] == 6


def test_the_host_is_a_key(recorded):
    assert shares(recorded, recorded, key="host") == {os.uname().nodename: 100}


def test_a_groups_members_are_columns(perf_events):
    pmrec("record", "-e", "{cpu-clock:u,task-clock:u}:S", "-c", 500000, workload("split.c"), 200)
    text = pmrec("report", "--sort", "symbol").stdout
    assert re.search(r"cpu-clock\S* +task-clock\S* +Ratio", text) and text.count(" samples, ") == 1
    row = pmrec_json("report")["events"][0]["rows"][0]
    assert row["members"][0]["ratio"] == pytest.approx(1, abs=0.2)
    assert "Ratio" not in pmrec("report", "--no-group").stdout
    info = pmrec_json("info")
    assert info["samples"] == info["events"][0]["samples"]
    assert {row["event"] for row in report("--event", "task-clock")} == {info["events"][1]["name"]}


def test_a_wait_is_shown_at_its_origin_and_over_its_time(perf_events):
    def blocked(*options):
        return [int(row["period"]) for row in report("-e", "off-cpu", *options)]

    pmrec("record", "-e", "cpu-clock:u", "--off-cpu", workload("phases.c"), "sleep=250")
    if "are missing" not in (text := pmrec("report").stdout):
        assert re.search(r"Origin +Via\n.* take_a_nap +usleep\n", text)
    steps = blocked("--sort", "time", "--time-quantum", 50)
    assert steps.count(SECOND // 20) >= 4 and sum(steps) == sum(blocked())
    wait = max(pmrec_json("script", "-e", "off-cpu"), key=lambda sample: sample["period"])
    start, end = (f"{(wait['time_ns'] + ns) / SECOND:.9f}" for ns in (10**8, 2 * 10**8))
    part = "--time", f"{start},{end}"
    assert blocked(*part) == [pytest.approx(10**8, abs=100)] == blocked(*part, *part)
    assert [each["period"] for each in pmrec_json("script", "-e", "off-cpu", *part)] == blocked(
        *part
    )
    assert blocked(*part, "--sort", "time", "--time-quantum", "1d") == blocked(*part)


def test_losses_and_missing_names_head_the_report():
    lost = made.side_band(2, struct.pack("<QQ", 0, 3), time=50)
    throttle = made.side_band(5, bytes(24), time=60)
    make_trace(made.mmap("/gone/libx.so"), lost, throttle, made.sample(0x1234, period=9))
    text = pmrec("report").stdout
    assert "3 samples (75.00%) lost" in text and "throttled sampling 1 time" in text
    assert re.search(r"in libx.so, have no function name\n.*/gone/libx.so", text)
    assert warning_kinds() == {"lost", "throttled", "few-samples", "unresolved"}
    assert shares() == {"libx.so+0x234": 100}
    assert pmrec_json("info")["lost"] == 3


def test_a_sound_profile_has_no_warnings(recorded):
    assert warning_kinds(recorded) <= {"missed"}


def test_names_stay_text():
    name = b'=a,"b"<i>\x1b[2J\xff\xe2\x80\xae'
    make_trace(made.comm(b"\x1b]0;x\x07\n"), made.sample(MAIN, MAIN), names=[name])
    for command in "report", "report -g", "report --calls =a*", "script", "diff - trace.pmr":
        result = pmrec(
            *command.split(), input=Path("trace.pmr").read_bytes(), text=False, status=None
        )
        assert result.stdout or result.stderr
        assert not re.search(rb"[^\t\n -~]", result.stdout + result.stderr)
    assert report()[0]["symbol"] == "'" + r'=a,"b"<i>\x1b[2J\xff\xe2\x80\xae'
    decoded = '=a,"b"<i>\x1b[2J\\xff\u202e'
    assert pmrec_json("report")["events"][0]["rows"][0]["symbol"] == decoded
    assert pmrec_json("script")[0]["symbol"] == decoded
    assert "\x1b[2J" not in on_terminal("report")


def test_a_terminal_gets_colour_and_bars(known):
    assert "\x1b[31m40.00%" in on_terminal("report")
    plain = on_terminal("report", NO_COLOR="1")
    assert "\x1b" not in plain and "40.00%  ████ " in plain
    assert "40.00%  #### " in on_terminal("report", NO_COLOR="1", LC_ALL="C")
    assert not re.search("[\x1b█]", pmrec("report").stdout)


@pytest.mark.parametrize("view", ["--children", "-g"])
def test_text_fits_the_terminal_and_only_there_is_cut(view):
    make_trace(made.sample(MAIN, period=2), names=["long" * 80])
    assert max(map(len, on_terminal("report", view, columns=72, NO_COLOR="1").split("\n"))) == 72
    assert "long" * 80 in pmrec("report", view).stdout


def test_the_pager(known):
    assert "paged: " in on_terminal("report", PMREC_PAGER="sed 's/^/paged: /'")
    assert "paged: " not in on_terminal("report", "--no-pager", PMREC_PAGER="sed 's/^/paged: /'")
    assert "eval" in on_terminal("report", PMREC_PAGER="no-such-pager")
    assert on_terminal("script", PMREC_PAGER="true") == ""


@pytest.mark.parametrize("command", ["report", "script", "info", "diff trace.pmr"])
@pytest.mark.parametrize(
    "contents, message",
    [(None, "No such file"), (b"", "empty"), (b"plain text\n" * 9, "neither")],
    ids=["missing", "empty", "foreign"],
)
def test_files_that_are_no_traces(known, command, contents, message):
    if contents is not None:
        Path("bad").write_bytes(contents)
    result = pmrec(*command.split(), "bad", status=1)
    assert "bad" in result.stderr and message in result.stderr and not result.stdout


@pytest.mark.parametrize(
    "options, status, message",
    [
        ("--srot comm", 2, "did you mean '--sort'?"),
        ("--sort symbl", 2, "did you mean 'symbol'?"),
        ("--format xml", 2, "json"),
        ("--pid me", 2, "not a number"),
        ("--time 5,1", 2, "ends before it starts"),
        ("--time soon", 2, "not a range"),
        ("--calls eval --sort comm", 2, "cannot be sorted"),
        ("--event nothing", 1, "its events are: "),
    ],
)
def test_bad_options(known, options, status, message):
    assert message in pmrec("report", *options.split(), status=status).stderr


def test_a_full_output_is_a_failure(known):
    with open("/dev/full", "w") as full:
        assert "cannot write" in pmrec("report", stdout=full, status=1).stderr


@pytest.mark.parametrize("kind", ["incomplete", "damaged"])
def test_a_partly_readable_trace_warns_and_fails_only_verification(recorded, kind):
    assert "Verified" in pmrec("info", "--verify", recorded).stdout
    data = bytearray(recorded.read_bytes())
    data[60] ^= kind == "damaged"
    Path("trace.pmr").write_bytes(data[:-8] if kind == "incomplete" else data)
    assert kind in warning_kinds() and shares() == shares(recorded)
    assert pmrec_json("info")["complete"] is False
    assert "trace.pmr is" in pmrec("info", "--verify", status=1).stderr


def test_info_describes_the_recording(recorded):
    info = json.loads(
        pmrec("info", "--format=json", "-", input=recorded.read_bytes(), text=False).stdout
    )
    (event,) = info["events"]
    assert (event["name"], event["requested"], info["complete"]) == ("cpu-clock:u",) * 2 + (True,)
    assert info["samples"] == event["samples"] == sum(int(r["samples"]) for r in report(recorded))
    assert info["recordings"][0]["end_ns"] - info["recordings"][0]["start_ns"] > 0.39 * SECOND
    assert info["holds"]["symbols"] and not info["holds"]["stack_snapshots"]
    text = pmrec("info", "-v", recorded).stdout
    assert re.search("Holds no +lines, code, source, stack memory", text)
    assert (
        re.search(r"Build ID: (\w+)", run("readelf", "-n", workload("split.c")).stdout)[1] in text
    )
