"""Gives a shell its pip, uv, npm and the like. All are one small file, which asks the host for its code."""

import os
import sys

from . import layout

PIPS = ("pip", "pip3", f"pip3.{sys.version_info[1]}")
PIP_VERSION = "25.0"
NAMES = (*PIPS, "pipx", "uv", "uvx", "npm", "npx", "pnpm", "yarn", "apt", "apt-get", "brew", "sudo")
LAUNCHER = f"{layout.STAND_INS}/.launcher"
SITE = f"lib/python3.{sys.version_info[1]}/site-packages"

_LAUNCHER = f"""#!{layout.PROGRAMS}/python3 -IS
import _socket, json, sys
desk = _socket.socket(_socket.AF_UNIX)
try:
    desk.connect({layout.DESK!r})
    desk.sendall(b'{{"kind": "code"}}\\n')
    sources = json.loads(open(desk.fileno(), "rb", closefd=False).readline())
except (OSError, ValueError):
    sys.exit("The runner does not answer. This program works only while a command is running.")
desk.close()
class Code:
    def find_spec(name, *_):
        if name in sources:
            return type(sys.__spec__)(name, Code, is_package=not sources[name])
    def create_module(spec): pass
    def exec_module(module):
        exec(compile(sources[module.__name__], module.__name__, "exec"), vars(module))
sys.meta_path.append(Code)
from runner.packages.stand_ins.main import main
main()
"""
# `python -m venv` would bring a real pip, and Playwright would go for its downloads. Neither can reach anything.
_DETOUR = f"""import os, sys
name, *rest = sys.orig_argv[1 + (is_module := sys.orig_argv[1] == "-m"):]
name = name if is_module else name.rpartition("/bin/")[2]
installs = rest[:1] in (["install"], ["install-deps"]) and not {{"-h", "--help", "--dry-run", "--list"}} & set(rest)
if (name == "venv" and is_module) or (name == "playwright" and installs):
    os.execv({LAUNCHER!r}, ["python", name, sys.executable, *rest])
"""
_HOOK = "import sys; {'venv', 'install', 'install-deps'} & set(sys.orig_argv[1:4]) and __import__('_runner_detour')\n"
_PIP = f"""import os, sys
os.execv({LAUNCHER!r}, ['python', 'pip', '--python', sys.executable, *sys.argv[1:]])
"""


def place_stand_ins(env: dict[str, str]) -> None:
    """What is installed later comes before the skill's own packages."""
    os.mkdir(layout.STAND_INS)
    _write(LAUNCHER, _LAUNCHER, 0o755)
    for name in NAMES:
        os.link(LAUNCHER, f"{layout.STAND_INS}/{name}")
    furnish(f"{layout.USER_BASE}/{SITE}", [f"{layout.PACKAGES}/{SITE}"])
    own = f"{layout.PROGRAMS}:"
    env["PATH"] = f"{layout.STAND_INS}:{env['PATH'].replace(own, f'{own}{layout.USER_BASE}/bin:', 1)}"
    env["PYTHONUSERBASE"] = layout.USER_BASE
    modules = (env.get("NODE_PATH"), f"{layout.USER_BASE}/lib/node_modules", f"{layout.PACKAGES}/node_modules")
    env["NODE_PATH"] = ":".join(filter(None, modules))


def furnish(site: str, beneath: list[str]) -> None:
    """Makes a folder of packages lead to the stand-ins, and to the packages `beneath` it."""
    os.makedirs(f"{site}/pip", exist_ok=True)
    _write(f"{site}/pip/__init__.py", f"__version__ = {PIP_VERSION!r}\n")
    _write(f"{site}/pip/__main__.py", _PIP)
    _write(f"{site}/_runner_detour.py", _DETOUR)
    _write(f"{site}/_runner.pth", _HOOK + "".join(f"import site; site.addsitedir({each!r})\n" for each in beneath))


def _write(path: str, text: str, mode: int = 0o644) -> None:
    file = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, mode)
    os.write(file, text.encode())
    os.close(file)
