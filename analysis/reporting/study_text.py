"""A study in plain words."""

from typing import Any

import polars as pl

from ..figures.names import amount_of, cell_of, heading_of, name_of
from ..formatting import listing, made_or_lost, number, plural
from ..results.study import Study
from .choice_text import choice_of, terms_of
from .learner_text import BROKEN_BOUND, diagnose, has_learner
from .replay_text import depth_notes, reading_notes
from .story import Story, TextTable
from .tuning_text import recommend

MOST_ROWS = 30
_INTERVALS = "± is a 95% confidence interval."


def conclude(study: Study) -> Story:
    kind, warnings = study.info["kind"], _failures(study)
    if len(study.failures) == len(study.runs):
        return Story(
            "Study",
            "Why did the runs fail?",
            ["Every run failed, so there is no result."],
            warnings,
        )
    story = {"sweep": _sweep, "tune": recommend, "replay": _replay}.get(kind, _compare)(study)
    unbounded = study.runs.filter(pl.col("error").is_null(), pl.col("loss_bound").is_null())
    if len(unbounded):
        names = study.cells["label"].gather(unbounded["cell"].unique(maintain_order=True))
        which = listing(names.to_list()) if len(names) <= 4 else plural(len(names), "cell")
        warnings.append(
            f"The loss has no proven bound for {which}: other trades could cost far more."
        )
    if (
        study.runs["worst_case_loss"] > study.runs["loss_bound"] + 1e-9 * study.runs["volume"]
    ).any():
        warnings.append(BROKEN_BOUND)
    if diverged := study.runs["diverged"].sum():
        warnings.append(
            f"Prices diverged in {plural(int(diverged), _unit(study))}, which may swamp the means."
        )
    warnings += _idle(study)
    if reused := study.info.get("reused"):
        warnings.append(
            f"It was resumed, and reused {plural(reused, 'run')} from before. If a file that your "
            "own code reads has changed since, run it afresh."
        )
    return story._replace(warnings=[*warnings, *story.warnings])


def _idle(study: Study) -> list[str]:
    """The groups that traded in no run of a cell."""
    if "idle_groups" not in study.runs:
        return []
    cells = study.runs.filter(pl.col("error").is_null()).group_by("cell", maintain_order=True)
    always = cells.agg(pl.first("idle_groups"), all=~pl.col("idle_groups").has_nulls()).filter(
        "all"
    )
    notes = []
    for (text,), rows in always.group_by("idle_groups", maintain_order=True):
        labels = study.cells["label"].gather(rows["cell"]).to_list()
        some = listing(labels) if len(labels) <= 3 else plural(len(labels), "setting")
        notes.append(str(text) if len(labels) == len(study.cells) else f"With {some}: {text}")
    return notes[:3]


def _unit(study: Study) -> str:
    return "market" if study.info["kind"] == "replay" else "run"


def _failures(study: Study) -> list[str]:
    failures = study.failures
    if failures.is_empty():
        return []
    labels = study.cells["label"]
    return [
        f"{len(failures):,} of {len(study.runs):,} runs failed, and are in none of the means.",
        *(
            f"Run {row['run']} ({labels[row['cell']]}, replicate {row['replicate']}): {row['error']}"
            for row in failures.unique("error", maintain_order=True, keep="first")
            .head(3)
            .iter_rows(named=True)
        ),
    ]


def _by_cell(table: pl.DataFrame, title: str, note: str, differences: bool = False) -> TextTable:
    """A row for each cell and a column for each metric."""
    metrics = table["metric"].unique(maintain_order=True)
    cells = table["cell"].unique(maintain_order=True)
    rows: dict[int, list[str]] = {}
    for row in table.filter(pl.col("cell").is_in(cells.head(MOST_ROWS).to_list())).iter_rows(
        named=True
    ):
        name = row["label"]
        if row["failed"]:
            name += f" ({row['failed']:,} failed)"
        figure = cell_of(
            row["metric"], row["mean"], row["high"], differences or "profit" in row["metric"]
        )
        if differences and not row["clear"]:
            figure += " ~"
        rows.setdefault(row["cell"], [name]).append(figure)
    if len(cells) > MOST_ROWS:
        note += f" The first {MOST_ROWS} of {len(cells):,} cells are shown."
    return TextTable(
        title,
        ["", *(heading_of(metric, differences) for metric in metrics)],
        list(rows.values()),
        note,
    )


