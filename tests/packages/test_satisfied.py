import pytest

from runner.base.failure import Failure
from runner.packages.requirements import read_files
from runner.packages.satisfied import present_in, unmet
from runner.packages.stand_ins.semver import is_in


def lacking(text, said):
    return unmet(read_files((("a", text.encode()),), False), present_in(said), "3.12.1", with_theirs=True)


def test_what_packages_require_in_turn_counts():
    said = {"A": ("1.0", ["b>=2", "c; extra == 'x'", "d; os_name == 'nt'", "not valid"]), "b": ("1", ["a"])}
    assert lacking("a", said) == ["b>=2"]
    assert lacking("a[x]", said | {"b": ("2", ["a"])}) == ["c"]


def test_only_plain_names_and_versions_get_as_far_as_uv():
    assert list(present_in({"a": ("1", []), "b\n-e /x": ("1", []), "c": ("1 --hash=x", []), "-r": ("1", [])})) == ["a"]


@pytest.mark.parametrize("requires", [["?"] * 5000, ["?" * 2000] * 50], ids=["many", "long"])
def test_made_up_metadata_cannot_stall_the_host(requires):
    extras = ",".join(f"e{number}" for number in range(300))
    with pytest.raises(Failure, match="too much"):
        lacking(f"a[{extras}]", {"a": ("1", requires)})


@pytest.mark.parametrize(
    ("wanted", "inside", "outside"),
    [
        ("^1.2.3", "1.9.0", "2.0.0"),
        ("^0.2.3", "0.2.9", "0.3.0"),
        ("~1.2.3", "1.2.4", "1.2.2"),
        ("1.x", "1.5.0", "2.0.0"),
        (">= 1.2 <2 || 4", "4.1.0", "3.0.0"),
        ("1.0.0 - 1.2", "1.2.9", "1.3.0"),
        ("2.0.0-rc.1", "2.0.0-rc.1", "2.0.0"),
    ],
)
def test_npms_ranges(wanted, inside, outside):
    assert is_in(inside, wanted)
    assert not is_in(outside, wanted)
