"""A sandbox as Kubernetes describes a pod. It holds no parameter, no result and no secret."""

from collections.abc import Sequence
from typing import Any

from runner.base.paths import within
from runner.base.units import MB
from runner.config.model import KubernetesSettings
from runner.engine.kubernetes import programs
from runner.engine.protocol import Blueprint
from runner.guest import layout
from runner.staging.view import in_sandbox

LABEL = "skill-runner"
"""On every pod that the runner makes: `sandbox`, or `witness`."""
USER_ID = 65532
OWN_MEMORY = 64 * MB
"""The most for each program of the runner's."""
TERMINATION_LOG = "/var/cache/ldconfig/termination-log"
"""A file on the node that anyone may write, and that ends up in the pod's status. Only root can enter this folder."""


def scratch_folders(blueprint: Blueprint) -> list[str]:
    roots = [in_sandbox(root) for root in blueprint.roots]
    on_the_way = ["/root"] if any(within(root, "/root") for root in roots) else []  # the image's is closed
    return sorted({*layout.PRIVATE, *on_the_way, *roots})


def memory_cap(blueprint: Blueprint) -> int:
    """It cannot follow the files, so it has room for all that a call may copy and write."""
    return blueprint.limits.memory + blueprint.scratch_bytes + OWN_MEMORY


def sandbox_spec(blueprint: Blueprint, settings: KubernetesSettings) -> dict[str, Any]:
    memory = (blueprint.limits.memory, memory_cap(blueprint))
    return _pod("sandbox", blueprint.runtime, settings, memory, scratch_folders(blueprint), blueprint.scratch_bytes)


def probe_spec(image: str, settings: KubernetesSettings) -> dict[str, Any]:
    return _pod("witness", image, settings, (OWN_MEMORY, OWN_MEMORY))


def _pod(
    role: str,
    image: str,
    settings: KubernetesSettings,
    memory: tuple[int, int],
    folders: Sequence[str] = (),
    folder_bytes: int = 0,
) -> dict[str, Any]:
    def container(
        name: str, command: list[str], cpu: float, memory: tuple[int, int] = (OWN_MEMORY // 4, OWN_MEMORY)
    ) -> dict[str, Any]:
        return {
            "name": name,
            "image": image,
            "imagePullPolicy": "IfNotPresent",  # a tag follows from the content
            "command": command,
            "workingDir": "/",
            "terminationMessagePath": TERMINATION_LOG,
            "resources": {
                "requests": {"cpu": f"{round(cpu * 1000)}m", "memory": str(memory[0])},
                "limits": {"memory": str(memory[1])},
            },
            "securityContext": {
                "allowPrivilegeEscalation": False,
                "readOnlyRootFilesystem": True,
                "capabilities": {"drop": ["ALL"]},
            },
        }

    volumes = {f"scratch-{number}": folder for number, folder in enumerate(folders)}
    sandbox = container("sandbox", programs.sandbox(settings.start_timeout), settings.cpu_request, memory)
    sandbox["volumeMounts"] = [{"name": name, "mountPath": folder} for name, folder in volumes.items()]
    unplug = container("unplug", programs.UNPLUG, settings.cpu_request)
    unplug["securityContext"] |= {  # Kubernetes gives a capability to root alone
        "runAsUser": 0,
        "runAsNonRoot": False,
        "capabilities": {"drop": ["ALL"], "add": ["NET_ADMIN"]},
    }
    system, processor = settings.platform.split("/")
    return {
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": {"labels": {LABEL: role}},
        "spec": {
            "initContainers": [unplug] if settings.network == "remove" else [],
            "containers": [sandbox, container("door", programs.door(settings.start_timeout), 0.01)],
            "volumes": [
                {"name": name, "emptyDir": {"medium": "Memory", "sizeLimit": str(folder_bytes)}} for name in volumes
            ],
            "securityContext": {
                "runAsNonRoot": True,
                "runAsUser": USER_ID,
                "runAsGroup": USER_ID,
                "seccompProfile": {"type": "RuntimeDefault"},
                "sysctls": [{"name": "net.ipv4.ip_unprivileged_port_start", "value": "0"}],
            },
            "automountServiceAccountToken": False,
            "enableServiceLinks": False,
            "hostname": "sandbox",
            "hostAliases": [{"ip": "127.0.0.1", "hostnames": ["sandbox"]}],
            "dnsPolicy": "None",
            "dnsConfig": {"nameservers": ["127.0.0.1"]},
            "restartPolicy": "Never",
            "terminationGracePeriodSeconds": 1,  # with none, an evicted pod is gone before it can say why
            "runtimeClassName": settings.runtime_class,
            "nodeSelector": {"kubernetes.io/os": system, "kubernetes.io/arch": processor}
            | dict(settings.node_selector),
            "imagePullSecrets": [{"name": settings.pull_secret}] if settings.pull_secret else [],
        },
    }
