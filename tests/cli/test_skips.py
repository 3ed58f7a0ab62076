"""In CI, a test that skips for a reason that is not on the list fails."""

import json
import shutil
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


def test_no_file_of_tests_is_left_out_of_the_build():
    listed = (TESTS / "meson.build").read_text()
    files = [*TESTS.glob("cli/test_*.py"), *TESTS.glob("unit/test_*.c")]
    assert not [it for it in files if f"'{it.stem[5:]}'" not in listed and it.name not in listed]
