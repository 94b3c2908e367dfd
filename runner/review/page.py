"""The report on a whole catalog, as one HTML page that loads nothing."""

import base64
import hashlib
import html
import os
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from importlib.resources import files
from typing import Any, NamedTuple

from runner.base.words import printable
from runner.config.model import Config
from runner.policy.ceiling import lowered_to
from runner.policy.model import SEVERITIES, Ceiling, DomainRule, PathRule, Policy, limit_text
from runner.policy.sentences import in_words, path_in_words, sections_in_words
from runner.review.content.kinds import CONTENT_KINDS
from runner.review.findings import Finding, Verdict
from runner.review.reach import Right, fate_of

MOST_SHOWN = 4
"""The rest of a cell is one click away."""
_APPROVALS = {"changed": "high", "needed": "medium", "approved": "good", "not needed": "none"}
_LIMITS = {"timeout": "", "cpu_time": "CPU", "concurrency": "calls at once"}
_COLUMNS = ("Skill", "Risk and approval", "Reads", "Writes", "Hosts", "Secrets and more", "Limits")
_IN_A_COLUMN_OF_THEIR_OWN = ("read", "write", "git", "domains", "env")
_REPOSITORY = "the Git repository"


class Entry(NamedTuple):
    verdict: Verdict
    rights: list[Right]
    explained: list[str]
    """The sentences of `explain`."""


class _Markup(str):
    """Only `_tag` makes it. Any other text is escaped."""


def _tag(name: str, /, *content: Any, **attributes: object) -> _Markup:
    def inner(part: Any) -> str:
        if isinstance(part, str):
            return part if isinstance(part, _Markup) else html.escape(printable(part))
        return "".join(map(inner, part))

    named = "".join(
        f' {key.rstrip("_").replace("_", "-")}="{inner(str(value))}"' for key, value in attributes.items() if value
    )
    return _Markup(f"<{name}{named}>" + ("" if name in ("meta", "input") else f"{inner(content)}</{name}>"))


def as_page(entries: list[Entry], config: Config, made: str) -> str:
    """`made` says when, and under which settings."""
    style, script = (files(__package__).joinpath(name).read_text("utf-8") for name in ("page.css", "page.js"))
    allowed = f"default-src 'none'; style-src {_hash(style)}; script-src {_hash(script)}"
    loaded = sorted((each for each in entries if each.verdict.skill), key=lambda each: _urgency(each.verdict))
    broken = sorted((each.verdict for each in entries if not each.verdict.skill), key=lambda each: each.name)
    head = _tag(
        "head",
        _tag("meta", charset="utf-8"),
        _tag("meta", http_equiv="Content-Security-Policy", content=f"{allowed}; base-uri 'none'; form-action 'none'"),
        _tag("meta", name="viewport", content="width=device-width, initial-scale=1"),
        _tag("title", "Skill policies"),
        _tag("style", _Markup(style)),
    )
    table = _tag(
        "table",
        _tag("thead", _tag("tr", (_tag("th", name, scope="col") for name in _COLUMNS))),
        (_skill(entry, number, config) for number, entry in enumerate(loaded, 1)),
        id="skills",
    )
    to_index = _tag("a", "By host, secret and path", href="#index")
    nothing = _tag("p", "No skill matches.", id="nothing", hidden="hidden")
    body = _tag(
        "body",
        _tag("header", _tag("h1", "Skill policies"), _tag("p", f"{made} ", to_index, class_="dim")),
        _filters(entries),
        _tag("main", table, nothing, _not_loaded(broken), _index(loaded, config)),
        _tag("script", _Markup(script)),
    )
    return f"<!doctype html>\n{_tag('html', head, body, lang='en')}\n"


