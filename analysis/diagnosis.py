"""Does a flow meet either profit condition of Chen, Lu, Lin and Lin?"""

import polars as pl

_c = pl.col


def conditions(markets: pl.DataFrame) -> pl.DataFrame:
    """For each market, the paper's two profit estimates and whether the flow meets each condition.

    Theorem 3 estimates δK − √path, and Theorem 7 (shares − the best outcome's) − K b ln(T/(K+1)).
    Both drop constants, so neither is a guarantee. The paper sets no thresholds; ours are an
    autocorrelation of 0.5 for low deviation, and nine trades in ten buying a single outcome.
    """
    switches = (_c("dominant_periods") - 1).clip(0)
    catching_up = switches * _c("liquidity") * (_c("trades") / (switches + 1)).clip(2).log()
    steady = (_c("autocorrelation") >= 0.5).fill_null(False) | (_c("deviation_l2") == 0)
    best_outcomes = _c("worst_case_loss") + _c("volume") + _c("fees")
    estimates = markets.with_columns(
        leaders_estimate=_c("leader_margin") * _c("leader_changes") - _c("path").sqrt(),
        experts_estimate=_c("shares") - best_outcomes - catching_up,
        low_deviation=steady & (_c("trades") > 1),
    )
    single = (_c("single_outcome_share") >= 0.9).fill_null(False)
    # Without a switch the estimate is 0, which rounding can leave just above it.
    alternating = single & (switches > 0)
    return estimates.select(
        "market",
        "low_deviation",
        "leaders_estimate",
        "experts_estimate",
        strong_leaders=_c("low_deviation") & (_c("leaders_estimate") > 0),
        alternating_experts=alternating & _c("low_deviation") & (_c("experts_estimate") > 0),
    )
