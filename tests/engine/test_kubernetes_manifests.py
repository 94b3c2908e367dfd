"""deploy/kubernetes, applied to a real cluster."""

import json
import os
import shutil
import sys
import sysconfig
from pathlib import Path

import pytest
import yaml

from tests.support.cluster import kubectl, on_the_node
from tests.support.lab import REPOSITORY, Lab, on_the_test_cluster, write


def overlay(lab, image, token):
    """In place of the server's own image, this checkout and its Python are mounted into `image`."""
    base = shutil.copytree(REPOSITORY / "deploy/kubernetes", lab.folder / "base")
    settings = yaml.safe_load((base / "config.yaml").read_text()) | {"docker": {}}
    write(base / "config.yaml", json.dumps(on_the_test_cluster(settings)))
    places = {
        "/opt/python": sys.base_prefix,
        "/opt/packages": sysconfig.get_path("purelib"),
        "/opt/checkout": REPOSITORY,
        "/skills": lab.skills,
    }
    env = {"PYTHONPATH": "/opt/checkout:/opt/packages", "LD_LIBRARY_PATH": "/opt/python/lib"}
    server = {
        "name": "server",
        "image": image,
        "command": ["/opt/python/bin/python{}.{}".format(*sys.version_info), "-m", "runner"],
        "env": [{"name": name, "value": value} for name, value in env.items()],
        "volumeMounts": [{"name": Path(place).name, "mountPath": place, "readOnly": True} for place in places],
    }
    volumes = [{"name": Path(place).name, "hostPath": {"path": str(source)}} for place, source in places.items()]
    named = {"name": "skill-runner", "namespace": "skill-runner"}
    pod = {"spec": {"containers": [server], "volumes": volumes}}
    level = {"name": "skill-runner", "labels": {"pod-security.kubernetes.io/enforce": "privileged"}}
    patches = [
        {"apiVersion": "apps/v1", "kind": "Deployment", "metadata": named, "spec": {"template": pod}},
        {"apiVersion": "v1", "kind": "Namespace", "metadata": level},
    ]
    kustomization = {
        "resources": ["../base"],
        "patches": [{"patch": yaml.safe_dump(patch)} for patch in patches],
        "secretGenerator": [named | {"literals": [f"AGENT_TOKEN={token}"]}],
    }
    return write(lab.folder / "overlay/kustomization.yaml", json.dumps(kustomization)).parent


def test_each_replica_serves_calls_with_few_rights(cluster, tmp_path):
    lab, token = Lab(tmp_path, "kubernetes"), os.urandom(32).hex()
    name = lab.function("Path('b').write_text(Path('a').read_text().upper())", "{read: [a], write: [b]}")
    [built] = json.loads(
        lab.cli("build", name, "--json", "--push", on_the_test_cluster({})["docker"]["registry"]).stdout
    )

    def ask(address, path, *more):
        words = ["--silent", "--show-error", "--noproxy", "*", "--oauth2-bearer", token, *more]
        return on_the_node("curl", *words, f"http://{address}:8080{path}")

    kubectl("apply", "-k", overlay(lab, built["image"], token))
    try:
        kubectl("-n", "skill-runner", "rollout", "status", "deployment/skill-runner", "--timeout=5m")
        first, second = kubectl("-n", "skill-runner", "get", "pods", "-o", "jsonpath={.items[*].status.podIP}").split()
        for replica, other in ((first, second), (second, first)):
            call = json.dumps({"skill": name, "files": {"a": {"text": "penguin"}}})
            result = json.loads(ask(replica, "/v1/calls", "--json", call))
            assert (result["status"], result["meta"].get("engine")) == ("success", "kubernetes"), result
            produced = f"/v1/calls/{result['meta']['trace_id']}/files/b"
            assert ask(replica, produced) == "PENGUIN" and "not_found" in ask(other, produced)
    finally:
        kubectl("-n", "skill-runner", "delete", "deployment/skill-runner", "--wait=false")

    account = "--as=system:serviceaccount:skill-runner:skill-runner"
    for namespace, what in (("skill-sandboxes", "secrets"), ("skill-runner", "secrets"), ("skill-runner", "pods")):
        with pytest.raises(AssertionError, match="Forbidden"):
            kubectl(account, "-n", namespace, "get", what)
