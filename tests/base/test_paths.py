"""The quick ways through a path, against Python's own."""

import itertools
import os

from runner.base.paths import real_path, with_links_on_the_way


def test_real_path_agrees_with_pythons(tmp_path):
    (tmp_path / "folder").mkdir()
    (tmp_path / "file").touch()
    for name, target in {"link": "folder", "broken": "absent", "loop": "loop", "folder/up": ".."}.items():
        (tmp_path / name).symlink_to(target)
    names = ("folder", "file", "link", "broken", "loop", "up", "absent", "..", ".", "")
    for parts in itertools.product(names, repeat=3):
        assert real_path(path := "/".join((str(tmp_path), *parts))) == os.path.realpath(path)
    assert with_links_on_the_way(loop := str(tmp_path.resolve() / "loop")) == [loop, loop]
