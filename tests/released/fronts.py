"""The ways in that every release has, so that one script can drive any of them."""

import io
import json
import runpy
import subprocess
import sys
from contextlib import contextmanager, redirect_stdout
from unittest.mock import patch

from tests.released.place import ROOT


def command(*words, exit_code=0):
    """What `python -m runner WORDS --json` prints, without the cost of a process."""
    with patch("sys.argv", ["runner", *words, "--json"]), redirect_stdout(io.TextIOWrapper(io.BytesIO())) as output:
        try:
            runpy.run_module("runner", run_name="__main__")
        except SystemExit as ended:
            output.seek(0)
            printed = output.read()
            assert ended.code == exit_code, f"runner {' '.join(words)} exited with {ended.code}: {printed}"
    return json.loads(printed or "null")


@contextmanager
def served():
    """A client of a real `runner serve`."""
    import httpx2

    socket = str(ROOT / "http.sock")
    words = [sys.executable, "-m", "runner", "serve", "--socket", socket, "--user", "remote", "--role", "operator"]
    with subprocess.Popen(words, stderr=subprocess.PIPE, text=True) as server:
        try:
            said = []
            assert any(said.append(line) or "Serving at" in line for line in server.stderr), said
            transport = httpx2.HTTPTransport(uds=socket, verify=False)  # there is no TLS, so load no roots
            with httpx2.Client(base_url="http://localhost", transport=transport, timeout=None) as client:
                yield client
        finally:
            server.terminate()
