"""The hedged maker: a portfolio of makers, as safe as its safest member."""

import math
from functools import cache
from typing import Annotated, Any, ClassVar, Self

import numpy as np
from pydantic import Field, model_validator

from ..native import Floats
from ..parts import InputError, Positive
from .commons import Commons
from .curve import Curve
from .lmsr import Lmsr
from .maker import Maker
from .mixture import Mixture, SharedMixture, SharedWeights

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
# Shared weights are learned once, from every trade, so they can afford a wide and even grid.
LEANINGS = [
    {"kind": "leaning", "trend": trend, "memory": memory, "favourite": favourite}
    for trend in (0, -0.5, 0.5, -1, 1, -2, 2)
    for memory in ((0, 0.7) if trend else (0.7,))
    for favourite in (0, -0.5, 0.5)
    if trend or favourite
]
SHARED_MIX = [(len(LEANINGS), {"kind": "lmsr"}), *((1, table) for table in LEANINGS)]


@cache
def _default_mix(shared: bool) -> tuple[tuple[Maker, ...], tuple[float, ...]]:
    weights, tables = zip(*(SHARED_MIX if shared else DEFAULT_MIX), strict=True)
    return tuple(map(Maker.from_dict, tables)), weights


class Hedged(Maker):
    """A mix of makers that shifts its weight to whichever earns most. Its loss stays bounded.

    It quotes Σ v_k x_k. After a trade v_k ∝ v_k e^(c_k/b), where c_k is what member k would have
    charged. Its revenue is then b ln Σ v_k⁰ e^(revenue_k/b) on any flow, which is within
    b ln(1/v_k⁰) of every member's.

    With `shared`, every market's trades update one v, by e^(c_k/B) for the largest liquidity B. An
    order costs b ln Σ v_k e^(c_k/b) ≥ B ln Σ v_k e^(c_k/B), so the total revenue is at most
    B ln(1/v_k⁰) below any member's total.
    """

    learns: ClassVar[bool] = True

    members: Annotated[tuple[Maker, ...], Field(max_length=MAX_MEMBERS)] = ()
    """Makers on the logarithmic curve, which all take this liquidity. Left out, the default mix."""
    weights: tuple[Positive, ...] = ()
    """The members' opening weights, in any unit. Left out, equal."""
    extra_loss: Positive | None = None
    """In place of weights: the most it may lose beyond LMSR's bound. LMSR gets e^(−extra_loss/b)."""
    shared: bool = False
    """Whether all markets of a run or a log learn one set of weights, and have one bound in all."""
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
        if self.shared and self.members and not any(type(m) is Lmsr for m in self.members):
            raise ValueError("shared weights take their bound from LMSR, so lmsr must be a member")
        for member in self.members:
            if isinstance(member, Hedged) and member.shared:
                raise ValueError("set shared on the hedged maker, not on its members")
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
        sizes = [m._size() if isinstance(m, Hedged) else (1, 0) for m in self._given()[0]]
        return sum(count for count, _ in sizes), 1 + max(depth for _, depth in sizes)

    def _given(self) -> tuple[tuple[Maker, ...], tuple[float, ...]]:
        if not self.members:
            return _default_mix(self.shared)
        return self.members, self.weights or (1.0,) * len(self.members)

    def mix(self) -> tuple[list[Maker], Floats]:
        """The members at this maker's liquidity, and the logarithms of their opening weights."""
        members, given = self._given()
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
        if not self.shared:
            return Mixture(prior, self.liquidity, members, log_weights, self.record_weights)
        curve = SharedMixture(prior, self.liquidity, members, log_weights, self.record_weights)
        curve.share(SharedWeights(log_weights, self.liquidity))  # With none, until it joins others.
        return curve

    def join(self, curve: Curve, commons: Commons) -> float | None:
        """Each market's share is LMSR's bound. The first also has B ln(1/LMSR's weight)."""
        # What a void market earns is refunded, so it must not pay for risks in the others.
        if not isinstance(curve, SharedMixture) or commons.is_void:
            return None
        key, extra = self._sharing_key(), 0.0
        if key not in commons.state:
            deepest = max(
                maker.liquidity
                for maker in (self, *(maker for maker, _ in commons.markets))
                if isinstance(maker, Hedged) and maker._sharing_key() == key
            )
            members, log_weights = self.model_copy(update={"liquidity": deepest}).mix()
            commons.state[key] = SharedWeights(log_weights, deepest)
            safe = [type(member) is Lmsr for member in members]
            extra = -deepest * float(np.logaddexp.reduce(log_weights[safe]))
        curve.share(commons.state[key])
        return extra - self.liquidity * math.log(curve.prices.min())

    def _sharing_key(self) -> tuple[Any, ...]:
        """Makers share weights if they agree in this, whatever their liquidities and fees."""
        return Hedged, self.shared, repr(self.members), self.weights, self.extra_loss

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
