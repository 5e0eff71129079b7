"""Turns columns into numbers that models can read."""
