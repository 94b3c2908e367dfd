"""examples/java/Host.java against `runner serve`."""

import json
import os
import socket
import subprocess

import pytest

from tests.support.lab import REPOSITORY, Lab
from tests.support.programs import required
from tests.support.serving import TOKENS, by_command, configure
from tests.support.tool_skills import ADD

SOURCE = REPOSITORY / "examples/java/Host.java"
STEERING = "\x1b[2J\x07\x9b\r\u202e"
LONG = "\n".join(f'Step {number}: "größe" \\ 🎉' for number in range(4000))
SKILLS = {
    "add": ADD,
    "echo": {"main.py": "def run(value):\n    return {'value': value}"},
    "slow": {
        "main.py": "import time\ndef run():\n    time.sleep(16)  # the server starts to stream at 15 s\n    return 7"
    },
    "guide": {"SKILL.md": f"---\nname: guide\ndescription: {json.dumps(f'a{STEERING}b')}\n---\n\x1b[2J{LONG}".encode()},
    "lost": {
        "main.py": f"""
            class Lost(Exception):
                code, suggestion = "not_found", "Look again."
            def run():
                raise Lost({f"It is gone.{STEERING}!"!r})
            """
    },
}


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with Lab(tmp_path_factory.mktemp("java"), "auto") as lab:
        for name, files in SKILLS.items():
            lab.skill(files, name)
        configure(lab)
        with by_command(lab, "--port", "0") as started:
            yield started


@pytest.fixture(scope="module")
def host(server, tmp_path_factory):
    """Compiled once. Under LANG=C, Java 17 reads and writes ASCII unless it is told otherwise."""
    classes = tmp_path_factory.mktemp("classes")
    subprocess.run([required("javac"), "--release", "17", "-d", classes, SOURCE], check=True)

    def run(*words, url=server.address, token=TOKENS["ann"], stdin="", start=("-cp", classes, "Host"), language="C"):
        environment = {"PATH": os.environ["PATH"], "RUNNER_TOKEN": token, "LANG": language}
        command = [required("java"), *start, url, *words]
        done = subprocess.run(command, input=stdin.encode(), env=environment, capture_output=True, timeout=120)
        done.stdout, done.stderr = done.stdout.decode(), done.stderr.decode()
        assert not set(done.stdout + done.stderr) & set("\x1b\x07\x9b\r\u202e")
        return done

    return run


def output(done):
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


def complaint(done):
    assert (done.returncode, done.stdout) == (1, "") and "Exception" not in done.stderr
    return done.stderr


def test_its_source_runs_and_lists_the_skills_as_tools(host):
    listed = output(host("tools", start=[SOURCE]))
    tools = {tool["name"]: tool for tool in map(json.loads, listed.splitlines())}
    assert tools.keys() >= {*SKILLS, "describe_skill"} and "Step 1" not in listed
    assert tools["add"]["description"].startswith("Adds two") and tools["add"]["inputSchema"]["required"] == ["a", "b"]


def test_it_loads_every_page_of_the_instructions(host):
    assert output(host("instructions", "guide")).startswith(f"\\u001b[2J{LONG}\n")
    assert complaint(host("instructions", "absent")).startswith("unknown_skill: ")


def test_it_calls_as_the_tokens_user(host, server):
    result = json.loads(output(host("call", "add", '{"a": 1, "b": 2}', url=f"{server.address}/")))
    assert result["data"] == {"sum": 3}
    assert server.get(f"/v1/calls/{result['meta']['trace_id']}").json()["caller"]["user"] == "ann"


def test_a_slow_call_is_answered_in_a_stream(host):
    assert json.loads(output(host("call", "slow")))["data"] == 7


@pytest.mark.parametrize("ensure_ascii", [True, False])
def test_values_arrive_and_return_unchanged(host, ensure_ascii):
    text = f'"\\/\b\f\n\t\\u0041 $1 größe 中 🎉 \u2028\x7f{STEERING}' + "long " * 30_000
    value = [text, {"": [], 'a"b': {}}, None, True, False, 2**63 + 1, -0.25, 1e-7, 1.5e300]
    given = "\ufeff" + json.dumps({"value": value}, ensure_ascii=ensure_ascii, indent="\t").replace("\n", "\r\n")
    assert json.loads(output(host("call", "echo", "-", stdin=given)))["data"] == {"value": value}


def test_an_argument_is_never_garbled(host):
    assert '"value": "größe"' in output(host("call", "echo", '{"value": "größe"}', language="C.UTF-8"))
    assert "garbled" in complaint(host("call", "echo", '{"value": "größe"}'))


def test_a_failure_shows_its_code_and_suggestion(host):
    said = complaint(host("call", "lost"))
    assert said.startswith("not_found: ") and "It is gone." in said and said.endswith("\nLook again.\n")
    assert complaint(host("call", "add", '{"a": 1}')).startswith("invalid_params: ")
    assert "absent" in complaint(host("call", "absent"))


def test_bad_input_gets_a_plain_message(host):
    for text in ("", "{", '{"a": 1,}', '{"a": [,1]}', '{"a": 01}', '{"a": 1, "a": 2}', '{"a": "\\x4141"}', "{} {}"):
        assert "not valid JSON" in complaint(host("call", "echo", text)), text
    assert "JSON object" in complaint(host("call", "echo", "[]"))
    assert "Usage" in complaint(host("call"))
    assert "not an address" in complaint(host("tools", url="no address"))


def test_a_wrong_token_and_a_server_that_is_down(host, server):
    assert (
        complaint(host("tools", token="wrong-0123456789abcdef"))
        == "The server does not accept the token in RUNNER_TOKEN.\n"
    )
    assert "Set RUNNER_TOKEN" in complaint(host("tools", token=""))
    assert complaint(host("tools", url=f"{server.address}/elsewhere")).startswith("not_found: ")
    with socket.socket() as ours:
        ours.bind(("127.0.0.1", 0))
        assert "No answer from" in complaint(host("tools", url=f"http://127.0.0.1:{ours.getsockname()[1]}"))
