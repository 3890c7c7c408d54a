"""Spread, depth, fill rate and the split of profit, against cases worked by hand."""

import math

import numpy as np
import polars as pl
import pytest
from helpers import both_speeds, crowd, scenario
from polars.testing import assert_frame_equal
from pytest import approx
from scipy.optimize import brentq
from test_book import floor

from oddsmith.agents import Traders
from oddsmith.analysis import load_result, plots, write_csv
from oddsmith.analysis.figures.summary_keys import NEED_A_BOOK
from oddsmith.analysis.reporting.pictures import pictures_of
from oddsmith.market import InputError
from oddsmith.scenarios import Scenario, Simulation, compare, load, replay, run, sweep, tune
from oddsmith.scenarios.logs import Log

PARTS = ["spread", "fees", "adverse_selection", "settlement"]
FEES = {"book.taker_fee": 0.02, "book.resting_fee": 0.005}


def lmsr_cost(shares, price=0.5, b=100):
    return b * math.log1p(price * math.expm1(shares / b))


def thin(**changes):
    return load("thin-book", changes)


def many(**changes):
    markets = [{"name": "a", "count": 2}, {"name": "b", "outcomes": 3, "opens": 4.0, "closes": 9.0}]
    bidders = crowd(name="bidders", strategy={"kind": "zero-intelligence", "lifetime": 0.7}, cash=9)
    takers = crowd(strategy="kelly", cash=30, count=4, follows=2)
    return scenario(bidders, takers, **{"markets": markets, "book": {}, "world": {}} | changes)


def words(subject):
    story = subject.story()
    tables = [" ".join([table.title, *table.header]) for table in story.tables]
    lines = [" ".join(line) for line in (*story.lines, *story.details)]
    return " ".join(
        [story.heading, *story.answer, *story.warnings, *story.reasons, *lines, *tables]
    )


def test_an_empty_then_one_sided_then_two_sided_book():
    simulation, buyer, seller, taker = floor(3, maker="none")
    simulation.run(until=10)
    buyer.buy("yes", 10, 0.48)
    simulation.run(until=30)
    seller.sell("yes", 10, 0.52)
    seller.sell("yes", 50, 0.60)
    seller.sell("yes", 5, 0.50, lifetime=0.1)  # It expires before the next look, with nobody there.
    simulation.run(until=99.9)
    taker.buy("yes", 4)
    s = simulation.finish().summary()
    assert (s["empty_time"], s["one_sided_time"]) == approx((0.1, 0.2))
    assert s["spread"] == approx(0.1 * 1 + 0.2 * 0.52 + 0.7 * 0.04)
    # 10 at 0.52 and 6 at 0.60 average 0.55.
    assert s["book_depth"] == approx(0.2 * 10 + 0.7 * (10 + 16), rel=1e-5)
    assert (s["orders"], s["fill_rate"], s["maker_share"]) == (5, approx(8 / 79), 0)


def test_spread_and_depth_count_the_maker_the_orders_and_the_fees():
    simulation, seller = floor(1, book={"taker_fee": 0.02})
    seller.sell("yes", 20, 0.52)
    last = simulation.finish().table("quotes").row(-1, named=True)
    assert (last["bid"], last["ask"]) == approx((-lmsr_cost(-1) * 0.98, lmsr_cost(1) / 0.98))
    bought = brentq(lambda n: (lmsr_cost(n - 20) + 10.4) / 0.98 / n - 0.55, 29, 500)
    sold = brentq(lambda n: -lmsr_cost(-n) * 0.98 / n - 0.45, 1, 500)
    assert (last["bid_depth"], last["ask_depth"]) == approx((sold, bought), rel=1e-5)


def test_a_large_book_is_looked_at_less_often_but_for_all_of_the_time():
    bidders = crowd(count=5000, strategy={"kind": "zero-intelligence"})
    quotes = run(scenario(bidders, book={}, maker="none")).table("quotes")
    assert len(quotes) < 50 and quotes["span"].sum() == approx(20)
    assert quotes["time"].to_numpy() == approx(quotes["span"].cum_sum() - quotes["span"] / 2)


