"""Opens the job that a diagnosis reads."""

import os
from functools import partial
from typing import Any

from askless.errors import InvalidOption
from askless.goals.pilot import Pilot
from askless.job.job import Job
from askless.job.reconcile import check_positive
from askless.schema.options import resolve
from askless.schema.records import Record


class _CheckedPilot(Pilot):
    def step(self, count: int, *, is_shared: bool) -> list[Record]:
        check_positive(self.view())  # the job's own check does not know the pilot's target
        return super().step(count, is_shared=is_shared)


def open_pilot(
    data: Any, path: str | os.PathLike[str] | None, *, keep: bool, **options: Any
) -> tuple[Job, Pilot]:
    """A job whose goal is a pilot, and that goal. Without `keep`, the file is only read."""
    for name in ("certify", "compare", "pick", "models", "measure"):
        if options.pop(name, None):
            raise InvalidOption(
                f"A diagnosis forecasts a certificate of max_error or min_recall. Leave {name} out."
            )
    own = {
        name: options.pop(name, None)
        for name in ("budget", "max_error", "min_recall", "confidence")
    }
    goal = partial(
        _CheckedPilot, own=resolve(own, None, []), confidence=own["confidence"], keep=keep
    )
    job = Job(data, path, goal=goal, **options)
    assert isinstance(job.goal, Pilot)
    return job, job.goal
