"""Prints the share of its time that a thread does not run, below 30 different Python functions.

It reads the clock in a loop, and adds up the steps that took too long. The result is the median
over short windows, which leaves out what else the machine did now and then.
"""

import statistics
import time

DEPTH = 30
WINDOW_NS = 50_000_000
WINDOWS = 30
LONGEST_STEP_NS = 1000


def paused_share() -> float:
    clock, paused = time.perf_counter_ns, 0
    start = before = clock()
    while before - start < WINDOW_NS:
        now = clock()
        if now - before > LONGEST_STEP_NS:
            paused += now - before
        before = now
    return paused / (before - start)


def level_0() -> None:
    print(statistics.median([paused_share() for _ in range(WINDOWS)]))


for level in range(1, DEPTH):
    exec(f"def level_{level}(): level_{level - 1}()")
globals()[f"level_{DEPTH - 1}"]()
