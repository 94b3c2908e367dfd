import json
import socket

import pytest

from tests.support.lab import Lab
from tests.support.servers import HOSTS, Servers


@pytest.fixture
def lab(engine, sandbox_start, tmp_path):
    with Lab(tmp_path, engine, sandbox_start) as made:
        yield made
    assert made.had_its_start, (
        f"No call had a {sandbox_start} sandbox. If none can have, say so with the mark `starts`."
    )


@pytest.fixture
def servers(lab, monkeypatch):
    """Web servers under pinned names. The gateway's resolver knows only `servers.zone`, and it can dial only loopback."""
    with Servers(lab.folder) as made:
        resolve, made.asked, made.zone = socket.getaddrinfo, [], {}

        def resolver(host, port, *rest, **options):
            if host != "127.0.0.1":
                made.asked.append(host)
                if host not in made.zone:
                    raise socket.gaierror(socket.EAI_NONAME, "not in the test's zone")
                return [(socket.AF_INET, socket.SOCK_STREAM, 6, "", (made.zone[host], port or 0))]
            return resolve(host, port, *rest, **options)

        def configure(**more):
            lab.configure(json.dumps({"hosts": dict.fromkeys(HOSTS, "127.0.0.1"), **more}))

        def trust():
            monkeypatch.setenv("SSL_CERT_FILE", str(made.roots)), monkeypatch.setattr(socket, "getaddrinfo", resolver)
            for name in ("https_proxy", "HTTPS_PROXY", "no_proxy", "NO_PROXY"):
                monkeypatch.delenv(name, raising=False)

        made.configure, made.trust = configure, trust
        configure()
        yield made


@pytest.fixture
def net(servers):
    """The same, for a skill that has nothing to install."""
    servers.trust()
    return servers
