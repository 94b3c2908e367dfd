import importlib
import sys

import pytest


@pytest.mark.parametrize(("module", "package"), [("deepagents", "deepagents"), ("openai_agents", "agents")])
def test_the_error_names_the_extra(module, package, monkeypatch):
    monkeypatch.setitem(sys.modules, package, None)
    with pytest.raises(ImportError, match=rf"pip install 'sandboxed-skill-runner\[{module.replace('_', '-')}\]'"):
        importlib.import_module(f"runner.frameworks.{module}")
