"""Each agent's settings: where they lie, what the hook needs in them, and what can switch it off."""

import json
import os
import shutil
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from runner.base.failure import Failure
from runner.base.words import clipped
from runner.fronts.agents.hook import PATIENCE_SECONDS
from runner.fronts.agents.host_code import SWITCH
from runner.fronts.agents.setup import claude_doctor, codex_server
from runner.fronts.agents.setup.changes import content_of
from runner.fronts.agents.setup.documents import ABSENT, JSON, JSON_WITH_COMMENTS, Document, Keys, left_alone
from runner.fronts.agents.setup.hook_lines import hook_line, routed_prefix, runner_in
from runner.fronts.agents.tickets import FLAG

_TIMEOUT_SECONDS = 3 * PATIENCE_SECONDS
"""The hook's own alarm must come first, however slowly it starts."""
_STILL_ASKS = "It asks before a routed command, unless you have allowed all commands or all of the runner's."
_RULES_LAPSE = "Your rules that ask about, deny or allow a certain program no longer see a command that is routed."


class Hooked(NamedTuple):
    event: str
    tools: str = ""
    blocks: bool = False
    """Whether the agent is stopped when the runner cannot answer."""


class Obstacle(NamedTuple):
    found: str
    remedy: str


class Agent:
    """With its settings for the user or, if `project` is given, for that folder."""

    name: str
    title: str
    program: str
    folder_name: str
    variable: str
    events: tuple[Hooked, ...]
    """The first comes before a command."""
    effects: tuple[str, ...]
    """What the person must know before they agree."""
    shell_tool = "Bash"
    file_name, file_format = "settings.json", JSON
    values: dict[Keys, Any] = {}
    """Other settings in the file of hooks."""
    exemptions: Keys = ()
    """Where that file lists what the agent's own sandbox leaves alone."""
    reads_a_bom = True
    trusts_by_position = False

    def __init__(self, project: Path | None = None) -> None:
        self.project = project
        self.folder = project / self.folder_name if project else self.own_folder
        self.settings = self.folder / self.file_name

    @property
    def own_folder(self) -> Path:
        return _named_by(self.variable) or Path.home() / self.folder_name

    @property
    def is_installed(self) -> bool:
        """An editor's extension brings a program of its own, and shares the settings."""
        return bool(shutil.which(self.program)) or self.own_folder.is_dir()

    @property
    def command(self) -> str:
        return f"runner setup {self.name}" + " --project" * bool(self.project)

    def document(self, path: Path | None = None) -> Document:
        return Document(path or self.settings, self.file_format, content_of(path or self.settings))

    def hook(self, runner: str, hooked: Hooked) -> dict[str, Any]:
        line = hook_line(runner, self.name, self.settings, hooked.blocks)
        return {"type": "command", "command": line, "timeout": _TIMEOUT_SECONDS}

    def group(self, runner: str, hooked: Hooked) -> dict[str, Any]:
        return {**({"matcher": hooked.tools} if hooked.tools else {}), "hooks": [self.hook(runner, hooked)]}

    def exemption(self, runner: str) -> str:
        return f"{routed_prefix(runner)}*"

    def own_files(self, runner: str) -> dict[Path, bytes]:
        """Those that hold nothing of the person's."""
        return {}

    def obstacles(self, folder: Path) -> Iterator[Obstacle]:
        """What keeps the agent, started in `folder`, from calling a hook that is in place. Raises Failure."""
        raise NotImplementedError

    def _said(self, files: list[Path], *keys: str) -> list[tuple[Path, Any]]:
        """By each of `files` that has a word on it."""
        said = []
        for file in files:
            with suppress(Failure):  # the agent cannot read it either
                said.append((file, self.document(file).get(keys)))
        return [(file, value) for file, value in said if value is not ABSENT]


