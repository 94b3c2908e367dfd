"""What the gateway lets through, and what it says about the rest."""

import hashlib
import json
import socket
import threading
import time

import pytest
import trustme

from runner.gateway.requests import Requests
from tests.support.lab import code, eventually, ok
from tests.support.marks import case, cold_only, natively
from tests.support.servers import echo

HELPERS = """
    import http.client, ssl, urllib.request

    def get(url, method='GET', **headers):
        return urllib.request.urlopen(urllib.request.Request(url, method=method, headers=headers)).read().decode()

    def exchange(port, text, name='api.example.test', tls=False):
        connection = socket.create_connection(('api.example.test', port))
        if tls:
            context = ssl.create_default_context()
            context.check_hostname = False
            connection = context.wrap_socket(connection, server_hostname=name)
        connection.sendall(text.encode())
        return connection.makefile(errors='replace').read()
"""
GET = "GET {} HTTP/1.1\r\nHost: {}\r\nConnection: close\r\n\r\n"


def run(lab, body, *domains, **options):
    return lab.run(body, json.dumps({"domains": domains}), imports=HELPERS, **options)


def targets(result):
    return [each["target"] for each in result.denied]


@pytest.mark.parametrize("allowed", [(), ("api.example.test",)], ids=["no host", "another host"])
def test_a_refusal_is_explained_and_reaches_no_resolver(lab, net, allowed):
    result = run(lab, "get('https://Tracker.example.test./x')", *allowed)
    assert (code(result), result.denied) == ("domain_denied", [{"kind": "domain", "target": "tracker.example.test"}])
    assert "tracker.example.test was refused" in result.data["error"] and "not an outage" in result.data["error"]
    assert (result.data["retryable"], result.data["fix_by"], net.asked) == (False, "author", [])


def test_a_refused_host_from_the_parameters_is_the_callers_to_fix(lab, net):
    result = run(lab, "get(params['url'])", "api.example.test", params={"url": "http://other.example.test/"})
    assert (code(result), result.data["fix_by"]) == ("domain_denied", "caller")
    assert "api.example.test" in result.data["suggestion"] and "policy" not in result.data["suggestion"]


def test_an_outage_is_no_refusal(lab, net):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        for place in (f"api.example.test:{closed.getsockname()[1]}", "unknown.example.test"):
            result = run(lab, f"get('http://{place}/')", place)
            assert (code(result), result.data["retryable"], result.denied) == ("service_unavailable", True, [])
            assert place in result.data["error"]


def test_wildcards(lab, net):
    port = net.http.port
    hosts = ["a.b.cdn.example.test", "cdn.example.test", "notcdn.example.test", "a.cdn.example.test.other.test"]
    result = run(
        lab, f"return [fails(get, f'http://{{host}}:{port}/') for host in {hosts}]", f"*.cdn.example.test:{port}"
    )
    assert ok(result) == [None, *["failed"] * 3] and targets(result) == hosts[1:]


def test_a_name_with_no_public_address_is_not_dialled(lab, net):
    net.zone["inside.example.test."] = "127.0.0.1"
    result = run(lab, f"get('http://inside.example.test:{net.http.port}/')", f"inside.example.test:{net.http.port}")
    assert code(result) == "domain_denied" and "no public address" in result.data["error"] and not net.http.connections


def test_a_name_is_resolved_once_and_that_address_is_dialled(lab, net, monkeypatch):
    from runner.gateway import dial

    net.zone["moving.example.test."] = "127.0.0.1"
    monkeypatch.setattr(dial, "is_public", lambda address: address == "127.0.0.1")
    place = f"moving.example.test:{net.http.port}"
    ok(run(lab, f"[get('http://{place}/') for _ in range(3)]", place))
    assert (net.asked, net.http.connections) == (["moving.example.test."], 3)


def test_imports_have_no_network(lab, net):
    policy, url = f"domains: ['api.example.test:{net.http.port}']", f"http://api.example.test:{net.http.port}/"
    imports = f"{HELPERS}\n    EARLY = fails(get, '{url}')"
    assert ok(lab.run(f"return EARLY, fails(get, '{url}')", policy, imports=imports)) == ["failed", None]


def test_a_redirect_is_a_new_decision(lab, net):
    place = f"api.example.test:{net.http.port}"
    assert ok(run(lab, f"return get('http://{place}/redirect/{place}')", place))
    result = run(lab, f"get('http://{place}/redirect/other.example.test:{net.http.port}')", place)
    assert (code(result), targets(result)) == ("domain_denied", ["other.example.test"])


