"""The report on a whole catalog, as one HTML page that loads nothing."""

import base64
import hashlib
import html
from collections import defaultdict
from collections.abc import Iterable
from importlib.resources import files
from typing import Any

from runner.base.words import printable
from runner.policy.ceiling import lowered_to
from runner.policy.model import SEVERITIES, Ceiling, DomainRule, PathRule, Policy, limit_text
from runner.policy.sentences import in_words, path_in_words
from runner.review.findings import Finding, Verdict

MOST_SHOWN = 4
"""The rest of a cell is one click away."""
_APPROVALS = {"changed": "high", "needed": "medium", "approved": "good", "not needed": "none"}
_LIMITS = {"timeout": "", "cpu_time": "CPU", "concurrency": "calls at once"}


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


def as_page(verdicts: list[Verdict], ceiling: Ceiling, made: str) -> str:
    """`made` says when, and under which settings."""
    style, script = (files(__package__).joinpath(name).read_text("utf-8") for name in ("page.css", "page.js"))
    allowed = f"default-src 'none'; style-src {_hash(style)}; script-src {_hash(script)}"
    verdicts = sorted(verdicts, key=_urgency)
    head = _tag(
        "head",
        _tag("meta", charset="utf-8"),
        _tag("meta", http_equiv="Content-Security-Policy", content=f"{allowed}; base-uri 'none'; form-action 'none'"),
        _tag("meta", name="viewport", content="width=device-width, initial-scale=1"),
        _tag("title", "Skill policies"),
        _tag("style", _Markup(style)),
    )
    columns = ("Skill", "Risk and approval", "Reads", "Reads and writes", "Hosts", "Secrets and more", "Limits")
    table = _tag(
        "table",
        _tag("thead", _tag("tr", (_tag("th", name, scope="col") for name in columns))),
        (_skill(verdict, number, ceiling) for number, verdict in enumerate(verdicts, 1)),
        id="skills",
    )
    to_index = _tag("a", "By host, secret and path", href="#index")
    body = _tag(
        "body",
        _tag("header", _tag("h1", "Skill policies"), _tag("p", f"{made} ", to_index, class_="dim")),
        _filters(verdicts),
        _tag("main", table, _tag("p", "No skill matches.", id="nothing", hidden="hidden"), _index(verdicts)),
        _tag("script", _Markup(script)),
    )
    return f"<!doctype html>\n{_tag('html', head, body, lang='en')}\n"


