"""LangChain's own tests for a sandbox backend, all of them and unchanged."""

import pytest
from langchain_tests.integration_tests.sandboxes import SandboxIntegrationTests

from runner.frameworks.deepagents import SkillSandbox
from tests.support.lab import Lab


class TestSkillSandbox(SandboxIntegrationTests):
    @pytest.fixture(scope="class")
    @classmethod
    def sandbox(cls, tmp_path_factory):
        with Lab(tmp_path_factory.mktemp("standard"), "auto") as lab:
            yield SkillSandbox(lab.runner, lab.skill({}), policy="agent")