def _hash(text: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"


def _waits(verdict: Verdict) -> bool:
    return verdict.approval in ("changed", "needed")


def _urgency(verdict: Verdict) -> tuple[object, ...]:
    """Kinds are counted, so that one rule with many lines does not outweigh several."""
    kinds = Counter(severity for _, severity in {each[:2] for each in verdict.findings if not each.waived})
    return -SEVERITIES.index(verdict.risk), -kinds["high"], not _waits(verdict), -kinds["medium"], verdict.name


def _groups(entry: Entry) -> list[str]:
    verdict, keys = entry.verdict, {right.key for right in entry.rights}
    belongs = {
        "all": True,
        verdict.risk if verdict.skill else "broken": True,
        "waiting": _waits(verdict),
        "content": any(each.id in CONTENT_KINDS and each.severity != "low" for each in verdict.findings),
        "reads": any(right.reads for right in entry.rights),
        "writes": any(right.writes for right in entry.rights),
        "network": "domains" in keys,
        "secrets": "secrets" in keys,
        "shell": "shell" in keys,
    }
    return [group for group, is_in in belongs.items() if is_in]


def _filters(entries: list[Entry]) -> _Markup:
    labels = {"all": "skills", "high": "high risk", "medium": "medium risk", "low": "low risk"}
    labels |= {"broken": "do not load", "waiting": "await approval", "content": "flagged content"}
    labels |= {"reads": "read files", "writes": "write files", "network": "with a network"}
    labels |= {"secrets": "with a secret", "shell": "with a shell"}
    counts = Counter(group for entry in entries for group in _groups(entry))
    tiles = (
        _tag(
            "label",
            _tag("input", type="radio", name="group", value=group, checked=group == "all" and "checked"),
            _tag("b", f"{counts[group]:,}", class_=counts[group] and group),
            label,
        )
        for group, label in labels.items()
    )
    hint = "Find a skill, path, host or finding"
    return _tag("nav", _tag("div", tiles), _tag("input", type="search", id="find", placeholder=hint, aria_label=hint))


def _skill(entry: Entry, number: int, config: Config) -> _Markup:
    verdict, rights, _ = entry
    skill = verdict.skill
    assert skill
    env = skill.policy.env
    more = [_right(each, config) for each in rights if each.key not in _IN_A_COLUMN_OF_THEIR_OWN]
    more += [_tag("span", f"{len(env)} in env", title=", ".join(dict(env)))] if env else []
    cells = (
        [_right(each, config, "since it may write" * each.writes) for each in rights if each.reads],
        [_right(each, config) for each in rights if each.writes],
        [_right(each, config) for each in rights if each.key == "domains"],
        more,
    )
    row = _tag(
        "tr",
        _tag("th", skill.name, _tag("small", skill.version or ""), scope="row"),
        _tag("td", _badge(verdict.risk, verdict.risk), _badge(_approval(verdict), _APPROVALS[verdict.approval])),
        (
            _tag("td", _some(items), data_label=label, class_=not items and "empty")
            for label, items in zip(_COLUMNS[2:], cells, strict=False)
        ),
        _tag("td", _limits(skill.policy, config.ceiling), class_="limits", data_label=_COLUMNS[-1]),
    )
    about = [skill.description, f"Actions: {', '.join(skill.actions) or 'none'}"]
    about += [f"It has the default policy, {skill.default_policy}."] * bool(skill.default_policy)
    sentences = _tag("ul", (_tag("li", each) for each in entry.explained))
    whole = [_tag("summary", "In full"), [_tag("p", each) for each in about], _tag("code", skill.source), sentences]
    sections = [_tag("span", words) for _, _, words in sections_in_words(skill.policy)]
    findings = [_finding(each, verdict.source) for each in verdict.findings]
    most = max(MOST_SHOWN, sum(each.severity == "high" for each in verdict.findings))  # none of those is folded away
    notes = [_tag("div", _some(items, most)) for items in (findings, sections) if items]
    below = _tag("tr", _tag("td"), _tag("td", notes, _tag("details", whole), colspan=6), class_="findings")
    return _tag("tbody", row, below, id=f"skill-{number}", data_groups=" ".join(_groups(entry)))


def _right(right: Right, config: Config, note: str = "") -> _Markup:
    match right.key:
        case "read" | "write":
            what = _path(right.rule)
        case "git":
            what = _tag("b", _REPOSITORY)
        case "domains":
            what = _host(right.rule)
        case "secrets":
            what = _tag("span", _tag("code", right.rule), _tag("small", f" {fate_of(right, config)}"))
        case _:
            what = _tag("span", _briefly(right))
    notes = ", ".join(filter(None, [note, right.through and f"through {right.through}"]))
    return _tag("span", what, _tag("small", f" {notes}") if notes else "")


def _briefly(right: Right) -> str:
    brief = {"shell": "run any command", "installs": "install any package"}
    brief["ports"] = "open any port" if right.rule == "any" else f"open port {right.rule}"
    brief["host_facts"] = f"see the host's {right.rule}"
    return brief.get(right.key) or in_words(right.key, right.rule)


def _not_loaded(verdicts: list[Verdict]) -> _Markup | str:
    def line(verdict: Verdict) -> _Markup:
        findings = _some(_finding(each, verdict.source) for each in verdict.findings)
        return _tag("div", _tag("b", verdict.name), findings, data_groups="all broken")

    return _tag("section", _tag("h2", "Skills that do not load"), map(line, verdicts), id="broken") if verdicts else ""


def _approval(verdict: Verdict) -> str:
    words = {"changed": "changed since approval", "needed": "needs approval", "not needed": "no approval needed"}
    return words.get(verdict.approval, verdict.approval)


def _badge(words: str, tone: str) -> _Markup:
    return _tag("span", words, class_=f"badge {tone}")


def _some(items: Iterable[_Markup], most: int = MOST_SHOWN) -> list[_Markup]:
    lines = [_tag("div", item, class_="item") for item in items]
    if len(lines) > most + 1:
        lines[most:] = [_tag("details", _tag("summary", f"{len(lines) - most} more"), lines[most:])]
    return lines or [_tag("span", "–", class_="dim")]


def _path(rule: PathRule) -> _Markup:
    if not rule.param:
        return _tag("code", rule.path) if rule.path.strip("./") or ".." in rule.path else _tag("b", _place(rule))
    narrowing = [f"under {rule.path}"] * bool(rule.path) + list(rule.match)
    named = f"{'folder' if rule.folder else 'file'} named by "
    named = f"new files {rule.creates} " if rule.creates else named
    return _tag("span", named, _tag("code", rule.param), _tag("small", ", ".join(narrowing)))


def _place(rule: PathRule) -> str:
    if rule.creates:
        return f"new files {rule.creates} what a call names"
    words = path_in_words(rule._replace(param=None, folder=False))
    named = "files that a call names" + f" in {rule.path}" * bool(rule.path)
    return words if not rule.param or rule.folder else named


def _host(rule: DomainRule) -> _Markup:
    narrowing = " ".join(" ".join(each) or "nothing" for each in (rule.methods, rule.paths) if each is not None)
    return _tag("span", _tag("code", str(rule)), _tag("small", "any protocol" if rule.allows_raw else narrowing))


def _limits(policy: Policy, ceiling: Ceiling) -> list[_Markup]:
    """Time and memory always, and the others where the policy states them."""
    limits, stated = lowered_to(policy, ceiling)._asdict(), dict(policy.limits)
    return [
        _tag("div", f"{limit_text(key, value)} {_LIMITS.get(key, key)}", class_=key not in stated and "dim")
        for key, value in (limits | stated).items()
        if key in stated or key in ("timeout", "memory")
    ]


def _finding(finding: Finding, source: str | None) -> _Markup:
    place = f"{os.path.relpath(finding.file, source) if source else finding.file}:{finding.line}"
    ending = f"Waived: {finding.waived}" if finding.waived else finding.fix
    tone = "none" if finding.waived else finding.severity
    label = _tag("b", finding.id, class_=tone, title="waived" if finding.waived else finding.severity)
    return _tag("span", label, f" {finding.message} ", _tag("span", f"{ending} ({place})", class_="dim"))


def _index(entries: list[Entry], config: Config) -> _Markup:
    """The other way round: for each host, secret and path, the skills that reach it."""
    holders: dict[str, dict[str, dict[int, Right]]] = defaultdict(lambda: defaultdict(dict))
    for number, (_, rights, _) in enumerate(entries, 1):
        for right in rights:  # its own come first
            for heading, thing in _indexed(right, config):
                holders[heading][thing].setdefault(number, right)

    def link(number: int, right: Right) -> _Markup:
        verdict = entries[number - 1].verdict
        through = _tag("small", f"through {right.through}") if right.through else ""
        return _tag("a", verdict.name, through, href=f"#skill-{number}", class_=verdict.risk)

    def entry(thing: str, skills: dict[int, Right]) -> _Markup:
        links = (link(*pair) for pair in skills.items())
        return _tag("details", _tag("summary", thing, _tag("small", str(len(skills)))), _tag("p", links))

    def section(heading: str) -> _Markup:
        commonest = sorted(holders[heading].items(), key=lambda pair: (-len(pair[1]), pair[0]))
        return _tag("section", _tag("h3", heading), [entry(*pair) for pair in commonest] or _some([]))

    sections = map(section, ("Hosts", "Secrets", "Writes", "Reads", "Commands"))
    return _tag("aside", _tag("h2", "By host, secret and path", id="index"), _tag("div", sections))


def _indexed(right: Right, config: Config) -> Iterator[tuple[str, str]]:
    if right.key == "domains":
        yield "Hosts", right.rule.host
    elif right.key == "secrets":
        yield "Secrets", f"{right.rule} {fate_of(right._replace(through='the skill'), config)}"
    elif right.key in ("shell", "installs", "ports"):
        yield "Commands", _briefly(right)
    for heading in ["Reads"] * right.reads + ["Writes"] * right.writes:
        yield heading, _REPOSITORY if right.key == "git" else _place(right.rule)
