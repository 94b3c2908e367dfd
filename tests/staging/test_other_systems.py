"""File systems that ignore letter case, as on macOS and Windows, and what Windows says of a file."""

import os
import sys
from contextlib import contextmanager, suppress
from types import SimpleNamespace

import pytest

from runner.base import nofollow
from runner.staging import stamps
from tests.support.lab import code, ok, tree


@pytest.fixture
def folding(monkeypatch):
    """Every path that the runner reaches on the host finds a name in any case. The sandbox is Linux, as in Docker."""
    real = nofollow.reach

    @contextmanager
    def reach(path, start=None):
        found = "/"
        for part in path.strip("/").split("/"):
            with suppress(OSError):
                part = next((name for name in os.listdir(found) if name.lower() == part.lower()), part)
            found = os.path.join(found, part)
        with real(found, start) as place:
            yield place

    for module in list(sys.modules.values()):
        if module.__name__.startswith("runner.") and getattr(module, "reach", None) is real:
            monkeypatch.setattr(module, "reach", reach)


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("readme", "README", {"README": b"r", "docs/deep/a": b"a"}),
        ("docs", "Docs", {"readme": b"r", "Docs/deep/a": b"a"}),
        ("docs/deep", "docs/DEEP", {"readme": b"r", "docs/DEEP/a": b"a"}),
    ],
)
def test_a_rename_may_change_only_the_case(desk, old, new, expected, request):
    desk.write("readme", "r"), desk.write("docs/deep/a", "a")
    ok(desk.run("pass")), request.getfixturevalue("folding")
    ok(desk.run(f"os.rename({old!r}, {new!r})", "extends: workspace"))
    assert tree(desk.workspace) == expected


@pytest.mark.parametrize("names", [["README"], ["new", "NEW"]])
def test_one_name_in_two_cases_replaces_nothing(desk, names, request):
    desk.write("readme", "r")
    ok(desk.run("pass")), request.getfixturevalue("folding")
    assert code(desk.run(f"for name in {names}: Path(name).write_text(name)", "extends: workspace")) == "conflict"
    assert tree(desk.workspace) == {"readme": b"r"}


def test_where_case_counts_two_such_folders_are_apart(desk):
    desk.write("Docs/a"), desk.write("docs/a")
    ok(desk.run("os.remove('Docs/a'); os.rmdir('Docs'); Path('docs/b').touch()", "extends: workspace"))
    assert tree(desk.workspace) == {"docs/a": b"", "docs/b": b""}


def test_on_windows_stat_and_fstat_give_one_stamp(monkeypatch):
    """By name, the time of change is that of creation, and the ending decides whether it is a program."""
    same = {"st_ino": 7, "st_size": 3, "st_mtime_ns": 20}
    by_name, when_open = (
        SimpleNamespace(st_mode=mode, st_ctime_ns=at, **same) for mode, at in [(0o100777, 10), (0o100666, 20)]
    )
    assert not stamps.stamp_of(when_open).is_still(by_name)
    monkeypatch.setattr(stamps, "sys", SimpleNamespace(platform="win32"))
    assert stamps.stamp_of(when_open).is_still(by_name)
    by_name.st_mtime_ns += 1
    assert not stamps.stamp_of(when_open).is_still(by_name)
