"""What a log gives a fit to go by: its maker, and its markets' trades and statistics."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from ...analysis.figures.likeness import matrix_of, statistics_of
from ...analysis.formatting import plural, rounded
from ...market import InputError, Lmsr, Maker
from ...market.makers.matching import Choice, as_deep, sets_liquidity
from ...market.native import Floats
from ..logs import Log
from ..replaying import replay

LEAST_TRADES = 40
LEAST_PER_MARKET = 5
MAX_OUTCOMES = 50
MAX_NUMBERS = 20_000_000  # Trades × outcomes, in the whole log.
MAX_PER_MARKET = 100_000  # The same in an average market.
KEPT_OUT = 0.2


@dataclass
class Evidence:
    """The markets of a log that one scenario can stand for."""

    maker: Maker
    outcomes: list[str]
    prior: Floats
    """The mean opening prices."""
    time_unit: str
    tape: pl.DataFrame
    """The trades of the markets that are fitted."""
    markets: pl.DataFrame
    """A row for each market: `market`, `name`, `kept_out`, and its statistics."""
    warnings: list[str]

    @property
    def fitted(self) -> pl.DataFrame:
        return self.markets.filter(~pl.col("kept_out"))

    def mean(self, statistic: str) -> float:
        """Over the markets that are fitted. NaN if the log does not tell."""
        known = self.fitted.get_column(statistic, default=pl.Series([], dtype=pl.Float64))
        mean: Any = known.fill_nan(None).mean()
        return np.nan if mean is None else mean


def gather(log: Log, maker: Choice, seed: int, **how: Any) -> Evidence:
    """Replay the log through its own maker, and keep one market in five out. `how` is for `replay`."""
    whole, warnings = log, []
    log = max((own for _, own in whole.by_width()), key=lambda own: len(own.times))
    if others := len(whole.markets) - len(log.markets):
        warnings.append(
            f"Only the markets with {len(log.outcomes)} outcomes were fitted; {others:,} have "
            "another number."
        )
    _check_size(len(log.times), len(log.markets), len(log.outcomes))
    if not sets_liquidity(maker):
        log = _with_depths(log, warnings)
    result = replay(log, maker, **how)
    tape, markets = _with_real_prices(result.trades), result.markets
    _check_size(len(tape), len(log.markets), len(log.outcomes))
    table = statistics_of(tape, markets)
    if not (table["move"] > 0).any():
        raise InputError("the prices in this log never move, so there is nothing to fit")
    count = round(KEPT_OUT * len(table))
    kept_out = np.random.default_rng(seed).permutation(len(table)) < count
    table = markets.select("market", "name").join(
        table.with_columns(kept_out=kept_out), on="market", maintain_order="left"
    )
    return Evidence(
        maker=_typical_maker(maker, log, how.get("total_budget"), warnings),
        outcomes=log.outcomes,
        prior=matrix_of(markets["prior"]).mean(axis=0),
        time_unit=log.time_unit,
        tape=tape.filter(pl.col("market").is_in(table.filter(~kept_out)["market"].to_list())),
        markets=table,
        warnings=warnings,
    )


def _check_size(trades: int, markets: int, outcomes: int) -> None:
    if trades < max(LEAST_TRADES, LEAST_PER_MARKET * markets):
        raise InputError(
            f"this log is too small to fit: it has {plural(trades, 'trade')} in "
            f"{plural(markets, 'market')}, and a fit needs at least {LEAST_TRADES} trades, with "
            f"{LEAST_PER_MARKET} or more in an average market; 20 markets or more make a firm fit"
        )
    numbers = trades * outcomes
    if outcomes > MAX_OUTCOMES or numbers > min(MAX_NUMBERS, MAX_PER_MARKET * markets):
        raise InputError(
            f"this log is too large to fit: it has {trades:,} trades in {plural(markets, 'market')} "
            f"of {outcomes:,} outcomes. The limits are {MAX_OUTCOMES} outcomes, and trades × outcomes "
            f"of {MAX_NUMBERS:,} in all and {MAX_PER_MARKET:,} in an average market; --where "
            "chooses a part of a log"
        )


def _with_depths(log: Log, warnings: list[str]) -> Log:
    """Where the reader found no liquidity, that of the LMSR which moves as far on as many shares."""
    if log.depths is not None:
        return log
    if log.bundles is not None and log.prices is not None and log.openings is not None:
        moves, sizes = (np.ptp(x, axis=1) for x in (log.moves(log.openings), log.bundles))
        known = np.isfinite(moves)
        known[log.bounds[:-1]] = False  # A market's opening may be a guess.
        if moves[known].sum() > 0 and sizes[known].sum() > 0:
            depth = float(f"{sizes[known].sum() / moves[known].sum():.4g}")
            if abs(sizes - depth * moves)[known].sum() > 0.1 * sizes[known].sum():
                warnings.append(
                    f"The log's prices do not follow an LMSR. One with liquidity {rounded(depth)} "
                    "stands in, as it moves as far on as many shares."
                )
            return replace(log, depths=np.full(len(log.markets), depth))
    warnings.append(
        f"The log does not show its liquidity, so {rounded(Lmsr().liquidity)} is assumed. Every figure "
        "depends on that: if you know it, fit again, for example with --set maker.liquidity=250."
    )
    return log


def _with_real_prices(tape: pl.DataFrame) -> pl.DataFrame:
    """The logged prices where there are any, and otherwise those of the replay."""
    if "logged" not in tape:
        return tape
    logged, replayed = matrix_of(tape["logged"]), matrix_of(tape["prices"])
    return tape.with_columns(prices=np.where(np.isnan(logged), replayed, logged))


def _typical_maker(choice: Choice, log: Log, budget: float | None, warnings: list[str]) -> Maker:
    """The log's maker at its median depth, and with a market's share of any total budget."""
    maker = Maker.from_dict(choice)
    if log.depths is not None and not sets_liquidity(choice):
        low, median, high = np.nanquantile(log.depths, [0.1, 0.5, 0.9])
        maker = as_deep(maker, float(f"{median:.4g}"))
        if high > 1.5 * low:
            warnings.append(
                f"The markets differ in liquidity, mostly from {rounded(low)} to {rounded(high)}. "
                f"The scenario has the median, {rounded(median)}."
            )
    if budget and maker.budget in (None, "pooled"):
        maker = maker.model_copy(update={"budget": budget / len(log.markets)})
    return maker
