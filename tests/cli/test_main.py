"""The table of commands."""

import re

import pytest

from harness import BUILD, SOURCE, pmrec


def test_version():
    assert pmrec("--version").stdout.startswith("pmrec ")


def test_a_build_says_what_it_lacks():
    built = re.findall(r"#define HAVE_(\w+) (\d)", (BUILD / "config.h").read_text())
    listed = re.findall(r"(\w+): \[ (\w+)", pmrec("version", "--build-options").stdout)
    assert dict(listed) == {name.lower(): "on" if on == "1" else "OFF" for name, on in built}
    version = pmrec("--version")
    assert len(version.stdout.splitlines()) == 1
    lacking = [line.split()[0] for line in version.stderr.splitlines()[1:]]
    assert lacking == [name for name, state in listed if state == "OFF"]


def test_no_command_is_a_usage_error():
    assert "Usage: pmrec COMMAND" in pmrec(status=2).stderr


def test_escape_codes_in_an_argument_stay_text():
    assert "unknown command '\\x1b[2J'" in pmrec("\x1b[2J", status=2).stderr


@pytest.mark.parametrize(
    "name", "evlist archive buildid-list inject probe sched lock mem c2c trace".split()
)
def test_perfs_other_commands_are_answered_with_pmrecs(name):
    answer = pmrec(name, "record", "-a", status=2).stderr
    commands = re.findall(r"'pmrec ([^']+)'", answer)
    assert commands
    for command in commands:
        words = [word for word in command.split() if word not in ("./app", "perf.data")]
        if words[0] in ("report", "info", "script"):
            # This trace lacks some of what is asked for, which is no mistake in usage.
            trace = SOURCE / "tests" / "fixtures" / "v1.1" / "wakers.pmr"
            assert pmrec(*words, trace, status=None).returncode in (0, 1)
        else:
            assert pmrec(*words, "--help").stdout.startswith(f"Usage: pmrec {words[0]}")
