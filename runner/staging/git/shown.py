"""What a sandbox is shown of one repository's index, as plain data."""

from typing import NamedTuple

from runner.staging.stamps import Stamp


class Sight(NamedTuple):
    """What a grant does not say of a view."""

    unreadable: tuple[str, ...]
    mounted: tuple[str, ...]


class Shown(NamedTuple):
    stamp: Stamp | None
    hash_name: str = "sha1"
    meaning: bytes = b""
    checksum: bytes = b""
    stand_in: bytes = b""
    """Unless the host's own will do."""
    has_masks: bool = False
    copied: tuple[tuple[int, str, tuple[int, ...]], ...] = ()
    """The entries whose files are copied: the place, the path, and how Git last saw the file."""
    problem: str = ""
    """Why the runner cannot read it."""
