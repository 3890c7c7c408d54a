"""Tables for spreadsheets."""

from collections.abc import Sequence
from pathlib import Path

import polars as pl


def write_csv(
    table: pl.DataFrame | pl.LazyFrame, path: str | Path, outcomes: Sequence[str] = ()
) -> None:
    """Export a table. Text that a spreadsheet would run as a formula gets a leading apostrophe.

    A vector becomes a column for each entry, named by `outcomes` or else by position. Where markets
    differ in their number of outcomes, the shorter vectors end in empty cells.
    """
    _inert_table(flat(table, outcomes)).sink_csv(path)


def csv_text(table: pl.DataFrame) -> str:
    """The same, as text."""
    return _inert_table(flat(table)).collect().write_csv()


def flat(table: pl.DataFrame | pl.LazyFrame, outcomes: Sequence[str] = ()) -> pl.LazyFrame:
    """The table with a column for each entry of a vector."""
    columns = []
    for name, kind in table.collect_schema().items():
        column = pl.selectors.by_name(name).as_expr()
        if isinstance(kind, pl.Array):
            labels = outcomes if len(outcomes) == kind.size else range(kind.size)
            columns += [(f"{name}.{label}", column.arr.get(k)) for k, label in enumerate(labels)]
        elif kind == pl.List(pl.Float64) and len(lengths := _lengths(table, column)) > 1:
            entries = (column.list.get(k, null_on_oob=True) for k in range(max(lengths)))
            columns += [(f"{name}.{k}", entry) for k, entry in enumerate(entries)]
        elif isinstance(kind, pl.List):
            columns.append((name, column.cast(pl.List(pl.String)).list.join(" | ")))
        else:
            columns.append((name, column))
    return table.lazy().select(column.alias(name) for name, column in columns)


def _inert_table(table: pl.LazyFrame) -> pl.LazyFrame:
    schema = table.collect_schema()
    header = pl.select(_inert(pl.lit(pl.Series(schema.names(), dtype=pl.String)))).to_series()
    cells = []
    for heading, (name, kind) in zip(header, schema.items(), strict=True):
        column = pl.selectors.by_name(name).as_expr()
        is_text = kind in (pl.String, pl.Categorical, pl.Enum)
        cells.append((_inert(column.cast(pl.String)) if is_text else column).alias(heading))
    return table.select(cells)


def _lengths(table: pl.DataFrame | pl.LazyFrame, column: pl.Expr) -> list[int]:
    lengths = table.lazy().select(column.list.len()).drop_nulls().unique()
    return lengths.collect(engine="streaming").to_series().to_list()


def _inert(text: pl.Expr) -> pl.Expr:
    return text.str.replace(r"^([=+\-@\t\r])", "'$1")
