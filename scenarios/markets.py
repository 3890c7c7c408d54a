"""A market as a scenario describes it, and as it stands once the scenario's defaults are filled in."""

from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import Annotated, Any, NamedTuple, Self

from pydantic import Field, PlainValidator, StrictInt, field_validator, model_validator

from ..agents import World
from ..market import Maker, Securities
from ..market.buckets import MAX_BUCKETS, Buckets, Ends, read_ends
from ..market.native import Floats
from ..market.parts import (
    MAX_OUTCOMES,
    InputError,
    Model,
    NonNegative,
    Part,
    Positive,
    Probabilities,
    position,
)
from ..market.question import Question
from ..market.simplex import opening_prices
from .numeric import check_position, smooth_world
from .settings import change

MAX_MARKETS = 10_000


class Market(Model):
    """A question that is traded."""

    name: Annotated[str, Field(min_length=1)] | None = None
    """In `markets`: names it in results and in dotted keys."""
    count: Annotated[StrictInt, Field(ge=1, le=MAX_MARKETS)] | None = None
    """In `markets`: that many alike, each with its own truth. They are named NAME-1, NAME-2 and so on."""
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

    opens: NonNegative | None = None
    """When trading starts. Left out, at time 0."""
    closes: Positive | None = None
    """When it ends, and the market is settled. Left out, at the horizon."""
    maker: dict[str, Any] | None = None
    """In `markets`: the keys in which its maker differs from the scenario's."""
    world: dict[str, Any] | None = None
    """In `markets`: the keys in which its world differs from the scenario's."""

    @field_validator("name")
    @classmethod
    def _check_name(cls, name: str | None) -> str | None:
        if name and "." in name:
            raise ValueError(f"{name!r} has a full stop, which would split a dotted key")
        return name

    @field_validator("maker", "world", mode="before")
    @classmethod
    def _read_keys(cls, given: Any) -> Any:
        if isinstance(given, Model):
            kind = {"kind": given.kind} if isinstance(given, Part) else {}
            return kind | {key: getattr(given, key) for key in sorted(given.model_fields_set)}
        return {"kind": given} if isinstance(given, str) else given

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
    def is_decided(self) -> bool:
        """Whether it says how it ends."""
        return bool(self.happening or self.payout or self.void)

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


class Listing(NamedTuple):
    """One market of a run. `entry` is the name of the entry of `[[markets]]` that it comes from."""

    name: str
    entry: str
    market: Market
    maker: Maker
    world: World | None
    opens: float
    closes: float


def list_market(
    market: Market, entry: str, maker: Maker, world: World | None, horizon: float
) -> Iterator[Listing]:
    """The markets that one entry stands for, given the scenario's maker, world and horizon."""
    opens, closes = market.opens or 0.0, market.closes or horizon
    if closes > horizon:
        raise InputError(f"closes: time {closes:g} is past the horizon, {horizon:g}; raise that")
    if opens >= closes:
        raise InputError(f"opens: time {opens:g} is not before the close, at {closes:g}")
    maker, world = _own("maker", maker, market.maker), world and _own("world", world, market.world)
    if changes := maker.depth_changes:  # Those past the horizon stay, to be refused.
        due = tuple(change for change in changes if not closes < change.time <= horizon)
        maker = maker.model_copy(update={"depth_changes": due or None})
    if world and market.range:
        world = smooth_world(world)
    names = [entry]
    if market.count not in (None, 1):
        names = [f"{entry}-{k + 1}" for k in range(market.count or 0)]
    return (Listing(name, entry, market, maker, world, opens, closes) for name in names)


def _own(key: str, usual: Any, settings: Mapping[str, Any] | None) -> Any:
    try:
        return change(usual, settings) if settings else usual
    except InputError as error:
        joint = "." if str(error).partition(":")[0].replace(".", "").isidentifier() else ": "
        raise InputError(f"{key}{joint}{error}") from None