def test_without_a_book_they_come_from_the_tape():
    simulation = Simulation(Scenario(), cash=1000)
    simulation.run(until=25)
    simulation.me.move_to([0.8, 0.2])
    result = simulation.finish()
    assert result.exchange_figures()["spread"][0] is None  # Its maker may have been changed.
    del result.info["by_hand"]
    before, after = (lmsr_cost(1, p) + lmsr_cost(-1, p) for p in (0.5, 0.8))
    figures = result.exchange_figures().row(0, named=True)
    assert figures["spread"] == approx(0.25 * before + 0.75 * after)
    assert (figures["fill_rate"], figures["maker_share"], figures["empty_time"]) == (1, 1, 0)


@pytest.mark.parametrize("maker", [{"fee": 0.02}, {"kind": "pm-amm", "decay": True}, "hedged"])
def test_a_maker_alone_reads_the_same_with_and_without_a_book(maker):
    group = crowd(strategy={"kind": "noise", "size": 5.0})
    plain, booked = (run(scenario(group, maker=maker, **keys)) for keys in ({}, {"book": {}}))
    assert_frame_equal(plain.exchange_figures(), booked.exchange_figures(), rel_tol=1e-5)


def test_a_carried_learner_has_no_spread_from_its_settings():
    result = run(scenario(maker="optimistic", rounds=2, carry={"learner": True}))
    assert result.exchange_figures()["spread"].is_null().to_list() == [False, True]


@pytest.mark.parametrize(
    "maker",
    ["none", "ls-lmsr", {"kind": "pm-amm", "decay": True}, {"kind": "hedged", "shared": True}],
)
def test_looking_changes_no_trade(maker, monkeypatch):
    described = many(maker=maker, markets=[{"count": 3}])
    watched = both_speeds(described)
    assert run(described, tape=False).summary() == watched.summary()
    monkeypatch.setattr("oddsmith.scenarios.series.SLOTS", 1)
    for table in ("trades", "traders"):
        assert_frame_equal(run(described).table(table), watched.table(table), check_exact=True)


def test_glosten_and_milgroms_first_trade():
    """Quotes of 2/5 and 3/5 become 1/2 and 9/13 after a purchase."""

    def quoter(env, me):
        me.buy(0, 1, 0.4), me.sell(0, 1, 0.6)
        yield env.timeout(11)
        me.cancel(), me.buy(0, 1, 0.5), me.sell(0, 1, 0.7)  # On ticks, their mid is 3/5.

    def taker(env, me):
        yield env.timeout(10)
        me.buy(0, 1)

    groups = [Traders(name=f.__name__, cash=9, process=f) for f in (quoter, taker)]
    result = run(Scenario(maker="none", book={}, market={"outcome": 0}, traders=groups))
    # Half the effective spread of 0.2, of which nothing is realised.
    rows = np.array([[0.1, 0, -0.1, -0.4, -0.4], [-0.1, 0, 0.1, 0.4, 0.4]])
    assert result.profit_split().drop("party").to_numpy() == approx(rows)
    assert result.profit_split(math.inf).row(0)[1:] == approx((0.1, 0, -0.5, 0, -0.4))
    assert result.inventory().rows() == [(10, "quoter", -1), (10, "taker", 1)]


def test_an_lmsr_loses_b_kl_to_a_move():
    flow = Log.of_bundles(["yes", "no"], np.array([[100 * math.log(1.5), 0.0]]))
    maker = replay(flow).profit_split(0).row(-1, named=True)
    assert maker["spread"] + maker["adverse_selection"] == approx(-2.013551, abs=1e-6)
    assert maker["profit"] is None


def test_a_requote_is_part_of_the_path_of_the_mid():
    simulation = Simulation(Scenario(), cash=1000)
    for time, prices in ((10, [0.2, 0.8]), (12, [0.7, 0.3])):
        simulation.run(until=time)
        simulation.maker.requote(prices)
        if time == 10:
            simulation.me.buy(0, 10)
    me = simulation.finish().profit_split(3).row(0, named=True)
    assert (me["spread"], me["adverse_selection"]) == approx((2 - lmsr_cost(10, 0.2), 7 - 2))


