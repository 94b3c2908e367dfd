"""Real repositories, written as objects so that they can hold what no checkout could, and a server for them."""

import base64
import hashlib
import os
import subprocess
import threading
import zlib
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

from tests.support.lab import write


class Special(NamedTuple):
    mode: str
    content: str


def link(target):
    return Special("120000", target)


def skill(name, files=None):
    return {"SKILL.md": f"---\nname: {name}\ndescription: For a test.\n---\n", **(files or {})}


def answering(name, expression, files=None):
    return skill(name, {"main.py": f"import os\ndef run(ctx):\n    return {expression}\n", **(files or {})})


class Origin:
    def __init__(self, folder):
        self.folder, self.url, self._last = folder, folder.as_uri(), None
        folder.mkdir(parents=True)
        self.git("init", "--quiet", "--bare", "--template=", "--object-format=sha1", "--initial-branch=main")

    def git(self, *words, given=b""):
        who = ["-c", "user.name=Test", "-c", "user.email=test@example.test"]
        done = subprocess.run(["git", *who, *words], cwd=self.folder, input=given, capture_output=True, check=True)
        return done.stdout.decode().strip()

    def commit(self, tree, branch="main"):
        """A tree is a dict, or a list of pairs if a name repeats."""
        parent = ["-p", self._last] if self._last else []
        self._last = self.git("commit-tree", *parent, "-m", "Change", self.store(tree).content)
        self.git("update-ref", f"refs/heads/{branch}", self._last)
        return self._last

    def store(self, item):
        if isinstance(item, dict | list):
            pairs = [(name, self.store(each)) for name, each in (item.items() if isinstance(item, dict) else item)]
            pairs.sort(key=lambda pair: pair[0] + "/" * (pair[1].mode == "40000"))
            raw = b"".join(os.fsencode(f"{mode} {name}\0") + bytes.fromhex(digest) for name, (mode, digest) in pairs)
            return Special("40000", self._loose("tree", raw))
        mode, content = item if isinstance(item, Special) else ("100644", item)
        if mode == "160000":
            return item
        content = content.encode() if isinstance(content, str) else content
        return Special(mode, self._loose("blob", content))

    def _loose(self, kind, content):
        whole = f"{kind} {len(content)}\0".encode() + content
        digest = hashlib.sha1(whole).hexdigest()
        write(self.folder / "objects" / digest[:2] / digest[2:], zlib.compress(whole))
        return digest


@contextmanager
def serving(folder, login=None, redirect_to=None):
    """Git's own HTTP back end on loopback. Gives its URL, and the Authorization headers that it was sent."""
    seen = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            seen.append(self.headers["Authorization"])
            if redirect_to:
                return self.answer(302, [("Location", redirect_to + self.path)])
            if login and seen[-1] != f"Basic {base64.b64encode(login.encode()).decode()}":
                return self.answer(401, [("WWW-Authenticate", 'Basic realm="test"')])
            path, _, query = self.path.partition("?")
            request = {"PATH_INFO": path, "QUERY_STRING": query, "REQUEST_METHOD": self.command}
            request |= {"CONTENT_TYPE": self.headers["Content-Type"], "GIT_PROTOCOL": self.headers["Git-Protocol"]}
            request |= {"GIT_PROJECT_ROOT": str(folder), "GIT_HTTP_EXPORT_ALL": "1"}
            environment = os.environ | {key: value for key, value in request.items() if value}
            body = self.rfile.read(int(self.headers["Content-Length"] or 0))
            done = subprocess.run(["git", "http-backend"], input=body, env=environment, capture_output=True)
            head, _, body = done.stdout.partition(b"\r\n\r\n")
            headers = dict(row.split(": ", 1) for row in head.decode().split("\r\n"))
            return self.answer(int(headers.pop("Status", "200")[:3]), headers.items(), body)

        do_POST = do_GET

        def answer(self, status, headers, body=b""):
            self.send_response(status)
            for header in (*headers, ("Content-Length", len(body))):
                self.send_header(*header)
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}", seen
        finally:
            server.shutdown()
