"""Splits a shell command into words, roughly as bash would, and runs nothing.

It only has to find what a command names, so it never fails: a quote that is left open ends with the text.
"""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

UNKNOWN = "\0"
"""Stands in a word for what only running the command would tell."""
_BETWEEN_COMMANDS = frozenset(";&|()\n")
_BETWEEN_WORDS = frozenset(" \t<>")
_ORDINARY = str.maketrans(dict.fromkeys(";&|()\n \t<>'\"\\$`", UNKNOWN))
_CLOSING = {"(": ")", "{": "}"}


class Splitter:
    def __init__(self, text: str, variables: dict[str, str]) -> None:
        """`variables` is read as each word is reached, so the caller can put assignments into it on the way."""
        self._text, self._variables, self._at = _encodable(text.replace(UNKNOWN, "")), variables, 0
        self._runs = self._text.translate(_ORDINARY) + UNKNOWN
        self.inner: list[str] = []
        """Command substitutions and here-documents, for the caller to take."""

    def commands(self) -> "Iterator[list[str]]":
        text = self._text
        words: list[str] = []
        delimiters: list[str] = []
        while self._at < len(text):
            if (sign := text[self._at]) == "#":
                self._until("\n", is_taken=False)
            elif text.startswith("<<", self._at):
                self._at += 2
                if self._skip("<-") != "<":
                    self._skip(" \t")
                    delimiters.append(self._word())
            elif sign in _BETWEEN_WORDS or text.startswith("\\\n", self._at):
                self._at += 1 + (sign == "\\")
            elif sign in _BETWEEN_COMMANDS:
                self._at += 1
                while sign == "\n" and delimiters:
                    self._here_document(delimiters.pop(0))
                yield words
                words = []
            else:
                words.append(self._word())
        yield words

    def _here_document(self, delimiter: str) -> None:
        lines = []
        while self._at < len(self._text) and (line := self._until("\n")).strip("\t") != delimiter:
            lines.append(line)
        self.inner.append("\n".join(lines))

    def _word(self) -> str:
        text, pieces, is_quoted = self._text, [], False
        while self._at < len(text):
            start, self._at = self._at, self._runs.index(UNKNOWN, self._at)
            pieces.append(text[start : self._at])
            sign = text[self._at : self._at + 1]
            if not is_quoted and (sign in _BETWEEN_WORDS or sign in _BETWEEN_COMMANDS):
                break
            self._at += 1
            if sign == '"':
                is_quoted = not is_quoted
            elif sign == "'" and not is_quoted:
                pieces.append(self._until("'"))
            elif sign == "\\":
                pieces.append(text[self._at : self._at + 1].strip("\n"))
                self._at += 1
            elif sign == "`":
                pieces.append(self._substituted(self._until("`")))
            else:
                pieces.append(self._expansion(is_quoted) if sign == "$" else sign)
        return "".join(pieces)

    def _expansion(self, is_quoted: bool) -> str:
        text, start = self._text, self._at
        if (sign := text[start : start + 1]) == "(":
            return self._substituted(self._bracketed(sign))
        if sign == "{":
            inside = self._bracketed(sign)
            name = _name_at(inside, 0)
            value, rest = self._variables.get(name), inside[len(name) :].removeprefix(":")
            if not value and rest.startswith(("-", "=")) and rest.count("${") < 20:
                return Splitter(f'"{rest[1:]}"', self._variables)._word()
            return value or UNKNOWN
        if sign == "'" and not is_quoted:
            self._at += 1
            return _encodable(_unescaped(self._until("'")))
        self._at += len(name := _name_at(text, start))
        return self._variables.get(name, UNKNOWN) if name else "$"

    def _substituted(self, command: str) -> str:
        self.inner.append(command)
        return UNKNOWN

    def _bracketed(self, opening: str) -> str:
        start, depth = self._at + 1, 0
        for at in range(self._at, len(self._text)):
            depth += (self._text[at] == opening) - (self._text[at] == _CLOSING[opening])
            if not depth:
                break
        self._at = at + 1
        return self._text[start : at + bool(depth)]

    def _until(self, end: str, is_taken: bool = True) -> str:
        start, found = self._at, self._text.find(end, self._at)
        stop = len(self._text) if found < 0 else found
        self._at = stop + is_taken
        return self._text[start:stop]

    def _skip(self, signs: str) -> str:
        start = self._at
        while self._at < len(self._text) and self._text[self._at] in signs:
            self._at += 1
        return self._text[start : self._at]


def _name_at(text: str, start: int) -> str:
    end = start
    while end < len(text) and (text[end] == "_" or (text[end].isascii() and text[end].isalnum())):
        end += 1
    return text[start:end]


def _encodable(text: str) -> str:
    """No path has half of a surrogate pair."""
    return text.encode(errors="replace").decode()


def _unescaped(text: str) -> str:
    """What is between the quotes of `$'…'`."""
    return text.encode("latin-1", "backslashreplace").decode("unicode_escape", "ignore") if "\\" in text else text
