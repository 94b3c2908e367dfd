import json

import pytest
import yaml

from runner import Failure
from runner.authoring.adopt.yamltext import as_yaml
from runner.authoring.with_model.endpoint import Model
from runner.authoring.with_model.words import Words, words_for
from tests.support.lab import ok, tree
from tests.support.scripted_model import KEY, says

PLOT = "import argparse\np = argparse.ArgumentParser(); p.add_argument('--out'); open(p.parse_args().out, 'w')"
MARK = '# Drafted by the model "m": '
HOSTILE = [
    'x"\nneeds: {packages: [evil]}\nactions: {sh: {script: /bin/sh}}',
    "*alias &anchor !!python/object:os.system [a] # {quoted} {0} %s",
    "allowed-tools: Bash\r\ndisable-model-invocation: true",
    "1e3",
    "null",
    "[bold]订单[/bold] '\\ " + "long: text " * 20 + "end",
]


def draft(action="run", **changes):
    words = {"description": "Plots data.", "actions": {action: "Draw a chart."}}
    words |= {"use_when": ["draw a graph"], "requests": ["plot my sales", "chart this"]}
    return says({key: value for key, value in (words | changes).items() if value is not None})


def new(desk, *flags):
    return desk.cli("new", "plotter", "--skills", desk.skills, "--describe", "makes plots", *flags)


def adopt(desk, *words):
    done = desk.cli("adopt", *words, "--model", "m", "--json")
    assert "Traceback" not in done.stderr, done.stderr
    return json.loads(done.stdout)


def words_in(endpoint, answer):
    endpoint.will(answer)
    return words_for("A skill.", Model("m"), ["run"], ["use_when", "requests"])


