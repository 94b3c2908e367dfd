"""What a server's routes share."""

import os
import shutil
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from runner.api import Runner, ServingRunner
from runner.call.host import REMOTE_SCOPE, Host
from runner.config.model import ServerSettings
from runner.staging.quota import Amount, Quota


class Service:
    def __init__(self, runner: ServingRunner) -> None:
        self.runner = runner
        self.folder = Path(os.path.realpath(tempfile.mkdtemp(prefix="skill-runner-")))
        """For workspaces, which cannot be in the runner's home, since no sandbox sees that."""
        self.is_draining = False
        self.stopping = threading.Event()
        """Cancels every call."""
        self._at_work: set[object] = set()

    def host(self) -> Host:
        """Under the host config as it is now. Raises Failure."""
        with self.runner._using() as host:
            return host

    @property
    def settings(self) -> ServerSettings:
        return self.host().config.server

    def workspace_bounds(self) -> Amount:
        settings = self.settings
        return Amount(settings.workspace_size, settings.workspace_files)

    def runner_in(self, workspace: Path, quota: Quota | None = None) -> Runner:
        """It has the server's own search path, as that is now."""
        host = self.host()
        remote = {"scope": REMOTE_SCOPE, "quota": quota, "served_from": host.workspace}
        return self.runner.sibling(workspace=str(workspace), skill_paths=host.catalog.roots, **remote)

    def has_current_skills(self, runner: Runner) -> bool:
        return runner._options.skill_paths == self.host().catalog.roots

    @contextmanager
    def working(self) -> Iterator[None]:
        self._at_work.add(token := object())
        try:
            yield
        finally:
            self._at_work.remove(token)

    @property
    def is_idle(self) -> bool:
        """Admission knows of the calls that came over MCP."""
        admission = self.runner.services.admission
        return not (self._at_work or admission.running or any(admission.queues.copy().values()))

    def close(self) -> None:
        self.stopping.set()
        shutil.rmtree(self.folder, ignore_errors=True)
