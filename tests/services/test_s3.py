"""Publishing to a real S3 server, and installing, updating and syncing from it, on the command line."""

import gzip
import hashlib
import json
import os
import tarfile
from contextlib import closing, suppress
from functools import partialmethod
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler
from pathlib import Path

import pytest

from runner.catalog.sources.s3.bucket import Bucket
from runner.fronts.cli import main
from tests.catalog.git.conftest import Operator
from tests.catalog.git.repositories import Origin, answering
from tests.catalog.sources.tars import bundle, member
from tests.services.seaweed import READER, WRITER, client_for, free_ports, seaweed
from tests.support.lab import write
from tests.support.servers import Servers

BUCKET = "skills"
REPORTS = Path(__file__).parents[2] / "skills/git-reports"


@pytest.fixture(scope="module")
def endpoint(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith(("AWS_", "BOTO_"))]:
            patch.delenv(name)
        patch.setenv("HOME", str(tmp_path_factory.mktemp("nobody")))
        patch.setenv("AWS_EC2_METADATA_DISABLED", "true")
        patch.setenv("BOTO_CONFIG", os.devnull)
        patch.setenv("no_proxy", "127.0.0.1")
        with seaweed(tmp_path_factory.mktemp("weed"), BUCKET) as address:
            patch.setenv("AWS_ENDPOINT_URL", address)
            yield address


@pytest.fixture(scope="module")
def client(endpoint):
    return client_for(endpoint)


class Person(Operator):
    """With a prefix of their own in the bucket."""

    def __init__(self, folder, client):
        super().__init__(folder)
        self.folder, self.client, self.prefix = folder, client, folder.name
        self.url = f"s3://{BUCKET}/{self.prefix}"

    def skill(self, version="1.0", says="'one'", name="kit", files=None, place=None):
        folder = self.folder / (place or f"source/{name}")
        for path, content in answering(name, says, {"skill.yaml": f"version: {version}", **(files or {})}).items():
            write(folder / path, content)
        return str(folder)

    def publish(self, *how, to=None, **more):
        return self.json("publish", self.skill(*how, **more), "--to", to or self.url)

    def run(self, name="kit"):
        return self.json("exec", name)["data"]

    def get(self, key):
        return self.client.get_object(Bucket=BUCKET, Key=f"{self.prefix}/{key}")["Body"].read()

    def put(self, key, content):
        self.client.put_object(Bucket=BUCKET, Key=f"{self.prefix}/{key}", Body=content)

    def delete(self, key):
        self.client.delete_object(Bucket=BUCKET, Key=f"{self.prefix}/{key}")

    def objects(self):
        found = self.client.list_objects_v2(Bucket=BUCKET, Prefix=f"{self.prefix}/").get("Contents", [])
        return sorted(each["Key"].removeprefix(f"{self.prefix}/") for each in found)

    def point(self, version, digest, name="kit"):
        entry = {"format": 1, "name": name, "version": version, "digest": digest}
        self.put(f"releases/{name}/{version}.json", json.dumps(entry))

    def plant(self, content):
        self.put(f"bundles/{(digest := hashlib.sha256(content).hexdigest())}.tar", content)
        self.point("1.0", digest)

    def files(self):
        places = (self.installed, self.home / "state/installing")
        return {path: path.read_bytes() for place in places for path in place.rglob("*") if path.is_file()}


def sign_in(patch, keys):
    patch.setenv("AWS_ACCESS_KEY_ID", keys[0])
    patch.setenv("AWS_SECRET_ACCESS_KEY", keys[1])


@pytest.fixture
def me(client, tmp_path, monkeypatch):
    monkeypatch.setenv("RUNNER_HOME", str(tmp_path / "home"))
    monkeypatch.setenv("HOME", str(tmp_path / "person"))
    sign_in(monkeypatch, WRITER)
    return Person(tmp_path, client)


@pytest.fixture
def refused(me, capsys):
    """The error of a command that runs in this process, which is quicker and can be patched."""

    def run(*words):
        capsys.readouterr()
        assert main([*words, "--json"]) == 1
        return json.loads(capsys.readouterr().out)["data"]

    return run


