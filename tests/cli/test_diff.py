"""`pmrec diff`: matching functions, verdicts and the gate. test_noise.c tries the statistics."""

import shutil
import struct
from pathlib import Path

import pytest

import perf_data as made
import profiles
from harness import CLOCK, parse_csv, pmrec, pmrec_json, workload
from perf_data import KERNEL_TEXT


def profile(path, counts, period=1000, more=b"", **options):
    """A trace with that many samples in each function."""
    samples = [
        made.sample(KERNEL_TEXT + 0x100 * (index + 1), period=period) * count
        for index, count in enumerate(counts.values())
    ]
    data = made.write_file(made.kernel_mmap(), made.comm("app"), *samples, more, **options)
    pmrec("import", "--kallsyms", made.write_kallsyms(*counts), "-i", data, "-o", path)
    return path


def verdicts(*arguments):
    rows = parse_csv(pmrec("diff", "--format", "csv", *arguments).stdout)
    return {row["symbol"]: row["verdict"] for row in rows if row["verdict"] != "noise"}


@pytest.fixture
def before():
    return profile("before.pmr", {"parse": 5000, "solve": 4000, "print": 1000})


def test_a_planted_slowdown_in_a_rebuilt_program(perf_events):
    def record(name, flag, early):
        shutil.copy(workload("phases.c", flag), name)
        steps = f"early={early}", "middle=300", "late=300"
        pmrec("record", "-e", "cpu-clock:u", "-F", 20000, "-o", f"{name}.pmr", f"./{name}", *steps)
        return f"{name}.pmr"

    first = record("old", "-O2", 300)
    assert verdicts(first, record("same", "-O2", 300)) == {}
    assert verdicts(first, record("new", "-O1", 360)) == {"early": "slower"}


def test_the_figures(before):
    after = profile("after.pmr", {"print": 1010, "solve": 4800, "parse": 4990})
    (event,) = pmrec_json("diff", before, after)["events"]
    assert (event["change_percent"], event["verdict"]) == (8, "slower")
    row = event["rows"][0]
    assert (row["symbol"], row["before_period"], row["after_period"]) == ("solve", 4e6, 4.8e6)
    assert (row["before_percent"], row["change_percent"]) == (40, 20)
    assert row["after_percent"] == pytest.approx(44.444, abs=0.001)
    assert verdicts(before, after) == {"solve": "slower"}
    assert verdicts(after, before) == {"solve": "faster"}
    text = pmrec("diff", before, after).stdout
    assert "1 function changed by more than noise" in text
    assert "slower +20.0% +800,000 4,000,000 4,800,000 44.44% +4.44" in " ".join(text.split())


def test_cost_does_not_depend_on_the_rate(before):
    after = profile("after.pmr", {"parse": 1250, "solve": 1000, "print": 250}, period=4000)
    assert verdicts(before, after) == {}


def test_drift_is_noise_unless_told_otherwise(before):
    after = profile("after.pmr", {"parse": 5450, "solve": 4360, "print": 1090})
    assert verdicts(before, after) == {}
    assert "The machine alone" in pmrec("diff", "--fail-above", 5, before, after).stdout
    assert (
        "is slower" in pmrec("diff", "--fail-above=5", "--noise=1", before, after, status=1).stderr
    )


def test_many_functions_that_move_are_not_taken_for_a_noisy_machine():
    def run(path, factor):
        return profile(path, {f"f{i}": int(1000 * (factor if i % 2 else 1)) for i in range(10)})

    slower = {f"f{i}": "slower" for i in range(1, 10, 2)}
    before = run("before.pmr", 1)
    assert verdicts(before, run("after.pmr", 3)) == slower
    assert "--runs" in pmrec("diff", before, run("after.pmr", 1.4), "--format=csv").stderr
    assert verdicts("--noise", 10, before, "after.pmr") == slower
    assert verdicts("--runs", 2, before, before, "after.pmr", "after.pmr") == slower


def test_repeated_runs_show_which_function_is_erratic():
    erratic = 1500, 3000, 2000, 3100, 1900, 2600
    runs = [
        profile(f"{index}.pmr", {"steady": 3000 if index < 3 else 3600, "erratic": count})
        for index, count in enumerate(erratic)
    ]
    assert verdicts("--runs", 3, *runs) == {"steady": "slower"}


@pytest.mark.parametrize(
    "counts, limit, status",
    [
        ({"parse": 5000, "solve": 4800, "print": 1000}, 10, 1),
        ({"parse": 5000, "solve": 4800, "print": 1000}, 25, 0),
        ({"parse": 2000, "solve": 4000, "print": 1000}, 0, 0),
        ({"parse": 5050, "solve": 4070, "print": 1030}, 0, 0),
        ({"parse": 6500, "solve": 5200, "print": 1300}, 10, 1),
        ({"parse": 5000, "renamed": 4100, "print": 1000}, 10, 0),
        ({"parse": 9000, "print": 1000}, 10, 0),
        ({"parse": 5000, "solve": 4000, "print": 1000, "added": 500}, 10, 1),
    ],
    ids=["slower", "allowed", "faster", "noise", "all", "renamed", "inlined", "added"],
)
def test_the_gate(before, counts, limit, status):
    result = pmrec(
        "diff", "--fail-above", limit, before, profile("after.pmr", counts), status=status
    )
    assert "Function" in result.stdout and ("beyond the limit" in result.stderr) == bool(status)


