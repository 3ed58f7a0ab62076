"""How fast Arm's tracers are read. The streams are made from an emulated program's path."""

import csv
import sys
from pathlib import Path

from measure import elapsed_and_peak, output
from programs import PMREC, SOURCE, perf_report
from table import Rows, compare

sys.path.append(str(SOURCE / "tests"))
import arm_traces  # noqa: E402
import etm_traces  # noqa: E402
from perf_data import FINISHED_ROUND  # noqa: E402
from pt_traces import Run  # noqa: E402

INSTRUCTIONS, SPE_SAMPLES = 30_000_000, 1_000_000
# About half of perf's buffer of 4 MiB, in real records of 64 bytes.
SAMPLES_PER_PIECE = 32768
PID = 7


def samples_in(*options: str) -> int:
    table = output([PMREC, "report", *options, "--sort=comm", "--format=csv", "perf.data"])
    return int(next(csv.DictReader(table.splitlines()))["samples"])


def coresight(ran: Run) -> Rows:
    settings = etm_traces.Settings(timestamps=False, sync_bytes=4096)
    first, last = ran.entries("one_round")[1::10]
    loop = ran.path[first:last]
    data = etm_traces.Unit(settings).run(loop * 10).exception(loop[0].address).finish()
    fragment, count = etm_traces.frames([(0x10, data)]), INSTRUCTIONS // (10 * len(loop))
    parts = [(fragment, 0, arm_traces.time_of(10 + number)) for number in range(count)]
    tasks = etm_traces.mapped(ran, PID, "sorting")
    etm_traces.write_etm(tasks, etm_traces.fragments(parts), settings=settings)
    # perf decodes CoreSight only from a file with an index, which an export has.
    output([PMREC, "export", "-o", "perf.data", Path("perf.data").rename("made.data")])
    option = "--itrace=i10000i"
    if samples_in(option) != count * 10 * len(loop) // 10000:
        raise SystemExit("pmrec did not decode the whole of the CoreSight stream")
    ours, _ = elapsed_and_peak([PMREC, "report", option, "perf.data"])
    theirs, _ = elapsed_and_peak(perf_report("perf.data", option))
    title = f"CoreSight, `{option}` of {INSTRUCTIONS / 1e6:.0f} million instructions"
    yield compare(title, ours, theirs, "s")


def spe(ran: Run) -> Rows:
    records = [
        arm_traces.spe(ran.path[tick * 97 % len(ran.path)].address, ticks=100 + tick, context=PID)
        for tick in range(SPE_SAMPLES)
    ]
    tasks = etm_traces.mapped(ran, PID, "sorting") + arm_traces.switch_in(PID)
    stream = b"".join(records)
    size = len(records[0]) * SAMPLES_PER_PIECE
    rounds = [
        arm_traces.piece(stream[start : start + size], offset=start) + FINISHED_ROUND
        for start in range(0, len(stream), size)
    ]
    arm_traces.write_spe(tasks, *rounds)
    if samples_in() != SPE_SAMPLES:
        raise SystemExit("pmrec did not read the whole of the SPE stream")
    ours, memory = elapsed_and_peak([PMREC, "report", "perf.data"])
    theirs, their_memory = elapsed_and_peak(perf_report("perf.data", "--itrace=i1i"))
    yield compare("Arm SPE, a report on a perf.data of a million samples", ours, theirs, "s")
    yield compare("the memory for that", memory, their_memory, "MB")


def arm_tracers() -> Rows:
    program, source = Path("sorting").absolute(), SOURCE / "tests" / "workloads" / "sorting.c"
    output(["aarch64-linux-gnu-gcc", "-O2", "-static", f"-I{SOURCE}", source, "-o", program])
    ran = etm_traces.emulate("/usr/bin/qemu-aarch64", program, "12")
    yield from coresight(ran)
    yield from spe(ran)
