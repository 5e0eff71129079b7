"""The default learner: several models weighed by Hedge."""
