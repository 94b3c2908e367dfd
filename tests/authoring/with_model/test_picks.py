import json
import os

import pytest

from tests.support.lab import tree
from tests.support.scripted_model import KEY, calls, says

SHOP = """
    def status(order: str, lines: int = 5, full: bool = False): "Look an order up."
    def cancel(order: str): "Cancel an order."
"""


def described(name, text):
    return {"SKILL.md": f"---\nname: {name}\ndescription: {text}\n---\nThe instructions of {name}.\n"}


@pytest.fixture
def tried(desk, endpoint):
    actions = "actions: {status: {function: 'main:status'}, cancel: {function: 'main:cancel', effect: destructive}}"
    desk.skill({"main.py": SHOP, "skill.yaml": actions, **described("shop", "Orders of a shop.")}, "shop")
    desk.skill({"main.py": "def run(place: str): pass", **described("weather", "Rain and sun.")}, "weather")
    desk.skill(described("style", "How to write prose."), "style")

    def tried(routes, answers, *flags, as_json=True):
        endpoint.will(*answers)
        file = desk.write("routes.yaml", json.dumps({"routes": [{"request": "Do it"} | each for each in routes]}))
        done = desk.cli("route-test", file, "--model", "m", *flags, *["--json"] * as_json)
        assert "Traceback" not in done.stderr and KEY not in done.stdout + done.stderr, done.stderr
        assert not endpoint.answers, done.stdout
        return done.returncode, json.loads(done.stdout) if as_json else done.stdout

    return tried


def verdicts(report):
    return [each["verdict"] for each in report["routes"]]


def test_each_verdict(tried, desk, endpoint):
    status = {"expect": "shop", "action": "status", "params": {"order": "A-1", "lines": 5}}
    right = ("shop__status", {"order": "A-1"})
    cases = [
        (status, calls(right), "passed", ""),  # by the default
        (status, calls(("shop__status", {"order": "A-1", "lines": "5", "full": True})), "passed", ""),
        ({"expect": ["weather", "skills/shop"]}, calls(("shop__cancel", {"order": "x"})), "passed", ""),
        ({"expect": "style"}, calls(("style", "")), "passed", ""),
        ({"expect": "style"}, calls(("describe_skill", {"skill": "style"})), "passed", ""),
        (status, says("Which order?"), "no_pick", "said: Which order?"),
        (status, calls(("shop", {})), "unknown_tool", "'shop', which is not among its tools"),
        (status, calls(("describe_skill", {"skill": "/etc"})), "unknown_tool", "no skill '/etc'"),
        (status, calls(("weather", {"place": "Oslo"})), "wrong_skill", "picked weather, not shop"),
        (status, calls(right, ("weather", "{")), "wrong_skill", "picked weather"),
        (status, calls(("style", {})), "wrong_skill", "picked style"),
        (status, calls(("shop__cancel", {"order": "A-1"})), "wrong_action", "picked cancel, not status"),
        (status, calls(("shop__status", {"ordr": "A-1"})), "invalid_params", "Did you mean 'order'?"),
        (status, calls(("shop__status", '{"order": ')), "invalid_params", "cannot be used"),
        (status, calls(("shop__status", "[1]")), "invalid_params", "not an object"),
        (status, calls(("describe_skill", {})), "invalid_params", "'skill' is missing"),
        (status, calls(("shop__status", {"order": KEY})), "wrong_params", 'order should be "A-1", and is "[key]"'),
        (status, calls(right, ending="length"), "no_answer", "cut off"),
    ]
    code, report = tried([case[0] for case in cases], [case[1] for case in cases])
    assert verdicts(report) == [case[2] for case in cases]
    for case, outcome in zip(cases, report["routes"], strict=True):
        assert case[3] in (outcome["problem"] or "") and outcome["passed"] == (case[2] == "passed")
    assert (code, report["passed"], report["counts"]["passed"], report["counts"]["wrong_skill"]) == (1, False, 5, 3)
    assert report["confused"] == [
        {"expected": "shop", "picked": "weather", "count": 2},
        {"expected": "shop", "picked": "style", "count": 1},
    ]
    params = {"order": "A-1", "lines": 5, "full": False}
    assert report["routes"][0]["picked"] == {"tool": right[0], "skill": "shop", "action": "status", "params": params}
    assert all(each["tools"] == desk.runner.tools("openai") for each in endpoint.questions)


