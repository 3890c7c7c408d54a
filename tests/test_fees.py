"""Fees against the platforms' formulas, and traders who face them."""

import copy
import json
import math
import pickle
import shutil
from pathlib import Path

import numpy as np
import pytest
from helpers import both_speeds, crowd, scenario
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx

from oddsmith.agents import Kelly, Noise
from oddsmith.analysis import load_result
from oddsmith.market import (
    ConstantProduct,
    Fee,
    InputError,
    Lmsr,
    Maker,
    PurePurchase,
    Turnover,
    Variance,
    check_maker,
)
from oddsmith.scenarios import Market, Simulation, change, load, replay, rerun, run, sweep

FORMAT_1 = Path(__file__).parent / "fixtures" / "format-1"
FEES = [Turnover(rate=0.02), Variance(rate=0.07), PurePurchase(rate=0.02)]


class PerShare(Fee):
    each: float = 0.01

    def charge(self, bundle, cost, prices):
        return self.each * np.abs(bundle).sum()


def fee_on(bundle, fee, prior, maker="lmsr", liquidity=100.0):
    desk = Maker.from_dict({"kind": maker, "fee": fee, "liquidity": liquidity}).open(prior=prior)
    return desk.replay([bundle]).fees[0]


@pytest.mark.parametrize(("price", "paid"), [(0.05, 0.486), (0.01, 0.097)])
def test_a_sale_pays_what_gnosis_pays(price, paid):
    pools = ConstantProduct(liquidity=1000, fee=0.02).open(prior=[price, 1 - price])
    assert -pools.price([-10, 0]) == approx(paid, abs=5e-4)
    desk = Lmsr(liquidity=1000, fee=0.02).open(prior=[price, 1 - price])
    assert desk.price([-10, 0]) == approx(0.98 * 1000 * math.log(1 + price * math.expm1(-0.01)))


def test_a_purchase_takes_what_gnosis_takes():
    # Pools of 100 × 100 become 50 × 200, for 100.
    assert ConstantProduct(fee=0.02).open(2).price([150, 0]) == approx(100 / 0.98)


def test_an_order_that_buys_and_sells_pays_on_both_sides():
    fee = fee_on([10, -20, 0], 0.02, [0.1, 0.2, 0.7], liquidity=1e9)
    assert fee == approx(1 * 0.02 / 0.98 + 4 * 0.02, rel=1e-6)


@pytest.mark.parametrize("bundle", [[100, 0, 0], [-100, 0, 0], [0, 100, 100]])
@pytest.mark.parametrize(("price", "fee"), [(0.5, 1.75), (0.1, 0.63)])
def test_kalshis_fee_on_a_hundred_contracts(bundle, price, fee):
    assert fee_on(bundle, "variance", [price, 0.3, 0.7 - price], liquidity=1e10) == approx(fee)


def test_the_variance_fee_takes_the_mean_price_as_manifold_does():
    fee = fee_on([150, 0], Variance(rate=0.07), [0.5, 0.5], "constant-product")
    assert fee == approx(0.07 * 150 * 2 / 3 * 1 / 3)


def test_the_pure_purchase_fee_can_cost_a_seller():
    desk = Lmsr(liquidity=1000, fee=PurePurchase(rate=0.02)).open(prior=[0.01, 0.99])
    assert desk.price([-10, 0]) == approx(0.099, abs=6e-4)


@given(
    fee=st.sampled_from([*FEES, PerShare()]),
    maker=st.sampled_from(["lmsr", "quadratic", "constant-product", "ls-lmsr", "profit-charging"]),
    outcomes=st.sampled_from([2, 3, 8]),
    size=st.sampled_from([1e-6, 10.0, 1e5]),
    seed=st.integers(0, 10**6),
)
def test_no_fee_is_negative_and_complete_sets_are_free(fee, maker, outcomes, size, seed):
    random = np.random.default_rng(seed)
    prior, bundle = random.dirichlet([9] * outcomes), random.normal(0, size, outcomes)

    def due(order):
        return fee_on(order, fee, prior, maker)

    assert 0 <= due(bundle) < math.inf
    assert due(np.full(outcomes, size)) == due(np.full(outcomes, -size)) == 0
    purchase, sale = bundle - bundle.min(), bundle - bundle.max()
    assert due(purchase + size) == approx(due(purchase))
    assert due(sale - size) == approx(due(sale))
    if isinstance(fee, Variance | PurePurchase):
        assert due(sale) == approx(due(purchase)) == approx(due(bundle))


