"""Breakpoints on a variable or a function by its name."""

import subprocess

import pytest

from harness import parse_csv, pmrec, report, run, unprivileged, workload

pytestmark = pytest.mark.usefixtures("perf_events")
WRITES = {"write_first": 100, "write_second": 50}


def hits(*arguments):
    return {row["symbol"]: int(row["samples"]) for row in report("--sort", "symbol", *arguments)}


@pytest.mark.parametrize("compiler", ["g++", "clang++"])
@pytest.mark.parametrize("layout", ["-pie", "-no-pie"])
def test_every_write_to_a_variable_is_seen(compiler, layout):
    program = workload("watched.cc", "-fPIE", layout, compiler=compiler)
    pmrec("record", "-e", "mem:shop::counters:w:u", program, **unprivileged())
    assert hits() == WRITES


def test_a_part_a_function_and_a_program_on_the_path():
    program = workload("watched.cc")
    events = "mem:shop::counters+8/8:w:u,mem:write_first:x:u"
    pmrec("record", "-e", events, program.name, env={"PATH": program.parent})
    assert hits() == {"write_second": 50, "write_first": 1}


def test_stat_adds_the_parts_up_in_each_run():
    arguments = ("-r", 2, "--format", "csv", "-o", "counts", "-e", "mem:shop::counters:w:u")
    pmrec("stat", *arguments, workload("watched.cc"))
    with open("counts") as counts:
        assert float(parse_csv(counts.read())[0]["value"]) == sum(WRITES.values())


def test_a_running_process():
    options = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([workload("watched.cc"), "wait"], **options) as process:
        process.stdout.readline()
        # The command runs once the breakpoints are in place, and lets the process go on.
        release = f"echo >/proc/{process.pid}/fd/0; exec sleep 240"
        pmrec("record", "-e", "mem:shop::counters:w:u", "-p", process.pid, "sh", "-c", release)
    assert hits() == WRITES


def test_what_stays_unwatched_is_said_in_the_report():
    pmrec("record", "-e", "mem:large:w:u", workload("watched.cc"))
    assert "the last 96 bytes of large unwatched" in pmrec("report").stdout


def test_the_command_is_no_longer_traced_once_it_runs():
    program = workload("watched.cc")
    status = pmrec("record", "-e", "mem:large/8:w:u", program, "status").stdout
    assert "TracerPid:\t0\n" in status and "TracerPid" in run(program, "status").stdout


@pytest.mark.parametrize(
    "event, target, advice",
    [
        ("mem:larg:w", (), "did you mean 'large'"),
        ("mem:main:w", (), "mem:main:x"),
        ("mem:large+128:w", (), "only 128 bytes long"),
        ("mem:large:w", ("-a",), "needs a command, or one process"),
    ],
)
def test_mistakes(event, target, advice):
    result = pmrec("record", "-e", event, *target, workload("watched.cc"), status=125)
    assert advice in result.stderr
