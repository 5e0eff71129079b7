import numpy as np

from askless import Job
from askless.store.state import cached_per_state


def test_a_cached_value_lasts_until_the_next_record_and_is_not_shared_with_a_copy():
    calls = []

    @cached_per_state
    def seen(state):
        calls.append(state)
        return state.told, state.options.seed

    with Job(np.arange(40.0)) as job:
        state, (question,) = job._state, job.ask(1)
        assert [seen(state), seen(state), len(calls)] == [(0, 0), (0, 0), 1]
        job.tell(question.id, "low")
        assert seen(state) == (1, 0)
        assert seen(state.without([question.id])) == (0, 0)
        assert seen(state.under(seed=7)) == (1, 7)
        assert [seen(state), len(calls)] == [(1, 0), 4]
