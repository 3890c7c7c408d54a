"""The keys of a summary, and of a scenario, as a reader would name and read them."""

import re
from collections.abc import Iterable

from ..formatting import estimate, number

_NAMES = {
    "expected_profit": "maker's expected profit",
    "profit": "maker's profit",
    "profit_sd": "luck in the profit",
    "worst_case_loss": "worst-case loss",
    "truth_distance": "final error",
    "mean_truth_distance": "error over time",
    "poll_truth_distance": "error of a poll",
    "cash_poll_truth_distance": "error of a poll by cash",
    "pooled_distance": "gap to the pooled posterior",
    "brier": "Brier score",
    "interval_low": "low end of the 80% interval",
    "interval_high": "high end of the 80% interval",
    "median_error": "error of the median",
    "outcome_error": "median's miss of the outcome",
    "fees": "fee income",
    "book_fees": "exchange's fee income",
    "trades": "number of trades",
    "orders": "number of orders",
    "ordered": "number of shares ordered",
    "maker_share": "maker's share of the volume",
    "one_sided_time": "time one-sided",
    "empty_time": "time empty",
    "spread_income": "maker's income from the spread",
}
_PERCENTAGES = ("price.", "fill_rate", "maker_share", "one_sided_time", "empty_time")
_OF = {"price": "final price", "group_profit": "profit", "group_expected_profit": "expected profit"}
_GAINS = (
    "expected_profit",
    "profit",
    "fees",
    "book_fees",
    "spread_income",
    "book_depth",
    "fill_rate",
)
_FAULTS = ("worst_case_loss", "loss_bound", "regret", "spread", "slippage", "diverged", "profit_sd")
_ERRORS = ("_distance", "_error", "_score", "brier", "_time")
_KEYS = {"count": "number", "horizon": "time to the close", "rounds": "number of rounds"}


def name_of(metric: str) -> str:
    family, _, member = metric.partition(".")
    return f"{_OF[family]} of {member}" if member else _NAMES.get(metric, metric.replace("_", " "))


def scale_of(metric: str) -> int:
    """Errors and prices are stored as shares of 1, and read in hundredths."""
    is_points = metric.endswith("_distance") or metric == "spread"
    return 100 if is_points or metric.startswith(_PERCENTAGES) else 1


def is_share(metric: str) -> bool:
    others = ("single_outcome_share", "wealth_gini", "diverged", "ranked_probability_score")
    return scale_of(metric) == 100 or metric in others


def heading_of(metric: str, is_change: bool = False) -> str:
    """For a column or an axis."""
    if scale_of(metric) == 1:
        return name_of(metric)
    return f"{name_of(metric)}, {'%' if metric.startswith(_PERCENTAGES) and not is_change else 'points'}"


def cell_of(
    metric: str, mean: float | None, high: float | None = None, signed: bool = False
) -> str:
    """A figure to stand under its heading, with its interval if there is a `high` end."""
    scale = scale_of(metric)
    if mean is None:
        return number(None)
    if scale > 1 and (high is None or high == mean):
        return f"{scale * mean:{'+' if signed and mean else ''}.{1 if abs(mean) >= 1e-3 or not mean else 3}f}"
    return estimate(scale * mean, None if high is None else scale * high, signed)


def amount_of(
    metric: str, mean: float | None, high: float | None = None, is_change: bool = False
) -> str:
    """A figure for a sentence, with its unit."""
    text = cell_of(metric, mean, high, signed="profit" in metric and not is_change)
    if scale_of(metric) == 1 or mean is None:
        return f"{text} shares" if metric == "book_depth" and mean is not None else text
    return f"{text}%" if metric.startswith(_PERCENTAGES) and not is_change else f"{text} points"


def sense_of(metric: str) -> int:
    """1 if more of it is better, −1 if less is, and 0 if that depends on who asks."""
    if metric in _GAINS:
        return 1
    return -1 if metric in _FAULTS or metric.endswith(_ERRORS) else 0


def key_name(key: str) -> str:
    """A scenario's key in words.

    >>> [key_name(k) for k in ("maker.extra_loss", "traders.staff.count", "markets.a.maker.kind")]
    ['extra loss', 'number of staff', 'maker of a']
    """
    parts, owner = key.split("."), ""
    if parts[0] in ("traders", "markets") and len(parts) > 2:
        owner, parts = f" of {parts[1]}", parts[2:]
    if len(parts) > 1 and parts[-1] == "kind":
        parts = parts[:-1]
    if len(parts) > 1 and parts[0] in ("maker", "world", "market"):
        parts = parts[1:]
    words = " ".join(parts).replace("_", " ")
    return _KEYS.get(words, words) + owner


def value_name(key: str, value: str) -> str:
    """A value from a label. A fee that is a plain number is a share of the money."""
    is_share = key.rpartition(".")[2] == "fee" and re.fullmatch(r"\d*\.?\d+(e-\d+)?", value)
    return f"{100 * float(value):.6g}%" if is_share else setting_name(value)


def setting_name(label: str, keys: Iterable[str] = ()) -> str:
    """A cell's label in words. `keys` are needed only if they have spaces in them.

    >>> setting_name("maker.fee=0.02, traders.staff.count=5"), setting_name("hedged extra_loss=50")
    ('fee 2%, number of staff 5', 'hedged (extra loss 50)')
    """
    if maker := re.fullmatch(r"([\w-]+) ((?:\w+=\S+ ?)+)", label):
        return f"{maker[1]} ({', '.join(map(setting_name, maker[2].split()))})"
    key = "|".join([*map(re.escape, keys), r"\b[a-z][\w.-]*"])
    return re.sub(
        rf"({key})=([^\s,]+)", lambda m: f"{key_name(m[1])} {value_name(m[1], m[2])}", label
    )
