"""What pyproject.toml, or the header of a script (PEP 723), asks for. One that is wrong fails only the build."""

import re
import tomllib
from typing import Any, NamedTuple

from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name

from runner.packages.uv_stand_in import Call, header_of, optional_in
from runner.skill.folder import MAX_PARSED_BYTES
from runner.skill.shebang import text_of

_INDEX_KEYS = ("index", "index-url", "extra-index-url", "find-links")


class Project(NamedTuple):
    python: str | None = None
    requirements: tuple[tuple[str, str], ...] = ()
    """Where each stands, and its text."""
    faults: tuple[tuple[str, str], ...] = ()


def project_in_toml(name: str, content: bytes, call: Call | None = None) -> Project:
    """With the extras and the groups that a call of uv names."""
    if len(content) > MAX_PARSED_BYTES:
        return Project(faults=((name, "it is larger than the limit of 1 MB."),))
    return _project(name, text_of(content), "project", call)


def project_in_script(name: str, text: str) -> Project | None:
    return None if (header := header_of(text)) is None else _project(f"the header of {name}", header, None)


def _project(where: str, toml: str, table_name: str | None, call: Call | None = None) -> Project:
    try:
        document = tomllib.loads(toml)
        table = _table(document, table_name) if table_name else document
        python, wanted = table.get("requires-python", ""), table.get("dependencies", [])
        wanted = [*wanted, *optional_in(document, call)] if call and isinstance(wanted, list) else wanted
        if not (isinstance(wanted, list) and all(isinstance(text, str) for text in [python, *wanted])):
            raise ValueError("`dependencies` should be a list of strings, and `requires-python` a string")
        _refuse_other_sources(_table(_table(document, "tool"), "uv"), wanted)
        python = str(SpecifierSet(f"=={python}.*" if re.fullmatch(r"\d+\.\d+", python) else python))
    except (ValueError, TypeError, AttributeError, RecursionError) as error:
        return Project(faults=((where, f"{str(error)[:300]}."),))
    return Project(python or None, tuple((where, text) for text in wanted))


def _table(parent: dict[str, Any], key: str) -> dict[str, Any]:
    if not isinstance(table := parent.get(key, {}), dict):
        raise ValueError(f"`{key}` should be a table")
    return table


def _refuse_other_sources(uv: dict[str, Any], wanted: list[str]) -> None:
    """Passing over them would install whoever has that name on the operator's index."""
    names = {canonicalize_name(re.split(r"[^\w.-]", text.strip())[0]) for text in wanted}
    keys = [key for key in _INDEX_KEYS if uv.get(key) and wanted]
    keys += (f"sources.{name}" for name in _table(uv, "sources") if canonicalize_name(name) in names)
    if keys:
        raise ValueError(f"a skill cannot choose where packages come from (tool.uv.{keys[0]})")
