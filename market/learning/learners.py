"""Online learners on the simplex: what they all share, and how a user writes one."""

from collections.abc import Generator, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..native import Floats, Handle, Matrix, Struct, compiled, virtual
from ..parts import InputError, Part
from ..simplex import copy, opening_prices

LARGEST = 1e100
"""No loss, bundle or price move may exceed this, so that sums of squares stay finite."""


class Player(Struct):
    """A learner's state. It sees gains, which are minus the losses: a maker's are bundles."""

    euclidean: bool
    liquidity: float  # One over the learning rate in force.
    weights: Floats
    dual: Floats

    def __init__(self, prior: Floats, /, **fields: Any) -> None:
        dual = prior.copy() if fields.get("euclidean") else np.log(prior)
        super().__init__(weights=prior.copy(), dual=dual, **fields)

    @virtual
    def learn(self, gain: Floats) -> None:
        """Set the next `weights` and their `dual`."""

    @compiled
    def run(self, gains: Matrix, plays: Matrix) -> None:
        for t in range(len(gains)):
            self.learn(gains[t])
            copy(self.weights, plays[t])


class Playing(Handle):
    """A learner at work: read `play`, then call `update(loss)`."""

    __slots__ = ("_player",)

    def __init__(self, player: Player) -> None:
        self._player = player

    @property
    def play(self) -> Floats:
        """The weights for the coming round."""
        return self._player.weights.copy()

    def update(self, loss: ArrayLike) -> Floats:
        """Suffer one loss vector, and return the next play."""
        gains = -as_rows([loss], "loss", len(self._player.weights))
        self._player.run(gains, np.empty_like(gains))
        return self.play


class Learner(Part, family="learner"):
    """Chooses weights on the simplex, round after round. To write one, define `learn`."""

    def learn(self, prior: Floats) -> Generator[ArrayLike, Floats, None]:
        """A generator that yields each play and is sent each loss: `loss = yield play`."""
        raise InputError(f"{type(self).__name__} must define learn(self, prior)")

    def player(self, prior: Floats, liquidity: float) -> Player:
        """The learner at work on gains divided by `liquidity`."""
        return _PythonPlayer(self, prior, liquidity)

    def is_entropic(self) -> bool:
        """Whether a maker on it keeps the logarithmic curve, at the liquidity that it was given."""
        return True

    def start(self, outcomes: int | None = None, prior: Sequence[float] | None = None) -> Playing:
        """Begin a step-by-step run: read `.play`, then call `.update(loss)`.

        >>> from oddsmith.market import MirrorDescent
        >>> playing = MirrorDescent(optimism=0).start(2)
        >>> playing.update([0, np.log(3)]).round(6).tolist()  # ∝ e^−loss
        [0.75, 0.25]
        """
        return Playing(self.player(opening_prices(outcomes, prior), 1.0))

    def plays(self, losses: ArrayLike, prior: Sequence[float] | None = None) -> Matrix:
        """The play before each of T losses and the one after the last: T + 1 rows.

        >>> from oddsmith.market import MirrorDescent
        >>> MirrorDescent(optimism=0).plays([[0, np.log(3)]] * 2).round(6).tolist()
        [[0.5, 0.5], [0.75, 0.25], [0.9, 0.1]]
        """
        rows = as_rows(losses, "loss")
        player = self.player(opening_prices(rows.shape[1], prior), 1.0)
        plays = np.empty((len(rows) + 1, rows.shape[1]))
        plays[0] = player.weights
        player.run(-rows, plays[1:])
        return plays

    def regret(self, losses: ArrayLike, prior: Sequence[float] | None = None) -> float:
        """Σ <play_t, loss_t> less the total loss of the best single outcome.

        >>> from oddsmith.market import MirrorDescent
        >>> round(MirrorDescent().regret([[0, 1]]), 6)  # Its first play is even.
        0.5
        """
        rows = as_rows(losses, "loss")
        return float(np.vdot(self.plays(rows, prior)[:-1], rows) - rows.sum(axis=0).min())


class _PythonPlayer(Player):
    def __init__(self, learner: Learner, prior: Floats, liquidity: float) -> None:
        super().__init__(prior, liquidity=liquidity)
        self.name, self.plays = type(learner).__name__, learner.learn(prior.copy())
        self.adopt(next(self.plays, None))

    def learn(self, gain: Floats) -> None:
        try:
            self.adopt(self.plays.send(-gain / self.liquidity))
        except StopIteration:
            raise InputError(f"{self.name}.learn stopped; it must loop for ever") from None

    def adopt(self, play: Any) -> None:
        weights = np.asarray(play, float)
        total = weights.sum()
        if weights.shape != self.weights.shape or not (weights.min() >= 0 and 0 < total < np.inf):
            raise InputError(
                f"{self.name} must yield a weight of 0 or more per outcome, not {play}"
            )
        # A weight of exactly zero would give shares away without end.
        np.maximum(weights / total, 1e-300, out=self.weights)
        np.log(self.weights, out=self.dual)


def as_rows(values: Any, what: str, width: int | None = None) -> Matrix:
    """`values` as a checked matrix, with one loss or bundle in each row."""
    try:
        rows = np.ascontiguousarray(values, float)
    except (TypeError, ValueError):
        raise InputError(f"each {what} must be a list of numbers, all of one length") from None
    if rows.ndim != 2 or width not in (None, rows.shape[1]):
        raise InputError(f"each {what} needs {width or 'a row of'} entries; got shape {rows.shape}")
    if rows.size and not (rows.min() >= -LARGEST and rows.max() <= LARGEST):
        row = int(np.argmin((np.abs(rows) <= LARGEST).all(axis=1)))
        raise InputError(f"{what} {row + 1} is not finite and below 1e100: {rows[row].tolist()}")
    return rows
