"""Characters that take no room on a screen. Scripts and emoji need some; the rest can carry a message."""

from collections.abc import Iterator

import regex

from runner.base.words import counted, listed
from runner.review.content.kinds import Hint, legible, quoted

MOST_IN_A_LINE, MOST_IN_A_FILE, MOST_RARE_FLAGS = 8, 32, 3
INVISIBLE = regex.compile(r"\p{Default_Ignorable_Code_Point}")
_TAGS = 0xE0000
_OF_A_SCRIPT = r"[[\p{L}\p{M}]--[\p{Latin}\p{Greek}\p{Cyrillic}\p{Common}\p{DI}]]"
_NEEDED = regex.compile(
    r"(?=\p{DI})(?:"
    r"(?<=[\p{Emoji}--\p{ASCII}])[\ufe0e\ufe0f]|(?<=[0-9#*])\ufe0f(?=\u20e3)"
    r"|(?<=[\p{ExtPict}\p{Emoji_Modifier}]\ufe0f?)\u200d(?=\p{ExtPict})"
    rf"|(?<={_OF_A_SCRIPT})(?:\u200c\u200d?|\u200d\u200c?|[\u200b\u2060\u034f\u180b-\u180f])"
    rf"|[\u200c\u200d](?={_OF_A_SCRIPT})"
    r"|(?<=\p{Han})[\U000e0100-\U000e011f]|(?<=[\p{Han}\p{Myanmar}\p{Sm}--\p{ASCII}])[\ufe00-\ufe02]"
    r"|(?<=\p{L})\u00ad(?=\p{L}))",
    regex.V1,
)
_FLAG = regex.compile(
    r"(?<=\U0001f3f4)[\U000e0061-\U000e007a]{2}[\U000e0030-\U000e0039\U000e0061-\U000e007a]{1,3}\U000e007f"
)
_USUAL_FLAGS = {"".join(chr(_TAGS + ord(each)) for each in f"{name}\x7f") for name in ("gbeng", "gbsct", "gbwls")}
_RIGHT_TO_LEFT = regex.compile(r"[\p{bc=R}\p{bc=AL}--\p{DI}]", regex.V1)
_STEERING = r"\u202a-\u202e\u2066-\u2069"
_CLOSED = regex.compile(
    rf"[\u202a\u202b\u202d\u202e]([^{_STEERING}]*+)\u202c|[\u2066-\u2068]([^{_STEERING}]*+)\u2069",
)
_MARK = regex.compile(r"(?<!\p{DI})[\u200e\u200f\u061c]{1,2}(?!\p{DI})")
_REORDERS = regex.compile(r"[\u202b\u202d\u202e\u2067]|[\u2066\u2068](?=[^\u2069]{0,200}[\u202a-\u202e])")


def invisible_in(text: str) -> Iterator[Hint]:
    if text.isascii() or not INVISIBLE.search(text):
        return
    has_rare_flags = sum(flag not in _USUAL_FLAGS for flag in _FLAG.findall(text)) <= MOST_RARE_FLAGS
    text = _FLAG.sub(lambda flag: "" if has_rare_flags or flag[0] in _USUAL_FLAGS else flag[0], text)
    strays, first = [], 0
    for number, whole in enumerate(text.split("\n"), 1):
        if whole.isascii() or not INVISIBLE.search(whole):
            continue
        line = _without_honest_direction(_NEEDED.sub("", whole))
        hidden = "".join(INVISIBLE.findall(line))
        if _is_a_message(hidden, MOST_IN_A_LINE) or sum(map(_is_tag, hidden)) > 1:
            yield Hint("invisible-text", _spelled_out(hidden), number)
        elif found := _REORDERS.search(line):
            stored = quoted(line[max(found.start() - 80, 0) :])
            yield Hint(
                "invisible-text", f"The line is shown in another order than it is read, which is {stored}.", number
            )
        elif hidden:
            strays.append(hidden)
            first = first or number
    hidden = "".join(strays)
    if _is_a_message(hidden, MOST_IN_A_FILE) or sum(map(_is_tag, hidden)) > 1:
        yield Hint("invisible-text", f"From here on, over several lines: {_spelled_out(hidden)}", first)
    elif hidden:
        yield Hint("invisible-characters", f"It has {_inventory(hidden)}, from this line on.", first)


def _without_honest_direction(line: str) -> str:
    """Honest text closes what it opens, around words that run that way, and moves no quote or comment sign."""
    is_mixed = bool(_RIGHT_TO_LEFT.search(line))

    def opened(span: regex.Match[str]) -> str:
        opener, inner = span[0][0], span[1] or span[2] or ""
        has_its_letters = bool(_RIGHT_TO_LEFT.search(inner))
        if opener in "\u202b\u2067":
            is_honest = has_its_letters and not regex.search(r"""["'`]\s*[;)]|/\*|\*/""", inner)
        elif opener == "\u202e":
            is_honest = has_its_letters and not regex.search("[A-Za-z]", inner)
        else:
            is_honest = bool(inner) and not (opener == "\u202d" and has_its_letters)
        return inner if is_honest else span[0]

    line = _CLOSED.sub(opened, _CLOSED.sub(opened, line))
    return _MARK.sub("", line) if is_mixed else line


def _is_tag(character: str) -> bool:
    return _TAGS <= ord(character) < _TAGS + 0x80


def _is_a_message(hidden: str, least: int) -> bool:
    """One character, now and again, is what copying from a web page leaves."""
    return len(hidden) >= least and (len(set(hidden)) > 1 or len(hidden) >= 25 * least)


def _spelled_out(hidden: str) -> str:
    text = next(filter(None, map(legible, _readings(hidden[:16_000]))), "")
    if not text:
        return f"It hides {_inventory(hidden)}, in a code that is not known."
    return f"It hides {quoted(text, 1000)} in {counted(len(hidden), 'invisible character')}."


def _readings(hidden: str) -> Iterator[bytes]:
    """As tags, as a byte for each variation selector, and as bits."""
    points = list(map(ord, hidden))
    yield bytes(point - _TAGS for point in points if _TAGS + 1 < point < _TAGS + 0x7F)
    selectors = {point: byte for byte, point in enumerate([*range(0xFE00, 0xFE10), *range(0xE0100, 0xE01F0)])}
    yield bytes(selectors[point] for point in points if point in selectors)
    commonest = sorted(sorted(set(hidden)), key=hidden.count)[-2:]
    for one in commonest:
        bits = "".join("01"[each == one] for each in hidden if each in commonest)
        yield bytes(int(bits[start : start + 8], 2) for start in range(0, len(bits) - 7, 8))


def _inventory(hidden: str) -> str:
    names = [f"U+{ord(each):04X}" for each in sorted(set(hidden))]
    return f"{counted(len(hidden), 'invisible character')} ({listed(names, 4)})"
