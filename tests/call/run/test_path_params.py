"""Windows' paths and names, with `ntpath` in place of `os.path`."""

import ntpath
import os
import signal
from types import SimpleNamespace

import pytest

from runner.base import paths
from runner.call.run import path_params
from runner.policy import sensitive
from runner.policy.grant import Access, Grant
from runner.policy.model import PathRule, Policy
from runner.staging import copies, view

WORKSPACE = r"C:\work"
ON_DISK = {ntpath.normcase(path): path for path in (WORKSPACE, r"C:\work\Data", r"C:\work\Data\sales.csv")}


@pytest.fixture
def windows(monkeypatch):
    def realpath(path):
        return ON_DISK.get(ntpath.normcase(path := ntpath.normpath(path)), path)

    path = SimpleNamespace(**vars(ntpath) | {"realpath": realpath, "isdir": set(ON_DISK.values()).__contains__})
    for module in (path_params, paths, view, sensitive, copies):
        monkeypatch.setattr(module, "os", SimpleNamespace(**vars(os) | {"path": path, "sep": "\\", "name": "nt"}))


def respelt(params):
    policy = Policy(read=(PathRule("", param="file"), PathRule("", param="args")))
    grant = Grant(WORKSPACE, [Access(WORKSPACE, "folder", True, WORKSPACE)], sensitive.Sensitive(WORKSPACE, (), (), ()))
    return path_params.with_sandbox_paths(params, policy, grant)


@pytest.mark.parametrize(
    ("given", "inside"),
    [
        (r"Data\sales.csv", "Data/sales.csv"),
        (r"data\SALES.csv", "Data/sales.csv"),
        (r"c:\work\Data\sales.csv", "/C/work/Data/sales.csv"),
        ("C:/work/new.txt", "/C/work/new.txt"),
        ("C:new.txt", "/C/work/new.txt"),
        (r"\work\new.txt", "/C/work/new.txt"),
        (r"..\other\a", "/C/other/a"),
        (r"\\server\share\a", "/server/share/a"),
        (r".\-a", "./-a"),
        (r"Data\..\-a", "./-a"),
        ("out\\", "out/"),
        ([r"a\b", "c"], ["a/b", "c"]),
        *((same, same) for same in ("-", ".", "./", "", None)),
    ],
)
def test_a_path_becomes_what_the_sandbox_has(windows, given, inside):
    assert respelt({"file": given, "pattern": given}) == {"file": inside, "pattern": given}


def test_on_a_command_line_only_paths_change(windows):
    paths, others = [r"Data\sales.csv", r"--out=C:\work\new\a"], [r"\d+", r"a\.b", "data", "x:y", "-v"]
    assert respelt({"args": paths + others})["args"] == ["Data/sales.csv", "--out=/C/work/new/a", *others]


def test_elsewhere_a_backslash_is_part_of_a_name():
    assert respelt({"file": r"a\b"}) == {"file": r"a\b"}


def test_devices_are_no_names_on_any_python(windows, monkeypatch):
    monkeypatch.delattr("pathlib.PurePath.is_reserved", raising=False)
    refused, plain = ["nul", "Con .txt", "COM¹.a.b", "lpt9", "conout$", "a\tb", "a:b", "a."], ["null", "com", "com10"]
    assert list(filter(copies._is_plain_name, refused + plain)) == plain


def test_a_signal_has_the_name_that_the_sandbox_knows_it_by(desk, monkeypatch):
    monkeypatch.setattr(signal, "Signals", [signal.SIGINT, signal.SIGTERM])
    assert "SIGBUS" in desk.run("os.kill(os.getpid(), 7)").data["error"]
