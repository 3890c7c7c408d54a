"""Getting onto the probability simplex, in the entropy and the Euclidean geometry."""

import math
from collections.abc import Sequence

import numpy as np

from .native import Floats, exp, inline, log, reduction
from .parts import MAX_OUTCOMES, InputError


def opening_prices(outcomes: int | None, prior: Sequence[float] | Floats | None) -> Floats:
    """The prior as a checked array; even if only the number of outcomes is given."""
    count = len(prior) if prior is not None else outcomes or 2
    if not 2 <= count <= MAX_OUTCOMES:
        raise InputError(f"a market has 2 to {MAX_OUTCOMES:,} outcomes, not {count:,}")
    if prior is None:
        return np.full(count, 1 / count)
    prices = np.array(prior, float)
    if outcomes not in (None, count):
        raise InputError(f"the prior has {count} entries, but there are {outcomes} outcomes")
    if not (prices.min() > 0 and abs(prices.sum() - 1) <= 2e-3):
        raise InputError(f"the prior must be positive and add up to 1, not {prices.tolist()}")
    return prices / prices.sum()


@inline
def copy(source: Floats, target: Floats) -> None:
    """Like `target[:] = source`, which numba compiles slowly and with an allocation."""
    if len(source) == 2:  # The usual case, where entering a vectorised loop is most of the cost.
        target[0], target[1] = source[0], source[1]
        return
    for i in range(len(source)):
        target[i] = source[i]


@inline
def fill(vector: Floats, value: float) -> None:
    for i in range(len(vector)):
        vector[i] = value


@reduction
def largest(vector: Floats) -> float:
    if len(vector) == 2:
        return max(vector[0], vector[1])
    top = -math.inf
    for i in range(len(vector)):
        top = vector[i] if vector[i] > top else top
    return top


@reduction
def smallest(vector: Floats) -> float:
    if len(vector) == 2:
        return min(vector[0], vector[1])
    low = math.inf
    for i in range(len(vector)):
        low = vector[i] if vector[i] < low else low
    return low


@inline
def dot(left: Floats, right: Floats) -> float:
    total = 0.0
    for i in range(len(left)):
        total += left[i] * right[i]
    return total


@inline
def normalise(weights: Floats) -> float:
    """Scale `weights` to add up to 1, and return what they added up to."""
    total = 0.0
    for i in range(len(weights)):
        total += weights[i]
    scale = 1 / total
    for i in range(len(weights)):
        weights[i] *= scale
    return total


@inline
def softmax(dual: Floats, weights: Floats) -> float:
    """Set weights ∝ e^dual and shift `dual` to their logarithms. Returns the shift, ln Σ e^dual."""
    top = largest(dual)
    for i in range(len(dual)):
        dual[i] -= top
        weights[i] = exp(dual[i])
    shift = log(normalise(weights))
    for i in range(len(dual)):
        dual[i] -= shift
    return top + shift


@inline
def sparsemax(dual: Floats, weights: Floats) -> float:
    """Project `dual` on the simplex: shift it so that weights = max(dual, 0). Returns the shift.

    Michelot's method: raise the threshold until the entries above it stop changing.
    """
    top = largest(dual)
    shift, support = -1.0, len(dual) + 1
    while True:
        total, count = 0.0, 0
        for i in range(len(dual)):
            if dual[i] - top > shift:
                total, count = total + (dual[i] - top), count + 1
        if count >= support or count == 0:
            break
        shift, support = (total - 1) / count, count
    for i in range(len(dual)):
        dual[i] = dual[i] - top - shift
        weights[i] = max(dual[i], 0.0)
    return top + shift


@inline
def project(euclidean: bool, dual: Floats, weights: Floats) -> float:
    return sparsemax(dual, weights) if euclidean else softmax(dual, weights)


@inline
def count_until(ordered: Floats, limit: float) -> int:
    """How many entries of a sorted vector are at most `limit`."""
    low, high = 0, len(ordered)
    while low < high:
        middle = (low + high) // 2
        low, high = (middle + 1, high) if ordered[middle] <= limit else (low, middle)
    return low
