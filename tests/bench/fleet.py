"""What the agent costs a busy machine, what a store takes, and how fast it answers."""

import os
import signal
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from measure import MEGABYTE, Command, elapsed, output, private_megabytes
from programs import CLANG, HERE, PMREC, python
from table import Row, Rows, bound, figure

sys.path.append(str(HERE.parent))
from clickhouse import Server  # noqa: E402

CPUS = len(os.sched_getaffinity(0))
AGENT_HZ = 19
HOSTS = 100
MINUTES_PER_DAY = 1440
# So many minutes are recorded, each in a few seconds at a rate that is higher to match.
MINUTES, SECONDS_FOR_A_MINUTE = 4, 4


@contextmanager
def busy_machine() -> Iterator[None]:
    """Every other CPU runs an interpreter, and the rest a compiler."""
    loops: list[Command] = [
        ["sh", "-c", 'while "$@"; do :; done', "sh", *(CLANG if cpu % 2 else python(200))]
        for cpu in range(CPUS)
    ]
    workers = [subprocess.Popen(it, stdout=subprocess.DEVNULL, start_new_session=True) for it in loops]
    try:
        yield
    finally:
        for worker in workers:
            os.killpg(worker.pid, signal.SIGKILL)
            worker.wait()


def agent_command(url: str, *options: str) -> Command:
    return [PMREC, "record", "-q", "-a", "-g", *options, "--push", url]


def family_megabytes(pid: int) -> float:
    """The private memory of a process and its children, or 0 if one has just ended."""
    with suppress(OSError):
        children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
        return sum(map(private_megabytes, [pid, *map(int, children)]))
    return 0


def agent() -> Rows:
    """Its first minute, which costs the most: every binary is new to it, and the store is empty."""
    seconds = 55
    with Server(Path("agent-server").resolve()) as server, busy_machine():
        command = agent_command(server.url("pmrec"), f"--switch-output={seconds - 2}s", f"--duration={seconds}")
        recorder, peak = subprocess.Popen(command, stderr=subprocess.DEVNULL), 0.0
        while not (ended := os.wait4(recorder.pid, os.WNOHANG))[0]:
            peak = max(peak, family_megabytes(recorder.pid))
            time.sleep(0.01)
        recorder.returncode = ended[1]
        if recorder.returncode or server.number("SELECT count() FROM pmrec.traces") != 2:
            raise SystemExit("the agent failed")
    cpu = 100 * (ended[2].ru_utime + ended[2].ru_stime) / seconds / CPUS
    yield bound(f"the agent with its pushes, on {CPUS} busy CPUs", cpu, "% of them", 1)
    yield bound("their memory at its peak", peak, "MB", 100)


def stored_bytes(server: Server, *tables: str) -> int:
    for table in tables:
        server.query(f"OPTIMIZE TABLE pmrec.{table} FINAL")
    parts = f"system.parts WHERE active AND database = 'pmrec' AND table IN {tables}"
    return server.number(f"SELECT sum(bytes_on_disk) FROM {parts}")


def record_minutes(server: Server) -> Rows:
    rate = str(AGENT_HZ * 60 // SECONDS_FOR_A_MINUTE)
    dictionaries = []
    with busy_machine():
        for _ in range(MINUTES):
            output(agent_command(server.url("pmrec"), "-F", rate, f"--duration={SECONDS_FOR_A_MINUTE}"))
            dictionaries.append(stored_bytes(server, "stacks", "frames"))
    sums = server.number("SELECT sum(length(stacks)) FROM pmrec.samples") / MINUTES
    yield Row(f"a minute of {CPUS} busy CPUs in the store", figure(sums, "sums"))
    day = MINUTES_PER_DAY / MEGABYTE
    yield Row("a host-day of sums", figure(stored_bytes(server, "samples", "traces") / MINUTES * day, "MB"))
    growth = dictionaries[-1] - dictionaries[-2]
    yield Row(f"its stacks and frames, if they kept growing as in minute {MINUTES}", figure(growth * day, "MB"))


def simulate_hosts(server: Server, minutes: int) -> None:
    """Copies the recorded minutes on the server, to other hosts and to the times before them."""
    output([PMREC, "push", "-q", server.url("fleet"), "trace.pmr"])
    rounds = minutes // MINUTES
    shift = f"(copy % {rounds}) * {MINUTES * 60 * 10**9}"
    host = f"concat('host', toString(intDiv(copy, {rounds})))"
    changes = {
        "host": host,
        "labels": f"arrayConcat([concat('host=', {host})], arraySlice(labels, 2))",
        "trace": "cityHash64(trace, copy)",
        "push": "cityHash64(push, copy)",
        "span_times_ns": f"[toUInt64(span_times_ns[1] - {shift})]",
        **{name: f"toUInt64({name} - {shift})" for name in ("time_ns", "start_ns", "end_ns")},
    }
    for table in "stacks", "frames", "setups":
        server.query(f"INSERT INTO fleet.{table} SELECT * FROM pmrec.{table}")
    for table in "samples", "traces":
        server.query(f"TRUNCATE TABLE fleet.{table}")
        names = [line.split("\t")[0] for line in server.query(f"DESCRIBE pmrec.{table}").splitlines()]
        columns = ", ".join(changes.get(name, name) for name in names)
        for first in range(0, HOSTS, 5):
            copies = f"arrayMap(i -> i + {first * rounds}, range({5 * rounds})) AS copy"
            server.query(f"INSERT INTO fleet.{table} SELECT {columns} FROM pmrec.{table} ARRAY JOIN {copies}")
    while server.number("SELECT count() FROM system.merges"):
        time.sleep(0.5)


def measure_store(hours: int) -> Rows:
    with Server(Path(f"server-{hours}").resolve()) as server:
        yield from record_minutes(server)
        simulate_hosts(server, hours * 60)
        sums = server.number("SELECT sum(length(stacks)) FROM fleet.samples")
        flame: Command = [PMREC, "export", "-o", "flame.html", server.url("fleet")]
        title = f"a flame graph of {HOSTS} such hosts over {hours} hours, {sums / 1e6:.0f} million sums"
        yield bound(title, elapsed(flame), "s", 2)
        yield Row("the same of one host among them", figure(elapsed([*flame, "--label", "host=host7"]), "s"))


def fleet() -> Rows:
    """As much of a day as can be simulated in seconds."""
    return measure_store(hours=5)


def fleet_day() -> Rows:
    return measure_store(hours=24)
