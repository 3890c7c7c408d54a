"""The traders of a run: a wallet for each, and a row of state in each market that they follow."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from ...market.ledger import BookAccount, Wallet
from ...market.native import Floats, Ints, Rows, compiled
from ...market.parts import InputError
from ..randomness import Stream, seed_for
from ..world.state import WorldState
from .behaviour import Scene, Setup, TraderError, own_hooks
from .beliefs import Belief, Dirichlet
from .draws import Draws
from .flows import performers
from .groups import Traders
from .schedules import Schedule
from .spreading import Portfolio, Stake
from .strategies import Strategy
from .trader import Trader


class Following(NamedTuple):
    """A group, and the markets that its traders may follow."""

    spec: Traders
    beliefs: dict[int, Belief]
    """The group's belief in each of those markets, by their numbers, in order."""
    each: int
    """How many of them each trader follows."""


class _Never(Schedule):
    @compiled
    def next_time(self, now: float, world: WorldState) -> float:
        return np.inf


class _Idle(Strategy):
    pass


class Timetable(NamedTuple):
    """Copies of a schedule. Each runs until the close of the market in `markets`."""

    schedule: Schedule
    setup: Setup
    rows: Rows[Any]
    markets: Any  # One number for all, or one for each.

    @classmethod
    def of(cls, schedule: Schedule, setup: Setup, opens: Any, markets: Any) -> "Timetable":
        setup = setup.under("schedule")
        rows = schedule.rows(setup)
        if np.any(opens):
            setup.draws.put(rows["enter"], np.maximum(rows["enter"], opens))
        return cls(schedule, setup, rows, markets)

    def wakeups(self, world: WorldState) -> float:
        """Roughly how many times they will all wake, up to this world's horizon."""
        span = np.maximum(np.fmin(self.rows["leave"], world.horizon) - self.rows["enter"], 0.0)
        each = self.schedule.wakeups(self.setup, span, world)
        return float(each.sum() if isinstance(each, np.ndarray) else each * self.setup.count)


class Cohort:
    """The traders of one group who follow one market. `places` are among the group's positions."""

    def __init__(
        self, group: "Group", market: int, setup: Setup, belief: Belief, places: Any
    ) -> None:
        spec, belief = group.spec, belief if setup.count else Dirichlet()
        if not isinstance(lag := belief.news_lag(setup.under("belief")), float) or lag:
            setup = setup._replace(news_lag=lag)
        self.group, self.market, self.setup, self.places = group, market, setup, places
        self.members: Any = slice(None) if setup.members is None else setup.members
        schedule, strategy, self.most_cost = group.schedule, spec.strategy, 0.0
        if spec.process:
            strategy = _Idle()
        elif spec.flow:
            schedule, strategy, self.most_cost = performers(spec.flow, setup.under("flow"))
        template = Trader(group=group.index, market=market, reacts=group.reacts)
        rows = self.rows = Rows(template, setup.count, {"shares": (len(setup.outcomes),)})
        rows["number"] = group.numbers[self.members]
        rows.point("wallet", group.wallets, self.members)
        self.timetable = group.timetable or Timetable.of(schedule, setup, setup.opens, market)
        rows.point("schedule", self.timetable.rows, self.members if group.timetable else ...)
        rows["strategy"] = strategy.rows(setup.under("strategy"))
        setup.draws.put(rows["latency"], setup.number(spec, "latency"))
        beliefs = belief.rows(setup.under("belief"))
        rows["believer"], rows["belief"] = beliefs, beliefs["opinion"]
        if setup.has_book:
            account = BookAccount(watches_fills=group.watches_fills)
            rows["account"] = Rows(account, setup.count, {"risk": (len(setup.outcomes),)})
        elif strategy.needs_a_book:
            raise InputError(f"{strategy.kind} places limit orders, so the scenario needs a [book]")
        if group.portfolios is not None:
            stakes = rows["stake"] = Rows(Stake(), setup.count, {})
            stakes.point("portfolio", group.portfolios, self.members)


