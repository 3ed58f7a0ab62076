"""libpmrec: regions under stat and record, counter sets, and the installed library."""

import errno
import os
import re
from pathlib import Path

import pytest
from pytest import approx

from counting import (
    MISSING,
    USER_ONLY,
    compiler,
    counter_steps,
    instrumentation,
    sanitizers,
    stat,
    values,
    with_library,
)
from harness import BUILD, SOURCE, need_program, pmrec, run, shares, sysctl, unprivileged

pytestmark = pytest.mark.usefixtures("perf_events")


def faults(count):
    """A sanitizer's own memory has page faults too."""
    return approx(count * 3, abs=count * 2 + 200) if sanitizers() else approx(count, abs=8)


def regions(scenario, *arguments, **options):
    program = with_library("regions.c")
    return stat("--regions", "-e", "page-faults", *arguments, program, scenario, **options)


def calls(rows):
    return {row["region"]: int(row["calls"]) for row in rows}


def test_nested_regions_count_their_own_faults():
    rows, notices = regions("nested")
    assert values(rows, "region") == {"outer": faults(1600), "inner": faults(600)}
    assert calls(rows) == {"outer": 1, "inner": 3}
    assert 0 < float(rows[0]["seconds"]) < float(rows[1]["seconds"])
    assert "warning" not in notices


def test_an_ordinary_user_can_count_regions():
    rows, _ = regions("nested", **unprivileged())
    assert values(rows, "region")["inner"] == faults(600)


def test_threads_are_summed_or_kept_apart():
    rows, _ = regions("threads")
    assert values(rows, "region")["outer"] / 4 == faults(1600) and calls(rows)["inner"] == 12
    rows, _ = regions("threads", "--per-thread")
    inner = values([row for row in rows if row["region"] == "inner"], "tid")
    assert list(inner.values()) == [faults(600)] * 4


def test_regions_have_metrics_tables_and_means():
    program = with_library("regions.c")
    rows, _ = stat("--regions", "-r", 2, "-M", "os", program, "recursive")
    counts = values(rows)
    assert counts["page-faults"] == faults(500) and calls(rows) == {"self": 5}
    assert counts["page-fault-rate"] > 0 and rows[0]["runs"] == "2"
    text = pmrec("stat", "--regions", "--per-thread", program, "nested").stderr
    assert re.search(r"Region inner, thread \d+ \(regions\): 3 calls", text)


def test_a_region_that_some_runs_skip_is_pointed_out():
    once = f"test -e ran || {with_library('regions.c')} nested; touch ran"
    assert "not entered in every run" in stat("--regions", "-r", 2, "sh", "-c", once)[1]
    assert "every run" not in regions("nested", "-r", 2)[1]


def test_threads_that_exit_give_their_descriptors_back():
    rows, notices = regions("churn")
    assert calls(rows) == {"brief": 200} and "warning" not in notices


def test_counters_take_none_of_the_programs_descriptors():
    rows, notices = stat("--regions", "-e", "faults,task-clock", with_library("regions.c"), "crowd")
    assert "lost 0 of 128\n" in notices and "lacks" not in notices
    assert values(rows)["faults"] >= 100 * 10 and rows[0]["calls"] == "100"


def test_counters_leave_most_of_a_hard_limit_and_say_what_that_costs():
    rows, notices = regions("cramped")
    assert "lost 32 of 128\n" in notices and "lacks the counts of some calls (68)" in notices
    assert "ulimit -n" in notices and "incomplete" in rows[0]["note"].split("; ")


def test_marks_take_none_of_the_programs_descriptors():
    assert "lost 0 of 128\n" in pmrec("record", with_library("regions.c"), "cramped").stderr


def test_a_forked_child_counts_for_itself():
    rows, notices = regions("forks", "--per-thread")
    both = values([row for row in rows if row["region"] == "both"], "tid")
    assert sorted(both.values()) == [faults(500), faults(2000)]
    assert "unbalanced" not in notices


def test_regions_survive_exec_without_descriptors():
    counts = values(regions("execs")[0], "region")
    assert (counts["before"], counts["outer"]) == (faults(400), faults(1600))


def test_closed_descriptors_cost_one_call_and_harm_no_file():
    rows, notices = regions("closes")
    assert values(rows, "region") == {"after": faults(700), "broken": "<not counted>"}
    assert "'broken'" in notices and "closed" in notices


def test_a_crash_keeps_the_finished_regions():
    rows, notices = regions("crashes", status=137)
    assert values(rows, "region") == {"finished": faults(400)}
    assert "'fatal' is unbalanced" in notices


def test_unbalanced_regions_are_named():
    rows, notices = regions("unbalanced")
    assert values(rows, "region") == {"fine": faults(100)}
    assert "'never begun' is unbalanced" in notices and "'never ended' is unbalanced" in notices


def test_names_are_copied_cut_and_kept_as_text():
    rows, notices = regions("names")
    counts = values(rows, "region")
    assert [counts[f"step {i}"] for i in range(100)] == [faults(i) for i in range(100)]
    assert {"x" * 255, "(null)", '\'=a,"b"\\x1b[31m'} < set(counts)
    assert "longer names" in notices


def test_a_damaged_channel_crashes_neither_side():
    assert "warning" in regions("scribbles")[1]


