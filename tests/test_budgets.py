"""The self-sizing maker, makers that are capped by a budget, and markets that share one."""

import copy
import json
import math
import pickle

import numpy as np
import pytest
from helpers import PUMP, both_speeds, crowd, scenario
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx
from scipy.special import logsumexp
from typer.testing import CliRunner

from oddsmith.analysis import plots
from oddsmith.analysis.reporting.lines import main_lines
from oddsmith.analysis.reporting.pictures import pictures_of
from oddsmith.market import InputError, Lmsr, Maker, Optimistic, SelfSizing, check_maker
from oddsmith.market.makers.self_sizing import Sizing
from oddsmith.scenarios import (
    Scenario,
    change,
    compare,
    load,
    read_log,
    replay,
    run,
    stress,
    tune,
)
from oddsmith.scenarios.cli import app
from oddsmith.scenarios.environments import MakerEnv
from oddsmith.scenarios.logs import Log

CAPPED = [
    {"kind": "lmsr"},
    {"kind": "hedged"},
    {"kind": "optimistic"},
    {"kind": "optimistic", "optimism": -3, "rate": "sqrt"},
    {"kind": "tracking", "share": 0.3},
    {"kind": "coin-betting"},
    {"kind": "learning", "learner": "betting-experts"},
]
SIZING = {"kind": "self-sizing", "budget": 50.0}


@st.composite
def attacks(draw):
    """A prior, and cycles of orders from dust to those that make prices underflow."""
    outcomes = draw(st.integers(2, 5))
    prior = 10 ** np.array(draw(st.lists(st.floats(-12, 0), min_size=outcomes, max_size=outcomes)))
    order = st.tuples(st.integers(0, outcomes - 1), st.floats(-3, 3) | st.floats(-14, 8))
    cycle = st.tuples(st.lists(order, min_size=1, max_size=4), st.booleans(), st.integers(1, 60))
    flow = []
    for orders, undone, repeats in draw(st.lists(cycle, min_size=1, max_size=6)):
        bundles = [10**power * np.eye(outcomes)[outcome] for outcome, power in orders]
        flow += (bundles + [-bundle for bundle in bundles] * undone) * repeats
    return prior / prior.sum(), np.array(flow)


def losses(maker, prior, flow):
    """After each trade and in each outcome, less what rounding can add."""
    costs = maker.open(prior=prior).replay(flow).costs
    rounding = 1e-10 + 1e-13 * np.abs(flow).sum(axis=1).cumsum()
    return (flow - costs[:, None]).cumsum(axis=0) - rounding[:, None]


@settings(max_examples=300)
@given(attacks(), st.sampled_from([0, 0.1, 1]), st.sampled_from([1e-4, 0.02, 1]), st.booleans())
def test_self_sizing_keeps_both_bounds(attack, sure_share, opening, charges):
    maker = SelfSizing(budget=50, sure_share=sure_share, opening=opening, fee=0.02 * charges)
    lost = losses(maker, *attack)
    assert lost.max() <= 50
    assert lost.min(axis=1).max() <= 50 * sure_share


@pytest.mark.parametrize("table", CAPPED, ids=str)
@settings(max_examples=60)
@given(attacks(), st.sampled_from([1, 100]), st.booleans())
def test_a_cap_holds(table, attack, liquidity, charges):
    keys = {"budget": 50, "liquidity": liquidity, "fee": 0.02 * charges}
    assert losses(Maker.from_dict(table | keys), *attack).max() <= 50


@pytest.mark.parametrize("table", [*CAPPED, SIZING], ids=str)
def test_the_contract_holds_on_a_budget(table):
    maker = Maker.from_dict(table | {"budget": 50})
    check_maker(maker)
    assert maker.open(3).loss_bound == 50


def test_the_guards_meet_the_worked_example():
    """After (10, 0) at b = 10, L = (3.7989, −6.2011) and p = (0.7311, 0.2689)."""

    def after_the_order(budget, sure_share=0.1):
        curve = SelfSizing(
            budget=budget, opening=10 * math.log(2) / budget, sure_share=sure_share
        ).curve(np.array([0.5, 0.5]))
        assert isinstance(curve, Sizing)
        curve.order(np.array([10.0, 0.0]))
        return curve

    curve = after_the_order(50)
    assert curve.deepest(curve.fill_dual) == approx(42.79508464)
    for depth, worst in ((10, 6.93147181), (100, 125.12502368), (1, 4.11211662)):
        curve = after_the_order(50)
        curve.stand(curve.fill, curve.fill_dual, depth)
        assert curve.worst.max() == approx(worst)
    assert after_the_order(50, 1.009637 / 50).is_within_allowance(100)
    assert not after_the_order(50, 1.009636 / 50).is_within_allowance(100)


