"""One question to a chat-completions server: its tries, its tokens, and a key that stays secret."""

import json
import os
import re
import threading
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from enum import Enum, auto
from typing import Any
from urllib.parse import parse_qsl

from askless.errors import InvalidData, InvalidOption
from askless.oracles.llm.confidence import ALTERNATIVES, confidence
from askless.oracles.llm.prompt import Prompt
from askless.schema.questions import Label

#: Of a request that fails, by the client; and of a question whose replies are no answers.
TRIES = 6
UNFINISHED = ("length", "content_filter", "abort", "error")
NO_SUCH_MODEL = re.compile(
    r"(?i)model_not_found|(invalid|unknown|no such) model|model\b.{0,80}(not exist|not found)"
)
NO_QUOTA = "insufficient_quota"
#: Gemini names its wait in the body.
RETRY_DELAY = re.compile(rb"retryDelay\W+(\d+(?:\.\d+)?)s")
#: The settings that a request can do without, and the words by which a server may refuse each.
OPTIONAL = {
    "temperature": "temperature",
    "response_format": "response_format|schema|grammar|structured output",
    "logprobs": "log.?prob",
    "top_logprobs": "log.?prob",
}
OUR_OWN = ("model", "messages", "stream", "n")


class Fault(Enum):
    REPLY = auto()  # the server works, but this reply is no answer, and the next one may be
    REJECTED = auto()  # this request can never succeed, as when its row is too long
    SERVER = auto()  # an error that outlasted the client's retries, and that this row may cause
    FATAL = auto()  # no request can succeed


@dataclass(frozen=True)
class Failure:
    """Not an exception, since the client's own, which may hold the key, would be chained to it."""

    fault: Fault
    cause: str


@dataclass(frozen=True)
class Reply:
    answer: Label
    confidence: float | None


