"""What the operator may add to a call, and restricted mode, which forbids it."""

from tests.support.lab import code, ok, write


def test_the_operators_word(desk):
    desk.write("a", "text"), desk.write("b")
    name = desk.function("return sorted(os.listdir())", "read: [b]")
    assert ok(desk.runner.run(name, read=["a"])) == ["a", "b"]
    assert ok(desk.runner.run(name, policy="offline")) == []
    assert ok(desk.runner.run(name, policy=write(desk.folder / "p.yaml", "read: [a]"))) == ["a"]
    assert code(desk.runner.run(name, read=[".."])) == "not_permitted"


def test_restricted_mode(desk):
    desk.configure("restricted: true")
    name = desk.function("pass")
    for flag in ("--policy workspace", "--read a", "--write a", "--with a", "--workspace .."):
        assert "restricted mode" in desk.cli("exec", name, *flag.split()).stdout, flag
    assert desk.cli("exec", name).returncode == 0


def test_the_restricted_variable_refuses_another_config(desk, monkeypatch):
    monkeypatch.setenv("RUNNER_RESTRICTED", "1")
    assert "another host config" in desk.cli("exec", desk.function("pass")).stdout
