"""A report's first page, and the marks and names in its plots."""

import math
import re
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from helpers import crowd, scenario
from matplotlib.figure import Figure

from oddsmith.analysis import load_result, plots
from oddsmith.analysis.figures.summary_keys import KEYS
from oddsmith.analysis.plots.style import told_apart
from oddsmith.analysis.reporting.brief import first_page
from oddsmith.analysis.reporting.pictures import pictures_of
from oddsmith.market import Lmsr
from oddsmith.scenarios import compare, read_log, replay, run, sweep, tune

STORED = sorted((Path(__file__).parent / "fixtures").glob("format-*/*"))
RAW = re.compile("|".join([r"\w=|\b(maker|traders|world)\.\w", *(k for k in KEYS if "_" in k)]))
QUICK = {"replicates": 5, "workers": 1}


def small(**changes):
    return scenario(crowd(name="our staff"), world={"truth": "drawn"}, horizon=2, **changes)


def swings(count):
    """Markets that go from even odds to a price, and end as that price favours."""
    ends = np.linspace(0.1, 0.9, count)
    rows = [
        (f"m{k}", p, "yes" if end > 0.5 else "no") for k, end in enumerate(ends) for p in (0.5, end)
    ]
    return read_log(pl.DataFrame(rows, ["market", "price", "resolution"], orient="row"))


@pytest.fixture(scope="module")
def tuned():
    vary = {"maker.liquidity": [10, 100, 1000], "traders.our staff.cash": [20, 50]}
    return tune(small(), vary, maximise="loss_bound", limits="loss_bound<=70", **QUICK)


def drawn(plot, subject, **options):
    return plot(subject, Figure(layout="constrained").add_subplot(), **options)


def tiles_of(subject):
    return {tile.label: tile.value for tile in first_page(subject)[0].tiles}


def check_reads_well(subject):
    brief, rest = first_page(subject)
    table = brief.alternatives
    cells = [*table.header, *(cell for row in table.rows for cell in row)] if table else []
    sentences = [*brief.answer, *rest.warnings, *brief.assumptions]
    shown = [brief.heading, *sentences, *cells, *(text for tile in brief.tiles for text in tile)]
    assert [text for text in shown if RAW.search(text)] == []
    assert brief.answer and brief.assumptions and (brief.tiles or table)
    sentences += [*rest.answer, *rest.method]
    assert len(set(sentences)) == len(sentences) and table not in rest.tables


@pytest.mark.parametrize("folder", STORED, ids=lambda path: f"{path.parent.name}-{path.name}")
def test_a_stored_result_has_a_first_page_in_words(folder):
    check_reads_well(load_result(folder))


@pytest.mark.parametrize(
    "make",
    [
        lambda: run("programme"),
        lambda: run("thin-book"),
        lambda: tune(small(), budget=50, **QUICK),
        lambda: tune(small(), {"maker.fee": [0, 0.1]}, limits="max(truth_distance)<=0", **QUICK),
        lambda: compare("thin-book", ["none", {"kind": "lmsr", "fee": 0.01}], **QUICK),
        lambda: replay(swings(4), vary={"maker.liquidity": [10, 100]}),
    ],
)
def test_a_new_result_has_a_first_page_in_words(make):
    check_reads_well(make())


def test_the_tiles_of_one_purchase():
    # 100 shares at b = 100 cost 100 ln((e + 1)/2) = 62.0 and pay 100, and the price is e/(e + 1).
    result = replay(read_log(np.array([[100.0, 0]]), outcome=0), Lmsr(liquidity=100))
    assert tiles_of(result) == {
        "Cost": "38",
        "Worst case": "38",
        "Most it can lose": f"{100 * math.log(2):.1f}",
        "Brier score": f"{2 / (math.e + 1) ** 2:.3f}",
    }


