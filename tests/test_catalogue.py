"""The hedged and the classic makers, securities, the call auction and users' own makers."""

import json
import math
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from helpers import PUMP, WORKED_FLOW, alternating, crowd, scenario
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from pytest import approx
from scipy.optimize import brentq
from scipy.special import logsumexp

from oddsmith.agents import Fixed, Noise, Traders
from oddsmith.market import (
    CoinBetting,
    ConstantProduct,
    CostFunction,
    Hedged,
    InputError,
    Lmsr,
    LsLmsr,
    Maker,
    Optimistic,
    ProfitCharging,
    Quadratic,
    Securities,
    Tracking,
    call_auction,
    check_maker,
)
from oddsmith.market.makers.contract import ContractError
from oddsmith.scenarios import Market, Scenario, run, stress

PAIR = [Lmsr(), Tracking()]
PRIOR, SOLD = [0.5, 0.3, 0.2], [4, -2, 7]


def close(value):
    return approx(value, abs=1e-10)


def after(maker, flow, **market):
    desk = maker.open(**market or {"outcomes": np.shape(flow)[1]})
    desk.replay(flow)
    return desk


def shares_for(desk, outcome, money):
    unit = np.eye(len(desk.quote))[outcome]
    return brentq(lambda shares: desk.price(shares * unit) - money, 0, 1e4, xtol=1e-13)


def test_hedged_worked_example_and_pump():
    desk = Hedged(members=PAIR, liquidity=10).open(3)
    costs = desk.replay(WORKED_FLOW).costs
    assert costs == approx([1.51812147, -0.53308450, 2.91139481, 1.98566897], abs=1e-8)
    assert desk.quote == approx([0.28714455, 0.18502102, 0.52783443], abs=1e-8)
    assert after(Hedged(members=PAIR, liquidity=1), PUMP).worst_case_loss == approx(0.693147181)


@pytest.mark.parametrize(
    ("periods", "tracking", "pair"),
    [
        (2, 45.569146624, 44.875999443),
        (4, 32.643964321, 31.443398199),
        (5, 15.250129838, 13.864323503),
    ],
)
def test_hedged_keeps_the_papers_profits(periods, tracking, pair):
    depth, flow = math.sqrt(periods - 1), alternating(periods)
    assert -after(Hedged(members=PAIR, liquidity=depth), flow).worst_case_loss == approx(pair)
    default = after(Hedged(liquidity=depth), flow)
    assert -default.worst_case_loss >= 0.9 * tracking
    assert default.loss_bound == approx(depth * math.log(4))


@given(
    arrays(float, (25, 3), elements=st.floats(-1, 1)),
    arrays(int, (25, 1), elements=st.integers(-6, 6)),
)
def test_hedged_revenue_is_a_mixture_and_its_bound_holds_at_every_size(flow, magnitudes):
    flow = flow * 10.0**magnitudes
    members, weights = [Lmsr(), Optimistic(optimism=-2), Tracking(), CoinBetting()], [1, 2, 3, 4]
    desk, slack = (
        after(Hedged(members=members, weights=weights), flow),
        1e-11 * np.abs(flow).sum() + 1e-9,
    )
    revenues = np.array([after(member, flow).revenue for member in members])
    assert desk.revenue == approx(
        100 * logsumexp(revenues / 100, b=np.divide(weights, 10)), abs=slack
    )
    assert desk.loss_bound == approx(100 * math.log(3 * 10))
    assert desk.worst_case_loss <= desk.loss_bound + slack
    assert after(Hedged(), flow).worst_case_loss <= 100 * math.log(6) + slack


@pytest.mark.parametrize("extra", [1e-6, 5, 1e6])
def test_an_extra_loss_budget_sets_the_bound(extra):
    assert Hedged(extra_loss=extra).open(2).loss_bound == approx(100 * math.log(2) + extra)


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ({"members": ["lmsr", "quadratic"]}, "logarithmic"),
        ({"members": [{"kind": "lmsr", "liquidity": 5}]}, "not on its members"),
        ({"members": ["lmsr"], "weights": [1, 2]}, "2 weights for 1"),
        ({"members": ["tracking"], "extra_loss": 3}, "lmsr must be a member"),
    ],
)
def test_unsound_hedges_are_refused(table, message):
    with pytest.raises(InputError, match=message):
        Hedged.from_dict(table)


