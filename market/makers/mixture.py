"""The hedged maker's curve: a weighted mean of its members' quotes."""

import math
from typing import Any

import numpy as np

from ..native import Floats, Ints, Matrix, Struct, compiled, log, view
from ..simplex import copy, fill, softmax
from .curve import Curve
from .curves import TINY, Logarithmic
from .maker import Maker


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
        self.learn(self.liquidity)

    @compiled
    def learn(self, scale: float) -> None:
        """Put the pending order to each member, and multiply its weight by e^(cost/scale)."""
        for k in range(len(self.members)):
            member = view(Curve, self.members[k])
            copy(self.purchase, member.purchase)
            member.size = self.size
            self.log_weights[k] += member.price() / scale
            member.advance()
        softmax(self.log_weights, self.weights)
        self.blend()
        self.trades += 1
        if len(self.record) and self.trades % self.stride == 0:
            self.note_weights()

    @compiled
    def blend(self) -> None:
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


class SharedWeights(Struct):
    """The weights that several markets' curves quote by, and all update."""

    weights: Floats
    log_weights: Floats
    deepest: float  # The largest liquidity among those markets.
    trades: int

    def __init__(self, log_weights: Floats, deepest: float) -> None:
        super().__init__(
            weights=np.exp(log_weights), log_weights=log_weights.copy(), deepest=deepest
        )


class SharedMixture(Mixture):
    """A trade elsewhere moves its quote. It only looks when asked, so no trade visits every market."""

    shared: SharedWeights
    seen: int  # The shared weights' trades, as of its own copy of them.

    def share(self, shared: SharedWeights) -> None:
        self.shared, self.seen = shared, -1
        self.catch_up(0.0)

    @compiled
    def catch_up(self, age: float) -> None:
        if self.seen == self.shared.trades:
            return
        self.seen = self.shared.trades
        copy(self.shared.weights, self.weights)
        copy(self.shared.log_weights, self.log_weights)
        if self.trades:  # Until then every member quotes the prior.
            self.blend()
        elif len(self.record):
            self.note_weights()

    @compiled
    def advance(self) -> None:
        shared = self.shared
        if self.seen != shared.trades:
            raise RuntimeError("an order was priced by weights that have since changed")
        self.learn(shared.deepest)
        copy(self.weights, shared.weights)
        copy(self.log_weights, shared.log_weights)
        shared.trades += 1
        self.seen = shared.trades
