"""A pytest plugin: with CI=true a skip is a failure, unless its reason names the JDK that lacks a feature ("JDK 8 has
no virtual threads"). So a tool that went missing cannot take its tests with it unnoticed."""
import os
import re

import pytest


def _forbid_skip(report):
    if os.environ.get("CI") != "true" or not report.skipped or hasattr(report, "wasxfail"):
        return
    reason = report.longrepr[2]
    if not re.search(r"\bJDK ?\d+", reason, re.IGNORECASE):
        report.outcome = "failed"
        report.longrepr = f"CI allows a skip only where a JDK lacks the feature. {reason}"


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport():
    _forbid_skip((yield).get_result())


@pytest.hookimpl(hookwrapper=True)
def pytest_make_collect_report():
    _forbid_skip((yield).get_result())
