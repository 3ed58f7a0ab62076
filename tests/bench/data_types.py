"""How long --sort type takes, and how much it can name."""

import csv

from measure import Command, elapsed, output
from programs import PMREC, SOURCE, perf_report, record
from table import Row, Rows, compare


def share_of_named(trace: str) -> float:
    text = output([PMREC, "report", "--sort", "type", "--format", "csv", trace])
    rows = csv.DictReader(text.splitlines())
    return sum(float(row["percent"]) for row in rows if row["type"] != "[unknown]")


def data_types() -> Rows:
    output(["gcc", "-O2", "-g", SOURCE / "tests/workloads/chase.c", "-o", "chase"])
    chase: Command = ["./chase", "pointer", "10000000"]
    script = SOURCE / "tests/bench/interpreter.py"
    # Debian's build of CPython with its DWARF in place.
    python: Command = ["python3-dbg", script, "4"]
    for name, workload in ("a pointer chase", chase), ("CPython", python):
        ours, theirs = (record(path, ["-F", "3907"], workload) for path in ("t.pmr", "t.data"))
        seconds = elapsed([PMREC, "report", "--sort", "type", ours])
        their_seconds = elapsed(["timeout", "40", *perf_report(theirs, "--sort", "type")])
        yield compare(f"`--sort type` of {name}", seconds, their_seconds, "s", 5)
        yield Row("its samples that have a type", f"{share_of_named(ours):.1f}%")
