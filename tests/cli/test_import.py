"""Reading perf.data files: made-up ones with known answers, and those of the real perf."""

import random
import shlex
import shutil
import struct
from pathlib import Path

import pytest

import perf_data as made
from harness import need_root, periods, pmrec, pmrec_json, report, run, shares, workload
from perf_data import KERNEL_TEXT, perf, perf_record, private_home


def totals(*arguments, **options):
    rows = report("--children", "--sort", "symbol", *arguments, **options)
    return {row["symbol"]: float(row["total_percent"]) for row in reversed(rows)}


def perf_periods(path):
    """Samples and their periods, as perf counts them."""
    values = [int(word) for word in perf("script", "-i", path, "-F", "period").stdout.split()]
    return len(values), sum(values)


def own_periods(*arguments, **options):
    (row,) = report("--sort", "host", *arguments, **options)
    return int(row["samples"]), int(row["period"])


@pytest.mark.parametrize("write", [made.write_file, made.write_pipe])
@pytest.mark.parametrize("size", [64, 96, 136, 256])
def test_attrs_of_any_size(write, size):
    path = write(
        made.mmap("/no/such/app"), made.sample(0x1010, period=7), event=made.attr(size=size)
    )
    assert periods("dso", path) == {"app": 7}


@pytest.mark.parametrize(
    "kind, config, name",
    [
        (0, 4, "branches"),
        (1, 2, "page-faults"),
        (3, 0x10002, "LLC-load-misses"),
        (4, 60, "raw 0x3c"),
    ],
)
def test_unnamed_events_get_perfs_names(kind, config, name):
    path = made.write_file(made.sample(0x1010), event=made.attr(kind, config))
    assert [event["name"] for event in pmrec_json("info", path)["events"]] == [name + ":HG"]


def test_mappings_from_before_the_protection_field():
    body = struct.pack("<iiQQQ24x", 1, 1, 0x1000, 0x1000, 0) + made.padded("/no/app")
    path = made.write_file(made.side_band(10, body, misc=made.USER), made.sample(0x1010))
    assert periods("dso", path) == {"app": 1}


def test_deferred_call_chains_are_joined():
    event = bytearray(made.attr())
    event[44] |= 1 << 6
    in_kernel = made.sample(KERNEL_TEXT + 8, 2**64 - 640, 77)
    user_part = made.side_band(22, struct.pack("<4Q", 77, 2, 0x1010, 0x1020), time=200)
    names = made.kernel_mmap(), made.mmap("/no/app"), made.comm("app")
    path = made.write_file(*names, in_kernel, in_kernel, user_part, event=bytes(event))
    folded = pmrec("export", "--format", "folded", path).stdout
    assert folded == f"app;app+0x20;app+0x10;[kernel.kallsyms]+{KERNEL_TEXT + 8:#x} 2\n"


@pytest.mark.parametrize("wrapped", [False, True], ids=["before 6.16", "in raw data"])
def test_perfs_off_cpu_samples_are_waits(wrapped):
    def wait(time, period):
        if not wrapped:
            return made.sample(0x1010, 0x1020, time=time, period=period)
        raw = struct.pack("<II6Q4x", 1, 1, period, 3, 2**64 - 512, 0x1010, 0x1020, 0)
        return made.record(9, struct.pack("<QiiQQI", 0, 9, 9, time, 1, len(raw)) + raw, made.KERNEL)

    fields = (
        made.IP | made.TID | made.TIME | made.PERIOD | (made.RAW if wrapped else made.CALLCHAIN)
    )
    event = made.attr(1, 10, sample_type=fields) + struct.pack("<Q", 5)
    name = made.record(78, struct.pack("<QQ", 2, 5) + made.padded("offcpu-time"))
    records = (
        name,
        made.comm("app"),
        made.mmap("/no/app"),
        wait(100, 30),
        wait(2**64 - 2**32, 12),
    )
    path = made.write_pipe(*records, event=event)
    assert pmrec("export", "--format", "folded", path).stdout == "app;app+0x20;app+0x10 42\n"
    assert {it["time_ns"] for it in pmrec_json("script", "-F", "time", path)} == {100}
    assert "blocked" in pmrec("report", path).stdout
    assert "only the totals are right" in pmrec("report", "--waits", path).stdout


