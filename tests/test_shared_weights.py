"""A hedged maker with one set of weights for many markets, and the evidence that it gives."""

import math
import pickle
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from helpers import both_speeds, crowd, scenario
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx
from scipy.special import logsumexp, softmax

from oddsmith.market import Hedged, InputError, Leaning, Lmsr, check_maker
from oddsmith.scenarios import Scenario, Simulation, change, read_log, replay, run

LN2 = math.log(2)
SHARED = {"kind": "hedged", "shared": True}
FADE = {"kind": "leaning", "trend": -1.0, "memory": 0.0}
PAIR = SHARED | {"members": ["lmsr", FADE]}


def lmsr_revenue(prior, depth, bundles):
    return depth * logsumexp(np.log(prior) + np.sum(bundles, axis=0) / depth)


def fading_revenue(prior, depth, bundles):
    """FADE quotes what LMSR did before the last trade."""
    bundles, revenue = np.reshape(bundles, (-1, len(prior))), 0.0
    for t, bundle in enumerate(bundles):
        quote = softmax(np.log(prior) + bundles[: max(t - 1, 0)].sum(axis=0) / depth)
        revenue += depth * logsumexp(bundle / depth, b=quote)
    return revenue


def total(revenue, result):
    """What another maker would have taken on the same orders, in the markets that were not void."""
    return sum(
        revenue(
            row["prior"],
            row["liquidity"],
            np.reshape(
                result.trades.filter(market=row["market"])["bundle"].to_list(),
                (-1, len(row["prior"])),
            ),
        )
        for row in result.markets.iter_rows(named=True)
        if not row.get("void")
    )


def own_revenue(result):
    rows = result.markets.iter_rows(named=True)
    return sum(row["revenue"] - row["fees"] for row in rows if not row.get("void"))


def trades(*rows):
    return pl.DataFrame(rows, ["market", "time", "outcome", "shares"], orient="row")


def test_a_leaning_maker_quotes_its_formula():
    prior, flow = np.array([0.5, 0.3, 0.2]), np.array([[4.0, 0, 0], [0, -2, 0], [1, 0, 7]])
    desk = Leaning(liquidity=10, trend=1.5, memory=0.5, favourite=-0.25).open(prior=prior)
    desk.replay(flow)
    lmsr = softmax(np.log(prior) + flow.sum(axis=0) / 10)
    quote = prior * (lmsr / prior) ** 0.75 * np.exp(1.5 * ([0.25, 0.5, 1] @ flow) / 10)
    assert desk.quote == approx(quote / quote.sum())


def test_alone_it_keeps_the_contract_and_can_be_pickled():
    check_maker(Hedged(shared=True))
    desk = Hedged(shared=True).open(2)
    desk.trade([30, 0])
    twin = pickle.loads(pickle.dumps(desk))
    assert twin.trade([0, 50]) == desk.trade([0, 50]) and (twin.quote == desk.quote).all()
    assert desk.loss_bound == approx(100 * math.log(4))


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        ({"shared": True, "members": ["tracking"]}, "lmsr must be a member"),
        ({"members": ["lmsr", SHARED]}, "set shared on the hedged maker"),
    ],
)
def test_members_that_cannot_share_are_refused(table, cause):
    with pytest.raises(InputError, match=cause):
        Hedged.from_dict(table)


entries = st.builds(
    lambda outcomes, span, depth, fee, void, count: {
        "outcomes": outcomes,
        "opens": span[0],
        "closes": span[1],
        "maker": {"liquidity": depth, "fee": fee},
        "void": void,
        "count": count,
    },
    st.integers(2, 4),
    st.sampled_from([(0, 10), (0, 4), (4, 10)]),
    st.sampled_from([1.0, 10.0, 100.0]),
    st.sampled_from([0.0, 0.02]),
    st.sampled_from([False, False, True]),
    st.integers(1, 2),
)
groups = st.fixed_dictionaries(
    {
        "count": st.integers(1, 4),
        "cash": st.just(300.0),
        "belief": st.just("dirichlet"),
        "schedule": st.sampled_from(["poisson", "on-move"]),
        "strategy": st.sampled_from(["kelly", "noise", "momentum"]),
        "latency": st.sampled_from([0.0, 1.0]),
    }
)


