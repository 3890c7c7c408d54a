"""The hedged maker: a portfolio of makers, as safe as its safest member."""

import math
from functools import cache
from typing import Annotated, Any, ClassVar, Self

import numpy as np
from pydantic import Field, model_validator

from ..native import Floats, Ints, Matrix, compiled, log, view
from ..parts import InputError, Positive
from ..simplex import copy, fill, softmax
from .curve import Curve
from .curves import TINY, Logarithmic
from .lmsr import Lmsr
from .maker import Maker

MAX_MEMBERS = 1000
MAX_DEPTH = 4
# Members that never drift cost little when they are wrong, so they get most of the weight, with
# reversal first: noise that others correct is the commonest flaw in a market's prices. Members that
# drift to the prior lose heavily when a market finds its answer, but win so much on a flow that
# swings that a small weight is enough.
DEFAULT_MIX: list[tuple[int, dict[str, Any]]] = [
    (16, {"kind": "lmsr"}),
    (8, {"kind": "optimistic", "optimism": -1}),
    (4, {"kind": "optimistic", "optimism": "auto"}),
    (1, {"kind": "optimistic", "optimism": 1}),
    (1, {"kind": "tracking", "optimism": 1, "share": 0.05}),
    (1, {"kind": "tracking", "optimism": -1, "share": 0.05}),
    (1, {"kind": "tracking", "optimism": "auto", "share": 0.2}),
]


@cache
def _default_members() -> tuple[Maker, ...]:
    return tuple(Maker.from_dict(table) for _, table in DEFAULT_MIX)


class Hedged(Maker):
    """A mix of makers that shifts its weight to whichever earns most. Its loss stays bounded.

    It quotes Σ v_k x_k. After a trade v_k ∝ v_k e^(c_k/b), where c_k is what member k would have
    charged. Its revenue is then b ln Σ v_k⁰ e^(revenue_k/b) on any flow, which is within
    b ln(1/v_k⁰) of every member's.
    """

    learns: ClassVar[bool] = True

    members: Annotated[tuple[Maker, ...], Field(max_length=MAX_MEMBERS)] = ()
    """Makers on the logarithmic curve, which all take this liquidity. Left out, the default mix."""
    weights: tuple[Positive, ...] = ()
    """The members' opening weights, in any unit. Left out, equal."""
    extra_loss: Positive | None = None
    """In place of weights: the most it may lose beyond LMSR's bound. LMSR gets e^(−extra_loss/b)."""
    record_weights: bool = False
    """Whether to keep the members' weights over time, as the table `weights`."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.weights and self.extra_loss is not None:
            raise ValueError("give weights or extra_loss, not both")
        if self.weights and len(self.weights) != len(self.members):
            raise ValueError(
                f"there are {len(self.weights)} weights for {len(self.members)} members"
            )
        if self.extra_loss and self.members and not any(type(m) is Lmsr for m in self.members):
            raise ValueError("extra_loss is measured from LMSR's bound, so lmsr must be a member")
        for member in self.members:
            own_depth = (
                "liquidity" in member.model_fields_set and member.liquidity != self.liquidity
            )
            if own_depth or member.fee:
                raise ValueError("set liquidity and fee on the hedged maker, not on its members")
            if member.is_budgeted:
                raise ValueError("a member cannot have a budget; set it on the hedged maker")
            if not member.is_entropic():
                raise ValueError(
                    f"{member.label()} is not on the logarithmic curve at a fixed rate"
                )
        count, depth = self._size()
        if count > MAX_MEMBERS or depth > MAX_DEPTH:
            raise ValueError(f"the limit is {MAX_MEMBERS} members in all, nested {MAX_DEPTH} deep")
        return self

    def _size(self) -> tuple[int, int]:
        sizes = [
            m._size() if isinstance(m, Hedged) else (1, 0)
            for m in self.members or _default_members()
        ]
        return sum(count for count, _ in sizes), 1 + max(depth for _, depth in sizes)

    def mix(self) -> tuple[list[Maker], Floats]:
        """The members at this maker's liquidity, and the logarithms of their opening weights."""
        members = list(self.members or _default_members())
        given = (
            self.weights or [1.0] * len(members) if self.members else [w for w, _ in DEFAULT_MIX]
        )
        logs = np.log(np.array(given) / sum(given))
        safe = np.array([type(member) is Lmsr for member in members])
        if self.extra_loss is not None and not safe.all():
            budget = self.extra_loss / self.liquidity
            logs[safe] += -budget - np.logaddexp.reduce(logs[safe])
            logs[~safe] += math.log(-math.expm1(-budget)) - np.logaddexp.reduce(logs[~safe])
        return [m.model_copy(update={"liquidity": self.liquidity}) for m in members], logs

    def is_entropic(self) -> bool:
        return True

    def curve(self, prior: Floats) -> Curve:
        members, log_weights = self.mix()
        if len(members) * len(prior) > 20_000_000:
            raise InputError("a hedged maker is limited to 20,000,000 members × outcomes")
        return Mixture(prior, self.liquidity, members, log_weights, self.record_weights)

    def loss_bound(self, prior: Floats) -> float | None:
        members, log_weights = self.mix()
        bounds = [
            (bound, log_weight)
            for member, log_weight in zip(members, log_weights, strict=True)
            if (bound := member.loss_bound(prior)) is not None
        ]
        if not bounds:
            return self.own_budget
        # Each bounded member guarantees its share of e^(profit/b), and the shares add up.
        assured = np.logaddexp.reduce([weight - bound / self.liquidity for bound, weight in bounds])
        return self.within_budget(-self.liquidity * float(assured))

    def to_dict(self) -> dict[str, Any]:
        table = super().to_dict()
        for member in table["members"]:
            del member["liquidity"], member["fee"]
        return table


