"""`runner sync` of 100 skills, each with a policy and an approval"""

import subprocess
import time

from benchmarks.bench import RUNNER, Bench, medians, print_table, rounds, settle, verdict

SKILLS, GOAL_MS = 100, 1000


def run(bench: Bench) -> None:
    for number in range(SKILLS):
        pages = {f"references/{page}.md": f"Page {page} of skill {number}.\n" * 100 for page in range(8)}
        bench.skill(f"kit/skill-{number}", {"main.py": "def run(file: str): pass", **pages})
    git = ["git", "-C", str(bench.folder / "kit"), "-c", "user.name=Bench", "-c", "user.email=bench@example.test"]
    for words in (["init", "--quiet"], ["add", "."], ["commit", "--quiet", "--message=Add skills"]):
        subprocess.run([*git, *words], check=True)
    commit = subprocess.check_output([*git, "rev-parse", "HEAD"], text=True).strip()
    lines = ["skills:"]
    for number in range(SKILLS):
        (bench.workspace / f"{number}.yaml").write_text(f"read: [{{param: file}}]\nwrite: [out-{number}/]\n")
        lines += [f"- source: {(bench.folder / 'kit').as_uri()}#skill-{number}@{commit}", f"  policy: {number}.yaml"]
    (bench.workspace / "team.yaml").write_text("\n".join(lines))

    sync = bench.command(RUNNER, "sync", "team.yaml", "--yes", "--json")
    try:
        started = time.perf_counter()
        sync()
        first = (time.perf_counter() - started) * 1000
        bench.command(RUNNER, "approve", "--all", "--into", "team.yaml", "--yes", "--json")()
        settle()
        sync()
        cases = {"nothing to do": sync, "`--check`": bench.command(RUNNER, "sync", "team.yaml", "--check")}
        times = medians(cases, rounds(5))
    finally:  # the other benchmarks share this home
        bench.command(RUNNER, "remove", "--all", "--yes", "--json")()
    rows = [(name, f"{ms:,.0f}", verdict(ms < GOAL_MS)) for name, ms in times.items()]
    print_table(["sync", "ms", f"under {GOAL_MS:,} ms"], [("the first", f"{first:,.0f}", ""), *rows])
