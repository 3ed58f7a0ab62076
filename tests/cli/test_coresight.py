"""CoreSight: streams made from an emulated program, and other projects' real ones."""

import dataclasses
import random
import shutil
import struct
from pathlib import Path

import pytest

import etm_traces
import perf_data
from arm_traces import aux_record, piece, switch_in, time_of
from etm_traces import BASE, COLLISION, RAW, START, TRUNCATED, Settings, Unit
from etm_traces import fragments, frames, mapped, write_etm
from fake_sysfs import encode, make_sysfs
from harness import SOURCE, need_feature, need_program, pmrec, pmrec_json, report, workload
from perf_data import KERNEL, KERNEL_TEXT, padded, perf
from pt_traces import CALL, PLAIN, RETURN, SYSCALL, Executed, addresses, build_id, symbols
from tracer_files import side_band

ROUNDS = 20
CALLS = {"main": 1, "one_round": ROUNDS, "fill": ROUNDS, "check": ROUNDS, "descend": 10 * ROUNDS}
END = time_of(10**7)


@pytest.fixture(scope="module", autouse=True)
def decoder():
    need_feature("opencsd")


@pytest.fixture(scope="module")
def ran():
    program = workload("sorting.c", "-static", compiler="aarch64-linux-gnu-gcc")
    return etm_traces.emulate(need_program("qemu-aarch64"), program, str(ROUNDS))


@pytest.fixture(scope="module")
def rounds(ran):
    """The path of each call of one_round() but the last."""
    entries = ran.entries("one_round")
    return [ran.path[start:end] for start, end in zip(entries, entries[1:])]


def stream(path, settings=Settings(), **options):
    """The packets of a path, which an interrupt ends."""
    return Unit(settings, **options).run(path).exception(path[-1].to).finish()


def trace_id(number, cpu=0):
    return side_band(21, struct.pack("<Q", number), 7, 2000, cpu)


def write(ran, *parts, settings=Settings()):
    """Each part is the packets of one of CPU 0's fragments, and its flags."""
    parts = [
        (data, flags | RAW, END + i) if settings.ete else (frames([(0x10, data)]), flags, END + i)
        for i, (data, flags) in enumerate(parts)
    ]
    tasks = mapped(ran, 7, "sorting") + switch_in(7) + trace_id(0x10)
    return write_etm(tasks, fragments(parts), settings=settings)


def decoded(*arguments):
    return [int(ip, 16) for ip in pmrec("script", "--itrace=i1i", "-Fip", *arguments).stdout.split()]


def same(ours, expected):
    """Compares long lists without pytest's account of how they differ."""
    assert next(((i, a, b) for i, (a, b) in enumerate(zip(ours, expected)) if a != b), None) is None
    assert len(ours) == len(expected)


def durations(*arguments):
    rows = report("--durations", "--sort", "symbol", *arguments)
    return {row.pop("symbol"): {key: int(value) for key, value in row.items()} for row in rows}


def counts(*arguments):
    return {name: row["count"] for name, row in durations(*arguments).items() if name in CALLS}


def gaps(path):
    return [line["flags"] for line in pmrec_json("script", "--itrace=e", path) if "flags" in line]


def instructions(*arguments, key):
    rows = report("--itrace=i1i", "--sort", key, *arguments)
    return {row[key]: int(row["period"]) for row in rows}


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"ete": True, "sync_bytes": 100},
        {"timestamps": False, "return_stack": True},
        {"kernel_time": False, "interleaves": True},
    ],
    ids=str,
)
def test_the_path_comes_back_exactly_as_from_perf(ran, options):
    settings = Settings(**options)
    path = write(ran, (Unit(settings).run(ran.path).finish(), 0), settings=settings)
    same(decoded(path), addresses(ran.path))
    assert gaps(path) == [] and counts(path) == CALLS
    assert pmrec("export", "-o", "exported.data", path).stderr == ""
    theirs = perf("script", "--itrace=i1i", "-Fip", "-i", "exported.data").stdout.split()
    same([int(ip, 16) for ip in theirs], addresses(ran.path))


