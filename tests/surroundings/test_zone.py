"""The spellings of a time zone, and where a call's comes from."""

import os
import shutil
from pathlib import Path

import pytest

from runner.surroundings import zone
from tests.support.lab import ok, write

TOKYO = Path("/usr/share/zoneinfo/Asia/Tokyo")
pytestmark = pytest.mark.skipif(not TOKYO.exists(), reason="needs tzdata")
HOUR = "return subprocess.getoutput('date -d @0 +%H:%M')"


@pytest.mark.parametrize(
    ("given", "passed_on"),
    [
        ("Asia/Tokyo", "Asia/Tokyo"),
        (":Asia/Tokyo", "Asia/Tokyo"),
        (f":{TOKYO}", "Asia/Tokyo"),
        ("JST-9", "JST-9"),
        ("CET-1CEST,M3.5.0,M10.5.0/3", "CET-1CEST,M3.5.0,M10.5.0/3"),
        ("", "UTC"),
        (f":{__file__}", "UTC"),
    ],
)
def test_a_zone_goes_by_its_name_where_it_has_one(given, passed_on):
    assert zone.zone_for((), {"TZ": given}).variable == passed_on


@pytest.mark.parametrize("make", [os.symlink, shutil.copy])
def test_without_a_variable_it_is_the_hosts(desk, monkeypatch, make):
    make(TOKYO, desk.folder / "localtime")
    monkeypatch.setattr(zone, "HOSTS_OWN", str(desk.folder / "localtime")), monkeypatch.delenv("TZ", raising=False)
    assert ok(desk.run(HOUR)) == "09:00"


def test_a_policy_cannot_have_a_file_of_the_host_read(tmp_path):
    own = write(tmp_path / "zone", TOKYO.read_bytes())
    for spelling in (str(own), f":{own}", f"../../..{own}"):
        assert not zone.zone_for((("TZ", spelling),), {}).rules
    assert zone.zone_for((), {"TZ": str(own)}).rules


def test_neither_a_spare_nor_a_cached_result_has_another_callers_zone(desk, monkeypatch):
    name = desk.function(HOUR, files={"skill.yaml": "actions: {run: {function: 'main:run', cache: 1h}}"})
    for given, hour in [("Asia/Tokyo", "09:00"), ("EST5", "19:00")]:
        monkeypatch.setenv("TZ", given)
        assert ok(desk.runner.run(name)) == hour
        desk.runner.warm(name)
