"""The watch does not depend on how a file system counts a folder's links."""

import os
import sys
from contextlib import closing

import pytest

from runner.staging.folder_watch import FolderWatch


@pytest.mark.skipif(sys.platform != "linux", reason="needs inotify")
@pytest.mark.parametrize("links", [None, 1, 2], ids=["counted", "as on Btrfs", "as on SMB"])
def test_each_folder_is_known_as_it_was(tmp_path, monkeypatch, links):
    def lstat(path, real=os.lstat):
        return os.stat_result((*(status := real(path))[:3], links or status.st_nlink, *status[4:]))

    (deep := tmp_path / "a/b/c").mkdir(parents=True)
    with monkeypatch.context() as patch:
        patch.setattr(os, "lstat", lstat)
        watch = FolderWatch(str(tmp_path), may_be_written=True)
    with closing(watch):
        assert watch.mode_before(str(deep)) == deep.stat().st_mode
