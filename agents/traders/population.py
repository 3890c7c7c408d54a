"""Groups of traders: how a scenario describes them, and their rows of state."""

from collections.abc import Callable, Sequence
from typing import Annotated, Any, Self

import numpy as np
from pydantic import Field, model_validator

from ...market.ledger import Wallet
from ...market.native import Rows, compiled
from ...market.parts import InputError, Model
from ...market.processes import Process, check_call
from ..randomness import seed_for
from ..world.state import WorldState
from .behaviour import Setup, TraderError
from .beliefs import Belief, Dirichlet
from .distributions import Amount
from .flows import Flow, performers
from .networks import Network
from .schedules import Poisson, Schedule
from .strategies import Strategy
from .trader import Trader

MAX_TRADERS = 10_000_000
MAX_PROCESSES = 1_000_000


class Traders(Model):
    """A group of traders who are alike, but for their random draws."""

    name: Annotated[str, Field(min_length=1)] = "traders"
    """Names the group in results, and names its random streams."""
    count: Annotated[int, Field(ge=0, le=MAX_TRADERS)] = 1
    """How many traders there are."""
    cash: Amount = 1000.0
    """What each starts with. Left out, a `flow` has enough for all its orders."""
    belief: Belief = Field(default_factory=Dirichlet)
    """What they think will happen."""
    schedule: Schedule = Field(default_factory=Poisson)
    """When they wake."""
    strategy: Strategy = Field(default_factory=lambda: Strategy.model_validate("kelly"))
    """What they order."""
    network: Network | None = None
    """Who listens to whom within the group, for social beliefs."""
    latency: Amount = 0.0
    """How long an order takes to reach the maker. It meets the price on arrival."""
    price_limit: Amount = None
    """Refuse an order in flight whose price per share has risen by more than this."""
    flow: Flow | None = None
    """Fixed orders for one trader to place, in place of a schedule and a strategy."""
    process: Process | None = None
    """Your own SimPy generator `process(env, me)`, in place of a schedule and a strategy."""
    parameters: dict[str, Any] = Field(default_factory=dict)
    """Keyword arguments for `process`."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        if unused := sorted(
            key for key in self.model_fields_set & self._unused() if getattr(self, key)
        ):
            role = "a process" if self.process else "a flow" if self.flow else "no process"
            raise ValueError(f"a group with {role} has no use for {unused[0]}; remove it")
        if self.flow and self.count > 1:
            raise ValueError("a flow is placed by one trader; remove count")
        if self.process:
            if self.count > MAX_PROCESSES:
                raise ValueError(f"a group can have {MAX_PROCESSES:,} processes at most")
            check_call(self.process, "me", self.parameters)
        return self

    @property
    def pays_for_its_flow(self) -> bool:
        return self.flow is not None and "cash" not in self.model_fields_set

    def _unused(self) -> set[str]:
        if self.process:
            return {"schedule", "strategy", "latency", "price_limit", "flow"}
        return {"parameters", "belief", "schedule", "strategy"} if self.flow else {"parameters"}

    def to_dict(self) -> dict[str, Any]:
        unused = self._unused() | ({"belief"} - self.model_fields_set if self.process else set())
        unused |= {"cash"} if self.pays_for_its_flow else set()
        return {key: value for key, value in super().to_dict().items() if key not in unused}


class _Never(Schedule):
    @compiled
    def next_time(self, now: float, world: WorldState) -> float:
        return np.inf


class _Idle(Strategy):
    pass


class Group:
    """The traders of one `Traders`, numbered from `first`."""

    def __init__(self, spec: Traders, index: int, first: int, setup: Setup, rounds: int) -> None:
        if spec.network and spec.count:
            network = spec.network.adjacency(spec.count, seed_for(*setup.stream, "network"))
            setup = setup._replace(network=network)
        belief = spec.belief if spec.count else Dirichlet()
        if not isinstance(lag := belief.news_lag(setup.under("belief")), float) or lag:
            setup = setup._replace(news_lag=lag)
        self.spec, self.first, self.setup = spec, first, setup
        self.schedule, strategy, most_cost = spec.schedule, spec.strategy, 0.0
        # A poll leaves out those whose belief is only a default that nothing acts on.
        acts_on_it = strategy.uses_belief and not (spec.process or spec.flow)
        self.is_polled = acts_on_it or (
            spec.process is not None and "belief" in spec.model_fields_set
        )
        if spec.process:
            self.schedule, strategy = _Never(), _Idle()
        elif spec.flow:
            self.schedule, strategy, most_cost = performers(spec.flow, setup.under("flow"))
        schedules = self.schedule.rows(setup.under("schedule"))
        self.reacts = bool(schedules.template.slack_slot)
        template = Trader(
            group=index,
            reacts=self.reacts,
            is_polled=self.is_polled,
        )
        rows = self.rows = Rows(template, spec.count, {"shares": (len(setup.outcomes),)})
        self.wallets = rows["wallet"] = Rows(Wallet(), spec.count, {})
        rows["number"] = np.arange(first, first + spec.count)
        rows["schedule"], rows["strategy"] = schedules, strategy.rows(setup.under("strategy"))
        for key in ("latency", "price_limit"):
            rows[key] = setup.number(spec, key)
        cash = most_cost * rounds if spec.pays_for_its_flow else setup.number(spec, "cash")
        self.wallets["cash"] = cash
        self.opening_cash = self.wallets["cash"].copy()
        self.memories: list[dict] = [{} for _ in range(spec.count)] if spec.process else []
        beliefs = belief.rows(setup.under("belief"))
        rows["believer"], rows["belief"] = beliefs, beliefs["opinion"]

    @property
    def span(self) -> slice:
        """Its traders' numbers."""
        return slice(self.first, self.first + len(self.rows))

    def wakeups(self, world: WorldState) -> float:
        """Roughly how many times the group will wake in one market."""
        setup = self.setup.under("schedule")
        enter, leave = setup.number(self.schedule, "enter"), setup.number(self.schedule, "leave")
        span = np.maximum(np.fmin(leave, world.horizon) - enter, 0.0)
        each = self.schedule.wakeups(setup, span, world)
        return float(each.sum() if isinstance(each, np.ndarray) else each * setup.count)


class Population:
    """All the groups of a scenario. Traders are numbered in the order of their groups."""

    def __init__(self, specs: Sequence[Traders], everyone: Setup, rounds: int) -> None:
        self.groups: list[Group] = []
        self.count, self.scene = 0, everyone.scene
        for index, spec in enumerate(specs):
            setup = everyone.under("group", spec.name)._replace(count=spec.count)
            try:
                self.groups.append(Group(spec, index, self.count, setup, rounds))
            except InputError as error:
                kind = TraderError if isinstance(error, TraderError) else InputError
                raise kind(f"traders.{spec.name}: {error}") from None
            self.count += spec.count
        self.addresses = self.join(lambda group: group.rows.addresses).astype(np.int64, copy=False)

    def join(self, column: Callable[[Group], Any]) -> Any:
        """One array over all traders, from one for each group."""
        parts = [column(group) for group in self.groups]
        return np.concatenate(parts) if parts else np.empty(0)

    def column(self, field: str) -> Any:
        """A copy of one field of every trader."""
        return self.join(lambda group: group.rows[field])

    def cash(self) -> Any:
        return self.join(lambda group: group.wallets["cash"])

    def name_of(self, number: int) -> str:
        group = next(g for g in reversed(self.groups) if g.first <= number and g.spec.count)
        return f"{group.spec.name}[{number - group.first}]"
