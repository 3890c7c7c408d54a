"""The best trade under fees, against theory and against scipy's optimiser."""

import math

import numpy as np
import pytest
from pytest import approx
from scipy.optimize import minimize
from test_known_answers import UTILITIES, one_trade

from oddsmith.agents import Kelly, RiskNeutral
from oddsmith.agents.traders.trade_search import Searcher
from oddsmith.agents.traders.trader import Trader
from oddsmith.market import (
    ConstantProduct,
    Fee,
    Lmsr,
    LsLmsr,
    ProfitCharging,
    PurePurchase,
    Quadratic,
    Turnover,
    Variance,
)
from oddsmith.market.ledger import Wallet
from oddsmith.scenarios import Market

FEES = [0.02, 0.2, Variance(rate=0.07), PurePurchase(rate=0.05)]


class Tiered(Fee):
    """The first 10 shares are free, and each one more costs 0.5."""

    def charge(self, bundle, cost, prices):
        return 0.5 * max(np.abs(bundle).sum() - 10, 0.0)


class Flat(Fee):
    each: float = 1.0

    def charge(self, bundle, cost, prices):
        return self.each


def assert_as_good_as_scipy(kind, maker, outcomes, limit=None):
    random = np.random.default_rng(outcomes)
    for cash, holdings in ((10.0, 0), (1000.0, 0), (40.0, 15)):
        belief, prior = random.dirichlet([1.5] * outcomes, 2)
        shares = holdings * random.uniform(size=outcomes) * (np.arange(outcomes) > 0)
        desk = maker.open(prior=prior)

        def wealth(bundle, desk=desk, held=cash + shares):
            return held + bundle - desk.price(bundle)

        def utility(held, belief=belief):
            return UTILITIES[kind](held, belief)

        def room(held):
            return np.append(held, limit - np.ptp(held)) if limit else held

        rivals = [cash + shares]
        for start, bounds in ((0.01, (0, None)), (-0.01, (None, 0)), (0.01, (None, None))):
            best = minimize(
                lambda bundle: -utility(wealth(bundle)),
                np.full(outcomes, start),
                bounds=[bounds] * outcomes,
                constraints=[{"type": "ineq", "fun": lambda bundle: room(wealth(bundle))}],
                method="SLSQP",
                tol=1e-9,
                options={"maxiter": 40},
            )
            rivals.append(wealth(best.x))
        market = Market(outcomes=outcomes, prior=prior.tolist())
        ours, _ = one_trade(kind(limit=limit), maker, belief, cash, shares, market)
        idle, most = utility(rivals[0]), max(utility(w) for w in rivals if room(w).min() >= -1e-6)
        assert utility(ours) - idle >= 0.9999 * (most - idle) - 1e-9
        assert room(ours).min() >= -1e-9


@pytest.mark.parametrize("kind", UTILITIES)
@pytest.mark.parametrize("fee", FEES, ids=str)
@pytest.mark.parametrize("outcomes", [2, 4, 16])
def test_against_lmsr(kind, fee, outcomes):
    assert_as_good_as_scipy(kind, Lmsr(fee=fee), outcomes)


@pytest.mark.parametrize("kind", UTILITIES)
@pytest.mark.parametrize("fee", [0, 0.02, Variance(rate=0.07)], ids=str)
@pytest.mark.parametrize("outcomes", [2, 8])
def test_against_pools(kind, fee, outcomes):
    assert_as_good_as_scipy(kind, ConstantProduct(fee=fee), outcomes)


@pytest.mark.parametrize("kind", UTILITIES)
@pytest.mark.parametrize("curve", [Quadratic, LsLmsr, ProfitCharging])
@pytest.mark.parametrize("limit", [None, 20.0])
def test_two_outcomes_on_any_curve_and_within_a_limit(kind, curve, limit):
    assert_as_good_as_scipy(kind, curve(fee=0.02), 2, limit)


@pytest.mark.parametrize("outcomes", [2, 5])
@pytest.mark.parametrize(("edge", "trades"), [(0.999, False), (1.001, True)])
def test_nobody_trades_within_the_fee(outcomes, edge, trades):
    """A share at a price of 0.1 takes 0.1/0.98, and selling all the others is dearer."""
    chance = edge * 0.1 / 0.98
    prior, belief = ([p] + [(1 - p) / (outcomes - 1)] * (outcomes - 1) for p in (0.1, chance))
    market = Market(outcomes=outcomes, prior=prior)
    _, prices = one_trade(RiskNeutral(), Lmsr(fee=0.02), belief, 1e6, [0] * outcomes, market)
    assert prices[0] == approx(0.98 * chance if trades else 0.1, rel=1e-6)


@pytest.mark.parametrize("outcomes", [2, 5])
@pytest.mark.parametrize("bankroll", [40.0, 150.0, 1000.0])
def test_a_bet_is_sized_by_the_bankroll_and_paid_from_cash(outcomes, bankroll):
    """At a fixed price p, fee included, Kelly stakes (f − p)/(1 − p) of the bankroll."""
    prior, belief = ([p] + [(1 - p) / (outcomes - 1)] * (outcomes - 1) for p in (0.1, 0.6))
    curve = Lmsr(liquidity=1e9).curve(np.array(prior))
    curve.set_tariff(Turnover(rate=0.02).tariff())
    optimiser = Searcher(outcomes, logarithmic=True, tolerance=math.inf, limit=math.nan)
    optimiser.chances[:] = belief
    optimiser.get_ready()
    wallet = Wallet(cash=100.0, backing=bankroll - 100)
    optimiser.place(Trader(wallet=wallet, shares=np.zeros(outcomes)), curve)
    stake = bankroll * (0.6 - 0.1 / 0.98) / (1 - 0.1 / 0.98)
    assert curve.cost - curve.bundle.min() == approx(min(stake, 100), rel=1e-4)


def test_a_long_shot_is_bought_and_not_its_opposite_sold():
    """A sale could take the price further, but would give up half of a far larger sum."""
    market = Market(outcomes=2, prior=[1e-4, 1 - 1e-4])
    _, prices = one_trade(RiskNeutral(), Lmsr(fee=0.5), [1, 0], 1e6, [0, 0], market)
    assert prices[0] == approx(0.5, abs=1e-4)


def test_a_trade_stops_at_the_kink_of_a_users_fee():
    wealth, _ = one_trade(Kelly(), Lmsr(fee=Tiered()), [0.8, 0.2], 1e3, [0, 0], Market())
    assert wealth[0] - wealth[1] == approx(10, rel=1e-4)


@pytest.mark.parametrize(("share", "price"), [(0.99, 0.8), (1.01, 0.5)])
def test_a_flat_fee_is_paid_only_for_a_larger_gain(share, price):
    gain = 100 * (0.8 * math.log(1.6) + 0.2 * math.log(0.4))  # b KL(belief, price).
    maker = Lmsr(fee=Flat(each=share * gain))
    _, prices = one_trade(RiskNeutral(), maker, [0.8, 0.2], 1e3, [0, 0], Market())
    assert prices[0] == approx(price)
