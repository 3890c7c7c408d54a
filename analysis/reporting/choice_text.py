"""A comparison's choice, what it gives up, and the terms on which the makers met."""

import math

import polars as pl

from ..figures.names import amount_of, cell_of, name_of, scale_of
from ..formatting import listing, plural, rounded
from ..results.choosing import Options, is_a_choice_of_maker, maker_key
from ..results.study import Study
from .study_tables import unit_of

_OBSTACLES = {
    "misfit": "At this liquidity, the totals below do not say which maker is better.",
    "charges": (
        "No maker is chosen, as their fees, markups or spreads differ. Replayed orders pay any "
        "price, so charging more only looks better; real traders would have traded less."
    ),
    "one case": "One market is one case, and too little to choose a maker by.",
    "diverged": "No maker is chosen, as prices diverged with each of them.",
}


def choice_of(study: Study) -> list[str]:
    options = Options(study)
    if study.unseeded and len(options.cells) < 2:
        return []
    if is_a_choice_of_maker(study) and (obstacle := options.obstacle()):
        return [_OBSTACLES[obstacle]]
    if (chosen := options.choose()) is None:
        return []
    lines = [
        f"{'If you seed it, choose' if study.unseeded else 'Choose'} {options.labels[chosen]}."
    ]
    for rival in options.rivals(chosen)[:5]:
        lines += _against(options, rival, chosen)
    return lines


def _against(options: Options, rival: int, chosen: int) -> list[str]:
    name, unit = options.labels[rival], unit_of(options.study)
    if count := options.diverged.get(rival):
        return [f"{name} is ruled out, as its prices diverged in {plural(count, unit)}."]
    good, bad = _trade_offs(options, rival, chosen)
    lines = [_sentence(name, good, bad)] if good or bad else []
    if options.may_be_more_accurate(rival, chosen) and not options.error_gap(rival, chosen):
        lines.append(
            f"{name} may be more accurate: {_errors(options, rival, chosen)}. "
            f"That gap is within the noise, and more {unit}s would tell."
        )
    return lines or [
        f"{name} is as good as {options.labels[chosen]}, as far as these {unit}s can tell."
    ]


def _errors(options: Options, rival: int, chosen: int) -> str:
    metric = options.error_metric
    assert metric
    name = "error" if scale_of(metric) > 1 else name_of(metric)
    own, other = options.errors[rival], options.errors[chosen]
    return f"its {name} is {amount_of(metric, own)} against {cell_of(metric, other)}"


def _trade_offs(options: Options, rival: int, chosen: int) -> tuple[list[str], list[str]]:
    """In what the rival is clearly better than the chosen maker, and in what clearly worse."""
    good, bad, each = [], [], " a market" if "log" in options.study.info else ""
    if options.money_metric != "worst_case_loss" and (gap := options.money_gap(rival, chosen)):
        amount = f"{rounded(abs(gap))} {'more' if gap > 0 else 'less'}{each}"
        (good if gap > 0 else bad).append(f"earns {amount}")
    if gap := options.risk_gap(rival, chosen):
        amount = f"{rounded(abs(gap))} {'more' if gap > 0 else 'less'}{each}"
        (good if gap < 0 else bad).append(f"on average loses {amount} in the worst outcome")
    if gap := options.error_gap(rival, chosen):
        (good if gap < 0 else bad).append(_errors(options, rival, chosen))
    own, other = options.bounds[rival], options.bounds[chosen]
    if own == math.inf > other:
        bad.append("its loss has no proven bound")
    elif not math.isclose(own, other, rel_tol=1e-6):
        ratio = own / other if other else math.inf
        words = {2.0: "double", 0.5: "half"}.get(round(ratio, 2))
        figures = f"{rounded(own)} against {rounded(other)}{each}"
        (good if own < other else bad).append(
            f"its loss bound is {f'{words}, {figures}' if words else figures}"
        )
    return good, bad


def _clause(parts: list[str]) -> str:
    """What it does ("earns 5 more"), then what it has ("its error is ...")."""
    has = [part for part in parts if part.startswith("its ")]
    does = [part for part in parts if part not in has]
    if does and has:
        return f"it {listing(does)}, and {listing(has)}"
    return f"it {listing(does)}" if does else listing(has)


