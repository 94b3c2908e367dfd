import pytest

from runner.base.failure import Failure
from runner.packages.failures import for_a_command
from runner.packages.model import Needs
from runner.packages.requirements import added, declared

HASH = "sha256:" + "a" * 64


def read(text, others=None, **options):
    files = {"requirements.txt": text} | (others or {})
    content = tuple((name, text if isinstance(text, bytes) else text.encode()) for name, text in files.items())
    return declared(Needs(files=content, **options))


def refusal(text, others=None, **options):
    with pytest.raises(Failure) as caught:
        read(text, others, **options)
    assert (caught.value.code, caught.value.fix_by) == ("build_failed", "author")
    return caught.value.error


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "cp1252"])
@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_files_as_people_save_them(encoding, end):
    text = f"# café\n\nMy_Pkg[b,a] >= 1  # why\nb==2 \\\n  --hash={HASH}\n\tc; os_name == 'nt'"
    lines = read(text.replace("\n", end).encode(encoding))
    assert [(line.where[-1], line.bare, line.hashes) for line in lines] == [
        ("3", "my-pkg[a,b]>=1", ()),
        ("4", "b==2", (HASH,)),
        ("6", 'c ; os_name == "nt"', ()),
    ]


def test_includes_are_relative_to_their_file_and_may_form_a_ring():
    others = {"more/a.txt": "a\n-c limits.txt\n-r ../requirements.txt", "more/limits.txt": "b<2", "dev.txt": "unused"}
    lines = read("--requirement=./more/a.txt", others)
    assert [(line.bare, line.constraint) for line in lines] == [("a", False), ("b<2", True)]


@pytest.mark.parametrize(
    "line",
    [
        "pandas = 2",
        "pip install pandas",
        "pandas==",
        "pandаs",
        "a==1 --hash=md5:00",
        f"a>=1 --hash={HASH}",
        "a==1 --config-settings x=y",
        "--no-binary :all:",
        "-r missing.txt",
        "-r ../outside.txt",
        "-",
        "a; os_name == 'x\\n--no-index'",
        "a; os_name == 'x --hash=y'",
        "a @ https://files.example.test/${TOKEN}/a-1-py3-none-any.whl",
        "a @ https://[broken/a-1-py3-none-any.whl",
        "./relative/a-1-py3-none-any.whl",
        "a; " + "(" * 1900,
        "a" * 3000,
    ],
    ids=lambda line: line[:40],
)
def test_a_bad_line_is_named(line):
    assert "requirements.txt, line 2: " in refusal(f"good\n{line}\n", allow_urls=True)


@pytest.mark.parametrize(
    "line",
    [
        "a @ https://files.example.test/a-1-py3-none-any.whl",
        "a@file:///srv/a",
        "https://files.example.test/a-1.tar.gz",
        "git+https://git.example.test/a.git#egg=a",
        "-e git+https://git.example.test/a.git#egg=a",
        "/srv/a-1-py3-none-any.whl",
    ],
)
def test_urls_and_paths_need_the_operator(line):
    assert "line 1: a requirement may not be a URL or a path" in refusal(line)
    assert [(found.name, bool(found.url)) for found in read(line, allow_urls=True)] == [("a", True)]


@pytest.mark.parametrize("line", [".", "-e .", "vendor/a", "a-1-py3-none-any.whl", "a.tar.gz", "C:\\a"])
def test_what_pip_takes_for_a_path_is_one(line):
    assert "may not be a URL or a path" in refusal(line)


@pytest.mark.parametrize("line", ["-e .", "vendor/a", "a @ ./a"])
def test_the_operator_is_not_led_to_allow_urls_for_a_relative_path(line):
    with pytest.raises(Failure) as caught:
        read(line)
    assert "never allows a relative path" in caught.value.suggestion
    assert "never allows" not in for_a_command(caught.value)
    assert "neither a whole URL nor an absolute path" in refusal(line, allow_urls=True)


@pytest.mark.parametrize("option", ["-i ", "-i", "--index-url=", "--extra-index-url ", "-f ", "--trusted-host "])
def test_a_skill_never_chooses_the_index(option):
    error = refusal(f"{option}https://me:hunter2@index.example.test/", allow_urls=True)
    assert "line 1: a skill cannot choose where packages come from" in error
    assert "hunter2" not in error


def test_packages_in_skill_yaml_are_checked_like_lines():
    assert "skill.yaml, item 2 of needs.packages" in refusal("", packages=("a", "b\n--no-index"))


def test_a_bad_with_is_the_operators_to_fix():
    with pytest.raises(Failure) as caught:
        added(Needs(extra=("a = 1",)))
    assert caught.value.fix_by == "operator"
