"""Secrets that the skill uses and never holds."""

import base64
import json
import os
from pathlib import Path

import pytest

from tests.support.lab import code, ok
from tests.support.marks import case, natively, on_the_host

VALUE = "s3cret/value+1"
GET = """
    import base64, urllib.request
    TOKEN = os.environ['TOKEN']
    def get(url, authorization='Bearer ' + TOKEN):
        response = urllib.request.urlopen(urllib.request.Request(url, b'' if '?' not in url else TOKEN.encode(), {'Authorization': authorization}))
        return str(response.headers) + response.read().decode()
"""


@pytest.fixture
def bound(lab, net, monkeypatch):
    """Runs a skill that has the secret, and may reach two hosts of which it is for one."""
    monkeypatch.setenv("HOST_TOKEN", VALUE + "\n")
    domains = [f"{name}.example.test:{server.port}" for name in ("api", "other") for server in (net.http, net.https)]

    def run(body, skills=lab.skills, **options):
        binding = {"env": "HOST_TOKEN", "hosts": ["api.example.test"], "skills": [str(skills)]}
        net.configure(secrets={"TOKEN": binding | {"expose": options.pop("expose", False)}})
        return lab.run(body, json.dumps({"domains": domains, "secrets": ["TOKEN"]}), imports=GET, **options)

    return run


def test_it_goes_only_into_headers_for_its_own_host_over_tls(net, bound):
    urls = [
        f"https://api.example.test:{net.https.port}/?",
        f"https://other.example.test:{net.https.port}/?",
        f"http://api.example.test:{net.http.port}/?",
    ]
    placeholder = ok(bound(f"[get(url + TOKEN) for url in {urls}]; return TOKEN"))
    sent = [request["headers"]["Authorization"] for request in net.requests]
    assert sent == [f"Bearer {VALUE}", *[f"Bearer {placeholder}"] * 2]
    assert (net.requests[0]["line"], net.requests[0]["body"]) == (f"POST /?{placeholder}", placeholder.encode())


@pytest.mark.parametrize("path", ["", "drip"])
def test_an_echo_shows_the_placeholder(net, bound, path):
    seen, placeholder = ok(bound(f"return get('https://api.example.test:{net.https.port}/{path}'), TOKEN"))
    assert seen.count(placeholder) == 2 and "s3cret" not in seen


@natively
def test_basic_authentication(net, bound):
    body = f"""
        sent = 'Basic ' + base64.b64encode(b'me:' + TOKEN.encode()).decode()
        return get('https://api.example.test:{net.https.port}/', sent).count(sent)
    """
    assert ok(bound(body)) == 2
    assert base64.b64decode(net.requests[0]["headers"]["Authorization"][6:]).decode() == f"me:{VALUE}"


def test_an_echo_cannot_hide_in_compression(net, bound):
    result = bound(f"get('https://api.example.test:{net.https.port}/gzip')")
    assert code(result) == "domain_denied" and net.requests[0]["headers"]["Accept-Encoding"] == "identity"


def test_it_is_nowhere_in_the_sandbox(bound):
    body = """
        import re
        regions = [line.split()[0].split('-') for line in open('/proc/self/maps') if ' rw' in line]
        memory = open('/proc/self/mem', 'rb', 0)
        found = lambda pattern: any(re.search(pattern, os.pread(memory.fileno(), int(b, 16) - int(a, 16), int(a, 16))) for a, b in regions)
        return bool(found(b's[3]cret/value'))
    """
    assert (ok(bound(body)), ok(bound(body, expose=True))) == (False, True)


@pytest.mark.parametrize(
    "ending",
    [
        "return {TOKEN: [TOKEN], 'length': len(TOKEN)}",
        "raise ValueError(TOKEN)",
        case(natively, "raise ValueError('x' * 1990 + TOKEN)"),
    ],
)
def test_an_exposed_one_is_masked(lab, bound, ending):
    lines = []
    result = bound(f"print(TOKEN); ctx.progress(TOKEN); {ending}", expose=True, progress=lines.append)
    everything = result.to_json() + json.dumps(lab.record(result)) + str(lines)
    assert "s3cret" not in everything and "[secret TOKEN]" in result.to_json() and "[secret TOKEN]" in lines
    assert result.status == "error" or result.data["length"] == len(VALUE)
    assert not any(
        VALUE.encode() in path.read_bytes() for path in Path(os.environ["RUNNER_HOME"]).glob("state/records/*")
    )


@on_the_host
def test_one_that_is_not_bound_or_not_set_fails_before_the_start(lab, bound, monkeypatch):
    result = bound("pass", skills=lab.folder / "elsewhere" / "skill-1")
    assert (code(result), result.meta["engine"]) == ("not_permitted", None)
    assert f"add {lab.skills / 'skill-1'} to secrets.TOKEN.skills" in result.data["suggestion"]
    assert "secrets: {OTHER: {env: OTHER" in lab.run("pass", "secrets: [OTHER]").data["suggestion"]
    monkeypatch.delenv("HOST_TOKEN")
    assert "set HOST_TOKEN" in bound("pass").data["suggestion"]


@natively
def test_the_pieces_of_an_answer_do_not_tell_whether_a_guess_is_close(net, bound):
    body = f"""
        import socket, ssl
        def answer(guess):
            connection = socket.create_connection(('api.example.test', {net.https.port}))
            connection = ssl.create_default_context().wrap_socket(connection, server_hostname='api.example.test')
            connection.sendall(f'POST /back HTTP/1.1\\r\\nHost: api.example.test\\r\\nConnection: close\\r\\nContent-Length: 5\\r\\n\\r\\n..{{guess}}'.encode())
            return connection.makefile(newline='').read().partition('\\r\\n\\r\\n')[2].replace(guess, '???')
        return answer('s3c'), answer('xyz')
    """
    close, far = ok(bound(body))
    assert close == far and "..???" in far


@natively
def test_basic_authentication_that_the_server_repeats_later(net, bound):
    names = ["a", "ab", "abc"]
    sent = [base64.b64encode(f"{name}:{VALUE}".encode()).decode() for name in names]
    body = f"return [get('https://api.example.test:{net.https.port}/', 'Earlier ' + each) for each in {sent}]"
    assert [each in seen for each, seen in zip(sent, ok(bound(body)), strict=True)] == [False] * 3