def test_stacks_and_times(ran):
    path = write(ran, (Unit().run(ran.path).finish(), 0))
    assert "warning" not in pmrec("report", path).stdout
    folded = pmrec("export", "--format", "folded", "--no-inline", path).stdout.splitlines()
    [check] = [line.split()[0] for line in folded if ";check " in line]
    assert check.startswith("sorting;_start;") and check.endswith(";main;one_round;check")
    first = ran.entries("fill")[0]
    length = addresses(ran.path).index(ran.path[first - 1].after, first) - first
    fill = durations(path)["fill"]
    assert fill["total_ns"] == ROUNDS * fill["max_ns"] == ROUNDS * (time_of(length) - time_of(0))


def test_advice_is_that_for_a_decoded_trace(ran, rounds):
    path = write(ran, (stream(sum(rounds, [])), 0))
    assert "not precise" not in pmrec("annotate", "fill", path).stdout
    assert "--itrace=i1000il" in pmrec("report", "-b", path).stdout
    assert "--itrace a shorter period" in pmrec("report", "--itrace=i5000i", path).stdout


def test_timestamps_of_another_counter_give_no_durations(ran):
    settings = Settings(kernel_time=False)
    path = write(ran, (Unit(settings).run(ran.path).finish(), 0), settings=settings)
    assert "only the counts are known" in pmrec("report", "--durations", path).stdout


@pytest.mark.parametrize("timestamps", [True, False])
def test_a_thread_is_interrupted_anywhere_and_moves_between_cpus(ran, timestamps):
    settings, parts = Settings(ete=True, timestamps=timestamps), [[], []]
    for turn, start in enumerate(range(0, len(ran.path), 997)):
        data = stream(ran.path[start : start + 997], settings, time=START + start)
        parts[turn % 3 % 2].append((data, RAW, time_of(START + start + 997)))
    buffers = fragments(parts[1], cpu=1), fragments(parts[0])
    path = write_etm(mapped(ran, 7, "sorting"), *buffers, settings=settings)
    same(decoded(path), addresses(ran.path))
    assert gaps(path) == [] and counts(path) == CALLS


@pytest.mark.parametrize("ids", [(0x10, 0x12), (2, 1)], ids=["fixed", "assigned"])
def test_a_shared_sink_mixes_cpus_and_processes(ran, rounds, ids):
    first, shift = sum(rounds[:8], []), 0x1000000
    second = [Executed(a + shift, k, to + shift, n + shift) for a, k, to, n in sum(rounds[8:], [])]
    streams, chance, runs = [stream(first), stream(second, tid=8)], random.Random(1), []
    while any(streams):
        cpu, size = chance.randrange(2), chance.randrange(1, 30)
        runs.append((ids[cpu], streams[cpu][:size]))
        streams[cpu] = streams[cpu][size:]
    told = [trace_id(ids[cpu], cpu) for cpu in (0, 1)]
    tasks = mapped(ran, 7, "first") + mapped(ran, 8, "second", BASE + shift)
    path = write_etm(tasks, *told * (ids[0] == 2), fragments([(frames(runs), 0, END)], cpu=1))
    assert instructions(path, key="comm") == {"first": len(first), "second": len(second)}
    assert instructions(path, key="cpu") == {"0": len(first), "1": len(second)}
    assert gaps(path) == []


def test_cpus_whose_ids_are_not_told_keep_their_own_times(ran, rounds):
    """So it is in the later files of a rotation."""
    runs = [(1, stream(rounds[0], time=10**6)), (2, stream(rounds[1], tid=8))]
    tasks = mapped(ran, 7, "first") + mapped(ran, 8, "second")
    fill = durations(write_etm(tasks, fragments([(frames(runs), 0, END)])))["fill"]
    assert fill["count"] == 2 and fill["total_ns"] == 2 * fill["max_ns"] > 0


def test_the_context_changes_the_code_in_the_middle_of_a_stream(ran, rounds):
    unit = Unit().run(rounds[0]).exception(rounds[0][-1].to)
    unit.tid, shift = 8, 0x2000
    moved = [Executed(a + shift, k, to + shift, n + shift) for a, k, to, n in rounds[1]]
    data = unit.run(moved).exception(moved[-1].to).finish()
    tasks = mapped(ran, 7, "first") + mapped(ran, 8, "second", BASE + shift)
    path = write_etm(tasks, fragments([(frames([(0x10, data)]), 0, END)]))
    same(decoded(path), addresses(rounds[0] + moved))
    assert instructions(path, key="comm") == {"first": len(rounds[0]), "second": len(moved)}


