"""Each format of `pmrec export`, through other people's readers where they are installed."""

import gzip
import json
import os
import re
import shutil
import struct
from collections import Counter, defaultdict
from pathlib import Path

import pytest

import perf_data as made
from binaries import build, survey
from harness import (
    SCRATCH,
    SOURCE,
    need_program,
    pmrec,
    pmrec_json,
    report,
    run,
    wait_until,
    workload,
)
from perf_data import KERNEL_TEXT, perf

HOSTILE = b'a;b"<i>\\\x1b[2J\xff'


@pytest.fixture
def known():
    """Arguments that name a recording in which `rare` has the fewest samples and most weight."""
    main, often, rare = (KERNEL_TEXT + 0x100 * index + 8 for index in (1, 2, 3))
    samples = [made.sample(often, main, time=1_000_000 * (i + 1), period=10) for i in range(3)]
    samples.append(made.sample(rare, main, pid=2, time=9_000_000, period=70))
    names = made.kernel_mmap(), made.comm("one"), made.comm("two", pid=2)
    path = made.write_file(*names, *samples, path="known.data")
    return "--kallsyms", made.write_kallsyms("main", "often", "rare"), path


@pytest.fixture(scope="module")
def recorded(perf_events):
    """A real trace with stacks and inlined calls."""
    path = SCRATCH / "exported.pmr"
    pmrec("record", "-e", "cpu-clock:u", "-F", 1999, "-g", "-o", path, workload("split.c"), 200)
    return path


def self_periods(*arguments):
    periods = Counter()
    for row in report("--sort", "symbol", *arguments):
        periods[row["symbol"]] += int(row["period"])
    return periods


def folded_stacks(*arguments):
    lines = pmrec("export", "--format", "folded", *arguments).stdout.splitlines()
    return {stack: int(weight) for stack, weight in (line.rsplit(" ", 1) for line in lines)}


def take_varint(data):
    value = shift = 0
    for byte in data:
        value |= (byte & 127) << shift
        shift += 7
        if byte < 128:
            return value
    return None


def message(content):
    fields = defaultdict(list)
    data = iter(content)
    while (key := take_varint(data)) is not None:
        value = take_varint(data)
        fields[key >> 3].append(bytes(next(data) for _ in range(value)) if key & 7 else value)
    return fields


def pprof_stacks(*arguments):
    pmrec("export", "-o", "out.pb.gz", *arguments)
    profile = message(gzip.decompress(Path("out.pb.gz").read_bytes()))
    strings = [text.decode() for text in profile[6]]
    functions = {f[1][0]: strings[f[2][0]] for f in map(message, profile[5])}
    locations = {
        location[1][0]: [functions[message(line)[1][0]] for line in location[4]]
        for location in map(message, profile[4])
    }
    stacks = Counter()
    for sample in map(message, profile[2]):
        ids, values = iter(sample[1][0]), iter(sample[2][0])
        names = [name for id in iter(lambda: take_varint(ids), None) for name in locations[id]]
        labels = {strings[it[1][0]]: strings[it[2][0]] for it in map(message, sample[3])}
        _, period = take_varint(values), take_varint(values)
        stacks[";".join([labels["thread"], *reversed(names)])] += period
    return stacks


def firefox_stacks(*arguments):
    pmrec("export", "-o", "out.json", *arguments)
    stacks = Counter()
    for thread in json.loads(Path("out.json").read_text())["threads"]:
        samples, table = thread["samples"], thread["stackTable"]
        assert samples["time"] == sorted(samples["time"])
        for stack, weight in zip(samples["stack"], samples["weight"]):
            names = []
            while stack is not None:
                function = thread["frameTable"]["func"][table["frame"][stack]]
                names.append(thread["stringArray"][thread["funcTable"]["name"][function]])
                stack = table["prefix"][stack]
            period = round(weight * 1e6) if samples["weightType"] == "tracing-ms" else weight
            stacks[";".join([thread["name"], *reversed(names)])] += period
    return stacks


def perf_stacks(*arguments):
    pmrec("export", "-o", "out.data", *arguments)
    return folded_stacks("--kallsyms", "kallsyms", "out.data")