def test_a_hedged_maker_survives_saving_and_records_its_weights():
    described = scenario(
        crowd(count=300), maker=Hedged(members=PAIR, liquidity=7, record_weights=True)
    )
    assert Scenario.from_dict(described.to_dict()).to_dict() == described.to_dict()
    result = run(described)
    weights, flow = result.table("weights"), result.trades["bundle"].to_numpy()
    assert 2048 < len(flow) == weights["trade"].max()
    for trade in weights["trade"].gather([0, 1000, -1]):
        revenues = [
            after(maker(liquidity=7), flow[:trade], outcomes=2).revenue / 7
            for maker in (Lmsr, Tracking)
        ]
        assert weights.filter(trade=trade)["weight"].to_numpy() == approx(
            np.exp(revenues - logsumexp(revenues))
        )


@pytest.mark.parametrize("flow", [PUMP, alternating(50, 1000)], ids=["reversing", "following"])
def test_optimism_tunes_itself_to_either_sign(flow):
    plain, *fixed, tuned = (
        after(Optimistic(optimism=g, liquidity=5), flow).revenue for g in (0, -1, 1, "auto")
    )
    assert tuned - plain > 0.8 * (max(fixed) - plain) > 0


def test_quadratic():
    desk = after(Quadratic(liquidity=10), [SOLD], prior=PRIOR)
    assert (desk.revenue, *desk.quote, desk.loss_bound) == close((4.6, 0.5, 0, 0.5, 4.9))
    for outcome, loss in enumerate([1.9, 3.9, 4.9]):
        assert after(
            Quadratic(liquidity=10), [30 * np.eye(3)[outcome]], prior=PRIOR
        ).worst_case_loss == close(loss)


def test_ls_lmsr():
    maker = LsLmsr(alpha=0.05, liquidity=1.5)
    desk = after(maker, np.diag([20, 15, 10]))
    assert desk.loss_bound == close(1.647918433002)
    assert desk.revenue == close(31.078096861827 - 11.647918433002)
    assert desk.worst_case_loss == close(0.569821571175)
    asks = [desk.price(dust) * 1e12 for dust in 1e-12 * np.eye(3)]
    assert asks == approx([0.784648838489, 0.232241978938, 0.086629111685], abs=1e-8)
    assert after(maker, 90 * np.eye(3)).worst_case_loss == close(-14.831265897019)
    assert after(maker, [[5, 0, 0], [-5, 0, 0]]).revenue > 0


def test_ls_lmsr_agrees_with_charm(data):
    for first, second, vig, cost in (
        pl.read_csv(data / "vectors/lslmsr_charm.csv", infer_schema=False).cast(float).rows()
    ):
        # Theirs opens empty. The cost is homogeneous, so scale up until our opening is negligible.
        maker, scale = LsLmsr(alpha=vig / (2 * math.log(2)), liquidity=1e-9), 1e20
        revenue = after(maker, scale * np.diag([first, second])).revenue / scale
        assert revenue == approx(cost / 1e18, rel=1e-9, abs=1e-9)


def test_constant_product():
    desk = after(ConstantProduct(liquidity=10), [SOLD])
    assert desk.revenue == close(3.636514653696)
    assert desk.quote == close([0.325910474209, 0.200853011689, 0.473236514103])
    assert shares_for(ConstantProduct(liquidity=10).open(3), 0, 5) == close(10.555555555556)
    manifold = ConstantProduct(liquidity=10, style="manifold").open(prior=[0.3, 0.7])
    assert shares_for(manifold, 0, 5) == close(11.117420156728)


def test_constant_product_agrees_with_gnosis_and_manifold(data):
    examples = json.loads((data / "vectors/worked_examples.json").read_text())
    case = examples["gnosis_cpmm"]
    desk = after(ConstantProduct(liquidity=case["funding"]), [[case["shares"], 0]])
    assert (desk.revenue, *desk.quote) == close((case["spend_on_yes"], *case["prices_after"]))
    for case in examples["manifold_cpmm_probability"]:
        yes, no = case["pool"]["YES"], case["pool"]["NO"]
        desk = after(ConstantProduct(liquidity=math.sqrt(yes * no)), [[-yes, -no]])
        assert desk.quote[0] == close(case["prob"])


