"""Which files a program needs around it. A skill chooses the program, so these must hold none of the person's data."""

import glob
import os
import re
from contextlib import suppress

from runner.base.home import Home
from runner.base.paths import within
from runner.base.programs import output_of
from runner.base.store import remembered
from runner.surroundings.credentials import may_hold_a_credential
from runner.surroundings.managers import managed_installation, to_ask
from runner.surroundings.model import Environment, home_of, path_of

_CODE = ("bin", "sbin", "lib", "lib32", "lib64", "libexec", "include", "share", "*.so", "*.so.*")
_PUBLIC = ("etc/fonts", "etc/ImageMagick-*", "etc/ca-certificates", "etc/openssl*/cert.pem", "ssl/c*ert.pem")
_OF_CONDA = (*_CODE, *_PUBLIC, "ssl/openssl.cnf", "*-conda*-linux-gnu", "fonts")
_OF_HOMEBREW = (*_CODE, *_PUBLIC, "Cellar", "opt")
_CONDA = r".*/\.?((ana|mini)conda\d?|miniforge\d?|mambaforge|micromamba|conda)(/envs/[^/]+)?"
_SIGNS_OF_A_BUNDLE = (
    *("lib/modules", "lib/tools.jar", "lib/rt.jar"),
    *("pkg/include/textflag.h", "program/versionrc", "resources.pak", "omni.ja"),
)
"""Files of a JDK, Go, LibreOffice, Chrome or Firefox as its makers pack it, which needs all of its folder."""
_NOT_CODE = ("etc", "var", "tmp", "log", "logs")
_NIX_STORE = "/nix/store"


def usual_parts(program: str, environment: Environment, home: Home) -> list[str] | None:
    """None unless it lies where programs are usually installed. `program` has no link in it."""
    if within(program, _NIX_STORE):
        return remembered(home, ("nix", program), lambda: _nix_closure(program, environment))
    own = home_of(environment)
    above = [folder for folder in _folders_above(program) if not within(own, folder)]
    for folder in above:
        if os.path.isdir(f"{folder}/conda-meta") or re.fullmatch(_CONDA, folder):
            return _matching(folder, _OF_CONDA, program)
        if os.path.isdir(f"{folder}/Cellar") or folder.endswith(("/.linuxbrew", "/homebrew")):
            return _matching(folder, _OF_HOMEBREW, program)
    if (managed := managed_installation(program, environment)) and managed in above:
        return _all_code_in(managed)
    if program.startswith(("/opt/", "/usr/local/", "/usr/games/")) and (own == "/" or not within(program, own)):
        return _of_a_vendor(program, [folder for folder in above if folder not in ("/opt", "/usr", "/usr/local")])
    return [program] if managed == program else None


def parts_of_named(program: str) -> list[str]:
    """For one that the operator has named: its virtual environment or npm package, or else the file alone."""
    if package := re.match(r".*?/node_modules/(@[^/]+/)?[^/]+(?=/)", program):
        return [package[0]]
    top = os.path.dirname(os.path.dirname(program))
    return _matching(top, (*_CODE, "pyvenv.cfg"), program) if os.path.isfile(f"{top}/pyvenv.cfg") else [program]


def _folders_above(path: str) -> list[str]:
    """The nearest first."""
    parts = path.split("/")
    return ["/".join(parts[:count]) for count in range(len(parts) - 1, 1, -1)]


def _matching(folder: str, patterns: tuple[str, ...], program: str) -> list[str]:
    return [program, *(path for pattern in patterns for path in glob.glob(f"{glob.escape(folder)}/{pattern}"))]


def _all_code_in(folder: str) -> list[str]:
    paths = (f"{folder}/{name}" for name in os.listdir(folder) if name not in _NOT_CODE and name[0] != ".")
    return [path for path in paths if not may_hold_a_credential(path)]


def _of_a_vendor(program: str, above: list[str]) -> list[str]:
    """A service keeps its data and settings beside its code there, so only what is named like code is shown."""
    for folder in above[:2]:
        if any(os.path.isfile(f"{folder}/{sign}") for sign in _SIGNS_OF_A_BUNDLE):
            return _all_code_in(folder)
    has_bin = (os.path.dirname(folder) for folder in reversed(above) if os.path.basename(folder) in _CODE)
    top = next(has_bin, os.path.dirname(program))
    return _matching(top, (*_CODE, "pyvenv.cfg", "boot", "jre"), program) if top in above else [program]


def _nix_closure(program: str, environment: Environment) -> list[str]:
    """Not the whole store, which has copies of the person's projects and settings."""
    own = "/".join(program.split("/")[:4])
    places = [*path_of(environment), "/nix/var/nix/profiles/default/bin", "/run/current-system/sw/bin"]
    with suppress(OSError):
        if query := to_ask("nix-store", places, environment):
            return [own, *os.fsdecode(output_of([query, "--query", "--requisites", own], 60, cwd="/")).split()]
    with open(program, "rb") as file:  # then at least what it names itself
        named = re.findall(rb"/nix/store/[0-9a-z]{32}-[\w.+-]+", file.read(2**26))
    return [own, *filter(os.path.exists, map(os.fsdecode, named))]
