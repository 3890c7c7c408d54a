"""A comparison's choice, what it gives up, and the terms on which the makers met."""

import math

from ..figures.names import amount_of, cell_of, name_of, scale_of
from ..formatting import listing, rounded
from ..results.choosing import Options
from ..results.study import Study


def choice_of(study: Study) -> list[str]:
    options = Options(study)
    if (chosen := options.choose()) is None:
        return []
    rivals = [k for k, money in options.money.items() if k != chosen and money is not None]
    trade_offs = [_trade_off(options, rival, chosen) for rival in rivals[:5]]
    return [f"Choose {options.labels[chosen]}.", *trade_offs]


def _trade_off(options: Options, rival: int, chosen: int) -> str:
    good, bad, each = [], [], " a market" if "log" in options.study.info else ""
    if gap := options.money_gap(rival, chosen):
        more, less = ("more", "less")[:: options.sign]
        verb = "earns {} {}" if options.sign > 0 else "loses {} {} in the worst outcome"
        (good if gap > 0 else bad).append(
            verb.format(rounded(abs(gap)), more if gap > 0 else less) + each
        )
    if (gap := options.error_gap(rival, chosen)) and (metric := options.error_metric):
        own, other = options.errors[rival], options.errors[chosen]
        name = "error" if scale_of(metric) > 1 else name_of(metric)
        (good if gap < 0 else bad).append(
            f"its {name} is {amount_of(metric, own)} against {cell_of(metric, other)}"
        )
    own, other = options.bounds[rival], options.bounds[chosen]
    if own == math.inf > other:
        bad.append("its loss has no bound")
    elif not math.isclose(own, other, rel_tol=1e-6):
        ratio = own / other if other else math.inf
        words = {2.0: "double", 0.5: "half"}.get(round(ratio, 2))
        figures = f"{rounded(own)} against {rounded(other)}"
        (good if own < other else bad).append(
            f"its loss bound is {f'{words}, {figures}' if words else figures}"
        )
    return _sentence(options.labels[rival], good, bad, options.labels[chosen])


def _sentence(rival: str, good: list[str], bad: list[str], chosen: str) -> str:
    if not (good or bad):
        return f"{rival} is as good as {chosen}, as far as these runs can tell."
    first, *rest = (
        listing([part if part.startswith("its ") else f"it {part}" for part in parts])
        for parts in (good, bad)
        if parts
    )
    text = ", but ".join([first, *rest])
    return (
        f"{rival} {text.removeprefix('it ')}."
        if text.startswith("it ")
        else f"With {rival}, {text.replace('its ', 'the ')}."
    )


def terms_of(study: Study) -> list[str]:
    """At which liquidities different makers were compared."""
    makers, labels = study.info.get("makers", ()), study.cells["label"].to_list()
    kinds = {(maker["kind"], maker.get("geometry")) for maker in makers}
    if len(kinds) < 2:
        return []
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
    if study.info.get("matched"):
        return [
            f"Makers on different curves are compared at equal loss bound, so the liquidity{where} is {each}."
        ]
    return [
        f"Each maker has the liquidity that it was given, so they are not at equal loss bound: {each}."
    ]
