"""How fast Intel PT is decoded, on a stream that repeats a single-stepped program's loop."""

import struct
import sys
from pathlib import Path

from measure import elapsed_and_peak, output
from programs import PMREC, SOURCE, perf_report
from table import Row, Rows, bound, compare, figure

sys.path.append(str(SOURCE / "tests"))
import pt_traces
from pt_traces import PSB, TICKS_PER_CRYSTAL_TICK, TSC, Executed, Settings, Tracer, packet

INSTRUCTIONS = 100_000_000
PID = 7
# What the recorder takes from a buffer of 4 MiB at a time, and perf's usual sync period.
PIECE_BYTES, SYNC_BYTES = 1 << 20, 16384
# After this long, every timing packet but TSC is the same again.
CYCLE_TICKS = TICKS_PER_CRYSTAL_TICK << 16


def repeated(loop: list[Executed], tracer: Tracer, count: int) -> tuple[bytes, int]:
    """The tracer's stream, continued by about `count` instructions; and how many those are."""
    rounds = CYCLE_TICKS // len(loop)
    tracer.sync(loop[0].address)
    start, start_time = tracer.synced_at, tracer.time
    tracer.run(loop * rounds).interrupt(loop[0].address)
    tracer.wait_until(start_time + CYCLE_TICKS)
    tracer.enable(loop[0].address)
    stream = tracer.finish()
    marker = packet(PSB) + packet(TSC, 0)[:1]
    end_mark = stream.rindex(packet(TSC, start_time + CYCLE_TICKS))
    places = [i + len(marker) for i in range(start, len(stream)) if stream.startswith(marker, i)]
    cycles = count // (len(loop) * rounds) + 1
    parts = [stream[:start]]
    for number in range(cycles):
        part = bytearray(stream)
        for at in *places, end_mark + 1:
            time = int.from_bytes(part[at : at + 7], "little") + number * CYCLE_TICKS
            part[at : at + 7] = struct.pack("<Q", time)[:7]
        parts.append(bytes(part[start:]))
    return b"".join(parts), cycles * rounds * len(loop)


def write(ran: pt_traces.Run, count: int) -> int:
    """Writes trace.pmr and perf.data, and gives their number of instructions."""
    first, last = ran.entries("one_round")[1::10]
    tracer = Tracer(Settings(sync_bytes=SYNC_BYTES)).run(ran.path[:first])
    stream, instructions = repeated(ran.path[first:last], tracer, count)
    starts = range(0, len(stream), PIECE_BYTES)
    pieces = [pt_traces.piece(stream[at : at + PIECE_BYTES], offset=at) for at in starts]
    pt_traces.write_pt(ran.started(PID), pt_traces.switch(PID, PID, 3), *pieces)
    output([PMREC, "import", "-o", "trace.pmr", "perf.data"])
    return first + instructions


def intel_pt() -> Rows:
    workloads = SOURCE / "tests" / "workloads"
    stepper, program = Path("single_step").absolute(), Path("control_flow").absolute()
    output(["gcc", "-O2", "-D_GNU_SOURCE", workloads / "single_step.c", "-o", stepper])
    output(["g++", "-O2", "-static", workloads / "control_flow.cc", "-o", program])
    ran = pt_traces.step(stepper, program, "plain", "12")
    instructions, option = write(ran, INSTRUCTIONS), "--itrace=i10000ig"
    decoded = output([PMREC, "report", option, "--sort=comm", "--format=csv", "perf.data"])
    if int(decoded.splitlines()[1].split(",")[1]) != instructions // 10000:
        raise SystemExit(f"pmrec did not decode {instructions} instructions:\n{decoded}")

    ours, memory = elapsed_and_peak([PMREC, "report", option, "--children", "-g", "perf.data"])
    theirs, their_memory = elapsed_and_peak(perf_report("perf.data", option))
    title = f"Intel PT, `{option}` of {instructions / 1e6:.0f} million instructions"
    yield compare(title, ours, theirs, "s", 1.5)
    yield compare("the memory for that", memory, their_memory, "MB")
    seconds, _ = elapsed_and_peak([PMREC, "report", "--durations", "trace.pmr"])
    yield Row("the same, `--durations`", figure(seconds, "s"))
    _, before = elapsed_and_peak([PMREC, "report", option, "trace.pmr"])
    write(ran, 10 * INSTRUCTIONS)
    _, after = elapsed_and_peak([PMREC, "report", option, "trace.pmr"])
    yield bound("more memory for ten times the stream", max(after - before, 0), "MB", 10)
