"""runner show"""

import base64
import json
import sys
from argparse import ArgumentParser, Namespace
from typing import Any

from runner.base.words import listed
from runner.catalog.describe import in_full
from runner.fronts.cli.arguments import add_skill
from runner.fronts.cli.output import print_json, say, table, text
from runner.fronts.cli.selection import opened_host
from runner.skill.bundle import read_bundled


def define_show(parser: ArgumentParser) -> None:
    add_skill(parser)
    parser.add_argument("file", metavar="FILE", nargs="?", help="print this file of the skill instead")
    parser.add_argument("--unapproved", action="store_true", help="also if it is not approved, in order to review it")


def run_show(arguments: Namespace) -> int:
    with opened_host(arguments, unless_restricted="--unapproved" * arguments.unapproved) as host:
        found = (host.catalog.serving if arguments.unapproved else host.readable)(arguments.skill)
        if arguments.file:
            _show_file(arguments.file, read_bundled(found, arguments.file), arguments.json)
            return 0
        skill = in_full(found)
    if arguments.json:
        print_json(skill)
        return 0
    say(text(skill["name"], "bold"), text(skill["version"] or ""), text(skill["source"], "dim"))
    say(text(skill["description"]))
    for warning in skill["warnings"]:
        say(text(warning, "yellow"))
    for name, action in skill["actions"].items():
        say(text(f"\nAction {name}", "bold"), text(f"({action['effect']}) {action['description']}"))
        _show_params(action["params"])
    by_default = f"(default_policy: {skill['default_policy']}, in the host config)" if "default_policy" in skill else ""
    say(text("\nPolicy", "bold"), text(by_default, "dim"))
    for key, value in skill["policy"].items():
        if value:
            say(text(f"  {key}: {json.dumps(value, ensure_ascii=False)}"))
    if skill["allowed_tools"]:
        say(text("\nAllowed tools", "bold"), text(", ".join(skill["allowed_tools"])))
    say(text("\nFiles", "bold"), text(listed(skill["files"], 60)))
    if skill["instructions"]:
        say(text("\nInstructions", "bold"))
        say(text(skill["instructions"]))
    return 0


def _show_file(name: str, content: bytes, wants_json: bool) -> None:
    if wants_json:
        try:
            print_json({"path": name, "text": content.decode()})
        except UnicodeDecodeError:
            print_json({"path": name, "base64": base64.b64encode(content).decode()})
    elif sys.stdout.isatty():
        say(text(content.decode(errors="replace")))
    else:
        sys.stdout.buffer.write(content)


def _show_params(schema: dict[str, Any]) -> None:
    rows = []
    for name, given in schema.get("properties", {}).items():
        each = given if isinstance(given, dict) else {}
        kinds = each.get("enum") or each.get("type") or "any"
        default = json.dumps(each["default"], ensure_ascii=False) if "default" in each else ""
        kind = " | ".join(map(str, kinds)) if isinstance(kinds, list) else kinds
        cells = (name, kind, "required" if name in schema.get("required", ()) else default, each.get("description", ""))
        rows.append([text(cell) for cell in cells])
    if rows:
        say(table(("Parameter", "Type", "Default", "Description"), rows))
