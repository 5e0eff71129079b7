"""What a labelling job has proved."""

from askless.certify.claims import certificate
from askless.goals.summary import Summary
from askless.store.state import State


def summary(state: State) -> Summary:
    return Summary(certificate(state))
