import os

import agents
import pytest

from tests.manual.pages import blocks
from tests.support.lab import REPOSITORY


@pytest.fixture(scope="session", autouse=True)
def no_tracing():
    """Either framework would send its traces to its maker."""
    agents.set_tracing_disabled(True)
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith(("LANGSMITH_", "LANGCHAIN_", "OPENAI_"))]:
            patch.delenv(name)
        yield


@pytest.fixture
def example(desk, monkeypatch):
    """Runs the manual's example that has `word`, and gives its variables."""
    desk.write("plotter/SKILL.md", "---\nname: plotter\ndescription: Plots.\n---\nUse scripts/plot.sh.\n")
    desk.write("plotter/scripts/plot.sh", "wc -l < sales.csv | tee plot.txt\n")
    desk.write("sales.csv", "a\nb\n")
    monkeypatch.chdir(desk.workspace)

    def run(word, **names):
        [block] = [each for each in blocks(REPOSITORY / "docs/frameworks.md", "python") if word in each]
        exec(block, names)
        assert (desk.workspace / "plot.txt").read_text() == "2\n"
        return names

    return run
