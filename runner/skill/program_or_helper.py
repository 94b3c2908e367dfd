"""Tells a program from a helper module or a test, by reading it. In doubt it is a program."""

import ast
import posixpath
import re
from contextlib import suppress

from runner.base.yamlfile import BadFile
from runner.skill.shebang import JAVASCRIPT, SHELLS
from runner.skill.signature import parse_module

MAX_PARSED_CHARACTERS = 200_000

_ENTRY = re.compile(
    r"__name__ ?(?:==|in) ?[(\[]?['\"]__main__|['\"]__main__['\"] ?== ?__name__"
    r"|require\.main|import\.meta\.main|(?:process|Bun)\.argv|Deno\.args|BASH_SOURCE[^\n]{0,12} [=!]=? \"?\$\{?0"
)
_PYTHON_IMPORT = re.compile(r"(?m)^[ \t]*(?:from ([\w.]+) )?import ([\w., ]*)")
_JAVASCRIPT_IMPORT = re.compile(r"(?:from|import|require)[ (]{0,2}['\"](\.[^'\"\n]{1,200})['\"]")
_SHELL_SOURCE = re.compile(r"(?m)(?:^|[;&|])[ \t]{0,40}(?:source|\.) ([^\n#;&|]{1,300})")
_TEST_NAME = re.compile(r"tests?(_.*)?\.py|.*_test\.(py|[cm]?[jt]s)")
_NEVER_A_PROGRAM = re.compile(r"conftest\.py|setup\.py|.*\.(test|spec|d|config)\.[cm]?[jt]sx?|.*\.bats")
_SETTING_UP = re.compile(r"(sys\.path|os\.environ|logging|logger|warnings|matplotlib|mpl)\.|(dotenv\.)?load_dotenv")


def has_entry_point(text: str) -> bool:
    """Whether it asks if it is being run, rather than imported."""
    return bool(_ENTRY.search(text))


def stem_of(name: str) -> str:
    return posixpath.splitext(posixpath.basename(name))[0]


def modules_used(program: str, text: str) -> set[str]:
    """The stems of the files that it may import or source."""
    if program == "python3":
        return {word for found in _PYTHON_IMPORT.findall(text) for word in re.findall(r"\w+", " ".join(found))}
    if program in SHELLS:
        return {stem_of(path.strip().strip("'\"")) for path in _SHELL_SOURCE.findall(text)}
    return {stem_of(path) for path in _JAVASCRIPT_IMPORT.findall(text)}


def is_test(name: str, text: str) -> bool:
    """`test_connection.py` may well be a tool, so the name alone does not decide."""
    if _NEVER_A_PROGRAM.fullmatch(base := posixpath.basename(name)):
        return base != "setup.py" or "setuptools" in text
    if not _TEST_NAME.fullmatch(base):
        return False
    if re.search(r"(?m)^(import|from) (pytest|unittest)\b|['\"](node:test|bun:test|vitest)['\"]|Deno\.test", text):
        return True
    return bool(re.search(r"(?m)^(def test|class Test)", text)) and not re.search(r"argparse|sys\.argv|click", text)


def is_helper(program: str, text: str, is_used: bool) -> bool:
    """`is_used`: another script imports or sources it."""
    if has_entry_point(text):
        return False
    has_shebang = text.startswith("#!")
    if program in SHELLS:
        return is_used
    if program in JAVASCRIPT:
        exports = re.search(r"(?m)^(export |module\.exports|exports\.)", text)
        calls = re.search(r"(?m)^(await |void )?[\w.]+\(|^\((async|function|\()|^(if|for|try)\b", text)
        return not has_shebang and (is_used or bool(exports and not calls))
    if program != "python3":
        return False
    if is_used and not has_shebang:
        return True
    with suppress(BadFile):  # it may be written for a later Python
        if len(text) <= MAX_PARSED_CHARACTERS:
            body = parse_module("", text.encode()).body
            defines = any(isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef) for node in body)
            return not any(map(_acts, body)) and (is_used or defines or not any(map(_calls, body)))
    return False


def _calls(node: ast.AST) -> bool:
    return any(isinstance(part, ast.Call) for part in ast.walk(node))


def _acts(node: ast.AST) -> bool:
    """Whether the statement does more than define things."""
    match node:
        case ast.Expr(value=ast.Call(func=function)):
            names = [getattr(part, "attr", None) or getattr(part, "id", "") for part in ast.walk(function)]
            return not _SETTING_UP.match(".".join(filter(None, reversed(names))))
        case ast.Try(body=body, orelse=orelse):  # its handlers only complain of an import that failed
            return any(map(_acts, body + orelse))
        case ast.If():
            pending: list[ast.stmt] = [node]  # a long chain of elif is nested as deeply
            for each in pending:
                pending += each.body + each.orelse if isinstance(each, ast.If) else []
            return any(_acts(each) for each in pending if not isinstance(each, ast.If))
    return isinstance(node, ast.For | ast.While | ast.With | ast.Raise | ast.Match | ast.Assert)
