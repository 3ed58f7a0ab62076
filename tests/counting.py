"""What the tests of stat and libpmrec share, on the host and in the lab."""

import functools
import json

from harness import BUILD, parse_csv, pmrec, workload

MISSING, SCALED, USER_ONLY, RDPMC, SOME_CORES = 1, 2, 4, 8, 16


@functools.cache
def build_options():
    options = json.loads((BUILD / "meson-info" / "intro-buildoptions.json").read_text())
    return {option["name"]: option["value"] for option in options}


def sanitizers():
    return build_options()["b_sanitize"].replace("none", "")


def compiler():
    """The build's own, since each compiler has its own sanitizer libraries."""
    targets = json.loads((BUILD / "meson-info" / "intro-targets.json").read_text())
    [program] = [target for target in targets if target["id"] == "pmrec@exe"]
    return program["target_sources"][0]["compiler"][-1]


def instrumentation():
    """The flags that a program needs in order to link this build's library."""
    flags = [f"-fsanitize={sanitizers()}"] if sanitizers() else []
    return flags + (["--coverage"] if build_options()["b_coverage"] else [])


def with_library(source):
    return workload(source, BUILD / "libpmrec.a", *instrumentation(), compiler=compiler())


def stat(*arguments, **options):
    """The rows of `pmrec stat`, and what it said on standard error."""
    result = pmrec("stat", "--format", "csv", "-o", "-", *arguments, **options)
    return parse_csv(result.stdout), result.stderr


def values(rows, key="event"):
    """Each row's value by one of its columns: a number, or text such as "<not counted>"."""
    assert len({row[key] for row in rows}) == len(rows), rows
    return {row[key]: row["value"] if "<" in row["value"] else float(row["value"]) for row in rows}


def counter_steps(output):
    """What the workload counter_set.c printed, by step."""
    return {step["step"]: step for step in map(json.loads, output.splitlines())}
