"""What a new job takes over from the one that it starts from, which is only read."""

from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from askless.base.arrays import Ints
from askless.errors import AsklessError, InvalidOption, JobFileError
from askless.features.text import DEFAULT_MODEL
from askless.models.losses import LOSSES
from askless.pool import examples
from askless.pool.examples import MOST_EXAMPLES, Cells
from askless.pool.pool import Pool
from askless.schema.records import Inherited, Recalled, Record
from askless.store.answers import COPIED
from askless.store.state import State
from askless.tables.loading import load

KEPT = ("positive", "instructions", "opinions", "text_model", "image_model", "encoding")


def inherit(
    path: Path, given: dict[str, Any], columns: list[str]
) -> tuple[list[Record], dict[str, Any]]:
    """The new job's first records, and its options: those that were given, else the old job's."""
    with closing(State.existing(path)) as old:
        if old.options.is_free_text:
            raise InvalidOption(f"{path} is a pick, which learns nothing that start_from can use.")
        answered = np.flatnonzero((old.answers >= 0) & (old.sheet.origins != COPIED))
        rows, own = _own_examples(old, answered)
        parts, labels, batches = [] if own is None else [own], old.answers[rows], []
        place = np.full(len(old), -1)
        place[rows] = np.arange(len(rows))
        for posed in old.posed:
            posed = posed.only(place[posed.rows] >= 0)
            batches.append(replace(posed, rows=place[posed.rows]))
        if (earlier := old.inherited) is not None:
            parts.append(examples.unpacked(earlier.form, earlier.cells))
            labels = np.append(labels, old.classes.current(earlier.labels))
            batches = [*(replace(p, rows=p.rows + len(rows)) for p in old.recalled), *batches]
        if not parts:
            raise InvalidOption(f"{path} has no answers yet, so there is nothing to start from.")
        form, cells = examples.packed(examples.stacked(parts)[:MOST_EXAMPLES])
        names, renames = old.classes.history()
        record = Inherited(
            names,
            renames,
            old.retired,
            old.offered(),
            old.estimate.error or 0.0,
            labels[:MOST_EXAMPLES],
            form,
            cells,
        )
        kept = (posed.only(posed.rows < MOST_EXAMPLES) for posed in batches)
        recalled = [Recalled(**vars(posed)) for posed in kept if len(posed.rows)]
        stated = {name: value for name, value in given.items() if value is not None}
        return [record, *recalled], given | _options(old, stated, columns) | stated


def _options(old: State, given: dict[str, Any], columns: list[str]) -> dict[str, Any]:
    saved = old.options
    options = {name: getattr(saved, name) for name in KEPT}
    if (saved.text_model or "").partition("@")[0] == DEFAULT_MODEL:
        del options["text_model"]  # chosen anew, since the new rows may be in another language
    if given.get("oracle") != saved.oracle:
        del options["opinions"]
    if given.get("measure"):
        options |= {"positive": None, "opinions": None}
    elif not given.keys() & {"max_error", "min_recall", "budget", "certify"}:
        options |= {"max_error": saved.max_error, "min_recall": saved.min_recall}
    if saved.classes:
        names, described = [old.classes.labels[code] for code in old.offered()], old.descriptions()
        classes = {name: described.get(name) for name in names}
        options["classes"] = classes if saved.descriptions else list(classes)
    if saved.model in LOSSES:
        options["model"] = saved.model
    for name in ("features", "predicted"):
        if set(getattr(saved, name) or [None]) <= set(columns):
            options[name] = getattr(saved, name)
    for name in ("id", "scores") if "predicted" in options else ("id",):
        options[name] = getattr(saved, name) if getattr(saved, name) in columns else None
    # What was kept from the oracle stays so, whatever else is ignored now.
    hidden = [*(saved.ignore or []), saved.known, *(saved.predicted or []), saved.scores]
    wanted = {*_listed(given.get("features")), given.get("known")}
    ignored = [name for name in hidden if name in columns and name not in wanted]
    given["ignore"] = list(dict.fromkeys([*ignored, *_listed(given.get("ignore"))])) or None
    return options


def _listed(names: Any) -> list[str]:
    return [names] if isinstance(names, str) else list(names or [])


def _own_examples(old: State, rows: Ints) -> tuple[Ints, Cells | None]:
    """Those of the answered rows whose cells can be had, and their cells."""
    if not len(rows):
        return rows, None
    if old.kept:
        have = np.concatenate([kept.rows for kept in old.kept])
        cells = examples.stacked([examples.unpacked(kept.form, kept.cells) for kept in old.kept])
        places = np.flatnonzero(np.isin(have, rows))
        return have[places], cells[places]
    try:
        assert old.path is not None
        table = load(old.path.resolve().parent / (old.source or "?"), encoding=old.options.encoding)
        with closing(Pool(table, old.options)) as pool:
            pool.align(old.ids, old.contents, old.columns)
            return rows, examples.cells_of(pool, rows)
    except AsklessError as error:
        raise JobFileError(
            f"{old.path} does not hold its answered rows, and its input cannot be read. Open it "
            "on its rows and save it under a new name, with Job(rows, path).save(new)."
        ) from error
