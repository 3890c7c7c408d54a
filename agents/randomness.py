"""Random streams with names, so that no part's draws depend on any other part's."""

import hashlib
import math
from typing import Any, ClassVar, Self

import numpy as np

from ..market.native import Floats, Ints, Struct, compiled, inline, log
from ..market.simplex import softmax


class Stream(Struct):
    """A SplitMix64 generator: one word of state, so every part of every trader has its own."""

    embedded: ClassVar[bool] = True
    known_as: ClassVar[str] = "self.random"
    offered: ClassVar[tuple[str, ...]] = (
        "uniform",
        "normal",
        "exponential",
        "below",
        "choice",
        "dirichlet",
    )

    state: int

    @classmethod
    def named(cls, *name: Any) -> Self:
        return cls(state=seed_for(*name))

    @compiled
    def bits(self) -> int:
        state = np.uint64(self.state) + np.uint64(0x9E3779B97F4A7C15)
        self.state = _signed(state)
        state = (state ^ (state >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
        state = (state ^ (state >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
        return _signed(state ^ (state >> np.uint64(31)))

    @compiled
    def uniform(self) -> float:
        """A draw strictly between 0 and 1."""
        return ((self.bits() & (2**52 - 1)) + 0.5) * 2.0**-52

    @compiled
    def below(self, count: int) -> int:
        """One of 0, 1, ..., count − 1."""
        return int(self.uniform() * count)

    @compiled
    def exponential(self) -> float:
        """A draw with mean 1."""
        return -log(self.uniform())

    @compiled
    def normal(self) -> float:
        """A draw with mean 0 and standard deviation 1, by Marsaglia's polar method."""
        while True:
            x, y = 2 * self.uniform() - 1, 2 * self.uniform() - 1
            square = x * x + y * y
            if square < 1:
                return x * math.sqrt(-2 * log(square) / square)

    @compiled
    def choice(self, probabilities: Floats) -> int:
        """An index, drawn with these probabilities."""
        left, chosen = self.uniform(), 0
        for i in range(len(probabilities)):
            if probabilities[i] > 0:
                chosen, left = i, left - probabilities[i]
                if left < 0:
                    break
        return chosen

    @compiled
    def log_gamma(self, shape: float) -> float:
        """The logarithm of a gamma draw (Marsaglia and Tsang), as small shapes would underflow."""
        boost = -self.exponential() / shape if shape < 1 else 0.0
        d = (shape + 1 if shape < 1 else shape) - 1 / 3
        while True:
            x = self.normal()
            v = (1 + x / math.sqrt(9 * d)) ** 3
            u = self.uniform()
            if v > 0 and (
                u < 1 - 0.0331 * x**4 or math.log(u) < x * x / 2 + d * (1 - v + math.log(v))
            ):
                return log(d * v) + boost

    @compiled
    def dirichlet(self, shapes: Floats, draw: Floats) -> None:
        """Write a Dirichlet draw into `draw`. `shapes` is used up."""
        if len(shapes) != len(draw):
            raise ValueError("a Dirichlet draw needs a shape for each entry")
        for i in range(len(draw)):
            shapes[i] = self.log_gamma(shapes[i])
        softmax(shapes, draw)

    @compiled
    def spread(self, states: Ints) -> None:
        """Seed one stream per trader. The kth does not depend on how many there are."""
        for k in range(len(states)):
            states[k] = self.bits()

    @compiled
    def deal(self, deck: Ints, each: int, hands: Ints) -> None:
        """Fill `hands` with one random choice of `each` different cards after another."""
        for k in range(len(hands)):
            place = k % each
            other = place + self.below(len(deck) - place)
            deck[place], deck[other] = deck[other], deck[place]
            hands[k] = deck[place]

    @compiled
    def sample(self, normal: bool, draws: Floats) -> None:
        for k in range(len(draws)):
            draws[k] = self.normal() if normal else self.uniform()


@inline
def _signed(word: Any) -> Any:
    return np.int64(word)


def seed_for(*name: Any) -> int:
    """A 63-bit seed that depends on `name` alone, in every process."""
    return int.from_bytes(hashlib.blake2b(repr(name).encode(), digest_size=8).digest()) >> 1
