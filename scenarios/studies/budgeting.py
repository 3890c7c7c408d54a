"""Tuning with a budget: a liquidity for each entry, with the loss bounds adding up to no more.

A run gives every market's own result, so one ladder of depths gives every entry's curve, and the
number of runs does not grow with the number of entries.
"""

import math
from collections.abc import Iterable, Mapping

import numpy as np
import polars as pl

from ...analysis import Study
from ...analysis.figures.by_market import ADDITIVE
from ...analysis.figures.uncertainty import means, paired_differences
from ...analysis.formatting import rounded
from ...market.native import Floats, Matrix
from ...market.parts import InputError
from ..scenario import Scenario
from .allocating import allocate
from .entries import SHALLOWEST, Entry, entries_of
from .market_rows import unpack
from .plans import Tune
from .runner import Options, Runner

LADDER = range(-5, 3)
"""The even split is first tried at 2 to these powers."""
LOWEST_RUNG = -25
LEAST_LEAD = 0.02
"""A lower rung is worth trying if the lowest leads by more than this share of the curve's span."""
REFINEMENTS = 2
NEARBY = np.linspace(-1, 1, 5)
"""A refinement tries each liquidity at 2 to these powers."""
FEWEST_REPLICATES = 30
EVEN, GIVEN, SHARED = "the even split", "as given", "shared out"


