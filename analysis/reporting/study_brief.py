"""The first page of a comparison, a sweep, a tuning, or a replay of several makers."""

import json
from typing import Any

from ..figures.names import key_name, name_of, value_name
from ..figures.replay_facts import misfit_spoils
from ..formatting import label, listing
from ..results.choosing import Options, cell_name, chosen_cells, maker_key
from ..results.study import Study
from . import assumptions
from .choice_text import choice_of
from .options_table import TITLE, is_auction, notable_cells, options_table, runs_of, tiles_of
from .seeding_text import is_about_seeding, seeding
from .story import Brief, Line, Story
from .study_tables import unit_of
from .tuning_text import costs_in_words, within_limits

MOST_SENTENCES = 5


def brief_of_study(study: Study, story: Story) -> Brief:
    if len(study.failures) == len(study.runs):
        return Brief(story.heading, story.answer)
    kind, log = study.info["kind"], study.info.get("log")
    if study.shares_a_budget:
        brief = _budget(study, story)
    elif kind == "tune":
        brief = _tuning(study, story)
    elif kind == "sweep" or study.is_varied_replay:
        brief = _sweep(study, story)
    elif log and misfit_spoils(log, study.runs.filter(cell=0)):
        brief = Brief(story.heading, story.answer)
    else:
        brief = _comparison(study, story)
    return brief._replace(assumptions=_assumptions(study))


def _comparison(study: Study, story: Story) -> Brief:
    chosen, choice = chosen_cells(study), choice_of(study)
    named = Options(study).rivals(chosen[0])[:3] if chosen else []
    cells, labels = notable_cells(study, [*chosen[:2], 0, *named]), study.cells["label"]
    answer, covers = choice or story.answer, []
    if len(chosen) > 1:
        equals = labels.gather(chosen).to_list()
        covers = [choice[0], *(text for text in choice if " is as good as " in text)]
        some = " or ".join(equals) if len(equals) <= 4 else f"any of {len(equals)} makers"
        lead = choice[0].removesuffix(f"{equals[0]}.")
        answer = [f"{lead}{some}: these {unit_of(study)}s cannot tell them apart."]
        answer += [text for text in choice if text not in covers]
    elif chosen:
        answer = [choice[0], *_likeness(study, chosen[0]), *choice[1:]]
    shown = chosen[:1]
    if is_about_seeding(study):
        shown = shown or [cell for cell in cells if cell not in study.unseeded][:1]
        answer = [*answer[:1], *seeding(study, shown)] if chosen else seeding(study, shown)
    elif len(cells) == 1:
        shown = cells
    note = ""
    if len(cells) > 1 and "log" not in study.info:
        note = "All met the same luck, so a gap can be real even where the intervals overlap."
    tiles = _tiles(study, shown[0]) if shown else []
    table = options_table(study, cells, chosen, note)
    return Brief(story.heading, answer[:MOST_SENTENCES], tiles, table, covers=covers)


def _likeness(study: Study, chosen: int) -> list[str]:
    """Where no rival differs clearly from the chosen maker, so that the choice rests elsewhere."""
    options = Options(study)
    rivals = [cell for cell in options.cells if cell != chosen]
    gaps = {"cost": options.money_gap} if options.money_metric != "worst_case_loss" else {}
    gaps |= {"accuracy": options.error_gap} if options.error_metric else {}
    alike = [name for name, gap in gaps.items() if not any(gap(k, chosen) for k in rivals)]
    if not alike or options.diverged:
        return []
    return [f"In {listing(alike)}, any gap to the others is slight or within the noise."]


def _tiles(study: Study, cell: int) -> list[Line]:
    whose = f"with {cell_name(study, cell)}" if len(study.cells) > 1 else "to the maker"
    return tiles_of(study, runs_of(study, cell), whose)


def _sweep(study: Study, story: Story) -> Brief:
    cells = notable_cells(study)
    if len(cells) == 1:
        tiles, table = _tiles(study, cells[0]), options_table(study, cells)
        return Brief(story.heading, story.answer[:MOST_SENTENCES], tiles, table)
    # The table has each setting's worst case, and the sentence on it comes later.
    answer = [text for text in story.answer if not text.startswith("The worst-case loss")]
    answer, covers = answer or list(story.answer), []
    if sensitive := study.sensitive_metrics():
        answer, covers = [_driver(study, metric) for metric in sensitive], story.answer
    answer = answer[:MOST_SENTENCES]
    if not study.is_varied_replay:
        answer.append("This shows the range, and picks no setting; a tuning would.")
    return Brief(story.heading, answer, (), options_table(study, cells), covers=covers)


