"""pmrec stat, with the software events that every machine has."""

import json
import os
import re
import signal
import subprocess
from pathlib import Path

import pytest
from pytest import approx

from counting import stat, values
from fake_sysfs import make_sysfs
from harness import (
    PMREC,
    need_program,
    need_root,
    parse_csv,
    pmrec,
    pmrec_json,
    run,
    sysctl,
    unprivileged,
    wait_until,
    workload,
)

pytestmark = pytest.mark.usefixtures("perf_events")

# No PMU has this type, so the kernel refuses it everywhere.
UNSUPPORTED = "attr/type=0x7fffffff,name=absent/"
GROUP = """description = Faults by kind
[events]
page-faults
minor = minor-faults
[metrics]
minor-share [%] = 100 * minor / page-faults
rest = 100 - minor-share
"""
CONFIG = "[dynamic]\nsoftware.page-faults\nsoftware.task-clock\n"


def count_faults(*arguments, **options):
    return values(stat("-e", "page-faults:u", *arguments, **options)[0])["page-faults:u"]


def start_stat(*arguments):
    command = [PMREC, "stat", "--format", "csv", "-o", "out.csv", *map(str, arguments)]
    return subprocess.Popen(command, stdin=subprocess.DEVNULL, stderr=subprocess.DEVNULL)


def rows_so_far():
    return parse_csv(Path("out.csv").read_text()) if Path("out.csv").exists() else []


def test_touching_pages_counts_as_many_faults():
    program = workload("faults.c", "-static")
    assert count_faults(program, 5000) - count_faults(program, 0) == approx(5000, abs=8)


def test_threads_and_children_are_counted_unless_told_not_to():
    program = workload("faults.c", "-static")
    assert count_faults(program, 1000, 3) - count_faults(program, 0, 3) == approx(7000, abs=12)
    script = f"{program} 4000; {program} 4000; true"
    assert count_faults("sh", "-c", script) == approx(8000, abs=400)
    assert count_faults("-i", "sh", "-c", script) < 400


def test_counts_agree_with_perf():
    command = [workload("faults.c", "-static"), 3000, 2]
    result = run(need_program("perf"), "stat", "-x,", "-e", "page-faults:u", *command, status=None)
    if result.returncode:
        pytest.skip("perf does not work on this kernel")
    assert count_faults(*command) == approx(int(result.stderr.split(",")[0]), abs=10)


def test_the_default_set_works_with_or_without_a_pmu():
    rows, _ = stat(workload("faults.c"), 2000)
    counts = values(rows)
    assert counts["page-faults"] > 2000 and counts["task-clock"] > 0 and counts["cpus-utilized"] > 0
    assert counts["cycles"] in ("<not supported>", "<not counted>") or counts["cycles"] > 0
    assert list(rows[0].items())[:4:2] == [("event", "task-clock"), ("unit", "msec")]
    assert rows[0]["running_percent"] == "100"


def test_results_go_to_standard_error_and_leave_the_output_alone():
    result = pmrec("stat", "-e", "page-faults", "echo", "hello")
    assert result.stdout == "hello\n"
    assert "page-faults" in result.stderr and "seconds elapsed" in result.stderr


def test_an_unsupported_event_is_no_zero_and_stops_no_other():
    events = f"{{{UNSUPPORTED},page-faults}},minor-faults"
    rows, notices = stat("-e", events, "true")
    counts = values(rows)
    assert list(counts) == ["absent", "page-faults", "minor-faults"]
    assert counts["absent"] == "<not supported>" and counts["page-faults"] > 0
    assert "absent" in notices
    document = pmrec_json("stat", "-o", "-", "-e", events, "true")
    assert (document["rows"][0]["value"], document["rows"][0]["status"]) == (None, "not supported")
    assert "<not supported>" in pmrec("stat", "-e", UNSUPPORTED, "true").stderr


