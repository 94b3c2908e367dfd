"""Reviewing several skills at once: which are meant, their table, and the question. Nothing here writes."""

import os
import sys
from argparse import ArgumentParser, Namespace
from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from runner.base.agent_places import personal
from runner.base.failure import Failure
from runner.base.paths import real_path, shown
from runner.base.words import clipped, counted, did_you_mean, listed
from runner.call.host import Host
from runner.catalog.catalog import chosen_folders
from runner.catalog.index import index_of
from runner.fronts.cli.arguments import add_into, add_where
from runner.fronts.cli.output import RISK_STYLES, answer_to, say, table, text, with_whole_words
from runner.policy.model import SEVERITIES
from runner.review.findings import Verdict
from runner.review.in_brief import in_brief

_EVERY = "all"


class Entry(NamedTuple):
    """One skill under review."""

    name: str
    source: str | None
    verdict: Verdict | None = None
    news: str = ""
    """A few words for the table's last column."""
    show_detail: Callable[[], None] = lambda: None
    offer: Any = None
    """What a yes would write, if anything."""
    failure: Failure | None = None
    is_left_out: bool = False

    @property
    def is_taken(self) -> bool:
        return self.offer is not None and not (self.failure or self.is_left_out)

    @property
    def has_failed(self) -> bool:
        return bool(self.failure) and not self.is_left_out

    def to_dict(self, outcome: str) -> dict[str, Any]:
        """`outcome` is its status if it is taken."""
        status = "left out" if self.is_left_out else "failed" if self.failure else "unchanged"
        row: dict[str, Any] = {"name": self.name, "source": self.source, "status": outcome if self.is_taken else status}
        if self.verdict:
            row |= {"risk": self.verdict.risk, "findings": [each._asdict() for each in self.verdict.findings]}
        return row | ({"error": self.failure.to_dict()} if self.failure else {})


def add_one_or_several(parser: ArgumentParser) -> None:
    purpose = "a name, SOURCE/NAME, a skill's folder or a folder of skills"
    parser.add_argument("names", metavar="SKILL[@VERSION]", nargs="*", help=purpose)
    parser.add_argument("--all", action="store_true", help="every skill on the search path, but not your agents' own")
    repeated: dict[str, Any] = {"metavar": "SKILL", "action": "append", "default": []}
    parser.add_argument("--except", dest="left_out", help="leave this one out", **repeated)
    parser.add_argument("--detail", help=f"show this one in full, or `{_EVERY}`", **repeated)
    add_where(parser)
    add_into(parser)


def is_single(arguments: Namespace, host: Host) -> bool:
    """It goes by what was asked for, so a folder that happens to hold one skill gets the JSON of several."""
    return len(arguments.names) == 1 and not (arguments.left_out or _skills_below(arguments.names[0], host))


def entries_for(arguments: Namespace, host: Host, look_at: Callable[[str], Entry]) -> list[Entry]:
    """The riskiest first, and last those that do not load. `look_at` takes a reference, and may raise Failure."""
    references = [each for name in arguments.names for each in _skills_below(name, host) or [name]]
    found: dict[tuple[str, str | None], Entry] = {}
    for reference in references or (arguments.team.sources() if arguments.team else _all(host)):
        source, version = key = host.catalog.split(reference)  # a mistyped name stops them all
        if key not in found:
            try:
                entry = look_at(reference)
            except Failure as failure:
                entry = Entry(os.path.basename(source), source, failure=failure)
            found[key] = entry._replace(name=f"{entry.name}@{version}" if version else entry.name)
    if not found:
        raise Failure("unknown_skill", "No skills were found.", "Name one, or a folder of them.")
    entries = sorted(found.values(), key=_riskiest_first)
    return _leaving_out(entries, {at for name in arguments.left_out for at in _meant(name, entries)}, True)


def _skills_below(name: str, host: Host) -> list[str]:
    """None, if `name` means a skill."""
    try:
        host.catalog.split(name)
    except Failure:
        return list(index_of(real_path(os.path.expanduser(name)), host.home).names)
    return []


def _all(host: Host) -> list[str]:
    """In the home folder, the workspace's `.claude/skills` is the person's own. That counts only if it is asked for."""
    asked_for = set(map(real_path, chosen_folders(host.options.skill_paths, host.config)))
    theirs = {real_path(place) for place in personal(os.environ)} - asked_for
    roots = [root for root in host.catalog.roots if root not in theirs]
    skipped = [*(root for root in host.catalog.roots if root in theirs), *(r.path for r in host.catalog.agents_roots())]
    if skipped := [root for root in skipped if index_of(root, host.home).names]:
        note = f"--all leaves out your agents' skills in {listed(skipped, 3)}. Name a folder to take its skills in."
        say(text(note, "dim"), to_stderr=True)
    return [folder for root in roots for folder in index_of(root, host.home).names]


def _riskiest_first(entry: Entry) -> tuple[object, ...]:
    severities = Counter(each.severity for each in entry.verdict.findings if not each.waived) if entry.verdict else {}
    return not entry.verdict, [-severities.get(each, 0) for each in reversed(SEVERITIES)], entry.name, entry.source


