"""A range of numbers or dates, cut into the ordered outcomes of a market."""

import math
from datetime import date, datetime, timedelta
from itertools import pairwise
from typing import Any

import numpy as np

from .native import Floats, Matrix
from .parts import InputError

MAX_BUCKETS = 1000
USUAL_BUCKETS = 10
Ends = tuple[float, float] | tuple[date, date]


class Buckets:
    """Even buckets between two ends. A date is counted in days after the first end.

    >>> Buckets([0, 30_000], 3).names
    ('0 to 10,000', '10,000 to 20,000', '20,000 to 30,000')
    >>> Buckets(["2030-01-01", "2030-01-21"], 2).names
    ('2030-01-01 to 2030-01-11', '2030-01-11 to 2030-01-21')
    """

    def __init__(self, ends: Any, count: int | None = None) -> None:
        low, high = read_ends(ends)
        self.first_day = low if isinstance(low, date) else None
        if isinstance(low, date) or isinstance(high, date):
            self.edges = _whole_days(low, high, count)
        else:
            self.edges = np.linspace(low, high, (count or USUAL_BUCKETS) + 1)
        width = self.edges[1] - self.edges[0]
        if width < 1e-12 * max(1, np.abs(self.edges).max()):
            raise InputError("the range is too narrow to tell its buckets apart")
        self._places = max(2 - math.floor(math.log10(width) + 1e-9), 0)

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(f"{low} to {high}" for low, high in pairwise(map(self.text, self.edges)))

    def text(self, value: float) -> str:
        """A point of the range: its date, or its number to a hundredth of a bucket."""
        if self.first_day:
            return str(self.first_day + timedelta(math.floor(value + 1e-9)))
        return _digits(value, self._places)

    def gap_text(self, gap: float) -> str:
        """A distance between two points."""
        if not self.first_day:
            return _digits(gap, self._places)
        days = _digits(gap, 1)
        return "1 day" if days == "1" else f"{days} days"

    def quantile(self, chances: Floats | Matrix, level: float) -> Floats:
        """For each row, the point with `level` of the chance below it. Each bucket's is spread evenly.

        >>> float(Buckets([0, 20], 2).quantile(np.array([0.2, 0.8]), 0.5))  # 10 + 10 × 0.3 / 0.8
        13.75
        """
        below = chances.cumsum(axis=-1) - chances
        whole = (below < level).astype(float)  # Stands for a bucket that has no chance at all.
        shares = np.divide(level - below, chances, out=whole, where=chances > 1e-300)
        return self.edges[0] + shares.clip(0, 1) @ np.diff(self.edges)


def read_ends(ends: Any) -> Any:
    """Two numbers or two dates, in rising order. A date may be ISO text.

    >>> read_ends([0, 5])
    (0.0, 5.0)
    """
    if not isinstance(ends, list | tuple) or len(ends) != 2:
        raise InputError("should be its two ends, such as [0, 80000] or [2030-01-01, 2030-12-31]")
    low, high = map(_read_end, ends)
    if type(low) is not type(high):
        raise InputError("should be two numbers or two dates, not one of each")
    if low == high:
        raise InputError(f"is empty, as both ends are {ends[0]}")
    if low > high:
        raise InputError(f"is reversed; write [{ends[1]}, {ends[0]}]")
    return low, high


def _read_end(end: Any) -> Any:
    if isinstance(end, datetime):
        raise InputError(f"takes dates without a time of day, not {end}")
    if isinstance(end, date):
        return end
    if isinstance(end, str):
        try:
            return date.fromisoformat(end)
        except ValueError:
            raise InputError(
                f"{end[:60]!r} is not a date such as 2030-12-31; a number takes no quotes"
            ) from None
    is_number = isinstance(end, int | float | np.integer | np.floating) and type(end) is not bool
    if not (is_number and abs(end) <= 1e15):
        raise InputError(f"an end should be a date or a number within ±1e15, not {end!r:.60}")
    return float(end)


def _whole_days(first: Any, last: Any, count: int | None) -> Floats:
    """Edges at the start of a day, so that the buckets' names are exact."""
    days = (last - first).days
    count = count or max(min(USUAL_BUCKETS, days), 2)
    if count > days:
        raise InputError(f"{count:,} buckets need a range of at least {count:,} days, not {days:,}")
    return np.floor(np.linspace(0, days, count + 1) + 0.5)


def _digits(value: float, places: int) -> str:
    text = f"{round(float(value), places) + 0:,.{places}f}"
    return text.rstrip("0").rstrip(".") if places else text
