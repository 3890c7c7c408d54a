"""What wealth is worth to an investor."""

import math
from typing import NamedTuple

from ...market.native import exp, expm1, inline, log


class Utility(NamedTuple):
    """A concave u of wealth h = cash + held, where `held` is what one outcome adds.

    With an aversion γ above 0 it is CRRA, u' = h^−γ, and γ = 1 is Kelly. Otherwise it is CARA,
    u' = e^(−h/τ), and τ = ∞ is risk-neutral. Holdings are kept apart from cash, which may dwarf
    them, and marginal utilities are logarithms, as they may span any range.

    It is a value and not a struct, so that loops over outcomes keep it in registers.
    """

    aversion: float  # γ.
    tolerance: float  # τ.
    cash: float
    hair: float  # Less wealth than this is rounding error.


@inline
def wealth_of(u: Utility, held: float) -> float:
    return max(u.cash + held, u.hair + 1e-100)


@inline
def value(u: Utility, held: float, gain: float, log_slope: float) -> float:
    """u(h + gain) − u(h), in units in which ln u'(h) is `log_slope`."""
    if u.aversion > 0:
        scale, rate = wealth_of(u, held), 1 - u.aversion
        growth = max(gain / scale, (u.hair + 1e-100) / scale - 1)
        ratio = 1 + growth  # The last term is what rounding this lost.
        gain = log(max(ratio, 1e-300)) + (growth - (ratio - 1)) / max(ratio, 1e-15)
    else:
        scale, rate = 1.0, -1 / u.tolerance
    # It is now the integral of e^(log_slope + rate x) from 0 to `gain`.
    if rate == 0:
        return scale * exp(min(log_slope, 300.0)) * gain
    peak = exp(min(log_slope + max(rate * gain, 0.0), 300.0))
    return scale * peak * math.copysign(expm1(max(-abs(rate * gain), -700.0)) / rate, gain)


@inline
def log_marginal(u: Utility, held: float) -> float:
    """ln u', up to a constant."""
    if u.aversion > 0:
        return -u.aversion * log(wealth_of(u, held))
    return -held / u.tolerance


@inline
def curvature(u: Utility, held: float) -> float:
    """−u''/u'."""
    return u.aversion / wealth_of(u, held) if u.aversion > 0 else 1 / u.tolerance


@inline
def demand(u: Utility, held: float, gap: float) -> float:
    """The gain over which ln u' falls by `gap`."""
    if u.aversion > 0:
        return wealth_of(u, held) * expm1(min(max(gap / u.aversion, -700.0), 200.0))
    return u.tolerance * gap


@inline
def bet(u: Utility, wins: float, loses: float, price: float, gap: float) -> float:
    """The best number of shares at a fixed price, whose log-odds are `gap` below the trader's.

    `wins` and `loses` are their wealth where the shares pay and where they do not.
    """
    if not u.aversion > 0:
        return u.tolerance * gap
    growth = expm1(min(max(gap / u.aversion, -700.0), 200.0))
    return growth / ((1 - price) / wins + price * (1 + growth) / loses)