@pytest.mark.parametrize(
    "arguments, status, message",
    [
        (["sh", "-c", "exit 7"], 7, "elapsed"),
        (["sh", "-c", "kill -KILL $$"], 137, "Killed"),
        (["./missing"], 127, "missing"),
        (["/dev/null"], 126, "/dev/null"),
        (["-e", "cylces", "true"], 125, "cycles"),
        (["-M", "cashes", "true"], 125, "caches"),
        (["--config", "none.ini", "true"], 125, "none.ini"),
        (["-o", "no/folder", "true"], 125, "no/folder"),
        (["-o", "/dev/full", "true"], 125, "cannot write"),
        (["-r", "2", "-I", "10", "true"], 125, "-r"),
        (["--regions", "-p", "1"], 125, "--regions"),
        (["--per-cpu", "--per-core", "true"], 125, "choose one"),
        ([], 125, "command"),
    ],
)
def test_exit_statuses(arguments, status, message):
    assert message in pmrec("stat", *arguments, status=status).stderr


def test_a_command_that_cannot_start_keeps_the_earlier_results():
    Path("out").write_text("earlier")
    pmrec("stat", "-o", "out", "./missing", status=127)
    assert Path("out").read_text() == "earlier"


def test_repeats_give_the_mean_and_spread():
    program = workload("faults.c", "-static")
    script = f"n=$(cat n); echo $((n + 2000)) >n; exec {program} $n"
    Path("n").write_text("2000")
    [row], _ = stat("-r", 3, "-e", "page-faults", "sh", "-c", script)
    assert float(row["value"]) == approx(4000, abs=500)
    assert (float(row["stddev"]), row["runs"]) == (approx(2000, abs=30), "3")


def test_intervals_add_up_and_have_rates():
    program = workload("faults.c")
    script = f"{program} 3000; sleep 0.1; {program} 3000"
    rows, _ = stat("-I", 20, "-e", "page-faults", "sh", "-c", script)
    times = [float(row["time"]) for row in rows]
    assert len(times) > 1 and times == sorted(times)
    assert sum(float(row["value"]) for row in rows) == approx(6300, abs=300)
    for row in rows:
        assert float(row["rate"]) == approx(float(row["value"]) / float(row["seconds"]))


def test_limits_end_the_command():
    rows, _ = stat("-I", 10, "--interval-count", 3, "-e", "page-faults", "sleep", 600)
    assert len(rows) == 3
    assert (
        pmrec_json("stat", "-o", "-", "--duration", 0.05, "sleep", 600)["elapsed_seconds"] >= 0.05
    )


def test_a_signal_ends_counting_with_results():
    with start_stat("-e", "page-faults", "sh", "-c", "touch started; exec sleep 600") as process:
        wait_until(Path("started").exists, "the command")
        process.send_signal(signal.SIGTERM)
    assert process.returncode == 128 + signal.SIGTERM
    assert values(rows_so_far())["page-faults"] > 0


@pytest.fixture
def thread_exits():
    if "this kernel" in pmrec("stat", "--per-thread", "true", status=None).stderr:
        pytest.skip("this kernel does not report the counts of threads that exit")


def test_a_command_is_split_by_thread(thread_exits):
    program = workload("faults.c")
    script = f"{program} 1000 3; true"
    rows, notices = stat("--per-thread", "-e", "page-faults,minor-faults", "sh", "-c", script)
    assert "warning" not in notices
    for event in "page-faults", "minor-faults":
        counts = sorted((float(row["value"]), row["comm"]) for row in rows if row["event"] == event)
        assert [name for _, name in counts] == ["sh"] + ["faults"] * 4
        assert [count for count, _ in counts] == approx([100, 1000, 1100, 2000, 3000], abs=100)


def test_threads_that_outlive_the_command_are_owned_up_to(thread_exits):
    os.mkfifo("gate")
    script = "(read line <gate) >/dev/null 2>&1 &"
    _, notices = stat("--per-thread", "-e", "page-faults", "sh", "-c", script)
    Path("gate").write_text("\n")
    assert "still running" in notices


