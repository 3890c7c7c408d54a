"""What is drawn while traders are set up, kept so that it can be drawn for another replicate."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ...market.native import Floats, Ints
from ..randomness import Stream, seed_for

Name = tuple[Any, ...]
"""That of a random stream. It starts with the seed and the replicate."""


class Draws:
    """`can_redraw` holds while all that depends on chance has gone through `seed` or `put`."""

    def __init__(self) -> None:
        self.can_redraw = True
        self._random = Stream()
        self._samplers: dict[Name, Callable[[Stream], Floats]] = {}
        self._samples: dict[Name, Floats] = {}
        self._lent: dict[int, tuple[Floats, Name]] = {}
        self._seeded: list[tuple[Name, Ints]] = []
        self._filled: list[tuple[Name, Floats]] = []

    def seed(self, name: Name, states: Ints) -> None:
        """Give each trader a stream of their own."""
        self._seeded.append((name, states))
        self._spread(name, states)

    def sample(self, name: Name, sampler: Callable[[Stream], Floats], members: Ints | None) -> Any:
        """A number for each of a group, or for these members. The last of `name` names no stream."""
        if name not in self._samples:
            self._samplers[name], self._samples[name] = sampler, sampler(Stream.named(*name[:-1]))
        if members is not None:
            return self._samples[name][members]
        numbers = self._samples[name].copy()
        if self.can_redraw:
            self._lent[id(numbers)] = numbers, name
        return numbers

    def put(self, column: Any, values: Any) -> None:
        """Fill a column with one number, or with one for each trader."""
        column[:] = values
        if id(values) in self._lent:
            self._filled.append((self._lent.pop(id(values))[1], column))
        elif self._samples and np.ndim(values):  # They may have been worked out from a sample.
            self.can_redraw = False

    def redraw(self, replicate: int) -> None:
        for (seed, _, *purpose), states in self._seeded:
            self._spread((seed, replicate, *purpose), states)
        for name, column in self._filled:
            self._random.state = seed_for(name[0], replicate, *name[2:-1])
            column[:] = self._samplers[name](self._random)

    def _spread(self, name: Name, states: Ints) -> None:
        drawn, self._random.state = np.empty(len(states), np.int64), seed_for(*name)
        self._random.spread(drawn)
        states[:] = drawn
