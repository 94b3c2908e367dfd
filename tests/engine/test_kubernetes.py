"""What is particular to the Kubernetes engine, on a real cluster. Each test has a namespace of its own."""

import json
import os
import shutil
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import pytest

from tests.support.cluster import Namespace, kubectl, on_the_node, pull_ahead
from tests.support.lab import REPOSITORY, Lab, code, eventually, ok

WAITS = "ctx.progress('started'); Path('a').touch(); time.sleep(params.get('seconds', 0)); return 1"


@pytest.fixture
def space(cluster):
    with Namespace() as made:
        yield made


@pytest.fixture
def lab(space, tmp_path):
    with Lab(tmp_path, "kubernetes") as made:

        def use(more=None, **settings):
            made.configure(json.dumps({"kubernetes": {"namespace": space.name, **settings}, **(more or {})}))

        made.use = use
        use()
        yield made


@pytest.fixture
def waiter(lab):
    """The same skill in each test, so that its image is built once."""
    return lab.function(WAITS, "{write: [a], limits: {timeout: 5m}}")


@contextmanager
def running(lab, name):
    started, cancel = threading.Event(), threading.Event()
    with ThreadPoolExecutor() as pool:
        hear = lambda line: line == "started" and started.set()  # noqa: E731
        call = pool.submit(lab.runner.run, name, {"seconds": 240}, progress=hear, cancel=cancel)
        try:
            eventually(lambda: started.is_set() or call.done(), 300)
            assert started.is_set(), call.result().data
            yield call
        finally:
            cancel.set()


def refused(result, *words):
    assert result.status == "error" and all(each in json.dumps(result.data) for each in words), result.data
    return result.data["code"], result.data["retryable"]


def test_data_report_on_the_penguins(lab):
    shutil.copy(REPOSITORY / "skills/data-report/examples/penguins.csv", lab.workspace)
    pull_ahead(lab, skill := REPOSITORY / "skills/data-report")
    result = lab.runner.run(skill, {"file": "penguins.csv"})
    assert (ok(result)["rows"], result.meta["engine"]) == (344, "kubernetes")
    assert "<img" in (lab.workspace / "report.html").read_text()


def test_a_pod_is_confined_and_tells_nothing(lab, space, monkeypatch):
    monkeypatch.setenv("THE_TOKEN", "hush-secret")
    space.apply({"apiVersion": "node.k8s.io/v1", "kind": "RuntimeClass", "handler": "runc"})
    secret = {"env": "THE_TOKEN", "expose": True, "skills": [str(lab.skills)]}
    chosen = {"runtime_class": space.name, "node_selector": {"kubernetes.io/os": "linux"}, "pull_secret": "login"}
    lab.use({"secrets": {"TOKEN": secret}, "reuse": "fork"}, **chosen)
    body = """
        said = params['word'] + os.environ['TOKEN']
        print(said), print(said, file=sys.stderr)
        logs = [line.split()[1] for line in open('/proc/mounts') if 'termination' in line]
        return said, [fails(open, log, 'w') for log in logs], [name for _, name in socket.if_nameindex()]
    """
    result = lab.run(body, "{secrets: [TOKEN], limits: {memory: 100MB}}", {"word": "hush-parameter"})
    said, termination_logs, interfaces = ok(result)
    assert said.startswith("hush-parameter") and termination_logs == ["EACCES"] and "eth0" not in interfaces

    [pod] = space.pods()
    assert "hush" not in json.dumps(pod)
    assert space.kubectl("logs", "--all-containers", pod["metadata"]["name"]) == ""
    spec = pod["spec"]
    assert (spec["runtimeClassName"], spec["imagePullSecrets"]) == (space.name, [{"name": "login"}])
    assert spec["containers"][0]["resources"]["requests"]["memory"] == str(100 * 2**20)
    assert all("emptyDir" in volume for volume in spec["volumes"])
    assert spec["initContainers"][0]["securityContext"]["capabilities"] == {"add": ["NET_ADMIN"], "drop": ["ALL"]}
    lab.runner.close()
    assert not space.pods()


