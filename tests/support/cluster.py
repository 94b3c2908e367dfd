"""The operator's side of the test cluster."""

import json
import os
import subprocess
from pathlib import Path

from tests.support.lab import REPOSITORY, eventually, on_the_test_cluster, write


def _output(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


def _admin():
    return Path(os.environ["TEST_CLUSTER"], "kubeconfig")


def kubectl(*words, **options):
    return _output("kubectl", "--kubeconfig", _admin(), *words, **options)


def on_the_node(*command, **options):
    return _output(REPOSITORY / ".ci/kubernetes-cluster", "enter", os.environ["TEST_CLUSTER"], *command, **options)


def pull_ahead(lab, skill):
    """For a large image, whose unpacking would else count against the time that a pod has to start."""
    if lab.engine == "kubernetes":
        registry = on_the_test_cluster({})["docker"]["registry"]
        [built] = json.loads(lab.cli("build", skill, "--json", "--push", registry, timeout=None).stdout)
        on_the_node("ctr", "--namespace", "k8s.io", "images", "pull", "--plain-http", built["image"])


class Namespace:
    def __enter__(self):
        self.name = f"test-{os.urandom(4).hex()}"
        kubectl("create", "namespace", self.name)
        eventually(lambda: self.kubectl("get", "serviceaccounts", "-o", "name"))
        return self

    def __exit__(self, *_):
        self.kubectl("delete", "deployments,pods", "--all", "--wait=false")

    def kubectl(self, *words, **options):
        return kubectl("--namespace", self.name, *words, **options)

    def apply(self, document):
        """Under the namespace's own name."""
        self.kubectl("apply", "-f", "-", input=json.dumps(document | {"metadata": {"name": self.name}}))

    def pods(self):
        return json.loads(self.kubectl("get", "pods", "-o", "json"))["items"]

    def login(self, account, folder):
        """A kubeconfig for one of its service accounts."""
        config = json.loads(_admin().read_text())
        config["users"][0]["user"] = {"token": self.kubectl("create", "token", account).strip()}
        return write(folder / "kubeconfig", json.dumps(config))
