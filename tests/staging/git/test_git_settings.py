"""The rules for a repository's config, against Git's own reading of it."""

import random
import subprocess
import time

from runner.staging.git.folders import hash_name_of
from runner.staging.git.settings import first_harmful, with_credentials, without_credentials
from runner.staging.git.vetting import MAX_CONFIG
from tests.support.programs import required

LINES = [
    *("[user]", "[core]", "[alias]", '[branch "a"]', "[user] [core]", "[core] pager = x", "\ufeff[core]", "[user.a]"),
    *("name = a", "name = a\\", "name = a\\\r", 'name = "a', "pager = x", "pager", "eol = lf", "remote = ext::x"),
    *("# note\\", "# [user]", "", "\r[core]", "name = a\r[core]", "\t[core] # note", "email = a\0"),
]
HARMLESS = (b"user.name", b"user.email", b"core.eol")


def others(config):
    """None where Git refuses the file."""
    done = subprocess.run([required("git"), "config", "-zlf-"], input=config, capture_output=True)
    found = [each for each in done.stdout.split(b"\0") if each.partition(b"\n")[0] not in HARMLESS]
    return None if done.returncode else found


def test_no_accepted_config_gives_git_another_setting():
    dice, accepted = random.Random(1), 0
    for _ in range(3000):
        old = dice.choices(LINES, k=4)
        new = [line for line in old if dice.random() < 0.9]
        for line in dice.choices(LINES, k=2):
            new.insert(dice.randint(0, len(new)), line)
        before, after = ("\n".join(["[user]", *lines]).encode() for lines in (old, new))
        if first_harmful(before, after) is None and (known := others(before)) is not None:
            accepted += 1
            assert others(after) == known, (before, after)
    assert accepted > 20


def test_credentials_are_left_out_and_put_back():
    original = (
        b'[remote "a"]\r\n\turl = https://me:s3cret@git.example.test/a\r\n[github]\n\ttoken = s3cret\n'
        b'[http "https://s3cret@git.example.test"]\n\textraheader = s3cret\n[user]\n\tname = A\n'
        b"[http] extraheader = A: \\\ns3cret\n"
    )
    shown = without_credentials(original)
    assert b"s3cret" not in shown and b"https://git.example.test/a" in shown
    changed = shown.replace(b"name = A", b"name = B")
    assert first_harmful(shown, changed) is None
    assert with_credentials(original, shown, changed) == original.replace(b"name = A", b"name = B")


def test_the_largest_config_is_read_quickly():
    """Each took hours while a pattern or a section was gone through again for every line."""
    half, began = MAX_CONFIG // 2, time.process_time()
    assert hash_name_of(b"\n" * MAX_CONFIG) == "sha1"
    config = b'[branch "%s"]\n%s' % (b"a" * half, b"merge = a\n" * (half // 10))
    assert without_credentials(config) == config and time.process_time() - began < 20