def _driver(study: Study, metric: str) -> str:
    """A key leads only if its interval is clear of the others'."""
    top, *others = study.sensitivity(metric).sort("total", descending=True).to_dicts()
    name = name_of(metric)
    if not top["total"] > 0:
        return f"The {name} does not depend on these settings."
    if close := [row["key"] for row in others if row["total_high"] >= top["total_low"]]:
        keys = [f"the {key_name(key)}" for key in (top["key"], *close)]
        return f"These runs cannot tell whether the {name} depends most on {' or '.join(keys)}."
    return f"The {name} depends most on the {key_name(top['key'])}."


def _tuning(study: Study, story: Story) -> Brief:
    found, chosen = study.info["findings"], chosen_cells(study)
    cells = notable_cells(study, [found["cell"], found.get("leader", found["cell"])])
    note = "These rows are from the search; the large figures are from fresh runs."
    table = options_table(study, cells, chosen, note if chosen else "")
    if found["limits"]:
        marks = [within_limits(study, cell) for cell in cells] + ["–"] * len(table.rows)
        rows = [[*row, mark] for row, mark in zip(table.rows, marks, strict=False)]
        table = table._replace(header=[*table.header, "within limits"], rows=rows)
    if not chosen:
        return Brief(story.heading, story.answer, (), table)
    changes = [
        f"the {key_name(key)} to {value_name(key, label(value))}"
        for key, value in found["best"].items()
    ]
    goal = found["objective"]["metric"]
    aim = "highest" if "maximise" in study.plan else "lowest"
    covers = [story.answer[0], costs_in_words(study.tuned_costs())]
    if goal in (study.money_metric, study.accuracy_metric):  # A tile has its mean.
        covers += [text for text in story.answer if " fresh runs the " in text]
    name = name_of(str(goal)).removeprefix("maker's ")
    answer = [f"Set {listing(changes)}. The aim was the {aim} {name}."]
    answer += [text for text in story.answer if text not in covers][:MOST_SENTENCES]
    tiles = tiles_of(study, runs_of(study, found["cell"], "confirmation"))
    return Brief(story.heading, answer, tiles, table, covers=covers)


def _budget(study: Study, story: Story) -> Brief:
    cell = study.info["findings"]["cell"]
    later = (
        "The most that",
        "In the question's own",
        "With ",
    )  # The tiles and the table have these.
    answer = [text for text in story.answer if not text.startswith(later) or "left over" in text]
    answer += [text for text in story.answer if text.startswith("With ")][:1]
    table = next(table for table in story.tables if table.title == TITLE)
    tiles = tiles_of(study, runs_of(study, cell, "confirmation"))
    return Brief(story.heading, answer, tiles, table, covers=[assumptions.POINTS])


def _assumptions(study: Study) -> list[str]:
    info = study.info
    settings = [json.loads(text) for text in study.cells["settings"]]
    keys = {key for setting in settings for key in setting}
    if "log" in info:
        source = assumptions.of_log(info["log"], study.runs.filter(cell=0))
    else:
        is_varied = any(key.startswith("traders") for key in keys)
        source = [*assumptions.of_crowd(info["scenario"], is_varied), _sample(study)]
    first = [settings[cell] for cell in chosen_cells(study)]  # Only the first few are described.
    makers = _makers(study, first + settings) if study.has_maker and not is_auction(study) else []
    with_terms = "log" not in info and not any(map(maker_key, keys))
    return [
        *source,
        *assumptions.of_makers(makers, with_terms),
        *([assumptions.LIQUIDITY] if makers else []),
        *assumptions.of_accuracy(study.accuracy_metric),
    ]


def _sample(study: Study) -> str:
    fresh = study.info.get("findings", {}).get("fresh_runs")
    runs = study.runs.filter(cell=0).height
    each = "Each option" if len(study.cells) > 1 else "It"
    text = f"{each} was run {runs:,} times, on new draws of the crowd and the outcomes"
    if runs == 1:
        text = f"{each} was run only once, so luck may decide these figures"
    if fresh and study.info["findings"]["best"]:
        text += f", and the chosen one {fresh:,} times more"
    return f"{text}. Amounts are for one run."


def _makers(study: Study, settings: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """The makers of all cells; only their kinds, where a cell changes those."""
    owners = study.info.get("entries", {"": study.info.get("scenario")}).values()
    makers = []
    for setting in settings:
        own = [v for k, v in setting.items() if maker_key(k) in ("maker", "maker.kind")]
        own = [value if isinstance(value, dict) else {"kind": value} for value in own]
        makers += [maker for maker in own if "kind" in maker] or [o["maker"] for o in owners]
    return makers