def test_a_deleted_pod(lab, space, waiter):
    with running(lab, waiter) as call:
        space.kubectl("delete", "pods", "--all", "--wait=false")
        assert refused(call.result(), "was deleted") == ("engine_unavailable", True)
    assert not (lab.workspace / "a").exists()


def test_an_evicted_pod(lab, space, waiter):
    with running(lab, waiter) as call:
        name = space.pods()[0]["metadata"]["name"]
        eviction = {"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": name}}
        path = f"/api/v1/namespaces/{space.name}/pods/{name}/eviction"
        kubectl("create", "--raw", path, "-f", "-", input=json.dumps(eviction))
        assert refused(call.result(), "evicted") == ("engine_unavailable", True)


def test_a_spare_that_was_deleted_is_replaced(lab, space, waiter):
    lab.runner.warm(waiter)
    mark = space.pods()[0]["status"]["containerStatuses"][1]["containerID"].rpartition("/")[2]
    space.kubectl("delete", "pods", "--all")
    eventually(lambda: mark not in on_the_node("ctr", "-n", "k8s.io", "containers", "list", "-q"), 120)
    assert ok(lab.runner.run(waiter)) == 1


def test_an_image_that_nobody_pushed(lab, monkeypatch):
    monkeypatch.setenv("DOCKER_HOST", f"unix://{lab.folder}/none.sock")
    result = lab.runner.run(lab.function(f"return '{os.urandom(8).hex()}'"))
    assert refused(result, "cannot pull", "runner build --push") == ("engine_unavailable", False)


def test_a_pushed_image_needs_no_docker(lab, monkeypatch):
    name = lab.function("return 'pushed'")
    registry = Path(os.environ["TEST_CLUSTER"], "registry").read_text().strip()
    assert lab.cli("build", name, "--push", registry).returncode == 0
    monkeypatch.setenv("DOCKER_HOST", f"unix://{lab.folder}/none.sock")
    assert ok(lab.runner.run(name)) == "pushed"


def test_an_exhausted_quota(lab, space, waiter):
    space.apply({"apiVersion": "v1", "kind": "ResourceQuota", "spec": {"hard": {"pods": "0"}}})
    eventually(lambda: '"used"' in space.kubectl("get", "resourcequota", "-o", "json"))
    assert refused(lab.runner.run(waiter), "quota", space.name) == ("busy", True)


def test_a_pod_that_no_node_takes(lab, space, waiter):
    lab.use(node_selector={"pool": "none"}, start_timeout="3s")
    assert refused(lab.runner.run(waiter), "No node took", "selector") == ("engine_unavailable", True)
    lab.runner.close()
    assert not space.pods()


def test_a_runtime_class_that_does_not_exist(lab, waiter):
    lab.use(runtime_class="absent")
    assert refused(lab.runner.run(waiter), "RuntimeClass", "absent") == ("engine_unavailable", False)


def test_an_account_without_rights(lab, space, waiter, monkeypatch):
    monkeypatch.setenv("KUBECONFIG", str(space.login("default", lab.folder)))
    assert refused(lab.runner.run(waiter), "cannot create resource") == ("engine_unavailable", False)


