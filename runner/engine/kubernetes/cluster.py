"""The pods of one namespace: found as `kubectl` finds them, and never waited for without a deadline."""

import json
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from func_timeout import FunctionTimedOut, func_timeout
from kubernetes import config
from kubernetes.client import ApiClient, ApiException, Configuration
from kubernetes.config.kube_config import KubeConfigLoader, KubeConfigMerger
from kubernetes.stream.ws_client import create_websocket, get_websocket_url
from urllib3 import Retry
from urllib3.exceptions import HTTPError
from websocket import WebSocket, WebSocketBadStatusException, WebSocketException
from yaml import YAMLError

from runner.base.failure import Failure
from runner.base.forks import in_each_child
from runner.base.words import clipped, printable
from runner.config.model import KubernetesSettings
from runner.engine.protocol import unavailable

ANSWER_SECONDS = 20
_PASSING = (429, 500, 502, 503, 504)
_RETRY = Retry(4, read=1, backoff_factor=0.25, allowed_methods=None, status_forcelist=_PASSING, raise_on_status=False)
_OWN_NAMESPACE = Path("/var/run/secrets/kubernetes.io/serviceaccount/namespace")

Document = dict[str, Any]

# The client copies a kubeconfig's certificates to files, and removes those on its list when a process exits.
in_each_child(config.kube_config, lambda module: module._temp_files.clear())


