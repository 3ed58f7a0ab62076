"""What a release offered to programs and scripts is still there.

tests/compat/VERSION/ holds that release's options, library symbols and machine-readable outputs.
Like the fixtures they are never made again. To add a release, list its new commands below, and run
this file with its build; it prints the outputs that no earlier release has:
PYTHONPATH=tests python3 tests/cli/test_compatibility.py > outputs.jsonl
"""

import csv
import io
import json
import os
import tempfile
from pathlib import Path

import pytest

from harness import BUILD, SOURCE, WORKLOADS, need_feature, need_program, pmrec, run

RELEASES = sorted((SOURCE / "tests" / "compat").iterdir())
FIXTURES = sorted((SOURCE / "tests" / "fixtures").glob("*/*.pmr"))
KEPT_ROWS = 2

SAMPLE_KEYS = "comm,pid,tid,cpu,host,region,time,dso,symbol,address,origin,via"
MEMORY_KEYS = "mem,tlb,snoop,locked,symbol_daddr,dso_daddr,daddr"
BRANCH_KEYS = "dso_from,dso_to,symbol_from,symbol_to,mispredict"
SCRIPT_FIELDS = (
    "host,comm,pid,tid,cpu,time,period,event,trace,region,addr,data_src,weight,phys_addr,"
    "data_page_size,code_page_size,transaction,cgroup,count,aux,ip,sym,symoff,dso,uregs,"
    "iregs,brstack,brstacksym"
)


def in_both_formats(*commands):
    return [f"{command} --format {form}" for command in commands for form in ("csv", "json")]


# These give the same values on any machine.
WITH_VALUES = [
    *in_both_formats(
        "report flat.pmr",
        "report waits.pmr",
        "report --children --no-inline waits.pmr",
        "report --sort region regions.pmr",
        f"report --sort {SAMPLE_KEYS} packed.pmr",
        "report --sort srcfile,srcline packed.pmr",
        f"report --mem-mode --sort {MEMORY_KEYS} rich.pmr",
        f"report --branch-stack --sort {BRANCH_KEYS} rich.pmr",
        "diff flat.pmr flat.pmr",
    ),
    "report -g --no-inline --format json arm64.pmr",
    "report --calls main --no-inline --format json arm64.pmr",
    f"script -F {SCRIPT_FIELDS} --no-inline --format json rich.pmr",
    "script -F +srcline -G -S add_up --format json packed.pmr",
    "script --no-inline --format json waits.pmr",
    "export --no-inline --format folded arm64.pmr",
    *(f"info --format json {name}.pmr" for name in ("auxtrace", "packed", "waits")),
    *in_both_formats(
        "report --threads wakers.pmr",
        "report --processes wakers.pmr",
        "report --waits --sort syscall,lock,waker wakers.pmr",
        "report --critical-path --sort comm wakers.pmr",
        "report --frames managed --sort dso,symbol,srcline python.pmr",
        "report -e alloc-bytes,alloc-count,live-bytes,peak-bytes --sort comm heap.pmr",
        "report --metrics --sort symbol metrics.pmr",
        "report --sharing sharing.pmr",
        "report --sort type,field types.pmr",
        "report --durations intel_pt.pmr",
        "report --mem-mode spe.pmr",
        "report --sort label:host labels.pmr",
    ),
]
# These depend on the machine, so only their names and types are held.
WITH_SHAPES = [
    "report --branch-stack --sort srcline_from,srcline_to --format csv rich.pmr",
    "list --format json task-clock",
    "list --format json --encode task-clock",
    "sysinfo --format json software",
    *(
        f"stat -o - -e task-clock {options} true"
        for options in in_both_formats("", "-r 2", "-M os", "-I 1000")
    ),
    "stat -o - -e task-clock -x , true",
]


def lines_of(name):
    texts = ((release / name).read_text() for release in RELEASES)
    return [line for text in texts for line in text.splitlines() if not line.startswith("#")]


def output_of(command):
    """JSON as it is, CSV as its columns and rows, and anything else as lines."""
    for fixture in FIXTURES:
        if not Path(fixture.name).exists():
            Path(fixture.name).symlink_to(fixture)
    text = pmrec(*command.split()).stdout
    if "json" in command.split():
        return json.loads(text)
    if "folded" in command.split():
        return text.splitlines()
    table = csv.DictReader(io.StringIO(text))
    return {"columns": table.fieldnames, "rows": list(table)}


