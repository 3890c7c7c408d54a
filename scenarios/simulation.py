"""A run that can be stopped, looked at, traded in and continued."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NoReturn

import polars as pl

from ..agents import Belief, Controls, Me, Traders
from ..agents.traders.me import me_of
from ..analysis.results.recorder import Recorder
from ..analysis.results.result import Result
from ..market import InputError
from ..market.native import Floats
from .files import as_scenario, inputs_of
from .progress import progress_bar
from .rounds import Rounds
from .run_tables import result_of
from .scenario import Scenario
from .stage import Stage


def by_hand(env: Any, me: Me) -> Iterator[Any]:
    """The process of a trader whose orders come from outside, between steps."""
    yield from ()


class Simulation:
    """A scenario that has opened, and stands at time 0. In any steps it trades as `run` does.

    With `cash`, you join it as the trader `me`, who may have a `belief`. With `tape=False` the
    trades are not kept.

    >>> simulation = Simulation(Scenario(), cash=100)
    >>> simulation.run(until=30)
    >>> simulation.me.move_to([0.6, 0.4])
    True
    >>> round(simulation.finish().summary()["revenue"], 2)  # 100 ln(0.5 / 0.4)
    22.31
    """

    def __init__(
        self,
        scenario: Scenario | str | Path,
        *,
        cash: float | None = None,
        belief: Belief | dict[str, Any] | str | None = None,
        tape: bool | Path = True,
    ) -> None:
        source, scenario = scenario, as_scenario(scenario)
        self._inputs = [*inputs_of(source), *inputs_of(scenario)]
        if cash is None and belief is not None:
            raise InputError("a belief is for your own trader, who needs cash too")
        self._has_me = cash is not None
        self.scenario = _joined(scenario, cash, belief) if cash is not None else scenario
        """What is being run."""
        self._rounds = Rounds(Stage(self.scenario, holds_tape=tape is True), Recorder(tape))
        self._now, self._is_mid_step = 0.0, False
        self._result: Result | None = None
        self._me: tuple[int, Me] | None = None
        self._maker: tuple[int, dict[str, Controls]] | None = None

    def __reduce__(self) -> NoReturn:
        raise TypeError("a simulation cannot be copied; start another from the same scenario")

    def __repr__(self) -> str:
        return f"<Simulation at time {self.now:g} of {self.end:g}>"

    @property
    def now(self) -> float:
        """The time. With several rounds it counts on, and one ends as the next begins."""
        return self._now

    @property
    def round(self) -> int:
        """The present round, from 0."""
        return self._rounds.round.number

    @property
    def end(self) -> float:
        """When the last round closes."""
        return self.scenario.horizon * self.scenario.rounds

    @property
    def prices(self) -> Floats:
        """The maker's quote for each outcome."""
        return self.maker.prices

    @property
    def trades(self) -> pl.DataFrame:
        """The tape so far."""
        recorder = self._rounds.recorder
        if not recorder.keep:
            raise InputError("this simulation does not keep its tape")
        for market in self._rounds.round.markets:
            market.pager.flush()
        return recorder.tape().lazy().collect()

    @property
    def me(self) -> Me:
        """Your own trader in the present round, as a process sees it."""
        if not self._has_me:
            raise InputError("to trade, join with some cash: Simulation(scenario, cash=1000)")
        round_ = self._rounds.round
        if not self._me or self._me[0] != round_.number:
            self._me = round_.number, me_of(round_, round_.population.groups[-1], 0)
        return self._me[1]

    @property
    def maker(self) -> Controls:
        """The maker in the present round, as its process sees it."""
        if len(markets := self.markets) > 1:
            raise InputError(
                f"this scenario has {len(markets):,} markets; ask for one, as in "
                f"simulation.markets[{next(iter(markets))!r}].prices"
            )
        return next(iter(markets.values()))

    @property
    def markets(self) -> dict[str, Controls]:
        """The same for each of several markets, by name."""
        round_ = self._rounds.round
        if not self._maker or self._maker[0] != round_.number:
            self._maker = round_.number, Controls(round_, round_.markets[0], by_hand=True).markets
        return self._maker[1]

    def run(self, until: float | None = None) -> None:
        """Go on to the time `until`, or to the end. As in SimPy, what is due just then waits."""
        if until is not None and not until >= self._now:
            raise InputError(f"it is time {self._now:g}, so it cannot run until {until}")
        until = math.inf if until is None else float(until)
        with self._stepping():
            self._rounds.advance(until)
        self._now = min(until, self.end)

    def next_round(self) -> None:
        """Settle the present round, and stand at the open of the next, or at the end."""
        if not self._rounds.is_over:
            with self._stepping():
                self._rounds.next_round()
        self._now = self.end if self._rounds.is_over else self.round * self.scenario.horizon

    def finish(self) -> Result:
        """Run to the end, and return what `run` gives."""
        if not self._result:
            with self._stepping(), progress_bar("Running", self.end) as progress:
                self._rounds.advance(math.inf, progress)
            self._now, self._result = self.end, result_of(self._rounds)
            self._result.inputs = self._inputs
            if self._has_me or any(line.maker.was_steered for line in self._rounds.series):
                self._result.info["by_hand"] = True
        return self._result

    @contextmanager
    def _stepping(self) -> Iterator[None]:
        """An error or Ctrl-C may leave an event half handled, so nothing may follow one."""
        if self._is_mid_step:
            raise InputError("this simulation was stopped in mid-step; start another")
        self._is_mid_step = True
        yield
        self._is_mid_step = False


def _joined(scenario: Scenario, cash: float, belief: Any) -> Scenario:
    """The scenario with one more group. It comes last, so that nobody's number or draws change."""
    group = {"name": "me", "cash": cash, "process": by_hand}
    if belief is not None:
        group["belief"] = belief
    given = {key: getattr(scenario, key) for key in scenario.model_fields_set}
    return Scenario.from_dict(given | {"traders": [*scenario.traders, Traders.from_dict(group)]})
