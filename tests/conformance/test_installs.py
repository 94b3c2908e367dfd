"""pip, uv, npm and apt in a shell command."""

import json
import os
import shutil
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest

from runner.call.run import watchdog
from runner.packages import allowance
from runner.packages.model import Target
from tests.support.index import Index, sdist, wheel
from tests.support.lab import code, eventually, ok, tree, write
from tests.support.marks import cold_only, natively, not_in_pods
from tests.support.running import Running

pytestmark = cold_only

INSTALLS = "{extends: workspace, installs: true, limits: {processes: 256}}"
NODE = {"skill.yaml": "needs: {programs: [node]}"}
ORDER = """
import json, socket, sys
desk = socket.socket(socket.AF_UNIX)
desk.connect("\\0runner-desk")
facts = {"python": "%d.%d.%d" % sys.version_info[:3], "processor": "x86_64", "glibc": "2.36", "present": {}}
def order(**fields):
    desk.sendall(json.dumps(facts | fields).encode() + b"\\n")
"""


@pytest.fixture
def name():
    """Tests share a cache, and each has an index of its own."""
    return f"p{os.urandom(4).hex()}"


def out(result):
    data = ok(result)
    assert data["exit_code"] == 0, data
    return data["stdout"].splitlines()


def refusal(result):
    data = ok(result)
    assert data["exit_code"] != 0, data
    return data["stderr"]


def tool(name, version="1.0", **others):
    source = f"VERSION = {version!r}\ndef main(): print('tool', VERSION)\n"
    return wheel(name, version, {f"{name}.py": source}, scripts={name: f"{name}:main"}, **others)


def version_of(name):
    return f"python -c 'import {name}; print({name}.VERSION)'"


def test_pip_installs_for_the_session_and_leaves_the_cache_as_it_was(lab, index, name):
    index.add(tool(name, requires=[f"{name}_base"]), wheel(f"{name}_base"))
    shell = lab.shell(INSTALLS)
    assert out(shell(f"pip install {name}", session="s")) == [f"Successfully installed {name}-1.0 {name}_base-1.0"]
    edit = f"sed -i s/1.0/edited/ $(pip show {name} | sed -n 's/Location: //p')/{name}.py"
    said = out(shell(f"{name}; python -m pip freeze | grep {name}; {edit}; {name}", session="s"))
    assert said == ["tool 1.0", f"{name}==1.0", f"{name}_base==1.0", "tool edited"]
    index.stop()
    assert out(shell(f"! pip show -q {name} && pip3 install -q --user {name} && {name}")) == ["tool 1.0"]
    assert tree(lab.workspace) == {}


@not_in_pods
def test_a_command_installs_while_a_later_one_runs(lab, index, name):
    index.add(tool(name))
    run = lab.commands(INSTALLS, session="s", overlaps=True)
    installing = Running(run, f"echo waiting; read -r _; pip install -q {name}").until("waiting")
    later = Running(run, f"echo waiting; read -r _; {name}").until("waiting")
    assert out(installing.finish()) == ["waiting"] and out(later.finish()) == ["waiting", "tool 1.0"]


@not_in_pods
def test_what_is_there_is_kept_unless_it_will_not_do(lab, index, name):
    index.add(tool(name), tool(name, "2.0"), tool(name, "3.0"), wheel(f"{name}_top", requires=[name]))
    lab.write("lists/a.txt", f"-r b.txt  # more\n{name}_top\n")
    lab.write("lists/b.txt", name)
    script = f"""set -e
        pip install -q --break-system-packages -r lists/a.txt; {name}
        uv pip install -q '{name}==2.0'; {name}
        python -m pip install -qU pip {name}; pip list | grep -c '^{name} '; {version_of(name)}
        pip uninstall -y {name}; {name}"""
    said = out(lab.shell(INSTALLS, {"requirements.txt": f"{name}==1.0"})(script))
    assert said == ["tool 1.0", "tool 2.0", "1", "3.0", f"Successfully uninstalled {name}-3.0", "tool 1.0"]


