import pytest

from runner.base.yaml_edit import append, edited, remove, set_key
from runner.base.yamlfile import BadFile, read_yaml

line_ends = pytest.mark.parametrize("end", ["\n", "\r\n"])


@line_ends
@pytest.mark.parametrize(
    ("before", "keys", "after"),
    [
        ("# mine\n", ("a",), "# mine\na: new\n"),
        ("---\n# mine\n", ("a",), "---\n# mine\na: new\n"),
        ("\ufeffé:   1 # why\n\n# end\n", ("a",), "\ufeffé:   1 # why\na: new\n\n# end\n"),
        ("b: 1\nc: 2", ("a",), "b: 1\nc: 2\na: new"),
        ("a:  'öld'  # why\nb: 1\n", ("a",), "a:  new  # why\nb: 1\n"),
        ("a: # why\nb: 1\n", ("a",), "a: new # why\nb: 1\n"),
        ("a:\n- 1\n- 2\nb: 1\n", ("a",), "a: new\nb: 1\n"),
        ("a: |\n  text\nb: 1\n", ("a",), "a: new\nb: 1\n"),
        ("b: |\n  text\n", ("a",), "b: |\n  text\na: new\n"),
        ("b: &x 1\nc: *x\n...\n", ("a",), "b: &x 1\nc: *x\na: new\n...\n"),
        ('{"b": 1}\n', ("a",), '{"b": 1, a: new}\n'),
        ("b:\n     c: 1\nd: 2\n", ("b", "a"), "b:\n     c: 1\n     a: new\nd: 2\n"),
        ("b: {}\n", ("b", "c", "a"), "b: {c: {a: new}}\n"),
        ("b:\n  - c: 1\n  - c: 2\n", ("b", 0, "a"), "b:\n  - c: 1\n    a: new\n  - c: 2\n"),
    ],
)
def test_setting_a_key_keeps_all_else(before, keys, after, end):
    assert set_key("f", before.replace("\n", end), keys, "new") == after.replace("\n", end)


@line_ends
@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("b: 1\n", "b: 1\na: [new]\n"),
        ("a: []\n", "a: [new]\n"),
        ("a: [ x,y ] # why\n", "a: [ x,y, new ] # why\n"),
        ("a: x # why\n", "a: [x, new] # why\n"),
        ("a:\n-   x # - why\n# next\nb: 1\n", "a:\n-   x # - why\n-   new\n# next\nb: 1\n"),
        ("a:\n    - b: 1\n      c: [2]\n", "a:\n    - b: 1\n      c: [2]\n    - new\n"),
        ("a:\n  - # - why\n    x\n", "a:\n  - # - why\n    x\n  - new\n"),
    ],
)
def test_appending_follows_the_style_of_the_list(before, after, end):
    assert append("f", before.replace("\n", end), ("a",), "new") == after.replace("\n", end)


@line_ends
@pytest.mark.parametrize(
    ("before", "keys", "after"),
    [
        ("# mine\na: 1\n", ("a",), "# mine\n"),
        ("b: 1\n", ("a", "c"), "b: 1\n"),
        ("a:\n  - 1\n  - 2\n# next\nb: 1\n", ("a",), "# next\nb: 1\n"),
        ("a:\n  - 1\n  # two\n  - 2\n", ("a", 0), "a:\n  # two\n  - 2\n"),
        ("a: # why\n  - 1\nb: 1\n", ("a", 0), "a: [] # why\nb: 1\n"),
        ("a: [1, 2, 3]\n", ("a", 1), "a: [1, 3]\n"),
        ("a: [1, 2]\n", ("a", 1), "a: [1]\n"),
        ("a: [\n  1, # one\n  2\n]\n", ("a", 1), "a: [\n  1, # one\n]\n"),
        ("a:\n  - b: 1\n    c: 2\n", ("a", 0, "b"), "a:\n  - c: 2\n"),
    ],
)
def test_removing_keeps_the_comments_around(before, keys, after, end):
    assert remove("f", before.replace("\n", end), keys) == after.replace("\n", end)


@pytest.mark.parametrize(
    "value", ["", "~", "TRUE", "1e3", "a: b #c", "x, [y]", "*", "'\"\\\n\x1b", "ü 😀", 1, {"a": [None]}]
)
def test_any_value_reads_back(value):
    assert read_yaml("f", append("f", "", ("a",), value)).value == {"a": [value]}


@pytest.mark.parametrize("text", ["a: &x [1]\nb: *x\n", "- 1\n", "just text\n", "a: [1\n"])
def test_a_change_that_would_reach_further_is_refused(text):
    with pytest.raises(BadFile, match=r"f, line \d"):
        append("f", text, ("a",), 2)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_the_encoding_is_kept(encoding):
    changed = edited("f", "é: 1\n".encode(encoding), lambda text: set_key("f", text, ("a",), 2))
    assert changed == "é: 1\na: 2\n".encode(encoding)