def test_the_gate_refuses_an_incomplete_trace(before):
    Path("cut.pmr").write_bytes(Path(before).read_bytes()[:-8])
    assert "after: cut.pmr is incomplete" in pmrec("diff", before, "cut.pmr").stdout
    assert "whole traces" in pmrec("diff", "--fail-above=5", before, "cut.pmr", status=1).stderr


def test_the_gate_refuses_a_run_that_ended_otherwise(perf_events, phases):
    pmrec("record", *CLOCK, "-o", "good.pmr", "sh", "-c", f"{phases} early=100")
    crash = f"{phases} early=25; kill -SEGV $$"
    pmrec("record", *CLOCK, "-o", "bad.pmr", "sh", "-c", crash, status=139)
    result = pmrec("diff", "--fail-above=5", "good.pmr", "bad.pmr", status=1)
    assert "139 in bad.pmr" in result.stdout and "same exit status" in result.stderr


@pytest.mark.parametrize("lost, status", [(50, 0), (5000, 1)])
def test_the_gate_refuses_a_trace_that_lost_many_samples(before, lost, status):
    loss = made.side_band(2, struct.pack("<QQ", 0, lost))
    after = profile("after.pmr", {"parse": 5000, "solve": 4000, "print": 1000}, more=loss)
    result = pmrec("diff", "--fail-above=5", before, after, status=status)
    assert ("lost 33.3%" in result.stderr) == bool(status)


def test_events_match_whatever_their_sampling_terms(perf_events, phases):
    for name, event in ("a.pmr", "cpu-clock:u"), ("b.pmr", "cpu-clock/freq=2000/u"):
        pmrec("record", "-e", event, "-o", name, phases, "early=50")
    assert len(pmrec_json("diff", "a.pmr", "b.pmr")["events"]) == 1


def test_the_optimizers_suffixes_do_not_matter(before):
    counts = {"parse.isra.0": 5000, "solve": 3000, "solve.cold": 1000, "print.constprop.3": 1000}
    assert verdicts(before, profile("after.pmr", counts)) == {}
    (event,) = pmrec_json("diff", "-S", "parse,solve", before, "after.pmr")["events"]
    assert event["before_samples"] == event["after_samples"] == 9000
    assert "did you mean" in pmrec("diff", "-S", "solv", before, "after.pmr", status=1).stderr


def test_the_default_is_the_last_two_recordings():
    profile("trace.pmr.old", {"main": 100})
    profile("trace.pmr", {"main": 100, "extra": 100})
    assert verdicts() == {"extra": "slower"}


def test_the_page(before):
    pmrec("diff", "-o", "diff.html", before, before)
    assert "solve" in Path("diff.html").read_text()
    assert "must end in .html" in pmrec("diff", "-o", before, before, before, status=2).stderr


def test_bad_input(before):
    assert "two traces" in pmrec("diff", before, status=2).stderr
    assert "leaves no trace" in pmrec("diff", "--runs", 2, before, before, status=2).stderr
    other = profile("other.pmr", {"parse": 5}, event=made.attr(config=1))
    assert "instructions:HG has samples only after" in pmrec("diff", before, other, status=1).stderr


def test_other_sort_keys_make_the_rows(before):
    after = profile("after.pmr", {"parse": 5000, "solve": 9000, "print": 1000})
    [row] = parse_csv(pmrec("diff", "--sort", "comm", "--format", "csv", before, after).stdout)
    assert list(row)[:3] == ["event", "comm", "before_samples"]
    assert (row["comm"], row["before_samples"], row["after_samples"]) == ("app", "10000", "15000")
    assert verdicts("-s", "sym", before, after) == {"solve": "slower"}
    assert "no time in common" in pmrec("diff", "-s", "time", before, after, status=2).stderr


def test_a_diff_by_line():
    def packed(path, slower, *flags):
        program = profiles.build(*flags)
        starts = profiles.functions(program)
        samples = [(starts["main"], 1000)] * 3000 + [(starts["publish"], 1000)] * slower
        pmrec("pack", "-o", path, profiles.samples_at(program, samples))
        return path

    old, new = packed("old.pmr", 3000), packed("new.pmr", 9000)
    result = pmrec_json("diff", "--sort", "srcline", old, new)
    rows = {row["srcline"]: row["verdict"] for row in result["events"][0]["rows"]}
    assert sorted(rows.values()) == ["noise", "slower"] and rows["checksum.c:14"] == "slower"
    assert "matched by number" not in str(result["warnings"])
    text = pmrec("diff", "--sort", "srcline", old, packed("rebuilt.pmr", 9000, "-O1")).stdout
    assert "matched by number" in text and "1 line changed" in text
