"""Short texts are spared the check of depth. They get the same answers."""

import pytest

from runner.base.yamlfile import MAX_DEPTH, BadFile, read_yaml


@pytest.mark.parametrize(("opening", "closing"), [("[", "]"), ("{a: ", "}"), ("- ", "")])
def test_depth_is_bounded_however_short_the_text(opening, closing):
    assert read_yaml("a", opening * MAX_DEPTH + "1" + closing * MAX_DEPTH).value
    for depth in (MAX_DEPTH + 1, 500):
        with pytest.raises(BadFile, match="levels"):
            read_yaml("a", opening * depth + "1" + closing * depth)


def test_aliases_are_counted_in_a_short_text():
    lines = [f"{name}: &{name} [{','.join([f'*{last}'] * 10)}]" for last, name in zip("abcde", "bcdef", strict=True)]
    with pytest.raises(BadFile, match="100,000 values"):
        read_yaml("a", "\n".join(["a: &a [1]", *lines]))


def test_wrong_syntax_is_named_before_an_unknown_alias():
    with pytest.raises(BadFile, match="line 2"):
        read_yaml("a", "a: *unknown\nb: ]")
