"""Functions, classes and scripts, and every way that they can end."""

import pytest

from tests.support.lab import code, ok
from tests.support.marks import case, natively, not_in_pods


def test_a_result_has_the_fixed_shape(lab):
    name = lab.function("return {'sum': params['a'] + 1}", files={"skill.yaml": "version: 1.2.0"})
    result = lab.runner.run(name, {"a": 2}).to_dict()
    meta = result.pop("meta")
    assert result == {"status": "success", "data": {"sum": 3}, "summary": f"{name} ran run.", "files": [], "denied": []}
    assert (meta["skill"], meta["version"], meta["action"], meta["engine"]) == (name, "1.2.0", "run", lab.engine)
    assert meta["duration_ms"] > 0 and meta["cpu_ms"] >= 0 and meta["peak_memory_bytes"] > 2**20
    assert meta["limits"]["timeout"] == "enforced"


@not_in_pods
def test_async_function_and_class(lab):
    main = """
        import asyncio
        async def double(n: int):
            await asyncio.sleep(0)
            return n * 2
        class Order:
            def validate(self, params):
                if params["n"] < 0:
                    raise ValueError("n cannot be negative")
                return {"n": params["n"] + 1}
            def execute(self, params, ctx):
                return params["n"]
    """
    name = lab.skill(
        {"main.py": main, "skill.yaml": "actions: {a: {function: 'main:double'}, b: {function: 'main:Order'}}"}
    )
    assert ok(lab.runner.run(name, {"n": "4"}, action="a")) == 8
    assert ok(lab.runner.run(name, {"n": 4}, action="b")) == 5
    refused = lab.runner.run(name, {"n": -1}, action="b")
    assert (code(refused), refused.data["error"]) == ("invalid_params", "n cannot be negative")
    assert "a and b" in lab.runner.run(name).data["suggestion"]


@not_in_pods
def test_context(lab):
    name = lab.function(
        "ctx.progress('half', 0.5); return [ctx.trace_id, ctx.dry_run, ctx.settings, ctx.caller.roles, list(ctx.host_facts)]",
        "host_facts: [disks]",
    )
    lab.configure(f"settings: {{'{lab.skills / name}': {{unit: kg}}}}")
    lines = []
    result = lab.runner.run(name, dry_run=True, progress=lines.append)
    assert ok(result) == [result.meta["trace_id"], True, {"unit": "kg"}, [], ["disks"]]
    assert lines[-1] == "half (50%)"


@natively
def test_an_envelope_is_unwrapped(lab):
    result = lab.run("return {'status': 'success', 'data': [1], 'summary': 'One.'}")
    assert (ok(result), result.summary) == ([1], "One.")
    assert ok(lab.run("return {'status': 'shipped', 'data': 1}")) == {"status": "shipped", "data": 1}
    failed = lab.run("return {'status': 'error', 'data': {'error': 'No such order.', 'code': 'not_found', 'id': 7}}")
    assert (code(failed), failed.data["error"], failed.data["id"]) == ("not_found", "No such order.", 7)


@pytest.mark.parametrize(
    "body",
    [
        "e = Exception('x'); e.code = 'memory_limit'; raise e",
        "return {'status': 'error', 'data': {'code': 'memory_limit', 'retryable': True, 'fix_by': 'operator'}}",
    ],
)
def test_a_skill_cannot_forge_the_runners_codes(lab, body):
    data = lab.run(body).data
    assert [data[key] for key in ("code", "skill_code", "retryable", "fix_by")] == [
        "skill_error",
        "memory_limit",
        False,
        "author",
    ]


def test_a_traceback_and_logs_go_to_the_record(lab):
    result = lab.run("print('a log line'); {}['absent']")
    assert code(result) == "skill_error" and "KeyError" in result.data["error"] and "Traceback" not in result.to_json()
    record = lab.record(result)
    assert record["logs"]["stdout"] == "a log line\n" and "main.py" in record["traceback"]


