"""An export gives BOLT and llvm-profgen the profile that the original perf.data does."""

import platform
import struct
from pathlib import Path

import pytest

import perf_data
import pt_traces
from harness import need_feature, need_program, pmrec, run, workload
from perf_data import IP, PERIOD, TID, TIME, USER, padded, private_home, record, side_band
from pt_traces import CONDITIONAL, PLAIN, SYSCALL

PID, ROUNDS = 7, 12
BRANCH_STACK, BRANCH_ANY, DEPTH = 1 << 11, 8, 32
MISPREDICTED, PREDICTED = 1, 2


def bolt_profile(program, path, *options):
    """Debian's perf2bolt-19 takes itself for llvm-bolt, since it looks at its own name."""
    perf2bolt = Path(need_program("llvm-bolt-19")).resolve().with_name("perf2bolt")
    run(perf2bolt, program, "-p", path, "-o", "profile.fdata", *options, env=private_home())
    return sorted(Path("profile.fdata").read_text().splitlines())


def clang_profile(program, path):
    options = "--binary", program, "--perfdata", path, "--format", "text", "--output", "profile"
    run(need_program("llvm-profgen-19"), *options, env=private_home())
    return Path("profile").read_text()


@pytest.fixture(scope="module", params=["-pie", "-no-pie"])
def ran(request):
    if platform.machine() != "x86_64":
        pytest.skip("programs are single-stepped only on x86")
    program = workload("sorting.c", "-fPIE", request.param, "-Wl,--emit-relocs,-z,now")
    whole = pt_traces.step(workload("single_step.c"), program, str(ROUNDS))
    return pt_traces.Run(program, whole.path[whole.entries("main")[0] :], whole.mappings)


def write_last_branches(ran):
    """What `perf record -b` writes, with each taken branch in exactly one sample."""
    comm = struct.pack("<ii", PID, PID) + padded(ran.program.name)
    records = [side_band(3, comm, PID, 1, pt_traces.COMM_EXEC)]
    for start, end, offset, path in ran.mappings:
        body = struct.pack("<iiQQQ24xII", PID, PID, start, end - start, offset, 5, 2) + padded(path)
        records.append(side_band(10, body, PID, 2, USER))
    taken = [
        struct.pack("<3Q", address, to, MISPREDICTED if i % 7 == 0 else PREDICTED)
        for i, (address, kind, to, after) in enumerate(ran.path)
        if kind not in (PLAIN, SYSCALL) and not (kind == CONDITIONAL and to == after)
    ]
    for start in range(0, len(taken), DEPTH):
        newest_first = taken[start : start + DEPTH][::-1]
        head = newest_first[0][8:16] + struct.pack("<iiQQQ", PID, PID, 9 + start, 1, len(newest_first))
        records.append(record(9, head + b"".join(newest_first), USER))
    event = bytearray(perf_data.attr(sample_type=IP | TID | TIME | PERIOD | BRANCH_STACK))
    struct.pack_into("<Q", event, 72, BRANCH_ANY)
    return perf_data.write_file(*records, event=bytes(event))


def calls(profile, function):
    """A line has a source and a target, each as a kind, name and offset, and two counts."""
    rows = map(str.split, profile)
    return sum(int(row[7]) for row in rows if row[4].split("/")[0] == function and row[5] == "0")


def test_branch_samples(ran):
    original = write_last_branches(ran)
    pmrec("import", "-o", "trace.pmr", original)
    pmrec("export", "-o", "export.data", "trace.pmr")
    profile = bolt_profile(ran.program, "export.data")
    assert profile == bolt_profile(ran.program, original)
    assert (calls(profile, "fill"), calls(profile, "descend")) == (ROUNDS, 10 * ROUNDS)
    profile = clang_profile(ran.program, "export.data")
    assert profile == clang_profile(ran.program, original) and f" fill:{ROUNDS}" in profile


def test_branches_decoded_from_a_hardware_trace(ran):
    need_feature("libipt")
    stream = pt_traces.Tracer().run(ran.path).finish()
    tasks = ran.started(PID), pt_traces.switch(PID, PID, 3)
    original = pt_traces.write_pt(*tasks, pt_traces.piece(stream))
    pmrec("export", "--itrace=i97il32", "-o", "export.data", original)
    pmrec("export", "-o", "whole.data", original)
    perf_data.perf("inject", "--itrace=i97il32", "--strip", "-i", "whole.data", "-o", "theirs.data")
    profile = bolt_profile(ran.program, "export.data")
    assert profile == bolt_profile(ran.program, "theirs.data") and calls(profile, "fill")
    profile = clang_profile(ran.program, "export.data")
    assert profile == clang_profile(ran.program, "theirs.data") and " fill:" in profile


def test_bolt_takes_a_recording_without_branches(perf_events):
    program = workload("split.c", "-Wl,--emit-relocs")
    pmrec("record", "-e", "cpu-clock:u", program)
    pmrec("export", "-o", "perf.data")
    rows = [line.split() for line in bolt_profile(program, "perf.data", "-nl") if line[0].isdigit()]
    ours = pmrec("script", "-F", "sym").stdout.split()
    assert sum(int(row[3]) for row in rows if row[1].startswith("three_quarters")) == ours.count(
        "three_quarters"
    ) > 0