@pytest.mark.parametrize("stacks", [folded_stacks, pprof_stacks, firefox_stacks, perf_stacks])
def test_weights_and_filters(known, stacks):
    assert stacks(*known) == {"one;main;often": 30, "two;main;rare": 70}
    assert stacks("--comm", "one", *known) == {"one;main;often": 30}
    assert stacks("--symbol", "rare", *known) == {"two;main;rare": 70}
    assert stacks("--max-stack", 1, *known) == {"one;often": 30, "two;rare": 70}
    assert stacks("--comm", "nobody", *known) == {}


def test_formats_agree_on_a_real_trace(recorded):
    folded = folded_stacks(recorded)
    assert any(re.search(r"^split;_start;.*;main;three_quarters;spin_ms", it) for it in folded)
    assert not any("spin_ms" in stack for stack in folded_stacks("--no-inline", recorded))
    assert sum(folded.values()) == sum(self_periods(recorded).values())
    assert pprof_stacks(recorded) == folded

    def without_thread(stacks):
        return sum((Counter({it.split(";", 1)[1]: stacks[it]}) for it in stacks), Counter())

    assert without_thread(firefox_stacks(recorded)) == without_thread(folded)


def test_hostile_names_stay_text():
    records = made.kernel_mmap(), made.comm(b"x;y\n 1\xfe"), made.sample(KERNEL_TEXT + 0x108)
    arguments = "--kallsyms", made.write_kallsyms(HOSTILE), made.write_file(*records)
    ((stack, weight),) = folded_stacks(*arguments).items()
    assert stack.count(";") == 1 and stack.isprintable() and weight == 1
    for stacks in pprof_stacks, firefox_stacks:
        (stack,) = stacks(*arguments)
        assert 'a;b"<i>' in stack and "\\xff" in stack


def test_a_folded_line_ends_with_one_number():
    records = made.kernel_mmap(), made.comm("app 1"), made.sample(KERNEL_TEXT + 0x108)
    arguments = "--kallsyms", made.write_kallsyms("stub 12"), made.write_file(*records)
    assert folded_stacks(*arguments) == {"app 1;stub\\x2012": 1}


@pytest.mark.parametrize(
    "name, start",
    [("a.folded", b"one;"), ("a.pprof", b"\x1f\x8b"), ("a.json", b"{"), ("perf.data", b"PERFILE2")],
)
def test_the_name_chooses_the_format(known, name, start):
    pmrec("export", "-o", name, *known)
    assert Path(name).read_bytes().startswith(start)


def test_gz_compresses_any_format(known):
    pmrec("export", "-o", "a.json.gz", *known)
    assert len(json.loads(gzip.decompress(Path("a.json.gz").read_bytes()))["threads"]) == 2


def test_refusals(known):
    assert "--format" in pmrec("export", "-o", "a.xyz", *known, status=2).stderr
    assert "one recording" in pmrec("export", "-o", "a.data", *known, known[-1], status=2).stderr
    assert "no AUX" in pmrec("export", "--format", "aux", "-o", "a", *known, status=1).stderr
    for name in "folded", "pprof", "firefox", "perf":
        pmrec("export", "--format", name, "-o", "/dev/full", *known, status=1)
    assert sorted(os.listdir()) == ["kallsyms", "known.data"]


def test_aux_streams():
    pieces = [(b"a" * 8, 0, 0), (b"b" * 16, 1, 0), (b"c" * (5 << 20), 0, 8)]
    info = made.record(70, struct.pack("<II", 99, 0))
    path = made.write_file(info, *(made.aux_piece(*it) for it in pieces), event=made.attr(kind=9))
    pmrec("export", "-o", "again.data", path)
    assert all(made.aux_piece(*it) in Path("again.data").read_bytes() for it in pieces)

    pmrec("export", "-o", "all/", path)
    assert {file.name: file.read_bytes() for file in Path("all").iterdir()} == {
        "stream0-cpu0.bin": pieces[0][0] + pieces[2][0],
        "stream1-cpu1.bin": pieces[1][0],
    }
    assert "not empty" in pmrec("export", "-o", "all/", path, status=1).stderr
    pmrec("export", "--cpu", 1, "-o", "one/", path)
    assert os.listdir("one") == ["stream1-cpu1.bin"]


