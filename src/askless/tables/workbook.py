"""Import these from `askless.tables.xlsx`."""

from askless.tables.xlsx import check_fits, write_text

__all__ = ["check_fits", "write_text"]