def shortened(value, key=None):
    if isinstance(value, dict):
        return {name: shortened(member, name) for name, member in value.items()}
    if key == "warnings":
        # Advice may be corrected; what was substituted is read by scripts word for word.
        return [it if it["kind"] == "substitution" else {"kind": it["kind"]} for it in value]
    if isinstance(value, list) and key != "columns":
        return [shortened(item) for item in value[:KEPT_ROWS]]
    return value


def loss(old, new, with_values, key=None):
    """Describes something of `old` that `new` lacks, or gives None."""
    if key == "columns":
        return None if new[: len(old)] == old else f"columns {old} became {new}"
    if isinstance(old, dict) and isinstance(new, dict):
        if missing := old.keys() - new.keys():
            return f"{key}: {missing} went"
        return next(filter(None, (loss(old[it], new[it], with_values, it) for it in old)), None)
    if isinstance(old, list) and isinstance(new, list):
        for item in old if with_values or new or key == "rows" else []:
            losses = [loss(item, candidate, with_values, key) for candidate in new]
            if all(losses):
                return losses[0] if losses else f"{key}: {item} went"
        return None
    if with_values:
        same = new == (pytest.approx(old) if isinstance(old, float) else old)
    else:
        kinds = {float if type(it) is int else type(it) for it in (old, new) if it is not None}
        same = len(kinds) <= 1
    return None if same else f"{key}: {old!r} became {new!r}"


def test_a_loss_is_noticed():
    old = {"columns": ["a", "b"], "rows": [{"a": 1}]}
    assert not loss(old, {"columns": ["a", "b", "c"], "rows": [{"a": 0}, {"a": 1, "c": 2}]}, True)
    assert loss(old, {"columns": ["a", "c", "b"], "rows": [{"a": 1}]}, False)
    assert loss(old, {"columns": ["a", "b"], "rows": [{"b": 1}]}, False)
    assert loss(old, {"columns": ["a", "b"], "rows": [{"a": "1"}]}, False)
    assert loss(old, {"columns": ["a", "b"], "rows": [{"a": 2}]}, True)
    assert loss(old, {"columns": ["a", "b"], "rows": []}, False)


KEPT = [json.loads(line) for line in lines_of("outputs.jsonl")]
# The optional libraries that it takes to read a fixture.
NEEDS = {"intel_pt.pmr": ["libipt", "zydis"], "types.pmr": ["zydis"], "sharing.pmr": ["zydis"]}


@pytest.mark.parametrize("kept", KEPT, ids=lambda kept: " ".join(kept["command"].split())[:70])
def test_output(kept, request):
    if kept["command"].startswith(("stat", "sysinfo")):
        request.getfixturevalue("perf_events")
    if kept["command"].startswith("script") and "waits.pmr" in kept["command"]:
        need_feature("traceevent")
    for feature in NEEDS.get(kept["command"].split()[-3], []):
        need_feature(feature)
    assert not loss(kept["output"], output_of(kept["command"]), kept["with_values"])


@pytest.mark.parametrize("command", sorted({line.split()[0] for line in lines_of("options.txt")}))
def test_options(command):
    for name, kind, *words in map(str.split, lines_of("options.txt")):
        if name != command:
            continue
        spellings = [word for word in words if word.startswith("-")]
        for spelling in spellings:
            if kind == "value":
                assert "needs a value" in pmrec(command, spelling, status=None).stderr, spelling
            else:
                assert pmrec(command, spelling, "--help").stdout.startswith("Usage:"), spelling
        if kind == "optional":
            refusal = pmrec(command, f"{spellings[0]}=1", "--help", status=None).stderr
            assert "takes no value" not in refusal
        for choice in words[len(spellings) :]:
            pmrec(command, spellings[0] + choice, "--help")


@pytest.mark.parametrize("library, table", [("libpmrec.so.1", ["-D"]), ("libpmrec.a", [])])
def test_library_symbols(library, table):
    listing = run(need_program("nm"), "-g", "--defined-only", *table, BUILD / library).stdout
    expected = [symbol if table else symbol.split("@")[0] for symbol in lines_of("symbols.txt")]
    assert not set(expected) - set(listing.split())


def test_library_declarations():
    header = f"-I{SOURCE / 'record' / 'region'}"
    run(need_program("gcc"), "-Werror", "-fsyntax-only", header, WORKLOADS / "declarations_1_0.c")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        for line in [*WITH_VALUES, *WITH_SHAPES]:
            if any(kept["command"] == line for kept in KEPT):
                continue
            entry = {"command": line, "with_values": line in WITH_VALUES}
            print(json.dumps({**entry, "output": shortened(output_of(line))}))
