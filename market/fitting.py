"""Optimisation and learning by coin betting, with no learning rate and no regulariser to tune."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from .learning.bettors import Bettor, Cocob, Purse
from .learning.learners import as_rows
from .native import Floats, Matrix, Struct, compiled
from .parts import InputError
from .simplex import dot

Kernel = Literal["linear", "rbf"]
MAX_KERNEL_EXAMPLES = 50_000


class Search(NamedTuple):
    """Each point that was tried, and their mean, which is the answer (online-to-batch)."""

    points: np.ndarray
    mean: Any


def minimise(
    subgradient: Callable[[Any], ArrayLike],
    steps: int,
    dimension: int | None = None,
    lipschitz: float = 1.0,
    bettor: Bettor | None = None,
) -> Search:
    """Minimise a convex function, or a new one at each call, from its subgradients alone.

    The coin is minus the subgradient over `lipschitz`, and the point is the bettor's stake.
    """
    betting, points = (bettor or Cocob()).start(dimension), []
    for _ in range(steps):
        points.append(betting.stake)
        betting.update(-np.asarray(subgradient(points[-1]), float) / lipschitz)
    return Search(np.array(points), np.mean(points, axis=0))


@dataclass(frozen=True)
class Fit:
    """A fitted model: a weighted sum of kernels on `centres`, for each of its outputs."""

    centres: Matrix | None  # None for a linear model.
    weights: Matrix
    width: float
    intercept: Floats
    classes: np.ndarray | None = None

    def scores(self, features: ArrayLike) -> Matrix:
        inputs = len(self.weights) if self.centres is None else self.centres.shape[1]
        rows = as_rows(features, "row of features", inputs)
        if self.centres is None:
            return rows @ self.weights + self.intercept
        from scipy.spatial.distance import cdist

        blocks = np.array_split(rows, 1 + len(rows) * len(self.centres) // 2**22)
        kernels = (np.exp(-cdist(b, self.centres, "sqeuclidean") / self.width) for b in blocks)
        return np.vstack([kernel @ self.weights for kernel in kernels]) + self.intercept

    def predict(self, features: ArrayLike) -> np.ndarray:
        """The value, or the likeliest class, for each row."""
        if self.classes is None:
            return self.scores(features)[:, 0]
        return self.classes[self.probabilities(features).argmax(axis=1)]

    def probabilities(self, features: ArrayLike) -> Matrix:
        """A column for each of `classes`."""
        chances = np.exp(-np.logaddexp(0, -self.scores(features)))
        if chances.shape[1] == 1:
            return np.hstack([1 - chances, chances])
        return chances / chances.sum(axis=1, keepdims=True)


def classify(
    features: ArrayLike,
    labels: ArrayLike,
    kernel: Kernel = "linear",
    *,
    intercept: bool = True,
    passes: int = 1,
    bettor: Bettor | None = None,
) -> Fit:
    """Logistic regression, one class against the rest. Rows should be in random order."""
    classes, codes = np.unique(np.asarray(labels), return_inverse=True)
    if len(classes) < 2:
        raise InputError("the labels must hold at least two classes")
    targets = np.eye(len(classes))[codes].T[1 if len(classes) == 2 else 0 :]
    return Fit(*_train(features, targets, True, kernel, intercept, passes, bettor), classes)


def regress(
    features: ArrayLike,
    targets: ArrayLike,
    kernel: Kernel = "linear",
    *,
    intercept: bool = True,
    passes: int = 1,
    bettor: Bettor | None = None,
) -> Fit:
    """Regression under the absolute loss, which estimates the median."""
    values = as_rows([targets], "list of targets")
    centre = float(np.median(values)) if intercept else 0.0
    scale = float(np.abs(values - centre).mean()) or 1.0
    centres, weights, width, offset = _train(
        features, (values - centre) / scale, False, kernel, intercept, passes, bettor
    )
    return Fit(centres, weights * scale, width, offset * scale + centre)


def _train(
    features: ArrayLike,
    targets: Matrix,
    logistic: bool,
    kernel: Kernel,
    intercept: bool,
    passes: int,
    bettor: Bettor | None,
) -> tuple[Matrix | None, Matrix, float, Floats]:
    rows = as_rows(features, "row of features")
    if len(rows) != targets.shape[1] or not len(rows) or passes < 1:
        raise InputError(f"got {len(rows)} rows of features for {targets.shape[1]} targets")
    if kernel not in ("linear", "rbf"):
        raise InputError(f"the kernel is 'linear' or 'rbf', not {kernel!r}")
    if kernel == "rbf" and len(rows) > MAX_KERNEL_EXAMPLES:
        raise InputError(f"a kernel takes {MAX_KERNEL_EXAMPLES:,} examples at most")
    centre = rows.mean(axis=0) * intercept
    inputs, width = rows - centre, float(rows.var(axis=0).sum()) or 1.0
    reach = float(np.linalg.norm(inputs, axis=1).max()) or 1.0
    if kernel == "linear":  # Coins may be no longer than 1.
        inputs = np.column_stack([inputs / reach, np.full(len(rows), 1.0 * intercept)])
        inputs /= math.sqrt(1 + intercept)
    weights = np.zeros((len(targets), len(rows)))
    for column, weight in zip(targets, weights, strict=True):
        trainer = _Trainer(
            purse=(bettor or Cocob()).purse(),
            logistic=logistic,
            width=width * (kernel == "rbf"),
            inputs=inputs,
            targets=column,
            direction=np.zeros(inputs.shape[1]),
            coins=np.zeros(len(rows)),
            missed=np.zeros(len(rows)),
        )
        steps, batch = (
            passes * len(rows),
            1 + 2**24 // (inputs.size if trainer.width else inputs.shape[1]),
        )
        for first in range(0, steps, batch):
            trainer.run(first, min(first + batch, steps))
        weight[:] = (trainer.coins * trainer.scales - trainer.missed) / steps
    if kernel == "rbf":
        return rows, weights.T, width, np.zeros(len(targets))
    linear = inputs.T @ weights.T / math.sqrt(1 + intercept)
    return None, linear[:-1] / reach, width, linear[-1] - centre @ linear[:-1] / reach


class _Trainer(Struct):
    """The model at step t is scale_t × θ_t, with θ = Σ_i coins_i × example i.

    Their mean gives example i each of its coins times all the scales that came after it.
    """

    purse: Purse
    logistic: bool
    width: float  # Of the Gaussian kernel; 0 for linear.
    inputs: Matrix
    targets: Floats
    direction: Floats  # θ itself, when linear.
    coins: Floats
    scales: float
    missed: Floats  # Each coin times the scales that came before it.

    @compiled
    def run(self, first: int, stop: int) -> None:
        for step in range(first, stop):
            k = step % len(self.inputs)
            row = self.inputs[k]
            alignment = self.similarity(k, step) if self.width else dot(self.direction, row)
            scale = math.exp(self.purse.log_wealth) * self.purse.gain()
            if self.logistic:
                coin = self.targets[k] - 1 / (1 + math.exp(-scale * alignment))
            else:
                coin = np.sign(self.targets[k] - scale * alignment)
            length = 1.0 if self.width else math.sqrt(dot(row, row))
            self.purse.settle(coin * alignment, abs(coin) * length)
            self.scales += scale
            self.coins[k] += coin
            self.missed[k] += coin * self.scales
            for i in range(len(row)):
                self.direction[i] += coin * row[i]

    @compiled
    def similarity(self, k: int, step: int) -> float:
        total = 0.0
        for other in range(min(step, len(self.inputs))):
            distance = 0.0
            for i in range(self.inputs.shape[1]):
                distance += (self.inputs[k, i] - self.inputs[other, i]) ** 2
            total += self.coins[other] * math.exp(-distance / self.width)
        return total
