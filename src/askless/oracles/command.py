"""Another program as the oracle: one process, with a line of JSON each way for each question."""

import json
import os
import shlex
import time
from collections import deque
from collections.abc import Sequence
from hashlib import blake2b
from itertools import islice
from pathlib import Path
from typing import Any

from askless.errors import InvalidOption, OracleError
from askless.oracles.process import Process
from askless.oracles.protocol import PER_WORKER, Program, Retracted, Tell, checked_count, patience
from askless.oracles.render import answer_in, comparing
from askless.oracles.view import View
from askless.schema.labels import class_named
from askless.schema.questions import Label, Question

FIRST_REPLY = 60.0
#: A reply that is still to come may take this many times as long as the slowest so far.
SLOWER = 3
#: Seconds of listening for a surplus line: at least, and after a change of form, when a command may
#: be about to crash. All listening takes at most so many seconds plus this share of the replies'.
LEAST_PAUSE, SUSPECT_PAUSE, FREE_PAUSES, PAUSE_SHARE = 0.005, 0.5, 2.0, 0.1


class Command(Program):
    """Runs `command` once, without a shell, and sends it up to `concurrency` questions at a time.

    `timeout` bounds the wait for its first reply only: after that it is known to flush.

    Replies without an id are matched by their order, so one stray line would shift them all. No
    wait can rule that out, but a count can: once the command has ended, it must have printed no
    more replies than it got questions. Otherwise all those answers are taken back.

    A command that fails cannot be counted. So the questions pause now and then, to hear whether a
    reply is still to come, and a failure takes back the answers since the last silent pause.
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
        self._sent: dict[int, Question] = {}
        self._by_order: set[int] = set()
        self._forms: dict[bool, set[object]] = {False: set(), True: set()}
        self._slowest = self._heard_at = 0.0
        #: The answers by order since the last silent pause, and the seconds of the latest replies.
        self._unchecked: set[int] = set()
        self._recent: deque[float] = deque(maxlen=PER_WORKER)
        self._pause_left = FREE_PAUSES

    def answer(self, view: View, questions: list[Question], tell: Tell) -> None:
        try:
            self._exchange(view, questions, tell)
        except Retracted:
            raise
        except OracleError as error:
            doubtful = self._unchecked if len(self._by_order) > 1 else set()
            if not doubtful:
                raise
            self.close()
            raise Retracted(
                f"{error} Its last replies ({len(doubtful):,}) had no id and could not be checked, "
                "so they were taken back.",
                doubtful,
            ) from None

    def _exchange(self, view: View, questions: list[Question], tell: Tell) -> None:
        self._is_comparing, self._is_closed = len(questions[0].rows) == 2, view.is_closed
        self._choices: list[Label] = [True, False] if self._is_comparing else view.classes
        todo, sent, is_suspect = deque(questions), self._sent, False
        held: deque[tuple[Question, Label | None]] = deque()
        while todo or sent:
            process = self._process = self._process or Process(
                self._words, self._timeout, self.name
            )
            if not sent:
                self._listen(process)
            while todo and len(sent) < self._concurrency and not is_suspect:
                question = todo.popleft()
                sent[question.id] = question
                process.send(json.dumps(self._request(view, question)))
            number, answer = self._read(line := self._receive(process))
            question = sent.pop(number or next(iter(sent)))
            if number is None or self._by_order:
                self._by_order.add(question.id)
                self._unchecked.add(question.id)
            if number is None and answer is not None:
                is_suspect |= self._is_new_form(line, answer)
            held.append((question, answer))
            # The first line is the likeliest to be stray, so it waits for a second one.
            while held and not (len(self._by_order) == 1 and (todo or sent)):
                tell(*held.popleft())
            if is_suspect and not sent:
                process.check_alive(SUSPECT_PAUSE)
                self.close()
                is_suspect = False

    def _receive(self, process: Process) -> str:
        began, is_first, line = time.monotonic(), not process.has_replied, process.receive()
        self._heard_at = time.monotonic()
        self._slowest = max(self._slowest, took := self._heard_at - began)
        self._pause_left += PAUSE_SHARE * took
        if not is_first:  # which includes the start
            self._recent.append(took)
        return line

    def _listen(self, process: Process) -> None:
        """No question waits, so any line is one too many. Time since the last one counts."""
        due = self._heard_at + max(LEAST_PAUSE, SLOWER * max(self._recent, default=0))
        pause = max(0, due - time.monotonic())
        is_checking = bool(self._unchecked and self._recent) and pause <= self._pause_left
        if (line := process.line(pause * is_checking)) is not None:
            raise self._surplus(line)
        if is_checking:
            self._pause_left -= pause
            self._unchecked = set()

    def _is_new_form(self, line: str, answer: Label) -> bool:
        """A stray line seldom looks like the replies, so a change of form calls for a count."""
        form = "object" if line[0] == "{" else len(line) if type(answer) is int else type(answer)
        seen = self._forms[self._is_comparing]
        is_new = bool(seen) and form not in seen
        seen.add(form)
        return is_new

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
        told = self.instructions or view.options.instructions
        optional = {"instructions": told, "descriptions": view.descriptions}
        return request | {name: value for name, value in optional.items() if value}

    def _read(self, line: str) -> tuple[int | None, Label | None]:
        """The question that a reply names, if it does, and its answer."""
        sent, is_comparison = self._sent, self._is_comparing
        try:
            named, answer = _parse(line, self._choices, self._is_closed)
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
            if str(named) in map(str, self._by_order):  # a stray line was taken for this reply
                raise self._surplus(line)
            raise OracleError(
                f"{self.name} replied with the id {named!r:.40}, but question {next(iter(sent))} "
                "waits. Copy the question's own id, or leave it out."
            )
        return number, answer

    def _surplus(self, line: str) -> Retracted:
        doubtful, self._by_order = self._by_order, set()
        return Retracted(
            f"{self.name} printed more lines than it got questions, such as {line!r:.120}. "
            "Print one for each question, with its id, and anything else to standard error."
            + (f" Its answers by order ({len(doubtful):,}) were taken back." if doubtful else ""),
            doubtful,
        )

    def close(self) -> None:
        """Ends the command, and counts its replies if some were matched by order."""
        process, self._process = self._process, None
        if process is None:
            return
        # After an interruption, nobody wants to wait for long.
        seconds = SLOWER * self._slowest + (0 if self._sent else self._timeout)
        try:
            process.end(seconds if self._by_order else 0)
            replies = filter(self._is_reply, process.last_lines()) if self._by_order else []
            for line in islice(replies, len(self._sent), None):
                raise self._surplus(line)
        finally:
            self._sent.clear()
            self._by_order, self._unchecked = set(), set()

    def _is_reply(self, line: str) -> bool:
        """A farewell is none."""
        try:
            _parse(line, self._choices, self._is_closed)
        except ValueError:
            return False
        return True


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
