"""Which words of a failed script's are quoted, and whether its arguments are at fault."""

from pathlib import Path

import pytest
import yaml

from runner.call.run.cause import cause_in
from runner.call.run.usage import refused_arguments

REAL = yaml.safe_load(Path(__file__).with_name("failures.yaml").read_text("utf-8"))
PARSERS = {"argparse", "click", "typer", "fire", "commander", "commander, an argument", "yargs", "parseArgs"}


@pytest.mark.parametrize("program", REAL)
def test_real_output(program):
    stderr, stdout = (REAL[program].get(stream, "") for stream in ("stderr", "stdout"))
    cause = cause_in(stderr, stdout)
    assert cause == REAL[program]["cause"]
    assert cause_in("step done\n" * 50 + stderr, stdout).endswith(cause) or not stderr
    advice = refused_arguments("scripts/tool.sh", ["--fil", "--ou", "--x"], stderr or stdout, cause)
    assert bool(advice) == (program in PARSERS)


@pytest.mark.parametrize(
    ("stderr", "stdout", "cause"),
    [
        ("reading\nThe table has three columns\n", "", "The table has three columns"),
        ("\x1b[31mError:\x1b[0m quota\nCleaning up\n", "", "Error: quota"),
        ("settings not found\nThree columns\n", "", "settings not found … Three columns"),
        ("ERROR: try 1\n" + "row\n" * 20 + "Three columns\n", "", "Three columns"),
        ("reading\n", "Error: quota\n", "Error: quota"),
        ("Warning: it is late\n", "", "Warning: it is late"),
        ("", '{\n  "errors": 2\n}\n', ""),
        ("java.lang.StackOverflowError\n" + "\tat a.b.C.f(C.java:1)\n" * 1024, "", "java.lang.StackOverflowError"),
    ],
    ids=range(8),
)
def test_a_scripts_own_words(stderr, stdout, cause):
    assert cause_in(stderr, stdout) == cause


@pytest.mark.parametrize("piece", ["a", " ", "a.", "a(", "~", "make: *** [", "usage: ", "\x1b[", "a:\n", "╭─ Error\n│"])
def test_megabytes_of_one_piece_give_a_short_answer(piece):
    for text in (piece * 1_000_000, (piece * 400 + "!\n") * 200):
        cause = cause_in(text, text)
        assert len(cause) < 700
        assert refused_arguments("tool.sh", [], text, cause) is None


@pytest.mark.parametrize(
    ("said", "is_the_callers"),
    [
        ("Usage: /.runner/skill/scripts/tool.sh FILE", True),
        ("/.runner/skill/scripts/tool.sh: line 2: 1: usage: tool.sh FILE", True),
        ("usage: inner.py [-h]\ninner.py: error: unrecognized arguments: --given", True),
        ("usage: inner.py [-h]\ninner.py: error: unrecognized arguments: --built-in", False),
        ("Usage: grep [OPTION]... PATTERNS [FILE]...\nTry 'grep --help' for more information.", False),
        ("Usage: 97% of the disk", False),
    ],
)
def test_only_the_callers_own_arguments_are_blamed(said, is_the_callers):
    assert bool(refused_arguments("scripts/tool.sh", ["--given"], said, cause_in(said))) == is_the_callers
