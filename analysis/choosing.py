"""Which of the compared makers to choose, and what that gives up."""

import json
import math
from typing import TYPE_CHECKING, Any, NamedTuple

import polars as pl

from .metrics import amount_of, cell_of, name_of, scale_of
from .words import listing, rounded

if TYPE_CHECKING:
    from .study import Study

LEAST_ERROR = 0.001
"""A gap in accuracy of under a tenth of a point decides nothing, however clear it is."""
LEAST_INCOME = 0.02
"""Nor does a gap in income of under this share of the loss bound."""


class Choice(NamedTuple):
    label: str
    sentences: list[str]


def is_a_choice_of_maker(study: "Study") -> bool:
    """Variants that change the crowd or the world are cases to study, not options to pick from."""
    keys = {key for settings in study.cells["settings"] for key in json.loads(settings)}
    return all(key.partition(".")[0] == "maker" for key in keys)


def choose(study: "Study") -> Choice | None:
    """Of the makers with a bound, the most accurate; of those, the best paid; of those, the safest."""
    options = _Options(study)
    cells = [cell for cell, money in options.money.items() if money is not None]
    if len(cells) < 2 or not is_a_choice_of_maker(study):
        return None
    left = [cell for cell in cells if options.bounds[cell] < math.inf] or cells
    if options.error_metric:
        best = min(left, key=options.errors.__getitem__)
        left = [cell for cell in left if options.error_gap(cell, best) <= 0]
    best = max(left, key=options.money.__getitem__)
    left = [cell for cell in left if options.money_gap(cell, best) >= 0]
    chosen = min(left, key=lambda cell: float(f"{options.bounds[cell]:.6g}"))
    rivals = [options.trade_off(cell, chosen) for cell in cells if cell != chosen]
    label = options.labels[chosen]
    return Choice(label, [f"Choose {label}.", *rivals[:5]])


class _Options:
    def __init__(self, study: "Study") -> None:
        self.study, self.labels = study, study.cells["label"].to_list()
        self.money_metric, self.error_metric = study.money_metric, study.accuracy_metric
        self.sign = -1 if self.money_metric == "worst_case_loss" else 1
        self.money = {k: x and self.sign * x for k, x in self._means(self.money_metric).items()}
        self.errors = self._means(self.error_metric) if self.error_metric else {}
        self.bounds = {
            k: math.inf if x is None else x for k, x in self._means("loss_bound").items()
        }
        self.each = " a market" if study.info["kind"] == "replay" else ""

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

    def money_gap(self, cell: int, other: int) -> float:
        bound = min(self.bounds[cell], self.bounds[other])
        differ = not math.isclose(self.bounds[cell], self.bounds[other], rel_tol=1e-6)
        least = (
            LEAST_INCOME * bound
            if differ and math.isfinite(self.bounds[cell] + self.bounds[other])
            else 0
        )
        return self.sign * self._clear_gap(self.money_metric, cell, other, least)

    def trade_off(self, rival: int, chosen: int) -> str:
        good, bad = [], []
        if gap := self.money_gap(rival, chosen):
            more, less = ("more", "less")[:: self.sign]
            verb = "earns {} {}" if self.sign > 0 else "loses {} {} in the worst outcome"
            (good if gap > 0 else bad).append(
                verb.format(rounded(abs(gap)), more if gap > 0 else less) + self.each
            )
        if (gap := self.error_gap(rival, chosen)) and (metric := self.error_metric):
            own, other = self.errors[rival], self.errors[chosen]
            name = "error" if scale_of(metric) > 1 else name_of(metric)
            (good if gap < 0 else bad).append(
                f"its {name} is {amount_of(metric, own)} against {cell_of(metric, other)}"
            )
        own, other = self.bounds[rival], self.bounds[chosen]
        if own == math.inf > other:
            bad.append("its loss has no bound")
        elif not math.isclose(own, other, rel_tol=1e-6):
            ratio = own / other if other else math.inf
            words = {2.0: "double", 0.5: "half"}.get(round(ratio, 2))
            figures = f"{rounded(own)} against {rounded(other)}"
            (good if own < other else bad).append(
                f"its loss bound is {f'{words}, {figures}' if words else figures}"
            )
        return _sentence(self.labels[rival], good, bad, self.labels[chosen])


def _sentence(rival: str, good: list[str], bad: list[str], chosen: str) -> str:
    if not (good or bad):
        return f"{rival} is as good as {chosen}, as far as these runs can tell."
    first, *rest = (
        listing([part if part.startswith("its ") else f"it {part}" for part in parts])
        for parts in (good, bad)
        if parts
    )
    text = ", but ".join([first, *rest])
    return (
        f"{rival} {text.removeprefix('it ')}."
        if text.startswith("it ")
        else f"With {rival}, {text.replace('its ', 'the ')}."
    )


def terms_of(study: "Study") -> list[str]:
    """At which liquidities different makers were compared."""
    makers, labels = study.info.get("makers", ()), study.cells["label"].to_list()
    kinds = {(maker["kind"], maker.get("geometry")) for maker in makers}
    if len(kinds) < 2:
        return []
    depths = [maker["liquidity"] for maker in makers]
    if len(set(depths)) == 1:
        return [
            f"The makers have the same liquidity{'' if 'log' in study.info else f', {rounded(depths[0])}'}."
        ]
    each = listing(
        [f"{rounded(depth)} for {label}" for label, depth in zip(labels, depths, strict=True)]
    )
    where = (
        " in the first market"
        if study.info["kind"] == "replay" and len(study.runs) > len(labels)
        else ""
    )
    if study.info.get("matched"):
        return [
            f"Makers on different curves are compared at equal loss bound, so the liquidity{where} is {each}."
        ]
    return [
        f"Each maker has the liquidity that it was given, so they are not at equal loss bound: {each}."
    ]
