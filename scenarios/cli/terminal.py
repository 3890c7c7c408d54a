"""Printing results. Everything goes through `Text`, so a user's brackets are never markup."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from rich.console import Console, RenderableType
from rich.table import Table
from rich.text import Text

from ...analysis import words


def emit(*blocks: RenderableType) -> None:
    """Print, without the spaces that pad a table to its width."""
    screen = Console(highlight=False, emoji=False)
    screen.width = min(screen.width, 110) if screen.is_terminal else 110
    with screen.capture() as capture:
        for block in blocks:
            screen.print(block)
    print("\n".join(line.rstrip() for line in capture.get().splitlines()))


def text(content: Any, style: str = "") -> Text:
    return Text(words.printable(content), style)


def grid(rows: Iterable[Sequence[Any]], styles: Sequence[str]) -> Table:
    table = Table.grid(padding=(0, 2), pad_edge=True)
    for style in styles:
        table.add_column(style=style, overflow="fold")
    for row in rows:
        table.add_row(*map(text, row))
    return table


def show(result: Any, out: Path | None) -> None:
    emit(
        grid(words.lines(result), ["", "bold", "dim"]),
        *(text(warning, "yellow") for warning in words.warnings(result)),
        *([text(f"Saved in {out}")] if out else []),
    )
