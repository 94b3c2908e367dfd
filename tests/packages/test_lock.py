import pytest

from runner.packages.lockfile import is_current
from tests.support.index import Index, wheel


def test_a_lock_pins_every_platforms_packages_and_names_no_index(host, monkeypatch):
    packages = [wheel("a", requires=["b; sys_platform == 'win32'"]), wheel("b", tag="py3-none-win_amd64")]
    with Index(*packages, login="me:hunter2") as index:
        index.use(monkeypatch)
        lock = host.lock("a")
        assert host.installed("a", lock=lock) == ["a-1.0"]
    assert b"# format: 1\n" in lock
    assert b'b==1.0 ; sys_platform == "win32"' in lock
    assert all(package.sha256.encode() in lock for package in packages)
    assert not any(word in lock for word in (b"hunter2", b"127.0.0.1", b"://"))


def test_a_lock_holds_back_new_releases_until_it_is_stale(host, index):
    index.add(wheel("a", "1.0"), wheel("b"))
    lock = host.lock("a")
    index.add(wheel("a", "2.0"))
    assert host.installed("a", lock=lock) == ["a-1.0"]
    assert host.installed("a", lock=lock, extra=("b",)) == ["a-1.0", "b-1.0"]
    assert host.installed("a>0", lock=lock) == ["a-2.0"]
    assert any("runner lock" in line for line in host.progress)


def test_only_a_change_of_meaning_makes_a_lock_stale(host, index):
    index.add(wheel("a"), wheel("b"))
    lock = host.lock("a\nb")
    assert is_current(host.needs("# new\r\nB\r\na\r\n", lock=lock.replace(b"\n", b"\r\n"), extra=("c",)))
    assert not is_current(host.needs("a", lock=lock))
    assert not is_current(host.needs("a\nb", lock=lock, packages=("c",)))
    assert not is_current(host.needs("a\nb", lock=b"a==1.0\nb==1.0\n"))
    assert not is_current(host.needs("a\nb"))


def test_a_lock_covers_only_the_pythons_that_the_skill_allows(host, index):
    index.add(wheel("a", requires=["b; python_version < '3.12'"]), wheel("b"))
    assert b"b==" in host.lock("a")
    assert b"b==" not in host.lock("a", python=">=3.12")


@pytest.mark.parametrize("extra", [(), ("b",)])
def test_a_file_that_changed_on_the_index_is_refused(host, index, extra):
    index.add(wheel("a"), wheel("b"))
    lock = host.lock("a")
    index.add(wheel("a", files={"a.py": "changed = True"}))
    assert "requirements.lock, line 4: " in (error := host.failure("a", lock=lock, extra=extra).error)
    assert "Hash mismatch" in error


@pytest.mark.parametrize(
    ("line", "problem"),
    [
        ("b==1.0", "b has no hash"),
        ("--index-url {url}", "a skill cannot choose"),
        ("b @ {url}b-1.0-py3-none-any.whl", "a requirement may not be a URL"),
        ("-r requirements.txt", "'-r requirements.txt' names no"),
    ],
)
def test_a_locks_lines_are_checked(host, index, line, problem):
    index.add(wheel("a"), wheel("b"))
    lock = host.lock("a") + line.format(url=index.url).encode()
    assert f"requirements.lock, line 6: {problem}" in host.failure("a", lock=lock).error


def test_a_lock_with_a_package_cut_out_is_refused(host, index):
    index.add(wheel("a", requires=["b"]), wheel("b"))
    assert "it lacks b" in host.failure("a", lock=host.lock("a").partition(b"b==")[0]).error


def test_a_later_format_is_not_ignored(host):
    assert "format 2" in host.failure("", lock=host.lock("").replace(b"format: 1", b"format: 2")).error
