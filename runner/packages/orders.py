"""What a stand-in may ask of the host. Any process in the sandbox can send one, so none is trusted."""

from typing import Annotated, Literal

from pydantic import BaseModel, Field, TypeAdapter

from runner.packages.requirements import MAX_LINE, MAX_REQUIREMENTS

Text = Annotated[str, Field(max_length=MAX_LINE)]
Texts = Annotated[list[Text], Field(max_length=MAX_REQUIREMENTS)]


class ForPackages(BaseModel):
    python: str = Field(pattern=r"^3\.[0-9]{2}\.[0-9]{1,3}$")
    processor: Literal["x86_64", "aarch64"]
    glibc: str = Field(pattern=r"^(2\.[0-9]{1,3})?$")


class ForPython(ForPackages):
    kind: Literal["python"]
    files: list[tuple[Text, str]] = Field(min_length=1, max_length=50)
    """The command's own requirements, and then the files that these may include."""
    optional: Texts = []
    """Wanted too, if installs are allowed."""
    present: dict[Text, tuple[Text, Texts]] = Field(max_length=MAX_REQUIREMENTS)
    """Each package's version, and what it requires."""
    switches: set[Literal["--upgrade", "--reinstall", "--no-deps", "--pre", "--itself"]] = set()
    """The last asks for the real pip or uv, where their stand-ins would count as installed."""


class ForNode(ForPackages):
    kind: Literal["node"]
    package: str
    lock: str | None = None
    lacking: Texts


class AboutPython(ForPackages):
    kind: Literal["python versions"]
    after: dict[Annotated[str, Field(pattern=r"^[a-z0-9][a-z0-9-]{0,199}$")], Text] = Field(max_length=MAX_REQUIREMENTS)
    """For each package, the version after which to list, or nothing for all."""
    with_prereleases: bool = False


class AboutNode(BaseModel):
    kind: Literal["node listing", "node tarball"]
    name: Text
    versions: Text = ""
    """A range or a tag. A listing describes these, and the latest."""


class ForLeave(BaseModel):
    """Only asks whether the host would answer a question."""

    kind: Literal["leave"]


class ForSystem(BaseModel):
    kind: Literal["system"]
    names: list[Annotated[str, Field(pattern=r"^[a-z0-9][a-z0-9+.-]{0,99}$")]] = Field(max_length=200)


Question = AboutPython | AboutNode | ForLeave
Order = ForPython | ForNode | ForSystem | Question
ORDER: TypeAdapter[Order] = TypeAdapter(Annotated[Order, Field(discriminator="kind")])
