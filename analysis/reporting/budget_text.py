"""A budget shared out, in plain words: what liquidity, at what cost, for how good a forecast."""

import json
import shlex

import polars as pl

from ..figures import uncertainty
from ..figures.names import amount_of, cell_of, heading_of, name_of, scale_of
from ..figures.numeric import buckets_of
from ..formatting import estimate, label, listing, plural, rounded
from ..results.study import Study
from .assumptions import LIQUIDITY, POINTS, POLL
from .by_market_text import entry_table
from .story import Story, TextTable
from .study_tables import INTERVALS

_RIVALS = {"the even split": "an even split of the budget", "as given": "the liquidity as given"}


def share_out(study: Study) -> Story:
    found, fresh = study.info["findings"], study.table("confirmation")
    runs = fresh.filter(cell=found["cell"])
    entries = study.by_market(fresh=True).filter(cell=found["cell"])
    markets = int(entries.unique("entry")["markets"].sum())
    answer = [
        _sizes(entries, found["best"]),
        *_costs(study),
        *_forecasts(study, runs),
        *_in_own_units(study, entries),
        *_against_rivals(study, fresh, markets),
    ]
    tables = [_rivals_table(study, fresh, markets), _settings_table(found["best"])]
    if "markets" in study.info["scenario"]:
        tables.insert(0, entry_table(study, entries, "Market by market"))
    method = [
        f"The search tried {plural(len(study.cells), 'setting')} on {study.plan['replicates']:,} "
        f"simulated runs each. The figures here are from {found['fresh_runs']:,} other runs.",
        LIQUIDITY,
    ]
    if study.has("truth_distance"):
        method += [POINTS, POLL]
    heading = f"How should a budget of {rounded(found['budget'])} be spent on {plural(markets, 'market')}?"
    return Story("Tuning", heading, answer, _starved(study), tables=tables, method=method)


def _sizes(entries: pl.DataFrame, best: dict[str, float]) -> str:
    """`best` has each entry's liquidity, or its budget, in the entries' order."""
    rows = entries.unique("entry", maintain_order=True)["entry", "markets"].rows()
    nouns, sizes = [key.rpartition(".")[2] for key in best], list(best.values())
    if len(rows) == 1:
        return f"Use a {nouns[0]} of {rounded(sizes[0])}{' in each market' * (rows[0][1] > 1)}."
    if len(rows) > 6:
        what = "settings" if "budget" in nouns else "liquidities"
        return f"Use the {what} below, from {rounded(min(sizes))} to {rounded(max(sizes))}."
    each = []
    for (name, count), size, noun, last in zip(rows, sizes, nouns, [None, *nouns], strict=False):
        whose = f"each “{name}” market" if count > 1 else f"“{name}”"
        each.append(f"{f'a {noun} of ' * (noun != last)}{rounded(size)} for {whose}")
    return f"Use {listing(each)}."


def _starved(study: Study) -> list[str]:
    found = study.info["findings"]
    lowest = json.loads(study.cells["settings"][found["ladder"][0]])
    pairs = zip(study.info["entries"], found["best"].items(), strict=True)
    if not (names := [f"“{name}”" for name, (key, depth) in pairs if depth <= lowest[key]]):
        return []
    which = listing(names) if len(names) <= 6 else plural(len(names), "market")
    return [
        f"The liquidity{f' of {which}' if len(lowest) > 1 else ''} is at the bottom of what was "
        f"tried, as more did too little for the {name_of(found['objective']['metric'])}. "
        "Check that so thin a market is worth running."
    ]


def _costs(study: Study) -> list[str]:
    found, costs = study.info["findings"], study.tuned_costs()
    bound, budget = costs["loss_bound"], found["budget"]
    worst = f"The most that you can lose is {rounded(bound)}, of a budget of {rounded(budget)}."
    if bound < 0.9 * budget:
        worst += " The rest is left over, as more liquidity did no better."
    if (cost := costs["expected_cost"]) is None:
        return [worst]
    high = costs["expected_cost_high"]
    amount = estimate(abs(cost), high and abs(cost) + high - cost)
    low, high = study.spread(fresh=True).filter(cell=found["cell"])["low", "high"].row(0)
    likely = (
        f"lost between {rounded(-high)} and {rounded(-low)}"
        if high < 0
        else f"ended with a profit between {rounded(low)} and {rounded(high)}"
    )
    verb = "lose" if cost > 0 else "make"
    return [f"As the market maker, expect to {verb} {amount}; nine runs in ten {likely}.", worst]


