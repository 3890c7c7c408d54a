"""Putting a recorded flow through a maker."""

import functools
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import chain, pairwise
from typing import Any, Literal, overload

import numpy as np
import polars as pl

from ..analysis import Result, Study
from ..analysis.figures.evidence import lmsr_gap
from ..analysis.figures.per_market import Tally, Terms, markets_table, scores, with_figures
from ..analysis.figures.vectors import stacked
from ..analysis.results.recorder import tape_table, weights_table
from ..market import Hedged, InputError, Lmsr, Maker
from ..market.ledger import Position, Wallet
from ..market.makers.commons import Commons
from ..market.makers.curve import Curve
from ..market.makers.matching import Choice
from ..market.native import Floats, Matrix
from ..market.order import Fills
from ..market.question import Resolution
from ..market.simplex import opening_prices
from ..market.venue import Venue
from .interleaving import Interleaving, Lane, turns_of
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
    for timed in (maker for maker in makers if maker.reads_the_clock()):
        raise InputError(
            f"a log does not say when its markets close, so {timed.label()} cannot be replayed"
        )
    if any(map(_shares_weights, makers)):
        info["log"]["simultaneous"] = turns_of(log)[1]
    if several or vary is not None:
        info["matched"] = any(lineup.matching.moves_any for lineup in lineups)
        result = Study.of_makers(info, cells_of(choices, usual, settings), makers, replays)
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
    playbacks = [
        _Playback(own, theirs, commons, mode, budget, priors)
        for (_, own), theirs, priors in zip(log.by_width(), makers, openings, strict=True)
    ]
    if _shares_weights(makers[0][0]):
        _play_side_by_side(log, playbacks)
    else:
        for playback in playbacks:
            playback.play_in_turn()
    if not log.subsets:
        return playbacks[0].tables()
    pieces: dict[str, list[pl.DataFrame]] = {}
    for (positions, _), playback in zip(log.subsets, playbacks, strict=True):
        for name, table in playback.tables().items():
            markets = pl.Series(positions, dtype=pl.Int32).gather(table["market"])
            pieces.setdefault(name, []).append(table.with_columns(market=markets))
    return {name: stacked(own).sort("market", maintain_order=True) for name, own in pieces.items()}


def _shares_weights(maker: Maker) -> bool:
    return isinstance(maker, Hedged) and maker.shared


