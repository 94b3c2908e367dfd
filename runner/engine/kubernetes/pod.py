"""One pod, from its spec to a channel to its PID 1."""

import os
import threading
from collections.abc import Callable
from contextlib import ExitStack, suppress

from runner.base.channel import Channel
from runner.base.failure import Failure
from runner.base.forks import no_fork
from runner.engine import bootstrap
from runner.engine.kubernetes import programs, status
from runner.engine.kubernetes.cluster import ANSWER_SECONDS, Cluster, Document, tidy
from runner.engine.kubernetes.streams import ExecStreams
from runner.engine.protocol import unavailable

NEWS_SECONDS = 3
"""How long a node may take to say why a container ended."""


class Pod:
    def __init__(self, cluster: Cluster, spec: Document, patience: float, discard: Callable[[str], None]) -> None:
        self.name = f"skill-{os.urandom(8).hex()}"
        self.ran_out_of_memory = False
        self._cluster = cluster
        self._discard = discard
        with ExitStack() as on_failure:
            on_failure.callback(discard, self.name)
            cluster.create(spec | {"metadata": spec["metadata"] | {"name": self.name}})
            self.address: str = self._once_running(patience)["status"].get("podIP", "")
            with no_fork:
                self.streams = ExecStreams(cluster.execute(self.name, "door", programs.HAND_OVER))
            on_failure.pop_all()
        self.channel = Channel(self.streams.read, self.streams.write)

    def _once_running(self, patience: float) -> Document:
        pod = None
        for pod in self._cluster.follow(self.name, patience):
            if failure := status.taken_away(pod) or (pod and status.cannot_start(pod)):
                raise failure
            if pod and status.is_running(pod):
                return pod
        raise status.too_slow(pod, patience)

    def greet(self, **orders: object) -> list[str]:
        """Sends the guest, and returns the guards that it misses."""
        deadline = threading.Timer(3 * ANSWER_SECONDS, self.streams.hang_up)
        deadline.start()
        try:
            return bootstrap.greet(self.channel, files=[], **orders)[0]
        except (EOFError, ConnectionError):
            raise self.why_it_ended() from None
        finally:
            deadline.cancel()

    def why_it_ended(self) -> Failure:
        if said := self.streams.last_words.decode(errors="replace").strip().rpartition("\n")[2]:
            return unavailable(f"The sandbox's container failed: {tidy(said)}.", "Check `docker.base_image`.")
        with suppress(Failure):
            for pod in self._cluster.follow(self.name, NEWS_SECONDS):
                if failure := status.taken_away(pod):
                    return failure
                if pod and status.has_ended(pod):
                    self.ran_out_of_memory = status.ran_out_of_memory(pod)
                    break
        error = "The connection to the sandbox's pod was lost, as when the API server or the pod's node restarts."
        return unavailable(error, "Call again.", retryable=True)

    def close(self) -> None:
        self.streams.close()
        self._discard(self.name)