@pytest.fixture
def servers(tmp_path):
    with Servers(tmp_path / "servers") as made:
        yield made


def test_publish_install_update_and_remove(me, monkeypatch):
    old = me.publish("1.9")
    assert me.objects() == [f"bundles/{old['digest']}.tar", "releases/kit/1.9.json"]
    assert hashlib.sha256(me.get(me.objects()[0])).hexdigest() == old["digest"]
    assert me.refusal("install", f"{me.url}#kit")["code"] == "confirmation_required" and not me.files()
    done = me.cli("install", f"{me.url}/#kit", "--yes")
    assert done.stdout == f"Installed at version 1.9, digest {old['digest'][:12]}: kit.\n" and me.run() == "one"
    [record] = me.installed.glob("*/.installed.json")
    row = {"path": "kit", "ref": None, "digest": old["digest"], "version": "1.9"}
    assert json.loads(record.read_text()) == {"format": 2, "url": me.url, "installs": [row]}

    new = me.publish("1.10", "'two'", files={"policy.yaml": "read: [data/]"})
    me.publish("2.0.0-rc.1", "'too new'")
    me.publish("7.0", "'another'", name="kit-2")
    sign_in(monkeypatch, READER)
    asked = me.cli("update", "kit")
    assert asked.returncode == 1 and "+ can read" in asked.stderr and "'two'" in asked.stderr and me.run() == "one"
    assert [each["digest"] for each in me.json("update", "--all", "--yes")["updates"]] == [new["digest"]]
    assert me.run() == "two" and me.names() == ["kit"] and not me.json("update", me.url)["updates"]
    me.json("update", f"kit@{old['digest'].upper()}", "--yes")
    assert me.run() == "one"
    me.json("remove", "kit", "--yes")
    assert me.names() == []


def test_publishing_is_reproducible_and_never_changes_a_version(me):
    first = me.publish()
    entry, elsewhere = me.get("releases/kit/1.0.json"), me.skill(place="elsewhere/other-name")
    os.utime(f"{elsewhere}/main.py", (1, 1))
    os.chmod(f"{elsewhere}/main.py", 0o600)
    assert first["changed"] and me.json("publish", elsewhere, "--to", f"{me.url}/") == first | {"changed": False}
    assert me.refusal("publish", me.skill(says="'other'"), "--to", me.url)["code"] == "conflict"
    assert me.get("releases/kit/1.0.json") == entry and len(me.objects()) == 2


def test_a_release_is_published_as_it_was_frozen(me, refused):
    me.json("release", folder := me.skill())
    me.skill(says="'edited'")
    me.install(me.json("publish", folder, "--to", me.url)["source"])
    assert me.run() == "one"
    assert "no version to publish" in refused("publish", f"{folder}@dev", "--to", me.url)["error"]


def test_of_two_publishers_in_a_race_the_later_is_refused(me, refused, monkeypatch):
    put, rival = Bucket.put, {}

    def overtaken(*given):
        put(*given)
        rival.update(me.publish(says="'rival'", place="rival/kit"))

    monkeypatch.setattr(Bucket, "put", overtaken)
    assert "published already" in refused("publish", me.skill(), "--to", me.url)["error"]
    assert json.loads(me.get("releases/kit/1.0.json"))["digest"] == rival["digest"]