def test_a_32_bit_vdso_is_not_named_after_the_64_bit_one():
    arch = made.record(80, struct.pack("<QI", 6, 12) + b"x86_64".ljust(12, b"\0"))
    path = made.write_pipe(arch, made.mmap("[vdso]"), made.sample(0x1010))
    assert periods("dso", path) == {"[vdso32]": 1}


def test_a_record_may_come_a_round_late():
    path = made.write_file(
        made.mmap("/no/old", time=1),
        made.sample(0x1010, time=10, period=1),
        made.FINISHED_ROUND,
        made.sample(0x1010, time=30, period=2),
        made.FINISHED_ROUND,
        made.mmap("/no/new", time=20),
        made.FINISHED_ROUND,
    )
    assert periods("dso", path) == {"old": 1, "new": 2}


@pytest.mark.parametrize("kind", [81, 83])
def test_compressed_records_straddle_blocks(kind):
    stream = made.zstd_stored(made.comm("app") + b"".join(made.sample(0x1010) for _ in range(50)))
    blocks = [stream[start : start + 101] for start in range(0, len(stream), 101)]
    if kind == 83:
        blocks = [struct.pack("<Q", len(block)) + made.padded(block) for block in blocks]
    path = made.write_file(*(made.record(kind, block) + made.FINISHED_ROUND for block in blocks))
    assert periods("comm", path) == {"app": 50}


def test_expansion_is_bounded():
    # Each block of four bytes is 128 KiB of "P", which reads as the payload of an endless piece.
    start = made.sample(0x1010) + made.record(71, struct.pack("<Q32x", 1 << 40))
    frame = bytearray(made.zstd_stored(start))
    frame[6] &= ~1
    run_of_bytes = (128 << 13 | 2).to_bytes(3, "little") + b"P"
    path = made.write_file(made.record(81, bytes(frame) + run_of_bytes * 1500))
    result = pmrec("export", "--format", "folded", path)
    assert "expands beyond" in result.stderr and result.stdout.endswith(" 1\n")


@pytest.mark.parametrize(
    "content, cause",
    [
        (b"2ELIFREP" + struct.pack(">Q", 104) + bytes(200), "big-endian"),
        (b"PERFFILE" + struct.pack(">Q", 104) + bytes(200), "big-endian"),
        (b"PERFILE2" + struct.pack("<Q", 104), "header"),
        (b"PERFILE2" + struct.pack("<Q", 16), "no event"),
        (b"PERFILE2\x10" + bytes(7) + made.record(64, made.attr(sample_type=1 << 40)), "not know"),
    ],
    ids=["big-endian", "old big-endian", "header", "no event", "future field"],
)
def test_what_cannot_be_read_is_named_and_costs_no_file(content, cause):
    Path("perf.data").write_bytes(content)
    Path("trace.pmr").write_text("earlier")
    assert cause in pmrec("import", status=1).stderr
    assert Path("trace.pmr").read_text() == "earlier"


def test_unfinished_and_cut_files_give_what_they_hold():
    whole = Path(made.write_file(*[made.sample(0x1010)] * 10)).read_bytes()
    Path("killed").write_bytes(whole[:48] + bytes(8) + whole[56:])
    Path("cut").write_bytes(whole[:-5])
    Path("pipe").write_bytes(Path(made.write_pipe(*[made.sample(0x1010)] * 10)).read_bytes()[:-5])
    for path, samples, word in ("killed", 10, "killed"), ("cut", 9, "cut"), ("pipe", 9, "damaged"):
        assert word in pmrec("import", path).stderr
        info = pmrec_json("info")
        assert (info["samples"], info["complete"]) == (samples, False)


