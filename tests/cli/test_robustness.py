"""Damaged and hostile input, and recordings under pressure."""

import fcntl
import os
import random
import re
import resource
import shutil
import signal
import struct
import subprocess
from pathlib import Path

import pytest
import xxhash

import perf_data
from background import Process, Recorder
from harness import (
    CLOCK,
    NOBODY,
    PMREC,
    need_program,
    need_root,
    pmrec,
    pmrec_json,
    report,
    run,
    shares,
    wait_until,
    workload,
)

pytestmark = pytest.mark.usefixtures("perf_events")

FAULTS = ("-e", "page-faults:u", "-c", 1)
NOTICES, FRAMES, STACKS, SYMBOLS, SAMPLES = 2, 9, 10, 12, 15
READERS = [
    ("report",),
    ("report", "-g", "--format", "json"),
    ("script",),
    ("info",),
    ("annotate",),
    ("diff", "trace.pmr"),
    ("pack", "-o", "out", "-i"),
    ("import", "-o", "out", "-i"),
    *(("export", "--format", name, "-o", "out") for name in ("folded", "pprof", "firefox")),
    *(("export", "--format", name, "-o", "out") for name in ("html", "perf")),
]


@pytest.fixture(scope="module")
def recorded(perf_events, tmp_path_factory):
    """The bytes of a trace with stacks, in which each table has several chunks."""
    path = tmp_path_factory.mktemp("recorded") / "trace.pmr"
    steps = ["early=40", "sleep=100", "middle=40", "sleep=100", "late=40"]
    options = ["-g", "-F", 1000, "--flush-interval", 20, "-o", path]
    pmrec("record", *CLOCK, *options, workload("phases.c"), *steps)
    return path.read_bytes()


def chunks(trace):
    """(table, start, end) for each chunk."""
    start = 16
    while start < len(trace):
        table, size = struct.unpack_from("<4xH10xI", trace, start)
        yield table, start, start + 32 + size
        start += 32 + size


def altered(data, place):
    return data[:place] + bytes([data[place] ^ 1 << place % 8]) + data[place + 1 :]


def write(data, path="bad.pmr"):
    Path(path).write_bytes(data)
    return path


def test_every_command_survives_damage_and_tells_of_it(recorded):
    """tests/unit/test_trace.c tries every byte. This tries each kind of place on the commands."""
    write(recorded, "trace.pmr")
    pmrec("info", "--verify")
    first_of_table = {table: (start, end) for table, start, end in reversed([*chunks(recorded)])}
    places = [0, 9, 15]
    for start, end in first_of_table.values():
        places += [start, start + 17, end - 1]
    copies = [copy for place in places for copy in (recorded[:place], altered(recorded, place))]
    for number, copy in enumerate(copies):
        pmrec("info", "--verify", write(copy), status=1)
        reader = READERS[number % len(READERS)]
        result = pmrec(*reader, "bad.pmr", status=None)
        assert result.returncode in (0, 1), reader
        said = result.stdout + result.stderr
        assert result.returncode or re.search("damaged|incomplete|cut short", said), (reader, said)


def test_a_damaged_chunk_costs_only_itself(recorded):
    def counts(trace):
        rows = report("--sort", "symbol", write(trace))
        return {row["symbol"]: int(row["samples"]) for row in rows}

    whole = counts(recorded)
    lost_samples = 0
    for table, _, end in chunks(recorded):
        if table not in (FRAMES, STACKS, SYMBOLS, SAMPLES):
            continue
        left = counts(altered(recorded, end - 1))
        assert all(left.get(name, 0) <= whole[name] for name in ("early", "middle", "late"))
        missing = sum(whole.values()) - sum(left.values())
        assert (missing > 0) == (table == SAMPLES)
        lost_samples += missing
    assert lost_samples == sum(whole.values())


def section_places(program):
    listing = run(need_program("readelf"), "-SW", program).stdout
    found = re.findall(r"\] (\.\S+) +\S+ +\w+ (\w+) (\w+)", listing)
    return {name: (int(offset, 16), int(size, 16)) for name, offset, size in found}