@given(price=st.floats(0.01, 0.99), shares=st.floats(-300, 300), share=st.floats(0, 1))
def test_what_splitting_an_order_or_adding_sets_can_save(price, shares, share):
    prior, order = [price, 1 - price], np.array([shares, 0])
    for fee in FEES:
        whole = fee_on(order, fee, prior)
        split = Lmsr(fee=fee).open(prior=prior).replay([share * order, (1 - share) * order])
        if isinstance(fee, Variance):  # Small pieces pay rate × b × the move of the price.
            least = 0.07 * 100 * abs(split.prices[-1, 0] - price)
            assert least - 1e-9 <= split.fees.sum() <= whole + 1e-9
        else:
            assert split.fees.sum() == approx(whole, abs=1e-9)
    ends = [fee_on(bundle, 0.02, prior) for bundle in (order, order - shares)]
    assert fee_on(order - share * shares, 0.02, prior) >= min(ends) - 1e-9


def test_a_users_fee_is_shown_the_order_without_its_complete_sets():
    seen = []

    class Watching(Fee):
        def charge(self, bundle, cost, prices):
            seen.append((*bundle, cost, *prices))
            return 1

    desk = ConstantProduct(fee=Watching()).open(2)
    assert [desk.price([153, 3]), desk.price([-3, -153])] == approx([104, -52])
    assert np.array(seen) == approx(np.array([[150, 0, 100, 0.5, 0.5], [0, -150, -50, 0.5, 0.5]]))


@pytest.mark.parametrize("answer", [-0.01, math.nan, math.inf, None, "1", [1.0]], ids=str)
def test_a_users_fee_must_be_a_finite_amount(answer):
    class Faulty(Variance):
        def charge(self, bundle, cost, prices):
            return answer

    with pytest.raises(InputError, match=r"Faulty\.charge must return a finite number"):
        check_maker(Lmsr(fee=Faulty()))


@pytest.mark.parametrize(
    ("fee", "words"),
    [
        (1, "less than 1"),
        (-0.1, "at least 0"),
        (math.nan, "at least 0"),
        (True, "must be a number"),
        ([0.1], "a number or a fee"),
        ("varience", "did you mean 'variance'"),
        ({"kind": "variance", "rate": -1}, r"fee\.rate: should be greater"),
    ],
)
def test_a_bad_fee_is_refused(fee, words):
    with pytest.raises(InputError, match=words):
        Maker.from_dict({"fee": fee})


@pytest.mark.parametrize("fee", [*FEES, PerShare()], ids=repr)
def test_a_fee_works_wherever_a_maker_does(fee):
    maker = Lmsr(fee=fee)
    check_maker(maker)
    assert Maker.from_dict(maker.to_dict()) == maker
    desk = maker.open(2)
    for other in (copy.copy(desk), pickle.loads(pickle.dumps(desk))):
        assert other.price([-5, 0]) == desk.price([-5, 0]) > Lmsr().open(2).price([-5, 0])
    result = both_speeds(scenario(crowd(count=4, strategy=Kelly(), cash=50), maker=maker))
    assert result.summary()["fees"] > 0 == result.summary()["refused"]


