"""The rows of the benchmark's table. Each part of the benchmark yields some."""

from collections.abc import Iterable
from dataclasses import dataclass


@dataclass
class Row:
    measure: str
    ours: str
    theirs: str = ""
    ratio: str = ""
    target: str = ""
    # None for a figure without a target.
    met: bool | None = None

    def __str__(self) -> str:
        target = f"{self.target}, **missed**" if self.met is False else self.target
        return f"| {self.measure} | {self.ours} | {self.theirs} | {self.ratio} | {target} |"


Rows = Iterable[Row]


def figure(value: float, unit: str) -> str:
    if unit == "s" and value < 1:
        value, unit = value * 1000, "ms"
    return f"{value:,.0f} {unit}" if value >= 100 else f"{value:.3g} {unit}"


def compare(measure: str, ours: float, theirs: float, unit: str, target: float | None = None) -> Row:
    """Less is better, and the ratio says how many times better pmrec is."""
    ratio = theirs / ours
    row = Row(measure, figure(ours, unit), figure(theirs, unit), f"{ratio:.1f}×")
    if target is not None:
        row.target, row.met = f"{target:g}×", ratio >= target
    return row


def bound(measure: str, value: float, unit: str, limit: float) -> Row:
    return Row(measure, figure(value, unit), target=f"≤ {limit:g} {unit}", met=value <= limit)
