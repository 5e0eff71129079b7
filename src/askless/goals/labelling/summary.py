"""What a labelling job has proved."""

from askless.certify.claims import certificate
from askless.goals.labelling.warnings import warnings
from askless.goals.summary import Summary
from askless.store.state import State


def summary(state: State) -> Summary:
    proved = certificate(state)
    return Summary(proved, warnings=[] if proved and not state.inherited else warnings(state))
