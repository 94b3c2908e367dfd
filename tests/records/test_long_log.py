"""A log of many calls is read piece by piece."""

import json
import math
import sqlite3
import sys
import tracemalloc
from argparse import ArgumentParser
from contextlib import closing, redirect_stdout

import pytest

from runner.base.home import Home
from runner.fronts.cli.commands import records
from runner.fronts.cli.output import say, table, text
from runner.records.audit import Audit
from runner.records.log import Filter


@pytest.fixture
def log(tmp_path, monkeypatch):
    monkeypatch.setenv("RUNNER_HOME", str(tmp_path))
    with closing(Audit(Home.locate())) as audit:
        yield audit.log


def fill(log, count, **fields):
    for n in range(count):
        caller = {"user": f"u{n % 7}", "conversation": None}
        call = {"trace_id": "t", "call_id": f"c{n}", "parent_id": None, "started": 1e9 + n, "caller": caller}
        outcome = {"code": None if n % 3 else "timeout", "duration_ms": n * 37 % 101}
        log.add(call | {"skill": "s", "version": "1" if n % 2 else None, "action": "a"} | outcome | fields, None)


def run_log(*words):
    parser = ArgumentParser()
    parser.add_argument("--json", action="store_true")
    records.define_log(parser)
    records.run_log(parser.parse_args(words))


def peak_of(work):
    tracemalloc.start()
    try:
        work()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("words", ["", "--json", "--follow", "--follow --json", "t --json"])
def test_memory_does_not_grow_with_the_log(log, tmp_path, monkeypatch, words):
    class Waits(Exception):
        pass

    def wait(_):
        raise Waits

    def show():
        with open(tmp_path / "out", "w") as file, redirect_stdout(file):
            try:
                run_log("-n", "1000", *words.split())
            except Waits:
                assert "--follow" in words

    monkeypatch.setattr(records.time, "sleep", wait)
    fill(log, 1000, data="x" * 10_000)
    assert peak_of(show) < 5_000_000
    assert (tmp_path / "out").read_text().count("u0") == (1 if words.startswith("t") else 143)


def test_statistics_are_exact_and_keep_no_calls(log):
    fill(log, 5000)
    assert peak_of(lambda: log.statistics(Filter())) < 200_000
    for first, summed in enumerate(log.statistics(Filter())):
        durations = sorted(n * 37 % 101 for n in range(first, 5000, 2))
        assert (summed["version"], summed["calls"]) == ([None, "1"][first], 2500)
        assert summed["codes"] == {"timeout": sum(n % 3 == 0 for n in range(first, 5000, 2))}
        for share in (50, 95, 99):
            assert summed[f"p{share}_ms"] == durations[math.ceil(25 * share) - 1]


@pytest.mark.parametrize("count", [0, 1, 15, 49, 50, 51, 10**30, -1])
def test_json_is_the_list_of_the_latest_that_match(log, capsys, count):
    fill(log, 350)
    run_log("--json", "--user", "u3", "-n", str(count))
    printed, matching = capsys.readouterr().out, list(range(4, 351, 7))
    assert printed == json.dumps(listed := json.loads(printed), indent=2) + "\n"
    assert [each["number"] for each in listed] == (matching if count < 0 else matching[::-1][:count][::-1])


def test_indexes_change_no_answer_and_no_format(log, tmp_path):
    fill(log, 150), fill(log, 2, action="shell", params={"command": '"session": "a"', "session": "ab"})
    fill(log, 3, action="shell", session="a"), fill(log, 4, params={"session": "a"}), fill(log, 5, action="shell")
    filters = (Filter(), Filter(user="u3", code="timeout"), Filter(shell_session="a"), Filter(shell_session="ab"))

    def answers():
        return [(log.latest(each, -1), log.statistics(each)) for each in filters]

    before = answers()
    log.index()
    assert answers() == before and [len(calls) for calls, _ in before] == [164, 9, 3, 2]
    with closing(sqlite3.connect(tmp_path / "state/records/calls.sqlite")) as other:
        assert other.execute("PRAGMA user_version").fetchone() == (1,)
        assert {"calls_in_brief", "calls_by_session"} < {row[1] for row in other.execute("PRAGMA index_list(calls)")}


def test_text_is_one_table_and_folds_what_is_too_wide(log, capsys):
    fill(log, 150), fill(log, 1, skill="日本語\x1b[2J", parent_id="c0")
    run_log("-n", "200")
    printed = capsys.readouterr().out
    rows = (map(text, records._row(each)) for each in log.latest(Filter(), 200))
    say(table(("Started", "Trace id", "Skill", "User", "Outcome", "ms", "Conversation"), rows))
    assert printed == capsys.readouterr().out
    fill(log, 1, skill="z" * 400)
    run_log()
    printed = capsys.readouterr().out
    assert printed.count("z") == 400 and max(map(len, printed.splitlines())) == 160


def test_a_reader_that_waits_holds_nothing(log, tmp_path, monkeypatch, capsys):
    """As under a pager. A snapshot that stayed open would keep the write-ahead log from being emptied."""
    fill(log, 250)
    write, checkpoints = sys.stdout.write, []

    def write_after_a_call(piece):
        if not checkpoints:
            fill(log, 1)
            with closing(sqlite3.connect(tmp_path / "state/records/calls.sqlite", timeout=0)) as other:
                checkpoints.append(other.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone())
        return write(piece)

    monkeypatch.setattr(sys.stdout, "write", write_after_a_call)
    run_log("--json", "-n", "-1")
    assert checkpoints == [(0, 0, 0)] and len(json.loads(capsys.readouterr().out)) == 250
