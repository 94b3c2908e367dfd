"""Reads the table of everyday commands in `cases/`. docs/testing.md has its keys."""

from pathlib import Path

import yaml
from pydantic import BaseModel, ConfigDict

FOLDER = Path(__file__).with_name("cases")


class _Strict(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


class Refusal(_Strict):
    cause: str
    line: str
    file: str = "policy.yaml"


class Case(_Strict):
    name: str
    run: str
    prints: str = ""
    exit_code: int = 0
    given: str = ""
    workspace: str = "."
    env: dict[str, str] = {}
    needs: dict = {}
    policy: dict = {"extends": "workspace"}
    refused: Refusal | None = None
    index: bool = False
    large: bool = False
    engines: list[str] = ["native"]


def cases():
    for file in sorted(FOLDER.glob("*.yaml")):
        shared = yaml.safe_load(file.read_text())
        for name, own in shared.pop("cases").items():
            given = f"{shared.get('given', '')}\n{own.get('given', '')}"
            yield Case(**shared | own | {"name": f"{file.stem}-{name}", "given": given})
