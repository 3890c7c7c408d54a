"""Printing results. Everything goes through `Text`, so a user's brackets are never markup."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from rich import box
from rich.console import Console, RenderableType
from rich.table import Table
from rich.text import Text

from ...analysis import formatting as words
from ...analysis.reporting.story import Story, TextTable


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


def tabulate(table: TextTable) -> Table:
    drawn = Table(box=box.SIMPLE_HEAD, show_edge=False, header_style="", padding=(0, 1))
    drawn.add_column(text(table.header[0]), overflow="fold")
    for k, name in enumerate(table.header[1:], 1):
        # A long heading wraps, so that the rows' labels need not.
        most = max([12, *(len(row[k]) for row in table.rows)])
        drawn.add_column(text(name), justify="right", overflow="fold", max_width=most)
    for row in table.rows:
        drawn.add_row(*map(text, row))
    return drawn


def _titled(table: TextTable) -> list[RenderableType]:
    blocks: list[RenderableType] = [text(table.title, "bold"), tabulate(table)]
    if table.note:
        blocks.append(text(table.note))
    return blocks


def show(story: Story, out: Path | None, details: bool = False) -> None:
    if details:
        lines, reasons = [*story.lines, *story.details], [*story.reasons, *story.detailed_reasons]
        story = story._replace(lines=lines, reasons=reasons)
    sections: list[list[RenderableType]] = [
        [text(sentence, "bold") for sentence in story.answer],
        [text(warning, "yellow") for warning in story.warnings],
        [grid(story.lines, ["", "bold", "dim"])] if story.lines else [],
        *map(_titled, story.tables),
        [text(" ".join(story.reasons))] if story.reasons else [],
        [text(sentence) for sentence in story.method],
        [text(f"Saved. The report is {out / 'report.html'}")] if out else [],
    ]
    emit(*[block for section in sections if section for block in ("", *section)][1:])
