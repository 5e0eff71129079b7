"""Import this from `askless.tables.text`."""

from askless.tables.text import read_text

__all__ = ["read_text"]
