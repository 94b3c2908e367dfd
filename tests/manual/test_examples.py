"""The manual's commands and examples, in a folder that holds what their pages take for granted."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import Mock

import pytest
import yaml
from pydantic import create_model

from runner import Runner
from runner.base.yamlfile import BadFile, read_yaml
from runner.catalog.search.routes import Routes
from runner.config.file import ConfigFile
from runner.fronts.cli.arguments import parse
from runner.policy.file import PolicyFile
from runner.skill.manifest import ActionSection, Manifest
from runner.team.file import TeamSection
from tests.manual.pages import PAGES, README, TUTORIAL, blocks, commands
from tests.support.lab import REPOSITORY, write

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs the native engine")

# These need the internet, a daemon, a cluster or a clone. Other tests run them against stand-ins of their own.
ONLY_PARSED = re.compile(
    r"(make|pip|apt|docker|kubectl|export|\.) |RUNNER_MCP_TOKEN|runner (exec weather|install|update|remove|route-test)"
    r"|runner (build|base|prune|lock|setup|sync|publish)|.* --(into|model) |.*--engine (docker|kubernetes)"
)
FOR_OTHER_TOOLS = ("rule_files:", "repos:", "yaml-language-server", "\ncases:")
REST_OF_AN_ACTION = "script: a.py\nparams: {type: object, properties: {verbose: {}, command: {}, tag: {}, name: {}}}"

PLOT = "import argparse\np = argparse.ArgumentParser(); p.add_argument('--kind'); print(p.parse_args())"
GIVEN = {
    "sales.csv": "item,price\na,1\nb,2\n",
    "notes.txt": "1\n2\n3\n",
    "in.pdf": "",
    "my-skill/SKILL.md": "",
    "plotter/scripts/plot.py": PLOT,
    "vendor/pdf/scripts/extract.py": "import pypdf, sys; open(sys.argv[1])",
    "skill-creator/scripts/quick_validate.py": "import os, sys, yaml; os.listdir(sys.argv[1])",
    "skills/count/main.py": blocks(README, "python")[0],
    "skills/count/policy.yaml": blocks(README, "yaml")[0],
    "skills/count/skill.yaml": "actions: {run: {function: 'main:run', examples: [{params: {file: SKILL.md}}]}}",
    "skills/greet/main.py": "def run(): return 'hello'",
    "skills/greet/skill.yaml": "version: 1.0.0",
    **{
        f"{folder}/SKILL.md": f"---\nname: {Path(folder).name}\ndescription: For the manual.\n---\n"
        for folder in ("plotter", "vendor/pdf", "skill-creator", "skills/count", "skills/greet")
    },
}
# What a page leaves to its reader.
BY_HAND = {
    "# edit the skill, and raise its version to 1.1.0": "echo 'version: 1.1.0' > skills/greet/skill.yaml",
    "runner adopt ./plotter": "runner adopt ./plotter --yes",
    "runner grant greet --secret": "API_TOKEN=made-up runner grant greet --yes --secret",
    "runner confirm ID": "runner confirm $(runner confirm --json | jq -r '.[0].id') --yes",
    "runner exec orders cancel --user u1 --params '{\"order_id\": \"A-1008\"}'": "! runner exec orders cancel --user u1 --params '{\"order_id\": \"A-1008\"}'",
    "TRACE_ID": "$(runner exec disk-usage | jq -r .meta.trace_id)",
    "runner log --follow --json --user u1": "timeout 1 runner log --follow --json --user u1 || [[ $? = 124 || $? = 137 ]]",  # it ran until it was ended
    "runner policy diff main .": "git init -qb main && git add . && git commit -qm a && runner policy diff main .",
    "runner exec daily-report": "cd ../.. && git init -q && runner exec daily-report",
    "runner serve --skills skills": "runner serve --skills skills 2> log & trap 'kill $!' EXIT; until grep -q Serving log; do sleep 0.1; kill -0 $!; done",
    "curl --unix-socket PATH": "curl --fail --unix-socket $(sed -n 's/Serving at unix://p' log)",
}  # fmt: skip


def with_some(find):
    pages = [page for page in PAGES if page != TUTORIAL and find(page)]  # which has a test of its own
    return pytest.mark.parametrize("page", pages, ids=lambda page: page.name)


@pytest.fixture
def folder(tmp_path, reader, shared_home):
    """The reader's home borrows the packages that are installed already."""
    shutil.copytree(REPOSITORY / "skills", tmp_path / "skills")
    for name, content in GIVEN.items():
        write(tmp_path / name, content)
    (shared_home / "cache/packages").mkdir(parents=True, exist_ok=True)
    (reader / "cache").mkdir()
    (reader / "cache/packages").symlink_to(shared_home / "cache/packages")


@with_some(commands)
def test_each_command_is_well_formed(page):
    for line in commands(page):
        if found := re.search(r"(?:^|\) )runner ([^|>]*)", line):
            assert parse(shlex.split(found[1], comments=True)).module


@with_some(lambda page: not all(map(ONLY_PARSED.match, commands(page))))
def test_the_commands_run(page, folder, quick_runner):
    if not (shutil.which("jq") and shutil.which("curl")):
        pytest.skip("needs jq and curl")
    script = "\n".join(line for line in commands(page) if not ONLY_PARSED.match(line))
    for written, done in BY_HAND.items():
        script = script.replace(written, done)
    ended = subprocess.run(["bash", "-exc", script], capture_output=True, text=True, stdin=subprocess.DEVNULL)
    assert ended.returncode == 0, ended.stdout[-2000:] + ended.stderr[-2000:]
    assert set(re.findall(r'"code": "(\w+)"', ended.stdout)) <= {"confirmation_required"}


@with_some(lambda page: page.name != "frameworks.md" and blocks(page, "python"))  # tests/frameworks runs those
def test_the_python_runs(page, folder, monkeypatch):
    from urllib.request import Request

    shutil.copy("skills/orders/orders.csv", "."), monkeypatch.setenv("API_TOKEN", "placeholder")
    asked = SimpleNamespace(
        content=[
            create_model("ToolUse", type=(str, "tool_use"), id=(str, "1"), name=(str, "greet"), input=(dict, {}))()
        ]
    )
    model = Mock(**{"messages.create.return_value": asked})
    for block in blocks(page, "python"):
        with Runner(["skills"]) as runner:
            names = {"runner": runner, "client": model, "model": model, "os": os, "Request": Request}
            names |= {"user_id": "u1", "chat_id": "c1", "messages": [], "settings": {}}
            exec(block, names)
            if "def run(ctx)" in block:
                [policy] = [each for each in blocks(page, "yaml") if "calls:" in each]
                write(Path("skills/greet/main.py"), block)
                write(Path("skills/greet/policy.yaml"), policy)
                names["result"] = runner.run("greet")
        assert "result" not in names or names["result"].status == "success", names["result"].data


@with_some(lambda page: blocks(page, "yaml"))
def test_the_yaml_is_a_file_that_the_runner_reads(page):
    for block in blocks(page, "yaml"):
        if not any(word in block for word in FOR_OTHER_TOOLS):
            is_part_of_an_action = yaml.safe_load(block).keys() & {"argv", "examples"}
            text = block.replace("DIGEST", "a" * 64) + REST_OF_AN_ACTION * bool(is_part_of_an_action)
            accepted = []
            for model in (ConfigFile, PolicyFile, Manifest, ActionSection, Routes, TeamSection):
                with suppress(BadFile):
                    accepted.append(read_yaml("a.yaml", text, {"version", "env"}).check(model))
            assert accepted, block
