"""A child process that trades lines of text."""

import logging
import os
import signal
import subprocess
import sys
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from queue import Empty, Queue
from threading import Thread

from askless.errors import OracleError
from askless.schema.limits import REPLY_BYTES

log = logging.getLogger("askless")

# Seconds: until a slow start is remarked on; to exit once its input ends; between looks at it.
HINT_AFTER, TO_EXIT, POLL = 5.0, 2.0, 0.2
#: Lines. A process that floods its output then has to wait, and fills no memory.
READ_AHEAD = 16
FLUSH = "It must read one line at a time, print its reply and flush its output."


class Process:
    """Each pipe has a thread, so neither blocks the other. `timeout` is for the first line."""

    def __init__(self, words: list[str], timeout: float, name: str | None) -> None:
        try:
            self._child = subprocess.Popen(
                words,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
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
        self._name, self._timeout, self.has_replied = name, timeout, False
        self._lines: Queue[bytes] = Queue(READ_AHEAD)
        self._writer, self._reader = ThreadPoolExecutor(1), Thread(target=self._read, daemon=True)
        self._reader.start()

    def _read(self) -> None:
        with self._out:
            while line := self._out.readline(REPLY_BYTES):
                if line.strip():
                    self._lines.put(line)

    def send(self, line: str) -> None:
        """A broken pipe is not reported here: `receive` says what became of the process."""
        self._writer.submit(self._in.write, line.encode() + b"\n")
        self._writer.submit(self._in.flush)

    def receive(self) -> str:
        began, has_hinted = time.monotonic(), False
        while True:
            # A child of its own may hold the pipe open after it has died.
            had_ended = self._child.poll() is not None or not self._reader.is_alive()
            if (line := self.line(POLL)) is not None:
                self.has_replied = True
                return line
            if had_ended:
                raise self._crash()
            waited = 0 if self.has_replied else time.monotonic() - began
            if waited > self._timeout:
                raise OracleError(
                    f"{self._name} gave no line in {self._timeout:g} seconds. {FLUSH} If it is "
                    "only slow, set ASKLESS_TIMEOUT to more seconds."
                )
            if waited > HINT_AFTER and not has_hinted:
                has_hinted = True
                log.warning("Waiting for a first reply from %s. %s", self._name, FLUSH)

    def line(self, seconds: float = 0) -> str | None:
        """The next line, if it comes in time."""
        try:
            return self._lines.get(timeout=seconds).decode("utf-8-sig").strip()
        except Empty:
            return None
        except UnicodeDecodeError:
            raise OracleError(f"{self._name} printed a line that is not UTF-8.") from None

    def check_alive(self, seconds: float) -> None:
        """Raises if it fails within so many seconds."""
        with suppress(subprocess.TimeoutExpired):
            if self._child.wait(seconds):
                raise self._crash()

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

    def end(self, seconds: float = 0) -> None:
        """The end of its input tells it to stop. What is left after `seconds` more is killed."""
        try:
            self._writer.submit(self._in.close)
            self._writer.shutdown(wait=False)
            with suppress(subprocess.TimeoutExpired):
                self._child.wait(TO_EXIT + seconds)
        finally:
            if sys.platform != "win32":
                with suppress(ProcessLookupError, PermissionError):
                    os.killpg(self._child.pid, signal.SIGKILL)
            self._child.kill()
            self._child.wait()

    def last_lines(self) -> Iterator[str]:
        """Those that were unread when it ended."""
        self._reader.join(TO_EXIT)
        return iter(lambda: self.line(TO_EXIT * self._reader.is_alive()), None)
