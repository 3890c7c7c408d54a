"""The answer to a question with a range, and how good it was."""

from collections.abc import Mapping
from typing import Any

from ...market.buckets import Buckets
from ...market.native import Floats, Matrix

LEVELS = {"median": 0.5, "interval_low": 0.1, "interval_high": 0.9}
POINTS = (*LEVELS, "true_median")
"""The summary's keys that are points of the range."""


def ranked_probability_score(forecasts: Floats | Matrix, paid: Floats | Matrix) -> Floats:
    """Σ_k (P_k − X_k)² / (n − 1), where P and X are the running sums of the forecast and the payout.

    >>> import numpy as np
    >>> float(ranked_probability_score(np.array([0.5, 0.5, 0]), np.array([0, 0, 1])))  # (¼ + 1) / 2
    0.625
    """
    return ((forecasts - paid).cumsum(axis=-1)[..., :-1] ** 2).mean(axis=-1)


def range_facts(
    buckets: Buckets, prices: Floats, paid: Floats, truth: Floats | None
) -> dict[str, float | None]:
    """One market's keys of the summary. `paid` is all zero if it is open or void.

    >>> import numpy as np
    >>> prices, paid = np.array([0.5, 0.5]), np.array([0.0, 1.0])
    >>> range_facts(Buckets([0, 20], 2), prices, paid, None)["outcome_error"]  # From 10 to 15.
    5.0
    """
    facts: dict[str, Any] = {key: float(buckets.quantile(prices, at)) for key, at in LEVELS.items()}
    facts |= dict.fromkeys(
        ("true_median", "median_error", "outcome_error", "ranked_probability_score")
    )
    if truth is not None:
        facts["true_median"] = float(buckets.quantile(truth, 0.5))
        facts["median_error"] = abs(facts["median"] - facts["true_median"])
    if paid.any():
        facts["outcome_error"] = abs(facts["median"] - float(buckets.quantile(paid, 0.5)))
        facts["ranked_probability_score"] = float(ranked_probability_score(prices, paid))
    return facts


def buckets_of(info: Mapping[str, Any], entry: str | None = None) -> Buckets | None:
    """The buckets of a result's or a study's one market, or of an entry of several, if it has a range.

    >>> buckets_of({"scenario": {"market": {"range": [0, 2], "buckets": 2}}}).names
    ('0 to 1', '1 to 2')
    """
    market, entries = info.get("scenario", {}).get("market", {}), info.get("entries", {})
    if entry or len(entries) == 1:
        market = entries[entry or next(iter(entries))]["market"]
    return Buckets(market["range"], market.get("buckets")) if "range" in market else None


def date_facts(info: Mapping[str, Any], summary: Mapping[str, Any]) -> dict[str, Any]:
    """With a range of dates, `dates` has the summary's points as ISO text."""
    buckets = buckets_of(info)
    if not (buckets and buckets.first_day):
        return {}
    return {"dates": {k: buckets.text(summary[k]) for k in POINTS if summary[k] is not None}}
