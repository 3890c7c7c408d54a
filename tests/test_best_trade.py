"""The best trade, against theory, the conditions for an optimum and scipy's optimiser."""

import math

import numpy as np
import pytest
from helpers import both_speeds, crowd, scenario
from pytest import approx
from scipy.optimize import minimize
from scipy.special import logsumexp, softmax
from test_book import floor
from test_known_answers import UTILITIES, one_trade

from oddsmith.agents import Crra, Fixed, Kelly, Once, RiskNeutral, Traders
from oddsmith.agents.traders.investors import Equipped
from oddsmith.agents.traders.trader import Trader
from oddsmith.market import (
    ConstantProduct,
    CostFunction,
    Fee,
    Lmsr,
    LsLmsr,
    PmAmm,
    ProfitCharging,
    PurePurchase,
    Quadratic,
    Turnover,
    Variance,
)
from oddsmith.market.equilibrium import Demands, equilibrium
from oddsmith.market.ledger import Wallet
from oddsmith.market.makers.fees import as_fee
from oddsmith.market.securities import Securities
from oddsmith.scenarios import Market, run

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
    optimiser = Equipped(outcomes, aversion=1.0, tolerance=math.inf, limit=math.nan)
    optimiser.chances[:] = belief
    optimiser.get_ready(curve)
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


class PerShare(Fee):
    def charge(self, bundle, cost, prices):
        return 0.01 * np.abs(bundle).sum()


class PerContract(Fee):
    def charge(self, bundle, cost, prices):
        return 0.01 * np.ptp(bundle) + 0.02 * (cost - bundle.min())


class TwoDepths(CostFunction):
    """The mean of two LMSRs, one a third as deep."""

    def cost(self, shares, prior):
        return sum(b * logsumexp(shares / b, b=prior) / 2 for b in (100, 100 / 3))

    def prices(self, shares, prior):
        return sum(softmax(shares / b + np.log(prior)) / 2 for b in (100, 100 / 3))


CURVES = {
    "lmsr": Lmsr(),
    "gnosis": ConstantProduct(),
    "manifold": ConstantProduct(style="manifold"),
    "quadratic": Quadratic(),
    "ls-lmsr": LsLmsr(),
    "profit-charging": ProfitCharging(),
}
# As aversion and tolerance: risk-neutral, CARA, and CRRA on both sides of Kelly.
TASTES = [(0, math.inf), (0, 30.0), (0.3, math.inf), (1, math.inf), (3, math.inf)]


class Problem:
    """A trader drawn at random, and the trade that they make."""

    def __init__(self, random, curve, cash=None, limit=None, belief=None):
        self.curve, self.random = curve, random
        self.aversion, self.tolerance = TASTES[random.integers(len(TASTES))]
        self.belief = random.dirichlet([1.5] * curve.outcomes) if belief is None else belief
        self.cash = random.choice([5.0, 100.0, 1e4]) if cash is None else cash
        self.shares = random.choice([0, 10, 200]) * random.random(curve.outcomes)
        self.shares -= self.shares.min()
        self.limit = limit or self.shares.max() + random.choice([5, math.inf, math.inf])
        limit = self.limit if self.limit < math.inf else math.nan
        taste = {"aversion": self.aversion, "tolerance": self.tolerance, "limit": limit}
        optimiser = Equipped(curve.outcomes, **taste)
        optimiser.chances[:], optimiser.has_limit = self.belief, True
        optimiser.get_ready(curve)
        optimiser.place(Trader(wallet=Wallet(cash=self.cash), shares=self.shares), curve)
        self.bundle = curve.bundle * curve.pending
        self.held = self.shares + self.bundle - curve.cost * curve.pending
        assert self.room(self.held).min() >= -1e-9

    def room(self, held):
        return np.append(self.cash + held, min(self.limit - np.ptp(held), 1.0))

    def equivalent(self, held):
        """The sure wealth that is worth as much."""
        if self.aversion:
            logs, power = np.log(np.maximum(self.cash + held, 1e-12)), 1 - self.aversion
            mean = logsumexp(power * logs, b=self.belief) / power if power else self.belief @ logs
            return math.exp(mean)
        if self.tolerance == math.inf:
            return self.cash + self.belief @ held
        return self.cash - self.tolerance * logsumexp(-held / self.tolerance, b=self.belief)

    def assert_unbeaten(self, holdings, start, bounds=None):
        """By SLSQP over whatever `holdings` takes. One more variable is the least holding."""

        def room(point):
            held = holdings(point[:-1])
            within = [held - point[-1], point[-1] + min(self.limit, 1e7) - held]
            return np.concatenate([self.cash + held, *within])

        best = minimize(
            lambda point: -self.equivalent(holdings(point[:-1])),
            np.append(start, holdings(start).min()),
            bounds=bounds and [*bounds, (None, None)],
            constraints=[{"type": "ineq", "fun": room}],
            method="SLSQP",
            tol=1e-10,
            options={"maxiter": 30},
        )
        idle, theirs = self.equivalent(self.shares), holdings(best.x[:-1])
        most = self.equivalent(theirs) - idle if self.room(theirs).min() >= -1e-8 else 0.0
        assert self.equivalent(self.held) - idle >= (1 - 1e-5) * most - 1e-7

    def assert_best_bundle(self, basis=None):
        basis = np.eye(self.curve.outcomes) if basis is None else basis

        def holdings(amounts):
            self.curve.order(amounts @ basis)
            return self.shares + self.curve.bundle - self.curve.cost

        ours = np.linalg.lstsq(basis.T, self.bundle)[0]
        self.assert_unbeaten(holdings, 0.9 * ours + self.random.normal(0, 0.1, len(basis)))


