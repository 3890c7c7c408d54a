"""Putting a recorded flow through a maker."""

import functools
from collections.abc import Sequence
from typing import Any, Literal, overload

import numpy as np
import polars as pl

from ..analysis import Result, Study
from ..analysis.accuracy import brier
from ..analysis.tally import Tally, Terms, markets_table, with_figures
from ..analysis.tapes import tape_table, weights_table
from ..market import InputError, Lmsr, Maker
from ..market.desk import Fills
from ..market.makers import Choice, as_maker, by_name
from ..market.native import Floats, Matrix
from ..market.simplex import opening_prices
from .logs import Log, read_log
from .progress import progress_bar

Mode = Literal["bundles", "prices"]
Prior = Sequence[float] | Literal["first"] | None
ALLOWANCE = 2.0
"""Without a budget, a push may cost this many times what an LMSR would charge for the logged move."""


@overload
def replay(
    log: Any,
    maker: Choice = ...,
    *,
    mode: Mode | None = ...,
    budget: float | None = ...,
    prior: Prior = ...,
) -> Result: ...
@overload
def replay(
    log: Any,
    maker: list[Any],
    *,
    mode: Mode | None = ...,
    budget: float | None = ...,
    prior: Prior = ...,
) -> Study: ...
def replay(
    log: Any,
    maker: Any = "lmsr",
    *,
    mode: Mode | None = None,
    budget: float | None = None,
    prior: Prior = None,
) -> Result | Study:
    """Put each market of a log, or of a file, through a fresh `maker`. A list of makers is compared.

    In `bundles` mode the maker sells what was logged. In `prices` mode each trader pushes toward
    the logged price, spending at most `budget`. Markets open at `prior`, or at their `"first"`
    logged price; left out, at the log's price before the first trade, or else at even prices.
    """
    log = log if isinstance(log, Log) else read_log(log)
    mode = mode or ("bundles" if log.bundles is not None and budget is None else "prices")
    _check(log, mode, budget)
    budget, openings = budget and min(budget, 1e15), _openings(log, prior)
    info = {"kind": "replay", "outcomes": log.outcomes, "time_unit": log.time_unit}
    info["log"] = {"mode": mode, "budget": budget} | log.account
    if not isinstance(maker, list | tuple):
        maker = as_maker(maker, Lmsr())
        tables = _replay(log, maker, mode, budget, openings)
        return Result(info | {"maker": maker.to_dict()}, tables)
    if not (makers := by_name(maker, Lmsr())):
        raise InputError("name at least one maker")
    runs = [_replay(log, each, mode, budget, openings)["markets"] for each in makers.values()]
    return Study.of_makers(info, makers, runs)


def _check(log: Log, mode: str, budget: float | None) -> None:
    if mode not in ("bundles", "prices"):
        raise InputError(f"the mode is bundles or prices, not {mode!r}")
    if getattr(log, mode) is None:
        hint = "; --log-liquidity recovers an LMSR's" * (log.account.get("format") == "prices")
        raise InputError(f"this log cannot be replayed by its {mode}: {log.lacking}{hint}")
    if budget is not None and (mode == "bundles" or not budget > 0):
        raise InputError(f"a budget is for prices mode, and must be above 0; it is {budget}")


def _openings(log: Log, prior: Prior) -> Matrix:
    if isinstance(prior, str):
        if prior != "first" or log.prices is None:
            raise InputError('the prior is a list of prices, or "first" for a log that has prices')
        return log.prices[log.bounds[:-1]]
    if prior is None and "opening" in log.markets:
        return log.markets.select("opening", no=1 - pl.col("opening")).to_numpy(order="c")
    return np.tile(opening_prices(len(log.outcomes), prior), (len(log.markets), 1))


def _allowances(log: Log, openings: Matrix, liquidity: float) -> Floats:
    """An LMSR charges b max_i ln(p_i / p'_i) to move from p to p'."""
    return -ALLOWANCE * liquidity * functools.reduce(np.minimum, log.moves(openings).T)


def _replay(
    log: Log, maker: Maker, mode: Mode, budget: float | None, openings: Matrix
) -> dict[str, pl.DataFrame]:
    rows, width = len(log.times), len(log.outcomes)
    fills = Fills(np.empty(rows), np.empty(rows), np.empty((rows, width)))
    pushing = mode == "prices"
    bundles: Any = np.empty((rows, width)) if pushing else log.bundles
    if pushing:
        budgets = np.full(rows, budget) if budget else _allowances(log, openings, maker.liquidity)
    tallies, books, batch = [], [], 1 + 2**16 // width
    with progress_bar("Replaying", rows) as progress:
        for market, outcome in enumerate(log.markets["outcome"]):
            desk = maker.open(prior=openings[market])
            book, (first, stop) = desk.book, log.bounds[market : market + 2].tolist()
            tally = Tally(
                Terms(desk.quote, book.liquidity, desk.loss_bound, outcome, book.euclidean)
            )
            for start in range(first, stop, batch):  # Each batch is tallied while it is in cache.
                span = slice(start, min(start + batch, stop))
                page = [bundles[span], *(column[span] for column in fills)]
                if pushing:
                    desk.push(log.prices[span], budgets[span], *page)  # pyright: ignore
                    traded = ~np.isnan(page[1])
                    page = [column.compress(traded, axis=0) for column in page]
                else:
                    desk.run(*page)
                tally.add(dict(zip(("bundle", "cost", "fee", "prices"), page, strict=True)))
                if progress:
                    progress(span.stop)
            tallies.append(tally)
            books += [book] * getattr(maker, "record_weights", False)
    page = {"time": log.times, "cost": fills.costs, "fee": fills.fees, "bundle": bundles}
    page |= {"prices": fills.prices} | ({} if log.prices is None else {"logged": log.prices})
    tape = tape_table(page, np.arange(len(tallies), dtype=np.int32).repeat(np.diff(log.bounds)))
    tape = tape.filter(pl.col("cost").is_not_nan()) if pushing else tape
    markets = with_figures(markets_table([tally.terms for tally in tallies], {}), tallies)
    return {"markets": _with_log(markets, log), "trades": tape} | weights_table(books)


def _with_log(markets: pl.DataFrame, log: Log) -> pl.DataFrame:
    markets = markets.hstack(log.markets.drop("outcome", "opening", strict=False))
    if log.prices is None:
        return markets
    closes = log.prices[log.bounds[1:] - 1]
    scores = pl.Series(brier(closes, markets["outcome"].fill_null(0).to_numpy()))
    return markets.with_columns(
        logged_prices=pl.Series(closes),
        logged_brier=pl.when(pl.col("outcome").is_not_null()).then(scores),
    )
