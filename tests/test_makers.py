"""Makers against worked examples, other implementations and high-precision arithmetic."""

import json
import math

import mpmath
import numpy as np
import pytest
from helpers import PUMP, WORKED_FLOW
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from pytest import approx

from oddsmith.market import InputError, Lmsr, Optimistic, Tracking

FIXED_SHARE = Tracking(liquidity=10, optimism=0, share="1/(t+1)")


@pytest.mark.parametrize(
    ("maker", "costs", "quote"),
    [
        (
            Lmsr(liquidity=10),
            (-0.53308450, 2.67136179, 1.81659201),
            (0.31793403, 0.15788137, 0.52418460),
        ),
        (
            Optimistic(liquidity=10),
            (-0.43845803, 2.78078780, 2.21156601),
            (0.28876015, 0.12974830, 0.58149154),
        ),
        (
            Tracking(liquidity=10),
            (-0.53308450, 3.14580104, 2.14429137),
            (0.25872835, 0.21006873, 0.53120293),
        ),
        (FIXED_SHARE, (-0.57806858, 2.88567590, 1.74806863), (0.28694595, 0.23222894, 0.48082511)),
    ],
)
def test_worked_example(maker, costs, quote):
    desk = maker.open(3)
    assert [desk.trade(bundle) for bundle in WORKED_FLOW] == approx([1.51812147, *costs], abs=1e-8)
    assert desk.quote == approx(quote, abs=1e-8)


@pytest.mark.parametrize(
    ("maker", "loss"), [(Lmsr, 0), (Optimistic, 216.650186228), (Tracking, 226.562094604)]
)
def test_the_pump(maker, loss):
    desk = maker(liquidity=1).open(2)
    desk.replay(PUMP)
    assert desk.worst_case_loss == approx(loss, abs=1e-8)


def test_lmsr_with_a_prior():
    desk = Lmsr(liquidity=10).open(prior=[0.5, 0.3, 0.2])
    assert desk.trade([4, -2, 7]) == approx(3.323796707994, abs=1e-10)
    assert desk.quote == approx([0.534979499582, 0.176161784665, 0.288858715753], abs=1e-10)
    assert desk.loss_bound == approx(16.094379124341, abs=1e-10)


def test_lmsr_agrees_with_zeitgeist(data):
    vectors = json.loads((data / "vectors/lmsr_zeitgeist.json").read_text())
    cases = [(operation, raw) for operation, raws in vectors["cases"].items() for raw in raws]
    assert len(cases) == 71
    for operation, raw in cases:
        case = {key: np.array(value) / vectors["scale"] for key, value in raw.items()}
        ours, theirs = zeitgeist_case(operation, case)
        assert ours == approx(theirs, abs=1e-8, rel=1e-9), (operation, raw)


def zeitgeist_case(operation, case):
    """A figure of ours and theirs. In their terms, a price is exp(−reserve / liquidity)."""
    if operation == "reserves_from_prices":
        maker = Lmsr(liquidity=float(case["expected_liquidity"]))
        return maker.loss_bound(case["spot_prices"]), case["amount"]
    maker, expected = Lmsr(liquidity=float(case["liquidity"])), case["expected"]

    def opened(*prices):
        return maker.open(prior=[*prices, max(1 - sum(prices), 1e-30)])

    if operation == "combo_buy":  # Swapping one side for the other is free.
        desk = opened(*(np.exp(-case[side] / maker.liquidity).sum() for side in ("buy", "sell")))
        return desk.price([expected, -case["amount_in"], 0]), 0
    if operation.endswith("until"):
        desk = opened(case["spot_price"])
        yes, no = desk.bundle_to([case["until"], 1 - case["until"]])
        return desk.price([yes, 0]) if operation == "buy_until" else no, expected
    desk = opened(math.exp(-case["reserve"] / maker.liquidity))
    if operation == "spot_price":
        return desk.price([1e-12, 0]) * 1e12, expected
    if operation == "buy":
        return desk.price([expected + case["amount_in"], 0]), case["amount_in"]
    return -desk.price([-case["amount_in"], 0]), expected


def test_lmsr_agrees_with_gnosis(data):
    case = json.loads((data / "vectors/worked_examples.json").read_text())["gnosis_lmsr"]
    desk = Lmsr(liquidity=case["funding"] / math.log(2)).open(2)
    assert desk.trade([case["shares"], 0]) == approx(case["spend_on_yes"], abs=1e-4)
    assert desk.quote == approx(case["prices_after"], abs=1e-6)


@given(arrays(float, (6, 3), elements=st.floats(-50, 50)), st.integers(-12, 4))
def test_lmsr_matches_its_formula_in_high_precision(flow, magnitude):
    flow, prior = flow * 10.0**magnitude, [0.5, 0.3, 0.2]
    with mpmath.workdps(60):
        sold = [mpmath.fsum(map(mpmath.mpf, column)) for column in flow.T]
        weights = [
            mpmath.mpf(n) / 10 * mpmath.exp(q / 7) for n, q in zip((5, 3, 2), sold, strict=True)
        ]
        exact = float(7 * mpmath.log(mpmath.fsum(weights)))
    desk = Lmsr(liquidity=7).open(prior=prior)
    assert desk.replay(flow).costs.sum() == approx(exact, abs=1e-12 * np.abs(flow).sum() + 1e-50)


@given(arrays(float, (5, 3), elements=st.floats(-1e3, 1e3)))
def test_lmsr_gives_nothing_for_loops_or_splits(flow):
    whole, split = Lmsr().open(3), Lmsr().open(3)
    slack = 1e-9 * np.abs(flow).sum() + 1e-300
    assert split.replay(flow).costs.sum() == approx(whole.trade(flow.sum(axis=0)), abs=slack)
    split.trade(-flow.sum(axis=0))
    assert split.revenue == approx(0, abs=slack)


def test_dust_costs_its_price():
    assert Lmsr().open(prior=[0.3, 0.7]).price([1e-12, 0]) == approx(0.3e-12, rel=1e-9, abs=0)


@pytest.mark.parametrize("step", [1e6, 500])
def test_a_price_that_underflows_comes_back(step):
    desk, count = Lmsr(liquidity=1).open(2), int(1e6 / step)
    desk.replay([[step, 0]] * count)
    assert list(desk.quote) == [1, 0]
    assert desk.worst_case_loss == approx(math.log(2))
    desk.replay([[-step, 0]] * count)
    assert desk.quote == approx([0.5, 0.5])


@pytest.mark.parametrize("bundle", [[1, math.nan], [1, 2, 3], [math.inf, 0], "ab"])
def test_a_malformed_bundle_changes_nothing(bundle):
    desk = Lmsr().open(2)
    with pytest.raises(InputError, match="bundle"):
        desk.trade(bundle)
    assert desk.revenue == 0
