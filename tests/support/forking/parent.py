"""Imports the runner once, and forks for each `stand_in.py` that connects. It ends with its standard input."""

import atexit
import gc
import importlib
import marshal
import os
import pkgutil
import select
import signal
import socket
import sys
import tempfile
import threading
from contextlib import suppress

# What runs in a sandbox, or takes longer to import than all the tests that use it would save.
NOT_AHEAD = ("__main__", "guest", "launcher", "builder", "code_action", "kubernetes", "langchain", "meaning")


def import_below(package):
    for found in pkgutil.iter_modules(package.__path__):
        if found.name not in NOT_AHEAD:
            with suppress(ImportError):  # the command that needs it will say so
                module = importlib.import_module(f"{package.__name__}.{found.name}")
                if found.ispkg:
                    import_below(module)


def fork_for_each(listener):
    """Returns in each fork, with the connection to its stand-in."""
    while listener in select.select([listener, sys.stdin], [], [])[0]:
        stand_in, _ = listener.accept()
        if os.fork() == 0:
            listener.close()
            return stand_in
        stand_in.close()
        reap()
    reap()
    os._exit(0)


def reap():
    with suppress(ChildProcessError):
        while os.waitpid(-1, os.WNOHANG)[0]:
            pass


def take_the_place_of(stand_in):
    _, streams, _, _ = socket.recv_fds(stand_in, 1, 3)
    messages = stand_in.makefile("rb")
    words, folder, umask, environment = marshal.load(messages)
    for number, name in enumerate(("stdin", "stdout", "stderr")):
        os.dup2(streams[number], number)
        os.close(streams[number])
        old, buffering = getattr(sys, name), 1 if name == "stderr" else -1
        new = open(number, old.mode, buffering, old.encoding, old.errors, "\n", closefd=False)  # noqa: SIM115
        setattr(sys, name, new)
        setattr(sys, f"__{name}__", new)
    os.chdir(folder)
    os.umask(umask)
    os.environb.clear()
    os.environb.update(environment)
    sys.argv[1:], tempfile.tempdir = words, None
    threading.Thread(target=take_signals, args=[messages], daemon=True).start()


def take_signals(messages):
    with suppress(OSError):
        while number := messages.read(1):
            signal.pthread_kill(threading.main_thread().ident, number[0])
    os.kill(os.getpid(), signal.SIGKILL)  # as the stand-in was


def leave():
    """Registered first, so it runs last. Taking the modules apart would cost more than most commands."""
    with suppress(OSError):
        sys.stdout.flush()
    sys.stderr.flush()
    stand_in.send(bytes([code]))
    os._exit(code)


atexit.register(leave)
gc.disable()
import_below(importlib.import_module("runner"))
gc.freeze()
gc.enable()
stand_in, code = fork_for_each(socket.socket(fileno=int(sys.argv[1]))), 1
take_the_place_of(stand_in)
try:
    code = importlib.import_module("runner.fronts.cli").main(sys.argv[1:])
except SystemExit as exit:
    code = 1 if isinstance(exit.code, str) else exit.code or 0
    raise