@pytest.mark.parametrize("piped", [False, True])
def test_perf_reads_the_same_stacks_and_names(recorded, piped):
    fields = "-F", "period,ip,sym,dso", "--no-inline"
    if piped:
        data = pmrec("export", "--format", "perf", recorded, text=False).stdout
        text = perf("script", "-i", "-", *fields, input=data, text=False).stdout.decode()
    else:
        pmrec("export", "-o", "perf.data", recorded)
        text = perf("script", *fields).stdout
        assert "three_quarters" in perf("report", "--stdio").stdout

    # The two may choose different aliases in the C library, so only the program's are compared.
    own = "main", "three_quarters", "one_quarter"
    theirs, ours = Counter(), Counter()
    for sample in text.strip().split("\n\n"):
        names = re.findall(r"(\w+) \(/", sample)
        theirs[tuple(name for name in reversed(names) if name in own)] += int(sample.split()[0])
    for stack, period in folded_stacks("--no-inline", recorded).items():
        ours[tuple(name for name in stack.split(";")[1:] if name in own)] += period
    assert theirs == ours and ("main", "three_quarters") in theirs


def test_perf_shows_deep_stacks_when_told_as_advised(perf_events):
    pmrec("record", "-e", "cpu-clock:u", "-g", workload("stacks.c"), "recursion", 20)
    advice = re.search(r"--max-stack \d+", pmrec("export", "-o", "perf.data").stderr)[0]
    samples = perf("script", "-F", "ip,sym", "--no-inline", *advice.split()).stdout.split("\n\n")
    deep = [sample for sample in samples if " leaf" in sample]
    assert deep and all(sample.rstrip().endswith(" _start") for sample in deep)


def test_real_pprof_shows_the_same_functions(recorded):
    pprof = (
        [shutil.which("pprof")] if shutil.which("pprof") else [need_program("go"), "tool", "pprof"]
    )
    pmrec("export", "-o", "cpu.pb.gz", recorded)
    every_row = "-nodefraction=0", "-unit=ns"
    top = run(*pprof, "-top", "-noinlines", *every_row, "cpu.pb.gz", env=made.private_home()).stdout
    rows = re.findall(r"^ *(\d+)ns +\S+% +\S+% +\S+ +\S+% +(.*)$", top, re.M)
    assert {name: int(flat) for flat, name in rows} == self_periods(recorded)
    raw = run(*pprof, "-raw", "cpu.pb.gz", env=made.private_home()).stdout
    assert re.search(r"spin_ms \S*spin\.h:\d+", raw) and re.search(r"/split [0-9a-f]{40} ", raw)
    assert "thread:[split]" in raw and f"host:[{os.uname().nodename}]" in raw


def test_firefox_profilers_own_reader(known):
    """The reader is the npm package @firefox-devtools/profiler-cli."""
    reader = SOURCE / "tests/web/node_modules/.bin/profiler-cli"
    need_program("node")
    if not reader.exists():
        pytest.skip("tests/web/install has not been run")
    pmrec("export", "-o", "profile.json.gz", "--comm", "two", *known)

    def ask(*words):
        return run(reader, *words, "--session", "test", env=made.private_home(), status=None).stdout

    # On a busy machine the command gives up before its daemon has loaded the profile.
    ask("load", "profile.json.gz")
    try:
        functions = wait_until(lambda: ask("thread", "functions", "--json"), "the reader", 60)
    finally:
        ask("stop")
    weights = {it["name"]: it["selfSamples"] for it in json.loads(functions)["functions"]}
    assert weights == {"main": 0, "rare": 70}


def test_one_member_of_a_group_keeps_its_event():
    trace = SOURCE / "tests/fixtures/v1/rich.pmr"
    pmrec("export", "-e", "instructions", "-o", "perf.data", trace)
    periods = {it["name"]: it["period"] for it in pmrec_json("info", "perf.data")["events"]}
    assert periods == {"cpu/mem-loads/pp": 0, "instructions": 640_219_382}


def test_a_filter_matches_the_inlined_calls_that_are_exported():
    trace = SOURCE / "tests/fixtures/v1/packed.pmr"
    assert ";add_up;mix " in pmrec("export", "--format=folded", "-S", "mix", trace).stdout


def test_adding_a_time_to_a_count_gets_a_warning():
    folded = "export", "--format=folded", SOURCE / "tests/fixtures/v1/waits.pmr"
    assert "only one is a time" in pmrec(*folded, "-e", "cycles,off-cpu").stderr


