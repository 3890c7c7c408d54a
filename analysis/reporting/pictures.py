"""Which plots suit a result, and what to say under each."""

from functools import singledispatch

from ..figures.numeric import buckets_of
from ..formatting import market_name
from ..results.result import Result
from ..results.storage import Stored
from ..results.study import Study
from .learner_text import has_learner
from .story import Picture

MOST_CALIBRATED = 18
_CALIBRATION = Picture(
    "calibration", "Good prices lie on the diagonal: what costs 70% happens 70% of the time."
)
OF_THE_PAPERS = [
    Picture("sequences", "Each point is a sequence. Above zero the learner profits."),
    Picture("coins", "Below zero KT is ahead. The paper says that it wins here.", {"binary": True}),
    Picture(
        "coins", "Above zero COCOB is ahead. The paper says that it wins here.", {"binary": False}
    ),
]


@singledispatch
def pictures_of(subject: Stored) -> list[Picture]:
    return OF_THE_PAPERS


@pictures_of.register
def of_result(result: Result) -> list[Picture]:
    tables, markets = result.tables, result.markets
    over_time, flow = _of_one_market(result) if "trades" in tables else ([], [])
    whole = []
    if len(markets) > 1:
        whole.append(Picture("markets", "A few markets often decide the total."))
    if (
        markets["outcome"].count() >= 5
        and not result.only_traded
        and len(result.calibration(5)) > 1
    ):
        whole.append(_CALIBRATION)
    if "polls" in tables and result.table("polls")["time"].n_unique() > 1:
        whole.append(Picture("accuracy", "Lower is better. A poll is the traders' mean belief."))
    if "wealth" in tables and len(result.traders):
        lorenz = "The further the curve sags, the more cash is in few hands."
        groups = result.groups()
        gain = "can expect to gain" if groups["expected_profit"].count() else "gains"
        if len(groups) > 1 or result.has_maker:
            whole.append(Picture("groups", f"What one side {gain}, the others lose."))
        whole.append(
            Picture(
                "wealth",
                lorenz
                if result.table("wealth")["market"].n_unique() == 1
                else "After each round is settled.",
            )
        )
    if "edges" in tables and not result.is_programme:
        whole.append(Picture("network", "Each dot is a trader, coloured by belief at the close."))
    return [*(whole + over_time if len(markets) > 1 else over_time + whole), *flow]


def _of_one_market(result: Result) -> tuple[list[Picture], list[Picture]]:
    markets, market, which = result.markets, 0, ""
    if len(markets) > 1 and result.info["kind"] == "run" and not result.is_programme:
        market, which = len(markets) - 1, " In the last round."
    elif len(markets) > 1:
        market = markets["trades"].arg_max() or 0
        which = f" In the busiest market, {market_name(markets.row(market, named=True))}."
    captions = {
        "prices": "The maker's quote after each trade.",
        "profit": "What the maker would have made, had the market closed at each moment.",
        "leaders": "A learning maker can profit when the lead changes often and decisively.",
        "deviation": "Optimism pays when the last order is the better guess at the next.",
        "weights": "The hedge shifts toward the members that have earned most.",
    }
    is_weighed = "weights" in result.only(market).tables
    kinds = 2 if not markets["trades"][market] else 5 if is_weighed else 4
    pictures = [Picture(plot, text + which, {"market": market}) for plot, text in captions.items()]
    if result.info["kind"] == "stress" and markets["trades"][0] > 40:
        pictures[0] = Picture("prices", "The maker's quote in the first 40 trades.", {"until": 40})
    if buckets_of(result.only(market).info):
        caption = (
            "The solid line is the forecast after each trade. The market gives the dark band a "
            "50% chance, and both bands together 80%."
        )
        pictures[0] = Picture("fan", caption + which, {"market": market})
    one, main = result.only(market), pictures[:2]
    if result.has_book:
        of_book = {
            "book": "Darker is more shares. A wide white gap is a wide spread between resting orders.",
            "inventory": "Above zero a party gains if this outcome happens. The lines add up to zero.",
        }
        main += [Picture(plot, text + which, {"market": market}) for plot, text in of_book.items()]
    if not one.has_maker:
        caption = main[0].caption.replace(captions["prices"], "The price of the last trade.")
        return [main[0]._replace(caption=caption), *main[2:]], []
    is_detail = result.info["kind"] == "stress" or not any(map(has_learner, result.makers))
    if result.depth_varies(market):
        caption = "The deeper the maker, the more shares it takes to move the price."
        main.append(Picture("depth", caption + which, {"market": market}))
    return main, [picture._replace(is_detail=is_detail) for picture in pictures[2:kinds]]


