"""Books with a maker against one without: what seeding costs, and what it buys."""

from typing import Any

from ..figures.names import amount_of, cell_of, name_of
from ..formatting import estimate, listing, number, rounded
from ..results.choosing import is_a_choice_of_maker
from ..results.study import Study


def is_about_seeding(study: Study) -> bool:
    return len(study.unseeded) == 1 and study.has_maker and is_a_choice_of_maker(study)


def seeding(study: Study, cells: list[int] | None = None) -> list[str]:
    """No maker always costs least, so this gives the price of each gain and leaves the choice."""
    (bare,), lines = study.unseeded, []
    seeded = cells or study.means("trades").drop_nulls("mean")["cell"].to_list()
    for cell in [cell for cell in seeded if cell != bare][:4]:
        lines += [_cost(study, cell), *_effects(study, cell, bare)]
    return lines


def _mean(study: Study, metric: str, cell: int) -> dict[str, Any]:
    return study.means(metric).filter(cell=cell).row(0, named=True)


def _cost(study: Study, cell: int) -> str:
    money, bound = _mean(study, study.money_metric, cell), _mean(study, "loss_bound", cell)["mean"]
    is_loss = study.money_metric == "worst_case_loss"
    cost = money["mean"] if is_loss else -money["mean"]
    amount = estimate(abs(cost), money["high"] and abs(cost) + money["high"] - money["mean"])
    most = "with no proven bound" if bound is None else f"and can never cost over {rounded(bound)}"
    return (
        f"Seeding the book with {money['label']} {'costs' if cost > 0 else 'earns'} {amount} a run "
        f"{'in the worst outcome' if is_loss else 'on average'}, {most}."
    )


def _effects(study: Study, cell: int, bare: int) -> list[str]:
    metrics = [metric for metric in (study.accuracy_metric, *study.book_metrics) if metric]
    gaps = study.differences(*metrics, baseline=bare).filter(cell=cell).drop_nulls("mean")
    gains, losses, unclear = [], [], []
    for gap in gaps.iter_rows(named=True):
        metric = gap["metric"]
        before, after = (_mean(study, metric, k)["mean"] for k in (bare, cell))
        if not (gap["clear"] or (gap["runs"] < 2 and gap["mean"])):
            unclear.append(name_of(metric))
            continue
        is_gain = (gap["mean"] > 0) == (metric in ("book_depth", "fill_rate"))
        (gains if is_gain else losses).append(
            f"the {name_of(metric)} {'rises' if gap['mean'] > 0 else 'falls'} from "
            f"{cell_of(metric, before)} to {amount_of(metric, after)}"
        )
    once = ", in one case only" if (gaps["runs"] < 2).all() else ""
    lines = [f"With it, {listing(gains)}{once}." if gains else "It buys no clear gain."]
    lines += [f"But {listing(losses)}{once}."] if losses else []
    lines += [f"Any change in the {listing(unclear)} is within the noise."] if unclear else []
    return lines + _price_of_accuracy(study, cell, gaps.filter("clear").to_dicts())


def _price_of_accuracy(study: Study, cell: int, clear: list[dict[str, Any]]) -> list[str]:
    points = sum(-100 * gap["mean"] for gap in clear if gap["metric"] == "truth_distance")
    if points <= 0 or (cost := -_mean(study, study.money_metric, cell)["mean"]) <= 0:
        return []
    return [
        f"For accuracy alone, it is worth it if one point less of error is worth "
        f"{number(cost / points)} to you."
    ]
