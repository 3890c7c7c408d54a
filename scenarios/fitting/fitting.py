"""From a log to a scenario whose crowd trades like the real one."""

import tomllib
from collections.abc import Mapping, Sequence
from typing import Any, Unpack

import numpy as np
import polars as pl

from ...analysis import Fit
from ...analysis.figures.likeness import SHOWN
from ...analysis.formatting import label
from ...analysis.results.fit import WHAT_IF
from ...market import InputError, Maker
from ...market.makers.matching import Choice
from ..lineups import settings_of
from ..logs import Log, read_log
from ..replaying import Mode, Prior
from ..scenario import Scenario
from ..settings import change
from ..studies.cells import describe
from ..studies.identity import Identity
from ..studies.plans import Settings
from ..studies.runner import Options, check_options
from .evidence import Evidence, gather
from .family import COMMON, KNOBS, Family
from .search import CROWDS, Moments, search
from .trials import Trials, open_trials
from .writing import groups_of, scenario_text

SIMULATIONS = 10_000
LEAST_SIMULATIONS, MAX_SIMULATIONS = 500, 200_000
POINTS = 2000
"""The most crowds that the search tries. Further simulations go into more markets of each."""
MAX_CELLS = 24
DEPTHS = (0.5, 2, 4)
_BUSY = 3000  # Trades × outcomes, at which trading takes about as long as setting a market up.


def fit(
    log: Any,
    maker: Choice = "lmsr",
    *,
    mode: Mode | None = None,
    budget: float | None = None,
    total_budget: float | None = None,
    prior: Prior = None,
    vary: Mapping[str, Any] | None = None,
    points: int | None = None,
    seed: int = 1,
    simulations: int | None = None,
    **options: Unpack[Options],
) -> Fit:
    """Fit a crowd to a log, or a file, that `maker` made. The result's `scenario` is one such market.

    The log is replayed as by `replay`, whose keywords these are. One market in five, chosen by
    `seed`, is kept out to judge the fit by. The search simulates about `simulations` markets: left
    out, 10,000, or fewer if they are busy. The report then tries each setting of the maker in `vary`;
    left out, half, twice and four times the depth. `options` are those of a study.

    >>> fit(Log.of_bundles(["yes", "no"], np.eye(2)))  # doctest: +ELLIPSIS
    Traceback (most recent call last):
    oddsmith.market.parts.InputError: this log is too small to fit: it has 2 trades in 1 market, ...
    """
    _check(maker, seed, simulations, options)
    log = log if isinstance(log, Log) else read_log(log)
    how = {"mode": mode, "budget": budget, "total_budget": total_budget, "prior": prior}
    evidence = gather(log, maker, seed, **how)
    family, cells = Family(evidence, seed), _cells(evidence.maker, vary, points)
    middle = family.scenario(np.zeros(len(KNOBS)))
    for cell in cells:  # So that a bad value is not found at the end.
        change(middle, cell)
    work = 1 + evidence.mean("trades") * len(evidence.outcomes) / _BUSY
    simulations = simulations or int(round(SIMULATIONS / max(work / 1.5, 1), -2))
    each = max(simulations // 250, 8)
    identity = Identity(middle, cells, simulations, evidence.markets.write_csv())
    options["inputs"] = [*options.get("inputs", ()), *log.inputs]
    total = simulations + len(cells) * CROWDS * each
    with open_trials(identity, total, max(int(120 / work), 1), options) as trials:
        crowds = _search(trials, family, simulations)
        simulated = _try_out(trials, [family.scenario(own) for own in crowds], cells, each)
        tables = [family.tables(own) for own in crowds]
        text = scenario_text(tables, len(evidence.fitted), family.habits.time_unit)
        info = _info(evidence, cells) | {"scenario_text": text, "groups": groups_of(tables)}
        info |= {"seed": seed, "simulations": simulations, "reused": trials.reused}
        info |= {"notes": log.account.get("notes", [])}
        info |= {key: value for key, value in options.items() if key == "command"}
        real = evidence.markets.select("name", "kept_out", _columns(SHOWN)).fill_nan(None)
        result = Fit(info, {"real": real, "simulated": simulated})
        result.scenario, result.inputs = (
            Scenario.from_dict(tomllib.loads(text)),
            [*options["inputs"]],
        )
        if out := options.get("out"):
            result.save(out, overwrite=True)  # The journal has seen that this is in order.
    return result


def _check(maker: Any, seed: int, simulations: int | None, options: Options) -> None:
    check_options(options)
    if isinstance(maker, list | tuple):
        raise InputError(
            "a fit takes one maker, the one that the log had; compare others on the fitted scenario"
        )
    if simulations is not None and not LEAST_SIMULATIONS <= simulations <= MAX_SIMULATIONS:
        raise InputError(
            f"simulations must be from {LEAST_SIMULATIONS} to {MAX_SIMULATIONS:,}, not {simulations}"
        )
    Scenario.from_dict({"seed": seed})


def _cells(maker: Maker, vary: Mapping[str, Any] | None, points: int | None) -> list[Settings]:
    """The settings to try, after the log's own."""
    size = getattr(maker, maker.sized_by)
    if not vary and points is None and isinstance(size, float):
        return [{}, *({f"maker.{maker.sized_by}": factor * size} for factor in DEPTHS)]
    cells = [cell for cell in settings_of(vary or {}, points, [maker], maker) if cell]
    if len(cells) > MAX_CELLS:
        raise InputError(
            f"a fit tries {MAX_CELLS} settings at most, not {len(cells):,}; sweep the fitted scenario"
        )
    return [{}, *cells]


def _search(trials: Trials, family: Family, simulations: int) -> np.ndarray:
    random = np.random.default_rng([family.seed, 1])
    handful = max(round(simulations / POINTS), 3)
    moments = Moments(family.evidence.fitted, handful, random)

    def simulate(points: np.ndarray) -> pl.DataFrame:
        distinct, places = np.unique(points, axis=0, return_inverse=True)
        scenarios = [family.scenario(knobs) for knobs in distinct]  # Each is set up once.
        return trials.run([scenarios[place] for place in places.ravel()], handful)

    return search(simulate, moments, COMMON, simulations // handful, random)


def _try_out(
    trials: Trials, crowds: Sequence[Scenario], cells: Sequence[Settings], each: int
) -> pl.DataFrame:
    """`each` fresh markets of every crowd in every cell."""
    scenarios = [change(crowd, cell) for cell in cells for crowd in crowds]
    markets, row = trials.run(scenarios, each, period=len(crowds)), pl.int_range(pl.len()) // each
    figures = markets.select(_columns({*SHOWN, *WHAT_IF})).fill_nan(None)
    return figures.select(
        (row // len(crowds)).alias("cell"), (row % len(crowds)).alias("crowd"), pl.all()
    )


def _columns(names: Any) -> pl.Expr:
    return pl.selectors.by_name(*sorted(names), require_all=False).as_expr()


def _info(evidence: Evidence, cells: Sequence[Settings]) -> dict[str, Any]:
    maker = evidence.maker
    key = maker.sized_by if getattr(maker, maker.sized_by) else "liquidity"
    size = f"{key}={label(getattr(maker, key))}"
    others = [
        describe({k.removeprefix("maker."): v for k, v in cell.items()}) for cell in cells[1:]
    ]
    return {
        "kind": "fit",
        "outcomes": evidence.outcomes,
        "maker_label": f"{maker.label()} with {size}",
        "cells": [size, *others],
        "crowds": CROWDS,
        "warnings": evidence.warnings,
    }