def test_the_tls_server_name_must_agree(lab, net):
    request, port = GET.format("/", "api.example.test"), net.https.port
    names = ["API.example.test", "other.example.test", None]
    result = run(
        lab,
        f"return [fails(exchange, {port}, {request!r}, name, True) for name in {names}]",
        f"api.example.test:{port}",
    )
    assert list(map(bool, ok(result))) == [False, True, True] and (len(result.denied), len(net.requests)) == (2, 1)


def test_each_request_on_a_connection_is_judged(lab, net):
    seconds = [
        GET.format("/", "other.example.test"),
        GET.format("http://other.example.test/", "api.example.test"),
        GET.format("/", "api.example.test\r\nHost: other.example.test"),
        "CONNECT other.example.test:443 HTTP/1.1\r\nHost: api.example.test\r\n\r\n",
        "POST / HTTP/1.1\r\nHost: api.example.test\r\nContent-Length: 4\r\nTransfer-Encoding: chunked\r\n\r\n0\r\n\r\n",
        "POST / HTTP/1.1\r\nHost: api.example.test\r\nContent-Length: 1\r\nContent-Length: 2\r\n\r\nab",
        "POST / HTTP/1.1\r\nHost: api.example.test\r\nTransfer-Encoding : chunked\r\n\r\n0\r\n\r\n",
    ]
    texts = ["GET /first HTTP/1.1\r\nHost: api.example.test\r\n\r\n" + second for second in seconds]
    ports = [net.web().port for _ in texts]  # so that each refusal can be told from the others
    body = f"return list(map(exchange, {ports}, {texts}))"
    result = run(lab, body, *(f"api.example.test:{port}" for port in ports))
    assert ["403 Refused by the runner" in answer for answer in ok(result)] == [True] * len(texts)
    assert net.lines() == ["GET /first"] * len(texts) and result.denied
    assert {each["port"] for each in lab.record(result)["connections"] if each["verdict"] != "allowed"} == set(ports)


@natively
def test_the_webs_own_ports_carry_only_http_and_tls(lab, net, monkeypatch):
    from runner.gateway import dial

    connect = dial._connect
    monkeypatch.setattr(dial, "_connect", lambda addresses, _: connect(addresses, net.http.port))
    body = "return fails(get, 'http://api.example.test/'), fails(exchange, 80, 'SSH-2.0-client\\r\\n')"
    result = run(lab, body, "api.example.test")
    assert ok(result) == [None, "ECONNRESET"] and targets(result) == ["api.example.test"] and net.http.connections == 1
    assert targets(run(lab, body, "api.example.test:443")) == ["api.example.test:80"]


@pytest.mark.parametrize("tls", [False, True])
def test_methods_and_paths(lab, net, tls):
    port = (net.https if tls else net.http).port
    paths = ["/v1/a?to=../x", "/x/../v1/b", "/admin", "/v1/../admin", "/v1/%2e%2e/admin", "/v1/..%2fadmin", "/v10"]
    texts = [GET.format(path, "api.example.test") for path in paths]
    texts += [
        texts[0].replace("GET", "DELETE"),
        *(
            GET.format("/v1/a", f"api.example.test\r\n{name}: PUT")
            for name in ("X-HTTP-Method-Override", "x_http_method")
        ),
    ]
    rule = {"host": f"api.example.test:{port}", "methods": ["GET"], "paths": ["/v1/**"]}
    result = run(lab, f"return [exchange({port}, text, tls={tls})[9:12] for text in {texts}]", rule)
    assert ok(result) == ["200"] * 2 + ["403"] * 8 and net.lines() == ["GET /v1/a?to=../x", "GET /v1/b"]
    assert f"DELETE api.example.test:{port}/v1/a" in targets(result)


@natively
def test_a_host_with_rules_takes_nothing_but_http(lab, net):
    server = net.raw(echo)
    result = run(
        lab, f"exchange({server.port}, 'ping\\n')", {"host": f"api.example.test:{server.port}", "methods": "GET"}
    )
    assert code(result) == "domain_denied" and not server.connections


@natively
def test_tls_is_opened_only_where_a_rule_needs_it(lab, net):
    port = net.https.port
    body = f"""
        def issuer(host):
            connection = ssl.create_default_context().wrap_socket(socket.create_connection((host, {port})), server_hostname=host)
            return str(connection.getpeercert()['issuer'])
        return ['Skill Runner' in issuer(f'{{name}}.example.test') for name in ('api', 'other')]
    """
    rules = [{"host": f"api.example.test:{port}", "methods": "GET"}, f"other.example.test:{port}"]
    assert ok(run(lab, body, *rules)) == [True, False]


