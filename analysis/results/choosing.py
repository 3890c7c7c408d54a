"""Which of the compared makers to choose."""

import json
import math
import re
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Literal

import polars as pl

from ..figures.names import setting_name
from ..figures.replay_facts import misfit_spoils

if TYPE_CHECKING:
    from .study import Study

LEAST_ERROR = 0.001
"""A gap in accuracy of under a tenth of a point decides nothing, however clear it is."""
LEAST_INCOME = 0.02
"""Nor does a gap in income of under this share of the loss bound."""


def maker_key(key: str) -> str | None:
    """The key from `maker` on, if it belongs to the scenario's maker or to an entry's.

    >>> maker_key("markets.sales.maker.fee"), maker_key("markets.sales.count")
    ('maker.fee', None)
    """
    found = re.fullmatch(r"(?:markets\.[^.]+\.)?(maker(?:\..+)?)", key)
    return found[1] if found else None


def is_a_choice_of_maker(study: "Study") -> bool:
    """Variants that change the crowd or the world are cases to study, not options to pick from."""
    keys = {key for settings in study.cells["settings"] for key in json.loads(settings)}
    return all(map(maker_key, keys))


def charges_differ(study: "Study") -> bool:
    """Whether makers take different fees, markups or spreads from orders that cannot refuse them."""
    if study.info["kind"] != "replay":
        return False
    charges = {
        (_fee(maker), maker.get("markup", 0), maker["kind"] == "ls-lmsr", maker.get("alpha"))
        for maker in study.info.get("makers", ())
    }
    return len(charges) > 1


def chosen_cells(study: "Study") -> list[int]:
    """The cell that a study recommends, if any, and then the compared makers that are as good."""
    if study.info["kind"] == "tune":
        found = study.info["findings"]
        return [found["cell"]] if found["best"] else []
    if study.info["kind"] == "sweep" or study.is_varied_replay:
        return []
    options = Options(study)
    chosen = options.choose()
    return [] if chosen is None else [chosen, *options.equals(chosen)]


def cell_name(study: "Study", cell: int, chosen: Sequence[int] = ()) -> str:
    """What a cell is called on a first page and in plots."""
    name = setting_name(study.cells["label"][cell], study.keys)
    name = "no maker" if name == "none" else name
    return f"{name} (chosen)" if cell in chosen else name


def _fee(maker: dict[str, Any]) -> str:
    """Its fee, spelled the same way as any that charges the same."""
    fee = maker["fee"]
    table = fee if isinstance(fee, dict) else {"kind": "turnover", "rate": fee}
    free = table["kind"] in ("turnover", "variance", "pure-purchase") and not table["rate"]
    return "" if free else json.dumps(table, sort_keys=True)


class Options:
    """The makers of a comparison, by what each earns, risks and gets wrong."""

    def __init__(self, study: "Study") -> None:
        self.study, self.labels = study, study.cells["label"].to_list()
        self.money_metric, self.error_metric = study.money_metric, study.accuracy_metric
        self.sign = -1 if self.money_metric == "worst_case_loss" else 1
        self.money = {k: x and self.sign * x for k, x in self._means(self.money_metric).items()}
        self.errors = self._means(self.error_metric) if self.error_metric else {}
        self.bounds = {
            k: math.inf if x is None else x for k, x in self._means("loss_bound").items()
        }
        self.risks = self._means("worst_case_loss")
        # Having no maker always costs least and risks nothing, which is no ground to choose it.
        self.cells = [k for k, x in self.money.items() if x is not None and k not in study.unseeded]
        self.diverged = study.diverged

    def obstacle(self) -> Literal["misfit", "charges", "one case", "diverged"] | None:
        """Why these runs are no ground for a choice, if they are not."""
        study = self.study
        if "log" in study.info and misfit_spoils(study.info["log"], study.runs.filter(cell=0)):
            return "misfit"
        if charges_differ(study):
            return "charges"
        if study.runs["replicate"].n_unique() == 1:
            return "one case"
        if all(cell in self.diverged for cell in self.cells):
            return "diverged"
        return None

    def choose(self) -> int | None:
        """Of the steady makers with a bound, the most accurate; then the best paid; then the safest."""
        if len(self.cells) < 2 or not is_a_choice_of_maker(self.study) or self.obstacle():
            return None
        # One runaway loss widens the intervals so far that no gap from that maker looks clear.
        steady = [cell for cell in self.cells if cell not in self.diverged]
        left = [cell for cell in steady if self.bounds[cell] < math.inf] or steady
        if self.error_metric:
            best = min(left, key=self.errors.__getitem__)
            left = [cell for cell in left if self.error_gap(cell, best) <= 0]
        best = max(left, key=self.money.__getitem__)
        left = [cell for cell in left if self.money_gap(cell, best) >= 0]
        least = min(self.bounds[cell] for cell in left)
        left = [cell for cell in left if math.isclose(self.bounds[cell], least, rel_tol=1e-6)]
        best = min(left, key=self.risks.__getitem__)
        return next(cell for cell in left if self.risk_gap(cell, best) <= 0)

    def rivals(self, chosen: int) -> list[int]:
        """The other makers, the most accurate first."""
        others = [cell for cell in self.cells if cell != chosen]
        return sorted(others, key=lambda cell: self.errors.get(cell, 0))

    def equals(self, chosen: int) -> list[int]:
        """The other makers that these runs cannot tell from this one."""
        gaps = (self.money_gap, self.risk_gap, self.error_gap)
        return [
            cell
            for cell in self.cells
            if cell != chosen
            and cell not in self.diverged
            and math.isclose(self.bounds[cell], self.bounds[chosen], rel_tol=1e-6)
            and not any(gap(cell, chosen) for gap in gaps)
        ]

    def _means(self, metric: str) -> dict[int, Any]:
        return dict(self.study.means(metric)["cell", "mean"].rows())

    def _clear_gap(self, metric: str, cell: int, other: int, least: float) -> float:
        """The first cell's mean less the other's, or 0 if that is small or within the noise."""
        gaps = self.study.differences(metric, baseline=other).filter(pl.col("clear"), cell=cell)
        return gaps["mean"][0] if len(gaps) and abs(gaps["mean"][0]) >= least else 0.0

    def error_gap(self, cell: int, other: int) -> float:
        return (
            self._clear_gap(self.error_metric, cell, other, LEAST_ERROR) if self.error_metric else 0
        )

    def may_be_more_accurate(self, cell: int, other: int) -> bool:
        """Whether its error is lower by over half the margin of the interval, clearly or not."""
        if not self.error_metric:
            return False
        gaps = self.study.differences(self.error_metric, baseline=other).filter(cell=cell)
        lead, margin = -pl.col("mean"), pl.col("high") - pl.col("mean")
        return not gaps.filter(lead >= LEAST_ERROR, lead > margin / 2).is_empty()

    def risk_gap(self, cell: int, other: int) -> float:
        return self._clear_gap("worst_case_loss", cell, other, 0)

    def money_gap(self, cell: int, other: int) -> float:
        bound = min(self.bounds[cell], self.bounds[other])
        differ = not math.isclose(self.bounds[cell], self.bounds[other], rel_tol=1e-6)
        least = (
            LEAST_INCOME * bound
            if differ and math.isfinite(self.bounds[cell] + self.bounds[other])
            else 0
        )
        return self.sign * self._clear_gap(self.money_metric, cell, other, least)
