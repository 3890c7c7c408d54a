"""The rows that people add at the foot of a spreadsheet: totals and remarks."""

import polars as pl

from ..sheet import Sheet
from ..tables import ROW

_TOTAL = r"(?i)^((grand |sub-?)?totals?|sum|average|mean|avg)\W*$"


def skip_margins(sheet: Sheet) -> None:
    _skip_totals(sheet)
    first, frame = sheet.table.columns[0], sheet.cells.frame
    is_aside = first in (*sheet.unused, sheet.column("trader"), sheet.column("id"))
    others = frame.drop(ROW, first, strict=False).get_columns()
    if is_aside and others and first in frame and not sheet.cells.is_numeric(first):
        remarks = pl.select(pl.all_horizontal(column.is_null() for column in others))
        sheet.skip(remarks.to_series(), "blank")


def _skip_totals(sheet: Sheet) -> None:
    """Rows labelled as totals, if they all stand at the foot. Otherwise that is a name."""
    frame, time = sheet.cells.frame, sheet.column("time")
    labels = [name for name in sheet.table.columns[:2] if frame.schema.get(name) == pl.String]
    marked = pl.any_horizontal(
        False, *(pl.nth(frame.get_column_index(n)).str.contains(_TOTAL) for n in labels)
    )
    # A row with no gaps, and with a time or a side of its own, is a trade whatever it is called.
    text = pl.col(pl.String)
    timed = (
        pl.nth(frame.get_column_index(time)).cast(pl.String).str.contains(r"\d") if time else False
    )
    sided = text.str.contains("(?i)^(buy|sell)$")
    marked &= ~(pl.all_horizontal(pl.all().is_not_null()) & pl.any_horizontal(timed, sided))
    if frame.tail(5).select(marked.any()).item():
        totals = frame.select(marked.fill_null(False)).to_series()
        below = frame[totals.arg_true()[0] :].filter(~marked.fill_null(False))
        gaps = below.drop(ROW, *sheet.table.columns[:1], strict=False).null_count()
        at_the_foot = all(nulls == len(below) for nulls in gaps.row(0))
        if at_the_foot and not totals.head(-5).any() and not totals[0]:
            sheet.skip(totals, "a total")
