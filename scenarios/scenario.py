"""What a run is made of."""

from collections.abc import Iterator
from functools import cached_property
from html import escape
from typing import Annotated, Any, Self

from pydantic import (
    Field,
    PlainValidator,
    StrictInt,
    ValidationInfo,
    field_validator,
    model_validator,
)

from ..agents import Kelly, Traders, World
from ..agents.engine.round import Engine
from ..agents.traders.population import MAX_TRADERS
from ..analysis.formatting import label
from ..market import Lmsr, Maker, Securities
from ..market.buckets import MAX_BUCKETS, Buckets, Ends, read_ends
from ..market.native import Floats
from ..market.parts import (
    MAX_OUTCOMES,
    PER_OUTCOME,
    Model,
    Part,
    Positive,
    Probabilities,
    plain,
    position,
)
from ..market.question import Question
from ..market.simplex import opening_prices
from . import from_files  # noqa: F401 - defines the kinds that read files.
from .numeric import check_position, smooth_group, smooth_world

MAX_HOLDINGS = 200_000_000
MAX_POLLED = 20_000_000


class Market(Model):
    """The question that is traded."""

    outcomes: StrictInt | tuple[str, ...] = 2
    """How many outcomes there are, or their names."""
    prior: Probabilities = ()
    """The opening prices. Left out, they are even."""
    outcome: StrictInt | str | tuple[StrictInt | str, ...] | None = None
    """What happens, by name or position from 0; a list goes round by round. Left out, the world decides."""
    payout: Probabilities = ()
    """In place of an outcome: what a share of each outcome pays. The amounts add up to 1."""
    void: bool = False
    """In place of an outcome: the market is cancelled at the close, and every trade refunded."""

    events: tuple[str, ...] = ()
    """In place of outcomes: yes/no events. Each is a security; the outcomes are their combinations."""
    securities: dict[str, tuple[str, ...] | tuple[float, ...]] = Field(default_factory=dict)
    """What can be traded, by name: the outcomes in which it pays 1, or a payoff for each outcome."""
    range: Annotated[Ends | None, PlainValidator(read_ends)] = None
    """In place of outcomes: the two ends of a number or a date. Its buckets are the outcomes."""
    buckets: Annotated[StrictInt, Field(ge=2, le=MAX_BUCKETS)] | None = None
    """How many even buckets the range is cut into. Left out, 10."""

    @field_validator("outcomes")
    @classmethod
    def _check_outcomes(cls, outcomes: int | tuple[str, ...]) -> Any:
        count = outcomes if isinstance(outcomes, int) else len(outcomes)
        if not 2 <= count <= MAX_OUTCOMES:
            raise ValueError(f"a market has 2 to {MAX_OUTCOMES:,} outcomes, not {count:,}")
        if isinstance(outcomes, tuple) and len(set(outcomes)) < count:
            raise ValueError("two outcomes have the same name")
        return outcomes

    @model_validator(mode="after")
    def _check_range(self) -> Self:
        if self.buckets and not self.range:
            raise ValueError("buckets need a range to cut, such as range = [0, 80000]")
        if self.range and (self.events or "outcomes" in self.model_fields_set):
            other = "events" if self.events else "outcomes"
            raise ValueError(f"a range's buckets are the outcomes; give range or {other}, not both")
        if (scale := self.scale) and isinstance(self.outcome, int):
            check_position(self.outcome, scale)
        return self

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.events and "outcomes" in self.model_fields_set:
            raise ValueError("events decide the outcomes; give one or the other")
        if sum([bool(self.happening), bool(self.payout), self.void]) > 1:
            raise ValueError("a market ends in one way; give only one of outcome, payout and void")
        _ = self.opening, self.traded, self.happening  # Each checks its keys.
        return self

    @property
    def scale(self) -> Buckets | None:
        """The range in its buckets, if there is one."""
        return Buckets(self.range, self.buckets) if self.range else None

    @cached_property
    def names(self) -> tuple[str, ...]:
        if scale := self.scale:
            return scale.names
        outcomes = (
            tuple(Securities.on_events(self.events).outcomes) if self.events else self.outcomes
        )
        return tuple(map(str, range(outcomes))) if isinstance(outcomes, int) else outcomes

    @property
    def happening(self) -> list[int]:
        """The positions of the outcomes that are given."""
        given = self.outcome if isinstance(self.outcome, tuple) else [self.outcome]
        return [position(outcome, self.names) for outcome in given if outcome is not None]

    @property
    def traded(self) -> Securities | None:
        """The payoff matrix, unless what is traded is simply the outcomes."""
        if not (self.events or self.securities):
            return None
        events = Securities.on_events(self.events) if self.events else None
        columns = dict(zip(events.names, events.payoffs.T.tolist(), strict=True)) if events else {}
        return Securities.define(self.names, columns | self.securities)

    def to_dict(self) -> dict[str, Any]:
        derived = self.events or self.range
        return {k: v for k, v in super().to_dict().items() if not (derived and k == "outcomes")}

    @property
    def opening(self) -> Floats:
        return opening_prices(len(self.names), self.prior or None)

    @property
    def question(self) -> Question:
        return Question(self.names, self.opening, self.traded)


class Carry(Model):
    """What passes from one round to the next."""

    wealth: bool = True
    """Traders keep their cash. Otherwise each round starts them afresh."""
    beliefs: bool = True
    """Traders keep all that they have drawn and learned. Otherwise new ones take their places."""
    truth: bool | None = None
    """A moving or hidden truth goes on from where it was. Left out, it does if beliefs are kept."""
    learner: bool = False
    """The maker keeps its state, and opens at its last quote. It then claims no loss bound."""


