"""The `oddsmith` command. Commands import the simulator only when they run."""

import sys
from typing import Annotated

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
    *(simulate.run, replay.replay, simulate.stress),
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


def main(arguments: list[str] | None = None) -> None:
    """Run a command. Bad input exits with 2 and a short message."""
    try:
        app(arguments, prog_name="oddsmith")
    except (ValueError, OSError) as error:
        from pydantic import ValidationError

        from ...analysis.words import printable
        from ...market.parts import InputError, explain

        if not isinstance(error, InputError | ValidationError | OSError):
            raise
        message = explain(error) if isinstance(error, ValidationError) else error
        print(f"error: {printable(message)}", file=sys.stderr)
        sys.exit(2)
