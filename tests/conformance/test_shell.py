"""A command in a skill's sandbox behaves as under `bash -c`, within the skill's policy."""

import hashlib
import io
import os
import threading

import pytest

from runner.staging.view import SMALL_FILES
from tests.support.lab import code, ok, printed, tree
from tests.support.marks import cold_only, natively, not_in_pods

pytestmark = cold_only


def test_a_command_that_ends_by_itself_succeeds_and_its_changes_are_applied(lab):
    lab.write("old.txt", "b\na\n")
    result = lab.shell()("sort old.txt | tee new.txt; rm old.txt; cat; echo $0 >&2; exit 3", stdin="é\n")
    assert ok(result) == {"exit_code": 3, "stdout": "a\nb\né\n", "stderr": "bash\n", "truncated": False}
    assert tree(lab.workspace) == {"new.txt": b"a\nb\n"}
    assert lab.record(result)["params"]["command"].startswith("sort old.txt")


def test_code_written_for_the_task_imports_the_skills_modules_by_any_of_its_paths(lab):
    shell = lab.shell(files={"core/shapes.py": "SIDES = 3", "scripts/hello.sh": "echo hello"})
    folder = lab.skills / shell.args[0]
    command = f"""
        PYTHONPATH=$SKILL_DIR python3 - <<'EOF' > {lab.workspace}/out.txt
from core.shapes import SIDES
print(SIDES, "$(not run)")
EOF
        bash scripts/hello.sh; sh {folder}/scripts/hello.sh; sh $CLAUDE_SKILL_DIR/scripts/hello.sh
        touch {folder}/new 2>/dev/null || echo read-only; pwd"""
    assert printed(shell(command, cwd=folder)) == "hello\n" * 3 + f"read-only\n{folder}\n"
    assert tree(lab.workspace) == {"out.txt": b"3 $(not run)\n"}


def test_it_reaches_only_what_the_policy_grants(lab):
    lab.write("in/a", "a"), lab.write("in/.env", "secret"), lab.write("other", "secret")
    shell = lab.shell("{read: [in/], write: [out/]}")
    result = shell("cat in/a in/.env other; echo b > out/b; echo c > stray; getent hosts far.example.test")
    assert ok(result)["stdout"] == "a"
    assert tree(lab.workspace).keys() == {"in/a", "in/.env", "other", "out/b"}
    assert [each["code"] for each in result.meta["notices"]][:2] == ["domain_denied", "path_denied"]
    assert {each["target"] for each in result.denied} >= {"stray", "far.example.test"}
    refused = shell("echo c > out/c; echo changed | tee in/a")
    assert code(refused) == "path_denied" and refused.data["stdout"] == "changed\n"
    assert not (lab.workspace / "out/c").exists()


@not_in_pods
def test_a_calls_timeout_can_only_lower_the_policys(lab):
    run, hasty = lab.shell(), lab.shell("limits: {timeout: 0.2s}")
    lowered = run("touch a; sleep 60", session="s", timeout=0.2)
    assert code(lowered) == "timeout" and "0.2 s that this call gave it" in lowered.summary and not tree(lab.workspace)
    assert printed(run("sleep 0.3; echo on", session="s")) == "on\n"
    assert "(limits.timeout)" in hasty("sleep 60", timeout=600).summary
    assert {code(run("true", timeout=bad)) for bad in (0, -1, "1", float("nan"))} == {"invalid_params"}


@not_in_pods
def test_one_that_a_limit_stops_changes_no_file(lab):
    result = lab.shell("{write: [.], limits: {timeout: 2s}}")("echo a | tee a; sleep 60")
    assert code(result) == "timeout" and result.data["stdout"] == "a\n"
    assert not tree(lab.workspace)


