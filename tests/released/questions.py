"""What is asked of a runner in a freshly opened fixture: once of the release that made it, and ever after of today's.

    python -m tests.released.questions FIXTURE QUESTION

Today's answer may have more keys in any object, and must be the same in all else. So what may grow is an object, and
what may not is a list. Answers leave out prose, which is free to change.
"""

import argparse
import importlib
import importlib.util
import inspect
import json
import sys
from pathlib import Path
from unittest.mock import patch

import yaml

import runner
from tests.released import place
from tests.released.fronts import command, served

CALLER = {"user": "clerk", "roles": ["staff"], "conversation": "talk-1"}
KEYED = {"skill": "notes", "action": "add", "params": {"line": "once"}, "idempotency_key": "key-1"}
WAITING = [
    {"skill": "notes", "action": "wipe"},
    {"skill": "notes", "action": "wipe", "policy": "workspace", "read": ["inbox"]},
    {"skill": "desk", "params": {"file": "inbox/old.txt", "why": "été"}, "caller": CALLER},
    {"skill": "greet@1.0.0", "action": "forget"},
]
GRANTED = {"skill": "notes", "action": "wipe", "caller": CALLER}
UPLOAD = {"files": {"sent.txt": {"text": "sent\n"}}}
KIT = f"file://{place.ROOT}/kit#stamp"
UNDESCRIBED = [
    "/v1/openapi.json",
    "/inspector",
    "/inspector/calls",
    "/inspector/calls/{trace_id}",
    "/inspector/latency",
]

QUESTIONS = {}


def question(ask):
    QUESTIONS[ask.__name__] = ask
    return ask


def only(fields, *names):
    return {name: fields[name] for name in names}


def growing(names):
    return dict.fromkeys(names, True)


def succeeded(result):
    assert result.status == "success", result.to_dict()
    return result


def held_back(result):
    assert result.status == "error" and result.data["code"] == "confirmation_required", result.to_dict()
    return result.data["confirmation_id"]


def in_workspace():
    found = sorted(place.WORKSPACE.rglob("*"))
    return [[str(path.relative_to(place.WORKSPACE)), path.read_text() if path.is_file() else None] for path in found]


@question
def approvals():
    """The config asks one of every skill, so each call that runs elsewhere in this file has found its own too."""
    names = ("notes", "desk", "greet@1.0.0", "greet@1.1.0", "stamp", "edited", "toolbox")
    return {name: only(command("policy", "explain", name), "digest", "approval") for name in names}


@question
def records():
    listed = command("log", "--limit", "100")
    parent = next(record for record in listed if record["skill"] == "desk" and record["status"] == "success")
    return {
        "all": [only(record, "number", "trace_id", "skill", "version", "action", "code") for record in listed],
        "filtered": [record["number"] for record in command("log", "--user", "clerk", "--status", "error")],
        "one with its child": command("log", parent["trace_id"]),
        "statistics": command("stats"),
    }


@question
def state_and_idempotency_keys():
    with runner.Runner() as library:
        replayed = succeeded(library.run(**KEYED, caller=CALLER))
        assert replayed.meta["replayed"]
        misused = library.run(**KEYED | {"params": {"line": "twice"}}, caller=CALLER)
        kept = [succeeded(library.run("notes", action="show", caller=who)).data for who in (None, CALLER)]
    return {"replayed": replayed.to_dict(), "misused": misused.data["code"], "kept": kept}


@question
def confirmations():
    waiting = command("confirm")
    with runner.Runner() as library:
        ids = [held_back(library.run(**call)) for call in WAITING]
        assert set(ids) <= {each["id"] for each in waiting}, f"{ids} are not those that wait: {waiting}"
        command("confirm", ids[2], "--yes")
        through = [succeeded(library.run(**call)).meta["confirmed_by"] for call in (WAITING[2], GRANTED)]
        return {"waiting": waiting, "ids": ids, "confirmed by": through, "spent": held_back(library.run(**GRANTED))}


