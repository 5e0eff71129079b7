"""Another program as the oracle: one process, with a line of JSON each way for each question."""

import json
import os
import shlex
from collections import deque
from collections.abc import Sequence
from hashlib import blake2b
from pathlib import Path
from typing import Any

from askless.errors import InvalidOption, OracleError
from askless.oracles.process import Process
from askless.oracles.protocol import PER_WORKER, Misaligned, Program, Tell, checked_count, patience
from askless.oracles.render import answer_in, comparing
from askless.oracles.view import View
from askless.schema.labels import class_named
from askless.schema.questions import Label, Question

FIRST_REPLY = 60.0


class Command(Program):
    """Runs `command` once, without a shell, and sends it up to `concurrency` questions at a time.

    `timeout` bounds the wait for its first reply only: after that it is known to flush.
    """

    def __init__(
        self,
        command: str | Sequence[str],
        instructions: str | None = None,
        *,
        concurrency: int = 1,
        timeout: float | None = None,
    ) -> None:
        try:
            words = shlex.split(command) if isinstance(command, str) else list(map(str, command))
        except ValueError as error:
            raise InvalidOption(f"The command cannot be split into words: {error}.") from None
        if not words or "=" in words[0]:
            raise InvalidOption(
                "The command must begin with a program. No shell runs it, so set any variables "
                "before askless."
            )
        # Arguments may hold a secret, so only the program and its script are ever named.
        script = [word for word in words[1:2] if os.path.isfile(word)]  # noqa: PTH113
        self.name = "command:" + " ".join(Path(word).name for word in [words[0], *script])
        self.identity = f"{self.name}#{blake2b(repr(words).encode(), digest_size=3).hexdigest()}"
        self._words, self.instructions = words, instructions
        self._concurrency = checked_count("concurrency", concurrency)
        self._timeout = patience(timeout, FIRST_REPLY)
        self._process: Process | None = None
        self.at_once = PER_WORKER * self._concurrency
        self._by_order: set[int] = set()

    def answer(self, view: View, questions: list[Question], tell: Tell) -> None:
        process = self._process = self._process or Process(self._words, self._timeout, self.name)
        self._refuse_surplus(view, process)
        self._by_order = set()
        todo = deque(questions)
        sent: dict[int, Question] = {}
        while todo or sent:
            while todo and len(sent) < self._concurrency:
                question = todo.popleft()
                sent[question.id] = question
                process.send(json.dumps(self._request(view, question)))
            number, answer = self._read(process.receive(), sent, view.classes, view.is_closed)
            tell(question := sent.pop(number or next(iter(sent))), answer)
            if number is None or self._by_order:
                self._by_order.add(question.id)
            if not sent:
                self._refuse_surplus(view, process)

    def _request(self, view: View, question: Question) -> dict[str, Any]:
        rows = view.cells(question)
        request: dict[str, Any] = {"id": question.id}
        if len(rows) == 1:
            request |= {"kind": "label", "row": rows[0], "classes": view.classes}
        else:
            positive = True if view.options.positive is None else view.options.positive
            request |= {"kind": "compare", "a": rows[0], "b": rows[1], "positive": positive}
            request["question"] = comparing(view.options)
        if any(images := view.images(question)):
            request["images"] = [{c: str(p.absolute()) for c, p in row.items()} for row in images]
        return request | ({"instructions": self.instructions} if self.instructions else {})

    def _read(
        self, line: str, sent: dict[int, Question], classes: list[Label], is_complete: bool
    ) -> tuple[int | None, Label | None]:
        """The question that a reply names, if it does, and its answer."""
        is_comparison = len(next(iter(sent.values())).rows) == 2
        try:
            named, answer = _parse(line, [True, False] if is_comparison else classes, is_complete)
            if is_comparison and answer not in (True, False, None):
                raise ValueError(line)
        except ValueError:
            shape = '{"answer": true}' if is_comparison else '{"label": "spam"}'
            raise OracleError(
                f"{self.name} printed {line!r:.120}, which is not an answer. Print one line of "
                f"JSON, such as {shape}, for each question, and anything else to standard error."
            ) from None
        number = next((n for n in sent if str(n) == str(named)), None)
        if named is not None and number is None:
            raise OracleError(
                f"{self.name} replied with the id {named!r:.40}, but question {next(iter(sent))} "
                "waits. Copy the question's own id, or leave it out."
            )
        return number, answer

    def _refuse_surplus(self, view: View, process: Process) -> None:
        """A line too many shifts every later reply without an id onto the wrong row."""
        if (line := process.line()) is None:
            return
        try:
            doubtful = self._by_order if _parse(line, view.classes, False)[0] is None else set()
        except ValueError:
            doubtful = set()
        raise Misaligned(
            f"{self.name} printed {line!r:.120} when no question was waiting. Print one line for "
            "each question, and anything else to standard error."
            + (f" Its last answers ({len(doubtful):,}) were taken back." if doubtful else ""),
            doubtful,
        )

    def close(self) -> None:
        process, self._process, self._by_order = self._process, None, set()
        if process is not None:
            process.end()


def _parse(line: str, classes: Sequence[Label], is_complete: bool) -> tuple[Any, Label | None]:
    """A reply's id and answer. A bare value might be a stray print, so it gets less credit."""
    try:
        reply = json.loads(line)
    except ValueError:
        reply = line
    else:
        if isinstance(reply, dict):
            return reply.get("id"), answer_in(reply)
        if reply is None or isinstance(reply, str) or not (is_complete or isinstance(reply, list)):
            return None, reply
    if (label := class_named(str(reply), classes)) is None:
        raise ValueError(line)
    return None, label
