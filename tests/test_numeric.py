"""Questions with a range: buckets, a smooth truth and signals, and the answer in their units."""

from datetime import date, datetime
from statistics import NormalDist

import numpy as np
import pytest
from helpers import both_speeds
from polars.testing import assert_frame_equal
from pytest import approx

from oddsmith.agents import Bell
from oddsmith.analysis import load_result, plots, rebuild
from oddsmith.market import InputError
from oddsmith.scenarios import Market, Scenario, change, compare, load, run, sweep, tune

SALES = {"range": [0, 80_000], "buckets": 8}
YEAR = {"range": [date(2030, 1, 1), "2030-04-11"], "buckets": 4}  # 100 days.
RISING = [0.1, 0.2, 0.3, 0.4]


def described(market=SALES, group=(), **changes):
    usual = {"horizon": 10.0, "world": {}, "traders": [{"count": 30, "cash": 20.0} | dict(group)]}
    return Scenario.from_dict(usual | {"market": market} | changes)


def untraded(market, **changes):
    return run(Scenario.from_dict({"market": market} | changes))


@pytest.mark.parametrize(
    ("ends", "count", "names"),
    [
        ([0, 20_000], 2, ("0 to 10,000", "10,000 to 20,000")),
        ([-0.1, 0.2], 3, ("-0.1 to 0", "0 to 0.1", "0.1 to 0.2")),
        ([0, 1], 3, ("0 to 0.333", "0.333 to 0.667", "0.667 to 1")),
        (["2028-02-28", "2028-03-01"], 2, ("2028-02-28 to 2028-02-29", "2028-02-29 to 2028-03-01")),
    ],
)
def test_buckets_have_readable_names(ends, count, names):
    assert Market(range=ends, buckets=count).names == names


@pytest.mark.parametrize(
    ("market", "message"),
    [
        (SALES | {"outcomes": 8}, "range or outcomes, not both"),
        (SALES | {"events": ["a"]}, "range or events, not both"),
        (SALES | {"prior": [0.5, 0.5]}, "prior"),
        (SALES | {"outcome": 52_000}, "the bucket “50,000 to 60,000”"),
        (SALES | {"buckets": 1}, "buckets"),
        (SALES | {"buckets": 1001}, "buckets"),
        (YEAR | {"buckets": 101}, "at least 101 days"),
        ({"buckets": 8}, "need a range"),
        ({"range": [5, 5]}, "empty"),
        ({"range": []}, "two ends"),
        ({"range": [9, 1]}, r"reversed; write \[1, 9\]"),
        ({"range": [0, "2030-01-01"]}, "one of each"),
        ({"range": ["2030-01-01", "soon"]}, "not a date"),
        ({"range": [datetime(2030, 1, 1, 9), "2031-01-01"]}, "time of day"),
        ({"range": [0, float("nan")]}, "a date or a number"),
        ({"range": [1e14, 1e14 + 1]}, "too narrow"),
    ],
)
def test_what_conflicts_is_refused(market, message):
    with pytest.raises(InputError, match=message):
        described(market)


def test_the_figures_of_known_prices():
    """The running sums are 0.1, 0.3, 0.6 and 1, at 110, 120, 130 and 140."""
    market = {"range": [100, 140], "buckets": 4, "prior": RISING, "outcome": "110 to 120"}
    s = untraded(market, world={"truth": [0, 1, 0, 0]}).summary()
    median = 120 + 10 * 0.2 / 0.3
    assert (s["interval_low"], s["median"], s["interval_high"]) == approx((110, median, 137.5))
    assert s["true_median"] == approx(115)
    assert (s["median_error"], s["outcome_error"]) == approx((median - 115, median - 115))
    assert s["ranked_probability_score"] == approx((0.1**2 + 0.7**2 + 0.4**2) / 3)


def test_an_open_question_has_a_forecast_and_no_score():
    s = untraded(YEAR).summary()
    assert (s["interval_low"], s["median"], s["interval_high"]) == approx((10, 50, 90))
    assert list(s["dates"].values()) == ["2030-02-20", "2030-01-11", "2030-04-01"]
    assert s["median_error"] is s["outcome_error"] is s["ranked_probability_score"] is None


def test_with_two_buckets_the_score_is_half_the_brier_score():
    s = run(described({"range": [0, 1], "buckets": 2}, rounds=3)).summary()
    assert s["ranked_probability_score"] == approx(s["brier"] / 2)


@pytest.mark.parametrize("changes", [{}, {"auction": True}, {"maker": "hedged"}, {"world": None}])
def test_half_of_the_final_prices_lie_below_the_median(changes):
    s = both_speeds(described(**changes)).summary()
    below = np.append(0, np.cumsum(s["prices"]))
    points = [s["interval_low"], s["median"], s["interval_high"]]
    assert s["trades"] > 0
    assert np.interp(points, np.linspace(0, 80_000, 9), below) == approx([0.1, 0.5, 0.9])