def test_profit_charging():
    desk = ProfitCharging(liquidity=10).open(2)
    assert desk.price([1e-9, 0]) * 2e9 == approx(1.12)
    assert desk.replay([[5, 0], [-5, 0]]).costs == close([3.097511554865, -2.509423073163])


def test_a_fee_can_be_a_share_of_the_pure_purchase():
    plain, charging = Lmsr().open(2), Lmsr(fee={"kind": "pure-purchase", "rate": 0.1}).open(2)
    assert charging.price([3, -2]) == close(1.1 * plain.price([5, 0]) - 2)


def test_the_call_auction():
    beliefs, wealths = [(0.1, 0.3, 0.6), (0.6, 0.2, 0.2), (0.3, 0.4, 0.3)], [5, 3, 2]
    assert call_auction(beliefs, wealths).prices == close([0.29, 0.29, 0.42])
    prices, holdings = call_auction(beliefs, wealths, [0.5, 1, 0.25])
    assert prices == close([0.366666666667, 0.258333333333, 0.375])
    assert holdings.sum(axis=0) == close([10] * 3)


def test_securities_have_coherent_prices():
    securities = Securities.define(
        "ABC", {"A": ["A"], "B": ["B"], "A or B": ["A", "B"], "index": [0, 50, 100]}
    )
    desk = after(Lmsr(liquidity=10), [securities.bundle({"A or B": 5, "index": 0.1})])
    a, b, either, index = securities.prices(desk.quote)
    assert (either, index) == close((a + b, 50 * b + 100 * (1 - either)))


def test_traders_only_trade_the_securities_on_offer():
    def fan(env, me):
        me.buy("wind", 5)
        yield env.timeout(1)

    market = Market(events=["rain", "wind"])
    believer = crowd(belief=Fixed(probabilities=[0.6, 0.1, 0.05, 0.25]))
    noise = crowd(name="noise", count=2, strategy=Noise(size=0.1))
    result = run(scenario(believer, noise, Traders(process=fan), market=market))
    assert result.outcomes[1] == "rain & not wind"
    assert result.trades["bundle"].to_numpy() @ [1, -1, -1, 1] == approx(0, abs=1e-9)
    assert result.summary()["security_prices"] == approx({"rain": 0.7, "wind": 0.65}, abs=0.01)


class Homemade(CostFunction):
    def cost(self, shares, prior):
        return self.liquidity * np.log(prior @ np.exp(shares / self.liquidity))

    def loss_bound(self, prior):
        return -self.liquidity * np.log(prior.min())


class Boastful(Homemade):
    def loss_bound(self, prior):
        return 1.0


def test_a_users_maker_works_everywhere_and_faces_the_same_checks():
    check_maker(Homemade())
    with pytest.raises(ContractError, match="past its bound"):
        check_maker(Boastful())
    theirs, ours = (
        run(scenario(crowd(count=3), maker=maker)).summary() for maker in (Homemade(), Lmsr())
    )
    assert theirs["prices"] == approx(ours["prices"], abs=1e-6)
    caught = stress(Boastful(), trades=20, max_size=10, seconds=0.1)
    assert "BREAKS" in " ".join(caught.story().answer)


def test_stress_pumps_the_optimistic_maker_and_saves_the_flow(cli):
    maker = ("--set", "maker.kind=optimistic", "--set", "maker.liquidity=1", "--json")
    found = cli("stress", "--trades", 1000, "--max-size", 1, *maker, "--out", "s").json
    assert found["worst_case_loss"] >= 216
    assert found["keeps_growing"]
    flow = pl.read_csv(Path("s/flow.csv")).to_numpy()
    assert len(flow) <= 1000 and np.ptp(flow, axis=1).max() <= 1
    assert cli("replay", "s/flow.csv", *maker).json["worst_case_loss"] == approx(
        found["worst_case_loss"]
    )


@pytest.mark.parametrize(
    "kind", ["lmsr", "hedged", "quadratic", "ls-lmsr", "constant-product", "profit-charging"]
)
@pytest.mark.parametrize("size", [1, 1e4])
def test_stress_comes_close_to_a_bound_but_never_passes_it(kind, size):
    maker = Maker.from_dict({"kind": kind, "liquidity": 1})
    found = stress(maker, trades=200, max_size=size, seconds=0.3).summary()
    assert 0.4 * found["loss_bound"] < found["worst_case_loss"] <= found["loss_bound"]
    assert not found["keeps_growing"]
