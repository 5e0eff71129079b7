"""The command line."""

import sys
from importlib import import_module
from io import TextIOWrapper
from pkgutil import iter_modules

import typer

from askless.cli import commands
from askless.cli.flags import app
from askless.errors import AsklessError, InvalidOption

# --help lists these commands first, and then those of the other modules.
FIRST = ("label", "pick", "diagnose", "status", "report", "elsewhere")
for module in (*FIRST, *(found.name for found in iter_modules(commands.__path__))):
    import_module(f"askless.cli.commands.{module}")


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, TextIOWrapper):  # redirected, Windows gives it a legacy code page
            stream.reconfigure(errors="backslashreplace")
    try:
        _refuse_second_oracle(sys.argv[1:])
        code = app(standalone_mode=False)
    except typer.TyperException as error:
        typer.echo(error.format_message(), err=True)
        code = 2
    except AsklessError as error:
        from askless.cli.printing import say

        say(f"Error: {error}")
        code = 2
    sys.exit(code)


def _refuse_second_oracle(words: list[str]) -> None:
    """The parser would keep the last one without a word."""
    given = [word.partition("=")[0] for word in words]
    for flag in ("--oracle", "--helper", "--compare"):
        if given.count(flag) > 1:
            raise InvalidOption(
                f"{flag} is given twice. A job has one --oracle, whose answers are the truth, and "
                "can have one cheaper --helper beside it."
            )
