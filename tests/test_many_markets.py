"""Several markets at once: wallets, attention, spreading and correlation."""

import math

import numpy as np
import polars as pl
import pytest
from helpers import both_speeds, crowd, scenario
from hypothesis import given, settings
from hypothesis import strategies as st
from polars.testing import assert_frame_equal
from scipy.optimize import minimize_scalar
from scipy.stats import binom, kstest, spearmanr

from oddsmith.agents import Fixed, Kelly, Number, Schedule, Strategy, Traders, compiled
from oddsmith.analysis import Result
from oddsmith.analysis.results import recorder
from oddsmith.market import InputError, Quadratic
from oddsmith.scenarios import Market, Scenario, Simulation, change, load, run

MAKERS = ["lmsr", "quadratic", {"kind": "hedged"}, {"fee": 0.02}, {"liquidity": 3.0}]
ENDINGS = [{}, {"void": True}, {"outcome": 1}]
entries = st.builds(
    lambda shape, span, maker, ending, count: (
        shape | ending | {"opens": span[0], "closes": span[1], "maker": maker, "count": count}
    ),
    st.sampled_from(
        [{}, {"outcomes": 3}, {"range": [0, 10], "buckets": 5}, {"events": ["a", "b"]}]
    ),
    st.sampled_from([(0, 10), (0, 4), (4, 10), (2, 3)]),
    st.sampled_from(MAKERS),
    st.sampled_from(ENDINGS),
    st.integers(1, 2),
)
groups = st.fixed_dictionaries(
    {
        "count": st.integers(0, 5),
        "cash": st.sampled_from([0.0, 5.0, 300.0]),
        "follows": st.sampled_from([None, 1, 2]),
        "belief": st.sampled_from(["dirichlet", "bayesian", "noisy-signal"]),
        "schedule": st.sampled_from(
            ["poisson", "on-news", "on-move", {"kind": "periodic", "offset": 0}]
        ),
        "strategy": st.sampled_from(["kelly", "risk-neutral", "noise", "momentum"]),
        "latency": st.sampled_from([0.0, 1.0]),
    }
)


@settings(max_examples=40)
@given(st.lists(entries, min_size=2, max_size=3), st.lists(groups, min_size=1, max_size=3))
def test_money_is_conserved_and_all_stay_solvent_on_both_speeds(markets, traders):
    named = [group | {"name": f"g{k}"} for k, group in enumerate(traders)]
    world = {"truth": "drawn", "news": {"rate": 0.5}, "polls": 3}
    result = both_speeds(Scenario(horizon=10, markets=markets, world=world, traders=named))
    people, table = result.traders, result.markets
    gains = (people["cash"] - people["opening_cash"]).to_numpy()
    assert gains.sum() + table["profit"].sum() == pytest.approx(0, abs=1e-7)
    assert people["profit"].to_numpy() == pytest.approx(gains, abs=1e-7)
    assert (people["cash"] >= 0).all()
    tape = result.trades.join(table["market", "opens", "closes"], on="market")
    assert tape["time"].is_between(tape["opens"], tape["closes"]).all()
    assert_solvent_throughout(result)


def assert_solvent_throughout(result):
    """Replays each account from the tape: cash and the least that each holding can pay."""
    cash, held = result.traders["opening_cash"].to_numpy().copy(), {}
    events = [(row["time"], 0, row) for row in result.trades.iter_rows(named=True)]
    events += [(row["closes"], 1, row) for row in result.markets.iter_rows(named=True)]
    for _, is_close, row in sorted(events, key=lambda event: event[:2]):
        if is_close:
            for trader, market in [key for key in held if key[1] == row["market"]]:
                shares, paid = held.pop((trader, market))
                cash[trader] += paid if row.get("void") else shares[row["outcome"]]
            continue
        key = row["trader"], row["market"]
        shares, paid = held.get(key, (0, 0))
        held[key] = shares + np.array(row["bundle"]), paid + row["cost"]
        cash[key[0]] -= row["cost"]
        if not any(r["time"] == row["time"] and r is not row for _, c, r in events if not c):
            sure = sum(own[0].min() for k, own in held.items() if k[0] == key[0])
            assert cash[key[0]] + sure > -1e-7
    assert cash == pytest.approx(result.traders["cash"].to_numpy(), abs=1e-6)


