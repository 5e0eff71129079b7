"""Runs one job in child processes, and kills each at a random moment until one gets through.

Each answer is printed once `tell` has returned. Forking spares every child the imports.
"""

import os
import signal
import sys
import time
from pathlib import Path

import numpy as np

import askless
from askless.learners.ensemble import learner  # noqa: F401
from tests.helpers import blobs

POINTS, TRUTH = blobs(500, classes=10, spread=0.35)
OPTIONS = {"max_error": 0.08}


def session(folder, acknowledge=lambda row: None):
    with askless.Job(POINTS, folder / "job", **OPTIONS) as job:
        while questions := job.ask():
            row = questions[0].rows[0]
            job.tell(questions[0].id, TRUTH[row])
            acknowledge(row)
        result = job.result()
        result.save(folder / "out.csv")
    return result


def main(folder):
    import scipy.optimize
    import scipy.signal  # noqa: F401

    rng, longest = np.random.default_rng(0), 0.05
    while True:
        if not (child := os.fork()):
            session(folder, lambda row: os.write(1, b"%d\n" % row))
            os._exit(0)
        time.sleep(rng.uniform(0, longest))
        os.kill(child, signal.SIGKILL)
        if (status := os.waitpid(child, 0)[1]) != signal.SIGKILL:
            sys.exit(os.waitstatus_to_exitcode(status))
        print("killed", flush=True)
        longest *= 1.1


if __name__ == "__main__":
    main(Path(sys.argv[1]))
