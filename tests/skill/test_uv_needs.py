"""What a script's calls of uv ask for is read ahead, and nothing else is."""

import pytest

from runner.review.packages import unlocked
from runner.skill import uv_needs
from runner.skill.folder import Folder
from runner.skill.parse import parse_skill
from tests.support.lab import write


def header(*requirements):
    return f"# /// script\n# dependencies = {list(requirements)}\n# ///\nprint()\n"


FILES = {
    "SKILL.md": "---\nname: s\ndescription: For a test.\n---\n",
    "tools/deep.py": header("deep>=1"),
    "other/deep.py": header("wrong"),
    "tools/direct": "#!/usr/bin/env -S uv run --with shebang\n",
    "tools/private": "#!/usr/bin/env -S uv run --index https://own.test --with private\n",
    "tools/inner.sh": "uv run --with inner x",
    "tools/pins.txt": "# pins\npinned==1 \\\n  --hash=sha256:0\n",
    "app/pyproject.toml": "[project]\ndependencies=['base']\noptional-dependencies={fast=['speed'], no=['wrong']}",
}


def parsed(folder, files):
    for name, content in (FILES | files).items():
        write(folder / name, content)
    return parse_skill(Folder(str(folder)), str(folder))


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ('exec uv run --quiet "$(dirname "$0")/../tools/deep.py" "$@"', ["deep>=1"]),
        (
            'uv -q run \\\n --python 3.11 --with a,"b[x,y]>=1,<2" --with=c python x --with wrong',
            ["a", "b[x,y]>=1,<2", "c"],
        ),
        ('if ! out="$(A=1 uv run -w a x)"; then :; fi', ["a"]),
        ('DEP="a==1"\nMORE=(\n --with b\n)\n"$UV" run --with "$DEP" "${MORE[@]}" --with "$1" x', ["a==1", "b"]),
        ("RUN='uv run --with a'\n$RUN x", ["a"]),
        ("cat x | uvx tool@1.2 --with wrong; uv tool run --from a b", ["tool==1.2", "a"]),
        ('APP="$HERE/../app"\nuv run --project "$APP" --extra fast x', ["base", "speed"]),
        ('cd "$HERE/../app" && uv run x', ["base"]),
        ('uv run --with-requirements "$HERE/../tools/pins.txt" x', ["pinned==1"]),
        ('. "$HERE/../tools/inner.sh"', ["inner"]),
        ('"$HERE/../tools/direct"', ["shebang"]),
        ("uv run python -", []),
        ("uv run --extra-index-url=https://own.test --with private x", []),
        ('uv run -f wheels "$HERE/../tools/deep.py"', []),
        ("export UV_DEFAULT_INDEX=https://own.test\nuvx private", []),
        ('"$HERE/../tools/private"', []),
        ("uv run --index-strategy first-index --with a x --index 1", ["a"]),
        (f"uv run - <<A\n{header('a', '$b')}A\nuv run --script - <<B\n{header('c')}B", ["a", "c"]),
        (f"cat > new.py <<A\n{header('wrong')}A\nuv run python -V", []),
        ('# uv run --with a x\necho "Try: uv run --with a x"\ncat <<EOF\nuv run --with a x\nEOF\nuv pip list', None),
    ],
)
def test_in_a_shell_script(tmp_path, code, expected):
    uv = parsed(tmp_path, {"scripts/wrap.sh": code}).needs.uv
    assert (uv and [text for _, text in uv.listed]) == expected


def test_one_actions_calls_are_no_need_of_another(tmp_path):
    starts = 'import subprocess\nsubprocess.run(["uv", "run", "--with", "a", script])'
    skill = parsed(tmp_path, {"scripts/starts.py": starts, "scripts/plain.py": '"Usage: uv run plain.py"\nprint()'})
    assert skill.for_action("starts").needs.uv.listed == (("a call of uv in scripts/starts.py", "a"),)
    assert skill.for_action("plain").needs.uv is None


def test_the_host_need_not_have_the_program(tmp_path):
    skill = parsed(tmp_path, {"skill.yaml": "needs: {programs: [uv, git]}"})
    assert skill.programs == ("git",) and skill.needs.uv


def test_a_review_says_that_no_lock_has_them(tmp_path):
    skill = parsed(tmp_path, {"scripts/wrap.sh": "uv run --with a x"})
    assert [problem for problem, _ in unlocked(skill)] == ["No lock has a"]


@pytest.mark.parametrize(
    ("code", "files"),
    [
        (" ".join(f"{n}/x.txt" for n in range(100)), {f"{n}/x.txt": "" for n in range(50)}),
        ("A=" + "a" * 1000 + "\nuv run $A $A $A" * 50, {}),
        ("uv run --project app x\n" * 50, {"app/pyproject.toml": "#" * 2000}),
    ],
    ids=["files of one name", "variables", "projects"],
)
def test_the_work_that_a_short_script_causes_is_bounded(tmp_path, monkeypatch, code, files):
    monkeypatch.setattr(uv_needs, "MAX_WORK", 50_000)
    files = files | {"scripts/z.sh": "uvx last"}
    assert parsed(tmp_path, files).needs.uv.listed
    assert not parsed(tmp_path, files | {"scripts/a.sh": code}).for_action("z").needs.uv
