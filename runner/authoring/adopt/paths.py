"""Where the paths that a script opens come from: a parameter, a literal, or the working folder.

Names are traced back through assignments and calls, without regard to order. The outcome only shapes a draft.
"""

import ast
import re
from collections import defaultdict
from collections.abc import Iterator
from typing import Literal, NamedTuple

from runner.authoring.adopt.from_sys_argv import ANY_WORD, Words, known_as
from runner.authoring.adopt.sources import Sources, last_name

MAX_STEPS = 200_000
MAX_DEPTH = 60

Def = ast.FunctionDef | ast.AsyncFunctionDef
Verb = Literal["read", "write", "probe"]
Relation = Literal["same", "below", "parent", "beside"]

_ON_OWNER: dict[str, tuple[Verb, Relation]] = {
    **dict.fromkeys(("read_text", "read_bytes"), ("read", "same")),
    **dict.fromkeys(("write_text", "write_bytes", "touch", "unlink", "chmod"), ("write", "same")),
    **dict.fromkeys(("glob", "rglob", "iterdir"), ("read", "below")),
    **dict.fromkeys(("exists", "is_file", "stat"), ("probe", "same")),
    "is_dir": ("probe", "below"),
    "mkdir": ("write", "below"),
}
_WRITERS = """savefig save savez savez_compressed savetxt imwrite imsave to_csv to_excel to_json to_parquet to_pickle
    to_html to_hdf to_netcdf to_markdown write_html write_image write_csv write_h5ad write_parquet FileHandler"""
_ON_FIRST: dict[str, tuple[Verb, Relation]] = {
    **dict.fromkeys(_WRITERS.split(), ("write", "same")),
    **dict.fromkeys(("makedirs", "mkdir", "rmtree", "extractall"), ("write", "below")),
    **dict.fromkeys(("listdir", "scandir", "walk", "copytree"), ("read", "below")),
    **dict.fromkeys(("loadtxt", "genfromtxt", "imread", "copy", "copy2", "copyfile"), ("read", "same")),
    **dict.fromkeys(("exists", "isfile", "getsize"), ("probe", "same")),
    "isdir": ("probe", "below"),
    "move": ("write", "same"),
}
_ON_SECOND: dict[str, tuple[Verb, Relation]] = {
    **dict.fromkeys(("copy", "copy2", "copyfile", "move", "urlretrieve"), ("write", "same")),
    "copytree": ("write", "below"),
}
_CHANGERS = ("unlink", "rmtree", "move")
_LOADERS = r"""(?x)(.*\.)?( [A-Z]\w*Reader | Document | Presentation | ExcelFile | load_workbook | \w*from_(path|file)
    | (np|numpy|torch|joblib|librosa|nib|nibabel)\.load | (ET|etree|ElementTree|minidom|SeqIO)\.parse )"""
_PATH_KEYWORDS = ("file", "filename", "path", "fname", "filepath", "fp", "io", "stream", "path_or_buf")
_OPENERS = ("open", "ZipFile", "TarFile", "GzipFile", "File")
_CONVERTERS = ("Path", "str", "fspath", "sorted", "list")
_NORMALISERS = ("abspath", "realpath", "normpath", "expanduser", "resolve", "absolute")


class Origin(NamedTuple):
    kind: Literal["parameter", "literal"]
    name: str
    """A parameter's name in the code, or a path."""
    relation: Relation = "same"


class Use(NamedTuple):
    verb: Verb
    origins: frozenset[Origin]
    """The path is any one of these."""
    needs_the_old: bool = False
    """It changes or removes what is there, so that creating a file would not do."""


class _Place(NamedTuple):
    """An expression, and the function that it stands in."""

    node: ast.expr
    within: Def | None


def uses_in(sources: Sources) -> list[Use]:
    tracer = _Tracer(sources)
    uses = []
    for call, within in tracer.calls:
        for path, verb, relation in _paths_of(call):
            origins = tracer.origins(_Place(path, within), {})
            if last_name(call.func) in ("mkdir", "makedirs"):  # the folders above a granted path come with it
                origins = {origin for origin in origins if origin.relation != "parent"}
            uses.append(Use(verb, frozenset(_moved(origins, relation)), verb == "write" and _changes(call)))
    return uses


def _changes(call: ast.Call) -> bool:
    name, mode = last_name(call.func), _mode_of(call)
    return name in _CHANGERS or (name in _OPENERS and ("a" in mode or {"r", "+"} <= mode))


