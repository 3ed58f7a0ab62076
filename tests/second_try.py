"""Gives a test that measures the running machine a second try.

Its numbers depend on the scheduler, and on a shared host now and then one of some hundred such tests
meets a stall that no tolerance covers. The first failure is still printed, and tally.py lists it. A
crash or a sanitizer's finding is never noise, and fails at once.
"""

import re
import sys

import pytest
from _pytest.runner import runtestprotocol

NOTE = "passed on the second try"
NEVER_NOISE = re.compile(r"Sanitizer|runtime error:|crashed with status|the guest's kernel")


def is_live(item: pytest.Function) -> bool:
    return "perf_events" in item.fixturenames or item.path.parent.name == "lab"


def may_be_noise(report: pytest.TestReport) -> bool:
    crash = getattr(report.longrepr, "reprcrash", None)
    return report.failed and crash is not None and not NEVER_NOISE.search(crash.message)


def pytest_runtest_protocol(item: pytest.Function, nextitem: pytest.Item | None) -> bool | None:
    if not is_live(item):
        return None
    item.ihook.pytest_runtest_logstart(nodeid=item.nodeid, location=item.location)
    reports = runtestprotocol(item, nextitem=nextitem, log=False)
    failures = [report for report in reports if report.failed]
    if failures and all(map(may_be_noise, failures)):
        print(f"first try of {item.name}:\n{failures[0].longreprtext}", file=sys.stderr, flush=True)
        item.user_properties.append((NOTE, True))
        reports = runtestprotocol(item, nextitem=nextitem, log=False)
    for report in reports:
        item.ihook.pytest_runtest_logreport(report=report)
    item.ihook.pytest_runtest_logfinish(nodeid=item.nodeid, location=item.location)
    return True
