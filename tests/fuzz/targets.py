"""The parsers that read a stranger's bytes, each with what must hold for any input. True means that it was accepted."""

import io
import json
import os
import re
import socket
import ssl
import tempfile
from collections.abc import Callable
from contextlib import closing, suppress
from pathlib import Path
from typing import NamedTuple

from runner import Failure
from runner.authoring.adopt.accept import loaded_with
from runner.authoring.adopt.draft import draft_for
from runner.base.channel import Channel
from runner.base.units import parse_duration, parse_size
from runner.base.yamlfile import BadFile
from runner.gateway.hello import Incomplete, server_name
from runner.gateway.rules import normalise_path
from runner.guest.frames import BadFrame, Decoder, encode
from runner.policy.file import parse_policy
from runner.policy.grant import Access, Grant
from runner.policy.hostnames import normalise_host, parse_host_pattern
from runner.policy.sensitive import Sensitive
from runner.policy.writing import as_yaml
from runner.skill.folder import Folder
from runner.skill.parse import parse_skill
from runner.staging.changes import ChangeSet, DiskFull
from runner.staging.copies import receive_changes
from runner.staging.git import index as git_index
from runner.staging.review import review
from runner.staging.view import View


def frames(data):
    """The frames do not depend on how the stream was cut."""

    def read(step):
        decoder, found = Decoder(), []
        try:
            for at in range(0, len(data), step):
                decoder.feed(data[at : at + step])
                found += iter(decoder.take, None)
        except BadFrame as error:
            found.append(str(error))
        return found

    whole = read(len(data) + 1)
    assert ascii(whole) == ascii(read(3))
    return bool(whole) and not isinstance(whole[-1], str)


def changes(data):
    """Each line is a frame's message. Whatever is accepted lies in the grant, and is no hook and no outward link."""
    stream = b"".join(
        encode("content", line) if line[:1] != b"{" else len(line).to_bytes(4) + bytes(4) + line
        for line in data.split(b"\n")
    )
    top = "/absent-workspace"
    accesses = [
        Access(f"{top}/{name}", kind, True, f"{top}/{name}") for name, kind in (("out", "folder"), ("a", "file"))
    ]
    view, grant = View(top, (top,)), Grant(top, accesses, Sensitive(top, (), (), ()))
    with closing(ChangeSet(Path(tempfile.gettempdir()), 2**20)) as sent:
        try:
            receive_changes(
                Channel(io.BytesIO(stream + encode("done")).read, len).receive, view, {}, sent, with_content=True
            )
            accepted = review(sent, grant, view).accepted
        except (BadFrame, DiskFull, Failure, EOFError):
            return False
        for change in accepted:
            assert os.path.normpath(change.path) == change.path and change.kind != "special"
            assert not change.mode & (0o4002 if change.kind == "folder" else 0o6002)
            ends = [change.path, os.path.normpath(os.path.join(os.path.dirname(change.path), change.target or "x"))]
            for end in ends[: 1 + (change.kind == "link")]:
                assert re.fullmatch(rf"(?s){top}/(a|out(/.*)?)", end) and "/.git/hooks/" not in end.lower()
            assert sum(map(len, sent.content_of(change))) == change.size
    return bool(accepted)


def policies(data):
    """A policy that is accepted means the same when it is written out and read again."""
    try:
        policy = parse_policy("policy.yaml", data)
    except BadFile:
        return False
    again = parse_policy("policy.yaml", as_yaml(policy).encode())
    assert again._replace(limits=()) == policy._replace(limits=())
    assert all(abs(dict(again.limits)[key] - value) <= 0.001 + value / 1e15 for key, value in policy.limits)
    return True


def amounts(data):
    text, found = data.decode(errors="replace"), []
    for parse in (parse_size, parse_duration):
        with suppress(ValueError):
            found.append(parse(text))
    assert all(0 < amount < 1e30 for amount in found)
    return bool(found)


def hosts(data):
    """A name has one form, which no resolver takes for an address. `inet_aton` only parses."""
    try:
        pattern, ports = parse_host_pattern(data.decode(errors="surrogateescape"))
    except ValueError:
        return False
    host = pattern.removeprefix("*.")
    assert re.fullmatch(r"[a-z0-9_.-]{1,253}", host) and all(host.split(".")) and normalise_host(host) == host
    assert all(0 < port < 65536 for port in ports) and (host == pattern or "." in host)
    with suppress(OSError):
        raise AssertionError(socket.inet_aton(host))
    return True


def paths(data):
    path = normalise_path("/" + data.decode("latin-1"))
    assert path.startswith("/") and not {".", ".."} & set(path.split("/"))
    return True


def _name_that_openssl_sees(hello):
    context, names, incoming = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER), [], ssl.MemoryBIO()
    context.sni_callback = lambda _, name, __: names.append(name)
    incoming.write(hello)
    with suppress(ssl.SSLError):
        context.wrap_bio(incoming, ssl.MemoryBIO(), server_side=True).do_handshake()
    return names


def hellos(data):
    """If both we and a real server find a name, it is the same one."""
    try:
        name = server_name(data)
    except (Incomplete, ValueError):
        return False
    assert _name_that_openssl_sees(data) in ([], [name])
    return True


