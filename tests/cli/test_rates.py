"""Sampling rates that must not lock on to programs that are paced by a clock."""

import re

import pytest

from harness import CLOCK, pmrec, pmrec_json, shares, workload

pytestmark = pytest.mark.usefixtures("perf_events")

LOOPS_MS = [1, 2, 4, 10, 1000 / 60]


def worst_error(rate_hz, loop_ms, seconds=0.5):
    """How many points a quarter of the loop can be off, for an undisturbed thread."""
    moments = [i * 1000 / rate_hz / loop_ms for i in range(int(rate_hz * seconds))]
    starts = [step / 97 for step in range(97)]
    hits = [sum((moment + start) % 1 < 0.25 for moment in moments) for start in starts]
    return max(abs(100 * hit / len(moments) - 25) for hit in hits)


def recorded_rate(*options):
    pmrec("record", *CLOCK, *options, "true")
    return pmrec_json("info")["events"][0]["sample_freq"]


@pytest.mark.parametrize("options", [[], ["-g"]])
def test_the_default_rates_spread_over_the_common_loops(options):
    """Preemption hides the fault from a run on a loaded machine, so this works it out."""
    rate_hz = recorded_rate(*options)
    assert max(worst_error(rate_hz, loop_ms) for loop_ms in LOOPS_MS) < 2


def test_a_loop_of_one_millisecond_gets_its_shares():
    pmrec("record", *CLOCK, "-g", workload("paced.c"), 1000, 600)
    found = shares()
    share = found["first_quarter"] / (found["first_quarter"] + found["the_rest"])
    assert share == pytest.approx(0.25, abs=0.08)


@pytest.mark.parametrize(
    "options",
    [
        [*CLOCK, "-F", 1000],
        [*CLOCK, "-F", 500],
        [*CLOCK, "-F", 240],
        [*CLOCK, "-c", 1000000],
        ["-e", "cpu-clock/period=250000/u"],
    ],
)
def test_a_round_rate_gets_a_hint_that_helps(options):
    hint = pmrec("record", *options, "true").stderr
    option, rate = re.search(r"can lock on.*\n.* or (-[Fc]) (\d+)\n", hint).groups()
    assert "lock on" not in pmrec("record", *CLOCK, option, rate, "true").stderr
    rate_hz = int(rate) if option == "-F" else 1e9 / int(rate)
    assert max(worst_error(rate_hz, loop_ms, seconds=2) for loop_ms in LOOPS_MS) < 2


@pytest.mark.parametrize(
    "options",
    [CLOCK, [*CLOCK, "-g"], [*CLOCK, "-F", 99], ["-e", "page-faults:u", "-c", 1000000]],
)
def test_other_rates_get_no_hint(options):
    assert "lock on" not in pmrec("record", *options, "true").stderr
