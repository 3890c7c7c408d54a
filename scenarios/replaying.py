"""Putting a recorded flow through a maker."""

import functools
from collections import Counter
from collections.abc import Sequence
from typing import Any, Literal, overload

import numpy as np
import polars as pl

from ..analysis import Result, Study
from ..analysis.tally import Tally, Terms, markets_table, scores, with_figures
from ..analysis.tapes import tape_table, weights_table
from ..market import InputError, Lmsr, Maker
from ..market.desk import Fills, Till
from ..market.makers import Choice, by_name
from ..market.native import Floats, Matrix
from ..market.simplex import opening_prices
from .logs import Log, read_log
from .progress import progress_bar

Mode = Literal["bundles", "prices"]
Prior = Sequence[float] | Literal["first", "even"] | None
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
    the logged price, spending at most `budget`. Markets open where the log shows that they stood,
    unless `prior` is prices, `"even"` or `"first"`. If no maker is given a liquidity, each market
    has its own, where the log shows that.
    """
    log = log if isinstance(log, Log) else read_log(log)
    mode = mode or ("bundles" if log.bundles is not None and budget is None else "prices")
    _check(log, mode, budget)
    budget, (openings, opened) = budget and min(budget, 1e15), _openings(log, prior)
    several = isinstance(maker, list | tuple)
    if not (makers := by_name(maker if several else [maker], Lmsr())):
        raise InputError("name at least one maker")
    chosen = any("liquidity" in each.model_fields_set for each in makers.values())
    depths = None if chosen else log.depths
    source = "chosen" if chosen else "default" if depths is None else "log"
    info = {"kind": "replay", "outcomes": log.outcomes, "time_unit": log.time_unit}
    info["log"] = {"mode": mode, "budget": budget, "opened": opened, "depth": source} | log.account
    if depths is not None:
        depths = np.nan_to_num(depths, nan=Lmsr().liquidity)
        makers = {name: _as_deep(each, np.median(depths)) for name, each in makers.items()}
    replays = (_replay(log, each, mode, budget, openings, depths) for each in makers.values())
    if several:
        result = Study.of_makers(info, makers, [tables["markets"] for tables in replays])
    else:
        result = Result(info | {"maker": next(iter(makers.values())).to_dict()}, next(replays))
    result.inputs = log.inputs
    return result


def _as_deep(maker: Maker, liquidity: Any) -> Maker:
    return maker.model_copy(update={"liquidity": float(liquidity)})


def _check(log: Log, mode: str, budget: float | None) -> None:
    if mode not in ("bundles", "prices"):
        raise InputError(f"the mode is bundles or prices, not {mode!r}")
    if getattr(log, mode) is None:
        hint = "; --log-liquidity recovers an LMSR's" * (log.account.get("format") == "prices")
        raise InputError(f"this log cannot be replayed by its {mode}: {log.lacking}{hint}")
    if budget is not None and (mode == "bundles" or not budget > 0):
        raise InputError(f"a budget is for prices mode, and must be above 0; it is {budget}")


def _openings(log: Log, prior: Prior) -> tuple[Matrix, dict[str, int]]:
    """Each market's opening prices, and how many markets have them from each source."""
    count, width = len(log.markets), len(log.outcomes)
    if prior is None and log.openings is not None and log.opened_at is not None:
        return log.openings, dict(Counter(log.opened_at))
    if prior is not None and not isinstance(prior, str):
        return np.tile(opening_prices(width, prior), (count, 1)), {"prior": count}
    if prior in (None, "even"):
        return np.full((count, width), 1 / width), {"even": count}
    if prior != "first" or log.prices is None:
        raise InputError('the prior is a list of prices, "even", or "first" for a log with prices')
    return np.nan_to_num(log.first_prices(), nan=1 / width), {"first": count}


def _allowances(log: Log, openings: Matrix, liquidity: Floats | float) -> Floats:
    """An LMSR charges b max_i ln(p_i / p'_i) to move from p to p'."""
    return -ALLOWANCE * liquidity * functools.reduce(np.minimum, log.moves(openings).T)


def _replay(
    log: Log,
    maker: Maker,
    mode: Mode,
    budget: float | None,
    openings: Matrix,
    depths: Floats | None,
) -> dict[str, pl.DataFrame]:
    rows, width = len(log.times), len(log.outcomes)
    fills = Fills(np.empty(rows), np.empty(rows), np.empty((rows, width)))
    pushing = mode == "prices"
    bundles: Any = np.empty((rows, width)) if pushing else log.bundles
    if pushing:
        liquidity = maker.liquidity if depths is None else depths.repeat(np.diff(log.bounds))
        budgets = np.full(rows, budget) if budget else _allowances(log, openings, liquidity)
        targets = log.targets(openings)
    tallies, books, batch = [], [], 1 + 2**16 // width
    endings = log.markets.select(k for k in ("outcome", "payout", "void") if k in log.markets)
    with progress_bar("Replaying", rows) as progress:
        for market, ending in enumerate(endings.iter_rows(named=True)):
            own = maker if depths is None else _as_deep(maker, depths[market])
            prior = opening_prices(width, openings[market])
            book, (first, stop) = own.book(prior), log.bounds[market : market + 2].tolist()
            desk, bound = Till(book), own.loss_bound(prior)
            tally = Tally(
                Terms(book.prices.copy(), book.liquidity, bound, euclidean=book.euclidean, **ending)
            )
            for start in range(first, stop, batch):  # Each batch is tallied while it is in cache.
                span = slice(start, min(start + batch, stop))
                page = [bundles[span], *(column[span] for column in fills)]
                if pushing:
                    desk.push(targets[span], budgets[span], *page)  # pyright: ignore
                    traded = ~np.isnan(page[1])
                    page = [column.compress(traded, axis=0) for column in page]
                else:
                    desk.run(*page)
                tally.add(dict(zip(("bundle", "cost", "fee", "prices"), page, strict=True)))
                if progress:
                    progress(span.stop)
            tallies.append(tally)
            if getattr(maker, "record_weights", False):
                books.append(book)
    page = {"time": log.times, "cost": fills.costs, "fee": fills.fees, "bundle": bundles}
    page |= {"prices": fills.prices} | ({} if log.prices is None else {"logged": log.prices})
    tape = tape_table(page, np.arange(len(tallies), dtype=np.int32).repeat(np.diff(log.bounds)))
    tape = tape if log.traders is None else tape.with_columns(trader=log.traders)
    tape = tape.filter(pl.col("cost").is_not_nan()) if pushing else tape
    markets = with_figures(markets_table([tally.terms for tally in tallies], {}), tallies)
    return {"markets": _with_log(markets, log, tallies), "trades": tape} | weights_table(books)


def _with_log(markets: pl.DataFrame, log: Log, tallies: list[Tally]) -> pl.DataFrame:
    markets = markets.hstack(log.markets.drop("outcome"))
    if log.prices is None:
        return markets
    closes = log.prices[log.bounds[1:] - 1]
    return markets.with_columns(
        logged_prices=pl.when(pl.Series(~np.isnan(closes[:, 0]))).then(pl.Series(closes)),
        logged_brier=scores(closes, np.array([tally.scan.paid for tally in tallies]))["brier"],
    )
