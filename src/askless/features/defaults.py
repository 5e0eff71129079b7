"""Which text and image models a job uses: chosen by its rows, then kept at one revision."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache
from importlib import import_module
from typing import Any

from askless.errors import ModelError
from askless.features import images, text
from askless.features.backends import hub
from askless.features.columns import Column
from askless.schema.options import Options
from askless.tables.table import Table

ROWS_READ, CHARACTERS_READ = 300, 400
#: A row is foreign if another language is this many times likelier than English, and a pool if
#: this share of its rows are. In English pools, names and codes included, it is at most 1%; in 12
#: other languages at least 39%, even for texts of two words.
FOREIGN_ODDS, FOREIGN_SHARE = 50, 0.1
NO_LANGUAGE = "zxx"
#: Mean characters of a document. Shorter texts have too few words to be searched by them alone.
DOCUMENT = 400

Sample = Callable[[], tuple[Sequence[Column], Table]]


def settle_models(
    options: Options, saved: Options | None, sample: Sample, *, is_search: bool
) -> Options:
    """With `text_model` and `image_model` as the job file is to keep them: name@commit.

    `saved` are the options of the job so far. `sample` gives the columns and some random rows, and
    is called only if something is left to settle. A job that began without a name for its model
    has the quick English one. A name stays without a commit while the hub cannot be reached,
    unless it is to replace the model of a job: that might be a slip, and the old one works.
    """
    if options.models is not None:  # a pick has no features
        return options
    sample = cache(sample)
    is_new = saved is None or (saved.features, saved.ignore) != (options.features, options.ignore)
    settled: dict[str, Any] = {}
    for kind, fetch in ("text", text.fetch), ("image", images.fetch):
        name, before = (getattr(each, f"{kind}_model", None) for each in (options, saved))
        if before is not None and name == before.partition("@")[0]:
            name = before
        is_open = is_new if name is None else _lacks_revision(name, before)
        columns = [column for column in sample()[0] if column.kind == kind] if is_open else []
        is_replacement = saved is not None and name not in (None, before)
        if columns and (name := name or _default(columns, sample()[1], is_search=is_search)):
            try:
                name = fetch(name).name
            except hub.HubUnreachable as error:
                if is_replacement:
                    raise ModelError(
                        f"{error} Check its name and the network. The job keeps its model."
                    ) from error
        settled[f"{kind}_model"] = name
    return replace(options, **settled)


def _lacks_revision(name: str, before: str | None) -> bool:
    """A revision that the user has just named may be a branch, which moves."""
    return name != hub.NO_MODEL and not hub.is_folder(name) and ("@" not in name or name != before)


def _default(columns: Sequence[Column], sample: Table, *, is_search: bool) -> str | None:
    if columns[0].kind == "image":  # None leaves it to each column, if some are best as pixels
        are_photos = all(column.width >= images.SMALLEST_PHOTO for column in columns)
        return images.DEFAULT_MODEL if are_photos else None
    step = 1 + len(sample) // ROWS_READ
    cells = (c.texts(sample).gather_every(step).str.head(CHARACTERS_READ) for c in columns)
    rows = [" ".join(row) for row in zip(*cells, strict=True)]
    if not is_english(rows):
        return text.MULTILINGUAL_MODEL
    # A review's search goes mostly by n-grams, and cannot start on a row until it is embedded.
    return text.QUICK_MODEL if is_search and are_documents(columns) else text.DEFAULT_MODEL


def are_documents(columns: Sequence[Column]) -> bool:
    return sum(column.width for column in columns if column.kind == "text") >= DOCUMENT


def is_english(texts: Sequence[str]) -> bool:
    """Or in no language at all, as codes are.

    >>> is_english(["Where is my card?", "SKU 17"]), is_english(["Wo ist meine neue Karte?"])
    (True, False)
    """
    rankings = [_identifier().rank(cell) for cell in texts if cell.strip()]
    foreign = sum(
        ranking[0][0] != NO_LANGUAGE and ranking[0][1] > FOREIGN_ODDS * dict(ranking)["en"]
        for ranking in rankings
    )
    return bool(foreign <= FOREIGN_SHARE * len(rankings))


@cache
def _identifier() -> Any:
    langid = import_module("py3langid.langid")
    return langid.LanguageIdentifier.from_model_file(langid.MODEL_FILE, norm_probs=True)
