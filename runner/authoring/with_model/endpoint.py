"""A model behind an OpenAI-compatible endpoint. Whatever it answers is untrusted."""

import asyncio
import json
import os
import re
import time
from contextlib import suppress
from ipaddress import ip_address
from typing import Any, NamedTuple

import httpx2

from runner.base.failure import Failure
from runner.base.jsontext import parse_json, well_formed
from runner.base.units import MB, size_text
from runner.base.words import clipped

SECONDS = 300
"""For one answer. There is no limit in tokens, since servers do not agree on its field."""
CONNECT_SECONDS = 15
MAX_BYTES = 1 * MB
RETRIES, LONGEST_WAIT = 2, 30
_SHORTEST_KEY = 8
"""A shorter one is a stand-in such as `ollama`, and to mask that would spoil answers."""
_TOO_LONG = re.compile(r"context[ _](length|size|window)|maximum model length|too (long|many tokens)", re.IGNORECASE)
_DISPENSABLE = ("temperature", "response_format", "tool_choice")
"""Some models or servers refuse these, and a question stands without them."""
_CHECK_THE_URL = "Check OPENAI_BASE_URL, which usually ends in /v1."
_TRY_AGAIN = "Try again, or with another model."


class Outage(Failure):
    """Any other question would fail too."""


class CallsCutOff(Failure):
    """They cannot be judged, but show that the model can call."""


class Call(NamedTuple):
    id: str
    name: str
    arguments: str


class Reply(NamedTuple):
    text: str
    calls: list[Call]
    message: dict[str, Any]
    """For the next turn. Some servers want their reasoning or its signature back."""


