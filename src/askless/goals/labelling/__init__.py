"""The goal of a certified label for every row."""
