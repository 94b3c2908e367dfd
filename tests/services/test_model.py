"""A real model behind llama.cpp. Nothing here depends on its being right."""

import json
import shutil

import pytest
import yaml

from runner.authoring.with_model.endpoint import Model
from tests.support.lab import REPOSITORY, tree
from tests.support.smol_model import served

KEY = "made-up-key-for-llama"
MARK = b'# Drafted by the model "smol"'
PURPOSES = ("converts CSV files to JSON", "makes pictures smaller", "translates text into French", "counts words")


@pytest.fixture(scope="module")
def url(tmp_path_factory):
    against_loops = ("--n-predict", "400", "--repeat-penalty", "1.1")
    with served(tmp_path_factory.mktemp("llama") / "log", KEY, "--ctx-size", "2048", *against_loops) as url:
        yield url


@pytest.fixture(autouse=True)
def endpoint(url, monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", url)
    monkeypatch.setenv("OPENAI_API_KEY", KEY)


def route_test(desk, file):
    done = desk.cli("route-test", file, "--model", "smol", "--json")
    return done.returncode, json.loads(done.stdout)


def first_accepted(desk, command_for):
    """So small a model also writes drafts that must be refused. Those leave nothing."""
    refusals = []
    for purpose in PURPOSES:
        command, before = command_for(purpose), tree(desk.skills)
        done = desk.cli(*command, "--model", "smol", "--yes", "--json")
        if done.returncode == 0:
            return json.loads(done.stdout)
        refusals.append(json.loads(done.stdout)["data"])
        assert refusals[-1]["code"] in ("invalid_output", "output_limit") and tree(desk.skills) == before, refusals
    pytest.fail(f"no draft came through: {refusals}")


def test_the_converted_model_makes_sense():
    assert "Paris" in Model("smol").ask([{"role": "user", "content": "The capital of France?"}], stop=["."]).text


def test_its_picks_are_judged(desk):
    names = ["disk-usage", "process-report", "code-review"]
    for name in names:
        shutil.copytree(REPOSITORY / "skills" / name, desk.skills / name)
    requests = ["How full are my disks?", "List the processes that use the most memory."]
    routes = [{"request": request, "expect": name} for request in requests for name in names[:2]]
    code, report = route_test(desk, desk.write("routes.yaml", json.dumps({"routes": routes})))
    picked = [each for each in report["routes"] if each["picked"] and each["picked"]["skill"] in names]
    assert picked, report
    for each in picked:
        assert (each["verdict"] == "wrong_skill") == (each["expect"] != [each["picked"]["skill"]])
    assert code == 1, "each request has two expectations, so one must fail"
    assert sum(pair["count"] for pair in report["confused"]) == report["counts"]["wrong_skill"] > 0
    assert list(tree(desk.workspace)) == ["routes.yaml"]


def test_a_new_skill_is_drafted(desk):
    first_accepted(desk, lambda purpose: ("new", "helper", "--skills", desk.skills, "--describe", purpose))
    files = tree(desk.skills / "helper")
    assert {name for name in files if MARK in files[name]} == {"SKILL.md", "skill.yaml", "routes.yaml"}
    assert yaml.safe_load(files["skill.yaml"])["use_when"] and desk.cli("validate", "helper").returncode == 0
    tried = json.loads(desk.cli("route-test", desk.skills / "helper/routes.yaml", "--json").stdout)
    assert [each["expect"] for each in tried["routes"]][:1] == [["helper"]]


def test_an_adopted_skill_gets_words_and_the_same_policy(desk):
    script = "import argparse\np = argparse.ArgumentParser(); p.add_argument('file'); open(p.parse_args().file)"
    plain = {}

    def command_for(purpose):
        desk.skill(
            {"SKILL.md": f"---\nname: helper\ndescription: It {purpose}.\n---\n", "scripts/go.py": script}, "helper"
        )
        plain.update(json.loads(desk.cli("adopt", "helper", "--dry-run", "--json").stdout)["files"])
        return "adopt", "helper"

    first_accepted(desk, command_for)
    files = tree(desk.skills / "helper")
    assert files["policy.yaml"].decode() == plain["policy.yaml"]
    assert MARK in files["skill.yaml"] and MARK in files["routes.yaml"]
    assert yaml.safe_load(files["skill.yaml"])["actions"]["go"]["description"]


def test_the_servers_own_errors_are_no_verdicts(desk, url, monkeypatch):
    name = desk.skill({})

    def problem(request="Hello"):
        routes = json.dumps({"routes": [{"request": request, "expect": name}]})
        code, report = route_test(desk, desk.write("routes.yaml", routes))
        assert (code, report["counts"]["no_answer"]) == (3, 1), report
        return report["routes"][0]["problem"]

    assert "too long for the model's context" in problem("word " * 3000)
    monkeypatch.setenv("OPENAI_BASE_URL", f"{url}/nowhere")
    assert "(404)" in problem()
    monkeypatch.setenv("OPENAI_BASE_URL", url), monkeypatch.setenv("OPENAI_API_KEY", "another-key")
    assert "refused the key (401)" in problem()