def test_a_replay_of_makers_gives_totals_and_even_odds():
    rows = first_page(replay(swings(6), [Lmsr(liquidity=b) for b in (100, 200)]))[
        0
    ].alternatives.rows
    assert [row[3] for row in rows[:2]] == [f"{6 * b * math.log(2):.0f}" for b in (100, 200)]
    assert rows[-1] == ["even odds", "–", "–", "–", "0.500"]


@pytest.mark.parametrize("makers", [Lmsr(), ["lmsr", "hedged"]])
def test_a_replay_is_headed_by_its_question(makers):
    log = read_log(pl.DataFrame({"market": ["Is b=2 in May?"] * 2, "price": [0.5, 0.6]}))
    assert first_page(replay(log, makers))[0].heading == "Is b=2 in May?"


def test_makers_that_cannot_be_told_apart_are_both_recommended():
    study = compare(small(), {"one": Lmsr(), "other": Lmsr()}, **QUICK)
    brief, rest = first_page(study)
    assert brief.answer == ["Choose one or other: these runs cannot tell them apart."]
    assert not any("Choose" in text for text in rest.answer)


def test_a_tuning_says_its_setting_and_its_limit_in_words(tuned):
    check_reads_well(tuned)
    brief = first_page(tuned)[0]
    assert brief.answer[0].startswith("Set the liquidity to 100 and the cash of our staff to ")
    assert "“loss bound at most 70”" in " ".join(brief.answer)
    assert tiles_of(tuned)["Most it can lose"] == "69.3"


def test_the_chosen_setting_is_marked_and_the_frontier_is_labelled(tuned):
    for plot in (plots.sweep, plots.heat_map, plots.frontier):
        assert "chosen" in [text.get_text() for text in drawn(plot, tuned).get_legend().get_texts()]
    (ring,) = (c for c in drawn(plots.sweep, tuned).collections if c.get_label() == "chosen")
    assert ring.get_offsets()[0][0] == 100
    cash = tuned.summary()["best"]["traders.our staff.cash"]
    assert f"100, {cash}" in [text.get_text() for text in drawn(plots.frontier, tuned).texts]


@pytest.mark.parametrize(("metric", "worst"), [("expected_profit", np.min), ("loss_bound", np.max)])
def test_darker_is_worse_on_every_heat_map(tuned, metric, worst):
    image = drawn(plots.heat_map, tuned, metric=metric).images[0]
    means = image.get_array().ravel()
    assert means[image.to_rgba(means).sum(axis=1).argmin()] == worst(means)


@pytest.mark.parametrize(
    "names",
    [
        [f"{'long ' * 9}{k}" for k in range(3)],
        [f"{'long ' * 9}{k}{' tail' * 9}{j}" for k in range(2) for j in range(2)],
        ["same", "same"],
    ],
)
def test_shortened_names_stay_apart(names):
    cut = told_apart(names, 20)
    assert len(set(cut)) == len(names) and max(map(len, cut)) <= 20


def test_each_maker_gets_its_calibration():
    makers = ["lmsr", "hedged", "quadratic", "optimistic"]
    study, named = replay(swings(8), makers), []
    for picture in pictures_of(study):
        if picture.plot == "calibration":
            legend = drawn(plots.calibration, study, **picture.options).get_legend()
            named += [text.get_text() for text in legend.get_texts()]
    assert [name for name in named if name != "perfect"] == makers


def test_no_plot_is_spent_on_one_dot():
    pair = compare(small(), ["lmsr", "hedged"], **QUICK)
    assert len(drawn(plots.differences, pair).lines[0].get_ydata()) == QUICK["replicates"]
    one_market = replay(swings(1), ["lmsr", "hedged"])
    one_setting = sweep(small(), {"maker.liquidity": [30]}, **QUICK)
    for study in (one_market, one_setting):
        assert [picture.plot for picture in pictures_of(study)] == ["losses"]
    assert len(drawn(plots.losses, one_market).patches) == 2
