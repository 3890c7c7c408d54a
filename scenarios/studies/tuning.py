"""Tuning: a search that narrows in on the best settings, then a test of them on fresh seeds."""

import itertools
import math
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Unpack

import numpy as np
import polars as pl

from ...analysis import Study
from ...analysis.figures.limits import Limit
from ...analysis.figures.uncertainty import means, paired_differences
from ...analysis.results.study import metric_column
from ...market.native import Floats, Matrix
from ...market.parts import InputError, plain
from ..files import as_scenario
from ..scenario import Scenario
from ..settings import change
from .budgeting import share_budget
from .cells import describe
from .plans import Range, Tune
from .runner import Options, Runner, reading

NARROWINGS = 3
CONFIRMATIONS = 3
CAUTION = 2.0
"""A candidate should clear each limit by this many standard errors, or fresh seeds may fail it."""


def tune(
    scenario: Scenario | str | Path,
    vary: Mapping[str, Any] | None = None,
    *,
    budget: float | None = None,
    minimise: str | None = None,
    maximise: str | None = None,
    limits: Sequence[str] = (),
    replicates: int | None = None,
    **options: Unpack[Options],
) -> Study:
    """Find the setting of `vary` with the best mean of one summary key, within `limits`.

    Of the settings that cannot be told from the best, it takes the cheapest.
    `summary()["best"]` is that setting, or None if nothing met the limits on fresh seeds.
    A setting at which prices diverged is never taken.

    `budget`, or else the scenario's, limits the total loss bound. With no `vary`, it is shared out:
    the setting is a liquidity for each entry of `[[markets]]`.

    >>> vary = {"maker.liquidity": [10, 100, 1000]}
    >>> tuned = tune(Scenario(), vary, maximise="loss_bound", limits="loss_bound<=70", workers=1)
    >>> tuned.summary()["best"]
    {'maker.liquidity': 100}
    """
    goal = {"minimise": minimise, "maximise": maximise}
    plan = {"vary": vary or {}, "limits": [limits] if isinstance(limits, str) else limits}
    plan |= {} if replicates is None else {"replicates": replicates}
    options = reading(scenario, options)
    return carry_out(as_scenario(scenario), Tune.from_dict(plan | goal), options, budget)


def carry_out(
    scenario: Scenario, plan: Tune, options: Options, budget: float | None = None
) -> Study:
    if budget is not None:
        scenario = change(scenario, {"budget": budget})
    if not plan.vary:
        return share_budget(scenario, plan, options)
    if scenario.budget:
        limits = dict.fromkeys([*plan.limits, f"loss_bound <= {scenario.budget!r}"])
        plan = plan.model_copy(update={"limits": tuple(limits)})
    search = _Search(Runner(scenario, plan, options), plan)
    cells = search.propose(search.opening_points())
    with search.runner:
        search.try_out(cells, "Searching")
        if search.ranges:
            for step in range(1, NARROWINGS + 1):
                search.try_out(search.propose(search.points_near_best(step)), "Narrowing")
        return search.confirm()


