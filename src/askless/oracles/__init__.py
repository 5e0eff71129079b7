"""Sources of answers for the command line."""