def programme(markets, traders, rounds, maker):
    markets = [entry | {"maker": entry["maker"] | maker} for entry in markets]
    named = [group | {"name": f"g{k}"} for k, group in enumerate(traders)]
    world = {"truth": "drawn", "polls": 2}
    return Scenario(horizon=10, rounds=rounds, markets=markets, world=world, traders=named)


programmes = (
    st.lists(entries, min_size=2, max_size=3),
    st.lists(groups, min_size=1, max_size=2),
    st.integers(1, 2),
)


@settings(max_examples=12)
@given(*programmes)
def test_a_run_is_within_the_deepest_b_ln_2_of_lmsr_on_both_speeds(markets, traders, rounds):
    result = both_speeds(programme(markets, traders, rounds, SHARED))
    deepest, summary = max(entry["maker"]["liquidity"] for entry in markets), result.summary()
    assert own_revenue(result) >= total(lmsr_revenue, result) - deepest * LN2 - 1e-8
    bound = 0.0 if all(entry["void"] for entry in markets) else deepest * LN2
    for entry in markets:
        risk = math.log(entry["outcomes"]) + LN2 * entry["void"]
        bound += rounds * entry["count"] * entry["maker"]["liquidity"] * risk
    assert summary["loss_bound"] == approx(bound) and summary["worst_case_loss"] <= bound


@settings(max_examples=20)
@given(*programmes)
def test_at_one_depth_a_run_earns_exactly_the_mixture_of_the_totals(markets, traders, rounds):
    result = both_speeds(programme(markets, traders, rounds, PAIR | {"liquidity": 20.0}))
    totals = np.array([total(lmsr_revenue, result), total(fading_revenue, result)])
    assert own_revenue(result) == approx(20 * logsumexp(totals / 20, b=0.5), abs=1e-8)


orders = st.tuples(st.integers(0, 3), st.integers(0, 2), st.floats(-3, 4), st.booleans())


@given(
    st.lists(orders, min_size=1, max_size=40), st.lists(st.integers(0, 3), min_size=4, max_size=4)
)
def test_a_replay_is_within_its_bound_at_every_size_and_depth(flow, powers):
    rows = [
        (f"m{m}", t, "ABC"[i], (-1) ** sells * 10**size)
        for t, (m, i, size, sells) in enumerate(flow)
    ]
    log = read_log(trades(*rows), names=["A", "B", "C"])
    log.depths = 10.0 ** np.array(powers[: len(log.markets)])
    result = replay(log, SHARED)
    assert result.markets["liquidity"].to_list() == log.depths.tolist()
    assert own_revenue(result) >= total(lmsr_revenue, result) - log.depths.max() * LN2 - 1e-7
    assert result.markets["loss_bound"].null_count() == len(log.markets)
    bound = log.depths.sum() * math.log(3) + log.depths.max() * LN2
    assert result.summary()["loss_bound"] == approx(bound)


def test_the_extra_loss_can_be_taken_once_only():
    """Every market is primed before any is hit, so stale weights would lose b ln 2 in each."""
    # Each hit halves the other member's odds, so forty leave it nothing.
    rows = [(f"m{t % 40}", t, "yes", 5000.0) for t in range(80)]
    assert replay(trades(*rows), PAIR).summary()["excess_profit"] == approx(-100 * LN2)
    summary = replay(trades(*rows), PAIR | {"extra_loss": 7.0}).summary()
    assert summary["excess_profit"] == approx(-7)
    assert summary["worst_case_loss"] == approx(summary["loss_bound"]) == approx(4000 * LN2 + 7)


