"""Go programs have names, lines, inlined calls and whole stacks, also when they are stripped."""

import functools
import os
import re
import tempfile
from pathlib import Path

import pytest

from binaries import assert_stacks, record, source_chains, stacks, survey
from harness import SCRATCH, WORKLOADS, need_program, need_runtime, pmrec, report, run

pytestmark = pytest.mark.usefixtures("perf_events")

STRIPPED = "-ldflags=-s -w"
ROOT = r"^runtime\.goexit[.\w]*;runtime\.main;main\.main;"
each_go = pytest.mark.parametrize("go", ["debian", "newest"])


@functools.cache
def built(go, *options, cgo=False):
    compiler = need_program("go") if go == "debian" else need_runtime("go") / "go/bin/go"
    sources = [WORKLOADS / name for name in ["goroutines.go", "goroutines_cgo.go"][: 1 + cgo]]
    program = Path(tempfile.mkdtemp(dir=SCRATCH), "program")
    # The newest Go compiles its library first, so the builds of one user share a cache.
    cache = Path(tempfile.gettempdir(), f"pmrec-go-cache-{os.geteuid()}")
    environment = {"GOCACHE": cache, "GOROOT": "", "CGO_ENABLED": int(cgo), "CC": "gcc"}
    run(compiler, "build", *options, "-o", program, *sources, env=environment)
    return program


def record_stacks(program, case):
    record(program, case, options=["-g"])
    return stacks()


@each_go
@pytest.mark.parametrize("options", [[], [STRIPPED]], ids=["whole", "stripped"])
def test_stacks_lines_and_inlined_calls(go, options):
    found = record_stacks(built(go, *options), "plain")
    assert_stacks(found, "main.leaf", ROOT + r"main\.viaInlined;main\.leaf$")
    folded = pmrec("export", "--format", "folded").stdout
    assert "main.viaInlined;main.inlined;main.leaf;main.mix " in folded
    lines = (WORKLOADS / "goroutines.go").read_text().splitlines()
    hot = next(number for number, line in enumerate(lines, 1) if "the hot line" in line)
    assert f"goroutines.go:{hot}" in [row["srcline"] for row in report("--sort", "srcline")[:2]]
    assert "no function name" not in pmrec("report").stdout


@each_go
def test_its_own_tables_say_what_dwarf_does(go):
    program = built(go)
    survey(program, most=1500)
    by_dwarf, _ = source_chains()
    run("strip", "-o", "stripped", program)
    survey(Path("stripped").resolve(), most=1500)
    by_tables, warnings = source_chains()
    # DWARF spells out the types of generic code, and has nothing on the padding between functions.
    pairs = [it for it in zip(by_dwarf, by_tables, strict=True) if it[0][0][2] and it[1][0][2]]
    assert len(pairs) > 1000 and sum(len(theirs) > 1 for theirs, _ in pairs) > 100
    differing = [it for it in pairs if [call[1:] for call in it[0]] != [call[1:] for call in it[1]]]
    assert len(differing) < len(pairs) / 100, differing[:5]
    assert "incomplete" not in warnings


@each_go
@pytest.mark.parametrize("case, caller", [("system", "asksRuntime"), ("clock", "readsClock")])
def test_work_on_the_system_stack_shows_who_asked_for_it(go, case, caller):
    found = record_stacks(built(go, STRIPPED), case)
    whole = [stack for stack, _ in found if re.match(ROOT + rf"main\.{caller}", stack)]
    assert len(whole) > 0.8 * len(found)
    assert any("systemstack" in stack or "clock_gettime" in stack for stack in whole)


@each_go
@pytest.mark.parametrize(
    "options", [[], [STRIPPED, "-buildmode=pie"]], ids=["whole", "stripped position-independent"]
)
def test_c_code_shows_the_go_code_that_called_it(go, options):
    found = record_stacks(built(go, *options, cgo=True), "c")
    whole = [it for it, _ in found if re.match(ROOT + r"main\.callsC;.*asmcgocall[.\w]*;", it)]
    assert len(whole) > 0.8 * len(found)
    assert options or any(stack.endswith(";in_c") for stack in whole)


@pytest.mark.parametrize("options", [[], [STRIPPED]], ids=["whole", "stripped"])
def test_the_compiler_takes_an_exported_profile(options):
    """As under `go build -pgo`, which would also compile all of Go's library again."""
    record(built("newest", *options), "plain", options=["-g"])
    pmrec("export", "-o", "cpu.pprof")
    compiler = need_runtime("go") / "go/bin/go", "tool", "compile", "-p", "main"
    guided = "-pgoprofile=cpu.pprof", "-d=pgodebug=1", WORKLOADS / "spin.go"
    said = run(*compiler, *guided, env={"GOROOT": "", "GOCACHE": Path.cwd()}).stdout
    assert float(re.search(r"hot-callsite-thres-from-CDF=(\S+)", said)[1]) > 0
