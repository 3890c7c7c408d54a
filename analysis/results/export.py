"""Tables for spreadsheets."""

from collections.abc import Sequence
from pathlib import Path

import polars as pl


def write_csv(
    table: pl.DataFrame | pl.LazyFrame, path: str | Path, outcomes: Sequence[str] = ()
) -> None:
    """Export a table. Text that a spreadsheet would run as a formula gets a leading apostrophe.

    A vector becomes a column for each entry, named by `outcomes` or else by position.
    """
    columns = []
    for name, kind in table.collect_schema().items():
        column = pl.selectors.by_name(name).as_expr()
        if isinstance(kind, pl.Array):
            labels = outcomes if len(outcomes) == kind.size else range(kind.size)
            columns += [(f"{name}.{label}", column.arr.get(k)) for k, label in enumerate(labels)]
        elif isinstance(kind, pl.List):
            columns.append((name, _inert(column.cast(pl.List(pl.String)).list.join(" | "))))
        else:
            text = kind in (pl.String, pl.Categorical, pl.Enum)
            columns.append((name, _inert(column.cast(pl.String)) if text else column))
    header = pl.select(_inert(pl.lit(pl.Series([name for name, _ in columns])))).to_series()
    cells = (column.alias(name) for name, (_, column) in zip(header, columns, strict=True))
    table.lazy().select(cells).sink_csv(path)


def _inert(text: pl.Expr) -> pl.Expr:
    return text.str.replace(r"^([=+\-@\t\r])", "'$1")
