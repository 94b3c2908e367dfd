"""Whether a skill's author lets a model choose it. Where they said something unclear, the answer is no."""

import json
import re
from typing import Any

_YES = ("true", "yes", "y", "on", "1")
_NO = ("false", "no", "n", "off", "0")
_CODEXS_SWITCH = re.compile(r"""allow[_-]implicit[_-]invocation["' \t]*:["' \t]*(\w*)""")


def is_the_switch(key: str) -> bool:
    return re.sub(r"[\W_]", "", key).lower() == "disablemodelinvocation"


def is_for_models(front_matter: dict[str, Any]) -> bool:
    """The specification has no such key, so some put it under `metadata`."""
    nested = metadata if isinstance(metadata := front_matter.get("metadata"), dict) else {}
    said = (value for key, value in (*front_matter.items(), *nested.items()) if is_the_switch(key))
    return all(value is None or str(value).strip().lower() in (*_NO, "") for value in said)


def codex_offers(metadata: bytes) -> bool:
    """By its lines, so that a slip elsewhere in the file does not undo the switch."""
    text = metadata.decode(json.detect_encoding(metadata), "replace")
    said = (_CODEXS_SWITCH.search(line.partition("#")[0]) for line in text.lower().splitlines())
    return all(found[1] in (*_YES, "null", "") for found in said if found)
