"""The positionals of a script that picks its words out of `sys.argv` itself."""

import ast

from runner.authoring.adopt.interface import Interface, Level, Parameter
from runner.authoring.adopt.sources import last_name

ANY_WORD = "sys.argv"


class Words:
    """Knows which expressions of a module are the command line, or one word of it."""

    def __init__(self, module: ast.Module) -> None:
        self._starts: dict[str, int] = {}
        assignments = [node for node in ast.walk(module) if isinstance(node, ast.Assign)]
        for node in sorted(assignments, key=lambda node: node.lineno):
            if isinstance(node.targets[0], ast.Name) and (start := self.start_of(node.value)) is not None:
                self._starts.setdefault(node.targets[0].id, start)

    def start_of(self, node: ast.AST) -> int | None:
        """Where in `sys.argv` the list `node` starts, if it is taken from there."""
        match node:
            case ast.Attribute(value=ast.Name(id="sys"), attr="argv"):
                return 0
            case ast.Name(id=name):
                return self._starts.get(name)
            case ast.Subscript(value=whole, slice=ast.Slice(lower=ast.Constant(value=int(skipped)), upper=None)):
                return None if (start := self.start_of(whole)) is None else start + skipped
            case ast.ListComp(elt=ast.Name(), generators=[loop]):  # without its options
                return self.start_of(loop.iter)
        return None

    def place_of(self, node: ast.AST) -> int | None:
        match node:
            case ast.Subscript(value=whole, slice=ast.Constant(value=int(index))):
                return None if (start := self.start_of(whole)) is None else start + index
        return None


def known_as(place: int) -> str:
    return f"{ANY_WORD}[{place}]"


def interface_of(module: ast.Module) -> Interface | None:
    """Each word that the script gives one name, from the first on. Options stay with `args`, which follow them."""
    words = Words(module)
    functions = {node.name: node.args.args for node in module.body if isinstance(node, ast.FunctionDef)}
    names: dict[int | None, set[str]] = {}
    kinds: dict[int | None, str] = {}
    for node in ast.walk(module):
        match node:
            case (
                ast.Assign(targets=[ast.Name(id=name)], value=value)
                | ast.AnnAssign(target=ast.Name(id=name), value=ast.expr() as value)
            ):
                names.setdefault(words.place_of(_unwrapped(value)), set()).add(name)
            case ast.Call(func=ast.Name(id=name), args=given) if name in functions:
                for takes, value in zip(functions[name], given, strict=False):
                    names.setdefault(words.place_of(_unwrapped(value)), set()).add(takes.arg)
            case ast.Call(func=ast.Name(id="int" | "float" as kind), args=[value]):
                kinds[words.place_of(value)] = {"int": "integer", "float": "number"}[kind]
    parameters: list[Parameter] = []
    while len(found := names.get(place := len(parameters) + 1, set())) == 1 and place <= 20:
        schema = {"type": kinds.get(place, "string")}
        parameters.append(Parameter(min(found), "[VALUE]", schema, known_as(place), f"Argument {place}."))
    return Interface(Level(parameters)) if parameters else None


def _unwrapped(node: ast.expr) -> ast.expr:
    """Without conversions and fallbacks."""
    match node:
        case ast.IfExp(body=inner) | ast.Call(func=ast.Attribute(value=inner, attr="resolve" | "expanduser"), args=[]):
            return _unwrapped(inner)
        case ast.Call(func=function, args=[inner]) if last_name(function) in ("Path", "int", "float", "abspath"):
            return _unwrapped(inner)
    return node
