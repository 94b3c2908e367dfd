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
from tests.support.lab import REPOSITORY, Lab, eventually, on_the_test_cluster, write
from tests.support.programs import required

PYTHON = "/opt/python/bin/python{}.{}".format(*sys.version_info)


def valkey_in(image):
    prefix = Path(required("valkey-server")).parents[1]
    container = {"name": "valkey", "image": image, "command": ["/opt/valkey/bin/valkey-server"]}
    container["volumeMounts"] = [{"name": "program", "mountPath": "/opt/valkey", "readOnly": True}]
    pod = {"containers": [container], "volumes": [{"name": "program", "hostPath": {"path": str(prefix)}}]}
    named = {"name": "valkey", "namespace": "skill-runner"}
    return {"apiVersion": "apps/v1", "kind": "StatefulSet", "metadata": named, "spec": {"template": {"spec": pod}}}


def volume(lab):
    """The cluster has no storage class to make one."""
    (data := lab.folder / "valkey").mkdir()
    os.chown(data, 65532, 65532)
    spec = {"capacity": {"storage": "4Gi"}, "accessModes": ["ReadWriteOnce"], "hostPath": {"path": str(data)}}
    made = {"apiVersion": "v1", "kind": "PersistentVolume", "metadata": {"name": "valkey"}, "spec": spec}
    return write(lab.folder / "overlay/volume.yaml", json.dumps(made)).name


def ours(*words):
    return kubectl("-n", "skill-runner", *words)


def start_the_replicas():
    """The cluster has no DNS, so they are told where the Service leads. Returns their addresses."""
    ours("rollout", "status", "statefulset/valkey", "--timeout=5m")
    slices = ("endpointslices", "-l", "kubernetes.io/service-name=valkey")
    address = eventually(lambda: ours("get", *slices, "-o", "jsonpath={.items[*].endpoints[*].addresses[*]}"))
    spec = {"replicas": 2, "template": {"spec": {"hostAliases": [{"ip": address, "hostnames": ["valkey"]}]}}}
    ours("patch", "deployment/skill-runner", "--patch", json.dumps({"spec": spec}))
    ours("rollout", "status", "deployment/skill-runner", "--timeout=5m")
    return ours("get", "pods", "-l", "app=skill-runner", "-o", "jsonpath={.items[*].status.podIP}").split()


def overlay(lab, image, token):
    """In place of the server's own image, this checkout and its Python are mounted into `image`, as is Valkey."""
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
        "command": [PYTHON, "-m", "runner"],
        "env": [{"name": name, "value": value} for name, value in env.items()],
        "volumeMounts": [{"name": Path(place).name, "mountPath": place, "readOnly": True} for place in places],
    }
    volumes = [{"name": Path(place).name, "hostPath": {"path": str(source)}} for place, source in places.items()]
    named = {"name": "skill-runner", "namespace": "skill-runner"}
    pod = {"spec": {"containers": [server], "volumes": volumes}}
    level = {"name": "skill-runner", "labels": {"pod-security.kubernetes.io/enforce": "privileged"}}
    patches = [
        {"apiVersion": "apps/v1", "kind": "Deployment", "metadata": named, "spec": {"replicas": 0, "template": pod}},
        valkey_in(image),
        {"apiVersion": "v1", "kind": "Namespace", "metadata": level},
    ]
    kustomization = {
        "resources": ["../base", volume(lab)],
        "patches": [{"patch": yaml.safe_dump(patch)} for patch in patches],
        "secretGenerator": [named | {"literals": [f"AGENT_TOKEN={token}", f"REDIS_PASSWORD={os.urandom(32).hex()}"]}],
    }
    return write(lab.folder / "overlay/kustomization.yaml", json.dumps(kustomization)).parent


def test_each_replica_serves_calls_with_few_rights_and_together_they_act_once(cluster, tmp_path):
    lab, token = Lab(tmp_path, "kubernetes"), os.urandom(32).hex()
    body, policy = "Path('b').write_text(Path('a').read_text().upper())", "{read: [a], write: [b]}"
    actions = {"copy": {"function": "main:run"}, "wipe": {"function": "main:run", "effect": "destructive"}}
    name = lab.function(body, policy, files={"skill.yaml": json.dumps({"actions": actions})})
    [built] = json.loads(
        lab.cli("build", name, "--json", "--push", on_the_test_cluster({})["docker"]["registry"]).stdout
    )

    def ask(address, path, *more):
        words = ["--silent", "--show-error", "--noproxy", "*", "--oauth2-bearer", token, *more]
        return on_the_node("curl", *words, f"http://{address}:8080{path}")

    def call(replica, action, **more):
        asked = {"skill": name, "action": action, "files": {"a": {"text": "penguin"}}, **more}
        return json.loads(ask(replica, "/v1/calls", "--json", json.dumps(asked)))

    kubectl("apply", "-k", overlay(lab, built["image"], token))
    try:
        first, second = start_the_replicas()
        for replica, other in ((first, second), (second, first)):
            result = call(replica, "copy")
            assert (result["status"], result["meta"].get("engine")) == ("success", "kubernetes"), result
            produced = f"/v1/calls/{result['meta']['trace_id']}/files/b"
            assert ask(replica, produced) == "PENGUIN" and "not_found" in ask(other, produced)

        question = call(first, "wipe", idempotency_key="k")["data"]["confirmation_id"]
        runner = (PYTHON, "-m", "runner", "--config", "/etc/skill-runner/config.yaml")
        ours("exec", "deployment/skill-runner", "--", *runner, "confirm", question, "--yes")
        done, again = (call(replica, "wipe", idempotency_key="k") for replica in (second, first))
        assert done["status"] == "success" and again["meta"]["trace_id"] == done["meta"]["trace_id"], (done, again)
        assert done["meta"]["trace_id"].encode() in b"".join(map(Path.read_bytes, lab.folder.glob("valkey/*/*.aof")))
    finally:
        ours("delete", "deployment/skill-runner", "statefulset/valkey", "--wait=false")

    account = "--as=system:serviceaccount:skill-runner:skill-runner"
    for namespace, what in (("skill-sandboxes", "secrets"), ("skill-runner", "secrets"), ("skill-runner", "pods")):
        with pytest.raises(AssertionError, match="Forbidden"):
            kubectl(account, "-n", namespace, "get", what)