def test_an_api_server_that_throttles(lab, space, waiter, monkeypatch):
    """The account gets one request at a time, which a slow upload takes up."""
    flow_control = {"apiVersion": "flowcontrol.apiserver.k8s.io/v1"}
    limited = {"nominalConcurrencyShares": 0, "borrowingLimitPercent": 0, "limitResponse": {"type": "Reject"}}
    space.apply(flow_control | {"kind": "PriorityLevelConfiguration", "spec": {"type": "Limited", "limited": limited}})
    rule = {
        "subjects": [{"kind": "ServiceAccount", "serviceAccount": {"name": "default", "namespace": space.name}}],
        "resourceRules": [{"verbs": ["*"], "apiGroups": ["*"], "resources": ["*"], "namespaces": ["*"]}],
    }
    schema = {"priorityLevelConfiguration": {"name": space.name}, "matchingPrecedence": 100, "rules": [rule]}
    space.apply(flow_control | {"kind": "FlowSchema", "spec": schema})
    space.kubectl(
        "create", "rolebinding", "all", "--clusterrole=cluster-admin", f"--serviceaccount={space.name}:default"
    )
    space.kubectl("wait", f"flowschema/{space.name}", "--for=condition=Dangling=False")
    lab.runner.warm(waiter)  # so that the image is there
    lab.use()
    monkeypatch.setenv("KUBECONFIG", str(space.login("default", lab.folder)))
    upload = ["kubectl", "create", "--raw", f"/api/v1/namespaces/{space.name}/configmaps", "-f", "-"]
    with subprocess.Popen(upload, stdin=subprocess.PIPE, stderr=subprocess.DEVNULL) as slow:
        slow.stdin.write(b" " * 2**20), slow.stdin.flush()
        assert refused(lab.runner.run(waiter), "throttling") == ("busy", True)
    assert ok(lab.runner.run(waiter)) == 1


def test_pods_end_with_their_runner_and_the_next_removes_them(lab, space, waiter):
    command = lab.command("exec", waiter, "--params", '{"seconds": 240}')
    with subprocess.Popen(command, cwd=lab.workspace, stderr=subprocess.PIPE, text=True) as runner:
        assert any("started" in line for line in runner.stderr)
        runner.kill()
    eventually(lambda: [pod["status"]["phase"] for pod in space.pods()] == ["Succeeded"], 120)
    assert lab.cli("exec", waiter).returncode == 0 and not space.pods()


def test_pod_security_that_forbids_the_init_container(lab, space, waiter):
    assert lab.cli("doctor", "--engine", "kubernetes").returncode == 0
    kubectl("label", "namespace", space.name, "pod-security.kubernetes.io/enforce=restricted")
    assert refused(lab.runner.run(waiter), "PodSecurity", "network: policy") == ("engine_unavailable", False)
    assert lab.cli("doctor", "--engine", "kubernetes").returncode == 1


def test_a_network_policy_counts_only_once_it_holds(lab, space, waiter):
    kubectl("label", "namespace", space.name, "pod-security.kubernetes.io/enforce=restricted")
    space.kubectl("apply", "-f", REPOSITORY / "deploy/kubernetes/network-policy.yaml")
    lab.use(network="policy")
    assert refused(lab.runner.run(waiter), "reached the runner's listener") == ("engine_unavailable", False)

    # This cluster's plugin ignores the policy, so the node is told to drop the traffic.
    [listener] = eventually(lambda: len(pods := space.pods()) == 1 and pods)
    on_the_node("ip", "rule", "add", "to", listener["status"]["podIP"], "blackhole")
    assert ok(lab.runner.run(waiter)) == 1


@pytest.mark.disruptive
def test_an_api_server_that_restarts(lab, waiter):
    with running(lab, waiter) as call:
        on_the_node("sh", "-c", "kill -KILL $(cat /run/api.pid)")
        assert refused(call.result(), "API server") == ("engine_unavailable", True)

    def works_again():
        result = lab.runner.run(waiter)
        assert result.status == "success" or result.data["retryable"], result.data
        return result.status == "success"

    eventually(works_again, 300)


@pytest.mark.parametrize(
    ("settings", "words"),
    [({}, "docker.registry"), ({"docker": {"registry": "registry.test"}}, "No Kubernetes cluster is set up")],
)
def test_what_is_not_set_up_is_named(desk, monkeypatch, settings, words):
    monkeypatch.setenv("KUBECONFIG", str(desk.folder / "absent"))
    desk.configure(json.dumps(settings))
    desk.engine = "kubernetes"
    result = desk.run("pass")
    assert code(result) == "engine_unavailable" and words in json.dumps(result.data)
