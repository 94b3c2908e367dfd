"""What changed in a skill's instructions and code, as a bounded unified diff in which nothing is invisible."""

import difflib
import hashlib
import posixpath
import re
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from runner.base.units import size_text
from runner.base.words import clipped, counted, listed
from runner.skill.folder import OVERRIDABLE, Folder
from runner.skill.model import Skill

MOST_BYTES, MOST_LINES = 256 * 1024, 5000
"""Of a file that is compared, which takes quadratic time."""
MOST_SHOWN_OF_A_FILE, MOST_SHOWN = 200, 600
"""In lines."""
MOST_IN_A_LINE, MOST_IN_ALL = 2000, 30_000
"""In characters. With the rest, that fits in a comment on a pull request."""
_MOST_NAMED = 40
_TAGS = "[\U000e0020-\U000e007e]+"
# Python counts these as printable: fillers, variation selectors and the like, which have no shape of their own.
_BLANK = re.compile("[\u034f\u115f\u1160\u17b4\u17b5\u180b-\u180f\u2800\u3164\ufe00-\ufe0f\uffa0\U000e0100-\U000e01ef]")


class Content(NamedTuple):
    mark: str
    """Its SHA-256, with `+x` if it can be run; or for a link, `-> ` and where that ends."""
    text: str | None = None
    lacking: str = ""
    """Why there is no text."""


Version = dict[str, Content]
"""By path from the skill's folder."""


class FileChange(NamedTuple):
    path: str
    change: str
    """`created`, `modified` or `deleted`."""
    lines: list[str]
    """Its hunks."""
    note: str = ""
    """What they do not show."""


def version_of(skill: Skill) -> Version:
    snapshot, inner = skill.mounted
    return version_in(Folder(snapshot), inner)


def version_in(folder: Folder, inner: str = "") -> Version:
    """`inner` is the skill's path, if the folder is its plugin."""
    found = {name: Content(f"-> {end}", f"a link to {end}\n") for name, end in folder.links.items()}
    found |= {name: _content(folder, name) for name in folder.files}
    return {posixpath.relpath(f"/{name}", f"/{inner}"): content for name, content in found.items()}


def _content(folder: Folder, name: str) -> Content:
    file = folder.files[name]
    with folder.open(name) as opened:
        start = opened.read(MOST_BYTES + 1)
        mark = hashlib.file_digest(opened, lambda: hashlib.sha256(start)).hexdigest()  # type: ignore[call-overload]
    mark += "+x" * file.executable
    text = start.decode(errors="surrogateescape")
    if "\0" in text and re.search("[\udc80-\udcff]", text):  # one stray byte must not hide a script
        return Content(mark, lacking=f"binary, {size_text(file.size)}")
    if len(start) > MOST_BYTES or text.count("\n") > MOST_LINES:
        return Content(mark, lacking=f"too large to compare, {size_text(file.size)}")
    return Content(mark, text)


def changes_between(old: Version, new: Version) -> list[FileChange]:
    """Instructions come first, so that they are the last to be cut. All text in the outcome is safe to print."""
    changes, lines_left, room = [], MOST_SHOWN, MOST_IN_ALL
    absent = Content("", "")
    differing = (name for name in old | new if old.get(name, absent).mark != new.get(name, absent).mark)
    for name in sorted(differing, key=lambda name: (name not in new, _rank(name), name)):
        before, after = old.get(name, absent), new.get(name, absent)
        shown, notes = [], _of_its_mode(before, after)
        if before.text is None or after.text is None:
            notes.append(after.lacking or before.lacking)
        elif not (lines_left and room > 0):
            notes.append("not shown, since the diff is full")
        else:
            hunks = list(islice(difflib.unified_diff(_lines(before.text), _lines(after.text), lineterm=""), 2, None))
            for line in map(_bounded, hunks[: min(lines_left, MOST_SHOWN_OF_A_FILE)]):
                if (room := room - len(line) - 1) < 0:
                    break
                shown.append(line)
            lines_left -= len(shown)
            if len(shown) < len(hunks):
                notes.append(f"{counted(len(hunks) - len(shown), 'more line')} not shown")
            elif not hunks and before.text != after.text:
                notes.append("only its line ends or byte order mark differ")
        change = "created" if name not in old else "deleted" if name not in new else "modified"
        changes.append(FileChange(spelt_out(name), change, shown, spelt_out("; ".join(notes))))
    return changes


def _rank(name: str) -> int:
    """What a policy or a lock changes has been said in words."""
    base = posixpath.basename(name)
    return 0 if base == "SKILL.md" else 2 if base in OVERRIDABLE or "lock" in base else 1


def _of_its_mode(before: Content, after: Content) -> list[str]:
    was, now = (each.mark.endswith("+x") for each in (before, after))
    return ["now executable" if now else "no longer executable"] if after.mark and was != now else []


def _lines(text: str) -> list[str]:
    return re.split(r"\r?\n", re.sub(r"\A\ufeff|\r?\n\Z", "", text)) if text else []


def _bounded(line: str) -> str:
    beyond = len(line := spelt_out(line)) - MOST_IN_A_LINE
    return f"{line[:MOST_IN_A_LINE]}… [{counted(beyond, 'more character')} not shown]" if beyond > 0 else line


def spelt_out(line: str) -> str:
    """Unicode's tags are ASCII that a model reads and a person does not see, so they are given as that."""
    line = re.sub(_TAGS, lambda tags: f"<hidden: {''.join(chr(ord(tag) - 0xE0000) for tag in tags[0])}>", line)
    return re.sub(r"[^\t -~]", lambda found: _visible(found[0]), line)


def _visible(character: str) -> str:
    if "\udc80" <= character <= "\udcff":
        return f"<byte {ord(character) - 0xDC00:02X}>"
    return character if character.isprintable() and not _BLANK.match(character) else f"<U+{ord(character):04X}>"


def as_lines(changes: list[FileChange]) -> Iterator[str]:
    """A skill's text only ever follows `+`, `-` or a space, so it cannot pose as a heading, which starts with `=`."""
    for each in changes[:_MOST_NAMED]:
        yield f"=== {clipped(each.path)} ({'; '.join(filter(None, [each.change, each.note]))})"
        yield from each.lines
    if rest := changes[_MOST_NAMED:]:
        yield f"=== Not shown: {listed([each.path for each in rest], 20)}"


def as_markdown(changes: list[FileChange]) -> str:
    """No line can close the block: runs of backticks that could are spelt out."""
    body = re.sub("`{10,}", lambda run: f"<{len(run[0])} backticks>", "\n".join(as_lines(changes)))
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", body))])
    return f"{fence}diff\n{body}\n{fence}"
