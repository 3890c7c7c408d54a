"""Gymnasium environments, in which a learning agent trades or runs the maker.

An episode is one market in `steps` equal steps. Its only reward is the profit at settlement.
"""

from pathlib import Path
from typing import Any

import numpy as np

from ..agents import Belief
from ..agents.participant import Participant
from ..market import InputError
from ..market.makers.fees import Fee, as_fee
from .files import as_scenario
from .scenario import Scenario
from .settings import change
from .simulation import Simulation

try:
    import gymnasium
    from gymnasium.spaces import Box
except ImportError as error:
    raise ImportError('the environments need Gymnasium: pip install "oddsmith[gym]"') from error

MAX_STEPS = 1_000_000


class _MarketEnv(gymnasium.Env):
    """Actions and observations are float32 vectors whose entries lie within ±1."""

    def __init__(self, scenario: Scenario | str | Path, steps: int) -> None:
        self.scenario, self.steps = as_scenario(scenario), steps
        if not (isinstance(steps, int) and 1 <= steps <= MAX_STEPS):
            raise InputError(f"steps must be a whole number from 1 to {MAX_STEPS:,}, not {steps!r}")
        self._listing = listing = self.scenario.only_market("an environment")
        if (listing.opens, listing.closes) != (0, self.scenario.horizon):
            raise InputError("an episode runs from time 0 to the horizon; remove opens and closes")
        if self.scenario.rounds > 1:
            raise InputError("an episode is one market; set rounds to 1")
        if not self.scenario.resolves:
            raise InputError("the reward is a profit, so the scenario needs a world or an outcome")
        if self.scenario.auction:
            raise InputError("an auction has no maker to trade with or to run")
        self._step = steps

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[np.ndarray, dict[str, Any]]:
        """Open a new market. Its seed is drawn from the environment's, not the scenario's."""
        super().reset(seed=seed)
        scenario = change(self.scenario, {"seed": int(self.np_random.integers(2**63))})
        self.simulation, self._step = self._simulate(scenario), 0
        return self._observation(), {}

    def step(self, action: Any) -> tuple[np.ndarray, float, bool, bool, dict[str, Any]]:
        """Act now, then let the market run until the next step or to its settlement."""
        if self._step == self.steps:
            raise InputError("no episode is under way; call reset")
        action = np.asarray(action, float)
        if action.shape != self.action_space.shape or not np.isfinite(action).all():
            raise InputError(f"an action is finite, of shape {self.action_space.shape}: {action}")
        info = self._act(action.clip(-1, 1))
        self._step += 1
        if self._step < self.steps:
            self.simulation.run(until=self.scenario.horizon * self._step / self.steps)
            return self._observation(), 0.0, False, False, info
        self.simulation.run()
        outcome, profit = self._agent().settlement.value  # pyright: ignore[reportGeneralTypeIssues]
        return self._observation(), profit, True, False, info | {"outcome": outcome}

    def _observation(self) -> np.ndarray:
        parts = [[self._step / self.steps], self.simulation.prices, *self._own_state()]
        return np.concatenate(parts).clip(-1, 1).astype(np.float32)

    def _simulate(self, scenario: Scenario) -> Simulation:
        raise NotImplementedError

    def _agent(self) -> Participant:
        raise NotImplementedError

    def _act(self, action: np.ndarray) -> dict[str, Any]:
        raise NotImplementedError

    def _own_state(self) -> list[Any]:
        raise NotImplementedError


