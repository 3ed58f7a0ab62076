"""The views of the wall clock, on traces whose every row is known."""

import pytest

from harness import pmrec, pmrec_json, report
from made_trace import COMPLETE_STACK, USER_MODE, MadeTrace, attr

MS = 10**6
START = 1000 * MS
UNKNOWN, RUNNING, RUNNABLE, BLOCKED, EXITED = range(5)
BY_THREAD, BY_INTERRUPT, BY_TIMER, PREEMPTED, CREATED, FOUND, KILLED = range(1, 8)
OFF_CPU, CONTINUES = 2, 1 << 21
FUTEX = 2 + 202


class Story(MadeTrace):
    """Times are in milliseconds."""

    def __init__(self, start=0, end=100, **properties):
        super().__init__()
        span = {"span.start": START + start * MS, "span.end": START + end * MS}
        for key, value in {"arch": "x86_64", "wakers": 1, **span, **properties}.items():
            self.add("properties", key=key.replace("_", "-"), value=str(value).encode())
        self.clock = self.event("cpu-clock")
        self.off_cpu = self.event("off-cpu", flags=OFF_CPU, attr=attr(config=3))

    def states(self, *rows):
        """Each is a time, a thread, a state, and perhaps a cause and a waker."""
        for time, *rest in sorted(rows, key=lambda row: row[0]):
            values = dict(zip(("thread", "state", "cause", "waker"), rest))
            self.add("states", time=START + time * MS, **values)

    def sample(self, event, thread, function, time, period, flags=0, **values):
        stack = self.stack(self.native("main"), self.native(function))
        values |= {"time": START + round(time * MS), "period": round(period * MS), "stack": stack}
        flags |= USER_MODE | COMPLETE_STACK
        self.add("samples", event=event, thread=thread, flags=flags, **values)

    def work(self, thread, function, start, end, cpu=0):
        for time in range(start, end):
            self.sample(self.clock, thread, function, time + 0.5, 1, cpu=cpu)

    def wait(self, thread, function, start, end, **values):
        self.sample(self.off_cpu, thread, function, start, end - start, syscall=FUTEX, **values)


def between(start, end):
    return "--time", f"{1 + start / 1000},{1 + end / 1000}"


def milliseconds(key, *options):
    return {row[key]: round(int(row["period"]) / MS, 1) for row in report("--sort", key, *options)}


def columns(rows, *names):
    def value(row, name):
        return int(row[name]) / MS if name.endswith("_ns") else row[name]

    return [tuple(value(row, name) for name in names) for row in rows]


@pytest.fixture
def job():
    """A boss starts a worker and a bystander, waits for the worker, and ends the process."""
    story = Story(command_pid=100)
    boss, worker, other = (story.thread(name, 100 + i) for i, name in enumerate(["b", "w", "o"]))
    story.states(
        (0, boss, RUNNING, FOUND),
        (10, worker, RUNNABLE, CREATED, boss),
        (10, other, RUNNING, CREATED, boss),
        (15, boss, BLOCKED),
        (15, worker, RUNNING),
        (40, worker, BLOCKED),
        (60, worker, RUNNABLE, BY_TIMER),
        (62, worker, RUNNING),
        (80, worker, EXITED),
        (81, boss, RUNNABLE, BY_THREAD, worker),
        (85, boss, RUNNING),
        (95, boss, EXITED),
        (100, other, EXITED, KILLED),
    )
    story.work(boss, "prepare", 0, 15)
    story.work(worker, "compute", 15, 40)
    story.work(worker, "compute", 62, 80)
    story.work(boss, "finish", 85, 95)
    story.work(other, "spin", 10, 100, cpu=1)
    story.wait(worker, "nap", 40, 60, wake_cause=BY_TIMER)
    story.wait(boss, "join", 15, 81, wake_cause=BY_THREAD, waker=worker)
    return story.write()


def test_threads_under_each_filter(job):
    def threads(*options):
        names = "comm", "wall_ns", "running_ns", "runnable_ns", "blocked_ns"
        return columns(report("--threads", *options), *names)

    other, worker, boss = ("o", 90, 90, 0, 0), ("w", 70, 43, 7, 20), ("b", 95, 25, 4, 66)
    assert threads() == threads("--pid", 100) == [other, worker, boss]
    assert threads(*between(50, 70), "--comm", "w") == [("w", 20, 8, 2, 10)]
    assert threads("--tid", 100) == threads("--symbol", "join") == [boss]
    assert threads("--cpu", 1) == [other] and threads("-e", "off-cpu") == [worker, boss]
    assert "matches nothing" in pmrec("report", "--threads", "--comm", "nobody").stdout
    heading = pmrec("report", "--threads", "--format", "csv").stdout.splitlines()[0]
    assert heading == "pid,tid,comm,wall_ns,running_ns,runnable_ns,blocked_ns,unknown_ns"


