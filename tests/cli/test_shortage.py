"""Every command, short of memory or descriptors or with a failing disk: see tests/shortage.py.

Commands, views, export formats and fixtures are taken from pmrec and from the tree, so that new
ones are swept too.
"""

import io
import os
import re
import resource
import shutil
import struct
from collections import Counter
from pathlib import Path

import pytest
import xxhash

import clickhouse
import fake_sysfs
import format_reader
import perf_data as made
from background import Process
from binaries import build, copy, split_off_debug_file, survey
from fleet_traces import service_trace
from harness import SOURCE, WORKLOADS, need_feature, parse_csv, pmrec, report, run, workload
from profiles import named_stacks
from shortage import Sweep

FIXTURES = sorted((SOURCE / "tests/fixtures").glob("*/*.pmr"))
# What has been failed so far.
TRIED = Counter()


def sweep(*arguments, status=0, **options):
    Sweep(arguments, **options).check(TRIED, status)


def sweep_fixtures(*arguments):
    """Sweeps the command with each fixture that it applies to."""
    copies = [shutil.copy(path, f"{path.parent.name}-{path.name}") for path in FIXTURES]
    usable = [it for it in copies if pmrec(*arguments, it, status=None).returncode == 0]
    for trace in usable:
        sweep(*arguments, trace)
    return usable


def views():
    section = pmrec("report", "--help").stdout.split("Views:\n")[1].split("\n\n")[0]
    return re.findall(r"^  (?:-\w,|   ) (--[\w-]+)(?:\[\S+\])?(?:  |$)", section, re.M)


def export_formats():
    choices = pmrec("export", "--format", "?", status=2).stderr.split("choices are: ")[1]
    return [it for it in re.findall(r"\w+", choices) if it != "aux"]


@pytest.fixture
def stripped():
    """perf.data and trace.pmr for a program whose compressed debug file is in the folder debug."""
    program = copy(build("checksum.c", "-gz"), "checksum")
    split_off_debug_file(program, Path("debug/elsewhere"))
    survey(program, 40)
    return "--debug-dir", "debug"


def test_every_command_is_swept():
    commands = re.findall(r"^  (\w+)  ", pmrec("--help").stdout, re.M)
    assert commands and not [it for it in commands if f"test_{it}" not in globals()]


@pytest.mark.parametrize("view", ["--sort=dso,symbol,srcline", *views()])
def test_report(view):
    if sweep_fixtures("report", view):
        sweep_fixtures("report", view, "--format=json")
    else:
        pytest.fail(f"no fixture suits {view}")


def test_report_of_local_files(stripped):
    sweep("report", "--sort=symbol,srcline", "--inline", "--time=0%-100%", *stripped, "perf.data")


def test_report_of_types(stripped):
    sweep("report", "--sort=type,field", *stripped)
    survey(copy(build("members.c"), "members"), 200)
    sweep("report", "--sort=type,field")


def test_report_of_split_dwarf():
    run("gcc", "-O2", "-g", "-gsplit-dwarf", WORKLOADS / "checksum.c", "-o", "checksum")
    survey(Path("checksum").resolve(), 40)
    sweep("report", "--sort=symbol,srcline", "--inline")


def test_report_of_merged_traces():
    sweep("report", "--format=csv", *FIXTURES)


def test_annotate(stripped):
    sweep("annotate", *stripped, "main")
    sweep("annotate", "-i", SOURCE / "tests/fixtures/v1/packed.pmr")


def test_script(stripped):
    sweep("script", "--inline", "-F", "+srcline", *stripped)
    assert sweep_fixtures("script", "--show-task-events", "--show-mmap-events")
    assert sweep_fixtures("script", "--format=json")


def test_script_of_tracepoints():
    need_feature("traceevent")
    sweep("script", made.write_tracepoints(['"%d", REC->n', '"%d", jiffies'], [(0, 5), (1, 6)]))


def test_info():
    assert sweep_fixtures("info") and sweep_fixtures("info", "--format=json")


@pytest.mark.parametrize("name", export_formats())
def test_export(name, stripped):
    # Only a hardware trace has calls to show.
    if name != "chrome":
        sweep("export", "--format", name, "-o", "out", *stripped)
    assert sweep_fixtures("export", "--format", name, "-o", "out")


