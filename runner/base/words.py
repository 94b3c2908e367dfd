"""Small pieces of the runner's messages."""

import json
import re
from collections.abc import Iterable, Sequence

# Control characters, the marks that reorder text, and halves of surrogate pairs.
_UNPRINTABLE = "[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]"


def printable(text: str) -> str:
    """`text` with everything that a terminal would obey spelled out instead."""
    return re.sub(_UNPRINTABLE, lambda found: ascii(found[0])[1:-1], text.replace("\r\n", "\n"))


def clipped(text: str, most: int = 200) -> str:
    return text if len(text) <= most else text[: most - 1] + "…"


def did_you_mean(wrong: str, choices: Iterable[str]) -> str:
    """A sentence with a space before it, or nothing."""
    import difflib

    by_folded = {choice.casefold(): choice for choice in choices}
    nearest = difflib.get_close_matches(wrong[:200].casefold(), by_folded, n=1)
    return f" Did you mean '{by_folded[nearest[0]]}'?" if nearest else ""


def listed(items: Sequence[str], most: int = 8) -> str:
    """'a, b and c', cut short after `most`."""
    shown = [clipped(item) for item in items[:most]]
    if len(items) > most:
        shown.append(f"{len(items) - most} more")
    return " and ".join(filter(None, [", ".join(shown[:-1]), *shown[-1:]]))


def yaml_line(key: str, items: Sequence[str]) -> str:
    """A line for a policy or the host config, to be copied as it is."""
    plain = r"(?!(?i:true|false|yes|no|on|off|null|\.inf|\.nan)$)(?:[^\W\d]|\.[^\W\d]|/)[\w./-]*"
    names = (clipped(f"./{item}" if item.startswith("~") else item, 300) for item in items[:8])
    return f"`{key}: [{', '.join(name if re.fullmatch(plain, name) else json.dumps(name) for name in names)}]`"


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'s' * (count != 1)}"


def sentence(text: str) -> str:
    return text if text.endswith((".", "?", "!")) else f"{text}."
