"""Reads a skill's files and its plugin's, within bounds, and says what it did not read."""

import json
import os
import posixpath
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice

import regex

from runner.base.failure import Failure
from runner.base.home import Home
from runner.base.paths import within
from runner.base.store import keep, recall
from runner.base.units import MB, size_text
from runner.base.words import counted, listed
from runner.catalog import plugins
from runner.catalog.snapshot import has_settled
from runner.review.content.automatic import automatic_in
from runner.review.content.binary import binary_in
from runner.review.content.commands import commands_in
from runner.review.content.comments import comments_in
from runner.review.content.invisible import INVISIBLE, invisible_in
from runner.review.content.kinds import Hint, quoted
from runner.skill.folder import Folder
from runner.skill.model import Skill
from runner.skill.shebang import ENDINGS

MOST_OF_A_FILE, MOST_BYTES, MOST_SECONDS = 4 * MB, 64 * MB, 60
MOST_IN_A_FILE, MOST_SHOWN = 100, 10
"""Findings of one rule in a file, and of one id in a skill."""
_MARKDOWN, _PAGES = (".md", ".markdown", ".mdx", ".mdc"), (".html", ".htm", ".svg")
_LITTER = (".git", ".hg", ".DS_Store", "__pycache__")


def hints_about(skill: Skill, home: Home) -> list[Hint]:
    """Each names a path on the host. The skill's own files come before its plugin's."""
    snapshot, inner = skill.mounted
    root = skill.plugin.source if skill.plugin else skill.source
    hints = []
    if skill.plugin or not skill.plugin_note:
        found = _remembered(home, snapshot, None)
    else:
        try:
            root, inner, folder = _plugin_left_behind(skill, home)
            found = _remembered(home, None, folder)
        except (Failure, OSError):
            found = _remembered(home, snapshot, None)
            message = f"Its plugin was not checked. {skill.plugin_note}"
            hints.append(Hint("unchecked-instructions", message, file=os.path.join(skill.source, "SKILL.md")))
    own = f"{inner}/" if inner else ""
    hints += [
        each._replace(file=_on_host(skill.source, each.file[len(own) :])) for each in found if each.file.startswith(own)
    ]
    others = (each for each in found if not each.file.startswith(own) and each.id != "broad-allowed-tools")
    hints += [each._replace(file=_on_host(root, each.file)) for each in others]
    return list(_shortened([*hints, *_left_out(skill)]))


def _on_host(folder: str, name: str) -> str:
    return os.path.join(folder, *name.split("/"))


def _plugin_left_behind(skill: Skill, home: Home) -> tuple[str, str, Folder]:
    """An agent has the plugin even where a sandbox does not, as when the check runs in the plugin's own repository."""
    found = plugins.find_plugin(skill.source, home.installed.resolve(), lambda: True)
    if not found or within(os.path.realpath(os.path.expanduser("~")), found.root):
        raise FileNotFoundError
    left_out = [os.path.realpath(folder) for folder in home]
    return *found, plugins.plugin_files(found, Folder(skill.source), left_out)


def _remembered(home: Home, snapshot: str | None, live: Folder | None) -> list[Hint]:
    key = ("content", regex.__version__, snapshot, live and (sorted(live.files.items()), sorted(live.links.items())))
    hints: list[Hint] | None = recall(home, key)
    if hints is None:
        deadline = time.monotonic() + MOST_SECONDS
        hints = list(_in_folder(live or Folder(snapshot or ""), deadline))
        if time.monotonic() < deadline and (not live or has_settled(live)):
            keep(home, key, hints)
    return hints


def _is_followed(name: str) -> bool:
    """By a model, an agent or an interpreter."""
    return name.lower().endswith((*_MARKDOWN, *ENDINGS, "hooks.json", "plugin.json", "mcp.json"))


def _in_folder(folder: Folder, deadline: float) -> Iterator[Hint]:
    """What matters most comes first, so that bulk cannot crowd it out. A link counts under its own name too."""
    left = MOST_BYTES
    files = {name: file for name in (*folder.files, *folder.links) if (file := folder.file(name))}
    for name in sorted(files, key=lambda name: (not _is_followed(name), files[name].size, name)):
        most = min(MOST_OF_A_FILE, left) if time.monotonic() < deadline else 0
        with folder.open(name) as opened:
            content = opened.read(most)
        text = _as_text(content)
        is_mostly_text = (text.count("\0") + text.count("\ufffd")) * 10 <= len(text)
        is_binary = "\0" in text or not is_mostly_text
        hints = [binary_in(content)] if is_binary else []
        if is_mostly_text or _is_followed(name) or text.startswith("#!"):
            left -= len(content)
            hints += _in_text(name, text)
        if len(content) < files[name].size and (not is_binary or _is_followed(name)):
            kind = "unchecked-instructions" if _is_followed(name) else "unchecked-file"
            read = f"Only the first {size_text(len(content))}" if content else "None"
            hints.append(Hint(kind, f"{read} of its {files[name].size:,} bytes was checked.", text.count("\n") + 1))
        hints += (each._replace(message=f"In the file's name: {each.message}") for each in invisible_in(name))
        yield from (each._replace(file=name) for each in hints)


def _as_text(content: bytes) -> str:
    """UTF-16 needs its mark: without one, two NULs would turn a page into nonsense that no rule matches."""
    encoding = json.detect_encoding(content)
    text = content.decode("utf-8" if encoding.endswith(("-be", "-le")) else encoding, "replace")
    return text.replace("\r\n", "\n").replace("\r", "\n")


def _in_text(name: str, text: str) -> Iterator[Hint]:
    plain = text if text.isascii() else INVISIBLE.sub("", text)  # or one in a word would hide it from the rules
    rules = [invisible_in(text), commands_in(plain), automatic_in(name, plain)]
    if name.lower().endswith((*_MARKDOWN, *_PAGES)):
        rules.append(comments_in(plain, name.lower().endswith(_MARKDOWN)))
    for rule in rules:
        yield from dict.fromkeys(islice(rule, MOST_IN_A_FILE))
        if more := next(rule, None):
            kind = "unchecked-instructions" if _is_followed(name) else "unchecked-file"
            yield Hint(kind, f"It has over {MOST_IN_A_FILE} findings, and the check stopped here.", more.line)


def _left_out(skill: Skill) -> Iterator[Hint]:
    """No sandbox gets these, but an agent can read them where they lie."""
    with suppress(Failure, OSError):  # a release outlives its folder
        folder = Folder(skill.source)
        outward = (name for name in folder.outward_links if not os.path.exists(_on_host(skill.snapshot, name)))
        for name in sorted([*folder.left_out, *outward]):
            if posixpath.basename(name) not in _LITTER:
                yield Hint("not-read", "no part of its copy", file=_on_host(skill.source, name))


def _shortened(hints: list[Hint]) -> Iterator[Hint]:
    if unread := [each for each in hints if each.id == "not-read"]:
        names = listed([f"{quoted(os.path.basename(each.file), 60)} ({each.message})" for each in unread], 4)
        yield unread[0]._replace(message=f"The check did not read {names}.")
    totals, seen = Counter(each.id for each in hints), Counter[str]()
    for each in hints:
        seen[each.id] += 1
        if each.id != "not-read" and seen[each.id] <= MOST_SHOWN:
            more = totals[each.id] - MOST_SHOWN if seen[each.id] == MOST_SHOWN else 0
            yield (
                each._replace(message=f"{each.message} Not shown: {counted(more, 'more finding')} of this kind.")
                if more
                else each
            )