def _sentence(rival: str, good: list[str], bad: list[str]) -> str:
    text = ", but ".join(_clause(parts) for parts in (good, bad) if parts)
    return (
        f"{rival} {text.removeprefix('it ')}."
        if text.startswith("it ")
        else f"With {rival}, {text.replace('its ', 'the ')}."
    )


def terms_of(study: Study) -> list[str]:
    """At which liquidities different makers were compared."""
    makers, labels = study.info.get("makers", ()), study.cells["label"].to_list()
    if study.unseeded:
        seeded = [cell for cell in range(len(makers)) if cell not in study.unseeded]
        makers, labels = [makers[k] for k in seeded], [labels[k] for k in seeded]
    kinds = {(maker["kind"], maker.get("geometry")) for maker in makers}
    has_entries = "markets" in study.info.get("scenario", {})
    if has_entries and study.info.get("matched"):
        matched = "On another curve, each market takes the liquidity that matches its loss bound."
        return [f"{matched} {_bounds_in_words(Options(study), 'the makers')}"]
    if len(kinds) < 2:
        return []
    if has_entries:
        given = "Each market has the liquidity that it was given."
        return [f"{given} {_bounds_in_words(Options(study), 'the makers')}"]
    if any(maker["kind"] == "self-sizing" for maker in makers):
        given = "The self-sizing maker has a budget, and the others a liquidity."
        return [f"{given} {_bounds_in_words(Options(study))}"]
    depths = [maker["liquidity"] for maker in makers]
    if len(set(depths)) == 1:
        return [
            f"The makers have the same liquidity{'' if 'log' in study.info else f', {rounded(depths[0])}'}."
        ]
    each = listing(
        [f"{rounded(depth)} for {label}" for label, depth in zip(labels, depths, strict=True)]
    )
    where = (
        " in the first market"
        if study.info["kind"] == "replay" and len(study.runs) > len(labels)
        else ""
    )
    if any(maker.get("process") or maker.get("depth_changes") for maker in makers):
        return [f"Before any change in mid-market, the liquidity is {each}."]
    bounds = _bounds_in_words(Options(study))
    if study.info.get("matched"):
        return [f"The liquidity{where} is {each}. {bounds}"]
    return [f"Each maker has the liquidity that it was given: {each}. {bounds}"]


def _bounds_in_words(options: Options, them: str = "them") -> str:
    """Which makers really share a bound. Matching leaves a hedge's extra loss, and no bound, as is."""
    bounds = {options.labels[cell]: options.bounds[cell] for cell in options.cells}
    finite = {name: bound for name, bound in bounds.items() if bound < math.inf}
    groups = (
        [name for name, own in finite.items() if math.isclose(own, bound, rel_tol=1e-6)]
        for bound in finite.values()
    )
    equal = max(groups, key=len, default=[])
    if len(equal) < 2:
        return f"{'They' if them == 'them' else them.capitalize()} are not at equal loss bound."
    if len(equal) == len(bounds):
        return f"That puts {them} at equal loss bound."
    others = [name for name in bounds if name not in equal]
    return f"That puts {listing(equal)} at equal loss bound, but not {listing(others)}."


def unlike_bounds(study: Study) -> list[str]:
    """For a sweep or a tuning of the maker's kind, which leaves each at the liquidity given."""
    keys = set(map(maker_key, study.keys))
    if not {"maker", "maker.kind", "maker.geometry"} & keys:
        return []
    if study.info["kind"] == "tune" and "maker.liquidity" in keys:
        return []  # Each kind has been tried at its own best depth.
    seeded = study.means("loss_bound").filter(~pl.col("cell").is_in(study.unseeded))
    bounds = seeded["mean"].drop_nulls().to_list()
    if not bounds or math.isclose(min(bounds), max(bounds), rel_tol=1e-6):
        return []
    return [
        f"These makers have different loss bounds, from {rounded(min(bounds))} to "
        f"{rounded(max(bounds))}, and a smaller bound alone makes a maker look cheaper. "
        "To set makers on different curves at equal loss bound, use compare."
    ]