@not_in_pods
def test_a_venv_has_only_what_is_installed_in_it(lab, index, name):
    index.add(tool(name), tool(name, "2.0"))
    script = f"""set -e
        python -m venv /tmp/a; /tmp/a/bin/pip install -q {name}==1.0
        uv venv -q; uv pip install -q {name}; echo made > made.txt"""
    later = f"""set -e
        source .venv/bin/activate; pip freeze; {name}; deactivate; rm -r .venv
        /tmp/a/bin/{name}; /tmp/a/bin/python -m pip freeze; ! {version_of(name)}"""
    shell = lab.shell(INSTALLS)
    out(shell(script, session="s"))
    lab.write("theirs/pyvenv.cfg", "home = /elsewhere")
    assert out(shell(later, session="s")) == [f"{name}==2.0", "tool 2.0", "tool 1.0", f"{name}==1.0"]
    assert out(shell("ls -A", session="s")) == ["made.txt", "theirs"]
    assert "must stay" in refusal(shell("python -m venv .venv && python -m venv theirs"))
    assert sorted(os.listdir(lab.workspace)) == ["made.txt", "theirs"]


@natively
def test_bytecode_is_kept_where_the_host_has_none_to_give(lab, index, name, monkeypatch):
    monkeypatch.setattr(Target, "is_this_python", False)
    index.add(wheel(name))
    lab.write("mine.py", f"import {name}")
    script = (
        f"pip install -q {name} && python -c 'import mine' && find ~/.local . -name '{name}*.pyc' -o -name 'mine*.pyc'"
    )
    [kept] = out(lab.shell(INSTALLS)(script))
    assert name in kept


@not_in_pods
def test_each_run_of_uv_gets_what_it_asks_for(lab, index, name):
    index.add(tool(name), tool(name, "2.0"), tool(name, "3.0"))
    show = f"import {name}; print({name}.VERSION)"
    lab.write("old.py", f"# /// script\n# dependencies = ['{name}<2']\n# ///\n{show}")
    project = {"kit/pyproject.toml": f"[project]\nname = 'kit'\ndependencies = ['{name}==2.0']", "kit/show.txt": show}
    script = f"""set -e
        uv run --with {name} {version_of(name)}; uv run old.py; uvx {name}@2.0
        (cd $SKILL_DIR/kit; uv run python show.txt); pip show -q {name} && exit 1
        uv tool install {name}; {name}"""
    assert out(lab.shell(INSTALLS, project)(script)) == ["3.0", "1.0", "tool 2.0", "2.0", "tool 3.0"]


@not_in_pods
def test_a_source_package_is_built_in_a_sandbox_and_a_local_wheel_never_leaves_it(lab, index, name, tmp_path):
    mark = tmp_path / "ran-on-the-host"
    index.add(sdist(name, on_build=f"import os; os.system('touch {mark}')"))
    local = tool(f"{name}_local", requires=[name, "absent; extra == 'other'"])
    lab.write(local.filename, local.content)
    said = out(lab.shell(INSTALLS)(f"pip install -q ./{local.filename} && {name}_local && {version_of(name)}"))
    assert said == ["tool 1.0", "1.0"]
    assert not mark.exists()


@not_in_pods
def test_npm_installs_locally_globally_and_for_one_run(lab, npm_registry, name):
    program = {"cli.js": "#!/usr/bin/env node\nconsole.log('ran', require('./index.js'), ...process.argv.slice(2))"}
    for each in (name, f"@kit/{name}g", f"{name}x"):
        npm_registry.publish(each, files=program, bin={each.rpartition("/")[2]: "cli.js"})
    npm_registry.publish(f"{name}d")
    lab.write("package.json", json.dumps({"devDependencies": {f"{name}d": "^1"}}))
    script = f"""set -e
        npm install -s; node -p 'require("{name}d")'
        npm i -s {name}; npx {name} a; npm install
        npm install -s -g @kit/{name}g; {name}g; cd /tmp; node -p 'require("@kit/{name}g")'
        npx -y {name}x@1 --flag"""
    assert out(lab.shell(INSTALLS, NODE)(script)) == [
        *(f"{name}d 1.0.0", f"ran {name} 1.0.0 a", "up to date"),
        *(f"ran @kit/{name}g 1.0.0", f"@kit/{name}g 1.0.0", f"ran {name}x 1.0.0 --flag"),
    ]
    assert json.loads((lab.workspace / "package.json").read_text())["dependencies"] == {name: "^1.0.0"}
    assert npm_registry.url not in (lab.workspace / "node_modules/.package-lock.json").read_text()