@pytest.mark.parametrize("name", ["company", "election", "latency", "echo-chambers", "range"])
def test_one_entry_gives_the_trades_of_a_lone_market(name):
    data = {"market": {"range": [0, 9]}, "world": {}, "traders": [{"count": 9}], "horizon": 9}
    data = data if name == "range" else load(name).to_dict()
    entry = data["market"] | {"name": "only"}
    listed = {key: value for key, value in data.items() if key != "market"} | {"markets": [entry]}
    assert_frame_equal(run(Scenario(**data)).trades, run(Scenario(**listed)).trades)


@pytest.mark.parametrize("follows", [(1, 1), (["a"], ["b"])])
def test_markets_whose_traders_do_not_overlap_are_independent(follows):
    traders = [
        crowd(name=f"g{k}", follows=f, cash=20, strategy="kelly") for k, f in enumerate(follows)
    ]
    first = scenario(*traders, markets=[{"name": "a"}, {"name": "b"}], world={"truth": "drawn"})
    second = change(
        first, {"markets.b.maker": "quadratic", "markets.b.closes": 7, "markets.b.outcomes": 4}
    )
    assert_frame_equal(run(first).only("a").trades, run(second).only("a").trades)


def test_each_follows_so_many_markets_and_a_wake_up_goes_to_one():
    clock = {"kind": "periodic", "period": 0.25}
    group = crowd(count=300, follows=3, schedule=clock, strategy="noise")
    result = run(scenario(group, markets=[{"count": 10}]))
    assert result.traders["trades"].to_list() == [80] * 300
    positions = result.table("positions")
    assert positions.group_by("trader").agg(pl.n_unique("market"))["market"].to_list() == [3] * 300
    # Four standard deviations of the binomials.
    assert np.abs(result.markets["followers"] - 90).max() < 4 * math.sqrt(300 * 0.3 * 0.7)
    assert positions["trades"].std() == pytest.approx(math.sqrt(80 * 2 / 9), rel=0.1)


def test_attention_goes_to_the_markets_that_are_open():
    group = crowd(count=1, schedule={"kind": "periodic", "offset": 0}, strategy="noise")
    spans = [{"opens": 2, "closes": 5}, {"opens": 9, "closes": 12}]
    tape = both_speeds(scenario(group, markets=spans)).trades
    assert tape["time"].to_list() == [2, 3, 4, 5, 9, 10, 11, 12]
    assert tape["market"].to_list() == [0] * 4 + [1] * 4


def test_cash_is_missing_elsewhere_until_its_market_settles():
    def spender(env, me):
        early, late = me.markets["early"], me.markets["late"]
        early.buy(0, 100)  # 100 ln((e + 1) / 2) = 62.01
        me.memory["before"] = late.buy(0, 100), late.refusal
        yield early.settlement
        me.memory["after"] = env.now, round(me.cash, 2), late.buy(0, 100)

    markets = [Market(name="early", closes=5, outcome=0), Market(name="late")]
    result = run(scenario(Traders(cash=100, process=spender), markets=markets))
    assert result.memory["traders"] == [
        {"before": (False, "not enough cash"), "after": (5, 137.99, True)}
    ]


def stakes(count, belief=0.7, liquidity=1e5, **changes):
    """What a lone Kelly trader ends up having paid in each of these markets."""
    keys = {
        "count": 1,
        "cash": 1,
        "strategy": Kelly(),
        "belief": Fixed(probabilities=(belief, 1 - belief)),
    }
    described = scenario(
        crowd(**keys | changes),
        markets=[{"count": count}],
        maker={"liquidity": liquidity},
        horizon=20 * count,
    )
    return run(described).table("positions")["paid"].to_numpy()


