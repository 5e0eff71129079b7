"""A language model as the oracle."""

import logging
import threading
import time
from collections import deque
from contextlib import suppress
from dataclasses import replace
from queue import Empty, SimpleQueue

from askless.errors import InvalidOption, OracleError
from askless.job.job import Job
from askless.oracles import render
from askless.oracles.llm.chat import Chat, Failure, Fault
from askless.oracles.llm.prompt import Prompt
from askless.oracles.protocol import Oracle, Tell, checked_count, patience
from askless.schema.questions import Label, Question

log = logging.getLogger("askless")

TIMEOUT, AFTER_INTERRUPT = 120.0, 5.0
# More failures in a run than this many, plus this share of the questions, are not single bad rows.
FEW_FAILURES, FAILING_SHARE = 3, 0.1


class LLM(Oracle):
    """Asks `model` on the server that `OPENAI_BASE_URL` and `OPENAI_API_KEY` name.

    A question that fails six times is skipped only if the model still answers another one, and if
    such failures are rare. Otherwise the run stops, and the question stays open.
    """

    sees_only_cells = True

    def __init__(
        self,
        model: str,
        instructions: str | None = None,
        *,
        concurrency: int = 4,
        timeout: float | None = None,
    ) -> None:
        if not isinstance(model, str) or not model.strip():
            raise InvalidOption(
                f"The model is {model!r}, but must be a name that the server knows."
            )
        self.identity = self.name = f"llm:{model}"
        self.instructions = instructions
        self._concurrency = checked_count("concurrency", concurrency)
        self._chat = Chat(model, patience(timeout, TIMEOUT))
        self._offer: tuple[list[Label], bool] | None = None
        self._skipped = 0

    @property
    def usage(self) -> dict[str, int]:
        """Requests and tokens since this object was made, failed tries included."""
        counts = dict(self._chat.usage)
        return counts | {"tokens": counts["prompt_tokens"] + counts["completion_tokens"]}

    def meant(self, answer: Label, job: Job) -> Label:
        """Without a list of classes, a model may write "Spam" once and "spam" the next time."""
        known = render.class_named(answer, job.classes) if isinstance(answer, str) else None
        return answer if known is None else known

    def close(self) -> None:
        self._offer, self._skipped = None, 0

    def answer(self, job: Job, questions: list[Question], tell: Tell) -> None:
        if self._offer is None or not self._offer[1]:
            is_first, self._offer = self._offer is None, render.offered(job)
            if is_first and not self._offer[1] and len(questions[0].rows) == 1:
                log.warning("The model names the classes itself. Giving classes is steadier.")
        flight, todo = _Flight(self._chat, job, tell), deque(questions)
        failed: list[tuple[Question, Failure]] = []
        most = FEW_FAILURES + FAILING_SHARE * (job.status().questions + len(questions))
        try:
            while todo or flight.count:
                while todo and flight.count < self._concurrency:
                    question = todo.popleft()
                    flight.send(question, self._prompt(job, question))
                if (failure := flight.land()) is not None:
                    failed.append(failure)
                    self._stop_if_hopeless(job, failed, most)
        except KeyboardInterrupt:
            flight.drain(AFTER_INTERRUPT)
            raise
        except OracleError:
            flight.drain(None)
            raise
        finally:
            flight.stop.set()
        if failed:
            self._check_server(job, *failed[-1])
        for question, why in sorted(failed, key=lambda pair: pair[0].id):
            log.warning("Skipping %s: %s.", _naming(question), why.cause)
            self._skipped += 1
            tell(question, None)

    def _prompt(self, job: Job, question: Question) -> Prompt:
        assert self._offer is not None
        return Prompt.of(job, question, self.instructions, self._offer)

    def _stop_if_hopeless(
        self, job: Job, failed: list[tuple[Question, Failure]], most: float
    ) -> None:
        question, failure = failed[-1]
        if failure.fault is Fault.FATAL:
            raise OracleError(f"{self.name} cannot answer: {failure.cause}.")
        if failure.fault is Fault.BUSY:
            raise OracleError(
                f"{self.name} is still over its rate limit after six tries: {failure.cause}. "
                "Wait, or lower the concurrency."
            )
        if failure.fault is Fault.SERVER:
            self._check_server(job, question, failure)
        if (count := self._skipped + len(failed)) > most:
            raise OracleError(
                f"{self.name} has failed on {count} questions, too many to skip. For "
                f"{_naming(question)}, {failure.cause}. Put that right, or let another oracle "
                "answer the open questions."
            )

    def _check_server(self, job: Job, question: Question, failure: Failure) -> None:
        """Blames the row only if the model still answers an earlier question, or a trivial one."""
        earlier = (
            answer.question
            for answer in job.history(by=self.name)
            if answer.value is not None and len(answer.question.rows) == len(question.rows)
        )
        prompt = self._prompt(job, control := next(earlier, question))
        if control is question:
            sides = len(question.rows)
            prompt = replace(prompt, rows=[{"text": "test"}] * sides, images=[{}] * sides)
        if isinstance(self._chat.ask(prompt, threading.Event(), tries=2), Failure):
            raise OracleError(
                f"{self.name} gives no answers: {failure.cause}. Check the server and the model."
            )


def _naming(question: Question) -> str:
    return "row " + " against row ".join(map(repr, question.rows))


class _Flight:
    """Requests under way. Only the caller's thread touches the job."""

    def __init__(self, chat: Chat, job: Job, tell: Tell) -> None:
        self.count, self.stop = 0, threading.Event()
        self._chat, self._job, self._tell = chat, job, tell
        self._landed: SimpleQueue[tuple[Question, Label | Failure]] = SimpleQueue()

    def send(self, question: Question, prompt: Prompt) -> None:
        self.count += 1
        # An executor's threads would keep an interrupted process alive until they time out.
        threading.Thread(target=self._ask, args=(question, prompt), daemon=True).start()

    def _ask(self, question: Question, prompt: Prompt) -> None:
        try:
            outcome = self._chat.ask(prompt, self.stop)
        except Exception as error:
            outcome = Failure(Fault.FATAL, self._chat.scrubbed(f"{type(error).__name__}: {error}"))
        self._landed.put((question, outcome))

    def land(self, timeout: float | None = None) -> tuple[Question, Failure] | None:
        """Waits for one request to end, and records its answer or returns its failure."""
        question, outcome = self._landed.get(timeout=timeout)
        self.count -= 1
        if isinstance(outcome, Failure):
            return question, outcome
        is_label = len(question.rows) == 1
        self._tell(question, outcome if is_label else render.verdict(self._job, question, outcome))
        return None

    def drain(self, seconds: float | None) -> None:
        """Keeps the answers that are already paid for."""
        self.stop.set()
        began = time.monotonic()
        with suppress(Empty):
            while self.count:
                self.land(seconds and max(0, seconds - (time.monotonic() - began)))
