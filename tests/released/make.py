"""Makes the fixture of a release, by using that release as an operator would.

    python -m tests.released.make PYTHON

PYTHON is the interpreter of a checkout of the release, with its `dev` extra. The fixture goes into a folder that is
named after the version: `files.yaml` is what the release left on disk, and `answers.json` what it then answered.

A fixture is never remade or edited, only joined by a later release's: it stands for the homes that people have.
"""

import json
import os
import subprocess
import sys
from pathlib import Path
from unittest.mock import patch

import runner
from tests.released import place
from tests.released.fronts import command, served
from tests.released.questions import CALLER, GRANTED, KEYED, KIT, QUESTIONS, UPLOAD, WAITING, held_back, succeeded
from tests.support.index import Index, wheel

HERE = Path(__file__).resolve().parent
KEPT = ["skills", "workspace", "home/config.yaml", "home/overrides", "home/state/approvals.json"]
KEPT += [
    f"home/state/{name}"
    for name in ("installed", "journal/applying.jsonl", "records/calls.sqlite", "releases", "skill-state")
]

CONFIG = f"""\
format: 1
engine: native
skill_paths: [../skills]
approval: always
records: {{keep_days: 365000}}
ceiling: {{read: [.], write: [.], limits: {{memory: 2GB}}}}
access: [{{skill: desk, roles: [staff]}}]
dependencies: {{allow_urls: [../skills/pinned]}}
secrets: {{DESK_TOKEN: {{env: DESK_TOKEN, hosts: [api.example.test], skills: [../skills/desk]}}}}
settings: {{"{KIT}": {{ink: blue}}}}
spares: {{memory: 0}}
"""

NOTES = """\
import os
from pathlib import Path

FILES = [Path.home() / "notes.txt", Path(__file__).parent / "cache/notes.txt"]

def add(line: str):
    for path in FILES:
        with path.open("a") as file:
            print(line, file=file)
    return show()

def show():
    return [path.read_text() for path in FILES if path.exists()]

def wipe():
    for path in FILES:
        path.unlink(missing_ok=True)

def tidy():
    Path("out/changed.txt").write_text("after\\n")
    os.remove("out/deleted.txt")
    os.rmdir("out/empty")
    os.mkdir("out/new")
    Path("out/new/created.txt").write_text("after\\n")
"""

DESK_POLICY = """\
extends: offline
read: [inbox/, {param: file, under: inbox/, match: ["*.txt"]}]
write: [out/, {param: to, kind: folder}]
domains: ["*.example.test", "db.example.test:5432", {host: api.example.test, methods: [GET, POST], paths: [/v1/**]}]
secrets: [DESK_TOKEN]
env: {TZ: UTC}
state: ["~/.desk"]
host_facts: [disks]
calls: [notes]
limits: {timeout: 2m, cpu_time: 45.5, memory: 1GB}
"""


