"""Plain data: options, questions, labels and the journal's records."""
