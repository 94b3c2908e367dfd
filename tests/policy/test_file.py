"""Reading a policy."""

import pytest

from runner.base.yamlfile import BadFile
from runner.policy.file import parse_policy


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
