"""The summary, defined once: polars expressions of a market's running totals.

One run, a batch of small runs, a tape too large to keep and a history all use these.
"""

import functools
import math
from collections import deque
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from ...market.native import Floats, Matrix
from ...market.order import MAKER
from ...market.question import Resolution
from .accuracy import brier, log_score
from .running_totals import NO_HISTORY, TOTALS, RunningTotals
from .vectors import column_of, padded

Page = Mapping[str, np.ndarray]


class Requote(NamedTuple):
    """The maker changed its depth or its quote, without a trade, after this many trades."""

    trade: int
    time: float
    liquidity: float
    prices: Floats
    loss_bound: float | None


class Terms(NamedTuple):
    """What a market's statistics need to know beside its tape."""

    prior: Floats
    liquidity: float
    loss_bound: float | None
    euclidean: bool
    resolution: Resolution
    bound_share: float | None = None
    """Where a bound holds only for several markets together, this one's share of it."""
    budgeted: bool = False
    """Whether a budget sets the depth, so that there is no one depth to measure a clairvoyant at."""


def _ratio(top: pl.Expr, bottom: str) -> pl.Expr:
    return pl.when(pl.col(bottom) > 0).then(top / pl.col(bottom))


_c = pl.col
_LOSS = _c("payout") - _c("revenue")
# A flow that takes all it can ends on the bound, and rounding must not show it as broken.
_ROUNDING = 1e-12 * (_c("payout").abs() + _c("volume") + _c("loss_bound"))
_ON_THE_BOUND = (_LOSS - _c("loss_bound")).is_between(0, _ROUNDING)
FIGURES = {
    "trades": (_c("trades") + _c("other_trades")).cast(pl.Int64),
    "profit": pl.when("void").then(0.0).when("settled").then(_c("revenue") - _c("owed")),
    "worst_case_loss": pl.when(_ON_THE_BOUND).then("loss_bound").otherwise(_LOSS),
    "loss_bound": _c("loss_bound"),
    "regret": _c("payout") - _c("at_quote"),
    "clairvoyant_regret": pl.when(~_c("budgeted")).then(_c("payout") - _c("clairvoyant")),
    "estimation_gap": pl.when(~_c("budgeted")).then(_c("clairvoyant") - _c("at_quote")),
    "revenue": _c("revenue"),
    "fees": _c("fees"),
    "volume": _c("volume") + _c("other_volume"),
    "shares": _c("shares") + _c("other_shares"),
    "slippage": _ratio(_c("revenue") - _c("fees") - _c("at_quote"), "shares"),
    "deviation_l2": _c("deviation_l2"),
    "deviation_linf": _c("deviation_linf"),
    "variation": _c("variation"),
    "path": _c("path"),
    "autocorrelation": _ratio(_c("echo"), "energy"),
    "leader_changes": _c("leader_changes").cast(pl.Int64),
    "leader_margin": _c("least_margin"),
    "dominant_periods": (_c("dominant_changes") + (_c("shares") > 0)).cast(pl.Int64),
    "single_outcome_share": _ratio(_c("single"), "trades"),
    # Traders can throw any maker's prices from end to end; it is divergence when that pays.
    "diverged": (~_c("is_bounded") & (_c("swings") >= 2) & (_c("lmsr_bound") < _LOSS)),
}


class Tally:
    """One market's totals. Give it the tape page by page."""

    def __init__(self, terms: Terms, requotes: Iterable[Requote] = ()) -> None:
        paid = terms.resolution.paid(len(terms.prior))
        self.terms, self._requotes = terms, deque(requotes)
        self.deepest = terms.liquidity  # That of the LMSR whose bound a runaway loss has passed.
        self.spread_income = 0.0  # With a book.
        self.running = RunningTotals(terms.prior, terms.liquidity, terms.euclidean, paid)

    def add(self, page: Page) -> None:
        for stretch in self._between_requotes(page):
            self._run(stretch, False)

    def history(self, page: Page) -> pl.DataFrame:
        """Add a page, and return the totals and the terms as they stood after each of its trades."""
        stretches, terms = (
            [self._run(rows, True) for rows in self._between_requotes(page)],
            self.terms,
        )
        totals = np.hstack(stretches) if len(stretches) > 1 else stretches[0]
        return pl.DataFrame(dict(zip(TOTALS, totals, strict=True))).with_columns(
            settled=terms.resolution.settled,
            void=terms.resolution.void,
            budgeted=terms.budgeted,
            loss_bound=pl.lit(terms.loss_bound, pl.Float64),
        )

    def requote(self, requote: Requote) -> None:
        self.running.start_from(np.array(requote.prices), requote.liquidity)
        # A loss within a proven bound has not run away.
        is_bounded = requote.loss_bound is not None
        self.deepest = math.inf if is_bounded else max(self.deepest, requote.liquidity)

    def _between_requotes(self, page: Page) -> Iterator[Page]:
        """The page in stretches, with the quote moved between one and the next."""
        while self._requotes:
            totals = self.running.named
            ahead = self._requotes[0].trade - int(totals.trades + totals.other_trades)
            if ahead > len(page["cost"]):
                break
            yield {key: column[:ahead] for key, column in page.items()}
            self.requote(self._requotes.popleft())
            page = {key: column[ahead:] for key, column in page.items()}
        yield page

    def _run(self, page: Page, with_history: bool) -> Matrix:
        if "seller" in page and len(page["cost"]):
            return self._run_book(page, with_history)
        history = np.empty((len(TOTALS), len(page["cost"]))) if with_history else NO_HISTORY
        self.running.run(page["cost"], page["fee"], page["bundle"], page["prices"], history)
        return history

    def _run_book(self, page: Page, with_history: bool) -> Matrix:
        """The maker's figures count its own fills, without what the exchange took."""
        mine, totals = page["seller"] == MAKER, self.running.totals
        own = {key: (page[key] - page["taker_fee"])[mine] for key in ("cost", "fee")}
        own |= {key: page[key][mine] for key in ("bundle", "prices")}
        margins = own["cost"] - own["fee"] - page["worth"][mine]
        self.spread_income = np.append(self.spread_income, margins).cumsum()[-1]
        before, history = totals[:, None].copy(), self._run(own, with_history)
        sets = functools.reduce(np.minimum, page["bundle"].T)
        shares = functools.reduce(np.maximum, page["bundle"].T) - sets
        others = np.array([np.ones(len(mine)), page["cost"] - page["fee"] - sets, shares]) * ~mine
        others = np.hstack([before[-3:], others]).cumsum(axis=1)[:, 1:]
        totals[-3:], self.running.quote[:] = others[:, -1], page["prices"][-1]
        if with_history:
            history = np.hstack([before, history])[:, mine.cumsum()]
            history[-3:] = others
        return history