def test_the_opening_lines(job):
    text = pmrec("report").stdout
    assert "0% with no thread running, 42% with one, 58% with more\n" in text
    assert "in 3 threads: 62% running, 4% runnable, 34% blocked, most in join\n" in text
    assert "57% with no thread running" in pmrec("report", "--comm", "w").stdout


def test_the_critical_path_holds_each_moment_once(job):
    assert milliseconds("symbol", "--critical-path") == {
        "prepare": 10,
        "compute": 43,
        "nap": 20,
        "[waiting for a CPU]": 11,
        "[exiting]": 1,
        "finish": 10,
    }
    assert milliseconds("comm", "--critical-path") == {"b": 24, "w": 71}
    assert milliseconds("state", "--critical-path", "--comm", "b") == {"running": 20, "runnable": 4}
    assert milliseconds("comm", "--critical-path", *between(5, 50)) == {"b": 5, "w": 40}
    assert milliseconds("comm", "--critical-path", "--tid", 102) == {"o": 90}
    # The boss is still waiting at the end of this range.
    assert milliseconds("comm", "--critical-path", "--tid", 100, *between(20, 50)) == {"w": 30}
    assert "no thread 7" in pmrec("report", "--critical-path", "--tid", 7, status=1).stderr


def test_diff_and_script_take_the_weights(job):
    listed = pmrec_json("script", "--critical-path")
    assert sum(each["period"] for each in listed) == pytest.approx(95 * MS, abs=100)
    (event,) = pmrec_json("diff", "--critical-path", job, job)["events"]
    costs = {row["symbol"]: row["after_period"] for row in event["rows"]}
    assert costs["nap"] == 20 * MS and "spin" not in costs


def test_a_path_does_not_follow_the_kernels_threads():
    story = Story(exit_status=0)
    app, helper = story.thread("app"), story.thread("kworker/0:1", 8, 8)
    story.states(
        (0, app, RUNNING, FOUND),
        (0, helper, BLOCKED, FOUND),
        (70, app, BLOCKED),
        (89, helper, RUNNING, BY_INTERRUPT),
        (90, app, RUNNING, BY_THREAD, helper),
    )
    story.write()
    assert milliseconds("state", "--critical-path", "--tid", 100) == {"running": 80, "blocked": 20}
    assert "give --tid" in pmrec("report", "--critical-path", status=2).stderr


@pytest.mark.parametrize(
    "properties, ends, chosen",
    [
        ({}, [(50, KILLED), (40, 0)], "other"),
        ({"exit_status": 137}, [(50, KILLED), (40, 0)], "main"),
        ({}, [(10, 0), (90, 0)], "other"),
        ({"wakers": 0}, [(10, 0), (90, 0)], "other"),
        ({"wakers": 0}, [(50, 0), (55, 0)], "main"),
    ],
    ids=["exit", "signal", "pthread_exit", "pthread_exit without wake-ups", "unmarked kill"],
)
def test_the_thread_that_ended_the_command(properties, ends, chosen):
    story = Story(command_pid=100, **properties)
    main, other = story.thread("main"), story.thread("other", 101)
    exits = [(end, thread, EXITED, cause) for thread, (end, cause) in zip((main, other), ends)]
    story.states((0, main, RUNNING, FOUND), (1, other, RUNNING, CREATED, main), *exits)
    story.write()
    assert next(iter(milliseconds("comm", "--critical-path"))) == chosen
    is_guess = "wakers" in properties and chosen == "main"
    assert ("another may have ended" in pmrec("report", "--critical-path").stdout) == is_guess


def test_latency_divides_by_the_running_threads(job):
    expected = {"prepare": 12.5, "compute": 21.5, "finish": 5, "spin": 61}
    assert milliseconds("symbol", "--latency") == expected
    assert milliseconds("symbol", "--latency", "--comm", "w") == {"compute": 21.5}


def test_where_the_chain_is_lost():
    story = Story()
    server = story.thread("server")
    client, disk = story.thread("client", 7, 7), story.thread("kworker/0:1", 8, 8)
    story.states(
        (0, server, BLOCKED, FOUND),
        (30, server, RUNNING, BY_THREAD, client),
        (40, server, BLOCKED),
        (60, server, RUNNING, BY_THREAD, disk),
        (90, server, UNKNOWN),
    )
    story.wait(server, "receive", 0, 30, wake_cause=BY_THREAD, waker=client)
    story.wait(server, "save", 40, 60, wake_cause=BY_THREAD, waker=disk)
    story.write()
    path = "--critical-path", "--tid", 100
    assert milliseconds("state", *path) == {"lost": 40, "blocked": 20, "running": 40}
    assert milliseconds("origin", *path)["receive"] == 30
    assert milliseconds("symbol", *path) == {"[chain lost]": 40, "save": 20, "[not sampled]": 40}
    assert "lost for 40.0%" in pmrec("export", "--format", "folded", *path).stderr
    assert "give --tid" in pmrec("report", "--critical-path", status=2).stderr
    assert "unknown for 10.0%" in pmrec("report", "--threads").stdout


