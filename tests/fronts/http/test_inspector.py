"""The call inspector: what it hands out, and the page in Chromium."""

import re
import time
from types import SimpleNamespace

import pytest

from runner import Caller
from runner.fronts.http import inspector
from tests.support.lab import code, eventually, ok, write
from tests.support.serving import TOKENS, configure, in_flight

MARKUP = "<img src=x onerror=\"document.title='ran'\"><b id=injected>"


@pytest.fixture
def page(chromium, server):
    chromium.get("about:blank"), chromium.get_log("browser")
    chromium.get(str(server.client().base_url.copy_with(path="/inspector", username="any", password=TOKENS["root"])))
    yield chromium
    chromium.get("about:blank")


def text(page, selector):
    return page.execute_script("return document.querySelector(arguments[0]).textContent", selector)


def rows(page):
    return page.execute_script("return [...document.querySelectorAll('#calls tr')].map((row) => row.textContent)")


def click(page, label):
    eventually(lambda: page.find_elements("partial link text", label))[0].click()


def choose(page, control, value):
    eventually(lambda: page.find_elements("css selector", f"#{control} [value='{value}']"))[0].click()


def visit(page, server, rest):
    page.get("about:blank")
    page.get(str(server.client().base_url.copy_with(username="any", password=TOKENS["root"])).rstrip("/") + rest)


def record(server, *changes):
    """Copies of a real record."""
    log = server.runner.services.audit.log
    real = log.trace(server.runner.run("absent").meta["trace_id"])
    for each in changes:
        log.add(real | {"call_id": f"c{log.numbers().stop}"} | each, None)


def listed(server, query, user="root"):
    return server.get(f"/inspector/calls?{query}", user).json()


def causes(server, result, user="root"):
    """The traces that a refused call's link leads to."""
    call = server.get(f"/inspector/calls/{result.meta['trace_id']}", user).json()
    led = server.get("/inspector/cause", user, params={"trace": call["trace_id"], "call": call["call_id"]})
    return [each["trace_id"] for each in listed(server, led.next_request.url.query.decode(), user)["finished"]]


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
    wrong = ("after=-1", f"after={'9' * 30}", "status=x", "before=x", "from=1.5", "since=today", "numbers=1,,2")
    for query in (*(f"calls?{each}" for each in wrong), "latency?seconds=nan", "latency?until=-1", "cause?failures=x"):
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
    eventually(lambda: f"{name} run" in text(page, "#calls") and name in text(page, "#latency"))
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


def test_the_servers_address_leads_to_the_inspector(server, page):
    assert "/inspector" in server.get("/").text and server.get("/", None).status_code == 401
    visit(page, server, "/")
    eventually(lambda: text(page, "#link") == "Live")


def test_the_page_is_not_live_once_its_token_is_revoked(desk, server, page):
    eventually(lambda: text(page, "#link") == "Live")
    configure(desk, {"tokens": []})
    eventually(lambda: "token" in text(page, "#link"))
    assert page.find_element("id", "link").get_attribute("class") == "error"


def test_filters_take_text_as_text_and_widen_nobodys_view(server):
    names, bobs = ["Sales_1", "sales-1", "100%", "' OR 1 --"], {"user": "bob", "roles": [], "conversation": None}
    record(server, *({"skill": name, "started": 100 + n, "caller": bobs} for n, name in enumerate(names)))

    def found(query, user="bob"):
        return [each["skill"] for each in listed(server, query, user)["finished"]]

    assert found("name=SALES") == found("until=102") == found("numbers=1,2,3") == names[:2]
    assert [found(f"name={part}") for part in ("_", "%25", "' OR", "%00")] == [names[:1], names[2:3], names[3:], []]
    assert found("skill=sales") == found("code=timeout") == [] and found("since=101&until=102") == ["sales-1"]
    assert found("user=bob", "root") == found("code=unknown_skill") == found("from=1") == names
    for query in ("user=bob", "user=", "numbers=2,3", "from=1", "before=9", "name=sales"):
        assert found(query, "ann") == [] == server.get(f"/inspector/latency?{query}").json()
    [theirs] = listed(server, "numbers=2")["finished"]
    for path in ("calls/{trace_id}?call={call_id}", "cause?trace={trace_id}&call={call_id}"):
        assert server.get(f"/inspector/{path.format_map(theirs)}").status_code == 404
    assert server.get("/inspector/cause?skill=sales-1&failures=1").status_code == 403


def test_pages_leave_out_no_call_and_stay_put(server, page):
    def shows(first, last):
        expected = [f"n{n}." for n in range(first, last - 1, -1)]
        eventually(lambda: len(now := rows(page)) == len(expected) and all(map(str.__contains__, now, expected)))

    record(server, *({"skill": name} for n in range(450) for name in (f"n{n}.", "other")))
    visit(page, server, "/inspector?name=.")
    shows(449, 250), click(page, "Older"), shows(249, 50)
    record(server, {"skill": "n450."})
    click(page, "Older"), shows(49, 0)
    assert not page.find_elements("partial link text", "Older")
    page.refresh(), shows(49, 0), page.back(), shows(249, 50)
    click(page, "Newer"), shows(449, 250), click(page, "Newer"), shows(450, 251)
    record(server, {"skill": "n451."})
    shows(451, 252), click(page, "Older"), shows(251, 52), click(page, "Latest"), shows(451, 252)
    assert page.current_url.endswith("/inspector?name=.") and page.get_log("browser") == []


