"""A tuning in plain words."""

from typing import Any

import polars as pl

from ..figures.names import amount_of, cell_of, heading_of, name_of, scale_of
from ..formatting import estimate, listing, number, plural, rounded
from ..results.study import Study
from .choice_text import unlike_bounds
from .story import Story, TextTable

MOST_ROWS = 30


def recommend(study: Study) -> Story:
    found, labels = study.info["findings"], study.cells["label"]
    goal, limits = found["objective"], found["limits"]
    heading = f"Which setting of {listing(study.keys)} is best?"
    tables = [_frontier(study)] if study.accuracy_metric and study.has_maker else []
    if found["best"] is None:
        return Story("Tuning", heading, _refusal(study), tables=tables)
    answer = [
        f"Use {labels[found['cell']]}.",
        *unlike_bounds(study),
        f"On {found['fresh_runs']:,} fresh runs the {name_of(goal['metric'])} averages "
        f"{amount_of(goal['metric'], goal['mean'], goal['high'])}.",
        "It has no maker."
        if found["cell"] in study.unseeded
        else costs_in_words(study.tuned_costs()),
        *(f"It meets the limit {limit['limit']}: {standing_of(limit)}." for limit in limits),
    ]
    if not limits:
        answer.append("No limit was set.")
    if found["ties"] and "leader" in found and study.has_maker:
        leader = f", including the one that scored best, {labels[found['leader']]}"
        answer.append(
            f"It is the cheapest of {plural(len(found['ties']) + 1, 'setting')} that these runs "
            f"cannot tell apart{leader if found['leader'] != found['cell'] else ''}."
        )
    warnings = [
        f"The limit {limit['limit']} is on {limited_figure(limit)}, and {limit['share_past']:.0%} of single "
        f"runs are past it.{_CAP if 'profit' in limit['key'] or 'loss' in limit['key'] else ''}"
        for limit in limits
        if limit["share_past"]
    ]
    warnings += [
        f"{key} is at the end of its range, so a wider one may do better."
        for key in found["at_edge"]
    ]
    return Story("Tuning", heading, answer, warnings, tables=tables)


def _refusal(study: Study) -> list[str]:
    """Why no setting is recommended."""
    found = study.info["findings"]
    name, limits = study.cells["label"][found["cell"]], found["limits"]
    wanted = listing([limit["limit"] for limit in limits])
    standing = listing([standing_of(limit) for limit in limits])
    if found["cell"] in study.diverged:
        where = f"on fresh seeds with {name}" if found["fresh_runs"] else "with every one"
        return [f"No setting is recommended, as prices diverged {where}."]
    if found["fresh_runs"]:
        return [
            f"No setting was confirmed to meet {wanted}.",
            f"{name} did in the search, but on {found['fresh_runs']:,} fresh runs {standing}.",
            "Not every setting gets fresh runs. Try more replicates, or a looser limit.",
        ]
    steady = " without prices diverging" if study.diverged else ""
    return [
        f"Nothing that was tried meets {wanted}{steady}.",
        f"The nearest is {name}, where {standing}.",
    ]


_CAP = " To cap every run, limit loss_bound."


def costs_in_words(costs: dict[str, Any]) -> str:
    seen, bound = costs["worst_seen"], costs["loss_bound"]
    worst = f"the worst case in any run was a {'loss' if seen > 0 else 'profit'} of {rounded(abs(seen))}"
    most = (
        "its loss has no proven bound"
        if bound is None
        else f"no trades could cost it more than {rounded(bound)}"
    )
    if (cost := costs["expected_cost"]) is None:
        return f"For the maker, {worst}, and {most}."
    high = costs["expected_cost_high"]
    amount = estimate(abs(cost), high and abs(cost) + high - cost)
    return (
        f"The maker can expect to {'lose' if cost > 0 else 'make'} {amount}; {worst}, and {most}."
    )


def limited_figure(limit: dict[str, Any]) -> str:
    statistic, name = limit["figure"].removesuffix(f"({limit['key']})"), name_of(limit["key"])
    if statistic == limit["key"]:
        return f"the {name}"
    known = {"mean": "mean", "max": "largest", "min": "smallest"}
    return (
        f"the {known[statistic]} {name}"
        if statistic in known
        else f"percentile {statistic[1:]} of the {name}"
    )


def limit_in_words(limit: dict[str, Any]) -> str:
    side = "at least" if {*limit["limit"]} & {">", "≥"} else "at most"
    value = limit["value"]
    amount = amount_of(limit["key"], value) if scale_of(limit["key"]) > 1 else f"{value:,.10g}"
    return f"{limited_figure(limit).removeprefix('the ')} {side} {amount}"


def standing_of(limit: dict[str, Any]) -> str:
    if limit["measured"] is None:
        return f"{limited_figure(limit)} is not known"
    return f"{limited_figure(limit)} is {amount_of(limit['key'], limit['measured'])}"


def _frontier(study: Study) -> TextTable:
    (cost, error), found = study.frontier_metrics(), study.info["findings"]
    tested = _tested(study)
    named = pl.col("cell").is_in([found["cell"], *tested])
    # The search crowds its last points around the winner; one row for each step in cost will do.
    step = (pl.col("cost").abs() + 1e-9).log(1.25).round()
    frontier = study.frontier().filter(pl.col("efficient") | named)
    frontier = frontier.filter(step.is_first_distinct() | named | (pl.len() <= 10))
    frontier = frontier.filter((pl.int_range(pl.len()) < MOST_ROWS) | named)
    chosen = found["cell"] if found["best"] else None
    extra = sorted({study.money_metric, found["objective"]["metric"]} - {cost, error})
    others = {
        key: dict(zip((t := study.means(key))["cell"], t["mean", "high"].rows(), strict=True))
        for key in extra
    }
    which = "the chosen one" if found["best"] else "the nearest"
    if len(tested) > 1 or (tested and not found["best"]):
        which = "those that got fresh runs"
    note = (
        f"Of {len(study.cells):,} settings tried, {which} and the main ones that no other beats on both "
        f"the {name_of(cost)} and the {name_of(error)}. ± is a 95% confidence interval."
    )
    if found["best"] and found.get("narrowly"):
        note += " One that is narrowly within a limit might not be on fresh seeds."
    return TextTable(
        "The frontier of cost against accuracy, in the search's own runs",
        ["", *map(heading_of, (cost, error, *extra)), "within limits"],
        [
            [
                f"{row['label']} (chosen)" if row["cell"] == chosen else row["label"],
                number(row["cost"]),
                cell_of(error, row["error"], row["high"]),
                *(cell_of(key, *others[key][row["cell"]], signed="profit" in key) for key in extra),
                within_limits(study, row["cell"]),
            ]
            for row in frontier.iter_rows(named=True)
        ],
        note,
    )


def _tested(study: Study) -> list[int]:
    """The cells that got fresh runs."""
    has_any = study.info["findings"]["fresh_runs"]
    return study.table("confirmation")["cell"].unique().to_list() if has_any else []


def within_limits(study: Study, cell: int) -> str:
    found = study.info["findings"]
    if cell in study.diverged:
        return "diverged"
    if cell not in found["feasible"]:
        return "no"
    if cell in _tested(study):
        return "yes" if found["best"] and cell == found["cell"] else "not on fresh seeds"
    if not found["best"]:
        return "unconfirmed"
    return "narrowly" if cell in found.get("narrowly", ()) else "yes"
