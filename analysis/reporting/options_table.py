"""A study's cells as a first page shows them: cost, risk and error, in a table and as tiles."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import polars as pl

from ..figures import uncertainty
from ..figures.names import cell_of, heading_of
from ..figures.summary_keys import summarise
from ..formatting import estimate, rounded
from ..results.choosing import cell_name, is_a_choice_of_maker
from ..results.study import Study
from .run_text import brier_of_even_odds
from .story import Line, TextTable
from .study_tables import INTERVALS
from .tiles import ERRORS, FORECASTERS, bound_tile, cost_tile, error_tile, worst_tile

MOST_ROWS = 8
TITLE = "Against the alternatives"


class Standing(NamedTuple):
    """One cell's figures: a replay's totals, or means over runs with half their 95% intervals."""

    profit: float | None
    margin: float | None
    worst: float
    bound: float | None
    error: float | None
    error_high: float | None


def standing_in(study: Study, runs: pl.DataFrame) -> Standing:
    """`runs` are one cell's."""
    money, error = study.money_metric, study.accuracy_metric
    if study.info["kind"] == "replay":
        s = summarise(runs).row(0, named=True)
        return Standing(s["profit"], None, s["worst_case_loss"], s["loss_bound"], s["brier"], None)
    profit, high = _mean(runs, None if money == "worst_case_loss" else money)
    bounds: Any = runs["loss_bound"]
    worst: Any = runs["worst_case_loss"].max()
    margin = None if high is None else high - profit
    bound = None if bounds.has_nulls() else bounds.max()
    return Standing(profit, margin, worst, bound, *_mean(runs, error))


def _mean(runs: pl.DataFrame, metric: str | None) -> tuple[Any, Any]:
    if metric is None:
        return None, None
    return uncertainty.means(runs, [metric])["mean", "high"].row(0)


def runs_of(study: Study, cell: int, table: str = "runs") -> pl.DataFrame:
    return study.table(table).filter(pl.col("error").is_null(), cell=cell)


def tiles_of(study: Study, runs: pl.DataFrame, whose: str = "to the maker") -> list[Line]:
    own, metric = standing_in(study, runs), study.accuracy_metric
    tiles = []
    if metric and own.error is not None:
        tiles.append(error_tile(metric, own.error, own.error_high))
    if runs["cell"][0] in study.unseeded or is_auction(study):
        return tiles
    is_replay = study.info["kind"] == "replay"
    seen = f"in the worst outcome of the worst of {len(runs):,} runs"
    risks = [worst_tile(own.worst) if is_replay or len(runs) == 1 else worst_tile(own.worst, seen)]
    tiles = [*risks, bound_tile(own.bound), *tiles]
    if own.profit is None:
        return tiles
    return [cost_tile(own.profit, own.margin, is_expected=not is_replay, whose=whose), *tiles]


def is_auction(study: Study) -> bool:
    return bool(study.info.get("scenario", {}).get("auction")) and "auction" not in study.keys


def notable_cells(study: Study, first: Sequence[int] = ()) -> list[int]:
    """All that ran, if they are few; or else `first`, and the extremes of error and of cost."""
    ran = study.runs.filter(pl.col("error").is_null())["cell"].unique().sort().to_list()
    if len(ran) <= MOST_ROWS:
        return ran
    cells = [cell for cell in first if cell in ran]
    for metric in filter(None, (study.accuracy_metric, study.money_metric)):
        ranked = study.means(metric).drop_nulls("mean").sort("mean")["cell"]
        cells += [*ranked.head(1), *ranked.tail(1)]
    kept = study.cells[list(dict.fromkeys(cells))[:MOST_ROWS]]
    return kept.sort("cell" if "variant" in kept else study.keys)["cell"].to_list()


def options_table(
    study: Study, cells: Sequence[int], chosen: Sequence[int] = (), note: str = ""
) -> TextTable:
    """A row for each of `cells`, and for each way to forecast without the market."""
    is_replay, metric = study.info["kind"] == "replay", study.accuracy_metric
    all_runs = [runs_of(study, cell) for cell in cells]
    standings = [standing_in(study, runs) for runs in all_runs]
    columns = {"": [cell_name(study, cell, chosen) for cell in cells]}
    if study.has_maker and not is_auction(study):
        if any(own.profit is not None for own in standings):
            columns["cost" if is_replay else "expected cost"] = list(map(_cost, standings))
        columns["worst case"] = [rounded(own.worst) for own in standings]
        bounds = (own.bound for own in standings)
        columns["most it can lose"] = ["no limit" if b is None else rounded(b) for b in bounds]
    extras = [*study.plan.get("metric", ())[:1], *study.book_metrics[:1]]
    for key in extras:
        if key not in (study.money_metric, metric, "worst_case_loss", "loss_bound"):
            means = {k: rest for k, *rest in study.means(key)["cell", "mean", "high"].rows()}
            columns[heading_of(key)] = [cell_of(key, *means[cell]) for cell in cells]
    others = []
    if metric:
        columns[ERRORS[metric]] = [cell_of(metric, own.error, own.error_high) for own in standings]
        blanks = ["–"] * (len(columns) - 2)
        polled = [*chosen, *cells][0]
        rivals = _forecasters(study, runs_of(study, polled), metric)
        where = f", with {cell_name(study, polled)}" if len(cells) > 1 else ""
        others = [[name, *blanks, score] for name, score in rivals.items()]
        if rivals and not is_replay:
            note += f" A poll is the traders' mean belief at the close{where}."
    rows = [list(row) for row in zip(*columns.values(), strict=True)]
    notes = [_reading(study, len(cells), any(row[1].startswith("-") for row in rows)), note.strip()]
    return TextTable(TITLE, list(columns), rows + others, " ".join(filter(None, notes)))


def _reading(study: Study, shown: int, has_gains: bool) -> str:
    notes = ["A negative cost is a gain."] if has_gains else []
    if study.runs["replicate"].n_unique() > 1:
        is_replay = study.info["kind"] == "replay"
        notes.append("Amounts are totals over the markets." if is_replay else INTERVALS)
        if not is_replay and study.has_maker:
            notes.append("The worst case is the worst run's.")
    if shown < len(study.cells):
        notes.append(f"Of {len(study.cells):,} tried, {shown} are shown, with the extremes.")
    return " ".join(notes)


def _cost(own: Standing) -> str:
    if own.profit is None or not own.margin:
        return rounded(own.profit and -own.profit)
    return estimate(-own.profit, own.margin - own.profit)


def _forecasters(study: Study, runs: pl.DataFrame, metric: str) -> dict[str, str]:
    if study.info["kind"] == "replay":
        logged = summarise(runs).row(0, named=True).get("logged_brier")
        scores = {FORECASTERS["logged_"]: logged, "even odds": brier_of_even_odds(study.result(0))}
        return {name: cell_of(metric, score) for name, score in scores.items() if score is not None}
    poll = f"poll_{metric}"
    # Another crowd would give another poll, so one row could not stand for all.
    if not (study.has(poll) and is_a_choice_of_maker(study)):
        return {}
    return {FORECASTERS["poll_"]: cell_of(poll, *_mean(runs, poll))}