def test_only_what_is_left_out_gets_the_smooth_defaults():
    usual = described()
    assert (usual.world.truth.kind, usual.traders[0].belief.kind) == ("bell", "reading")
    assert change(usual, {"world.truth.spread": 0.2}).world.truth.spread == 0.2
    named = described(group={"belief": "dirichlet"}, world={"truth": "fixed"})
    for other in (named, described({"outcomes": 8})):
        assert (other.world.truth.kind, other.traders[0].belief.kind) == ("fixed", "dirichlet")


def test_a_bell_is_a_normal_curve_cut_off_at_the_ends():
    polls = untraded(SALES, world={"truth": {"kind": "bell", "centre": 0.9}}).table("polls")
    masses = np.diff([NormalDist(72_000, 8000).cdf(10_000 * k) for k in range(9)])
    assert polls["truth"][-1].to_numpy() == approx(masses / masses.sum())


def test_a_bells_peak_is_drawn_from_the_prior():
    paths = Bell(spread=1e-6).paths(np.array(RISING), 1.0, np.random.default_rng(0))
    truths = [next(paths).truths[0] for _ in range(4000)]
    assert np.mean(truths, axis=0) == approx(RISING, abs=0.03)


def test_a_walking_bell_is_expected_to_spread_by_its_steps():
    """Far from the ends, variances add: 0.03² + 0.004² × 100 = 0.05²."""
    bell = Bell(centre=0.5, spread=0.03, volatility=0.004)
    path = next(bell.paths(np.full(20, 0.05), 100.0, np.random.default_rng(0)))
    masses = np.diff([NormalDist(0.5, 0.05).cdf(k / 20) for k in range(21)])
    assert path.chances(np.zeros(1), 100.0)[0] == approx(masses, abs=1e-3)


def test_a_reading_without_noise_is_the_truth():
    result = run(described(group={"belief": {"kind": "reading", "noise": 0}}))
    truth = result.table("polls")["truth"][-1].to_numpy()
    assert result.traders["belief"].to_numpy() == approx(np.tile(truth, (30, 1)))


def test_readings_err_by_their_noise_and_allow_for_it():
    """Buckets are 1 wide. Rounding to them adds 1/12 to the truth's variance, and 1/6 to a move's."""
    world = {"truth": {"kind": "bell", "centre": 0.5, "spread": 0.03}}
    group = {"count": 3000, "belief": {"kind": "reading", "noise": 0.04}}
    result = run(described({"range": [0, 100], "buckets": 100}, group, world=world, horizon=1e-3))
    beliefs, middles = result.traders["belief"].to_numpy(), np.arange(100) + 0.5
    means = beliefs @ middles
    assert (means.mean(), means.std()) == approx((50, 4), abs=0.25)
    assert beliefs @ middles**2 - means**2 == approx(9 + 16 + 1 / 4, abs=0.01)
    for belief in beliefs:
        assert (np.diff(belief[belief.argmax() :]) <= 1e-12).all()
        assert (np.diff(belief[: belief.argmax() + 1]) >= -1e-12).all()


def test_a_crowd_finds_the_number():
    s = run(described(rounds=30, carry={"wealth": False})).summary()
    assert s["median_error"] < 0.05 * 80_000  # It beats one reading's standard deviation.


@pytest.mark.parametrize("market", [SALES, YEAR])
def test_a_result_is_saved_and_runs_again(market, tmp_path):
    result = run(described(market, rounds=2))
    folder = result.save(tmp_path / "saved")
    assert load_result(folder).summary() == result.summary()
    assert_frame_equal(run(load(folder)).trades, result.trades, check_exact=True)
    assert "80% chance" in rebuild(folder).read_text("utf-8")
    assert (folder / "fan.png").exists() and not (folder / "prices.png").exists()


def test_the_report_leads_with_dates():
    page = untraded(YEAR | {"outcome": 0})._repr_html_()
    assert page.index("forecast is 2030-02-20") < page.index("lmsr maker")
    assert "between 2030-01-11 and 2030-04-01" in page and "37.5 days" in page


def test_the_fan_shows_the_median_and_its_bands():
    ax = plots.fan(untraded(SALES))
    assert ax.lines[0].get_ydata() == approx(40_000)
    heights = [band.get_paths()[0].vertices[:, 1] for band in ax.collections]
    assert [f(y) for y in heights for f in (min, max)] == approx([20_000, 60_000, 8000, 72_000])
    with pytest.raises(InputError, match="range"):
        plots.fan(untraded({}))


def test_studies_take_the_new_figures():
    noise, few = {"traders.traders.belief.noise": [0.3, 0.01]}, {"replicates": 10, "workers": 1}
    tuned = tune(described(), noise, minimise="median_error", **few)
    assert tuned.summary()["best"] == {"traders.traders.belief.noise": 0.01}
    swept = sweep(described(YEAR, traders=[]), {"market.buckets": [2, 5]}, **few)
    assert swept.means("interval_high")["mean"].to_list() == approx([90, 90])
    assert compare(described(), ["lmsr", "quadratic"], **few).has("ranked_probability_score")
    with pytest.raises(InputError, match="needs the market to have a range"):
        tune(described({}), {"maker.liquidity": [1, 2]}, minimise="median_error", **few)
