from textwrap import dedent

import pytest

from runner import Failure
from runner.skill.argv import params_for_guest
from runner.skill.params import check_params

TEXT, INTEGER, SWITCH = {"type": "string"}, {"type": "integer"}, {"type": "boolean"}


def script(body, start="p = argparse.ArgumentParser()"):
    return {"scripts/tool.py": f"import argparse, enum, os, pathlib, sys\n{start}\n{dedent(body)}\np.parse_args()\n"}


def words(skill, params):
    action = skill.actions["tool"]
    return " ".join(params_for_guest(action, check_params(skill, action, params))["args"])


def refusal(skill, params):
    with pytest.raises(Failure) as raised:
        words(skill, params)
    return raised.value.error


@pytest.mark.parametrize(
    ("arguments", "name", "form", "schema"),
    [
        ("'-n', '--top-n', type=int, default=2 * 5, help='At most %(default)s, 5%%'", "top_n", "--top-n=VALUE", INTEGER | {"default": 10, "description": "At most 10, 5%."}),
        ("'-n', dest='number', type=lambda text: max(1, int(text))", "number", "-n=VALUE", INTEGER),
        ("'--no-cache', dest='cache', action='store_false'", "no_cache", "--no-cache", SWITCH),
        ("'--fast', dest='speed', action='store_const', const=9", "fast", "--fast", SWITCH),
        ("'--wrap', action=argparse.BooleanOptionalAction, default=True", "wrap", "--wrap | --no-wrap", SWITCH | {"default": True}),
        ("'-v', action='count', default=0", "v", "-v", INTEGER | {"minimum": 0, "maximum": 100}),
        ("'--tag', action='append', default=['a']", "tag", "--tag=VALUE", {"type": "array", "items": TEXT, "description": "Default: ['a']."}),
        ("'--at', type=int, nargs=2", "at", "--at VALUE...", {"type": "array", "items": INTEGER, "minItems": 2, "maxItems": 2}),
        ("'word', nargs=argparse.ZERO_OR_MORE", "word", "-- [VALUE]", {"type": "array", "items": TEXT}),
        ("'rest', nargs=argparse.REMAINDER", "rest", "[VALUE]", {"type": "array", "items": TEXT}),
        ("'--level', type=int, choices=range(1, 51)", "level", "--level=VALUE", INTEGER | {"minimum": 1, "maximum": 50}),
        ("'--mode', choices=['1e5', 'no', 'TRUE'], default='1e5'", "mode", "--mode=VALUE", TEXT | {"enum": ["1e5", "no", "TRUE"], "default": "1e5"}),
        ("'--user', default=os.environ.get('USER')", "user", "--user=VALUE", TEXT),
        ("'--stdin', action='store_true'", "stdin_2", "--stdin", SWITCH),
    ],
)  # fmt: skip
def test_each_kind_of_argument(adopt, arguments, name, form, schema):
    action = adopt(script(f"p.add_argument({arguments})"))[0].actions["tool"]
    assert (action.argv, action.params["properties"][name]) == ({name: form}, schema)


@pytest.mark.parametrize(
    ("start", "choices", "expected"),
    [
        ("KINDS = {'b': len, 'a': print}", "sorted(KINDS.keys()) + ['all']", ["a", "b", "all"]),
        ("from shared import KINDS", "[*KINDS, 'c']", ["a", "b", "c"]),
        ("import scripts.shared", "[k.upper() for k in scripts.shared.KINDS if k != 'a']", ["B"]),
        ("class Kind(enum.Enum):\n A = 'a'\n B = 'b'", "[kind.value for kind in Kind]", ["a", "b"]),
        ("KINDS = {'a': 1}\ndef add(name):\n KINDS[name] = 1\nadd('b')", "KINDS", None),
        ("KINDS = {'a': 1}\ndef add(f):\n KINDS[f.__name__] = f\n@add\ndef b(): pass", "KINDS", None),
        ("KINDS = ['a']\nif os.name == 'nt':\n KINDS = ['b']", "KINDS", None),
        ("KINDS = ['a']\nKINDS.extend(os.listdir())", "KINDS", None),
        ("try:\n import fast\n KINDS = ['a']\nexcept ImportError:\n KINDS = ['b']", "KINDS", None),
    ],
)
def test_choices_are_listed_only_when_constants_decide_them(adopt, start, choices, expected):
    files = script(f"p.add_argument('--kind', choices={choices})", f"{start}\np = argparse.ArgumentParser()")
    skill, _ = adopt(files | {"scripts/shared.py": "KINDS = ('a', 'b')"})
    assert skill.actions["tool"].params["properties"]["kind"].get("enum") == expected


