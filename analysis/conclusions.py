"""A study in plain words."""

from typing import TYPE_CHECKING, Any

import polars as pl

from .diagnosis import BROKEN_BOUND, diagnose
from .replays import depth_notes, reading_notes
from .story import Story, Table
from .words import estimate, listing, number, plural

if TYPE_CHECKING:
    from .study import Study

MOST_ROWS = 30
_NAMES = {
    "profit": "maker's profit",
    "worst_case_loss": "worst-case loss",
    "loss_bound": "loss bound",
    "truth_distance": "distance from the truth",
    "mean_truth_distance": "distance from the truth over time",
    "brier": "Brier score",
}
_INTERVALS = "± is a 95% confidence interval."


def name_of(metric: str) -> str:
    """What a reader would call a summary key."""
    family, _, member = metric.partition(".")
    if member:
        return f"final price of {member}" if family == "price" else f"profit of {member}"
    return _NAMES.get(metric, metric.replace("_", " "))


def conclude(study: "Study") -> Story:
    kind, warnings = study.info["kind"], _failures(study)
    if len(study.failures) == len(study.runs):
        return Story("Study", ["Every run failed, so there is no result."], warnings)
    story = {"sweep": _sweep, "tune": _tune, "replay": _replay}.get(kind, _compare)(study)
    unbounded = study.runs.filter(pl.col("error").is_null(), pl.col("loss_bound").is_null())
    if len(unbounded):
        names = study.cells["label"].gather(unbounded["cell"].unique(maintain_order=True))
        which = listing(names.to_list()) if len(names) <= 4 else plural(len(names), "cell")
        warnings.append(
            f"The loss has no proven bound for {which}: another flow could cost far more."
        )
    if (study.runs["worst_case_loss"] > study.runs["loss_bound"]).any():
        warnings.append(BROKEN_BOUND)
    if diverged := study.runs["diverged"].sum():
        warnings.append(
            f"Prices diverged in {plural(int(diverged), _unit(study))}, which may swamp the means."
        )
    if reused := study.info.get("reused"):
        warnings.append(
            f"It was resumed, and reused {plural(reused, 'run')} from before. If a file that your "
            "own code reads has changed since, run it afresh."
        )
    return story._replace(warnings=[*warnings, *story.warnings])


def _unit(study: "Study") -> str:
    return "market" if study.info["kind"] == "replay" else "run"


def _failures(study: "Study") -> list[str]:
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


def _by_cell(table: pl.DataFrame, title: str, note: str, differences: bool = False) -> Table:
    """A row for each cell and a column for each metric."""
    metrics = table["metric"].unique(maintain_order=True)
    cells = table["cell"].unique(maintain_order=True)
    rows: dict[int, list[str]] = {}
    for row in table.filter(pl.col("cell").is_in(cells.head(MOST_ROWS).to_list())).iter_rows(
        named=True
    ):
        name = row["label"] + f" ({row['failed']:,} failed)" * bool(row["failed"])
        figure = estimate(row["mean"], row["high"], differences or "profit" in row["metric"])
        rows.setdefault(row["cell"], [name]).append(
            figure + " ~" * (differences and not row["clear"])
        )
    more = f" The first {MOST_ROWS} of {len(cells):,} cells are shown." * (len(cells) > MOST_ROWS)
    return Table(title, ["", *map(name_of, metrics)], list(rows.values()), note + more)


def _means(study: "Study") -> Table:
    count = plural(study.runs["replicate"].n_unique(), _unit(study))
    metrics = study.headline_metrics + ["loss_bound"] * study.has("loss_bound")
    return _by_cell(study.means(*metrics), f"Means over {count}", _INTERVALS)


def _tails(study: "Study") -> Table:
    metric = "loss" if study.has("profit") else "worst_case_loss"
    tails = study.tails().filter(metric=metric).head(MOST_ROWS)
    keys = ("median", "quantile", "expected_shortfall", "worst")
    few = study.runs["replicate"].n_unique() < 100
    return Table(
        f"The maker's {name_of(metric)} in a bad {_unit(study)}",
        ["", "median", "95th percentile", "expected shortfall", "worst seen"],
        [
            [row["label"], *(number(row[key]) for key in keys)]
            for row in tails.iter_rows(named=True)
        ],
        "Expected shortfall is the mean of the worst 5%. A negative loss is a profit."
        + f" With under 100 {_unit(study)}s, tails are rough." * few,
    )


