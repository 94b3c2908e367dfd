"""What programs expect of any machine: terminals, the person's time and the person's fonts."""

import os
from pathlib import Path

import pytest

from tests.support.lab import ok, write
from tests.support.marks import not_in_pods

TOKYO = Path("/usr/share/zoneinfo/Asia/Tokyo")


@not_in_pods
def test_a_skill_has_pseudo_terminals_of_its_own_and_none_of_the_hosts(lab):
    body = """
        import pty
        before = os.listdir('/dev/pts'), bool(fails(open, '/dev/tty'))
        pid, terminal = pty.fork()
        if pid == 0:
            os.execvp('sh', ['sh', '-c', 'tty > /dev/tty; read line'])
        return [*before, os.read(terminal, 100).decode().strip()]
    """
    hosts = os.openpty()
    try:
        assert ok(lab.run(body)) == [["ptmx"], True, "/dev/pts/0"]
    finally:
        for end in hosts:
            os.close(end)


HOUR = "return time.strftime('%H:%M', time.localtime(0)), subprocess.getoutput('date -d @0 +%H:%M')"


@not_in_pods
@pytest.mark.skipif(not TOKYO.exists(), reason="needs tzdata")
def test_the_callers_time_zone_holds_unless_the_policy_has_one(lab, monkeypatch):
    monkeypatch.setenv("TZ", "Asia/Tokyo")
    assert ok(lab.run(HOUR)) == ["09:00"] * 2
    assert ok(lab.run(HOUR, "env: {TZ: UTC}")) == ["00:00"] * 2
    write(lab.folder / "zones/Nowhere/Else", TOKYO.read_bytes())  # which the sandbox lacks, like any in a bare image
    monkeypatch.setenv("TZDIR", str(lab.folder / "zones")), monkeypatch.setenv("TZ", "Nowhere/Else")
    assert ok(lab.run(HOUR)) == ["09:00"] * 2


@not_in_pods
def test_the_persons_fonts_are_shown_and_nothing_that_lies_among_them(lab, monkeypatch):
    fonts, font = lab.folder / "data/fonts", b"\0\1\0\0 glyphs"
    write(fonts / "family/own.ttf", font), write(fonts / "licence-key.txt", "TOKEN"), write(fonts / "not.ttf", "TOKEN")
    write(lab.folder / "elsewhere/linked.otf", font), write(lab.folder / "elsewhere/diary", "TOKEN")
    (fonts / "folder").symlink_to(lab.folder / "elsewhere"), (fonts / "loop").symlink_to(fonts)
    (fonts / "diary.ttf").symlink_to(lab.folder / "elsewhere/diary")
    monkeypatch.setenv("XDG_DATA_HOME", str(fonts.parent)), monkeypatch.setenv("HOME", str(lab.folder))
    call = lab.callable("""
        places = map(Path, ['/.runner/share/fonts', '/usr/local/share/fonts/personal'])
        found = sorted(path for place in places for path in place.rglob('*') if not path.is_dir())
        return {path.name: [path.read_bytes()[-6:].decode(), bool(fails(open, path, 'a'))] for path in found}
    """)
    assert ok(call()) == {"own.ttf": ["glyphs", True], "linked.otf": ["glyphs", True]}
    write(lab.folder / ".fonts/new.ttf", font), (fonts / "family/own.ttf").unlink()
    assert set(ok(call())) == {"new.ttf", "linked.otf"}
