"""The summary's keys as a reader would name and read them."""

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
    "orders": "number of orders",
    "ordered": "number of shares ordered",
    "maker_share": "maker's share of the volume",
    "one_sided_time": "time one-sided",
    "empty_time": "time empty",
    "spread_income": "maker's income from the spread",
}
_PERCENTAGES = ("price.", "fill_rate", "maker_share", "one_sided_time", "empty_time")
_OF = {"price": "final price", "group_profit": "profit", "group_expected_profit": "expected profit"}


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
