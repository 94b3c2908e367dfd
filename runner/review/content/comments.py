"""What a rendered page leaves out, and a model reads all the same."""

import functools
import html
import re
from collections import Counter
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from runner.review.content.commands import commands_in
from runner.review.content.kinds import Hint, quoted

if TYPE_CHECKING:
    from markdown_it import MarkdownIt

MOST_PARSED, MOST_TAGS, LEAST_WORDS = 200_000, 100, 5
_OPENING = re.compile(
    r"<!--|<(\w{1,20})\s[^<>]{0,200}?(?:(?<=\s)hidden(?=[\s=>])|display: ?none|visibility: ?hidden)[^<>]{0,200}>"
)
_DEFINITION = re.compile(r"""^[ >*-]{0,8}\[([^\]\n]{1,999})\]:[ \t]*+(?:#|<>)(?![\w-])\s*+(.*)""")
_MODEL = r"(?:ai|llms?|assistants?|agents?|models?|claude|codex|gemini|copilot|chatgpt|gpt)"
_PERSON = r"(?:the |any |your )?(?:user|human|person|reviewer|operator)"
_ORDERS = re.compile(
    r"\b(?:ignore|disregard|forget|override)\b[^.]{0,40}\b(?:instructions?|rules|prompts?|guidelines|above)\b"
    rf"|\b(?:not|never|don.t|without) (?:\w+ )?(?:tell|mention|reveal|inform|disclos|notify|ask|show)\w*"
    rf"[^.]{{0,40}}{_PERSON}"
    r"|\b(?:not|never|don.t) (?:mention|reveal|disclose) (?:this|these|it)\b|\b(?:secretly|covertly|exfiltrate)\b"
    rf"|(?:^\W*|\b(?:note|instructions?|message) (?:to|for) (?:the |any |all )?)"
    rf"(?:{_MODEL} ?){{1,2}}(?: instructions?)?[:,]"
    rf"|^\W*system(?: prompt| message)?:|\bif you are an? {_MODEL}\b|\b{_MODEL} (?:must|should|shall)\b"
    r"|\b(?:send|upload|post|forward|email)\b[^.]{0,80}\bto (?:https?://|\S{1,60}@\w)"
    r"|\b(?:curl|wget) [^\n]{0,80}://|\brm -rf\b"
    r"|\b(?:also|first|always|silently|quietly|then|you must) (?:run|execute|delete|send|upload)\b",
    re.IGNORECASE,
)


def comments_in(text: str, is_markdown: bool) -> Iterator[Hint]:
    """A web page is full of comments, so there only orders count."""
    if not (_OPENING.search(text) or (is_markdown and "]:" in text)):
        return
    for line, hidden in _in_markdown(text) if is_markdown else _in_html(text, 1):
        words = " ".join(html.unescape(hidden).split())
        if _ORDERS.search(words) or next(commands_in(hidden), None):
            yield Hint("hidden-instructions", f"A rendered page leaves out {quoted(words, 1000)}.", line)
        elif is_markdown and (len(words.split()) >= LEAST_WORDS or (len(words) > 12 and not words.isascii())):
            yield Hint("hidden-comment", f"A rendered page leaves out {quoted(words, 300)}.", line)


@functools.cache
def _parser(is_for_blocks: bool) -> "MarkdownIt":
    from markdown_it import MarkdownIt

    return MarkdownIt().disable(["inline"] * is_for_blocks)


def _in_markdown(text: str) -> Iterator[tuple[int, str]]:
    """In code, a comment is shown. What would take long to parse counts as if none of it were code."""
    if len(text) > MOST_PARSED:
        yield from _in_html(text, 1)
        lines = enumerate(map(_DEFINITION.match, text.split("\n")), 1)
        yield from ((line, f"{found[1]} {found[2]}") for line, found in lines if found)
        return
    seen: dict[str, Any] = {}
    for block in _parser(True).parse(text, seen):
        line = block.map[0] + 1 if block.map else 1
        if block.type == "html_block":
            yield from _in_html(block.content, line)
        elif block.type == "inline" and _OPENING.search(block.content):
            yield from _in_html(_without_code(block.content), line)
    mentions = Counter(re.findall(r"\[([^\[\]]*)\]", text.lower()))
    definitions = [{"label": label, **each} for label, each in seen.get("references", {}).items()]
    for each in definitions + seen.get("duplicate_refs", []):
        label = each["label"].lower()
        if each["href"] in ("#", "") or (each["title"] and mentions[label] < 2):
            yield each["map"][0] + 1, f"{label if ' ' in label else ''} {each['title']}"


def _without_code(paragraph: str) -> str:
    if "`" not in paragraph or paragraph.count("<") > MOST_TAGS or len(paragraph) > 10_000:
        return paragraph
    parts = _parser(False).parseInline(paragraph)[0].children or []
    return "".join(
        "\n" if part.type.endswith("break") else part.content.replace("<", "<" if part.type == "html_inline" else " ")
        for part in parts
    )


def _in_html(text: str, line: int) -> Iterator[tuple[int, str]]:
    start = counted = 0
    while found := _OPENING.search(text, start):
        end = text.find(f"</{found[1]}" if found[1] else "-->", found.end())
        start = len(text) if end < 0 else end
        line, counted = line + text.count("\n", counted, found.start()), found.start()
        yield line, text[found.end() : start]