@pictures_of.register
def of_study(study: Study) -> list[Picture]:
    def each(plot: str, caption: str, metrics: list[str] = study.headline_metrics) -> list[Picture]:
        return [Picture(plot, caption, {"metric": metric}) for metric in metrics]

    if len(study.failures) == len(study.runs):
        return []
    kind, keys, cells = study.info["kind"], study.keys, len(study.cells)
    bars = "with 95% confidence intervals"
    if study.shares_a_budget:
        caption = f"Means {bars}, with all markets made deeper together. A ring is the choice."
        return each("depths", caption, [study.info["findings"]["objective"]["metric"]])
    frontier, tails, means, by_market = [], [], [], []
    if len(study.info.get("entries", ())) > 1 and cells <= 6 and kind != "tune":
        metrics = [metric for metric in (study.money_metric, study.accuracy_metric) if metric]
        metrics = metrics if study.has_maker else metrics[1:]
        by_market = each("by_market", f"Means {bars}.", metrics)
    if study.accuracy_metric and cells > 2 and study.has_maker:
        frontier.append(
            Picture(
                "frontier",
                "Lower and further left is better. Vertical bars are 95% confidence intervals.",
            )
        )
    is_one_case = study.runs["replicate"].n_unique() == 1
    if is_one_case and 1 < cells <= 16 and study.has_maker:
        tails.append(Picture("losses", "This is one case, so a gap may be luck."))
    elif not is_one_case and cells <= 6 and study.has_maker:
        tails.append(Picture("losses", "The right-hand end is the risk."))
    varied = [key for key in keys if study.cells[key].n_unique() > 1]
    if study.is_varied_replay:
        what = "For the log's one market" if is_one_case else "Means per market"
        caption = f"{what}, averaged over any other keys." if len(keys) > 2 else f"{what}."
        lines = each("sweep", caption) if varied else []
        maps = each("heat_map", caption) if len(varied) > 1 else []
        return lines + maps + ([] if is_one_case else tails + _calibrations(study))
    if kind in ("compare", "replay"):
        if is_one_case or cells == 1:
            return by_market + tails + _calibrations(study)
        caption = (
            f"Paired differences {bars}. A hollow point is within the noise, allowing for the "
            "number of comparisons."
            if cells > 2
            else "Each dot is one pair on the same luck. The band is the mean's 95% confidence interval."
        )
        changed = [m for m in study.compared_metrics if study.differences(m)["mean"].abs().sum()]
        return each("differences", caption, changed) + by_market + tails + _calibrations(study)
    if len(varied) > 1 and (sensitive := study.sensitive_metrics()):
        return each("sensitivity", "In all counts a key's interactions with the others.", sensitive)
    if varied:
        means += each("sweep", f"Means {bars}.")
    if len(varied) > 1:
        means += each(
            "heat_map",
            "Means, averaged over any other keys."
            if len(varied) > 2 and study.is_grid
            else "Means.",
        )
    return frontier + means if kind == "tune" else means + by_market + frontier + tails


def _calibrations(study: Study) -> list[Picture]:
    """Every maker's, three to a plot, where there are outcomes enough to fill one."""
    if not (study.has("outcome") and "prices" in study.runs):
        return []
    if study.runs.filter(cell=0)["outcome"].count() < 5 or len(study.calibration(5)) < 2:
        return []
    caption = f"{_CALIBRATION.caption} Bars are 95% intervals."
    cells = range(min(len(study.cells), MOST_CALIBRATED))
    if len(cells) <= 3:
        return [Picture("calibration", caption)]
    return [Picture("calibration", caption, {"cell": [*cells[k : k + 3]]}) for k in cells[::3]]