def _means(study: Study) -> TextTable:
    count = plural(study.runs["replicate"].n_unique(), _unit(study))
    metrics = study.headline_metrics
    if study.has("loss_bound"):
        metrics.append("loss_bound")
    return _by_cell(study.means(*metrics), f"Means over {count}", _INTERVALS)


def _tails(study: Study) -> TextTable:
    metric = "loss" if study.has("profit") else "worst_case_loss"
    tails = study.tails().filter(metric=metric).head(MOST_ROWS)
    keys = ("median", "quantile", "expected_shortfall", "worst")
    note = "Expected shortfall is the mean of the worst 5%. A negative loss is a profit."
    if study.runs["replicate"].n_unique() < 100:
        note += f" With under 100 {_unit(study)}s, tails are rough."
    return TextTable(
        f"The maker's {name_of(metric)} in a bad {_unit(study)}",
        ["", "median", "95th percentile", "expected shortfall", "worst seen"],
        [
            [row["label"], *(number(row[key]) for key in keys)]
            for row in tails.iter_rows(named=True)
        ],
        note,
    )


def _sweep(study: Study) -> Story:
    answer = [_extremes(study, metric) for metric in study.headline_metrics]
    tables = [_means(study), _tails(study)]
    if sensitive := study.sensitive_metrics():
        indices = {metric: study.sensitivity(metric) for metric in sensitive}
        answer = [_driver(metric, table) for metric, table in indices.items()]
        tables = [_sobol_table(indices)]
    heading = (
        f"How do the results depend on {listing(study.keys)}?"
        if study.keys
        else "What happens on average?"
    )
    return Story("Sweep", heading, answer, _unlike_depths(study), tables=tables)


def _unlike_depths(study: Study) -> list[str]:
    if (
        not {"maker", "maker.kind"} & {*study.keys}
        or study.means("loss_bound")["mean"].n_unique() < 2
    ):
        return []
    return [
        "One liquidity gives different makers different loss bounds, and the shallowest risks least. "
        "To see them at equal loss bound, use compare."
    ]


def _extremes(study: Study, metric: str) -> str:
    """Where a metric is lowest and highest, and whether that is more than noise."""
    ranked, name = study.means(metric).drop_nulls("mean").sort("mean"), name_of(metric)
    if ranked.is_empty():
        return f"No run has a {name}."
    low, high = ranked.row(0, named=True), ranked.row(-1, named=True)
    first, last = (amount_of(metric, row["mean"], row["high"]) for row in (low, high))
    if low["mean"] == high["mean"]:
        where = " in every cell" if len(ranked) > 1 else ""
        return f"The {name} averages {first}{where}."
    # The two ends were picked from all pairs, of which `differences` allows for one cell's.
    level = 1 - 0.05 / (len(ranked) / 2)
    gap = study.differences(metric, baseline=low["cell"], level=level).filter(cell=high["cell"])
    text = f"The {name} goes from {first} ({low['label']}) to {last} ({high['label']})"
    if not gap["clear"].any():
        text += ", which is within the noise" if low["runs"] > 1 else ", on one run each"
    return f"{text}."


def _driver(metric: str, indices: pl.DataFrame) -> str:
    top = indices.sort("total").row(-1, named=True)
    if not top["total"] > 0:
        return f"The {name_of(metric)} does not depend on these keys."
    return f"The {name_of(metric)} depends most on {top['key']} (total index {top['total']:.2f})."


def _sobol_table(indices: dict[str, pl.DataFrame]) -> TextTable:
    def index(row: dict[str, Any], name: str) -> str:
        return f"{row[name]:.2f} ({row[name + '_low']:.2f} to {row[name + '_high']:.2f})"

    return TextTable(
        "Sobol indices: the share of the variance that each key explains",
        ["key", "figure", "alone", "with interactions"],
        [
            [row["key"], name_of(metric), index(row, "first"), index(row, "total")]
            for metric, table in indices.items()
            for row in table.iter_rows(named=True)
        ],
        "In brackets, 95% bootstrap intervals. More points narrow them.",
    )


