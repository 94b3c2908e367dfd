import subprocess
import sys
from pathlib import Path

import pytest

from runner.base.failure import Failure
from runner.base.home import Home
from runner.base.progress_monitor import Monitor
from runner.packages.install import install
from runner.packages.lock import lock_text
from runner.packages.model import Needs, Target

HERE = Target(f"{sys.version_info.major}.{sys.version_info.minor}")


class Host:
    """A runner's folders, and the calls under test with their usual arguments."""

    def __init__(self, root):
        self.home = Home(root, root / "cache", root / "state")
        self.progress = []
        self.monitor = Monitor(self.progress.append)
        self.run_in_sandbox = self._no_sandbox

    def _no_sandbox(self, *_):
        pytest.fail("nothing should be built from source")

    @staticmethod
    def needs(text, **others):
        return Needs(files=(("requirements.txt", text if isinstance(text, bytes) else text.encode()),), **others)

    def install(self, text, target=HERE, **others):
        return install(self.needs(text, **others), target, self.home, self.monitor, self.run_in_sandbox)

    def lock(self, text, python=None, **others):
        needs = self.needs(text, **others)
        return lock_text(needs, HERE, self.home, self.monitor, self.run_in_sandbox, python).encode()

    def failure(self, text, **others):
        with pytest.raises(Failure) as caught:
            self.install(text, **others)
        return caught.value

    def installed(self, text, **others):
        infos = self.install(text, **others).glob("lib/*/site-packages/*.dist-info")
        return sorted(info.name.removesuffix(".dist-info") for info in infos)

    def folders(self):
        return [path for path in (self.home.cache / "packages").iterdir() if path.is_dir()]

    @staticmethod
    def python(code, *arguments):
        command = [sys.executable, "-c", code, *map(str, arguments)]
        return subprocess.run(command, capture_output=True, text=True, check=True, cwd=Path(__file__).parents[2]).stdout


@pytest.fixture
def host(tmp_path, index):
    return Host(tmp_path / "runner home")
