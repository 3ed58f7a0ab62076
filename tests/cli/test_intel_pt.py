"""Intel PT: streams made from a single-stepped program, and other projects' real ones."""

import collections
import json
import platform
import random
import re
import shutil
import struct
import subprocess
from pathlib import Path

import pytest

import perf_data
import pt_traces
from harness import SOURCE, need_feature, pmrec, pmrec_json, report, workload
from perf_data import KERNEL_TEXT, perf
from pt_traces import CALL, CONDITIONAL, FAR_BRANCH, JUMP, PLAIN, PTWRITE
from pt_traces import RETURN, START, SYSCALL, TRACED_INTERRUPT, Executed, Settings, Tracer
from pt_traces import FUP, MODE, MODE_TSX, PSB, TIP, TIP_PGD, TIP_PGE, TNT
from pt_traces import addresses, new_thread, packet, piece, switch, write_pt
from tracer_files import side_band

PID = 7
ROUNDS = 20
CALLS = {
    **dict.fromkeys(["one_round", "tail_first", "tail_second", "leaf", "slow"], ROUNDS),
    **dict.fromkeys(["sort_numbers", "set_jump", "after_jump"], ROUNDS),
    **dict.fromkeys(["catcher", "guarded", "thrower", "clean_up", "after_catch"], 3),
    **dict.fromkeys(["signalled", "fault", "after_signal", "read_clock"], 3),
    **{"main": 1, "recurse": ROUNDS * 10 + 100, "jump_out": ROUNDS * 4, "handler": 6},
}


@pytest.fixture(scope="module", autouse=True)
def decoder():
    need_feature("libipt")


@pytest.fixture(scope="module")
def ran():
    if platform.machine() != "x86_64":
        pytest.skip("programs are single-stepped only on x86")
    program = workload("control_flow.cc", "-static-libstdc++", "-static-libgcc")
    return pt_traces.step(workload("single_step.c"), program)


@pytest.fixture(scope="module")
def rounds(ran):
    """The stretch of the path from the first call of one_round() to the last."""
    entries = ran.entries("one_round")
    return ran.path[entries[0] : entries[-1]]


def write(ran, stream, *records, **options):
    return write_pt(ran.started(PID), switch(PID, PID, 3), *records, piece(stream), **options)


def write_path(ran, path=None, **settings):
    chosen = Settings(**settings)
    return write(ran, Tracer(chosen).run(path or ran.path).finish(), settings=chosen)


def listing(*arguments):
    return [line.split() for line in pmrec("script", *arguments).stdout.splitlines()]


def decoded(*arguments):
    listed = pmrec("script", "--itrace=i1i", "-Fip", *arguments).stdout
    return [int(ip, 16) for ip in listed.split()]


def decoded_by_perf(path):
    pmrec("export", "-o", "exported.data", path)
    lines = perf("script", "--itrace=i1i", "-Fip", "-i", "exported.data").stdout.split()
    return [int(ip, 16) for ip in lines]


def same(ours, expected):
    """Compares long lists without pytest's account of how they differ, which would take hours."""
    pairs = enumerate(zip(ours, expected))
    assert next(((i, a, b) for i, (a, b) in pairs if a != b), None) is None
    assert len(ours) == len(expected)


def durations(*arguments):
    rows = report("--durations", "--sort", "symbol", *arguments)
    return {row.pop("symbol"): {key: int(value) for key, value in row.items()} for row in rows}


def counts(*arguments):
    return {name: row["count"] for name, row in durations(*arguments).items() if name in CALLS}


def stacks(*arguments):
    """The set of stacks of each function, outermost first."""
    folded = pmrec("export", "--format", "folded", "--no-inline", *arguments).stdout
    found = collections.defaultdict(set)
    for line in folded.splitlines():
        _, *callers, leaf = line.rsplit(" ", 1)[0].split(";")
        found[leaf].add(";".join(callers))
    return found


def gaps(*arguments):
    lines = pmrec_json("script", "--itrace=e", *arguments)
    return [line["flags"] for line in lines if line["type"] == "sample"]