def test_what_a_void_market_earns_is_not_staked_elsewhere():
    swings = [("a", t, "yes", 300.0 * (-1) ** t) for t in range(20)]
    table = trades(*swings, ("b", 20, "yes", 5000.0), ("b", 21, "yes", 5000.0))
    result = replay(read_log(table, outcome={"a": "void", "b": "yes"}), PAIR)
    # LMSR loses b ln 2, and the other member b ln 2 more, at the opening weights.
    assert result.summary()["profit"] == approx(-100 * LN2 + 100 * math.log((1 + 1 / 2) / 2))


@pytest.mark.parametrize("clock", [lambda t: t, lambda t: f"2026-03-{t + 1:02}"])
def test_a_replay_learns_nothing_from_later_trades(clock):
    rows = [("a", 0, "A", 40), ("b", 1, "yes", 90), ("b", 2, "no", 60), ("a", 3, "B", 80)]
    rows += [("b", 4, "yes", 70), ("a", 5, "C", 30), ("b", 6, "no", 10)]
    rows = [(market, clock(t), outcome, shares) for market, t, outcome, shares in rows]
    other = [*rows[:5], ("a", clock(5), "C", 300), rows[6]]
    costs, others = (
        replay(trades(*flow), PAIR).trades.filter(market=1)["cost"] for flow in (rows, other)
    )
    assert costs[:3].equals(others[:3]) and costs[3] != approx(others[3])


def two_markets():
    described = scenario(crowd(count=0), markets=[{"name": "a", "closes": 5.0}, {"name": "b"}])
    changes = {"maker": PAIR | {"record_weights": True}, "world": {"truth": "drawn", "polls": 1}}
    return Simulation(change(described, changes), cash=1e6)


def test_a_quote_follows_trades_elsewhere_until_its_market_closes():
    simulation, shares = two_markets(), 100 * math.log(3)
    simulation.run(until=1.0)
    a, b = (simulation.me.markets[name] for name in "ab")
    a.buy(0, shares)
    assert a.prices[0] == approx((3 / 4 + 1 / 2) / 2)
    b.buy(0, shares)
    b.buy(1, shares)  # LMSR charges b ln(3/2) and the other b ln 2, so the weights are 3 to 4.
    moved = 3 / 7 * 3 / 4 + 4 / 7 * 1 / 2
    assert simulation.markets["a"].prices[0] == approx(moved)
    simulation.run(until=2.0)
    b.buy(0, shares)  # And now b ln 2 against b ln(5/2): 3 to 5.
    closing = 3 / 8 * 3 / 4 + 5 / 8 * 1 / 2
    simulation.run(until=6.0)
    b.buy(1, shares)
    assert a.prices[0] == approx(closing)
    result = simulation.finish()
    assert result.markets["prices"][0][0] == approx(closing)
    assert result.only("a").summary()["prices"][0] == approx(closing)
    assert result.table("polls").filter(market=0)["prices"][-1][0] == approx(closing)
    weights = result.table("weights").filter(market=1, trade=3)["weight"]
    assert weights.to_list() == approx([3 / 8, 5 / 8])


def test_a_market_that_starts_afresh_leaves_and_no_total_is_claimed():
    changes = {"depth_changes": [{"time": 5.0, "factor": 2.0}]}
    markets = [{"maker": SHARED | changes}, {"maker": SHARED}]
    assert both_speeds(scenario(markets=markets)).summary()["loss_bound"] is None


def test_an_auction_is_not_moved_by_its_idle_maker():
    described = scenario(crowd(strategy="kelly", cash=100), auction=True)
    shared, plain = run(change(described, {"maker": SHARED})).summary(), run(described).summary()
    assert shared["prices"] == approx(plain["prices"]) and shared["loss_bound"] == 0


def price_log(paths, **options):
    """Markets that take turns to trade, each from even odds."""
    paths = np.array(paths)
    count, length = paths.shape
    columns = {
        "market": [f"m{k}" for k in range(count) for _ in range(length)],
        "time": np.arange(paths.size).reshape(length, count).T.ravel(),
        "price": paths.ravel(),
    }
    return read_log(pl.DataFrame(columns | options), log_liquidity=100)


