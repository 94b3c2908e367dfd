import json
import tomllib
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from runner import Failure
from runner.fronts.agents.setup.documents import JSON, JSON_WITH_COMMENTS, TOML, Document

TRUST = ("hooks", "state", '/a "b"/hooks.json:stop:0:0', "trusted_hash")
TEXTS = st.text('a/*"\\,:{}[]\n é', max_size=5)
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | TEXTS, lambda inner: st.lists(inner) | st.dictionaries(TEXTS, inner)
)


def document(text, its_format=JSON_WITH_COMMENTS):
    return Document(Path("settings"), its_format, text.encode())


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("{}", '{\n  "k": [\n    1\n  ]\n}'),
        ('{"a":1}', '{"a":1, "k": [1]}'),
        ('{\n\t"a": 1\n}\n', '{\n\t"a": 1,\n\t"k": [\n\t\t1\n\t]\n}\n'),
        ('\ufeff{\r\n "k": [\r\n  0\r\n ]\r\n}', '\ufeff{\r\n "k": [\r\n  0,\r\n  1\r\n ]\r\n}'),
        ('{\n "k": [\n  0 // why, ]\n ]\n}', '{\n "k": [\n  0, // why, ]\n  1\n ]\n}'),
        ('{"k": [ // none\n]}', '{"k": [ // none\n  1\n]}'),
        ('/* { */ {"u": "a://b/*", "k": [0]} // }', '/* { */ {"u": "a://b/*", "k": [0, 1]} // }'),
    ],
)
def test_an_item_comes_and_goes_in_the_files_own_style(before, after):
    edited = document(before)
    edited.set(at := ("k", len(edited.items(("k",)))), 1)
    assert edited.content.decode() == after
    edited.remove(at, document(before))
    assert edited.content.decode() == before


@settings(deadline=None)
@given(st.dictionaries(TEXTS, VALUES, min_size=1), VALUES, st.sampled_from([None, 0, 2, "\t"]), st.data())
def test_any_entry_of_any_json_can_be_replaced_and_removed(values, new, indent, data):
    text = json.dumps(values, indent=indent).replace("\n", " // c,\n")
    edited, key = document(text), data.draw(st.sampled_from(sorted(values)))
    edited.set((key,), new)
    edited.set(("new", "list", 0), new)
    assert document(edited.content.decode()).get(()) == values | {key: new, "new": {"list": [new]}}
    edited.remove(("new", "list", 0))
    edited.remove((key,))
    assert document(edited.content.decode()).get(()) == {name: each for name, each in values.items() if name != key}


@pytest.mark.parametrize(
    "before",
    [
        "",
        '# mine\nmodel = "a"  # why\n\n[features]\nx = true\n',
        '\ufeffmodel = "a"\r\n',
        'text = """\n[hooks.state]\n"""\nlist = [\n  ["a"],\n]\n',
        '[[hooks.Stop]]\nmatcher = "a"\n\n[hooks.state.other]\ntrusted_hash = "1"\n',
        "[hooks.state.'/a \"b\"/hooks.json:stop:0:0'] # mine\nenabled = false\n\n[z]\n",
    ],
)
def test_trust_comes_and_goes_in_toml(before):
    edited = document(before, TOML)
    edited.set(TRUST, "new")
    text = edited.content.decode("utf-8-sig")
    assert tomllib.loads(text)["hooks"]["state"][TRUST[2]]["trusted_hash"] == "new"
    assert text.count("\r\n") == (text.count("\n") if "\r" in before else 0)
    edited.remove(TRUST, document(before, TOML))
    assert edited.content.decode() == before


def test_a_text_in_toml_is_replaced_where_it_stands():
    edited = document("a.'b='.c = 'old' # 'why'", TOML)
    edited.set(("a", "b=", "c"), "new")
    edited.set(("d", "e"), "more")
    assert edited.content == b"a.'b='.c = \"new\" # 'why'\n\n[d]\ne = \"more\"\n"


def test_toml_that_takes_no_further_table_is_refused():
    with pytest.raises(Failure, match="cannot be changed by itself"):
        document("hooks = {state = {}}\n", TOML).set(TRUST, "new")


@pytest.mark.parametrize(
    ("content", "why"),
    [
        (b'{\n"a": 1,\n}', "line"),
        (b"// a comment\n{}", "cannot be read as JSON"),
        (b'{"a": 1, "a": 2}', "repeated"),
        (b"[]", "does not hold settings"),
        ("{}".encode("utf-16"), "not UTF-8"),
        (b"[" * 100_000, "nested"),
    ],
    ids=range(6),
)
def test_what_an_agent_could_not_read_is_refused(content, why):
    with pytest.raises(Failure, match=why):
        Document(Path("settings"), JSON, content)
