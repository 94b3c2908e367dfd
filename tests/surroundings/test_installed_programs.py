"""Programs where people install them, on the native engine."""

import json
import os
import shutil
import socket
import sys

import pytest

from runner.base.home import Home
from runner.surroundings.installations import _of_a_vendor, usual_parts
from tests.support.lab import code, ok, write
from tests.support.programs import required

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the native engine needs Linux")
GREET = '#!/bin/sh\ncat "$(dirname "$(readlink -f "$0")")/../share/greeting"\n'
LOOK = """
    everything = subprocess.run(['grep', '-rlsD', 'skip', 'TOKEN', params['home']], capture_output=True, text=True)
    return subprocess.getoutput('greet'), everything.stdout
"""


def program(path, text):
    write(path, text).chmod(0o755)
    return path


def install(prefix, greeting="hello"):
    write(prefix / "share/greeting", greeting)
    for name in ("etc/npmrc", "pip.conf", ".condarc", "lib/node_modules/npm/npmrc", "share/a/.env", "var/data"):
        write(prefix / name, "TOKEN")
    for name in ("go.env", "lib/R/etc/Renviron.site", "share/tls/server.key", "share/tls/privkey.pem"):
        write(prefix / name, "TOKEN")
    return program(prefix / "bin/greet", GREET)