class Model:
    def __init__(self, name: str) -> None:
        """Raises Failure. It dials nothing yet."""
        if not (name.strip() and name.isprintable() and len(name) <= 200):
            raise Failure("invalid_params", f"{clipped(name)!a} is not a model's name.", "Use the endpoint's for it.")
        self.name, self._url = name, _url_in(os.environ.get("OPENAI_BASE_URL", "").strip())
        self._key = os.environ.get("OPENAI_API_KEY", "").strip()
        if not re.fullmatch(r"[!-~]*", self._key):
            raise Failure("invalid_params", "OPENAI_API_KEY holds a character that no key has.", "Set it again.")
        self._place = f"The endpoint at {self._url.scheme}://{self._url.netloc.decode()}"
        self._refused_fields: set[str] = set()
        self._outage: Outage | None = None

    def ask(self, messages: list[dict[str, Any]], **fields: Any) -> Reply:
        """Raises Failure unless the answer is whole. After an Outage, it raises that again without dialling."""
        if self._outage:
            raise self._outage
        try:
            question = {"model": self.name, "messages": messages, "temperature": 0, **fields}
            return _reply_in(self._answer(well_formed(question)))
        except Outage as outage:
            self._outage = outage
            raise

    def require_tool_calls(self) -> None:
        """Raises Outage if it calls no tool even when told to. A server may drop the tools and not say so."""
        ping = {"name": "ping", "description": "Pings.", "parameters": {"type": "object", "properties": {}}}
        order, cause = [{"role": "user", "content": "Call the tool ping."}], ""
        try:
            if self.ask(order, tools=[{"type": "function", "function": ping}], tool_choice="required").calls:
                return
        except CallsCutOff:
            return
        except Failure as failure:
            if failure.code not in ("output_limit", "invalid_output") or isinstance(failure, Outage):
                raise
            cause = f" {failure.error}"
        error = f"{self._place} gives no tool calls with the model {self.name}, even when told to.{cause}"
        remedy = "Use a model whose chat template has tools, and switch tool calls on in its server."
        self._outage = Outage("service_unavailable", error, remedy, fix_by="operator", retryable=False)
        raise self._outage

    def masked(self, value: Any) -> Any:
        """Without the key, which an endpoint may echo."""
        if isinstance(value, dict):
            return {self.masked(key): self.masked(item) for key, item in value.items()}
        if isinstance(value, list):
            return list(map(self.masked, value))
        is_maskable = isinstance(value, str) and len(self._key) >= _SHORTEST_KEY
        return value.replace(self._key, "[key]") if is_maskable else value

    def _answer(self, question: dict[str, Any], retries: int = RETRIES) -> Any:
        question = {key: value for key, value in question.items() if key not in self._refused_fields}
        response, content = self._exchange(question)
        status, answer = response.status_code, content.decode(errors="replace")
        with suppress(ValueError):
            answer = parse_json(content)
        answer = self.masked(answer)
        if response.is_success and isinstance(answer, dict) and not answer.get("error"):
            return answer
        said = _complaint_in(answer)
        if status in (400, 422) and (named := {key for key in _DISPENSABLE if key in question and key in said}):
            self._refused_fields |= named
            return self._answer(question, retries)
        asked = response.headers.get("Retry-After", "2")
        if status in (429, 502, 503) and retries and asked.isdecimal() and float(asked) <= LONGEST_WAIT:
            time.sleep(float(asked))
            return self._answer(question, retries - 1)
        raise self._refusal(response, said, isinstance(answer, dict))

    def _refusal(self, response: httpx2.Response, said: str, is_json: bool) -> Failure:
        status = response.status_code
        quote = f" It said: {clipped(said, 300)}" if said else ""
        if status in (401, 403):  # its words may hold a part of the key
            error = "refused the key" if self._key else "wants a key"
            return Outage("not_permitted", f"{self._place} {error} ({status}).", "Check OPENAI_API_KEY.")
        if 300 <= status < 400:
            error = f"{self._place} redirects ({status}), which is not followed, so that the key stays there."
            return Outage("not_found", error, "Set OPENAI_BASE_URL to the final address.", fix_by="operator")
        if status == 404:
            error = f"{self._place} has no such path, or no model '{self.name}' (404).{quote}"
            return Outage("not_found", error, f"Check the model's name. {_CHECK_THE_URL}", fix_by="operator")
        if status in (429, 502, 503):
            error = "is over its rate or quota" if status == 429 else "is not available"
            return Outage("service_unavailable", f"{self._place} {error} ({status}).{quote}", "Try again later.")
        if status == 413 or _TOO_LONG.search(said):
            error = f"The question is too long for the model's context.{quote}"
            return Failure("invalid_params", error, "Give the model more context. For route-test, lower --max-tools.")
        if response.is_success and not is_json:
            return Outage("invalid_output", f"{self._place} did not answer with a JSON object.{quote}", _CHECK_THE_URL)
        return Failure("service_unavailable", f"{self._place} gave an error ({status}).{quote}", "See its log.")

    def _exchange(self, question: dict[str, Any]) -> tuple[httpx2.Response, bytes]:
        try:  # the client's own timeouts start again with every byte
            return asyncio.run(asyncio.wait_for(self._post(question), SECONDS))
        except TimeoutError:
            error = f"{self._place} gave no whole answer within {SECONDS} s."
            raise Outage("timeout", error, _TRY_AGAIN, fix_by="operator") from None
        except httpx2.ConnectTimeout:  # as when a server of plain HTTP waits for the end of a TLS greeting
            error = f"{self._place} took no connection within {CONNECT_SECONDS} s."
            remedy = "Check the host and port in OPENAI_BASE_URL, and whether it starts with http or https."
            raise Outage("service_unavailable", error, remedy) from None
        except (httpx2.HTTPError, httpx2.InvalidURL, OSError, ValueError, ImportError) as cause:  # also of a proxy
            error = f"{self._place} cannot be reached: {clipped(self.masked(str(cause))) or type(cause).__name__}"
            raise Outage("service_unavailable", error, f"See that it runs. {_CHECK_THE_URL}") from None

    async def _post(self, question: dict[str, Any]) -> tuple[httpx2.Response, bytes]:
        headers = {"Accept-Encoding": "identity"} | ({"Authorization": f"Bearer {self._key}"} if self._key else {})
        # A proxy would read the key, and has another loopback.
        direct = httpx2.AsyncHTTPTransport() if _is_this_machine(self._url.host) else None
        timeout = httpx2.Timeout(None, connect=CONNECT_SECONDS)
        async with (
            httpx2.AsyncClient(timeout=timeout, follow_redirects=False, transport=direct) as client,
            client.stream("POST", self._url, json=question, headers=headers) as response,
        ):
            content = bytearray()
            async for piece in response.aiter_raw():
                if len(content := content + piece) > MAX_BYTES:
                    raise Failure("output_limit", f"The answer is larger than {size_text(MAX_BYTES)}.", _TRY_AGAIN)
            return response, bytes(content)