def markets_table(terms: Sequence[Terms], facts: Mapping[str, list[Any]]) -> pl.DataFrame:
    """A row for each market: its terms, and whatever else is known of it."""
    if any(t.resolution.void for t in terms):
        facts = {**facts, "void": [bool(t.resolution.void) for t in terms]}
    if any(t.bound_share is not None for t in terms):
        facts = {"bound_share": [t.bound_share for t in terms], **facts}
    if any(t.budgeted for t in terms):
        facts = {"budgeted": [t.budgeted for t in terms], **facts}
    return pl.DataFrame(
        {
            "market": pl.Series(np.arange(len(terms), dtype=np.int32)),
            "prior": column_of([t.prior for t in terms]),
            "liquidity": [float(t.liquidity) for t in terms],
            "loss_bound": pl.Series([t.loss_bound for t in terms], dtype=pl.Float64),
            "outcome": pl.Series([t.resolution.outcome for t in terms], dtype=pl.Int64),
            "euclidean": [bool(t.euclidean) for t in terms],
        }
        | {key: _column(key, values) for key, values in facts.items()}
    )


def bound_of(markets: pl.DataFrame) -> pl.Expr:
    """What each market adds to the bound on the total loss."""
    return pl.coalesce(key for key in ("loss_bound", "bound_share") if key in markets)


def _column(name: str, values: list[Any]) -> pl.Series:
    known = next((value for value in values if value is not None), 0.0)
    return pl.Series(name, values, pl.Float64 if isinstance(known, float) else None)


def with_figures(markets: pl.DataFrame, tallies: Sequence[Tally]) -> pl.DataFrame:
    """`markets` with the keys of the summary, from a tally for each of its rows."""
    totals = np.array([tally.running.totals for tally in tallies])
    prices, sold, paid = (
        column_of([getattr(tally.running, field) for tally in tallies])
        for field in ("quote", "sold", "paid")
    )
    if "closing_quote" in markets:
        quotes = zip(markets["closing_quote"].to_list(), prices.to_list(), strict=True)
        prices = column_of([np.array(closing or last) for closing, last in quotes])
    rarest = padded(markets["prior"], 1.0).min(axis=1) + 1e-300
    table = pl.DataFrame(totals, TOTALS, orient="row").with_columns(
        markets["loss_bound"],
        is_bounded=markets.select(bound_of(markets).is_not_null()).to_series(),
        settled=pl.Series([tally.terms.resolution.settled for tally in tallies]),
        void=pl.Series([tally.terms.resolution.void for tally in tallies]),
        budgeted=pl.Series([tally.terms.budgeted for tally in tallies]),
        lmsr_bound=pl.Series([float(tally.deepest) for tally in tallies]) * -np.log(rarest),
    )
    figures = table.select(
        prices.alias("prices"),
        (table["revenue"] - sold).alias("profits"),
        **FIGURES,
        **scores(padded(prices), padded(paid)),
    )
    if "orders" in markets:
        figures = figures.hstack(_book_figures(table, tallies))
    if "brier" in markets:  # Those of markets with securities, which have no log score.
        own = markets["brier"]
        figures = figures.with_columns(
            brier=own.fill_null(figures["brier"]),
            log_score=pl.when(own.is_null()).then("log_score"),
        )
    return markets.with_columns(figures.get_columns())


def _book_figures(totals: pl.DataFrame, tallies: Sequence[Tally]) -> pl.DataFrame:
    income, volume = pl.Series([float(tally.spread_income) for tally in tallies]), FIGURES["volume"]
    return totals.select(
        maker_share=pl.when(volume > 0).then(_c("volume") / volume),
        spread_income=pl.when("void").then(0.0).otherwise(income),
        adverse_selection=pl.when("void")
        .then(0.0)
        .otherwise(FIGURES["profit"] - income - _c("fees")),
    )


def scores(forecasts: Matrix, paid: Matrix) -> dict[str, pl.Series]:
    """Null for a market that pays nothing, as it is open or void."""
    unresolved = np.where(paid.any(axis=1), 0.0, np.nan)
    return {
        score.__name__: pl.Series(score(forecasts, paid) + unresolved, nan_to_null=True)
        for score in (brier, log_score)
    }
