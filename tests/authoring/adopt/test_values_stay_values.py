"""Random parsers are adopted from their source, and then given awkward values by way of the drafted `argv`."""

import random

import pytest

from runner import Failure
from runner.skill.argv import params_for_guest
from runner.skill.params import check_params

AWKWARD = [
    *("", " ", "-", "--", "---", "-x", "-h", "--help", "--he", "--trap", "--tr", "--trap=1", "-t", "-tt", "-t=1"),
    *("-1", "-5", "-.5", "- a", "-a b", "=", "=x", "a=b", "@file", "@", "+t", "add", "drop", "a\nb", "é"),
]
NUMBERS = {"int": [0, 7, -1, -5, 10**17], "float": [0.5, -0.5, -1.0, -1e-7, 1e22]}
SWITCHES = ["'store_true'", "'store_false'", "'count'", "argparse.BooleanOptionalAction"]


class Program:
    """The source of a random parser, with a way to make up a call and what the parser should make of it."""

    def __init__(self, chance):
        self.chance, self.letters = chance, iter("abcdefgijklmnopqrsuvwxyzABCDEFGIJKLMNOPQRS")
        settings = chance.choice(["", "", "fromfile_prefix_chars='@'", "prefix_chars='-+'", "allow_abbrev=False"])
        self.lines = ["import argparse", f"top = argparse.ArgumentParser({settings})"]
        self.top = self.level("top", 0)
        self.source = "\n".join(self.lines)

    def level(self, parser, depth):
        chance, arguments = self.chance, []
        number = chance.choice(["", "", "", "", ", '-1'"])
        self.lines.append(f"{parser}.add_argument('--trap', '-t'{number}, action='store_true', help=argparse.SUPPRESS)")
        has_commands = depth < 2 and chance.random() < 0.4
        for is_positional in [False] * chance.randint(0, 3) + [True] * chance.randint(0, 2):
            letter, kind = next(self.letters), chance.choice(["str", "str", "str", "int", "float"])
            name = letter if not is_positional and chance.random() < 0.4 else f"{letter}_name"
            nargs = chance.choice([None, None, 1, 2] + ([] if is_positional and has_commands else ["?", "*", "+"]))
            action = "'store'" if is_positional else chance.choice(["'store'"] * 4 + ["'append'"] * 2 + SWITCHES)
            flag = name if is_positional else f"-{name}" if name == letter else f"--{name}"
            takes = "" if action in SWITCHES else f", nargs={nargs!r}, type={kind}"
            self.lines.append(f"{parser}.add_argument({flag!r}, action={action}{takes})")
            arguments.append((name, action, nargs, kind, is_positional and nargs not in ("?", "*")))
        commands = {}
        if has_commands:
            self.lines.append(f"{parser}_ = {parser}.add_subparsers(dest='command{depth}')")
            for command in ("add", "drop")[: 2 - depth]:
                self.lines.append(f"{parser}_{command} = {parser}_.add_parser({command!r})")
                commands[command] = self.level(f"{parser}_{command}", depth + 1)
        return arguments, commands

    def call(self, offered, level=None, depth=0):
        chance, params, expected = self.chance, {}, {"trap": False}
        arguments, commands = level or self.top
        for name, action, nargs, kind, is_required in arguments:
            if name in offered and (is_required or chance.random() < 0.7):
                params[name], expected[name] = self.value(action, nargs, kind, len(name) == 1)
        if commands:
            command = params[f"command{depth}"] = expected[f"command{depth}"] = chance.choice(list(commands))
            inner = self.call(offered, commands[command], depth + 1)
            params, expected = params | inner[0], expected | inner[1]
        return params, expected

    def value(self, action, nargs, kind, is_short):
        chance = self.chance
        if action == "'count'":
            return (count := chance.randint(1, 3)), count
        if action in SWITCHES:
            switch = chance.random() < 0.5 or is_short
            return switch, switch != (action == "'store_false'")
        if action == "'append'":
            values = [self.value("'store'", nargs, kind, is_short)[0] for _ in range(chance.randint(1, 2))]
            return values, values
        count = {None: 1, "?": 1, "*": chance.randint(0, 3), "+": chance.randint(1, 3)}.get(nargs, nargs)
        values = chance.choices(NUMBERS.get(kind) or chance.choice([AWKWARD, AWKWARD, ["plain"]]), k=count)
        return (values[0],) * 2 if nargs in (None, "?") else (values, values)


@pytest.mark.parametrize("seed", range(2))
def test_argparse_gets_each_value_as_given_or_the_call_is_refused(adopt, seed):
    chance, delivered, refused = random.Random(seed), 0, 0
    programs = {f"p{number}": Program(chance) for number in range(40)}
    skill, _ = adopt({f"scripts/{name}.py": f"{each.source}\ntop.parse_args()" for name, each in programs.items()})
    for name, program in programs.items():
        action, names = skill.actions[name], {}
        exec(program.source, names)
        for _ in range(50):
            params, expected = program.call(action.params["properties"])
            try:
                words = params_for_guest(action, check_params(skill, action, params))["args"]
            except Failure as failure:
                assert failure.code == "invalid_params"
                refused += 1
                continue
            try:
                parsed = vars(names["top"].parse_args(words))
            except SystemExit:  # only for a positional that the draft left to `args`
                assert {*names_in(program.top)} - action.params["properties"].keys(), (program.source, params, words)
                continue
            if not {*names_in(program.top)} - action.params["properties"].keys():
                assert {key: parsed[key] for key in expected} == expected, (program.source, params, words)
                delivered += 1
            assert not parsed["trap"], (program.source, params, words)
    assert delivered > 1000 and refused > 100


def names_in(level):
    arguments, commands = level
    return [each[0] for each in arguments] + [name for inner in commands.values() for name in names_in(inner)]
