"""The texts in the host config that have a grammar. Each function raises ValueError.

Names of images and registries go into the daemon's URLs, so only their own grammar passes.
"""

import re

_REGISTRY = r"[A-Za-z0-9]+([.-]+[A-Za-z0-9]+)*(:[0-9]{1,5})?"
_PART = r"[a-z0-9]+(([._]|__|-+)[a-z0-9]+)*"
_HOST = r"[a-z0-9._-]+|\[[0-9a-f:.]+\]"


def image_name(text: str) -> str:
    pattern = rf"(?a)({_REGISTRY}/)?{_PART}(/{_PART})*(:\w[\w.-]{{0,127}})?(@sha256:[0-9a-f]{{64}})?"
    return _fitting(text, pattern, "should be an image's name, such as python:3.12-slim")


def registry_name(text: str) -> str:
    """Docker takes a first part with no dot or port for an account on its own hub, which is rarely what was meant."""
    host = text.partition("/")[0]
    if not (re.fullmatch(rf"{_REGISTRY}(/{_PART})*/?", text) and (host == "localhost" or set(host) & set(".:"))):
        raise ValueError("should be a registry's host and perhaps a path, such as registry.example.test/team")
    return text.rstrip("/")


def redis_url(text: str) -> str:
    """The client would take a mistyped database for number 0. No message shows the URL, which may hold a password."""
    server = rf"rediss?://([^/?#@\s]*@)?(?i:{_HOST})(:[0-9]{{1,5}})?(/[0-9]*)?"
    if not re.fullmatch(rf"({server}|unix://([^/?#@\s]*@)?/[^?#]+)(\?\w+=[^#\s]*)?", text):
        forms = "redis://[USER:PASSWORD@]HOST[:PORT][/NUMBER], the same with rediss://, or unix:///PATH"
        raise ValueError(f"should be {forms}. In a password, write / ? # @ as %2F %3F %23 %40")
    return text


def url_variable(text: str) -> str:
    return _fitting(text, r"[A-Za-z_][A-Za-z0-9_]*", "should be the name of a variable. A URL goes under `url`")


def object_name(text: str) -> str:
    advice = "should be a name as Kubernetes has them: lower-case letters, digits, - and ."
    return _fitting(text, r"[a-z0-9]([a-z0-9.-]{0,251}[a-z0-9])?", advice)


def token_digest(text: str) -> str:
    return _fitting(text.lower(), "[0-9a-f]{64}", "give the token's SHA-256 digest, as 64 hexadecimal digits")


def server_name(text: str) -> str:
    return _fitting(text.lower(), _HOST, "give a host's name, without a scheme, a port or a wildcard")


def origin(text: str) -> str:
    advice = "give an origin such as https://app.example.test, with no path"
    return _fitting(text.lower(), rf"https?://({_HOST})(:\d+)?", advice)


def _fitting(text: str, pattern: str, advice: str) -> str:
    if not re.fullmatch(pattern, text):
        raise ValueError(advice)
    return text
