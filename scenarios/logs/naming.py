"""Which outcomes each market has, and which of them happened."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import polars as pl

from ...market.native import Ints
from ...market.parts import MAX_OUTCOMES, InputError, position, suggest
from .cells import Cells
from .opening import open_table
from .sheet import USUAL, Layout
from .tables import respell

YES_NO = ["yes", "no"]
_PAIRS = (YES_NO, ["up", "down"], ["over", "under"], ["true", "false"])
_FLAGS = {"1": 0, "true": 0, "y": 0, "0": 1, "false": 1, "n": 1}
_UNDECIDED = (
    *("", "open", "active", "pending", "unresolved", "unknown", "na", "n/a", "nan", "none", "null"),
    *("-", "cancel", "cancelled", "canceled", "void", "invalid", "mkt", "scalar"),
)


def name_outcomes(rows: pl.DataFrame, given: Sequence[str]) -> tuple[list[list[str]], Ints]:
    """The outcomes of each market, and the position among them of what each row traded."""
    count = len(_categories(rows["market"]))
    if "traded" not in rows:
        return [list(given) or YES_NO] * count, np.zeros(len(rows), np.int64)
    spellings = _categories(rows["traded"])
    pair = _number(rows["market"]) * len(spellings) + _number(rows["traded"])
    firsts = pair.arg_unique()
    hints = rows["position"].gather(firsts) if "position" in rows else [None] * len(firsts)
    seen: list[dict[str, tuple[Any, str]]] = [{} for _ in range(count)]
    pairs = [
        (code // len(spellings), spellings[code % len(spellings)]) for code in pair.gather(firsts)
    ]
    for (market, name), hint in sorted(zip(pairs, hints, strict=True)):
        seen[market].setdefault(name.casefold(), (hint, name))
    names = [list(given)] * count if given else _arrange(seen)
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


def _categories(column: pl.Series) -> list[str]:
    return column.dtype.categories.to_list()  # pyright: ignore[reportAttributeAccessIssue]


def _number(categories: pl.Series) -> pl.Series:
    return categories.to_physical().cast(pl.Int64)


def _arrange(seen: list[dict[str, tuple[Any, str]]]) -> list[list[str]]:
    everyone = {key: entry for own in seen for key, entry in own.items()}
    if len(everyone) > MAX_OUTCOMES and len(seen) == 1:
        raise InputError(f"the log trades more than the limit of {MAX_OUTCOMES:,} outcomes")
    if max(map(len, seen)) == len(everyone) and not any(hint for hint, _ in everyone.values()):
        return [_in_order(everyone)] * len(seen)
    names = [_in_order(own) for own in seen]
    if len(set(map(len, names))) > 1:
        raise InputError(
            "the markets have different numbers of outcomes; choose some with --where, or name the "
            'outcomes that they share with --set \'market.outcomes=["a", "b", "c"]\''
        )
    return names


def _in_order(own: dict[str, tuple[Any, str]]) -> list[str]:
    """Yes before no, else as the log numbers them, else alphabetical."""
    for pair in _PAIRS:
        if own.keys() <= set(pair):
            return pair
    if own.keys() & set(YES_NO) == set(YES_NO):
        odd = next(name for key, (_, name) in own.items() if key not in YES_NO)
        raise InputError(
            f"the log trades {odd!r} beside yes and no; if that is right, --set market.outcomes"
        )
    entries = sorted(
        own.values(), key=lambda e: (e[0] or 0, len(e[1]) * e[1].isdecimal(), e[1].casefold())
    )
    names = [name for _, name in entries]
    if len(names) == 1:
        names.insert(0 if entries[0][0] else 1, f"not {names[0]}")
    return names


def results_in(
    source: Any, column: str | None, key: str | None, layout: Layout
) -> list[tuple[str, str]]:
    """The markets and their results, from a table of them."""
    usual = (*USUAL["result"], "outcome", "resolved")
    table = open_table(source, [*USUAL["market"], *usual, *filter(None, (column, key))])
    result = table.need(column) if column else table.find(*usual)
    market = table.find(*filter(None, [key]), "id", *USUAL["market"], "name", "title")
    if not result:
        raise InputError(f"{table.name}: name its column of outcomes with --outcome-column")
    if not market:
        raise InputError(
            f"{table.name} needs a column called {key or 'market'} to name the markets"
        )
    shared = {name: values for name, values in layout.where.items() if table.find(name)}
    cells = Cells(table, [market, result, *map(table.need, shared)], ())
    cells.choose(shared)
    return list(
        zip(cells.text(market), cells.text(result, required=False).fill_null(""), strict=True)
    )


def resolve(
    markets: pl.DataFrame, names: list[list[str]], results: Sequence[tuple[str, Any]], source: str
) -> dict[int, int]:
    """The position of what happened, for those markets that `results` decide."""
    numbers = _numbers(markets)
    if all(_market_called(name, numbers) is None for name, _ in results):
        raise InputError(
            f"{source} names none of the log's markets, such as {markets['name'][0]!r}"
        )
    decided: dict[int, int] = {}
    for name, result in results:
        if (market := _market_called(name, numbers)) is None:
            continue
        try:
            outcome = _place(result, names[market])
            if outcome is not None and decided.setdefault(market, outcome) != outcome:
                raise InputError("it has two different outcomes")
        except InputError as error:
            raise InputError(f"{source}{f', market {name!r}' * bool(name)}: {error}") from None
    return decided


def _numbers(markets: pl.DataFrame) -> dict[str, int]:
    """A market goes by its name or its title."""
    columns = [markets[key] for key in ("title", "name") if key in markets]
    exact = {respell(n): k for column in columns for k, n in enumerate(column) if n is not None}
    return {name.casefold(): k for name, k in exact.items()} | exact


def _market_called(name: str, numbers: dict[str, int]) -> int | None:
    return numbers.get(respell(name), numbers.get(respell(name).casefold()))


def _place(result: Any, names: list[str]) -> int | None:
    if not isinstance(result, str):
        return position(result, names)
    word, folded = respell(result).casefold(), [respell(name).casefold() for name in names]
    if word in folded:
        return folded.index(word)
    if folded == YES_NO and word.removesuffix(".0") in _FLAGS:
        return _FLAGS[word.removesuffix(".0")]
    return None if word in _UNDECIDED else position(result, names)


def chosen_results(outcome: Any, markets: pl.DataFrame) -> list[tuple[str, Any]]:
    """One outcome for every market, or a mapping from markets to theirs."""
    if not isinstance(outcome, Mapping):
        return [(name, outcome) for name in markets["name"]]
    known = _numbers(markets)
    for name in map(str, outcome):
        if _market_called(name, known) is None:
            raise InputError(f"the log has no market {name!r}; {suggest(name, markets['name'])}")
    return [(str(name), result) for name, result in outcome.items()]
