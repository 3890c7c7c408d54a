"""Optimisation and learning by coin betting, with no learning rate and no regulariser to tune."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from .learning.bettors import Bettor, Cocob
from .learning.learners import as_rows
from .learning.regression import Regression
from .native import Floats, Matrix, Struct, compiled
from .parts import InputError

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

    >>> search = minimise(lambda x: np.sign(x - 10), steps=5000)  # |x − 10|
    >>> round(float(search.mean))
    10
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
    """Logistic regression, one class against the rest. Rows should be in random order.

    >>> fit = classify([[-1], [1]] * 50, ["low", "high"] * 50)
    >>> fit.predict([[-2], [2]]).tolist()
    ['low', 'high']
    """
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
    """Regression under the absolute loss, which estimates the median.

    >>> fit = regress([[0], [1], [2]], [1, 3, 5], passes=2000)  # y = 2x + 1
    >>> round(float(fit.predict([[3]])[0]), 1)
    7.0
    """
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
    centre = rows.mean(axis=0) if intercept else np.zeros(rows.shape[1])
    inputs, width = rows - centre, float(rows.var(axis=0).sum()) or 1.0
    if kernel == "rbf":
        weights = [_mean_stake(inputs, row, logistic, width, passes, bettor) for row in targets]
        return rows, np.column_stack(weights), width, np.zeros(len(targets))
    # Coins may be no longer than 1, so nor may a row with its constant.
    reach, constant = float(np.linalg.norm(inputs, axis=1).max()) or 1.0, float(intercept)
    length = math.sqrt(1 + constant)
    inputs = np.column_stack([inputs / reach, np.full(len(rows), constant)])
    inputs /= length
    weights = [_mean_stake(inputs, row, logistic, 0.0, passes, bettor) for row in targets]
    linear = np.column_stack(weights) / length
    return None, linear[:-1] / reach, width, linear[-1] - centre @ linear[:-1] / reach


def _mean_stake(
    inputs: Matrix,
    targets: Floats,
    logistic: bool,
    width: float,
    passes: int,
    bettor: Bettor | None,
) -> Floats:
    """One output's weights: on the examples for a kernel of this `width`, or at 0 on the inputs."""
    size = len(inputs) if width else inputs.shape[1]
    purse = (bettor or Cocob()).purse()
    model = Regression(purse=purse, total=np.zeros(size), stakes=np.zeros(size))
    examples = _Examples(
        inputs=inputs, targets=targets, logistic=logistic, width=width, errors=np.zeros(1)
    )
    steps = passes * len(inputs)
    batch = 1 + 2**24 // (inputs.size if width else size)  # Python sees Ctrl-C between batches.
    for first in range(0, steps, batch):
        examples.teach(model, first, min(first + batch, steps))
    return model.stakes / steps


class _Examples(Struct):
    """A training set for one output, which is shown in order, pass after pass."""

    inputs: Matrix
    targets: Floats
    logistic: bool
    width: float  # Of the Gaussian kernel; 0 for linear.
    errors: Floats  # Room for the one output's error.

    @compiled
    def teach(self, model: Regression, first: int, stop: int) -> None:
        for step in range(first, stop):
            k, scale = step % len(self.inputs), model.scale()
            if self.width:
                similarity = self.similarity(model.total[:step], k)
                model.learn_kernel(scale, self.error(k, scale * similarity), k, similarity)
            else:
                self.errors[0] = self.error(k, scale * model.score(model.total, 0, self.inputs[k]))
                model.learn(scale, self.errors, self.inputs[k], 1.0)

    @compiled
    def error(self, k: int, score: float) -> float:
        """Minus the slope, at this score, of example k's log loss or absolute loss."""
        if self.logistic:
            return self.targets[k] - 1 / (1 + math.exp(-score))
        return np.sign(self.targets[k] - score)

    @compiled
    def similarity(self, weights: Floats, k: int) -> float:
        """Σ_i weights_i K(i, k), over as many examples as there are weights."""
        total = 0.0
        for other in range(len(weights)):
            distance = 0.0
            for i in range(self.inputs.shape[1]):
                distance += (self.inputs[k, i] - self.inputs[other, i]) ** 2
            total += weights[other] * math.exp(-distance / self.width)
        return total
