"""What runs a file, going by its #! line or its ending."""

import posixpath
import re
from codecs import BOM_UTF8
from functools import lru_cache
from itertools import dropwhile, pairwise
from typing import NamedTuple

_BY_ENDING = {
    ".py": "python3",
    **dict.fromkeys((".sh", ".bash"), "bash"),
    **dict.fromkeys((".js", ".mjs", ".cjs"), "node"),
    **dict.fromkeys((".ts", ".mts", ".cts", ".tsx", ".jsx"), "tsx"),
}
ENDINGS = tuple(_BY_ENDING)
SHELLS = ("bash", "sh", "dash", "zsh", "ksh")
JAVASCRIPT = ("node", "tsx", "bun", "deno")
_SUPPLIED = {"tsx": "tsx@4", "bun": "bun@1", "deno": "deno@2"}
_FETCHERS = ("npx", "bunx", "pnpx", "pnpm", "yarn", "npm")
_TYPESCRIPT_LOADER = r"\b(tsx|ts-node|esno|esbuild-register|strip-types|transform-types)\b"


class Launch(NamedTuple):
    command: tuple[str, ...]
    npm: tuple[str, ...] = ()
    """The packages that hold the command."""
    python: tuple[str, ...] = ()
    """From `uv run --with`."""


def launch_of(name: str, text: str) -> Launch | None:
    """None if it is no script."""
    by_ending = _by_ending(name)
    if not (words := _words(text)):
        return (
            _launch([_runtime_in(text) or by_ending if by_ending in JAVASCRIPT else by_ending]) if by_ending else None
        )
    if words[0] in _FETCHERS:  # a sandbox cannot fetch, so the package is installed ahead
        fetched = dropwhile(lambda word: word in (*_FETCHERS, "dlx", "exec") or word[0] == "-", words)
        package, *rest = list(fetched) or ["node"]
        words = [posixpath.basename(package).partition("@")[0], *rest]
        if words[0] not in JAVASCRIPT and not re.match(_TYPESCRIPT_LOADER, words[0]):
            return Launch(tuple(words), npm=(package,))
    if re.fullmatch(r"(python|pypy)[\d.]*|uvx?|pipx", words[0]):
        options = [part for word in words for part in word.replace("--with=", "--with ").split()]
        return Launch(("python3",), python=tuple(b.strip("'\"") for a, b in pairwise(options) if a == "--with"))
    if words[0] in ("node", "nodejs"):
        is_typescript = by_ending == "tsx" or re.search(_TYPESCRIPT_LOADER, " ".join(words))
        return _launch(["tsx"] if is_typescript else ["node", *words[1:]])
    return _launch(["tsx"] if re.match(_TYPESCRIPT_LOADER, words[0]) else words)


@lru_cache(256)
def _by_ending(name: str) -> str | None:
    return _BY_ENDING.get(posixpath.splitext(name)[1].lower())


def _words(text: str) -> list[str]:
    if not text.startswith("#!"):
        return []
    line = text[:256].partition("\n")[0]
    words = line[2:].split() if re.match(r"#!\s*[/\w]", line) and "\0" not in line else []
    if words and posixpath.basename(words[0]) == "env":
        words = [word.removeprefix("-S") for word in words[1:2]] + words[2:]
        words = list(dropwhile(lambda word: not word or word[0] == "-" or "=" in word, words))
    return [*map(posixpath.basename, words[:1]), *words[1:]]  # the author's machine may keep it elsewhere


def _runtime_in(text: str) -> str | None:
    """A script that uses one runtime's own interface, and does not first ask whether it is there."""
    if re.search(r"\btypeof (Bun|Deno)\b", text):
        return None
    if re.search(r"\bDeno\.[a-z]+", text):
        return "deno"
    is_bun = re.search(r"\bBun\.[a-z$]|from ['\"]bun['\":]|\bimport\.meta\.(main|dir|path)\b", text)
    return "bun" if is_bun else None


def _launch(words: list[str]) -> Launch:
    if words == ["deno"]:
        words = ["deno", "run", "--allow-all"]  # the sandbox is what confines it
    return Launch(tuple(words), npm=(_SUPPLIED[words[0]],) if words[0] in _SUPPLIED else ())


def text_of(content: bytes | None) -> str:
    return (content or b"").removeprefix(BOM_UTF8).decode(errors="replace")
