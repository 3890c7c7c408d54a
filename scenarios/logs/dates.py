"""Dates and times in their usual spellings."""

from collections.abc import Callable, Sequence
from typing import Literal

import polars as pl

from .tables import in_parallel

DateOrder = Literal["dmy", "mdy"]
_CLOCKS = (
    "",
    " %H:%M:%S%.f",
    " %H:%M",
    " %I:%M:%S %p",
    " %I:%M %p",
    " %H:%M:%S%.f%#z",
    " %H:%M%#z",
)
_ISO = [
    f"%Y-%m-%d{gap}%H:%M:%S{rest}" for gap in "T " for rest in ("Z", "", "%.fZ", "%.f", "%.f%#z")
]
_PLAIN_DATES = ("%Y-%m-%d", "%d-%b-%y", "%d-%b-%Y", "%b-%d-%Y", "%d-%B-%Y", "%B-%d-%Y")
_ORDERED_DATES = {"dmy": ("%d-%m-%y", "%d-%m-%Y"), "mdy": ("%m-%d-%y", "%m-%d-%Y")}


def read_dates(
    cells: pl.Series, order: DateOrder | None, check: Callable[[pl.Series, str], None]
) -> pl.Series:
    """Seconds since 1970. `check` is given the rows that are good, and what is wrong with the rest."""
    for form in _ISO:  # Most long logs have one of these, and need no tidying.
        if not cells.head(1).str.to_datetime(form, strict=False).has_nulls() and cells[0][4] == "-":
            moment = pl.first().str.to_datetime(form, time_unit="us", strict=False, cache=False)
            moments = in_parallel(cells, moment)
            if not moments.has_nulls():
                return moments.dt.epoch("us") / 1e6
    tidy = (
        cells.str.to_uppercase()
        .str.replace(r"^(MON|TUE|WED|THU|FRI|SAT|SUN)[A-Z]*,?\s+", "")
        .str.replace(r"\s*(UTC|GMT|Z)$", "")
        .str.replace(r"^(\w+)[-/. ]+(\w+?)(?:ST|ND|RD|TH)?[-/., ]+(\d+)(?:[T, ]+|$)", "$1-$2-$3 ")
        .str.replace(r"(\d)\s*([AP]M)$", "$1 $2")
        .str.replace(r"\s+(UTC|GMT)?([-+]\d\d:?\d*)$", "$2")
        .str.strip_chars()
    )
    plain = _parse_dates(tidy, _PLAIN_DATES)
    if not plain.has_nulls():
        return plain
    orders = [order] if order else list(_ORDERED_DATES)
    readings = [plain.fill_null(_parse_dates(tidy, _ORDERED_DATES[each])) for each in orders]
    best = min(readings, key=pl.Series.null_count)
    check(best.is_not_null(), "is not a time that can be read; 2024-01-31 14:05:00 is")
    for other in readings:
        if not other.has_nulls():
            check(
                other == best,
                "could be day/month or month/day; say which with --dates dmy or mdy",
            )
    return best


def _parse_dates(tidy: pl.Series, dates: Sequence[str]) -> pl.Series:
    """Seconds since 1970, by whichever of these spellings fits each cell."""
    seconds = pl.Series([None], dtype=pl.Float64).extend_constant(None, len(tidy) - 1)
    for form in (date + clock for date in dates for clock in _CLOCKS):
        unread = tidy.filter(seconds.is_null())
        if unread.is_empty():
            break
        probe = pl.concat([unread.head(200), unread.gather_every(len(unread) // 200 + 1)])
        if probe.str.to_datetime(form, time_unit="us", strict=False).count():
            moments = tidy.str.to_datetime(form, time_unit="us", strict=False)
            # %Y would read the 24 of 31-01-24 as the year 24.
            found = (moments.dt.epoch("us") / 1e6).set(
                (moments.dt.year() < 1000).fill_null(False), None
            )
            seconds = seconds.fill_null(found)
    return seconds
