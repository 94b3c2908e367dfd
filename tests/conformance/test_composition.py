"""Skills that call skills."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from runner import Caller
from tests.support.lab import at_pause, code, ok, tree
from tests.support.marks import case, natively, not_in_pods


@pytest.fixture(autouse=True)
def _with_spares(lab):
    lab.configure("spares: {}")


def named(lab, name, body, policy="", **options):
    (lab.skills / lab.function(body, policy, **options)).rename(lab.skills / name)
    (lab.skills / name / "SKILL.md").write_text(f"---\nname: {name}\ndescription: d\n---")
    return name


def ready(lab, name, body, policy=""):
    """A callee with a spare. Else its build and its start would count as its caller's time, and a pod's are long."""
    lab.runner.warm(named(lab, name, body, policy))


def test_a_callee_has_its_own_policy_and_the_same_caller_and_trace(lab):
    lab.write("mine"), lab.write("its")
    ready(lab, "child", "return os.listdir(), params, ctx.caller, ctx.trace_id, ctx.dry_run", "read: [its]")
    caller = Caller("u1", ["clerk"], "c1")
    body = "return os.listdir(), ctx.call('child', {'n': 1}).data"
    result = lab.run(body, "{read: [mine], calls: [child]}", caller=caller, dry_run=True)
    assert ok(result) == [["mine"], [["its"], {"n": 1}, caller._asdict(), result.meta["trace_id"], True]]
    assert [child["skill"] for child in lab.record(result)["children"]] == ["child"]


def test_only_skills_under_calls_and_within_the_ceiling(lab):
    ready(lab, "child", "pass"), named(lab, "other", "pass"), named(lab, "greedy", "pass", "read: [../]")
    body = "return [r.data and r.data['code'] for r in ctx.call_all(['child', 'other', 'greedy', params['folder']])]"
    result = lab.run(body, "calls: [child, greedy]", {"folder": str(lab.skills / "child")})
    assert ok(result) == [None, *["not_permitted"] * 3] and {"kind": "skill", "target": "other"} in result.denied


@pytest.mark.parametrize(
    "body",
    [
        "return [r.data for r in ctx.call_all('abc')]",
        case(natively, "from concurrent.futures import ThreadPoolExecutor as P\nreturn list(P(3).map(lambda name: ctx.call(name)['data'], 'abc'))"),
        case(natively, "import asyncio\nasync def main(): return await asyncio.gather(*map(ctx.acall, 'abc'))\nreturn [r.data for r in asyncio.run(main())]"),
    ],
    ids=["call_all", "threads", "async"],
)  # fmt: skip
def test_several_at_once(lab, body):
    for name in "abc":
        ready(lab, name, f"pause(ctx); return '{name}'")
    all_three = threading.Barrier(3, timeout=25)
    assert ok(lab.run(body, "calls: [a, b, c]", progress=at_pause(all_three.wait))) == ["a", "b", "c"]


@not_in_pods
def test_changes_are_held_for_the_outermost_call(lab):
    ready(lab, "writer", "Path(params['o']).write_text('x'); 1 / params.get('n', 1)", "write: [{param: o}]")
    ready(lab, "middle", "ctx.call('writer', {'o': params['o']}); 1 / params['n']", "calls: [writer]")
    body = """
        ctx.call_all([('middle', {'o': 'd/a', 'n': 1}), ('middle', {'o': 'd/b', 'n': 0}), ('writer', {'o': 'd/c'})])
        Path('own').touch(), 1 / params['n']
    """
    name = lab.function(body, "{write: [own], calls: [middle, writer]}")
    assert code(lab.runner.run(name, {"n": 0})) == "skill_error" and tree(lab.workspace) == {}
    assert len(lab.runner.run(name, {"n": 1}, dry_run=True).files) == 3 and tree(lab.workspace) == {}
    result = lab.runner.run(name, {"n": 1})
    assert sorted(file["path"] for file in result.files) == sorted(tree(lab.workspace)) == ["d/a", "d/c", "own"]


@natively
def test_two_that_change_one_file(lab):
    named(lab, "writer", "Path('a').write_text(params['text'])", "write: [a]")
    body = "return [ctx.call('writer', {'text': text}).data for text in 'xy']"
    first, second = ok(lab.run(body, "calls: [writer]"))
    assert (first, second["code"], tree(lab.workspace)) == (None, "conflict", {"a": b"x"})


def test_the_parents_deadline_holds(lab):
    ready(lab, "slow", "time.sleep(25)")
    result = lab.run("ctx.call('slow')", "{calls: [slow], limits: {timeout: 1s}}")
    assert code(result) == "timeout" and [child["code"] for child in lab.record(result)["children"]] == ["cancelled"]


@natively
def test_cycles_and_depth_are_bounded(lab):
    (
        named(lab, "ping", "return ctx.call('pong').data", "calls: [pong]"),
        named(lab, "pong", "return ctx.call('ping').data", "calls: [ping]"),
    )
    assert "cycle" in ok(lab.runner.run("ping"))["error"]
    for level in range(6):
        named(
            lab,
            f"level-{level}",
            f"return ctx.call('level-{level + 1}').data" if level < 5 else "return 5",
            f"calls: [level-{level + 1}]",
        )
    assert ok(lab.runner.run("level-1")) == 5 and "4 deep" in ok(lab.runner.run("level-0"))["error"]


@natively
def test_no_deadlock_at_the_concurrency_limit(lab):
    body = "return params.get('last') or pause(ctx) or ctx.call('{}', {{'last': 'done'}}).data"
    for name, other in ("ab", "ba"):
        ready(lab, name, body.format(other), f"{{calls: [{other}], limits: {{concurrency: 1}}}}")
    both_have_their_turn = at_pause(threading.Barrier(2, timeout=25).wait)
    with ThreadPoolExecutor() as pool:
        outcomes = list(map(ok, pool.map(lambda name: lab.runner.run(name, progress=both_have_their_turn), "ab")))
    assert all(each == "done" or each["code"] == "busy" for each in outcomes)
    named(lab, "single", "return 1", "limits: {concurrency: 1}")
    assert ok(lab.run("return [r.data for r in ctx.call_all(['single'] * 4)]", "calls: [single]")) == [1] * 4


@natively
def test_a_callee_needs_its_own_role_and_confirmation(lab):
    manifest = "actions: {run: {function: 'main:run', effect: destructive}}"
    named(lab, "wipe", "return 1", files={"skill.yaml": manifest})
    name = lab.function("result = ctx.call('wipe'); assert result.status == 'success', result.summary", "calls: [wipe]")
    assert "runner confirm" in lab.runner.run(name).data["suggestion"]
    ok(lab.runner.run(name, confirm=lambda question: question["skill"] == "wipe"))
    lab.configure("access: [{skill: wipe, roles: [admin]}]")
    assert "role admin" in lab.runner.run(name, confirm=lambda _: True).data["error"]
