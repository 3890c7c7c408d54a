"""The commands that run no simulation."""

import json
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from .options import Details, Json, Plugins, load_plugins, present


def list_parts(
    topic: Annotated[
        str | None, Argument(help="scenarios, makers, beliefs, ... or one kind, for its keys.")
    ] = None,
    plugins: Plugins = None,
    as_json: Json = False,
) -> None:
    """List the bundled scenarios and the kinds of parts."""
    from .terminal import emit, grid, text

    load_plugins(plugins)
    sections = _sections(topic)
    if as_json:
        print(json.dumps({k: {row[0]: row[-1] for row in rows} for k, rows in sections.items()}))
        return
    for title, rows in sections.items():
        emit(text(title, "bold"), grid(rows, ["cyan"]), "")


def _sections(topic: str | None) -> dict[str, list[Any]]:
    from ...market.parts import InputError, suggest
    from ..catalogue import FAMILIES, headline, keys
    from ..files import bundled, read_toml

    sections = {
        "scenarios": [(k, read_toml(v).get("description", "")) for k, v in bundled().items()]
    }
    for title, family in FAMILIES.items():
        sections[title] = [(kind, headline(part)) for kind, part in family.kinds.items()]
    if topic is None or topic in sections:
        return {title: rows for title, rows in sections.items() if topic in (None, title)}
    parts = [part for family in FAMILIES.values() for part in family.kinds.values()]
    if matches := [part for part in parts if part.kind == topic]:
        return {f"{part.family} {topic}: {headline(part)}": keys(part) for part in matches}
    choices = [*sections, *(part.kind for part in parts)]
    raise InputError(f"nothing is called {topic!r}; {suggest(topic, choices)}")


def init(
    file: Annotated[Path, Argument(help="Where to write it.")] = Path("scenario.toml"),
    like: Annotated[
        str | None, Option("--from", help="Copy this scenario: a bundled name, or a file.")
    ] = None,
) -> None:
    """Write a commented scenario file to start from."""
    from ...market.parts import InputError
    from ..files import BUNDLED, find, load

    if like:
        load(like)  # Refuses what is no scenario.
    content = (find(like) if like else BUNDLED.parent / "starter.toml").read_bytes()
    try:
        with file.open("xb") as new:
            new.write(content)
    except FileExistsError:
        raise InputError(f"{file} already exists; name another file") from None
    print(f"Wrote {file}. Edit it, then: oddsmith run {file}")


def report(
    folder: Annotated[Path, Argument(metavar="DIR", help="A folder that --out wrote.")],
    plots: Annotated[
        str, Option(metavar="FORMAT", help="Save the plots as png, svg or pdf.")
    ] = "png",
    csv: Annotated[bool, Option("--csv", help="Export each table as CSV too.")] = False,
    details: Details = False,
    as_json: Json = False,
) -> None:
    """Rebuild a saved result's report from its tables."""
    from ...analysis import load_result, rebuild

    rebuild(folder, plots, csv)
    present(load_result(folder), as_json, folder, details)