def _compare(study: Study) -> Story:
    differences, labels = study.differences(*study.headline_metrics), study.cells["label"].to_list()
    verdicts = [
        _verdict(rows, labels[0]) for _, rows in differences.group_by("cell", maintain_order=True)
    ]
    answer = [*terms_of(study), *verdicts[:6], *choice_of(study)]
    note = (
        f"{_INTERVALS} ~ marks a difference that is within the noise, allowing for "
        f"{plural(len(differences), 'comparison')}."
    )
    paired = _by_cell(differences, f"Paired differences from {labels[0]}", note, differences=True)
    some = labels if len(labels) <= 4 else [*labels[:3], f"{len(labels) - 3} others"]
    heading = f"How do {listing(some)} compare?"
    return Story("Comparison", heading, answer, tables=[paired, _means(study), _tails(study)])


def _replay(study: Study) -> Story:
    totals, first, log = study.totals(), study.runs.filter(cell=0), study.info["log"]
    keys = [key for key in ("profit", "worst_case_loss", "loss_bound", "brier") if study.has(key)]
    rows = [
        [row["variant"], *(number(row[key], key == "profit") for key in keys)]
        for row in totals.iter_rows(named=True)
    ]
    resolved = first["profit"].count()
    note = f"Profits and scores count only the {plural(resolved, 'market')} with an outcome."
    title = f"Totals over {plural(len(first), 'market')}"
    tables = [
        TextTable(title, ["", *map(name_of, keys)], rows, note if 0 < resolved < len(first) else "")
    ]
    answer = [*terms_of(study), _best_in_total(totals, keys[0])]
    if len(first) == 1:
        answer.append("One market is one case, and too little to choose a maker by.")
    elif len(totals) > 1:
        paired = _compare(study)
        answer += [
            line.replace("Against", "Per market, against")
            for line in paired.answer
            if line not in answer
        ]
        tables += paired.tables[:2]
    spoiler, doubts = depth_notes(log, first)
    if spoiler:
        answer = [*spoiler, "At this liquidity, the totals below do not say which maker is better."]
    heading = f"Which maker would have done best on {log['files'][0]}?"
    story = Story(
        "Replay", heading, answer, doubts, tables=tables, method=reading_notes(log, first)
    )
    if any(map(has_learner, study.info.get("makers", ()))):
        return story._replace(reasons=diagnose(first)[:2])
    return story._replace(detailed_reasons=diagnose(first)[:2])


def _best_in_total(totals: pl.DataFrame, goal: str) -> str:
    gains = totals[goal] * (1 if goal == "profit" else -1)
    top = float(gains.to_numpy().max())
    best = totals["variant"].filter(top - gains <= 1e-9 * (1 + abs(top))).to_list()
    where = "" if goal == "profit" else " in the worst outcomes"
    ranking = "the best result" if len(best) == 1 else "a tie for best"
    return f"In total {listing(best)} would have {made_or_lost(top)}{where}, which is {ranking}."


def _verdict(rows: pl.DataFrame, baseline: str) -> str:
    name = rows["label"][0]
    if (rows["mean"] == 0).all() and not rows["sd"].sum():
        return f"{name} gives the same results as {baseline}."
    single = (rows["runs"] < 2).all()
    changes = [
        f"{'raises' if row['mean'] > 0 else 'lowers'} the {name_of(row['metric'])} by "
        + amount_of(
            row["metric"],
            abs(row["mean"]),
            row["high"] and abs(row["mean"]) + row["high"] - row["mean"],
            True,
        )
        for row in rows.filter(pl.col("clear") | single, pl.col("mean") != 0).iter_rows(named=True)
    ]
    if not changes:
        return f"The differences between {name} and {baseline} are all within the noise."
    unclear = [
        name_of(metric) for metric in rows.filter(~pl.col("clear"), pl.col("sd") > 0)["metric"]
    ]
    rest = f"; any change in the {listing(unclear)} is within the noise" if unclear else ""
    return (
        f"Against {baseline}, {name} {listing(changes)}{', in one case only' if single else rest}."
    )