def test_a_running_process_is_counted_by_thread():
    command = [workload("faults.c"), "1000", "2", "wait"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as program:
        program.stdout.readline()
        with start_stat("-p", program.pid, "--per-thread", "-I", 10, "-e", "faults") as process:
            wait_until(rows_so_far, "the first interval")
            program.communicate(b"\n")
    assert process.returncode == 0
    totals = {}
    for row in rows_so_far():
        totals[row["tid"]] = totals.get(row["tid"], 0) + float(row["value"])
    assert sorted(totals.values()) == approx([1000, 1000, 2000], abs=40)


def test_a_command_is_split_by_cpu_without_false_scaling():
    cpus = sorted(os.sched_getaffinity(0))
    taskset, program = need_program("taskset"), workload("faults.c")
    script = f"{taskset} -c {cpus[0]} {program} 9000; {taskset} -c {cpus[-1]} {program} 3000"
    rows, _ = stat("--per-cpu", "-e", "{page-faults,minor-faults}", "sh", "-c", script)
    assert {row["running_percent"] for row in rows} == {"100"}
    counts = values([row for row in rows if row["event"] == "page-faults"], "cpu")
    assert sum(counts.values()) == approx(12400, abs=400) and counts[str(cpus[0])] >= 9000


@pytest.mark.parametrize(
    "option, column", [("-A", "cpu"), ("--per-core", "core"), ("--per-socket", "socket")]
)
def test_the_machine_is_split_by_topology(option, column):
    need_root("counting on all CPUs")
    rows, _ = stat("-a", option, "-M", "os", "sleep", 0.1)
    assert all(row[column].isdigit() for row in rows)
    busy = sum(float(row["value"]) for row in rows if row["event"] == "cpus-utilized")
    assert busy == approx(os.sysconf("SC_NPROCESSORS_ONLN"), rel=0.3)


def one_package(**pmus):
    """A stand-in for /sys in which each of this machine's CPUs is a core with the id 0."""
    env = make_sysfs("sys", **pmus)
    for real in Path("/sys/devices/system/cpu").glob("cpu*/topology"):
        folder = Path(*real.parts[1:])
        folder.mkdir(parents=True)
        number = real.parent.name.removeprefix("cpu")
        files = {"physical_package_id": -1, "core_id": 0, "thread_siblings_list": number}
        for name, value in files.items():
            (folder / name).write_text(f"{value}\n")
    return env


def test_cores_whose_ids_repeat_in_each_cluster_stay_apart():
    rows, _ = stat("--per-core", "-e", "faults", "true", env=one_package())
    assert len(values(rows, "core")) == os.sysconf("SC_NPROCESSORS_ONLN")


def test_uncore_instances_count_on_their_cpumask_and_once_for_a_package():
    need_root("counting on whole CPUs")
    online = Path("/sys/devices/system/cpu/online").read_text().strip()
    # Each instance is really the software PMU, and its event cpu-clock.
    box = {"type": 1, "cpumask": re.match(r"\d+", online)[0], "events/ticks": "config=0"}
    wide = {**box, "cpumask": online, "events/ticks.per-pkg": 1}
    env = one_package(uncore_box_0=box, uncore_box_1=box, wide=wide)
    rows, _ = stat("-A", "-e", "box/ticks/,wide/ticks/", "sleep", 0.01, env=env)
    assert [(row["cpu"], row["note"]) for row in rows] == [(box["cpumask"], "whole machine")] * 2
    assert list(values(rows)) == ["box/ticks/", "wide/ticks/"]
    [row], _ = stat("-a", "-e", "box/ticks/", "sleep", 0.2, env=env)
    assert float(row["value"]) / 1000 / float(row["seconds"]) == approx(2, rel=0.4)
    _, notices = stat("-e", "{wide/ticks/,faults}", "true", env=env)
    assert "faults counts every task" in notices


def test_detail_adds_groups_to_the_default():
    names = [set(values(stat(option, "true")[0])) for option in ("-d", "-dd")]
    assert {"task-clock", "l1d-mpki"} < names[0] and "itlb-mpki" in names[1] - names[0]


def test_the_precise_modifier_is_dropped_with_a_notice():
    need_root("counting on all CPUs")
    [row], notices = stat("-e", "r003c:upp", "-a", "true")
    assert row["event"] == "r003c:upp" and "precise" in notices


def test_sysfs_scale_and_unit_are_applied():
    # It has the software PMU's type, so that its events really count.
    files = {"type": 1, "format/event": "config:0-7", "events/touched": "event=2"}
    files |= {"events/touched.scale": 0.5, "events/touched.unit": "pairs"}
    env = make_sysfs("sys", memory=files)
    Path("events.ini").write_text("[dynamic]\nmemory.touched\nsoftware.page-faults\n")
    rows, _ = stat("--config", "events.ini", "true", env=env)
    counts = values(rows)
    assert counts["memory.touched"] == counts["software.page-faults"] / 2 > 0
    assert rows[0]["unit"] == "pairs"


def test_context_switches_are_never_a_false_zero():
    script = "for i in 1 2 3 4 5; do sleep 0.01; done"
    rows, _ = stat("-e", "cs:u,cpu-migrations:u", "sh", "-c", script)
    assert float(rows[0]["value"]) >= 5 and rows[0]["note"] == "from getrusage"
    assert rows[1]["value"] == "<not counted>" and "kernel" in rows[1]["note"]
    rows, _ = stat("-I", 1000, "-e", "cs:u", "true")
    assert rows[0]["value"] == "<not counted>"


def test_an_ordinary_user_can_count():
    rows, _ = stat("-M", "os", "sleep", 0.01, **unprivileged())
    by_name = {row["event"]: row for row in rows}
    assert float(by_name["context-switch-rate"]["value"]) > 0
    restricted = sysctl("kernel.perf_event_paranoid") == 2
    assert by_name["page-fault-rate"]["note"] == ("user mode only" if restricted else "")


def test_a_group_file_gives_its_metrics():
    Path("mine.ini").write_text(GROUP + "never = 1 / (minor - minor)\n")
    counts = values(stat("-e", "page-faults", "-M", "mine.ini", "true")[0])
    assert counts["minor-share"] == approx(100 * counts["minor-faults"] / counts["page-faults"])
    assert counts["rest"] == approx(100 - counts["minor-share"], abs=1e-6)
    assert counts["never"] == "<undefined>"


@pytest.mark.parametrize("heading", ["events", "events together"])
def test_a_missing_event_costs_only_its_own_metrics(heading):
    lines = [
        f"[{heading}]",
        "gone = no_such_pmu/x/",
        "faults",
        "[metrics]",
        "a = gone",
        "b = 2 * faults",
    ]
    Path("mine.ini").write_text("\n".join(lines))
    rows, notices = stat("-M", "mine.ini", "true")
    counts = values(rows)
    assert counts["a"] == "<not supported>" and counts["b"] == 2 * counts["faults"] > 0
    assert "mine.ini:2" in notices


def test_a_metric_does_not_borrow_another_event_of_the_same_name():
    Path("mine.ini").write_text("[events]\nfaults\n[metrics]\nall = faults\n")
    rows, _ = stat("-e", "dummy/name=faults/", "-M", "mine.ini", "true")
    assert float(rows[0]["value"]) == 0 < values(rows[1:])["all"]


def test_config_lines_that_differ_in_a_modifiers_case_are_two_events():
    Path("events.ini").write_text("[dynamic]\nfaults:uh\nFAULTS:uh\nfaults:uH\n")
    assert list(values(stat("--config", "events.ini", "true")[0])) == ["faults:uh", "faults:uH"]


def test_a_metric_of_two_groups_is_shown_once():
    assert values(stat("-M", "default,os", "true")[0])["cpus-utilized"] > 0


def test_a_group_that_cannot_run_says_what_it_needs():
    assert "needs the PMU named power" in stat("-M", "energy", "true", env=make_sysfs("sys"))[1]


def test_the_recipe_that_runs_here_is_chosen():
    Path("mine.ini").write_text(f"[events]\n{UNSUPPORTED}\nfaults\n[events]\nminor-faults\n")
    assert list(values(stat("-M", "mine.ini", "true")[0])) == ["minor-faults"]


def test_groups_are_listed_with_whether_they_run(workdir):
    folder = workdir / "pmrec" / "groups"
    folder.mkdir(parents=True)
    (folder / "mine.ini").write_text(GROUP)
    (folder / "absent.ini").write_text(f"[events]\n{UNSUPPORTED}\n")
    (folder / "faulty.ini").write_text("[events]\nfaults\n[metrics]\nx = (\n")
    env = {"XDG_CONFIG_HOME": workdir}
    groups = {item["name"]: item for item in pmrec_json("list", env=env) if item["kind"] == "group"}
    assert groups["mine"]["available"] and not groups["absent"]["available"]
    assert "faulty.ini:4" in groups["faulty"]["description"]
    for name in "ipc", "branches", "caches", "tlb", "topdown", "frequency", "energy", "os":
        assert groups[name]["metrics"], groups[name]
    assert "Faults by kind" in pmrec("list", "mine", env=env).stdout
    assert "minor-share" in values(stat("-M", "MINE", "true", env=env)[0])


SAVED_FORMS = {
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "cr": lambda text: text.replace("\n", "\r"),
    "bom": lambda text: "\ufeff" + text,
    "no final newline": str.rstrip,
    "spaces": lambda text: text.replace("\n", " \t\n\n  ").replace("]\t", " ]"),
    "no-break spaces": lambda text: text.replace("\n", "\u00a0\n").replace(" ", "\u00a0"),
    "quotes": lambda text: re.sub(r"(?<== ).*|^software.*", r'"\g<0>"', text, flags=re.M),
    "capitals": str.upper,
    "comments": lambda text: "; first\n" + text.replace("\n", " # why\n"),
}


@pytest.mark.parametrize("form", SAVED_FORMS)
def test_files_work_as_people_save_them(form):
    Path("mine.ini").write_bytes(SAVED_FORMS[form](GROUP).encode())
    Path("events.ini").write_bytes(SAVED_FORMS[form](CONFIG).encode())
    rows, _ = stat("--config", "events.ini", "-M", "mine.ini", "true")
    counts = {name.lower(): value for name, value in values(rows).items()}
    assert counts["software.page-faults"] == counts["page-faults"] > 0
    assert counts["software.task-clock"] > 0 and counts["minor-share"] > 50


def test_only_the_dynamic_section_of_a_config_is_opened():
    Path("events.ini").write_text(f"[other]\ncs\n{CONFIG}cpu.no-such-event\n[derived]\nx = 1\n")
    rows, notices = stat("--config", "events.ini", "true")
    assert list(values(rows)) == [
        "software.page-faults",
        "software.task-clock",
        "cpu.no-such-event",
    ]
    assert rows[2]["value"] == "<not supported>" and "events.ini:6" in notices


@pytest.mark.parametrize(
    "option, content, message",
    [
        ("--config", b"software.cs\n", "bad.ini:1: 'software.cs' is in no section"),
        ("--config", b"\n[dynamic\ncs\n", "bad.ini:2: a heading"),
        ("--config", b"[dynamc]\ncs\n", "bad.ini names no event"),
        ("--config", b"[dynamic]\r\ncs\r\ncs:zz\r\n", "bad.ini:3: "),
        ("--config", b"[dynamic]\ncs,faults\n", "bad.ini:2: 'cs,faults' is several events"),
        ("--config", CONFIG.encode("utf-16"), "UTF-8"),
        ("--config", b"", "bad.ini names no event"),
        ("-M", b"", "bad.ini has no [events]"),
        ("-M", b"[events]\n[metrics]\n", "bad.ini:1: [events] names no event"),
        ("-M", b"[events]\ncs\n[metircs]\n", "bad.ini:3: unknown section"),
        ("-M", b"[events]\ncs\ncs\n", "bad.ini:3: the name 'cs' is taken"),
        ("-M", b"[events]\nfaults\n[metrics]\nx = fautls\n", "bad.ini:4: 'fautls' is neither"),
        ("-M", b"[events]\ncs\n[metrics]\nx = cs * 0,5\n", "without commas"),
    ],
)
def test_a_faulty_file_is_named_with_line_and_cause(option, content, message):
    Path("bad.ini").write_bytes(content)
    assert message in pmrec("stat", option, "bad.ini", "touch", "ran", status=125).stderr
    assert not Path("ran").exists()


def test_json_intervals_make_one_document():
    result = pmrec("stat", "-j", "-q", "-I", 5, "--interval-count", 2, "-e", "faults", "sleep", 600)
    assert [row["event"] for row in json.loads(result.stderr)["rows"]] == ["faults"] * 2


def test_a_clock_says_that_it_ignores_the_mode():
    assert "ignores u and k" in pmrec("stat", "-e", "task-clock:u", "true").stderr
    assert "ignores" not in pmrec("stat", "-e", "task-clock", "true").stderr
