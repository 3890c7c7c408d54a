"""What is true while a market runs."""

import numpy as np

from ..market.native import Floats, Matrix, Struct, compiled
from ..market.parts import Model, Probabilities
from ..market.simplex import count_until
from .randomness import Stream


class WorldState(Struct):
    """What a trader's parts see as `world`. It is drawn in full before the market opens."""

    horizon: float
    prior: Floats
    scratch: Floats
    change_times: Floats
    truths: Matrix  # The outcomes' true probabilities from each change on.
    outcome: int  # −1 if the market is left unresolved.

    @compiled
    def moment(self, time: float) -> int:
        """The row of `truths` that holds at `time`."""
        return count_until(self.change_times, time) - 1


class World(Model):
    """What is really going to happen. With a world, the outcome is drawn from its truth."""

    truth: Probabilities = ()
    """The outcomes' true probabilities. Left out, they are the market's prior."""


def draw_world(world: World | None, prior: Floats, horizon: float, stream: tuple) -> WorldState:
    truth = np.array(world.truth) if world and world.truth else prior
    return WorldState(
        horizon=horizon,
        prior=prior,
        scratch=np.empty(len(prior)),
        change_times=[0.0],
        truths=[truth],
        outcome=Stream.named(*stream, "outcome").choice(truth) if world else -1,
    )