class Scenario(Model):
    """A market, its maker and its traders."""

    description: str = ""
    """The question that this scenario asks."""
    seed: Annotated[int, Field(ge=0, lt=2**63)] = 1
    """Every random draw follows from this."""
    replicate: Annotated[int, Field(ge=0, lt=2**63)] = 0
    """Which independent repeat of the seed this is. A study counts it up from 0."""
    horizon: Positive = 100.0
    """When the market closes. Events due exactly then still happen."""
    engine: Engine = "compiled"
    """Whether built-in traders run together in compiled code, or each as a SimPy process."""
    rounds: Annotated[int, Field(ge=1, le=100_000)] = 1
    """How many markets to run in turn, each from time 0 to the horizon, with the same traders."""
    carry: Carry = Field(default_factory=Carry)
    """What passes from one round to the next."""
    auction: bool = False
    """Clear Kelly traders at one price at the close, with no maker: the frictionless yardstick."""
    market: Market = Field(default_factory=Market)
    """The outcomes."""
    maker: Maker = Field(default_factory=Lmsr)
    """The market maker."""
    world: World | None = None
    """The hidden truth. Without it, and without `market.outcome`, nothing is resolved."""
    traders: Annotated[tuple[Traders, ...], Field(max_length=10_000)] = ()
    """The groups of traders."""

    @field_validator("world", "traders")
    @classmethod
    def _suit_the_range(cls, value: Any, info: ValidationInfo) -> Any:
        """Filled in here, so that these defaults are saved, and can be changed by dotted key."""
        market = info.data.get("market")
        if not (value and market and market.range):
            return value
        return smooth_world(value) if isinstance(value, World) else tuple(map(smooth_group, value))

    @model_validator(mode="after")
    def _check(self) -> Self:
        names, outcomes = [group.name for group in self.traders], len(self.market.names)
        if len(set(names)) < len(names):
            twice = next(name for name in names if names.count(name) > 1)
            raise ValueError(f"traders: two groups are named {twice!r}; give each its own name")
        count = sum(group.count for group in self.traders)
        if count > MAX_TRADERS or count * outcomes > MAX_HOLDINGS:
            raise ValueError(
                f"traders: {count:,} traders with {outcomes:,} outcomes is past the limit of "
                f"{MAX_TRADERS:,} traders and {MAX_HOLDINGS:,} traders × outcomes"
            )
        if self.rounds * (self.world.polls if self.world else 1) * outcomes > MAX_POLLED:
            raise ValueError(f"rounds × world.polls × outcomes is limited to {MAX_POLLED:,}")
        kellys = (type(g.strategy) is Kelly and not (g.process or g.flow) for g in self.traders)
        if self.auction and (not all(kellys) or self.market.traded):
            raise ValueError("auction: it clears kelly traders only, and no securities")
        if self.auction and self.maker.needs_a_clock:
            raise ValueError("auction: it has no maker, so remove its process and depth_changes")
        for change in self.maker.depth_changes or ():
            if change.time > self.horizon:
                raise ValueError(
                    f"maker.depth_changes: time {change.time:g} is past the horizon, {self.horizon:g}"
                )
        for key, vector in _per_outcome(self, ""):
            if len(vector) != outcomes:
                raise ValueError(f"{key}: has {len(vector)} entries for {outcomes} outcomes")
        return self

    def _repr_html_(self) -> str:
        """In a notebook: a line for the market, the maker, the world and each group."""
        parts = {"seed": self.seed, "horizon": self.horizon, "rounds": self.rounds}
        rows = {"scenario": parts, "market": _set_on(self.market), "maker": _set_on(self.maker)}
        rows |= {"world": _set_on(self.world)} if self.world else {}
        groups = [(g.name, _set_on(g, "name")) for g in self.traders[:50]]
        cells = "".join(
            f"<tr><th>{escape(name)}</th><td style='text-align: left'>{escape(label(keys)[:400])}</td></tr>"
            for name, keys in [*rows.items(), *groups]
        )
        return f"<p><b>{escape(self.description)}</b></p><table>{cells}</table>"

    @property
    def resolves(self) -> bool:
        """Whether the market is settled at the close."""
        market = self.market
        return bool(
            self.world or market.happening or market.payout or market.void or self.rounds > 1
        )


def _set_on(model: Model, *but: str) -> dict[str, Any]:
    """The keys that were given, with each inner part in brackets."""
    given = {"kind": model.kind} if isinstance(model, Part) else {}
    for key in (key for key in type(model).model_fields if key in model.model_fields_set - {*but}):
        value = getattr(model, key)
        given[key] = f"({label(_set_on(value))})" if isinstance(value, Model) else plain(value)
    return given


def _per_outcome(model: Model, path: str) -> Iterator[tuple[str, Any]]:
    """The vectors, at any depth, that should have an entry for each outcome."""
    for key in model.model_fields_set:
        value = getattr(model, key)
        items = value if isinstance(value, tuple) else [value]
        if value and PER_OUTCOME in type(model).__pydantic_fields__[key].metadata:
            rows = value if isinstance(value[0], tuple) else [value]
            yield from ((path + key, row) for row in rows)
        elif items and isinstance(items[0], Model):
            for k, item in enumerate(items):
                step = f"{key}.{getattr(item, 'name', k)}" if items is value else key
                yield from _per_outcome(item, f"{path}{step}.")
