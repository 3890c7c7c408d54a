"""One suite over every belief, schedule and strategy, and over random mixtures of them."""

import math

import numpy as np
import polars as pl
import pytest
from helpers import both_speeds
from hypothesis import given, settings
from hypothesis import strategies as st
from polars.testing import assert_frame_equal
from pytest import approx

from oddsmith.agents import Belief, Schedule, Strategy
from oddsmith.agents.traders.behaviour import _varying
from oddsmith.market import Maker
from oddsmith.market.native import Struct
from oddsmith.scenarios import Scenario, change, run
from oddsmith.scenarios.stage import Stage
from oddsmith.scenarios.studies.worker import Job, play, stack

NEEDED = {
    "sampled": {"choices": [[0.2, 0.3, 0.5], [0.8, 0.2, 0.0]]},
    "fixed": {"probabilities": [0.0, 0.3, 0.7]},
    "biased": {"base": "bayesian", "confidence": 2, "longshot": 0.2, "lean": 1},
    "social": {"base": {"kind": "bayesian", "rate": 0.5}, "tolerance": 0.4},
    "learning": {"learner": "betting-experts"},
    "on-move": {"threshold": 0.01, "delay": 1},
    "arbitrageur": {"size": 5},
    "glosten-milgrom": {"informed": 0.02},
    "bayesian-quoter": {"sd": 0.02},
}


QUOTERS = ("inventory-quoter", "glosten-milgrom", "bayesian-quoter")  # They take two outcomes.
FOR_TWO = {"choices": [[0.2, 0.8], [1.0, 0.0]], "probabilities": [0.0, 1.0]}


def tables(family):
    kinds = [kind for kind, part in family.kinds.items() if part.is_built_in() and kind != "table"]
    return [{"kind": kind} | NEEDED.get(kind, {}) for kind in kinds]


ROLES = {"belief": tables(Belief), "schedule": tables(Schedule), "strategy": tables(Strategy)}
PARTS = [(role, table) for role, choices in ROLES.items() for table in choices]
MAKERS = [("maker", table) for table in tables(Maker)]


def described(group, **changes):
    usual = {"name": "tested", "count": 8, "cash": 30.0, "network": {"kind": "cycle"}}
    others = {"name": "others", "count": 3, "strategy": "noise"}
    world = {"truth": "features", "news": {"rate": 0.5}, "half_life": 3, "polls": 4}
    base = {"horizon": 8.0, "rounds": 2, "market": {"outcomes": 3}, "world": world}
    group = dict(group)
    maker, strategy = changes.get("maker", {}), group.get("strategy", {})
    kind = strategy if isinstance(strategy, str) else strategy.get("kind", "kelly")
    needs_a_book = Strategy.kinds[kind].needs_a_book
    if needs_a_book or maker.get("kind") == "none":
        others["strategy"], base["book"] = {"kind": "zero-intelligence", "most": 10}, {}
        changes.pop("market", None)  # A book takes no securities.
    if maker.get("kind") == "pm-amm" or (strategy and strategy["kind"] in QUOTERS):
        belief = usual["belief"] = group.pop("belief", {})
        for key in belief.keys() & {"choices", "probabilities"}:
            usual["belief"] = {"kind": belief["kind"], key: FOR_TWO[key]}
        changes["market"], usual["belief"] = {}, usual["belief"] or "dirichlet"
    return Scenario.from_dict(base | {"traders": [usual | group, others]} | changes)


def check_books(result):
    traders, summary = result.traders, result.summary()
    assert traders["cash"].min() >= 0 and traders["shares"].to_numpy().min() >= 0
    turnover = summary["volume"] + summary["shares"] + 1
    assert traders["profit"].sum() + summary["profit"] == approx(0, abs=1e-9 * turnover)
    assert all(math.isfinite(v) for v in summary.values() if isinstance(v, float))
    assert traders["belief"].to_numpy().sum(axis=1) == approx(1)
    cash = traders["opening_cash"].to_numpy()
    for market, outcome in enumerate(result.markets["outcome"]):  # Solvent after every trade.
        wealth = np.repeat(cash[:, None], len(result.outcomes), axis=1)
        trades = result.trades.filter(market=market)
        assert trades["time"].is_sorted()
        for row in trades.iter_rows(named=True):
            wealth[row["trader"]] += np.array(row["bundle"]) - row["cost"]
            if row.get("seller", -1) >= 0:
                wealth[row["seller"]] -= np.array(row["bundle"]) - row["cost"]
            else:  # With a book, one order's fills are solvent together.
                assert "seller" in row or wealth[row["trader"]].min() >= -1e-9 * turnover
        cash = wealth[:, outcome]
    assert traders["cash"].to_numpy() == approx(cash, rel=1e-14, abs=1e-9 * turnover)


@pytest.mark.parametrize(("role", "table"), PARTS, ids=[table["kind"] for _, table in PARTS])
def test_every_part(role, table):
    scenario = described({role: table})
    result = both_speeds(scenario)
    check_books(result)
    assert result.groups()["trades"][0] > 0
    # It survives being saved, and polling it more often does not change what it does.
    again = change(Scenario.from_dict(scenario.to_dict()), {"world.polls": 37})
    assert_frame_equal(run(again).trades, result.trades, check_exact=True)


EARLY_OR_LATE = {"kind": "uniform", "low": 0, "high": 7}