def _meant(word: str, entries: Sequence[Entry]) -> list[int]:
    """A word that means none is an error, or a typing mistake would take in what was to be left out."""
    folder, labels = real_path(os.path.expanduser(word)), _labels(entries)
    by_name = [at for at, each in enumerate(entries) if word in (each.name, labels[at])]
    if meant := by_name or [at for at, each in enumerate(entries) if each.source == folder]:
        return meant
    error = f"'{clipped(word)}' is not one of these skills.{did_you_mean(word, labels)}"
    raise Failure("invalid_params", error, "Give a name from the table, or a skill's folder.")


def _labels(entries: Sequence[Entry]) -> list[str]:
    """Skills of one name are told apart by their folders."""
    names, here = Counter(each.name for each in entries), real_path(".")
    return [shown(each.source, here) if names[each.name] > 1 and each.source else each.name for each in entries]


def _leaving_out(entries: Sequence[Entry], which: set[int], is_left_out: bool) -> list[Entry]:
    return [each._replace(is_left_out=is_left_out) if at in which else each for at, each in enumerate(entries)]


def is_read(arguments: Namespace) -> bool:
    """Whether a person sees the table: always, unless JSON is wanted and nobody is asked."""
    return not arguments.json or (sys.stdin.isatty() and not (arguments.yes or vars(arguments).get("dry_run")))


def show_table(entries: Sequence[Entry], last_heading: str, details: Sequence[str], to_stderr: bool) -> None:
    """The details come first, so that the table is next to the question."""
    wanted = range(len(entries)) if _EVERY in details else [at for word in details for at in _meant(word, entries)]
    for at in dict.fromkeys(wanted):
        entries[at].show_detail()
    rows = []
    for number, (label, entry) in enumerate(zip(_labels(entries), entries, strict=True), 1):
        risk, can, findings = _cells(entry.verdict)
        news = "left out" if entry.is_left_out else "failed" if entry.failure else entry.news
        cells = [(number, "dim"), (label, "bold"), (risk, RISK_STYLES.get(risk, "")), (can, ""), (findings, "")]
        rows.append([text(" ".join(str(words).split()), style) for words, style in [*cells, (news, "")]])
    headings = ("#", "Skill", "Risk", "It can", "Findings", last_heading)
    say(with_whole_words(table(headings, rows), to_stderr), to_stderr=to_stderr)
    show_failures(entries)


def _cells(verdict: Verdict | None) -> tuple[str, str, str]:
    if not (verdict and verdict.skill):
        return "", "", ""
    kinds = list(dict.fromkeys(each.id for each in verdict.findings if not each.waived))
    high = {each.id for each in verdict.findings if each.severity == "high" and not each.waived}
    named = kinds[: len(high) or 1]  # no high one hides behind a count
    more = [f"+{len(kinds) - len(named)}"] * (len(kinds) > len(named))
    return verdict.risk, in_brief(verdict.skill.policy), " ".join([*named, *more])


def show_failures(entries: Sequence[Entry]) -> None:
    for entry in entries:
        if entry.failure and not entry.is_left_out:
            words = f"{entry.name}: {clipped(entry.failure.error, 400)} {entry.failure.suggestion}"
            say(text("failed", "red"), text(" ".join(words.split())), to_stderr=True)


def agreed(entries: list[Entry], verb: str, last_heading: str) -> list[Entry] | None:
    """Asks the person at the terminal. Returns the entries as they left them, or None without a yes."""
    if not sys.stdin.isatty():
        return None
    say(
        text("A name or number shows its detail. -NAME leaves it out, and +NAME puts it back.", "dim"),
        to_stderr=True,
    )
    while True:
        answer = answer_to(f"{verb} {counted(sum(each.is_taken for each in entries), 'skill')}? [y/N]")
        if answer.lower() in ("", "n", "no", "y", "yes"):
            return entries if answer.lower().startswith("y") else None
        before = entries
        for word in answer.replace(",", " ").split():
            sign, name = (word[0], word[1:]) if word[0] in "+-" else ("", word)
            try:
                numbers = {str(at + 1): [at] for at in range(len(entries))}
                meant = numbers.get(name) or _meant(name, entries)
            except Failure as failure:
                say(text(failure.error, "red"), to_stderr=True)
                continue
            if sign:
                entries = _leaving_out(entries, set(meant), sign == "-")
            for at in () if sign else meant:
                entries[at].show_detail()
                show_failures([entries[at]])
        if entries is not before:
            show_table(entries, last_heading, (), to_stderr=True)


def write_each(entries: Sequence[Entry], write: Callable[[Any], object]) -> list[Entry]:
    """`write` gets each offer that was taken. One that fails does not stop the others."""

    def written(entry: Entry) -> Entry:
        try:
            write(entry.offer)
        except Failure as failure:
            show_failures([entry := entry._replace(failure=failure)])
        return entry

    return [written(entry) if entry.is_taken else entry for entry in entries]


def tally(entries: Sequence[Entry]) -> str:
    """Sentences on those that were not taken, each with a space before it."""
    groups = {
        "Left out": [each.name for each in entries if each.is_left_out],
        "Failed": [each.name for each in entries if each.has_failed],
    }
    return "".join(f" {title}: {listed(names)}." for title, names in groups.items() if names)
