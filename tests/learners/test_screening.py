"""A search among documents ranks them by their words."""

import numpy as np

import askless


def test_relevant_documents_are_found_early_by_a_few_shared_words():
    rng = np.random.default_rng(0)
    relevant = np.arange(300) % 12 == 0
    words = ["".join(rng.choice(list("abcdefghik"), 6)) for _ in range(800)]
    texts = [
        " ".join([*rng.choice(words[20:], 70), *rng.choice(words[:20], 8 * is_relevant)])
        for is_relevant in relevant
    ]
    options = {"min_recall": 0.95, "certify": False, "budget": 80, "text_model": "none"}
    with askless.Job(texts, classes=[False, True], **options) as job:
        while questions := job.ask(10):
            for question in questions:
                job.tell(question.id, relevant[question.rows[0]])
        result = job.result()
    assert (result.source[relevant] == "asked").mean() >= 0.95
    assert (result.predict(texts) == relevant).mean() > 0.97
