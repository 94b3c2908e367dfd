"""The call inspector: what it hands out, and the page in Chromium."""

import pytest

from runner import Caller
from runner.fronts.http import inspector
from tests.support.lab import eventually, ok
from tests.support.serving import TOKENS, in_flight

MARKUP = "<img src=x onerror=\"document.title='ran'\"><b id=injected>"


@pytest.fixture
def page(chromium, server):
    chromium.get("about:blank"), chromium.get_log("browser")
    chromium.get(str(server.client().base_url.copy_with(path="/inspector", username="any", password=TOKENS["root"])))
    yield chromium
    chromium.get("about:blank")


def text(page, selector):
    return page.execute_script("return document.querySelector(arguments[0]).textContent", selector)


def test_a_user_sees_only_their_own_calls(desk, server):
    runner = server.runner
    traces = {user: runner.run(f"for-{user}", caller=Caller(user)).meta["trace_id"] for user in ("ann", "bob", None)}

    def seen(user):
        calls, latency = (server.get(f"/inspector/{each}", user).json() for each in ("calls", "latency"))
        opened = [each for each in traces.values() if server.get(f"/inspector/calls/{each}", user).is_success]
        return len(calls["running"]), len(calls["finished"]), len(latency), len(opened)

    with in_flight(runner, desk.function("time.sleep(60)"), caller=Caller("bob")):
        traces["running"] = eventually(lambda: server.get("/inspector/calls", "root").json()["running"])[0]["trace_id"]
        assert [seen(each) for each in ("root", "ann", "bob")] == [(1, 3, 3, 4), (0, 1, 1, 1), (1, 1, 1, 2)]
    path = f"/inspector/calls/{traces['running']}"
    assert str(desk.skills) in server.get(path, "root").text and str(desk.skills) not in server.get(path, "bob").text


def test_it_is_read_only_and_names_bad_input(server):
    client = server.client("root")
    for route in inspector.routes(server.service):
        assert client.get(route.path, headers={"authorization": f"Bearer {'x' * 40}"}).status_code == 401
        assert client.post(route.path).status_code == 405
    for query in ("calls?after=-1", f"calls?after={'9' * 30}", "calls?status=x", "latency?seconds=nan"):
        response = client.get(f"/inspector/{query}")
        assert response.status_code == 400 and query.split("?")[1].split("=")[0] in response.text
    assert "default-src 'none'" in client.get("/inspector").headers["content-security-policy"]


def test_the_page_shows_all_of_a_call_and_a_skills_text_stays_text(desk, server, page):
    child = desk.function("raise ValueError(params['text'])")
    body = f"""
        print('out', params['text'], chr(0x202e))
        open('out/' + params['text'], 'w').write('12345')
        ctx.call({child!r}, params), ctx.call('not-allowed')
        return {{'status': 'success', 'data': 2**63 + 1, 'summary': params['text']}}
    """
    desk.write("out/keep")
    name = desk.function(body, f"{{write: [out/], calls: [{child}], limits: {{memory: 300MB}}}}")
    ok(server.runner.run(name, {"text": MARKUP}, caller=Caller(MARKUP)))
    eventually(lambda: name in text(page, "#calls") and name in text(page, "#latency"))
    page.find_element("xpath", f"//tbody/tr[contains(., '{name}')]").click()
    shown = eventually(lambda: "Record" in (now := text(page, "#call")) and now)
    for part in (f"out {MARKUP} \\u202e", f"out/{MARKUP}created5 B", str(2**63 + 1), "of 300 MB", "Refusals"):
        assert part in shown
    page.find_element("css selector", "#call").find_element("partial link text", child).click()
    eventually(lambda: f"ValueError: {MARKUP}" in text(page, "#call"))
    assert page.find_elements("css selector", "img, #injected") == [] and page.get_log("browser") == []


def test_the_page_follows_a_running_call_and_filters(desk, server, page):
    runner = server.runner
    other = runner.run("other").meta["trace_id"]
    with in_flight(runner, name := desk.function("time.sleep(60)")):
        eventually(lambda: "running" in text(page, "#calls"))
        page.find_element("css selector", "#calls a").click()
        eventually(lambda: "running" in text(page, "#call"))
    eventually(lambda: "cancelled" in text(page, "#call") and "running" not in text(page, "#calls"))
    page.find_element("id", "wanted").send_keys(f"{other}\n")
    eventually(lambda: "unknown_skill" in text(page, "#call"))
    page.find_element("id", "wanted").send_keys(f"{name}\n")
    eventually(lambda: "other" not in text(page, "#calls") + text(page, "#latency") and name in text(page, "#calls"))
