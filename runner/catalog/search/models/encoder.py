"""What search asks of a model, whichever library runs it."""

from collections.abc import Mapping
from typing import Any, NamedTuple, Protocol


class Prompts(NamedTuple):
    """What a model was trained to see before each kind of text."""

    request: str
    passage: str

    @classmethod
    def among(cls, named: Mapping[str, str | None], default: str | None) -> "Prompts":
        request = named.get("query") or ""
        passage = named.get("document") or named.get("passage") or named.get("corpus") or ""
        if default and not (request or passage):
            request = passage = named[default] or ""
        return cls(request, passage)


class Encoder(Protocol):
    prompts: Prompts

    def encode(self, text: str, prompt: str) -> Any:
        """Its vector, which need not be a unit one."""
