"""The commands that run many times."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Exit, Option

from .options import (
    Json,
    Makers,
    Out,
    Overwrite,
    Plugins,
    Seed,
    Settings,
    changes_from,
    command_line,
    deliver,
    makers_from,
)

Source = Annotated[
    str, Argument(metavar="SCENARIO", help="A scenario file, a bundled name or a study file.")
]
Vary = Annotated[
    list[str] | None,
    Option(metavar="KEY=VALUES", help="A dotted key with values 10,100 or a range 10..1000[:log]."),
]
Replicates = Annotated[int | None, Option(help="Runs of each setting.")]
Metric = Annotated[list[str] | None, Option(metavar="KEY", help="Summary keys to report first.")]
Workers = Annotated[int | None, Option(help="Processes to use. Left out, all cores.")]
Scheduler = Annotated[str | None, Option(metavar="ADDRESS", help="Run on this Dask cluster.")]


def sweep(
    source: Source,
    vary: Vary = None,
    replicates: Replicates = None,
    design: Annotated[str | None, Option(help="grid, lhs or sobol.")] = None,
    points: Annotated[int | None, Option(help="Points to sample, or values per range.")] = None,
    sensitivity: Annotated[bool, Option("--sensitivity", help="Estimate Sobol indices.")] = False,
    metric: Metric = None,
    tapes: Annotated[bool, Option("--tapes", help="Keep every run's tape too.")] = False,
    workers: Workers = None,
    scheduler: Scheduler = None,
    settings: Settings = None,
    seed: Seed = None,
    plugins: Plugins = None,
    as_json: Json = False,
    out: Out = None,
    overwrite: Overwrite = False,
) -> None:
    """Run a scenario at many settings, many times each."""

    def work(scenario: Any, plan: dict[str, Any], options: Any) -> Any:
        from ..studies import plans, sweeping

        plan |= _given(replicates=replicates, design=design, points=points, metric=metric)
        plan |= _given(sensitivity=sensitivity or None, tapes=tapes or None) | _axes(plan, vary)
        return sweeping.carry_out(scenario, plans.Sweep.from_dict(plan), options)

    _study(work, source, settings, seed, plugins, as_json, out, overwrite, workers, scheduler)


def compare(
    source: Source,
    makers: Makers = None,
    variants: Annotated[
        list[str] | None,
        Option(
            "--variant",
            metavar="NAME:KEY=VALUE",
            help="A change to compare; repeat NAME for more keys.",
        ),
    ] = None,
    vary: Annotated[
        list[str] | None, Option(metavar="KEY=VALUES", help="A variant per value.")
    ] = None,
    replicates: Replicates = None,
    metric: Metric = None,
    workers: Workers = None,
    scheduler: Scheduler = None,
    settings: Settings = None,
    seed: Seed = None,
    plugins: Plugins = None,
    as_json: Json = False,
    out: Out = None,
    overwrite: Overwrite = False,
) -> None:
    """Set makers or variants before the same crowd, news and outcome."""

    def work(scenario: Any, plan: dict[str, Any], options: Any) -> Any:
        from ...market.makers.matching import as_maker
        from ..settings import parse_settings
        from ..studies import plans, sweeping
        from ..studies.cells import describe

        chosen = sweeping.by_name([*plan.pop("makers", ()), *makers_from(makers)], scenario)
        named = chosen | plan.get("variants", {})
        if vary:
            cells = plans.Sweep.from_dict(_axes({}, vary)).cells(scenario)
            named |= {describe(cell): cell for cell in cells}
        if len(named) == 1 or (variants and not named):
            named = {scenario.maker.label() if chosen else "as given": {}} | named
        for text in variants or ():
            name, _, setting = (
                text.partition(":") if ":" in text.partition("=")[0] else (text, "", text)
            )
            earlier = named.get(name, {})
            if not isinstance(earlier, dict):
                earlier = {"maker": as_maker(earlier, scenario.maker)}
            named[name] = earlier | parse_settings([setting])
        plan |= _given(replicates=replicates, metric=metric, variants=named)
        return sweeping.compare_as_planned(scenario, plan, options)

    _study(work, source, settings, seed, plugins, as_json, out, overwrite, workers, scheduler)


def tune(
    source: Source,
    vary: Vary = None,
    budget: Annotated[
        float | None,
        Option(help="The most that all markets may lose. With no --vary, it is shared out."),
    ] = None,
    minimise: Annotated[
        str | None,
        Option("--minimise", "--minimize", metavar="KEY", help="Left out, the prices' error."),
    ] = None,
    maximise: Annotated[
        str | None, Option("--maximise", "--maximize", metavar="KEY", help="Such as profit.")
    ] = None,
    limits: Annotated[
        list[str] | None, Option("--limit", metavar="RULE", help='Such as "loss_bound<=500".')
    ] = None,
    replicates: Replicates = None,
    workers: Workers = None,
    scheduler: Scheduler = None,
    settings: Settings = None,
    seed: Seed = None,
    plugins: Plugins = None,
    as_json: Json = False,
    out: Out = None,
    overwrite: Overwrite = False,
) -> None:
    """Find the best liquidity, fee or maker within your limits, or share a budget out."""

    def work(scenario: Any, plan: dict[str, Any], options: Any) -> Any:
        from ..studies import plans, tuning

        if minimise or maximise:
            plan |= {"minimise": minimise, "maximise": maximise}
        plan |= _given(replicates=replicates, limits=limits) | _axes(plan, vary)
        return tuning.carry_out(scenario, plans.Tune.from_dict(plan), options, budget)

    _study(work, source, settings, seed, plugins, as_json, out, overwrite, workers, scheduler)


def _given(**options: Any) -> dict[str, Any]:
    return {key: value for key, value in options.items() if value is not None}


def _axes(plan: dict[str, Any], vary: list[str] | None) -> dict[str, Any]:
    from ...market import InputError
    from ..settings import parse_values, split_setting
    from ..studies import Range

    axes = {}
    for key, text in map(split_setting, vary or ()):
        if key in axes:
            raise InputError(f"--vary names {key} twice; list all its values at once")
        axes[key] = Range.parse(text) or parse_values(text)
    return {"vary": plan.get("vary", {}) | axes}


def _study(
    work: Callable[[Any, dict[str, Any], Any], Any],
    source: str,
    settings: list[str] | None,
    seed: int | None,
    plugins: list[Path] | None,
    as_json: bool,
    out: Path | None,
    overwrite: bool,
    workers: int | None,
    scheduler: str | None,
) -> None:
    def run() -> Any:
        from ..files import find, load
        from ..studies.files import read_study

        scenario, changes, plan = read_study(source)
        options = {"workers": workers, "scheduler": scheduler, "out": out, "overwrite": overwrite}
        options |= {"command": command_line(), "inputs": [find(source), find(scenario)]}
        return work(load(scenario, changes | changes_from(settings, seed)), plan, options)

    if len(deliver(run, plugins, as_json, out, overwrite, saves_itself=True).failures):
        raise Exit(1)
