"""A certificate names the language models on whose answers it rests."""

import numpy as np

from askless import Job


def test_the_job_file_alone_names_the_models_whose_answers_stand(cli):
    with Job(np.arange(3.0), "job", max_error=0) as job:
        first, second, third = (question.id for question in job.ask(3))
        for question in (first, second, third):
            job.tell(question, "x", by="llm:small")
        assert "relative to the answers of the model llm:small." in cli("status", "job")[1]
        job.tell(first, "y", by="llm:large")
        job.tell(second, "y")
        mixed = "the model llm:large and the model llm:small and other oracles"
        assert job.result().certificate.relative_to == mixed
        for question in (first, third):
            job.tell(question, "z", by="someone")
        assert "relative" not in str(job.status().certificate)
