"""SQLite itself is the judge of what its logs mean."""

import random
from contextlib import ExitStack

import pytest

from runner.staging.sqlite_format import JOURNAL, WAL, Content, committed
from tests.support.databases import SPILL, crash, insert, make, numbers

HISTORIES = {
    "commits": ("wal", insert(2, 3)),
    "half a transaction after one": ("wal", [*insert(2), *SPILL]),
    "a log that was begun anew": ("wal", [*insert(2, 3, 4), "pragma wal_checkpoint(restart)", *insert(5)]),
    "shrinking": ("wal", ["delete from t where rowid > 1", "vacuum"]),
    "a hot journal": ("delete", SPILL),
    "a journal in segments": ("delete", ["pragma synchronous=normal", *SPILL]),
    "a journal that is kept": ("delete", ["pragma journal_mode=persist", *insert(2)]),
}


def ours(path):
    with ExitStack() as files:
        names = (path.with_name(path.name + part) for part in ("", WAL, JOURNAL))
        parts = [Content.of(files.enter_context(name.open("rb"))) if name.exists() else Content() for name in names]
        content = committed(*parts)
        return b"".join(content.chunks()) if content.size < 2**24 else None


@pytest.mark.parametrize("is_cut_short", [False, True])
@pytest.mark.parametrize(("mode", "statements"), HISTORIES.values(), ids=HISTORIES)
def test_logs_are_applied_as_sqlite_applies_them(tmp_path, mode, statements, is_cut_short):
    path = crash(make(tmp_path / "a.db", rows=8, mode=mode), *statements)
    if is_cut_short and mode == "wal":
        (log := tmp_path / "a.db-wal").write_bytes(log.read_bytes()[:-100] + bytes([7] * 100))
    expected = ours(path)
    numbers(path)
    assert path.read_bytes() == expected


@pytest.mark.parametrize(("mode", "part"), [("wal", WAL), ("delete", JOURNAL)])
def test_a_damaged_log_is_read_without_a_fault(tmp_path, mode, part):
    path, chance = crash(make(tmp_path / "a.db", mode=mode), *insert(2), *SPILL), random.Random(0)
    whole = (log := tmp_path / f"a.db{part}").read_bytes()[:20_000]
    for _ in range(200):
        damaged = bytearray(whole[: chance.choice([chance.randrange(1, 600), len(whole)])])
        damaged[chance.randrange(min(64, len(damaged)))] = chance.randrange(256)
        log.write_bytes(damaged)
        assert len(ours(path) or b"") % 512 == 0
