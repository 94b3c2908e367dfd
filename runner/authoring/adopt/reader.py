"""Follows a script from its first line to `parse_args`, on paper, to see which parser it builds.

Nothing of the script runs. Its syntax tree is walked within a budget, and whatever constants do not decide is UNKNOWN.
"""

import ast
from collections import ChainMap
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from runner.authoring.adopt import values
from runner.authoring.adopt.expressions import PART_OF_ARGV, Expressions, Finished
from runner.authoring.adopt.parsers import PARSES, Declared, Parser
from runner.authoring.adopt.sources import Sources
from runner.authoring.adopt.values import UNKNOWN, Function, Outside, Scope, Thing, items_of, one_of

MAX_DEPTH = 12
_PARSER = "argparse.ArgumentParser"
_ALTERS = {"append", "extend", "insert", "add", "update", "setdefault", "pop", "remove", "discard", "clear"}

Leaving = ast.Return | ast.Raise | ast.Break | ast.Continue | None
"""The statement that ends a block early, if one does."""


def parser_of(sources: Sources) -> Parser | None:
    """The one parser that reads the script's whole command line."""
    reader = _Reader(sources)
    with suppress(Finished, RecursionError):
        script = reader.module(sources.script)
        if not reader.parsed and isinstance(main := script.names.get("main"), Function):  # handed to a wrapper
            reader.enter(main, [], {})
    found = list(dict.fromkeys(reader.parsed or reader.partly_parsed[-1:]))
    return found[0] if len(found) == 1 else None


