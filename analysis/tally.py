"""The summary, defined once: polars aggregates that merge over pages and batch over markets."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from ..market.native import Floats
from .accuracy import brier, log_score
from .scan import STEPS, Scan

_BATCH = 2**16


class Terms(NamedTuple):
    """What a market's statistics need to know beside its tape."""

    prior: Floats
    liquidity: float
    loss_bound: float | None
    outcome: int | None
    euclidean: bool = False

    def scan(self) -> Scan:
        outcome = -1 if self.outcome is None else self.outcome
        return Scan(self.prior, self.liquidity, self.euclidean, outcome)


# Each step column has one reducer, which merges partial results as well as it reduces trades.
_REDUCE = [
    pl.exclude("market", "payout", "owed", "leader", "margin").sum(),
    pl.col("payout", "owed").last(),
    pl.col("margin").min(),
]


def _ratio(top: pl.Expr, bottom: str) -> pl.Expr:
    return pl.when(pl.col(bottom) > 0).then(top / pl.col(bottom))


_c = pl.col
_LOSS = _c("payout") - _c("revenue")
# A flow that takes all it can ends on the bound, and rounding must not show it as broken.
_ROUNDING = 1e-12 * (_c("payout").abs() + _c("volume") + _c("loss_bound"))
_ON_THE_BOUND = (_LOSS - _c("loss_bound")).is_between(0, _ROUNDING)
_FIGURES = {
    "trades": _c("trades").cast(pl.Int64),
    "profit": pl.when(_c("outcome").is_not_null()).then(_c("revenue") - _c("owed")),
    "worst_case_loss": pl.when(_ON_THE_BOUND).then("loss_bound").otherwise(_LOSS),
    "loss_bound": _c("loss_bound"),
    "regret": _c("payout") - _c("at_quote"),
    "clairvoyant_regret": _c("payout") - _c("clairvoyant"),
    "estimation_gap": _c("clairvoyant") - _c("at_quote"),
    "revenue": _c("revenue"),
    "fees": _c("fees"),
    "volume": _c("volume"),
    "shares": _c("shares"),
    "slippage": _ratio(_c("revenue") - _c("fees") - _c("at_quote"), "shares"),
    "deviation_l2": _c("deviation_l2"),
    "deviation_linf": _c("deviation_linf"),
    "variation": _c("variation"),
    "path": _c("path"),
    "autocorrelation": _ratio(_c("echo"), "energy"),
    "leader_changes": _c("leader_changes").cast(pl.Int64),
    "leader_margin": _c("margin"),
    "dominant_periods": (_c("dominant_changes") + (_c("shares") > 0)).cast(pl.Int64),
    "single_outcome_share": _ratio(_c("single"), "trades"),
    # Traders can throw any maker's prices from end to end; it is divergence when that pays.
    "diverged": (_c("loss_bound").is_null() & (_c("swings") >= 2) & (_c("lmsr_bound") < _LOSS)),
}


class Tally:
    """Takes markets one after another, each page by page, in constant memory per market."""

    def __init__(self) -> None:
        self._terms: list[Terms] = []
        self._scans: list[Scan] = []
        self._steps, self._used = np.empty((len(STEPS), _BATCH)), 0
        self._markets = np.empty(_BATCH, np.int32)
        self._partials: list[pl.DataFrame] = []

    def open(self, terms: Terms) -> None:
        self._terms.append(terms)
        self._scans.append(terms.scan())

    def add(self, page: Mapping[str, np.ndarray]) -> None:
        columns = [page[name] for name in ("cost", "fee", "bundle", "prices")]
        done, rows = 0, len(columns[0])
        while done < rows:
            take = min(rows - done, _BATCH - self._used)
            costs, fees, bundles, prices = (column[done : done + take] for column in columns)
            self._scans[-1].run(costs, fees, bundles, prices, self._steps, self._used)
            self._markets[self._used : self._used + take] = len(self._scans) - 1
            done, self._used = done + take, self._used + take
            if self._used == _BATCH:
                self._reduce()

    def _reduce(self) -> None:
        markets = self._markets[: self._used]
        steps = pl.DataFrame(dict(zip(STEPS, self._steps[:, : self._used], strict=True)))
        if self._used and markets[0] == markets[-1]:
            partial = steps.select(pl.lit(markets[0], pl.Int32).alias("market"), *_REDUCE)
        else:
            keyed = steps.with_columns(pl.Series("market", markets).set_sorted())
            partial = keyed.group_by("market", maintain_order=True).agg(_REDUCE)
        self._partials.append(partial)
        self._used = 0

    def beside(self, markets: pl.DataFrame) -> pl.DataFrame:
        """`markets`, which has a row for each market opened, with their figures added."""
        return markets.with_columns(self.figures().get_columns())

    def figures(self) -> pl.DataFrame:
        """A row for each market, with the keys of the summary."""
        self._reduce()
        totals = pl.concat(self._partials).group_by("market", maintain_order=True).agg(_REDUCE)
        facts = pl.DataFrame(
            {
                "market": pl.Series(range(len(self._terms)), dtype=pl.Int32),
                "trades": [scan.trades for scan in self._scans],
                "outcome": pl.Series([t.outcome for t in self._terms], dtype=pl.Int64),
                "loss_bound": pl.Series([t.loss_bound for t in self._terms], dtype=pl.Float64),
                "lmsr_bound": [t.liquidity for t in self._terms]
                * -np.log(np.array([t.prior for t in self._terms]).min(axis=1) + 1e-300),
            }
        )
        table = facts.join(totals, on="market", how="left", maintain_order="left")
        table = table.with_columns(pl.col(set(totals.columns) - {"market"}).fill_null(0.0))
        prices = np.array([scan.quote for scan in self._scans])
        sold = np.array([scan.sold for scan in self._scans])
        return table.select(
            pl.Series("prices", prices),
            pl.Series("profits", table["revenue"].to_numpy()[:, None] - sold),
            **_FIGURES,
            **_scores(prices, facts["outcome"]),
        )


def _scores(forecasts: Any, outcomes: pl.Series) -> dict[str, pl.Series]:
    unresolved = np.where(outcomes.is_null().to_numpy(), np.nan, 0.0)
    happened = outcomes.fill_null(0).to_numpy()
    return {
        score.__name__: pl.Series(score(forecasts, happened) + unresolved, nan_to_null=True)
        for score in (brier, log_score)
    }
