import gzip
import json
import socket
import time

import pytest

from runner import Failure
from runner.authoring.with_model import endpoint as module
from runner.authoring.with_model.endpoint import Model, Outage
from tests.support.scripted_model import KEY, ScriptedModel, calls, says

HELLO = [{"role": "user", "content": "Hello"}]
AT_ONCE = {"Retry-After": "0"}


def failure_of(model=None):
    with pytest.raises(Failure) as caught:
        (model or Model("m")).ask(HELLO)
    assert KEY[3:] not in json.dumps(caught.value.to_dict())
    return caught.value


def error(status, message, headers=AT_ONCE):
    return status, {"error": {"message": message}}, headers


@pytest.mark.parametrize("ending", ["", "/", "/chat/completions", " \n"])
def test_what_is_sent(endpoint, monkeypatch, ending):
    monkeypatch.setenv("OPENAI_BASE_URL", endpoint.url + ending)
    endpoint.will(says("Hi"))
    assert Model("m").ask(HELLO).text == "Hi"
    assert endpoint.questions == [{"model": "m", "messages": HELLO, "temperature": 0}]
    assert endpoint.heads == [("/v1/chat/completions", f"Bearer {KEY}")]


def test_no_key_is_needed(endpoint, monkeypatch):
    monkeypatch.delenv("OPENAI_API_KEY")
    endpoint.will(says("Hi"), error(401, "no"))
    assert Model("m").ask(HELLO).text == "Hi" and endpoint.heads[0][1] is None
    assert "wants a key" in failure_of().error


@pytest.mark.parametrize(
    ("variable", "value", "words"),
    [
        ("OPENAI_BASE_URL", "", "there is no default"),
        ("OPENAI_BASE_URL", "localhost:11434", "not an http or https address"),
        ("OPENAI_BASE_URL", "http://127.0.0.1:99999", "not an http or https address"),
        ("OPENAI_BASE_URL", f"http://me:{KEY}@127.0.0.1", "holds a login"),
        ("OPENAI_API_KEY", f"{KEY}\nX: y", "a character that no key has"),
    ],
)
def test_bad_settings_are_refused_before_any_question(endpoint, monkeypatch, variable, value, words):
    monkeypatch.setenv(variable, value)
    with pytest.raises(Failure, match=words) as caught:
        Model("m")
    assert KEY not in str(caught.value.to_dict())


