"""Attaching to a process that has children already."""

import pytest

from background import Process, Recorder
from harness import CLOCK, pmrec, shares, workload

pytestmark = pytest.mark.usefixtures("perf_events")


def grandparent():
    """A shell whose child, another shell, has a child that works when it is told to."""
    inner = f"{workload('phases.c')} wait late=100 wait; true"
    return Process("sh", "-c", 'sh -c "$0"; true', inner)


def record_grandparent(*options):
    with grandparent() as family:
        family.reach_wait()
        with Recorder(*CLOCK, *options, "-p", family.pid) as recorder:
            recorder.tell("ping")
            family.proceed()
            family.reach_wait()
            recorder.tell("stop")
            return recorder.finish()


def test_with_children_records_descendants():
    assert "--with-children" not in record_grandparent("--with-children")
    assert shares()["late"] > 80


def test_skipped_children_are_mentioned():
    assert "(2) are not measured" in record_grandparent()
    assert "late" not in shares()
    assert "--with-children" in pmrec("report").stdout
    with grandparent() as family:
        family.reach_wait()
        command = "stat", "-e", "task-clock:u", "-p", family.pid, "--duration", 0.01
        assert "--with-children" in pmrec(*command).stderr
        assert "--with-children" not in pmrec(*command, "--with-children").stderr


def test_with_children_needs_a_process():
    assert "needs -p" in pmrec("record", "--with-children", "true", status=125).stderr