@pytest.fixture
def home(desk, monkeypatch):
    desk.engine, home = "native", desk.folder / "person"
    for name in ("notes.txt", ".cargo/credentials.toml", ".local/share/diary", ".local/bin/other", ".nvm/.npmrc"):
        write(home / name, "TOKEN")
    for name in ("PYENV_ROOT", "NVM_DIR", "CARGO_HOME", "RUSTUP_HOME"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("HOME", str(home))
    monkeypatch.setenv("PATH", "/usr/bin:/bin")
    return home


@pytest.fixture
def on_path(monkeypatch):
    return lambda folder: monkeypatch.setenv("PATH", str(folder), prepend=":")


def look(desk, home, needs="[greet]", policy=""):
    return desk.run(LOOK, policy, {"home": str(home)}, files={"skill.yaml": f"needs: {{programs: {needs}}}"})


@pytest.mark.parametrize(
    "prefix",
    [
        ".nvm/versions/node/v22.1.0",
        ".pyenv/versions/3.12.1",
        ".local/share/mise/installs/greet/1.0",
        ".asdf/installs/greet/1.0",
        "miniforge3/envs/work",
    ],
)
def test_a_program_under_a_version_manager_works_and_brings_no_credential(desk, home, on_path, prefix):
    on_path(install(home / prefix).parent)
    assert ok(look(desk, home)) == ["hello", ""]


def test_only_a_skill_that_needs_it_sees_it_and_the_search_can_find_a_token(desk, home, on_path):
    on_path(install(prefix := home / ".nvm/versions/node/v22").parent)
    assert "not found" in ok(look(desk, home, "[]"))[0]
    assert ok(look(desk, home))[1] == ""
    write(prefix / "lib/.npmrc", "TOKEN"), write(prefix / "lib/code.js", "TOKEN")
    assert ok(look(desk, home))[1] == f"{prefix}/lib/code.js\n"


def test_a_lent_programs_size_is_not_the_calls_writing(desk, home, on_path):
    on_path(install(prefix := home / ".nvm/versions/node/v22").parent)
    os.truncate(write(prefix / "lib/large"), 2**30)
    assert ok(desk.run("return subprocess.getoutput('greet')", files={"skill.yaml": "needs: {programs: [greet]}"}))


def test_links_into_homebrews_cellar_and_a_program_from_cargo(desk, home, on_path):
    install(home / ".linuxbrew/Cellar/greet/1.0")
    shutil.rmtree(home / ".linuxbrew/Cellar/greet/1.0/var")
    write(home / ".linuxbrew/var/postgres/data", "TOKEN"), write(home / ".linuxbrew/etc/my.cnf", "TOKEN")
    (home / ".linuxbrew/bin").mkdir(), (home / ".linuxbrew/bin/greet").symlink_to("../Cellar/greet/1.0/bin/greet")
    on_path(home / ".linuxbrew/bin")
    assert ok(look(desk, home)) == ["hello", ""]
    on_path(program(home / ".cargo/bin/greet", "#!/bin/sh\necho from cargo").parent)
    assert ok(look(desk, home)) == ["from cargo", ""]


@pytest.mark.parametrize(
    ("shim", "manager", "prefix"),
    [
        (".pyenv/shims/greet", ".pyenv/bin/pyenv", ".pyenv/versions/3.12"),
        (".asdf/shims/greet", ".asdf/bin/asdf", ".asdf/installs/greet/1"),
        (".local/share/mise/shims/greet", ".local/bin/mise", ".local/share/mise/installs/greet/1"),
        (".volta/bin/greet", ".volta/bin/volta", ".volta/tools/image/packages/greet"),
        (".cargo/bin/greet", ".cargo/bin/rustup", ".rustup/toolchains/stable"),
    ],
)
def test_a_shim_stands_for_what_its_manager_says(desk, home, on_path, shim, manager, prefix):
    real, shim = install(home / prefix), home / shim
    install(home / f"{prefix}0", "another version")
    asked = program(home / manager, f'#!/bin/sh\n[ "$* $(pwd)" = "which greet /" ] && echo {real}')
    shim.parent.mkdir(parents=True, exist_ok=True)
    if asked.name in ("pyenv", "asdf"):
        program(shim, f'#!/bin/sh\nexec {asked} exec greet "$@"')
    else:
        shim.symlink_to(program(asked.with_name("volta-shim"), "") if asked.name == "volta" else asked)
    on_path(shim.parent)
    assert ok(look(desk, home)) == ["hello", ""]


def test_node_runs_a_script_from_where_nvm_has_it(desk, home, on_path):
    on_path(
        program(home / ".nvm/versions/node/v22/bin/node", f'#!/bin/sh\nVIA=nvm exec {required("node")} "$@"').parent
    )
    name = desk.skill({"scripts/a.js": "console.log(process.env.VIA)"})
    assert ok(desk.runner.run(name))["stdout"] == "nvm\n"


def test_a_programs_interpreter_comes_with_it(desk, home, on_path):
    on_path(program(home / ".rbenv/versions/3/bin/own-ruby", "#!/bin/sh\necho interpreted").parent)
    on_path(program(home / ".cargo/bin/greet", "#!/usr/bin/env own-ruby\n").parent)
    assert ok(look(desk, home)) == ["interpreted", ""]
    assert ok(desk.runner.run(desk.skill({"scripts/a": "#!/usr/bin/env own-ruby\n"})))["stdout"] == "interpreted\n"


def test_what_a_wrapper_starts_comes_with_it(desk, home, on_path):
    real = install(home / ".nvm/versions/node/v22")
    on_path(program(home / ".cargo/bin/greet", f'#!/bin/sh\nexec "{real}" "$@"').parent)
    assert ok(look(desk, home)) == ["hello", ""]


def test_another_program_is_refused_with_the_line_that_allows_it(desk, home, on_path):
    on_path(program(home / ".local/bin/greet", "#!/bin/sh\necho hello").parent)
    refused = look(desk, home)
    assert code(refused) == "engine_unavailable" and "`programs: [greet]`" in refused.data["suggestion"]
    for named in ("greet", "~/.local/bin/greet"):
        desk.configure(f"programs: [{named}]")
        assert ok(look(desk, home)) == ok(look(desk, home, "[]")) == ["hello", ""]
    assert "does not have" in look(desk, home, "[absent]").data["error"]


def test_a_link_in_a_usual_place_opens_no_other(desk, home, on_path):
    (home / ".cargo/bin").mkdir(), (home / ".cargo/bin/greet").symlink_to(install(home / "project"))
    on_path(home / ".cargo/bin")
    assert code(look(desk, home)) == "engine_unavailable"


def test_a_named_folder_is_shown_without_credentials_closed_files_and_sockets(desk, home, monkeypatch):
    program(home / "tools/bin/greet", "#!/bin/sh\necho hello"), (home / "tools").chmod(0o755)
    (
        (home / "tools/bin").chmod(0o755),
        write(home / "tools/.env", "TOKEN"),
        write(home / "tools/a", "TOKEN").chmod(0o600),
    )
    desk.configure("programs: [~/tools]")
    monkeypatch.chdir(home / "tools")
    with socket.socket(socket.AF_UNIX) as server:
        server.bind("socket"), os.chmod("socket", 0o777), server.listen()
        assert ok(look(desk, home)) == ["hello", ""]
        assert ok(desk.run(f"return fails(socket.socket(socket.AF_UNIX).connect, '{home}/tools/socket')"))
    for too_much in ("~", "~/.ssh"):
        desk.configure(f"programs: ['{too_much}']")
        assert "far more than programs" in look(desk, home).data["error"]


def test_nothing_in_the_workspace_is_lent_or_asked(desk, home, on_path):
    tools = desk.workspace / ".cargo/bin"
    program(tools / "rustup", f"#!/bin/sh\ntouch {home}/ran"), (tools / "greet").symlink_to("rustup")
    on_path(tools)
    assert code(look(desk, home)) == "engine_unavailable" and not (home / "ran").exists()


@pytest.mark.parametrize(
    ("shim", "manager"),
    [
        ("bin/rustup", "Cellar/rustup"),
        ("bin/rustup", "cargo/bin/rustup"),
        ("bin/volta-shim", "bin/pyenv"),
        ("shims/other", "libexec/pyenv"),
    ],
)
def test_a_strangers_folder_on_the_path_cannot_pose_as_a_manager(desk, home, on_path, shim, manager):
    plugin = home / "plugins/pyenv"
    program(plugin / manager, f"#!/bin/sh\ntouch {home}/ran")
    (shim := plugin / shim).parent.mkdir(exist_ok=True)
    shim.symlink_to(plugin / manager), shim.with_name("greet").symlink_to(plugin / manager)
    on_path(shim.parent)
    desk.run("pass", files={"skill.yaml": "needs: {programs: [greet]}"})
    assert not (home / "ran").exists()


@pytest.mark.parametrize("path", [".pyenv/bin/pyenv", ".asdf/plugins/a/bin/exec-path", ".config/mise/config.toml"])
def test_a_skill_cannot_write_a_manager_that_the_runner_asks(desk, home, path):
    desk.workspace = home
    write(home / path, "as it was")
    assert code(desk.run(f"Path('{path}').write_text('its own')", f"write: [{path}]")) == "path_denied"


def test_the_home_folder_as_the_workspace(desk, home, on_path):
    on_path(install(home / ".nvm/versions/node/v22").parent)
    desk.workspace = home
    result = desk.run(
        "Path('out').write_text(subprocess.getoutput('greet'))",
        "write: [out]",
        files={"skill.yaml": "needs: {programs: [greet]}"},
    )
    ok(result)
    assert [file["path"] for file in result.files] == ["out"] and (home / "out").read_text() == "hello"


def test_explain_says_what_is_shown(desk, home, on_path):
    on_path((greet := install(prefix := home / ".nvm/versions/node/v22")).parent)
    name = desk.function("pass", files={"skill.yaml": "needs: {programs: [greet]}"})
    rules = json.loads(desk.cli("policy", "explain", name, "--json").stdout)["rules"]
    shown, hidden = (rule["text"] for rule in rules if rule["key"] == "programs")
    assert str(greet) in shown and f"{prefix}/share" in shown and f"{prefix}/share/a/.env" in hidden


@pytest.mark.parametrize(
    ("sign", "shown"),
    [("lib/modules", "bin conf lib"), ("lib/modules/a.so", "bin lib"), ("jre/lib/modules", "bin jre")],
)
def test_a_service_with_modules_or_its_own_java_is_no_jdk(tmp_path, sign, shown):
    write(tmp_path / sign), write(tmp_path / "conf/server.xml"), write(start := tmp_path / "bin/start")
    parts = set(_of_a_vendor(str(start), [str(start.parent), str(tmp_path)])) - {str(start)}
    assert sorted(map(os.path.basename, parts)) == shown.split()


def test_a_home_folder_in_opt_is_no_vendors():
    nowhere = Home(None, None, None)
    assert usual_parts("/opt/absent/bin/a", {"HOME": "/home/a"}, nowhere) == ["/opt/absent/bin/a"]
    assert usual_parts("/opt/absent/.local/bin/a", {"HOME": "/opt/absent"}, nowhere) is None
