"""The Kubernetes engine."""

import os
from contextlib import ExitStack

from runner.base.home import Home
from runner.base.progress_monitor import Monitor
from runner.base.words import listed
from runner.config.model import DockerSettings, KubernetesSettings
from runner.engine.kubernetes.cluster import Cluster, Document
from runner.engine.kubernetes.images import Supply
from runner.engine.kubernetes.leftovers import Leftovers
from runner.engine.kubernetes.network_probe import NetworkProbe, is_listening
from runner.engine.kubernetes.pod import Pod
from runner.engine.kubernetes.sandbox import PodSandbox
from runner.engine.kubernetes.spec import probe_spec, sandbox_spec
from runner.engine.priority import Priority
from runner.engine.protocol import Blueprint, Check, Enforcement, Sandbox, enforced_except, unavailable, without_fonts
from runner.packages.model import Target, Workshop
from runner.policy.model import Limits
from runner.skill.model import RunOwnSkill, Skill
from runner.surroundings.fonts import font_folders
from runner.surroundings.model import Loan, Outside


class KubernetesEngine:
    name = "kubernetes"
    attaches_later = False

    def __init__(self, settings: KubernetesSettings, docker: DockerSettings, home: Home) -> None:
        if not docker.registry:
            error = "The Kubernetes engine runs images from a registry, and the host config names none."
            raise unavailable(error, "Set `docker.registry` to one that the cluster can pull from.")
        self._settings = settings
        self._registry = docker.registry
        self._cluster = Cluster(settings)
        self._supply = Supply(docker.registry, settings.platform, docker, home)
        self._leftovers = Leftovers(self._cluster)
        self._probe = NetworkProbe(lambda image: self._pod(probe_spec(image, settings)))

    def check(self, skill: Skill | None) -> None:
        """Only starting a pod can tell."""

    def lend(self, skill: Skill, outside: Outside) -> Loan:
        return Loan()

    def diagnose(self, outside: Outside) -> list[Check]:
        """The API server judges a sandbox's pod without making it."""
        spec = sandbox_spec(Blueprint(f"{self._registry}/skill", "", Limits(), "/", (), 0, ()), self._settings)
        self._cluster.create(spec | {"metadata": spec["metadata"] | {"generateName": "skill-"}}, dry_run=True)
        found = f"{self._cluster.address} accepts sandboxes in the namespace {self._cluster.namespace}"
        watched = listed([key for key, how in self.enforcement().items() if how == "watched"])
        remedy = "Set the kubelet's podPidsLimit, as a bound on processes that the kernel enforces."
        return [
            Check("kubernetes engine", "ok", found),
            Check("kubernetes limits", "warning", f"{watched} are only watched", remedy),
            *([without_fonts(self.name)] if font_folders(outside.environment) else []),
        ]

    def enforcement(self) -> Enforcement:
        return enforced_except("memory", "processes", "disk", *(["cpu_time"] if self._settings.runtime_class else []))

    def prepare(self, skill: Skill, monitor: Monitor, run_own: RunOwnSkill) -> str:
        return self._supply.image_of(skill, monitor, run_own)

    def workshop(self, skill: Skill, said: Target, monitor: Monitor, run_own: RunOwnSkill) -> Workshop:
        return self._supply.workshop(skill, said, monitor, run_own)

    def can_mount(self, path: str, status: os.stat_result, for_writing: bool) -> bool:
        return False

    def start(self, blueprint: Blueprint, priority: Priority | None = None) -> Sandbox:
        self._leftovers.sweep_if_due()
        blueprint = blueprint._replace(runtime=self._supply.pullable(blueprint.runtime))
        with ExitStack() as on_failure:
            on_failure.callback(self._supply.forget, blueprint.runtime)
            listener = self._probe.listening(blueprint.runtime) if self._settings.network == "policy" else None
            sandbox = PodSandbox(self._pod(sandbox_spec(blueprint, self._settings)), blueprint)
            on_failure.callback(sandbox.destroy)
            self._require_guards(sandbox.launch(listener.address if listener else None), listener)
            on_failure.pop_all()
        return sandbox

    def _require_guards(self, lacks: list[str], listener: Pod | None) -> None:
        if listener and "no network" in lacks:
            error = "A sandbox's pod reached the runner's listener, so no NetworkPolicy holds it in."
            remedy = "Apply the deny-all policy, with a network plugin that enforces it, or use `network: remove`."
            raise unavailable(error, remedy)
        if listener and not is_listening(listener):
            error = "The runner's listener ended while a sandbox's NetworkPolicy was being checked."
            raise unavailable(error, "Call again.", retryable=True)
        if needed := [guard for guard in lacks if not (guard == "a cgroup" and self._settings.runtime_class)]:
            error = f"The cluster made a pod that should have {listed(needed)}, and does not."
            raise unavailable(error, "Check the base image, the runtime, and any webhook that changes pods.")

    def _pod(self, spec: Document) -> Pod:
        return Pod(self._cluster, spec, self._settings.start_timeout, self._leftovers.discard)

    def close(self) -> None:
        self._probe.close()
        self._leftovers.close()
        self._supply.close()
        self._cluster.close()
