"""The commands that put one flow through a maker."""

from typing import Annotated, Any

from typer import Argument, Option

from .options import (
    Json,
    Out,
    Overwrite,
    Plugins,
    Seed,
    Settings,
    Source,
    changes_from,
    command_line,
    deliver,
    setting_from,
)


def run(
    source: Source,
    row: Annotated[
        int | None, Option(help="Repeat this run of the study saved in SCENARIO.")
    ] = None,
    tape: Annotated[bool, Option(help="Whether --out keeps every trade.")] = True,
    settings: Settings = None,
    seed: Seed = None,
    plugins: Plugins = None,
    as_json: Json = False,
    out: Out = None,
    overwrite: Overwrite = False,
) -> None:
    """Run one scenario."""

    def work() -> Any:
        from .. import change, load, running

        if row is None:
            scenario = load(source)
        else:
            from ..studies.sweeping import scenario_of

            scenario = scenario_of(source, row)
        scenario, keep = change(scenario, changes_from(settings, seed)), tape and out is not None
        return running.run(
            scenario, tape=keep, out=out, overwrite=overwrite, command=command_line()
        )

    deliver(work, plugins, as_json, out, overwrite, saves_itself=True)


def reproduce(
    seed: Seed = None, as_json: Json = False, out: Out = None, overwrite: Overwrite = False
) -> None:
    """Run both papers' experiments, and compare with what they print."""

    def work() -> Any:
        from .. import reproducing

        return reproducing.reproduce(1 if seed is None else seed)

    deliver(work, None, as_json, out, overwrite)


def stress(
    source: Annotated[
        str | None, Argument(metavar="[SCENARIO]", help="Attack this scenario's maker and market.")
    ] = None,
    maker: Annotated[str | None, Option(metavar="KIND", help="The maker to attack.")] = None,
    trades: Annotated[int, Option(help="The most trades that the flow may have.")] = 1000,
    max_size: Annotated[float, Option(help="The most shares of an outcome per trade.")] = 1.0,
    seconds: Annotated[float, Option(help="Cut the numerical search short after this.")] = 5.0,
    settings: Settings = None,
    seed: Seed = None,
    plugins: Plugins = None,
    as_json: Json = False,
    out: Out = None,
    overwrite: Overwrite = False,
) -> None:
    """Search for the flow that hurts a maker most."""

    def work() -> Any:
        from .. import change, stressing

        setting = setting_from(source, settings, maker)
        setting = setting if seed is None else change(setting, {"seed": seed})
        limits = {"trades": trades, "max_size": max_size, "seconds": seconds}
        return stressing.stress(setting.maker, setting.market, seed=setting.seed, **limits)

    deliver(work, plugins, as_json, out, overwrite)