def test_bytes_pass_through_as_they_come_and_the_result_keeps_both_ends(lab):
    content, heard = b"start" + os.urandom(3 * 2**20) + b"end", hashlib.sha256()
    shell = lab.shell("limits: {output: 1KB}")
    data = ok(shell("cat", stdin=io.BytesIO(content), output=lambda _, piece: heard.update(piece)))
    assert heard.digest() == hashlib.sha256(content).digest()
    assert data["truncated"] and data["stdout"].startswith("start") and data["stdout"].endswith("end")
    assert len(data["stdout"]) < 1000


@not_in_pods
def test_a_dialogue_and_a_reader_that_has_had_enough(lab):
    reading, writing = os.pipe()

    def hear(_stream, piece):
        if piece != b"name?":
            raise BrokenPipeError
        os.write(writing, b"x\n")

    with open(reading, "rb", buffering=0, closefd=False) as stdin:
        data = ok(lab.shell()('printf "name?"; read name; yes $name', stdin=stdin, output=hear))
    os.close(writing)
    assert data["exit_code"] == 141 and data["stdout"].startswith("name?x\nx\n")


@not_in_pods
def test_a_command_longer_than_the_kernel_takes_as_an_argument(lab):
    text = "0123456789'\"$`\\\n" * 50_000
    assert printed(lab.shell()(f"cat > big <<'END'\n{text}END\nread line; echo $line", stdin="in\n")) == "in\n"
    assert (lab.workspace / "big").read_text() == text


@natively
def test_what_it_leaves_running_is_ended_and_named(lab):
    result = lab.shell()("sleep 600 & kill -TERM $$")
    assert ok(result)["exit_code"] == 143
    assert "sleep" in result.summary and "session" in result.meta["notices"][0]["error"]


@natively
@pytest.mark.parametrize("padding", [0, SMALL_FILES + 1])
def test_a_dry_run_and_a_cancelled_command_change_nothing(lab, padding):
    for number in range(padding):
        lab.write(f"padding/{number}")
    shell, cancel, before = lab.shell(), threading.Event(), tree(lab.workspace)
    assert [each["path"] for each in shell("touch a", dry_run=True).files] == ["a"]
    assert code(shell("touch a; echo; sleep 60", output=lambda *_: cancel.set(), cancel=cancel)) == "cancelled"
    assert tree(lab.workspace) == before


@natively
def test_an_exposed_secret_is_masked_as_it_streams(lab, monkeypatch):
    monkeypatch.setenv("HOST_TOKEN", "s3cret-value")
    lab.configure(f"secrets: {{TOKEN: {{env: HOST_TOKEN, expose: true, skills: [{lab.skills}]}}}}")
    heard = []
    command = "printf ${TOKEN:0:5}; sleep 0.05; printf ${TOKEN:5}"
    result = lab.shell("secrets: [TOKEN]")(command, output=lambda _, piece: heard.append(piece))
    assert b"".join(heard).decode() == printed(result) == "[secret TOKEN]"


def test_a_command_that_looks_in_the_wrong_place_is_told_the_right_one(lab):
    shell = lab.shell(files={"core/shapes.py": "", "scripts/a.py": "", "scripts/b.sh": ""})
    remedy = "programs: [no-such-tool]" if lab.engine == "native" else "needs: {apt: [no-such-tool]}"
    for command, advice in {
        "python3 scripts/a.py": '"$SKILL_DIR"/scripts/a.py',
        "bash ./scripts/b.sh": '"$SKILL_DIR"/scripts/b.sh',
        "python3 -c 'import core.shapes'": 'PYTHONPATH="$SKILL_DIR"',
        "no-such-tool": f"`{remedy}`",
    }.items():
        assert advice in shell(command).meta["notices"][0]["error"]
    assert not shell("python3 scripts/other.py; python3 -c 'import other'").meta.get("notices")
    if lab.engine == "native":
        result = shell("echo '==6==LeakSanitizer has encountered a fatal error.' >&2; exit 1")
        assert "detect_leaks=0" in result.meta["notices"][0]["error"]
