"""JSON Schemas of our YAML files, for editors. `make schemas` writes them to policies/schemas/.

A model describes a value once it is tidied. These describe it as people may type it.
"""

import json
from typing import Any

from pydantic import BaseModel
from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue

from runner.base.home import bundled
from runner.base.units import parse_duration, parse_size
from runner.config.file import ConfigFile, RedisSection
from runner.policy.file import ActionRules, CeilingSection, DomainEntry, PathEntry, PolicyFile, WriteEntry
from runner.policy.presets import preset_names
from runner.skill.manifest import Manifest, NeedsSection

_FILES: dict[str, tuple[str, type[BaseModel]]] = {
    "policy": ("A skill's policy.yaml", PolicyFile),
    "skill": ("A skill's skill.yaml", Manifest),
    "config": ("The host config", ConfigFile),
    "ceiling": ("A ceiling in a file of its own", CeilingSection),
}
_AMOUNTS = r"^\s*([0-9]*\.?[0-9]+\s*[A-Za-z]+\s*)+$"
_UNITS: dict[Any, JsonSchemaValue] = {
    parse_size: {"type": "string", "pattern": _AMOUNTS, "examples": ["512MB", "1.5 GB"]},
    parse_duration: {
        "type": ["string", "number"],
        "pattern": rf"{_AMOUNTS}|^[0-9]*\.?[0-9]+$",
        "exclusiveMinimum": 0,
        "examples": ["30s", "2m"],
    },
}
_TEXT = {"type": ["string", "number"]}
_INSTEAD: dict[tuple[type[BaseModel], str], Any] = {
    # These are read as they are spelled, where an editor sees a number or a switch.
    (PolicyFile, "env"): {"type": "object", "additionalProperties": {"type": ["string", "number", "boolean", "null"]}},
    (PolicyFile, "state"): {"type": ["array", "string"], "items": {"type": ["string", "null"]}},  # a bare ~
    (Manifest, "version"): _TEXT,
    (NeedsSection, "python"): _TEXT,
    (PolicyFile, "extends"): {"enum": preset_names()},
}
_INSTEAD |= {(ActionRules, key): _INSTEAD[PolicyFile, key] for key in ("env", "state")}
_SHORT_FORMS: dict[Any, JsonSchemaValue] = {
    PathEntry: _TEXT,
    WriteEntry: _TEXT,
    ActionRules: {"type": "null"},
    DomainEntry: {"type": "string"},
    RedisSection: {"type": "string"},
}


def _either(*choices: Any) -> JsonSchemaValue:
    flat = [inner for each in choices for inner in (each["anyOf"] if each.keys() == {"anyOf"} else [each])]
    return {"anyOf": [each for index, each in enumerate(flat) if each not in flat[:index]]}


class _AsTyped(GenerateJsonSchema):
    def function_before_schema(self, schema: Any) -> JsonSchemaValue:
        """Each validator that runs first is there to accept another spelling."""
        if unit := _UNITS.get(schema["function"]["function"]):
            return dict(unit)
        tidy = super().function_before_schema(schema)
        match schema["schema"]["type"]:
            case "list":
                return _either(tidy, tidy["items"])
            case "nullable":
                return _either({"const": "any"}, tidy)
            case "literal":
                return {"enum": tidy["enum"] + [word.lower() for word in tidy["enum"]]}
            case "str":
                return dict(_TEXT)
        return tidy

    def model_schema(self, schema: Any) -> JsonSchemaValue:
        made, model = super().model_schema(schema), schema["cls"]
        for key, field in made["properties"].items():
            notes = {name: field.pop(name) for name in ("default", "description") if name in field}
            field = _INSTEAD.get((model, key), field)
            made["properties"][key] = field if key in made.get("required", ()) else _either(field, {"type": "null"})
            made["properties"][key] |= {name: note for name, note in notes.items() if note not in (None, [], {})}
        del made["title"]
        return _either(dict(_SHORT_FORMS[model]), made) if model in _SHORT_FORMS else made

    def default_schema(self, schema: Any) -> JsonSchemaValue:
        """A ceiling's defaults are in a file, and a section's are its keys' own."""
        is_plain = isinstance(schema.get("default"), str | int)
        return super().default_schema(schema) if is_plain else self.generate_inner(schema["schema"])

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False


def schemas() -> dict[str, str]:
    """The text of each, by its file's name."""

    def text(title: str, model: type[BaseModel]) -> str:
        schema = model.model_json_schema(schema_generator=_AsTyped) | {"type": ["object", "null"]}
        return json.dumps({"$schema": _AsTyped.schema_dialect, "title": title, **schema}, indent=2) + "\n"

    return {f"{name}.schema.json": text(*each) for name, each in _FILES.items()}


if __name__ == "__main__":
    for name, content in schemas().items():
        (bundled("policies") / "schemas" / name).write_text(content)