def share_budget(scenario: Scenario, plan: Tune, options: Options) -> Study:
    if "replicates" not in plan.model_fields_set:  # A run of many markets is many draws.
        enough = max(plan.replicates // len(scenario.listings), FEWEST_REPLICATES)
        plan = plan.model_copy(update={"replicates": enough})
    search = _Sharing(Runner(scenario, plan, options), plan)
    given = np.array([entry.size for entry in search.entries])
    rivals = {EVEN: search.cell_of(search.even, EVEN), GIVEN: search.cell_of(given, GIVEN)}
    with search.runner:
        depths = search.climb_ladder()
        for step in range(REFINEMENTS):
            depths = search.refine(depths, step)
        return search.confirm(search.best_near(depths), rivals)


class _Sharing:
    """`depths` have each entry's size: its liquidity, or its budget. A matrix has a row for each."""

    def __init__(self, runner: Runner, plan: Tune) -> None:
        scenario = runner.scenario
        self.runner, self.plan, self.entries = runner, plan, entries_of(scenario)
        self.budget = _checked_budget(scenario, plan, self.entries)
        self.goal, self.score = plan.goal(scenario), plan.score(scenario)
        if self.score not in ADDITIVE:
            raise InputError(
                f"a budget cannot be shared out for {self.goal}; choose one of {', '.join(ADDITIVE)}"
            )
        self.sign = -1 if plan.maximise else 1
        self.even = _even_split(self.entries, self.budget)
        self.names: list[str] = []
        self.ladder: list[int] = []
        self._cells: dict[tuple[float, ...], int] = {}
        self._runs: dict[int, pl.DataFrame] = {}

    def cell_of(self, depths: Floats, name: str) -> int:
        values = tuple(depths.tolist())
        if values not in self._cells:
            keys = (f"{entry.key}.{entry.sized_by}" for entry in self.entries)
            self._cells[values] = self.runner.add_cells([dict(zip(keys, values, strict=True))])[0]
            self.names.append(name)
        return self._cells[values]

    def climb_ladder(self) -> Floats:
        """The best rung for each. It goes lower while the lowest is best, as with a lavish budget."""
        powers = LADDER
        while True:
            rungs = _tidy(np.outer(self.even, 2.0 ** np.array(powers)))
            self.ladder = list(map(self.cell_of, rungs.T, (f"{EVEN} × {2**k:.3g}" for k in powers)))
            losses = self._losses(self.ladder, "Searching")
            lead = losses[:, 1:].min(axis=1) - losses[:, 0]
            if (lead <= LEAST_LEAD * np.ptp(losses, axis=1)).all() or powers.start <= LOWEST_RUNG:
                return self._allocate(rungs, losses)
            powers = range(powers.start - 4, powers.stop)

    def refine(self, depths: Floats, step: int) -> Floats:
        """Measure each curve again among the others' new depths, as they compete for cash.

        Entries take their turns at being deep, so that the rest stay about as they are in total.
        """
        count, width = len(depths), len(NEARBY)
        turns = (np.arange(width) + np.arange(count)[:, None] * (step + 1)) % width
        names = [f"refinement {step + 1}.{k + 1}" for k in range(width)]
        cells = list(map(self.cell_of, _tidy(depths[:, None] * 2 ** NEARBY[turns]).T, names))
        losses = self._losses(cells, "Refining")
        ordered = np.take_along_axis(losses, turns.argsort(axis=1), axis=1)
        # A parabola smooths the noise. Measured from its first point, a flat curve stays flat.
        parabolas = np.polyfit(NEARBY, (ordered - ordered[:, :1]).T, 2)
        fine = np.linspace(-1, 1, 81)
        return self._allocate(_tidy(np.outer(depths, 2**fine)), (np.vander(fine, 3) @ parabolas).T)

    def best_near(self, depths: Floats) -> int:
        """The best of all cells within the budget, as whole runs judge them.

        No market's own curve shows the cash that it takes from the others, so less is tried too.
        """
        for factor in (1, 0.8, 0.6):
            self.cell_of(_tidy(depths * factor), SHARED if factor == 1 else f"{SHARED} × {factor}")
        self._try_out(self._cells.values(), "Refining")
        bounds = self._bounds()
        return min(
            (cell for cell, bound in bounds.items() if bound <= self.budget),
            key=lambda k: (self.sign * self._runs[k][self.score].to_numpy().mean(), bounds[k]),
        )

    def confirm(self, leader: int, rivals: Mapping[str, int]) -> Study:
        """Meet the rivals on fresh seeds, and give way to one within the budget that clearly wins."""
        each, bounds = self.plan.replicates, self._bounds()
        cells = list(dict.fromkeys([leader, *rivals.values()]))
        fresh = self._evaluate(cells, range(each, 5 * each), "Confirming")
        gaps = paired_differences(fresh, [self.score], leader, tries=len(rivals))
        better = gaps.filter("clear", self.sign * pl.col("mean") < 0)
        winners = better.sort(self.sign * pl.col("mean"))["cell"]
        cell = next((k for k in winners if bounds[k] <= self.budget), leader)
        findings = {
            "best": self.runner.cells[cell],
            "cell": cell,
            "leader": leader,
            "budget": self.budget,
            "ladder": self.ladder,
            "rivals": dict(rivals),
            "fresh_runs": 4 * each,
            "objective": means(fresh.filter(cell=cell), [self.score]).drop("cell").to_dicts()[0],
        }
        runs = pl.concat(self._runs.values(), how="diagonal_relaxed").sort("run")
        tables = {"runs": runs, "confirmation": fresh}
        return self.runner.finish(tables, self.names, findings=findings)

    def _bounds(self) -> dict[int, float]:
        return {
            cell: sum(map(Entry.bound, self.entries, depths))
            for depths, cell in self._cells.items()
        }

    def _allocate(self, choices: Matrix, losses: Matrix) -> Floats:
        costs = [list(map(e.bound, row)) for e, row in zip(self.entries, choices, strict=True)]
        # The margin is for rounding, as a run adds the bounds up in another order.
        chosen = allocate(np.array(costs), losses, self.budget * (1 - 1e-9))
        return choices[np.arange(len(choices)), chosen]

    def _losses(self, cells: list[int], activity: str) -> Matrix:
        """What each entry adds to the goal, where lower is better, in each cell."""
        self._try_out(cells, activity)
        by_entry = (
            unpack(self._runs[cell]).group_by("entry", maintain_order=True).agg(pl.sum(self.score))
            for cell in cells
        )
        totals = np.column_stack([table[self.score] for table in by_entry])
        return self.sign * totals / self.plan.replicates

    def _try_out(self, cells: Iterable[int], activity: str) -> None:
        if new := [cell for cell in dict.fromkeys(cells) if cell not in self._runs]:
            runs = self._evaluate(new, range(self.plan.replicates), activity)
            self._runs |= {cell: runs.filter(cell=cell) for cell in new}

    def _evaluate(self, cells: list[int], repeats: range, activity: str) -> pl.DataFrame:
        runs = self.runner.evaluate(cells, repeats, activity)
        # A gap in one curve would tilt the whole allocation.
        for cell, cause in runs.drop_nulls("error")["cell", "error"].rows():
            raise InputError(f"a run failed at {self.names[cell]}: {cause}")
        if self.score not in runs or runs[self.score].has_nulls():
            raise InputError(f"these runs have no {self.goal}; it needs a world or an outcome")
        return runs


def _checked_budget(scenario: Scenario, plan: Tune, entries: list[Entry]) -> float:
    if scenario.budget is None:
        raise InputError(
            "there is nothing to tune; give a budget to share out, or vary a key, as in "
            "maker.liquidity=10..1000:log"
        )
    if plan.limits:
        raise InputError(
            "the budget is the only limit when it is shared out; for others, vary keys"
        )
    if scenario.auction:
        raise InputError("an auction has no maker to spend a budget; set auction=false")
    if scenario.carry.learner and scenario.rounds > 1:
        raise InputError("with carry.learner the maker has no loss bound to hold to a budget")
    for entry in entries:
        if entry.maker.needs_a_clock or math.isinf(entry.bound(entry.size)):
            where = f" of “{entry.name}”" if scenario.markets else ""
            why = "changes in mid-market" if entry.maker.needs_a_clock else "has no loss bound"
            raise InputError(
                f"the {entry.maker.kind} maker{where} {why}, so no liquidity holds it to a budget"
            )
    return scenario.budget


def _even_split(entries: list[Entry], budget: float) -> Floats:
    """Each market gets as much, after what its maker risks at any depth, as a hedged one does."""
    fixed = [entry.bound(SHALLOWEST) for entry in entries]
    if sum(fixed) >= budget:
        raise InputError(
            f"a budget of {rounded(budget)} is too small: at any liquidity these makers can lose "
            f"{rounded(sum(fixed))}"
        )
    share = (budget - sum(fixed)) / sum(entry.openings for entry in entries)
    bounds = [least + share * entry.openings for least, entry in zip(fixed, entries, strict=True)]
    return _tidy(np.array(list(map(Entry.size_within, entries, bounds))))


def _tidy(depths: np.ndarray) -> np.ndarray:
    """Three digits, for a person to type. Rounding down keeps within the budget."""
    unit = 10.0 ** (np.floor(np.log10(depths)) - 2)
    floored = np.floor(depths / unit + 1e-9) * unit
    return np.vectorize(lambda depth: float(f"{depth:.3g}"))(floored)