def test_a_parser_built_by_helpers_classes_loops_and_parents(adopt):
    source = """
        from argparse import ArgumentParser as Base
        from .common import add_common

        class Quiet(Base):
            def error(self, message): raise SystemExit(2)

        class App:
            def __init__(self):
                shared = Base(add_help=False)
                shared.add_argument("--shared")
                self.parser = Quiet(parents=[shared])
                self.option("--size", type=int)

            def option(self, *names, **settings):
                self.parser.add_argument_group("More").add_argument(*names, **settings)

        def main(argv=None):
            app = App()
            add_common(app.parser)
            for name, default in {"left": 1, "right": 2}.items():
                app.parser.add_argument(f"--{name}-gap", type=int, default=default)
            app.parser.set_defaults(right_gap=3)
            app.parser.parse_args(argv)

        if __name__ == "__main__":
            raise SystemExit(main())
    """
    common = "def add_common(parser, flag='--common'):\n    parser.add_argument(flag, action='store_true')"
    skill, _ = adopt({"scripts/tool.py": source, "scripts/common.py": common})
    params = {"shared": "s", "size": 1, "common": True, "left_gap": 1, "right_gap": 2}
    assert words(skill, params) == "--shared=s --size=1 --common --right-gap=2"


def test_nested_subcommands(adopt):
    skill, _ = adopt(
        script("""
        commands = p.add_subparsers(required=True)
        commands.add_parser("show").add_argument("--limit", type=int, default=5)
        remote = commands.add_parser("remote", help="Remotes").add_subparsers(dest="verb")
        for verb in ("add", "drop"):
            each = remote.add_parser(verb)
            each.add_argument("name")
            each.add_argument("--limit")
        """)
    )
    assert words(skill, {"command": "show"}) == "show"
    assert words(skill, {"command": "remote", "verb": "add", "name": "-n", "add_limit": "x"}) == (
        "remote add --limit=x -- -n"
    )
    assert words(skill, {"args": ["remote", "drop", "n"]}) == "remote drop n"
    assert "'command' is missing" in refusal(skill, {})
    assert "'name' is missing" in refusal(skill, {"command": "remote", "verb": "drop"})
    assert "'name' belongs to a subcommand" in refusal(skill, {"command": "show", "name": "n"})


def test_exclusive_groups(adopt):
    skill, _ = adopt(
        script("""
        either = p.add_mutually_exclusive_group(required=True)
        either.add_argument("--all", action="store_true")
        either.add_argument("--first", type=int, default=1)
        """)
    )
    assert words(skill, {"all": False, "first": 1}) == "--first=1"
    assert "not allowed" in refusal(skill, {"all": True, "first": 2})
    assert "not valid" in refusal(skill, {})


def test_what_cannot_be_worked_out_is_left_to_args(adopt):
    skill, draft = adopt(
        script("""
        p.add_argument("first")
        p.add_argument("--odd", action=os.Custom)
        p.add_argument(os.environ["NAME"])
        p.add_argument("later")
        """)
    )
    assert draft.typed == {"tool": ["first"]} and "--odd, an argument and later" in draft.notes[0]
    assert words(skill, {"first": "a", "args": ["b", "c", "--odd"]}) == "a b c --odd"


@pytest.mark.parametrize("action", ["'store_true'", "'count'", "argparse.BooleanOptionalAction"])
def test_a_switch_that_lacks_its_dashes_is_left_to_args(adopt, action):
    _, draft = adopt(script(f"p.add_argument('--a'); p.add_argument('dry', action={action})"))
    assert draft.typed == {"tool": ["a"]} and "dry" in draft.notes[0]


@pytest.mark.parametrize(
    "source",
    [
        "if sys.argv[1] == 'a':\n    argparse.ArgumentParser().parse_args(sys.argv[2:])",
        "argparse.ArgumentParser(fromfile_prefix_chars=os.sep).parse_args()",
        "def broken(:",
        "a = [1]\n" + "a = [a, a]\n" * 200 + "b = str(a) + 'x' * 10**12",
        "for a in range(9999):\n for b in range(9999):\n  for c in range(9999): pass",
        "a = 9\n" + "a = a * a\n" * 200 + "def f(): f(); f()\nf()",
        "a = " + "1 + " * 2000 + "1",
    ],
    ids=range(7),
)
def test_a_script_that_cannot_be_followed_keeps_args(adopt, source):
    skill, _ = adopt({"scripts/tool.py": f"import argparse, os, sys\n{source}\nif __name__ == '__main__': pass"})
    assert list(skill.actions["tool"].params["properties"]) == ["args", "stdin"]


def test_positionals_from_sys_argv(adopt):
    source = "import sys\nname = sys.argv[1]\ntimes = int(sys.argv[2]) if len(sys.argv) > 2 else 1"
    skill, _ = adopt({"scripts/tool.py": source})
    assert words(skill, {"name": "n", "times": 2, "args": ["--more"]}) == "n 2 --more"
    assert "starts with a dash" in refusal(skill, {"name": "--more"})
    assert "'name' is missing" in refusal(skill, {"times": 2})