def test_a_library_of_another_version_stays_out_and_is_reported():
    rows, notices = regions("outdated")
    assert not rows and "channel version 1" in notices


def test_a_command_without_regions_is_pointed_out():
    assert "marked no region" in stat("--regions", "true")[1]


@pytest.mark.parametrize("channel", [None, "", "nonsense", "0:1", "99999999999:1"])
def test_without_pmrec_the_calls_do_nothing(channel):
    env = {} if channel is None else {"PMREC_CHANNEL": channel}
    result = run(with_library("regions.c"), "unbalanced", env=env)
    assert (result.stdout, result.stderr, os.listdir()) == ("", "", [])


def test_a_report_keeps_only_a_regions_samples():
    pmrec("record", "-e", "cpu-clock:u", with_library("regions.c"), "loops")
    assert shares()["outside"] > 10
    within = shares("--region", "loop")
    assert within["inside"] > 90 and "outside" not in within


def test_record_names_unbalanced_regions():
    assert "'never ended'" in pmrec("record", with_library("regions.c"), "unbalanced").stderr


def test_lost_marks_head_the_report():
    result = pmrec("record", "-e", "cpu-clock:u", with_library("regions.c"), "flood")
    assert "region calls were lost" in result.stderr and "unbalanced" not in result.stderr
    report = pmrec("report")
    assert "region calls were lost" in report.stdout + report.stderr


def test_record_survives_a_damaged_channel():
    pmrec("record", with_library("regions.c"), "scribbles")
    pmrec("info", "--verify")


def test_a_counter_set_follows_its_states():
    steps = counter_steps(run(with_library("counter_set.c"), "task-clock,page-faults").stdout)
    assert steps.pop("child")["errno"] == errno.ESRCH
    counts = {name: step["page-faults"]["value"] for name, step in steps.items()}
    assert counts["created"] == 0 and counts["started"] == faults(200)
    assert counts["frozen"] == faults(200) and counts["unfrozen"] == faults(300)
    assert counts["reset"] == faults(200) and counts["stopped"] == faults(200)
    assert sanitizers() or counts["thread"] < 100


def test_a_counter_set_flags_what_an_ordinary_user_cannot_see():
    result = run(with_library("counter_set.c"), "faults,cs", **unprivileged())
    step = counter_steps(result.stdout)["started"]
    restricted = sysctl("kernel.perf_event_paranoid") == 2
    assert step["faults"]["flags"] == USER_ONLY * restricted
    assert step["cs"]["flags"] == (USER_ONLY | MISSING) * restricted


@pytest.mark.parametrize(
    "events, message",
    [("", "no events"), ("fautls", "fautls"), ("cs,attr/type=0x7fffffff/", "cannot count")],
)
def test_a_counter_set_says_why_it_cannot_be_made(events, message):
    assert message in run(with_library("counter_set.c"), events, status=3).stderr


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    """The folder of the installed libraries, and the environment that finds them."""
    root = tmp_path_factory.mktemp("installed")
    run(need_program("meson"), "install", "-C", BUILD, "--no-rebuild", "--destdir", root)
    [description] = root.rglob("pmrec.pc")
    folder = description.parent.parent
    return folder, {
        "PKG_CONFIG_PATH": description.parent,
        "PKG_CONFIG_SYSROOT_DIR": root,
        "LD_LIBRARY_PATH": folder,
    }


@pytest.mark.parametrize("language, static", [("c", False), ("c", True), ("c++", False)])
def test_the_example_builds_against_the_installed_library(installed, language, static):
    folder, env = installed
    need_program("g++")
    flags = run(need_program("pkg-config"), "--cflags", "--libs", "pmrec", env=env).stdout.split()
    flags = [folder / "libpmrec.a" if static and flag == "-lpmrec" else flag for flag in flags]
    source = ["-x", language, SOURCE / "docs" / "examples" / "regions.c", "-x", "none"]
    flags += ["-lstdc++"] if language == "c++" else []
    strict = ["-O2", "-Wall", "-Wextra", "-pedantic", "-Werror"]
    run(compiler(), *strict, *source, *flags, *instrumentation(), "-o", "example")
    assert "page-faults: " in run("./example", env=env).stdout
    rows, _ = stat("--regions", "-e", "task-clock", Path("example").resolve(), env=env)
    assert calls(rows) == {"sums": 1, "rows": 3, "columns": 3}


def test_the_libraries_export_the_header_and_nothing_else():
    if instrumentation():
        pytest.skip("instrumentation adds symbols and libraries of its own")
    declared = set(re.findall(r"(pmrec_\w+)\(", (BUILD / "pmrec.h").read_text()))

    def defined(*arguments):
        listing = run(need_program("nm"), "--defined-only", *arguments).stdout
        return set(re.findall(r" [^A] (\S+)", listing))

    assert defined("-g", BUILD / "libpmrec.a") == declared
    assert defined("-D", BUILD / "libpmrec.so") == {f"{name}@@PMREC_1.0" for name in declared}
    dynamic = run(need_program("readelf"), "-d", BUILD / "libpmrec.so").stdout
    assert set(re.findall(r"NEEDED.*\[(lib\w+)", dynamic)) <= {"libc", "libpthread"}
