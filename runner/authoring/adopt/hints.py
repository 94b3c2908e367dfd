"""Hosts, environment variables and programs that a skill names. They are only ever suggested."""

import ast
import re
from collections.abc import Iterable
from typing import NamedTuple

from runner.authoring.adopt.sources import Sources, last_name

_HOST = r"\b(?:https?|wss?)://((?:[a-zA-Z0-9-]{1,63}\.){1,8}[a-zA-Z]{2,24}(?::\d{1,5})?)(?![\w.{$-])"
_VARIABLE = r"[A-Z][A-Z0-9_]{1,63}"
_PROGRAM = r"\w[\w.+-]{0,63}"
_ALWAYS_THERE = {"HOME", "PATH", "PWD", "TMPDIR", "python", "python3", "example.com"}
_HOSTS_OF_NAMES = r"""(?x) (schemas?|ns|xmlns|xml)\..* | (.*\.)?(w3\.org | purl\.org | json-schema\.org
    | schemastore\.org | oasis-open\.org | openoffice\.org | idpf\.org | opengis\.net | sitemaps\.org)"""
_LABELS = (
    r"(?i)(.*_)?(ns|nsmap|namespaces?|xmlns)([_:].*)?|\$schema|\$id|@context|(http-)?referer|(help|information)uri"
)
"""A URL under such a name or key only identifies something."""
_LABELLED = r"""([\w$@:-]{1,64})\\?["']?\s{0,9}[:=]\s{0,9}\\?["'`]https?://[^\s"'`]*"""
_STARTS = ("run", "Popen", "call", "check_call", "check_output", "system", "which", "create_subprocess_exec")


class Hints(NamedTuple):
    hosts: list[str]
    variables: list[str]
    programs: list[str]
    npm: list[str]
    apt: list[str]

    def tidied(self) -> "Hints":
        dialled = self._replace(hosts=[host for host in self.hosts if not re.fullmatch(_HOSTS_OF_NAMES, host)])
        return Hints._make(sorted(set(names) - _ALWAYS_THERE)[:50] for names in dialled)


def note_python(sources: Sources, hints: Hints) -> None:
    nodes = list(sources.nodes())
    prose: set[ast.AST] = {node.value for node in nodes if isinstance(node, ast.Expr)}
    labelled = (value for node in nodes for label, value in _labelled(node) if re.fullmatch(_LABELS, label))
    prose.update(text for value in labelled for text in _texts_in(value))
    assigned = {last_name(node.targets[0]): node.value for node in nodes if isinstance(node, ast.Assign)}
    for node in nodes:
        match node:
            case ast.Constant(value=str(text)) if node not in prose and (found := re.match(_HOST, text)):
                hints.hosts.append(found[1].lower())
            case (
                ast.Subscript(value=owner, slice=ast.Constant(value=str(name)), ctx=ast.Load())
                | ast.Call(func=ast.Attribute(value=owner, attr="get"), args=[ast.Constant(value=str(name)), *_])
                | ast.Call(func=owner, args=[ast.Constant(value=str(name)), *_])
            ) if last_name(owner) in ("environ", "getenv") and re.fullmatch(_VARIABLE, name):
                hints.variables.append(name)
            case ast.Call(func=function, args=[command, *_]) if _starts_program(function):
                hints.programs.extend(_program(assigned.get(last_name(command), command)))


def _labelled(node: ast.AST) -> Iterable[tuple[str, ast.expr]]:
    match node:
        case ast.Assign(targets=[target, *_], value=value) | ast.AnnAssign(target=target, value=ast.expr() as value):
            key = getattr(target.slice, "value", "") if isinstance(target, ast.Subscript) else last_name(target)
            return [(str(key), value)]
        case ast.keyword(arg=str(name), value=value):
            return [(name, value)]
        case ast.Dict(keys=keys, values=values):
            return ((str(getattr(key, "value", "")), value) for key, value in zip(keys, values, strict=True))
        case ast.Call(func=function, args=given):
            name = re.sub("NS$|^QName$", "_ns", last_name(function))
            first = str(getattr(given[0], "value", "")) if given else ""
            return [*((name, each) for each in given), *((first, each) for each in given[1:2])]
    return ()


def _texts_in(value: ast.expr) -> list[ast.expr]:
    """Not those in a call, which may fetch what is then kept under such a name."""
    parts = getattr(value, "values", None) or getattr(value, "elts", ())
    return [value, *(text for part in parts for text in _texts_in(part))]


def note_text(text: str, hints: Hints) -> None:
    """For shell, JavaScript and TypeScript."""
    code = "\n".join(line for line in text.splitlines() if not line.lstrip().startswith(("#", "//", "*")))
    code = re.sub(_LABELLED, lambda found: "" if re.fullmatch(_LABELS, found[1]) else found[0], code)
    code = re.sub(r"""NS\(\s*["'`]https?://""", "", code)
    hints.hosts.extend(host.lower() for host in re.findall(_HOST, code))
    hints.variables.extend(re.findall(rf"process\.env\.({_VARIABLE})\b", code))
    hints.variables.extend(
        {*re.findall(rf"\$\{{({_VARIABLE}):?[-?]", code)} - {*re.findall(rf"\b({_VARIABLE})=", code)}
    )
    hints.programs.extend(re.findall(rf"(?:command -v |(?:spawn|execFile|exec)(?:Sync)?\(['\"`])({_PROGRAM})", code))


def _starts_program(function: ast.expr) -> bool:
    owner = last_name(function.value) if isinstance(function, ast.Attribute) else "os"
    return last_name(function) in _STARTS and owner in ("subprocess", "os", "shutil", "asyncio")


def _program(command: ast.expr) -> list[str]:
    match command:
        case ast.List(elts=[first, *_]) | ast.Tuple(elts=[first, *_]) | ast.JoinedStr(values=[first, *_]):
            return _program(first)
        case ast.Constant(value=str(line)):
            return [word for word in line.split()[:1] if re.fullmatch(_PROGRAM, word)]
    return []
