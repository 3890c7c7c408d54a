"""Sweeps and comparisons."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Literal, Unpack

from ...analysis import Study
from ...market import Maker, NoMaker
from ...market.makers.matching import Choice, Matching, as_maker, names_of, sets_liquidity
from ..files import as_scenario
from ..scenario import Scenario
from ..settings import change
from .entries import entries_of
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
    """Run `scenario` at each setting of the dotted keys in `vary`, `replicates` times.

    >>> study = sweep(Scenario(), {"maker.liquidity": [10, 100]}, replicates=1, workers=1)
    >>> study.runs["loss_bound"].round(2).to_list()  # An LMSR's is b ln 2.
    [6.93, 69.31]
    """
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

    The first is the baseline. A maker that sets no liquidity or fee takes the scenario's; on
    another curve, it takes the liquidity that gives the same loss bound.

    >>> study = compare(Scenario(), ["lmsr", "quadratic"], replicates=2, workers=1)
    >>> study.runs["loss_bound"].round(2).unique().to_list()
    [69.31]
    """
    scenario, options = as_scenario(scenario), reading(scenario, options)
    named = variants if isinstance(variants, Mapping) else by_name(variants, scenario)
    return compare_as_planned(
        scenario, {"variants": named, "replicates": replicates, "metric": metric}, options
    )


def compare_as_planned(scenario: Scenario, plan: dict[str, Any], options: Options) -> Study:
    """`plan` has the keys of `Compare`, and a variant may be a maker."""
    variants, matched = _at_equal_bound(plan["variants"], scenario)
    return carry_out(
        scenario, Compare.from_dict(plan | {"variants": variants}), options, matched=matched
    )


def by_name(choices: Sequence[Choice], scenario: Scenario) -> dict[str, Any]:
    """The makers as they were chosen, by name. The scenario's own kind is its own maker."""
    makers = [_as_maker(choice, scenario.maker) for choice in choices]
    return {
        name: maker if maker is scenario.maker else Maker.from_dict(choice)
        for name, choice, maker in zip(names_of(choices, makers), choices, makers, strict=True)
    }


def _as_maker(choice: Choice, usual: Maker) -> Maker:
    """Where there is no maker, there is none to take over the usual one's fee or its process."""
    own = None if choice == usual.kind else Maker.from_dict(choice)
    return own if isinstance(own, NoMaker) else as_maker(choice, usual)


def _at_equal_bound(
    variants: Mapping[str, Maker | Settings], scenario: Scenario
) -> tuple[dict[str, Settings], bool]:
    """Each variant's settings, with a matching liquidity where it changes the curve and gives none."""
    named = {
        name: {"maker": _as_maker(variant, scenario.maker)}
        if isinstance(variant, Maker)
        else variant
        for name, variant in variants.items()
    }
    changed = [{e.name: e for e in entries_of(change(scenario, s))} for s in named.values()]
    matched = False
    # Entries differ in their outcomes and makers, so each is matched by itself.
    for place, usual in enumerate(entries_of(scenario)):
        if not all(usual.name in entries for entries in changed):
            continue
        own = [entries[usual.name] for entries in changed]
        keys = {"maker", usual.key, f"markets.{place}.maker"}
        makers = [e.funded if e.maker == usual.maker else e.maker for e in own]
        free = [not _gives_liquidity(variant, keys) for variant in variants.values()]
        # The maker "none" has no bound to match, or to be matched to.
        free = [may and not isinstance(m, NoMaker) for may, m in zip(free, makers, strict=True)]
        real = (maker for maker in (usual.funded, *makers) if not isinstance(maker, NoMaker))
        reference = next(real, usual.funded)
        matching = Matching(makers, free, reference, usual.prior)
        matched |= matching.moves_any
        fair = matching.apply(makers, reference, usual.prior)
        for name, entry, was, maker in zip(variants, own, makers, fair, strict=True):
            if maker is not was:
                size = getattr(maker, maker.sized_by)
                named[name] = {**named[name], f"{entry.key}.{maker.sized_by}": size}
    return named, matched


def _gives_liquidity(variant: Maker | Settings, maker_keys: set[str]) -> bool:
    if isinstance(variant, Maker):
        return sets_liquidity(variant)
    return any(
        sets_liquidity(variant.get(key, "")) or f"{key}.liquidity" in variant for key in maker_keys
    )


def carry_out(scenario: Scenario, plan: Sweep | Compare, options: Options, **info: Any) -> Study:
    runner = Runner(scenario, plan, options)
    cells = runner.add_cells(plan.cells(scenario))
    with runner:
        runs = runner.evaluate(cells, range(plan.replicates))
        return runner.finish({"runs": runs}, list(getattr(plan, "variants", ())), **info)
