"""Putting a recorded flow through a maker."""

import functools
from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any, Literal, overload

import numpy as np
import polars as pl

from ..analysis import Result, Study
from ..analysis.figures.per_market import Tally, Terms, markets_table, scores, with_figures
from ..analysis.results.recorder import tape_table, weights_table
from ..market import InputError, Lmsr, Maker
from ..market.ledger import Position, Wallet
from ..market.makers.matching import Choice, Matching, as_deep, as_maker, names_of, sets_liquidity
from ..market.native import Floats, Matrix
from ..market.order import Fills
from ..market.question import Resolution
from ..market.simplex import opening_prices
from ..market.venue import Venue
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
    usual: Maker | None = ...,
) -> Result: ...
@overload
def replay(
    log: Any,
    maker: list[Any],
    *,
    mode: Mode | None = ...,
    budget: float | None = ...,
    prior: Prior = ...,
    usual: Maker | None = ...,
) -> Study: ...
def replay(
    log: Any,
    maker: Any = "lmsr",
    *,
    mode: Mode | None = None,
    budget: float | None = None,
    prior: Prior = None,
    usual: Maker | None = None,
) -> Result | Study:
    """Put each market of a log, or of a file, through a fresh `maker`. A list of makers is compared.

    In `bundles` mode the maker sells what was logged. In `prices` mode each trader pushes toward
    the logged price, spending at most `budget`. Markets open where the log shows that they stood,
    unless `prior` is prices, `"even"` or `"first"`. If no maker is given a liquidity, each market
    has its own, where the log shows that. Makers take from `usual` the liquidity and fee that they do
    not set; those on another curve take its loss bound.

    >>> flow = Log.of_bundles(["yes", "no"], np.array([[100.0, 0.0]]))
    >>> round(replay(flow, Lmsr(liquidity=100)).summary()["revenue"], 2)  # 100 ln((e + 1) / 2)
    62.01
    """
    log = log if isinstance(log, Log) else read_log(log)
    mode = mode or ("bundles" if log.bundles is not None and budget is None else "prices")
    _check(log, mode, budget)
    budget, (openings, opened) = budget and min(budget, 1e15), _openings(log, prior)
    several, usual = isinstance(maker, list | tuple), usual or Lmsr()
    if not (choices := list(maker) if several else [maker]):
        raise InputError("name at least one maker")
    chosen = any(map(sets_liquidity, [*choices, usual]))
    depths = None if chosen else log.depths
    source = "chosen" if chosen else "default" if depths is None else "log"
    info = {"kind": "replay", "outcomes": log.outcomes, "time_unit": log.time_unit}
    info["log"] = {"mode": mode, "budget": budget, "opened": opened, "depth": source} | log.account
    makers = [as_maker(choice, usual) for choice in choices]
    free = [several and not sets_liquidity(choice) for choice in choices]
    matching = Matching(makers, free, usual, openings[0])

    def in_market(market: int) -> list[Maker]:
        base, *own = usual, *makers
        if depths is not None and not np.isnan(depths[market]):
            base, *own = (as_deep(each, depths[market]) for each in (base, *own))
        return matching.apply(own, base, openings[market])

    replays = (
        _replay(log, lambda market, k=k: in_market(market)[k], mode, budget, openings)
        for k in range(len(makers))
    )
    if several:
        named = dict(zip(names_of(choices, makers), in_market(0), strict=True))
        info["matched"] = matching.moves_any
        result = Study.of_makers(info, named, [tables["markets"] for tables in replays])
    else:
        result = Result(info | {"maker": in_market(0)[0].to_dict()}, next(replays))
    result.inputs = log.inputs
    return result


def _check(log: Log, mode: str, budget: float | None) -> None:
    if mode not in ("bundles", "prices"):
        raise InputError(f"the mode is bundles or prices, not {mode!r}")
    if getattr(log, mode) is None:
        hint = ""
        if log.account.get("format") == "prices":
            hint = "; --log-liquidity recovers an LMSR's"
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


def _allowances(log: Log, openings: Matrix) -> Floats:
    """An LMSR charges b max_i ln(p_i / p'_i) to move from p to p'. This is for b = 1."""
    return -ALLOWANCE * functools.reduce(np.minimum, log.moves(openings).T)


def _replay(
    log: Log, maker_in: Callable[[int], Maker], mode: Mode, budget: float | None, openings: Matrix
) -> dict[str, pl.DataFrame]:
    rows, width = len(log.times), len(log.outcomes)
    fills = Fills(np.empty(rows), np.zeros(rows), np.empty((rows, width)))
    pushing = mode == "prices"
    bundles: Any = np.empty((rows, width)) if pushing else log.bundles
    allowances = _allowances(log, openings) if pushing else np.empty(0)
    targets = log.targets(openings) if pushing else np.empty(0)
    pusher = Position(wallet=Wallet(), shares=np.zeros(width))
    tallies, curves, batch = [], [], 1 + 2**16 // width
    endings = log.markets.select(k for k in ("outcome", "payout", "void") if k in log.markets)
    with progress_bar("Replaying", rows) as progress:
        for market, ending in enumerate(endings.iter_rows(named=True)):
            own = maker_in(market)
            prior = opening_prices(width, openings[market])
            curve, (first, stop) = own.quoting(prior), log.bounds[market : market + 2].tolist()
            venue, bound = Venue(curve), own.loss_bound(prior)
            tally = Tally(
                Terms(
                    curve.prices.copy(),
                    curve.liquidity,
                    bound,
                    curve.euclidean,
                    Resolution(**ending),
                )
            )
            for start in range(first, stop, batch):  # Each batch is tallied while it is in cache.
                span = slice(start, min(start + batch, stop))
                page = [bundles[span], *(column[span] for column in fills)]
                venue.tape.write_into(Fills(*page[1:]))
                if pushing:
                    budgets = (
                        np.full(len(page[0]), budget)
                        if budget
                        else own.liquidity * allowances[span]
                    )
                    venue.push(pusher, targets[span], budgets, page[0])
                    traded = ~np.isnan(page[1])
                    page = [column.compress(traded, axis=0) for column in page]
                else:
                    venue.sell(page[0])
                tally.add(dict(zip(("bundle", "cost", "fee", "prices"), page, strict=True)))
                if progress:
                    progress(span.stop)
            tallies.append(tally)
            if getattr(own, "record_weights", False):
                curves.append(curve)
    page = {"time": log.times, "cost": fills.costs, "fee": fills.fees, "bundle": bundles}
    page |= {"prices": fills.prices} | ({} if log.prices is None else {"logged": log.prices})
    tape = tape_table(page, np.arange(len(tallies), dtype=np.int32).repeat(np.diff(log.bounds)))
    tape = tape if log.traders is None else tape.with_columns(trader=log.traders)
    tape = tape.filter(pl.col("cost").is_not_nan()) if pushing else tape
    markets = with_figures(markets_table([tally.terms for tally in tallies], {}), tallies)
    return {"markets": _with_log(markets, log, tallies), "trades": tape} | weights_table(curves)


def _with_log(markets: pl.DataFrame, log: Log, tallies: list[Tally]) -> pl.DataFrame:
    markets = markets.hstack(log.markets.drop("outcome"))
    if log.prices is None:
        return markets
    closes = log.prices[log.bounds[1:] - 1]
    return markets.with_columns(
        logged_prices=pl.when(pl.Series(~np.isnan(closes[:, 0]))).then(pl.Series(closes)),
        logged_brier=scores(closes, np.array([tally.running.paid for tally in tallies]))["brier"],
    )
