"""Labels and dates in a folder of traces, which needs no store."""

import os
from pathlib import Path

import pytest

from fleet_traces import NOON, PERIOD, counts, service_trace
from harness import CLOCK, SOURCE, need_root, parse_csv, pmrec, pmrec_json, workload

UTC = {"env": {"TZ": "UTC"}}


@pytest.fixture
def folder():
    """Two minutes of one host, which was upgraded between them, and one of another."""
    Path("traces").mkdir()
    work = {("web.service", "serve"): 60, ("db.service", "query"): 120}
    service_trace("traces/a1.pmr", work, labels=["version=1"])
    service_trace("traces/a2.pmr", work, labels=["version=2"], start=60)
    service_trace("traces/b.pmr", {"idle": 6}, host="b", uptime=9000, start=120)
    return "traces"


def test_labels_are_sort_keys(folder):
    assert counts(folder, key="label:version") == {"1": 180, "2": 180, "[none]": 6}
    assert counts(folder, key="label:unit") == {"db.service": 240, "web.service": 120, "[none]": 6}
    assert counts(folder, key="label:host") == counts(folder, key="host") == {"a": 360, "b": 6}
    rows = pmrec_json("report", "--sort", "label:unit,label:version,label:unit", folder)
    assert {"label:unit", "label:version"} < set(rows["events"][0]["rows"][0])


def test_values_of_one_key_add_up_and_keys_narrow(folder):
    assert counts(folder, "--label", "version=2") == {"serve": 60, "query": 120}
    assert counts(folder, "--label", "version=2", "--label", "unit=web.service") == {"serve": 60}
    both = ["--label", "version=2", "--label", "version=1"]
    assert counts(folder, *both) == {"serve": 120, "query": 240}
    assert len(pmrec_json("script", "--label", "host=b", folder)) == 6


def test_a_choice_of_nothing_says_so(folder):
    for choice in ["--label", "version=3"], ["--since", "2030-01-01"]:
        result = pmrec("report", "--format", "csv", *choice, folder)
        assert not parse_csv(result.stdout)
        assert f"no trace matches {' '.join(choice)}" in result.stderr


@pytest.mark.parametrize(
    "since",
    ["2026-03-01 12:00:30", "2026-03-01T12:00:30.0Z", "2026-03-01T14:00:30+02:00", f"@{NOON + 30}"],
)
def test_a_range_cuts_traces_exactly(folder, since):
    until = ["--until", "2026-03-01 12:02:10 UTC"]
    assert counts(folder, "--since", since, *until, **UTC) == {"serve": 90, "query": 180, "idle": 1}


def test_a_moment_without_a_zone_is_local(folder):
    assert counts(folder, "--since", "2026-03-01 21:02", env={"TZ": "JST-9"}) == {"idle": 6}


def test_clocks_that_cannot_be_cut_apart_are_warned_of():
    service_trace("a.pmr", {"work": 60})
    service_trace("b.pmr", {"work": 60}, host="b", uptime=980)
    result = pmrec("report", "--since", NOON + 30, "a.pmr", "b.pmr")
    assert "from outside --since and --until is included" in " ".join(result.stdout.split())


@pytest.mark.parametrize(
    "words",
    [["--since", "2026-02-30"], ["--since", "2026"], ["--until", "soon"], ["--label", "version"]]
    + [["--since", "1h", "--until", "2h"], ["--since", "1h", "--time", "1,2"], ["--sort", "label:"]],
)
def test_mistakes_are_refused(folder, words):
    pmrec("report", *words, folder, status=2)


def test_diff_allows_for_hosts_and_hours():
    service_trace("old.pmr", {"parse": 500, "copy": 2000}, labels=["version=1"])
    for host in "abc":
        work = {"parse": 2000, "copy": 4000}
        service_trace(f"{host}.pmr", work, seconds=120, start=60, host=host, labels=["version=2"])
    for sides in ["version=1", "version=2"], [f"until={NOON + 60}", f"since={NOON + 60}"]:
        diff = pmrec("diff", "--format", "csv", "--before", sides[0], "--after", sides[1], ".")
        rows = {row["symbol"]: row for row in parse_csv(diff.stdout)}
        assert (rows["parse"]["verdict"], rows["copy"]["verdict"]) == ("slower", "noise")
        assert int(rows["copy"]["after_period"]) == pytest.approx(2000 * 60 * PERIOD)
        assert float(rows["parse"]["change_percent"]) == pytest.approx(100)
    missing = pmrec("diff", "--before", "version=0", "--after", "version=2", ".", status=1)
    assert "before: . has no recorded time with --label version=0" in missing.stderr


def test_a_recording_has_its_labels_and_its_date(perf_events):
    labels = ["--label", "team=a b", "--label", "host=alias"]
    pmrec("record", *CLOCK, *labels, workload("split.c"), 50)
    assert pmrec_json("info")["recordings"][0]["labels"] == ["team=a b", "host=alias"]
    assert list(counts("--label", "team=a b", "--since", "1h ago", key="host")) == ["alias"]
    assert not counts("--until", "1h")


@pytest.fixture
def cgroups():
    """The folder of a new cgroup in the hierarchy that samples name."""
    need_root("making a cgroup")
    roots = [Path("/sys/fs/cgroup", it) for it in ("perf_event", "unified", "")]
    own = next(it for it in roots if (it / "cgroup.procs").exists()) / f"pmrec-test-{os.getpid()}"
    own.mkdir()
    yield own
    for child in [*own.glob("*.s*ce"), *own.glob("*.scope"), own]:
        child.rmdir()


def test_samples_are_labelled_by_cgroup_unit_and_container(perf_events, cgroups, phases):
    """One cgroup is older than the recording, and the other is gone before it is looked for."""
    old, brief = cgroups / "web.service", cgroups / f"docker-{'0123456789abcdef' * 4}.scope"
    old.mkdir()
    script = f"""echo $$ >{old}/cgroup.procs; {phases} early=100; mkdir {brief}
        sh -c 'echo $$ >{brief}/cgroup.procs; exec {phases} late=15'; rmdir {brief}"""
    pmrec("record", *CLOCK, "--all-cgroups", "--switch-output=50ms", "sh", "-c", script)
    assert list(counts(".", "-S", "early", key="label:unit")) == ["web.service"]
    assert list(counts(".", "-S", "early", key="label:cgroup")) == [f"/{cgroups.name}/web.service"]
    assert list(counts(".", "-S", "late", key="label:container")) == ["0123456789ab"]


def test_the_labels_of_a_release():
    trace = SOURCE / "tests/fixtures/v1.1/labels.pmr"
    assert list(counts(trace, key="label:service")) == ["api"]
    assert counts(trace, "-S", "early", key="label:unit").keys() == {"web.service"}
