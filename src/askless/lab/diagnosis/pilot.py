"""Opens the job that a diagnosis reads."""

import os
from functools import partial
from typing import Any

from askless.errors import InvalidOption
from askless.goals.pilot import Pilot
from askless.job.job import Job
from askless.schema.options import resolve


def open_pilot(
    data: Any, path: str | os.PathLike[str] | None, *, keep: bool, **options: Any
) -> tuple[Job, Pilot]:
    """A job whose goal is a pilot, and that goal. Without `keep`, the file is only read."""
    for name in ("min_recall", "certify", "compare", "pick", "models"):
        if options.pop(name, None):
            raise InvalidOption(
                f"A diagnosis forecasts labels certified to a max_error. Leave {name} out."
            )
    own = {name: options.pop(name, None) for name in ("budget", "max_error", "confidence")}
    goal = partial(Pilot, own=resolve(own, None, []), confidence=own["confidence"], keep=keep)
    job = Job(data, path, goal=goal, **options)
    assert isinstance(job.goal, Pilot)
    return job, job.goal