def _mode_of(call: ast.Call) -> set[str]:
    texts = [*call.args[:2], *(keyword.value for keyword in call.keywords if keyword.arg == "mode")]
    return {letter for node in filter(_is_mode, texts) for letter in str(getattr(node, "value", "")).partition(":")[0]}


def _paths_of(call: ast.Call) -> Iterator[tuple[ast.expr, Verb, Relation]]:
    name, owner = last_name(call.func), getattr(call.func, "value", None)
    given = call.args or [keyword.value for keyword in call.keywords if keyword.arg in _PATH_KEYWORDS][:1]
    if name in _OPENERS:
        if path := (given[0] if given and not _is_mode(given[0]) else owner):
            yield path, "write" if _mode_of(call) & set("wax+") else "read", "same"
    elif owner and name in _ON_OWNER and ast.unparse(owner) not in ("os", "os.path", "glob"):
        yield owner, *_ON_OWNER[name]
    elif given and (name.startswith("read_") or re.fullmatch(_LOADERS, f"{last_name(owner or call.func)}.{name}")):
        yield given[0], "read", "same"
    else:
        tables = zip(given, (_ON_FIRST, _ON_SECOND), strict=False)
        yield from ((path, *table[name]) for path, table in tables if name in table)


def _is_mode(node: ast.expr) -> bool:
    text = node.value if isinstance(node, ast.Constant) else None
    return isinstance(text, str) and 0 < len(mode := text.partition(":")[0]) < 4 and set(mode) <= set("rwaxbt+")


def _moved(origins: set[Origin], step: Relation) -> set[Origin]:
    """Where a path is after one more step from where it was."""

    def after(was: Relation) -> Relation:
        if step == "same" or was in ("below", "beside"):
            return was
        return step if was == "same" else "beside"

    return {origin._replace(relation=after(origin.relation)) for origin in origins}


