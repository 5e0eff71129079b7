"""A child process that trades lines of text."""

import logging
import os
import selectors
import signal
import subprocess
import time
from contextlib import suppress

from askless.errors import OracleError
from askless.schema.limits import REPLY_BYTES

log = logging.getLogger("askless")

HINT_AFTER, TO_EXIT, POLL = 5.0, 2.0, 0.2
FLUSH = "It must read one line at a time, print its reply and flush its output."


class Process:
    """Neither pipe can block the other. `timeout` bounds the wait for the first line."""

    def __init__(self, words: list[str], timeout: float, name: str | None) -> None:
        try:
            self._child = subprocess.Popen(
                words,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                bufsize=0,
                env=os.environ | {"PYTHONUNBUFFERED": "1"},
                start_new_session=True,  # so that its own children can be ended with it
            )
        except OSError as error:
            raise OracleError(
                f"{name} cannot be started: {error.strerror}. Name a program and its arguments, "
                "as in 'command:python oracle.py' or 'command:./oracle'."
            ) from None
        assert self._child.stdin and self._child.stdout
        self._in, self._out = self._child.stdin, self._child.stdout
        os.set_blocking(self._in.fileno(), False)
        self._name, self._timeout = name, timeout
        self._unsent, self._unread = bytearray(), bytearray()
        self._has_replied = self._has_ended = False

    def send(self, line: str) -> None:
        self._unsent += line.encode() + b"\n"

    def receive(self) -> str:
        began, has_hinted = time.monotonic(), False
        while (line := self._line()) is None:
            if self._has_ended:
                raise self._crash()
            self._pump(POLL)
            waited = 0 if self._has_replied or b"\n" in self._unread else time.monotonic() - began
            if waited > self._timeout:
                raise OracleError(
                    f"{self._name} gave no line in {self._timeout:g} seconds. {FLUSH} If it is "
                    "only slow, set ASKLESS_TIMEOUT to more seconds."
                )
            if waited > HINT_AFTER and not has_hinted:
                has_hinted = True
                log.warning("Waiting for a first reply from %s. %s", self._name, FLUSH)
        self._has_replied = True
        return line

    def surplus(self) -> str | None:
        """A line that has come unasked."""
        self._pump(0)
        return self._line()

    def _line(self) -> str | None:
        while b"\n" in self._unread or len(self._unread) > (0 if self._has_ended else REPLY_BYTES):
            line, _, self._unread = self._unread.partition(b"\n")
            try:
                if text := line.decode("utf-8-sig").strip():
                    return text
            except UnicodeDecodeError:
                raise OracleError(f"{self._name} printed a line that is not UTF-8.") from None
        return None

    def _pump(self, seconds: float) -> None:
        was_dead = self._child.poll() is not None
        with selectors.DefaultSelector() as selector:
            selector.register(self._out, selectors.EVENT_READ)
            if self._unsent:
                selector.register(self._in, selectors.EVENT_WRITE)
            ready = [key.fileobj for key, _ in selector.select(0 if was_dead else seconds)]
        if self._in in ready:
            try:
                del self._unsent[: self._in.write(self._unsent) or 0]
            except BrokenPipeError:
                self._unsent.clear()
        chunk = self._out.read(1 << 16) if self._out in ready else None
        self._unread += chunk or b""
        # A child of its own may hold the pipe open after it has died.
        self._has_ended |= chunk == b"" or (was_dead and not chunk)

    def _crash(self) -> OracleError:
        with suppress(subprocess.TimeoutExpired):
            self._child.wait(TO_EXIT)
        match self._child.returncode:
            case None:
                fate = "closed its output"
            case code if code < 0:
                fate = f"was ended by signal {-code}"
            case code:
                fate = f"exited with status {code}"
        return OracleError(
            f"{self._name} {fate} while a question was waiting. It must go on reading questions, "
            "one a line, until its input ends."
        )

    def end(self) -> None:
        """The end of its input tells it to stop. Whatever is left after that is killed."""
        try:
            self._in.close()
            with suppress(subprocess.TimeoutExpired):
                self._child.wait(TO_EXIT)
        finally:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self._child.pid, signal.SIGKILL)
            self._child.wait()
            self._out.close()
