"""Some scripts cannot run as they lie. They run from a copy of the skill in scratch space, with that put right."""

from __future__ import annotations

import json
import os

from . import layout

_SCRATCH = "/tmp"
_SHELLS = ("bash", "sh", "dash", "zsh", "ksh")
_BOM = b"\xef\xbb\xbf"
_MODULE_SYNTAX = rb"(?m)^(import[ {*'\"]|export )|\bimport\.meta\b"
_COMMONJS = rb"\b(module\.exports|exports\.\w+ =|require\.main|__dirname|__filename)\b|\brequire\("


def runnable(target: str, program: str) -> str:
    """The path to run."""
    skill = layout.skill_folder()
    copy = _SCRATCH + skill
    if program in _SHELLS and _shell_needs_fixing(skill, target):
        for path in _copy(skill):
            if _is_script(path) or path == f"{copy}/{target}":
                _write(path, _read(path).removeprefix(_BOM).replace(b"\r\n", b"\n"), 0o555)
    elif program in ("node", "tsx") and (ending := _ending_as_mended(skill, target, program)) is not None:
        _copy(skill)
        content = _read(f"{copy}/{target}")
        _write(f"{copy}/{(target := target + ending)}", content, 0o555)
        if _is_module(content, program):
            manifest, fields = _manifest_for(copy, target)
            _write(manifest, json.dumps({"type": "module"} | fields).encode(), 0o444)
    else:
        return f"{skill}/{target}"
    for folder, _, _ in os.walk(copy):  # or a write to the skill's own folder would seem to work
        os.chmod(folder, 0o555)
    return f"{copy}/{target}"


def _shell_needs_fixing(skill: str, target: str) -> bool:
    """Whether it, or a script that it names, has Windows' line ends, or is to be started and has no execute bit."""
    others = [path for path in _files(f"{skill}/{os.path.dirname(target)}") if _is_script(path)]
    reached = [f"{skill}/{target}"]
    for path in reached:
        text = _read(path)
        if text.startswith(_BOM) or text.partition(b"\n")[0].endswith(b"\r"):
            return True
        if path != reached[0] and text.startswith(b"#!") and not os.access(path, os.X_OK):
            return True
        reached += [other for other in others if other not in reached and os.fsencode(os.path.basename(other)) in text]
    return False


def _ending_as_mended(skill: str, target: str, program: str) -> str | None:
    """What to add to its name, or None if Node 18 would already read it as it is meant."""
    is_module = _is_module(_read(f"{skill}/{target}"), program)
    if not target.endswith((".js", ".mjs", ".cjs", ".jsx", ".ts", ".mts", ".cts", ".tsx")):
        return ".ts" if program == "tsx" else ".mjs" if is_module else None
    if not is_module or target[-4:-2] in (".m", ".c") or "type" in _manifest_for(skill, target)[1]:
        return None
    siblings = (path for path in _files(f"{skill}/{os.path.dirname(target)}") if path.endswith(".js"))
    return None if any(b"module.exports" in _read(path) for path in siblings) else ""


def _is_module(text: bytes, program: str) -> bool:
    """tsx takes `import` in CommonJS too, but not an `await` outside a function."""
    import re

    if program == "tsx":
        return b"import.meta" in text or (b"await" in text and not re.search(_COMMONJS, text))
    return bool(re.search(_MODULE_SYNTAX + rb"|^(await|(const|let) [^\n]{1,200}= await) ", text)) and (
        b"import.meta" in text or not re.search(_COMMONJS, text)
    )


def _manifest_for(root: str, target: str) -> tuple[str, dict[str, object]]:
    while target:
        target = os.path.dirname(target)
        try:
            return (path := os.path.join(root, target, "package.json")), dict(json.loads(_read(path)))
        except (OSError, ValueError, TypeError):
            continue
    return f"{root}/package.json", {}


def _copy(skill: str) -> list[str]:
    """Folders that may be written stay the real ones, and so does the rest of its plugin."""
    import shutil

    os.makedirs(_SCRATCH + skill)
    os.symlink(f"{layout.PACKAGES}/node_modules", f"{_SCRATCH}{layout.PREFIX}/node_modules")
    above = skill
    while (above := os.path.dirname(above)) != layout.PREFIX:
        for path in (f"{above}/{name}" for name in os.listdir(above)):
            if not os.path.lexists(_SCRATCH + path):
                os.symlink(path, _SCRATCH + path)
    for top, folders, names in os.walk(skill):
        for name in [*folders, *names]:
            copy = _SCRATCH + (path := f"{top}/{name}")
            if os.path.islink(path):
                os.symlink(os.readlink(path), copy)
            elif name in names:
                shutil.copyfile(path, copy)
                os.chmod(copy, os.stat(path).st_mode & 0o555)
            elif os.access(path, os.W_OK):
                os.symlink(path, copy)
                folders.remove(name)
            else:
                os.mkdir(copy)
    return _files(_SCRATCH + skill)


def _files(folder: str) -> list[str]:
    paths = (os.path.join(top, name) for top, _, names in os.walk(folder) for name in names)
    return [path for path in paths if os.path.isfile(path)]


def _is_script(path: str) -> bool:
    """Not one with a binary payload, whose bytes must stay."""
    with open(path, "rb") as file:
        is_named = path.endswith((".sh", ".bash")) or file.read(5).removeprefix(_BOM).startswith(b"#!")
    return is_named and b"\0" not in _read(path)


def _read(path: str) -> bytes:
    with open(path, "rb") as file:
        return file.read()


def _write(path: str, content: bytes, mode: int) -> None:
    if os.path.lexists(path := os.path.realpath(path)):
        os.unlink(path)
    with open(path, "wb") as file:
        file.write(content)
    os.chmod(path, mode)
