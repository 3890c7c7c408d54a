"""Which outcomes each market has."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import polars as pl

from ...market.native import Ints
from ...market.parts import MAX_OUTCOMES, InputError, suggest
from .merging import categories
from .tables import respell
from .vocabulary import PAIRS, YES_NO

Seen = dict[str, tuple[Any, str]]
"""A market's outcomes by their lower case: the position that the log gives each, and its name."""


def name_outcomes(
    rows: pl.DataFrame,
    given: Sequence[str],
    listed: Mapping[int, Sequence[str]],
    winners: Mapping[int, Sequence[str]],
    notes: list[str],
) -> tuple[list[list[str]], Ints]:
    """The outcomes of each market, and the position among them of what each row traded.

    They are `given` for all, or else those that are traded, that a platform has `listed`, or that
    are `winners`.
    """
    count = len(categories(rows["market"]))
    if "traded" not in rows:
        names = [list(given or listed.get(market) or YES_NO) for market in range(count)]
        return names, np.zeros(len(rows), np.int64)
    spellings = categories(rows["traded"])
    pair = _number(rows["market"]) * len(spellings) + _number(rows["traded"])
    firsts = pair.arg_unique()
    hints = rows["position"].gather(firsts) if "position" in rows else [None] * len(firsts)
    seen: list[Seen] = [{} for _ in range(count)]
    pairs = [
        (code // len(spellings), spellings[code % len(spellings)]) for code in pair.gather(firsts)
    ]
    for (market, name), hint in zip(pairs, hints, strict=True):
        seen[market].setdefault(name.casefold(), (hint, name))
    for market, own in listed.items():
        seen[market] |= {respell(name).casefold(): (k, respell(name)) for k, name in enumerate(own)}
    for market, own in winners.items():
        _add_untraded(seen[market], own)
    names = [list(given)] * count if given else _arrange(seen, notes)
    places = [
        {respell(name).casefold(): k for k, name in enumerate(own)}
        for own in names[: 1 if given else None]
    ]
    try:
        found = [places[0 if given else market][name.casefold()] for market, name in pairs]
    except KeyError as error:
        raise InputError(
            f"the log trades {error}, which is no outcome; {suggest(error.args[0], given)}"
        ) from None
    codes = pair.gather(firsts).to_numpy()
    order = codes.argsort()
    return names, np.array(found)[order][codes[order].searchsorted(pair.to_numpy())]


def _add_untraded(own: Seen, winners: Sequence[str]) -> None:
    if any(own.keys() <= set(pair) for pair in PAIRS):
        return
    taken = {hint for hint, _ in own.values()}
    free = None if None in taken else min(set(range(len(own) + 1)) - taken)
    for name in map(respell, winners):
        own.setdefault(name.casefold(), (free, name))


def _number(categories: pl.Series) -> pl.Series:
    return categories.to_physical().cast(pl.Int64)


def _arrange(seen: list[Seen], notes: list[str]) -> list[list[str]]:
    if max(map(len, seen)) > MAX_OUTCOMES:
        raise InputError(f"the log trades more than the limit of {MAX_OUTCOMES:,} outcomes")
    everyone = {key: entry for own in seen for key, entry in own.items()}
    has_all = max(map(len, seen)) == len(everyone)
    if has_all and not any(hint for hint, _ in everyone.values()):
        # A market that trades only one of a pair has two outcomes anyway; the others name them.
        if len(everyone) <= 2 or min(map(len, seen)) == len(everyone):
            return [_in_order(everyone)] * len(seen)
        notes.append(
            "Each market has only the outcomes that it trades. If all have the same ones, list "
            'them with --set \'market.outcomes=["a", "b", "c"]\'.'
        )
    return [_in_order(own) for own in seen]


def _in_order(own: Seen) -> list[str]:
    """As the log numbers them, else yes before no, else alphabetical."""
    for pair in PAIRS:
        if own.keys() <= set(pair):
            swapped = all(hint == 1 - pair.index(key) for key, (hint, _) in own.items())
            return pair[::-1] if swapped else pair
    if own.keys() & set(YES_NO) == set(YES_NO):
        odd = next(name for key, (_, name) in own.items() if key not in YES_NO)
        raise InputError(
            f"the log trades {odd!r} beside yes and no; if that is right, --set market.outcomes"
        )
    if own.keys() <= {"0", "1"}:
        return ["0", "1"]
    entries = sorted(own.values(), key=_rank)
    names = [name for _, name in entries]
    if len(names) == 1:
        names.insert(0 if entries[0][0] else 1, f"not {names[0]}")
    return names


def _rank(entry: tuple[Any, str]) -> tuple[int, int, str]:
    position, name = entry
    return position or 0, len(name) if name.isdecimal() else 0, name.casefold()
