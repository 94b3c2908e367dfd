"""An OpenAI-compatible endpoint on loopback, which answers as a test tells it to."""

import json
from http.server import BaseHTTPRequestHandler

KEY = "sk-made-up-0123456789"


def says(content, ending="stop", **more):
    content = json.dumps(content) if isinstance(content, dict) else content
    return {"choices": [{"finish_reason": ending, "message": {"role": "assistant", "content": content, **more}}]}


def calls(*pairs, ending="tool_calls"):
    """Each pair is a tool's name and its arguments, which stay as they are if they are text."""
    functions = [{"name": name, "arguments": it if isinstance(it, str) else json.dumps(it)} for name, it in pairs]
    return says(None, ending, tool_calls=[{"id": f"c{n}", "function": each} for n, each in enumerate(functions)])


class ScriptedModel:
    """An answer is a body, a tuple of status, body and headers, or a function that is given the handler."""

    def __init__(self, servers):
        self.answers, self.questions, self.heads = [], [], []
        scripted = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                scripted.questions.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
                scripted.heads.append((self.path, self.headers["Authorization"]))
                if callable(answer := scripted.answers.pop(0)):
                    return answer(self)
                status, body, headers = answer if isinstance(answer, tuple) else (200, answer, {})
                content = body if isinstance(body, bytes) else json.dumps(body).encode()
                self.send_response(status)
                for name, value in {"Content-Length": len(content), **headers}.items():
                    self.send_header(name, value)
                self.end_headers()
                return self.wfile.write(content)

            def log_message(self, *_):
                pass

        self.server = servers.start(Handler)
        self.url = f"http://127.0.0.1:{self.server.port}/v1"

    def will(self, *answers):
        self.answers[:] = answers
