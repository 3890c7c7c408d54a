"""Why a learning maker made what it did, in the papers' terms."""

from typing import Any

import polars as pl

from ...market import Maker
from ..diagnosis import conditions
from ..figures.summary_keys import summarise
from ..formatting import made_or_lost, number, rounded

BROKEN_BOUND = "The worst-case loss is past the maker's stated bound, so that bound is wrong."


def has_learner(maker: dict[str, Any]) -> bool:
    """Whether the maker with these settings is one that the papers' measures explain."""
    return maker["kind"] in Maker.kinds and Maker.kinds[maker["kind"]].learns


def diagnose(markets: pl.DataFrame) -> list[str]:
    """A few sentences on the shape of the flow, and on where the maker's money went."""
    s = summarise(markets).row(0, named=True)
    if (markets["trades"] < 2).all() or s["autocorrelation"] is None:
        return []
    if "orders" in markets:  # The paper's conditions are for a maker that fills every order.
        return [_accounts(s)]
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
    cause = "Orders do not repeat the last one closely enough."
    if met["low_deviation"].any():
        cause = "The most bought outcome seldom changes by much, which is when such a maker gains."
    return (
        f"The trades meet neither of the paper's two conditions for optimism to pay. {cause} "
        "A maker can still profit without them."
    )


def _accounts(s: dict[str, Any]) -> str:
    def effect(amount: float) -> str:
        return f"{'brought in' if amount >= 0 else 'cost'} {rounded(abs(amount))}"

    if s["clairvoyant_regret"] is None:
        return (
            f"In the worst outcome, filling each order at the quote would have "
            f"{made_or_lost(-s['regret'])}; slippage and fees "
            f"{effect(s['regret'] - s['worst_case_loss'])}."
        )
    return (
        f"In the worst outcome, a maker that saw each order coming would have "
        f"{made_or_lost(-s['clairvoyant_regret'])}; quoting without that "
        f"foresight {effect(-s['estimation_gap'])}, and slippage and fees "
        f"{effect(s['regret'] - s['worst_case_loss'])}."
    )
