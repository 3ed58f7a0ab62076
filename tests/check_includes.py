"""Checks that includes point one way: record and report -> format -> common."""

import re
import sys
from pathlib import Path

ALLOWED = {
    "common": {"common"},
    "format": {"format", "common"},
    "record": {"record", "format", "common"},
    "report": {"report", "format", "common"},
}


def faults(root: Path) -> list[str]:
    found = []
    for layer, allowed in ALLOWED.items():
        for path in sorted((root / layer).rglob("*.[ch]")):
            text = path.read_text()
            for folder in re.findall(r'^#\s*include\s*["<]([^/">]+)/', text, re.MULTILINE):
                if folder in {*ALLOWED, "tests", ".."} - allowed:
                    found.append(f"{path}: {layer} must not include {folder}")
            if layer != "record" and re.search(r"(SYS|__NR)_perf_event_open", text):
                found.append(f"{path}: only record may open events")
    return found


if __name__ == "__main__":
    sys.exit("\n".join(faults(Path(__file__).parent.parent)) or None)
