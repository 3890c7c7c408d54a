"""Numbers and names as people read them, for the terminal and the report alike."""

import math
from collections.abc import Sequence
from typing import Any


def number(value: Any, signed: bool = False) -> str:
    """A figure with as many digits as a reader needs."""
    if value is None:
        return "–"
    if isinstance(value, bool):
        return "yes" if value else "no"
    if not isinstance(value, int | float):
        return str(value)
    sign, size = "+" * (signed and value != 0), abs(value)
    if isinstance(value, int) or (1e5 <= size < 1e12):
        return f"{value:{sign},.0f}"
    if size == 0:
        return "0"
    if not 1e-4 <= size < 1e12:
        return f"{value:{sign}.3g}"
    return f"{value:{sign},.{3 if size >= 1 else 2 - math.floor(math.log10(size))}f}"


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}" + "s" * (count != 1)


def printable(text: Any) -> str:
    """Users' text with control characters, which a terminal would obey, spelt out."""
    return "".join(c if c.isprintable() or c == "\n" else repr(c)[1:-1] for c in str(text))


def price_list(names: Sequence[str], prices: Sequence[float], most: int = 4) -> str:
    pairs = list(zip(names, prices, strict=True))
    shown = pairs if len(pairs) <= most else sorted(pairs, key=lambda pair: -pair[1])[: most - 1]
    text = ", ".join(f"{name}: {price:.1%}" for name, price in shown)
    return text + f" and {len(pairs) - len(shown):,} more" * (len(shown) < len(pairs))