def pprof_of(*arguments):
    pmrec("export", "-o", "out.pb.gz", *arguments)
    return message(gzip.decompress(Path("out.pb.gz").read_bytes()))


def one_second_of_a_host(path, uptime_s, date_s):
    samples = [made.sample(KERNEL_TEXT, time=(uptime_s + i) * 10**9) for i in (0, 1)]
    clock_data = struct.pack("<QIIQQ", 29, 1, 1, date_s * 10**9, uptime_s * 10**9)
    return made.write_pipe(*[made.record(80, clock_data)] * bool(date_s), *samples, path=path)


def test_pprof_joins_the_spans_of_hosts_by_the_calendar():
    date = 1_700_000_000
    old = one_second_of_a_host("old.data", 900_000, date + 2)
    young = one_second_of_a_host("young.data", 50, date)
    profile = pprof_of(old, young)
    assert (profile[9], profile[10]) == ([date * 10**9], [3 * 10**9])
    profile = pprof_of(old, one_second_of_a_host("undated.data", 50, 0))
    assert (profile[9], profile[10]) == ([], [10**9])


@pytest.mark.parametrize("packed", [False, True])
def test_pprof_functions_have_their_first_lines(recorded, packed):
    """`go build -pgo` refuses a profile without them."""
    if packed:
        pmrec("pack", "-o", "packed.pmr", recorded)
    profile = pprof_of("packed.pmr" if packed else recorded)
    strings = [text.decode() for text in profile[6]]
    checked = set()
    for function in map(message, profile[5]):
        name = strings[function[2][0]]
        if name in ("main", "three_quarters", "spin_ms") and function[5]:
            source = SOURCE / "tests/workloads" / Path(strings[function[4][0]]).name
            line = source.read_text().splitlines()[function[5][0] - 1]
            assert re.match(rf"\S.* {name}\(.*\)$", line)
            checked.add(name)
    assert checked == {"main", "three_quarters", "spin_ms"}


def firefox_of(*arguments):
    pmrec("export", "-o", "out.json", *arguments)
    return json.loads(Path("out.json").read_text())


@pytest.mark.parametrize("options", [[], ["--no-inline"]])
def test_firefox_has_one_function_for_each_name(options):
    survey(build("inlining.cc", compiler="g++"))
    (thread,) = firefox_of(*options)["threads"]
    table, strings = thread["funcTable"], thread["stringArray"]
    names = [strings[name] for name in table["name"]]
    assert len(names) == len(set(names))
    main = names.index("main")
    assert strings[table["fileName"][main]].endswith("inlining.cc")
    length = len((SOURCE / "tests/workloads/inlining.cc").read_text().splitlines())
    frames = zip(thread["frameTable"]["func"], thread["frameTable"]["line"])
    lines = {line for function, line in frames if function == main and line}
    assert lines and max(lines) <= length


def test_firefox_shows_a_wait_for_as_long_as_it_lasted():
    """The fixture's one wait began at 5.798257602 s, and took 200,562,446 ns."""
    trace = SOURCE / "tests/fixtures/v1/waits.pmr"

    def waited_ms(samples, start_ms, end_ms):
        first = samples["time"][0]
        pairs = zip(samples["time"], samples["weight"])
        return sum(weight for time, weight in pairs if start_ms <= time - first < end_ms)

    profile = firefox_of(trace)
    (index,) = [i for i, it in enumerate(profile["threads"]) if "[off-cpu]" in it["name"]]
    samples = profile["threads"][index]["samples"]
    assert sum(round(weight * 1e6) for weight in samples["weight"]) == 200_562_446
    assert waited_ms(samples, 0, 10) == pytest.approx(10, abs=1.1)
    assert waited_ms(samples, 100, 150) == pytest.approx(50, abs=1.1)
    assert set(samples["threadCPUDelta"]) == {0}
    assert index in profile["meta"]["initialVisibleThreads"]

    parts = "--time", "5.80,5.81", "--time", "5.90,5.92"
    (thread,) = firefox_of("-e", "off-cpu", *parts, trace)["threads"]
    weights = [waited_ms(thread["samples"], *it) for it in [(0, 10), (10, 100), (100, 120)]]
    assert weights == pytest.approx([10, 0, 20], abs=0.01)
