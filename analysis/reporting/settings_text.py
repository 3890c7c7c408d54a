"""A replay at several settings of the maker, in plain words."""

import polars as pl

from ..figures.names import name_of
from ..figures.replay_facts import misfit_of, misfit_spoils
from ..formatting import listing, number, plural
from ..results.choosing import charges_differ
from ..results.study import Study
from .replay_text import MISFIT_EFFECTS, depth_notes, question_of, reading_notes
from .story import Story
from .study_tables import paired_table, totals_table


def tell_of_settings(study: Study) -> Story:
    log, first = study.info["log"], study.runs.filter(cell=0)
    totals = study.totals().with_columns(study.cells["label"])
    answer = [_extremes(totals, metric, len(first)) for metric in study.headline_metrics]
    tables = [totals_table(study)]
    if len(first) > 1 and len(totals) > 1:
        tables.append(paired_table(study))
    if "maker.liquidity" in study.keys:
        doubts = _misfits(study)
    else:
        spoiler, doubts = depth_notes(log, first)
        answer = [*spoiler, *answer]
    heading = f"How do the results on {log['files'][0]} depend on {listing(study.keys)}?"
    heading = question_of(first) or heading
    answer += _cautions(study)
    return Story("Replay", heading, answer, doubts, tables=tables, method=reading_notes(log, first))


def _extremes(totals: pl.DataFrame, metric: str, markets: int) -> str:
    ranked = totals.sort(metric, maintain_order=True)
    low, high = (number(ranked[metric][k], metric == "profit") for k in (0, -1))
    name = name_of(metric)
    if markets > 1:
        name = f"mean {name}" if metric == "brier" else f"{name}, in total,"
    if low == high:
        return f"The {name} is {low}{' at every setting' if len(totals) > 1 else ''}."
    return f"The {name} goes from {low} ({ranked['label'][0]}) to {high} ({ranked['label'][-1]})."


def _cautions(study: Study) -> list[str]:
    """Why the best figure does not name the best setting."""
    notes = []
    if "maker.liquidity" in study.keys:
        if study.info["matched"]:
            notes.append(
                "Makers on another curve have the liquidity that gives the same loss bound."
            )
        notes.append(
            "The maker sells the same shares at any depth; real traders would buy more from a deeper one."
            if study.info["log"]["mode"] == "bundles"
            else "Traders push toward the same prices at every liquidity, so depth only raises the stakes."
        )
    if {"maker.kind", "maker.geometry"} & {*study.keys}:
        notes.append(
            "One liquidity is not one depth on different curves. To set makers at equal loss bound, "
            "name each with --maker."
        )
    if charges_differ(study):
        notes.append(
            "Replayed orders pay any price, so charging more only looks better; real traders would "
            "have traded less."
        )
    return notes


def _misfits(study: Study) -> list[str]:
    """The settings whose liquidity is far from the log's, for most of what was traded."""
    log = study.info["log"]
    unsuited: dict[str, list[str]] = {"thin": [], "deep": []}
    for label, runs in zip(study.cells["label"], study.runs.partition_by("cell"), strict=True):
        if misfit_spoils(log, runs) and (found := misfit_of(log, runs)):
            unsuited["thin" if found["too_thin"] >= found["too_deep"] else "deep"].append(label)
    return [
        f"The maker is far too {fault} for this log at {_some(labels)}: {MISFIT_EFFECTS[fault]}."
        for fault, labels in unsuited.items()
        if labels
    ]


def _some(labels: list[str]) -> str:
    if len(labels) > 3:
        return f"{plural(len(labels), 'setting')}, from ({labels[0]}) to ({labels[-1]})"
    return listing([f"({label})" if "," in label else label for label in labels])