@pytest.mark.parametrize(("count", "belief"), [(2, 0.7), (3, 0.7), (10, 0.55), (5, 0.9), (30, 0.7)])
@pytest.mark.parametrize("changes", [{}, {"latency": 0.5}])
def test_kelly_spreads_its_money_near_the_joint_optimum(count, belief, changes):
    wins = np.arange(count + 1)

    def loss(stake):
        return -binom.pmf(wins, count, belief) @ np.log1p(stake * (2 * wins - count))

    best = minimize_scalar(loss, bounds=(0, (1 - 1e-12) / count), method="bounded").x
    paid = stakes(count, belief, **changes)
    assert paid == pytest.approx(best, rel=0.1)
    assert loss(paid.mean()) < 0.95 * loss(best)
    assert paid.sum() < 1


@pytest.mark.parametrize(
    ("belief", "cheap", "dear", "count"),
    [(0.99, 0.5, 0.97, 3), (0.7, 0.2, 0.6, 7), (0.9, 0.5, 0.88, 29)],
)
def test_small_edges_do_not_crowd_out_a_large_one(belief, cheap, dear, count):
    wins = np.arange(count + 1)

    def growth(stakes):
        rest = 1 - stakes[0] - stakes[1] + stakes[1] * wins / count / dear
        logs = belief * np.log(rest + stakes[0] / cheap) + (1 - belief) * np.log(rest)
        return binom.pmf(wins, count, belief) @ logs

    grid = [
        (a, (0.9999 - a) * b) for a in np.linspace(0, 0.999, 100) for b in np.linspace(0, 1, 30)
    ]
    markets = [{"prior": [cheap, 1 - cheap]}, {"count": count, "prior": [dear, 1 - dear]}]
    group = crowd(
        count=1, cash=1, strategy=Kelly(), belief=Fixed(probabilities=(belief, 1 - belief))
    )
    result = run(scenario(group, markets=markets, maker={"liquidity": 1e6}, horizon=1000))
    paid = result.table("positions")["paid"]
    assert growth([paid[0], paid[1:].sum()]) > 0.95 * max(map(growth, grid))


@pytest.mark.parametrize("liquidity", [0.1, 1, 30])
@pytest.mark.parametrize(
    "changes", [{}, {"latency": 5}, {"strategy": {"kind": "kelly", "fraction": 0.5}}]
)
def test_alike_markets_get_alike_stakes(liquidity, changes):
    paid = stakes(30, liquidity=liquidity, **changes)
    assert paid.max() < 2 * paid.min()


def test_gains_in_a_void_market_cannot_be_lost_in_another():
    def lucky(env, me):
        void, other = me.markets["void"], me.markets["other"]
        void.buy(0, 100)
        yield env.timeout(2)
        void.sell(0, 100)  # Now worth nearly 100.
        me.memory["bought"] = [other.buy(0, shares) for shares in (180, 140)]  # For 126 and for 93.

    def pusher(env, me):
        yield env.timeout(1)
        me.markets["void"].buy(0, 900)

    markets = [{"name": "void", "void": True}, {"name": "other", "outcome": 1}]
    groups = Traders(cash=100, process=lucky), Traders(name="pusher", process=pusher)
    result = run(scenario(*groups, markets=markets))
    assert result.memory["traders"] == [{"bought": [False, True]}]
    assert result.traders["cash"].sum() + result.summary()["profit"] == pytest.approx(1100)


def test_set_endings_add_only_what_they_can_to_the_totals():
    markets = [{"void": True}, {"payout": [0.2, 0.8]}]
    result = run(scenario(markets=markets, world={}, maker={"fee": 0.05}))
    total, paid = result.summary(), result.markets.row(1, named=True)
    assert (total["fees"], total["worst_case_loss"]) == (paid["fees"], paid["worst_case_loss"])
    assert (total["expected_profit"], total["profit_sd"]) == pytest.approx((paid["profit"], 0))


