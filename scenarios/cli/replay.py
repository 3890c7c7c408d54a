"""The commands that take a real log."""

from typing import Annotated, Any

from typer import Option

from .log_options import LogOptions, takes_a_log
from .options import Details, Json, Out, Overwrite, Plugins, Seed, command_line, deliver
from .study import Scheduler, Workers, _given


@takes_a_log
def replay(
    log: LogOptions,
    seed: Seed = None,
    plugins: Plugins = None,
    details: Details = False,
    as_json: Json = False,
    out: Out = None,
    overwrite: Overwrite = False,
) -> None:
    """Put a real log through one maker or several, at one setting or many.

    Reads Manifold, Polymarket, Kalshi and PredictIt exports, and tables of bundles, trades or
    prices. Where a column's meaning is not certain, it asks. A replay draws nothing at random, so
    --seed changes nothing.
    """

    def work() -> Any:
        from .. import replaying

        return replaying.replay(**log.arguments())

    deliver(work, plugins, as_json, out, overwrite, inputs=log.inputs, details=details)


@takes_a_log
def fit(
    log: LogOptions,
    simulations: Annotated[
        int | None, Option(help="How many markets the search may simulate. Fewer is rougher.")
    ] = None,
    workers: Workers = None,
    scheduler: Scheduler = None,
    seed: Seed = None,
    plugins: Plugins = None,
    details: Details = False,
    as_json: Json = False,
    out: Out = None,
    overwrite: Overwrite = False,
) -> None:
    """Fit a crowd to a real log, and write a scenario to ask what-if of.

    It reads the log as replay does. --maker and --set describe the maker that the log had, with
    any fee; --vary names other settings of it for the report to try. --out gets scenario.toml.
    """

    def work() -> Any:
        from .. import fitting

        how = log.arguments() | _given(seed=seed, simulations=simulations)
        how |= {"workers": workers, "scheduler": scheduler, "out": out, "overwrite": overwrite}
        how.pop("usual", None)  # It comes with several makers, which a fit refuses.
        return fitting.fit(**how, command=command_line())

    deliver(work, plugins, as_json, out, overwrite, saves_itself=True, details=details)
