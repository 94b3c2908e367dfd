"""A real model behind llama.cpp. Nothing here depends on its being right."""

import json

import httpx2
import pytest
import yaml

from runner.authoring.with_model.endpoint import Model
from tests.support.lab import tree
from tests.support.scripted_model import ScriptedModel
from tests.support.servers import Servers
from tests.support.smol_model import TEMPLATE, served

KEY = "made-up-key-for-llama"
CALL = "@"
"""What starts a call. llama.cpp lets words come before even a required one, and a bias can force only one token."""
ONE_CALL = [["}", 100], ["</", 200], [CALL, 300], [2, 400]]
"""Biases to start a call, close it and end the answer (token 2), each as soon as the grammar allows."""
MARK = b'# Drafted by the model "smol"'


@pytest.fixture(scope="module")
def url(tmp_path_factory):
    (template := tmp_path_factory.mktemp("llama") / "template").write_text(TEMPLATE.replace("<tool_call>", CALL))
    options = ("--ctx-size", "2048", "--n-predict", "400", "--chat-template-file", template)
    with served(template.with_name("log"), KEY, *options) as url:
        yield url


def post(url, question):
    return httpx2.post(url, json=question, headers={"Authorization": f"Bearer {KEY}"}, timeout=None, trust_env=False)


def narrowed(question):
    """What so small a model says differs with the CPU. Held to this, whatever it chooses is short and well-formed."""
    if tools := question.get("tools"):
        skills = [tool for tool in tools if tool["function"]["name"] != "describe_skill"]
        return question | {"tools": skills, "tool_choice": "required", "logit_bias": ONE_CALL}

    def narrow(schema, key):
        if schema["type"] == "string":
            schema["pattern"] = f"^{key}( [a-z]{{2,8}}){{1,3}}$"
        elif schema["type"] == "array":
            schema["maxItems"] = 2
            narrow(schema["items"], key)
        for name, inner in schema.get("properties", {}).items():
            narrow(inner, name)

    narrow(question["response_format"]["json_schema"]["schema"], "")
    return question


@pytest.fixture
def on_a_lead(url, endpoint, tmp_path, monkeypatch):
    """Questions are narrowed on their way, and answers come back as they are."""

    def relay(handler):
        answer = post(f"{url}/chat/completions", narrowed(between.questions[-1]))
        handler.send_response(answer.status_code)
        handler.send_header("Content-Length", len(answer.content))
        handler.end_headers()
        handler.wfile.write(answer.content)

    with Servers(tmp_path) as servers:
        (between := ScriptedModel(servers)).will(*[relay] * 4)
        monkeypatch.setenv("OPENAI_BASE_URL", between.url)
        yield


@pytest.fixture(autouse=True)
def endpoint(url, monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", url)
    monkeypatch.setenv("OPENAI_API_KEY", KEY)


def route_test(desk, file):
    done = desk.cli("route-test", file, "--model", "smol", "--json")
    return done.returncode, json.loads(done.stdout)


def accept(desk, *command):
    done = desk.cli(*command, "--model", "smol", "--yes", "--json")
    assert done.returncode == 0, done.stdout


def test_the_converted_model_makes_sense(url):
    question = {"prompt": "The capital of France is", "n_predict": 1, "n_probs": 50}
    [first] = post(url.replace("/v1", "/completion"), question).json()["completion_probabilities"]
    assert " Paris" in [each["token"] for each in first["top_logprobs"]], "among 49,152 tokens"


def test_its_picks_are_judged(desk, on_a_lead):
    for name in (names := ["disks", "weather"]):
        desk.skill({"SKILL.md": f"---\nname: {name}\ndescription: Tells of the {name}.\n---\n"}, name)
    routes = [{"request": "How full are my disks?", "expect": name} for name in names]
    code, report = route_test(desk, desk.write("routes.yaml", json.dumps({"routes": routes})))
    for each in report["routes"]:
        assert each["picked"] and each["picked"]["skill"] in names, report
        assert each["verdict"] == ("passed" if each["expect"] == [each["picked"]["skill"]] else "wrong_skill")
    assert sum(pair["count"] for pair in report["confused"]) == report["counts"]["wrong_skill"]
    assert code == bool(report["confused"]) and list(tree(desk.workspace)) == ["routes.yaml"]


def test_a_template_that_drops_the_tools_is_told_from_one_that_has_them(desk, on_a_lead, tmp_path, monkeypatch):
    Model("smol").require_tool_calls()
    routes = json.dumps({"routes": [{"request": "Hello", "expect": desk.skill({})}]})
    with served(tmp_path / "log", KEY, "--ctx-size", "512", "--n-predict", "8", "--chat-template", "chatml") as url:
        monkeypatch.setenv("OPENAI_BASE_URL", url)
        code, report = route_test(desk, desk.write("routes.yaml", routes))
    assert code == 3 and "gives no tool calls" in report["routes"][0]["problem"], report


def test_a_new_skill_is_drafted(desk, on_a_lead):
    accept(desk, "new", "helper", "--skills", desk.skills, "--describe", "converts CSV files to JSON")
    files = tree(desk.skills / "helper")
    assert {name for name in files if MARK in files[name]} == {"SKILL.md", "skill.yaml", "routes.yaml"}
    assert yaml.safe_load(files["skill.yaml"])["use_when"] and desk.cli("validate", "helper").returncode == 0
    tried = json.loads(desk.cli("route-test", desk.skills / "helper/routes.yaml", "--json").stdout)
    assert [each["expect"] for each in tried["routes"]][:1] == [["helper"]]


def test_an_adopted_skill_gets_words_and_the_same_policy(desk, on_a_lead):
    script = "import argparse\np = argparse.ArgumentParser(); p.add_argument('file'); open(p.parse_args().file)"
    desk.skill({"scripts/go.py": script}, "helper")
    plain = json.loads(desk.cli("adopt", "helper", "--dry-run", "--json").stdout)["files"]
    accept(desk, "adopt", "helper")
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
