"""Adds up the single tests in meson's logs: tally.py [--failed-steps N] BUILD_FOLDER..."""

import argparse
import json
import sys
from collections import Counter
from pathlib import Path

import skips


def count_skip(program: str, line: str) -> str:
    reason = line.partition("# SKIP")[2].strip()
    if skips.is_failure(reason):
        print(f"FAILED: {program}: {line}: {skips.explain(reason)}")
        return "failed"
    print(f"skipped: {program}: {line}")
    return "skipped"


def count_program(result: dict[str, str]) -> Counter[str]:
    counts: Counter[str] = Counter()
    for line in result.get("stdout", "").splitlines():
        if line.startswith(("ok ", "not ok ")) and "# SKIP" in line:
            counts[count_skip(result["name"], line.partition(" ")[2])] += 1
        elif line.startswith("ok "):
            counts["passed"] += 1
            if line.endswith("second try)"):
                print(f"unsteady: {result['name']}: {line[3:]}\n{result.get('stderr', '')}")
        elif line.startswith("not ok "):
            counts["failed"] += 1
    # A program that crashes or hangs has not said which of its tests failed.
    if result["result"] not in ("OK", "SKIP") and not counts["failed"]:
        counts["failed"] += 1
    if not counts:
        counts["passed" if result["result"] == "OK" else count_skip(result["name"], "")] += 1
    return counts


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("--failed-steps", type=int, default=0, help="such as a build or a lint")
    parser.add_argument("folders", nargs="*", type=Path)
    arguments = parser.parse_args()
    counts: Counter[str] = Counter()
    for folder in arguments.folders:
        log = folder / "meson-logs" / "testlog.json"
        if not log.exists():
            counts["failed"] += 1
            continue
        for line in log.read_text().splitlines():
            counts += count_program(json.loads(line))
    failed = max(counts["failed"], arguments.failed_steps)
    print(f"{counts['passed']} passed, {failed} failed, {counts['skipped']} skipped")
    sys.exit(1 if failed else 0)


if __name__ == "__main__":
    main()
