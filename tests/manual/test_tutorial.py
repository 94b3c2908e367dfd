"""docs/tutorial.md says what happens, with the installed command and at a terminal."""

import os
import re
import subprocess
import sys
from contextlib import suppress

import pytest

from runner.base.failure import CODES
from tests.manual.pages import TUTORIAL, blocks, shows

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs the native engine")

# The one thing that the page leaves to its reader.
TRACE_ID = "$(runner log --code skill_error | grep -oE '[0-9a-f]{32}')"


def at_a_terminal(script):
    """What the script prints there, without colours."""
    screen, its_side = os.openpty()
    environment = os.environ | {"TERM": "xterm", "COLUMNS": "120"}
    printed = b""
    with subprocess.Popen(["bash", "-c", script], stdin=its_side, stdout=its_side, stderr=its_side, env=environment):
        os.close(its_side)
        with open(screen, "rb", buffering=0) as reading, suppress(OSError):  # a terminal ends with EIO
            while part := reading.read(65536):
                printed += part
    return re.sub(r"\r|\x1b\[[\d;]*m", "", printed.decode())


def test_every_step_prints_what_the_page_shows(reader):
    steps = re.findall(r"(?ms)^```sh\n(.*?)^```\n(?:\n```text\n(.*?)^```)?", TUTORIAL.read_text())
    assert len(steps) == len(blocks(TUTORIAL, r"\w+")) - len(blocks(TUTORIAL, "text")) > 10
    assert [shown for _, shown in steps if shown] == blocks(TUTORIAL, "text")

    script = "trap 'failures=$((failures + 1))' ERR\n"
    script += "".join(f"failures=0\n{commands}printf '\\0%s\\0' $failures\n" for commands, _ in steps)
    parts = at_a_terminal(script.replace("TRACE_ID", TRACE_ID)).split("\0")

    for (commands, shown), printed, failures in zip(steps, parts[:-1:2], parts[1::2], strict=True):
        assert shows(shown, printed), f"{commands}\n{printed}"
        refusals = [line for line in shown.splitlines() if line.partition(" ")[0] in CODES]
        assert int(failures) == len(refusals), f"{commands}\n{printed}"
