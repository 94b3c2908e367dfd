"""All that `runner setup` would change, worked out before anything is."""

import os
import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from runner.base.failure import Failure
from runner.base.home import Home
from runner.base.locks import locked
from runner.base.words import listed
from runner.fronts.agents.setup import entries
from runner.fronts.agents.setup.agents import Agent, Codex
from runner.fronts.agents.setup.changes import Change, content_of, missing_folders, remove_if_empty, save
from runner.fronts.agents.setup.documents import ABSENT, TOML, YAML, Document, Format, Keys, left_alone
from runner.fronts.agents.setup.receipts import Receipt, Receipts, digest_of

DEFAULT_POLICY = "agent"
_KEY = ("default_policy",)


class _File(NamedTuple):
    path: Path
    format: Format
    owner: str = ""
    hooks_of: Agent | None = None

    def parsed(self, content: bytes | None) -> Document:
        return Document(self.path, self.format, content)


class Plan:
    """Its methods raise Failure."""

    def __init__(self, home: Home) -> None:
        self.changes: list[Change] = []
        self.backups: dict[Path, Path] = {}
        self.notes: list[str] = []
        self.host_config = _File(home.config / "config.yaml", YAML)
        self._home, self._receipts = home, Receipts(home)
        self._records: list[Change] = []
        self._emptied: list[Path] = []

    def set_up(self, agent: Agent, runner: str) -> None:
        def with_entries(document: Document) -> None:
            entries.put_in(agent, document, runner)
            document.has_bom &= agent.reads_a_bom

        hooks = self._edit(_hooks_of(agent), agent.values, with_entries)
        if isinstance(agent, Codex):
            self._edit(_config_of(agent), agent.trust(hooks))
        for path, content in agent.own_files(runner).items():
            if not _is_all_ours(path, content):
                raise left_alone(path, "has lines that setup did not write", "Move them to another file.")
            known = self._receipts.of(path, owner := str(agent.settings))
            folders = known.folders if known else missing_folders(path)
            self._keep(Change(path, content_of(path), content), Receipt(path, owner, None, "", {}, folders))

    def choose_a_default_policy(self) -> bool:
        """Returns whether none was chosen."""
        if is_open := self.host_config.parsed(content_of(self.host_config.path)).get(_KEY) in (ABSENT, None):
            self._edit(self.host_config, {_KEY: DEFAULT_POLICY})
        return is_open

    def remove(self, agents: Sequence[Agent]) -> None:
        for agent in agents:
            self._undo(_hooks_of(agent))
            if isinstance(agent, Codex):
                self._undo(_config_of(agent))
            for path, content in agent.own_files("").items():
                now = content_of(path)
                if not (is_ours := _is_all_ours(path, content)):
                    self.notes.append(f"{path} stays, since it has lines that setup did not write.")
                self._drop(Change(path, now, None if is_ours else now), self._receipts.of(path, str(agent.settings)))
        gone = {str(agent.settings) for agent in agents}
        try:
            if others := sorted(filter(os.path.exists, {each.owner for each in self._receipts} - gone)):
                self.notes.append(f"The hook is still in {listed(others, len(others))}.")
            else:
                self._undo(self.host_config)
        except Failure as failure:  # it may be why the person wants the hook out
            self.notes.append(f"`default_policy` stays in the host config. {failure.error}")

    def carry_out(self) -> None:
        if not (self.changes or self._records):
            return
        self._home.state_folder("setup")
        kept = [each for each in self._records if each.after is not None]
        dropped = [each for each in self._records if each.after is None]
        with locked(self._home.state_folder("locks") / "setup"):
            save([*kept, *self.changes, *dropped])  # so that a crash leaves no change without its backup
        remove_if_empty(sorted([*self._emptied, *(each.path.parent for each in dropped)], reverse=True))

    def _edit(self, file: _File, values: dict[Keys, Any], more: Callable[[Document], None] = lambda _: None) -> bytes:
        now, known = content_of(file.path), self._receipts.of(file.path, file.owner)
        document, ours = file.parsed(now), known.values if known else {}
        if known:
            _restore(document, file.parsed(known.backup), {at: ours[at] for at in ours if at not in values})
        more(document)
        ours = {at: value for at, value in values.items() if at in ours or document.get(at) != value}
        for at, value in values.items():
            document.set(at, value)
        backup, folders = (_undone(file, now, known), known.folders) if known else (now, missing_folders(file.path))
        receipt = Receipt(file.path, file.owner, backup, digest_of(document.content), ours, folders)
        self._keep(Change(file.path, now, document.content), receipt)
        return document.content

    def _undo(self, file: _File) -> None:
        known = self._receipts.of(file.path, file.owner)
        if known or (file.hooks_of and entries.has_the_hook(file.hooks_of)):
            now = content_of(file.path)
            self._drop(Change(file.path, now, _undone(file, now, known)), known)

    def _keep(self, change: Change, receipt: Receipt) -> None:
        if change.after != change.before:
            self.changes.append(change)
            self._records += self._receipts.keeping(receipt)
            if receipt.backup is not None:
                self.backups[change.path] = self._receipts.backup_of(receipt.path, receipt.owner)

    def _drop(self, change: Change, receipt: Receipt | None) -> None:
        self.changes += [change] if change.after != change.before else []
        if receipt:
            self._records += self._receipts.dropping(receipt)
            self._emptied += receipt.folders


def _hooks_of(agent: Agent) -> _File:
    return _File(agent.settings, agent.file_format, str(agent.settings), agent)


def _config_of(codex: Codex) -> _File:
    return _File(codex.config, TOML, str(codex.settings))


def _is_all_ours(path: Path, as_we_write_it: bytes) -> bool:
    """Whichever runner it names."""
    any_text = re.compile(rb'"(?:[^"\\]|\\.)*"|\s')
    return any_text.sub(b"", content_of(path) or b"") in (b"", any_text.sub(b"", as_we_write_it))


def _undone(file: _File, now: bytes | None, receipt: Receipt | None) -> bytes | None:
    """The file without what is ours."""
    is_as_we_left_it = receipt and receipt.digest == digest_of(now)
    if (content := receipt.backup if receipt and is_as_we_left_it else now) is None:
        return None
    document, original = file.parsed(content), file.parsed(receipt.backup) if receipt else None
    if file.hooks_of:  # the backup too may have them, from a runner whose receipts are gone
        entries.take_out(file.hooks_of, document, original)
    if receipt and original and not is_as_we_left_it:
        _restore(document, original, receipt.values)
    is_ours_alone = receipt and receipt.backup is None and document.content.strip() in (b"", b"{}")
    return None if is_ours_alone else document.content


def _restore(document: Document, original: Document, values: dict[Keys, Any]) -> None:
    """What the person has changed since is theirs."""
    for at, value in values.items():
        if document.get(at) != value:
            continue
        if original.get(at) is ABSENT:
            document.remove(at, original)
        else:
            document.set(at, original.get(at))