@pytest.mark.parametrize(
    "part",
    ["section headers", ".symtab", ".strtab", ".eh_frame", ".debug_info", ".debug_abbrev"]
    + [".debug_line", ".debug_rnglists"],
)
def test_a_damaged_binary_costs_only_its_own_names(part):
    original = workload("split.c")
    data = bytearray(original.read_bytes())
    headers_start = struct.unpack_from("<Q", data, 0x28)[0]
    places = {"section headers": (headers_start, len(data) - headers_start)}
    start, size = {**places, **section_places(original)}[part]
    generator = random.Random(part)
    for place in generator.sample(range(start, start + size), size // 8):
        data[place] = generator.randrange(256)
    Path(write(data, "damaged")).chmod(0o755)

    pmrec("record", *CLOCK, "-g", "sh", "-c", f"./damaged 30; {workload('phases.c')} early=30")
    rows = report("--sort", "dso,symbol,srcfile")
    assert any(row["dso"] == "damaged" for row in rows)
    assert ("phases", "early", "spin.h") in [(r["dso"], r["symbol"], r["srcfile"]) for r in rows]
    assert "main;early" in pmrec("export", "--format", "folded").stdout
    pmrec("pack")


def varints(*numbers):
    out = bytearray()
    for number in numbers:
        while number > 127:
            out.append(number & 127 | 128)
            number >>= 7
        out.append(number)
    return bytes(out)


def crafted(table, payload, repeats=1):
    def sealed(header):
        return header + struct.pack("<I", xxhash.xxh64_intdigest(header) % 2**32)

    checksum = xxhash.xxh64_intdigest(payload)
    headers = (
        struct.pack("<4sHHIIIQ", b"\xfaPMC", table, 1, sequence, 0, len(payload), checksum)
        for sequence in range(repeats)
    )
    return sealed(b"\x89PMREC\r\n\1\0\0\0") + b"".join(sealed(h) + payload for h in headers)


def within_limits():
    """Keyword arguments that give a command 512 MiB of memory and 20 seconds of CPU time."""
    if re.search(rb"__[at]san_init", PMREC.read_bytes()):
        pytest.skip("sanitizers reserve more address space than the cap allows")

    def set_limits():
        resource.setrlimit(resource.RLIMIT_AS, (512 << 20, 512 << 20))
        resource.setrlimit(resource.RLIMIT_CPU, (20, 20))
        # Each further thread would reserve a stack and a heap of its own.
        os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])

    return {"preexec_fn": set_limits}


BOMBS = {
    "rows in a chunk": lambda: crafted(FRAMES, varints(1, 2**40)),
    "a far id": lambda: crafted(FRAMES, varints(2**31, 1)),
    "a long text": lambda: crafted(NOTICES, varints(0, 1, 1, 8, 0, 2**31, 0, 0)),
    "endless notices": lambda: crafted(NOTICES, varints(0, 65536), repeats=2000),
    "endless samples": lambda: crafted(SAMPLES, varints(0, 65536), repeats=2000),
}


@pytest.mark.parametrize("bomb", BOMBS)
def test_a_trace_beyond_the_limits_is_refused(bomb):
    result = pmrec("report", write(BOMBS[bomb]()), status=1, **within_limits())
    assert "limit" in result.stderr


@pytest.mark.parametrize(
    "arguments, content, cause",
    [
        (("list", "--encode", "{" * 100000), "", "expected an event"),
        (("list", "--encode", ",".join(["cs"] * 20000)), "", "8192"),
        (("stat", "-C", "0-4000000000", "true"), "", "65535"),
        (("stat", "-M", "./file", "true"), "[events]\ncs\n[metrics]\na = " + "(" * 10**5, "deep"),
        (("stat", "-M", "./file", "true"), "[events]\ncs\n" * 10**4, "32"),
        (("stat", "--config", "/dev/zero", "true"), "", "larger"),
    ],
    ids=["nesting", "events", "cpus", "formula", "recipes", "endless file"],
)
def test_text_beyond_the_limits_is_refused(arguments, content, cause):
    Path("file").write_text(content)
    result = pmrec(*arguments, status=None, **within_limits())
    assert result.returncode in (1, 2, 125) and cause in result.stderr, result.stderr[-500:]


def test_the_deepest_stacks_fit_in_every_view():
    frames = range(0x1000, 0x1000 + 8000)
    perf_data.write_file(*(perf_data.sample(*frames[start:]) for start in range(20)))
    os.rename("perf.data", "trace.pmr")
    for reader in READERS:
        if reader != ("annotate",):
            pmrec(*reader, "trace.pmr", stdout=subprocess.DEVNULL, **within_limits())


def test_a_stopped_recorder_holds_up_nothing_and_counts_its_losses():
    steps = ["early=30", "wait", "middle=300", "wait", "late=30"]
    with Recorder(*CLOCK, "-g", "-m", 64, workload("phases.c"), *steps) as recorder:
        recorder.reach_wait()
        recorder.send_signal(signal.SIGSTOP)
        os.waitpid(recorder.pid, os.WUNTRACED)
        recorder.proceed()
        recorder.reach_wait()
        recorder.send_signal(signal.SIGCONT)
        recorder.tell("ping")
        assert "lost" in recorder.finish()
    assert pmrec_json("info", "--verify")["lost"] > 0
    assert {"early", "late"} <= set(shares())


def start_into_small_pipe(*steps):
    """Returns a recorder whose trace soon fills its pipe, and the pipe's other end."""
    reading, writing = os.pipe()
    fcntl.fcntl(writing, fcntl.F_SETPIPE_SZ, 4096)
    options = ["-F", 10000, "--flush-interval", 20, "-o", f"/dev/fd/{writing}"]
    command = [PMREC, "record", *CLOCK, *options, workload("phases.c"), *steps]
    recorder = Process(*command, pass_fds=[writing])
    os.close(writing)
    return recorder, open(reading, "rb")


