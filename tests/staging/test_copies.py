"""What the runner does with a supervisor that lies."""

import io

import pytest

from runner.base.channel import Channel
from runner.guest.frames import BadFrame, encode
from runner.policy.grant import Access, Grant
from runner.policy.sensitive import Sensitive
from runner.staging.changes import Change, ChangeSet, DiskFull
from runner.staging.copies import receive_changes
from runner.staging.permissions import with_permissions
from runner.staging.view import View


def received(tmp_path, *frames):
    changes, stream = ChangeSet(tmp_path, 2**20), io.BytesIO(b"".join([*frames, encode("done")]))
    try:
        receive_changes(Channel(stream.read, len).receive, View("/w", ("/w",)), {}, changes, with_content=True)
    finally:
        changes.close()
    return list(changes.changes)


def file(path, size=0):
    return encode("change", path=path, type="file", mode=0o644, size=size)


def test_an_honest_change_is_taken(tmp_path):
    assert received(tmp_path, file("/w/a/b", 2), encode("content", b"ab")) == ["/w/a/b"]


@pytest.mark.parametrize(
    "path",
    ["/w/../x", "/w/./a", "/w//a", "/w/", "/w", "/wx/a", "a", "/w/a\0", "/w/" + "a" * 256, "/w/\ud800", 7],
    ids=ascii,
)
def test_every_name_is_checked(tmp_path, path):
    with pytest.raises(BadFrame):
        received(tmp_path, file(path))


@pytest.mark.parametrize(
    "frames",
    [
        [file("/w/a", 1), encode("content", b"ab")],
        [file("/w/a", 1)],
        [file("/w/a", -1)],
        [file("/w/a", 2**40)],
        [b"\xff" * 8],
    ],
    ids=["more content", "less content", "negative size", "past the disk limit", "oversized frame"],
)
def test_sizes_are_checked(tmp_path, frames):
    with pytest.raises((BadFrame, DiskFull)):
        received(tmp_path, *frames)


def test_a_links_mode_is_not_lent_to_a_file(tmp_path):
    (link := tmp_path / "link").symlink_to("a")
    grant = Grant(top := str(tmp_path), [Access(top, "folder", True, top)], Sensitive(top, (), (), ()))
    forged = Change(f"{top}/a", "file", None, mode=0o777, origin=str(link))
    assert [change.mode for change in with_permissions({forged.path: forged}, grant)] == [0o775]