@pytest.mark.parametrize(
    ("settings", "fee"),
    [
        ({"maker.fee": 0.02}, 0.02),
        ({"maker.fee.rate": 0.02}, Turnover(rate=0.02)),
        ({"maker.fee": "variance"}, Variance(rate=0.07)),
        ({"maker.fee.rate": 0.04, "maker.fee.kind": "variance"}, Variance(rate=0.04)),
        ({"maker.fee": 0.02, "maker.fee.kind": "pure-purchase"}, PurePurchase(rate=0.02)),
    ],
)
def test_a_fee_is_set_by_dotted_key(settings, fee):
    assert load("election", settings).maker.fee == fee


def test_studies_vary_and_tell_fees_apart():
    base = scenario(crowd(strategy=Noise()), maker=Lmsr(fee="variance"))
    study = sweep(base, {"maker.fee.rate": [0.02, 0.06]}, replicates=1, workers=1)
    assert study.runs["fees"][1] == approx(3 * study.runs["fees"][0])
    study = replay(np.eye(2), [Lmsr(fee=Variance(rate=rate)) for rate in (0.04, 0.07)])
    assert study.cells["label"][0] == "lmsr fee=variance fee.rate=0.04"
    assert study.summary()["choice"] is None


def test_a_fee_can_begin_in_mid_market():
    base = scenario(crowd(strategy=Kelly(), cash=50))
    simulation = Simulation(base)
    simulation.run(until=1e-9)
    simulation.maker.set_fee(Variance())
    assert simulation.maker.fee == Variance()
    assert simulation.finish().trades.equals(run(change(base, {"maker.fee": "variance"})).trades)


def test_each_rounds_new_crowd_allows_for_the_fee():
    group = crowd(strategy=Kelly(), belief={"kind": "fixed", "probabilities": [0.9, 0.1]}, count=1)
    changes = {"rounds": 3, "carry": {"beliefs": False}, "market": Market(outcome=0)}
    prices = run(scenario(group, maker=Lmsr(fee=0.1), **changes)).markets["prices"].to_numpy()
    # A rich trader sells the other outcome until 0.9 of its price is the 0.1 that it is worth.
    assert prices[:, 1] == approx([0.1 / 0.9] * 3, abs=1e-3)


def test_a_format_1_folder_keeps_the_fee_that_it_had(tmp_path):
    study = load_result(FORMAT_1 / "sweep")
    assert json.loads(study.cells["settings"][study.runs["cell"][3]]) == {"maker.fee": 0.1}
    for source in (study, study.save(tmp_path / "again")):
        summary = rerun(source, 3).summary()
        assert summary["fees"] == approx(0.1 * summary["volume"])
    file = shutil.copytree(FORMAT_1 / "run", tmp_path / "run") / "scenario.toml"
    file.write_text(file.read_text().replace("fee = 0.0", "fee = 0.02"))
    assert load(file.parent).maker.fee == PurePurchase(rate=0.02)


@pytest.mark.parametrize("maker", [Lmsr(), Lmsr(fee=0.02), ConstantProduct(fee="variance")])
@pytest.mark.parametrize("securities", [{}, {"a": ["0"]}])
def test_noise_traders_can_stake_cash(maker, securities):
    """The same draws that sized orders in shares now size what they can lose."""
    market = Market(outcomes=3, prior=[0.01, 0.09, 0.9], securities=securities)
    by_shares, by_cash = (
        run(scenario(crowd(strategy=noise), maker=maker, market=market)).trades
        for noise in (Noise(size=5), Noise(stake=5))
    )
    at_risk = by_cash["cost"].to_numpy() - by_cash["bundle"].to_numpy().min(axis=1)
    assert at_risk == approx(np.ptp(by_shares["bundle"].to_numpy(), axis=1))


@pytest.mark.parametrize("fee", [0, 0.02, 0.1])
def test_noise_traders_trade_less_as_fees_rise(fee):
    blind, averse = (
        run(scenario(crowd(strategy=Noise(fee_aversion=k)), maker=Lmsr(fee=fee))).summary()
        for k in (0, 35)
    )
    assert averse["shares"] == approx(blind["shares"] * math.exp(-35 * fee / (1 - fee)))
