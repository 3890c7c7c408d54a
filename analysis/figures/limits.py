"""A limit on a summary figure over many runs, such as `q95(worst_case_loss) <= 500`."""

import math
import re
from typing import NamedTuple, Self

import numpy as np

from ...market.native import Floats
from ...market.parts import InputError
from ..formatting import label
from .names import is_share
from .summary_keys import check_metric

_FORM = re.compile(r"\s*(?:(mean|max|min|q\d\d?(?:\.\d+)?)\((.+)\)|(.+?))\s*(<=?|>=?|≤|≥)(.+)")


class Limit(NamedTuple):
    statistic: str
    key: str
    at_most: bool
    value: float

    @classmethod
    def parse(cls, text: str) -> Self:
        found = _FORM.fullmatch(text)
        try:
            value = float(found[5]) if found else math.nan
        except ValueError:
            value = math.nan
        if not (found and math.isfinite(value)):
            raise InputError(f"a limit reads like 'loss_bound <= 500', not {text!r}")
        key = (found[2] or found[3]).strip()
        check_metric(key)
        if is_share(key) and value > 1:
            hint = (
                f"; for {label(value)} in 100, write {label(value / 100)}" if value <= 100 else ""
            )
            raise InputError(f"{key} is a share of 1, so a limit on it cannot be above 1{hint}")
        return cls(found[1] or "mean", key, found[4][0] in "<≤", value)

    @property
    def figure(self) -> str:
        return self.key if self.key == "loss_bound" else f"{self.statistic}({self.key})"

    def __str__(self) -> str:
        return f"{self.figure} {'<=' if self.at_most else '>='} {label(self.value)}"

    def measure(self, values: Floats) -> float:
        """The statistic of these runs. NaN if any lacks the figure, as an unbounded loss does."""
        if self.statistic == "mean" and np.ptp(values) > 0:
            return float(values.mean())
        level = {"max": "100", "min": "0", "mean": "50"}.get(self.statistic, self.statistic[1:])
        return float(np.percentile(values, float(level)))

    def excess(self, values: Floats, caution: float = 0.0) -> float:
        """How far past the limit these runs are, with `caution` standard errors added."""
        measured = self.measure(values)
        if math.isnan(measured):
            return math.inf
        resampled = np.random.default_rng(0).choice(values, (50, len(values)))
        error = np.std([self.measure(sample) - measured for sample in resampled]) if caution else 0
        past = measured - self.value if self.at_most else self.value - measured
        return float(past + caution * error) / max(abs(self.value), 1e-9)

    def share_past(self, values: Floats) -> float:
        """The share of single runs that are past the limit's value."""
        return float(np.mean(values > self.value if self.at_most else values < self.value))