def write(folder, files):
    for name, text in files.items():
        (path := folder / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        path.chmod(0o755 if text.startswith("#!") else 0o644)


def skill(name, files, parent=place.SKILLS):
    write(parent / name, {"SKILL.md": f"---\nname: {name}\ndescription: The {name} skill.\n---\nCall it.\n", **files})


def actions(**effects):
    return "actions:\n" + "".join(
        f"  {name}: {{function: 'main:{name}', effect: {effect}}}\n" for name, effect in effects.items()
    )


def write_skills():
    listed = actions(add="write", show="read", wipe="destructive", tidy="write")
    skill("notes", {"main.py": NOTES, "skill.yaml": listed, "policy.yaml": "state: ['~', cache]\nwrite: [out/]\n"})
    desk = (
        "def shred(ctx, file: str, why: str = '', to: str = 'out'):\n    return ctx.call('notes', action='show').data\n"
    )
    skill("desk", {"main.py": desk, "skill.yaml": actions(shred="destructive"), "policy.yaml": DESK_POLICY})
    skill("edited", {"main.py": "def run():\n    return 1\n"})
    write(place.HOME / "overrides" / place.SKILLS.relative_to("/"), {"edited/policy.yaml": "extends: read-workspace\n"})
    pinned = {
        "main.py": "def run():\n    import tiny\n",
        "requirements.txt": "tiny>=1  # a comment\nwee; python_version >= '3'\n",
    }
    skill("pinned", pinned | {"scripts/count.js": "console.log(process.argv.length)\n"})
    script = "#!/bin/sh\necho done\n"
    toolbox = {
        "scripts/inline.py": '#!/usr/bin/env python3\n# /// script\n# requires-python = ">=3.9"\n# dependencies = ["tiny"]\n# ///\nprint(1)\n',
        "scripts/typed.ts": "console.log(process.argv)\n",
        "scripts/v1.2.sh": script,
        "scripts/日本.sh": script,
        f"scripts/{'long-' * 14}name.sh": script,
        "requirements.txt": "wee==1.0\n",
        "package.json": '{"dependencies": {"wee": "1.0.0"}}\n',
        "skill.yaml": "needs: {packages: [tiny]}\n",
        "policy.yaml": "extends: workspace\ndomains: [example.test]\n",
    }
    skill("toolbox", toolbox)
    skill("odd.name", {"main.py": "def run(größe: int):\n    return größe\n"})


def approve(*names):
    for name in names:
        command("approve", name, "--yes")


def release():
    for version, options in ("1.0.0", []), ("1.1.0", ["--canary", "40%"]), ("2.0.0", None):
        code = f"def hello():\n    return 'Hello from {version}'\n\ndef forget():\n    pass\n"
        manifest = f"version: {version}\n" + actions(hello="read", forget="destructive")
        skill(
            "greet", {"main.py": code, "skill.yaml": manifest, "policy.yaml": "read: [inbox/]\nlimits: {timeout: 1m}\n"}
        )
        if options is not None:
            approve("greet@dev")
            command("release", "greet", *options)


def install():
    skill("stamp", {"main.py": "def run(ctx):\n    return ctx.settings\n"}, parent=place.ROOT / "kit")
    for words in ["init", "-q", "-b", "main"], ["add", "."], ["commit", "-q", "-m", "Add stamp"]:
        author = ["-c", "user.name=operator", "-c", "user.email=operator@example.test"]
        subprocess.run(["git", *author, *words], cwd=place.ROOT / "kit", check=True)
    command("install", KIT, "--yes")


def lock():
    with Index(wheel("tiny"), wheel("wee")) as index, patch.dict(os.environ, index.environment()):
        command("lock", "pinned")


def call():
    with runner.Runner(confirm=lambda _: True) as library:
        succeeded(library.run("notes", {"line": "nobody's"}, action="add"))
        succeeded(library.run(**KEYED, caller=CALLER))
        succeeded(library.run("desk", {"file": "inbox/old.txt"}, caller=CALLER))
    with runner.Runner() as library:
        for each in WAITING:
            held_back(library.run(**each))
        command("confirm", held_back(library.run(**GRANTED)), "--yes")
    with served() as client:
        assert client.post("/v1/calls", json=KEYED | UPLOAD).status_code == 200
        assert "confirmation_id" in client.post("/v1/calls", json=WAITING[0] | UPLOAD).json()["data"]


def die_while_applying():
    """With every change in place, and the journal's last line unwritten."""
    hook = "import json, os; dumps = json.dumps; json.dumps = lambda of, **how: os._exit(9) if of == ['done'] else dumps(of, **how)"
    ended = subprocess.run(
        [sys.executable, "-c", f"{hook}\nimport runner; runner.Runner().run('notes', action='tidy')"]
    )
    assert ended.returncode == 9


def use_the_release():
    write(place.HOME, {"config.yaml": CONFIG})
    write(place.WORKSPACE, dict.fromkeys(["inbox/old.txt", "out/changed.txt", "out/deleted.txt"], "before\n"))
    (place.WORKSPACE / "out/empty").mkdir()
    write_skills()
    lock()
    install()
    approve("notes", "desk", "stamp", "edited")
    skill("edited", {"main.py": "def run():\n    return 2\n"})
    release()
    call()
    die_while_applying()


def left_on_disk():
    found = [path for name in KEPT for path in (place.ROOT / name, *sorted((place.ROOT / name).rglob("*")))]
    is_lock = lambda path: path.name == "lock" or (path.suffix == ".lock" and path.stem != "requirements")  # noqa: E731
    return [path for path in found if not is_lock(path) and (path.is_file() or not any(path.iterdir()))]


def make(python):
    def ask(*words):
        # `runner` is imported first, so it stays the release's once this checkout is on the path.
        start = f"import runner, runpy, sys; sys.path.insert(0, {str(HERE.parents[1])!r}); runpy.run_module(sys.argv.pop(1), run_name='__main__')"
        return subprocess.run([python, "-I", "-c", start, *words], stdout=subprocess.PIPE, text=True, check=True).stdout

    version = subprocess.check_output([python, "-I", "-m", "runner", "--version"], text=True).strip()
    (fixture := HERE / version).mkdir()
    (fixture / "files.yaml").write_text(ask("tests.released.make", "--as-the-release"))
    answers = {name: json.loads(ask("tests.released.questions", str(fixture), name)) for name in QUESTIONS}
    (fixture / "answers.json").write_text(laid_out(answers) + "\n")


def laid_out(value, indent=""):
    """JSON in which whatever fits on a line has one."""
    if len(text := json.dumps(value)) < 140 or not isinstance(value, dict | list):
        return text
    keys = [f"{json.dumps(key)}: " for key in value] if isinstance(value, dict) else [""] * len(value)
    items = zip(keys, value.values() if isinstance(value, dict) else value, strict=True)
    lines = ",\n".join(f"{indent} {key}{laid_out(item, indent + ' ')}" for key, item in items)
    return f"{text[0]}\n{lines}\n{indent}{text[-1]}"


if __name__ == "__main__":
    if sys.argv[1] == "--as-the-release":
        place.enter()
        use_the_release()
        print(place.pack(left_on_disk()), end="")
    else:
        make(sys.argv[1])
