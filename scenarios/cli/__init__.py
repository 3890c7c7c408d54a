"""The `oddsmith` command. Commands import the simulator only when they run."""

import codecs
import io
import sys
import unicodedata
from typing import Annotated, Any

import typer

from . import browse, replay, simulate, study

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for command in (
    *(simulate.run, replay.replay, replay.fit, simulate.stress),
    *(study.sweep, study.compare, study.tune),
    *(simulate.reproduce, browse.report, browse.init),
):
    app.command()(command)
app.command("list")(browse.list_parts)


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"oddsmith {version('oddsmith')}")
        raise typer.Exit


@app.callback()
def _about(
    version: Annotated[
        bool, typer.Option("--version", help="Show the version.", callback=_show_version)
    ] = False,
) -> None:
    """Simulate prediction markets: what a maker earns, what it can lose, how good its prices are.

    Try: oddsmith run election
    """


_STAND_INS = {"−": "-", "–": "-", "≤": "<=", "≥": ">=", "±": "+/-", "×": "x", "“": '"', "”": '"'}
_STAND_INS |= {"√": "sqrt", "‖": "||", "Σ": "sum", "∝": "~", "←": "<-", "·": "*", "…": "..."}


def _in_ascii(error: Any) -> tuple[str, int]:
    """Spell out a character that the console's encoding lacks."""
    character = error.object[error.start]
    name = unicodedata.name(character, "")
    greek = name.rpartition(" ")[2].lower() if name.startswith("GREEK") else ""
    return _STAND_INS.get(character) or greek or ascii(character)[1:-1], error.start + 1


def main(arguments: list[str] | None = None) -> None:
    """Run a command. Bad input exits with 2 and a short message."""
    codecs.register_error("oddsmith", _in_ascii)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="oddsmith")
    try:
        app(arguments, prog_name="oddsmith")
    except (ValueError, OSError) as error:
        from pydantic import ValidationError

        from ...analysis.formatting import printable
        from ...market.parts import InputError, explain

        if not isinstance(error, InputError | ValidationError | OSError):
            raise
        message = explain(error) if isinstance(error, ValidationError) else error
        print(f"error: {printable(message)}", file=sys.stderr)
        sys.exit(2)
