"""Declared names give text a start, and lose it if they mislead."""

import numpy as np
import pandas as pd
import pytest

import askless
from askless.learners.ensemble.learner import Ensemble
from askless.learners.protocol import Evidence
from askless.pool.pool import Pool
from askless.schema.options import Options
from askless.tables.loading import load
from tests.helpers import error

TOPICS = [
    f"{a}{b}" for a in ("kor", "mel", "tav", "zun", "pix") for b in ("ath", "ebo", "iru", "oqs")
]
RNG = np.random.default_rng(0)
TRUTH = RNG.choice(TOPICS, 500)
TEXTS = [
    " ".join(RNG.permutation([topic, *RNG.choice([f"w{n}" for n in range(300)], 4)]))
    for topic in TRUTH
]


def _label(rows, truth, budget=12, **options):
    return askless.label(
        rows, truth.__getitem__, certify=False, budget=budget, text_model="none", **options
    )


@pytest.mark.parametrize("rows", [TEXTS, pd.DataFrame({"text": TEXTS, "size": RNG.random(500)})])
def test_names_label_classes_that_no_answer_has_shown(rows):
    result = _label(rows, TRUTH, classes=TOPICS)
    assert error(result, TRUTH) < 0.1
    assert np.mean(result.predict(rows) != TRUTH) < 0.1


def test_descriptions_count_where_names_are_codes():
    codes = np.array([TOPICS.index(topic) for topic in TRUTH])
    assert error(_label(TEXTS, codes, classes=dict(enumerate(TOPICS))), codes) < 0.1


def test_misleading_names_are_dropped_after_the_first_batch():
    shifted = np.array([TOPICS[TOPICS.index(topic) - 7] for topic in TRUTH])
    named, unnamed = _label(TEXTS, shifted, 20, classes=TOPICS), _label(TEXTS, shifted, 20)
    assert error(named, shifted) == pytest.approx(error(unnamed, shifted), abs=0.02)
    assert set(named.labels) == set(named.labels[named.source == "asked"])


def test_names_alone_give_labels_but_no_confidence():
    pool, options = Pool(load(TEXTS), Options(text_model="none")), Options()
    evidence = Evidence(np.zeros((0, 3), int), names=dict(enumerate(TOPICS)))
    belief = Ensemble(pool, options).fit(evidence).judge(np.arange(500))
    assert np.mean(np.array(TOPICS)[belief.labels] != TRUTH) < 0.1
    assert belief.doubt.min() > 0.3