class _Reader(Expressions):
    def __init__(self, sources: Sources) -> None:
        super().__init__()
        self.parsed: list[Parser | None] = []
        self.partly_parsed: list[Parser | None] = []
        self._sources = sources
        self._modules: dict[str, Thing] = {}
        self._entered: list[ast.AST] = []
        self._doubts: list[object] = []  # one for each undecided condition around the current statement
        self._made_under: dict[Declared, list[object]] = {}

    def module(self, path: str) -> Thing:
        if path not in self._modules:
            tree = self._sources.modules[path]
            name = "__main__" if path == self._sources.script else path
            self._modules[path] = Thing({"__name__": name, "__doc__": ast.get_docstring(tree)})
            self._block(tree.body, Scope(path, ChainMap(self._modules[path].names)))
        return self._modules[path]

    def _imported(self, name: str, scope: Scope) -> Thing | Outside:
        path = self._sources.find(name, scope.file)
        return self.module(path) if path and path in self._sources.modules else Outside(name)

    def _block(self, body: list[ast.stmt], scope: Scope) -> Leaving:
        return next(filter(None, (self._statement(node, scope) for node in body)), None)

    def _statement(self, node: ast.stmt, scope: Scope) -> Leaving:
        self.spend()
        match node:
            case ast.Expr(value=value):
                self.value(value, scope)
            case ast.Assign(value=value) | ast.AnnAssign(value=ast.expr() as value):
                result = self.value(value, scope)
                for target in node.targets if isinstance(node, ast.Assign) else [node.target]:
                    self.assign(target, result, scope)
            case ast.AugAssign(target=target):
                self.forget(self.value(target, scope))
                self.assign(target, UNKNOWN, scope)
            case ast.Global(names=names):
                scope.names.maps[-1].update(dict.fromkeys(names, UNKNOWN))
            case ast.FunctionDef(name=name) | ast.AsyncFunctionDef(name=name):
                scope.names[name] = Function(node, scope)
                for mark in node.decorator_list:  # it may enter the function in a table of choices
                    if isinstance(decorator := self.value(mark, scope), Function):
                        self.enter(decorator, [UNKNOWN], {})
            case ast.ClassDef():
                scope.names[node.name] = self._class(node, scope)
            case ast.Import() | ast.ImportFrom():
                self._import(node, scope)
            case ast.If(test=test, body=yes, orelse=no):
                if (truth := self.truth(test, scope)) is None:
                    return self._any_of([yes, no], scope)
                return self._block(yes if truth else no, scope)
            case ast.Match(cases=cases):
                self._any_of([[], *(case.body for case in cases)], scope)
            case ast.While(body=body):
                self._any_of([[], body], scope)
            case ast.For():
                return self._loop(node, scope)
            case ast.With(items=items) | ast.AsyncWith(items=items):
                for item in items:
                    self.value(item.context_expr, scope)
                    self.assign(item.optional_vars or ast.Tuple([]), UNKNOWN, scope)
                return self._block(node.body, scope)
            case ast.Try():
                return self._try(node, scope)
            case ast.Return(value=value):
                scope.returned.append(value and self.value(value, scope))
                return node
            case ast.Raise(exc=error):
                self.value(error or ast.Constant(None), scope)
                return node
            case ast.Break() | ast.Continue():
                return node
        return None

    @contextmanager
    def _in_doubt(self) -> Iterator[None]:
        self._doubts.append(object())
        yield
        self._doubts.pop()

    def _any_of(self, branches: list[list[ast.stmt]], scope: Scope) -> Leaving:
        """Reads them all, and keeps of each name what they agree on."""
        names = scope.names.maps[0]
        before, outcomes, leaving = dict(names), [], None
        for branch in branches:
            self.spend(len(names) // 10)
            with self._in_doubt():
                leaving = self._block(branch, scope)
            if not isinstance(leaving, ast.Return | ast.Raise):
                outcomes.append(dict(names))
            names.clear()
            names.update(before)
        for name in {name for outcome in outcomes for name in outcome}:
            names[name] = one_of([outcome[name] for outcome in outcomes if name in outcome])
        return None if outcomes else leaving

    def _try(self, node: ast.Try, scope: Scope) -> Leaving:
        leaving = self._block(node.body + node.orelse + node.finalbody, scope)
        for inner in (inner for handler in node.handlers for inner in ast.walk(handler)):
            self.spend()
            if isinstance(inner, ast.Name) and isinstance(inner.ctx, ast.Store):
                scope.names[inner.id] = UNKNOWN
        return leaving

    def _loop(self, node: ast.For, scope: Scope) -> Leaving:
        if (items := items_of(self.value(node.iter, scope))) is None:
            self.assign(node.target, UNKNOWN, scope)
            return self._any_of([[], node.body], scope)
        for item in items:
            self.assign(node.target, item, scope)
            if (leaving := self._block(node.body, scope)) and not isinstance(leaving, ast.Continue):
                return None if isinstance(leaving, ast.Break) else leaving
        return None

    def _class(self, node: ast.ClassDef, scope: Scope) -> Thing:
        made = Thing({}, [self.value(base, scope) for base in node.bases], is_class=True)
        self._block(node.body, Scope(scope.file, scope.names.new_child(made.names)))
        for name, value in made.names.items():
            if isinstance(value, Function):
                value.scope = scope
            elif made.outside_bases() & {"enum.Enum", "enum.StrEnum", "enum.IntEnum"}:
                made.names[name] = Thing({"name": name, "value": value})
        return made

    def _import(self, node: ast.Import | ast.ImportFrom, scope: Scope) -> None:
        for alias in node.names:
            if isinstance(node, ast.Import):
                found = self._imported(alias.name, scope)
                top, *below = [alias.asname] if alias.asname else alias.name.split(".")
                for step in reversed(below):
                    found = Thing({step: found}) if isinstance(found, Thing) else Outside(top)
                scope.names[top] = found
                continue
            name = "." * node.level + (node.module or "")
            module, inner = self._imported(name, scope), self._imported(f"{name.rstrip('.')}.{alias.name}", scope)
            if alias.name != "*":
                is_module = isinstance(inner, Thing)
                scope.names[alias.asname or alias.name] = inner if is_module else self.attribute(module, alias.name)
            elif isinstance(module, Thing):
                scope.names.update({key: value for key, value in module.names.items() if not key.startswith("_")})
            elif name == "argparse":
                known = ("ArgumentParser", "FileType", "BooleanOptionalAction", "SUPPRESS", "REMAINDER")
                scope.names.update({key: Outside(f"argparse.{key}") for key in known})

    def call(self, node: ast.Call, scope: Scope) -> Any:
        owner, method = UNKNOWN, ""
        if isinstance(node.func, ast.Attribute):
            owner, method = self.value(node.func.value, scope), node.func.attr
        callee = self.attribute(owner, method) if method else self.value(node.func, scope)
        listed = self.listed(node.args, scope)
        arguments, named = [UNKNOWN] if listed is None else listed, self._named(node, scope)
        if callee is UNKNOWN and isinstance(declared := _declared(owner), Declared):
            return self._declare(declared, method, arguments, named)
        if isinstance(callee, Function):
            return self.enter(callee, arguments, named)
        if isinstance(callee, Thing) and callee.is_class:
            return self._instance(callee, arguments, named)
        if callee == Outside(_PARSER):
            return self._made(Parser(named))
        if callee == Outside("argparse.FileType"):
            return Thing({"file_mode": arguments[0] if arguments else named.get("mode", "r")})
        if callee == Outside("functools.partial") and arguments and not named and isinstance(arguments[0], Function):
            return Function(arguments[0].node, arguments[0].scope, (*arguments[0].bound, *arguments[1:]))
        for given in map(_declared, arguments):
            if isinstance(given, Parser):
                given.note_unknown()
        if isinstance(callee, Outside):
            return values.outside_call(callee.name, arguments, named)
        if method in _ALTERS:
            self.forget(owner)
        return values.method_call(owner, method, arguments)

    def _named(self, node: ast.Call, scope: Scope) -> dict[str, Any]:
        """A `**` that is not known stands under that name."""
        named: dict[str, Any] = {}
        for keyword in node.keywords:
            value = self.value(keyword.value, scope)
            named |= value if keyword.arg is None and isinstance(value, dict) else {keyword.arg or "**": value}
        return named

    def _made(self, made: Any) -> Any:
        if isinstance(made, Declared):
            self._made_under.setdefault(made, [*self._doubts])
        return made

    def _declare(self, owner: Declared, method: str, arguments: list[Any], named: dict[str, Any]) -> Any:
        if method not in PARSES or not isinstance(owner, Parser):
            is_certain = self._made_under[owner][: len(self._doubts)] == self._doubts
            return self._made(owner.call(method, arguments, named, is_certain))
        words = arguments[0] if arguments else named.get("args")
        if not isinstance(words, list):
            is_whole = "known" not in method
            (self.parsed if is_whole else self.partly_parsed).append(None if words == PART_OF_ARGV else owner)
            if is_whole and not self._doubts:
                raise Finished
        return UNKNOWN

    def _instance(self, kind: Thing, arguments: list[Any], named: dict[str, Any]) -> Thing:
        made = Thing({}, [kind])
        if _PARSER in kind.outside_bases():
            made.names[_PARSER] = self._made(Parser(named))
        if isinstance(start := self.attribute(made, "__init__"), Function):
            self.enter(start, arguments, named)
        return made

    def enter(self, function: Function, arguments: list[Any], named: dict[str, Any]) -> Any:
        node = function.node
        if node in self._entered or len(self._entered) >= MAX_DEPTH:
            return UNKNOWN
        names = self._bound(function, [*function.bound, *arguments], named)
        scope = Scope(function.scope.file, function.scope.names.new_child(names))
        self._entered.append(node)
        self._block(node.body if isinstance(node.body, list) else [ast.Return(node.body)], scope)
        self._entered.pop()
        return one_of(scope.returned or [None])

    def _bound(self, function: Function, arguments: list[Any], named: dict[str, Any]) -> dict[str, Any]:
        takes = function.node.args
        in_order = [each.arg for each in takes.posonlyargs + takes.args]
        by_name = [each.arg for each in takes.kwonlyargs]
        defaults = [*zip(in_order[::-1], takes.defaults[::-1], strict=False)]
        defaults += [(name, node) for name, node in zip(by_name, takes.kw_defaults, strict=True) if node]
        names: dict[str, Any] = dict.fromkeys(in_order + by_name, UNKNOWN)
        names |= {name: self.value(node, function.scope) for name, node in defaults if "**" not in named}
        rest = {name: value for name, value in named.items() if name not in names}
        names |= dict(zip(in_order, arguments, strict=False)) | {name: named[name] for name in named.keys() - rest}
        if takes.vararg:
            names[takes.vararg.arg] = tuple(arguments[len(in_order) :])
        if takes.kwarg:
            names[takes.kwarg.arg] = rest
        return names


def _declared(value: Any) -> Any:
    """An instance of a script's own subclass of ArgumentParser stands for its parser."""
    return value.names.get(_PARSER, value) if isinstance(value, Thing) else value
