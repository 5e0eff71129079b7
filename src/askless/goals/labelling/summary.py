"""What a labelling job has proved."""

from askless.certify.claims import certificate
from askless.goals.labelling.warnings import changed_labels, warnings
from askless.goals.summary import Summary
from askless.store.state import State


def summary(state: State) -> Summary:
    proved = certificate(state)
    notes = [] if proved and not state.inherited else warnings(state)
    return Summary(proved, warnings=notes + changed_labels(state))
