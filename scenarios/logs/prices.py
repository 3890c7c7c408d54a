"""From the prices in a log's rows to those at which each market stood."""

from collections import Counter

import numpy as np
import polars as pl

from ...market.native import Floats, Ints, Matrix
from .merging import renumbered
from .sheet import WHOLE, Sheet

_c = pl.col


def drop_empty_quotes(rows: pl.DataFrame, skipped: Counter[str]) -> pl.DataFrame:
    """A lone price of zero is no quote, unless the outcome fell to it in trading and stayed there."""
    if "before" in rows and rows["before"].dtype.is_float():
        rows = rows.with_columns(pl.when(_c("before") > 0).then("before"))
    if "price" not in rows or not (rows["price"] == 0).any():
        return rows
    series = [key for key in ("market", "traded") if key in rows]
    quoted = (_c("price") > 0).fill_null(False).cum_sum()
    is_price = (_c("price") > 0) | ((quoted > 0) & (quoted == quoted.max())).over(series)
    if "volume" in rows:
        is_price &= (_c("price") > 0) | _c("volume").ne_missing(0)
    rows = rows.with_columns(pl.when(is_price).then("price").alias("price"))
    if "shares" in rows:
        return rows
    skipped["no price"] += rows["price"].null_count()
    return renumbered(rows.drop_nulls("price"))


def spread(values: Floats, places: Ints, width: int, rest: float) -> Matrix:
    """A row for each value, which stands at its place."""
    matrix = np.full((len(values), width), rest)
    matrix.ravel()[np.arange(0, matrix.size, width) + places] = values
    return matrix


def quotes_of(prices: Floats, places: Ints, width: int) -> Matrix:
    """With two outcomes one price gives the other. With more, the others are NaN."""
    if width > 2:
        return spread(prices, places, width, np.nan)
    quotes = np.empty((len(prices), 2))
    np.abs(np.subtract(places, prices, out=quotes[:, 0]), out=quotes[:, 0])
    np.subtract(1, quotes[:, 0], out=quotes[:, 1])
    return quotes


def carried_forward(quotes: Matrix, markets: pl.Series) -> Matrix:
    """A price stands until the next one. None is ever taken from a later row."""
    if not np.isnan(quotes.sum()):
        return quotes
    table = pl.DataFrame(quotes, orient="row", nan_to_null=True)
    return table.select(pl.all().forward_fill().over(markets)).to_numpy(order="c", writable=True)


def completed(quotes: Matrix, notes: list[str]) -> Matrix:
    """Prices that add up to 1, none of them 0. Outcomes with no quote share what the others leave.

    A row with no quote at all stays NaN.
    """
    ones = np.ones(quotes.shape[1])
    if np.isnan(quotes.sum()):
        gaps, left = np.isnan(quotes), (1 - np.nansum(quotes, axis=1)).clip(0).round(9)
        each = np.where(gaps.all(axis=1), np.nan, left / (gaps @ ones).clip(1))
        quotes = np.where(gaps, each[:, None], quotes)
        if (gaps.any(axis=1) & ~gaps.all(axis=1)).any():
            notes.append(
                "An outcome that is not yet quoted is priced at what the others leave. The loss in "
                "that outcome includes the rise from there."
            )
    if (quotes == 0).any():
        floor = quotes.min(initial=1e-3, where=quotes > 0)
        quotes = np.maximum(quotes, floor)
        notes.append(f"No finite trade reaches a price of 0 or 1, so those stop {floor:.2g} short.")
    totals = quotes @ ones
    return quotes if (totals == 1).all() else quotes / totals[:, None]


def add_up(quotes: Matrix) -> bool:
    """Whether standing prices are those of one market's outcomes, of which one will happen."""
    counts = (~np.isnan(quotes)).sum(axis=1)
    return abs(np.median(np.nansum(quotes[counts == counts.max()], axis=1)) - 1) <= WHOLE


def part_unrelated_columns(rows: pl.DataFrame, sheet: Sheet, notes: list[str]) -> pl.DataFrame:
    """Columns of prices that do not add up, such as "by March" and "by June", are yes/no markets."""
    quotes = rows["prices"].to_numpy()
    if add_up(carried_forward(quotes, rows["market"])):
        return rows
    notes.append("The prices do not add up to 1, so each column is a yes/no market of its own.")
    parts = [
        rows.drop("prices").with_columns(
            market=pl.concat_str("market", pl.lit(name), separator="/").str.strip_prefix("/"),
            price=pl.Series(column, nan_to_null=True),
        )
        for name, column in zip(sheet.names, quotes.T, strict=True)
    ]
    return renumbered(pl.concat(parts).drop_nulls("price"))
