"""Which cluster, user and namespace a kubeconfig stands for, as a server on loopback sees it."""

import json
import os
import threading
from contextlib import closing
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from runner import Failure
from runner.config.model import KubernetesSettings
from runner.engine.kubernetes.cluster import Cluster
from tests.support.lab import write


class Echo(BaseHTTPRequestHandler):
    def do_GET(self):
        body = json.dumps({"namespace": self.path.split("/")[4], "login": self.headers["Authorization"]}).encode()
        self.send_response(200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


@pytest.fixture
def ask(tmp_path, monkeypatch):
    """Takes `kubernetes.context`, and for each file of KUBECONFIG its current-context, if it has one."""

    def ask(context, *currents):
        write(tmp_path / "token", "of-a")
        common = {
            "clusters": [{"name": "here", "cluster": {"server": f"http://127.0.0.1:{server.server_port}"}}],
            "users": [{"name": "a", "user": {"tokenFile": "token"}}, {"name": "b", "user": {"token": "of-b"}}],
            "contexts": [
                {"name": "a", "context": {"cluster": "here", "user": "a", "namespace": "skills"}},
                {"name": "b", "context": {"cluster": "here", "user": "b"}},
            ],
        }
        contents = [common if current is None else common | {"current-context": current} for current in currents]
        files = [str(write(tmp_path / f"{n}.yaml", json.dumps(each))) for n, each in enumerate(contents)]
        monkeypatch.setenv("KUBECONFIG", os.pathsep.join([*files, str(tmp_path / "absent")]))
        with closing(Cluster(KubernetesSettings(context))) as cluster:
            return cluster.read("pod")

    with ThreadingHTTPServer(("127.0.0.1", 0), Echo) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield ask
        server.shutdown()


@pytest.mark.parametrize("current", [None, "", "removed", "b"])
def test_a_named_context_needs_no_current_one(ask, current):
    assert ask("a", current) == {"namespace": "skills", "login": "Bearer of-a"}


@pytest.mark.parametrize("currents", [["b"], ["b", "a"], ["b", ""], [None, "", "b"]])
def test_the_first_file_with_a_current_context_decides(ask, currents):
    assert ask(None, *currents) == {"namespace": "default", "login": "Bearer of-b"}


@pytest.mark.parametrize(
    "context, currents, why", [(None, [None], "current-context"), ("c", ["a"], "name c"), ("a", [], "no kubeconfig")]
)
def test_no_context_is_guessed(ask, context, currents, why):
    with pytest.raises(Failure, match=why) as raised:
        ask(context, *currents)
    assert raised.value.code == "engine_unavailable"
