"""The record of a set of changes that is being applied, from which it can be undone.

The file is JSON, one step to a line, after a line with the format's version. A step is written before it is taken, so
the last ones may not have been. IDENTITY is a file's inode, size and time.

    ["workspace", PATH, INODE]
    ["spares", PATH]                    a private folder, for new content and for what that replaces
    ["backup", SPARE, PATH]             PATH is moved to SPARE
    ["put", PATH, IDENTITY, SPARE]      new content takes the name PATH; what was there, if anything, goes to SPARE
    ["mkdir", PATH]  ["rmdir", PATH, MODE, USER, GROUP]  ["chmod", PATH, OLD, NEW]
    ["done"]  ["undone"]                only the spares remain to be removed

Format 1 has no folders of spares. It has ["draft", SPARE] for each new content, and a backup may be a second link.
"""

import json
import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from runner.base.failure import Failure
from runner.base.home import Home
from runner.staging.moves import sync

FORMAT = 2
Step = list[Any]
WhenDone = Callable[[list[Step]], None]


def journal_path(home: Home) -> Path:
    return home.state_folder("journal") / "applying.jsonl"


def note(journal: Path, *steps: Step, lasting: bool = False) -> None:
    """With `lasting`, the journal so far outlives a power cut."""
    with open(journal, "a+b", opener=lambda path, flags: os.open(path, flags, 0o600)) as file:
        if size := file.seek(0, os.SEEK_END):
            file.seek(size - 1)
        if file.read(1) not in (b"", b"\n"):  # a line that was cut short is a step that was not taken
            file.seek(0)
            size = file.truncate(file.read().rfind(b"\n") + 1)
        file.writelines(f"{json.dumps(step)}\n".encode() for step in (*[["format", FORMAT]] * (not size), *steps))
        if lasting:
            file.flush()
            os.fsync(file.fileno())
            sync([str(journal.parent)])
            if sys.platform == "darwin":  # where fsync leaves everything in the drive's own cache
                import fcntl

                fcntl.fcntl(file, fcntl.F_FULLFSYNC)


def steps_in(journal: Path) -> list[Step]:
    steps = []
    for line in journal.read_bytes().split(b"\n")[:-1]:
        try:
            steps.append(json.loads(line))
        except ValueError:  # a power cut has garbled what was not synced, and so had not been acted on
            break
    if steps and steps[0] not in (["format", 1], ["format", FORMAT]):
        error = f"A newer version of the runner left unfinished changes in {journal}."
        raise Failure("internal_error", error, "Run that version once, and it will finish or undo them.")
    return steps[1:]