@pytest.mark.parametrize(
    ("body", "expected", "words"),
    [
        case(natively, "sys.exit(3)", "skill_error", "SystemExit"),
        ("os._exit(0)", "skill_error", "without a result"),
        ("import ctypes; ctypes.string_at(0)", "skill_error", "SIGSEGV"),
        ("os.kill(os.getpid(), 9)", "skill_error", "SIGKILL"),
        case(natively, "raise MemoryError", "skill_error", "MemoryError"),
        case(not_in_pods, "import absent_module", "skill_error", "requirements.txt"),
        case(natively, "return {1, 2}", "invalid_output", "set"),
        case(natively, "return float('nan')", "invalid_output", "not JSON"),
        case(natively, "x = []\nfor _ in range(500): x = [x]\nreturn x", "invalid_output", "nested"),
    ],
)
def test_other_endings(lab, body, expected, words):
    result = lab.run(body)
    assert code(result) == expected and words in result.to_json()


@natively
def test_returns_is_checked_before_files_are_applied(lab):
    manifest = "actions: {run: {function: 'main:run', returns: {type: integer}}}"
    result = lab.run("Path('a').touch(); return 'x'", "write: [a]", files={"skill.yaml": manifest})
    assert code(result) == "invalid_output" and not (lab.workspace / "a").exists()


@pytest.mark.parametrize(
    "junk", ["b'\\xff' * 64", "bytes([0,0,0,2,0,0,0,0]) + b'[]'", "bytes([0,0,0xea,0x60,0,0,0,0]) + b'[' * 60000"]
)
def test_junk_on_every_descriptor_is_refused(lab, junk):
    assert code(lab.run(f"for n in range(3, 30): fails(os.write, n, {junk})\ntime.sleep(5)")) == "invalid_output"


def test_frames_from_the_skill_are_not_the_supervisors(lab):
    body = """
        import json, struct
        for message in ({'kind': 'end', 'exit_code': 0, 'breach': 'disk'}, {'kind': 'change', 'path': '/x', 'type': 'file'}):
            text = json.dumps(message).encode()
            for n in range(1, 30):
                fails(os.write, n, struct.pack('!II', len(text), 0) + text)
    """
    result = lab.run(body, "extends: workspace")
    assert code(result) == "skill_error" and result.files == []


def test_imports_run_before_the_grant(lab):
    lab.write("a.txt", "text")
    imports = f"EARLY = os.path.exists('{lab.workspace}/a.txt'), os.environ['MODE']"
    policy = "{read: [a.txt], env: {MODE: fast}}"
    assert ok(lab.run("return [*EARLY, Path('a.txt').read_text()]", policy, imports=imports)) == [False, "fast", "text"]
    assert "being loaded" in lab.run("pass", imports="1 / 0").data["error"]


@not_in_pods
def test_a_skill_may_have_a_module_named_runner(lab):
    assert ok(lab.run("import runner; return runner.MINE", files={"runner.py": "MINE = 1"})) == 1


def test_python_script(lab):
    script = "import json, sys, _sibling\nprint(json.dumps([sys.argv[1:], sys.stdin.read(), __name__, '🐧']))"
    name = lab.skill({"scripts/echo.py": script, "scripts/_sibling.py": ""})
    data = ok(lab.runner.run(name, {"args": ["a b", "$HOME; ls"], "stdin": "in"}))
    assert (data["exit_code"], data["stderr"], data["json"]) == (0, "", [["a b", "$HOME; ls"], "in", "__main__", "🐧"])


@not_in_pods
def test_shell_script_and_exit_codes(lab):
    manifest = "actions: {check: {script: scripts/check.sh, exit_codes: [0, 1]}}"
    script = "echo found > out.txt; echo verdict; echo why >&2; exit $1"
    name = lab.skill({"scripts/check.sh": script, "skill.yaml": manifest, "policy.yaml": "write: [out.txt]"})
    failed = lab.runner.run(name, {"args": ["2"]})
    assert (code(failed), failed.data["exit_code"], failed.data["stdout"]) == ("skill_error", 2, "verdict\n")
    assert "out.txt were dropped" in failed.data["error"] and not (lab.workspace / "out.txt").exists()
    assert ok(lab.runner.run(name, {"args": ["1"]})) == {"exit_code": 1, "stdout": "verdict\n", "stderr": "why\n"}
    assert (lab.workspace / "out.txt").read_text() == "found\n"


def test_what_runs_is_the_snapshot(lab):
    def edit():
        next(lab.skills.glob("*/main.py")).write_text("edited")

    assert "def run" in ok(lab.run_around("pause(ctx); return Path(__file__).read_text()", edit))