def spread_out(part):
    """Its keys that may be distributions, each as a narrow one."""
    numbers = {key: (getattr(part, key), mark) for key, mark in _varying(type(part)).items()}
    return {
        key: {
            "kind": "uniform",
            "low": max(0.9 * x, mark.low),
            "high": min(1.1 * x or 0.1, mark.high),
        }
        for key, (x, mark) in numbers.items()
        if isinstance(x, float) and 0 <= x < 1e9
    }


def check_batch(scenario):
    """Runs that share a set-up give what each gives alone. Returns whether they could share one."""
    jobs = [Job(repeat, scenario, repeat) for repeat in range(3)]
    together, alone = play(jobs, True), [play([job], True) for job in jobs]
    assert together.rows["error"].to_list() == [None] * 3
    for key in ("rows", "tape"):
        each = stack([getattr(batch, key) for batch in alone])
        assert_frame_equal(getattr(together, key), each, check_exact=True, check_dtypes=False)
    return Stage(scenario).keep()


@pytest.mark.parametrize(("role", "table"), [*PARTS, *MAKERS], ids=str)
def test_every_part_can_be_reset_for_another_replicate(role, table):
    group = {"cash": {"kind": "lognormal", "median": 30}}
    if table["kind"] not in ("social", "word-of-mouth"):
        group["network"] = None
    if role == "maker":
        scenario = described(group, maker=table, rounds=1)
    else:
        part = getattr(described({role: table}).traders[0], role)
        scenario = described(group | {role: table | spread_out(part)}, rounds=1)
    is_shared = check_batch(scenario)
    assert is_shared or scenario.book or scenario.traders[0].network


@pytest.mark.parametrize(
    ("group", "is_shared"),
    [
        ({}, True),
        ({"latency": {"kind": "uniform", "low": 0, "high": 1}}, True),
        ({"latency": 0.5, "price_limit": {"kind": "uniform", "low": 0, "high": 0.1}}, False),
        (
            {"follows": "late", "schedule": {"kind": "poisson", "enter": EARLY_OR_LATE}},
            False,
        ),
        ({"follows": 2}, False),
    ],
)
def test_many_markets_can_be_reset_for_another_replicate(group, is_shared):
    markets = [{"count": 2}, {"name": "late", "outcomes": 3, "opens": 2.0}]
    maker = {"kind": "hedged", "shared": True}
    world = {"truth": "drawn", "correlation": 0.5, "news": {"rate": 0.5}}
    traders = [{"count": 8, "belief": "bayesian"} | group]
    given = {"horizon": 8.0, "markets": markets, "maker": maker, "world": world, "traders": traders}
    assert check_batch(Scenario.from_dict(given)) == is_shared


@pytest.mark.parametrize(("role", "table"), [*PARTS, *MAKERS], ids=str)
def test_no_built_in_part_falls_back_to_python(role, table, monkeypatch):
    def call_back(struct, name, *given, usual=Struct.call_back):
        """A book asks Python for memory, and an absent maker only refuses."""
        assert name in ("grow", "turn_page") or type(struct).__name__ == "Absent"
        usual(struct, name, *given)

    monkeypatch.setattr(Struct, "call_back", call_back)
    scenario = described({}, maker=table) if role == "maker" else described({role: table})
    result = run(scenario)
    assert result.summary()["trades"] > 0  # Or no hook would have been called.
    check_books(result)


@settings(max_examples=120)
@given(
    st.fixed_dictionaries(
        {role: st.sampled_from(choices) for role, choices in ROLES.items()}
        | {
            "cash": st.sampled_from([0.0, 1e-3, 30.0, 1e9, {"kind": "pareto", "minimum": 1}]),
            "latency": st.sampled_from([0.0, 1.0, {"kind": "uniform", "low": 0, "high": 2}]),
        }
    ),
    st.sampled_from(tables(Maker)),
    st.sampled_from([0, 0.03]),
    st.sampled_from([{}, {"a or b": ["0", "1"]}]),
    st.integers(0, 1000),
)
def test_any_mixture_conserves_money_and_stays_solvent(group, maker, fee, securities, seed):
    market = {"outcomes": 3, "securities": securities}
    check_books(both_speeds(described(group, maker=maker | {"fee": fee}, market=market, seed=seed)))


@pytest.mark.parametrize(
    "changes",
    [
        lambda scenario: {"maker.kind": "ls-lmsr"},
        lambda scenario: {"traders": [{"name": "newcomers", "count": 5}, *scenario.traders]},
        lambda scenario: {"traders.others.count": 30},
    ],
)
def test_the_others_draws_stay_as_they_were(changes):
    def draws(result):
        first = result.traders.filter(group="tested")["trader"][0]
        own = result.trades.filter(pl.col("trader").is_between(first, first + 7))
        orders = own.select("time", "bundle", pl.col("trader") - first).rows()
        minds = result.traders.filter(group="tested").select("belief", "opening_cash").rows()
        return (
            orders,
            minds,
            result.table("news")["time"].to_list(),
            result.markets["outcome"].to_list(),
        )

    cash = {"kind": "lognormal", "median": 1e6}
    scenario = described(
        {"strategy": {"kind": "noise"}, "belief": {"kind": "bayesian", "rate": 1}, "cash": cash}
    )
    before, after = draws(run(scenario)), draws(run(change(scenario, changes(scenario))))
    assert before[0] == after[0] and before[2:] == after[2:]
    assert [cash for _, cash in before[1]] == [cash for _, cash in after[1]]
    assert [belief for belief, _ in before[1]] == [belief for belief, _ in after[1]]
