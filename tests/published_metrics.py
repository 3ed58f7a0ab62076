"""Works out vendors' published formulas with Python's own evaluator, for comparing with pmrec's."""

import json
import random
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

SECONDS = 2.5
WORD = re.compile(r"(?<![\w.])[A-Za-z_#](?:@(?:\\.|[^@])*@|\\.|[\w.:])*")
FUNCTIONS = {"min": min, "max": max, "d_ratio": lambda a, b: a / b if b else 0}


@dataclass
class Counts:
    """Makes up a count for each event when it is first asked for."""

    seed: int
    constants: dict[str, float] = field(default_factory=dict)
    events: dict[str, int] = field(default_factory=dict)

    def __call__(self, name: str) -> float:
        if name in self.constants:
            return self.constants[name]
        count = random.Random(f"{self.seed} {name.lower()}").randrange(10**6, 10**10)
        return self.events.setdefault(name.lower(), count)

    def save(self, path: str) -> str:
        rows = {**self.events, **self.constants, "duration_time": SECONDS * 1e9}
        lines = "".join(f'"{name}",{value}\n' for name, value in rows.items())
        Path(path).write_text("event,value\n" + lines)
        return path


def evaluate(formula: str, value_of: Callable[[str], float]) -> float:
    def call(match: re.Match[str]) -> str:
        word = match.group()
        return word if word in {"if", "else", *FUNCTIONS} else f"value_of({word!r})"

    # Python's & and | bind more tightly than a comparison, and the vendors' do not.
    text = WORD.sub(call, formula).replace("> =", ">=").replace("&", " and ").replace("|", " or ")
    try:
        return float(eval(text, {"value_of": value_of, **FUNCTIONS}))
    except ZeroDivisionError:
        return float("nan")


def load(path: Path) -> Any:
    return json.loads(path.read_text())


def linux_values(folder: Path, counts: Counts) -> dict[str, float]:
    def metrics_in(place: Path) -> list[dict[str, str]]:
        return [item for path in sorted(place.glob("*.json")) for item in load(path)]

    standard = {item.get("MetricName"): item for item in metrics_in(folder.parents[1])}
    items = [{**standard.get(item.get("ArchStdEvent", ""), {}), **item} for item in metrics_in(folder)]
    metrics = {item["MetricName"]: item for item in items if "MetricExpr" in item}

    def value_of(word: str) -> float:
        if word in metrics:
            return evaluate(metrics[word]["MetricExpr"], value_of)
        name = word.replace("\\", "").replace("@", "/")
        return SECONDS if word == "duration_time" else counts(name)

    def scale(name: str) -> float:
        return float(re.split(r"[^\d.e-]|e(?![-\d])", metrics[name].get("ScaleUnit", "1"))[0])

    return {name: value_of(name) * scale(name) for name in metrics}


def intel_values(path: Path, counts: Counts) -> tuple[dict[str, float], dict[str, bool]]:
    """The values, and for those with a threshold whether they are above it."""
    times = {"DURATIONTIMEINSECONDS": SECONDS, "DURATIONTIMEINMILLISECONDS": SECONDS * 1000}
    metrics = load(path)["Metrics"]
    values = {}
    for metric in metrics:
        known: dict[str, float] = dict(times)
        for item in metric["Events"] + metric["Constants"]:
            name = item["Name"]
            known[item["Alias"]] = times.get(name) or (int(name) if name.isdigit() else counts(name))
        values[metric["MetricName"]] = evaluate(metric["Formula"], known.__getitem__)
    by_legacy_name = {metric["LegacyName"]: values[metric["MetricName"]] for metric in metrics}
    above = {}
    for metric in metrics:
        threshold = metric.get("Threshold", {})
        if threshold.get("Formula"):
            known = {item["Alias"]: by_legacy_name[item["Value"]] for item in threshold["ThresholdMetrics"]}
            above[metric["MetricName"]] = evaluate(threshold["Formula"], known.__getitem__) == 1
    return values, above


def arm_values(path: Path, counts: Counts) -> dict[str, float]:
    return {name: evaluate(item["formula"], counts) for name, item in load(path)["metrics"].items()}