def _is_this_machine(host: str) -> bool:
    """Servers print 0.0.0.0 as their address, and people copy that."""
    with suppress(ValueError):
        return ip_address(host).is_loopback or ip_address(host).is_unspecified
    return host.rstrip(".").rpartition(".")[2] == "localhost"


def _url_in(base: str) -> httpx2.URL:
    """No message quotes it, since it may hold a secret."""
    remedy = "Set OPENAI_BASE_URL to an OpenAI-compatible one, such as http://localhost:11434/v1."
    if not base:
        raise Failure("invalid_params", "No endpoint is named for the model, and there is no default.", remedy)
    with suppress(httpx2.InvalidURL, ValueError):
        if (url := httpx2.URL(base)).userinfo:
            raise Failure("invalid_params", "OPENAI_BASE_URL holds a login.", "Put the key in OPENAI_API_KEY instead.")
        if url.scheme in ("http", "https") and url.host and 0 <= (url.port or 0) < 2**16:
            return url.copy_with(path=url.path.rstrip("/").removesuffix("/chat/completions") + "/chat/completions")
    raise Failure("invalid_params", "OPENAI_BASE_URL is not an http or https address.", remedy)


def _complaint_in(answer: Any) -> str:
    """Servers put it in different places."""
    for key in ("error", "message", "detail"):
        answer = answer.get(key) or answer if isinstance(answer, dict) else answer
    return " ".join(str(answer).split())


def _reply_in(answer: dict[str, Any]) -> Reply:
    try:
        ending, message = answer["choices"][0].get("finish_reason"), answer["choices"][0]["message"]
        text, refusal = _text_in(message.get("content") or ""), message.get("refusal")
        asked = [_in_the_usual_form(each, number) for number, each in enumerate(message.get("tool_calls") or ())]
        calls = [Call(each["id"], each["function"]["name"], each["function"]["arguments"]) for each in asked]
    except (LookupError, TypeError, AttributeError):
        raise Failure("invalid_output", "The endpoint's answer is not a chat completion.", _CHECK_THE_URL) from None
    if ending == "length":
        remedy = "Give the model more context or a longer answer, in its server's settings."
        kind = CallsCutOff if calls else Failure
        raise kind("output_limit", "The model's answer was cut off at its limit of tokens.", remedy)
    if ending in ("abort", "error"):
        raise Failure("service_unavailable", "The endpoint broke the model's answer off.", _TRY_AGAIN)
    if refusal or ending == "content_filter":
        raise Failure("invalid_output", f"The model refused: {clipped(str(refusal or 'a content filter'))}", _TRY_AGAIN)
    if not (text or calls):
        raise Failure("invalid_output", "The model's answer is empty.", _TRY_AGAIN)
    return Reply(text, calls, message | {"role": "assistant", "content": text, "tool_calls": asked})


def _text_in(content: Any) -> str:
    """Without the model's thoughts, whose opening tag may have been part of the prompt."""
    if isinstance(content, list):
        content = "".join(part["text"] for part in content if part.get("type") == "text")
    return re.sub(r"\A(?!\s*[{`]).*?</think(ing)?>", "", content, flags=re.DOTALL).strip()


def _in_the_usual_form(call: dict[str, Any], number: int) -> dict[str, Any]:
    """A server may give a call in a form that it would not take back."""
    name, given = call["function"]["name"].strip(), call["function"].get("arguments")
    arguments = given.strip() if isinstance(given, str) else json.dumps(given)
    function = {"name": name, "arguments": "{}" if arguments in ("", "null") else arguments}
    return call | {"id": str(call.get("id") or f"call{number:05}"), "type": "function", "function": function}
