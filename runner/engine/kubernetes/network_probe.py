"""For `network: policy`: a listener of the runner's own, which no sandbox may be able to reach."""

import threading
from collections.abc import Callable
from contextlib import ExitStack, closing

from runner.engine.kubernetes.pod import Pod
from runner.engine.protocol import unavailable


class NetworkProbe:
    def __init__(self, start_pod: Callable[[str], Pod]) -> None:
        self._start_pod = start_pod
        self._listener: Pod | None = None
        self._lock = threading.Lock()

    def listening(self, image: str) -> Pod:
        with self._lock:
            if not self._listener or not is_listening(self._listener):
                self.close()
                self._listener = self._proven(image)
            return self._listener

    def _proven(self, image: str) -> Pod:
        """That a sandbox does not get through means something only if another pod does."""
        with ExitStack() as on_failure:
            listener = on_failure.enter_context(closing(self._start_pod(image)))
            listener.greet(probe={"listen": listener.address})
            with closing(self._start_pod(image)) as control:
                if control.greet(probe={"reach": listener.address}):
                    error = "The sandboxes' NetworkPolicy cannot be checked: no pod can reach the runner's listener."
                    raise unavailable(error, "Let the pods labelled skill-runner=witness reach each other.")
            on_failure.pop_all()
        return listener

    def close(self) -> None:
        if self._listener:
            self._listener.close()
        self._listener = None


def is_listening(listener: Pod) -> bool:
    return not listener.streams.has_spoken()
