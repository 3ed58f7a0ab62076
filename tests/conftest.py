"""Fixtures for every Python test, and the TAP output that meson reads."""

import os
import shutil
import sys
import tempfile
from pathlib import Path

import pytest

import harness
import second_try
import skips


@pytest.fixture(autouse=True)
def workdir(monkeypatch):
    """Runs each test in an empty folder that an unprivileged user can write to as well."""
    path = Path(tempfile.mkdtemp(prefix="pmrec-test-"))
    path.chmod(0o777)
    monkeypatch.chdir(path)
    # A binary that a test has deleted must stay gone, and the user's cache is not the tests'.
    monkeypatch.setenv("PMREC_BUILD_CACHE", "0")
    yield path
    shutil.rmtree(path, ignore_errors=True)


@pytest.fixture(scope="session")
def corpus():
    """The folder of other projects' recordings, sysfs trees and event lists."""
    if not os.environ.get("PMREC_CORPUS"):
        pytest.skip("PMREC_CORPUS is not set")
    return Path(os.environ["PMREC_CORPUS"])


@pytest.fixture(scope="session")
def perf_events():
    """Skips where the kernel lets this user open no event at all."""
    if not harness.may_profile(os.geteuid()):
        pytest.skip("this user may not use perf events (see kernel.perf_event_paranoid)")


@pytest.fixture
def phases():
    return harness.workload("phases.c")


def skip_reason(report):
    return " ".join(report.longrepr[2].removeprefix("Skipped: ").split())


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport():
    report = (yield).get_result()
    if report.skipped and skips.is_failure(reason := skip_reason(report)):
        report.outcome, report.longrepr = "failed", skips.explain(reason)


class TapReporter:
    def __init__(self):
        self.count = 0

    def pytest_runtest_logreport(self, report):
        if report.when == "call" or not report.passed:
            self.emit(report)

    def pytest_collectreport(self, report):
        if not report.passed:
            self.emit(report)

    def emit(self, report):
        self.count += 1
        name = report.nodeid.split("::")[-1].replace("#", "")
        name += f" ({second_try.NOTE})" if report.passed and report.user_properties else ""
        skip = f" # SKIP {skip_reason(report)}" if report.skipped else ""
        print(f"{'not ok' if report.failed else 'ok'} {self.count} {name}{skip}", flush=True)
        if report.failed:
            print(f"{name}:\n{report.longreprtext}", file=sys.stderr, flush=True)

    def pytest_sessionfinish(self):
        print(f"1..{self.count}")


def pytest_addoption(parser):
    parser.addoption("--tap", action="store_true", help="print results in TAP")


def pytest_configure(config):
    config.pluginmanager.register(second_try)
    if config.getoption("tap"):
        # Failure reports read these, which the disabled terminal plug-in would have defined.
        vars(config.option).update(tbstyle="short", verbose=0, fulltrace=False, showlocals=False)
        config.get_terminal_writer = lambda: pytest.importorskip("_pytest._io").TerminalWriter()
        config.pluginmanager.register(TapReporter())