class Chat:
    """Safe to use from many threads. While `is_stopping`, nothing that fails is tried again."""

    def __init__(self, model: str, timeout: float, settings: Mapping[str, Any]) -> None:
        if taken := [name for name in OUR_OWN if name in settings]:
            raise InvalidOption(f"askless decides the setting {taken[0]!r} itself. Leave it out.")
        try:
            import openai
        except ImportError:
            raise InvalidOption(
                "An LLM oracle needs askless's llm extra. Install it with: pip install openai "
                '(in a clone: pip install ".[llm]").'
            ) from None
        self._key = os.environ.get("OPENAI_API_KEY", "").strip()
        if not self._key and not os.environ.get("OPENAI_BASE_URL"):
            raise InvalidOption(
                "An LLM oracle needs OPENAI_API_KEY, or OPENAI_BASE_URL for a server of your own."
            )
        if not re.fullmatch("[ -~]*", self._key):
            raise InvalidOption("OPENAI_API_KEY holds a character that no key has. Copy it again.")
        if not re.match(r"(?i)https?://[^/]", os.environ.get("OPENAI_BASE_URL", "https://default")):
            raise InvalidOption("OPENAI_BASE_URL must be a URL, such as http://localhost:8080/v1.")
        hooks: Any = {"request": [lambda _: self._count(requests=1)], "response": [self._advise]}
        # Azure's URLs end in a query, to which the client would append the path.
        base, _, query = os.environ.get("OPENAI_BASE_URL", "").partition("?")
        self._query, self._settings = dict(parse_qsl(query)), dict(settings)
        self._client = openai.OpenAI(
            base_url=base or None,
            default_query=self._query,
            api_key=self._key or "none",
            timeout=timeout,
            max_retries=TRIES - 1,
            http_client=openai.DefaultHttpxClient(event_hooks=hooks),
        )
        self._model, self.timeout = model, timeout
        self._unsupported: set[str] = set()
        self._lock, self.is_stopping = threading.Lock(), False
        self.usage = Counter(requests=0, prompt_tokens=0, completion_tokens=0)

    def _advise(self, response: Any) -> None:
        """The client decides on a retry from the headers alone."""
        if not response.is_error:
            return
        if self.is_stopping or NO_QUOTA.encode() in response.read():
            response.headers["x-should-retry"] = "false"
        elif delay := RETRY_DELAY.search(response.read()):
            response.headers.setdefault("retry-after", delay[1].decode())

    def ask(self, prompt: Prompt) -> Reply | Failure:
        """The model's choice, or the last failure."""
        for attempt in range(TRIES):
            outcome = self._try(prompt, remind=attempt > 0)
            if self.is_stopping or not isinstance(outcome, Failure) or outcome.fault != Fault.REPLY:
                break
        return outcome

    def _try(self, prompt: Prompt, *, remind: bool) -> Reply | Failure:
        import openai

        # An audit needs a row's answer to be the same whenever it is asked, hence no temperature.
        wishes: dict[str, Any] = {"temperature": 0, "response_format": prompt.response_format()}
        wishes |= (
            {"logprobs": True, "top_logprobs": ALTERNATIVES} if prompt.wants_confidence else {}
        )
        wishes = {name: wish for name, wish in wishes.items() if name not in self._unsupported}
        body = {
            name: value for name, value in (wishes | self._settings).items() if value is not None
        }
        try:
            messages: Any = prompt.messages(remind=remind)
            response = self._client.chat.completions.with_raw_response.create(
                model=self._model, messages=messages, extra_body=body
            )
        except InvalidData as error:
            return Failure(Fault.REJECTED, str(error))
        except openai.APITimeoutError:
            limit = f"{self.timeout:g} seconds (ASKLESS_TIMEOUT sets how many)"
            return Failure(Fault.SERVER, f"no reply came within {limit}")
        except openai.APIConnectionError:
            host = self._client.base_url.netloc.decode()
            return Failure(Fault.SERVER, f"the connection to {host} failed")
        except openai.APIStatusError as error:
            status, said = error.status_code, error.body
        else:
            return self._read(prompt, response.text)
        # Every server words its refusal of a setting differently, but all of them name it.
        ours = wishes.keys() - self._settings.keys()
        named = {name for name in ours if re.search(OPTIONAL[name], str(said), re.IGNORECASE)}
        if named and status in (400, 403, 422):
            self._unsupported |= named
            return self._try(prompt, remind=remind)
        return self._refusal(status, said)

    def _refusal(self, status: int, body: object) -> Failure:
        if isinstance(body, list) and body and isinstance(body[0], dict):  # as Gemini wraps it
            body = body[0].get("error", body)
        said = self._quoted(body.get("message", body) if isinstance(body, dict) else body)
        cause = f"the server answered {status}, {said}"
        if status == 401:  # what servers say here is mostly the key
            return Failure(Fault.FATAL, "the server refused the key (401). Check OPENAI_API_KEY")
        if status == 402 or NO_QUOTA in str(body):
            return Failure(Fault.FATAL, f"the account has no quota left: {cause}")
        if status == 404 or (status < 429 and NO_SUCH_MODEL.search(str(body))):
            return Failure(Fault.FATAL, f"{cause}. Check the model's name and OPENAI_BASE_URL")
        if status == 429:
            return Failure(Fault.FATAL, f"{cause}. Wait, or lower the concurrency")
        if status in (408, 409) or status >= 500:
            return Failure(Fault.SERVER, cause)
        return Failure(Fault.REJECTED if status in (400, 413, 422) else Fault.FATAL, cause)

    def _read(self, prompt: Prompt, text: str) -> Reply | Failure:
        try:
            body = json.loads(text)
            if isinstance(usage := body.get("usage"), dict):
                self._count(**{k: n for k, n in usage.items() if k in self.usage})
            choice = body["choices"][0]
            content, refusal = choice["message"].get("content"), choice["message"].get("refusal")
            if isinstance(content, list):  # Mistral's reasoning models: thinking, and then text
                content = "".join(part["text"] for part in content if part["type"] == "text")
        except (ValueError, LookupError, TypeError, AttributeError):
            return Failure(Fault.REPLY, f"the server sent no completion but {self._quoted(text)}")
        if refusal:
            return Failure(Fault.REPLY, f"the model refused, saying {self._quoted(refusal)}")
        if (ending := choice.get("finish_reason")) in UNFINISHED:
            return Failure(Fault.REPLY, f"the reply was cut off ({ending})")
        answer = prompt.read(content) if isinstance(content, str) else None
        is_key = len(self._key) >= 8 and self._key[:16] in str(answer)
        if answer is None or (is_key and answer not in prompt.choices):
            return Failure(Fault.REPLY, f"the reply {self._quoted(content)} is not a valid answer")
        return Reply(answer, confidence(choice, prompt.choices if prompt.is_closed else []))

    def _count(self, **counts: object) -> None:
        with self._lock:
            self.usage.update({name: n for name, n in counts.items() if isinstance(n, int)})

    def _quoted(self, said: object) -> str:
        text = self.scrubbed(" ".join(str(said).split())[:2000])
        return repr(text if len(text) <= 200 else f"{text[:200]}...")

    def scrubbed(self, text: str) -> str:
        """Without any word that holds a stretch of the key or of a password in the URL."""
        url = self._client.base_url
        pieces = {
            secret[start : start + 8]
            for secret in (self._key, url.password, *self._query.values())
            if len(secret) >= 4
            for start in range(max(1, len(secret) - 7))
        }
        return re.sub(
            r"\S+", lambda word: "[key]" if any(p in word[0] for p in pieces) else word[0], text
        )
