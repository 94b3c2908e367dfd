"""Servers on loopback, for the gateway to dial."""

import gzip
import json
import socket
import socketserver
import ssl
import threading
from contextlib import ExitStack, suppress
from http.server import SimpleHTTPRequestHandler

import trustme

from tests.support.lab import write

HOSTS = ("api.example.test", "other.example.test", "a.b.cdn.example.test")


class _Server(socketserver.ThreadingTCPServer):
    daemon_threads, request_queue_size, tls = True, 256, None

    def finish_request(self, request, address):
        self.connections += 1
        with suppress(OSError):
            request.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            with self.tls.wrap_socket(request, server_side=True) if self.tls else request as connection:
                super().finish_request(connection, address)


class _Web(SimpleHTTPRequestHandler):
    """Answers with the request's headers, unless the path names a file or a trick."""

    protocol_version = "HTTP/1.1"

    def __init__(self, request, address, server):
        super().__init__(request, address, server, directory=server.files)

    def do_GET(self):
        body = b"" if self.path == "/unread" else self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.requests.append({"line": f"{self.command} {self.path}", "headers": self.headers, "body": body})
        _, trick, rest = (self.path + "/").split("/", 2)
        if trick == "files":
            return super().do_GET()
        content = json.dumps({"host": self.headers["Host"], "authorization": self.headers["Authorization"]}).encode()
        content = {"gzip": gzip.compress(content), "back": body}.get(trick, content)
        self.send_response(302 if trick == "redirect" else 200)
        extra = {"redirect": {"Location": f"http://{rest}"}, "gzip": {"Content-Encoding": "gzip"}}.get(trick, {})
        for name, value in {"Content-Length": len(content), "X-Echo": self.headers["Authorization"], **extra}.items():
            self.send_header(name, value)
        self.end_headers()
        for piece in [bytes([byte]) for byte in content] if trick == "drip" else [content]:
            self.wfile.write(b"" if self.command == "HEAD" else piece)
            threading.Event().wait(0.002 if trick == "drip" else 0)
        return None

    do_HEAD = do_POST = do_DELETE = do_GET

    def log_message(self, *_):
        pass


class Servers(ExitStack):
    def __init__(self, folder):
        super().__init__()
        self.folder, self.authority, self.requests = folder, trustme.CA(), []
        self.roots = write(folder / "roots.pem", self.authority.cert_pem.bytes())
        self.http, self.https = self.web(), self.web(self.authority)

    def web(self, authority=None, names=HOSTS):
        server = self.start(_Web)
        if authority:
            server.tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
            authority.issue_cert(*names).configure_cert(server.tls)
        return server

    def raw(self, talk):
        """`talk` is given each connection."""
        return self.start(lambda connection, *_: talk(connection))

    def start(self, handler):
        server = self.enter_context(_Server(("127.0.0.1", 0), handler))
        server.port, server.connections = server.server_address[1], 0
        server.requests, server.files = self.requests, str(self.folder)
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        self.callback(server.shutdown)
        return server

    def lines(self):
        return [request["line"] for request in self.requests]


def echo(connection):
    while data := connection.recv(2**16):
        connection.sendall(data)
