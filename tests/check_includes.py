"""Checks the direction of includes.

record and report -> format -> common; nothing but pmrec.c includes a commands folder; and no
folders, and no modules (a .c file with its header), include each other in a circle.
"""

import graphlib
import re
import sys
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path

ALLOWED = {
    "common": {"common"},
    "format": {"format", "common"},
    "record": {"record", "format", "common"},
    "report": {"report", "format", "common"},
}
INCLUDE = re.compile(r'^#\s*include\s*["<]([^/">]+/[^">]+)[">]', re.MULTILINE)

Include = tuple[Path, Path]


def source_files(root: Path) -> list[Path]:
    found = (path for layer in ALLOWED for path in (root / layer).rglob("*.[ch]"))
    return sorted(path.relative_to(root) for path in found)


def project_includes(root: Path) -> list[Include]:
    return [
        (path, Path(name))
        for path in source_files(root)
        for name in INCLUDE.findall((root / path).read_text())
        if Path(name).parts[0] in {*ALLOWED, "tests", ".."}
    ]


def layer_faults(includes: list[Include]) -> list[str]:
    found = []
    for path, header in includes:
        if header.parts[0] not in ALLOWED[path.parts[0]]:
            found.append(f"{path}: {path.parts[0]} must not include {header.parts[0]}")
        elif header.parts[1] == "commands" and path.parts[1] != "commands":
            found.append(f"{path}: library code must not include {header}")
    return found


def circles(includes: list[Include], unit_of: Callable[[Path], Path]) -> list[str]:
    needs: dict[Path, set[Path]] = defaultdict(set)
    for path, header in includes:
        if unit_of(path) != unit_of(header):
            needs[unit_of(path)].add(unit_of(header))
    found: list[str] = []
    while True:
        try:
            graphlib.TopologicalSorter(needs).prepare()
            return found
        except graphlib.CycleError as error:
            circle = error.args[1]
            found.append("a circle of includes: " + " <- ".join(map(str, circle)))
            needs[circle[1]].remove(circle[0])


def faults(root: Path) -> list[str]:
    includes = project_includes(root)
    return [
        *layer_faults(includes),
        *circles(includes, lambda path: path.parent),
        *circles(includes, lambda path: path.with_suffix("")),
        *(
            f"{path}: only record may open events"
            for path in source_files(root)
            if path.parts[0] != "record"
            and re.search(r"(SYS|__NR)_perf_event_open", (root / path).read_text())
        ),
    ]


if __name__ == "__main__":
    sys.exit("\n".join(faults(Path(__file__).parent.parent)) or None)
