"""Running a scenario, and laying out what happened as tables."""

from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import polars as pl

from ..agents.exchange import REASONS
from ..agents.traders.population import Group
from ..analysis.results.folders import staged
from ..analysis.results.recorder import Recorder, weights_table
from ..analysis.results.result import Result
from .files import as_scenario, inputs_of, question_of
from .progress import progress_bar
from .scenario import Scenario
from .simulation import Simulation


def run(
    scenario: Scenario | str | Path,
    *,
    tape: bool = True,
    out: str | Path | None = None,
    overwrite: bool = False,
    command: str | None = None,
    inputs: Sequence[Path] = (),
    review: Callable[[Result], None] | None = None,
) -> Result:
    """Run a scenario, or the one that `load` finds by this name.

    With `tape=False` the summary is the same, and memory stays flat. So it does with `out`, a
    folder to save the result in, as the tape is streamed there. `command` goes in the report.
    Saving never replaces the scenario's files, nor any other `inputs`. `review` sees the result
    before it is saved.
    """
    source, scenario = scenario, as_scenario(scenario)
    inputs = [*inputs, *inputs_of(source), *inputs_of(scenario)]
    if out is None:
        result = _run(scenario, tape, review)
        result.inputs = inputs
        return result
    with staged(Path(out), overwrite, inputs) as stage:
        spool = stage.with_name("spool")
        spool.mkdir()
        result = _run(scenario, tape and spool, review)
        result.info |= {"command": command} if command else {}
        result.write(stage)
    return Result.load(out)


def _run(scenario: Scenario, tape: bool | Path, review: Callable[[Result], None] | None) -> Result:
    simulation, recorder = Simulation(scenario), Recorder(tape)
    if tape is True:
        simulation.check_tape_fits()
    with progress_bar("Running", scenario.horizon * scenario.rounds) as progress:
        simulation.play(recorder, progress)
    tables = recorder.tables(simulation.facts)
    tables |= _trader_tables(simulation) | _network_tables(simulation) | _round_tables(simulation)
    if securities := simulation.securities:
        tables["securities"] = pl.DataFrame(
            {"security": securities.names, "payoffs": securities.payoffs.T}
        )
    info = {"kind": "run", "outcomes": list(scenario.market.names), "scenario": scenario.to_dict()}
    if question := question_of(scenario):
        info["question"] = question
    result = Result(info, tables | weights_table(simulation.books))
    if review:
        review(result)
    return result


def _trader_tables(simulation: Simulation) -> dict[str, pl.DataFrame]:
    population, outcomes = simulation.population, len(simulation.prior)
    groups = pl.Series("group", [group.spec.name for group in population.groups], pl.String)
    vector = pl.Array(pl.Float64, outcomes)
    shares = population.column("shares") if simulation.shares is None else simulation.shares
    traders = {
        "trader": np.arange(population.count),
        "group": groups.gather(population.column("group").astype(int)),
        "trades": population.column("trades").astype(int),
        "opening_cash": population.join(lambda group: group.opening_cash),
        "cash": population.column("cash"),
        "profit": pl.Series(
            simulation.profits + (0 if simulation.resolves else np.nan), nan_to_null=True
        ),
        "expected_profit": pl.Series(
            simulation.expected_profits + (0 if simulation.scenario.world else np.nan),
            nan_to_null=True,
        ),
        "shares": pl.Series(shares.reshape(-1, outcomes), dtype=vector),
        "belief": pl.Series(population.column("belief").reshape(-1, outcomes), dtype=vector),
        "centrality": pl.Series(population.join(_centrality), nan_to_null=True),
    }
    group, reason = np.nonzero(simulation.refusals)
    refusals = {
        "group": groups.gather(group),
        "reason": pl.Series(REASONS).gather(reason),
        "orders": simulation.refusals[group, reason].astype(int),
    }
    return {"traders": pl.DataFrame(traders), "refusals": pl.DataFrame(refusals)}


def _centrality(group: Group) -> np.ndarray:
    """The share of the rest of the group who listen to each trader."""
    network, count = group.setup.network, group.spec.count
    if network is None:
        return np.full(count, np.nan)
    listeners = np.bincount(network.indices, minlength=count) - (network.diagonal() > 0)
    return listeners / max(count - 1, 1)


def _network_tables(simulation: Simulation) -> dict[str, pl.DataFrame]:
    edges = []
    for group in simulation.population.groups:
        if group.setup.network is not None:
            pairs = group.setup.network.tocoo()
            listener, speaker = (group.first + ends.astype(int) for ends in pairs.coords)
            edges.append(
                pl.DataFrame({"listener": listener, "speaker": speaker, "weight": pairs.data})
            )
    return {"edges": pl.concat(edges)} if edges else {}


def _round_tables(simulation: Simulation) -> dict[str, pl.DataFrame]:
    rounds, names = simulation.rounds, [group.spec.name for group in simulation.population.groups]
    if not rounds:
        return {}
    tables = {
        "wealth": pl.DataFrame(
            {
                "market": np.arange(len(rounds), dtype=np.int32).repeat(len(names)),
                "group": pl.Series(names * len(rounds), dtype=pl.String),
                "wealth": np.concatenate([round_.wealth for round_ in rounds]),
            }
        )
    }
    if simulation.scenario.world:
        tables["polls"] = _stacked([score.polls for score in rounds])
        tables["news"] = _stacked([score.news for score in rounds])
    return tables


def _stacked(rounds: list[dict[str, np.ndarray]]) -> pl.DataFrame:
    """The rounds' columns as one table, with null for what is not known."""
    counts = [len(columns["time"]) for columns in rounds]
    table = {"market": pl.Series(np.repeat(np.arange(len(rounds), dtype=np.int32), counts))}
    for key in rounds[0]:
        values = np.concatenate([columns[key] for columns in rounds])
        unknown = np.isnan(values if values.ndim == 1 else values[:, 0])
        table[key] = pl.Series(values)
        if unknown.any():
            table[key] = pl.select(pl.when(pl.Series(~unknown)).then(table[key])).to_series()
    return pl.DataFrame(table)
