"""Adds up the single tests in meson's logs: tally.py BUILD_FOLDER..."""

import json
import sys
from collections import Counter
from pathlib import Path


def count_program(result: dict[str, str]) -> Counter[str]:
    counts: Counter[str] = Counter()
    for line in result.get("stdout", "").splitlines():
        if line.startswith(("ok ", "not ok ")) and "# SKIP" in line:
            counts["skipped"] += 1
            print(f"skipped: {result['name']}: {line.partition(' ')[2]}")
        elif line.startswith("ok "):
            counts["passed"] += 1
        elif line.startswith("not ok "):
            counts["failed"] += 1
    # A program that crashes or hangs has not said which of its tests failed.
    if result["result"] not in ("OK", "SKIP") and not counts["failed"]:
        counts["failed"] += 1
    if not counts:
        counts["passed" if result["result"] == "OK" else "skipped"] += 1
    return counts


def main(folders: list[str]) -> None:
    counts: Counter[str] = Counter()
    for folder in folders:
        log = Path(folder, "meson-logs", "testlog.json")
        if not log.exists():
            counts["failed"] += 1
            continue
        for line in log.read_text().splitlines():
            counts += count_program(json.loads(line))
    print(f"{counts['passed']} passed, {counts['failed']} failed, {counts['skipped']} skipped")


if __name__ == "__main__":
    main(sys.argv[1:])
