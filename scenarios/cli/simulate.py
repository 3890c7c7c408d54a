"""The commands that put one flow through a maker."""

from typing import Annotated, Any

from typer import Argument, Option

from .options import (
    Details,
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
    details: Details = False,
    as_json: Json = False,
    out: Out = None,
    overwrite: Overwrite = False,
) -> None:
    """Run one scenario."""

    def work() -> Any:
        from .. import change, load, running
        from ..files import SAME_QUESTION, find

        changes = changes_from(settings, seed)
        how: Any = {"tape": tape and out is not None, "out": out, "overwrite": overwrite}
        how |= {"command": command_line(), "inputs": [find(source)]}
        if changes.keys() - {*SAME_QUESTION, "description"}:
            how["review"] = lambda result: result.info.pop("question", None)
        if row is None:
            return running.run(load(source, changes), **how)
        from ..studies.repeating import rerun, scenario_of

        if changes:
            return running.run(change(scenario_of(source, row), changes), **how)
        return rerun(source, row, **how)

    deliver(work, plugins, as_json, out, overwrite, saves_itself=True, details=details)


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
    max_size: Annotated[
        float | None, Option(help="The most shares per trade. Left out, 5 times the liquidity.")
    ] = None,
    seconds: Annotated[float, Option(help="Cut the numerical search short after this.")] = 5.0,
    settings: Settings = None,
    seed: Seed = None,
    plugins: Plugins = None,
    details: Details = False,
    as_json: Json = False,
    out: Out = None,
    overwrite: Overwrite = False,
) -> None:
    """Search for a way to game a maker, and for the trades that hurt it most."""

    def work() -> Any:
        from .. import change, stressing

        setting = setting_from(source, settings, maker)
        setting = setting if seed is None else change(setting, {"seed": seed})
        limits = {"trades": trades, "max_size": max_size, "seconds": seconds}
        listing = setting.only_market("a stress test")
        return stressing.stress(listing.maker, listing.market, seed=setting.seed, **limits)

    from ..files import inputs_of

    deliver(
        work,
        plugins,
        as_json,
        out,
        overwrite,
        inputs=inputs_of(source) if source else (),
        details=details,
    )