def test_a_wait_in_pieces_counts_once_across_files():
    first, second = Story(0, 50), Story(50, 100)
    for story in first, second:
        sleeper, waker = story.thread("sleeper"), story.thread("waker", 101)
    sleeper = first.thread("sleeper")
    first.states((0, sleeper, RUNNING, FOUND), (10, sleeper, BLOCKED))
    first.wait(sleeper, "hang", 10, 30, flags=CONTINUES)
    first.wait(sleeper, "hang", 30, 50, flags=CONTINUES, waited=20 * MS)
    second.states((50, sleeper, BLOCKED, FOUND), (90, sleeper, RUNNING, BY_THREAD, waker))
    second.wait(sleeper, "hang", 50, 90, waited=40 * MS, wake_cause=BY_THREAD, waker=waker)
    both = second.write("second.pmr"), first.write("first.pmr")

    def waits(*arguments):
        (row,) = report("--sort", "waker", *arguments)
        whole = columns(report("--waits", *arguments), "count", "max_ns", "waker")
        assert whole == [(row["samples"], int(row["period"]) / MS, row["waker"])]
        return whole[0]

    assert waits(*both) == ("1", 80, "waker")
    assert waits(*both, *between(35, 45)) == ("1", 10, "waker")
    assert waits("first.pmr") == ("1", 40, "[still waiting]")
    assert waits("second.pmr") == ("1", 40, "waker")
    assert columns(report("--threads", *both), "wall_ns", "blocked_ns") == [(100, 80)]


def test_percentiles_weigh_thinned_waits():
    story = Story(0, 10000)
    thread = story.thread("app")
    for i in range(1, 101):
        story.wait(thread, "take", 100 * i - 100, 100 * i - 100 + i)
    story.wait(thread, "give", 5, 5 + 98 * 0.25, wait_count=98, wait_length=MS // 4)
    story.wait(thread, "give", 150, 190)
    story.write()
    rows = report("--waits", "--sort", "symbol,syscall")
    assert list(rows[0]) == ["count", "total_ns", "p50_ns", "p99_ns", "max_ns", "symbol", "syscall"]
    assert columns(rows, *rows[0]) == [
        ("100", 5050, 50, 99, 100, "take", "futex"),
        ("99", 64.5, 0.25, 40, 40, "give", "futex"),
    ]
    longest = pmrec_json("report", "--waits", "--sort", "symbol")["longest"]
    assert [each["length_ns"] / MS for each in longest] == [100, 99, 98, 40, 0.25]
    steps = report("--waits", "--sort", "time", "--time-quantum", 5000, "-S", "take")
    assert columns(steps, "count", "max_ns") == [("40", 40), ("50", 90), ("10", 100)]


def test_a_process_never_has_anothers_arguments():
    story = Story()
    make, forked = story.thread("make"), story.thread("make", 200, 200)
    story.add("arguments", process=1, parent_pid=1, text=b"make\0-j2\0=\x1b[31m\0")
    story.add("arguments", process=2, parent_pid=2**32 - 1, text=b"make\0-j2\0")
    compiler = story.add("threads", process=story.add("processes", pid=200), tid=200, comm="cc1")
    story.states(
        (0, make, RUNNING, FOUND),
        (10, forked, RUNNING, CREATED, make),
        (20, compiler, BLOCKED),
        (40, compiler, EXITED),
    )
    story.write()
    rows = report("--processes")
    assert list(rows[0]) == ["pid", "parent", "command", "start_ns", "wall_ns", "cpu_ns"]
    assert columns(rows, *rows[0])[1] == ("200", "100", "[cc1]", 1010, 30, 10)
    assert rows[0]["parent"] == "1" and rows[0]["command"].startswith("make -j2 =")
    assert "\x1b" not in pmrec("report", "--processes").stdout
    assert columns(report("--processes", *between(50, 60)), "pid", "wall_ns") == [("100", 10)]


@pytest.mark.parametrize(
    "options",
    [
        "--threads --waits",
        "--threads --sort comm",
        "--processes --latency",
        "--waits -g",
        "--waits -b",
        "--latency --critical-path",
        "--critical-path --tid 100,101",
    ],
)
def test_views_that_do_not_combine(job, options):
    pmrec("report", *options.split(), status=2)