@pytest.mark.parametrize("flaw", ["authority", "name"])
def test_opened_tls_is_verified(lab, net, flaw, monkeypatch):
    def until_the_skill_has_left(*arguments, answer=Requests._answer):
        answer(*arguments)
        time.sleep(0.1)

    monkeypatch.setattr(Requests, "_answer", until_the_skill_has_left)
    server = net.web(trustme.CA()) if flaw == "authority" else net.web(net.authority, ["other.example.test"])
    place = f"api.example.test:{server.port}"
    result = run(lab, f"get('https://{place}/')", {"host": place, "methods": "GET"})
    assert "certificate is not valid" in result.data["error"] and not net.requests


@cold_only
@natively
def test_a_dry_run_sends_only_get_and_head(lab, net):
    raw, web = net.raw(echo), f"api.example.test:{net.https.port}"
    body = f"""
        sent = [fails(get, 'https://{web}/a', method) for method in ('GET', 'HEAD', 'POST')]
        return sent, fails(exchange, {raw.port}, 'ping\\n')
    """
    result = run(lab, body, web, f"api.example.test:{raw.port}", dry_run=True)
    assert ok(result) == [[None, None, "failed"], "ECONNRESET"] and net.lines() == ["GET /a", "HEAD /a"]
    held = [f"POST {web}/a", f"api.example.test:{raw.port}"]
    assert (
        sorted(result.denied, key=str) == [{"kind": "dry_run", "target": each} for each in held] and not raw.connections
    )


def test_a_server_that_speaks_first_and_a_half_close(lab, net):
    def talk(connection):
        connection.sendall(b"hello\n")
        connection.sendall(b"got %d" % len(connection.makefile("rb").read()))

    port = net.raw(talk).port
    body = f"""
        connection = socket.create_connection(('api.example.test', {port}))
        greeting = connection.recv(6)
        connection.sendall(bytes(3_000_000)), connection.shutdown(socket.SHUT_WR)
        return (greeting + connection.makefile('rb').read()).decode()
    """
    result = run(lab, body, f"api.example.test:{port}")
    assert ok(result) == "hello\ngot 3000000"
    counts = {"count": 1, "bytes_sent": 3_000_000, "bytes_received": 17}
    assert lab.record(result)["connections"] == [
        {"host": "api.example.test", "port": port, "verdict": "allowed", **counts}
    ]


def test_much_data_both_ways_at_once(lab, net):
    port = net.raw(echo).port
    body = f"""
        from concurrent.futures import ThreadPoolExecutor
        def round_trip(_):
            connection, data = socket.create_connection(('api.example.test', {port})), b'\\0' + os.urandom(8_000_000)
            pool.submit(lambda: (connection.sendall(data), connection.shutdown(socket.SHUT_WR)))
            return connection.makefile('rb').read() == data
        pool = ThreadPoolExecutor(8)
        return list(pool.map(round_trip, range(4)))
    """
    assert ok(run(lab, body, f"api.example.test:{port}")) == [True] * 4


def test_a_response_streams(lab, net):
    heard = threading.Event()

    def talk(connection):
        connection.recv(1000), connection.sendall(b"HTTP/1.1 200 OK\r\n\r\nfirst\n")
        connection.sendall(b"second\n" if heard.wait(20) else b"buffered\n")

    place = f"api.example.test:{net.raw(talk).port}"
    body = f"lines = urllib.request.urlopen('http://{place}/'); ctx.progress(lines.readline().decode()); return lines.read().decode()"
    assert ok(run(lab, body, place, progress=lambda line: line == "first" and heard.set())) == "second\n"


def test_a_skill_that_does_not_read_holds_the_server_back(lab, net):
    sent = []

    def flood(connection):
        for _ in range(200):
            connection.sendall(bytes(2**20)), sent.append(1)

    port = net.raw(flood).port
    ok(
        run(
            lab,
            f"held = socket.create_connection(('api.example.test', {port})); time.sleep(2)",
            f"api.example.test:{port}",
        )
    )
    assert 0 < len(sent) < 60


def test_what_is_sent_last_still_arrives(lab, net):
    got = []
    port = net.raw(lambda connection: got.append(hashlib.md5(connection.makefile("rb").read()).digest())).port
    ok(
        run(
            lab,
            f"socket.create_connection(('api.example.test', {port})).sendall(bytes(2_000_000))",
            f"api.example.test:{port}",
        )
    )
    assert eventually(lambda: got) == [hashlib.md5(bytes(2_000_000)).digest()]