def _mean(runs: pl.DataFrame, metric: str) -> tuple[float | None, float | None]:
    return uncertainty.means(runs, [metric])["mean", "high"].row(0)


def _forecasts(study: Study, runs: pl.DataFrame) -> list[str]:
    if not (error := study.accuracy_metric):
        return []
    amount, poll = amount_of(error, *_mean(runs, error)), f"poll_{error}"
    text = (
        f"The final prices will be {amount} from the true chances on average"
        if error == "truth_distance"
        else f"The final prices will have a Brier score of {amount}, where 0 is perfect"
    )
    if not study.has(poll):
        return [f"{text}."]
    lead, high = _mean(runs.select("cell", lead=pl.col(poll) - pl.col(error)), "lead")
    verdict = "about as good"
    if lead is not None and high is not None and abs(lead) > high - lead:
        verdict = "worse" if lead > 0 else "better"
    polled = amount_of(poll, *_mean(runs, poll))
    return [f"{text}. A poll of the same traders would be {verdict}, at {polled}."]


def _in_own_units(study: Study, entries: pl.DataFrame) -> list[str]:
    misses = []
    for name, error in (
        entries.filter(metric="median_error").drop_nulls("mean")["entry", "mean"].rows()
    ):
        if buckets := buckets_of(study.info, name):
            where = f" for “{name}”" if "markets" in study.info["scenario"] else ""
            misses.append(buckets.gap_text(error) + where)
    if not 0 < len(misses) <= 6:
        return []
    return [
        f"In the question's own units, the forecast (the market's median) will be {listing(misses)} "
        "from the true median on average."
    ]


def _rival_names(study: Study, markets: int) -> dict[str, int]:
    """One market's even split is the whole budget."""
    names = _RIVALS | ({"the even split": "the whole budget spent"} if markets == 1 else {})
    return {names[name]: cell for name, cell in study.info["findings"]["rivals"].items()}


def _against_rivals(study: Study, fresh: pl.DataFrame, markets: int) -> list[str]:
    found = study.info["findings"]
    goal, chosen, rivals = found["objective"]["metric"], found["cell"], _rival_names(study, markets)
    gaps = uncertainty.paired_differences(fresh, [goal], chosen, tries=len(rivals))
    sentences = []
    for name, cell in rivals.items():
        if cell == chosen:
            sentences.append(f"That is {name}: the search found nothing that held up as better.")
            continue
        gap, bound = gaps.filter(cell=cell).row(0, named=True), _bound(fresh, cell)
        size, verdict = (
            abs(gap["mean"]),
            "these runs show no clear difference in the " + name_of(goal),
        )
        if gap["clear"]:
            amount = amount_of(goal, size, size + gap["high"] - gap["mean"], is_change=True)
            verdict = f"the {name_of(goal)} is {amount} {'higher' if gap['mean'] > 0 else 'lower'}"
        past = ", which is past the budget" if bound > found["budget"] else ""
        sentences.append(f"With {name}, {verdict}, and you can lose up to {rounded(bound)}{past}.")
    return sentences


def _bound(fresh: pl.DataFrame, cell: int) -> float:
    return fresh.filter(cell=cell)["loss_bound"][0]


def _rivals_table(study: Study, fresh: pl.DataFrame, markets: int) -> TextTable:
    found = study.info["findings"]
    wanted = [found["objective"]["metric"], study.accuracy_metric, study.money_metric]
    metrics = [metric for metric in dict.fromkeys(wanted) if metric and metric != "loss_bound"]
    metrics.sort(key=scale_of)
    rows = []
    for name, cell in ({"recommended": found["cell"]} | _rival_names(study, markets)).items():
        runs = fresh.filter(cell=cell)
        figures = (cell_of(key, *_mean(runs, key), signed="profit" in key) for key in metrics)
        rows.append([name, rounded(_bound(fresh, cell)), *figures])
    header = ["", "loss bound", *map(heading_of, metrics)]
    return TextTable("Against the alternatives", header, rows, INTERVALS)


def _settings_table(best: dict[str, float]) -> TextTable:
    options = [f"--set {shlex.quote(f'{key}={label(value)}')}" for key, value in best.items()]
    lines = [*(f"{option} \\" for option in options[:-1]), options[-1]]
    return TextTable("To use it", ["add this to a command"], [[line] for line in lines])
