"""Flows: orders that are fixed in advance, whatever the prices do."""

import math
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from ...market.makers.curve import Curve
from ...market.native import Floats, Matrix, compiled
from ...market.parts import InputError, Part, Positive
from ..world.state import WorldState
from .behaviour import Setup
from .schedules import Schedule
from .strategies import Strategy
from .trader import Trader

MAX_FLOW_NUMBERS = 100_000_000


class Flow(Part, family="flow"):
    """A sequence of bundles. Minus the bundles is a loss sequence for a learner."""

    def bundles(self, outcomes: int = 2, seed: Any = 0) -> Matrix:
        """A row for each trade."""
        raise NotImplementedError

    def script(self, setup: Setup) -> tuple[Floats, Matrix]:
        """When each bundle is ordered, as a share of the horizon, and the bundles."""
        bundles = self.bundles(len(setup.outcomes), setup.generator())
        return np.arange(1, len(bundles) + 1) / len(bundles), bundles


class _Generated(Flow):
    trades: Annotated[int, Field(ge=1)] = 100
    """How many trades there are. In a scenario they are spread evenly up to the close."""
    size: Positive = 1.0
    """The largest number of shares of one outcome in a trade."""

    def blank(self, outcomes: int) -> Matrix:
        if self.trades * outcomes > MAX_FLOW_NUMBERS:
            raise InputError(f"a flow is limited to {MAX_FLOW_NUMBERS:,} trades × outcomes")
        return np.zeros((self.trades, outcomes))


class Alternating(_Generated):
    """Dominant experts: equal periods, in each of which only the next outcome is bought."""

    periods: Annotated[int, Field(ge=1, le=10**9)] = 4
    """How many periods there are."""

    def bundles(self, outcomes: int = 2, seed: Any = 0) -> Matrix:
        flow, trades = self.blank(outcomes), np.arange(self.trades)
        flow[trades, trades * self.periods // self.trades % outcomes] = self.size
        return flow


class StrongLeaders(_Generated):
    """Low deviation with frequent strong leaders: long swings that never leave a tie.

    The outcome that is furthest behind is bought and the rest are sold, until it has led for
    about half a `period`. Then it is the next one's turn.
    """

    period: Annotated[int, Field(ge=2, le=10**9)] = 12
    """The typical number of trades between changes of leader."""

    def bundles(self, outcomes: int = 2, seed: Any = 0) -> Matrix:
        random, flow = np.random.default_rng(seed), self.blank(outcomes)
        # Leads move in steps of 2. Staggered starts keep any two outcomes 2/outcomes apart.
        lead = flow[0] = -2 * np.arange(outcomes) / outcomes + 1
        done = 1
        while done < self.trades:
            behind = int(lead.argmin())
            overshoot = max(1, round(self.period / 2 * random.uniform(0.7, 1.3)))
            steps = math.floor((lead.max() - lead[behind]) / 2) + overshoot
            swing = np.where(np.arange(outcomes) == behind, 1.0, -1.0)
            flow[done : done + steps] = swing
            lead, done = lead + steps * swing, done + steps
        # Jitter goes on the running total, where it cannot add up to close the gap.
        jitter = random.uniform(-0.1, 0.1, flow.shape) / outcomes
        return self.size * (flow + np.diff(jitter, axis=0, prepend=0)) / (1 + 0.2 / outcomes)


class OnCue(Schedule, abstract=True):
    """Wakes at each time of a script."""

    _shares_of_horizon: Floats
    _next: int

    @compiled
    def start(self, world: WorldState) -> None:
        self._next = 0

    @compiled
    def next_time(self, now: float, world: WorldState) -> float:
        self._next += 1
        if self._next > len(self._shares_of_horizon):
            return math.inf
        share = self._shares_of_horizon[self._next - 1]
        return world.opens + (world.horizon - world.opens) * share

    def wakeups(self, setup: Setup, span: Any, world: WorldState) -> Any:
        return len(self._shares_of_horizon)


class Recite(Strategy, abstract=True):
    """Orders each bundle of a script in turn."""

    _bundles: Matrix
    _next: int

    @compiled
    def start(self, trader: Trader, market: Curve) -> None:
        self._next = 0

    @compiled
    def act(self, trader: Trader, market: Curve, time: float) -> None:
        market.order(self._bundles[self._next])
        self._next += 1


def performers(flow: Flow, setup: Setup) -> tuple[Schedule, Strategy, float]:
    """The schedule and the strategy of a trader who plays `flow`, and cash that is sure to suffice.

    No maker charges over 1 for a share, and a markup can at most double that. This leaves room
    for a fee as large again.
    """
    schedule, strategy = OnCue.from_dict({}), Recite.from_dict({})
    schedule._shares_of_horizon, strategy._bundles = flow.script(setup)
    shares = np.ptp(strategy._bundles, axis=1).sum() * (len(setup.outcomes) - 1)
    return schedule, strategy, float(math.ceil(4 * shares))