def rows_of_trace(outcome):
    """Without memory to compress a column, the writer stores it as it is, which loses nothing."""
    return format_reader.read("trace.pmr"), re.sub(r"[\d.]+ \w?i?B", "", outcome.messages)


def test_import(stripped):
    sweep("import", *stripped, "-i", "perf.data", "-o", "trace.pmr", essence=rows_of_trace)


def test_import_with_a_jit():
    names = Path(f"/tmp/perf-{os.getpid()}.map")
    code = made.mmap("//anon", 0x1000, pid=os.getpid()), made.sample(0x1008, pid=os.getpid())
    made.write_pipe(*code)
    names.write_text("1000 10 compiled\n")
    try:
        assert [row["symbol"] for row in report("perf.data")] == ["compiled"]
        sweep("import", "-i", "perf.data", "-o", "trace.pmr", essence=rows_of_trace)
    finally:
        names.unlink()


def test_import_of_what_perf_recorded():
    made.perf_record("-z", "--call-graph", "dwarf,1024", workload("split.c", "-static"), 5)
    sweep("import", "-i", "perf.data", "-o", "trace.pmr", essence=rows_of_trace)


def test_pack(stripped):
    sweep("pack", *stripped, essence=rows_of_trace)
    pmrec("pack", *stripped)
    Path("checksum").unlink()
    sweep("pack", essence=rows_of_trace)


def test_push(tmp_path):
    """Also the readers of a store. Each push finds it empty, so that it has everything to send."""
    need_feature("curl")
    if not clickhouse.PROGRAM:
        pytest.skip("clickhouse-server is not installed")
    service_trace("trace.pmr", {("a.service", "work"): 3}, labels=["version=1"])
    with clickhouse.Server(tmp_path) as server:
        url = server.url("swept")

        def take_stored(_):
            stored = report("--sort", "label:unit,symbol", url)
            for table in "traces", "samples", "stacks", "frames", "setups":
                server.query(f"TRUNCATE TABLE swept.{table}")
            return stored

        pmrec("push", url)
        sweep("report", "--sort=label:unit,symbol", "--label=version=1", url)
        sweep("info", url)
        take_stored(None)
        sweep("push", "--label=team=x", url, essence=take_stored)
    sweep("diff", "--before=version=1", "--after=since=2026-03-01T12:00:10Z", "trace.pmr")


def twofold_regression(samples):
    for path, count in ("old.pmr", samples), ("new.pmr", 2 * samples):
        named_stacks([("app", ["main", "work"], count, 10**6)], path)
    return "diff", "--fail-above", 10, "old.pmr", "new.pmr"


def test_diff():
    sweep(*twofold_regression(2000), "-o", "page.html", status=1)


def break_samples(path):
    """Gives a column of the samples an unknown transform, under checksums that are right."""
    data = bytearray(Path(path).read_bytes())
    (number,) = [n for n, (name, _) in format_reader.tables().items() if name == "samples"]
    payload = next(it for table, *_, it in format_reader.chunks(bytes(data)) if table == number)
    start = data.index(payload)
    source = io.BytesIO(payload)
    # The first id and the count of rows; then the first column's number and size.
    for _ in range(4):
        format_reader.varint(source)
    data[start + source.tell()] = 0xFF
    checksum = xxhash.xxh64_intdigest(bytes(data[start : start + len(payload)]))
    struct.pack_into("<Q", data, start - 12, checksum)
    seal = xxhash.xxh64_intdigest(bytes(data[start - 32 : start - 4])) % 2**32
    struct.pack_into("<I", data, start - 4, seal)
    Path(path).write_bytes(data)


def test_a_gate_fails_on_samples_that_cannot_be_decoded():
    *gate, old, new = twofold_regression(2000)
    break_samples(new)
    assert "could not be decoded" in pmrec("report", new).stdout
    assert "needs whole traces" in pmrec(*gate, "--runs", 1, old, old, new, status=1).stderr


def test_a_gate_fails_on_records_that_cannot_be_decoded():
    samples = [made.sample(made.KERNEL_TEXT, time=time) for time in range(1, 2000)]
    whole = made.write_pipe(*samples, path="whole.data")
    cut = made.write_pipe(*samples, *[made.record(9, bytes(8))] * 2000, path="cut.data")
    pmrec("diff", "--fail-above", 10, whole, whole)
    assert "needs whole traces" in pmrec("diff", "--fail-above", 10, whole, cut, status=1).stderr


