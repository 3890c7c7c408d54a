"""From files to a `Log`."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import polars as pl

from ...market.native import Floats, Ints, Matrix
from ...market.parts import InputError
from . import platforms
from .lmsr import recover_bundles
from .log import Log
from .merging import merge
from .naming import chosen_results, name_outcomes, resolve, results_in
from .opening import open_table
from .plain import read_plain
from .sheet import USUAL, Layout, Sheet

MAX_NUMBERS = 400_000_000
_c = pl.col


def read_log(
    source: Any,
    *,
    outcome: int | str | Mapping[Any, int | str] | None = None,
    outcomes: Any = None,
    outcome_column: str | None = None,
    names: Sequence[str] = (),
    **layout: Any,
) -> Log:
    """Read a file, a polars or pandas frame or an array of bundles; a list is one log in pages.

    What happened is `outcome` (for every market, or by market), else in the table `outcomes`, else
    in the log itself; `outcome_column` names its column. `names` lists the outcomes, for a log
    that does not trade them all. The other keywords are the keys of `Layout`.
    """
    how, sources = (
        Layout.from_dict(layout),
        source if isinstance(source, list | tuple) else [source],
    )
    sheets = [_read(each, how, outcome_column if outcomes is None else None) for each in sources]
    skipped = sum((sheet.skipped for sheet in sheets), Counter())
    notes = [note for sheet in sheets for note in sheet.notes]
    if not (full := [sheet for sheet in sheets if sheet.columns and len(sheet.cells)]):
        why = "".join(f"; {count:,} skipped as {reason}" for reason, count in skipped.items())
        raise InputError(f"{sheets[0].table.name if sheets else 'the log'} has no trades{why}")
    rows = merge(full, skipped, notes)
    log, own_names = _assemble(rows, full[0], names, skipped, notes)
    sizes = next((rows[key] for key in ("size", "shares") if key in rows), None)
    unknown = not full[0].platform and len(rows) == len(log.times)  # No platform is an LMSR.
    liquidity = recover_bundles(log, sizes if unknown else None, how.log_liquidity, notes)

    decided, markets = {}, log.markets
    if "result" in rows and len(results := rows.select("market", "result").drop_nulls().unique()):
        decided |= resolve(markets, own_names, results.rows(), full[0].table.name)
    if outcomes is not None:
        key = how.market or full[0].table.find(*USUAL["market"])
        table = results_in(outcomes, outcome_column, key, how)
        decided |= resolve(markets, own_names, table, "the table of outcomes")
    if outcome is not None:
        decided |= resolve(markets, own_names, chosen_results(outcome, markets), "outcome")
    happened = pl.Series([decided.get(k) for k in range(len(markets))], dtype=pl.Int64)
    log.markets = markets.with_columns(outcome=happened)
    log.account = {
        "format": full[0].kind,
        "files": [sheet.table.name for sheet in sheets],
        "rows": sum(sheet.rows for sheet in sheets),
        "used": len(log.times),
        "skipped": dict(+skipped),
        "liquidity": liquidity,
        "notes": list(dict.fromkeys(notes)),
    }
    return log


def _read(source: Any, layout: Layout, result_column: str | None) -> Sheet:
    usual = [name for names in USUAL.values() for name in names]
    table = open_table(source, [*layout.named_columns(), *layout.where, *usual, *platforms.FIELDS])
    if not table.columns:  # The last page of an export is often empty.
        return Sheet(table, layout, None)
    sheet = Sheet(table, layout, result_column)
    reader = None if layout.named_columns() else platforms.recognise(table)
    sheet.platform = reader is not None
    (reader or read_plain)(sheet)
    sheet.take_text(False, result=sheet.result)
    return sheet


def _assemble(
    rows: pl.DataFrame, sheet: Sheet, given: Sequence[str], skipped: Counter[str], notes: list[str]
) -> tuple[Log, list[list[str]]]:
    names, places = name_outcomes(rows, given or sheet.names)
    width = len(names[0])
    if len(rows) * width > MAX_NUMBERS:
        raise InputError(f"a log is limited to {MAX_NUMBERS:,} rows × outcomes")
    if "traded" not in rows and width != (len(sheet.names) or 2):
        raise InputError(f"the log has {len(sheet.names) or 2} outcomes, not {width}")
    bundles = prices = None
    lacking = f"it gives only {'prices' if sheet.kind == 'prices' else 'trades, not their prices'}"
    if "vector" in rows:
        order = (
            [sheet.names.index(n) for n in given] if set(given) == set(sheet.names) else slice(None)
        )
        vectors = np.ascontiguousarray(rows["vector"].to_numpy()[:, order])
        prices, bundles = (vectors, None) if sheet.kind == "prices" else (None, vectors)
    if "shares" in rows:
        bundles = _spread(rows["shares"].to_numpy(), places, width, 0.0)
    if "price" in rows and not rows["price"].has_nulls():
        prices = _all_prices(rows, places, width)
    if bundles is not None and _holds_both_sides(rows, bundles):
        lacking = "it holds both sides of its trades, which cancel out, and does not mark the taker"
        if prices is None:
            raise InputError(f"{sheet.table.name} cannot be replayed without prices: {lacking}")
        rows, prices = _one_row_per_trade(rows, prices)
        skipped["another side of a trade that is used"] += len(bundles) - len(rows)
        bundles = None
    bounds = rows["market"].to_physical().to_numpy().searchsorted(np.arange(len(names) + 1))
    alike = all(own == names[0] for own in names)
    outcomes = (
        names[0] if alike else ["first", "second"] if width == 2 else [*map(str, range(width))]
    )
    markets = _describe(rows[bounds[:-1]], None if alike else names, sheet.dated)
    times, unit = _clock(rows, bounds, sheet.dated)
    prices = None if prices is None else _inside(prices, width == 2 and "vector" not in rows, notes)
    return Log(outcomes, markets, bounds, times, bundles, prices, unit, lacking=lacking), names


def _spread(values: Floats, places: Ints, width: int, rest: float) -> Matrix:
    matrix = np.full((len(values), width), rest)
    matrix.ravel()[np.arange(0, matrix.size, width) + places] = values
    return matrix


def _all_prices(rows: pl.DataFrame, places: Ints, width: int) -> Matrix:
    """With two outcomes one price gives the other. With more, the others stand as last logged."""
    own = rows["price"].to_numpy()
    if width == 2:
        prices = np.empty((len(own), 2))
        np.abs(np.subtract(places, own, out=prices[:, 0]), out=prices[:, 0])
        np.subtract(1, prices[:, 0], out=prices[:, 1])
        return prices
    sparse = pl.DataFrame(_spread(own, places, width, np.nan), orient="row").fill_nan(None)
    latest = pl.all().forward_fill().backward_fill().over(rows["market"]).fill_null(0)
    return sparse.select(latest).to_numpy(order="c")


def _inside(prices: Matrix, whole: bool, notes: list[str]) -> Matrix:
    """Prices that add up to 1, none of them 0."""
    if prices.min() == 0:
        floor = prices.min(initial=1e-3, where=prices > 0)
        prices = np.maximum(prices, floor)
        notes.append(f"No finite trade reaches a price of 0 or 1, so those stop {floor:.2g} short.")
    elif whole:
        return prices
    return prices / (prices @ np.ones(prices.shape[1]))[:, None]


def _holds_both_sides(rows: pl.DataFrame, bundles: Matrix) -> bool:
    """Whether trades come with rows that pull in opposite directions under one id."""
    if "id" not in rows or "time" not in rows or bundles.shape[1] != 2:
        return False
    tie = _c("time") == _c("time").shift()
    together = rows.select("market", "time", "id", up=bundles[:, 0] > bundles[:, 1]).filter(
        tie | tie.shift(-1), _c("id").is_not_null()
    )
    together = together.filter(_c("id").is_duplicated())
    return (together.group_by("market", "time", "id").agg(_c("up").n_unique())["up"] > 1).any()


def _one_row_per_trade(rows: pl.DataFrame, prices: Matrix) -> tuple[pl.DataFrame, Matrix]:
    """Each trade at the mean price of its shares."""
    trade, weight = ("market", "time", "id"), _c("shares").abs()
    table = rows.with_columns(
        _c("id").fill_null(pl.int_range(pl.len()).cast(pl.String)), first=prices[:, 0]
    )
    table = table.with_columns(((_c("first") * weight).sum() / weight.sum()).over(trade).clip(0, 1))
    table = table.unique(trade, keep="first", maintain_order=True)
    return table, table.select("first", second=1 - _c("first")).to_numpy(order="c")


def _describe(firsts: pl.DataFrame, names: list[list[str]] | None, dated: bool) -> pl.DataFrame:
    columns = {"name": _c("market").cast(pl.String)}
    if "title" in firsts:
        columns["title"] = _c("title")
    if names:
        columns["names"] = pl.lit(pl.Series(names))
    if "before" in firsts:
        columns["opening"] = _c("before").clip(1e-9, 1 - 1e-9)
    if dated:
        columns["opened"] = (
            (_c("time") * 1e6).round().cast(pl.Int64, strict=False).cast(pl.Datetime("us"))
        )
    return firsts.select(**columns)


def _clock(rows: pl.DataFrame, bounds: Ints, dated: bool) -> tuple[Floats, str]:
    """Dates become days since each market's first trade."""
    if "time" not in rows:
        return np.arange(1.0, len(rows) + 1) - bounds[:-1].repeat(np.diff(bounds)), "trade"
    times = rows["time"].to_numpy()
    if not dated:
        return times, "time"
    days = times[bounds[:-1]].repeat(np.diff(bounds))
    return np.divide(np.subtract(times, days, out=days), 86400, out=days), "days"
