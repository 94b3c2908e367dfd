"""A registry on the sandbox's own loopback for one run of the real npm. It gets each answer from the host."""

import json
import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler
from socketserver import ThreadingTCPServer
from urllib.parse import unquote

from runner.packages.stand_ins.desk import Refusal, ask


def run_with_a_registry(command: list[str], asked: dict[str, str]) -> int:
    """`asked` has the versions that the command names, by package."""
    refusals: list[Refusal] = []

    def content_at(path: str) -> bytes | None:
        name, _, file = unquote(path).removeprefix("/").partition("/-/")
        if file:
            version = file.removeprefix(f"{os.path.basename(name)}-").removesuffix(".tgz")
            return ask("node tarball", name=name, versions=version)
        versions = asked.get(name, "*")
        listing = json.loads(ask("node listing", name=name, versions="" if versions == "*" else versions))
        if not listing:
            return None
        for version, facts in listing["versions"].items():
            facts["dist"]["tarball"] = f"{url}/{name}/-/{os.path.basename(name)}-{version}.tgz"
        return json.dumps(listing).encode()

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            try:
                status, body = (200, content) if (content := content_at(self.path)) else (404, b"{}")
            except Refusal as refusal:
                status, body = 502, b"{}"  # not 404, which `npm outdated` would pass over
                refusals.append(refusal)
            self.send_response(status)
            self.send_header("Content-Length", str(len(body)))
            self.send_header("Cache-Control", "no-store")
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *_: object) -> None:
            pass

    class Server(ThreadingTCPServer):
        daemon_threads, request_queue_size = True, 64

    with Server(("127.0.0.1", 0), Handler) as server:
        url = f"http://127.0.0.1:{server.server_address[1]}"
        threading.Thread(target=server.serve_forever, daemon=True).start()
        status = subprocess.run(command, env=os.environ | {"npm_config_registry": url}, check=False).returncode
    for said in dict.fromkeys(map(str, refusals)):
        print(f"npm warn {said}", file=sys.stderr)
    return status if status >= 0 else 128 - status
