"""Findings as SARIF 2.1.0, for code-scanning tools."""

import os
from pathlib import Path
from typing import Any
from urllib.parse import quote

from runner import __version__
from runner.base.paths import within
from runner.base.store import key_of
from runner.review.content.kinds import CONTENT_KINDS
from runner.review.findings import ALL_KINDS, Finding, Verdict

_LEVELS = {"low": "note", "medium": "warning", "high": "error"}
_SCORES = {"low": "3.0", "medium": "5.5", "high": "8.0"}


def as_sarif(verdicts: list[Verdict]) -> dict[str, Any]:
    rules = [
        {
            "id": name,
            "shortDescription": {"text": kind.title},
            "help": {"text": _plain(kind.fix)},
            "defaultConfiguration": {"level": _LEVELS[kind.severity]},
            "properties": {"tags": ["security"], "security-severity": _SCORES[kind.severity]},
        }
        for name, kind in ALL_KINDS.items()
    ]
    results = [_result(verdict, finding) for verdict in verdicts for finding in verdict.findings]
    # GitHub opens an alert for every result, whatever its suppressions say.
    unwaived = [result for result in results if "suppressions" not in result]
    waived = [result for result in results if "suppressions" in result]
    driver = {"name": "Skill Runner", "version": __version__, "rules": rules}
    return {
        "$schema": "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json",
        "version": "2.1.0",
        "runs": [{"tool": {"driver": driver}, "results": unwaived, "properties": {"waivedResults": waived}}],
    }


def _result(verdict: Verdict, finding: Finding) -> dict[str, Any]:
    here, file = os.path.realpath("."), os.path.abspath(finding.file)
    uri = quote(os.fsencode(Path(file).relative_to(here).as_posix())) if within(file, here) else Path(file).as_uri()
    waiver = {"kind": "external", "justification": finding.waived}
    return {
        "ruleId": finding.id,
        "level": _LEVELS[finding.severity],
        "message": {"text": _plain(f"{verdict.name}: {finding.message} {finding.fix}")},
        "locations": [{"physicalLocation": {"artifactLocation": {"uri": uri}, "region": {"startLine": finding.line}}}],
        "partialFingerprints": {"finding/v1": _fingerprint(verdict, finding)},
        **({"suppressions": [waiver]} if finding.waived else {}),
    }


def _fingerprint(verdict: Verdict, finding: Finding) -> str:
    """It outlasts moved lines. The same words can be found in several files, and several times in one."""
    if finding.id not in CONTENT_KINDS:
        return key_of(verdict.name, finding.id, finding.message)
    alike = [each for each in verdict.findings if each._replace(line=finding.line) == finding]
    file = os.path.relpath(finding.file, verdict.source)
    return key_of(verdict.name, finding.id, finding.message, file, alike.index(finding))


def _plain(text: str) -> str:
    """In a message, square brackets make links and braces make placeholders."""
    return text.replace("\\", "\\\\").replace("[", "\\[").replace("]", "\\]").replace("{", "{{").replace("}", "}}")