def test_nothing_is_run_installed_or_recorded(tried, desk, index, monkeypatch, tmp_path):
    monkeypatch.setenv("RUNNER_HOME", str(home := tmp_path / "home"))
    files = {"requirements.txt": "anything", "main.py": "open('ran', 'w')\ndef run(): pass"}
    desk.skill(files | {"policy.yaml": "{write: [.], shell: true}"}, "eager")
    commands = [("run_shell", {"command": "touch ran"}), ("write_file", {"path": "ran", "content": ""})]
    answers = [calls(("eager", {})), *(calls((tool, given | {"skill": "eager"})) for tool, given in commands)]
    answers += [calls(("run_shell", {"skill": "eager"})), calls(("run_shell", {"skill": "weather", "command": "ls"}))]
    _, report = tried([{"expect": ["eager", "weather"]}] * 5, answers)
    assert verdicts(report) == ["passed"] * 3 + ["invalid_params"] * 2
    assert list(tree(desk.workspace)) == ["routes.yaml"] and not index.requests
    assert [name for name in tree(home) if name.startswith(("state/records", "cache/packages"))] == []
    assert desk.cli("exec", "weather", "--params", '{"place": "Oslo"}').returncode == 0
    assert [name for name in tree(home) if name.startswith("state/records")], "that is where a call shows"


def test_the_model_may_read_instructions_first(tried, desk, endpoint):
    desk.skill({"policy.yaml": "shell: true", **described("notes", "Notes.")}, "notes")
    reads = calls(("describe_skill", {"skill": "shop"}))
    answers = [reads, calls(("shop__status", {"order": "1"})), reads, says("No idea."), *[reads] * 4]
    answers += [calls(("notes", {})), calls(("run_shell", {"skill": "notes", "command": "ls"}))]
    routes = [{"expect": "shop"}] * 3 + [{"expect": "notes", "action": "shell", "params": {"command": "ls"}}]
    assert verdicts(tried(routes, answers)[1]) == ["passed", "no_pick", "no_pick", "passed"]
    asked, answered = endpoint.questions[1]["messages"][-2:]
    assert asked["tool_calls"][0]["id"] == answered["tool_call_id"] == "c0"
    assert json.loads(answered["content"])["data"]["instructions"] == "The instructions of shop."


def test_a_large_catalog_is_shortlisted_by_search(tried, desk, endpoint):
    for number in range(30):
        desk.skill(described(f"rain-{number}", "Rain, rain and more rain."), f"rain-{number}")
    routes = [{"request": request, "expect": "weather"} for request in ("sun", "rain", "sun", "sun or prose")]
    oslo, elsewhere = calls(("weather", {"place": "Oslo"})), calls(("shop__status", {"order": "1"}))
    routes.append({"request": "rain", "expect": "weather", "top": 40})
    _, report = tried(routes, [oslo, elsewhere, calls(("style", {})), oslo])
    assert verdicts(report) == ["passed", "not_offered", "unknown_tool", "wrong_skill", "passed"]
    assert [len(each["shortlist"]) for each in report["routes"]] == [1, 5, 1, 2, 31]
    assert report["confused"] == [{"expected": "weather", "picked": "style", "count": 1}]
    whole = {tool["function"]["name"]: tool for tool in desk.runner.tools("openai", max_tools=100)}
    assert endpoint.questions[0]["tools"] == [whole["weather"], whole["describe_skill"]]
    assert tried(routes[1:2], [oslo], "--max-tools", "34")[0] == 0


def test_an_outage_is_neither_a_pass_nor_a_wrong_pick(tried, endpoint):
    code, report = tried([{"expect": "style"}] * 3, [calls(("style", {})), (401, {}, {})])
    assert (code, report["passed"], verdicts(report)) == (3, False, ["passed", "no_answer", "no_answer"])
    assert report["routes"][2]["error"]["code"] == "not_permitted" and len(endpoint.questions) == 2


@pytest.mark.parametrize("ending", ["stop", "length"])
def test_an_endpoint_that_drops_the_tools_is_named(tried, ending):
    code, printed = tried([{"expect": "shop"}] * 3, [says("Gladly!", ending)] * 2, as_json=False)
    assert code == 3 and printed.count("gives no tool calls") == 1 and printed.endswith("No answer: 3.\n")


def test_a_model_that_can_call_is_told_to_only_once(tried, endpoint):
    refusal = (400, {"error": "tool_choice is not supported"}, {})
    code, report = tried([{"expect": "shop"}] * 2, [says("No."), refusal, calls(("ping", {})), says("No.")])
    assert (code, verdicts(report)) == (1, ["no_pick"] * 2)
    assert [each.get("tool_choice") for each in endpoint.questions] == [None, "required", None, None]


def test_a_model_that_calls_until_it_is_cut_off_can_call(tried):
    answers = [says("No."), calls(("ping", {}), ("ping", "{"), ending="length")]
    assert verdicts(tried([{"expect": "shop"}], answers)[1]) == ["no_pick"]


