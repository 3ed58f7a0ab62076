"""Records heap profiles, and reads them back as amounts by function."""

from collections import Counter, defaultdict
from pathlib import Path

from harness import CLOCK, pmrec, report, workload

KIB = 1024
MIB = 1024 * KIB
HEAP_EVENTS = "alloc-*,live-bytes,peak-bytes"


def heap_program(*flags, **options):
    return workload("heap.c", *flags, **options)


def record_heap(*command, interval=1, output="trace.pmr", **options):
    return pmrec("record", "-q", *CLOCK, f"--heap={interval}", "-o", output, *command, **options)


def amounts(*arguments, key="origin", column="period"):
    """{event: {value of the key: amount}}"""
    found = defaultdict(Counter)
    for row in report("-e", HEAP_EVENTS, "--sort", key, *arguments):
        found[row["event"]][row[key]] += int(row[column])
    return found


def among(counter, names):
    return {name: counter[name] for name in names}


def warnings_of(*arguments):
    return pmrec("report", "--format", "csv", "-e", HEAP_EVENTS, *arguments).stderr


def folded_by_leaf(path):
    """Of heaptrack's folded stacks, whose frames are "function (file)"."""
    found = Counter()
    for line in Path(path).read_text().splitlines():
        stack, amount = line.rsplit(" ", 1)
        found[stack.rstrip(";").split(";")[-1].split(" (")[0]] += int(amount)
    return found