def test_filters_live_in_the_address_and_hold_for_new_calls(server, page):
    def shows(*names):
        eventually(lambda: len(now := rows(page)) == len(names) and all(map(str.__contains__, now, names)))

    def value(control):
        return page.find_element("id", control).get_property("value")

    late = {"code": "timeout"}
    record(server, {"skill": "pdf-old", "started": 1e9} | late, {"skill": "pdf-new"} | late, {"skill": "pdf-lost"})
    page.find_element("id", "wanted").send_keys("PDF\n")
    shows("pdf-lost", "pdf-new", "pdf-old"), choose(page, "outcome", "timeout"), shows("pdf-new", "pdf-old")
    enter = "arguments[0].value = '2010-01-01T00:00'; arguments[0].dispatchEvent(new Event('change'))"
    page.execute_script(enter, page.find_element("id", "since"))
    shows("pdf-new")
    record(server, {"skill": "csv"} | late, {"skill": "pdf-lost"}, {"skill": "pdf-newest"} | late)
    shows("pdf-newest", "pdf-new")
    query = page.current_url.partition("?")[2]
    assert query == f"name=PDF&code=timeout&since={time.mktime((2010, 1, 1, 0, 0, 0, 0, 0, -1)):.0f}"
    page.back(), shows("pdf-newest", "pdf-new", "pdf-old")
    assert value("since") == ""
    visit(page, server, f"/inspector?{query}"), shows("pdf-newest", "pdf-new")
    assert list(map(value, ("wanted", "outcome", "since"))) == ["PDF", "timeout", "2010-01-01T00:00"]
    visit(page, server, "/inspector?since=yesterday")
    eventually(lambda: "since must be a whole number" in text(page, "#link"))


def test_a_breakers_banner_is_true_and_leads_to_its_cause(desk, server, request):
    configure(desk, breaker={"failures": 2, "cooldown": "1h"})
    page = request.getfixturevalue("page")  # only now: a config that is half written has no tokens
    name = desk.function("return {'status': 'error', 'data': {'code': params['code']}} if params else 1")

    def call(user, code=None):
        return server.runner.run(name, code and {"code": code}, caller=Caller(user))

    call("ann", "long ago"), ok(call("ann"))
    first, _, second, refused = (call("ann", each) for each in ("one", "invalid_params", "service_unavailable", None))
    assert code(refused) == "circuit_open"
    record(server, *[{"skill": name, "code": "circuit_open"}] * 1000)
    eventually(
        lambda: "2 times in a row, lately with service_unavailable. Only calls by ann" in text(page, "#problems")
    )
    click(page, "Show the failures")
    eventually(lambda: len(rows(page)) == 2 and second.meta["trace_id"] in text(page, "#call"))
    assert "service_unavailable" in rows(page)[0] and "skill_error" in rows(page)[1]

    third = call("bob", "three")
    eventually(lambda: "All its calls are refused" in text(page, "#problems"))
    traces, bobs = [each.meta["trace_id"] for each in (first, second, third)], call("bob")
    assert causes(server, refused) == traces[:2] and causes(server, bobs) == traces
    assert causes(server, bobs, "bob") == traces[2:] and listed(server, "", "bob")["breakers"] == []
    visit(page, server, f"/inspector#{bobs.meta['trace_id']}"), click(page, "that caused this")
    eventually(lambda: len(rows(page)) == 3 and text(page, "#problems"))
    write(desk.skills / name / "main.py", "def run(): return 1")
    eventually(lambda: not text(page, "#problems"))
    assert ok(call("ann")) == 1


def test_a_refusals_count_is_a_field_and_an_older_record_still_leads_to_its_cause(desk, server):
    configure(desk, breaker={"failures": 2, "cooldown": "1h"})
    name, log = desk.function("raise ValueError"), server.runner.services.audit.log
    *ran, refused = (server.runner.run(name) for _ in range(3))
    assert refused.data["failures"] == 2
    real = log.trace(refused.meta["trace_id"])
    older = {
        "summary": f"{name} has failed 2 times in a row, lately with skill_error.",
        "data": {key: value for key, value in real["data"].items() if key != "failures"},
    }
    for trace, changes in (("a" * 32, {"summary": "In other words."}), ("b" * 32, older)):
        log.add(real | changes | {"trace_id": trace, "call_id": trace[:16]}, None)
        assert causes(server, SimpleNamespace(meta={"trace_id": trace})) == [each.meta["trace_id"] for each in ran]


