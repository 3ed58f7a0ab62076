"""Follows docs/waits.md: its commands find a planted row-lock stall in a real PostgreSQL."""

import os
import re
import signal
import socket
from pathlib import Path

import pytest

from background import Process
from harness import PMREC, SOURCE, run, unprivileged, wait_until
from wait_traces import need_wakers

GUIDE = (SOURCE / "docs" / "waits.md").read_text()
STALL_SECONDS = 2


@pytest.fixture
def server():
    """The environment in which the guide's commands reach a server of this test's own."""
    need_wakers()
    installed = sorted(Path("/usr/lib/postgresql").glob("*/bin/postgres"))
    folder = installed[-1].parent if installed else pytest.skip("postgresql is not installed")
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    env = {"PGHOST": "127.0.0.1", "PGPORT": port, "PGUSER": "app", "PGDATABASE": "postgres"}
    env["PATH"] = f"{PMREC.parent}:{folder}:{os.environ['PATH']}"
    setup = "--no-sync", "--no-locale", "--auth=trust", "--username=app"
    run(folder / "initdb", *setup, "data", **unprivileged())
    command = folder / "postgres", "-D", "data", "-h", "127.0.0.1", "-p", port, "-k", ""
    with Process(*command, **unprivileged()) as postgres:
        try:
            wait_until(lambda: not run("pg_isready", env=env, status=None).returncode, "the server")
            run("pgbench", "--initialize", "--quiet", env=env)
            yield {**env, "SERVER": postgres.pid}
        finally:
            # Its children have sessions of their own, so it has to end them itself.
            postgres.send_signal(signal.SIGINT)
            postgres.finish()


def test_the_guide_finds_the_holder_of_a_row_lock(perf_events, server):
    chapter = GUIDE.split("## Finding a stall")[1].split("\n## ")[0]
    steps = iter(re.findall(r"```sh\n(.*?)```", chapter, re.S))

    def next_step():
        output = run("sh", "-ec", next(steps), env=server).stdout
        print(output)
        return output

    next_step()
    # The stall's maker tells its pid, which the guide has to find without that.
    load = Path("load.sh")
    load.write_text(load.read_text().replace("psql ", "psql -Atc 'SELECT pg_backend_pid()' "))
    holder = re.search(r"^\d+$", next_step(), re.M)[0]

    longest = next_step().split("longest single")[1]
    found = re.search(r"(\d+) +([\d.]+),([\d.]+) .*postgres +ProcLockWakeup", longest)
    server |= {"TID": found[1], "TIME": f"{found[2]},{found[3]}"}
    assert float(found[3]) - float(found[2]) > STALL_SECONDS / 4
    assert re.search(r"ExecutorRun.*(LockTuple|XactLockTableWait)", next_step(), re.S)

    path = next_step()
    server["HOLDER"] = re.search(r"Samples +PID\n.* (\d+)\n", path)[1]
    assert server["HOLDER"] == holder and "pg_sleep" in path
    assert f"{holder}  postgres: app postgres 127.0.0.1" in next_step()
    assert next(steps, None) is None
