import shutil

import pytest

from tests.support.lab import Lab


@pytest.fixture(scope="module")
def _reusing(tmp_path_factory):
    with Lab(tmp_path_factory.mktemp("reusing"), "auto") as lab:
        lab.configure("{reuse: fork, approval: high-risk}")
        yield lab


@pytest.fixture
def reusing(_reusing):
    """An empty workspace, and one sandbox for the module's calls of a skill, so that its imports are done once."""
    for path in _reusing.workspace.iterdir():
        shutil.rmtree(path) if path.is_dir() else path.unlink()
    return _reusing
