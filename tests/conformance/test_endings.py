"""What a caller is told of what the end of a call cut off."""

from tests.support.lab import code, ok
from tests.support.marks import cold_only, natively, not_in_pods

SERVER = "subprocess.Popen(['sleep', '60'], start_new_session=True)"


def test_a_process_that_a_function_leaves_is_said_to_be_ended(lab):
    call = lab.callable(f"child = {SERVER}\nif params['stop']: child.kill()")
    assert "It left sleep running, and it was ended" in call({"stop": False}).summary
    assert "left" not in call({"stop": True}).summary


@not_in_pods
@cold_only
def test_so_is_a_scripts_server(lab):
    script = "mkfifo /tmp/up\npython3 -c \"import socket; s = socket.create_server(('', 8000)); open('/tmp/up', 'w'); s.accept()\" &\ncat /tmp/up"
    result = lab.runner.run(lab.skill({"scripts/a.sh": script}))
    assert ok(result)["exit_code"] == 0 and "running, and it was ended" in result.summary


@not_in_pods
def test_too_much_output_keeps_its_start_and_its_end(lab):
    script = "print('first', 'x' * 300_000, 'last')"
    result = lab.runner.run(lab.skill({"scripts/a.py": script, "policy.yaml": "limits: {output: 10KB}"}))
    kept = result.data["stdout"]
    assert code(result) == "output_limit" and kept.startswith("first") and kept.endswith("last\n")
    assert "bytes left out" in kept and len(kept) < 10_000


@natively
def test_so_does_a_value_that_is_too_large(lab):
    result = lab.run("return ['first', 'x' * 3_000_000, 'last']")
    kept = result.data["returned"]
    assert code(result) == "output_limit" and kept.startswith('["first') and kept.endswith('last"]')


@natively
@cold_only
def test_a_script_past_the_limit_changes_no_file_however_it_ends(lab):
    files = {"scripts/a.sh": "echo > new; seq 9000; sleep $1", "policy.yaml": "{write: [new], limits: {output: 10KB}}"}
    name = lab.skill(files)
    for seconds in ("0", "60"):
        result = lab.runner.run(name, {"args": [seconds]})
        assert code(result) == "output_limit" and not (lab.workspace / "new").exists()