def test_processes_go_on_past_an_early_settlement():
    def deepen(env, maker):
        while True:
            yield env.timeout(4)
            maker.set_liquidity(2 * maker.liquidity)

    def reinvest(env, me):
        yield me.markets["early"].settlement
        assert me.buy(0, 1) and me.market == "late"

    markets = [{"name": "late"}, {"name": "early", "closes": 5}]
    result = run(
        scenario(Traders(count=8, process=reinvest), markets=markets, maker={"process": deepen})
    )
    assert result.table("requotes")["market"].to_list() == [0] * 5 + [1]


def test_kelly_keeps_nothing_back_for_markets_where_it_has_no_edge():
    markets = [{"name": "mispriced"}, {"count": 9, "prior": [0.7, 0.3]}]
    group = crowd(count=1, cash=1, strategy=Kelly(), belief=Fixed(probabilities=(0.7, 0.3)))
    result = run(scenario(group, markets=markets, maker={"liquidity": 1e5}, horizon=200))
    assert result.table("positions")["paid"].to_numpy() == pytest.approx([0.4] + [0] * 9, abs=1e-3)


def test_a_trader_draws_a_key_once_for_all_their_markets():
    class Sized(Strategy):
        size: Number = 1.0

        @compiled
        def act(self, trader, market, time):
            market.scratch[:] = self.size
            market.order(market.scratch)

    group = crowd(follows=2, strategy=Sized(size={"kind": "uniform", "low": 1, "high": 2}))
    tape = run(scenario(group, markets=[{"count": 2}, {"outcomes": 3}])).trades
    assert tape["trader", "cost"].n_unique() == tape["cost"].n_unique() == 20


def test_a_process_roams_and_parts_in_python_work_across_markets():
    class Slow(Schedule):
        def next_time(self, now, world):
            return now + world.horizon / 10

    class Last(Strategy):
        def act(self, trader, market, time):
            market.order(np.eye(market.outcomes)[-1])

    def roamer(env, me):
        while True:
            yield env.timeout(1)
            me.memory[me.market] = me.outcomes
            assert me.buy(len(me.prices) - 1, 1)

    traders = Traders(name="a", process=roamer), crowd(count=2, schedule=Slow(), strategy=Last())
    markets = [{"name": "two", "closes": 10}, {"name": "three", "outcomes": 3}]
    result = both_speeds(scenario(*traders, markets=markets))
    assert result.traders["trades"].to_list() == [20, 10, 10]
    assert result.memory["a"] == [{"two": ("0", "1"), "three": ("0", "1", "2")}]


def test_a_makers_process_starts_at_the_open_and_reaches_the_other_markets():
    def hand_over(env, maker):
        maker.memory[maker.market] = env.now
        maker.requote(maker.markets["first"].prices)
        yield maker.settlement

    markets = [
        {"name": "first", "prior": [0.9, 0.1]},
        {"name": "next", "opens": 5, "maker": {"process": hand_over}},
    ]
    group = crowd(
        count=1,
        follows="next",
        schedule={"kind": "once", "at": 5},
        strategy={"kind": "nudge", "fraction": 1e-6},
    )
    result = both_speeds(scenario(group, markets=markets))
    assert result.maker_memory == {"next": 5}
    assert result.markets["prices"][1].to_list() == pytest.approx([0.9, 0.1], abs=1e-5)


def test_a_market_takes_the_scenarios_settings_where_it_gives_none():
    markets = [{"maker": Quadratic()}, {"maker": {"liquidity": 7}, "world": {"polls": 2}}]
    first, second = scenario(markets=markets, maker={"liquidity": 50, "fee": 0.01}).listings
    assert (first.maker.kind, first.maker.liquidity, first.maker.fee) == ("quadratic", 50, 0.01)
    assert (second.maker.kind, second.maker.liquidity, second.maker.fee) == ("lmsr", 7, 0.01)
    assert (first.world.polls, second.world.polls) == (50, 2)


