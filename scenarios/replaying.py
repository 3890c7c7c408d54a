"""Putting a recorded flow through a maker."""

import functools
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from itertools import chain
from typing import Any, Literal, overload

import numpy as np
import polars as pl

from ..analysis import Result, Study
from ..analysis.figures.per_market import Tally, Terms, markets_table, scores, with_figures
from ..analysis.figures.vectors import stacked
from ..analysis.results.recorder import tape_table, weights_table
from ..market import InputError, Lmsr, Maker
from ..market.ledger import Position, Wallet
from ..market.makers.commons import Commons
from ..market.makers.matching import Choice
from ..market.native import Floats, Matrix
from ..market.order import Fills
from ..market.question import Resolution
from ..market.simplex import opening_prices
from ..market.venue import Venue
from .lineups import Lineup, cells_of, check_pooled, pooled, settings_of
from .logs import Log, read_log
from .progress import progress_bar

Mode = Literal["bundles", "prices"]
Prior = Sequence[float] | Literal["first", "even"] | None
MakerIn = Callable[[Log, int, Floats], Maker]
"""The maker for a market of a log, given its opening prices."""
ALLOWANCE = 2.0
"""Without a budget, a push may cost this many times what an LMSR would charge for the logged move."""


@overload
def replay(
    log: Any,
    maker: Choice = ...,
    *,
    mode: Mode | None = ...,
    budget: float | None = ...,
    total_budget: float | None = ...,
    prior: Prior = ...,
    usual: Maker | None = ...,
    vary: None = ...,
) -> Result: ...
@overload
def replay(
    log: Any,
    maker: list[Any],
    *,
    mode: Mode | None = ...,
    budget: float | None = ...,
    total_budget: float | None = ...,
    prior: Prior = ...,
    usual: Maker | None = ...,
    vary: None = ...,
) -> Study: ...
@overload
def replay(
    log: Any,
    maker: Choice | list[Any] = ...,
    *,
    mode: Mode | None = ...,
    budget: float | None = ...,
    total_budget: float | None = ...,
    prior: Prior = ...,
    usual: Maker | None = ...,
    vary: Mapping[str, Any],
    points: int | None = ...,
) -> Study: ...
def replay(
    log: Any,
    maker: Any = "lmsr",
    *,
    mode: Mode | None = None,
    budget: float | None = None,
    total_budget: float | None = None,
    prior: Prior = None,
    usual: Maker | None = None,
    vary: Mapping[str, Any] | None = None,
    points: int | None = None,
) -> Result | Study:
    """Put each market of a log, or of a file, through a fresh `maker`. A list of makers is compared.

    In `bundles` mode the maker sells what was logged. In `prices` mode each trader pushes toward
    the logged price, spending at most `budget`. Markets open where the log shows that they stood,
    unless `prior` is prices, `"even"` or `"first"`. If no maker is given a liquidity, each market
    has its own, where the log shows that. Makers take from `usual` the liquidity and fee that they do
    not set; those on another curve take its loss bound. Makers with no budget of their own draw on
    `total_budget`, the most that all markets together may lose.

    `vary` has keys of the maker, such as `maker.fee`, each with values or a range as in `sweep`.
    Every maker is replayed at every combination, and a range gets `points` values (5).

    >>> flow = Log.of_bundles(["yes", "no"], np.array([[100.0, 0.0]]))
    >>> round(replay(flow, Lmsr(liquidity=100)).summary()["revenue"], 2)  # 100 ln((e + 1) / 2)
    62.01
    >>> replay(flow, vary={"maker.liquidity": [10, 100]}).totals()["revenue"].round(2).to_list()
    [93.07, 62.01]
    """
    log = log if isinstance(log, Log) else read_log(log)
    subsets = [own for _, own in log.by_width()]
    has_bundles = all(own.bundles is not None for own in subsets)
    mode = mode or ("bundles" if has_bundles and budget is None else "prices")
    _check(log, mode, budget)
    budget = budget and min(budget, 1e15)
    openings, sources = zip(*(_openings(own, prior) for own in subsets), strict=True)
    several, usual = isinstance(maker, list | tuple), usual or Lmsr()
    usual = usual if total_budget is None else pooled(usual, total_budget)
    if not (choices := list(maker) if several else [maker]):
        raise InputError("name at least one maker")
    first = (subsets[0], 0, openings[0][0])
    settings = settings_of(vary or {}, points, choices, usual)
    lineups = [Lineup(choices, usual, setting, several, first[2]) for setting in settings]
    chosen = any(lineup.sets_liquidity for lineup in lineups)
    source = "chosen" if chosen else "default" if log.depths is None else "log"
    opened = dict(sum(map(Counter, sources), Counter()))
    info = {"kind": "replay", "outcomes": log.outcomes, "time_unit": log.time_unit}
    info["log"] = {"mode": mode, "budget": budget, "opened": opened, "depth": source} | log.account

    def in_market(lineup: Lineup, k: int, log: Log, market: int, opening: Floats) -> Maker:
        depth = np.nan if chosen or log.depths is None else log.depths[market]
        return lineup.in_market(depth, opening)[k]

    cells: list[MakerIn] = [
        functools.partial(in_market, lineup, k) for lineup in lineups for k in range(len(choices))
    ]
    replays = (_replay_subsets(log, own, mode, budget, openings, total_budget) for own in cells)
    makers = [maker_in(*first) for maker_in in cells]
    check_pooled(makers, total_budget)
    if several or vary is not None:
        info["matched"] = any(lineup.matching.moves_any for lineup in lineups)
        markets = [tables["markets"] for tables in replays]
        result = Study.of_makers(info, cells_of(choices, usual, settings), makers, markets)
    else:
        result = Result(info | {"maker": makers[0].to_dict()}, next(replays))
    result.inputs = log.inputs
    return result