def _hash(text: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"


def _waits(verdict: Verdict) -> bool:
    return verdict.approval in ("changed", "needed")


def _urgency(verdict: Verdict) -> tuple[object, ...]:
    return -SEVERITIES.index(verdict.risk), not _waits(verdict), verdict.name


def _groups(verdict: Verdict) -> list[str]:
    policy = verdict.skill.policy if verdict.skill else Policy()
    return [
        "all",
        verdict.risk,
        *["waiting"] * _waits(verdict),
        *["network"] * bool(policy.domains),
        *["shell"] * bool(policy.shell),
    ]


def _filters(verdicts: list[Verdict]) -> _Markup:
    labels = {"all": "skills", "high": "high risk", "medium": "medium risk", "low": "low risk"}
    labels |= {"waiting": "awaiting approval", "network": "with a network", "shell": "with a shell"}
    counts = {group: sum(group in _groups(verdict) for verdict in verdicts) for group in labels}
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
    return _tag("nav", tiles, _tag("input", type="search", id="find", placeholder=hint, aria_label=hint))


def _skill(verdict: Verdict, number: int, ceiling: Ceiling) -> _Markup:
    skill, policy = verdict.skill, verdict.skill.policy if verdict.skill else Policy()
    about = [_tag("p", skill.description), _tag("p", f"Actions: {', '.join(skill.actions) or 'none'}")] if skill else []
    about += (
        [_tag("p", f"It has the default policy, {skill.default_policy}.")] if skill and skill.default_policy else []
    )
    name = _tag("summary", verdict.name, _tag("small", skill.version or "") if skill else "")
    more = [_tag("code", secret) for secret in policy.secrets]
    more += [_tag("span", in_words(key, each)) for key in ("git", "calls", "state") for each in getattr(policy, key)]
    more += [_tag("span", words) for words in _of_commands(policy)]
    more += [_tag("span", f"see the host's {fact}") for fact in policy.host_facts]
    more += [_tag("span", f"{len(policy.env)} in env", title=", ".join(dict(policy.env)))] if policy.env else []
    row = _tag(
        "tr",
        _tag("th", _tag("details", name, about, _tag("code", verdict.source or "")), scope="row"),
        _tag("td", _badge(verdict.risk, verdict.risk), _badge(_approval(verdict), _APPROVALS[verdict.approval])),
        _tag("td", _some(map(_path, policy.read))),
        _tag("td", _some(map(_path, policy.write))),
        _tag("td", _some(map(_host, policy.domains))),
        _tag("td", _some(more)),
        _tag("td", _limits(policy, ceiling) if skill else "", class_="limits"),
    )
    findings = [_finding(each, verdict.source) for each in verdict.findings]
    below = _tag("tr", _tag("td"), _tag("td", _some(findings), colspan=6), class_="findings") if findings else ""
    return _tag("tbody", row, below, id=f"skill-{number}", data_groups=" ".join(_groups(verdict)))


def _of_commands(policy: Policy) -> list[str]:
    ports = "open any port" if "any" in policy.ports else f"open port {', '.join(map(str, policy.ports))}"
    rights = {"run any command": policy.shell, "install any package": policy.installs, ports: policy.ports}
    return [words for words, is_given in rights.items() if is_given]


def _approval(verdict: Verdict) -> str:
    words = {"changed": "changed since approval", "needed": "needs approval", "not needed": "no approval needed"}
    return words.get(verdict.approval, verdict.approval)


def _badge(words: str, tone: str) -> _Markup:
    return _tag("span", words, class_=f"badge {tone}")


def _some(items: Iterable[_Markup]) -> list[_Markup]:
    lines = [_tag("div", item, class_="item") for item in items]
    if len(lines) > MOST_SHOWN + 1:
        lines[MOST_SHOWN:] = [_tag("details", _tag("summary", f"{len(lines) - MOST_SHOWN} more"), lines[MOST_SHOWN:])]
    return lines or [_tag("span", "–", class_="dim")]


def _path(rule: PathRule) -> _Markup:
    if not rule.param:
        return _tag("code", rule.path) if rule.path.strip("./") or ".." in rule.path else _tag("b", _place(rule))
    narrowing = [f"under {rule.path}"] * bool(rule.path) + list(rule.match)
    named = f"{'folder' if rule.folder else 'file'} named by "
    return _tag("span", named, _tag("code", rule.param), _tag("small", ", ".join(narrowing)), title=path_in_words(rule))


def _place(rule: PathRule) -> str:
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
    place = f"{finding.file.removeprefix(f'{source}/')}:{finding.line}"
    ending = f"Waived: {finding.waived}" if finding.waived else finding.fix
    tone = "none" if finding.waived else finding.severity
    label = _tag("b", finding.id, class_=tone, title="waived" if finding.waived else finding.severity)
    return _tag("span", label, f" {finding.message} ", _tag("span", f"{ending} ({place})", class_="dim"))


def _index(verdicts: list[Verdict]) -> _Markup:
    """The other way round: for each host, secret and path, the skills that have it."""
    holders: dict[str, dict[str, dict[int, Verdict]]] = defaultdict(lambda: defaultdict(dict))
    for number, verdict in enumerate(verdicts, 1):
        policy = verdict.skill.policy if verdict.skill else Policy()
        held = {"Hosts": (rule.host for rule in policy.domains), "Secrets": policy.secrets}
        held |= {"Writes": map(_place, policy.write), "Reads": map(_place, policy.read)}
        for heading, things in held.items():
            for thing in things:
                holders[heading][thing][number] = verdict

    def entry(thing: str, skills: dict[int, Verdict]) -> _Markup:
        links = (_tag("a", each.name, href=f"#skill-{number}", class_=each.risk) for number, each in skills.items())
        return _tag("details", _tag("summary", thing, _tag("small", str(len(skills)))), _tag("p", links))

    def section(heading: str) -> _Markup:
        commonest = sorted(holders[heading].items(), key=lambda pair: (-len(pair[1]), pair[0]))
        return _tag("section", _tag("h3", heading), [entry(*pair) for pair in commonest] or _some([]))

    sections = map(section, ("Hosts", "Secrets", "Writes", "Reads"))
    return _tag("aside", _tag("h2", "By host, secret and path", id="index"), _tag("div", sections))
