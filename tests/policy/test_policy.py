"""Policies and ceilings: reading them, and holding one to the other."""

import pytest

from runner.base.yamlfile import BadFile
from runner.policy.file import parse_policy
from tests.support.lab import code, ok, write


def parsed(text):
    return parse_policy("policy.yaml", text.encode())


@pytest.mark.parametrize(
    ("key", "typed", "value"),
    [
        *(("memory", typed, 512 * 2**20) for typed in ("512MB", "512Mi", "512 mb", "512M", "0.5GiB")),
        ("memory", "1.5 GB", 3 * 2**29),
        *(("timeout", typed, 120) for typed in ("2m", "120s", "120", "2 minutes", "1m 60s")),
    ],
)
def test_sizes_and_times(key, typed, value):
    assert parsed(f"limits: {{{key}: {typed}}}").limits == ((key, value),)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("read: [a]\nwirte: [b]", "line 2: unknown key 'wirte'. Did you mean 'write'?"),
        ("limits:\n  memroy: 1GB", "line 2: unknown key 'memroy'. Did you mean 'memory'?"),
        ("read: [a]\nread: [b]", "line 2: the key 'read' is repeated"),
        ("limits: {memory: 512}", "not a size"),
        ("limits: {timeout: -1}", "not a time"),
        ("extends: ofline", "Did you mean 'offline'?"),
        ("domains: ['*']", "wildcard"),
        ("domains: ['*.com']", "top-level domain"),
        ("domains: [192.0.2.1]", "is an address"),
        ("domains: [https://a.test]", "is a URL"),
        ("domains:\n- a.test\n- {host: A.test, methods: [GET]}", "line 3: a.test stands both with and without rules"),
        ("limits:\n\ttimeout: 1s", "not tabs"),
        ("format: 2", "format"),
        ("timeout: 5s", "It belongs under limits."),
        ("read: [{param:file}]", "Put a space after the colon."),
        ("```yaml\nread: [a]\n```", "Remove the lines of ```"),
        ("extends:\xa0offline\nread: [a]", "no-break spaces"),
        ("limits:\n\xa0\xa0timeout: 3s", "no-break spaces"),
        ("read: [é]\nwrite: [\x1b]", "line 2: YAML does not allow the control character"),
        ("write: false", "give a value, not false"),
        ("limits: {processes: true}", "give a value, not true"),
        ("limits: {memory: 512k}", "512 KB is too little"),
        *((f"read: [{path}]", "taken as it stands") for path in ("$HOME/a", "'{param: file}'", "“a.txt”")),
        ("read: " + "[" * 100, "levels"),
        (
            "a: &a [x, x]\n"
            + "".join(
                f"{b}: &{b} [*{a},*{a},*{a},*{a},*{a},*{a}]\n"
                for a, b in zip("abcdefghijk", "bcdefghijkl", strict=True)
            ),
            "aliases",
        ),
    ],
    ids=lambda value: value[:30],
)
def test_a_wrong_policy_says_where_and_why(text, words):
    with pytest.raises(BadFile) as refusal:
        parsed(text)
    assert words in str(refusal.value)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_policy_as_windows_saves_it(encoding):
    assert parse_policy("p", "read: [é]\r\nenv: {A: no}\r\n".encode(encoding)) == parsed("{read: [é], env: {A: 'no'}}")


def test_null_names_no_file():
    assert parsed("write: null\nenv: null") == parsed("")
    assert [rule.path for rule in parsed("read: [null, 1.10, ./$a]").read] == ["null", "1.10", "./$a"]


def test_extends_adds_lists_and_replaces_values():
    policy = parsed("{extends: read-workspace, read: [a], limits: {timeout: 1s}}")
    assert [rule.path for rule in policy.read] == ["./", "a"] and policy.limits == (("timeout", 1),)


