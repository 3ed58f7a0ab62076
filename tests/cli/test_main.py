"""The table of commands."""

from harness import pmrec


def test_version():
    assert pmrec("--version").stdout.startswith("pmrec ")


def test_no_command_is_a_usage_error():
    assert "Usage: pmrec COMMAND" in pmrec(status=2).stderr


def test_escape_codes_in_an_argument_stay_text():
    assert "unknown command '\\x1b[2J'" in pmrec("\x1b[2J", status=2).stderr