@natively
def test_npm_runs_install_scripts_in_a_sandbox_and_reaches_only_the_registry(lab, npm_registry, name, tmp_path):
    mark = tmp_path / "ran-on-the-host"
    npm_registry.publish(name, scripts={"postinstall": f"touch {mark}; echo 'module.exports = 7' > index.js"})
    own = {
        "kit/package.json": json.dumps({"dependencies": {name: "1"}}),
        "kit/a.mjs": f"import a from '{name}'; console.log(a)",
    }
    shell = lab.shell(INSTALLS, own)
    assert out(shell("cd $SKILL_DIR/kit && npm install -s && node a.mjs")) == ["7"]
    assert not mark.exists()
    assert "cannot choose" in refusal(shell(f"npm install --registry {npm_registry.url} {name}"))
    for place in (f"{npm_registry.url}/a.tgz", f"file:{tmp_path}", f"git+{npm_registry.url}/a.git"):
        lab.write("package.json", json.dumps({"dependencies": {"a": place}}))
        assert "may not be a URL or a path" in refusal(shell("npm install"))


@natively
def test_without_installs_only_what_the_skill_has_is_satisfied(lab, index, npm_registry, name):
    index.add(wheel(name, requires=[f"{name}_more; extra == 'more'"]), wheel(f"{name}_more"))
    npm_registry.publish(name)
    files = {"requirements.txt": name, "package.json": json.dumps({"dependencies": {name: "1"}}), **NODE}
    shell = lab.shell("{extends: workspace, limits: {processes: 256}}", files)
    script = f"""set -e; pip install -U '{name}>=1'; uv run --with {name} {version_of(name)}
        npm install -g {name}; (cd $SKILL_DIR; npm install); node -p 'require("{name}")'"""
    first, *rest = out(shell(script))
    assert first.startswith(f"Requirement already satisfied: {name}>=1")
    assert rest == ["1.0", "up to date", "up to date", f"{name} 1.0.0"]
    asked = len(index.requests), len(npm_registry.asked)
    questions = (f"pip index versions {name}", f"npm view {name}")
    for command in (f"pip install '{name}[more]'", f"uvx '{name}>1'", f"npm install {name}@2", "npx other", *questions):
        assert "`installs: true`" in refusal(shell(command))
    assert (len(index.requests), len(npm_registry.asked)) == asked


@natively
def test_a_command_cannot_make_the_host_fetch_or_read_anything_else(lab, index, name, tmp_path):
    package, shell = wheel(name), lab.shell(INSTALLS)
    (on_the_host := tmp_path / package.filename).write_bytes(package.content)
    (host_list := tmp_path / "list.txt").write_text(name)
    with Index(package) as other:
        url = other.url_of(package)
        assert "cannot choose" in refusal(shell(f"pip install -i {url} {name}"))
        assert "cannot choose" in refusal(shell(f"uv run --index {url} --with {name} true"))
        lines = (url, f"{name} @ {url}", f"-e git+{url}", str(on_the_host), f"-f {tmp_path}", f"-r {host_list}")
        orders = [{"files": [["a", f"{line}\n{name}"]]} for line in lines]
        orders += [{"files": [["a", name]], **more} for more in ({"switches": [f"--index={url}"]}, {"python": "../x"})]
        for fields in orders:
            script = f"{ORDER}order(kind='python', **{fields!r})\nprint(json.loads(desk.recv(9999))['kind'])"
            assert out(shell("python", stdin=script)) == ["refused"], fields
        assert not other.requests
    assert not index.requests


