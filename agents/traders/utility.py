"""What wealth is worth to an investor."""

import math

from ...market.native import Struct, compiled, exp, expm1, log


class Utility(Struct):
    """A concave u of wealth h = cash + held, where `held` is what one outcome adds.

    With an aversion γ above 0 it is CRRA, u' = h^−γ, and γ = 1 is Kelly. Otherwise it is CARA,
    u' = e^(−h/τ), and τ = ∞ is risk-neutral. Holdings are kept apart from cash, which may dwarf
    them, and marginal utilities are logarithms, as they may span any range.
    """

    aversion: float  # γ.
    tolerance: float  # τ.
    cash: float  # The trader's cash or, if they spread it over markets, this one's bankroll.
    hair: float  # Less wealth than this is rounding error.

    @compiled
    def wealth(self, held: float) -> float:
        return max(self.cash + held, self.hair + 1e-100)

    @compiled
    def value(self, held: float, gain: float, log_marginal: float) -> float:
        """u(h + gain) − u(h), in units in which ln u'(h) is `log_marginal`."""
        if self.aversion > 0:
            scale, rate = self.wealth(held), 1 - self.aversion
            growth = max(gain / scale, (self.hair + 1e-100) / scale - 1)
            ratio = 1 + growth  # The last term is what rounding this lost.
            gain = log(max(ratio, 1e-300)) + (growth - (ratio - 1)) / max(ratio, 1e-15)
        else:
            scale, rate = 1.0, -1 / self.tolerance
        # It is now the integral of e^(log_marginal + rate x) from 0 to `gain`.
        if rate == 0:
            return scale * exp(min(log_marginal, 300.0)) * gain
        peak = exp(min(log_marginal + max(rate * gain, 0.0), 300.0))
        return scale * peak * math.copysign(expm1(max(-abs(rate * gain), -700.0)) / rate, gain)

    @compiled
    def log_marginal(self, held: float) -> float:
        """ln u', up to a constant."""
        if self.aversion > 0:
            return -self.aversion * log(self.wealth(held))
        return -held / self.tolerance

    @compiled
    def curvature(self, held: float) -> float:
        """−u''/u'."""
        return self.aversion / self.wealth(held) if self.aversion > 0 else 1 / self.tolerance

    @compiled
    def demand(self, held: float, gap: float) -> float:
        """The gain over which ln u' falls by `gap`."""
        if self.aversion > 0:
            return self.wealth(held) * expm1(min(max(gap / self.aversion, -700.0), 200.0))
        return self.tolerance * gap

    @compiled
    def bet(self, wins: float, loses: float, price: float, gap: float) -> float:
        """The best number of shares at a fixed price, whose log-odds are `gap` below the trader's.

        `wins` and `loses` are their wealth where the shares pay and where they do not.
        """
        if not self.aversion > 0:
            return self.tolerance * gap
        growth = expm1(min(max(gap / self.aversion, -700.0), 200.0))
        return growth / ((1 - price) / wins + price * (1 + growth) / loses)
