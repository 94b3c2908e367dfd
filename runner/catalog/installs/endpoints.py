"""Which server a bucket's URL means here. The first install settles it, and it outlasts a removal.

Approvals, secrets and state go by the URL, and anybody can make a bucket of the same name on another server.
"""

import json
from pathlib import Path

from runner.base.failure import Failure
from runner.base.nofollow import replace_file
from runner.base.source_url import SourceUrl

FORMAT = 1


def endpoint_file(url: SourceUrl, root: Path) -> Path:
    return root / f".{url.repository_folder(root).name}.endpoint.json"


def write_endpoint(url: SourceUrl, root: Path, endpoint: str) -> None:
    stored = {"format": FORMAT, "url": url.repository, "endpoint": endpoint}
    replace_file(endpoint_file(url, root), json.dumps(stored).encode())


def require_same_endpoint(url: SourceUrl, root: Path, endpoint: str) -> None:
    file = endpoint_file(url, root)
    if_moved = f"delete {file}: skills from {endpoint} then get the approvals, secrets and state of that URL."
    try:
        if (stored := json.loads(file.read_bytes()))["format"] != FORMAT:
            raise ValueError(f"it is not of format {FORMAT}, so perhaps a newer runner wrote it")
        first = stored["endpoint"]
    except FileNotFoundError:
        return
    except (ValueError, LookupError, TypeError) as cause:
        raise Failure("not_permitted", f"{file} cannot be read: {cause}.", f"Restore it, or {if_moved}") from None
    if first != endpoint:
        error = f"{url.repository} was first installed from {first}, and the AWS settings now name {endpoint}."
        advice = f"Check AWS_PROFILE and AWS_ENDPOINT_URL. If the bucket has moved, {if_moved}"
        raise Failure("conflict", error, advice, fix_by="operator", retryable=False)
