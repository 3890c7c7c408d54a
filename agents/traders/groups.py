"""A group of traders, as a scenario describes it."""

from typing import Annotated, Any, Self

from pydantic import Field, StrictInt, field_validator, model_validator

from ...market.parts import Model
from ...market.processes import Process, check_call
from .beliefs import Belief, Dirichlet
from .distributions import Amount
from .flows import Flow
from .networks import Network
from .schedules import Poisson, Schedule
from .strategies import Strategy

MAX_TRADERS = 10_000_000
MAX_PROCESSES = 1_000_000


class Traders(Model):
    """A group of traders who are alike, but for their random draws."""

    name: Annotated[str, Field(min_length=1)] = "traders"
    """Names the group in results, and names its random streams."""
    count: Annotated[int, Field(ge=0, le=MAX_TRADERS)] = 1
    """How many traders there are."""
    cash: Amount = 1000.0
    """What each starts with, for all their markets. Left out, a `flow` has enough for all its orders."""
    follows: Annotated[StrictInt, Field(ge=1)] | tuple[str, ...] | None = None
    """With several markets: how many each trades in, chosen at random, or their names. Left out, all."""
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

    @field_validator("follows", mode="before")
    @classmethod
    def _read_names(cls, follows: Any) -> Any:
        is_count = isinstance(follows, int) and follows >= 1
        if not (is_count or (follows and isinstance(follows, str | list | tuple))):
            raise ValueError(
                f"should be a whole number from 1 up, or markets' names, not {follows!r}"
            )
        return (follows,) if isinstance(follows, str) else follows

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