def test_damage_never_crashes():
    whole = Path(
        made.write_file(
            made.kernel_mmap(), made.mmap("/no/app"), made.comm("app"), made.sample(0x1010)
        )
    ).read_bytes()
    generator = random.Random(1)
    for _ in range(60):
        damaged = bytearray(whole)
        for _ in range(3):
            damaged[generator.randrange(8, len(whole))] = generator.choice([0, 1, 0x7F, 0xFF])
        Path("perf.data").write_bytes(damaged)
        assert pmrec("export", "-o", "out.data", "perf.data", status=None).returncode in (0, 1)


def test_losses_are_counted_once():
    lost = made.side_band(2, struct.pack("<QQ", 0, 5), time=50)
    total = made.side_band(13, struct.pack("<Q", 5))
    path = made.write_file(made.sample(0x1010), lost, total, event=made.attr(read=16))
    assert pmrec_json("info", path)["lost"] == 5
    pmrec("export", "-o", "again.data", path)
    assert pmrec_json("info", "again.data")["lost"] == 5


def test_kernel_names_come_only_from_the_recorded_kernel():
    identity = bytes(range(1, 21))
    records = made.build_id("[kernel.kallsyms]", identity), made.kernel_mmap()
    path = made.write_pipe(*records, made.sample(KERNEL_TEXT + 0x210))
    (unnamed,) = shares(path, env=private_home())
    assert unnamed.startswith("[kernel.kallsyms]+0x")
    assert "--kallsyms" in pmrec("report", path, env=private_home()).stdout

    assert list(shares("--kallsyms", made.write_kallsyms("one", "two"), path)) == ["two"]
    elsewhere = KERNEL_TEXT + 0x200000
    made.write_kallsyms("one", "two", text=elsewhere)
    refusal = pmrec("report", "--kallsyms", "kallsyms", path, status=1)
    assert "not from the recorded kernel" in refusal.stderr

    # perf's cache has the same build, as it was loaded at an earlier boot.
    cached = f".debug/[kernel.kallsyms]/{identity.hex()}/kallsyms"
    made.write_kallsyms("first", "second", text=elsewhere, path=cached)
    assert list(shares(path, env=private_home())) == ["second"]
    Path(".debug").rename("cache")
    assert list(shares(path, env={"PERF_BUILDID_DIR": "cache"})) == ["second"]

    made.write_kallsyms("third", "fourth", path="folder/kcore_dir/kallsyms")
    Path(path).rename("folder/data")
    assert list(shares("folder")) == ["fourth"]


@pytest.mark.parametrize("mode", [[], ["-z"], ["--threads"]], ids=["plain", "zstd", "folder"])
def test_agrees_with_perf(perf_events, mode):
    perf_record(*mode, workload("split.c"), 100)
    assert own_periods("perf.data") == perf_periods("perf.data")
    assert {"three_quarters", "one_quarter"} <= set(totals("perf.data"))


def test_reads_a_pipe(perf_events):
    piped = perf_record("-o", "-", workload("split.c"), 100, text=False).stdout
    pmrec("import", "-i", "-", input=piped, text=False)
    Path("piped").write_bytes(piped)
    assert own_periods() == perf_periods("piped")


def test_the_vdso_of_a_file_without_build_ids_is_this_machines(perf_events):
    perf_record("-B", "--call-graph", "dwarf", workload("stacks.c"), "short", 100)
    assert any("clock_gettime" in name for name in shares("--dso", "[vdso]", "perf.data"))