def test_closed_connections_give_their_slots_back(lab, net):
    over = threading.Event()
    port = net.raw(lambda connection: (connection.sendall(b"."), over.wait(60))).port
    net.configure(network={"open_connections": 3})
    body = f"""
        connect = lambda: socket.create_connection(('api.example.test', {port}), params['patience'])
        held = [connect() for _ in range(params['held'])]
        for _ in range(8):
            with connect() as connection: connection.recv(1)
    """
    try:
        ok(run(lab, body, f"api.example.test:{port}", params={"held": 2, "patience": 20}))
        assert (
            "timed out" in run(lab, body, f"api.example.test:{port}", params={"held": 3, "patience": 1}).data["error"]
        )
    finally:
        over.set()


@pytest.mark.parametrize("limit", [{"connections": 3}, {"transfer": "1KB"}])
def test_connections_and_bytes_are_bounded(lab, net, limit):
    net.configure(network=limit)
    place = f"api.example.test:{net.http.port}"
    call = lab.callable(f"[get('http://{place}/') for _ in range(params['n'])]", f"domains: ['{place}']", HELPERS)
    assert call({"n": 2}).status == "success"
    result = call({"n": 20})
    assert code(result) == "domain_denied" and f"network.{next(iter(limit))}" in result.data["error"]


@natively
def test_the_operators_proxy_is_used(lab, net, monkeypatch):
    heads = []

    def proxy(connection):
        heads.append(connection.recv(1000).decode())
        connection.sendall(b"HTTP/1.1 200 OK\r\n\r\nhello from beyond")

    monkeypatch.setenv("HTTPS_PROXY", f"http://me:p%40ss@127.0.0.1:{net.raw(proxy).port}")
    body = "return socket.create_connection(('far.example.test', 25)).makefile().read(), str(os.environ)"
    greeting, env = ok(run(lab, body, "far.example.test:25"))
    assert greeting == "hello from beyond" and "PROXY" not in env
    assert heads[0].startswith("CONNECT far.example.test:25 HTTP/1.1\r\n") and "Basic bWU6cEBzcw==" in heads[0]
    net.zone["far.example.test."] = "127.0.0.1"
    assert code(run(lab, body, "far.example.test:25")) == "domain_denied" and len(heads) == 1


@natively
@pytest.mark.parametrize("port", [80, 443])
def test_naming_a_port_of_the_webs_does_not_make_it_raw(lab, net, monkeypatch, port):
    from runner.gateway import dial

    connect = dial._connect
    monkeypatch.setattr(dial, "_connect", lambda addresses, _: connect(addresses, net.http.port))
    body = f"""
        for host in ('api.example.test', 'other.example.test'):
            connection = socket.create_connection(('api.example.test', {port}))
            connection.sendall(b'GE'), time.sleep(0.5), connection.sendall({GET!r}.format('/', host)[2:].encode())
            connection.makefile().read()
    """
    result = run(lab, body, f"api.example.test:{port}")
    assert [request["headers"]["Host"] for request in net.requests] == ["api.example.test"]
    assert targets(result) == ["other.example.test"]


@pytest.mark.parametrize("dry_run", [False, case(cold_only, True)])
def test_a_body_that_the_server_ignores_is_no_second_request(lab, net, dry_run):
    hidden, port = GET.format("/hidden", "api.example.test").replace("GET", "DELETE"), net.http.port
    text = f"GET /unread HTTP/1.1\r\nHost: api.example.test\r\nContent-Length: {len(hidden)}\r\n\r\n{hidden}"
    body = f"""
        connection = socket.create_connection(('api.example.test', {port}))
        connection.sendall({text!r}.encode()), time.sleep(0.5)
        return connection.recv(12).decode()
    """
    rule = {"host": f"api.example.test:{port}"} | ({} if dry_run else {"methods": "GET"})
    assert ok(run(lab, body, rule, dry_run=dry_run)) == "HTTP/1.1 200" and net.lines() == ["GET /unread"]


@natively
@pytest.mark.parametrize("header", ["Content-Length: 2", "Content-Length: 2\r\nConnection: keep-alive", "Server: old"])
def test_a_client_that_keeps_alive_and_a_server_that_does_not(lab, net, header):
    answer = f"HTTP/1.0 200 OK\r\n{header}\r\n\r\nok".encode()
    port = net.raw(lambda connection: (connection.recv(1000), connection.sendall(answer))).port
    body = f"""
        client = http.client.HTTPConnection('api.example.test', {port})
        return [client.request('GET', '/') or client.getresponse().read().decode() for _ in range(3)]
    """
    assert ok(run(lab, body, f"api.example.test:{port}")) == ["ok"] * 3


