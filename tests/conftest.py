"""How the tests are run. pytest reads this file before its flags, unlike e2e/conftest.py."""
import fcntl
import os
import signal
from collections.abc import Iterator

import pytest

# Debian 12 has no types for pytest.hookimpl, hence the exceptions for mypy below.


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption("--soak", action="store_true", help="repeat the tests of rare races at length")


def pytest_configure(config: pytest.Config) -> None:
    # A run in the background or under nohup ignores these, and so would every command that we
    # start. Parallel workers inherit the change.
    if not hasattr(config, "workerinput"):
        signal.signal(signal.SIGINT, signal.default_int_handler)
        for number in signal.SIGQUIT, signal.SIGHUP:
            signal.signal(number, signal.SIG_DFL)


@pytest.hookimpl(optionalhook=True)  # type: ignore[misc]
def pytest_xdist_auto_num_workers() -> int:
    """For -n auto. More than four would only wait for the tests that run alone."""
    return min(len(os.sched_getaffinity(0)), 4)


def runs_alone(item: pytest.Item) -> bool:
    return item.get_closest_marker("alone") is not None


@pytest.hookimpl(trylast=True)  # type: ignore[misc]
def pytest_collection_modifyitems(items: list[pytest.Item]) -> None:
    """Tests that run alone come last, so that they hold up no others."""
    items.sort(key=runs_alone)


@pytest.hookimpl(hookwrapper=True)  # type: ignore[misc]
def pytest_runtest_protocol(item: pytest.Item) -> Iterator[None]:
    """Every test, with its fixtures, holds one lock. Only those that run alone do not share it."""
    with open(__file__) as lock:
        fcntl.flock(lock, fcntl.LOCK_EX if runs_alone(item) else fcntl.LOCK_SH)
        yield
