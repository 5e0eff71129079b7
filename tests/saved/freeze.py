"""Writes the frozen models of the present format: python -m tests.saved.freeze

A model that is there already is never written again.
"""

import json
from pathlib import Path
from unittest import mock

from askless.saved.archive import FORMAT
from tests.saved import jobs

FROZEN = Path(__file__).with_name("frozen")

if __name__ == "__main__":
    (folder := FROZEN / f"format-{FORMAT}").mkdir(parents=True, exist_ok=True)
    index = folder / "expected.json"
    expected = json.loads(index.read_text()) if index.exists() else {}
    for name, job in jobs.JOBS.items():
        if name in expected:
            continue
        with mock.patch("askless.features.encode.WIDTH", 12):  # so that small pools have a PCA
            model = jobs.result_of(name).model()
        model.save(folder / f"{name}.model")
        found = model.label(job(1)[0])
        confidence = found.confidence.astype(float).round(3)
        expected[name] = {"labels": found.labels.tolist(), "confidence": confidence.tolist()}
    index.write_text(json.dumps(expected) + "\n")
