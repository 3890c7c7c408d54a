"""The summary, against direct numpy versions of its definitions."""

import numpy as np
import polars as pl
import pytest
from helpers import crowd, scenario
from pytest import approx
from scipy.special import softmax

from oddsmith.agents import Noise, Traders
from oddsmith.analysis import Study
from oddsmith.analysis.diagnosis import conditions
from oddsmith.analysis.figures.summary_keys import KEYS
from oddsmith.market import Lmsr, Tracking
from oddsmith.scenarios import Market, replay, run


def of_flow(flow, **changes):
    def recorded(env, me):
        for bundle in flow:
            me.trade(bundle)
        yield env.timeout(1)

    market = Market(outcomes=len(flow[0]), outcome=1)
    return run(scenario(Traders(process=recorded, cash=1e9), market=market, **changes))


def test_every_figure_matches_its_definition():
    flow = np.random.default_rng(0).normal(0, 5, (200, 4))
    result = of_flow(
        flow, maker=Tracking(liquidity=20, fee={"kind": "pure-purchase", "rate": 0.01})
    )
    costs, prices = result.trades["cost"].to_numpy(), result.trades["prices"].to_numpy()
    quotes, sold = np.vstack([[0.25] * 4, prices[:-1]]), flow.cumsum(axis=0)
    pure = flow - flow.min(axis=1, keepdims=True)
    change, centred = np.diff(pure, axis=0, prepend=0), flow - flow.mean(axis=1, keepdims=True)
    ranked = np.sort(sold, axis=1)
    expected = {
        "trades": 200,
        "prices": prices[-1],
        "profit": costs.sum() - sold[-1, 1],
        "profits": costs.sum() - sold[-1],
        "worst_case_loss": sold[-1].max() - costs.sum(),
        "regret": sold[-1].max() - (quotes * flow).sum(),
        "clairvoyant_regret": sold[-1].max() - (softmax(sold / 20, axis=1) * flow).sum(),
        "estimation_gap": ((softmax(sold / 20, axis=1) - quotes) * flow).sum(),
        "volume": (costs - result.trades["fee"].to_numpy() - flow.min(axis=1)).sum(),
        "fees": (costs - flow.min(axis=1)).sum() * 0.01 / 1.01,
        "deviation_l2": (change[1:] ** 2).sum(),
        "deviation_linf": (np.abs(change[1:]).max(axis=1) ** 2).sum(),
        "variation": ((pure - pure.mean(axis=0)) ** 2).sum(),
        "path": (np.linalg.norm(pure, axis=1) * np.linalg.norm(change, axis=1)).sum(),
        "autocorrelation": (centred[1:] * centred[:-1]).sum() / (centred**2).sum(),
        "leader_changes": np.count_nonzero(np.diff(sold.argmax(axis=1))),
        "leader_margin": (ranked[:, -1] - ranked[:, -2]).min(),
        "dominant_periods": 1 + np.count_nonzero(np.diff(flow.argmax(axis=1))),
        "brier": ((prices[-1] - np.eye(4)[1]) ** 2).sum(),
        "log_score": -np.log(prices[-1, 1]),
    }
    summary, last = result.summary(), result.history().row(-1, named=True)
    for key, value in expected.items():
        assert summary[key] == approx(value, rel=1e-9), key
        assert last.get(key, value) == approx(value, rel=1e-9), key
    assert summary["loss_bound"] is None


@pytest.mark.parametrize(
    ("flow", "changes"),
    [([(0, 1), (1, 0)], 0), ([(0, 1), (1, 0), (1, 0)], 1), ([(1, 0), (0, 1), (1, 0)], 0)],
)
def test_a_leader_stays_until_strictly_overtaken(flow, changes):
    assert of_flow(flow).summary()["leader_changes"] == changes


def test_the_summary_is_the_same_without_the_tape():
    long = scenario(crowd(count=500), crowd(name="noise", strategy=Noise()), horizon=300)
    kept, dropped = run(long).summary(), run(long, tape=False).summary()
    assert kept["trades"] > 2**17
    for key, value in kept.items():
        assert dropped[key] == (value and approx(value, rel=1e-12)), key


def test_a_market_without_trades_has_a_summary():
    summary = run(scenario(crowd(count=0))).summary()
    assert (summary["trades"], summary["prices"], summary["worst_case_loss"]) == (0, [0.5, 0.5], 0)
    assert summary["profit"] is None
    assert set(summary) <= set(KEYS)


WOBBLE = np.tile([1.0, -1.0], 10)  # Its mean is 0, and the mean's standard error 1/√19.


def comparison(**makers):
    """A study of made-up runs. Each maker has the figures in which it is unlike the others."""
    usual = {"expected_profit": -10.0, "worst_case_loss": 20.0, "truth_distance": 0.1}
    usual |= {"loss_bound": pl.lit(None, pl.Float64), "volume": 1.0, "diverged": False}
    runs = pl.concat(
        pl.DataFrame({"replicate": range(20), "cell": cell}).with_columns(
            **usual | figures, error=pl.lit(None, pl.String)
        )
        for cell, figures in enumerate(makers.values())
    )
    cells = {"cell": range(len(makers)), "label": [*makers], "settings": '{"maker": {}}'}
    tables = {"cells": pl.DataFrame(cells), "runs": runs.with_row_index("run")}
    return Study({"kind": "compare", "outcomes": []}, tables)


def test_a_maker_that_diverged_is_never_chosen():
    once = np.arange(20) == 0
    wild = {"expected_profit": np.where(once, -1e70, 0), "diverged": once, "truth_distance": 0.01}
    study = comparison(wild=wild, steady={})
    assert study.summary()["choice"] == "steady"
    assert study.story().answer[-1] == "wild is ruled out, as its prices diverged in 1 run."
    study = comparison(wild=wild, wilder=wild)
    assert study.summary()["choice"] is None and "diverged with each" in study.story().answer[-1]


def test_a_larger_worst_case_loss_breaks_a_tie_and_is_named():
    study = comparison(risky={"worst_case_loss": 320 + WOBBLE}, safe={})
    assert study.story().answer[-2:] == [
        "Choose safe.",
        "risky on average loses 300 more in the worst outcome.",
    ]


@pytest.mark.parametrize(("spread", "hinted"), [(0.1, True), (1.0, False)])
def test_a_lead_in_accuracy_within_the_noise_calls_for_more_runs(spread, hinted):
    # A lead of 0.04 is 1.7 standard errors at the smaller spread, and 0.17 at the larger.
    deep = {"truth_distance": 0.06 + spread * WOBBLE, "expected_profit": -50.0}
    said = " ".join(comparison(thin={}, deep=deep).story().answer)
    assert "Choose thin. deep earns 40 less." in said
    assert ("deep may be more accurate: its error is 6.0 points against 10.0" in said) == hinted
    assert ("more runs would tell" in said) == hinted


@pytest.mark.parametrize("fee", [0.0, 0.5])
def test_experts_do_not_alternate_without_a_switch(fee):
    for trades in (1, 30):
        markets = replay(np.tile([3.3, 0.0], (trades, 1)), Lmsr(fee=fee)).markets
        met = conditions(markets).row(0, named=True)
        assert met["experts_estimate"] == approx(0, abs=1e-9)  # All shares are of the best outcome.
        assert not met["alternating_experts"] and met["low_deviation"] == (trades > 1)
