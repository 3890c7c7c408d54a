"""Putting the pages of a log in order, with each trade once."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
import polars as pl

from ...market.parts import InputError
from .sheet import Sheet
from .tables import respell

_c = pl.col


def merge(sheets: Sequence[Sheet], skipped: Counter[str], notes: list[str]) -> pl.DataFrame:
    """All rows, by market and then by time. Ties keep the order in which they happened."""
    first = sheets[0]
    for sheet in sheets:
        if _shape(sheet) != _shape(first):
            raise InputError(
                f"{first.table.name} and {sheet.table.name} are not pages of one log: they hold "
                f"{_shape(first)} and {_shape(sheet)}"
            )
    pages = [_oldest_first(sheet, notes) for sheet in sheets]
    timed = "time" in first.columns
    if timed:
        pages.sort(key=lambda page: (page["time"].min(), page["time"].max()))
    if len(pages) > 1:
        if "market" not in first.columns:
            notes.append(f"No column names a market, so the {len(pages)} files were read as one.")
        pages = [page.with_columns(page=pl.lit(k)) for k, page in enumerate(pages)]
    rows = pl.concat(pages, how="diagonal_relaxed")
    rows = (
        rows.lazy()
        .with_columns(
            _coded(rows[k], any_case=k == "market" and not first.has_pool)
            for k in ("market", "traded")
            if k in rows
        )
        .collect()
    )
    if "market" not in rows:
        rows = rows.with_columns(market=pl.lit("", pl.Enum([""])))
    rows = _by_market(rows)
    same_market = _c("market") == _c("market").shift()
    if timed and rows.select(((_c("time").diff() < 0) & same_market).any()).item():
        rows = rows.sort("market", "time", maintain_order=True)
    unique = _once_each(rows)
    skipped["duplicate"] += len(rows) - len(unique)
    return unique


def renumbered(rows: pl.DataFrame) -> pl.DataFrame:
    """The rows by market again, after markets were renamed or dropped."""
    names = rows["market"].cast(pl.String)
    return _by_market(rows.with_columns(names.cast(pl.Enum(names.unique(maintain_order=True)))))


def categories(column: pl.Series) -> list[str]:
    return column.dtype.categories.to_list()  # pyright: ignore[reportAttributeAccessIssue]


def _by_market(rows: pl.DataFrame) -> pl.DataFrame:
    if (markets := rows["market"].to_physical()).is_sorted():
        return rows
    return rows.rechunk()[np.argsort(markets.to_numpy(), kind="stable")]


def _coded(names: pl.Series, any_case: bool) -> pl.Expr:
    """The column as categories, in the order in which they appear."""
    spellings = names.unique(maintain_order=True)
    usual: dict[str, str] = {}
    plain = map(respell, spellings)
    tidy = pl.Series([usual.setdefault(n.casefold() if any_case else n, n) for n in plain])
    column = _c(names.name) if tidy.equals(spellings) else _c(names.name).replace(spellings, tidy)
    return column.cast(pl.Enum(tidy.unique(maintain_order=True)))


def _shape(sheet: Sheet) -> str:
    keys = [key for key in ("market", "time") if key in sheet.columns]
    parts = ", ".join([*keys, *sheet.names])
    return f"{sheet.kind} ({parts})" if parts else sheet.kind


def _oldest_first(sheet: Sheet, notes: list[str]) -> pl.DataFrame:
    page = pl.DataFrame(sheet.columns)
    if "time" not in page or (page["time"].is_sorted() and page["time"][0] < page["time"][-1]):
        return page
    steps = page["time"].diff()
    rises, falls = (steps > 0).sum(), (steps < 0).sum()
    if rises and falls and "market" in page:
        within = page.select(_c("time").diff().over("market")).to_series()
        rises, falls = (within > 0).sum(), (within < 0).sum()
    elif rises and falls and "id" not in page:
        notes.append("Rows were sorted by time. If they are of several markets, use --market.")
    # With nothing to go by, a platform's list of trades is newest first.
    is_export = sheet.platform and "shares" in page
    return page.reverse() if falls > rises or (falls == rises and is_export) else page


def _once_each(rows: pl.DataFrame) -> pl.DataFrame:
    """Rows that are alike are one trade if they have an id, or if they are on different pages."""
    if "id" not in rows and not ("page" in rows and "time" in rows):
        return rows
    numbered = rows.with_row_index()
    if "time" in rows:  # Only rows that share an instant need comparing.
        tie = _c("time") == _c("time").shift()
        numbered = numbered.filter(tie | tie.shift(-1))
    alike = [
        key for key in rows.columns if key not in ("page", "title", "result", "payout", "position")
    ]
    page = ["page"] if "page" in rows else []
    repeat = pl.int_range(pl.len()).over(*alike, *page)
    if "id" in rows:
        numbered = numbered.filter(_c("id").is_duplicated())
        repeat = pl.when(_c("id").is_null()).then(repeat)
    copies = numbered.filter(~pl.struct(*alike, repeat=repeat).is_first_distinct())["index"]
    return (
        rows.filter(~pl.int_range(pl.len(), dtype=pl.UInt32).is_in(copies.implode()))
        if len(copies)
        else rows
    )
