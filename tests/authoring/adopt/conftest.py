import pytest

from runner.authoring.adopt.accept import write_files
from runner.authoring.adopt.draft import draft_for
from runner.base.home import Home
from runner.catalog.catalog import Catalog
from runner.config.load import load_config


@pytest.fixture
def adopt(desk):
    """Makes a skill of these files and accepts its draft. Gives the skill as it loads afterwards, and the draft."""
    catalog = Catalog([], load_config(Home.locate()), Home.locate())

    def adopt(files):
        folder = desk.skills / desk.skill(files)
        draft = draft_for(catalog.find(str(folder)))
        write_files(draft.files, folder)
        return catalog.find(str(folder)), draft

    return adopt