@question
def releases():
    with runner.Runner() as library:
        # The version is chosen before the action is missed, so the draw needs no sandbox.
        draws = [library.run("greet", action="none", caller={"conversation": f"talk-{n}"}) for n in range(24)]
        said = [succeeded(library.run(f"greet@{version}", action="hello")).data for version in ("1.0.0", "1.1.0")]
    listed = command("release", "greet", "--list")
    return {"draws": " ".join(each.meta["version"] for each in draws), "said": said, "listed": listed}


@question
def installed_skill():
    """Its settings are bound to its URL."""
    return {"said": command("exec", "stamp")["data"], "removed": command("remove", KIT, "--yes")}


@question
def unfinished_apply():
    torn = in_workspace()
    command("exec", "notes", "show")
    assert not place.JOURNAL.exists() and in_workspace() != torn
    return in_workspace()


@question
def lock_and_images():
    # No command shows an action's own tag, or a label, without a daemon. So see what `build` asks, and ask for more.
    naming = importlib.import_module(
        "runner.images.naming" if importlib.util.find_spec("runner.images") else "runner.container.naming"
    )
    with patch.object(naming, "tag_of", wraps=naming.tag_of) as asked:
        listed = command("build", "--all", "--list", "--platform", "linux/amd64")
    images = {row["skill"]: only(row, "image", "tag") for row in listed}
    for skill, *terms, home in (call.args for call in asked.call_args_list):
        labels = naming.labels_of(skill, images[skill.name]["tag"], home)
        images[skill.name]["labels"] = labels | {"skill-runner.schemas": json.loads(labels["skill-runner.schemas"])}
        images[skill.name]["actions"] = {
            name: naming.tag_of(skill.for_action(name), *terms, home) for name in skill.actions
        }
    assert len(set(images["toolbox"]["actions"].values())) > 2
    on_arm = command("build", "notes", "--list", "--platform", "linux/arm64")
    return {"images": images, "on arm": on_arm, "lock": command("lock", "pinned", "--locked")}


@question
def names_and_fingerprints():
    (run,) = command("policy", "check", "--sarif", exit_code=1)["runs"]
    # This asks how tools are named. Most of these skills have no approval, and so would now be withheld.
    lenient = place.HOME / "lenient.yaml"
    lenient.write_text((place.HOME / "config.yaml").read_text().replace("approval: always", "approval: never"))
    with runner.Runner(config=lenient) as library:
        tools = library.tools("anthropic")
        actions = {skill["name"]: growing(skill["actions"]) for skill in library.list()}
    return {
        "fingerprints": {each["partialFingerprints"]["finding/v1"]: each["ruleId"] for each in run["results"]},
        "rules": growing(rule["id"] for rule in run["tool"]["driver"]["rules"]),
        "tools": {tool["name"]: growing(tool["input_schema"].get("properties", ())) for tool in tools},
        "actions": actions,
    }


@question
def commands():
    return grammar_of()


def grammar_of(*words):
    """A command's parser is complete only once it is chosen, so it is caught as it is about to print its help."""
    with patch.object(argparse.ArgumentParser, "print_help", autospec=True) as print_help:
        command(*words, "--help")
    actions = print_help.call_args.args[0]._actions
    below = [name for action in actions if action.nargs == argparse.PARSER for name in action.choices]
    positionals = [action for action in actions if not action.option_strings and action.nargs != argparse.PARSER]
    return {
        "flags": {flag: takes(action) for action in actions for flag in action.option_strings},
        "positionals": {str(index): takes(action) for index, action in enumerate(positionals)},
        "required flags": sorted(flag for action in actions if action.required for flag in action.option_strings),
        "required positionals": sum(action.nargs not in ("?", "*") for action in positionals),
        "commands": {name: grammar_of(*words, name) for name in below},
    }


def takes(action):
    values = 1 if action.nargs is None else action.nargs
    repeats = {"repeats": True} if isinstance(action, argparse._AppendAction) else {}
    return {"values": values} | repeats | ({"choices": growing(action.choices)} if action.choices else {})