def _sweep(study: "Study") -> Story:
    answer = [_extremes(study, metric) for metric in study.headline_metrics]
    tables = [_means(study), _tails(study)]
    if sensitive := study.sensitive_metrics():
        indices = {metric: study.sensitivity(metric) for metric in sensitive}
        answer = [_driver(metric, table) for metric, table in indices.items()]
        tables = [_sobol_table(indices)]
    return Story("Sweep", answer, tables=tables)


def _extremes(study: "Study", metric: str) -> str:
    """Where a metric is lowest and highest, and whether that is more than noise."""
    ranked, name = study.means(metric).drop_nulls("mean").sort("mean"), name_of(metric)
    if ranked.is_empty():
        return f"No run has a {name}."
    low, high = ranked.row(0, named=True), ranked.row(-1, named=True)
    first, last = (estimate(row["mean"], row["high"], "profit" in metric) for row in (low, high))
    if low["mean"] == high["mean"]:
        return f"The {name} averages {first}" + " in every cell" * (len(ranked) > 1) + "."
    # The two ends were picked from all pairs, so the interval must allow for that many tries.
    level = 1 - 0.05 / (len(ranked) * (len(ranked) - 1) / 2)
    gap = study.differences(metric, baseline=low["cell"], level=level).filter(cell=high["cell"])
    doubt = ", which is within the noise" if low["runs"] > 1 else ", on one run each"
    return (
        f"The {name} goes from {first} ({low['label']}) to {last} ({high['label']})"
        + doubt * (not gap["clear"].any())
        + "."
    )


def _driver(metric: str, indices: pl.DataFrame) -> str:
    top = indices.sort("total").row(-1, named=True)
    if not top["total"] > 0:
        return f"The {name_of(metric)} does not depend on these keys."
    return f"The {name_of(metric)} depends most on {top['key']} (total index {top['total']:.2f})."


def _sobol_table(indices: dict[str, pl.DataFrame]) -> Table:
    def index(row: dict[str, Any], name: str) -> str:
        return f"{row[name]:.2f} ({row[name + '_low']:.2f} to {row[name + '_high']:.2f})"

    return Table(
        "Sobol indices: the share of the variance that each key explains",
        ["key", "figure", "alone", "with interactions"],
        [
            [row["key"], name_of(metric), index(row, "first"), index(row, "total")]
            for metric, table in indices.items()
            for row in table.iter_rows(named=True)
        ],
        "In brackets, 95% bootstrap intervals. More points narrow them.",
    )


def _compare(study: "Study") -> Story:
    differences, baseline = study.differences(), study.cells["label"][0]
    answer = [
        _verdict(rows, baseline) for _, rows in differences.group_by("cell", maintain_order=True)
    ]
    note = _INTERVALS + " ~ marks a difference that is within the noise."
    paired = _by_cell(differences, f"Paired differences from {baseline}", note, differences=True)
    return Story("Comparison", answer[:6], tables=[paired, _means(study), _tails(study)])


def _replay(study: "Study") -> Story:
    totals, first = study.totals(), study.runs.filter(cell=0)
    keys = [key for key in ("profit", "worst_case_loss", "loss_bound", "brier") if study.has(key)]
    rows = [
        [row["variant"], *(number(row[key], key == "profit") for key in keys)]
        for row in totals.iter_rows(named=True)
    ]
    header = ["", *map(name_of, keys)]
    resolved = first["profit"].count()
    note = f"Profits and scores count only the {plural(resolved, 'market')} with an outcome."
    title = f"Totals over {plural(len(first), 'market')}"
    tables = [Table(title, header, rows, note * (0 < resolved < len(first)))]
    answer = [_best_in_total(totals, keys[0])]
    if len(first) > 1 and len(totals) > 1:
        paired = _compare(study)
        answer += [sentence.replace("Against", "Per market, against") for sentence in paired.answer]
        tables += paired.tables[:2]
    spoiler, doubts = depth_notes(study.info["log"], first)
    method = reading_notes(study.info["log"], first)
    if spoiler:
        answer = [*spoiler, "At this liquidity, the totals below do not say which maker is better."]
    return Story(
        "Replay", answer, doubts, tables=tables, reasons=diagnose(first)[:2], method=method
    )