def test_import_unwinds_from_perfs_cache_and_keeps_the_names(perf_events):
    shutil.copy(workload("split.c"), "app")
    perf_record("--call-graph", "dwarf", "./app", 150)
    Path("app").unlink()
    shutil.copy(workload("split.c", "-O0"), "app")
    pmrec("import", env=private_home())
    shutil.rmtree(".debug")
    assert Path("trace.pmr").stat().st_size * 20 < Path("perf.data").stat().st_size
    total = totals()
    assert total["_start"] > 80 and total["three_quarters"] > total["one_quarter"] > 0
    assert "three_quarters" not in totals("perf.data", env=private_home())


def test_unwinds_again_when_the_binary_turns_up(perf_events):
    Path("gone").mkdir()
    shutil.copy(workload("split.c"), "gone/app")
    perf_record("-N", "--call-graph", "dwarf", "gone/app", 150)
    Path("gone").rename("found")
    pmrec("import", "--keep-stacks", "-o", "first.pmr", env=private_home())
    assert "main" not in totals("first.pmr")

    pmrec("import", "--debug-dir", "found", "--keep-stacks", "-i", "first.pmr", "-o", "second.pmr")
    shutil.rmtree("found")
    assert totals("second.pmr")["main"] > 80
    assert own_periods("second.pmr") == own_periods("first.pmr")

    # Without the binary its stacks are cut again, but the sampled functions keep their names.
    pmrec("import", "-i", "second.pmr", "-o", "third.pmr")
    assert "three_quarters" in shares("third.pmr") and shares("third.pmr") == shares("second.pmr")
    assert "no stack snapshots" in pmrec("import", "-i", "third.pmr", status=1).stderr


def test_names_the_running_kernel_as_perf_does(perf_events):
    need_root("seeing the kernel's addresses")
    copy = "dd", "if=/dev/zero", "of=/dev/null", "bs=1M", "count=3000"
    perf_record("-N", "-e", "cpu-clock:k", *copy)
    lines = perf("script", "-F", "event,ip,sym").stdout.splitlines()
    theirs = [line.split()[-1] for line in lines if "cpu-clock:k" in line]
    if not theirs or "[unknown]" in theirs:
        pytest.skip("perf cannot name this kernel's functions")
    ours = report("--sort", "symbol", "--event", "cpu-clock:k", "perf.data", env=private_home())
    assert int(ours[0]["samples"]) == max(map(theirs.count, set(theirs)))
    assert ours[0]["symbol"] in run("cat", "/proc/kallsyms").stdout.split()


@pytest.mark.parametrize(
    "stack, warns",
    [
        ((0x1010, 0x77), True),
        ((0x1010, 0x1020, 0x77), False),
        ((KERNEL_TEXT, KERNEL_TEXT + 8), False),
    ],
)
def test_rubbish_for_a_frame_pointer_gets_a_warning(stack, warns):
    data = made.write_file(made.comm("app"), made.mmap("/no/app"), made.sample(*stack))
    assert ("lacks frame pointers" in pmrec("report", "-g", data).stdout) == warns


def test_a_time_filter_needs_times():
    sample = made.record(9, struct.pack("<Qii", 0x1010, 1, 1), made.USER)
    data = made.write_file(sample, event=made.attr(sample_type=made.IP | made.TID))
    assert "without times" in pmrec("report", "--time", "10%-20%", data, status=1).stderr


def test_a_name_with_a_comma_can_be_filtered_by():
    data = made.write_file(made.comm("one, two"), made.sample(0x1010))
    assert [row["comm"] for row in report("--comm", "one, two", data)] == ["one, two"]


def test_the_command_can_be_pasted_into_a_shell():
    words = ["perf", "record", "sh", "-c", "echo it's done", "", "'"]
    texts = [struct.pack("<I", len(made.padded(word))) + made.padded(word) for word in words]
    feature_cmdline = struct.pack("<QI", 11, len(words)) + b"".join(texts)
    path = made.write_pipe(made.record(80, feature_cmdline), made.sample(0x1000))
    assert shlex.split(pmrec_json("info", path)["recordings"][0]["command"]) == words
