"""`runner update` shows what would change in instructions and code."""

import shutil

from tests.catalog.git.repositories import answering


def test_it_compares_with_the_installed_commit_and_later_with_the_approval(operator, origin):
    origin.commit(answering("kit", "1"))
    operator.install(origin.url)
    origin.commit(answering("kit", "2"))
    shown = operator.cli("update", "kit", "--yes").stderr
    assert "kit. Since the installed commit:" in shown and "-    return 1\n+    return 2\n" in shown

    operator.json("approve", "kit", "--yes", "--by", "reviewer")
    shutil.rmtree(operator.home / "state/approved-text")  # as if a colleague had approved it
    for number in (3, 4):
        origin.commit(answering("kit", number))
        shown = operator.cli("update", "kit", "--yes").stderr
        assert "Since reviewer approved it" in shown and f"-    return 2\n+    return {number}\n" in shown
    assert "-    return 2\n+    return 4\n" in operator.cli("approve", "kit").stderr

    shutil.rmtree(operator.home / "state/approved-text")
    origin.commit(answering("kit", "5"))
    shown = operator.cli("update", "kit").stderr
    assert "the approved text was not kept" in shown and "-    return 4\n+    return 5\n" in shown


def test_an_override_is_no_change(operator, origin):
    origin.commit(answering("kit", "1"))
    source = operator.install(origin.url)["skills"][0]["source"]
    (overrides := operator.home / "overrides" / source.lstrip("/")).mkdir(parents=True)
    (overrides / "policy.yaml").write_text("read: [data/]")
    operator.json("approve", "kit", "--yes")
    origin.commit(answering("kit", "2"))
    assert [line for line in operator.cli("update", "kit").stderr.splitlines() if line.startswith("===")] == [
        "=== main.py (modified)"
    ]
