"""Numbers and names as people read them, for the terminal and the report alike."""

import math
from collections.abc import Sequence
from typing import Any

ROUNDING_NOISE = 1e-10


def number(value: Any, signed: bool = False) -> str:
    """A figure with as many digits as a reader needs."""
    if value is None:
        return "–"
    if isinstance(value, bool):
        return "yes" if value else "no"
    if not isinstance(value, int | float):
        return str(value)
    sign = "+" if signed and value != 0 else ""
    size = abs(value)
    if isinstance(value, int) or (1e5 <= size < 1e12):
        return f"{value:{sign},.0f}"
    if size < ROUNDING_NOISE:
        return "0"
    if not 1e-4 <= size < 1e12:
        return f"{value:{sign}.3g}"
    places = 1 if size >= 1000 else 2 if size >= 1 else 2 - math.floor(math.log10(size))
    return f"{value:{sign},.{places}f}"


def rounded(value: float | None) -> str:
    """A figure for a sentence: three digits or so."""
    if value is None or not 1e-4 <= abs(value) < 1e5:
        return number(value)
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"


_VERBS = {
    "present": ("make", "lose", "break"),
    "past": ("made", "lost", "broke"),
    "perfect": ("made", "lost", "broken"),
}


def made_or_lost(profit: float, tense: str = "perfect") -> str:
    made, lost, broken = _VERBS[tense]
    if abs(profit) < ROUNDING_NOISE:
        return f"{broken} even"
    return f"{made if profit > 0 else lost} {rounded(abs(profit))}"


def plural(count: int, noun: str) -> str:
    return f"1 {noun}" if count == 1 else f"{count:,} {noun}s"


def printable(text: Any) -> str:
    """Users' text with control characters, which a terminal would obey, spelt out."""
    return "".join(c if c.isprintable() or c == "\n" else repr(c)[1:-1] for c in str(text))


def outcome_name(name: str) -> str:
    """An outcome that is only numbered must not be read as a figure."""
    return f"outcome {name}" if name.isdecimal() else name


def price_list(names: Sequence[str], prices: Sequence[float], most: int = 4) -> str:
    pairs = list(zip(names, prices, strict=True))
    shown = pairs if len(pairs) <= most else sorted(pairs, key=lambda pair: -pair[1])[: most - 1]
    text = ", ".join(f"{name}: {price:.1%}" for name, price in shown)
    if len(shown) < len(pairs):
        text += f" and {len(pairs) - len(shown):,} more"
    return text


def estimate(mean: float | None, high: float | None, signed: bool = False) -> str:
    """A mean ± half its interval, to the digits that the interval leaves worth reading."""
    if mean is not None and abs(mean) + abs(high or 0) < ROUNDING_NOISE:
        return "0"
    if mean is None or high is None or not high - mean > 1e-9 * abs(mean):
        return number(mean, signed)
    places = 1 - math.floor(math.log10(high - mean))
    if places > 8 or abs(mean) >= 1e12:
        return f"{number(mean, signed)} ± {high - mean:.2g}"
    places = max(places, 0)
    sign = "+" if signed else ""
    return f"{mean:{sign},.{places}f} ± {high - mean:,.{places}f}"


def label(value: Any) -> str:
    """A setting as one would type it. A part is its kind, then its other keys."""
    if isinstance(value, dict):
        others = [f"{key}={label(item)}" for key, item in value.items() if key != "kind"]
        return " ".join([value["kind"], *others] if "kind" in value else others)
    if isinstance(value, list):
        return "[" + ", ".join(map(label, value)) + "]"
    if isinstance(value, bool):
        return str(value).lower()
    return f"{value:.10g}" if isinstance(value, float) else str(value)


def listing(items: Sequence[str]) -> str:
    return " and ".join([", ".join(items[:-1]), items[-1]] if len(items) > 1 else items)


def market_name(market: dict[str, Any]) -> str:
    """What a row of `markets` is called, in every page, plot and CSV."""
    if "name" not in market:
        return f"round {market['market'] + 1}"
    name = market.get("title") or market["name"] or f"market {market['market'] + 1}"
    return f"{name}, round {market['round'] + 1}" if "round" in market else name
