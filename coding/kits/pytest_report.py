"""A pytest plugin that writes each result as a line of JSON, under the test's whole ID."""

import json
import os
from typing import Any, Iterator

import pytest

# Taken away, so that a pytest which a test starts does not write here too.
PATH: str = os.environ.pop("PYTEST_REPORT", os.devnull)


def pytest_runtest_logstart(nodeid: str) -> None:
    with open(PATH, "a") as file:
        file.write(json.dumps({"id": nodeid, "status": "STARTED", "message": ""}) + "\n")


@pytest.hookimpl(hookwrapper=True)
def pytest_load_initial_conftests(early_config: Any) -> Iterator[None]:
    # Coverage that the project's settings ask for would only slow the tests down.
    early_config.known_args_namespace.cov_source = []
    yield


def write(report: Any, status: str) -> None:
    crash = getattr(report.longrepr, "reprcrash", None)
    message = crash.message if crash else str(report.longrepr or "")[-600:]
    with open(PATH, "a") as file:
        file.write(json.dumps({"id": report.nodeid, "status": status, "message": message[:2000]}) + "\n")


def pytest_runtest_logreport(report: Any) -> None:
    if report.failed:
        write(report, "FAILED")
    elif report.skipped:
        write(report, "PASSED" if hasattr(report, "wasxfail") else "SKIPPED")
    elif report.when == "call":
        write(report, "PASSED")


def pytest_collectreport(report: Any) -> None:
    if report.failed:
        write(report, "FAILED")
