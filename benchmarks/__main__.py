import importlib
import os
import sys
import tempfile
from pathlib import Path

from benchmarks.bench import Bench

NAMES = (
    "calls",
    "endurance",
    "shell",
    "one_shot",
    "memory",
    "applying",
    "catalog",
    "search",
    "review",
    "images",
    "docker_call",
    "network",
    "mcp_call",
    "server_exec",
    "isolation",
    "against",
)

with tempfile.TemporaryDirectory(prefix="runner-bench-") as folder:
    os.environ["RUNNER_HOME"] = f"{folder}/home"
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # an installed package has its bytecode
    for name in sys.argv[1:] or NAMES:
        module = importlib.import_module(f"benchmarks.{name}")
        print(f"\n## {module.__doc__}\n", flush=True)
        module.run(Bench(Path(folder, name)))
