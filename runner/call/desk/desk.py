"""Takes a stand-in's one line. Every command has a desk and few use it, so it imports little."""

import threading
from typing import TYPE_CHECKING

from runner.base.progress_monitor import Monitor
from runner.base.units import MB
from runner.call.host import Host
from runner.call.plan import Plan
from runner.call.run.job import Job
from runner.gateway.streams import GuestStream

if TYPE_CHECKING:
    from runner.call.desk.clerk import Clerk

MOST_BYTES = 4 * MB


class Desk:
    def __init__(self, plan: Plan, host: Host, monitor: Monitor) -> None:
        self._given = plan, host, monitor
        self._clerk: Clerk | None = None
        self._turn = threading.Lock()

    def __call__(self, stream: GuestStream, clock: Job) -> None:
        from runner.packages import stand_ins
        from runner.packages.parcel import line

        text = bytearray()
        while not text.endswith(b"\n") and len(text) <= MOST_BYTES and (more := stream.read()):
            text += more
        if text == line("code"):
            stream.write(stand_ins.code())
        elif len(text) > MOST_BYTES:
            stream.write(line("refused", why=f"An order may have {MOST_BYTES // MB} MB, with its lists and locks."))
        else:
            from runner.call.desk.clerk import Clerk

            with self._turn:
                self._clerk = self._clerk or Clerk(*self._given)
                if not stream.has_spoken(0):  # or it has hung up while it waited
                    self._clerk.serve(bytes(text), stream, clock)
        stream.finish()