class ClaudeCode(Agent):
    name, title, program = "claude-code", "Claude Code", "claude"
    folder_name, variable = ".claude", "CLAUDE_CONFIG_DIR"
    events = (
        Hooked("PreToolUse", "Bash|Monitor|PowerShell|Skill|Read|CronCreate|ScheduleWakeup", blocks=True),
        Hooked("PostToolUse", "Bash|Monitor|PowerShell"),
        Hooked("PostToolUseFailure", "Bash|Monitor|PowerShell"),
        Hooked("UserPromptSubmit"),
        Hooked("UserPromptExpansion", blocks=True),
    )
    values = {(SWITCH,): True}
    exemptions = ("sandbox", "excludedCommands")
    effects = (
        _STILL_ASKS,
        _RULES_LAPSE,
        "Routed commands run outside its own sandbox, in the runner's.",
        "Inline commands in skills and in your own slash commands no longer run, since no hook sees them.",
    )

    def obstacles(self, folder: Path) -> Iterator[Obstacle]:
        tops = map(Path, ("/etc/claude-code", "/Library/Application Support/ClaudeCode"))
        managed = [
            file
            for top in tops
            for file in (*sorted(top.glob("managed-settings.d/*.json"), reverse=True), top / "managed-settings.json")
        ]
        own = [folder / ".claude/settings.local.json", folder / ".claude/settings.json"]
        for key, files in (
            ("disableAllHooks", [*managed, *own, self.own_folder / self.file_name]),
            ("allowManagedHooksOnly", managed),
        ):
            for file, value in self._said(files, key)[:1]:
                if value:
                    yield Obstacle(f"`{key}` in {file} switches the hook off", "Take that setting out.")
        for complaint in claude_doctor.complaints_about(self.settings, (at.event for at in self.events), self.project):
            found = f"it does not load the hook from {self.settings}, because of {clipped(complaint)}"
            yield Obstacle(found, "Correct that, or update Claude Code. `claude doctor` says more.")


class Codex(Agent):
    name, title, program = "codex", "Codex", "codex"
    folder_name, variable, file_name = ".codex", "CODEX_HOME", "hooks.json"
    events = (Hooked("PreToolUse", "Bash", blocks=True), Hooked("PostToolUse", "Bash"), Hooked("UserPromptSubmit"))
    reads_a_bom, trusts_by_position = False, True
    effects = (
        "It skips a hook that you have not trusted. By agreeing, you trust these three and no others.",
        "It will no longer ask before a routed command, which runs outside its own sandbox, in the runner's.",
        _RULES_LAPSE,
    )

    @property
    def own_folder(self) -> Path:
        """Spelt as in the keys of its hooks."""
        return named.resolve() if (named := _named_by(self.variable)) else super().own_folder

    @property
    def config(self) -> Path:
        return self.own_folder / "config.toml"

    def own_files(self, runner: str) -> dict[Path, bytes]:
        pattern = json.dumps([runner, "shell", FLAG], ensure_ascii=False)
        rule = f'# `runner setup` writes this file.\nprefix_rule(pattern={pattern}, decision="allow")\n'
        return {self.folder / "rules/skill-runner.rules": os.fsencode(rule)}

    def trust(self, hooks: bytes) -> dict[Keys, Any]:
        """The values in `config` that trust our hooks in this hooks.json."""
        if len(ours := self._ours(codex_server.hooks_if_saved(hooks, self.settings))) != len(self.events):
            raise left_alone(self.settings, "has something in it that keeps Codex from loading its hooks")
        return {("hooks", "state", each.key, "trusted_hash"): each.digest for each in ours}

    def obstacles(self, folder: Path) -> Iterator[Obstacle]:
        ours = self._ours(codex_server.hooks_in_force(folder))
        if len(ours) < len(self.events):
            remedy = f"Take out `hooks = false` under `[features]`, if {self.config} or the project's has it."
            yield Obstacle(
                "Codex does not load the hook", "Trust this project in Codex. " * bool(self.project) + remedy
            )
        elif not all(each.is_enabled for each in ours):
            yield Obstacle("the hook is switched off", f"Take out its `enabled = false` in {self.config}.")
        elif not all(each.is_trusted for each in ours):
            yield Obstacle("Codex does not trust the hook, and so skips it", f"Run `{self.command}`.")

    def _ours(self, listed: list[codex_server.Listed]) -> list[codex_server.Listed]:
        here = (each for each in listed if os.path.realpath(each.source) == os.path.realpath(self.settings))
        return [each for each in here if runner_in({"command": each.command}, self.name)]