def _best_in_total(totals: pl.DataFrame, goal: str) -> str:
    gains = totals[goal] * (1 if goal == "profit" else -1)
    top = float(gains.to_numpy().max())
    best = totals["variant"].filter(top - gains <= 1e-9 * (1 + abs(top))).to_list()
    verb = "does best" if len(best) == 1 else "tie for best"
    where = "" if goal == "profit" else " in the worst outcomes"
    result = f"{'making' if top >= 0 else 'losing'} {number(abs(top))}{where}"
    return f"In total {listing(best)} {verb}, {result}."


def _verdict(rows: pl.DataFrame, baseline: str) -> str:
    name = rows["label"][0]
    if (rows["mean"] == 0).all() and not rows["sd"].sum():
        return f"{name} gives the same results as {baseline}."
    single = (rows["runs"] < 2).all()
    changes = [
        f"{'raises' if row['mean'] > 0 else 'lowers'} the {name_of(row['metric'])} by "
        + estimate(abs(row["mean"]), row["high"] and abs(row["mean"]) + row["high"] - row["mean"])
        for row in rows.filter(pl.col("clear") | single, pl.col("mean") != 0).iter_rows(named=True)
    ]
    if not changes:
        return f"The differences between {name} and {baseline} are all within the noise."
    unclear = [name_of(metric) for metric in rows.filter(~pl.col("clear"))["metric"]]
    rest = f"; the change in the {listing(unclear)} is within the noise" if unclear else ""
    return (
        f"Against {baseline}, {name} {listing(changes)}{', in one case only' if single else rest}."
    )


def _tune(study: "Study") -> Story:
    found, labels = study.info["findings"], study.cells["label"]
    goal, limits = name_of(found["objective"]["metric"]), found["limits"]
    figure = estimate(found["objective"]["mean"], found["objective"]["high"])
    standing = [
        f"{limit['figure']} is {number(limit['measured'])}"
        if limit["measured"] is not None
        else f"{limit['figure']} is not known"
        for limit in limits
    ]
    warnings = []
    if found["best"] is None:
        answer = [
            f"Nothing that was tried meets {listing([limit['limit'] for limit in limits])}"
            + " on fresh seeds" * bool(found["fresh_runs"])
            + ".",
            f"The nearest is {labels[found['cell']]}, where {listing(standing)}.",
        ]
    else:
        answer = [
            f"Use {labels[found['cell']]}.",
            f"On {found['fresh_runs']:,} fresh runs its {goal} averages {figure}"
            + (
                f", and {listing(standing)}, within {'the limits' if limits[1:] else 'the limit'}."
                if limits
                else "."
            ),
        ]
        warnings = [
            f"Single runs are past {number(limit['value'])} in {limit['share_past']:.0%} of cases; "
            f"the limit is on {limit['figure']}."
            + " To cap every run, limit loss_bound."
            * (limit["key"] in ("worst_case_loss", "profit"))
            for limit in limits
            if limit["share_past"]
        ]
        warnings += [
            f"{key} is at the end of its range, so a wider one may do better."
            for key in found["at_edge"]
        ]
        if ties := [labels[cell] for cell in found["ties"]]:
            shown = (
                ties[0] if len(ties) == 1 else f"{len(ties)} others, from {ties[0]} to {ties[-1]}"
            )
            answer.append(f"Within the noise and the limits, it is no better than {shown}.")
    return Story("Tuning", answer, warnings, tables=[_frontier(study)])


def _frontier(study: "Study") -> Table:
    if not study.accuracy_metric:
        return _means(study)
    (cost, error), found = study.frontier_metrics(), study.info["findings"]
    chosen = pl.col("cell") == (found["cell"] if found["best"] else -1)
    # The search crowds its last points around the winner; one row for each step in cost will do.
    step = (pl.col("cost").abs() + 1e-9).log(1.25).round()
    frontier = study.frontier().with_columns(chosen=chosen).filter(pl.col("efficient") | chosen)
    frontier = frontier.filter(step.is_first_distinct() | chosen | (pl.len() <= 10))
    return Table(
        "The frontier of cost against accuracy",
        ["", name_of(cost), name_of(error), "within limits"],
        [
            [
                row["label"] + " (chosen)" * row["chosen"],
                number(row["cost"]),
                estimate(row["error"], row["high"]),
                number(row["cell"] in found["feasible"]),
            ]
            for row in frontier.head(MOST_ROWS).iter_rows(named=True)
        ],
        f"Of {len(study.cells):,} settings tried, those that no other beats on both. {_INTERVALS}",
    )
