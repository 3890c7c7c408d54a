"""What hindsight would have won, and what no bettor can be sure of."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy import optimize, special, stats

from .learning.bettors import as_coins
from .learning.descent import MirrorDescent
from .native import Matrix
from .parts import InputError


class FixedBet(NamedTuple):
    fraction: float
    log_growth: float


def kelly(coins: ArrayLike, probabilities: ArrayLike) -> FixedBet:
    """The β in [−1, 1] that maximises Σ probability × ln(1 + β · coin), and that sum.

    >>> round(kelly([1, -1], [0.6, 0.4]).fraction, 6)  # At even odds, 2p − 1.
    0.2
    """
    rows, weights = as_coins(coins), np.asarray(probabilities, float)
    if rows.shape[1] != 1 or weights.shape != (len(rows),) or not (weights >= 0).all():
        raise InputError("give scalar coins, and a probability of 0 or more for each")
    values, edge = rows[:, 0], 1 - 1e-15

    def slope(fraction: float) -> float:
        return float((weights * values / (1 + fraction * values)).sum())

    side = float(np.sign(slope(0)))
    if side * slope(side * edge) >= 0:
        best = side
    else:
        best = optimize.root_scalar(slope, bracket=sorted([0, side * edge]), xtol=1e-15).root
    return FixedBet(best, float(special.xlog1py(weights, best * values).sum()))


def best_fixed_fraction(coins: ArrayLike) -> FixedBet:
    """The share of wealth that would have won most on these coins, and ln(wealth/ε) with it.

    >>> bet = best_fixed_fraction([1, 1, 1, -1])
    >>> round(bet.fraction, 6), round(math.exp(bet.log_growth), 6)  # 1.5³ × 0.5
    (0.5, 1.6875)
    """
    return kelly(coins, np.ones(np.shape(coins)[0]))


def kt_wealth_bound(coins: ArrayLike) -> float:
    """Theorem 9: KT's ln(wealth/ε) is at least n D(θ/n) − ln(2√n), on continuous coins too.

    >>> round(math.exp(kt_wealth_bound([1, 1, 1, 1])), 6)  # 2⁴ / 2√4
    4.0
    """
    rows = as_coins(coins)
    n, mean = len(rows), min(float(np.linalg.norm(rows.mean(axis=0))), 1.0)
    divergence = (special.xlog1py(1 + mean, mean) + special.xlog1py(1 - mean, -mean)) / 2
    return float(n * divergence) - math.log(2 * math.sqrt(n))


def wealth_ceiling(rounds: int, lead: int) -> float:
    """Some ±1 sequence with |θ| ≥ `lead` holds any bettor's wealth/ε to 1/P(|θ| ≥ lead).

    >>> round(wealth_ceiling(rounds=4, lead=4), 6)  # 2 of the 16 sequences lead by 4.
    8.0
    """
    tail = 2 * stats.binom.sf(math.ceil((rounds + lead) / 2) - 1, rounds, 0.5)
    return 1 / min(float(tail), 1.0)


def price_of_hindsight(rounds: int) -> float:
    """Some ±1 sequence holds any bettor to the best fixed fraction's wealth divided by this.

    >>> round(price_of_hindsight(2), 6)  # 1 + 1/2 + 1, for no, one and two heads.
    2.5
    """
    heads = np.arange(rounds + 1)
    return float(stats.binom.pmf(heads, rounds, heads / rounds).sum())


def gaussian_conjugate(norm: float, alpha: float, scale: float) -> float:
    """The conjugate of c · exp(x²/2α) at y: y √(αL) − c e^(L/2), with L = LambertW(αy²/c²).

    >>> round(gaussian_conjugate(2 * math.e**2, alpha=1, scale=1) / math.e**2, 6)  # L = 4
    3.0
    """
    level = float(special.lambertw(alpha * (norm / scale) ** 2).real)
    return norm * math.sqrt(alpha * level) - scale * math.exp(level / 2)


def be_the_leader(losses: ArrayLike, step: float = 1.0, geometry: str = "entropy") -> Matrix:
    """The plays of Be the Regularized Leader, who sees each loss first and so is no learner.

    >>> be_the_leader([[0, math.log(3)]]).round(6).tolist()  # ∝ e^−loss
    [[0.75, 0.25]]
    """
    follower = MirrorDescent.from_dict({"optimism": 0, "step": step, "geometry": geometry})
    return follower.plays(losses)[1:]