class _Playback:
    """Markets with equally many outcomes, and the tape that their makers write."""

    def __init__(
        self,
        log: Log,
        makers: Sequence[Maker],
        commons: Commons,
        mode: Mode,
        budget: float | None,
        openings: Matrix,
    ) -> None:
        rows, width = len(log.times), len(log.outcomes)
        self.log, self.makers, self.commons, self.openings = log, makers, commons, openings
        self.fills = Fills(np.empty(rows), np.zeros(rows), np.empty((rows, width)))
        self.depths = np.empty(rows if makers[0].depth_varies else 0)
        self.pushing, self.budget = mode == "prices", budget
        self.bundles: Any = np.empty((rows, width)) if self.pushing else log.bundles
        self.allowances = _allowances(log, openings) if self.pushing else np.empty(0)
        self.targets = log.targets(openings) if self.pushing else np.empty((0, width))
        self.pusher = Position(wallet=Wallet(), shares=np.zeros(width))
        self.spans = [slice(*pair) for pair in pairwise(log.bounds.tolist())]
        self.tallies: list[Tally] = []
        self.weighed_curves: list[Curve] = []

    def venues(self) -> Iterator[Venue]:
        """Open the markets one by one, each with a tally."""
        markets = self.log.markets
        endings = markets.select(k for k in ("outcome", "payout", "void") if k in markets)
        for market, row in enumerate(endings.iter_rows(named=True)):
            maker, ending = self.makers[market], Resolution(**row)
            prior = opening_prices(len(self.log.outcomes), self.openings[market])
            curve = maker.quoting(prior)
            share = maker.enter(curve, replace(self.commons, is_void=ending.void))
            bound = maker.loss_bound(prior) if share is None else None
            terms = curve.prices.copy(), curve.liquidity, bound, curve.euclidean
            self.tallies.append(Tally(Terms(*terms, ending, share, maker.is_budgeted)))
            if getattr(maker, "record_weights", False):
                self.weighed_curves.append(curve)
            yield Venue(curve)

    def play_in_turn(self) -> None:
        batch = 1 + 2**16 // len(self.log.outcomes)
        with progress_bar("Replaying", len(self.log.times)) as progress:
            for market, venue in enumerate(self.venues()):
                first, stop = self.spans[market].start, self.spans[market].stop
                for start in range(first, stop, batch):  # Each is tallied while it is in cache.
                    span = slice(start, min(start + batch, stop))
                    self._write_at(venue, span)
                    if self.pushing:
                        budgets = self._budgets(market, span)
                        venue.push(self.pusher, self.targets[span], budgets, self.bundles[span])
                    else:
                        venue.sell(self.bundles[span])
                    self.tally(market, span)
                    if progress:
                        progress(span.stop)

    def lanes(self) -> Iterator[Lane]:
        for market, venue in enumerate(self.venues()):
            span = self.spans[market]
            self._write_at(venue, span)
            lane = Lane(venue=venue, bundles=self.bundles[span], pusher=self.pusher)
            if self.pushing:
                lane.targets, lane.budgets = self.targets[span], self._budgets(market, span)
            yield lane

    def tally(self, market: int, span: slice) -> None:
        page = [self.bundles[span], *(column[span] for column in self.fills)]
        if self.pushing:
            traded = ~np.isnan(page[1])
            page = [column.compress(traded, axis=0) for column in page]
        self.tallies[market].add(dict(zip(("bundle", "cost", "fee", "prices"), page, strict=True)))

    def tables(self) -> dict[str, pl.DataFrame]:
        log, fills, tallies = self.log, self.fills, self.tallies
        page = {"time": log.times, "cost": fills.costs, "fee": fills.fees, "bundle": self.bundles}
        page |= {"prices": fills.prices} | ({} if log.prices is None else {"logged": log.prices})
        page |= {"depth": self.depths} if len(self.depths) else {}
        tape = tape_table(page, np.arange(len(tallies), dtype=np.int32).repeat(np.diff(log.bounds)))
        tape = tape if log.traders is None else tape.with_columns(trader=log.traders)
        tape = tape.filter(pl.col("cost").is_not_nan()) if self.pushing else tape
        facts = {}
        if _shares_weights(self.makers[0]) and not self.pushing and log.prices is not None:
            facts["lmsr_gap"] = [
                lmsr_gap(tally.terms, self.bundles[span], log.prices[span])
                for tally, span in zip(tallies, self.spans, strict=True)
            ]
        markets = with_figures(markets_table([tally.terms for tally in tallies], facts), tallies)
        tables = {"markets": _with_log(markets, log, tallies), "trades": tape}
        return tables | weights_table(self.weighed_curves)

    def _write_at(self, venue: Venue, span: slice) -> None:
        venue.tape.write_into(Fills(*(column[span] for column in self.fills)))
        venue.tape.depths = self.depths[span]

    def _budgets(self, market: int, span: slice) -> Floats:
        if self.budget:
            return np.full(span.stop - span.start, self.budget)
        terms = self.tallies[market].terms
        return (
            _usual_depth(self.makers[market], terms.prior, terms.bound_share)
            * self.allowances[span]
        )


def _play_side_by_side(log: Log, playbacks: Sequence[_Playback]) -> None:
    """In the order of time, so that no quote is learned from a later trade."""
    lanes = [lane for playback in playbacks for lane in playback.lanes()]
    positions = np.concatenate([positions for positions, _ in log.by_width()])
    interleaving, (turns, _) = Interleaving([lanes[k] for k in positions.argsort()]), turns_of(log)
    batch = 1 + 2**16 // max(len(playback.log.outcomes) for playback in playbacks)
    with progress_bar("Replaying", len(turns)) as progress:
        for start in range(0, len(turns), batch):
            interleaving.play(turns[start : start + batch])
            if progress:
                progress(min(start + batch, len(turns)))
    for playback in playbacks:
        for market, span in enumerate(playback.spans):
            playback.tally(market, span)


def _with_log(markets: pl.DataFrame, log: Log, tallies: list[Tally]) -> pl.DataFrame:
    markets = markets.with_columns(log.markets.drop("outcome"))
    if log.prices is None:
        return markets
    closes = log.prices[log.bounds[1:] - 1]
    return markets.with_columns(
        logged_prices=pl.when(pl.Series(~np.isnan(closes[:, 0]))).then(pl.Series(closes)),
        logged_brier=scores(closes, np.array([tally.running.paid for tally in tallies]))["brier"],
    )