def test_a_server_without_conditional_writes_takes_a_release(me, endpoint, monkeypatch, servers):
    class Older(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"

        def do_GET(self):
            body, status, content = self.rfile.read(int(self.headers.get("Content-Length", 0))), 501, b""
            if "If-None-Match" not in self.headers:
                with closing(HTTPConnection(endpoint.removeprefix("http://"))) as real:
                    real.request(self.command, self.path, body, dict(self.headers))
                    status, content = (answer := real.getresponse()).status, answer.read()
            statuses.append(status)
            self.send_response_only(status)
            self.send_header("Content-Length", len(content))
            self.end_headers()
            self.wfile.write(content)

        do_PUT = do_GET

    statuses = []
    monkeypatch.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{servers.start(Older).port}")
    assert me.publish()["changed"] and 501 in statuses and "releases/kit/1.0.json" in me.objects()
    assert me.refusal("publish", me.skill(says="'other'"), "--to", me.url)["code"] == "conflict"


def test_a_publish_that_stops_half_way_is_invisible_and_can_be_finished(me, refused, monkeypatch):
    def interrupted(*_):
        raise KeyboardInterrupt

    for step in ("put", "put_unless_there"):
        with monkeypatch.context() as patch:
            patch.setattr(Bucket, step, interrupted)
            assert main(["publish", me.skill(), "--to", me.url]) == 130
        assert "has no release of 'kit'" in refused("install", f"{me.url}#kit", "--yes")["error"]
    assert len(me.objects()) == 1 and me.publish()["changed"] and me.install(f"{me.url}#kit")["changed"]


def test_a_damaged_or_swapped_bundle_changes_nothing_and_publishing_mends_it(me, refused):
    first = me.publish()
    me.install(f"{me.url}#kit")
    other, new = me.publish("2.0", name="other"), me.publish("2.0", "'two'")
    before, whole = me.files(), me.get(key := f"bundles/{new['digest']}.tar")
    for harm, words in [
        (lambda: me.point("2.0", other["digest"]), "is that of 'other@2.0'"),
        (lambda: me.point("2.0", first["digest"]), "is that of 'kit@1.0'"),
        (lambda: (me.point("2.0", new["digest"]), me.delete(key)), "is missing"),
        (lambda: me.put(key, whole[: len(whole) // 2]), "only partly uploaded"),
        (lambda: me.put(key, whole[:1]), "only partly uploaded"),
        (lambda: me.put(key, whole.replace(b"two", b"owt")), "it was altered"),
    ]:
        harm()
        assert words in refused("install", f"{me.url}#kit", "--yes")["error"] and me.files() == before
    assert "it was altered" in refused("install", new["source"], "--yes")["error"]
    assert me.cli("update", "kit", "--yes").returncode == 1 and me.files() == before
    assert me.publish("2.0", "'two'")["changed"] and me.get(key) == whole


def test_a_version_that_is_pointed_elsewhere_is_shown_by_update_and_not_followed_by_sync(me, monkeypatch):
    first = me.publish()
    me.json("install", f"{me.url}#kit@1.0", "--into", "team.yaml", "--yes")
    assert f"{me.url}#kit@{first['digest']}" in (me.workspace / "team.yaml").read_text()
    monkeypatch.setenv("RUNNER_HOME", str(me.folder / "alone"))
    me.install(f"{me.url}#kit@1.0")
    me.delete("releases/kit/1.0.json")
    me.publish(says="'swapped'")
    asked = me.cli("update", "kit")
    assert asked.returncode == 1 and "had other content" in asked.stderr and "'swapped'" in asked.stderr
    assert me.run() == "one"
    monkeypatch.setenv("RUNNER_HOME", str(me.folder / "colleague"))
    assert me.json("sync", "team.yaml", "--yes")["changed"] and me.run() == "one"
    assert "had other content" in str(me.refusal("update", "--all", "--into", "team.yaml")["notes"])


def test_a_team_file_with_git_and_a_bucket(me, refused, monkeypatch, servers):
    origin = Origin(me.folder / "origin")
    commit = origin.commit(answering("from-git", "'git'"))
    inner = {f"more/inner/{name}": text for name, text in answering("inner", "'inner'").items()}
    me.publish("1.1", "'wrong'")
    old, two, file = me.publish("1.9", files=inner), me.publish(name="kit-2"), me.workspace / "team.yaml"
    for ref in ("", "@1.9", f"@{commit}"):
        write(file, f"skills:\n  - source: {me.url}#kit{ref}\n")
        assert "64 digits of a digest" in refused("sync", str(file), "--yes")["error"]
    sources = (two["source"], f"{origin.url}@{commit}", old["source"])
    write(file, "skills:\n" + "".join(f"  - source: {each}\n" for each in sources) + "    follow: 1.10\n")
    assert me.cli("sync", "team.yaml", "--check").returncode == 1
    me.json("sync", "team.yaml", "--yes")
    assert me.names() == ["from-git", "inner", "kit", "kit-2"]
    assert {json.loads(each.read_text())["format"] for each in me.installed.glob("*/.installed.json")} == {1, 2}

    with monkeypatch.context() as patch:
        patch.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{servers.http.port}")
        assert me.json("sync", "team.yaml", "--check")["in_sync"] and not me.json("sync", "team.yaml")["changed"]
        assert servers.http.connections == 0
    new = me.publish("1.10", "'two'")
    me.json("update", "kit", "--into", "team.yaml", "--yes")
    assert new["source"] in file.read_text() and me.run() == "two"
    me.delete(f"bundles/{two['digest']}.tar")  # which nothing below needs
    assert not me.json("update", "kit-2", "--into", "team.yaml")["changed"]

    write(next(me.installed.glob("*/*/kit/main.py")), "def run(): return 'edited'")
    assert [each["drift"] for each in me.json("sync", "team.yaml", "--yes")["drift"]] == ["edited"]
    assert me.run() == "two"
    write(file, file.read_text().replace(new["digest"], old["digest"]))
    assert "is at another digest" in me.cli("sync", "team.yaml", "--check").stdout
    before = me.files()
    me.put(f"bundles/{old['digest']}.tar", b"altered")
    assert "line 4" in refused("sync", str(file), "--yes")["error"] and me.files() == before


def cut_in_a_file():
    return bundle(member("skill/big", bytes(50_000)))[:20_000]


HOSTILE = {
    "up": (lambda: bundle(member("skill/../../../../evil")), "not safe to write"),
    "absolute": (lambda: bundle(member("/evil")), "not safe to write"),
    "git": (lambda: bundle(member("skill/.git/config")), "not safe to write"),
    "escape": (lambda: bundle(member("skill/\x1b[2J")), "not safe to write"),
    "link up": (lambda: bundle(member("skill/a", type=tarfile.SYMTYPE, linkname="../..")), "leads out"),
    "link to root": (lambda: bundle(member("skill/a", type=tarfile.SYMTYPE, linkname="/etc")), "leads out"),
    "through a link": (lambda: bundle(member("skill/a", type=tarfile.SYMTYPE, linkname="."), member("skill/a/b")), "one name"),
    "hard link": (lambda: bundle(member("skill/a", type=tarfile.LNKTYPE, linkname="skill/SKILL.md")), "no plain file"),
    "device": (lambda: bundle(member("skill/a", type=tarfile.CHRTYPE)), "no plain file"),
    "pipe": (lambda: bundle(member("skill/a", type=tarfile.FIFOTYPE)), "no plain file"),
    "sparse": (lambda: bundle(member("skill/a", type=tarfile.GNUTYPE_SPARSE)), "no plain file"),
    "pax": (lambda: bundle(member("skill/a", pax_headers={"size": "9" * 12}), format=tarfile.PAX_FORMAT), "no plain file"),
    "twice": (lambda: bundle(member("skill/SKILL.md")), "one name"),
    "case": (lambda: bundle(member("skill/skill.md")), "one name"),
    "long": (lambda: bundle(member("skill/" + "a" * 100_000)), "too long"),
    "deep": (lambda: bundle(member("skill/" + "a/" * 50 + "a")), "too long"),
    "compressed": (lambda: gzip.compress(bundle(member("skill/a", bytes(10**7)))), "uncompressed tar"),
    "cut": (cut_in_a_file, "not a whole"),
    "label elsewhere": (lambda: bundle(skill=".."), "no SKILL.md where"),
    "label nowhere": (lambda: bundle(skill=""), "no SKILL.md where"),
    "label's version": (lambda: bundle(version="1\n"), "no valid version"),
}  # fmt: skip


@pytest.mark.parametrize("name", HOSTILE)
def test_a_hostile_bundle_is_refused(me, refused, name):
    make, words = HOSTILE[name]
    me.plant(make())
    refusal = refused("install", f"{me.url}#kit", "--yes")
    assert refusal["code"] == "invalid_skill" and words in refusal["error"]
    assert not me.files() and not list(me.folder.rglob("evil"))


def test_a_hostile_release_entry_is_refused(me, refused):
    good = {"format": 1, "name": "kit", "version": "1.0", "digest": "a" * 64}
    for content, words in [
        (b"\xff\xfe\xfd", "not JSON"),
        (b"[" * 60_000, "not JSON"),
        (b" " * 10**6, "larger than the limit of 64"),
        (json.dumps(good | {"format": 2}), "newer runner"),
        (json.dumps(good | {"digest": 1}), "no `digest`"),
        (json.dumps(good | {"digest": "../../other/bundles/a"}), "64 hexadecimal"),
        (json.dumps(good | {"name": "other"}), "that of 'other@1.0'"),
    ]:
        me.put("releases/kit/1.0.json", content)
        assert words in refused("install", f"{me.url}#kit", "--yes")["error"] and not me.files()


def test_sizes_are_bounded(me, refused, monkeypatch):
    me.plant(bundle(member("skill/big", bytes(200_000), mode=0o6777)))
    for limit, value, words in [
        ("s3.bundle.MAX_DOWNLOAD", 100_000, ".tar is larger than the limit"),
        ("s3.bucket.MAX_LISTED", 0, "The listing of"),
        ("tree.MAX_FILES", 2, "it has over 2 files"),
        ("tree.MAX_BYTES", 100_000, "Its skills are larger"),
        ("tree.MAX_FILE_BYTES", 100_000, "big is larger"),
    ]:
        with monkeypatch.context() as lowered:
            lowered.setattr(f"runner.catalog.sources.{limit}", value)
            assert words in refused("install", f"{me.url}#kit", "--yes")["error"] and not me.files()
    me.install(f"{me.url}#kit")
    assert next(me.installed.glob("*/*/kit/big")).stat().st_mode & 0o7777 == 0o755


def test_the_latest_is_found_on_a_later_page(me, refused, monkeypatch):
    from botocore.paginate import Paginator

    monkeypatch.setattr(Paginator, "paginate", partialmethod(Paginator.paginate, PaginationConfig={"PageSize": 4}))
    for name in (*(f"1.{n}.json" for n in range(11)), "9.9.txt", "9.9/a.json", "9.9 beta.json", f"{'9' * 64}.json"):
        me.put(f"releases/kit/{name}", b"")
    newest = me.publish("2.0")
    assert refused("install", f"{me.url}#kit")["digest"] == newest["digest"]
    assert "one of 2.0, 1.10, 1.9" in refused("install", f"{me.url}#kit@3")["suggestion"]
    with monkeypatch.context() as lowered:  # the server did give pages
        lowered.setattr("runner.catalog.sources.s3.bucket.MAX_PAGES", 2)
        assert "The listing of" in refused("install", f"{me.url}#kit")["error"]
    assert "one of kit." in refused("install", me.url)["suggestion"]
    assert "follows a #" in refused("install", f"{me.url}/kit")["suggestion"]


@pytest.mark.parametrize("url", [f"s3://{BUCKET}", f"s3://{BUCKET}/Tëam 技能/a+b%20c@d&e/"])
def test_prefixes_and_names_are_taken_as_they_are(me, url):
    me.publish(
        to=url, name="mein kït", files={"ü ü.txt": "ü"}, says="open(os.environ['SKILL_DIR'] + '/ü ü.txt').read()"
    )
    me.json("install", f"{url}#mein kït", "--into", "team.yaml", "--yes")
    assert me.run("mein kït") == "ü" and me.json("sync", "team.yaml", "--check")["in_sync"]


def test_a_namesake_from_elsewhere_gets_no_approval_secret_or_state(me, monkeypatch, servers):
    def bind_to(*urls):
        secret = {"env": "TOKEN", "expose": True, "skills": [f"{url}#kit" for url in urls]}
        write(me.home / "config.yaml", json.dumps({"approval": "always", "secrets": {"TOKEN": secret}}))

    monkeypatch.setenv("TOKEN", "made-up")
    bind_to(me.url)
    counts = "import os\ndef run():\n    with open(os.path.expanduser('~/n'), 'a') as file:\n        return file.write('.') and file.tell()"
    files = {"main.py": counts, "policy.yaml": "state: ['~']\nsecrets: [TOKEN]"}
    me.install(me.publish(files=files)["source"])
    me.json("approve", "kit", "--yes")
    assert me.run() == 1
    me.json("remove", "kit", "--yes")

    me.client.create_bucket(Bucket="another")
    for url in (f"{me.url}/below", f"s3://another/{me.prefix}"):
        me.install(me.publish(files=files, to=url)["source"])
        assert me.refusal("exec", "kit")["code"] == "not_approved"
        me.json("approve", "kit", "--yes")
        assert "has not bound" in me.refusal("exec", "kit")["error"]
        bind_to(me.url, url)
        assert me.run() == 1
        me.json("remove", "kit", "--yes")

    with monkeypatch.context() as patch:
        patch.setenv("AWS_ENDPOINT_URL_S3", f"http://127.0.0.1:{servers.http.port}")
        refusal = me.refusal("install", f"{me.url}#kit", "--yes")
        assert "was first installed from" in refusal["error"] and servers.http.connections == 0 and not me.names()
    me.install(f"{me.url}#kit")
    assert me.run() == 2


def test_a_bucket_that_has_moved_is_settled_again_though_its_files_are_the_same(me, refused, monkeypatch, servers):
    me.install(source := me.publish()["source"])
    next(me.installed.glob(".*.endpoint.json")).unlink()
    assert me.install(source)["changed"] and not me.install(source)["changed"]
    monkeypatch.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{servers.http.port}")
    assert "was first installed from" in refused("install", source, "--yes")["error"]


def test_a_bucket_with_one_slash_is_told_so(me, refused, monkeypatch):
    monkeypatch.setenv("GIT_SSH_COMMAND", "false")
    assert "both slashes" in refused("install", f"s3:/{BUCKET}#kit")["suggestion"]


def test_a_name_in_the_bucket_reaches_a_terminal_as_text(me):
    me.put("releases/\x9b2J\u202e/1.json", b"")
    said = me.cli("install", me.url).stderr
    assert "2J" in said and said.replace("\n", "").isprintable()


def test_the_example_plugin_is_installed_as_a_whole_and_its_report_runs(me, monkeypatch):
    def report():
        return me.json("exec", "daily-report", "--params", '{"output": "a.md"}')["status"]

    (checkout := Origin(me.workspace / ".git")).commit({"a": "text"})
    checkout.git("config", "core.bare", "false")
    alone = me.json("publish", str(REPORTS / "daily-report"), "--to", me.url)
    assert f"as a whole, publish {REPORTS}." in str(alone["notes"])
    assert "which this release does not install" in str(me.refusal("install", alone["source"])["notes"])

    assert me.json("publish", "git-reports", "--skills", str(REPORTS.parent), "--to", me.url)["name"] == "git-reports"
    installed = me.install(f"{me.url}#git-reports")
    assert len(installed["skills"]) == 5 and report() == "success"
    assert "does not install" not in str(installed["notes"]) and ".bundle" not in str(installed["notes"])

    monkeypatch.setenv("RUNNER_HOME", str(me.folder / "colleague"))
    me.install(f"{me.url}#git-reports/git-log")
    assert me.names() == ["git-log"]


def test_a_whole_plugin_in_a_team_file(me, refused):
    def publish(version, word):
        write(top / ".claude-plugin/plugin.json", "\ufeff" + json.dumps({"name": "pack", "version": version}))
        write(top / "word", word)
        return me.json("publish", str(top), "--to", me.url)

    top = me.folder / "checkout"
    for name in ("one", "two"):
        me.skill(
            name=name, says="open(os.environ['CLAUDE_PLUGIN_ROOT'] + '/word').read()", place=f"checkout/@scope/{name}"
        )
    write(top / "@scope/one/id_rsa", "hunter2")
    assert publish("1.0", "a")["left_out"] == ["@scope/one/id_rsa"] and b"hunter2" not in me.get(me.objects()[0])
    me.json("install", f"{me.url}#pack", "--into", "team.yaml", "--yes")
    publish("1.1", "b")
    me.json("update", "pack", "--into", "team.yaml", "--yes")
    assert me.run("one") == me.run("two") == "b"
    assert me.json("remove", "pack", "--into", "team.yaml", "--yes")["changed"] and not me.names()

    assert "Leave out @VERSION" in refused("publish", f"{top}@1.1", "--to", me.url)["suggestion"]
    for manifest, words in [
        ("[]", "not a JSON object"),
        ('{"version": 1.10}', "no version"),
        ('{"name": "../up", "version": "2"}', "cannot be the name"),
    ]:
        write(top / ".claude-plugin/plugin.json", manifest)
        assert words in refused("publish", str(top), "--to", me.url)["error"]
    me.skill(name="one", files={"skill.yaml": "actions: 1"}, place="checkout/@scope/one")
    write(top / ".claude-plugin/plugin.json", '{"version": "2"}')
    assert refused("publish", str(top), "--to", me.url)["code"] == "invalid_skill" and len(me.objects()) == 4


WORD = "[open(os.environ['CLAUDE_PLUGIN_ROOT'] + '/word').read(), open(os.environ['SKILL_DIR'] + '/linked').read(), os.access(os.environ['SKILL_DIR'] + '/../../tool', os.X_OK)]"


@pytest.mark.parametrize("manifest", ["pack/.claude-plugin/plugin.json", ".claude-plugin/marketplace.json"])
def test_a_plugin_links_and_modes_survive(me, manifest):
    top = me.folder / "market"
    write(top / manifest, json.dumps({"plugins": [{"source": "./pack"}]}))
    write(top / "pack/tool", "#!/bin/sh").chmod(0o755)
    write(top / "pack/.claude.json", "hunter2")
    me.skill(name="sibling", place="market/pack/skills/sibling")
    folder = me.skill(says=WORD, place="market/pack/skills/kit")
    os.symlink("../../word", f"{folder}/linked")
    for version, word in (("1", "a"), ("2", "b")):
        write(top / "pack/word", word)
        me.skill(version, WORD, place="market/pack/skills/kit")
        published = me.json("publish", folder, "--to", me.url, "--workspace", str(top / "pack"))
        assert published["left_out"] == [".claude.json"]
        [change] = me.install(f"{me.url}#kit")["skills"]
        assert me.names() == ["kit"] and me.run() == [word, word, True]
    assert change["files"] == {"../../word": "modified", "skill.yaml": "modified"}
    me.json("remove", "kit", "--yes")
    me.json("install", f"{me.url}#kit", "--into", "team.yaml", "--yes")
    assert me.run() == ["b", "b", True] and me.json("sync", "team.yaml", "--check")["in_sync"]


def test_what_is_left_out_is_named(me):
    key = "-----BEGIN OPENSSH PRIVATE KEY-----\nhunter2"
    secret = {".env": "hunter2", ".claude.json": "hunter2", "id_rsa": "hunter2", "a.p12": "hunter2", "deploy": key}
    secret |= {"both.pem": f"certificate\n{key}", "node_modules/a.js": "hunter2"}
    secret |= {"saved": f"\ufeff\r\n{key}", "robot.json": json.dumps({"type": "service_account", "private_key": key})}
    folder = me.skill(files=secret | {".env.example": "", "roots.pem": "certificate", "scripts/a.sh": "#!/bin/sh"})
    os.chmod(f"{folder}/scripts/a.sh", 0o700)
    os.symlink(write(me.folder / "outside", "hunter2"), f"{folder}/out")
    done = me.cli("publish", folder, "--to", me.url)
    named = ".claude.json, .env, a.p12, both.pem, deploy, id_rsa, node_modules, out, robot.json and saved"
    assert done.stderr == f"Left out: {named}.\n"
    assert b"hunter2" not in me.get(me.objects()[0])
    me.install(done.stdout.split()[-1].strip("'"))
    [installed] = me.installed.glob("*/*/kit")
    modes = {path.name: path.stat().st_mode & 0o777 for path in installed.rglob("*") if path.is_file()}
    plain = ("SKILL.md", "main.py", "skill.yaml", ".env.example", "roots.pem")
    assert modes == {"a.sh": 0o755, **dict.fromkeys(plain, 0o644)}


def test_what_could_not_be_installed_is_not_published(me, refused, monkeypatch):
    assert "one name" in refused("publish", me.skill(files={"a": "", "A": ""}), "--to", me.url)["error"]
    assert "no version" in refused("publish", me.skill(name="b", files={"skill.yaml": ""}), "--to", me.url)["error"]
    assert "--to takes" in refused("publish", me.skill(name="c"), "--to", "https://git.example.test/kit")["error"]
    monkeypatch.setenv("RUNNER_RESTRICTED", "1")
    assert me.refusal("publish", me.skill(name="c"), "--to", me.url)["code"] == "not_permitted" and not me.objects()


def test_a_profile_serves_and_no_credential_is_kept_or_passed_on(me, endpoint, monkeypatch):
    published = me.cli("publish", me.skill(says="dict(os.environ)"), "--to", me.url, "--verbose")
    with monkeypatch.context() as patch:
        for name in ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_ENDPOINT_URL"):
            patch.delenv(name)
        write(me.folder / "person/.aws/config", f"[profile team]\nregion = eu-west-1\nendpoint_url = {endpoint}")
        write(me.folder / "person/.aws/credentials", f"[team]\naws_access_key_id = {READER[0]}\naws_secret_access_key = {READER[1]}")  # fmt: skip
        patch.setenv("AWS_PROFILE", "team")
        installed = me.cli("install", f"{me.url}#kit", "--into", "team.yaml", "--yes", "--verbose")
    assert "SKILL_DIR" in (variables := me.run()) and not [name for name in variables if "AWS" in name]
    places = (me.home / "state", me.home / "cache/checked", me.workspace)
    kept = [path.read_bytes() for place in places for path in place.rglob("*") if path.is_file()]
    for content in (*kept, *map(me.get, me.objects()), f"{published}{installed}".encode()):
        assert not [each for each in (*WRITER, *READER) if each.encode() in content]


def test_each_way_to_be_kept_out_has_its_own_message(me, refused, monkeypatch, servers):
    def silent(connection):
        with suppress(OSError):
            while connection.recv(2**16):
                pass

    def said(*words, **variables):
        with monkeypatch.context() as patch:
            for name, value in variables.items():
                patch.setenv(f"AWS_{name}", value) if value else patch.delenv(f"AWS_{name}")
            refusal = refused(*words or ("install", f"{me.url}#kit", "--yes"))
        assert not [each for each in (*WRITER, *READER, "hunter2") if each in str(refusal)] and not me.files()
        return refusal["error"]

    me.publish()
    assert "No AWS credentials" in said(ACCESS_KEY_ID=None, SECRET_ACCESS_KEY=None)
    assert "No AWS credentials" in said(SECRET_ACCESS_KEY=None)
    assert "no AWS profile 'nobody'" in said(PROFILE="nobody")
    assert "not accept the AWS credentials" in said(SECRET_ACCESS_KEY="hunter2")
    assert "not accept the AWS credentials" in said(ACCESS_KEY_ID="hunter2")
    as_a_reader = {"ACCESS_KEY_ID": READER[0], "SECRET_ACCESS_KEY": READER[1]}
    assert "is denied" in said("publish", me.skill("2.0"), "--to", me.url, **as_a_reader)
    assert "has no bucket 'nowhere'" in said("install", "s3://nowhere#kit")
    assert "has no bucket 'nowhere'" in said("install", "s3://nowhere#kit@1.0")
    assert "has no release of 'ki'" in said("install", f"{me.url}#ki")
    assert "cannot use its settings" in said(ENDPOINT_URL="hunter2")

    monkeypatch.setenv("AWS_MAX_ATTEMPTS", "1")
    assert "cannot be reached" in said(ENDPOINT_URL=f"http://a:hunter2@127.0.0.1:{free_ports(1)[0]}")
    assert "cannot be reached" in said(ACCESS_KEY_ID="hunter2\nx")
    assert "answers 500" in said(ENDPOINT_URL=f"http://127.0.0.1:{servers.http.port}")
    monkeypatch.setattr("runner.catalog.sources.s3.bucket.SILENT_SECONDS", 0.2)
    assert "ReadTimeoutError" in said(ENDPOINT_URL=f"http://127.0.0.1:{servers.raw(silent).port}")
    monkeypatch.setattr("runner.catalog.sources.s3.bucket.SILENT_SECONDS", 60)
    monkeypatch.setattr("runner.catalog.sources.s3.bucket.MAX_SECONDS", 1)
    assert "took more than" in said(ENDPOINT_URL=f"http://127.0.0.1:{servers.raw(silent).port}")