def opened(maker, fee, prior):
    curve = maker.curve(prior)
    curve.set_tariff(as_fee(fee).tariff())
    return curve


@pytest.mark.parametrize("fee", [0.0, 0.02, Variance(), PurePurchase(rate=0.05)], ids=str)
@pytest.mark.parametrize("name", CURVES)
def test_scipy_finds_no_better_trade(name, fee):
    random = np.random.default_rng(1)
    for outcomes in (2, 2, 3, 3, 5, 5, 16):
        curve = opened(CURVES[name], fee, random.dirichlet([2] * outcomes))
        Problem(random, curve).assert_best_bundle()


@pytest.mark.parametrize(
    ("maker", "fee", "sizes"),
    [
        (PmAmm(), 0.02, (2,) * 6),
        (TwoDepths(), 0.0, (2, 3, 5)),
        (TwoDepths(), 0.02, (3, 5)),
        (Lmsr(), PerShare(), (2, 3, 3, 5, 5, 8)),
        (ConstantProduct(), PerContract(), (2, 3, 3, 5, 5, 8)),
    ],
)
def test_on_other_curves_and_with_a_users_fee(maker, fee, sizes):
    random = np.random.default_rng(2)
    for outcomes in sizes:
        Problem(random, opened(maker, fee, random.dirichlet([2] * outcomes))).assert_best_bundle()


@pytest.mark.parametrize("fee", [0.0, 0.02, PurePurchase(rate=0.05)], ids=str)
@pytest.mark.parametrize("name", ["lmsr", "gnosis", "quadratic"])
def test_within_securities(name, fee):
    random = np.random.default_rng(3)
    for securities in (Securities.on_events("abc"), Securities(random.random((6, 2)))) * 2:
        curve = opened(CURVES[name], fee, random.dirichlet([2] * len(securities.outcomes)))
        curve.tradables = securities.tradables()
        problem, basis = Problem(random, curve), curve.tradables.basis
        assert np.linalg.lstsq(basis.T, problem.bundle)[0] @ basis == approx(
            problem.bundle, abs=1e-9
        )
        problem.assert_best_bundle(basis)


@pytest.mark.parametrize("maker", ["none", "lmsr"])
@pytest.mark.parametrize("seed", range(6))
def test_against_a_book(maker, seed):
    """scipy chooses how much to take of each resting order, and what to buy from the maker."""
    random, outcomes = np.random.default_rng(seed), 5
    simulation, dealer = floor(1, 1e6, market={"outcomes": outcomes}, maker=maker)
    which, sides = np.repeat(range(outcomes), 4), np.tile([1, 1, -1, -1], outcomes)
    prices, sizes = (20 + sides * random.integers(1, 12, 20)) / 100, random.uniform(1, 20, 20)
    for outcome, side, price, size in zip(which.tolist(), sides, prices, sizes, strict=True):
        assert (dealer.sell if side > 0 else dealer.buy)(outcome, size, price)
    joint = simulation._rounds.series[0].maker.venue.counter
    joint.refresh()
    problem = Problem(random, joint)

    def holdings(amounts):
        taken, bought = sides * amounts[:20], amounts[20:] * (maker == "lmsr")
        cost = prices @ taken + 100 * logsumexp(bought / 100, b=1 / outcomes)
        return problem.shares + np.bincount(which, taken) + bought - cost

    bounds = [(0, size) for size in sizes] + [(None, None)] * outcomes
    problem.assert_unbeaten(holdings, np.zeros(20 + outcomes), bounds)