def test_its_guards_agree_with_the_ledger():
    desk, random = SelfSizing(budget=50).open(prior=[0.7, 0.2, 0.1]), np.random.default_rng(1)
    worst, sure = [], []
    for _ in range(400):
        desk.trade(desk.bundle_to(random.dirichlet([2, 4, 6])))
        exposed = -desk.profits - desk.liquidity * np.log(desk.quote)
        worst.append(exposed.max())
        sure.append(-desk.liquidity * logsumexp(-exposed / desk.liquidity))
    assert max(worst) == approx(50)
    assert max(sure) <= 5 + 1e-9


def depth_after(prices):
    desk = SelfSizing(budget=100 * math.log(2)).open(2)  # It opens at a twentieth of 100.
    for price in prices:
        desk.trade(desk.bundle_to([price, 1 - price]))
    return desk.liquidity


def test_the_first_move_sets_the_depth_by_its_size():
    move = 0.1 * math.sqrt(1 / 0.55 + 1 / 0.45)
    assert depth_after([0.6]) == approx(5 * (0.01 + 8 * move) ** 0.6)
    assert depth_after([0.501]) < 1


def test_moves_that_cancel_deepen_it_and_as_large_ones_that_add_up_thin_it():
    assert depth_after(0.5 + 0.03 * np.arange(1, 9)) < 2.5 < 5 < depth_after([0.53, 0.5] * 4)


def test_a_complete_set_leaves_the_depth_alone():
    desk = SelfSizing(budget=100 * math.log(2)).open(2)
    desk.trade([3, 3])
    assert desk.liquidity == approx(5)


def test_it_has_no_unit_of_cash():
    flow = np.random.default_rng(1).exponential(size=(200, 3))
    small, large = (SelfSizing(budget=20 * k).open(3).replay(k * flow) for k in (1, 1024))
    assert large.prices == approx(small.prices)


def test_stress_finds_no_more_than_the_bounds():
    found = stress(SelfSizing(budget=50), trades=200, seconds=0.5).summary()
    assert 40 < found["worst_case_loss"] <= 50 and found["sure_loss"] <= 5 + 1e-9
    found = stress(Optimistic(budget=500), trades=200, seconds=0).summary()
    assert 400 < found["worst_case_loss"] <= 500


@pytest.mark.parametrize("table", CAPPED, ids=str)
def test_a_budget_that_is_never_needed_changes_nothing(table):
    flow = np.random.default_rng(1).normal(0, 10, (200, 3))
    free, capped = (Maker.from_dict(table | k).open(3).replay(flow) for k in ({}, {"budget": 1e9}))
    assert capped.costs == approx(free.costs, rel=1e-12)


def test_a_capped_lmsr_is_the_lmsr_of_that_bound():
    flow = np.random.default_rng(1).normal(0, 10, (200, 2))
    capped, thin = Lmsr(liquidity=1e4, budget=50), Lmsr(liquidity=50 / math.log(2))
    assert capped.open(2).replay(flow).costs == approx(thin.open(2).replay(flow).costs)
    assert Lmsr(liquidity=10, budget=50).open(2).loss_bound == approx(10 * math.log(2))


@pytest.mark.parametrize("table", [SIZING, {"kind": "hedged", "budget": 50}], ids=str)
def test_a_desk_is_copied_with_its_budget(table):
    desk = Maker.from_dict(table).open(2)
    desk.replay(PUMP[:7])
    twins = [copy.copy(desk), pickle.loads(pickle.dumps(desk))]
    costs = desk.replay(30 * PUMP).costs
    for twin in twins:
        assert (twin.replay(30 * PUMP).costs == costs).all()


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"maker": {"kind": "quadratic", "budget": 5}}, "logarithmic curve"),
        ({"maker": {"kind": "optimistic", "geometry": "euclidean", "budget": 5}}, "logarithmic"),
        ({"maker": {"budget": "pooled"}}, "no pool"),
        ({"maker": {"kind": "hedged", "members": [{"budget": 5}]}}, "member cannot"),
        ({"maker": SIZING | {"depth_changes": [{"time": 1, "factor": 2}]}}, "its own depth"),
        ({"maker": SIZING, "rounds": 2, "carry": {"learner": True}}, "afresh"),
        ({"budget": 5, "maker": "self-sizing", "markets": [{}, {"maker": "lmsr"}]}, "nothing"),
        ({"budget": 5, "maker": "self-sizing", "markets": [{}, {"maker": "tracking"}]}, "no loss"),
    ],
)
def test_what_cannot_be_held_to_a_budget_is_refused(keys, message):
    with pytest.raises(InputError, match=message):
        run(Scenario.from_dict(keys))