@pytest.mark.parametrize(
    ("answer", "words", "is_outage"),
    [
        (error(401, f"Incorrect key: {KEY[3:]}"), "refused the key (401)", True),
        ((404, {"error": "model 'm' not found"}, {}), "or no model 'm' (404). It said: model 'm' not found", True),
        (error(429, "No quota left"), "over its rate or quota (429). It said: No quota left", True),
        (error(503, "Loading model"), "is not available (503)", True),
        ((200, b"<html>Welcome</html>", {}), "did not answer with a JSON object", True),
        ((200, gzip.compress(b" " * 10**7), {"Content-Encoding": "gzip"}), "did not answer with a JSON object", True),
        (error(400, "This model's maximum context length is 8192 tokens"), "too long for the model's context", False),
        ((400, {"object": "error", "message": "It does not support tools"}, {}), "said: It does not support", False),
        (error(500, f"Bad header: Bearer {KEY}"), "(500). It said: Bad header: Bearer [key]", False),
        (error(500, "x" * 290 + KEY), "xx[key]", False),
        (error(200, "Upstream failed"), "It said: Upstream failed", False),
        ({"choices": []}, "not a chat completion", False),
        (says(["a list"]), "not a chat completion", False),
        (says(None, tool_calls=[{"function": {"name": 7}}]), "not a chat completion", False),
        (says("Half a", "length"), "cut off", False),
        (calls(("tool", {}), ending="length"), "cut off", False),
        (says("Half a", "abort"), "broke the model's answer off", False),
        (says(None, refusal="I cannot help."), "The model refused: I cannot help.", False),
        (says("", "content_filter"), "The model refused", False),
        (says(" \n"), "is empty", False),
        (says("x" * 2**21), "larger than 1", False),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_each_failure_has_its_words(endpoint, answer, words, is_outage):
    endpoint.will(*[answer] * 4)
    failure = failure_of(model := Model("m"))
    assert words in failure.error and isinstance(failure, Outage) == is_outage
    asked = len(endpoint.questions)
    assert failure_of(model).error == failure.error
    assert len(endpoint.questions) == asked + (not is_outage)


def test_an_endpoint_that_is_down(endpoint, monkeypatch):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        monkeypatch.setenv("OPENAI_BASE_URL", f"http://127.0.0.1:{deaf.getsockname()[1]}/v1?key={KEY}")
        assert "cannot be reached" in failure_of().error


def test_an_answer_that_drips_for_ever_is_given_up(endpoint, monkeypatch):
    def drip(handler):
        handler.wfile.write(b"HTTP/1.1 200 OK\r\nX-Slow: ")
        while True:
            handler.wfile.write(b"a"), time.sleep(0.02)

    monkeypatch.setattr(module, "SECONDS", 0.5)
    endpoint.will(drip)
    assert failure_of().code == "timeout"


def test_https_to_a_server_that_waits_for_plain_http_is_given_up(endpoint, monkeypatch):
    monkeypatch.setattr(module, "CONNECT_SECONDS", 0.2)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        monkeypatch.setenv("OPENAI_BASE_URL", f"https://127.0.0.1:{silent.getsockname()[1]}/v1")
        assert "http or https" in failure_of().suggestion


def test_which_hosts_are_reached_without_a_proxy():
    ours = ["localhost", "localhost.", "llm.localhost", "127.0.0.1", "127.0.1.1", "0.0.0.0", "::1", "::"]
    others = ["localhost.example.test", "notlocalhost", "127.0.0.1.example.test", "192.0.2.1"]
    assert list(filter(module._is_this_machine, ours + others)) == ours


@pytest.mark.parametrize(
    "content",
    [
        [{"type": "thinking", "thinking": []}, {"type": "text", "text": "H"}, {"type": "text", "text": "i"}],
        "<think>\nA {greeting}.\n</think>\n\nHi",
        "A greeting.</think>Hi",
    ],
)
def test_thoughts_are_no_part_of_the_text(endpoint, content):
    endpoint.will(says(content, reasoning_content="Hm."))
    assert Model("m").ask(HELLO).text == "Hi"


def test_a_form_that_the_endpoint_refuses_is_left_out(endpoint):
    endpoint.will(error(400, "This response_format type is unavailable"), error(400, "Still no response_format"))
    with pytest.raises(Failure, match="Still no"):
        Model("m").ask(HELLO, response_format={})
    assert ["response_format" in each for each in endpoint.questions] == [True, False]


def test_neither_a_redirect_nor_a_proxy_gets_the_key(endpoint, servers, monkeypatch):
    other = ScriptedModel(servers)
    for name in ("NO_PROXY", "no_proxy"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("http_proxy", other.url.removesuffix("/v1"))
    endpoint.will((307, b"", {"Location": f"{other.url}/chat/completions"}))
    assert "redirects (307)" in failure_of().error
    assert other.server.connections == 0


def test_a_busy_endpoint_is_asked_again_unless_it_wants_long(endpoint):
    endpoint.will(error(429, "Slow down"), error(503, "Loading"), says("Hi"), error(429, "", {"Retry-After": "3600"}))
    assert Model("m").ask(HELLO).text == "Hi"
    assert "(429)" in failure_of().error


def test_a_model_that_takes_no_temperature_gets_none(endpoint):
    endpoint.will(error(400, "Unsupported value: 'temperature' does not support 0"), says("One"), says("Two"))
    model = Model("m")
    assert [model.ask(HELLO).text, model.ask(HELLO).text] == ["One", "Two"]
    assert ["temperature" in each for each in endpoint.questions] == [True, False, False]