def test_a_breaker_that_is_switched_off_is_open_nowhere(desk, server):
    def shown():
        gauge = re.search(r"^\w+circuit_open{.*} (.*)", server.get("/metrics", "root").text, re.MULTILINE)
        return len(listed(server, "")["breakers"]), float(gauge[1])

    configure(desk, breaker={"failures": 1, "cooldown": "1h"})
    server.runner.run(desk.function("raise ValueError"))
    assert shown() == (1, 1)
    configure(desk, breaker={"failures": 0})
    server.runner.run("absent")
    assert shown() == (0, 0)


def test_a_scripts_verdict_is_no_cause_and_a_loop_has_its_own(desk, server):
    configure(desk, breaker={"failures": 2, "cooldown": "1h"})
    script = "import sys; print('x' * 20_000); sys.exit(1 if sys.argv[1] == 'verdict' else 1 / 0)"
    name = desk.skill({"scripts/check.py": script})
    *ran, refused = (server.runner.run(name, {"args": [each]}) for each in ("crash", "verdict", "crash", "any"))
    assert causes(server, refused) == [each.meta["trace_id"] for each in ran[::2]]

    name = desk.function("return {'status': 'error', 'data': {'code': 'not_found'}}")
    *ran, refused = (server.runner.run(name, {"n": n}, caller=Caller(conversation="c")) for n in (1, 1, 1, 2, 1))
    assert causes(server, refused) == [each.meta["trace_id"] for each in ran[:3]]


def test_commands_are_shown_by_session(desk, server, page):
    desk.skill({"policy.yaml": "extends: workspace\nshell: true"}, "kit")
    for user, session, command in (
        ("ann", "build", "echo $((6 * 7)) | tee made.txt"),
        ("ann", "build-2", f"cat <<'END'\n{MARKUP}\nEND"),
        ("bob", "build", "echo his"),
        ("ann", "build", f"seq 20000; echo oh$?no >&2; exit 3 # {'long' * 5000}"),
    ):
        body = {"skill": "kit", "command": command, "session": session}
        assert server.client(user).post("/v1/shell", json=body).is_success
    choose(page, "action", "shell")
    shown = eventually(lambda: len(now := rows(page)) == 7 and now)
    headings = ["Session build kit · ann", "Session build kit · bob", "Session build-2 kit · ann"]
    assert [shown[each] for each in (0, 3, 5)] == headings and MARKUP in shown[6]
    assert "tee made.txt42created made.txt" in shown[1] and "20000oh0no" in shown[2] and "exit 3" in shown[2]
    click(page, "build")
    eventually(lambda: rows(page) == shown[:3])
    page.find_element("css selector", "#calls td a").click()
    eventually(lambda: "made.txtcreated3 BStandard output42" in text(page, "#call"))
    assert page.find_elements("css selector", "img, #injected") == [] and page.get_log("browser") == []
    assert [each["command"]["text"] for each in listed(server, "session=build", "bob")["finished"]] == ["echo his"]


@pytest.mark.parametrize("is_the_servers", [True, False])
def test_a_finished_child_of_a_running_call_shows_itself(desk, server, page, is_the_servers):
    children = [desk.function(f"return 'from {each}'") for each in ("one", "two")]
    parent = desk.function(f"list(map(ctx.call, {children})); time.sleep(60)", f"calls: {children}")
    with in_flight(server.runner if is_the_servers else desk.runner, parent):
        eventually(lambda: children[1] in text(page, "#calls"))
        page.find_element("xpath", f"//tbody/tr[contains(., '{children[1]}')]").click()
        eventually(lambda: "from two" in text(page, "#call"))
        assert children[1] in text(page, "#call h2") and (parent in text(page, "#call")) == is_the_servers


@pytest.mark.parametrize("query", ["", "?action=shell"])
def test_no_column_is_lost_on_a_phone(server, page, query):
    long = {"skill": "a-long-name-" * 5, "code": "confirmation_required", "duration_ms": 123_456, "action": "shell"}
    caller = {"user": "someone.with.a.long.name@example.test", "roles": [], "conversation": None}
    connection = {"host": "api." * 9, "verdict": "allowed", "count": 1000, "bytes_sent": 10**6, "bytes_received": 10**6}
    call = {"caller": caller, "params": {"command": "x" * 200}, "trace_id": "a" * 32, "connections": [connection]}
    record(server, long | call | {"call_id": "top"}, long | call | {"parent_id": "top", "started": time.time() + 9})
    metrics = {"width": 360, "height": 800, "deviceScaleFactor": 1, "mobile": False}
    page.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", metrics)
    try:
        visit(page, server, f"/inspector{query}#{'a' * 32}")
        eventually(lambda: text(page, "#link") == "Live")
        assert "Connections" in text(page, "#call") and len(rows(page)) == 3
        lost = page.execute_script("""
            return [...document.querySelectorAll("td, th, input, select")].filter((each) => {
                const { width, right } = each.getBoundingClientRect();
                const isCut = each.matches("td, th") && each.scrollWidth > each.clientWidth + 1;
                return !each.closest("[hidden]") && (width < 10 || right > document.body.clientWidth || isCut);
            }).map((each) => each.outerHTML)""")
        assert lost == []
    finally:
        page.execute_cdp_cmd("Emulation.clearDeviceMetricsOverride", {})
