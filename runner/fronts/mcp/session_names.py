"""Sessions for clients that the server cannot tell apart. Each name is made here, so that no two choose the same."""

import hmac
import secrets

from runner.base.failure import Failure
from runner.call.request import Caller

_KEY = secrets.token_bytes(32)


def issued_only(asked: str | None, _: Caller) -> str | None:
    """Raises Failure, with a new name."""
    if not asked or hmac.compare_digest(asked.encode(errors="replace"), _signed(asked.partition(".")[0][:64]).encode()):
        return asked or None
    name = _signed(secrets.token_hex(8))
    error = "This server names each session itself, and that is not one of its names. Nothing was run."
    remedy = f"Call again with the session {name}, which starts empty, and keep to that name."
    raise Failure("invalid_params", error, remedy, details={"session": name})


def _signed(start: str) -> str:
    start = start.encode("ascii", "replace").decode()
    return f"{start}.{hmac.digest(_KEY, start.encode(), 'sha256').hex()[:8]}"