class _Tracer:
    def __init__(self, sources: Sources) -> None:
        self.calls: list[tuple[ast.Call, Def | None]] = []
        self._words = Words(sources.modules[sources.script])
        self._assigned: dict[tuple[Def | None, str], list[_Place]] = defaultdict(list)  # an attribute has a dot first
        self._returned: dict[Def | None, list[_Place]] = defaultdict(list)
        self._functions: dict[str, list[Def]] = defaultdict(list)
        self._tracing: set[ast.expr] = set()
        self._steps = 0
        for node in _reached(sources):
            self._note(node, None, "")
        for call, within in self.calls:
            for function in self._functions.get(last_name(call.func), ())[:5]:
                for name, given in _passed(call, function).items():
                    self._assigned[function, name].append(_Place(given, within))

    def _note(self, node: ast.AST, within: Def | None, class_name: str) -> None:
        match node:
            case ast.FunctionDef() | ast.AsyncFunctionDef():
                self._functions[class_name if node.name == "__init__" else node.name].append(within := node)
                for takes, default in zip(node.args.args[::-1], node.args.defaults[::-1], strict=False):
                    self._assigned[node, takes.arg].append(_Place(default, None))
            case ast.ClassDef():
                class_name = node.name
            case ast.Call():
                self.calls.append((node, within))
            case ast.Return(value=ast.expr() as value):
                self._returned[within].append(_Place(value, within))
            case (
                ast.Assign(targets=[target, *_], value=value)
                | ast.AnnAssign(target=target, value=ast.expr() as value)
                | ast.NamedExpr(target=target, value=value)
                | ast.For(target=target, iter=value)
                | ast.comprehension(target=target, iter=value)
            ):
                key = (None, f".{target.attr}") if isinstance(target, ast.Attribute) else (within, last_name(target))
                self._assigned[key].append(_Place(value, within))
        for child in ast.iter_child_nodes(node):
            self._note(child, within, class_name)

    def origins(self, place: _Place, passed: dict[tuple[Def | None, str], list[_Place]]) -> set[Origin]:
        """`passed` holds the arguments of the calls whose results are being traced, so that callers stay apart."""
        self._steps += 1
        if place.node in self._tracing or len(self._tracing) > MAX_DEPTH or self._steps > MAX_STEPS:
            return set()
        self._tracing.add(place.node)
        found = self._origins(place, passed)
        self._tracing.remove(place.node)
        return found

    def _origins(self, place: _Place, passed: dict[tuple[Def | None, str], list[_Place]]) -> set[Origin]:
        def of(*nodes: ast.expr) -> set[Origin]:
            return at([_Place(node, place.within) for node in nodes])

        def at(places: list[_Place]) -> set[Origin]:
            return {origin for each in places for origin in self.origins(each, passed)}

        def extended(first: ast.expr, rest: list[ast.expr]) -> set[Origin]:
            is_below = bool(rest) and str(getattr(rest[0], "value", "")).startswith("/")
            if isinstance(first, ast.Constant) and "/" in str(first.value):
                return {Origin("literal", str(first.value).rpartition("/")[0] or "/", "below")}
            return _moved(of(first), "below" if is_below else "beside" if rest else "same")

        if word := self._words.place_of(place.node):
            return {Origin("parameter", known_as(word))}
        match place.node:
            case ast.Attribute(value=ast.Name(id="sys"), attr="argv"):
                return {Origin("parameter", ANY_WORD)}
            case ast.Constant(value=str(text)) if text:
                return {Origin("literal", text)}
            case ast.Name(id=name):
                key = (place.within, name)
                return at(passed.get(key) or self._assigned.get(key) or self._assigned.get((None, name), []))
            case ast.Attribute(value=owner, attr="parent"):
                return _moved(of(owner), "parent")
            case ast.Attribute(value=owner, attr="stem" | "name") if named := of(owner):
                return {Origin("literal", "name", "beside")} if any(o.kind == "parameter" for o in named) else set()
            case ast.Attribute(attr=name) | ast.Subscript(slice=ast.Constant(value=str(name))):
                return {Origin("parameter", name)} | at(self._assigned.get((None, f".{name}"), []))
            case ast.Subscript(value=inner) if self._words.place_of(place.node) is None:
                return of(inner)
            case ast.FormattedValue(value=inner) | ast.ListComp(elt=inner) | ast.GeneratorExp(elt=inner):
                return of(inner)
            case ast.BoolOp(values=parts) | ast.List(elts=parts):
                return of(*parts)
            case ast.IfExp(body=yes, orelse=no):
                return of(yes, no)
            case ast.BinOp(left=left, op=ast.Div()):
                return _moved(of(left), "below")
            case ast.BinOp(left=left, op=ast.Add(), right=right):
                return extended(left, [right])
            case ast.JoinedStr(values=[first, *rest]):
                return extended(first, rest)
            case ast.Call(func=function, args=given) as call:
                name, owner = last_name(function), getattr(function, "value", function)
                if name in ("cwd", "getcwd"):
                    return {Origin("literal", ".")}
                if name in _CONVERTERS + _NORMALISERS or (name == "join" and last_name(owner) == "path"):
                    return _moved(of(given[0] if given else owner), "below" if given[1:] else "same")
                if name in ("joinpath", "glob", "rglob", "iterdir"):
                    return _moved(of(owner), "below")
                if name in ("with_suffix", "with_name", "with_stem", "replace", "rsplit", "removesuffix"):
                    return _moved(of(owner), "beside")
                if name in ("dirname", "splitext"):
                    return _moved(of(*given), "parent" if name == "dirname" else "beside")
                return {
                    origin
                    for each in self._functions.get(name, [])[:5]
                    for origin in self._result(call, each, place, passed)
                }
        return set()

    def _result(
        self, call: ast.Call, function: Def, place: _Place, passed: dict[tuple[Def | None, str], list[_Place]]
    ) -> set[Origin]:
        inner = passed | {
            (function, name): [_Place(node, place.within)] for name, node in _passed(call, function).items()
        }
        return {origin for returned in self._returned[function] for origin in self.origins(returned, inner)}


def _passed(call: ast.Call, function: Def) -> dict[str, ast.expr]:
    names = [each.arg for each in function.args.posonlyargs + function.args.args if each.arg not in ("self", "cls")]
    return dict(zip(names, call.args, strict=False)) | {each.arg: each.value for each in call.keywords if each.arg}


def _reached(sources: Sources) -> list[ast.stmt]:
    """The script, and those definitions of its modules that it names, directly or not."""
    script, *others = sources.modules.values()
    offered = defaultdict(list)
    for node in (node for module in others for node in module.body):
        offered[last_name(node.targets[0]) if isinstance(node, ast.Assign) else getattr(node, "name", "")].append(node)
    for own in ("", *(getattr(node, "name", "") for node in script.body)):
        offered.pop(own, None)
    reached = list(script.body)
    for statement in reached:
        for inner in ast.walk(statement):
            reached += offered.pop(inner.name if isinstance(inner, ast.alias) else last_name(inner), [])
    return reached