@pytest.mark.parametrize(
    ("rule", "host", "covered"),
    [
        ("Example.test.", "example.test", True),
        ("example.test", "notexample.test", False),
        ("example.test", "example.test.other.test", False),
        ("example.test", "a.example.test", False),
        ("*.example.test", "a.b.example.test", True),
        ("*.example.test", "example.test", False),
        ("*.example.test", "notexample.test", False),
    ],
)
def test_what_a_domain_covers(rule, host, covered):
    assert parsed(f"domains: ['{rule}']").domains[0].covers_host(host) == covered


@pytest.mark.parametrize(
    ("ceiling", "policy"),
    [
        ("{}", "read: [../outside/]"),
        ("{}", "read: [link/]"),
        ("{}", "limits: {memory: 5GB}"),
        ("{write: []}", "extends: workspace"),
        ("{write: }", "write: [a]"),
        ("{read: [data], write: []}", "extends: read-workspace"),
        ("{host_facts: [disks]}", "host_facts: [processes]"),
        ("{domains: [a.test]}", "domains: [b.test]"),
    ],
)
def test_a_policy_cannot_pass_the_ceiling(desk, ceiling, policy):
    (desk.workspace / "link").symlink_to(write(desk.folder / "outside/a").parent)
    desk.configure(f"ceiling: {ceiling}")
    assert code(desk.run("pass", policy)) == "not_permitted"
    assert ok(desk.run("return 1")) == 1


def test_a_wider_ceiling_lets_a_policy_leave_the_workspace(desk):
    path = write(desk.folder / "outside/a", "text")
    desk.configure(f"ceiling: {{read: [., '{path.parent}']}}")
    assert ok(desk.run("return open(params['f']).read()", "read: [{param: f}]", {"f": str(path)})) == "text"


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


def test_the_operators_word(desk):
    desk.write("a", "text"), desk.write("b")
    name = desk.function("return sorted(os.listdir())", "read: [b]")
    assert ok(desk.runner.run(name, read=["a"])) == ["a", "b"]
    assert ok(desk.runner.run(name, policy="offline")) == []
    assert ok(desk.runner.run(name, policy=write(desk.folder / "p.yaml", "read: [a]"))) == ["a"]
    assert code(desk.runner.run(name, read=[".."])) == "not_permitted"


@pytest.mark.slow
@pytest.mark.parametrize(
    "flag", [("--policy", "workspace"), ("--read", "a"), ("--write", "a"), ("--with", "a"), ("--workspace", "..")]
)
def test_restricted_mode(desk, flag):
    desk.configure("restricted: true")
    name = desk.function("pass")
    assert "restricted mode" in desk.cli("exec", name, *flag).stdout
    assert desk.cli("exec", name).returncode == 0


def test_the_restricted_variable_refuses_another_config(desk, monkeypatch):
    monkeypatch.setenv("RUNNER_RESTRICTED", "1")
    assert "another host config" in desk.cli("exec", desk.function("pass")).stdout


def test_a_broken_config_stops_everything(desk):
    desk.configure("celing: {write: []}")
    result = desk.run("pass")
    assert code(result) == "not_permitted" and "Did you mean 'ceiling'?" in result.data["error"]


def test_overrides_and_settings_bind_to_the_folder_and_not_the_name(desk):
    desk.write("a")
    real = desk.skills / desk.function("return os.listdir(), ctx.settings")
    impostor = desk.folder / "elsewhere" / real.name
    for file in real.iterdir():
        write(impostor / file.name, file.read_bytes())
    write(desk.folder / "overrides" / real.relative_to("/") / "policy.yaml", "read: [a]")
    desk.configure(f"{{overrides: overrides, settings: {{'{real}': {{key: 1}}}}}}")
    assert ok(desk.runner.run(real)) == [["a"], {"key": 1}]
    assert ok(desk.runner.run(impostor)) == [[], {}]


def test_the_home_folder_is_too_broad_a_workspace(desk, monkeypatch):
    monkeypatch.setenv("HOME", str(desk.workspace))
    result = desk.run("pass", "extends: read-workspace")
    assert code(result) == "path_denied" and "--workspace" in result.data["suggestion"]
