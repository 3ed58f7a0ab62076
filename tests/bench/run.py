"""Measures pmrec beside perf and prints a table: run.py [NAME...]. See docs/performance.md."""

import os
import sys
import tempfile
from collections.abc import Callable

import data_types
import arm
import fleet
import heap
import intel_pt
import page
import peer
import python_frames
import recording
import reporting
import scale
import waits
import unwinding
from table import Rows

USUAL: list[Callable[[], Rows]] = [
    recording.startup,
    recording.interruption,
    recording.overhead,
    recording.flood,
    recording.regions,
    waits.switches,
    python_frames.python_frames,
    heap.heap,
    unwinding.rings,
    unwinding.cores,
    reporting.flat,
    reporting.stacks,
    reporting.long_trace,
    reporting.perf_data,
    page.page,
    data_types.data_types,
    intel_pt.intel_pt,
    arm.arm_tracers,
    scale.memory,
    scale.script,
    fleet.agent,
    fleet.fleet,
]
ON_REQUEST: list[Callable[[], Rows]] = [fleet.fleet_day, recording.soak]


def main(names: list[str]) -> None:
    known = {part.__name__: part for part in [*USUAL, *ON_REQUEST]}
    if unknown := set(names) - set(known):
        sys.exit(f"unknown benchmark {min(unknown)}; there are: {', '.join(known)}")
    print(peer.describe())
    print("\n| measure | pmrec | perf | ratio | target |\n|---|---|---|---|---|")
    with tempfile.TemporaryDirectory(prefix="pmrec-bench-") as folder:
        os.chdir(folder)
        for part in [known[name] for name in names] or USUAL:
            for row in part():
                print(row, flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
