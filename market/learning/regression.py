"""Regression by coin betting: a model's weights are a bettor's stake."""

import math

from ..native import Floats, Struct, compiled
from ..simplex import dot
from .bettors import Purse


class Regression(Struct):
    """Bets on minus the gradient of the loss, one example at a time.

    It trains with the stake of the moment, wealth × gain × θ. The model to predict with is the mean
    of all its stakes (online-to-batch). Its vectors hold one output's weights after another's.
    """

    purse: Purse
    total: Floats  # θ, the sum of the coins.
    stakes: Floats  # The sum of the stakes so far.

    @compiled
    def scale(self) -> float:
        """The next stake is this times θ."""
        return math.exp(self.purse.log_wealth) * self.purse.gain()

    @compiled
    def score(self, weights: Floats, output: int, inputs: Floats) -> float:
        """One output's score for `inputs`, where `weights` is `total` or `stakes`."""
        width = len(inputs)
        return dot(weights[output * width : (output + 1) * width], inputs)

    @compiled
    def learn(self, scale: float, errors: Floats, inputs: Floats, longest: float) -> None:
        """Stake `scale` × θ on the coin errors ⊗ inputs / `longest`, which must fit the unit ball.

        Under the log loss, an output's error is what happened less the probability that it gave.
        """
        alignment, square = 0.0, 0.0
        for output in range(len(errors)):
            for i in range(len(inputs)):
                k, coin = output * len(inputs) + i, errors[output] * inputs[i] / longest
                alignment += coin * self.total[k]
                square += coin * coin
                self.stakes[k] += scale * self.total[k]
                self.total[k] += coin
        self.purse.settle(alignment, math.sqrt(square))

    @compiled
    def learn_kernel(self, scale: float, error: float, example: int, similarity: float) -> None:
        """The same with a weight for each example. `similarity` is Σ_i θ_i K(i, example).

        The kernel must have K(x, x) = 1, so that the coin is as long as the error.
        """
        for k in range(len(self.total)):
            self.stakes[k] += scale * self.total[k]
        self.total[example] += error
        self.purse.settle(error * similarity, abs(error))
