"""What users of perf report, script and annotate type, and what their scripts read."""

import csv
import re
import shutil
import unicodedata
from pathlib import Path

import pytest

import profiles
from harness import PMREC, need_program, pmrec, pmrec_json, report, run

pytestmark = pytest.mark.usefixtures("trace")


@pytest.fixture
def trace():
    return profiles.two_threads()


def rows(*options):
    return [line.split() for line in pmrec("report", "-q", *options).stdout.splitlines()]


def test_quiet_prints_only_rows_and_keeps_warnings():
    assert rows("--stdio", "-s", "sym") == [
        ["50.00%", "parse"],
        ["33.33%", "copy"],
        ["16.67%", "store"],
    ]
    result = pmrec("report", "-q", "--comm", "reader,nobody")
    assert "warning" in result.stderr and len(result.stdout.splitlines()) == 2


def test_every_other_line_is_a_comment():
    lines = pmrec("report", "--header", "-n", "--show-total-period", "-s", "comm").stdout.split("\n")
    assert any(line.startswith("# Samples: 800 of event 'cpu-clock") for line in lines)
    assert ["#", "Overhead", "Samples", "Period", "Command"] in map(str.split, lines)
    assert [line.split() for line in lines if line and line[0] != "#"] == [
        ["66.67%", "400", "400000000", "reader"],
        ["33.33%", "400", "200000000", "writer"],
    ]


@pytest.mark.parametrize("command", ["report", "script"])
def test_the_header_comes_before_the_usual_output(command):
    header = pmrec(command, "--header-only").stdout
    assert all(line.startswith("#") for line in header.splitlines())
    assert "# event : name = cpu-clock" in header
    assert pmrec(command, "--header").stdout == header + pmrec(command).stdout
    assert pmrec_json(command, "--header") == pmrec_json(command)


@pytest.mark.parametrize(
    "options, expected",
    [
        ("-F period,sym", "300000000 parse|200000000 copy|100000000 store"),
        ("-F sym,sample", "copy 300|parse 300|store 200"),
        ("-F sample", "800"),
        ("-F sample --hierarchy", "800"),
        ("-F overhead -s comm", "66.67% reader|33.33% writer"),
        ("-F +period -s comm", "66.67% 400000000 reader|33.33% 200000000 writer"),
        ("-F overhead_children,overhead,sym --percent-limit 60", "100.00% 0.00% main|66.67% 0.00% load"),
        ("-s overhead,comm", "66.67% reader|33.33% writer"),
        ("-s sample,sym,comm --comm writer", "50.00% 200 copy writer|50.00% 200 store writer"),
    ],
)
def test_fields(options, expected):
    assert "|".join(map(" ".join, rows(*options.split()))) == expected


def test_sorting_by_overhead_is_the_default():
    assert report("--sort", "overhead") == report()
    assert report("--sort", "+pid") == report("--sort", "comm,dso,symbol,pid")


def test_an_unknown_field_is_refused():
    assert "unknown sort key 'bogus'" in pmrec("report", "-F", "overhead,bogus", status=2).stderr
    assert "--format csv" in pmrec("report", "--threads", "-t,", status=2).stderr


def test_a_separator_in_a_name_splits_no_column():
    profiles.named_stacks([("app", ["f<a,b>"], 100, 1)])
    lines = pmrec("report", "-t,", "-n", "-s", "comm,sym").stdout.splitlines()
    assert lines[-2] == "# Overhead,Samples,Command,Function"
    assert list(csv.reader(lines[-1:])) == [["100.00%", "100", "app", "f<a,b>"]]
    assert pmrec("report", "-t;", "--format", "csv").stdout.startswith("event;samples;period;")


def test_hierarchy():
    text = pmrec("report", "-q", "--hierarchy", "-s", "comm,sym").stdout
    assert [line.strip() for line in text.splitlines()] == [
        "66.67%  reader",
        "50.00%    parse",
        "16.67%    copy",
        "33.33%  writer",
        "16.67%    copy",
        "16.67%    store",
    ]


def test_folded_stacks_go_through_the_usual_awk():
    text = pmrec("report", "--no-children", "-n", "-g", "folded,0,caller,count", "-s", "comm").stdout
    awk = '/^ / { comm = $3 } /^[0-9]/ { print comm ";" $2, $1 }'
    assert sorted(run(need_program("awk"), awk, input=text).stdout.splitlines()) == [
        "reader;main;load;copy 100",
        "reader;main;load;parse 300",
        "writer;main;store 200",
        "writer;main;store;store;copy 200",
    ]


