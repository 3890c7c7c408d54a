"""The options that commands share, and what they do."""

import itertools
import json
import shlex
import sys
from collections.abc import Callable, Sequence
from contextlib import nullcontext, redirect_stdout
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

if TYPE_CHECKING:
    from ..scenario import Scenario

Source = Annotated[str, Argument(metavar="SCENARIO", help="A TOML file, or a bundled name.")]
Settings = Annotated[
    list[str] | None,
    Option("--set", metavar="KEY=VALUE", help="Change a dotted key, e.g. maker.liquidity=50."),
]
Plugins = Annotated[
    list[Path] | None, Option("--plugin", metavar="FILE.py", help="Load your own parts.")
]
Makers = Annotated[
    list[str] | None,
    Option(
        "--maker",
        metavar="KIND",
        help="A maker, by kind or as a TOML table. Give several to compare.",
    ),
]
Seed = Annotated[int | None, Option(help="Use this seed.")]
Json = Annotated[bool, Option("--json", help="Print one JSON object and nothing else.")]
Details = Annotated[
    bool, Option("--details", help="Show regret, deviation and leaders for any maker.")
]
Out = Annotated[Path | None, Option(metavar="DIR", help="Save the tables and a report here.")]
Overwrite = Annotated[bool, Option("--overwrite", help="Replace an earlier result in --out.")]


def load_plugins(plugins: Sequence[Path] | None) -> None:
    from ..files import load_plugin

    for plugin in plugins or ():
        load_plugin(plugin)


def changes_from(settings: Sequence[str] | None, seed: int | None) -> dict[str, Any]:
    from ..settings import parse_settings

    return parse_settings(settings or ()) | ({} if seed is None else {"seed": seed})


def makers_from(makers: Sequence[str] | None) -> list[Any]:
    from ..settings import parse_values

    return [maker for text in makers or () for maker in parse_values(text)]


def command_line() -> str:
    """The command that is running, without the folder that a repeat of it must not save over."""
    pairs = itertools.pairwise(sys.argv)
    words = [word for last, word in pairs if "--out" not in (last, word.partition("=")[0])]
    return shlex.join(["oddsmith", *(word for word in words if word != "--overwrite")])


def deliver(
    work: Callable[[], Any],
    plugins: Sequence[Path] | None,
    as_json: bool,
    out: Path | None,
    overwrite: bool,
    saves_itself: bool = False,
    inputs: Sequence[Path] = (),
    details: bool = False,
) -> Any:
    """Do a command's work, then save and print its result."""
    from ...analysis.results.folders import check_destination, owning

    # Whatever a user's own code prints must not spoil the JSON.
    with (
        owning(out) if out else nullcontext(),
        redirect_stdout(sys.stderr) if as_json else nullcontext(),
    ):
        if out and not saves_itself:
            check_destination(out, overwrite, inputs)
        load_plugins(plugins)
        result = work()
        if out and not saves_itself:
            result.info["command"] = command_line()
            result.save(out, overwrite=overwrite)
    present(result, as_json, out, details)
    return result


def present(result: Any, as_json: bool, out: Path | None, details: bool) -> None:
    if as_json:
        print(json.dumps(result.summary(), allow_nan=False))
    else:
        from .terminal import show

        show(result.story(), out, details)


def setting_from(
    source: str | None, settings: Sequence[str] | None, maker: str | None
) -> "Scenario":
    """The market and the maker that a flow is put through: a scenario's, or the defaults."""
    from .. import Scenario, change, load
    from ..settings import parse_settings, parse_value

    base = load(source) if source else Scenario()
    changes = parse_settings(settings or ())
    return change(base, changes | ({"maker": parse_value(maker)} if maker else {}))