def test_a_stalled_pipe_holds_up_neither_the_program_nor_the_trace():
    recorder, pipe = start_into_small_pipe("early=400", "wait", "late=30")
    with recorder, pipe:
        recorder.reach_wait()
        recorder.proceed()
        trace = pipe.read()
        recorder.finish()
    assert len(trace) > 4096
    pmrec("info", "--verify", write(trace, "trace.pmr"))
    assert {"early", "late"} <= set(shares())


def test_a_recorder_behind_a_stalled_pipe_can_be_ended():
    recorder, pipe = start_into_small_pipe("early=400", "wait")
    with recorder, pipe:
        recorder.reach_wait()
        wait_until(lambda: recorder.terminate() or recorder.poll() is not None, "its end", 20)


def test_a_closed_pipe_ends_the_recording_with_an_error():
    recorder, pipe = start_into_small_pipe("wait", "early=600000")
    with recorder:
        recorder.reach_wait()
        pipe.close()
        assert "Broken pipe" in recorder.finish(125)


@pytest.mark.parametrize("reader", [("script",), ("report",), ("export", "--format", "firefox")])
def test_readers_end_quietly_at_a_closed_pipe_and_loudly_at_a_full_disk(recorded, reader):
    reading, writing = os.pipe()
    os.close(reading)
    with open(writing, "wb") as closed, open("/dev/full", "wb") as full:
        result = pmrec(*reader, write(recorded), stdout=closed, status=-signal.SIGPIPE)
        assert "error" not in result.stderr
        assert "cannot write" in pmrec(*reader, "bad.pmr", stdout=full, status=1).stderr


def faults_by(key):
    rows = report("--sort", key, "--symbol", "fault_pages")
    return [int(row["samples"]) for row in rows]


def test_a_storm_of_short_processes_keeps_every_name():
    storm = f"seq 400 | xargs -P 8 -I _ {workload('crowd.c')} 1 >/dev/null"
    pmrec("record", *FAULTS, "sh", "-c", storm)
    assert pmrec_json("info", "--verify")["lost"] == 0
    assert faults_by("comm,pid") == [5] * 400


@pytest.mark.parametrize("attached", [False, True])
def test_a_thousand_threads(attached):
    if attached:
        with Process(workload("crowd.c"), 1000) as program:
            program.reach_wait()
            with Recorder(*FAULTS, "-p", program.pid) as recorder:
                recorder.tell("ping")
                program.finish()
                recorder.finish()
    else:
        pmrec("record", *FAULTS, "--call-graph", "fp", workload("crowd.c"), 1000)
    assert faults_by("tid") == [5] * 1000


@pytest.mark.parametrize(
    "command",
    [
        ("record", *CLOCK, "-o", "out", "true"),
        ("record", *CLOCK, "--overwrite", "-o", "out", "true"),
        ("stat", "-e", "cs:u", "-o", "out", "true"),
        ("pack", "-i", "bad.pmr", "-o", "out"),
        ("import", "-i", "perf.data", "-o", "out"),
        ("export", "--format", "perf", "-i", "bad.pmr", "-o", "out"),
    ],
    ids=["record", "overwrite", "stat", "pack", "import", "export"],
)
def test_output_is_private_and_follows_no_planted_link(recorded, command):
    write(recorded)
    perf_data.write_file(perf_data.sample(0x1000))
    Path("victim").write_text("untouched")
    os.symlink("victim", "out")
    os.symlink("absent", "out.old")
    pmrec(*command, umask=0)
    assert Path("victim").read_text() == "untouched" and not Path("absent").exists()
    assert os.lstat("out").st_mode == 0o100600


def test_another_users_fifo_gets_no_trace():
    need_root("giving a file away")
    os.mkfifo("trace.pmr")
    os.chown("trace.pmr", NOBODY, NOBODY)
    assert "another user" in pmrec("record", *CLOCK, "true", status=125, timeout=60).stderr


def test_a_fifo_in_the_place_of_a_binary_blocks_nothing():
    """The recorder is stopped meanwhile, so that the FIFO is all that it can find."""
    shutil.copy(workload("phases.c"), "phases")
    swap = "echo waiting; read _; ./phases early=30; rm phases; mkfifo phases; echo waiting"
    with Recorder(*CLOCK, "sh", "-c", swap) as recorder:
        recorder.reach_wait()
        recorder.send_signal(signal.SIGSTOP)
        os.waitpid(recorder.pid, os.WUNTRACED)
        recorder.proceed()
        recorder.reach_wait()
        recorder.send_signal(signal.SIGCONT)
        recorder.finish()
    assert "phases" in shares(key="dso") and "early" not in shares()
    for reader in READERS:
        assert pmrec(*reader, "trace.pmr", status=None).returncode in (0, 1)