@pytest.mark.parametrize("options, tid", [({"context": False}, 0), ({}, 0), ({}, 4711)], ids=str)
def test_switches_tell_the_thread_if_the_context_does_not(ran, rounds, options, tid):
    settings = Settings(ete=True, **options)
    parts = [(stream(rounds[n], settings, tid=tid, time=n * 10**4), RAW, END) for n in (1, 2)]
    tasks = mapped(ran, 7, "first") + mapped(ran, 8, "second")
    switches = switch_in(7) + switch_in(8, time_of(2 * 10**4 - 1))
    path = write_etm(tasks, switches, fragments(parts), settings=settings)
    assert instructions(path, key="comm") == {"first": len(rounds[1]), "second": len(rounds[2])}


@pytest.mark.parametrize("ete", [False, True])
def test_the_kernel_is_entered_by_system_calls_and_interrupts(ran, rounds, ete):
    flags = f"-nostdlib -static -Wl,-N,--build-id,-e_text,-Ttext={KERNEL_TEXT:#x}"
    vmlinux = workload("arm_kernel.S", *flags.split(), compiler="aarch64-linux-gnu-gcc")
    vector, serve = symbols(vmlinux)["enter_kernel"], symbols(vmlinux)["serve"]
    inside = [Executed(vector, CALL, serve, vector + 4), Executed(serve, PLAIN, serve + 4)]
    inside += [Executed(serve + 4, RETURN, vector + 4)]
    unit, expected, struck = Unit(Settings(ete=ete)), [], ran.address_of("fill") + 4
    for executed in sum(rounds, []):
        is_call = executed.kind == SYSCALL
        unit.run([executed._replace(kind=PLAIN) if is_call else executed])
        expected.append(executed.address)
        if is_call or executed.to == struck:
            kind = etm_traces.EXCEPTION_CALL if is_call else etm_traces.EXCEPTION_IRQ
            unit.enter_kernel(executed.to, kind, vector)
            unit.run(inside).leave_kernel(executed.to)
            expected += [*addresses(inside), vector + 4]
    name = "[kernel.kallsyms]"
    body = struct.pack("<iiQQQ", -1, 0, KERNEL_TEXT, 0x1000, KERNEL_TEXT) + padded(name + "_text")
    kernel = perf_data.build_id(name, build_id(str(vmlinux))) + side_band(1, body, -1, 0, 0, KERNEL)
    data = fragments([(unit.exception(executed.to).finish(), RAW, END)])
    path = write_etm(mapped(ran, 7, "sorting"), kernel, data, settings=unit.settings)
    same(decoded("--vmlinux", vmlinux, path), expected)
    folded = pmrec("export", "--format", "folded", "--vmlinux", vmlinux, path).stdout.splitlines()
    callers = {line.split(";")[-3] for line in folded if ";serve" in line}
    assert callers == {"fill", "getppid"}


def up_to_a_branch(path):
    while path[-1].kind == PLAIN:
        path = path[:-1]
    return path


def test_an_overflow_is_a_gap(ran, rounds):
    before = up_to_a_branch(rounds[0][:500])
    unit = Unit().run(before).overflow().run(rounds[2]).exception(rounds[2][-1].to)
    path = write(ran, (unit.finish(), 0))
    same(decoded(path), addresses(before + rounds[2]))
    assert len(gaps(path)) == 1 and "overflowed" in pmrec("report", path).stdout


@pytest.mark.parametrize("ete, flags", [(True, (COLLISION, 0)), (False, (0, TRUNCATED))])
def test_a_sink_that_was_full_is_a_gap(ran, rounds, ete, flags):
    settings = Settings(ete=ete)
    streams = stream(rounds[0], settings), stream(rounds[5], settings, time=10**5)
    path = write(ran, *zip(streams, flags), settings=settings)
    same(decoded(path), addresses(rounds[0] + rounds[5]))
    assert "1 gap where data was lost" in pmrec("report", path).stdout


def test_snapshots_may_overlap_and_begin_anywhere(ran, rounds):
    first, second = (frames([(0x10, stream(rounds[n], time=n * 10**4))]) for n in (1, 3))
    data = first[64:160] + first + second
    end, overwrite = len(data) - len(second), 2
    records = aux_record(96, 96, overwrite), aux_record(end, len(first), overwrite)
    pieces = piece(data[:end]), piece(data[160:], offset=160)
    path = write_etm(mapped(ran, 7, "sorting"), *records, *pieces, snapshots=True)
    same(decoded(path), addresses(rounds[1] + rounds[3]))
    assert gaps(path) == []


