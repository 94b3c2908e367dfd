"""Files of the runner's that one call is shown in place of the host's."""

import os
import time
from contextlib import suppress

from runner.base.home import Home

LEFT_OVER_SECONDS = 24 * 3600
_PREFIX = "stand-ins-"


class StandIns:
    def __init__(self, home: Home) -> None:
        self._home, self._folder = home, ""

    def new_name(self) -> str:
        if not self._folder:
            import shutil
            import tempfile

            spool = self._home.state_folder("spool")
            for other in spool.glob(f"{_PREFIX}*"):  # of a runner that was killed
                with suppress(OSError):
                    if time.time() - other.stat().st_mtime > LEFT_OVER_SECONDS:
                        shutil.rmtree(other)
            self._folder = os.path.realpath(tempfile.mkdtemp(prefix=_PREFIX, dir=spool))
        return os.path.join(self._folder, os.urandom(8).hex())

    def close(self) -> None:
        if self._folder:
            import shutil

            shutil.rmtree(self._folder, ignore_errors=True)