def test_calls_in_other_forms_are_judged_and_sent_back_in_the_usual_one(tried, desk, endpoint):
    desk.skill({"policy.yaml": "shell: true", **described("notes", "Notes.")}, "notes")
    empty = [{"function": {"name": "notes", "arguments": each}, "signed": "x"} for each in ("", " ", "null", None, {})]
    as_an_object = {"function": {"name": "run_shell", "arguments": {"skill": "notes", "command": "ls"}}}
    answers = [says(None, tool_calls=empty, reasoning_content="Hm."), says([], tool_calls=[as_an_object])]
    assert tried([{"expect": "notes", "params": {"command": "ls"}}], answers)[0] == 0
    asked, *answered = endpoint.questions[1]["messages"][2:]
    assert asked["reasoning_content"] == "Hm."
    assert {(each["function"]["arguments"], each["signed"]) for each in asked["tool_calls"]} == {("{}", "x")}
    ids = [each["id"] for each in asked["tool_calls"]]
    assert ids == [each["tool_call_id"] for each in answered] and len(set(ids)) == 5


def test_the_model_reads_only_the_skills_own_files(tried, desk, endpoint):
    private = desk.write("private.txt", "top secret")
    desk.skill({".env": "top secret", "notes.txt": "for all"}, "shop")
    (desk.skills / "shop/to-env").symlink_to(".env")
    (desk.skills / "shop/out").symlink_to(desk.workspace / "private.txt")
    outside = [str(private), os.path.relpath(desk.workspace / "private.txt", desk.skills / "shop")]
    files = [".env", "to-env", "out", *outside, "notes.txt"]
    answers = [calls(("describe_skill", {"skill": "shop", "file": file})) for file in files]
    _, report = tried([{"expect": "shop"}] * len(files), [*answers, says("Done.")])
    assert verdicts(report) == ["invalid_params"] * 5 + ["no_pick"]
    assert "for all" in str(endpoint.questions) and "top secret" not in str(endpoint.questions)


def test_restricted_mode_asks_no_model(tried, desk, endpoint):
    desk.configure("restricted: true")
    assert "restricted mode" in tried([{"expect": "shop"}], [])[1]["data"]["error"]
    assert "restricted mode" in desk.cli("new", "a", "--describe", "b", "--model", "m", "--yes").stderr
    assert endpoint.questions == [] and desk.cli("new", "a").returncode == 0


def test_the_text(tried):
    answers = [calls(("style", {})), calls(("style", {})), says("\x1b[2J[red]No\npassed"), (401, {}, {})]
    code, printed = tried([{"expect": "style"}] + [{"expect": "shop"}] * 4, answers, as_json=False)
    assert code == 1 and printed.count("refused the key") == 1
    assert "wrong skill Do it\n       The model picked style, not shop.\n" in printed
    assert "said: \\x1b[2J[red]No passed\n" in printed and "confused style was picked for shop: 1\n" in printed
    assert printed.endswith("Requests: 5. Passed: 1. No pick: 1. Wrong skill: 1. No answer: 2.\n")


def test_the_caller_decides_what_is_offered_and_valid(tried, desk):
    desk.configure("access: [{skill: shop, action: cancel, roles: [clerk], params: {order: [A-1]}}]")
    route = {"expect": "shop", "action": "cancel"}
    assert "no action 'cancel' is offered" in tried([route], [])[1]["data"]["error"]
    answers = [calls(("shop__cancel", {})), calls(("shop__cancel", {"order": "A-2"}))]
    assert verdicts(tried([route] * 2, answers, "--role", "clerk")[1]) == ["passed", "invalid_params"]


def test_a_route_that_cannot_pass_is_refused_before_any_question(tried, desk, endpoint):
    wrong = {
        "line 1: no action 'stats' is offered. Did you mean 'status'?": {"expect": "shop", "action": "stats"},
        "no parameter 'lines'": {"expect": "shop", "action": "cancel", "params": {"lines": 1}},
        "no parameter 'a'": {"expect": "style", "params": {"a": 1}},
    }
    for words, route in wrong.items():
        code, report = tried([{"expect": "shop"}, route], [])
        assert code == 1 and words in report["data"]["error"]
    desk.configure("approval: always")
    assert tried([{"expect": "shop"}], [])[1]["data"]["code"] == "not_approved"
    assert endpoint.questions == []


def test_search_alone_asks_no_model_and_reports_as_before(tried, desk, endpoint, monkeypatch):
    monkeypatch.setenv("RUNNER_MODEL", "m")
    file = desk.write("routes.yaml", "routes: [{request: sun, expect: weather, action: run, params: {place: Oslo}}]")
    [route] = json.loads(desk.cli("route-test", file, "--json").stdout)["routes"]
    assert route == {"request": "sun", "expect": ["weather"], "top": 1, "rank": 1, "found": ["weather"], "passed": True}
    assert "Add --model" in desk.cli("route-test", file, "--role", "clerk").stderr
    monkeypatch.delenv("OPENAI_BASE_URL")
    assert "No endpoint is named" in desk.cli("route-test", file, "--model", "m").stderr
    assert endpoint.questions == []
