"""Results whose markets differ in their outcomes, put together from runs of one market each."""

import polars as pl
import pytest
from polars.testing import assert_frame_equal

from oddsmith.analysis import Result, load_result, plots
from oddsmith.analysis.figures.per_market import FIGURES
from oddsmith.analysis.figures.vectors import stacked
from oddsmith.analysis.results.storage import rebuild
from oddsmith.market import InputError
from oddsmith.scenarios import Scenario, run

OUTCOMES = {"launch": ["yes", "no"], "city": ["Oslo", "Rome", "Bern"], "quiet": list("abcde")}


@pytest.fixture(scope="module")
def alone():
    def one(name):
        crowd = {"name": "crowd", "count": 0 if name == "quiet" else 20}
        market = {"outcomes": OUTCOMES[name]}
        return run(Scenario.from_dict({"market": market, "world": {}, "traders": [crowd]}))

    return {name: one(name) for name in OUTCOMES}


@pytest.fixture
def mixed(alone):
    def together(table):
        parts = (result.table(table) for result in alone.values())
        return stacked([t.with_columns(market=pl.lit(k, pl.Int32)) for k, t in enumerate(parts)])

    figures = {*FIGURES, "prices", "profits", "brier", "log_score"} - {"trades", "loss_bound"}
    assert all(len(result.markets) == 1 for result in alone.values())
    tables = {table: together(table) for table in ("markets", "trades", "polls", "news")}
    tables["markets"] = (
        tables["markets"]
        .drop(figures)
        .with_columns(name=pl.Series(list(OUTCOMES)), names=pl.Series(list(OUTCOMES.values())))
    )
    return Result(alone["launch"].info, alone["launch"].tables | tables)


@pytest.mark.parametrize("lazy", [False, True])
def test_each_market_is_what_it_was_alone(mixed, alone, lazy, tmp_path):
    if lazy:
        mixed.trades.write_parquet(tmp_path / "tape.parquet")
        mixed.tables["trades"] = pl.scan_parquet(tmp_path / "tape.parquet")
    assert mixed.markets.schema["profits"] == pl.List(pl.Float64)
    for k, (name, own) in enumerate(alone.items()):
        one = mixed.only(name)
        assert one.outcomes == mixed.names(name) == OUTCOMES[name]
        assert one.summary() == own.summary()
        for table in ("trades", "polls", "news"):
            assert_frame_equal(one.table(table), own.table(table))
        assert_frame_equal(mixed.history(name), own.history())
        assert_frame_equal(mixed.dominant_periods(k), own.dominant_periods())
        scores = mixed.accuracy().filter(market=k)
        assert_frame_equal(scores.drop("market"), own.accuracy().drop("market"))
    assert isinstance(mixed.tables["trades"], pl.LazyFrame) == lazy


def test_it_is_saved_reported_and_exported(mixed, tmp_path):
    folder = mixed.save(tmp_path / "mixed")
    assert load_result(folder).summary() == mixed.summary()
    rebuild(folder, csv=True)
    markets = pl.read_csv(folder / "markets.csv")
    assert markets["prior.2"].to_list() == [None, pytest.approx(1 / 3), pytest.approx(1 / 5)]
    plots.save(plots.prices, mixed, tmp_path / "city.svg", market="city")
    assert "Rome" in (tmp_path / "city.svg").read_text()


def test_a_market_that_is_not_there(mixed, alone):
    with pytest.raises(InputError, match=r"unknown market 'cty'.*city"):
        mixed.only("cty")
    with pytest.raises(InputError, match="from 0 to 2"):
        mixed.history(3)
    with pytest.raises(InputError, match="no names"):
        alone["city"].only("city")
