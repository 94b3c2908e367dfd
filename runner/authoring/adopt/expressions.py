"""Works out a script's expressions as far as constants decide them."""

import ast
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from runner.authoring.adopt import values
from runner.authoring.adopt.values import UNKNOWN, Function, Outside, Scope, Thing, is_plain, items_of, one_of

MAX_STEPS = 500_000
PART_OF_ARGV = Outside("sys.argv[...]")
"""The command line without some of its words."""


class Finished(Exception):
    """There is nothing more to learn, or no more time for it."""


class Expressions:
    def __init__(self) -> None:
        self._steps = 0
        self._changed: dict[int, Any] = {}  # lists and dicts that the script alters, kept so that ids stay theirs

    def call(self, node: ast.Call, scope: Scope) -> Any:
        raise NotImplementedError

    def spend(self, steps: int = 1) -> None:
        self._steps += steps
        if self._steps > MAX_STEPS:
            raise Finished

    def forget(self, value: Any) -> None:
        if isinstance(value, list | dict):
            self._changed[id(value)] = value

    def value(self, node: ast.expr, scope: Scope) -> Any:
        value = self._value(node, scope)
        weight = values.weight(value)
        self.spend(1 + weight // 20)
        return UNKNOWN if weight > values.MAX_WEIGHT or id(value) in self._changed else value

    def truth(self, node: ast.expr, scope: Scope) -> bool | None:
        value = self.value(node, scope)
        return bool(value) if isinstance(value, list | tuple | dict) or is_plain(value) else None

    def listed(self, nodes: list[ast.expr], scope: Scope) -> list[Any] | None:
        """Nothing if a `*` hides how many there are."""
        parts = [
            items_of(self.value(node.value, scope)) if isinstance(node, ast.Starred) else [self.value(node, scope)]
            for node in nodes
        ]
        return None if None in parts else [item for part in parts for item in part or ()]

    def attribute(self, owner: Any, name: str) -> Any:
        if isinstance(owner, Outside):
            return Outside(f"{owner.name}.{name}"[:200])
        for each in owner.lineage() if isinstance(owner, Thing) else ():
            if isinstance(each, Thing) and name in each.names:
                found = each.names[name]
                if not (each.is_class and isinstance(found, Function)):
                    return found
                marks = {getattr(mark, "id", "") for mark in getattr(found.node, "decorator_list", ())}
                is_bound = "classmethod" in marks or not (owner.is_class or "staticmethod" in marks)
                return replace(found, bound=(owner,)) if is_bound else found
        return UNKNOWN

    def assign(self, target: ast.expr, value: Any, scope: Scope) -> None:
        match target:
            case ast.Name(id=name):
                scope.names[name] = value
            case ast.Tuple(elts=parts) | ast.List(elts=parts):
                items = items_of(value) or []
                items = items if len(items) == len(parts) else [UNKNOWN] * len(parts)
                for part, item in zip(parts, items, strict=True):
                    self.assign(part, item, scope)
            case ast.Starred(value=inner):
                self.assign(inner, UNKNOWN, scope)
            case ast.Attribute(value=owner, attr=name) if isinstance(thing := self.value(owner, scope), Thing):
                thing.names[name] = value
            case ast.Subscript(value=whole):
                self.forget(self.value(whole, scope))

    def _value(self, node: ast.expr, scope: Scope) -> Any:
        match node:
            case ast.Constant(value=value):
                return value if is_plain(value) else UNKNOWN
            case ast.Name(id=name):
                return scope.names.get(name, Outside(name))
            case ast.Attribute(value=owner, attr=name):
                return self.attribute(self.value(owner, scope), name)
            case ast.Call():
                return self.call(node, scope)
            case ast.Lambda():
                return Function(node, scope)
            case ast.Await(value=inner):
                return self.value(inner, scope)
            case ast.NamedExpr(target=target, value=inner):
                self.assign(target, value := self.value(inner, scope), scope)
                return value
            case ast.List(elts=parts) | ast.Tuple(elts=parts) | ast.Set(elts=parts):
                items = self.listed(parts, scope)
                return UNKNOWN if items is None else tuple(items) if isinstance(node, ast.Tuple) else items
            case ast.Dict():
                return self._dict(node, scope)
            case ast.ListComp(elt=item) | ast.SetComp(elt=item) | ast.GeneratorExp(elt=item):
                made = [inner and self.value(item, inner) for inner in self._rounds(node.generators, scope)]
                return UNKNOWN if None in made else made
            case ast.JoinedStr(values=parts):
                texts = [self.value(part, scope) for part in parts]
                return "".join(map(str, texts)) if is_plain(texts) else UNKNOWN
            case ast.FormattedValue(value=inner, format_spec=None, conversion=conversion):
                value = self.value(inner, scope)
                return repr(value) if conversion == ord("r") and is_plain(value) else value
            case ast.Subscript(value=whole, slice=key):
                return self._item(self.value(whole, scope), key, scope)
            case ast.BinOp(left=left, op=op, right=right):
                return values.combined(self.value(left, scope), op, self.value(right, scope))
            case ast.UnaryOp(op=ast.USub(), operand=inner):
                return values.combined(0, ast.Sub(), self.value(inner, scope))
            case ast.UnaryOp(op=ast.Not(), operand=inner):
                return UNKNOWN if (truth := self.truth(inner, scope)) is None else not truth
            case ast.Compare(left=left, ops=[op], comparators=[right]):
                return values.compared(self.value(left, scope), op, self.value(right, scope))
            case ast.IfExp(test=test, body=yes, orelse=no):
                truth = self.truth(test, scope)
                return one_of([self.value(each, scope) for each in {True: [yes], False: [no], None: [yes, no]}[truth]])
            case ast.BoolOp(op=op, values=parts):
                for value in (self.value(part, scope) for part in parts):
                    if not is_plain(value):
                        return UNKNOWN
                    if bool(value) == isinstance(op, ast.Or):
                        break
                return value
        return UNKNOWN

    def _dict(self, node: ast.Dict, scope: Scope) -> Any:
        made: dict[Any, Any] = {}
        for key_node, value_node in zip(node.keys, node.values, strict=True):
            value = self.value(value_node, scope)
            if key_node is None and isinstance(value, dict):
                made |= value
            elif key_node and isinstance(key := self.value(key_node, scope), str | int | float):
                made[key] = value
            else:
                return UNKNOWN
        return made

    def _item(self, whole: Any, key: ast.expr, scope: Scope) -> Any:
        if not isinstance(key, ast.Slice):
            return values.item_at(whole, self.value(key, scope))
        part = slice(*(bound and self.value(bound, scope) for bound in (key.lower, key.upper, key.step)))
        if whole == Outside("sys.argv"):
            return Outside("sys.argv[1:]") if part == slice(1, None) else PART_OF_ARGV
        return PART_OF_ARGV if whole == Outside("sys.argv[1:]") else values.item_at(whole, part)

    def _rounds(self, loops: list[ast.comprehension], scope: Scope) -> Iterator[Scope | None]:
        """The scope of each round of a comprehension, or None where that is not known."""
        if not loops:
            yield scope
            return
        if (items := items_of(self.value(loops[0].iter, scope))) is None:
            yield None
        for item in items or ():
            self.spend()
            inner = Scope(scope.file, scope.names.new_child())
            self.assign(loops[0].target, item, inner)
            truths = [self.truth(test, inner) for test in loops[0].ifs]
            yield from [None] if None in truths else self._rounds(loops[1:], inner) if all(truths) else []
