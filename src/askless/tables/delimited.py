"""Import this from `askless.tables.text`."""

from askless.tables.csv import read_text

__all__ = ["read_text"]
