"""Sentence embeddings, with the pooling and the prompt that the model declares."""

import logging
import re
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from askless.base.arrays import Floats, Ints
from askless.errors import ModelError
from askless.features.backends import graphs, hub, pytorch
from askless.features.scaling import unit_rows

log = logging.getLogger("askless")

#: As good as MiniLM on topics and far better on tone and sentiment, in 2.4 times its time.
DEFAULT_MODEL = "intfloat/e5-small-v2"
MULTILINGUAL_MODEL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
#: For reviews, and for a job whose file names no model.
QUICK_MODEL = "Xenova/all-MiniLM-L6-v2"
#: A text's start mostly tells its class, and n-grams cover the rest.
MAX_TOKENS = 256
MAX_CHARACTERS = 20 * MAX_TOKENS
VOCABULARY = "tokenizer.json"
#: By sentence-transformers' names. Several are concatenated.
POOLINGS: dict[str, Callable[[Floats], Any]] = {
    "cls": lambda tokens: tokens[0],
    "max": lambda tokens: tokens.max(axis=0),
    "mean": lambda tokens: tokens.mean(axis=0),
    "mean_sqrt_len": lambda tokens: tokens.sum(axis=0) / len(tokens) ** 0.5,
    "weightedmean": lambda tokens: np.average(tokens, 0, np.arange(1, len(tokens) + 1)),
    "lasttoken": lambda tokens: tokens[-1],
}
#: The names of prompts that suit labelling, best first. A search's "query" does not.
PROMPTS = ("classification", "clustering", "document", "passage")


class Encoder:
    """Turns texts into unit vectors."""

    batch = 32

    def __init__(self, name: str) -> None:
        model = fetch(name)
        self.name = model.name
        settings = model.settings("sentence_bert_config.json")
        limits = (
            settings.get("max_seq_length"),
            model.settings("config.json").get("max_position_embeddings"),
        )
        tokens = min(limit or MAX_TOKENS for limit in (*limits, MAX_TOKENS))
        self._prompt, self._poolings = _prompt(model), _poolings(model)
        self._lowers = bool(settings.get("do_lower_case"))
        self._encode: Callable[[Sequence[str]], Floats] = self._one_by_one
        try:
            if model.path.endswith(".onnx"):
                self._tokenize = _tokenizer(model, tokens)
                self._network = _exported(graphs.session(model.path))
                if not _is_plain(model):
                    log.warning("To run all layers of %s, %s.", name, pytorch.INSTALL)
            elif _is_plain_bert(model):
                self._tokenize = _tokenizer(model, tokens)
                self._network = graphs.Bert(model.path, model.settings("config.json"))
            else:
                self._encode = pytorch.text_network(model, self._prompt, tokens)
            self._encode(["a trial"])
        except Exception as error:  # these libraries raise bare Exception subclasses
            raise ModelError(f"The text model {name!r} cannot be used: {error}") from error
        self.fingerprint = model.fingerprint(*model.first_of(VOCABULARY))
        recipe = self._prompt, self._poolings, tokens, self._lowers
        if recipe != ("", ["mean"], MAX_TOKENS, False):
            self.fingerprint += repr(recipe).encode()

    def identify(self, text: str) -> bytes:
        return text[:MAX_CHARACTERS].encode(errors="replace")

    def encode(self, texts: Sequence[str]) -> Floats:
        return unit_rows(self._encode([text[:MAX_CHARACTERS] for text in texts]))

    def _one_by_one(self, texts: Sequence[str]) -> Floats:
        """A quantised model scales by the whole batch, and on a processor batches gain nothing."""
        return np.array([self._vector(self._prompt + text) for text in texts])

    def _vector(self, text: str) -> Floats:
        tokens = self._tokenize(text.lower() if self._lowers else text)
        found = self._network(np.array(tokens if len(tokens) else [0], dtype=np.int64))
        if found.ndim == 2:
            found = np.hstack([POOLINGS[name](found) for name in self._poolings])
        return found if len(tokens) else np.zeros_like(found)


def fetch(name: str) -> hub.Checkpoint:
    return hub.fetch(name, "text", _weights)