def test_the_e_value_is_the_product_of_the_likelihood_ratios():
    # FADE quotes 1/2 and then 3/4, where LMSR has 3/4 and then 1/2: the ratios are 4/3 and 5/4.
    summary = replay(price_log([[0.75, 0.5, 0.75]]), PAIR | {"fee": 0.05}).summary()
    assert summary["e_value"] == approx((1 + 4 / 3 * 5 / 4) / 2)


def test_efficient_prices_rarely_give_evidence():
    """The posteriors of a Bayesian who sees signals that are right 6 times in 10."""
    random, e_values = np.random.default_rng(0), []
    for _ in range(100):
        signals = np.where(random.random((3, 12)) < 0.6, 1, -1) * random.choice([-1, 1], (3, 1))
        paths = 1 / (1 + 1.5 ** -signals.cumsum(axis=1))
        e_values.append(replay(price_log(paths), SHARED).summary()["e_value"])
    for level in (0.05, 0.2, 0.5):
        assert np.mean(np.array(e_values) >= 1 / level) <= level


SWINGS = [[0.7, 0.3] * 10] * 2


@pytest.mark.parametrize(
    ("log", "options", "why"),
    [
        (price_log(SWINGS), {"mode": "prices"}, "by prices"),
        (price_log(SWINGS), {"usual": Lmsr(liquidity=300)}, "does not give the logged prices"),
        (price_log(SWINGS), {"prior": [0.6, 0.4]}, "does not give the logged prices"),
        (price_log(SWINGS, time=[*range(20)] * 2), {}, "the same time"),
        (trades(("a", 1, "yes", 5), ("a", 2, "no", 5)), {}, "no logged prices"),
        (
            read_log(pl.DataFrame({"market": [*"abab"], "price": [0.6] * 4}), log_liquidity=100),
            {},
            "no times",
        ),
    ],
)
def test_no_e_value_is_given_where_it_would_not_hold(log, options, why):
    summary = replay(log, SHARED, **options).summary()
    assert summary["e_value"] is None and why in summary["no_e_value"]


def test_the_words_and_a_comparison(cli):
    rows = [f"m{t % 2},{t},{0.3 if t // 2 % 2 else 0.7}\n" for t in range(40)]
    Path("log.csv").write_text("".join(["market,time,price\n", *rows]))
    common = ("replay", "log.csv", "--log-liquidity", 100, "--maker")
    maker = '{kind="hedged",shared=true,record_weights=true}'
    said = " ".join(cli(*common, maker, "--out", "one").out.split())
    assert "strong evidence that the logged prices were predictable" in said
    assert "e_value" not in cli(*common, "hedged", "--json").json
    compared = cli(*common, "lmsr", "--maker", maker, "--out", "two")
    assert compared.code == 0 and "no proven bound" not in " ".join(compared.out.split())
    totals = cli(*common, "lmsr", "--maker", maker, "--json").json["totals"]
    assert [row["loss_bound"] for row in totals] == approx([200 * LN2, 300 * LN2])


@pytest.mark.parametrize(("project", "excess"), [("RPP", 10.9), ("EERP", 5.7), ("SSRP", 5.5)])
def test_it_beats_lmsr_on_the_replication_markets(data, project, excess):
    """The excesses, in units of b, are those of a separate prototype, cut to one decimal."""
    file, findings = (data / "replication" / f"{name}_data.csv" for name in ("market", "finding"))
    log = read_log(file, where={"project": project}, outcomes=findings, log_liquidity=100)
    shared, plain = replay(log, SHARED).summary(), replay(log, Lmsr()).summary()
    assert (shared["profit"] - plain["profit"]) / 100 == approx(excess + 0.05, abs=0.05)
    assert math.log(shared["e_value"]) == approx(excess + 0.05, abs=0.05)