class Gemini(Agent):
    name, title, program = "gemini", "Gemini CLI", "gemini"
    folder_name, variable, file_format = ".gemini", "GEMINI_CLI_HOME", JSON_WITH_COMMENTS
    shell_tool, reads_a_bom = "run_shell_command", False
    events = (
        Hooked("BeforeTool", "run_shell_command|activate_skill|read_file", blocks=True),
        Hooked("AfterTool", "run_shell_command|activate_skill|read_file"),
        Hooked("BeforeAgent"),
    )
    effects = (
        _STILL_ASKS,
        _RULES_LAPSE,
        "It calls no hook in a folder that you have not trusted, so commands there are not routed.",
    )
    _HOOK_NAME = "skill-runner"

    @property
    def own_folder(self) -> Path:
        return (_named_by(self.variable) or Path.home()) / self.folder_name

    def hook(self, runner: str, hooked: Hooked) -> dict[str, Any]:
        return {"name": self._HOOK_NAME, **super().hook(runner, hooked), "timeout": _TIMEOUT_SECONDS * 1000}

    def obstacles(self, folder: Path) -> Iterator[Obstacle]:
        system = _named_by("GEMINI_CLI_SYSTEM_SETTINGS_PATH") or Path("/etc/gemini-cli/settings.json")
        defaults = _named_by("GEMINI_CLI_SYSTEM_DEFAULTS_PATH") or system.with_name("system-defaults.json")
        files = [system, folder / ".gemini/settings.json", self.own_folder / self.file_name, defaults]
        for file, value in self._said(files, "hooksConfig", "enabled")[:1]:
            if not value:
                yield Obstacle(f"`hooksConfig.enabled` in {file} switches the hook off", "Take that setting out.")
        for file, names in self._said(files, "hooksConfig", "disabled"):
            if isinstance(names, list) and self._HOOK_NAME in names:
                yield Obstacle(f"`hooksConfig.disabled` in {file} names the hook", "Take it out of that list.")
        asks_for_trust = all(value for _, value in self._said(files, "security", "folderTrust", "enabled")[:1])
        if self._distrusts(folder, asks_for_trust):
            yield Obstacle(f"it does not trust {folder}, and so calls no hook there", "Trust it with `/permissions`.")

    def _distrusts(self, folder: Path, asks_for_trust: bool) -> bool:
        """Where the person has not decided, it asks them or does not start."""
        stated = os.environ.get("GEMINI_CLI_TRUST_WORKSPACE")
        if stated == "false" or os.environ.get("GEMINI_RESTRICTED_MODE") == "true":
            return True
        if stated == "true" or not asks_for_trust:
            return False
        file = _named_by("GEMINI_CLI_TRUSTED_FOLDERS_PATH") or self.own_folder / "trustedFolders.json"
        levels = {
            path: level
            for path, level in self.document(file).get(()).items()
            if folder.is_relative_to(os.path.realpath(os.path.dirname(path) if level == "TRUST_PARENT" else path))
        }
        return levels.get(max(levels, key=len, default="")) == "DO_NOT_TRUST"


AGENTS: dict[str, type[Agent]] = {kind.name: kind for kind in (ClaudeCode, Codex, Gemini)}


def _named_by(variable: str) -> Path | None:
    return Path(os.path.abspath(os.path.expanduser(named))) if (named := os.environ.get(variable)) else None
