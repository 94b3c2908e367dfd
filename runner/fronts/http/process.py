"""Runs the app until a signal comes, and then lets the calls finish."""

import asyncio
import signal
import socket
import time
from collections.abc import Callable

import uvicorn
from starlette.types import ASGIApp

from runner.fronts.http.service import Service

LAST_WORDS_SECONDS = 5
"""For cancelled calls to be recorded and answered."""


def serve(app: ASGIApp, listener: socket.socket, service: Service, ready: Callable[[], None]) -> None:
    class Server(uvicorn.Server):
        async def startup(self, sockets: list[socket.socket] | None = None) -> None:
            await super().startup(sockets)
            ready()

        async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
            service.is_draining = True
            await self._until_idle(service.settings.drain)
            service.stopping.set()
            self.force_exit = False
            await self._until_idle(LAST_WORDS_SECONDS)
            await super().shutdown(sockets)

        async def _until_idle(self, seconds: float) -> None:
            deadline = time.monotonic() + seconds
            while not (service.is_idle or self.force_exit) and time.monotonic() < deadline:
                await asyncio.sleep(0.02)

    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: None)  # uvicorn passes it on, once it has stopped
    # By the time of uvicorn's own grace only streams are open, and they never end by themselves.
    config = uvicorn.Config(
        app, log_level="warning", ws="none", proxy_headers=False, server_header=False, timeout_graceful_shutdown=1
    )
    Server(config).run([listener])
