"""Beliefs that travel over a group's network."""

import math
from typing import Any

import numpy as np

from ...market.makers.curve import Curve
from ...market.native import Floats, Ints, Matrix, Struct, compiled, view
from ...market.parts import InputError, Positive, Share
from ...market.simplex import fill, normalise
from ..world.state import WorldState
from .behaviour import Setup
from .beliefs import BeliefHooks
from .biases import Layered
from .distributions import Amount, Fraction
from .informed import Bayesian


class Circle(Struct):
    """A group's opinions. All talk at once, each period, whoever happens to be awake."""

    starts: Ints  # The network in CSR form: row k is whom trader k listens to.
    neighbours: Ints
    weights: Floats
    self_weights: Floats
    tolerances: Floats
    bases: Ints  # The address of each trader's own belief.
    period: float
    talks: int
    opinions: Matrix
    folded: Matrix  # The own belief that each opinion already includes.
    heard: Matrix

    @compiled
    def current(self, k: int, world: WorldState, time: float, opinion: Floats) -> None:
        """Trader k's opinion, times the change in their own belief since they last talked."""
        base = view(BeliefHooks, self.bases[k])
        base.observe(world, time)
        for i in range(len(opinion)):
            opinion[i] = (
                self.opinions[k, i] * max(base.opinion[i], 1e-12) / self.folded[k, i] + 1e-300
            )
        normalise(opinion)

    @compiled
    def catch_up(self, world: WorldState, time: float) -> None:
        while (self.talks + 1) * self.period <= time * (1 + 1e-12):
            self.talks += 1
            for k in range(len(self.bases)):
                self.current(k, world, min(self.talks * self.period, time), self.heard[k])
                own = view(BeliefHooks, self.bases[k]).opinion
                for i in range(len(own)):
                    self.folded[k, i] = max(own[i], 1e-12)
            for k in range(len(self.bases)):
                self.listen(k)

    @compiled
    def listen(self, k: int) -> None:
        own, opinion = self.heard[k], self.opinions[k]
        for i in range(len(own)):
            opinion[i] = max(self.self_weights[k], 1e-100) * own[i]
        for edge in range(self.starts[k], self.starts[k + 1]):
            other, distance = self.heard[self.neighbours[edge]], 0.0
            for i in range(len(own)):
                distance += abs(other[i] - own[i]) / 2
            if not distance > self.tolerances[k]:  # NaN tolerates everyone.
                for i in range(len(own)):
                    opinion[i] += self.weights[edge] * other[i]
        normalise(opinion)


class Social(Layered):
    """Starts from another belief, and averages with the neighbours' every period (DeGroot).

    With a `tolerance` it is bounded confidence (Hegselmann and Krause).
    """

    period: Positive = 1.0
    """The time between rounds of talk. It is the same for the whole group."""
    stubbornness: Amount = 1.0
    """The weight on one's own opinion, where a neighbour has 1. A self-loop overrides it."""
    tolerance: Fraction = None
    """Ignore neighbours whose probabilities differ by more than this. Left out, nobody."""

    _circle: Circle
    _index: int

    def prepare(self, setup: Setup) -> dict[str, Any]:
        network, shape = _network(setup, self.kind), (setup.count, len(setup.outcomes))
        setup.check_work(
            "talk", setup.horizon / self.period * (network.nnz + setup.count) * shape[1]
        )
        bases, loops = self.base.rows(setup.under("base")), network.diagonal()
        listeners = np.repeat(np.arange(setup.count), np.diff(network.indptr))
        circle = Circle(
            starts=network.indptr,
            neighbours=network.indices,
            weights=network.data * (network.indices != listeners),
            self_weights=np.where(loops > 0, loops, setup.number(self, "stubbornness")),
            tolerances=np.full(setup.count, setup.number(self, "tolerance")),
            bases=bases.addresses,
            period=self.period,
            opinions=np.ones(shape),
            folded=np.ones(shape),
            heard=np.empty(shape),
        )
        return {"base": bases, "_circle": circle, "_index": np.arange(setup.count)}

    @compiled
    def observe(self, world: WorldState, time: float) -> None:
        self._circle.catch_up(world, time)
        self._circle.current(self._index, world, time, self.opinion)

    @compiled
    def update(self, market: Curve, world: WorldState, time: float) -> None:
        self.base.update(market, world, time)
        self.base.check()

    @compiled
    def settle(self, world: WorldState) -> None:
        self.base.settle(world)
        self._circle.talks = 0
        if not world.continues:
            fill(self._circle.opinions[self._index], 1.0)
            fill(self._circle.folded[self._index], 1.0)


class WordOfMouth(Bayesian):
    """A Bayesian who hears public news only as it spreads along the network's edges."""

    sources: Share = 0.05
    """The share of the group, chosen at random, who hear news first hand. At least one does."""
    delay: Positive = 1.0
    """How long news takes to cross one edge."""

    def news_lag(self, setup: Setup) -> Any:
        from scipy.sparse.csgraph import dijkstra

        network = _network(setup, self.kind)
        if not setup.count:
            return 0.0
        first = setup.generator().permutation(setup.count)[
            : math.ceil(self.sources * setup.count) or 1
        ]
        hops = dijkstra(network.T, indices=first, unweighted=True, min_only=True)
        return super().news_lag(setup) + self.delay * hops


def _network(setup: Setup, kind: str) -> Any:
    if setup.network is None:
        raise InputError(f"a {kind} belief needs the group to have a network")
    return setup.network