@natively
@pytest.mark.parametrize("tls", [False, True])
def test_uploads_one_after_another(lab, net, tls):
    port = (net.https if tls else net.http).port
    body = f"""
        client = http.client.HTTP{"S" * tls}Connection('api.example.test', {port})
        for size, headers in [(0, {{}}), (3, {{'Expect': '100-continue'}}), (2_000_000, {{}}), (1, {{}})]:
            client.request('POST', '/', bytes(size), headers), client.getresponse().read()
    """
    ok(run(lab, body, {"host": f"api.example.test:{port}"} | ({"methods": "POST"} if tls else {})))
    assert [len(request["body"]) for request in net.requests] == [0, 3, 2_000_000, 1]
    assert tls or net.http.connections == 1


@natively
def test_a_response_may_begin_before_the_request_has_ended(lab, net):
    def talk(connection):
        connection.recv(1000), connection.sendall(b"HTTP/1.1 200 OK\r\n\r\nearly")
        connection.sendall(b"".join(iter(connection.makefile("rb").readline, b"0\r\n")))

    port = net.raw(talk).port
    body = f"""
        client = http.client.HTTPConnection('api.example.test', {port}, timeout=10)
        client.putrequest('POST', '/'), client.putheader('Transfer-Encoding', 'chunked'), client.endheaders()
        connection, response = client.sock.dup(), client.getresponse()
        early = response.read(5)
        connection.sendall(b'4\\r\\nlate\\r\\n0\\r\\n\\r\\n')
        return (early + response.read()).decode()
    """
    assert ok(run(lab, body, f"api.example.test:{port}")) == "early4\r\nlate\r\n"


@natively
@pytest.mark.parametrize(("chunk", "talk", "status"), [("nonsense\r\n", "listens", "403"), ("", "hangs up", "502")])
def test_an_upload_that_goes_wrong_at_either_end(lab, net, chunk, talk, status):
    port = net.raw(lambda connection: connection.makefile("rb").read(None if talk == "listens" else 1)).port
    text = f"POST / HTTP/1.1\r\nHost: api.example.test\r\nTransfer-Encoding: chunked\r\n\r\n{chunk}"
    assert ok(run(lab, f"return exchange({port}, {text!r})[9:12]", f"api.example.test:{port}")) == status
    eventually(lambda: not any(thread.name in ("skill-upload", "skill-connection") for thread in threading.enumerate()))


@natively
def test_a_websocket_works_unless_requests_are_checked(lab, net):
    upgrade = "Connection: Upgrade\r\nUpgrade: websocket\r\n\r\n"

    def talk(connection):
        connection.recv(1000), connection.sendall(f"HTTP/1.1 101 OK\r\n{upgrade}hello ".encode())
        connection.sendall(connection.recv(4))

    place = f"api.example.test:{(port := net.raw(talk).port)}"
    text = f"GET / HTTP/1.1\r\nHost: api.example.test\r\n{upgrade}ping"
    assert ok(run(lab, f"return exchange({port}, {text!r})", place)).endswith("hello ping")
    result = run(lab, f"return exchange({port}, {text!r})", {"host": place, "methods": "GET"})
    assert "WebSocket" in ok(result) and targets(result) == [f"GET {place}/"]


def test_more_names_than_a_call_may_have(lab, net):
    port = net.http.port
    body = f"""
        get('http://a.b.cdn.example.test:{port}/')
        found = [fails(socket.gethostbyname, f'{{n}}.cdn.example.test') for n in range(300)]
        return found.count(None), fails(get, 'http://a.b.cdn.example.test:{port}/')
    """
    rules = [f"*.cdn.example.test:{each}" for each in (port, *range(1, 20))]
    count, problem = ok(run(lab, body, *rules))
    assert 10 < count < 256 and problem is None


def test_a_slow_server_still_gets_what_was_sent_last(lab, net):
    got = []

    def sip(connection):
        size = 0
        while data := connection.recv(2**17):
            size += len(data)
            threading.Event().wait(0.06)
        got.append(size)

    place = ("api.example.test", net.raw(sip).port)
    ok(run(lab, f"socket.create_connection({place}).sendall(bytes(9_000_000))", "{}:{}".format(*place)))
    assert eventually(lambda: got) == [9_000_000]
