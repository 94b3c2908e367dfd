"""Runs the `runner` command with the Docker SDK's own code for Windows' named pipes, over a Unix socket.

What stands in for pywin32 fails as that does: with an error that is no OSError, also at the end of a pipe.
"""

import socket
import sys
from contextlib import suppress
from types import SimpleNamespace as Names


class Error(Exception):
    def __init__(self, *details):
        super().__init__(*details)
        self.winerror, self.funcname, self.strerror = details


class Handle(socket.socket):
    def Close(self):
        with suppress(OSError):
            self.shutdown(socket.SHUT_RDWR)
        self.close()


def create_file(address, *_):
    handle = Handle(socket.AF_UNIX)
    if handle.connect_ex(address):
        raise Error(2, "CreateFile", "The system cannot find the file specified.")
    return handle


def read_file(handle, buffer, overlapped=None):
    target = bytearray(buffer) if isinstance(buffer, int) else buffer
    with suppress(OSError):
        if count := handle.recv_into(target):
            (overlapped or Names()).count = count
            return 0, bytes(target[:count])
    raise Error(109, "ReadFile", "The pipe has been ended.")


def write_file(handle, data, overlapped):
    try:
        handle.sendall(data)
    except OSError:
        raise Error(232, "WriteFile", "The pipe is being closed.") from None
    overlapped.count = len(data)


if __name__ == "__main__":
    flags = dict.fromkeys(("GENERIC_READ", "GENERIC_WRITE", "OPEN_EXISTING", "FILE_FLAG_OVERLAPPED"), 0)
    files = {"CreateFile": create_file, "ReadFile": read_file, "WriteFile": write_file}
    sys.modules.update(
        pywintypes=Names(error=Error, OVERLAPPED=Names),
        win32api=Names(CloseHandle=lambda _: None),
        win32event=Names(CreateEvent=lambda *_: 0, WaitForSingleObject=lambda *_: 0, WAIT_TIMEOUT=258, INFINITE=-1),
        win32file=Names(**flags, **files, GetOverlappedResult=lambda _, overlapped, __: overlapped.count),
        win32pipe=Names(error=Error, NMPWAIT_USE_DEFAULT_WAIT=0, GetNamedPipeInfo=lambda _: [0]),
    )
    import docker.api.client

    from runner.fronts.cli import main

    docker.api.client.IS_WINDOWS_PLATFORM = True
    sys.exit(main(sys.argv[1:]))
