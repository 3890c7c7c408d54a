"""Each part, swapped into the peers' workload: its cost per wake-up over the base case's."""

import time
from functools import partial

from measure import Row, medians, timed
from oddsmith_crowd import crowd

from oddsmith.scenarios import change, run
from oddsmith.scenarios.catalogue import FAMILIES

OUTCOMES, TRADERS = (2, 16, 1000), 200
KEYS = {
    "makers": "maker",
    "beliefs": "traders.crowd.belief",
    "schedules": "traders.crowd.schedule",
    "strategies": "traders.crowd.strategy",
}
SAME_CODE_AS = {"table": "sampled"}
CANNOT_BE_SWAPPED_IN = ("none", "pm-amm")  # They need a book, or two outcomes.
NEWS = {"world": {"news": {"rate": 1}, "polls": 1}}
PACER = {"name": "pacer", "cash": 1e9, "strategy": "noise"}
FEES = {
    "no fee": 0,
    "`turnover`": 0.02,
    "`variance`": {"kind": "variance"},
    "`pure-purchase`": {"kind": "pure-purchase", "rate": 0.02},
}
RING = {"traders.crowd.network": {"kind": "watts_strogatz", "k": 6, "p": 0.1}}


def swapped(key, kind, outcomes, wakeups, also):
    scenario = change(crowd(outcomes, TRADERS, wakeups), also)
    part = kind if isinstance(kind, dict) else {"kind": kind}
    likely = [2 / (outcomes + 1)] + [1 / (outcomes + 1)] * (outcomes - 1)
    needs, changes = {
        "learning": ({"learner": "mirror-descent"}, {}),
        "sampled": ({"choices": [likely, likely[::-1]]}, {}),
        "bayesian": ({"rate": 0.1}, NEWS),
        "price-reader": ({"rate": 0.1}, NEWS),
        "word-of-mouth": ({}, NEWS | RING),
        "social": ({}, RING),
        "learned": ({}, {"world": {"truth": "features", "polls": 1}}),
        "on-news": ({"delay": 0.01}, NEWS),
        "on-move": ({"threshold": 1e-6, "delay": 1}, {"traders": [*scenario.traders, PACER]}),
        "once": ({}, {"traders.crowd.count": int(min(wakeups, 2e7 / outcomes, 1e6))}),
    }.get(part["kind"], ({}, {}))
    return change(scenario, changes | {key: part | needs})


def cost(key, kind, outcomes, also):
    """Seconds per wake-up, in a run long enough for set-up not to matter."""
    wakeups, seconds = 2 * TRADERS, 0
    run(swapped(key, kind, outcomes, wakeups, also), tape=False)
    while seconds < 0.15 and wakeups * outcomes < 2e7:
        wakeups *= 4 if seconds else 1
        scenario = swapped(key, kind, outcomes, wakeups, also)
        seconds = timed(partial(run, scenario), time.process_time)()
    if "schedule" in key:  # Each wake-up trades, and schedules differ in their number.
        wakeups = len(run(scenario).trades)
    return medians(timed(partial(run, scenario), time.process_time))[0] / wakeups


def rows():
    base = [cost("maker", "lmsr", outcomes, {}) for outcomes in OUTCOMES]
    yield Row(
        "Base case at 2, 16, 1,000 outcomes", ", ".join(f"{s * 1e9:,.0f}" for s in base) + " ns"
    )

    def row(what, key, kind, also):
        ratios = [cost(key, kind, d, also) / s for d, s in zip(OUTCOMES, base, strict=True)]
        return Row(what, ", ".join(f"{ratio:.1f}×" for ratio in ratios))

    for family, key in KEYS.items():
        for kind, part in FAMILIES[family].kinds.items():
            is_base = kind in (*SAME_CODE_AS, "lmsr", "dirichlet", "poisson", "nudge")
            if not (
                is_base or kind in CANNOT_BE_SWAPPED_IN or getattr(part, "needs_a_book", False)
            ):
                yield row(f"{part.family} `{kind}`", key, kind, {})
    yield from best_trades()


def best_trades():
    """An investor's cost per wake-up over that of Kelly against a plain LMSR, by curve and fee."""
    kelly = [cost(KEYS["strategies"], "kelly", outcomes, {}) for outcomes in OUTCOMES]

    def row(what, strategy, also, sizes=OUTCOMES):
        seconds = [cost(KEYS["strategies"], strategy, outcomes, also) for outcomes in sizes]
        ratios = ", ".join(f"{s / base:.1f}×" for s, base in zip(seconds, kelly, strict=False))
        return Row(f"best trade over Kelly's on `lmsr`: {what}", ratios)

    for maker in ("lmsr", "constant-product", "quadratic", "ls-lmsr", "pm-amm"):
        for name, fee in FEES.items():
            also, sizes = {"maker.kind": maker, "maker.fee": fee}, OUTCOMES
            yield row(f"`{maker}`, {name}", "kelly", also, sizes[: 1 if maker == "pm-amm" else 3])
    pool = {"maker.kind": "constant-product", "maker.fee": 0.02}
    for name, also in (("`lmsr`", {}), ("`constant-product` with `turnover`", pool)):
        for strategy in ("risk-neutral", "cara", "crra"):
            yield row(f"`{strategy}` on {name}", strategy, also)
        yield row(f"cash of 100 on {name}", "kelly", also | {"traders.crowd.cash": 100})
        yield row(f"a limit of 20 on {name}", {"kind": "kelly", "limit": 20}, also)
