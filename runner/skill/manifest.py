"""skill.yaml."""

import re
from typing import Annotated, Any, Literal, Self

from packaging.specifiers import InvalidSpecifier, SpecifierSet
from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from runner.base.yamlfile import Section, Several, Versioned, shaped
from runner.policy.file import Duration
from runner.skill.argv import check_argv, forms_in
from runner.skill.schemas import check_schema


def _python_versions(text: str) -> str:
    try:
        return str(SpecifierSet(f"=={text}.*" if re.fullmatch(r"\d+(\.\d+)*", text) else text))
    except InvalidSpecifier:
        raise ValueError(f"{text!r} is not a range of versions, such as '>=3.11'") from None


def _describes_object(schema: dict[str, Any]) -> dict[str, Any]:
    if schema.get("type", "object") != "object":
        raise ValueError("should be a schema of `type: object`")
    if "properties" not in schema and (stray := [key for key in schema if not _is_keyword(key)]):
        raise ValueError(f"should be a JSON Schema; put {stray[0]!r} under `properties`")
    return {"type": "object", **schema}


def _is_keyword(key: str) -> bool:
    plain = "type title description required allOf anyOf oneOf not if then else default examples propertyNames"
    return key in plain.split() or key.startswith(("$", "x-", "dependent")) or key.endswith("Properties")


Schema = Annotated[dict[str, Any], AfterValidator(check_schema)]
Text = Annotated[str, BeforeValidator(lambda given: str(given) if isinstance(given, int | float) else given)]


class Example(Section):
    params: dict[str, Any] = Field(default_factory=dict)
    expect: dict[str, Any] = Field(default_factory=dict)


class ActionSection(Section):
    description: str | None = None
    function: Annotated[str, shaped(r"[\w./-]+:[^\W\d]\w*", "is not of the form module:name")] | None = None
    script: str | None = None
    effect: Literal["read", "write", "destructive"] | None = None
    params: Annotated[Schema, AfterValidator(_describes_object)] | None = None
    argv: Annotated[dict[str, Any], AfterValidator(check_argv)] | None = None
    returns: Schema | None = None
    exit_codes: Several[Annotated[int, Field(ge=0, le=255)]] = Field(default=[0], min_length=1)
    examples: Several[Example] = []
    retry: bool = False
    cache: Duration | None = None
    workload: Literal["cpu", "io"] = "io"

    @model_validator(mode="after")
    def _one_entry_point(self) -> Self:
        if (self.function is None) == (self.script is None):
            raise ValueError("give either `function` or `script`")
        return self

    @model_validator(mode="after")
    def _argv_places_params(self) -> Self:
        if self.argv is not None and not (self.script and self.params):
            raise ValueError("`argv` goes with `script` and `params`")
        known = (self.params or {}).get("properties", {})
        if unknown := [name for name, _ in forms_in(self.argv or {}) if name not in known]:
            raise ValueError(f"`argv` places '{unknown[0]}', which is not among the properties of `params`")
        return self


class NeedsSection(Section):
    python: Annotated[str, AfterValidator(_python_versions)] | None = None
    packages: Several[str] = []
    programs: Several[Annotated[str, shaped(r"\w[\w.+-]*", "is not a program's name")]] = []
    apt: Several[Annotated[str, shaped(r"[a-z0-9][a-z0-9.+-]*[a-z0-9+]", "is not a Debian package's name")]] = []
    browsers: Several[Literal["chromium", "firefox", "webkit"]] = []


class Manifest(Versioned):
    version: str | None = None
    tags: Several[Text] = []
    use_when: Several[Text] = []
    not_for: Several[Text] = []
    priority: Annotated[int, Field(ge=-10, le=10)] = 0
    needs: NeedsSection = NeedsSection.model_construct()
    unlisted_scripts: bool = False
    actions: dict[Annotated[str, shaped(r"\w[\w.-]{0,63}", "is not a name for an action")], ActionSection] | None = None
