"""The figures of a first page, which are the same for every kind of result."""

from ..figures.names import cell_of
from ..formatting import estimate, rounded
from .story import Line

ERRORS = {"truth_distance": "final error, points", "brier": "Brier score"}
FORECASTERS = {
    "poll_": "a poll of the same traders",
    "cash_poll_": "that poll, weighted by their cash",
    "logged_": "the real market's own prices",
}
"""Other forecasts, by the prefix of their summary keys."""


def cost_tile(
    profit: float, margin: float | None = None, *, is_expected: bool, whose: str = "to the maker"
) -> Line:
    """`margin` is half the width of a 95% interval."""
    noun = "gain" if profit > 0 else "cost"
    if not is_expected:
        return Line(noun.capitalize(), rounded(abs(profit)), f"{whose}, as things turned out")
    if not margin:
        return Line(f"Expected {noun}", rounded(abs(profit)), f"{whose}, before the outcome's luck")
    doubt = "; too small to tell from breaking even" if margin > abs(profit) else ""
    value = estimate(abs(profit), abs(profit) + margin)
    return Line(f"Expected {noun}", value, f"{whose}, on average{doubt}")


def worst_tile(loss: float, meaning: str = "had these trades met the worst outcome") -> Line:
    if loss < 0:
        return Line("Worst case", rounded(-loss), f"still a gain, {meaning}")
    return Line("Worst case", rounded(loss), f"lost, {meaning}")


def bound_tile(bound: float | None) -> Line:
    if bound is None:
        return Line("Most it can lose", "no limit", "none is proven in advance for this maker")
    return Line("Most it can lose", rounded(bound), "the loss bound, whatever anyone trades")


def error_tile(metric: str, mean: float, high: float | None = None) -> Line:
    value = cell_of(metric, mean, high)
    if metric == "brier":
        return Line("Brier score", value, "of the final prices; lower is better")
    return Line("Final error", value, "points between the forecast and the true chances")
