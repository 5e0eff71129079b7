"""Runs the page on this computer until it is stopped."""

import os
import secrets
import socket
from collections.abc import Callable
from types import FrameType

import uvicorn

from askless.errors import InvalidOption
from askless.job.job import Job
from askless.web.routes import application
from askless.web.shared import SharedJob

LOOPBACK = "127.0.0.1"


def serve(
    job: Job,
    *,
    port: int | None = None,
    instructions: str | None = None,
    announce: Callable[[str], None] = print,
    finished: Callable[[], None] = lambda: None,
) -> bool:
    """Serves the job until Ctrl-C, SIGTERM or the page's Stop button. True if the job is done.

    `announce` gets the page's address once it can be opened. `finished` is called whenever the job
    becomes done, which a correction can bring about again. A job that a program has answered, or
    that had other `instructions`, is refused unless it was opened with `same_task=True`.
    """
    token = secrets.token_urlsafe(24)

    def stop() -> None:
        server.should_exit = True

    with _listener(port or 0) as listener:
        job.use_oracle("people", instructions)
        shared = SharedJob(job, finished)
        shared.is_done()  # reading the rows can be slow or fail, and the terminal shows both best
        url = f"http://{LOOPBACK}:{listener.getsockname()[1]}/?token={token}"
        config = uvicorn.Config(
            application(shared, token, stop),
            log_config=None,
            log_level="error",
            access_log=False,
            proxy_headers=False,
            lifespan="off",
            ws="none",
        )
        server = _Server(config, lambda: announce(url))
        server.run([listener])
    return shared.is_done()


def _listener(port: int) -> socket.socket:
    if not 0 <= port <= 65535:
        raise InvalidOption(f"port is {port}, but must be from 1 to 65535.")
    try:
        listener = socket.create_server((LOOPBACK, port))
    except OSError as error:
        raise InvalidOption(
            f"Port {port} cannot be used: {os.strerror(error.errno or 0)}. "
            "Name another, or leave it out to get a free one."
        ) from error
    # asyncio sets this only on sockets of its own making. Without it each reply waits 40 ms.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


class _Server(uvicorn.Server):
    def __init__(self, config: uvicorn.Config, listening: Callable[[], None]) -> None:
        super().__init__(config)
        self._listening = listening

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        await super().startup(sockets)
        self._listening()

    def handle_exit(self, sig: int, frame: FrameType | None) -> None:
        """Uvicorn would raise the signal again, before the caller had written the labels."""
        self.force_exit, self.should_exit = self.should_exit, True
