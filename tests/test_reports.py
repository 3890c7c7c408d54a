"""Reports, plots, exports and notebooks."""

import base64
import csv
import math
from html.parser import HTMLParser
from xml.etree import ElementTree

import matplotlib as mpl
import numpy as np
import polars as pl
import pytest
from helpers import crowd, scenario
from matplotlib import pyplot

from oddsmith.agents import World
from oddsmith.analysis import plots, rebuild
from oddsmith.market import InputError, Lmsr
from oddsmith.scenarios import (
    Market,
    compare,
    load,
    read_log,
    replay,
    run,
    stress,
    sweep,
    tune,
)

HOSTILE = ["<script>alert(1)</script>", "$a$ [red]b", "=1+1"]


class Page(HTMLParser):
    """A report's links, its text, and the text within its plots."""

    def __init__(self, html):
        super().__init__()
        self.text, self.plots, self.links, self.scripts = "", [], [], 0
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        attributes = dict(attributes)
        self.scripts += tag == "script" and "type" not in attributes
        self.links += [attributes[key] for key in ("src", "href") if key in attributes]
        if tag == "img":
            svg = ElementTree.fromstring(base64.b64decode(attributes["src"].partition(",")[2]))
            self.plots.append(" ".join(svg.itertext()))

    def handle_data(self, data):
        self.text += data


def page(folder):
    return Page((folder / "report.html").read_text("utf-8"))


def hostile():
    groups = [crowd(name=name, cash=50) for name in HOSTILE]
    return scenario(*groups, description=HOSTILE[0], market=Market(outcomes=HOSTILE), world=World())


def test_a_report_leads_with_the_answer_and_needs_no_other_file(tmp_path):
    # One purchase of 100 shares from b = 100 costs 100 ln((e + 1)/2) = 62.01.
    replay(read_log(np.array([[100.0, 0]]), outcome=0), Lmsr(liquidity=100)).save(tmp_path / "r")
    report = page(tmp_path / "r")
    assert "The lmsr maker lost 38 on 1 trade" in report.text
    assert report.text.index("cost it more than 69.3") < report.text.index("More figures")
    assert report.links and all(link.startswith("data:") for link in report.links)


@pytest.mark.parametrize(
    ("make", "titles"),
    [
        (
            lambda: run(load("election")),
            ["Price", "The maker's profit", "Expected profit by group"],
        ),
        (lambda: run(load("echo-chambers")), ["The network", "How wealth is spread"]),
        (lambda: run(load("regimes")), ["The hedged maker's weights"]),
        (lambda: run(scenario(rounds=6)), ["Wealth by group", "by market"]),
        (lambda: run(scenario(market=Market(outcomes=200))), ["Prices of 6 of 200 outcomes"]),
        (lambda: run(scenario(crowd(count=0), world=World())), ["Price", "loss bound"]),
        (lambda: run(scenario(world=World()), tape=False), ["Error against the true chances"]),
        (lambda: stress(Lmsr(), trades=20, seconds=0.1), ["worst outcome"]),
        (
            lambda: compare(scenario(), ["lmsr", "hedged"], replicates=3, workers=1),
            ["Change in worst-case loss"],
        ),
        (
            lambda: sweep(
                scenario(world=World()),
                {"maker.liquidity": [10, 100], "maker.kind": ["lmsr", "hedged"]},
                replicates=3,
                workers=1,
            ),
            ["Cost against accuracy", "maker: hedged", "±"],
        ),
    ],
)
def test_each_kind_of_result_gets_the_plots_that_suit_it(make, titles, tmp_path):
    make().save(tmp_path / "r")
    drawn = " ".join(page(tmp_path / "r").plots)
    assert [title for title in titles if title not in drawn] == []


def test_names_stay_text_everywhere(cli, tmp_path):
    run(hostile(), out=tmp_path / "r")
    shown = cli("report", "r", "--csv", "--plots", "pdf").out
    report = page(tmp_path / "r")
    assert report.scripts == 1  # The page's own.
    for name in HOSTILE:
        assert name in shown and name in report.text and name[:20] in " ".join(report.plots)
    with (tmp_path / "r" / "traders.csv").open(encoding="utf-8") as file:
        groups = {row["group"] for row in csv.DictReader(file)}
    assert groups == {*HOSTILE[:2], "'=1+1"}
    assert (tmp_path / "r" / "prices.pdf").read_bytes().startswith(b"%PDF")


def test_a_notebook_shows_results_scenarios_and_studies():
    study = compare(hostile(), ["lmsr", "hedged"], replicates=2, workers=1)
    for subject in (hostile(), run(hostile())):
        shown = Page(subject._repr_html_())
        assert HOSTILE[0] in shown.text and not shown.scripts
    shown = Page(study._repr_html_())
    assert "Paired differences from lmsr" in shown.text and len(shown.plots) == 2


def test_a_report_is_rebuilt_from_the_tables_alone(tmp_path):
    folder = run(load("election")).save(tmp_path / "r")
    first = (folder / "report.html").read_bytes()
    (folder / "report.html").unlink()
    assert rebuild(folder).read_bytes() == first


def test_rebuilding_keeps_a_file_that_is_not_its_own(tmp_path):
    folder = run(scenario()).save(tmp_path / "r")
    (folder / "trades.csv").write_text("mine")
    with pytest.raises(InputError, match=r"trades\.csv is not Oddsmith's own"):
        rebuild(folder, csv=True)
    assert (folder / "trades.csv").read_text() == "mine"


