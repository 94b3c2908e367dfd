"""A pytest plugin that sorts each test into one target, by its folder and the engine that its fixtures need."""

from pathlib import Path

import pytest

ENGINES = ("native", "docker", "kubernetes")
STARTS = ("cold", "warm", "reused")
TESTS = Path(__file__).resolve().parents[1]
OWN_TARGETS = ("programs", "agents", "frameworks", "services")
"""Folders that are each taken alone, by the option of their name."""


def pytest_addoption(parser):
    parser.addoption("--engine", choices=ENGINES, default="native", help="native also takes the tests that need none")
    parser.addoption("--programs", action="store_true", help="take tests/programs alone, on native and on Docker")
    parser.addoption("--agents", action="store_true", help="take tests/agents alone")
    parser.addoption("--frameworks", action="store_true", help="take tests/frameworks alone")
    parser.addoption("--services", action="store_true", help="take tests/services alone")
    parser.addoption(
        "--start",
        choices=STARTS,
        action="append",
        help="the sandboxes that the conformance suite gets; may be repeated (cold, and warm too on native)",
    )
    parser.addoption("--limits", choices=("enforced", "watched"), help="what this machine is known to allow")
    parser.addoption("--no-skips", action="store_true", help="count a skipped test as a failure")


def pytest_ignore_collect(collection_path, config):
    """Only their own target has the packages that they import."""
    return (collection_path == TESTS / "frameworks" and not config.getoption("frameworks")) or None


def pytest_generate_tests(metafunc):
    if "engine" in metafunc.fixturenames:
        is_conformance = metafunc.definition.path.parent.name == "conformance"
        only = metafunc.definition.get_closest_marker("only_on")
        metafunc.parametrize("engine", only.args if only else ENGINES if is_conformance else ENGINES[:2], indirect=True)
    if "sandbox_start" in metafunc.fixturenames:
        metafunc.parametrize("sandbox_start", _starts(metafunc.config))


def pytest_collection_modifyitems(config, items):
    target, starts = chosen_target(config), _starts(config)
    items[:] = [item for item in items if _applies(item) and _target_of(item) == target and _start_of(item) in starts]


def chosen_target(config):
    return next(filter(config.getoption, OWN_TARGETS), config.getoption("engine"))


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    if report.skipped and item.config.getoption("no_skips"):
        report.outcome, report.longrepr = "failed", f"skipped, although nothing may be: {report.longrepr[2]}"
    return report


def _starts(config):
    return config.getoption("start") or (STARTS[:2] if config.getoption("engine") == "native" else STARTS[:1])


def _parameter(item, name, usual):
    return item.callspec.params.get(name, usual) if hasattr(item, "callspec") else usual


def _start_of(item):
    return _parameter(item, "sandbox_start", "cold")


def _target_of(item):
    for folder in OWN_TARGETS:
        if item.path.is_relative_to(TESTS / folder):
            return folder
    needs = {_parameter(item, "engine", None), *item.fixturenames}
    if needs & {"kubernetes", "cluster"}:
        return "kubernetes"
    return "docker" if needs & {"docker", "docker_daemon"} else "native"


def _applies(item):
    """Marks narrow one another. Those that leave nothing are a mistake, since no target would have the test."""
    engines, starts = _left_by(item, "only_on", ENGINES), _left_by(item, "starts", STARTS)
    assert engines and "cold" in starts, f"the marks of {item.nodeid} keep it out of every target"
    engine = _parameter(item, "engine", None)
    return (engine is None or engine in engines) and _start_of(item) in starts


def _left_by(item, mark, choices):
    return set(choices).intersection(*(each.args for each in item.iter_markers(mark)))
