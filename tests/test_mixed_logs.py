"""Logs whose markets differ in their outcomes, and replays at many settings."""

import json
import math

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from polars.testing import assert_frame_equal

from oddsmith.analysis import load_result
from oddsmith.market import Hedged, InputError, Lmsr
from oddsmith.scenarios import read_log, replay

THREE = {
    "market": ["launch", "office", "office", "launch", "office", "hire"],
    "outcome": ["yes", "Oslo", "Rome", "no", "Bern", "no"],
    "shares": [40, 30, 10, 25, 5, 20],
}
HAPPENED = {"launch": "yes", "office": "Rome", "hire": "no"}


def assert_same(one, alone):
    assert one.outcomes == alone.outcomes
    assert_frame_equal(one.trades.select(alone.trades.columns), alone.trades)
    assert_frame_equal(one.markets.select(alone.markets.columns), alone.markets)


@st.composite
def logs(draw):
    """Markets' trades with their prices, interleaved in time, and what happened in each."""
    rng, rows, happened = np.random.default_rng(draw(st.integers(0, 2**32))), [], {}
    for k, width in enumerate(draw(st.lists(st.sampled_from([2, 3, 8]), min_size=2, max_size=5))):
        names = ["yes", "no"] if width == 2 else list("abcdefgh"[:width])
        endings = [None, "void", names[-1], {names[0]: 0.25, names[1]: 0.75}]
        happened[f"m{k}"] = draw(st.sampled_from(endings))
        for name in [*names, *rng.choice(names, rng.integers(10))]:
            price = rng.uniform(0.2, 1) / width
            rows.append((f"m{k}", rng.random(), str(name), rng.normal(5, 20), price))
    columns = ["market", "time", "outcome", "shares", "price"]
    return pl.DataFrame(rows, columns, orient="row").sort("time"), happened


@settings(max_examples=25, deadline=None)
@given(logs(), st.sampled_from(["bundles", "prices"]))
def test_each_market_gives_what_it_gives_alone(drawn, mode):
    (table, happened), makers = drawn, [Lmsr(liquidity=50, fee=0.01), "quadratic", "hedged"]
    log = read_log(table, outcome=happened, price_of="traded")
    whole, study = replay(log, makers[0], mode=mode), replay(log, makers, mode=mode)
    assert whole.markets["name"].to_list() == table["market"].unique(maintain_order=True).to_list()
    assert repr(whole) and repr(study) and json.dumps(study.summary(), allow_nan=False)
    for name, outcome in happened.items():
        own = read_log(table.filter(market=name), outcome={name: outcome}, price_of="traded")
        assert_same(whole.only(name), replay(own, makers[0], mode=mode))
        keys = ["variant", "liquidity", "prices", "profit", "worst_case_loss", "brier"]
        alone = replay(own, makers, mode=mode).runs
        assert_frame_equal(study.runs.filter(name=name)[keys], alone[keys])


def test_figures_are_an_lmsrs_and_survive_saving(tmp_path):
    outcomes = pl.DataFrame({"market": list(HAPPENED), "resolution": list(HAPPENED.values())})
    outcomes.write_csv(tmp_path / "outcomes.csv")
    result = replay(read_log(pl.DataFrame(THREE), outcomes=tmp_path / "outcomes.csv"))
    revenue = 100 * math.log((math.exp(0.3) + math.exp(0.1) + math.exp(0.05)) / 3)
    assert result.markets["profit"][1] == pytest.approx(revenue - 10)
    assert result.summary()["loss_bound"] == pytest.approx(100 * math.log(2 * 3 * 2))
    assert "against 0.556 for even odds" in repr(result)  # (1/2 + 2/3 + 1/2) / 3
    loaded = load_result(result.save(tmp_path / "saved"))
    assert loaded.summary() == result.summary()
    assert_same(loaded.only("office"), result.only(1))
    again = replay(tmp_path / "saved" / "trades.parquet")
    assert again.markets["prices"].to_list() == result.markets["prices"].to_list()


def test_prices_with_a_row_for_each_outcome():
    quotes = {"a": {"yes": 0.6, "no": 0.4}, "b": {"x": 0.5, "y": 0.3, "z": 0.2}}
    rows = [(m, t, *quote) for m in quotes for t in (1, 2) for quote in quotes[m].items()]
    table = pl.DataFrame(rows, ["market", "time", "outcome", "price"], orient="row")
    result = replay(read_log(table, price_of="traded"), prior="even")
    for name, own in quotes.items():
        assert result.only(name).summary()["prices"] == pytest.approx(list(own.values()))