def test_a_process_may_set_the_fee_but_not_the_depth():
    def charge(env, maker):
        yield env.timeout(1)
        maker.set_fee(0.01)

    def deepen(env, maker):
        yield env.timeout(1)
        maker.set_liquidity(500)

    summary = run(scenario(maker=SelfSizing(budget=50, process=charge))).summary()
    assert summary["fees"] > 0 and summary["loss_bound"] == 50
    with pytest.raises(InputError, match="sets its own depth"):
        run(scenario(maker=Lmsr(budget=50, process=deepen)))
    with pytest.raises(InputError, match="budget"):
        MakerEnv(scenario(maker=SIZING, world={}))


@pytest.mark.parametrize("table", [SIZING, {"kind": "tracking", "budget": 50}], ids=str)
def test_the_tape_has_the_depth_that_a_desk_shows_even_with_latency(table):
    result = both_speeds(scenario(crowd(latency=1.0), maker=table))
    desk, depths = Maker.from_dict(table).open(2), []
    for bundle in result.trades["bundle"].to_numpy()[:60]:
        desk.trade(bundle)
        depths.append(desk.liquidity)
    assert result.trades["depth"].to_list()[:60] == approx(depths)
    summary = result.summary()
    assert summary["worst_case_loss"] <= 50 and summary["clairvoyant_regret"] is None


def programme(maker="self-sizing", **keys):
    """Rich traders take all that they can, in one market from the start and in another late."""
    raiders = crowd(belief={"kind": "dirichlet", "concentration": 0.5}, strategy="risk-neutral")
    markets = [{"name": "early", "count": 3}, {"name": "late", "outcomes": 3, "opens": 15.0}]
    return scenario(raiders, **{"maker": maker, "budget": 100.0, "markets": markets} | keys)


@pytest.mark.parametrize("maker", ["self-sizing", {"kind": "optimistic", "budget": "pooled"}])
@pytest.mark.parametrize("rounds", [1, 3])
def test_markets_draw_on_one_budget(maker, rounds):
    result = run(programme(maker, rounds=rounds))
    assert result.summary()["loss_bound"] == 100
    assert result.summary()["worst_case_loss"] <= 100
    assert result.markets["loss_bound"].null_count() == 4 * rounds


def test_a_pool_lends_to_busy_markets_and_keeps_half_a_share_for_the_last(tmp_path):
    raid = [*np.tile([[9, 0], [0, 9]], (200, 1)).tolist(), [1e4, 0]]
    rows = [f"{market},{yes},{no}" for market in "abcd" for yes, no in raid]
    (file := tmp_path / "log.csv").write_text("\n".join(["market,yes,no", *rows]))
    maker = {"kind": "optimistic", "liquidity": 10}
    result = replay(read_log(file, market="market", bundle=["yes", "no"]), maker, total_budget=100)
    # Each has 12.5, and takes half of what is left of the other 50.
    assert result.markets["worst_case_loss"].to_list() == approx(
        [37.5, 25, 18.75, 15.625], rel=1e-3
    )
    options = "--market market --bundle yes --bundle no --maker self-sizing --total-budget 100"
    output = CliRunner().invoke(app, ["replay", str(file), *options.split(), "--json"]).stdout
    assert json.loads(output)["loss_bound"] == 100


def test_other_makers_bounds_come_out_of_the_pool():
    markets = [{"count": 2}, {"maker": {"kind": "lmsr", "liquidity": 100}}]
    result = run(programme(markets=markets))
    assert result.markets["bound_share"][0] == approx((100 - 100 * math.log(2)) / 2)
    assert result.summary()["loss_bound"] == approx(100)


def test_an_entry_inherits_the_budget():
    hedged = {"kind": "hedged", "liquidity": 500, "fee": "variance", "record_weights": True}
    result = run(programme(SIZING, budget=None, markets=[{}, {"maker": hedged}]))
    assert result.markets["loss_bound"].to_list() == [50, 50]
    assert len(result.table("weights"))


