"""A tuning in plain words."""

from typing import Any

import polars as pl

from ..figures.names import amount_of, cell_of, heading_of, name_of
from ..formatting import estimate, listing, number, plural, rounded
from ..results.study import Study
from .story import Story, TextTable

MOST_ROWS = 30


def recommend(study: Study) -> Story:
    found, labels = study.info["findings"], study.cells["label"]
    goal, limits = found["objective"], found["limits"]
    heading = f"Which setting of {listing(study.keys)} is best?"
    tables = [_frontier(study)] if study.accuracy_metric else []
    if found["best"] is None:
        fresh = " on fresh seeds" if found["fresh_runs"] else ""
        answer = [
            f"Nothing that was tried meets {listing([limit['limit'] for limit in limits])}{fresh}.",
            f"The nearest is {labels[found['cell']]}, where {listing([*map(_standing, limits)])}.",
        ]
        return Story("Tuning", heading, answer, tables=tables)
    answer = [
        f"Use {labels[found['cell']]}.",
        f"On {found['fresh_runs']:,} fresh runs the {name_of(goal['metric'])} averages "
        f"{amount_of(goal['metric'], goal['mean'], goal['high'])}.",
        _costs(study.tuned_costs()),
        *(f"It meets the limit {limit['limit']}: {_standing(limit)}." for limit in limits),
    ]
    if not limits:
        answer.append("No limit was set.")
    if found["ties"] and "leader" in found:
        leader = f", including the one that scored best, {labels[found['leader']]}"
        answer.append(
            f"It is the cheapest of {plural(len(found['ties']) + 1, 'setting')} that these runs "
            f"cannot tell apart{leader if found['leader'] != found['cell'] else ''}."
        )
    warnings = [
        f"The limit {limit['limit']} is on {_figure(limit)}, and {limit['share_past']:.0%} of single "
        f"runs are past it.{_CAP if 'profit' in limit['key'] or 'loss' in limit['key'] else ''}"
        for limit in limits
        if limit["share_past"]
    ]
    warnings += [
        f"{key} is at the end of its range, so a wider one may do better."
        for key in found["at_edge"]
    ]
    return Story("Tuning", heading, answer, warnings, tables=tables)


_CAP = " To cap every run, limit loss_bound."


def _costs(costs: dict[str, Any]) -> str:
    seen, bound = costs["worst_seen"], costs["loss_bound"]
    worst = f"the worst case in any run was a {'loss' if seen > 0 else 'profit'} of {rounded(abs(seen))}"
    most = (
        "its loss has no bound"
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


def _figure(limit: dict[str, Any]) -> str:
    statistic, name = limit["figure"].removesuffix(f"({limit['key']})"), name_of(limit["key"])
    if statistic == limit["key"]:
        return f"the {name}"
    known = {"mean": "mean", "max": "largest", "min": "smallest"}
    return (
        f"the {known[statistic]} {name}"
        if statistic in known
        else f"percentile {statistic[1:]} of the {name}"
    )


def _standing(limit: dict[str, Any]) -> str:
    if limit["measured"] is None:
        return f"{_figure(limit)} is not known"
    return f"{_figure(limit)} is {amount_of(limit['key'], limit['measured'])}"


def _frontier(study: Study) -> TextTable:
    (cost, error), found = study.frontier_metrics(), study.info["findings"]
    chosen = pl.col("cell") == (found["cell"] if found["best"] else -1)
    # The search crowds its last points around the winner; one row for each step in cost will do.
    step = (pl.col("cost").abs() + 1e-9).log(1.25).round()
    frontier = study.frontier().with_columns(chosen=chosen).filter(pl.col("efficient") | chosen)
    frontier = frontier.filter(step.is_first_distinct() | chosen | (pl.len() <= 10))
    extra = sorted({study.money_metric, found["objective"]["metric"]} - {cost, error})
    others = {
        key: dict(zip((t := study.means(key))["cell"], t["mean", "high"].rows(), strict=True))
        for key in extra
    }
    return TextTable(
        "The frontier of cost against accuracy, in the search's own runs",
        ["", *map(heading_of, (cost, error, *extra)), "within limits"],
        [
            [
                f"{row['label']} (chosen)" if row["chosen"] else row["label"],
                number(row["cost"]),
                cell_of(error, row["error"], row["high"]),
                *(cell_of(key, *others[key][row["cell"]], signed="profit" in key) for key in extra),
                "narrowly"
                if row["cell"] in found.get("narrowly", ())
                else number(row["cell"] in found["feasible"]),
            ]
            for row in frontier.head(MOST_ROWS).iter_rows(named=True)
        ],
        f"Of {len(study.cells):,} settings tried, the chosen one and those that no other beats on both "
        f"the {name_of(cost)} and the {name_of(error)}. ± is a 95% confidence interval."
        + (
            " One that is narrowly within a limit might not be on fresh seeds."
            if found.get("narrowly")
            else ""
        ),
    )