class Mixture(Logarithmic):
    members: Ints  # The addresses of their curves.
    weights: Floats
    log_weights: Floats
    trades: int
    # A trade's number and then the weights, every `stride` trades. When the rows are used up,
    # every other one is dropped, so memory stays flat.
    record: Matrix
    stride: int

    def __init__(
        self,
        prior: Floats,
        liquidity: float,
        members: list[Maker],
        log_weights: Floats,
        record: bool,
    ) -> None:
        super().__init__(prior.copy(), np.log(prior), liquidity=liquidity, stride=1)
        self.labels = [f"{k + 1}. {member.label()}" for k, member in enumerate(members) if record]
        self.curves = [member.quoting(prior) for member in members]
        self.members = np.array([curve.address for curve in self.curves])
        self.weights, self.log_weights = np.exp(log_weights), log_weights
        self.record = np.zeros((2048 if record else 0, 1 + len(members)))
        self.record[:1, 1:] = self.weights

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        self.members = np.array([curve.address for curve in self.curves])

    def resize(self, liquidity: float) -> bool:
        return False  # Its members learn.

    def exposure(self) -> Floats | None:
        return None

    def recorded(self) -> Matrix:
        """The rows of the record, with the latest weights at the end."""
        rows = self.record[: self.trades // self.stride + 1]
        latest = [[self.trades, *self.weights]]
        return np.vstack([rows, latest]) if self.trades % self.stride else rows.copy()

    @compiled
    def advance(self) -> None:
        for k in range(len(self.members)):
            member = view(Curve, self.members[k])
            copy(self.purchase, member.purchase)
            member.size = self.size
            self.log_weights[k] += member.price() / self.liquidity
            member.advance()
        softmax(self.log_weights, self.weights)
        fill(self.prices, 0.0)
        for k in range(len(self.members)):
            weight, quote = self.weights[k], view(Curve, self.members[k]).prices
            for i in range(self.outcomes):
                self.prices[i] += weight * quote[i]
        for i in range(self.outcomes):
            self.dual[i] = log(max(self.prices[i], TINY))
        for i in range(self.outcomes):
            if self.prices[i] <= TINY:
                self.dual[i] = self.log_price(i)
        self.trades += 1
        if len(self.record) and self.trades % self.stride == 0:
            self.note_weights()

    @compiled
    def log_price(self, outcome: int) -> float:
        total = -math.inf
        for k in range(len(self.members)):
            total = np.logaddexp(
                total, self.log_weights[k] + view(Curve, self.members[k]).dual[outcome]
            )
        return total

    @compiled
    def note_weights(self) -> None:
        if self.trades // self.stride == len(self.record):
            for row in range(len(self.record) // 2):
                copy(self.record[2 * row], self.record[row])
            self.stride *= 2
        row = self.record[self.trades // self.stride]
        row[0] = self.trades
        copy(self.weights, row[1:])
