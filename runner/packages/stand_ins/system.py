"""Stands for apt, brew and sudo. A sandbox's system is read-only, so they can only look."""

import glob
import re
import shutil

from runner.packages.stand_ins.desk import Refusal, order
from runner.packages.uv_stand_in import become

_IN_DEBIAN = {"poppler": "poppler-utils", "tesseract": "tesseract-ocr", "node": "nodejs", "python": "python3"}
_PROGRAMS = {"poppler-utils": "pdftoppm", "tesseract-ocr": "tesseract", "nodejs": "node", "libreoffice": "soffice"}
_PROGRAMS |= {"python3-pip": "pip", "python3-venv": "python3", "chromium-browser": "chromium", "ripgrep": "rg"}


def main(name: str, words: list[str]) -> None:
    if name == "sudo":
        _sudo(words)
        return
    plain = [word for before, word in zip(["", *words], words, strict=False) if before not in ("-o", "-t")]
    verb, *names = [word for word in plain if not word.startswith("-")] or [""]
    if verb in ("update", "clean"):
        print("Nothing to do: the sandbox's system is read-only.")
    elif verb == "install" and names:
        _require([_IN_DEBIAN.get(each, each) if name == "brew" else each for each in map(_bare, names)])
    else:
        raise Refusal(f"The sandbox's system is read-only. Only `{name} install` works, for what is there already.")


def _bare(name: str) -> str:
    return re.split(r"[=@:]", name)[0].rpartition("/")[2].lower()


def _require(names: list[str]) -> None:
    def is_here(name: str) -> bool:
        lists = (f"/var/lib/dpkg/info/{glob.escape(name)}{ending}" for ending in (".md5sums", ":*.md5sums"))
        return bool(shutil.which(_PROGRAMS.get(name, name)) or any(map(glob.glob, lists)))

    unseen = [name for name in names if not is_here(name) or (name == "npm" and not is_here("nodejs"))]
    order("system", names=unseen)
    for name in names:
        print(f"{name} is already installed.")


def _sudo(words: list[str]) -> None:
    """Install lines often start with it, and here none of them needs it."""
    while words and (words[0] in ("-E", "-H", "-n", "--") or re.match(r"[A-Z_]+=", words[0])):
        words = words[1:]
    if not (words and re.fullmatch(r"apt(-get)?|pip[\d.]*|uv|np[mx]|playwright", words[0])):
        raise Refusal("Nothing runs as root in the sandbox. Run the command without sudo.")
    become(words)