@pytest.mark.parametrize("truth", ["drawn", "bell", "drifting"])
def test_truths_have_the_correlation_of_their_copula(truth):
    world = {"truth": truth, "correlation": 0.6, "polls": 1}
    described = Scenario(
        horizon=1, rounds=600, carry={"truth": False}, markets=[{"count": 2}], world=world
    )
    chances = run(described).table("polls")["truth"].to_numpy()[:, 0].reshape(-1, 2)
    # The rank correlation of a Gaussian copula, within four standard errors.
    assert spearmanr(*chances.T)[0] == pytest.approx(6 / math.pi * math.asin(0.3), abs=0.12)
    if truth == "drawn":
        assert kstest(chances[:, 1], "uniform").pvalue > 1e-4


def test_a_spooled_tape_and_a_saved_scenario_give_the_same_run(tmp_path, monkeypatch):
    monkeypatch.setattr(recorder, "_SPOOL_BYTES", 1)
    monkeypatch.setattr(recorder, "_LEAST_BYTES", 1)
    markets = [{"count": 2, "closes": 9}, {"range": [0, 1], "buckets": 3}]
    traders = Traders(count=30), Traders(name="biased", belief="biased")
    described = scenario(*traders, markets=markets, world={}, rounds=3)
    run(described, out=tmp_path / "out")
    saved, held = Result.load(tmp_path / "out"), run(described)
    assert_frame_equal(saved.trades, held.trades)
    assert_frame_equal(run(tmp_path / "out").trades, held.trades)
    assert saved.summary() == held.summary() == run(described, tape=False).summary()


def test_steps_give_the_same_run():
    simulation = Simulation("programme")
    for until in (0, 10, 10.5, 20, 41):
        simulation.run(until)
        assert simulation.markets["release-1"].is_open == (until > 10)
    assert_frame_equal(simulation.finish().trades, run("programme").trades)
    with pytest.raises(InputError, match=r"30 markets.*simulation.markets\['launch-1'\]"):
        _ = simulation.prices
    with pytest.raises(
        InputError, match=r"^there is no market 'lunch-1' here; did you mean 'launch-1'"
    ):
        _ = simulation.markets["lunch-1"]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"market": {}}, "not both"),
        ({"markets": [{"name": "a"}, {"name": "a"}]}, "two entries are named 'a'"),
        ({"markets": [{"name": "a", "count": 2}, {"name": "a-1"}]}, "two markets are named 'a-1'"),
        ({"markets": [{"name": "a", "closes": 101}]}, "markets.a.closes: time 101 is past"),
        ({"markets": [{"opens": 5, "closes": 5}]}, "markets.0.opens: time 5 is not before"),
        ({"markets": [{"maker": {"liquidity": -1}}]}, "markets.0.maker.liquidity: should be"),
        ({"markets": [{"maker": {"depth": 1}}]}, "markets.0.maker.*unknown key 'depth'"),
        ({"markets": [{"count": 10_000}, {}]}, "10,000 at most"),
        ({"traders": [{"follows": 3}]}, "3 is more than the number of markets, 2"),
        ({"traders": [{"follows": "sale"}]}, "did you mean 'sales'"),
        ({"traders": [{"count": 6_000_000}]}, "12,000,000 positions"),
        ({"world": {"truth": [0.5, 0.5]}}, "2 entries for 3 outcomes in the market “sales”"),
        ({"world": {"correlation": 0.5}}, "fixed truths cannot move together"),
        ({"auction": True}, "in one market"),
    ],
)
def test_bad_input_names_its_cause(changes, message):
    with pytest.raises(InputError, match=message):
        Scenario.from_dict({"markets": [{}, {"name": "sales", "outcomes": 3}]} | changes)
