"""What a result rests on, for a reader who has not seen its scenario."""

from collections.abc import Sequence
from typing import Any

import polars as pl

from ..figures.names import value_name
from ..figures.replay_facts import NO_REACTION
from ..formatting import label, listing, plural, rounded

MOST_NAMED = 4
LIQUIDITY = (
    "Liquidity is how much trading it takes to move a price. More of it steadies the price, "
    "slows it, and raises the loss bound: the most that the maker can lose."
)
POINTS = "A price of 60% for a true chance of 65% is an error of 5 points."
POLL = (
    "A poll is the mean belief, at the close, of the traders who follow the market, who may have "
    "learned from its price."
)
_MAKERS = {
    "lmsr": "the standard one",
    "quadratic": "whose prices move evenly with sales",
    "hedged": "a mix that favours whichever of its members earns most",
    "leaning": "which leans with or against recent moves",
    "optimistic": "which expects the last order to recur",
    "tracking": "which expects the last order to recur, and slowly forgets",
    "ls-lmsr": "which deepens as volume grows",
    "profit-charging": "which charges for volume and deepens with it",
    "self-sizing": "which finds its own liquidity within a budget",
}
_HABITS = {
    "bet on what they believe": ("kelly", "cara", "risk-neutral", "nudge", "unit"),
    "learn how much to bet on what they believe": ("kt-bettor", "cocob-bettor"),
    "trade at random": ("noise",),
    "follow the trend": ("momentum",),
    "bet against the trend": ("contrarian",),
    "drive the price to a target": ("manipulator",),
    "exploit the maker": ("arbitrageur",),
    "leave orders for others to take": ("zero-intelligence",),
    "quote prices to others": ("inventory-quoter", "glosten-milgrom", "bayesian-quoter"),
}


def _some(items: Sequence[str], noun: str) -> list[str]:
    if len(items) <= MOST_NAMED:
        return list(items)
    return [*items[: MOST_NAMED - 1], plural(len(items) - MOST_NAMED + 1, f"other {noun}")]


def of_crowd(scenario: dict[str, Any], is_varied: bool = False) -> list[str]:
    if not (groups := scenario.get("traders", ())):
        return []
    by_habit: dict[str, list[str]] = {}
    for group in groups:
        name = f"{group.get('count', 1):,} “{group.get('name', 'traders')}”"
        by_habit.setdefault(_habit(group), []).append(name)
    each = [_doing(names, habit) for habit, names in by_habit.items()]
    cash = [group.get("cash") for group in groups]
    purse = ""
    if all(isinstance(amount, int | float) for amount in cash):
        purse = f" Each starts with {_span(cash)} in cash."
    return [
        f"The traders are simulated{', and unless varied are' if is_varied else ''}: "
        f"{'; '.join(each)}.{purse} How much they know is assumed, and the results depend on it."
    ]


def _habit(group: dict[str, Any]) -> str:
    kind = None if "process" in group else group.get("strategy", {}).get("kind")
    habits = (habit for habit, kinds in _HABITS.items() if kind in kinds)
    return next(habits, "follow a rule of their own")


def _doing(groups: list[str], habit: str) -> str:
    if len(groups) == 1 and groups[0].startswith("1 "):
        habit = habit.replace(" ", "s ", 1)
    return f"{listing(_some(groups, 'group'))}, who {habit}"


def _span(amounts: Sequence[float]) -> str:
    return " to ".join(dict.fromkeys(map(rounded, (min(amounts), max(amounts)))))


def of_makers(makers: Sequence[dict[str, Any]], with_terms: bool = True) -> list[str]:
    """What a maker is, and which these are. `with_terms` is false if those were varied."""
    if not (makers := [maker for maker in makers if maker["kind"] != "none"]):
        return ["Traders deal only with each other. Amounts are in cash; a winning share pays 1."]
    kinds = [
        f"{kind} ({_MAKERS[kind]})" if kind in _MAKERS else kind
        for kind in dict.fromkeys(maker["kind"] for maker in makers)
    ]
    text = (
        "You fund the maker: the program that quotes prices, sells shares and pays 1 in cash for "
        f"each that wins. Here it is {' or '.join(_some(kinds, 'kind'))}"
    )
    terms = [*_liquidity(makers), *_fee(makers)] if with_terms else []
    return [f"{text}, with {listing(terms)}." if terms else f"{text}."]


def _liquidity(makers: Sequence[dict[str, Any]]) -> list[str]:
    if any(m["kind"] == "self-sizing" or "budget" in m or "liquidity" not in m for m in makers):
        return []
    return [f"a liquidity of {_span([maker['liquidity'] for maker in makers])}"]


def _fee(makers: Sequence[dict[str, Any]]) -> list[str]:
    fee, *others = (maker.get("fee", 0) for maker in makers)
    if any(other != fee for other in others):
        return []
    if isinstance(fee, dict):
        return [f"a {fee['kind']} fee"]
    return [f"a fee of {value_name('fee', label(fee))}" if fee else "no fee"]


def of_accuracy(metric: str | None) -> list[str]:
    if metric == "truth_distance":
        return [f"The simulation knows the true chances, which nobody does in real life. {POINTS}"]
    if metric == "brier":
        return ["The Brier score marks forecasts against what happened: 0 is perfect, 2 is worst."]
    return ["Neither the outcomes nor the true chances are known, so accuracy cannot be judged."]


def of_log(log: dict[str, Any], markets: pl.DataFrame) -> list[str]:
    files = log["files"][0] if len(log["files"]) == 1 else plural(len(log["files"]), "file")
    used = "all" if log["used"] == log["rows"] else f"{log['used']:,} of"
    read = f"The trades are from {files}, using {used} {plural(log['rows'], 'row')}"
    if 0 < (settled := markets["profit"].count()) < len(markets):
        read += (
            f". Costs and scores count the {settled:,} of {len(markets):,} markets that have ended"
        )
    return [f"{read}.", NO_REACTION]
