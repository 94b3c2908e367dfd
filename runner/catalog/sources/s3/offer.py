"""What `runner publish` is asked for: one skill, or a plugin with all of its skills."""

import json
import os
import shlex
from typing import NamedTuple

from runner.base.failure import Failure
from runner.base.source_url import is_version
from runner.base.words import listed
from runner.catalog.catalog import Catalog
from runner.catalog.plugin_root import MANIFESTS
from runner.catalog.releases import WORKING, Releases
from runner.catalog.sources.s3.archive import Label
from runner.catalog.sources.s3.packing import Packing
from runner.config.model import Config
from runner.skill.folder import Folder
from runner.skill.model import Skill

_MANIFEST = f"{MANIFESTS}/plugin.json"


class Offer(NamedTuple):
    label: Label
    packing: Packing
    notes: list[str]


def offer_of(reference: str, catalog: Catalog, config: Config) -> Offer:
    try:
        source, version = catalog.split(reference)
    except Failure:
        if folder := _plugin_named(reference, catalog):
            return _of_plugin(folder, catalog, config)
        if (name := reference.rpartition("@")[0]) and _plugin_named(name, catalog):
            error = f"A plugin is published under the version in its {_MANIFEST}."
            raise Failure("invalid_params", error, "Leave out @VERSION.") from None
        raise
    return _of_skill(source, version, Catalog([], config, catalog.home))  # no workspace or approval costs it its plugin


def _plugin_named(reference: str, catalog: Catalog) -> str | None:
    folders = (os.path.expanduser(reference), *(os.path.join(root, reference) for root in catalog.roots))
    return next((os.path.realpath(each) for each in folders if os.path.isfile(os.path.join(each, _MANIFEST))), None)


def _of_skill(source: str, version: str | None, catalog: Catalog) -> Offer:
    """The release of that version if there is one, and else the folder."""
    version = _publishable(version or catalog.working(source).version, source, "skill.yaml, as in `version: 1.0.0`")
    Releases(source, catalog.home).require_offered(version)
    packing = Packing(skill := _with_its_plugin(catalog.find(f"{source}@{version}")))
    notes = [f"The bundle has the whole plugin in {skill.plugin.source}."] if skill.plugin else []
    if skill.policy.calls:
        notes.append(f"It calls {listed(list(skill.policy.calls))}, and no other skill is installed with it.")
        if skill.plugin and skill.plugin.inner and os.path.isfile(os.path.join(skill.plugin.source, _MANIFEST)):
            notes.append(f"To have its plugin installed as a whole, publish {shlex.quote(skill.plugin.source)}.")
    if skill.is_release:
        notes.append(f"It is {skill.version} as it was released, without later edits to its folder.")
    elif overridden := catalog.overridden_in(skill.source):
        notes.append(f"It has your overrides in place of its own files: {listed(overridden)}.")
    return Offer(Label(skill.name, version, packing.skill_folder), packing, notes)


def _of_plugin(folder: str, usual: Catalog, config: Config) -> Offer:
    """As it lies there: releases and overrides are of single skills."""
    catalog = Catalog([folder], config._replace(overrides=None), usual.home)
    found = [_with_its_plugin(catalog.working(each.folder)) for each in catalog.listing()]
    if not (skills := [each for each in found if each.plugin and each.plugin.source == folder]):
        raise Failure("invalid_skill", f"The plugin {folder} has no skill.", "Give it a folder with a SKILL.md.")
    try:
        manifest = json.loads(Folder(skills[0].mounted[0]).read(_MANIFEST) or b"")
        name, version = manifest.get("name") or os.path.basename(folder), manifest.get("version")
    except (ValueError, RecursionError, AttributeError):
        raise Failure("invalid_skill", f"{folder}/{_MANIFEST} is not a JSON object.", "Correct it.") from None
    version = _publishable(version, folder, f'{_MANIFEST}, as in `"version": "1.0.0"`')
    notes = [f"It is a plugin, whose skills are installed as one: {listed([each.name for each in skills], 50)}."]
    if overridden := [each.name for each in skills if usual.overridden_in(each.source)]:
        notes.append(f"It lacks your overrides of {listed(overridden)}.")
    packing = Packing(skills[0])
    return Offer(Label(str(name), version, packing.top), packing, notes)


def _publishable(version: object, folder: str, where: str) -> str:
    if not (isinstance(version, str) and is_version(version)) or version == WORKING:
        error = f"{folder} has no version to publish."
        raise Failure("invalid_params", error, f"Give it one in {where}.", fix_by="author")
    return version


def _with_its_plugin(skill: Skill) -> Skill:
    if skill.plugin_note:
        raise Failure("invalid_skill", f"{skill.name} is not published. {skill.plugin_note}", "Move files out of it.")
    return skill
