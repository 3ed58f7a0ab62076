"""--threads, --waits, --processes, --latency and --critical-path, on programs that time themselves."""

import collections
import gzip
import json
import re
import statistics
from pathlib import Path

import pytest

from harness import CLOCK, SOURCE, need_program, pmrec, pmrec_json, report, run
from harness import periods, unprivileged, workload
from wait_traces import need_wakers

pytestmark = pytest.mark.usefixtures("perf_events")
MS = 10**6


def near(truth):
    return pytest.approx(truth, rel=0.05)


def play(scene, *options, **how):
    """Records a scene, and returns the lists of what the program measured."""
    program = workload("wall_clock.c")
    return measured(pmrec("record", "--off-cpu", *(options or CLOCK), program, scene, **how).stdout)


def measured(output):
    truth = collections.defaultdict(list)
    for name, time_ns in map(str.split, output.splitlines()):
        truth[name].append(int(time_ns))
    return truth


def test_two_spinners_on_one_cpu():
    truth = play("spinners")
    rows = {row["comm"]: row for row in pmrec_json("report", "--threads")["threads"]}
    for name, start in ("first", 0), ("second", truth["second_start"][0]):
        ran, life = truth[name][0], truth[name][1] - start
        assert rows[name]["wall_ns"] == near(life)
        assert rows[name]["running_ns"] == near(ran)
        assert rows[name]["runnable_ns"] == near(life - ran)
        assert rows[name]["blocked_ns"] + rows[name]["unknown_ns"] < life / 100
    lines = pmrec("report").stdout.splitlines()
    assert [line.split(":")[0] for line in lines[1:4]] == ["Wall clock", "Threads", "Try next"]
    assert "--threads" in lines[3]


def test_one_long_stall_among_short_ones():
    need_wakers()
    naps = play("stall")["nap"]
    (row,) = report("--waits", "--symbol", "take_nap", "--sort", "origin,syscall")
    assert row["count"] == "41" and "nanosleep" in row["syscall"]
    # On a busy machine, a wake-up now and then goes unreported.
    wakers = {it["waker"]: it["count"] for it in report("--waits", "-S", "take_nap", "-s", "waker")}
    assert int(wakers.pop("[timer]")) >= 38 and set(wakers) <= {"[unknown]"}
    assert int(row["total_ns"]) == near(sum(naps))
    assert int(row["p50_ns"]) == near(statistics.median(naps))
    assert int(row["p99_ns"]) == int(row["max_ns"]) == near(max(naps))
    longest = pmrec("report", "--waits").stdout.split("longest single")[1]
    tid, time = re.search(r"(\d+) +(\d+\.\d+,\d+\.\d+) .*take_nap", longest).groups()
    (stall,) = report("--waits", "--tid", tid, "--time", time, "--symbol", "take_nap")
    assert (stall["count"], stall["total_ns"]) == ("1", row["max_ns"])


def test_the_exit_of_a_child_is_not_called_a_wake_up():
    need_wakers()
    pmrec("record", *CLOCK, "--off-cpu", "sh", "-c", "sleep 0.1; true")
    row = report("--waits", "--comm", "sh", "--sort", "waker,waker_origin")[0]
    assert row["waker"] == "sleep" and re.search("notify|exit", row["waker_origin"])


def test_a_lock_and_its_holder():
    need_wakers()
    waits = play("lock")["wait"]
    (row,) = [row for row in report("--waits") if row["lock"] == "ledger"]
    names = [row[key] for key in ("comm", "origin", "syscall", "waker", "waker_origin")]
    assert names == ["waiter", "read_ledger", "futex", "holder", "update_ledger"]
    assert int(row["total_ns"]) == near(sum(waits))
    assert periods("lock", "-e", "off-cpu")["ledger"] == int(row["total_ns"])
    wait = pmrec_json("report", "--waits", "--comm", "waiter", "--sort", "lock")["longest"][0]
    start, end = wait["start_ns"], wait["start_ns"] + wait["length_ns"]
    during = "--tid", wait["thread"], "--time", f"{start / 1e9:.9f},{end / 1e9:.9f}"
    assert periods("comm", "--critical-path", *during) == {"holder": near(wait["length_ns"])}


@pytest.mark.parametrize("scene", ["pipeline", "quit"])
def test_the_critical_path_leaves_a_busy_bystander_out(scene):
    need_wakers()
    truth = play(scene, "-e", "cpu-clock")
    (handed_over,), (consumed,) = truth["handed_over"], truth["consumed"]
    path = periods("comm", "--critical-path")
    assert path["producer"] == near(handed_over)
    assert path["consumer"] == near(consumed - handed_over)
    assert path.get("bystander", 0) < consumed / 20
    rows = report("--critical-path", "--sort", "state,origin")
    assert sum(float(row["percent"]) for row in rows) == pytest.approx(100, abs=0.01)
    times = {(row["state"], row["origin"]): int(row["period"]) for row in rows}
    assert times["running", "produce"] == near(truth["producer"][0])
    assert times["running", "consume"] == near(truth["consumer"][0])
    assert times["blocked", "produce"] == near(truth["nap"][0])


