"""The name under which a person's answers are recorded. It is asked for once on each computer."""

import getpass
import sys
from contextlib import suppress
from pathlib import Path

import typer

from askless.base.text import printable
from askless.cli.printing import console
from askless.schema.limits import TYPED_NAME


def own_name(given: str | None) -> str | None:
    """As given, or as remembered, or as typed now. None if there is no terminal to ask at."""
    file = Path(typer.get_app_dir("askless"), "name")
    if name := _tidied(given or ""):
        return name
    with suppress(OSError, UnicodeError):
        if name := _tidied(file.read_text(encoding="utf-8")):
            return name
    if not sys.stdin.isatty():
        return None
    login, typed = "me", ""
    with suppress(OSError, KeyError):
        login = getpass.getuser()
    with suppress(EOFError):
        typed = console.input(
            f"Your name, to go with your answers (Enter for {login}): ", markup=False
        )
    name = _tidied(typed) or login
    with suppress(OSError):  # it is then asked for again
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(name, encoding="utf-8")
    return name


def _tidied(text: str) -> str:
    return printable(" ".join(text.split()))[:TYPED_NAME]
