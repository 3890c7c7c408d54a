"""Does a flow meet either profit condition of Chen, Lu, Lin and Lin, and so why this profit?"""

from typing import Any

import polars as pl

from ..market import Maker
from .summary import summarise
from .words import made_or_lost, number, rounded

_c = pl.col
BROKEN_BOUND = "The worst-case loss is past the maker's stated bound, so that bound is wrong."


def has_learner(maker: dict[str, Any]) -> bool:
    """Whether the maker with these settings is one that the papers' measures explain."""
    return maker["kind"] in Maker.kinds and Maker.kinds[maker["kind"]].learns


def conditions(markets: pl.DataFrame) -> pl.DataFrame:
    """For each market, the paper's two profit estimates and whether the flow meets each condition.

    Theorem 3 estimates δK − √path, and Theorem 7 (shares − the best outcome's) − K b ln(T/(K+1)).
    Both drop constants, so neither is a guarantee. The paper sets no thresholds; ours are an
    autocorrelation of 0.5 for low deviation, and nine trades in ten buying a single outcome.
    """
    switches = (_c("dominant_periods") - 1).clip(0)
    catching_up = switches * _c("liquidity") * (_c("trades") / (switches + 1)).clip(2).log()
    estimates = markets.with_columns(
        leaders_estimate=_c("leader_margin") * _c("leader_changes") - _c("path").sqrt(),
        experts_estimate=_c("shares") - _c("worst_case_loss") - _c("volume") - catching_up,
        low_deviation=(_c("autocorrelation") >= 0.5).fill_null(False) | (_c("deviation_l2") == 0),
    )
    single = (_c("single_outcome_share") >= 0.9).fill_null(False)
    return estimates.select(
        "market",
        "low_deviation",
        "leaders_estimate",
        "experts_estimate",
        strong_leaders=_c("low_deviation") & (_c("leaders_estimate") > 0),
        alternating_experts=single & _c("low_deviation") & (_c("experts_estimate") > 0),
    )


def diagnose(markets: pl.DataFrame) -> list[str]:
    """A few sentences on the shape of the flow, and on where the maker's money went."""
    s = summarise(markets).row(0, named=True)
    if s["trades"] < 2 or s["autocorrelation"] is None:
        return []
    return [_habit(s), _verdict(conditions(markets), s), _accounts(s)]


def _habit(s: dict[str, Any]) -> str:
    echo = s["autocorrelation"]
    if abs(echo) < 2 / s["trades"] ** 0.5 and s["trades"] < 100:
        return "There are too few orders to tell whether they follow one another or reverse."
    if abs(echo) < max(0.05, 2 / s["trades"] ** 0.5):
        return f"Orders show no clear link to the last one (autocorrelation {echo:+.2f})."
    if echo > 0:
        habit = "tend to follow the last one, which pays a maker with positive optimism"
    else:
        habit = (
            "tend to reverse the last one, which costs an optimistic maker and pays its opposite"
        )
    return f"Orders {habit} (autocorrelation {echo:+.2f})."


def _verdict(met: pl.DataFrame, s: dict[str, Any]) -> str:
    names = {
        "strong_leaders": ("low deviation with frequent strong leaders", "leaders_estimate"),
        "alternating_experts": ("alternating dominant experts", "experts_estimate"),
    }
    found = [
        name
        + (f" in {met[key].sum():,} of {len(met):,} markets" if len(met) > 1 else "")
        + f" (estimated profit {number(met.filter(key)[estimate].sum())})"
        for key, (name, estimate) in names.items()
        if met[key].any()
    ]
    if found:
        return (
            f"The trades meet a condition under which a learning maker can profit: "
            f"{' and '.join(found)}. That is the paper's estimate, not a guarantee."
        )
    cause = "orders do not repeat the last one closely enough"
    if met["low_deviation"].any():
        where = "" if met["low_deviation"].all() else "where orders repeat the last one, "
        cause = f"{where}the most sold outcome changes too seldom or too narrowly to pay for catching up"
    return (
        f"The trades meet neither of the paper's two conditions for optimism to pay, as {cause}; "
        "a maker can still profit without them."
    )


def _accounts(s: dict[str, Any]) -> str:
    def effect(amount: float) -> str:
        return f"{'brought in' if amount >= 0 else 'cost'} {rounded(abs(amount))}"

    return (
        f"In the worst outcome, a maker that saw each order coming would have "
        f"{made_or_lost(-s['clairvoyant_regret'])}; quoting without that "
        f"foresight {effect(-s['estimation_gap'])}, and slippage and fees "
        f"{effect(s['regret'] - s['worst_case_loss'])}."
    )
