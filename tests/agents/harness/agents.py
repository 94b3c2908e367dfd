"""How each agent is started with no person and no provider, and what it calls its tools."""

import json
import shlex

from tests.agents.harness.steps import Activate, Shell, Tool

KEY = "made-up-key"


def _stated(**arguments):
    return {name: value for name, value in arguments.items() if value}


class ClaudeCode:
    name, program, skills = "claude-code", "claude", ".claude/skills"

    def variables(self, url):
        return {"ANTHROPIC_BASE_URL": url, "ANTHROPIC_API_KEY": KEY, "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1"}

    def files(self):
        return {}

    def words(self, prompt, url, resume, sandbox, permit):
        own_sandbox = {"sandbox": {"enabled": True, "failIfUnavailable": True, "allowUnsandboxedCommands": False}}
        return [
            *["-p", prompt, "--permission-mode", "default"],
            *(["--allowedTools", "Bash,Skill"] if permit else []),
            *(["--continue"] if resume else []),
            *(["--settings", json.dumps(own_sandbox)] if sandbox else []),
        ]

    def as_tool(self, step, skills):
        if isinstance(step, Activate):
            return Tool("Skill", {"skill": step.skill})
        assert not (step.workdir or step.tty), step
        return Tool("Bash", _stated(command=step.command, run_in_background=step.background) | step.more)


class Codex:
    name, program, skills = "codex", "codex", ".codex/skills"

    def variables(self, url):
        return {"SCRIPTED_KEY": KEY}

    def files(self):
        return {}

    def words(self, prompt, url, resume, sandbox, permit):
        settings = {
            "model": "scripted",
            "model_provider": "scripted",
            "model_providers.scripted": f'{{name="scripted",base_url="{url}/v1",env_key="SCRIPTED_KEY",wire_api="responses"}}',
            "sandbox_mode": "workspace-write" if sandbox else "danger-full-access",
            "sandbox_workspace_write.exclude_slash_tmp": "true",  # where the test's home is
            "features.plugins": "false",
            "analytics.enabled": "false",
        }
        flags = [f"--config={key}={value}" for key, value in settings.items()]
        return ["exec", *(["resume", "--last"] if resume else []), *flags, prompt]

    def as_tool(self, step, skills):
        if isinstance(step, Activate):
            step = Shell(f"cat {shlex.quote(str(skills[step.skill] / 'SKILL.md'))}")
        assert not step.background, step
        arguments = _stated(cmd=step.command, workdir=str(step.workdir or ""), tty=step.tty)
        # It would otherwise answer after ten seconds, with the command still running.
        return Tool("exec_command", arguments | ({} if step.tty else {"yield_time_ms": 30_000}) | step.more)


class Gemini:
    name, program, skills = "gemini", "gemini", ".gemini/skills"

    def variables(self, url):
        return {"GOOGLE_GEMINI_BASE_URL": url, "GEMINI_API_KEY": KEY, "GEMINI_CLI_TRUST_WORKSPACE": "true"}

    def files(self):
        settings = {
            "security": {"auth": {"selectedType": "gemini-api-key"}},
            "privacy": {"usageStatisticsEnabled": False},
        }
        return {".gemini/settings.json": json.dumps(settings, indent=2) + "\n"}

    def words(self, prompt, url, resume, sandbox, permit):
        assert not sandbox, "its sandbox is a container"
        # With a model named, it does not ask which to use.
        words = ["-p", prompt, "--model", "gemini-2.5-pro", *(["--yolo"] if permit else [])]
        return [*words, *(["--resume", "latest"] if resume else [])]

    def as_tool(self, step, skills):
        if isinstance(step, Activate):
            return Tool("activate_skill", {"name": step.skill})
        assert not step.tty, step
        arguments = _stated(command=step.command, is_background=step.background, dir_path=str(step.workdir or ""))
        return Tool("run_shell_command", arguments | step.more)


AGENTS = {agent.name: agent for agent in (ClaudeCode(), Codex(), Gemini())}