@pytest.mark.parametrize(
    "settings",
    [{}, {"cyc": True, "sync_bytes": 300}, {"defers": True}, {"noretcomp": True, "mtc": False}],
    ids=str,
)
def test_the_path_comes_back_exactly_as_from_perf(ran, settings):
    path = write_path(ran, **settings)
    same(decoded(path), addresses(ran.path))
    same(decoded_by_perf(path), addresses(ran.path))
    assert gaps(path) == []


def test_a_stream_in_pieces_with_interrupts_everywhere(ran, rounds):
    tracer, chance = Tracer(), random.Random(1)
    for start in range(0, len(rounds), 37):
        tracer.run(rounds[start : start + 37]).interrupt(rounds[start : start + 37][-1].to)
    stream = tracer.finish()
    cuts = sorted({0, len(stream), *(chance.randrange(len(stream) // 8) * 8 for _ in range(40))})
    pieces = [piece(stream[start:end], offset=start) for start, end in zip(cuts, cuts[1:])]
    path = write_pt(ran.started(PID), switch(PID, PID, 3), *pieces)
    same(decoded(path), addresses(rounds))
    assert counts(path)["leaf"] == ROUNDS - 1 and gaps(path) == []


def test_a_plain_report_is_a_profile_with_stacks(ran):
    path = write_path(ran)
    result = pmrec("report", "--children", path)
    assert "warning" not in result.stdout + result.stderr
    rows = {row["symbol"]: row for row in report("--children", "--sort", "symbol", path)}
    start, end = ran.entries("slow")[0], ran.entries("one_round")[1]
    shortest = next(i for i in range(start, end) if ran.path[i].kind == RETURN) - start
    assert int(rows["slow"]["period"]) == pytest.approx(shortest * (18 + 2 * 10), rel=0.03)
    assert int(rows["one_round"]["total_period"]) > int(rows["slow"]["period"])
    assert "[vdso]" in {row["dso"] for row in report("--sort", "dso", "--itrace=i1i", path)}


def test_stacks_follow_tail_calls_longjmp_exceptions_and_signals(ran):
    found = stacks("--itrace=i1ig", write_path(ran))
    [start] = found["main"]
    assert start.startswith("_start;")

    def callers(function):
        return {stack.removeprefix(start + ";") for stack in found[function]}

    # A function that was left by a tail call is on no stack, as with any unwinder.
    assert callers("leaf") == callers("slow") == {"main;one_round"}
    assert callers("after_jump") == {"main;one_round;set_jump"}
    assert callers("clean_up") in ({"main;catcher;guarded.cold"}, {"main;catcher;guarded"})
    assert callers("after_catch") in ({"main;catcher.cold"}, {"main;catcher"})
    assert callers("after_signal") == {"main;signalled"}
    assert callers("read_clock") == {"main"}
    assert "main;signalled;fault" in callers("handler") and len(callers("handler")) == 2
    assert "main" + ";recurse" * 99 in callers("recurse")


def test_durations_count_every_call_and_time_it(ran):
    path = write_path(ran, cyc=True)
    assert counts(path) == CALLS
    rows = durations(path)
    assert rows["compare"]["count"] == len(ran.entries("compare"))
    lengths = []
    for start in ran.entries("slow"):
        lengths.append(next(n for n in range(len(ran.path)) if ran.path[start + n].kind == RETURN))
    # A packet has six branches and the time of the first.
    assert rows["slow"]["total_ns"] == pytest.approx(sum(lengths), rel=0.03)
    assert rows["slow"]["p50_ns"] == pytest.approx(min(lengths), rel=0.06)
    assert rows["slow"]["p99_ns"] == pytest.approx(max(lengths), rel=0.03)
    assert rows["slow"]["max_ns"] == pytest.approx(max(lengths), abs=60)
    assert rows["tail_first"]["total_ns"] >= rows["tail_second"]["total_ns"] > 0
    # Neither outlasts the jump or the exception that ended it.
    assert rows["jump_out"]["max_ns"] < rows["set_jump"]["max_ns"] < rows["slow"]["max_ns"]
    assert rows["thrower"]["total_ns"] < rows["guarded"]["total_ns"] < rows["catcher"]["total_ns"]


@pytest.mark.parametrize(
    "settings, warning", [({}, "timed coarsely"), ({"tsc": False, "mtc": False}, "has no times")]
)
def test_durations_say_how_good_their_clock_is(ran, rounds, settings, warning):
    assert warning in pmrec("report", "--durations", write_path(ran, rounds, **settings)).stdout


def test_a_trace_can_begin_in_the_middle_of_a_stack(ran):
    deepest = ran.entries("recurse")[9]
    path = write_path(ran, ran.path[deepest + 1 :])
    assert "lack their outer callers" in pmrec("report", path).stdout
    found = counts(path)
    assert "main" not in found and found["recurse"] == CALLS["recurse"] - 10
    assert (found["one_round"], found["slow"], found["handler"]) == (ROUNDS - 1, ROUNDS, 6)
    callers = stacks("--itrace=i1ig", path)["slow"]
    assert callers == {"[cut stack];one_round", "[cut stack];main;one_round"}


@pytest.mark.parametrize("letters", ["b", "c", "r", "cr"])
def test_branches_are_those_that_perf_lists(ran, letters):
    path = write_path(ran, ran.path[ran.entries("catcher")[-1] :])
    pmrec("export", "-o", "exported.data", path)
    theirs = perf("script", f"--itrace={letters}", "-Fip,addr", "-i", "exported.data").stdout
    ours = pmrec("script", f"--itrace={letters}", "-Fip,addr", path).stdout
    same(ours.split(), theirs.split())
    assert ours.count("=>") > 100


def test_periods_depths_and_last_branches(ran, rounds):
    path = write_path(ran, rounds)
    lines = listing("--itrace=i1000i", "-Fperiod,ip", path)
    assert lines == [["1000", f"{address:x}"] for address in addresses(rounds)[999::1000]]
    assert listing("--itrace=i1000is3", "-Fperiod,ip", path) == lines[3:]
    for period in "i10us", "i10000ns", "i10000t":
        assert len(listing(f"--itrace={period}", path)) == pytest.approx(len(rounds) / 1e4, abs=2)
    found = stacks("--itrace=i1ig2", path)
    assert {stack.split(";")[-1] for stack in found["after_jump"]} == {"set_jump"}
    assert max(stack.count(";") for each in found.values() for stack in each) == 1

    taken = [e for e in rounds[:999] if e.kind and (e.kind != CONDITIONAL or e.to != e.after)]
    first = listing("--itrace=i1000il4", "-Fbrstack", path)[0]
    assert [b.split("/")[:2] for b in first] == [[hex(e.address), hex(e.to)] for e in taken[:-5:-1]]


@pytest.mark.parametrize(
    "letters, message",
    [
        ("i10x", "needs its unit"),
        ("z", "'z' is not one of the letters"),
        ("s5", "no letter asks for samples"),
        ("l2000", "1 to 1024"),
        ("e-", "takes the flags"),
    ],
)
def test_wrong_letters(letters, message):
    assert message in pmrec("script", f"--itrace={letters}", status=2).stderr


def test_perfs_default_letters_are_taken_and_the_unmet_ones_named(ran, rounds):
    result = pmrec("script", "--itrace=ibxwpe", write_path(ran, rounds[:500]))
    assert "branches:" in result.stdout and "no samples for the letters p, x" in result.stderr


def test_a_trigger_needs_snapshots():
    assert "needs -S" in pmrec("record", "--trigger", "main", "true", status=125).stderr


def test_a_trace_without_a_path_is_told_from_an_empty_one():
    flat = SOURCE / "tests/fixtures/v1/flat.pmr"
    assert "holds no path" in pmrec("report", "--durations", flat, status=1).stderr
    assert "is empty" in pmrec("report", "--durations", write_pt(), status=1).stderr


@pytest.mark.parametrize("mtc", [True, False])
def test_threads_are_followed_across_cpus(ran, rounds, mtc):
    """Two threads take turns on two CPUs, and now and then one stays or comes back."""
    settings, chance, length = Settings(mtc=mtc), random.Random(2), 3001
    tracers, records = [Tracer(settings), Tracer(settings)], [new_thread(PID, 8, 5)]
    expected = {PID: [], 8: []}
    for turn, start in enumerate(range(0, len(rounds), length), 1):
        time, part = START + turn * 10_000, rounds[start : start + length]
        for cpu, tid in enumerate(chance.sample([PID, 8], 2)):
            # The kernel starts the tracer before it writes the record.
            tracers[cpu].wait_until(time)
            tracers[cpu].run(part).interrupt(part[-1].to)
            records += [switch(PID, tid, time + 5, cpu), switch(PID, tid, time + 5000, cpu, True)]
            expected[tid] += [[f"[{cpu:03}]", f"{address:x}"] for address in addresses(part)]
    pieces = [piece(tracer.finish(), cpu) for cpu, tracer in enumerate(tracers)]
    path = write_pt(ran.started(PID), *records, *pieces, settings=settings)
    for tid in PID, 8:
        same(listing("--itrace=i1i", "-Fcpu,ip", "--tid", tid, path), expected[tid])
        rows = durations("--tid", tid, path)
        assert rows["slow"]["count"] == ROUNDS - 1
        # A call lasts while its thread is off the CPU.
        assert rows["slow"]["max_ns"] > 30_000


def test_an_exec_and_a_fork_change_the_code(ran, rounds):
    """Another program has the same addresses first. Then the child has its parent's."""
    other = [mapping._replace(path=str(workload("single_step.c"))) for mapping in ran.mappings]
    records = [pt_traces.Run(Path("first"), [], other).started(PID), switch(PID, PID, 3)]
    records += [ran.started(PID, time=START - 9), switch(PID, PID, 2 * START, out=True)]
    fork = struct.pack("<4iQ", 9, PID, 9, PID, 2 * START - 9)
    records += [side_band(7, fork, PID, 2 * START - 9), switch(9, 9, 3 * START)]
    tracer = Tracer().run(rounds)
    tracer.interrupt(rounds[-1].to)
    tracer.wait_until(3 * START)
    path = write_pt(*records, piece(tracer.run(rounds).finish()))
    rows = report("--durations", "--sort", "pid,comm", "--symbol", "slow", path)
    assert sorted((row["pid"], row["comm"], int(row["count"])) for row in rows) == [
        (str(pid), "control_flow", ROUNDS - 1) for pid in (PID, 9)
    ]


def test_streams_of_threads(ran, rounds):
    settings, parts = Settings(tsc=False, mtc=False), {PID: rounds[:9000], 8: rounds[5000:]}
    pieces = [
        piece(Tracer(settings).run(part).finish(), cpu=-1, tid=tid, stream=tid)
        for tid, part in parts.items()
    ]
    records = [ran.started(PID), new_thread(PID, 8, 5), *pieces]
    path = write_pt(*records, settings=settings, per_cpu=False)
    for tid, part in parts.items():
        ours, expected = decoded("--tid", tid, path), addresses(part)
        # After its last packet, a stream does not tell how far the CPU got.
        same(ours, expected[: len(ours)])
        assert len(ours) > len(expected) - 30


def test_an_overflow_costs_its_stretch_and_the_durations_that_span_it(ran):
    start = ran.entries("slow")[9] + 500
    before, lost, after = ran.path[:start], ran.path[start : start + 100], ran.path[start + 100 :]
    tracer = Tracer(Settings(cyc=True)).run(before)
    tracer.overflow(lost)
    path = write(ran, tracer.run(after).finish(), settings=tracer.settings)
    ours, rest = decoded(path), addresses(after)
    same(ours[-len(rest) :], rest)
    assert len(ours) > len(addresses(ran.path)) - 110
    assert gaps(path) == ["overflow"] and not listing("--itrace=e-o", path)
    text = pmrec("report", "--durations", path).stdout
    assert "1 gap where the CPU's own buffer overflowed" in text
    assert counts(path) == CALLS
    rows, whole = durations(path), durations(write_path(ran, cyc=True))
    assert rows["main"]["total_ns"] == 0
    expected = whole["slow"]["total_ns"] - whole["slow"]["max_ns"]
    assert rows["slow"]["total_ns"] == pytest.approx(expected, rel=0.01)


def test_lost_data_is_resumed_at_the_next_sync_point(ran, rounds):
    stream = Tracer(Settings(sync_bytes=500)).run(rounds).finish()
    truncated = side_band(11, struct.pack("<3Q", 0, 2000, 1), PID, START + 5)
    pieces = [piece(stream[:2000]), piece(stream[3000:], offset=2000)]
    path = write_pt(ran.started(PID), switch(PID, PID, 3), truncated, *pieces)
    assert gaps(path) == ["lost data"]
    assert "1 gap where data was lost" in pmrec("report", path).stdout
    assert len(decoded(path)) == pytest.approx(len(decoded_by_perf(path)), abs=30)


def test_decoding_resumes_after_missing_code_as_early_as_perfs(ran, rounds):
    others = [mapping for mapping in ran.mappings if "libc" not in mapping.path]
    partial = pt_traces.Run(ran.program, rounds, others)
    path = write_path(partial, noretcomp=True)
    ours = decoded(path)
    assert not collections.Counter(ours) - collections.Counter(addresses(rounds))
    assert len(ours) >= len(decoded_by_perf(path)) > len(rounds) / 3
    assert set(gaps(path)) == {"missing code"}
    assert counts(path)["slow"] == ROUNDS - 1


def test_an_address_filter_keeps_the_calls_inside_it(ran, rounds):
    traced = range(min(map(ran.address_of, ["leaf", "compare"])), ran.address_of("jump_out"))
    path = write(ran, Tracer().run_filtered(rounds, traced).finish())
    same(decoded(path), [address for address in addresses(rounds) if address in traced])
    rows = durations(path)
    assert gaps(path) == [] and "one_round" not in rows
    assert (rows["slow"]["count"], rows["recurse"]["count"]) == (ROUNDS - 1, (ROUNDS - 1) * 10)
    assert stacks("--itrace=i1ig", path)["compare"] == {"[cut stack];sort_numbers"}


def test_another_build_is_not_decoded(ran, rounds):
    shutil.copy(ran.program, "program")
    own = next(m for m in ran.mappings if m.path == str(ran.program))
    copy = Path("program").absolute()
    path = write_path(pt_traces.Run(copy, rounds, [own._replace(path=str(copy))]))
    shutil.copy(workload("single_step.c"), "program")
    result = pmrec("report", path)
    assert "the code of program is missing" in result.stdout + result.stderr
    assert decoded(path) == []


def test_snapshots_that_overlap_are_decoded_once(ran, rounds):
    stream = Tracer(Settings(sync_bytes=400)).run(rounds).finish()
    # A snapshot can begin anywhere, but ends with a whole packet.
    ends = [found.start() for found in re.finditer(re.escape(packet(PSB)), stream)]
    spans = [(100, ends[5]), (1000, ends[8]), (5000, ends[16])]
    pieces = [piece(stream[start:end], offset=start) for start, end in spans]
    records = [ran.started(PID), switch(PID, PID, 3)]
    ours = decoded(path := write_pt(*records, *pieces, snapshots=True))
    assert gaps(path) == [] and "gap" not in pmrec("report", path).stdout
    expected = decoded(write_pt(*records, piece(stream[100 : ends[8]])))
    expected += decoded(write_pt(*records, pieces[-1]))
    same(ours, expected)


def test_a_packed_trace_decodes_without_its_binaries(ran):
    moved = [m for m in ran.mappings if m.path.startswith("/")]
    for mapping in moved:
        shutil.copy(mapping.path, ".")
    mappings = [m._replace(path=str(Path(Path(m.path).name).absolute())) for m in moved]
    local = pt_traces.Run(ran.program, ran.path, [*mappings, *set(ran.mappings) - set(moved)])
    pmrec("import", "-o", "trace.pmr", write_path(local))
    views = [["--durations"], ["--children"], ["--sort", "srcline", "--dso", "control_flow"]]
    before = [report(*view, "trace.pmr") for view in views]
    pmrec("pack", "-o", "once.pmr", "trace.pmr")
    for mapping in mappings:
        Path(mapping.path).unlink()
    assert "code of control_flow is missing" in pmrec("report", "trace.pmr").stdout
    pmrec("pack", "-o", "twice.pmr", "once.pmr")
    for packed in "once.pmr", "twice.pmr":
        same(decoded(packed), addresses(ran.path))
        assert [report(*view, packed) for view in views] == before
    assert "sink = sink + 1" in pmrec("annotate", "slow", "once.pmr").stdout


def timeline(path):
    """The events of the export, and each function's callers in it. Calls must nest."""
    pmrec("export", "--format", "chrome", "-o", "calls.json", path)
    events = json.loads(Path("calls.json").read_text())["traceEvents"]
    calls = [event for event in events if event["ph"] == "X"]
    callers, open_calls = collections.defaultdict(collections.Counter), []
    for call in sorted(calls, key=lambda call: (call["ts"], -call["dur"])):
        # As Perfetto reads them.
        start = int(call["ts"] * 1000)
        end = start + int(call["dur"] * 1000)
        open_calls = [outer for outer in open_calls if outer[1] >= start]
        is_exact = call.get("args", {}).get("start_traced", True)
        assert all(outer[0] + is_exact <= start and end < outer[1] for outer in open_calls), call
        callers[call["name"]][open_calls[-1][2] if open_calls else None] += 1
        open_calls.append((start, end, call["name"]))
    return events, callers


def test_the_timeline_nests_every_call(ran):
    events, callers = timeline(write_path(ran))
    assert {"name": "control_flow"} in [event["args"] for event in events if event["ph"] == "M"]
    assert {name: callers[name].total() for name in CALLS} == CALLS
    assert (callers["leaf"], callers["after_catch"]) == ({"tail_second": ROUNDS}, {"catcher": 3})


def test_the_timeline_has_the_callers_that_returns_reveal(ran):
    first, lost = ran.entries("slow")[0] + 9, ran.entries("slow")[9] + 9
    tracer = Tracer().run(ran.path[first:lost])
    tracer.overflow(ran.path[lost : lost + 100])
    _, callers = timeline(write(ran, tracer.run(ran.path[lost + 100 :]).finish()))
    # The gap cuts each in two.
    assert callers["slow"] == {"one_round": ROUNDS + 1}
    assert callers["one_round"] == {"main": ROUNDS + 1}


class Kernel:
    """made_kernel.S, and its part in a path."""

    def __init__(self):
        flags = f"-nostdlib -static -Wl,-N,--build-id,-e_text,-Ttext={KERNEL_TEXT:#x}"
        self.path = workload("made_kernel.S", *flags.split())
        self.at = pt_traces.symbols(self.path)

    def mapped(self):
        name = "[kernel.kallsyms]"
        body = struct.pack("<iiQQQ", -1, 0, KERNEL_TEXT, 0x1000, KERNEL_TEXT)
        body += perf_data.padded(name + "_text")
        mapping = side_band(1, body, -1, 0, misc=perf_data.KERNEL)
        return perf_data.build_id(name, pt_traces.build_id(str(self.path))) + mapping

    def patch(self, time):
        address = self.at["static_branch"]
        jump = struct.pack("<Bi", 0xE9, self.at["unlikely"] - address - 5)
        body = struct.pack("<QHH", address, 5, 5) + b"\x0f\x1f\x44\0\0" + jump + bytes(2)
        return side_band(20, body, PID, time)

    def serve(self, call, value=None):
        at = self.at
        middle = [Executed(at["static_branch"], PLAIN, at["served"])]
        if value is not None:
            middle = [
                Executed(at["static_branch"], JUMP, at["unlikely"]),
                Executed(at["unlikely"], PTWRITE, at["unlikely_end"], value),
                Executed(at["unlikely_end"], JUMP, at["served"]),
            ]
        return [
            Executed(call.address, FAR_BRANCH, at["enter_system_call"]),
            Executed(at["enter_system_call"], CALL, at["serve"], at["leave_system_call"]),
            *middle,
            Executed(at["served"], RETURN, at["leave_system_call"]),
            Executed(at["leave_system_call"], FAR_BRANCH, call.to),
        ]

    def interrupt(self, address):
        handler = self.at["enter_interrupt"]
        entry = Executed(address, TRACED_INTERRUPT, handler)
        return [entry, Executed(handler, FAR_BRANCH, address)]


def test_the_kernel_with_its_interrupts_patches_and_values(ran):
    kernel, steps, values = Kernel(), [], []
    user = ran.path[: ran.entries("catcher")[0]]
    calls = [i for i, executed in enumerate(user) if executed.kind == SYSCALL]
    patched = max(zip(calls, calls[1:]), key=lambda pair: pair[1] - pair[0])
    in_slow = {start + 100 for start in ran.entries("slow")}
    for i, executed in enumerate(user):
        if i == sum(patched) // 2:
            patch = kernel.patch(START + len(steps))
        if executed.kind == SYSCALL and i > patched[0]:
            values.append(2**40 + i)
        steps += kernel.interrupt(executed.address) if i in in_slow else []
        is_call = executed.kind == SYSCALL
        steps += kernel.serve(executed, *values[-1:]) if is_call else [executed]
    tracer = Tracer().run(steps)
    tracer.interrupt(steps[-1].to)
    path = write(ran, tracer.finish(), kernel.mapped(), patch, kernel=True)
    given = ["--vmlinux", kernel.path, path]
    same(decoded(*given), addresses(steps))
    written = [line["addr"] for line in pmrec_json("script", "--itrace=w", *given)]
    assert values and written == [hex(value) for value in values]
    rows = durations(*given)
    assert (rows["serve"]["count"], rows["enter_interrupt"]["count"]) == (len(calls), ROUNDS)
    [callers] = stacks("--itrace=i1ig", *given)["enter_interrupt"]
    assert callers.endswith(";main;one_round;slow")
    assert "lacks the patches made at boot" in pmrec("report", *given).stdout

    pmrec("pack", "-o", "packed.pmr", *given)
    same(decoded("packed.pmr"), addresses(steps))
    assert durations("packed.pmr") == rows
    assert "the code of [kernel.kallsyms] is missing" in pmrec("report", path).stdout
    assert durations(path)["slow"]["count"] == ROUNDS

    # The folder of perf record --kcore.
    Path("folder/kcore_dir").mkdir(parents=True)
    shutil.copy(path, "folder/data")
    shutil.copy(kernel.path, "folder/kcore_dir/kcore")
    names = subprocess.check_output(["nm", "-gn", kernel.path])
    Path("folder/kcore_dir/kallsyms").write_bytes(names)
    same(decoded("folder"), addresses(steps))


def test_threads_change_inside_a_traced_kernel(ran):
    """Two threads take turns at their system calls, on a CPU that is traced throughout."""
    kernel, settings = Kernel(), Settings(cyc=True)
    user = ran.path[: ran.entries("one_round")[0]]
    turns = [[]]
    for executed in user:
        if executed.kind == SYSCALL:
            served = kernel.serve(executed)
            turns[-1] += served[:3]
            turns.append(served[3:])
        else:
            turns[-1].append(executed)
    tracer, records = Tracer(settings).run(turns[0]), [new_thread(PID, 8, 5)]
    tids = [PID] * len(addresses(turns[0]))
    for turn in turns[1:-1]:
        for tid in PID, 8:
            tracer.time += 1000
            records.append(switch(PID, tid, tracer.time))
            tracer.sync(turn[0].address)
            tracer.run(turn)
            tids += [tid] * len(turn)
    tracer.interrupt(turns[-2][-1].to)
    path = write(ran, tracer.finish(), kernel.mapped(), *records, settings=settings, kernel=True)
    given = ["--vmlinux", kernel.path, path]
    ours = [int(tid) for [tid] in listing("--itrace=i1i", "-Ftid", *given)]
    assert gaps(*given) == [] and len(ours) == len(tids)
    # The change is noticed at the end of a step.
    assert sum(a != b for a, b in zip(ours, tids)) <= 2 * 2 * len(turns)
    assert durations("--tid", PID, *given)["serve"]["count"] == len(turns) - 1


def test_a_32_bit_program_whose_transaction_aborts(ran):
    program = workload("narrow_path.S", "-m32", "-nostdlib", "-static", "-Wl,--build-id")
    at, tracer = pt_traces.symbols(program), Tracer(Settings(mtc=False))
    narrow, in_transaction, aborting = 2 << 32, 1 << 32 | MODE_TSX, 2 << 32 | MODE_TSX
    tracer.put(packet(MODE, narrow), tracer.with_address(TIP_PGE, at["_start"]))
    tracer.put(packet(MODE, in_transaction), tracer.with_address(FUP, at["transaction"]))
    tracer.put(packet(MODE, aborting), tracer.with_address(FUP, at["aborted"]))
    tracer.put(tracer.with_address(TIP, at["fallback"]), packet(TNT, 1, 1), packet(TIP_PGD, 0, 0))
    text = pt_traces.Mapping(at["_start"], at["_start"] + 0x1000, 0x1000, str(program))
    path = write(pt_traces.Run(program, [], [text]), tracer.finish(), settings=tracer.settings)
    kinds = [line["flags"] for line in pmrec_json("script", path)]
    assert kinds == ["tr strt", "call", "call", "tx abrt", "return", "syscall"]
    assert decoded(path) == decoded_by_perf(path) and len(decoded(path)) == 7


def test_damaged_streams_end_and_are_warned_of(ran, rounds):
    whole = Tracer(Settings(cyc=True, sync_bytes=500)).run(rounds).finish()
    chance = random.Random(3)
    for view in ["report"], ["report", "--durations"], ["export", "--format", "chrome"], ["script"]:
        stream = bytearray(whole)
        for _ in range(60):
            start = chance.randrange(len(stream))
            stream[start : start + chance.randrange(9)] = chance.randbytes(chance.randrange(9))
        result = pmrec(*view, write(ran, bytes(stream), settings=Settings(cyc=True)))
        assert "does not fit the code" in result.stdout + result.stderr


def test_a_timestamp_that_jumps_is_a_gap(ran, rounds):
    stream = bytearray(Tracer(Settings(mtc=False, sync_bytes=500)).run(rounds).finish())
    stream[stream.index(packet(PSB), 3000) + len(packet(PSB)) + 5] = 1
    path = write(ran, bytes(stream), settings=Settings(mtc=False))
    assert gaps(path) == ["mismatch"] and counts(path)["slow"] == ROUNDS - 1
    same(decoded("--time", "0,1", path)[-5000:], decoded(write_path(ran, rounds))[-5000:])


def test_the_trace_of_a_release():
    trace = SOURCE / "tests/fixtures/v1.1/intel_pt.pmr"
    assert counts(trace)["recurse"] == 30 and durations(trace)["slow"]["max_ns"] > 0
    assert len(decoded(trace)) == 2905 and gaps(trace) == ["overflow"] * 2


def test_real_values_in_aux_samples(corpus):
    lines = listing("--itrace=we", "-Fevent", corpus / "aux/memgaze-ptwrite.data")
    assert lines.count(["ptwrite:"]) == 85_859 and ["trace-errors:"] not in lines


def test_a_real_recording_without_its_binaries_says_which_it_needs(corpus):
    result = pmrec("report", corpus / "perf-data/quipper/perf.data.intel_pt-4.14")
    assert re.search(r"gaps? where the code of ld-\S+ is missing", result.stdout)
    assert "does not fit" not in result.stdout