def test_a_gate_never_passes_under_a_real_limit():
    gate = twofold_regression(20000)
    verdicts = set()
    for kib in range(4000, 30000, 200):

        def limit():
            resource.setrlimit(resource.RLIMIT_AS, (kib * 1024, kib * 1024))

        result = pmrec(*gate, preexec_fn=limit, status=None)
        assert result.returncode != 0, kib
        verdicts.update(re.findall("is slower|out of memory", result.stderr))
    assert verdicts == {"is slower", "out of memory"}


def test_list():
    env = fake_sysfs.hybrid()
    sweep("list", env=env)
    sweep("list", "--encode", "cycles,cpu_core/cpu-cycles/,cpu_atom/event=0x3c/u", env=env)


def test_sysinfo(perf_events):
    def without_numbers(outcome):
        return re.sub(rb"[\d.,]+", b"0", outcome.output), outcome.messages

    sweep("sysinfo", "software", essence=without_numbers)


def test_stat(perf_events):
    def counted(outcome):
        rows = parse_csv(Path("out.csv").read_text())
        return [(row["event"], bool(row["value"])) for row in rows], outcome.messages

    events = "-e", "page-faults:u,software/config=1/u", "-M", "os"
    sweep("stat", *events, "--format=csv", "-o", "out.csv", "true", essence=counted)


def test_stat_of_saved_counts():
    Path("vendor").mkdir()
    metric = '{"MetricName": "m", "MetricExpr": "a / b", "MetricThreshold": "m > 1"}'
    Path("vendor/metrics.json").write_text(f"[{metric}]")
    names = "fe-bound", "bad-spec", "be-bound", "retiring"
    Path("counts.csv").write_text("event,value\na,2\nb,1\n" + "".join(f"topdown-{n},1\n" for n in names))
    env = {"PMREC_EVENTS_DIR": "vendor"}
    sweep("stat", "--input", "counts.csv", "--topdown", "-M", "m,ipc", "-o", "-", env=env)


def steady(messages):
    """By chance, a fault on a new page of the stack comes without a snapshot of it."""
    return re.sub(".* mostly for being too deep\n", "", messages)


def test_record(perf_events):
    def functions(outcome):
        rows = report("--sort", "dso,symbol", "--children", "-i", "trace.pmr")
        return {row["symbol"] for row in rows} >= {"_start", "main"}, steady(outcome.messages)

    faults = "-e", "page-faults:u", "-c", 1, "-g", "-q"
    program = workload("faults.c", "-static")
    sweep("record", *faults, program, 1, essence=functions, leaves_files=True)


def test_record_of_data(perf_events):
    def writers(outcome):
        return report("--sort", "symbol", "-i", "trace.pmr"), steady(outcome.messages)

    watch = "-q", "-e", "mem:shop::counters:w:u"
    sweep("record", *watch, workload("watched.cc", "-static-pie"), essence=writers, leaves_files=True)


def test_record_of_the_heap(perf_events):
    def warnings(outcome):
        return "linked statically" in pmrec("report").stdout, steady(outcome.messages)

    heap = "-q", "-e", "page-faults:u", "--heap"
    sweep("record", *heap, workload("heap.c", "-static"), "spike", 1, essence=warnings, leaves_files=True)


def test_record_of_a_running_process(perf_events):
    def tasks(outcome):
        shown = pmrec("script", "--show-task-events", "--show-mmap-events", "-F", "comm").stdout
        return re.sub(r"\d", "", shown), outcome.messages

    with Process(workload("phases.c", "-static"), "wait") as program:
        program.reach_wait()
        attach = "-e", "page-faults:u", "-q", "--duration", "1ms", "-p", program.pid
        sweep("record", *attach, essence=tasks, leaves_files=True)


def test_top(perf_events):
    need_feature("ncurses")
    options = {"essence": lambda outcome: True, "env": {"TERM": "vt100"}, "keys": b"q"}
    sweep("top", "-e", "page-faults:u", "true", **options)
    sweep("report", "--tui", SOURCE / "tests/fixtures/v1/packed.pmr", **options)
