"""Knowing whose a container is, so that those of a runner that died can be removed, and no others.

Each runner holds the lock on a folder of its own, and labels its containers with that folder's name.
"""

import os
import shutil
from contextlib import suppress
from pathlib import Path

from docker.errors import APIError, NotFound

from runner.base.home import Home
from runner.base.locks import locked, try_lock
from runner.base.store import key_of
from runner.images.daemon import LABEL, Daemon

OWNER = f"{LABEL}.owner"


class Ownership:
    def __init__(self, daemon: Daemon, home: Home) -> None:
        self.name = f"{_prefix(daemon)}{os.urandom(8).hex()}"
        self.folder = home.state_folder("docker") / self.name
        with locked(self.folder.parent / "lock"):
            self.folder.mkdir()
            self._held = try_lock(self.folder / "lock")

    def give_up(self, is_tidy: bool) -> None:
        """Unless all its containers are gone, the folder stays for the next runner to find."""
        if self._held:
            self._held.close()
        if is_tidy:
            shutil.rmtree(self.folder, ignore_errors=True)


def sweep(daemon: Daemon, home: Home) -> int:
    """Returns how many containers it removed. With no dead runner, the daemon is not asked."""
    top, count = home.state_folder("docker"), 0
    with locked(top / "lock"):
        dead = [folder for folder in top.glob(f"{_prefix(daemon)}*") if _is_free(folder)]
    for folder in dead:
        with daemon.answering():
            found = daemon.api.containers(all=True, quiet=True, filters={"label": f"{OWNER}={folder.name}"})
        for container in found:
            remove(daemon, container["Id"])
        count += len(found)
        shutil.rmtree(folder, ignore_errors=True)
    return count


def remove(daemon: Daemon, container: str) -> None:
    with daemon.answering(), suppress(NotFound):
        try:
            daemon.api.remove_container(container, v=True, force=True)
        except APIError as error:
            if error.status_code != 409:  # the daemon is removing it already
                raise


def _prefix(daemon: Daemon) -> str:
    return f"{key_of(daemon.address)[:8]}-"


def _is_free(folder: Path) -> bool:
    with suppress(FileNotFoundError):  # its runner has just left
        if lock := try_lock(folder / "lock"):
            lock.close()
            return True
    return False
