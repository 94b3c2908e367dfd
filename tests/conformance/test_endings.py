"""What a caller is told of what the end of a call cut off."""

import pytest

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


LARGE = "KEPT = b'x' * 60_000_000"


def test_a_large_worker_counts_in_full_and_its_threads_end_with_it(lab):
    """Its memory is still being freed when the call returns."""
    body = """
        import threading
        def write():
            while True:
                os.pwrite(one, number := b"%20d" % time.time_ns(), 0), os.pwrite(two, number, 0), begun.set()
        one, two, begun = os.open("one", os.O_CREAT | os.O_RDWR), os.open("two", os.O_CREAT | os.O_RDWR), threading.Event()
        threading.Thread(target=write, daemon=True).start()
        begun.wait()
    """
    result = lab.run(body, "write: [one, two]", imports=LARGE)
    assert ok(result) is None and result.meta["peak_memory_bytes"] > 60_000_000
    assert int((lab.workspace / "two").read_text()) <= int((lab.workspace / "one").read_text())


def test_a_large_script_keeps_its_exit_code_and_its_helper_sees_the_end_of_its_input(lab):
    script = f"""
        import os, subprocess, sys
        {LARGE}
        reading, writing = os.pipe()
        if sys.argv[1] == "0":
            subprocess.Popen(["sort", "-o", "sorted"], stdin=reading)
            os.write(writing, b"b\\na\\n")
        sys.exit(int(sys.argv[1]))
    """
    name = lab.skill({"scripts/large.py": script, "policy.yaml": "write: [sorted]"})
    assert lab.runner.run(name, {"args": ["3"]}).data["exit_code"] == 3
    assert ok(lab.runner.run(name, {"args": ["0"]})) and (lab.workspace / "sorted").read_text() == "a\nb\n"


@pytest.mark.starts("cold", "warm")  # a fork of a template is not listened to, and stays stopped until its timeout
def test_a_script_that_only_says_it_is_done_is_ended_whole(lab):
    script = f"""
        import os, signal, subprocess, sys
        {LARGE}
        open("before", "w").close()
        if sys.argv[1:]:
            {SERVER}
        os.kill(1, signal.SIGUSR1), os.kill(os.getpid(), signal.SIGSTOP)
        open("after", "w").close()
        sys.exit(3)
    """
    name = lab.skill({"scripts/done.py": script, "policy.yaml": "write: [before, after]"})
    assert lab.runner.run(name, {"args": ["with a child"]}).data["exit_code"] == 3 and not any(lab.workspace.iterdir())
    result = lab.runner.run(name)
    assert ok(result) and result.meta["peak_memory_bytes"] > 60_000_000
    assert [each.name for each in lab.workspace.iterdir()] == ["before"]