class Cluster:
    """Safe to use from many threads. Raises `engine_unavailable`, or `busy` where waiting helps."""

    def __init__(self, settings: KubernetesSettings) -> None:
        self._configuration = Configuration()
        try:
            usual_namespace = _log_in(self._configuration, settings.context)
        except (config.ConfigException, OSError, YAMLError) as error:
            problem = f"No Kubernetes cluster is set up ({tidy(error)})."
            raise unavailable(problem, "Point KUBECONFIG at a cluster, and check `kubernetes.context`.") from None
        if urlsplit(self._configuration.host).hostname in ("localhost", "127.0.0.1", "::1"):
            self._configuration.no_proxy = "*"  # as kubectl has it, whatever HTTPS_PROXY says
        self._configuration.retries = _RETRY
        self._configuration.connection_pool_maxsize = 64
        self._client = ApiClient(self._configuration)
        self.address = self._configuration.host
        self.namespace = settings.namespace or usual_namespace

    def create(self, pod: Document, dry_run: bool = False) -> None:
        with self._answering():
            self._ask("POST", "", pod, fine=(409,), dryRun="All" if dry_run else None)  # 409: a retry of our own

    def read(self, name: str) -> Document | None:
        with self._answering():
            answer = self._ask("GET", f"/{name}", fine=(404,))
            return None if answer.status == 404 else dict(json.loads(answer.data))

    def find(self, labels: str, fields: str) -> list[Document]:
        with self._answering():
            return list(json.loads(self._ask("GET", "", labelSelector=labels, fieldSelector=fields).data)["items"])

    def delete(self, name: str) -> None:
        with self._answering():
            self._ask("DELETE", f"/{name}", fine=(404,), gracePeriodSeconds=0)

    def follow(self, name: str, seconds: float) -> Iterator[Document | None]:
        """The pod now and at each change, until the time is up. None once it is gone."""
        deadline = time.monotonic() + seconds
        while (left := deadline - time.monotonic()) > 0:
            yield (pod := self.read(name))
            since = pod and pod["metadata"]["resourceVersion"]
            query: Document = {"fieldSelector": f"metadata.name={name}", "timeoutSeconds": min(int(left) + 1, 10)}
            with self._answering():
                changes = self._ask("GET", "", watch="true", resourceVersion=since, **query)
            with changes, suppress(HTTPError, ValueError):  # if the watch breaks, the next read says why
                for event in map(json.loads, changes):
                    if event["type"] != "ERROR":
                        yield None if event["type"] == "DELETED" else event["object"]

    def execute(self, name: str, container: str, command: list[str]) -> WebSocket:
        url, headers, _ = self._request("GET", f"/{name}/exec")
        streams = [(stream, "true") for stream in ("stdin", "stdout", "stderr")]
        url = get_websocket_url(url, [("container", container), ("command", command), *streams])
        headers["sec-websocket-protocol"] = "v4.channel.k8s.io"
        with self._answering():
            connection: WebSocket = func_timeout(ANSWER_SECONDS, create_websocket, (self._configuration, url, headers))
        return connection

    def _request(self, method: str, below: str, body: Document | None = None, **query: object) -> Any:
        return self._client.param_serialize(
            method,
            f"/api/v1/namespaces/{self.namespace}/pods{below}",
            query_params=[(key, value) for key, value in query.items() if value is not None],
            header_params={"Accept": "application/json", "Content-Type": "application/json"},
            body=body,
            auth_settings=["BearerToken"],
        )[1:4]

    def _ask(
        self, method: str, below: str, body: Document | None = None, fine: tuple[int, ...] = (), **query: Any
    ) -> Any:
        """Plain JSON, since the client's models take longer to import than a call takes."""
        url, headers, body = self._request(method, below, body, **query)
        answer = self._client.call_api(method, url, headers, body, _request_timeout=ANSWER_SECONDS).response
        if answer.status >= 300 and answer.status not in fine:
            raise self._refusal(answer.status, answer.data)
        if "watch" not in query:
            answer.read(cache_content=True)  # which frees the connection
        return answer

    @contextmanager
    def _answering(self) -> Iterator[None]:
        try:
            yield
        except WebSocketBadStatusException as error:
            raise self._refusal(error.status_code, error.resp_body or b"") from None
        except (ApiException, HTTPError, WebSocketException, OSError, FunctionTimedOut) as error:
            cause: BaseException = error
            while deeper := cause.__cause__ or cause.__context__:
                cause = deeper
            why = "no answer" if isinstance(error, FunctionTimedOut) else getattr(cause, "strerror", None) or cause
            problem = f"The Kubernetes API server at {self.address} cannot be reached ({tidy(why)})."
            raise unavailable(problem, "Call again. If it lasts, check the cluster.", retryable=True) from None

    def _refusal(self, status: int, body: bytes) -> Failure:
        try:
            said = tidy(json.loads(body)["message"])
        except (ValueError, LookupError, TypeError):
            said = tidy(body.decode(errors="replace") or f"status {status}")
        if status == 429:
            return Failure("busy", "The Kubernetes API server is throttling the runner.", "Call again in a moment.")
        if "exceeded quota" in said:
            error = f"The quota of the namespace {self.namespace} has no room for a sandbox: {said}."
            return Failure("busy", error, "Call again when other calls have ended, or ask the operator to raise it.")
        remedy = "Tell the operator, who finds more with `runner doctor --engine kubernetes`."
        if "violates PodSecurity" in said:
            remedy = "Use a namespace that allows NET_ADMIN, or set `kubernetes.network: policy` in the host config."
        return unavailable(f"The Kubernetes API server refused: {said}.", remedy, retryable=status in _PASSING)

    def close(self) -> None:
        self._client.rest_client.pool_manager.clear()


def tidy(said: object) -> str:
    return clipped(printable(str(said)), 600).strip().rstrip(".")


def _log_in(configuration: Configuration, context: str | None) -> str:
    """Returns the namespace that goes with the login."""
    files = os.environ.get("KUBECONFIG")
    if not (files or context) and "KUBERNETES_SERVICE_HOST" in os.environ:
        config.load_incluster_config(configuration)
        return _OWN_NAMESPACE.read_text().strip()
    merged = KubeConfigMerger(files or "~/.kube/config")
    if not merged.paths:
        raise config.ConfigException("there is no kubeconfig")
    # For kubectl the first file that names one counts. The client would take the last, even an empty one.
    current = (each.get("current-context") for each in merged.config_files.values())
    if not (context := context or next(filter(None, current), None)):
        raise config.ConfigException("the kubeconfig has no current-context")
    loader = KubeConfigLoader(merged.config, context, config_base_path=None)  # None: paths start at their own file
    loader.load_and_set(configuration)
    return str(loader.current_context["context"].get("namespace") or "default")
