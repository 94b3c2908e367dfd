"""How the supervisor knows that a process can do nothing more."""

import os
import signal
import subprocess
import sys

from runner.guest.leftovers import is_past_acting
from tests.support.lab import eventually

FIRST_THREAD_ENDS = """
import ctypes, threading, time
threading.Thread(target=time.sleep, args=[60]).start()
ctypes.CDLL(None).pthread_exit(None)
"""


def test_a_process_is_past_acting_only_once_its_last_thread_is():
    def state():
        with open(f"/proc/{process.pid}/stat") as facts:
            return facts.read().rpartition(") ")[2][0]

    assert not is_past_acting(os.getpid())
    with subprocess.Popen([sys.executable, "-IS", "-c", FIRST_THREAD_ENDS]) as process:
        eventually(lambda: state() == "Z")
        was_past_acting = is_past_acting(process.pid)
        os.kill(process.pid, signal.SIGKILL)
        assert not was_past_acting and eventually(lambda: is_past_acting(process.pid))
