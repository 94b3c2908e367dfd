"""What an install needs of a source."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from runner.base.failure import Failure
from runner.base.source_url import SourceUrl
from runner.base.units import MB

MAX_DOWNLOAD = 512 * MB
MAX_SECONDS = 600
FILE, PROGRAM, LINK, SUBMODULE = "100644", "100755", "120000", "160000"


class Entry(NamedTuple):
    path: str
    mode: str
    object: str
    """What its source finds the content by."""
    size: int

    @property
    def is_link(self) -> bool:
        return self.mode == LINK

    @property
    def is_submodule(self) -> bool:
        return self.mode == SUBMODULE


class Revision(ABC):
    """The files that one ref stands for."""

    pin: str
    """The commit or the digest, which can never mean other files."""
    endpoint: str | None = None
    """The server that it came from, where its URL does not say."""

    @property
    @abstractmethod
    def entries(self) -> list[Entry]:
        """Every file, link and submodule, under names that are not checked yet."""

    @abstractmethod
    def contents(self, entries: Sequence[Entry]) -> Iterator[bytes]: ...

    @property
    def version(self) -> str | None:
        return None

    def home_of(self, path: str) -> str:
        """Where the skill that is installed as `path` lies among the files of its plugin."""
        return path


def unfit(url: SourceUrl, problem: str) -> Failure:
    other = "version of it with @VERSION" if url.is_bucket else "folder of it with #PATH"
    advice = f"Ask its owner to correct it, or choose another {other}."
    return Failure("invalid_skill", f"{url} cannot be installed. {problem}", advice)
