"""The person's own fonts, gathered in one folder of the cache. Nothing else that lies among them gets there."""

import os
import stat
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from runner.base.home import Home
from runner.base.presence import announce
from runner.base.stamp import are_current, stamp_of
from runner.base.store import keep, key_of, made_once, recall
from runner.surroundings.model import Environment

_ENDINGS = (".ttf", ".otf", ".ttc", ".otc", ".otb", ".woff", ".woff2", ".pfb", ".pfa", ".t1", ".pcf", ".bdf")
_BEGINNINGS = (
    *(b"\0\1\0\0", b"OTTO", b"true\0", b"ttcf", b"wOFF", b"wOF2"),
    *(b"\x80\x01", b"%!PS-AdobeFont", b"%!FontType1", b"\1fcp", b"STARTFONT"),
)
MOST_FOLDERS, MOST_WATCHED_COPIES = 2000, 64


class Fonts:
    def __init__(self, home: Home) -> None:
        self._home = home
        self._known: dict[tuple[str, ...], tuple[str, dict[str, object]]] = {}

    def folder(self, environment: Environment) -> str:
        """Nothing if the person has none."""
        if not (places := font_folders(environment)):
            return ""
        announce(self._home)
        known = self._known.get(places) or recall(self._home, ("fonts", places))
        if not known or not are_current(known[1]):
            keep(self._home, ("fonts", places), known := _gather(places, self._home))
        self._known[places] = known
        return known[0]


def font_folders(environment: Environment) -> tuple[str, ...]:
    own = environment.get("HOME") or os.path.expanduser("~")
    data = environment.get("XDG_DATA_HOME") or f"{own}/.local/share"
    return tuple(path for path in (f"{data}/fonts", f"{own}/.fonts") if os.access(path, os.R_OK))


def _gather(places: tuple[str, ...], home: Home) -> tuple[str, dict[str, object]]:
    stamps: dict[str, object] = {}
    fonts = {
        f"{number}/{os.path.relpath(path, place)}": (path, status.st_ino, status.st_mtime_ns, status.st_size)
        for number, place in enumerate(places)
        for path, status in _fonts_in(place, stamps)
    }
    if not fonts:
        return "", stamps

    def fill(draft: Path) -> None:
        for name, (path, *_) in fonts.items():
            (draft / name).parent.mkdir(parents=True, exist_ok=True)
            _link_or_copy(path, draft / name)
        for each, _, _ in os.walk(draft):
            os.chmod(each, 0o755)

    folder = made_once(home.cache_folder("fonts") / key_of(fonts), fill)
    copied = [path for name, (path, inode, *_) in fonts.items() if (stamp_of(f"{folder}/{name}") or [0])[0] != inode]
    return str(folder), stamps | {path: stamp_of(path) for path in (str(folder), *copied[:MOST_WATCHED_COPIES])}


def _fonts_in(top: str, stamps: dict[str, object]) -> Iterator[tuple[str, os.stat_result]]:
    """Follows links, as fontconfig does, since only a font is taken from wherever they lead."""
    folders, seen = [top], set[str]()
    for folder in folders:
        if (real := os.path.realpath(folder)) in seen or len(seen) >= MOST_FOLDERS:
            continue
        seen.add(real)
        stamps[folder] = stamp_of(folder)
        with suppress(OSError):
            for path in sorted(f"{folder}/{name}" for name in os.listdir(folder) if not name.startswith(".")):
                if os.path.isdir(path):
                    folders.append(path)
                elif path.lower().endswith(_ENDINGS) and (status := _status_if_a_font(path)):
                    yield path, status


def _status_if_a_font(path: str) -> os.stat_result | None:
    with suppress(OSError):
        if stat.S_ISREG((status := os.stat(path)).st_mode):
            with open(path, "rb") as file:
                return status if file.read(16).startswith(_BEGINNINGS) else None
    return None


def _link_or_copy(font: str, place: Path) -> None:
    import shutil

    with suppress(OSError):
        if os.stat(font).st_mode & stat.S_IROTH:  # a sandbox may run as another user
            os.link(os.path.realpath(font), place)
            return
    with suppress(FileNotFoundError):
        shutil.copyfile(font, place)
        place.chmod(0o644)
