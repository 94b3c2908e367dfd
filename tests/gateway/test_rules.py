"""The gateway's decisions, with no socket."""

import contextlib
import ssl

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from runner.gateway import hello
from runner.gateway.masking import Scrubber
from runner.gateway.rules import allows_request, is_public, normalise_path
from runner.policy.hostnames import normalise_host
from runner.policy.model import DomainRule

NOT_PUBLIC = """0.0.0.0 0.1.2.3 10.0.0.1 100.64.0.1 100.100.100.200 127.0.0.1 127.255.0.1 169.254.169.254 168.63.129.16
    172.16.0.1 192.0.0.192 192.0.2.1 192.168.1.1 198.18.0.1 224.0.0.1 240.0.0.1 255.255.255.255 :: ::1 ::127.0.0.1
    ::ffff:127.0.0.1 ::ffff:10.0.0.1 ::ffff:100.64.0.1 ::ffff:0:127.0.0.1 64:ff9b::10.0.0.1 64:ff9b:1::1 2002:7f00:1::
    2001::1 2001:db8::1 fc00::1 fd00:ec2::254 fe80::1 fe80::1%1 fec0::1 ff02::1 ff0e::1"""


def test_a_name_has_one_form():
    assert set(map(normalise_host, ["Bücher.test", "bücher.test.", "XN--BCHER-KVA.test"])) == {"xn--bcher-kva.test"}


@pytest.mark.parametrize(
    "name", ["a\0.b.test", "[a.test]", "[::1]", "a..test", "a.test\n", "a b.test", "me@a.test", "a." * 130 + "test", ""]
)
def test_what_is_no_name_is_refused(name):
    with pytest.raises(ValueError, match="not a host name"):
        normalise_host(name)


@pytest.mark.parametrize("address", NOT_PUBLIC.split())
def test_addresses_that_are_not_public(address):
    assert not is_public(address)


@pytest.mark.parametrize(
    "address", ["1.2.3.4", "100.128.0.1", "172.32.0.1", "2600::1", "::ffff:1.2.3.4", "64:ff9b::1.2.3.4"]
)
def test_public_addresses(address):
    assert is_public(address)


@pytest.mark.parametrize(
    ("path", "normal"),
    [
        ("/", "/"),
        ("/a/./b/../c", "/a/c"),
        ("/../..", "/"),
        ("/a/b/..", "/a/"),
        ("/%61%2f%2E", "/a%2F."),
        ("/a//b", "/a//b"),
    ],
)
def test_normal_paths(path, normal):
    assert normalise_path(path) == normal


@pytest.mark.parametrize(
    ("pattern", "allowed", "refused"),
    [
        ("/v1/**", "/v1/ /v1/a/b /v1/group%2Fproject /v1/a..b /v1/.well-known", "/v1 /v10/a /V1/a //v1/a /v1%2Fa"),
        ("/v1/**", "/x/../v1/a", r"/v1/..%2Fx /v1/%252e%252e/x /v1/..;/x /v1/..\x /v1/%00 /v1/%2525252e%2525252e/x"),
        ("/a/*/c", "/a/b/c", "/a/b/b/c /a/b%2Fb/c /a/c"),
        ("/**/*.json", "/a/b/c.json", "/a/c.json/x /a/c.jsonx"),
        ("/**", "/a" * 100, "/a" * 101 + " /" + "a" * 9000),
        ("/a[1]?", "/a[1]%3F", "/a1x"),
        ("/" + "**/" * 40 + "*a" * 30 + "b", "/a" * 40 + "/" + "a" * 30 + "b", "/a" * 200 + "a" * 500),
    ],
)
def test_path_patterns(pattern, allowed, refused):
    rules = [DomainRule("a.test", paths=(pattern,))]
    paths = [*allowed.split(), *refused.split()]
    assert [path for path in paths if allows_request(rules, "GET", normalise_path(path))] == allowed.split()


def test_an_empty_list_allows_nothing():
    assert not allows_request([DomainRule("a.test", methods=()), DomainRule("a.test", paths=())], "GET", "/")


def client_hello(name):
    outgoing = ssl.MemoryBIO()
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname = False
    with contextlib.suppress(ssl.SSLWantReadError):
        context.wrap_bio(ssl.MemoryBIO(), outgoing, server_hostname=name).do_handshake()
    return outgoing.read()


@pytest.mark.parametrize("name", ["api.example.test", None])
def test_the_server_name_however_the_hello_is_cut(name):
    whole = client_hello(name)
    in_records = b"".join(b"\x16\x03\x01\x00\x01" + bytes([byte]) for byte in whole[5:])
    assert hello.server_name(whole) == hello.server_name(in_records) == name
    for size in range(len(whole)):
        with pytest.raises(hello.Incomplete):
            hello.server_name(whole[:size])


@settings(derandomize=True, database=None, deadline=None)
@given(st.lists(st.tuples(st.integers(0, 200), st.integers(0, 255)), max_size=4))
def test_a_damaged_hello_is_read_or_refused(damage):
    data = bytearray(client_hello("api.example.test"))
    for at, byte in damage:
        data[at] = byte
    with contextlib.suppress(ValueError, hello.Incomplete):
        name = hello.server_name(bytes(data))
        assert name is None or name.encode() in data


@settings(derandomize=True, database=None, deadline=None)
@given(st.lists(st.sampled_from([b"a", b"b", b"ab", b"aab", b"x", b"", b"\n", b"x" * 254])))
def test_scrubbing_does_not_depend_on_the_pieces(pieces):
    scrubber = Scrubber({b"aab": b"PLACEHOLDER"})
    assert b"".join([*map(scrubber.feed, pieces), scrubber.rest()]) == b"".join(pieces).replace(b"aab", b"PLACEHOLDER")


def test_scrubbing_holds_back_no_whole_line_and_tells_nothing_of_the_value():
    for value in (b"secret", b"other and longer"):
        assert Scrubber({value: b"PLACEHOLDER"}).feed(b"data: 1\n\nsec") == b"data: 1\n\n"
        assert len(Scrubber({value: b"PLACEHOLDER"}).feed(b"." * 997 + b"sec")) == 744