@question
def server():
    """Its routes, and what it has stored: a remote call has no workspace, and its files are part of its keys."""
    with served() as client:
        document = client.get("/v1/openapi.json").json()
        paths = [*document["paths"], *UNDESCRIBED]
        methods = {path: client.put(path).headers.get("allow", "") for path in paths}
        hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "tests", "version": "1"}}
        message = {"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": hello}
        mcp = client.post("/mcp", json=message, headers={"accept": "application/json, text/event-stream"})
        calls = (KEYED | UPLOAD, WAITING[0] | UPLOAD, {"skill": "notes", "action": "show"})
        replayed, waiting, kept = (client.post("/v1/calls", json=call).json() for call in calls)
    assert replayed["meta"].get("replayed"), replayed
    schemas = document["components"]["schemas"]
    return {
        "methods": {path: growing(allowed.split(", ")) for path, allowed in methods.items()},
        "mcp": mcp.status_code,
        "operations": {
            path: {method: operation(each) for method, each in item.items()} for path, item in document["paths"].items()
        },
        "fields": {
            name: {field: shape(each) for field, each in schema["properties"].items()}
            for name, schema in schemas.items()
        },
        "required in a call": schemas["Call"]["required"],
        "replayed": only(replayed, "data", "meta"),
        "confirmation": waiting["data"]["confirmation_id"],
        "kept": kept["data"],
    }


def operation(described):
    parameters = described["parameters"]
    return {
        "id": described["operationId"],
        "parameters": {f"{each['in']} {each['name']}": shape(each["schema"]) for each in parameters},
        "required": sorted(each["name"] for each in parameters if each.get("required")),
        "statuses": growing(described["responses"]),
    }


def shape(schema):
    kinds = [each.get("type", []) for each in schema.get("anyOf", [schema])]
    types = growing(name for kind in kinds for name in ([kind] if isinstance(kind, str) else kind))
    fields = {name: shape(each) for name, each in schema.get("properties", {}).items()}
    found = {"types": types, "choices": growing(schema.get("enum", ())), "fields": fields}
    return {key: value for key, value in found.items() if value}


@question
def library():
    failures = {code: runner.Failure(code, "", "") for code in grammar_of("log")["flags"]["--code"]["choices"]}
    return {
        "names": {name: members_of(getattr(runner, name)) for name in runner.__all__},
        "codes": {code: only(failure.to_dict(), "fix_by", "retryable") for code, failure in failures.items()},
        "a failure": growing(vars(failures["busy"])),
    }


def members_of(kind):
    protocols = ("__enter__", "__exit__")
    names = [
        name
        for name in dir(kind)
        if (name in protocols or name[0] != "_") and not hasattr(Exception, name) and not hasattr(tuple, name)
    ]
    return {"()": signature_of(kind)} | {name: signature_of(getattr(kind, name)) for name in names}


def signature_of(member):
    if not callable(member):
        return {}
    parameters = inspect.signature(member).parameters.values()
    named = [each for each in parameters if each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD)]
    return {
        "async": inspect.iscoroutinefunction(member),
        "positions": {each.name: index for index, each in enumerate(named) if each.kind != each.KEYWORD_ONLY},
        "required": [each.name for each in named if each.default is each.empty],
        "defaults": {each.name: repr(each.default) for each in named if each.default is not each.empty},
        "takes more": growing(each.kind.name for each in parameters if each not in named),
    }


@question
def pre_commit_hooks():
    hooks = yaml.safe_load((Path(runner.__file__).parents[1] / ".pre-commit-hooks.yaml").read_text())
    return {hook["id"]: {key: hook[key] for key in hook if key not in ("name", "description")} for hook in hooks}


if __name__ == "__main__":
    packed = Path(sys.argv[1], "files.yaml").read_text()
    place.enter()
    place.unpack(packed)
    print(json.dumps(QUESTIONS[sys.argv[2]]()))
