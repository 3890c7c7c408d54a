"""Running a scenario."""

from collections.abc import Callable
from typing import Any

import numpy as np
import polars as pl

from ..agents.behaviour import Cast
from ..agents.exchange import REASONS
from ..agents.population import Population
from ..agents.session import Session
from ..agents.world import draw_world
from ..analysis.result import Result, markets_table
from ..analysis.tally import Terms
from ..analysis.tapes import Recorder, Sink, weights_table
from ..market.parts import InputError, position
from .progress import progress_bar
from .scenario import Scenario

MAX_WAKEUPS = 1e10
MAX_TAPE_BYTES = 8e9


def run(scenario: Scenario, *, tape: bool = True) -> Result:
    """Run a scenario. With `tape=False` the summary is the same, and memory stays flat."""
    simulation, recorder = Simulation(scenario), Recorder(tape)
    size = simulation.wakeups * (32 + 16 * len(scenario.market.names))
    if tape is True and size > MAX_TAPE_BYTES:
        raise InputError(
            f"the tape would take about {size / 1e9:.0f} GB of memory, past the limit of "
            f"{MAX_TAPE_BYTES / 1e9:.0f} GB; run with tape=False"
        )
    with progress_bar("Running", scenario.horizon) as progress:
        simulation.play(recorder, progress)
    info = {"kind": "run", "outcomes": list(scenario.market.names), "scenario": scenario.to_dict()}
    tables = recorder.tables(markets_table(simulation.terms, **simulation.facts))
    return Result(info, tables | simulation.tables())


class Simulation:
    """A scenario's traders, maker and world, set up and ready to play once."""

    def __init__(self, scenario: Scenario) -> None:
        self.scenario, self.prior = scenario, scenario.market.opening
        stream, names = (scenario.seed, scenario.replicate), scenario.market.names
        self.world = draw_world(scenario.world, self.prior, scenario.horizon, stream)
        if scenario.market.outcome is not None:
            self.world.outcome = position(scenario.market.outcome, names)
        self.securities = scenario.market.traded
        self.population = Population(scenario.traders, Cast(stream, 0, names, self.securities))
        self.wakeups = sum(group.wakeups(self.world) for group in self.population.groups)
        if self.wakeups > MAX_WAKEUPS:
            raise InputError(
                f"the schedules make about {self.wakeups:.1e} wake-ups, past the limit of "
                f"{MAX_WAKEUPS:.0e}; shorten the horizon or slow them down"
            )
        self.terms: list[Terms] = []
        self.facts: dict[str, list[Any]] = {"refused": []}

    def play(self, sink: Sink, progress: Callable[[float], None] | None = None) -> None:
        maker, world = self.scenario.maker, self.world
        book = self.book = maker.book(self.prior)
        if self.securities:
            book.menu = self.securities.menu()
        outcome = world.outcome if world.outcome >= 0 else None
        bound = maker.loss_bound(self.prior)
        self.terms.append(Terms(self.prior, book.liquidity, bound, outcome, not book.logarithmic))
        sink.open(self.terms[-1])
        session = Session(book, world, self.population, self.wakeups, sink.add, progress)
        session.run(self.scenario.engine)
        self.refusals = session.exchange.refusals
        self.facts["refused"].append(int(self.refusals.sum()))
        self.shares = self.population.join(lambda group: group.rows["shares"])
        if outcome is not None:
            session.for_all(session.crowd.settle, False)

    def tables(self) -> dict[str, pl.DataFrame]:
        population, outcomes = self.population, len(self.prior)
        groups = pl.Series("group", [group.spec.name for group in population.groups], pl.String)
        vector = pl.Array(pl.Float64, outcomes)
        opening = population.join(lambda group: group.opening_cash)
        cash = population.join(lambda group: group.rows["cash"])
        dust = population.join(lambda group: group.rows["dust"])
        beliefs = population.join(lambda group: group.rows["belief"])
        traders = pl.DataFrame(
            {
                "trader": np.arange(population.count),
                "group": groups.gather(population.join(lambda g: g.rows["group"]).astype(int)),
                "trades": population.join(lambda group: group.rows["trades"]).astype(int),
                "opening_cash": opening,
                "cash": cash,
                "profit": cash - opening + dust,
                "shares": pl.Series(self.shares.reshape(-1, outcomes), dtype=vector),
                "belief": pl.Series(beliefs.reshape(-1, outcomes), dtype=vector),
            }
        )
        if self.terms[-1].outcome is None:
            traders = traders.with_columns(profit=pl.lit(None, pl.Float64))
        group, reason = np.nonzero(self.refusals)
        refusals = {
            "group": groups.gather(group),
            "reason": pl.Series(REASONS).gather(reason),
            "orders": self.refusals[group, reason].astype(int),
        }
        tables = {"traders": traders, "refusals": pl.DataFrame(refusals)}
        if self.securities:
            payoffs = self.securities.payoffs.T
            tables["securities"] = pl.DataFrame(
                {"security": self.securities.names, "payoffs": payoffs}
            )
        return tables | weights_table([self.book])
