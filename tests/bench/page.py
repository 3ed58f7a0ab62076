"""How long the web page takes to write, and how large it is."""

import os

from measure import Command, elapsed_and_peak
from programs import CLANG, PMREC, info, record
from table import Row, Rows, bound, figure

SLEEPERS = """
import threading, time
def nap(number):
    for _ in range(3):
        time.sleep(0.5 + number / 5000)
for number in range(1000):
    threading.Thread(target=nap, args=(number,)).start()
"""


def page() -> Rows:
    cases: list[tuple[str, list[str], Command]] = [
        ("clang++", ["-F", "1999", "-g"], CLANG),
        ("1,000 sleeping threads", ["--off-cpu", "-g"], ["python3", "-c", SLEEPERS]),
    ]
    for name, options, workload in cases:
        trace = record("page.pmr", options, workload)
        seconds, memory = elapsed_and_peak([PMREC, "export", "-o", "page.html", trace])
        yield bound(f"web page of {name}, {info(trace)['samples']:,} samples", seconds, "s", 2)
        size = os.path.getsize("page.html") / 1e6
        yield Row("its size, and the memory to write it", f"{figure(size, 'MB')}, {figure(memory, 'MB')}")