class TraderEnv(_MarketEnv):
    """The agent is a trader with `cash`, who orders `size` × action shares of each outcome.

    If the market has securities, the action is for each of those. It observes the share of the
    time gone, the prices, its wealth w in each outcome as (w − cash) / (w + cash), and its `belief`
    if it has one. An order that it cannot afford is refused, and `info["refusal"]` says so.
    """

    def __init__(
        self,
        scenario: Scenario | str | Path,
        *,
        steps: int = 20,
        cash: float = 1000.0,
        size: float = 100.0,
        belief: Belief | dict[str, Any] | str | None = None,
    ) -> None:
        super().__init__(scenario, steps)
        if not (0 < cash <= 1e15 and 0 < size <= 1e15):
            raise InputError(f"cash and size must be above 0 and at most 1e15, not {cash}, {size}")
        self.cash, self.size, self.belief = cash, size, belief
        question = self._listing.market.question
        offered = question.securities.names if question.securities else question.outcomes
        vectors = 2 if belief is None else 3
        self.action_space = _within_one(len(offered))
        self.observation_space = _within_one(1 + vectors * len(question.outcomes))

    def _simulate(self, scenario: Scenario) -> Simulation:
        return Simulation(scenario, cash=self.cash, belief=self.belief, tape=False)

    def _agent(self) -> Participant:
        return self.simulation.me

    def _act(self, action: np.ndarray) -> dict[str, Any]:
        me = self.simulation.me
        if not action.any():  # Even an empty order would age a learning maker.
            return {"refusal": None}
        me.trade(self.size * action)
        return {"refusal": me.refusal}

    def _own_state(self) -> list[Any]:
        me = self.simulation.me
        wealth = me.cash + me.shares
        standing = (wealth - self.cash) / (wealth + self.cash)
        return [standing] if self.belief is None else [standing, me.belief]


class MakerEnv(_MarketEnv):
    """The agent sets the maker's liquidity and fee. An action of −1 is the low end of a range.

    The liquidity runs over its range by ratios, and the rate of the scenario's kind of fee evenly.
    It observes the share of the time gone, the prices, and its profit x in each outcome as
    x / (|x| + the highest liquidity).
    """

    def __init__(
        self,
        scenario: Scenario | str | Path,
        *,
        steps: int = 20,
        liquidity: tuple[float, float] = (10.0, 1000.0),
        fee: tuple[float, float] = (0.0, 0.1),
    ) -> None:
        super().__init__(scenario, steps)
        if self._listing.maker.needs_a_clock:
            raise InputError("the agent runs the maker; remove its process and depth_changes")
        if self._listing.maker.is_budgeted:
            raise InputError("the agent sets the depth, so the maker cannot be one on a budget")
        if getattr(self._listing.maker, "record_weights", False):
            self.scenario = change(self.scenario, {"maker.record_weights": False})
        if not hasattr(as_fee(self._listing.maker.fee), "rate"):
            raise InputError("the agent sets the fee's rate, and this fee has no key called rate")
        for key, (low, high) in {"liquidity": liquidity, "fee.rate": fee}.items():
            for end in (low, high):
                change(self._listing.maker, {key: end})  # Refuses one that a maker cannot have.
        self.liquidity, self.fee = liquidity, fee
        self.action_space = _within_one(2)
        self.observation_space = _within_one(1 + 2 * len(self._listing.market.names))

    def _simulate(self, scenario: Scenario) -> Simulation:
        return Simulation(scenario, tape=False)

    def _agent(self) -> Participant:
        return self.simulation.maker

    def _act(self, action: np.ndarray) -> dict[str, Any]:
        (shallow, deep), (low, high), shares = self.liquidity, self.fee, (action + 1) / 2
        liquidity = float(shallow * (deep / shallow) ** shares[0])
        fee = float(low + (high - low) * shares[1])
        self.simulation.maker.set_liquidity(liquidity)
        usual = self._listing.maker.fee
        self.simulation.maker.set_fee(
            change(usual, {"rate": fee}) if isinstance(usual, Fee) else fee
        )
        return {"liquidity": liquidity, "fee": fee}

    def _own_state(self) -> list[Any]:
        profits = self.simulation.maker.profits
        return [profits / (np.abs(profits) + max(self.liquidity))]


def _within_one(entries: int) -> Box:
    return Box(-1.0, 1.0, (entries,), np.float32)