def test_missing_code_is_counted_and_passed(ran, rounds):
    back = rounds[1][0].address
    away = [Executed(0x7000000 + 8 * n, etm_traces.JUMP, 0x7000008 + 8 * n) for n in range(9)]
    unit = Unit().run(rounds[0]).exception(back).run([*away, Executed(8, RETURN, back)])
    path = write(ran, (unit.run(rounds[1]).exception(rounds[1][-1].to).finish(), 0))
    same(decoded(path), addresses(rounds[0] + rounds[1]))
    assert "1 gap where the code of an unmapped address is missing" in pmrec("report", path).stdout


@pytest.mark.parametrize("ete", [False, True])
def test_damage_ends_at_the_next_sync_point(ran, ete):
    settings, chance = Settings(ete=ete, timestamps=False), random.Random(2)
    data = bytearray(Unit(settings).run(ran.path).finish())
    for _ in range(40):
        at = chance.randrange(len(data) // 2)
        data[at : at + 9] = chance.randbytes(9)
    path = write(ran, (bytes(data), 0), settings=settings)
    same(decoded(path)[-10000:], addresses(ran.path)[-10000:])
    assert "it does not fit the code" in pmrec("report", path).stdout


@pytest.mark.parametrize("ete, speculation", [(False, 0), (True, 0), (False, 30), (True, 30)])
def test_any_order_of_packets_is_survived(ran, ete, speculation):
    settings = Settings(ete=ete, speculation=speculation, return_stack=True)
    path = write(ran, (etm_traces.noise(ran, 1, 300), 0), settings=settings)
    assert "it does not fit the code" in pmrec("report", path).stdout


def test_a_far_address_does_not_become_a_run_of_instructions(ran, rounds):
    unit = Unit().run(up_to_a_branch(rounds[0][:50])).exception(0x7000000)
    unit.sync()
    path = write(ran, (unit.run(rounds[1]).exception(rounds[1][-1].to).finish(), 0))
    same(decoded(path), addresses(up_to_a_branch(rounds[0][:50]) + rounds[1]))
    assert gaps(path) == ["mismatch"]


def test_a_packed_trace_needs_no_binary(ran):
    own = dataclasses.replace(ran, program=Path(shutil.copy(ran.program, Path.cwd())))
    path = write(own, (Unit().run(ran.path).finish(), 0))
    pmrec("pack", "-o", "packed.pmr", path)
    own.program.unlink()
    same(decoded("packed.pmr"), addresses(ran.path))
    assert counts("packed.pmr") == CALLS
    assert "sink++" in pmrec("annotate", "check", "packed.pmr").stdout


def test_older_units_are_refused_by_name():
    etm_traces.write_perf_data("cs_etm", [3, 1, 1, 0, 0x3030303030303030, 0, 0], piece(bytes(16)))
    assert "ETMv3" in pmrec("script", "--itrace=b", "perf.data", status=1).stderr


@pytest.mark.parametrize("name", ["aux/simpleperf-etm.data", "perf-data/simpleperf/perf_etm.data"])
def test_a_real_recording_names_the_code_that_it_lacks(corpus, name):
    assert "the code of etm_test_loop is missing" in pmrec("report", corpus / name).stdout


def test_a_trace_of_release_1_1():
    """Made from arm_path.S, and packed."""
    rows = durations(SOURCE / "tests" / "fixtures" / "v1.1" / "coresight.pmr")
    assert {name: (rows[name]["count"], rows[name]["max_ns"]) for name in ("load", "store")} == {
        "load": (100, 22 * 40),
        "store": (100, 2 * 40),
    }


def test_an_unknown_sink_is_refused_with_the_known_ones():
    files = {"type": 9, "format/sinkid": "config2:0-31", "sinks/tmc_etr0": "0x2c8e4d6b"}
    env = make_sysfs("sys", cs_etm=files)
    assert encode("cs_etm/@tmc_etr0/u", env)[0]["config2"] == 0x2C8E4D6B
    assert "choose: @tmc_etr0" in pmrec("list", "--encode", "cs_etm/@etr/", env=env, status=None).stderr