def test_weights_keep_their_market():
    maker, table = Hedged(record_weights=True), pl.DataFrame(THREE)
    alone = replay(table.filter(market="hire"), maker)
    assert_frame_equal(replay(table, maker).only("hire").table("weights"), alone.table("weights"))


def test_manifolds_binary_and_multiple_choice_markets(tmp_path):
    def bet(market, answer, before, after, shares):
        time = 1_700_000_000_000 + 1000 * len(bets)
        row = {"id": f"b{len(bets)}", "contractId": market, "createdTime": time, "outcome": "YES"}
        row |= {"amount": shares / 2, "shares": shares, "probBefore": before, "probAfter": after}
        bets.append(row | ({"answerId": answer} if answer else {}))

    def replayed(*markets):
        (tmp_path / "bets.json").write_text(
            json.dumps([row for row in bets[::-1] if row["contractId"] in markets])
        )
        return replay(tmp_path / "bets.json")

    bets = []
    bet("four", "p", 0.25, 0.4, 30)
    bet("binary", None, 0.5, 0.6, 50)
    bet("three", "x", 1 / 3, 0.5, 20)
    bet("pair", "u", 0.5, 0.7, 25)
    bet("pair", "v", 0.3, 0.4, 10)
    bet("four", "q", 0.2, 0.3, 15)
    bet("binary", None, 0.6, 0.65, 20)
    widths = {"four": 4, "binary": 2, "three": 3, "pair": 2}
    whole = replayed(*widths)
    for name, width in widths.items():
        assert len(whole.names(name)) == width
        assert_same(whole.only(name), replayed(name))
    assert replayed("binary", "pair").trades.schema["bundle"] == pl.Array(pl.Float64, 2)


def test_what_cannot_hold_for_every_market_is_refused():
    with pytest.raises(InputError, match=r"market 'office'.*unknown outcome 'yes'"):
        read_log(pl.DataFrame(THREE), outcome="yes")
    with pytest.raises(InputError, match="2 entries, but there are 3 outcomes"):
        replay(pl.DataFrame(THREE), prior=[0.5, 0.5])


def test_each_setting_gives_what_a_replay_at_it_gives(tmp_path):
    log = read_log(pl.DataFrame(THREE), outcome=HAPPENED)
    vary = {"maker.liquidity": "10..1000:log", "maker.fee": [0, 0.02]}
    study = replay(log, ["lmsr", "quadratic"], vary=vary, points=3)
    totals = study.totals()
    assert study.keys == [*vary, "maker"] and len(totals) == 12
    for (liquidity, fee), rows in totals.group_by(*vary):
        usual = Lmsr(liquidity=liquidity, fee=fee)
        alone = replay(log, ["lmsr", "quadratic"], usual=usual).totals()
        assert rows["profit"].to_list() == alone["profit"].to_list()
        assert rows["loss_bound"].to_list() == pytest.approx([liquidity * math.log(12)] * 2)
    assert "charging more only looks better" in repr(study)
    assert study.figures("price.Rome")["price.Rome"].count() == 12
    assert load_result(study.save(tmp_path / "saved")).summary() == study.summary()


def test_a_liquidity_that_pins_the_price_is_named():
    study = replay(pl.DataFrame(THREE), vary={"maker.liquidity": [1, 100]})
    assert "far too thin for this log at liquidity=1:" in repr(study)
    assert [bool(row["misfit"]) for row in study.summary()["totals"]] == [True, False]


@pytest.mark.parametrize(
    ("makers", "vary", "cause"),
    [
        ("lmsr", {"seed": [1, 2]}, "can vary only the maker"),
        ("lmsr", {"maker.liquidty": [1, 2]}, "liquidity"),
        ("lmsr", {"maker.liquidity": [-1]}, "liquidity"),
        ("lmsr", {"maker.fee": 0.1}, "list of values"),
        (["lmsr", "hedged"], {"maker.kind": ["lmsr"]}, "not both"),
    ],
)
def test_bad_settings_are_refused(makers, vary, cause):
    with pytest.raises(InputError, match=cause):
        replay(pl.DataFrame(THREE), makers, vary=vary)
