"""Reads rows from files and frames, and writes them back."""