class _Search:
    """Every combination of the lists, with points of the ranges. A point is a share for each key."""

    def __init__(self, runner: Runner, plan: Tune) -> None:
        scenario = runner.scenario
        self.runner, self.plan, self.limits = runner, plan, list(map(Limit.parse, plan.limits))
        self.ranges = [k for k, axis in enumerate(plan.vary.values()) if isinstance(axis, Range)]
        self.goal, self.score = plan.goal(scenario), plan.score(scenario)
        self.points: list[Floats] = []
        self.runs = pl.DataFrame()
        self._ranks: dict[int, tuple[int, float]] = {}

    def opening_points(self) -> Matrix:
        axes, spread = list(self.plan.vary.values()), self._spread(0)
        lists = [k for k in range(len(axes)) if k not in self.ranges]
        self.plan.check_size(math.prod(len(axes[k]) for k in lists) * len(spread))
        choices = itertools.product(
            *((np.arange(len(axes[k])) + 0.5) / len(axes[k]) for k in lists)
        )
        points = np.array([[*choice, *shares] for choice in choices for shares in spread])
        return points[:, np.argsort(lists + self.ranges)]

    def points_near_best(self, step: int) -> Matrix:
        """Around the best point so far of each of the three best combinations of the lists."""
        centres: dict[bytes, Floats] = {}
        for cell in self.ranking():
            centres.setdefault(
                np.delete(self.points[cell], self.ranges).tobytes(), self.points[cell]
            )
        spread, width = self._spread(step), (0.25 if len(self.ranges) == 1 else 0.45) ** step
        points = np.repeat(list(centres.values())[:3], len(spread), axis=0)
        points[:, self.ranges] += width * np.tile(spread - 0.5, (len(points) // len(spread), 1))
        return points.clip(0, 1)

    def _spread(self, step: int) -> Matrix:
        count = len(self.ranges)
        if count <= 2:
            shares = np.linspace(0, 1, 9 if count == 1 else 5)
            return np.array(list(itertools.product(shares, repeat=count)))
        from scipy.stats import qmc

        return qmc.Sobol(count, rng=step).random(32 if count < 5 else 64)

    def propose(self, points: Matrix) -> range:
        tried, new = set(map(repr, self.runner.cells)), []
        for point, cell in zip(
            points, self.plan.settings_at(points, self.runner.scenario), strict=True
        ):
            if repr(cell) not in tried:
                tried.add(repr(cell))
                new.append(cell)
                self.points.append(point)
        return self.runner.add_cells(new)

    def try_out(self, cells: range, activity: str) -> None:
        if not cells:
            return
        runs = self.runner.evaluate(cells, range(self.plan.replicates), activity)
        self.runs = pl.concat([self.runs, runs], how="diagonal_relaxed")
        if self.runs["error"].null_count() == 0:
            raise InputError(f"every run failed: {runs['error'][0]}")
        if np.isnan(self.values(self.runs, self.goal)).all():
            raise InputError(f"these runs have no {self.goal}; it needs a world or an outcome")
        for (cell,), rows in runs.group_by("cell"):
            self._ranks[cell] = self._rank(rows)

    def values(self, runs: pl.DataFrame, metric: str) -> Floats:
        """NaN where a run failed or lacks the figure."""
        column = metric_column(
            self.runs, metric, list(self.runner.scenario.listings[0].market.names)
        )
        whole = pl.concat([self.runs.clear(), runs], how="diagonal_relaxed")
        return whole.select(column.cast(pl.Float64)).to_series().to_numpy()

    def excess(self, runs: pl.DataFrame, caution: float = 0.0) -> float:
        return max(
            (limit.excess(self.values(runs, limit.key), caution) for limit in self.limits),
            default=0,
        )

    def _rank(self, runs: pl.DataFrame) -> tuple[int, float]:
        """Safely within the limits, then barely, then outside them, then diverged, then failed."""
        score = float(self.values(runs, self.score).mean()) * (-1 if self.plan.maximise else 1)
        if math.isnan(score):
            return 4, 0.0
        if _diverged(runs):
            return 3, float(runs["diverged"].sum())
        if (excess := self.excess(runs)) > 0:
            return 2, excess
        risk = self.excess(runs, CAUTION)
        return (1, risk) if risk > 0 else (0, score)

    def ranking(self) -> list[int]:
        return sorted(self._ranks, key=lambda cell: (self._ranks[cell], cell))

    def confirm(self) -> Study:
        """Each candidate meets seeds that no choice has been made on. A failure calls for more room."""
        candidates = [cell for cell in self.ranking() if self._ranks[cell][0] < 2]
        feasible, leader, each = sorted(candidates), self.ranking()[0], self.plan.replicates
        ties = self._ties(leader)
        candidates = list(dict.fromkeys([*sorted(ties, key=self._cost), *candidates]))
        cell = leader
        runs, fresh, confirmed = self.runs.filter(cell=cell), [], False
        while candidates and not confirmed and len(fresh) < CONFIRMATIONS:
            cell, first = candidates[0], each * (1 + 4 * len(fresh))
            runs = self.runner.evaluate([cell], range(first, first + 4 * each), "Confirming")
            fresh.append(runs)
            shortfall = self.excess(runs)
            confirmed = shortfall <= 0 and not runs["error"].count() and not _diverged(runs)
            room = self.excess(self.runs.filter(cell=cell)) - max(shortfall, 0)
            candidates = [
                k for k in candidates[1:] if self.excess(self.runs.filter(cell=k)) <= room
            ]
        scores = runs.select(
            "cell", pl.Series(self.score, self.values(runs, self.score), nan_to_null=True)
        )
        settings = self.runner.cells[cell]
        findings = {
            "best": plain(settings) if confirmed else None,
            "cell": cell,
            "fresh_runs": len(runs) if fresh else 0,
            "objective": means(scores, [self.score]).drop("cell").row(0, named=True),
            "limits": [self._standing(limit, runs) for limit in self.limits],
            "feasible": feasible,
            "narrowly": [k for k in feasible if self._ranks[k][0] == 1],
            "leader": leader,
            "ties": [tie for tie in ties if tie != cell] if cell in ties else [],
            "at_edge": [
                key for key, axis in self.plan.vary.items() if _at_edge(axis, settings[key])
            ],
        }
        if not (confirmed or self.limits or _diverged(runs)):
            errors = runs["error"].drop_nulls()
            raise InputError(
                f"runs fail even at {describe(settings)}: {errors[0] if len(errors) else 'no ' + self.goal}"
            )
        tables = {"runs": self.runs} | (
            {"confirmation": pl.concat(fresh, how="diagonal_relaxed")} if fresh else {}
        )
        return self.runner.finish(tables, findings=findings)

    def _standing(self, limit: Limit, runs: pl.DataFrame) -> dict[str, Any]:
        values = self.values(runs, limit.key)
        measured = limit.measure(values)
        return {
            "limit": str(limit),
            "figure": limit.figure,
            "key": limit.key,
            "value": limit.value,
            "measured": None if math.isnan(measured) else measured,
            "share_past": limit.share_past(values),
        }

    def _ties(self, leader: int) -> list[int]:
        """The leader, and the cells safely within the limits that it does not clearly beat."""
        if self._ranks[leader][0] > 0:
            return []
        score = pl.Series(self.score, self.values(self.runs, self.score), nan_to_null=True)
        gaps = paired_differences(
            self.runs.select("cell", "replicate", score), [self.score], leader
        )
        return [
            leader,
            *(k for k in gaps.filter(~pl.col("clear"))["cell"] if self._ranks[k][0] == 0),
        ]

    def _cost(self, cell: int) -> tuple[float, float]:
        """What it puts at risk, and then what it can be expected to cost."""
        runs = self.runs.filter(cell=cell)
        bound = np.nan_to_num(self.values(runs, "loss_bound").mean(), nan=math.inf)
        if self.runner.scenario.world:
            return float(f"{bound:.9g}"), -self.values(runs, "expected_profit").mean()
        return float(f"{bound:.9g}"), self.values(runs, "worst_case_loss").mean()


def _diverged(runs: pl.DataFrame) -> bool:
    return "diverged" in runs and runs["diverged"].any()  # Failed runs have no figures.


def _at_edge(axis: Any, value: Any) -> bool:
    return isinstance(axis, Range) and value != 0 and value in (axis.low, axis.high)
