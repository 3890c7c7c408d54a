"""Sweeps and comparisons."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Literal, Unpack

from ...analysis import Study
from ...market import Maker
from ...market.makers import Choice, as_maker, by_name
from ..files import as_scenario
from ..scenario import Scenario
from .plans import Compare, Settings, Sweep
from .runner import Options, Runner, reading


def sweep(
    scenario: Scenario | str | Path,
    vary: Mapping[str, Any] | None = None,
    *,
    replicates: int = 20,
    design: Literal["grid", "lhs", "sobol"] = "grid",
    points: int | None = None,
    sensitivity: bool = False,
    metric: str | Sequence[str] = (),
    tapes: bool = False,
    **options: Unpack[Options],
) -> Study:
    """Run `scenario` at each setting of the dotted keys in `vary`, `replicates` times."""
    sampling = {"design": design, "points": points, "sensitivity": sensitivity}
    plan = {"vary": vary or {}, "replicates": replicates, "metric": metric, "tapes": tapes}
    return carry_out(
        as_scenario(scenario), Sweep.from_dict(plan | sampling), reading(scenario, options)
    )


def compare(
    scenario: Scenario | str | Path,
    variants: Sequence[Choice] | Mapping[str, Maker | Settings],
    *,
    replicates: int = 200,
    metric: str | Sequence[str] = (),
    **options: Unpack[Options],
) -> Study:
    """Put a list of makers, or named changes by dotted key, before the same crowd and news.

    The first is the baseline. A maker that sets no liquidity or fee takes the scenario's.
    """
    scenario, options = as_scenario(scenario), reading(scenario, options)
    if isinstance(variants, Mapping):
        named = {
            name: {"maker": as_maker(v, scenario.maker)} if isinstance(v, Maker) else v
            for name, v in variants.items()
        }
    else:
        named = {
            name: {"maker": maker} for name, maker in by_name(variants, scenario.maker).items()
        }
    plan = {"variants": named, "replicates": replicates, "metric": metric}
    return carry_out(scenario, Compare.from_dict(plan), options)


def carry_out(scenario: Scenario, plan: Sweep | Compare, options: Options) -> Study:
    runner = Runner(scenario, plan, options)
    cells = runner.add_cells(plan.cells(scenario))
    with runner:
        runs = runner.evaluate(cells, range(plan.replicates))
        return runner.finish({"runs": runs}, list(getattr(plan, "variants", ())))
