"""What counts as a pass: no skip that is not on the list in CI, and no second try for a crash."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from harness import BUILD, SOURCE, run

TESTS = SOURCE / "tests"
CASES = [
    ("true", "Chromium is not installed", 1),
    ("true", "this needs root", 0),
    ("", "Chromium is not installed", 0),
]


@pytest.mark.parametrize("ci, reason, status", CASES)
def test_of_a_python_test(ci, reason, status):
    shutil.copy(TESTS / "conftest.py", ".")
    Path("test_it.py").write_text(f"import pytest\ndef test_it(): pytest.skip('{reason}')")
    environment = {"CI": ci, "PYTHONPATH": TESTS, "PMREC_BUILD": BUILD}
    result = run(sys.executable, "-m", "pytest", "-rsf", env=environment, status=status)
    assert reason in result.stdout


@pytest.mark.parametrize("ci, reason, status", CASES)
def test_of_any_program_in_the_tally(ci, reason, status):
    Path("meson-logs").mkdir()
    result = {"name": "it", "result": "OK", "stdout": f"ok 1 one\nok 2 two # SKIP {reason}\n"}
    Path("meson-logs/testlog.json").write_text(json.dumps(result))
    tally = run(sys.executable, TESTS / "tally.py", ".", env={"CI": ci}, status=status).stdout
    assert tally.endswith(f"1 passed, {status} failed, {1 - status} skipped\n")


FAILS_AT_FIRST = """
import harness, pytest
tries = []
@pytest.fixture
def perf_events(): pass
def test_it({fixture}):
    tries.append(1)
    harness.run("sh", "-c", "{command}" if len(tries) <= {failures} else "true")
"""


@pytest.mark.parametrize(
    "fixture, command, failures, passes",
    [
        ("perf_events", "false", 1, True),
        ("perf_events", "false", 2, False),
        ("perf_events", "kill -SEGV $$", 1, False),
        ("perf_events", "echo ThreadSanitizer >&2", 1, False),
        ("", "false", 1, False),
    ],
)
def test_only_a_measurement_gets_a_second_try(fixture, command, failures, passes):
    shutil.copy(TESTS / "conftest.py", ".")
    test = FAILS_AT_FIRST.format(fixture=fixture, command=command, failures=failures)
    Path("test_it.py").write_text(test)
    pytest_words = sys.executable, "-m", "pytest", "-p", "no:terminal", "--tap"
    environment = {**os.environ, "PYTHONPATH": str(TESTS), "PMREC_BUILD": str(BUILD)}
    result = subprocess.run(pytest_words, env=environment, capture_output=True, text=True)
    expected = "ok 1 test_it (passed on the second try)" if passes else "not ok 1 test_it"
    assert result.stdout.splitlines() == [expected, "1..1"]
    assert (result.returncode == 0) == passes and "test_it:" in result.stderr


def test_no_file_of_tests_is_left_out_of_the_build():
    listed = (TESTS / "meson.build").read_text()
    files = [*TESTS.glob("cli/test_*.py"), *TESTS.glob("unit/test_*.c")]
    assert not [it for it in files if f"'{it.stem[5:]}'" not in listed and it.name not in listed]