def scripts(data):
    """Any source gives a draft, and the draft loads."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "SKILL.md").write_text("---\nname: s\ndescription: For a test.\n---\n")
        Path(folder, "scripts").mkdir()
        Path(folder, "scripts/a.py").write_bytes(data)
        skill = parse_skill(Folder(folder), folder)._replace(snapshot=folder)
        draft = draft_for(skill)
        loaded_with(skill, draft.files)
    return any(draft.typed.values())


def _hello(name):
    outgoing = ssl.MemoryBIO()
    with suppress(ssl.SSLWantReadError):
        ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).wrap_bio(ssl.MemoryBIO(), outgoing, server_hostname=name).do_handshake()
    whole = outgoing.read()
    return whole[:11] + bytes(32) + whole[43:]


def _in_two_records(hello):
    return b"".join(hello[:3] + len(part).to_bytes(2) + part for part in (hello[5:60], hello[60:]))


def _change(path, kind, **more):
    return json.dumps({"kind": "change", "path": f"/absent-workspace/{path}", "type": kind, **more})


_CHANGES = (
    [
        _change("a", "file", mode=420, size=2, origin="/absent-workspace/b"),
        "ab",
        _change("out/d", "folder", mode=448, modified=1),
        _change("b", "deleted"),
    ],
    [_change("out/l", "link", mode=511, target="d/e"), _change("out/d/m", "link", mode=511, target="../l")],
    [_change("out/.git/hook", "file", mode=493, size=0), _change("out/f", "special")],
)
_POLICIES = (
    "extends: offline\nread: [data/, {param: file, under: in, match: '*.csv', kind: folder}]\nwrite: [{param: o}]",
    "domains:\n- a.test:5432\n- '*.b.test'\n- {host: c.test, methods: [GET], paths: ['/v1/**']}\nsecrets: [TOKEN]",
    "env: {TZ: UTC}\nstate: ['~', cache]\nhost_facts: [disks]\ncalls: [other]",
    "limits: {timeout: 1m 30s, cpu_time: 2.5, memory: 1.5 GB, processes: 64, disk: 256Mi, output: 1MB}",
)
_SCRIPTS = (
    """import argparse, os, pathlib
SIZES = [1, 2]
def add(p, name): p.add_argument(f"--{name}", type=int, choices=SIZES, default=1, help="Up to %(default)s.")
p = argparse.ArgumentParser(description="Does a thing.")
p.add_argument("file", type=pathlib.Path, nargs="+")
for name in ("a", "b"): add(p, name)
g = p.add_mutually_exclusive_group(required=True)
g.add_argument("-v", action="count", dest="loud"); g.add_argument("--out", metavar="FILE")
args = p.parse_args()
open(args.out, "w").write(os.environ["TOKEN"] + "https://a.test/")
""",
    """from argparse import *
def main():
    common = ArgumentParser(add_help=False); common.add_argument("--dry", action=BooleanOptionalAction)
    top = ArgumentParser(prefix_chars="-+"); commands = top.add_subparsers(dest="c", required=True)
    for name, text in {"add": "Adds.", "drop": "Drops."}.items():
        one = commands.add_parser(name, help=text, parents=[common], aliases=[name[0]])
        one.add_argument("--n", action="append", nargs=2, type=float, choices=range(1, 5))
        one.add_argument("in", type=FileType("r"), nargs="?", default=None)
    top.set_defaults(n=[]); top.parse_args()
main()
""",
    "import sys\nif len(sys.argv) != 3: sys.exit('usage: a.py IN OUT')\nsource, n = sys.argv[1], int(sys.argv[2])\nopen(source)\n",
)


def indexes(data):
    """What is written means what was read, and is read the same."""
    try:
        index = git_index.parse(data, "sha1", lambda _: data)
    except git_index.BadIndex:
        return False
    assert git_index.parse(git_index.written(index)[0], "sha1", None) == index
    return True


_ENTRIES = [git_index.Entry(name, bytes(40), bytes(20), 0, len(name) % 2 << 14) for name in (b"a/b", b"a/cd", b"e")]
_INDEXES = [git_index.Index("sha1", _ENTRIES, flag, b"TREE\0\0\0\1x") for flag in (False, True)]


class Target(NamedTuple):
    check: Callable[[bytes], bool]
    seeds: list[bytes]


TARGETS = {
    check.__name__: Target(check, [seed.encode() if isinstance(seed, str) else seed for seed in seeds])
    for check, seeds in {
        frames: [
            encode("end", exit_code=0) + encode("stdout", b"text" * 20),
            encode("net", b"\0" * 50, a=[{"b": 1.5}]),
        ],
        changes: ["\n".join(lines) for lines in _CHANGES],
        policies: _POLICIES,
        amounts: ["512MB", "1.5 GiB", "1m 30s", "2.5"],
        hosts: ["Api.Example.test.", "*.cdn.example.test:8443", "bücher.test", "a.0x7g", "1.2.3.4a"],
        paths: ["v1/%2e%2E/a/./b/../c%2Fd", "a//..;/%41"],
        hellos: [_hello("a.example.test"), _in_two_records(_hello("b.test"))],
        scripts: _SCRIPTS,
        indexes: [git_index.written(index)[0] for index in _INDEXES],
    }.items()
}
