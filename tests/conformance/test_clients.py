"""Clients as they come, with no proxy setting: each reaches an allowed host and no other."""

import json
import subprocess

from tests.support.cluster import pull_ahead
from tests.support.lab import ok, write
from tests.support.servers import echo

NEEDS = "needs: {packages: [requests, httpx, aiohttp], programs: [curl, git, node], apt: [curl, git, nodejs]}"
CLIENTS = """
    import asyncio, urllib.request, aiohttp, httpx, requests

    async def with_aiohttp(url):
        async with aiohttp.ClientSession() as session, session.get(url) as response:
            return await response.text()

    def with_git(url):
        program('git', 'clone', url + 'files/repository/.git', '/tmp/clone')
        return Path('/tmp/clone/note').read_text()

    def program(*words):
        return subprocess.run(words, check=True, capture_output=True, text=True).stdout

    CLIENTS = {
        'urllib': lambda url: urllib.request.urlopen(url).read().decode(),
        'requests': lambda url: requests.get(url).text,
        'httpx': lambda url: httpx.get(url).text,
        'aiohttp': lambda url: asyncio.run(with_aiohttp(url)),
        'curl': lambda url: program('curl', '--fail', url),
        'git': with_git,
        'node': lambda url: program('node', '-e', 'fetch(process.argv[1]).then(r => r.text()).then(console.log)', url),
    }

    def attempt(client, url):
        subprocess.run(['rm', '-rf', '/tmp/clone'])
        try:
            return client(url)
        except Exception:
            return None
"""


def test_each_client(lab, servers):
    """Over HTTP, over TLS that passes through, and over TLS that the gateway opens."""
    repository = write(lab.folder / "files/repository/note", "api.example.test").parent
    git = "git init -q && git add . && git -c user.name=test -c user.email=test@example.test commit -qm note"
    subprocess.run(f"{git} && git update-server-info", shell=True, cwd=repository, check=True)
    ways = [("http", servers.http.port), ("https", servers.https.port), ("https", servers.web(servers.authority).port)]
    plain, closed, opened = places = [f"api.example.test:{port}" for _, port in ways]
    policy = {"domains": [plain, closed, {"host": opened, "methods": ["GET"]}], "limits": {"timeout": "2m"}}
    body = "return {name: [attempt(client, url) for url in params['urls']] for name, client in CLIENTS.items()}"
    name = lab.function(body, json.dumps(policy), CLIENTS, {"skill.yaml": NEEDS})
    pull_ahead(lab, name)
    lab.runner.warm(name)  # installs, while the host's own certificates are still the trusted ones
    servers.trust()

    urls = [f"{scheme}://{host}.example.test:{port}/" for scheme, port in ways for host in ("api", "other")]
    result = lab.runner.run(name, {"urls": urls})

    reached = {name: ["api.example.test" in (text or "") for text in texts] for name, texts in ok(result).items()}
    assert reached == {
        name: [True, False] * 3 for name in ("urllib", "requests", "httpx", "aiohttp", "curl", "git", "node")
    }
    assert {request["headers"]["Host"] for request in servers.requests} == set(places)
    assert result.denied == [{"kind": "domain", "target": "other.example.test"}]


def test_a_raw_client(lab, net):
    port, other_port = net.raw(echo).port, (other := net.raw(echo)).port
    body = f"""
        connection = socket.create_connection(('api.example.test', {port}))
        connection.sendall(b'PING')
        others = [('other.example.test', {port}), ('api.example.test', {other_port}), ('127.0.0.1', {port})]
        return connection.recv(9).decode(), [bool(fails(socket.create_connection, other)) for other in others]
    """
    assert ok(lab.run(body, f"domains: ['api.example.test:{port}']")) == ["PING", [True] * 3] and not other.connections