def _weights(model: hub.Checkpoint) -> tuple[str, ...]:
    if VOCABULARY not in model.files and "config.json" not in model.files:
        raise ModelError(f"The text model {model.name!r} holds no {VOCABULARY}.")
    if _is_plain_bert(model) and not model.first_of(*hub.QUANTISED):
        return (hub.SAFETENSORS,)  # which run in 8 bits here, twice as fast as a float export
    exported = model.first_of(*hub.ONNX)
    if exported and VOCABULARY in model.files and (_is_plain(model) or not pytorch.is_installed()):
        return exported
    return pytorch.weights_of(model, "text")


def _is_plain(model: hub.Checkpoint) -> bool:
    """Whether only pooling follows the transformer, which is all that an export holds."""
    kinds = {module["type"].rpartition(".")[2] for module in model.settings("modules.json")}
    pools_all = model.settings("1_Pooling/config.json").get("include_prompt", True)
    return bool(pools_all) and kinds <= {"Transformer", "Pooling", "Normalize"}


def _is_plain_bert(model: hub.Checkpoint) -> bool:
    has_files = all(file in model.files for file in (VOCABULARY, hub.SAFETENSORS))
    return has_files and _is_plain(model) and graphs.is_bert(model.settings("config.json"))


def _poolings(model: hub.Checkpoint) -> list[str]:
    """Older models have a flag for each, such as `pooling_mode_cls_token`."""
    settings = model.settings("1_Pooling/config.json")
    names = settings.get("pooling_mode") or [
        key.removeprefix("pooling_mode_") for key in settings if "mode_" in key and settings[key]
    ]
    names = [re.sub("_tokens?$", "", n) for n in ([names] if isinstance(names, str) else names)]
    return names or ["mean"]


def _prompt(model: hub.Checkpoint) -> str:
    settings = model.settings("config_sentence_transformers.json")
    prompts = {name.lower(): text for name, text in (settings.get("prompts") or {}).items()}
    for name in ((settings.get("default_prompt_name") or "").lower(), *PROMPTS):
        if prompts.get(name):
            return str(prompts[name])
    # The E5 family asks for its prefix only on its model cards.
    is_e5 = re.search(r"(^|[/\\-])e5-(small|base|large)(-v2)?(@\w+)?$", model.name)
    return "query: " if is_e5 else ""


def _tokenizer(model: hub.Checkpoint, tokens: int) -> Callable[[str], Sequence[int]]:
    """Version 1.0 changed the interface, and transformers still requires the one before."""
    import tokenizers

    tokenizer: Any = tokenizers.Tokenizer.from_file(str(model.folder / VOCABULARY))
    if hasattr(tokenizer, "compile"):
        truncation = tokenizers.Truncation(max_length=tokens)
        encode = partial(tokenizer.compile().encode, padding=None, truncation=truncation)
    else:
        tokenizer.no_padding()
        tokenizer.enable_truncation(tokens)
        encode = tokenizer.encode
    return lambda text: encode(text).ids


def _exported(session: Any) -> Callable[[Ints], Floats]:
    """From token ids to a vector for each, or to one for all if the export pools them itself."""
    nodes, outputs = session.get_inputs(), [node.name for node in session.get_outputs()]
    wanted = ("sentence_embedding", "last_hidden_state", "token_embeddings")
    output = next((name for name in wanted if name in outputs), outputs[0])
    # A decoder also takes its cache of keys and values, empty: 1 × heads × 0 tokens × width.
    empty = {
        node.name: np.zeros((1, node.shape[1], 0, node.shape[3]), np.float32)
        for node in nodes
        if node.name.startswith("past_key_values")
    }

    def network(tokens: Ints) -> Floats:
        ids = tokens[None]
        offered = empty | {
            "input_ids": ids,
            "attention_mask": np.ones_like(ids),
            "token_type_ids": np.zeros_like(ids),
            "position_ids": np.arange(len(tokens), dtype=np.int64)[None],
        }
        inputs = {node.name: offered[node.name] for node in nodes if node.name in offered}
        return np.asarray(session.run([output], inputs)[0][0])

    return network
