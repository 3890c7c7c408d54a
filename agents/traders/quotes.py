"""The bids and asks of three models of market making, for a share that pays 0 or 1."""

import math

from ...market.native import inline

FAR = 30.0
"""So many standard deviations stand for infinity. The normal's tail is still above 0 there."""


@inline
def inventory_quotes(
    chance: float, held: float, aversion: float, decay: float, arrivals: float
) -> tuple[float, float]:
    """Avellaneda and Stoikov's, for fills at the rate A e^(−k distance), with `arrivals` = Aτ to come.

    bid = h(n + 1) − h(n) − δ and ask = h(n) − h(n − 1) + δ, where δ = ln(1 + γ/k)/γ.
    """
    markup = math.log1p(aversion / decay) / aversion
    fills = arrivals * math.exp(-(aversion + decay) * markup)  # Aτ (1 + γ/k)^(−1 − k/γ).
    here = _inventory_value(chance, held, aversion, decay, fills)
    bid = _inventory_value(chance, held + 1, aversion, decay, fills) - here - markup
    ask = here - _inventory_value(chance, held - 1, aversion, decay, fills) + markup
    return bid, ask


@inline
def _inventory_value(
    chance: float, held: float, aversion: float, decay: float, fills: float
) -> float:
    """h(n) = pn + ln E[e^(−k R(n + J))]/k, up to a constant.

    J is the difference of two Poissons of mean λ = `fills`. Its chances fall from |J| = j − 1 to j by
    the Bessel ratio r_j = 1/(j/λ + r_(j+1)), so Horner's rule sums them from the tails inward.
    """
    total, ratio = -math.inf, 0.0
    for j in range(int(abs(held) + 12 * math.sqrt(fills)) + 20 if fills > 1e-200 else 0, 0, -1):
        total = _log_sum(total, -decay * _risk_premium(chance, held + j, aversion))
        total = _log_sum(total, -decay * _risk_premium(chance, held - j, aversion))
        ratio = 1 / (j / fills + ratio)
        total += math.log(ratio)
    return chance * held + _log_sum(total, -decay * _risk_premium(chance, held, aversion)) / decay


@inline
def _risk_premium(chance: float, held: float, aversion: float) -> float:
    """R(n) = pn + ln(1 − p + p e^(−γn))/γ: what holding n shares to the end takes off their mean."""
    log_mean = _log_sum(math.log1p(-chance), math.log(chance) - aversion * held)
    return chance * held + log_mean / aversion


@inline
def _log_sum(first: float, second: float) -> float:
    return max(first, second) + math.log1p(math.exp(-abs(first - second)))


@inline
def glosten_milgrom_quotes(prior: float, informed: float, sold: float) -> tuple[float, float]:
    """The beliefs after one more sale by a customer, and after one more purchase.

    Each unit that customers have bought, net, multiplies the odds by (1 + μ)/(1 − μ).
    """
    step = math.log((1 + informed) / (1 - informed))
    log_odds = math.log(prior / (1 - prior)) + sold * step
    return (1 + math.tanh((log_odds - step) / 2)) / 2, (1 + math.tanh((log_odds + step) / 2)) / 2


@inline
def bayesian_half_spread(variance: float, noise: float) -> float:
    """Das's SQ, where Q = r φ(Q)/Φ(−Q), S² = σ² + ε² and r = σ²/S². Each fill then breaks even."""
    total, low, high = variance + noise**2, 0.0, FAR
    for _ in range(50):
        middle = (low + high) / 2
        if middle * _tail(middle) * total < variance * _density(middle):
            low = middle
        else:
            high = middle
    return math.sqrt(total) * low


@inline
def bayesian_update(
    mean: float, variance: float, noise: float, low: float, high: float
) -> tuple[float, float]:
    """The mean and variance, given that a trader's signal lay from `low` = m + aS to `high` = m + cS.

    With Z = Φ(c) − Φ(a) and u = (φ(a) − φ(c))/Z, they are m + rSu and
    σ² (1 − r (u² − (a φ(a) − c φ(c))/Z)).
    """
    scale = math.sqrt(variance + noise**2)
    a = min(max((low - mean) / scale, -FAR), FAR - 1)
    c = min(max((high - mean) / scale, 1 - FAR), FAR)
    chance = _tail(a) - _tail(c) if a > 0 else _tail(-c) - _tail(-a)
    if not chance > 0:
        return mean, variance
    weight, shift = variance / scale**2, (_density(a) - _density(c)) / chance
    narrowing = shift**2 - (a * _density(a) - c * _density(c)) / chance
    return mean + weight * scale * shift, variance * max(1 - weight * narrowing, 0.0)


@inline
def _density(z: float) -> float:
    return math.exp(-z * z / 2) / math.sqrt(2 * math.pi)


@inline
def _tail(z: float) -> float:
    return math.erfc(z / math.sqrt(2)) / 2