class Group:
    """The traders of one `Traders`, numbered from `first`. Their positions go trader by trader."""

    def __init__(
        self, following: Following, before: "Group | None", setups: Sequence[Setup], rounds: int
    ) -> None:
        spec, beliefs, self.each = following
        self.spec = spec
        self.index, self.first, self.first_position, self.first_schedule = (
            before.next_numbers() if before else (0, 0, 0, 0)
        )
        self.numbers = np.arange(self.first, self.first + spec.count)
        self.setup = self._own(setups[next(iter(beliefs))])
        self.schedule = _Never() if spec.process else spec.schedule
        self.reacts = "slack" in own_hooks(type(self.schedule))
        # A poll leaves out those whose belief is only a default that nothing acts on.
        is_built_in = not (spec.process or spec.flow)
        self.is_polled = (is_built_in and spec.strategy.uses_belief) or (
            spec.process is not None and "belief" in spec.model_fields_set
        )
        self.watches_fills = is_built_in and spec.strategy.watches_fills and self.setup.has_book
        self.wallets = Rows(Wallet(), spec.count, {})
        spreads = is_built_in and spec.strategy.spreads and self.each > 1
        self.portfolios = Rows(Portfolio(), spec.count, {}) if spreads else None
        self.memories: list[dict] = [{} for _ in range(spec.count)] if spec.process else []
        self.followed = self._choose(np.array(list(beliefs)))
        """The markets of each trader, in order."""
        self.timetable: Timetable | None = None
        """The schedules, if each serves several positions."""
        if self.each > 1 and not (spec.flow or self.reacts or self.schedule.per_market):
            self.timetable = self._shared_timetable(setups)
        self.cohorts: list[Cohort] = []
        for market, (members, places) in zip(beliefs, self._followers(beliefs), strict=True):
            setup = self._within(setups[market], members)
            try:
                self.cohorts.append(Cohort(self, market, setup, beliefs[market], places))
            except InputError as error:
                where = f"in “{setup.name}”: " if len(setups) > 1 else ""
                raise type(error)(f"{where}{error}") from None
        self.opening_cash = np.empty(spec.count)
        for cash in (self.opening_cash, self.wallets["cash"]):
            if spec.pays_for_its_flow:
                cash[:] = rounds * sum(c.most_cost * len(c.rows) for c in self.cohorts)
            else:
                self.setup.draws.put(cash, self.setup.number(spec, "cash"))
        if spec.process or spec.network or self.each < len(beliefs):
            self.setup.draws.can_redraw = False

    @property
    def span(self) -> slice:
        """Its traders' numbers."""
        return slice(self.first, self.first + self.spec.count)

    def next_numbers(self) -> tuple[int, int, int, int]:
        """Those of the next group, and of its first trader, position and schedule."""
        count, positions = self.spec.count, self.followed.size
        return (
            self.index + 1,
            self.first + count,
            self.first_position + positions,
            self.first_schedule + (count if self.timetable else positions),
        )

    def by_position(self, column: Callable[[Cohort], Any], kind: type = np.int64) -> Any:
        """One array over the group's positions, from one for each cohort."""
        values = np.empty(self.followed.size, kind)
        for cohort in self.cohorts:
            values[cohort.places] = column(cohort)
        return values

    def _own(self, market: Setup) -> Setup:
        spec, stream, network = self.spec, (*market.stream, "group", self.spec.name), None
        if spec.network and spec.count:
            network = spec.network.adjacency(spec.count, seed_for(*stream, "network"))
        return market._replace(
            stream=stream, count=spec.count, network=network, in_group=spec.count
        )

    def _within(self, market: Setup, members: Ints | None) -> Setup:
        own, network = self.setup, self.setup.network
        if market.scene is own.scene and members is None:
            return own
        if network is not None and members is not None:
            network = network[members][:, members]
        return market._replace(
            stream=own.stream,
            count=own.count if members is None else len(members),
            network=network,
            in_group=own.count,
            members=members,
        )

    def _choose(self, markets: Ints) -> Any:
        if self.each == len(markets):
            return markets[None].repeat(self.spec.count, 0)
        chosen = np.empty(self.spec.count * self.each, np.int64)
        Stream.named(*self.setup.stream, "follows").deal(markets.copy(), self.each, chosen)
        return np.sort(chosen.reshape(-1, self.each))

    def _followers(self, markets: Any) -> list[tuple[Ints | None, Any]]:
        """For each market, who follows it (None for all), and the places of their positions."""
        if self.each == len(markets):
            return [(None, slice(k, None, self.each)) for k in range(self.each)]
        order = np.argsort(self.followed, axis=None, kind="stable")
        edges = np.searchsorted(self.followed.ravel()[order], list(markets)[1:])
        return [(places // self.each, places) for places in np.split(order, edges)]

    def _shared_timetable(self, setups: Sequence[Setup]) -> Timetable:
        """A trader is about from the opening of their first market to the close of their last."""
        opens, closes = np.array([(setup.opens, setup.horizon) for setup in setups]).T
        last = closes[self.followed].argmax(axis=1)
        return Timetable.of(
            self.schedule,
            self.setup._replace(scene=Scene(), market=()),
            opens[self.followed].min(axis=1),
            self.followed[np.arange(len(last)), last],
        )


class Population:
    """All the groups of a scenario. Traders are numbered in the order of their groups.

    `setups` has an entry for each market.
    """

    def __init__(self, groups: Sequence[Following], setups: Sequence[Setup], rounds: int) -> None:
        self.draws = Draws()
        setups = [setup._replace(draws=self.draws) for setup in setups]
        self.groups: list[Group] = []
        self.count = 0
        self.cohorts: list[list[Cohort]] = [[] for _ in setups]
        """Those of each market."""
        for following in groups:
            before = self.groups[-1] if self.groups else None
            try:
                self.groups.append(Group(following, before, setups, rounds))
            except InputError as error:
                kind = TraderError if isinstance(error, TraderError) else InputError
                raise kind(f"traders.{following.spec.name}: {error}") from None
            self.count += following.spec.count
            for cohort in self.groups[-1].cohorts:
                self.cohorts[cohort.market].append(cohort)
        self.addresses = self.by_position(lambda cohort: cohort.rows.addresses)

    def join(self, column: Callable[[Group], Any]) -> Any:
        """One array, from one for each group."""
        return joined([column(group) for group in self.groups])

    def by_position(self, column: Callable[[Cohort], Any], kind: type = np.int64) -> Any:
        """One array over all positions, from one for each cohort."""
        return self.join(lambda group: group.by_position(column, kind))

    def cash(self) -> Floats:
        return self.join(lambda group: group.wallets["cash"]).astype(float, copy=False)

    def wakeups(self, worlds: Sequence[WorldState]) -> list[float]:
        """Roughly how many each market will get in a round."""
        wakeups = [0.0] * len(worlds)
        for group in self.groups:
            if shared := group.timetable:
                last = max((worlds[c.market] for c in group.cohorts), key=lambda w: w.horizon)
                each = shared.wakeups(last) / max(group.followed.size, 1)
                for cohort in group.cohorts:
                    wakeups[cohort.market] += each * len(cohort.rows)
            else:
                for cohort in group.cohorts:
                    wakeups[cohort.market] += cohort.timetable.wakeups(worlds[cohort.market])
        return wakeups

    def name_of(self, number: int) -> str:
        group = next(g for g in reversed(self.groups) if g.first <= number and g.spec.count)
        return f"{group.spec.name}[{number - group.first}]"


def joined(parts: Sequence[Any]) -> Any:
    """The parts end to end, in a new array."""
    if len(parts) == 1:
        return parts[0].copy()
    return np.concatenate(parts) if parts else np.empty(0, np.int64)