@natively
def test_the_password_of_an_index_stays_on_the_host(lab, monkeypatch, name):
    with Index(wheel(name), login="user:hunter2") as index:
        index.use(monkeypatch)
        shell = lab.shell(INSTALLS)
        assert out(shell(f"pip install -q {name} && env > ~/env && ! grep -rl 'hunter[2]' ~ /dev/shm")) == []
        said = refusal(shell(f"pip install {name}_absent"))
    assert f"{name}-absent" in said
    assert "hunter2" not in said + refusal(shell(f"pip install {name}_later"))


@natively
def test_installing_is_off_the_clock_but_not_for_ever(lab, index, name, monkeypatch):
    index.add(wheel(name), wheel(f"{name}_big", files={"big.txt": "0" * 4_000_000}))
    skipped = []
    monkeypatch.setattr(watchdog, "time", SimpleNamespace(monotonic=lambda: time.monotonic() + sum(skipped)))
    index.intercept = lambda path: skipped.append(1000)
    shell = lab.shell("{installs: true, limits: {timeout: 100s}}")
    assert out(shell(f"pip install -q {name} && echo done")) == ["done"] and skipped

    stall = f"{ORDER}order(kind='python', files=[['a', '{name}_big']])\ndesk.recv(1); print(flush=True)"
    is_taking = threading.Event()
    with ThreadPoolExecutor() as pool:
        stalled = pool.submit(
            shell, "python", stdin=f"{stall}\nimport time; time.sleep(30)", output=lambda *_: is_taking.set()
        )
        eventually(is_taking.is_set)
        eventually(lambda: skipped.append(10) or stalled.done())
    assert code(stalled.result()) == "timeout"


@natively
def test_what_one_command_takes_from_the_host_is_bounded(lab, index, name, monkeypatch):
    index.add(wheel(name, files={"big.txt": "0" * 2_000_000}))
    shell, script = lab.shell("{installs: true, limits: {disk: 1MB}}"), f"pip install {name}"
    free = iter(range(2**50, 0, -(2**31)))
    bounds = [
        (allowance, "MOST_SECONDS", 0, "minutes in all"),
        (shutil, "disk_usage", lambda _: SimpleNamespace(total=2**50, free=next(free)), "of the host's disk"),
        (shutil, "disk_usage", lambda _: SimpleNamespace(total=2**50, free=2**30), "nearly full"),
    ]
    for module, key, value, words in bounds:
        with monkeypatch.context() as patch:
            patch.setattr(module, key, value)
            assert words in refusal(shell(script))
    assert not index.requests
    assert "the sandbox may write 1" in refusal(shell(script))


@not_in_pods
def test_system_packages_are_left_to_the_operator(lab):
    shell = lab.shell(INSTALLS)
    said = out(shell("sudo apt-get update -qq && sudo apt-get install -y coreutils libc6 && brew install grep"))
    assert said[1:] == [f"{name} is already installed." for name in ("coreutils", "libc6", "grep")]
    assert "`needs: {apt: [no-such-thing]}`" in refusal(shell("apt install grep no-such-thing"))
    assert "without sudo" in refusal(shell("sudo id"))


@natively
def test_pnpm_yarn_and_create_are_served_as_npm_is(lab, npm_registry, name):
    program = {"cli.js": "#!/usr/bin/env node\nconsole.log(require('./index.js'), ...process.argv.slice(2))"}
    for each in (name, f"create-{name}"):
        npm_registry.publish(each, files=program, bin={each: "cli.js"})
    lab.write("package.json", json.dumps({"scripts": {"build": f"{name} built"}})), lab.write("yarn.lock")
    shell = lab.shell(INSTALLS, NODE)
    result = shell(f"""set -e; npm create {name}@latest app -- --template a; pnpm create {name} app --template b
        yarn add --dev -s {name}; pnpm install --frozen-lockfile; pnpm exec {name} -c; yarn {name} d
        pnpm build --e | tail -1""")
    assert out(result) == [
        *(f"create-{name} 1.0.0 app --template {each}" for each in "ab"),
        "up to date",
        *(f"{name} 1.0.0 {each}" for each in ("-c", "d", "built --e")),
    ]
    assert "yarn.lock is neither read nor updated" in result.data["stderr"]
    assert json.loads((lab.workspace / "package.json").read_text())["devDependencies"] == {name: "^1.0.0"}
    assert "is not available" in refusal(shell("pnpm publish"))
    assert "cannot choose" in refusal(shell(f"pnpm add --registry {npm_registry.url} {name}"))
    assert "The real pnpm" in refusal(shell("mkdir node_modules/.pnpm; pnpm add other"))


