"""Whose arguments a trace holds."""

from pathlib import Path

import pytest

from background import Process
from harness import CLOCK, pmrec, unprivileged, workload
from wait_traces import WaitTrace

pytestmark = pytest.mark.usefixtures("perf_events")


def everything():
    """The trace's text, which its compression would hide from a search."""
    return repr(WaitTrace().tables)


def test_a_commands_descendants_keep_their_own():
    script = "sleep 0.31 & sleep 0.32; for i in $(seq 20); do /bin/true own; done"
    pmrec("record", *CLOCK, "sh", "-c", script, **unprivileged())
    trace = WaitTrace()
    arguments = trace.arguments()
    for expected in ["sh", "-c", script], ["sleep", "0.31"], ["sleep", "0.32"]:
        assert expected in arguments.values()
    execs = [row for row in trace.tables["records"] if row["body"][8:13] == b"true\0"]
    assert len(execs) == 20
    for row in execs:
        assert arguments[row["pid"]] in (None, ["/bin/true", "own"])


def test_a_command_that_ends_at_once_has_them():
    pmrec("record", *CLOCK, "true", "two words", "")
    assert ["true", "two words"] in [words[:2] for words in WaitTrace().arguments().values()]


def test_a_long_list_is_cut_and_marked():
    pmrec("record", *CLOCK, "sh", "-c", f"{workload('phases.c')} sleep=300 $(seq 20000); true")
    [words] = [words for words in WaitTrace().arguments().values() if "9" in (words or [])]
    assert words[-1].endswith("...") and 1000 < len(words) < 20000


def test_no_arguments_keeps_none_anywhere():
    pmrec("record", *CLOCK, "--no-arguments", "sh", "-c", "sleep 0.1 0.012345; : 'a secret'")
    assert "secret" not in everything() and "012345" not in everything()
    assert "--no-arguments sh\n" in pmrec("info").stdout
    pmrec("record", "--arguments", "--no-arguments", "true", status=125)


def test_other_targets_keep_them_on_request():
    with Process(workload("phases.c"), "wait", "secret") as program:
        program.reach_wait()
        command = "record", *CLOCK, "-p", program.pid, "--duration", 0.01
        pmrec(*command)
        assert "secret" not in everything()
        [row] = WaitTrace().tables["arguments"]
        assert Path(f"/proc/{row['parent_pid']}").samefile("/proc/self")
        pmrec(*command, "--arguments")
        assert WaitTrace().arguments()[program.pid][1:] == ["wait", "secret"]