@pytest.mark.parametrize("cash", [1e-3, 50.0, 1e9])
@pytest.mark.parametrize(("outcomes", "span"), [(3, 12), (40, 8), (1000, 4)])
@pytest.mark.parametrize("name", ["lmsr", "gnosis", "quadratic"])
def test_each_share_is_worth_its_last_price(name, outcomes, span, cash):
    """Karush, Kuhn and Tucker: f u' is a multiple of the marginal price, or less at a bound.

    The logarithms of the opening prices lie within `span` of each other.
    """
    random = np.random.default_rng(outcomes)
    for _ in range(5):
        prior = softmax(random.uniform(-span, 0, outcomes))
        belief = softmax(random.uniform(-12, 0, outcomes))
        curve = opened(CURVES[name], PurePurchase(rate=0.01), prior)
        trade = Problem(random, curve, cash, math.inf, belief)
        curve.order(trade.bundle)
        wealth = cash + trade.held
        logs = np.log(belief) - trade.held / trade.tolerance
        logs -= trade.aversion * np.log(np.maximum(wealth, 1e-300))
        is_free = (curve.purchase > 1e-9) & (wealth > 1e-6 * min(cash, 1) + 1e-9)
        anchor = np.argmax(curve.fill * is_free)
        values = curve.fill[anchor] * np.exp(logs - logs[anchor])
        # Each error is weighed by the gain that it could hide.
        errors = np.where(is_free, values - curve.fill, np.maximum(values - curve.fill, 0))
        assert is_free.any() and (errors**2 / (values + curve.fill)).sum() < 1e-5


@pytest.mark.parametrize("fee", [0, 0.02])
@pytest.mark.parametrize("outcomes", [2, 5])
def test_crra_at_an_aversion_of_1_is_kelly(fee, outcomes):
    keys = {"maker": Lmsr(fee=fee), "market": Market(outcomes=outcomes)}
    kelly, crra = (
        both_speeds(scenario(crowd(strategy=strategy, cash=50), **keys)).trades
        for strategy in (Kelly(), Crra(aversion=1))
    )
    assert len(kelly) > 20 and kelly.equals(crra)


@pytest.mark.parametrize("maker", [Lmsr(liquidity=1e8), ConstantProduct(liquidity=1e8)])
@pytest.mark.parametrize("aversion", [0.1, 0.5, 2, 30])
@pytest.mark.parametrize("belief", [(0.7, 0.3), (0.2, 0.3, 0.5)])
def test_crra_at_fixed_prices_holds_a_power_of_its_odds(maker, aversion, belief):
    market, shares = Market(outcomes=len(belief)), [0] * len(belief)
    wealth, _ = one_trade(Crra(aversion=aversion), maker, belief, 100, shares, market)
    odds = np.array(belief) ** (1 / aversion)
    assert wealth == approx(100 * odds / odds.mean(), rel=1e-3, abs=2e-3)


@pytest.mark.parametrize("aversion", [0.2, 4])
def test_an_auction_of_two_crra_traders_who_mirror_each_other(aversion):
    groups = [
        Traders(
            name=name,
            cash=10,
            belief=Fixed(probabilities=belief),
            strategy=Crra(aversion=aversion),
            schedule=Once(),
        )
        for name, belief in (("bull", (0.8, 0.2)), ("bear", (0.2, 0.8)))
    ]
    result = run(scenario(*groups, market=Market(outcome=0), auction=True))
    odds = 4 ** (1 / aversion)
    assert result.traders["cash"].to_list() == approx([20 * odds / (1 + odds), 20 / (1 + odds)])


@pytest.mark.parametrize("seed", range(10))
def test_in_an_auction_each_crra_trader_holds_their_best(seed):
    random = np.random.default_rng(seed)
    beliefs, wealths = random.dirichlet(np.ones(4), 8), random.lognormal(3, 1.5, 8)
    aversions = random.choice([0.05, 0.5, 1, 3, 50], 8)
    prices, holdings = equilibrium(Demands(beliefs, wealths, np.ones(8), np.zeros(8), aversions))
    assert holdings.sum(axis=0) == approx(wealths.sum(), rel=1e-5)
    assert holdings @ prices == approx(wealths)
    gains = np.log(beliefs / prices) - aversions[:, None] * np.log(holdings)
    assert np.ptp(gains, axis=1).max() < 1e-6
