from tests.catalog.git.repositories import skill
from tests.support.lab import tree
from tests.support.scripted_model import KEY, ScriptedModel, says
from tests.support.servers import Servers


def test_a_models_draft_goes_into_the_teams_files(first, origin, github, tmp_path, monkeypatch):
    origin.commit({"skills": {"notes": skill("notes", {})}})
    first.into("install", "acme/kit")
    with Servers(tmp_path / "servers") as servers:
        endpoint = ScriptedModel(servers)
        monkeypatch.setenv("OPENAI_BASE_URL", endpoint.url), monkeypatch.setenv("OPENAI_API_KEY", KEY)
        endpoint.will(says({"description": "Notes.", "use_when": ["jot things down"], "requests": ["jot this"]}))
        first.into("adopt", "notes", "--model", "m")
    assert set(tree(first.workspace / "overrides/notes")) == {"skill.yaml", "routes.yaml"}
    assert first.drift() == [] and first.json("route-test", "overrides/notes/routes.yaml")["passed"]
