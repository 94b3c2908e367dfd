"""Other ways to run a script. Each gives the start of a command line, or raises Missing."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

from benchmarks.bench import PEERS, PYTHON, RUNNER, Bench, Missing
from runner.guest import layout

SRT = "@anthropic-ai/sandbox-runtime@0.0.78"
BASES = ("python:3.12-slim", "skill-runner-base:bookworm")


def _require(*programs: str) -> None:
    if absent := [name for name in programs if not shutil.which(name)]:
        raise Missing(f"PATH has no {', '.join(absent)}")


def python_with(bench: Bench, package: str) -> Path:
    """The same interpreter, in an environment that has that package and nothing else."""
    if not (python := bench.folder / package / "bin/python").exists():
        subprocess.run([PYTHON, "-m", "venv", "--without-pip", python.parents[1]], check=True)
        install = [sys.executable, "-m", "pip", "--python", python, "install", "-qq", package]
        subprocess.run(install, check=True)
    return python


def bubblewrap(bench: Bench, *readable: Path) -> list[object]:
    """As it is commonly used: new namespaces, the system read-only, and the workspace writable. It sets no limits."""
    _require("bwrap")
    shown = ["/usr", "/bin", "/lib", "/lib64", "/etc", sys.base_prefix, PEERS / "python", *readable]
    return [
        *("bwrap", "--unshare-all", "--die-with-parent", "--new-session", "--cap-drop", "ALL"),
        *("--proc", "/proc", "--dev", "/dev", "--tmpfs", "/tmp"),
        *(word for path in shown for word in ("--ro-bind-try", path, path)),
        *("--bind", bench.workspace, bench.workspace, "--chdir", bench.workspace),
    ]


def srt(bench: Bench, *domains: str, writable: Path | None = None) -> list[str]:
    _require("npm", "node", "bwrap", "socat", "rg")
    if not (program := PEERS / "node_modules/.bin/srt").exists():
        install = ["npm", "install", "--silent", "--ignore-scripts", "--prefix", PEERS, SRT]
        if subprocess.run(install, stdout=subprocess.DEVNULL).returncode:
            raise Missing(f"npm cannot install {SRT}")
    network = {"allowedDomains": domains, "deniedDomains": []}
    files: dict[str, list[str]] = {"denyRead": [], "allowWrite": [str(writable)] if writable else [], "denyWrite": []}
    (settings := bench.folder / "srt.json").write_text(json.dumps({"network": network, "filesystem": files}))
    return [str(program), "--settings", str(settings)]


def image_of(skill: Path) -> str:
    _require("docker")
    if subprocess.run(["docker", "version"], capture_output=True).returncode:
        raise Missing("no Docker daemon answers")
    if not subprocess.check_output(["docker", "images", "--quiet", *(f"--filter=reference={name}" for name in BASES)]):
        raise Missing(f"Docker has no base image; run `runner base`, or pull {BASES[0]}")
    if (built := subprocess.run([RUNNER, "build", skill, "--json"], capture_output=True, text=True)).returncode:
        raise Missing(f"`runner build` failed: {' '.join((built.stdout or built.stderr).split())}")
    return json.loads(built.stdout)[0]["image"]


def docker_run(skill: Path, script: str) -> list[str]:
    """Of a script in the skill's own image. Without a network it starts sooner, so this is the harder one to match."""
    start = ["docker", "run", "--rm", "--network", "none", "--env", f"PYTHONUSERBASE={layout.PACKAGES}"]
    return [*start, image_of(skill), f"{layout.PROGRAMS}/python3", f"{layout.SKILL}/{script}"]
