"""What an update would change in an installed skill's instructions and code."""

from functools import partial
from pathlib import Path

from runner.base.failure import Failure
from runner.base.home import Home
from runner.catalog.catalog import Catalog
from runner.catalog.plugin_root import names_the_variable
from runner.catalog.plugins import find_plugin, plugin_files
from runner.review.approvals import Approvals, since
from runner.review.text_diff import FileChange, Version, changes_between, version_in, version_of
from runner.skill.folder import Folder


def changes_of_update(
    source: str, draft: Path, catalog: Catalog, approvals: Approvals, home: Home
) -> tuple[str, list[FileChange]]:
    """With what they are measured from: the approval, if its text is to be had, and else the installed commit.

    `draft` stands for the folder of installed skills.
    """
    installed, overrides = home.installed.resolve(), catalog.overrides_of(source)
    try:
        now = _version(source, installed, overrides)
        new = _version(str(draft / Path(source).relative_to(installed)), draft, overrides)
    except (OSError, Failure):
        return "Its files cannot be compared.", []
    try:
        skill = catalog.find(source)
        record = approvals.standing(skill).record
    except Failure:
        record = None
    if not record:
        return "Since the installed commit:", changes_between(now, new)
    if approvals.digest(skill) == record.get("digest"):  # perhaps from another machine: the last chance to keep it
        approvals.texts.keep(record["digest"], version_of(skill))
    approved = approvals.texts.of(record, now)
    if any(each.text is None and name in now and now[name].text is not None for name, each in approved.items()):
        return "Since the installed commit, as the approved text was not kept here:", changes_between(now, new)
    return f"{since(record)}:", changes_between(approved, new)


def _version(source: str, root: Path, overrides: str | None) -> Version:
    folder, plugin = Folder(source, overrides), find_plugin(source, root, partial(names_the_variable, source))
    return version_in(plugin_files(plugin, folder, []), plugin.inner) if plugin and plugin.inner else version_in(folder)
