"""Securities with any payoffs. The maker prices outcomes, so their prices are always coherent."""

import itertools
import math
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from .learning.learners import as_rows
from .makers.curve import Curve, Tradables
from .native import Floats, Matrix, compiled
from .parts import InputError, position
from .simplex import copy, fill

MAX_EVENTS = 16
MAX_PAYOFFS = 5_000_000


class Securities:
    """A payoff matrix: `payoffs[i, j]` is what one unit of security j pays in outcome i."""

    def __init__(
        self,
        payoffs: ArrayLike,
        names: Sequence[str] | None = None,
        outcomes: Sequence[str] | None = None,
    ) -> None:
        self.payoffs = as_rows(payoffs, "row of payoffs")
        self.names = list(names or map(str, range(self.payoffs.shape[1])))
        self.outcomes = list(outcomes or map(str, range(len(self.payoffs))))
        if self.payoffs.shape != (len(self.outcomes), len(self.names)) or not self.payoffs.size:
            raise InputError("payoffs need a row for each outcome and a column for each security")
        if self.payoffs.size > MAX_PAYOFFS:
            raise InputError(f"a payoff matrix is limited to {MAX_PAYOFFS:,} entries")

    @classmethod
    def define(cls, outcomes: Sequence[str], securities: Mapping[str, Sequence[Any]]) -> Self:
        """Each security is the names of the outcomes in which it pays 1, or a payoff for each."""
        if len(outcomes) * len(securities) > MAX_PAYOFFS:
            raise InputError(f"a payoff matrix is limited to {MAX_PAYOFFS:,} entries")
        payoffs = np.zeros((len(outcomes), len(securities)))
        for column, (name, terms) in zip(payoffs.T, securities.items(), strict=True):
            if all(isinstance(term, str) for term in terms):
                column[[position(term, outcomes) for term in terms]] = 1
            elif len(terms) == len(outcomes):
                column[:] = terms
            else:
                raise InputError(f"{name!r} has {len(terms)} payoffs for {len(outcomes)} outcomes")
        return cls(payoffs, list(securities), outcomes)

    @classmethod
    def on_events(cls, events: Sequence[str]) -> Self:
        """A security for each yes/no event, over all the ways in which they can turn out."""
        if not 1 <= len(set(events)) == len(events) <= MAX_EVENTS:
            raise InputError(f"give 1 to {MAX_EVENTS} events, each with its own name")
        cases = list(itertools.product([1, 0], repeat=len(events)))
        outcomes = [
            " & ".join(
                event if yes else f"not {event}" for event, yes in zip(events, case, strict=True)
            )
            for case in cases
        ]
        return cls(cases, events, outcomes)

    def bundle(self, amounts: Mapping[str, float] | ArrayLike) -> Floats:
        """The shares of each outcome that these amounts of the securities come to."""
        if isinstance(amounts, Mapping):
            columns = [position(name, self.names, "security") for name in amounts]
            return self.payoffs[:, columns] @ np.array(list(amounts.values()), float)
        return self.payoffs @ as_rows([amounts], "list of amounts", len(self.names))[0]

    def prices(self, quote: ArrayLike) -> Floats:
        """The securities' prices, from one quote over the outcomes or from a row for each."""
        return np.asarray(quote, float) @ self.payoffs

    @cached_property
    def units(self) -> Matrix:
        """A row for each security that can be bet on: its payoffs, scaled to run from 0 to 1."""
        spans = np.ptp(self.payoffs, axis=0)
        return ((self.payoffs - self.payoffs.min(axis=0))[:, spans > 0] / spans[spans > 0]).T

    @cached_property
    def directions(self) -> Matrix:
        """Orthonormal rows that span the bets which the securities can make."""
        centred = self.payoffs - self.payoffs.mean(axis=0)
        directions, sizes, _ = np.linalg.svd(centred, full_matrices=False)
        return directions.T[sizes > 1e-9 * sizes[0]]

    @property
    def is_complete(self) -> bool:
        """Whether they can make any bundle."""
        return len(self.directions) == len(self.outcomes) - 1

    def tradables(self) -> Tradables:
        if not len(self.directions):
            raise InputError(
                "every security pays the same in all outcomes, so nothing can be bet on"
            )
        if self.is_complete:
            return Tradables(units=self.units)
        basis = np.vstack([np.ones(len(self.outcomes)), self.directions])
        return _IncompleteTradables(
            units=self.units, restricted=True, basis=basis, work=np.empty_like(basis)
        )


class _IncompleteTradables(Tradables):
    basis: Matrix
    work: Matrix

    def span(self, outcomes: int) -> Matrix:
        return self.basis

    @compiled
    def confine(self, curve: Curve) -> None:
        """Least squares weighted by the prices, which keeps the order's push on each security."""
        fill(curve.scratch, 0.0)
        for k in range(len(self.basis)):
            row = self.work[k]
            copy(self.basis[k], row)
            for earlier in range(k):
                overlap = self.inner(curve, row, self.work[earlier])
                for i in range(len(row)):
                    row[i] -= overlap * self.work[earlier, i]
            length = math.sqrt(self.inner(curve, row, row))
            for i in range(len(row)):
                row[i] /= length
            amount = self.inner(curve, row, curve.bundle)
            for i in range(len(row)):
                curve.scratch[i] += amount * row[i]
        curve.order(curve.scratch)
        curve.drop_if_negligible()

    @compiled
    def inner(self, curve: Curve, left: Floats, right: Floats) -> float:
        total = 0.0
        for i in range(len(left)):
            total += (curve.prices[i] + 1e-6 / len(left)) * left[i] * right[i]
        return total