@pytest.mark.parametrize(
    "described",
    [
        thin(**FEES, **{"maker.fee": 0.01, "rounds": 2}),
        thin(**FEES, maker="none"),
        many(),
        many(markets=[{"name": "a"}, {"name": "b", "void": True}], book={"taker_fee": 0.01}),
        scenario(world={}, maker={"fee": 0.02}),
    ],
)
def test_the_split_adds_up_to_the_ledgers_profits(described):
    result = run(described)
    s, split = result.summary(), result.profit_split()
    known = dict(result.groups()["group", "profit"].rows())
    known |= {"the maker": s["profit"], "the exchange": s.get("book_fees")}
    sums = split.select(pl.sum_horizontal(PARTS)).to_series()
    assert sums.to_list() == approx([known[party] for party in split["party"]])
    assert split.select(PARTS).sum().row(0) == approx([0] * 4, abs=1e-8)
    if result.has_book and result.has_maker:
        own = [s["spread_income"], s["fees"], s["adverse_selection"]]
        assert result.profit_split(math.inf).row(-1)[1:4] == approx(own)


def test_history_and_inventory_count_the_makers_own_fills(monkeypatch):
    monkeypatch.setattr("oddsmith.analysis.results.exchange._SLICE", 64)
    result = run(thin(**FEES))
    held = result.traders["shares"].to_numpy().sum(axis=0)
    assert result.history()["profits"][-1].to_list() == approx(result.summary()["profits"])
    assert result.timeline()["profit"][-1] == approx(result.summary()["profit"])
    assert result.inventory().filter(party="the maker")["shares"][-1] == approx(held[1] - held[0])


@pytest.mark.parametrize("maker", ["none", "lmsr"])
def test_many_books_are_saved_exported_and_taken_one_by_one(maker, tmp_path):
    result = run(many(maker=maker))
    loaded = load_result(result.save(tmp_path / "out"))
    assert loaded.summary() == result.summary()
    for name in loaded.tables:
        write_csv(loaded.table(name), tmp_path / f"{name}.csv")
    one, whole = loaded.only("b"), result.markets.row(2, named=True)
    assert {key: one.summary()[key] for key in NEED_A_BOOK} == {k: whole[k] for k in NEED_A_BOOK}
    assert one.groups()["orders"].sum() == whole["orders"]
    assert one.table("quotes")["time"].is_between(4, 9).all() and words(one)
    plots.save(plots.book, loaded, tmp_path / "b.png", market="b", outcome=1)
    assert {"book", "inventory"} <= {picture.plot for picture in pictures_of(loaded)}


def test_with_no_maker_nothing_is_said_of_one():
    bare = thin(maker="none")
    subjects = [
        run(bare),
        run(thin(maker="none", rounds=2, **{"carry.learner": True})),
        run(many(maker="none")),
        run(Scenario(maker="none", book={})),
        sweep(bare, {"book.tick": [0.01, 0.05]}, replicates=3, workers=1),
        sweep(many(maker="none"), replicates=2, workers=1),
    ]
    for text in map(words, subjects):
        assert "spread" in text
        for phrase in ("none maker", "maker's", "bound", "orst-case", "Regret", "a maker pays"):
            assert phrase not in text


def test_seeding_is_priced_and_no_maker_is_not_chosen_for_being_free():
    charged = thin(**{"maker.fee": 0.01})
    study = compare(charged, ["none", "lmsr"], replicates=30, workers=1)
    assert study.cells["label"][0] == "none" and study.summary()["choice"] is None
    text = words(study)
    assert "can never cost over 104" in text and "the spread falls" in text  # 150 ln 2.
    assert "Choose" not in text and "equal loss bound" not in text
    three = compare(thin(maker="none"), ["lmsr", "quadratic", "none"], replicates=3, workers=1)
    assert three.means("loss_bound")["mean"].to_list() == approx([150 * math.log(2)] * 2 + [0])
    assert three.summary()["choice"] in ("lmsr", "quadratic")


def test_tuning_for_depth():
    vary, limits = {"maker.liquidity": [10, 100, 300]}, ["book_depth >= 60"]
    study = tune(thin(), vary, minimise="loss_bound", limits=limits, replicates=5, workers=1)
    assert study.summary()["best"] == {"maker.liquidity": 100}  # An LMSR alone offers about 0.8 b.


def test_what_cannot_be_had_is_refused_by_its_cause(tmp_path):
    for call, cause in [
        (lambda: sweep(scenario(), metric="spread"), r"\[book\]"),
        (lambda: sweep(thin(maker="none"), {"maker.liquidity": [1, 2]}), "change nothing"),
        (lambda: run(thin()).profit_split(-1), "delay"),
        (lambda: run(thin(), tape=False).profit_split(), "without its tape"),
        (lambda: plots.save(plots.book, run(scenario()), tmp_path / "a.png"), r"\[book\]"),
    ]:
        with pytest.raises(InputError, match=cause):
            call()
