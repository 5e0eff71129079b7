"""What can be promised, whatever the learner and the data."""