@pytest.mark.parametrize("mode", ["bundles", "prices"])
def test_a_replay_of_its_own_tape_repeats_a_run(mode, tmp_path):
    trades = run(scenario(maker=SIZING)).trades.head(50)
    log = Log.of_bundles(["yes", "no"], trades["bundle"].to_numpy())
    if mode == "prices":
        prices = trades["prices"].to_numpy()[:, 0].tolist()
        (file := tmp_path / "log.csv").write_text("\n".join(["price", *map(repr, prices)]))
        log = read_log(file, price="price")
    again = replay(log, SIZING, mode=mode, prior="even").trades
    assert again["depth"].to_list() == approx(trades["depth"].to_list())
    assert again["cost"].to_list() == approx(trades["cost"].to_list())


@pytest.mark.parametrize(
    ("described", "bound"),
    [
        (scenario(), 100 * math.log(2)),
        (scenario(maker=SIZING), 50),
        (programme(), 100),
        (programme("lmsr"), 100 * math.log(24)),
    ],
)
def test_makers_are_compared_at_equal_bound(described, bound):
    study = compare(described, ["lmsr", "self-sizing", "quadratic"], replicates=2, workers=1)
    assert study.runs["loss_bound"].to_list() == approx([bound] * 6)


def test_a_budget_is_tuned_and_shared_out():
    described = programme(world={"truth": "drawn", "polls": 2}, horizon=16.0)
    tuned = tune(described, {"maker.budget": [5, 500]}, replicates=5, workers=1)
    assert tuned.summary()["best"] == {"maker.budget": 5}
    shared = tune(described, replicates=5, workers=1)
    best = shared.summary()["best"]
    early, late = (best[f"markets.{name}.maker.budget"] for name in ("early", "late"))
    assert 3 * early + late <= 100 and "Use a budget of" in str(shared)


@pytest.mark.parametrize(
    ("maker", "varies"),
    [
        ({"kind": "lmsr"}, False),
        ({"kind": "lmsr", "budget": 10}, False),
        (SIZING, True),
        ({"kind": "optimistic", "budget": 10}, True),
        ({"kind": "optimistic", "rate": "sqrt"}, True),
        ({"kind": "ls-lmsr"}, True),
        ({"kind": "profit-charging"}, True),
        ({"depth_changes": [{"time": 5, "factor": 3}]}, True),
    ],
    ids=str,
)
def test_the_report_plots_a_depth_that_varies(maker, varies):
    result = run(scenario(maker=maker))
    assert ("depth" in [picture.plot for picture in pictures_of(result)]) == varies
    line = np.array(plots.depth(result).lines[0].get_ydata())
    assert line[0] == result.markets["liquidity"][0]
    assert (np.ptp(line) > 1e-6) == varies
    if "depth_changes" in maker:
        assert line.tolist() == [100, 300, 300]


def test_only_a_depth_that_can_vary_is_recorded_and_told():
    assert "depth" not in run(load("company")).trades
    described = change(load("company"), {"maker": SIZING})
    for tape, words in ((True, "after the last trade"), (False, "at the open")):
        result = run(described, tape=tape)
        lines = {label: value for label, value, _ in main_lines(result, result.summary())}
        assert lines["Depth"].endswith(words)


@pytest.mark.parametrize(("count", "bound"), [(1, 10 * math.log(16)), (3, 150)])
def test_shared_weights_go_with_a_cap(count, bound):
    hedged = {"kind": "hedged", "shared": True, "liquidity": 10, "fee": "variance"}
    sales = {"count": count, "range": [0, 80], "buckets": 8, "opens": 5.0, "maker": hedged}
    result = both_speeds(programme(SIZING, budget=None, markets=[{}, sales]))
    assert result.summary()["loss_bound"] == approx(50 + bound)
    assert result.markets["worst_case_loss"].max() <= 50


@pytest.mark.parametrize("budget", [5, 1e9])
def test_a_capped_quote_follows_weights_that_are_learned_elsewhere(budget):
    maker = {"kind": "hedged", "shared": True}
    free, capped = (
        run(scenario(maker=maker | keys, markets=[{"count": 3}]))
        for keys in ({}, {"budget": budget})
    )
    assert (capped.markets["worst_case_loss"] <= budget).all()
    if budget > 5:
        assert capped.trades["cost"].to_list() == approx(free.trades["cost"].to_list())


@pytest.mark.parametrize("table", [SIZING, {"kind": "optimistic", "budget": 50}], ids=str)
def test_a_budget_holds_inside_a_book(table):
    quoting = crowd(name="quoting", strategy={"kind": "zero-intelligence", "most": 10})
    result = run(scenario(crowd(), quoting, maker=table, book={"tick": 0.01}))
    assert result.summary()["worst_case_loss"] <= 50 + 1e-9
    assert result.trades["depth"].is_between(1e-9, 1e6).all()