@natively
def test_no_scripts_header_stops_a_shell_and_a_package_for_a_later_python_names_the_remedy(lab, index, name):
    index.add(tool(name), tool(name, "2.0"), wheel(f"{name}_later", python=">=3.99"))
    header = "# /// script\n# {}\n# ///\nimport {}; print({}.VERSION)"
    needs = {
        "a": f'dependencies = ["{name}<2"]',
        "b": f'dependencies = ["{name}>1"]',
        "c": 'requires-python = ">=3.99"',
    }
    shell = lab.shell(INSTALLS, {f"scripts/{key}.py": header.format(each, name, name) for key, each in needs.items()})
    assert out(shell("cd $SKILL_DIR/scripts; uv run a.py; uv run b.py")) == ["1.0", "2.0"]
    script = f"uv run --python 3.99 true; uv run $SKILL_DIR/scripts/c.py; uv python install; uvx {name}_later"
    said = [line for line in refusal(shell(script)).splitlines() if "install the runner on one that fits" in line]
    causes = ("Python 3.99 was asked", "Python >=3.99 was asked", "`uv python`", f"{name}-later")
    assert [cause in line for cause, line in zip(causes, said, strict=True)] == [True] * 4, said


@not_in_pods
def test_uv_runs_a_program_of_the_skills_plugin(lab, index, name):
    index.add(tool(name))
    script = f'# /// script\n# dependencies = ["{name}"]\n# ///\nimport sys, rules, {name}\n'
    script += f"print(rules.WORD in open(sys.argv[1]).read(), {name}.VERSION)"
    files = {".claude-plugin/plugin.json": '{"name": "kit"}', "cli/check.py": script, "cli/rules.py": "WORD = '/'"}
    files["skills/member/SKILL.md"] = "---\nname: member\ndescription: For a test.\n---\n"
    files["skills/member/policy.yaml"] = "extends: agent"
    for path, text in files.items():
        write(lab.skills / "kit" / path, text)
    lab.write("a.c", "a / b")
    command = f"for top in $CLAUDE_PLUGIN_ROOT {lab.skills}/kit; do uv run $top/cli/check.py a.c; done"
    assert out(lab.runner.shell("member", command)) == ["True 1.0"] * 2


@natively
def test_allow_urls_gives_a_command_only_the_skills_own_urls(lab, index, npm_registry, name, tmp_path):
    own, private = wheel(name), wheel(f"{name}_private")
    for package in (own, private):
        (tmp_path / package.filename).write_bytes(package.content)
    (tmp_path / "package.json").write_text('{"name": "private", "version": "1.0.0"}')
    lab.write("package.json", json.dumps({"dependencies": {"private": f"file:{tmp_path}"}}))
    lab.configure(f"dependencies: {{allow_urls: [{lab.skills}]}}")
    shell = lab.shell(INSTALLS, {"requirements.txt": str(tmp_path / own.filename)})
    assert out(shell(f"pip install -qr $SKILL_DIR/requirements.txt && {version_of(name)}")) == ["1.0"]
    for command in (f"pip install {tmp_path / private.filename}", "npm install"):
        said = refusal(shell(command))
        assert "may not be a URL or a path" in said and "allow_urls" not in said


def test_uv_puts_a_tools_own_programs_on_the_path(lab, index, name):
    index.add(tool(name, requires=[f"{name}_base"]), tool(f"{name}_base"), wheel(f"{name}_library"))
    result = lab.shell(INSTALLS)(f"uv tool install {name}; {name}; which {name}_base; uv tool install {name}_library")
    assert "has no program" in refusal(result)
    assert result.data["stdout"] == "tool 1.0\n"


