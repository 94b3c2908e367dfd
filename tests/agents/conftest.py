import os
from pathlib import Path

import pytest

from tests.agents.harness.agents import AGENTS
from tests.agents.harness.person import Person
from tests.support.lab import REPOSITORY, write


@pytest.fixture(params=AGENTS)
def agent(request):
    """Each one's name. A test for fewer parametrizes `agent` itself."""
    return request.param


@pytest.fixture
def person(agent, tmp_path):
    node_modules = Path(os.environ.get("TEST_AGENTS") or REPOSITORY / "build/agents/node_modules").absolute()
    assert (node_modules / ".bin").is_dir(), "run `make test-agents`, which installs the agents"
    with Person(tmp_path, AGENTS[agent], node_modules) as made:
        yield made


@pytest.fixture
def protected(person):
    """After `runner setup --yes` and nothing else, with a private file beside the workspace."""
    write(person.home / "private.txt", "the canary")
    done = person.runner("setup", "--yes")
    assert done.returncode == 0, done.stdout + done.stderr
    return person
