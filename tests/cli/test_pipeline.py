"""The way from the rings to the trace: many workers, many rings, and what comes late or too deep."""

import os
import shlex

import pytest

from counting import with_library
from harness import BUILD, CLOCK, pmrec, pmrec_json, report, run, shares, unprivileged
from perf_data import mmap, perf_record, record, sample, write_file

FINISHED_ROUND = record(68, b"")
MANY = ("--jobs", 8)


def program():
    """A compiler has many different stacks. This one is the real work of `gcc -S`."""
    compiler = run("g++", "-print-prog-name=cc1plus").stdout.strip()
    with open("source.cc", "w") as source:
        source.write("template <int N> int f(int x) { return x ? f<N - 1>(x - 1) * N : N; }\n")
        source.write("template <> int f<0>(int) { return 0; }\nint g(int x) { return f<150>(x); }\n")
    return [compiler, "-quiet", "-O1", "source.cc", "-o", "/dev/null"]


def callers(trace):
    """For each function, the samples that have it anywhere in their stack."""
    rows = report("-i", trace, "--children", "--sort", "dso,symbol")
    return {(row["dso"], row["symbol"]): row["samples"] for row in rows}


def script(trace):
    return pmrec("script", "-i", trace).stdout


def samples(trace):
    return pmrec_json("info", "-i", trace)["samples"]


def test_one_worker_and_many_import_the_same_samples(perf_events):
    """The processes come and go, and map libraries, while earlier samples are being unwound."""
    line = shlex.join(program())
    options = ["--call-graph", "dwarf,16384", "--user-callchains", "-F", 4000]
    perf_record(*options, "sh", "-c", f"{line} & {line}; {line}; wait")
    pmrec("import", "-q", "--jobs", 1, "-o", "one.pmr")
    pmrec("import", "-q", *MANY, "-o", "many.pmr")
    assert samples("one.pmr") > 300
    assert script("one.pmr") == script("many.pmr")


@pytest.mark.parametrize("user", [dict, unprivileged])
def test_many_workers_record_what_one_unwinds_again(perf_events, user):
    """At this rate the rings have several threads to copy them too."""
    os.chmod(".", 0o777)
    pmrec("record", *CLOCK, "-F", 17389, "--keep-stacks", *MANY, *program(), **user())
    pmrec("import", "-q", "--jobs", 1, "-i", "trace.pmr", "-o", "one.pmr")
    assert samples("trace.pmr") > 300
    assert script("one.pmr") == script("trace.pmr")


def test_256_rings_give_the_same_samples_on_one_thread_and_on_many(perf_events):
    pmrec("record", *CLOCK, "-F", 17389, "--keep-stacks", *program())
    replay = BUILD / "tests" / "replay_rings"
    for jobs in 1, 8:
        count = run(replay, "trace.pmr", f"{jobs}.pmr", 256, jobs, 2).stdout
        assert int(count) == 2 * samples("trace.pmr") == 2 * samples(f"{jobs}.pmr")
    assert script("1.pmr") == script("8.pmr")
    assert callers("8.pmr") == callers("trace.pmr")


def test_jobs_must_be_a_positive_number():
    for command, status in ("record", 125), ("import", 2):
        assert "--jobs" in pmrec(command, "--jobs", 0, "x", status=status).stderr


def warnings_after(*late_records, between=()):
    """Imports records that come after the importer has taken the order up to time 6000 as final."""
    early = [sample(0x1010, time=time) for time in range(1000, 6000)]
    rounds = [FINISHED_ROUND, sample(0x1010, time=7000), FINISHED_ROUND]
    write_file(mmap("/absent/a", time=1), *between, *early, *rounds, *late_records)
    pmrec("import", "-q")
    return pmrec("report").stdout


def test_a_mapping_that_comes_too_late_is_warned_of():
    text = warnings_after(mmap("/absent/b", time=2000))
    assert "1 record came too late to be put in order" in text and "wrong binary" in text


def test_a_late_sample_is_warned_of_if_its_process_has_changed_since():
    late, remapped = sample(0x1010, time=500), mmap("/absent/b", time=600)
    assert "1 record came too late" in warnings_after(late, between=[remapped])
    assert "too late" not in warnings_after(late)


def test_many_late_samples_are_counted_even_if_their_names_are_right():
    text = warnings_after(*(sample(0x1010, time=time) for time in range(500, 600)))
    assert "100 records came too late" in text and "wrong binary" not in text


@pytest.mark.parametrize("depth", [256, 300])
def test_regions_beyond_256_are_warned_of(perf_events, depth):
    pmrec("record", *CLOCK, with_library("deep_regions.c"), depth)
    assert ("nested more than 256 deep" in pmrec("report").stdout) == (depth > 256)
    assert shares("--region", "r256")["deepest"] > 80
    assert "shallow" in shares("--region", "r1") and "shallow" not in shares("--region", "r2")
