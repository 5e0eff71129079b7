"""A language model as the oracle."""

import logging
import time
from collections import deque
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from queue import Empty, SimpleQueue
from threading import Thread
from typing import Any

from askless.errors import InvalidOption, OracleError
from askless.oracles.llm.chat import Chat, Failure, Fault, Reply
from askless.oracles.llm.prompt import Prompt
from askless.oracles.protocol import PER_WORKER, Program, Tell, checked_count, patience
from askless.oracles.view import View
from askless.schema.labels import class_named
from askless.schema.questions import Label, Question

log = logging.getLogger("askless")

# Seconds to wait: for one reply; and after Ctrl-C, for the replies that are already paid for.
TIMEOUT, AFTER_INTERRUPT = 120.0, 5.0
# More failures in a run than this many, plus this share of the questions, are not single bad rows.
FEW_FAILURES, FAILING_SHARE = 3, 0.1


class LLM(Program):
    """Asks `model` on the server that `OPENAI_BASE_URL` and `OPENAI_API_KEY` name.

    `settings` are added to each request's JSON, as in `{"reasoning_effort": "low"}`. They replace
    those of askless, and one that is None is left out.

    A question that fails six times is skipped only if the model still answers another one, and if
    such failures are rare. Otherwise the run stops, and the question stays open.
    """

    def __init__(
        self,
        model: str,
        instructions: str | None = None,
        *,
        concurrency: int = 4,
        timeout: float | None = None,
        settings: Mapping[str, Any] | None = None,
    ) -> None:
        if not isinstance(model, str) or not model.strip():
            raise InvalidOption(
                f"The model is {model!r}, but must be a name that the server knows."
            )
        self.identity = self.name = f"llm:{model}"
        self.instructions = instructions
        self._concurrency = checked_count("concurrency", concurrency)
        self.at_once = PER_WORKER * self._concurrency
        self._chat = Chat(model, patience(timeout, TIMEOUT), settings or {})
        self.close()

    @property
    def usage(self) -> dict[str, int]:
        """Requests and tokens since this object was made, failed tries included."""
        counts = dict(self._chat.usage)
        return counts | {"tokens": counts["prompt_tokens"] + counts["completion_tokens"]}

    def meant(self, answer: Label, classes: Sequence[Label]) -> Label:
        """Without a list of classes, a model may write "Spam" once and "spam" the next time."""
        known = class_named(answer, classes) if isinstance(answer, str) else None
        return answer if known is None else known

    def close(self) -> None:
        self._asked = self._failures = 0
        self._control: Prompt | None = None

    def answer(self, view: View, questions: list[Question], tell: Tell) -> None:
        if not self._asked and not view.is_closed and len(questions[0].rows) == 1:
            log.warning("The model names the classes itself. Giving classes is steadier.")
        self._asked = max(self._asked, view.answered) + len(questions)
        todo, self._chat.is_stopping = deque(questions), False
        waiting: dict[Question, Prompt] = {}
        done: SimpleQueue[tuple[Question, Reply | Failure]] = SimpleQueue()
        failed: dict[Question, tuple[Prompt, Failure]] = {}

        def receive(seconds: float | None = None) -> Question:
            question, outcome = done.get(timeout=seconds)
            prompt = waiting.pop(question)
            if isinstance(outcome, Failure):
                failed[question] = prompt, outcome
            else:
                self._control = prompt
                if len(question.rows) == 2:
                    tell(question, view.verdict(question, outcome.answer))
                else:
                    tell(question, outcome.answer, outcome.confidence)
            return question

        try:
            while todo or waiting:
                while todo and len(waiting) < self._concurrency:
                    question = todo.popleft()
                    waiting[question] = prompt = Prompt.of(view, question, self.instructions)
                    # An executor's threads would keep an interrupted process alive.
                    Thread(target=self._ask, args=(question, prompt, done), daemon=True).start()
                if (question := receive()) in failed:
                    self._stop_if_hopeless(view.reference(question), *failed[question])
        except (KeyboardInterrupt, OracleError) as error:
            self._chat.is_stopping = True
            seconds = self._chat.timeout if isinstance(error, OracleError) else AFTER_INTERRUPT
            deadline = time.monotonic() + seconds
            with suppress(Empty):
                while waiting:
                    receive(max(0, deadline - time.monotonic()))
            raise
        if failed:
            self._check_server(*[*failed.values()][-1])
        for question in filter(failed.__contains__, questions):
            log.warning("Skipping %s: %s.", view.reference(question), failed[question][1].cause)
            tell(question, None)

    def _ask(
        self,
        question: Question,
        prompt: Prompt,
        done: SimpleQueue[tuple[Question, Reply | Failure]],
    ) -> None:
        try:
            outcome = self._chat.ask(prompt)
        except Exception as error:
            outcome = Failure(Fault.FATAL, self._chat.scrubbed(f"{type(error).__name__}: {error}"))
        done.put((question, outcome))

    def _stop_if_hopeless(self, row: str, prompt: Prompt, failure: Failure) -> None:
        if failure.fault is Fault.FATAL:
            raise OracleError(f"{self.name} cannot answer: {failure.cause}.")
        if failure.fault is Fault.SERVER:
            self._check_server(prompt, failure)
        self._failures += 1
        if self._failures > FEW_FAILURES + FAILING_SHARE * self._asked:
            raise OracleError(
                f"{self.name} has failed on {self._failures} questions, too many to skip. For "
                f"{row}, {failure.cause}. Put that right, or add "
                "--same-task and let another oracle answer the open questions."
            )

    def _check_server(self, prompt: Prompt, failure: Failure) -> None:
        """Blames the row only if the model still answers an earlier question, or a trivial one."""
        sides = len(prompt.rows)
        trivial = replace(
            prompt, rows=[{"text": "test"}] * sides, images=[{}] * sides, unreadable=()
        )
        if isinstance(self._chat.ask(self._control or trivial), Failure):
            raise OracleError(
                f"{self.name} gives no answers: {failure.cause}. Check the server and the model."
            )
