"""The name under which a person's answers are recorded."""

import getpass
import sys
from contextlib import suppress

from askless.base.text import printable
from askless.schema.limits import TYPED_NAME


def own_name(given: str | None) -> str | None:
    """As given, or else the login's. None for a script, which may be anyone's."""
    if not given and sys.stdin.isatty():
        with suppress(OSError, KeyError):
            given = getpass.getuser()
    return printable(" ".join((given or "").split()))[:TYPED_NAME] or None