def test_the_command_in_a_report_repeats_the_run(cli, tmp_path):
    first = cli("run", "company", "--seed", 7, "--json", "--out", "r").json
    assert "oddsmith run company --seed 7 --json" in page(tmp_path / "r").text
    assert cli("run", "r/scenario.toml", "--json").json == first


def test_a_plot_uses_the_given_axes_and_leaves_the_settings_alone():
    result, before = run(load("election")), mpl.rcParams.copy()
    figure, ax = pyplot.subplots()
    assert plots.prices(result, ax) is ax
    assert ax.lines[0].get_ydata()[-1] == result.summary()["prices"][0]
    assert plots.profit(result).figure is not figure
    assert mpl.rcParams == before
    pyplot.close("all")


def test_thinning_keeps_a_spike_of_one_trade(tmp_path):
    flow = np.random.default_rng(1).uniform(0, 0.01, (300_000, 2))
    flow[123_456], flow[123_457] = (300, 0), (-300, 0)
    result = replay(flow, Lmsr(liquidity=100))
    assert len(result.timeline()) < 10_000
    assert plots.prices(result).lines[0].get_ydata().max() > 0.94  # 1 / (1 + e^−3) = 0.953.
    assert (result.save(tmp_path / "r") / "report.html").stat().st_size < 5e6
    pyplot.close("all")


def test_a_report_warns_of_idle_groups_and_of_a_broken_bound():
    class Overclaiming(Lmsr):
        def loss_bound(self, prior):
            return 1e-6

    late = crowd(name="late", schedule={"kind": "once", "at": 99})
    bound, idle = run(scenario(crowd(), late, maker=Overclaiming())).story().warnings
    assert "bound is wrong" in bound and "Nobody in “late” traded" in idle


def test_a_study_reports_every_figure_that_is_asked_for(cli):
    asked = ["price.yes", "group_profit.manipulator"]
    found = cli(
        "sweep", "manipulation", "--replicates=2", "--json", *(f"--metric={m}" for m in asked)
    )
    assert [row["metric"] for row in found.json["means"]][:2] == asked


def three_markets():
    prices = [0.5, 0.6, 0.5, 0.62, 0.5, 0.61]
    return read_log(pl.DataFrame({"market": list("aabbcc"), "price": prices}), outcome="yes")


@pytest.mark.parametrize("dearer", [{"kind": "lmsr", "fee": 0.9}, "profit-charging", "ls-lmsr"])
def test_a_replay_makes_no_choice_among_makers_that_charge_differently(dearer):
    study = replay(three_markets(), ["lmsr", dearer])
    said = " ".join(study.story().answer)
    assert study.summary()["choice"] is None and "Replayed orders pay any price" in said
    assert "best" not in said and "Choose" not in said


def test_a_replay_chooses_among_makers_that_charge_alike():
    # Each price moves toward what happened, which costs an LMSR in proportion to its liquidity.
    study = replay(three_markets(), [Lmsr(liquidity=b, fee=0.01) for b in (200, 100)])
    assert study.summary()["choice"] == "lmsr fee=0.01 liquidity=100"


def test_makers_that_both_lose_their_whole_bound_tie():
    # LMSR ends 100 e^(−12) short of the bound that the quadratic maker reaches.
    log = pl.DataFrame({"price": [0.5, 1 - math.exp(-12)]})
    study = replay(read_log(log, log_liquidity=100), ["lmsr", "quadratic", "optimistic"])
    terms, total, _ = study.story().answer
    assert "lmsr and quadratic at equal loss bound, but not optimistic" in terms
    assert "lmsr, quadratic and optimistic would have lost 69.3" in total and "a tie" in total
    assert study.summary()["choice"] is None


def test_a_label_shows_no_liquidity_but_the_one_that_was_run():
    study = compare(scenario(horizon=1), [Lmsr(liquidity=20), "quadratic"], replicates=2, workers=1)
    assert study.cells["label"].to_list() == ["lmsr liquidity=20", "quadratic"]
    assert f"{80 * math.log(2):.1f} for quadratic." in study.story().answer[0]


def test_the_maker_of_an_auction_cannot_be_studied():
    auction = scenario(crowd(strategy="kelly"), auction=True)
    with pytest.raises(InputError, match="an auction has no maker"):
        compare(auction, ["lmsr", "hedged"])
    with pytest.raises(InputError, match="an auction has no maker"):
        sweep(auction, {"maker.fee": [0, 0.1]})


def test_a_tuning_of_kinds_names_their_unlike_bounds_and_gives_one_interval():
    kinds, world = {"maker.kind": ["lmsr", "quadratic"]}, {"truth": "drawn"}
    study = tune(
        scenario(world=world, horizon=2), kinds, maximise="profit", replicates=5, workers=1
    )
    assert "different loss bounds, from 25 to 69.3" in study.story().answer[1]  # b/4 and b ln 2.
    summary = study.summary()
    assert summary["expected_cost_high"] == pytest.approx(-summary["objective"]["low"], rel=1e-9)


def test_a_tape_goes_to_csv_and_pandas_with_its_markets_names(tmp_path):
    study = replay(three_markets(), [Lmsr(liquidity=b) for b in (100, 200)])
    result = study.result("lmsr liquidity=200")
    frame = result.to_pandas()
    # From even odds to 0.6, an LMSR sells b ln(0.6 / 0.4) shares.
    bought = frame[frame["market_name"] == "a"]["bundle.yes"].sum()
    assert bought == pytest.approx(200 * math.log(1.5))
    result.to_csv(tmp_path / "tape.csv")
    assert pl.read_csv(tmp_path / "tape.csv")["market_name"].to_list() == list("abc")
    with pytest.raises(InputError, match="exists already"):
        result.to_csv(tmp_path / "tape.csv")