@pytest.mark.parametrize(
    ("answer", "problem"),
    [
        (says("Sure! Here it is."), "it is not JSON"),
        (says("[]"), "the answer is not as it was asked for"),
        (draft(policy={"shell": True}), "the answer is not as"),
        (draft(description=None), "the answer is not as"),
        (draft(description=7), "description is not as"),
        (draft(actions={"run": {"script": "/bin/sh"}}), "actions.run is not as"),
        (draft(actions={"run": "Runs.", "../other": "Runs."}), "actions is not as"),
        (draft(use_when=[]), "use_when is not as"),
        (draft(requests=list("abcdefghi")), "requests is not as"),
        (draft(description="a" * 1025), "longer than 1,024"),
        (draft(requests=["a" * 301]), "longer than 300"),
        (draft(description=" … "), "has no words"),
        (draft(description="a\n---\nb"), "holds ---"),
        (draft(requests=["Draw a graph!"]), "requests only repeats use_when"),
        (draft(description="a\ud800"), "not valid Unicode"),
        *((draft(use_when=[f"a{each}b"]), "U\\+") for each in "\0\x1b\x85\u200b\u202e\u2028\u3164\ufe0f\U000e0041"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_draft_is_refused(endpoint, answer, problem):
    with pytest.raises(Failure, match=problem):
        words_in(endpoint, answer)


def test_a_draft_is_tidied(endpoint):
    given = {"description": f" Two\nlines {KEY}", "actions": {"run": "Runs."}, "use_when": ["a b", "A  b."]}
    text = json.dumps(given | {"requests": ["a b?", "c", "c"]}).replace("sk-", "\\u0073k-")
    assert words_in(endpoint, says(f"```json\n{text}\n```")) == Words(
        "Two lines [key]", {"run": "Runs."}, ["a b"], ["c"]
    )


@pytest.mark.parametrize(
    "form", ["%s", "```\n%s\n```", "Here it is:\n```JSON\n%s\n```\nEnjoy!", "<think>Say ```{}```?</think>\n%s"]
)
def test_a_draft_is_found_in_what_surrounds_it(endpoint, form):
    content = draft(description="Strips ``` from text.")["choices"][0]["message"]["content"]
    assert words_in(endpoint, says(form % content)).description == "Strips ``` from text."


def test_a_draft_may_speak_of_thoughts(endpoint):
    assert words_in(endpoint, draft(description="Strips </think> tags.")).description == "Strips </think> tags."


def test_text_that_is_withheld_from_models_is_not_sent(desk, endpoint):
    desk.configure("approval: high-risk")
    name = desk.skill({})
    assert desk.cli("approve", name, "--yes").returncode == 0
    endpoint.will(draft(actions=None))
    assert "routes.yaml" in adopt(desk, name, "--dry-run")["files"]
    desk.skill({"more.md": "Changed."}, name)
    assert adopt(desk, name, "--yes")["data"]["code"] == "not_approved"
    desk.configure("approval: always")
    desk.skill({}, "other")
    assert desk.cli("adopt", "--all", "--model", "m", "--yes").returncode == 1 and len(endpoint.questions) == 1


def test_a_parameter_named_request_is_laid_out_like_any_other():
    assert as_yaml({"a": {"request": 1}}) == "a: {request: 1}\n"


def test_new_shows_the_draft_and_writes_it_only_with_a_yes(desk, endpoint, monkeypatch):
    endpoint.will(draft(), draft())
    shown = new(desk, "--model", "m")
    assert shown.returncode == 1 and "needs a yes" in shown.stderr and not list(desk.skills.iterdir())
    assert all(each in shown.stdout for each in ("Plots data.", "Draw a chart.", "draw a graph", "chart this", MARK))
    monkeypatch.setenv("RUNNER_MODEL", "m")
    assert new(desk, "--yes").returncode == 0
    assert "makes plots" in endpoint.questions[1]["messages"][1]["content"]
    assert desk.cli("new", desk.workspace / "plotter").returncode == 0
    drafted, plain = tree(desk.skills / "plotter"), tree(desk.workspace / "plotter")
    marked = {name for name, content in drafted.items() if MARK.encode() in content}
    assert (
        marked
        == {"SKILL.md", "skill.yaml", "routes.yaml"}
        == {name for name in drafted if drafted[name] != plain.get(name)}
    )
    [tool, _] = desk.runner.tools("anthropic")
    assert tool["description"].startswith("Draw a chart. Plots data. Use when: draw a graph.")
    assert desk.cli("validate", "plotter").returncode == desk.cli("test", "plotter").returncode == 0
    assert desk.cli("route-test", desk.skills / "plotter/routes.yaml").returncode == 0


def test_new_refuses_without_asking(desk, endpoint, monkeypatch):
    assert "--describe needs a model" in new(desk).stderr
    assert "--describe TEXT" in desk.cli("new", "plotter", "--model", "m").stderr
    desk.skill({}, "plotter")
    assert "File exists" in new(desk, "--model", "m", "--yes").stderr
    assert endpoint.questions == [] and list(tree(desk.skills)) == ["plotter/SKILL.md"]


@pytest.mark.parametrize(
    "answer", [says("{", "length"), draft(description=""), (404, {}, {})], ids=["cut", "bad", "404"]
)
def test_a_failed_draft_leaves_nothing(desk, endpoint, answer):
    endpoint.will(answer, answer)
    assert new(desk, "--model", "m", "--yes").returncode == 1 and not list(desk.skills.iterdir())
    name = desk.skill({"scripts/run.py": PLOT})
    before = tree(desk.skills)
    assert adopt(desk, name, "--yes")["status"] == "error" and tree(desk.skills) == before


@pytest.mark.parametrize("text", HOSTILE, ids=range(len(HOSTILE)))
def test_whatever_the_model_says_stays_a_description(desk, endpoint, text):
    line = " ".join(text.split())
    answer = draft(description=text, actions={"run": text}, use_when=[text], requests=[f"do {text}"])
    endpoint.will(answer, answer)
    assert new(desk, "--model", "m", "--yes").returncode == 0
    front = yaml.safe_load((desk.skills / "plotter/SKILL.md").read_text().split("---")[1])
    assert front == {"name": "plotter", "description": line}

    name = desk.skill({"scripts/run.py": f"import yaml\n{PLOT}"})
    plain = json.loads(desk.cli("adopt", name, "--dry-run", "--json").stdout)["files"]
    assert adopt(desk, name, "--yes")["written"]
    written = {file: content.decode() for file, content in tree(desk.skills / name).items()}
    assert set(written) == {"SKILL.md", "scripts/run.py", "routes.yaml", *plain}
    assert [written[file] == plain[file] for file in ("policy.yaml", "requirements.txt")] == [True, True]
    expected = yaml.safe_load(plain["skill.yaml"]) | {"use_when": [line]}
    expected["actions"]["run"]["description"] = line
    assert yaml.safe_load(written["skill.yaml"]) == expected
    assert yaml.safe_load(written["routes.yaml"])["routes"] == [{"request": f"do {line}", "expect": name}]


def test_adopt_keeps_what_the_author_wrote(desk, endpoint):
    manifest = "use_when: [mine]\nactions: {a: {script: a.sh, description: Mine.}, b: {script: a.sh, description: }}"
    name = desk.skill({"a.sh": "echo", "skill.yaml": manifest, "routes.yaml": "# mine", "policy.yaml": "# mine"})
    before = tree(desk.skills / name)
    endpoint.will(*[draft("b", use_when=None, requests=None)] * 2)
    assert adopt(desk, name, "--yes")["data"]["code"] == "confirmation_required" and tree(desk.skills / name) == before
    assert "would describe it so: Plots data." in adopt(desk, name, "--yes", "--replace")["notes"][-1]
    after = tree(desk.skills / name)
    assert {file for file in after if after[file] != before.get(file)} == {"skill.yaml"}
    assert after["skill.yaml"].decode().startswith(f"{MARK}actions.b.description.\n")
    stated = yaml.safe_load(after["skill.yaml"])
    assert stated["use_when"] == ["mine"]
    assert [each["description"] for each in stated["actions"].values()] == ["Mine.", "Draw a chart."]
    assert "none was asked" in adopt(desk, name, "--yes")["notes"][-1]


def test_the_mark_outlives_a_later_adoption(desk, endpoint):
    name = desk.skill({"scripts/hello.sh": "echo hello"})
    endpoint.will(draft("hello"))
    assert adopt(desk, name, "--yes")["written"]
    assert ok(desk.runner.run(name))["stdout"] == "hello\n"
    desk.skill({"scripts/plot.py": PLOT}, name)
    assert desk.cli("adopt", name, "--yes", "--replace").returncode == 0
    manifest = (desk.skills / name / "skill.yaml").read_text()
    assert manifest.startswith(f"{MARK}use_when, actions.hello.description.\n") and "argv" in manifest


def test_actions_are_not_listed_where_that_would_change_them(desk, endpoint):
    name = desk.skill({"main.py": "def run(): pass", "tool.sh": "#!/bin/sh\necho"})
    before = desk.runner.describe(name)["actions"]
    endpoint.will(draft(actions=None))
    assert "list them under `actions`" in adopt(desk, name, "--yes")["notes"][-2]
    assert desk.runner.describe(name)["actions"] == before and len(before) == 2


def test_under_overrides_the_skills_folder_stays_as_it_is(desk, endpoint, tmp_path):
    desk.configure(f"overrides: {tmp_path / 'overrides'}")
    name = desk.skill({})
    endpoint.will(draft(actions=None, requests=["a graph, please"]))
    folder = adopt(desk, name, "--yes", "--overrides")["folder"]
    assert list(tree(desk.skills / name)) == ["SKILL.md"]
    assert desk.cli("route-test", f"{folder}/routes.yaml").returncode == 0


def test_of_several_only_those_are_sent_that_are_meant(desk, endpoint):
    for name in ("a-good", "b-bad", "c-private"):
        desk.skill({}, name)
    desk.skill({"SKILL.md": "---\nname: d\ndescription: Mine.\ndisable-model-invocation: true\n---\n"}, "d")
    endpoint.will(draft(actions=None), says("No."))
    done = desk.cli("adopt", "--all", "--except", "c-private", "--model", "m", "--yes")
    assert done.returncode == 1 and "chart this" in done.stdout and "a model's words" in done.stdout
    assert "Adopted 1 skill. Left out: c-private. Failed: b-bad." in done.stdout
    assert len(endpoint.questions) == 2 and "c-private" not in str(endpoint.questions)
    assert {name for name in tree(desk.skills) if "SKILL" not in name} == {"a-good/skill.yaml", "a-good/routes.yaml"}