def _check(log: Log, mode: str, budget: float | None) -> None:
    if mode not in ("bundles", "prices"):
        raise InputError(f"the mode is bundles or prices, not {mode!r}")
    for _, own in log.by_width():
        if getattr(own, mode) is None:
            which = f"market {own.markets['name'][0]!r}" if log.subsets else "this log"
            hint = ""
            if log.account.get("format") == "prices":
                hint = "; --log-liquidity recovers an LMSR's"
            raise InputError(f"{which} cannot be replayed by its {mode}: {own.lacking}{hint}")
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


def _usual_depth(maker: Maker, prior: Floats, bound_share: float | None) -> float:
    """The depth by which pushes are sized. In a pool, that follows from the market's share."""
    if maker.budget == "pooled":
        maker = maker.model_copy(update={"budget": bound_share})
    return maker.nominal_liquidity(prior)


def _replay_subsets(
    log: Log,
    maker_in: MakerIn,
    mode: Mode,
    budget: float | None,
    openings: Sequence[Matrix],
    total_budget: float | None,
) -> dict[str, pl.DataFrame]:
    """Replay the markets of each width, and put them back in the log's order."""
    makers = [
        [maker_in(own, market, prior) for market, prior in enumerate(priors)]
        for (_, own), priors in zip(log.by_width(), openings, strict=True)
    ]
    commons = Commons(list(zip(chain(*makers), chain(*openings), strict=True)), total_budget)
    if not log.subsets:
        return _replay(log, makers[0], commons, mode, budget, openings[0])
    pieces: dict[str, list[pl.DataFrame]] = {}
    for (positions, own), theirs, priors in zip(log.subsets, makers, openings, strict=True):
        for name, table in _replay(own, theirs, commons, mode, budget, priors).items():
            markets = pl.Series(positions, dtype=pl.Int32).gather(table["market"])
            pieces.setdefault(name, []).append(table.with_columns(market=markets))
    return {name: stacked(own).sort("market", maintain_order=True) for name, own in pieces.items()}


def _replay(
    log: Log,
    makers: Sequence[Maker],
    commons: Commons,
    mode: Mode,
    budget: float | None,
    openings: Matrix,
) -> dict[str, pl.DataFrame]:
    rows, width = len(log.times), len(log.outcomes)
    fills = Fills(np.empty(rows), np.zeros(rows), np.empty((rows, width)))
    depths = np.empty(rows if makers and makers[0].depth_varies else 0)
    pushing = mode == "prices"
    bundles: Any = np.empty((rows, width)) if pushing else log.bundles
    allowances = _allowances(log, openings) if pushing else np.empty(0)
    targets = log.targets(openings) if pushing else np.empty(0)
    pusher = Position(wallet=Wallet(), shares=np.zeros(width))
    tallies, curves, batch = [], [], 1 + 2**16 // width
    endings = log.markets.select(k for k in ("outcome", "payout", "void") if k in log.markets)
    with progress_bar("Replaying", rows) as progress:
        for market, ending in enumerate(endings.iter_rows(named=True)):
            own = makers[market]
            prior = opening_prices(width, openings[market])
            curve, (first, stop) = own.quoting(prior), log.bounds[market : market + 2].tolist()
            venue, share = Venue(curve), own.enter(curve, commons)
            bound = own.loss_bound(prior) if share is None else None
            terms = curve.prices.copy(), curve.liquidity, bound, curve.euclidean
            tally = Tally(Terms(*terms, Resolution(**ending), share, own.is_budgeted))
            usual_depth = _usual_depth(own, prior, share)
            for start in range(first, stop, batch):  # Each batch is tallied while it is in cache.
                span = slice(start, min(start + batch, stop))
                page = [bundles[span], *(column[span] for column in fills)]
                venue.tape.write_into(Fills(*page[1:]))
                venue.tape.depths = depths[span]
                if pushing:
                    budgets = (
                        np.full(len(page[0]), budget) if budget else usual_depth * allowances[span]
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
    page |= {"depth": depths} if len(depths) else {}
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