def test_graph_styles():
    assert rows("-g", "folded", "-s", "sym")[:2] == [["50.00%", "parse"], ["50.00%", "main;load;parse"]]
    assert rows("-g", "flat", "--no-children", "-s", "sym")[1:6] == [
        ["50.00%"],
        ["parse"],
        ["load"],
        ["main"],
        [],
    ]
    assert len(rows("-g", "folded,0,1", "-s", "comm")) == 4
    assert ["75.00%", "75.00%", "|-", "parse"] in rows("-g", "fractal")
    assert ["300", "300", "|-", "parse"] in rows("-g", "count")
    assert rows("-G") == rows("-g", "caller") != rows("-g", "callee")


def test_a_file_named_like_a_style_is_a_trace():
    tree = pmrec("report", "-q", "-g").stdout
    shutil.move("trace.pmr", "folded")
    assert pmrec("report", "-q", "-g", "folded").stdout == tree


def test_no_demangle():
    profiles.named_stacks([("app", ["_ZN3app4leafEl"], 100, 1)])
    assert rows("-s", "sym", "--demangle") == [["100.00%", "app::leaf"]]
    assert rows("-s", "sym", "--no-demangle", "-S", "app::leaf") == [["100.00%", "_ZN3app4leafEl"]]
    assert "_ZN3app4leafEl" in pmrec("script", "--no-demangle").stdout


def test_a_function_may_be_named_with_its_parameters():
    profiles.named_stacks([("app", ["_ZN3app4leafEl"], 100, 1)])
    assert report("--calls", "app::leaf(long)") == report("--calls", "app::leaf")
    pmrec("report", "--calls", "app::leaf(int)", status=1)


def test_relative_times():
    def times(*options):
        return pmrec("script", "-f", "-F", "time", "--comm", "writer", *options).stdout.split()[:3]

    assert times("--reltime") == ["0.000000:", "0.001000:", "0.002000:"]
    assert times("--deltatime") == ["0.000000:", "0.001000:", "0.001000:"]
    assert [row["time_ns"] for row in pmrec_json("script", "--reltime")[:2]] == [0, 10**6]


def test_annotate_takes_a_function_with_s():
    program = profiles.build()
    start = profiles.functions(program)["main"]
    path = profiles.samples_at(program, [(start + offset, 1) for offset in range(100)])
    text = pmrec("annotate", "--stdio", "-l", "-s", "main", "-i", path).stdout
    assert re.search(r"^main in checksum", text, re.M)
    hottest, code = text.split("Hottest lines")[1].split(" Code\n")
    assert set(re.findall(r"%.*?(checksum.c:\d+)", code)) == set(re.findall(r"checksum.c:\d+", hottest))
    assert "no samples fell in" in pmrec("annotate", "-s", "absent", "-i", path, status=1).stderr


def columns(text):
    return sum(2 if unicodedata.east_asian_width(character) == "W" else 1 for character in text)


@pytest.mark.parametrize("locale", ["C", "C.UTF-8"])
def test_wide_characters_keep_the_columns(locale):
    profiles.named_stacks([("作業", ["関数の名前"], 100, 2), ("worker", ["plain"], 100, 1)])
    text = pmrec("report", "-s", "comm,sym,dso", env={"LC_ALL": locale}).stdout
    starts = {columns(line.split("[kernel")[0]) for line in text.splitlines() if "[kernel" in line}
    assert len(starts) == 1


@pytest.mark.parametrize("view", ["", "-g", "--calls main"])
def test_a_terminal_shows_the_methods_of_a_long_template(view):
    scope = "_ZN5Table" + "I" + "".join(f"20AVeryLongTypeName{i:03}" for i in range(6)) + "E"
    methods = ["insert", "lookup", "remove"]
    profiles.named_stacks([("app", ["main", f"{scope}6{name}Ev"], 100, 1) for name in methods])
    command = f"stty cols 80; {PMREC} report --no-pager {view}"
    run(need_program("script"), "-qec", command, "screen", env={"NO_COLOR": "1"})
    shown = re.findall(r"^(.*Table<.*\.\.>::(\w+).*?)\r?$", Path("screen").read_text(), re.M)
    assert [name for _, name in shown] == methods and max(len(line) for line, _ in shown) <= 80
