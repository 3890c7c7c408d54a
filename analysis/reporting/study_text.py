"""A study in plain words."""

import math

import polars as pl

from ..figures.names import amount_of, name_of
from ..figures.per_market import bound_of
from ..formatting import listing, made_or_lost, number, plural
from ..results.choosing import charges_differ
from ..results.study import Study
from .budget_text import share_out
from .by_market_text import with_markets
from .choice_text import choice_of, terms_of, unlike_bounds
from .learner_text import BROKEN_BOUND, diagnose, has_learner
from .numeric_text import units_notes
from .replay_text import depth_notes, question_of, reading_notes
from .seeding_text import is_about_seeding, seeding
from .settings_text import tell_of_settings
from .story import Story
from .study_tables import (
    book_tables,
    means_table,
    paired_table,
    sobol_table,
    tails_tables,
    totals_table,
    unit_of,
)
from .tuning_text import recommend


def conclude(study: Study) -> Story:
    kind, warnings = study.info["kind"], _failures(study)
    if len(study.failures) == len(study.runs):
        return Story(
            "Study",
            "Why did the runs fail?",
            ["Every run failed, so there is no result."],
            warnings,
        )
    replay = tell_of_settings if study.is_varied_replay else _replay
    story = {"sweep": _sweep, "tune": _tune, "replay": replay}.get(kind, _compare)(study)
    story = with_markets(story, study)
    unbounded = study.runs.filter(pl.col("error").is_null(), bound_of(study.runs).is_null())
    if len(unbounded):
        which = _named(study, unbounded["cell"].unique(maintain_order=True).to_list())
        warnings.append(
            f"The loss has no proven bound for {which}: other trades could cost far more."
        )
    if (
        study.runs["worst_case_loss"] > study.runs["loss_bound"] + 1e-9 * study.runs["volume"]
    ).any():
        warnings.append(BROKEN_BOUND)
    if diverged := study.diverged:
        warnings.append(
            f"Prices diverged in {plural(sum(diverged.values()), unit_of(study))} of "
            f"{_named(study, list(diverged))}, which may swamp the means."
        )
    warnings += _idle(study)
    if reused := study.info.get("reused"):
        warnings.append(
            f"It was resumed, and reused {plural(reused, 'run')} from before. If a file that your "
            "own code reads has changed since, run it afresh."
        )
    method = [*story.method, *units_notes(study)]
    return story._replace(warnings=[*warnings, *story.warnings], method=method)


def _named(study: Study, cells: list[int]) -> str:
    names = study.cells["label"].gather(cells).to_list()
    return listing(names) if len(names) <= 4 else plural(len(names), "cell")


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


def _tune(study: Study) -> Story:
    return share_out(study) if study.shares_a_budget else recommend(study)


def _sweep(study: Study) -> Story:
    answer = [_extremes(study, metric) for metric in study.compared_metrics]
    tables = [means_table(study), *book_tables(study), *tails_tables(study)]
    if sensitive := study.sensitive_metrics():
        indices = {metric: study.sensitivity(metric) for metric in sensitive}
        answer = [_driver(metric, table) for metric, table in indices.items()]
        tables = [sobol_table(indices)]
    heading = (
        f"How do the results depend on {listing(study.keys)}?"
        if study.keys
        else "What happens on average?"
    )
    return Story("Sweep", heading, answer, unlike_bounds(study), tables=tables)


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
    if gap["clear"].any():
        return f"{text}."
    if min(low["runs"], high["runs"]) < 2:
        return f"{text}, on one run each."
    if (
        low["high"] < high["low"]
    ):  # To call a gap between the intervals noise would puzzle a reader.
        return f"{text}; as these are the extremes, it would take more runs to be sure of the gap."
    return f"{text}, which is within the noise."


def _driver(metric: str, indices: pl.DataFrame) -> str:
    top = indices.sort("total").row(-1, named=True)
    if not top["total"] > 0:
        return f"The {name_of(metric)} does not depend on these keys."
    return f"The {name_of(metric)} depends most on {top['key']} (total index {top['total']:.2f})."


def _compare(study: Study) -> Story:
    differences, labels = study.differences(*study.compared_metrics), study.cells["label"].to_list()
    verdicts = [
        _verdict(study, rows) for _, rows in differences.group_by("cell", maintain_order=True)
    ]
    findings = seeding(study) if is_about_seeding(study) else verdicts[:6]
    answer = [*terms_of(study), *findings, *choice_of(study)]
    some = labels if len(labels) <= 4 else [*labels[:3], f"{len(labels) - 3} others"]
    heading = f"How do {listing(some)} compare?"
    if is_about_seeding(study):
        heading = "Is it worth seeding the book with a maker?"
    return Story(
        "Comparison",
        heading,
        answer,
        tables=[paired_table(study), means_table(study), *book_tables(study), *tails_tables(study)],
    )


def _replay(study: Study) -> Story:
    totals, first, log = study.totals(), study.runs.filter(cell=0), study.info["log"]
    tables = [totals_table(study)]
    answer = terms_of(study)
    if not charges_differ(study):
        answer.append(_best_in_total(totals, study.money_metric))
    if len(first) == 1:
        answer += choice_of(study)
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
        answer = [*spoiler, *choice_of(study)]
    heading = question_of(first) or f"Which maker would have done best on {log['files'][0]}?"
    story = Story(
        "Replay", heading, answer, doubts, tables=tables, method=reading_notes(log, first)
    )
    if any(map(has_learner, study.info.get("makers", ()))):
        return story._replace(reasons=diagnose(first)[:2])
    return story._replace(detailed_reasons=diagnose(first)[:2])


def _best_in_total(totals: pl.DataFrame, goal: str) -> str:
    gains = totals[goal] * (1 if goal == "profit" else -1)
    top = float(gains.to_numpy().max())
    # Totals that the table shows as one figure are a tie.
    best = [
        name
        for name, gain in zip(totals["variant"], gains, strict=True)
        if number(gain) == number(top) or math.isclose(gain, top, abs_tol=1e-9)
    ]
    where = "" if goal == "profit" else " in the worst outcomes"
    ranking = "the best result" if len(best) == 1 else "a tie for best"
    return f"In total {listing(best)} would have {made_or_lost(top)}{where}, which is {ranking}."


def _verdict(study: Study, rows: pl.DataFrame) -> str:
    name, baseline = rows["label"][0], study.cells["label"][0]
    if (rows["mean"] == 0).all() and not rows["sd"].sum():
        return f"{name} gives the same results as {baseline}."
    if wild := [cell for cell in (0, rows["cell"][0]) if cell in study.diverged]:
        return (
            f"The means of {name} and {baseline} are no fair test, as prices diverged "
            f"with {'both' if len(wild) > 1 else _named(study, wild)}."
        )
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
