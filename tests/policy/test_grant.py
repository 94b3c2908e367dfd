"""What one call gets."""

from tests.support.lab import code, ok


def test_under_match_kind_and_lists(desk):
    desk.write("data/a.csv"), desk.write("data/b.txt"), desk.write("c.csv")
    name = desk.function(
        "return sorted(map(str, Path().rglob('*.*')))",
        "read: [{param: f, under: data, match: '*.csv'}, {param: d, kind: folder}]",
    )
    assert ok(desk.runner.run(name, {"f": ["data/a.csv"]})) == ["data/a.csv"]
    assert ok(desk.runner.run(name, {"d": "data"})) == ["data/a.csv", "data/b.txt"]
    assert ok(desk.runner.run(name)) == []
    assert [code(desk.runner.run(name, {"f": f})) for f in ("data/b.txt", "c.csv", "a\0.csv")] == [
        "path_denied",
        "path_denied",
        "invalid_params",
    ]
    missing = desk.runner.run(name, {"f": "data/aa.csv"})
    assert code(missing) == "not_found" and "Did you mean 'data/a.csv'?" in missing.data["suggestion"]


def test_the_home_folder_is_too_broad_a_workspace(desk, monkeypatch):
    monkeypatch.setenv("HOME", str(desk.workspace))
    result = desk.run("pass", "extends: read-workspace")
    assert code(result) == "path_denied" and "--workspace" in result.data["suggestion"]
