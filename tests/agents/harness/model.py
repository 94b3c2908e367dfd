"""A model that follows a script, in the APIs of Anthropic, OpenAI and Google."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count

from tests.agents.harness.steps import End, Tool


class Model:
    def __init__(self, listener):
        self.url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        self._numbers, self._lock = count(1), threading.Lock()
        self.follow([], None)
        self._server = ThreadingHTTPServer(None, _Handler, bind_and_activate=False)
        self._server.socket.close()
        self._server.socket, self._server.model = listener, self
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()

    def close(self):
        self._server.shutdown()
        self._server.server_close()

    def follow(self, steps, as_tool):
        self.steps_left, self._as_tool = list(steps), as_tool
        self.requests, self.faults, self._results = [], [], {}

    @property
    def results(self):
        """Of each call in turn, as first shown to the model; None until then."""
        return list(self._results.values())

    def answer(self, api, request):
        with self._lock:
            call = f"call_{next(self._numbers)}"
            # Agents also ask for titles and summaries, and offer no tools for those.
            return api.events(call, self._next_step(api, request, call) if api.offers_tools(request) else End("{}"))

    def _next_step(self, api, request, call):
        self.requests.append(request)
        for answered, text in api.results(request):
            if self._results.get(answered, "") is None:
                self._results[answered] = text
        step = self.steps_left.pop(0) if self.steps_left else End()
        try:
            step = step(self.results) if callable(step) else step
            step = step if isinstance(step, End | Tool) else self._as_tool(step)
        except Exception as fault:  # for the test's own thread to raise
            self.faults.append(fault)
            return End()
        if isinstance(step, Tool):
            self._results[call] = None
        return step


def _text(content):
    return content if isinstance(content, str) else "\n".join(part.get("text", "") for part in content)


class _Anthropic:
    @staticmethod
    def offers_tools(request):
        return bool(request.get("tools"))

    @staticmethod
    def results(request):
        parts = [part for each in request["messages"] if isinstance(each["content"], list) for part in each["content"]]
        return [(part["tool_use_id"], _text(part.get("content", ""))) for part in parts if "tool_use_id" in part]

    @staticmethod
    def events(call, step):
        if isinstance(step, Tool):
            block, stop = {"type": "tool_use", "id": call, "name": step.name, "input": {}}, "tool_use"
            delta = {"type": "input_json_delta", "partial_json": json.dumps(step.arguments)}
        else:
            block, stop, delta = {"type": "text", "text": ""}, "end_turn", {"type": "text_delta", "text": step.text}
        usage = {"input_tokens": 1, "output_tokens": 1}
        message = {"id": f"msg_{call}", "type": "message", "role": "assistant", "model": "scripted", "content": []}
        return [
            {"type": "message_start", "message": message | {"usage": usage}},
            {"type": "content_block_start", "index": 0, "content_block": block},
            {"type": "content_block_delta", "index": 0, "delta": delta},
            {"type": "content_block_stop", "index": 0},
            {"type": "message_delta", "delta": {"stop_reason": stop}, "usage": usage},
            {"type": "message_stop"},
        ]


class _OpenAI:
    offers_tools = _Anthropic.offers_tools

    @staticmethod
    def results(request):
        return [(item["call_id"], _text(item["output"])) for item in request["input"] if "output" in item]

    @staticmethod
    def events(call, step):
        if isinstance(step, Tool):
            item = {
                "type": "function_call",
                "call_id": call,
                "name": step.name,
                "arguments": json.dumps(step.arguments),
                **({"namespace": step.namespace} if step.namespace else {}),
            }
        else:
            item = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": step.text}]}
        return [
            {"type": "response.created", "response": {"id": f"resp_{call}"}},
            {"type": "response.output_item.done", "item": item},
            {"type": "response.completed", "response": {"id": f"resp_{call}"}},
        ]


class _Google:
    @staticmethod
    def offers_tools(request):
        return any(tool.get("functionDeclarations") for tool in request.get("tools", []))

    @staticmethod
    def results(request):
        parts = [part for each in request["contents"] for part in each["parts"]]
        answers = [part["functionResponse"] for part in parts if "functionResponse" in part]
        # Gemini CLI puts the tool's name in front of the id.
        return [(each["id"].rpartition("__")[2], "\n".join(map(str, each["response"].values()))) for each in answers]

    @staticmethod
    def events(call, step):
        is_call = isinstance(step, Tool)
        part = {"functionCall": {"id": call, "name": step.name, "args": step.arguments}} if is_call else vars(step)
        return [{"candidates": [{"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}]}]


_STREAMS = {"/v1/messages": _Anthropic, "/v1/responses": _OpenAI, ":streamGenerateContent": _Google}


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        api = next((api for end, api in _STREAMS.items() if self.path.partition("?")[0].endswith(end)), None)
        if not api:
            self.send_error(404)
            return
        events = self.server.model.answer(api, json.loads(body))
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        for event in events:
            name = f"event: {event['type']}\n" if "type" in event else ""
            self.wfile.write(f"{name}data: {json.dumps(event)}\n\n".encode())

    def log_message(self, *_):
        pass
