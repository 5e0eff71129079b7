"""The command line."""

import sys
from importlib import import_module
from pkgutil import iter_modules

import typer

from askless.cli import commands
from askless.cli.flags import app
from askless.errors import AsklessError

# --help lists these commands first, and then those of the other modules.
FIRST = ("label", "pick", "diagnose", "status", "report", "elsewhere")
for module in (*FIRST, *(found.name for found in iter_modules(commands.__path__))):
    import_module(f"askless.cli.commands.{module}")


def main() -> None:
    try:
        code = app(standalone_mode=False)
    except typer.TyperException as error:
        typer.echo(error.format_message(), err=True)
        code = 2
    except AsklessError as error:
        from askless.cli.printing import say

        say(f"Error: {error}")
        code = 2
    sys.exit(code)