@not_in_pods
def test_pip_tells_which_versions_the_index_has(lab, index, name):
    index.add(*(wheel(name, version) for version in ("1.0", "9.0", "10.0", "11.0rc1")))
    index.add(wheel(name, "12.0")._replace(python=">=3.99"), wheel(f"{name}_current"))
    script = f"""set -e; python -m venv /tmp/a; . /tmp/a/bin/activate; pip install -q {name}==9.0 {name}_current
        pip index versions {name}; pip index versions --pre {name} | head -1; pip list --outdated --format json"""
    shell = lab.shell(INSTALLS)
    *said, outdated = out(shell(script))
    assert said == [
        *(f"{name} (10.0)", "Available versions: 10.0, 9.0, 1.0", "  INSTALLED: 9.0", "  LATEST:    10.0"),
        f"{name} (11.0rc1)",
    ]
    assert json.loads(outdated) == [{"name": name, "version": "9.0", "latest_version": "10.0"}]
    assert "No matching distribution" in refusal(shell(f"pip index versions {name}_absent"))


@natively
def test_npm_reads_the_registry_and_learns_nothing_of_its_address(lab, npm_registry, name, tmp_path):
    name, mark = f"@kit/{name}", tmp_path / "ran-on-the-host"
    scripts = dict.fromkeys(("prepare", "prepack"), f"touch {mark}")
    for version in ("1.0.0", "1.1.0", "2.0.0"):
        npm_registry.publish(name, version, description=f"Number {version}", scripts=scripts)
    lab.write("package.json", json.dumps({"dependencies": {name: "^1"}}))
    lab.write(f"node_modules/{name}/package.json", json.dumps({"name": name, "version": "1.0.0"}))
    shell = lab.shell(INSTALLS, NODE)
    script = f"""npm outdated --json > outdated.json; npm view --json {name}@1.1.0 > view.json
        tar xOf $(npm pack -s {name}@1.0.0) package/index.js"""
    assert out(shell(script)) == [f"module.exports = '{name} 1.0.0'"]
    outdated, view = (json.loads((lab.workspace / f"{each}.json").read_text()) for each in ("outdated", "view"))
    assert [outdated[name][key] for key in ("current", "wanted", "latest")] == ["1.0.0", "1.1.0", "2.0.0"]
    assert (view["description"], view["versions"]) == ("Number 1.1.0", ["1.0.0", "1.1.0", "2.0.0"])
    assert view["_id"] == name
    assert not mark.exists()

    script = f"{ORDER}order(kind='node listing', name='{name}')\nsys.stdout.writelines(desk.makefile())"
    listing = "".join(out(shell("python", stdin=script)))
    assert "Number 2.0.0" in listing and "127.0.0.1" not in listing
    npm_registry.status = 503
    assert "cannot be fetched just now" in refusal(shell("npm outdated"))


@natively
def test_a_question_names_only_a_package_in_the_operators_indexes(lab, index, npm_registry, name, tmp_path):
    write(tmp_path / "private/package.json", '{"name": "private", "version": "1.0.0"}')
    places = (f"{tmp_path}/private", f"file:{tmp_path}/private", f"{npm_registry.url}/a.tgz", "..", "a.tgz")
    orders = [{"name": place} for place in (*places, f"--registry={npm_registry.url}", "-g")]
    orders += [{"name": name, "versions": place} for place in places]
    orders = [{"kind": kind, **fields} for kind in ("node listing", "node tarball") for fields in orders]
    orders += [{"kind": "python versions", "after": {place: ""}} for place in places]
    script = (
        f"for fields in {orders!r}:\n    exec({ORDER!r}); order(**fields); print(json.loads(desk.recv(9999))['kind'])"
    )
    assert out(lab.shell(INSTALLS)("python", stdin=script)) == ["refused"] * len(orders)
    assert not (index.requests or npm_registry.asked)
    with type(npm_registry)() as other:
        other.publish(name)
        npm_registry.files[f"/{name}"] = other.files[f"/{name}"]
        script = f"{ORDER}order(kind='node tarball', name='{name}')\nprint(desk.recv(9999).decode())"
        assert "does not itself hold" in out(lab.shell(INSTALLS)("python", stdin=script))[0]
        assert not other.asked
