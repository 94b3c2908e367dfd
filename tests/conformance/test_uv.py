"""A script that wraps uv works with no network."""

import os

from tests.support.index import wheel
from tests.support.lab import code, ok, write
from tests.support.marks import cold_only, not_in_pods

WRAPPER = """\
set -e
command -v uv >/dev/null
[ -z "$1" ] || exec uv run --with "$@" python -c pass
uv run --quiet "$CLAUDE_PLUGIN_ROOT/tools/report.py" "two words"
echo "import {b}; print({b}.VERSION)" | uv run --no-project --with '{b}<2' -
uvx --from {c} greet
uv run --project "$(dirname "$0")/../../.." own
"""
PYPROJECT = "[project]\nname='kit'\ndependencies=['{d}']\nscripts={{own='kit:main'}}\n[build-system]"


@cold_only
@not_in_pods
def test_headers_options_tools_and_projects(lab, index):
    names = {key: f"pkg{os.urandom(5).hex()}" for key in "abcd"}
    a, b, c, d = names.values()
    greeter = wheel(c, files={f"{c}.py": "def main(): print('hi')"}, scripts={"greet": f"{c}:main"})
    index.add(wheel(a), wheel(b, "1.0"), wheel(b, "2.0"), greeter, wheel(d))
    for name, content in {
        ".claude-plugin/plugin.json": "{{}}",
        "pyproject.toml": PYPROJECT,
        "src/kit.py": "import {d}\ndef main(): print('own')",
        "tools/report.py": "# /// script\n# dependencies = ['{a}']\n# ///\nimport sys, {a}\nprint(sys.argv[1:])",
        "skills/wraps/SKILL.md": "---\nname: wraps\ndescription: For a test.\n---\n",
        "skills/wraps/scripts/wrap.sh": WRAPPER,
    }.items():
        write(lab.skills / "kit" / name, content.format(**names))
    assert ok(lab.runner.run("wraps"))["stdout"] == "['two words']\n1.0\nhi\nown\n"

    other_version = lab.runner.run("wraps", {"args": [f"{b}==2.0"]})
    assert code(other_version) == "skill_error" and f"{b}==2.0 was not installed" in other_version.data["error"]
    elsewhere = lab.runner.run("wraps", {"args": ["private", "-i", "https://own.test"]})
    assert "cannot choose where packages come from (--index-url)" in elsewhere.data["error"]


@cold_only
@not_in_pods
def test_a_script_at_the_root_gets_what_the_skills_image_lacks(lab, index):
    index.add(wheel(package := f"pkg{os.urandom(5).hex()}"))
    script = f"# /// script\n# dependencies = ['{package}']\n# ///\nimport {package}\nprint('root')"
    name = lab.skill({"scripts/main.sh": "echo main", "more.py": script})
    assert ok(lab.runner.run(name))["stdout"] == "main\n"
    assert ok(lab.runner.run(name, action="more"))["stdout"] == "root\n"
