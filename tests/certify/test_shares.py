"""What a labelling job's certificate says of the classes' shares."""

from dataclasses import replace

import numpy as np
import pytest

import askless
from askless import Certificate
from askless.results.shares import COUNTS_ONLY, share_column, true_shares
from askless.results.tally import Tally
from tests.helpers import blobs

COUNTS = {("a", "asked"): 10, ("a", "predicted"): 80, ("b", "asked"): 5, ("b", "predicted"): 3}
CELLS = [cell for cell, rows in {**COUNTS, (None, "skipped"): 2}.items() for _ in range(rows)]
TALLY = Tally.of(*np.array(CELLS, dtype=object).T)
PROVED = Certificate(confidence=0.95, rows=100, max_wrong=5, max_error=0.05)


def _ranges(certificate):
    return {label: (i.low, i.high) for label, i in true_shares(TALLY, certificate).items()}


def test_only_unchecked_rows_can_be_wrong_and_skipped_ones_could_be_anything():
    assert _ranges(PROVED) == {"a": (0.85, 0.95), "b": (0.05, 0.15)}


def test_recall_bounds_only_what_the_positive_class_missed():
    recall = replace(PROVED, max_wrong=1, max_error=None, min_recall=0.8, positive="b")
    assert _ranges(recall) == {"b": (0.05, 0.11)}


@pytest.mark.parametrize("proved", [None, replace(PROVED, opinions=2)])
def test_otherwise_they_are_only_counts(proved):
    assert share_column(TALLY, proved) == ({}, COUNTS_ONLY)


def test_the_notebook_view_gives_the_true_share():
    points, truth = blobs(300)
    result = askless.label(points, truth.__getitem__, max_error=0.2, model="squared")
    cells, caption = share_column(Tally.of(result.labels, result.source), result.certificate)
    assert all(words in result._repr_html_() for words in ("true share", cells[0], caption))