def test_trees_and_exports_show_the_critical_path():
    need_wakers()
    play("pipeline")
    total = sum(periods("comm", "--critical-path").values())
    tree = pmrec("report", "--critical-path", "-g").stdout
    assert re.search(r" produce\b.* usleep\b", tree, re.S) and "consume" in tree
    folded = pmrec("export", "--critical-path", "--format", "folded").stdout
    assert sum(int(line.rsplit(" ", 1)[1]) for line in folded.splitlines()) == total
    for name in "path.pb.gz", "path.json", "path.html", "path.data":
        pmrec("export", "--critical-path", "-o", name)
    assert b"critical_path" in gzip.decompress(Path("path.pb.gz").read_bytes())
    tracks = json.loads(Path("path.json").read_text())["threads"]
    assert sum(sum(track["samples"]["weight"]) for track in tracks) == pytest.approx(total / MS)
    assert sum(periods("comm", "path.data").values()) == total


def test_a_command_in_a_recording_of_all_cpus(phases):
    need_wakers()
    pmrec("record", "-a", *CLOCK, "--off-cpu", phases, "sleep=200")
    assert periods("origin", "--critical-path")["take_a_nap"] >= 195 * MS


def test_a_serial_phase_in_a_build():
    truth = play("build", *CLOCK, "-F", 3001)
    latency = periods("comm", "--latency")
    share = truth["link"][0] / (truth["link"][0] + truth["compile"][0])
    assert latency["link"] / (latency["link"] + latency["compile"]) == near(share)
    processes = pmrec_json("report", "--processes")["processes"]
    assert [each["parent"] for each in processes[1:]] == [processes[0]["pid"]] * 3
    assert sorted(each["cpu_ns"] for each in processes[1:]) == near(sorted(truth["job"]))
    link = processes[3]
    assert link["start_ns"] >= max(each["start_ns"] + each["wall_ns"] for each in processes[1:3])


def test_processes_read_as_their_arguments(phases):
    line = f"{phases} early=100 & {phases} sleep=200 late=50; wait"
    pmrec("record", *CLOCK, "--off-cpu", "sh", "-c", line)
    rows = {row["command"]: row for row in report("--processes")}
    assert set(rows) == {f"sh -c {line}", f"{phases} early=100", f"{phases} sleep=200 late=50"}
    assert int(rows[f"{phases} sleep=200 late=50"]["wall_ns"]) >= 250 * MS
    assert re.search(r"\d  sh -c .*\n.*\d    /.*phases", pmrec("report", "--processes").stdout)


def test_an_ordinary_user_is_told_what_is_missing():
    play("pipeline", **unprivileged())
    assert "no wake-ups" in pmrec("report", "--threads").stdout
    waits = pmrec("report", "--waits").stdout
    assert "the waker is unknown for 100.0%" in waits and "until its thread got a CPU" in waits
    assert "the chain is lost for" in pmrec("report", "--critical-path").stdout
    assert report("--critical-path")[0]["symbol"] == "[chain lost]"


def test_a_trace_of_the_first_release():
    trace = SOURCE / "tests" / "fixtures" / "v1" / "waits.pmr"
    (wait,) = report("-e", "off-cpu", trace)
    assert [row["blocked_ns"] for row in report("--threads", trace)] == [wait["period"]]
    (row,) = report("--waits", trace)
    assert (row["max_ns"], row["syscall"], row["waker"]) == (wait["period"], *["[unknown]"] * 2)
    assert "system call and the lock are unknown" in pmrec("report", "--waits", trace).stdout
    assert "the chain is lost" in pmrec("report", "--critical-path", trace).stdout


def test_a_recording_by_perf():
    command = need_program("perf"), "record", "--switch-events", "-No", "perf.data", *CLOCK
    truth = measured(run(*command, workload("wall_clock.c"), "spinners").stdout)
    rows = {row["comm"]: row for row in report("--threads", "perf.data")}
    assert int(rows["first"]["running_ns"]) == near(truth["first"][0])
    assert int(rows["first"]["runnable_ns"]) == near(truth["first"][1] - truth["first"][0])
    assert periods("comm", "--latency", "perf.data") == periods("comm", "perf.data")


def test_a_trace_without_switches():
    truth = measured(pmrec("record", *CLOCK, workload("wall_clock.c"), "spinners").stdout)
    rows = {row["comm"]: row for row in report("--threads")}
    assert int(rows["first"]["unknown_ns"]) == int(rows["first"]["wall_ns"])
    assert int(rows["first"]["wall_ns"]) == near(truth["first"][1])
    (process,) = report("--processes")
    assert int(process["cpu_ns"]) == pytest.approx(truth["first"][0] + truth["second"][0], rel=0.15)
    for view in "--threads", "--waits", "--processes", "--sort=waker":
        assert "record with --off-cpu" in pmrec("report", view).stdout
    for weight in "--latency", "--critical-path":
        assert "with --off-cpu" in pmrec("report", weight, status=1).stderr
