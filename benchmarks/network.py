"""A large download and many small requests: through the gateway, through srt's proxy, and direct"""

import json
import os
import socket
import socketserver
import ssl
import statistics
import subprocess
import sys
import threading
from contextlib import suppress
from pathlib import Path

import trustme

from benchmarks import peers
from benchmarks.bench import MEASURED, PYTHON, Bench, print_table, rounds

MB = 2**20
ROUNDS = rounds(3)
CLIENT = Path(__file__).with_name("network_client.py")
PINNED = "server.bench.test"  # srt has no pins, but its proxy dials `localhost` if that name is allowed
LOADS = {
    "200 MB download": (200 * MB, 1, "close"),
    "200 requests, new connections": (1024, 200, "close"),
    "1,000 requests, kept alive": (1024, 1000, "keep"),
}
MODES = {"HTTP": ("http", False), "HTTPS": ("https", False), "HTTPS, opened": ("https", True)}


class _Server(socketserver.ThreadingTCPServer):
    """Answers `GET /N` with N bytes, and does as little else as it can."""

    daemon_threads = True

    def __init__(self, tls: ssl.SSLContext | None) -> None:
        super().__init__(("127.0.0.1", 0), socketserver.BaseRequestHandler)
        self.port, self._tls, self._zeros = self.server_address[1], tls, memoryview(bytes(MB))
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def finish_request(self, request: socket.socket, _address: object) -> None:
        request.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        with suppress(OSError), self._tls.wrap_socket(request, server_side=True) if self._tls else request as client:
            for line in client.makefile("rb"):
                if line.startswith(b"GET "):
                    size = int(line.split()[1][1:])
                elif line == b"\r\n":
                    client.sendall(b"HTTP/1.1 200 OK\r\nContent-Length: %d\r\n\r\n" % size + self._zeros[:size])
                    for sent in range(MB, size, MB):
                        client.sendall(self._zeros[: size - sent])


class _Routes:
    """Each runs the client, and gives the milliseconds that the client itself measured."""

    def __init__(self, bench: Bench, scheme: str, is_opened: bool) -> None:
        authority, tls = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
        authority.issue_cert(PINNED, "localhost").configure_cert(tls)
        authority.cert_pem.write_to_path(roots := str(bench.folder / "roots.pem"))
        self._scheme, self._server = scheme, _Server(tls if scheme == "https" else None)
        self._workspace = bench.workspace
        self._env = {name: value for name, value in os.environ.items() if not name.lower().endswith("_proxy")}
        self._env |= {"SSL_CERT_FILE": roots, "NODE_EXTRA_CA_CERTS": roots}

        rule = {"host": f"{PINNED}:{self._server.port}"} | ({"methods": ["GET"]} if is_opened else {})
        policy = json.dumps({"domains": [rule], "limits": {"timeout": "5m"}})
        skill = bench.skill("client", {"scripts/client.py": CLIENT.read_text(), "policy.yaml": policy})
        (config := bench.folder / "config.yaml").write_text(json.dumps({"hosts": {PINNED: "127.0.0.1"}}))
        self._runner = [sys.executable, "-c", MEASURED, "--config", config, "exec", skill, "--engine", "native", "--"]

        self._srt = peers.srt(bench, "localhost")
        if is_opened:
            settings = json.loads((file := Path(self._srt[-1])).read_text())
            settings["network"]["tlsTerminate"] = {}
            file.write_text(json.dumps(settings))

    def _run(self, command: list[object], host: str, load: tuple[object, ...]) -> str:
        words = map(str, [*command, f"{self._scheme}://{host}:{self._server.port}", *load])
        done = subprocess.run(list(words), cwd=self._workspace, env=self._env, capture_output=True, text=True)
        if done.returncode:
            raise RuntimeError(done.stderr)
        return done.stdout

    def direct(self, *load: object) -> float:
        return float(self._run([PYTHON, CLIENT], "localhost", load))

    def srt(self, *load: object) -> float:
        return float(self._run([*self._srt, PYTHON, CLIENT], "localhost", load))

    def runner(self, *load: object) -> float:
        return self.runner_with_peak(*load)[0]

    def runner_with_peak(self, *load: object) -> tuple[float, int]:
        answer, *status = self._run(self._runner, PINNED, load).splitlines()
        if (result := json.loads(answer))["status"] != "success":
            raise RuntimeError(result["summary"])
        return result["data"]["json"], next(int(line.split()[1]) for line in status if line.startswith("VmHWM")) // 1024

    def check_srt(self) -> None:
        """Its traffic passes its proxy: the server is out of reach without it, and under a name that it refuses."""
        for prefix, host, sign in ((["env", "-u", "HTTP_PROXY"], "localhost", "refused"), ([], "127.0.0.1", "403")):
            try:
                self._run([*self._srt, "--", *prefix, PYTHON, CLIENT], host, (1, 1, "close"))
            except RuntimeError as error:
                if sign not in str(error):
                    raise
            else:
                raise RuntimeError("the client got past srt's proxy")


def run(bench: Bench) -> None:
    modes = {mode: _Routes(Bench(bench.folder / str(n)), *MODES[mode]) for n, mode in enumerate(MODES)}
    for routes in modes.values():
        routes.check_srt()
        routes.runner(1, 1, "close")  # fills the runner's cache
    headings = ["", "over", "direct, ms", "runner, ms", "srt, ms", "runner ÷ srt"]
    rows = []
    for title, load in LOADS.items():
        for mode, routes in modes.items():
            turns = [(routes.direct(*load), routes.runner(*load), routes.srt(*load)) for _ in range(ROUNDS)]
            direct, runner, srt = map(statistics.median, zip(*turns, strict=True))
            rows.append((title, mode, f"{direct:,.0f}", f"{runner:,.0f}", f"{srt:,.0f}", f"{runner / srt:.2f}"))
    print_table(headings, rows)
    peaks = ((mode, *(each.runner_with_peak(n * MB, 1, "close")[1] for n in (50, 500))) for mode, each in modes.items())
    print_table(["the runner's peak, MB", "50 MB download", "500 MB download"], peaks)
