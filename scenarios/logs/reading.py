"""From files to a `Log`."""

from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from ...market.parts import InputError
from . import depth, manifold, platforms, prices, unknown
from .assembling import Assembly
from .layout import Layout
from .log import Log, Subset
from .merging import merge
from .opening import open_table
from .replies import Verdict, listings_in
from .settling import Verdicts, listings_by_market, read_outcomes, said_by_rows
from .sheet import Sheet
from .vocabulary import USUAL

_EXPECTED = [*(name for names in USUAL.values() for name in names), *platforms.FIELDS]


def read_log(
    source: Any,
    *,
    outcome: Verdict | Mapping[Any, Verdict] = None,
    outcomes: Any = None,
    outcome_column: str | None = None,
    names: Sequence[str] = (),
    **layout: Any,
) -> Log:
    """Read a file, a polars or pandas frame or an array of bundles; a list is one log in pages.

    What happened is `outcome` (for every market, or by market), else in `outcomes` (a table or a
    platform's reply, or a list of them), else in the log itself; `outcome_column` names its column.
    `names` lists the outcomes, for a log that does not trade them all. The other keywords are the
    keys of `Layout`.

    >>> import polars as pl
    >>> trades = {"outcome": ["yes", "no"], "side": ["buy", "sell"], "shares": [10, 4]}
    >>> log = read_log(pl.DataFrame(trades), outcome="yes")
    >>> log.outcomes, log.bundles.tolist()
    (['yes', 'no'], [[10.0, 0.0], [0.0, -4.0]])
    """
    how, result = Layout.from_dict(layout), None if _each(outcomes) else outcome_column
    sheets = [_read(each, how, result) for each in _each(source)]
    skipped = sum((sheet.skipped for sheet in sheets), Counter())
    notes = [note for sheet in sheets for note in sheet.notes]
    full = [sheet for sheet in sheets if sheet.columns and len(sheet.cells)]
    _require_trades(len(full), sheets, skipped)
    first, rows = full[0], prices.drop_empty_quotes(merge(full, skipped, notes), skipped)

    replies, said = read_outcomes(_each(outcomes), outcome_column, first.column("market"), how)
    listings = {}
    for sheet in sheets:
        listings |= listings_in(sheet.table.wrappers, sheet.table.name)
    listings |= replies
    answers = {name: own for sheet in sheets for name, own in sheet.table.outcomes.items()}
    count = sum(sheet.rows for sheet in sheets) - len(rows)
    if "answer" in rows:
        count += int((rows["shares"] == 0).sum())
        rows, answers = manifold.sort_out_answers(rows, listings, skipped, notes)
    elif len({*map(len, answers.values())}) > 1:
        widths = (
            pl.col("market").cast(pl.String).replace_strict({k: len(v) for k, v in answers.items()})
        )
        rows = rows.with_columns(pl.col("bundle").arr.to_list().list.head(widths))
    elif "prices" in rows:
        rows = prices.part_unrelated_columns(rows, first, notes)
    _require_trades(len(rows), sheets, skipped)

    assembly = Assembly(rows, first, skipped, notes)
    own = listings_by_market(listings, assembly.market_names, first.names)
    markets = assembly.describe({k: listing.title for k, listing in own.items()})
    verdicts = Verdicts(markets)
    if "result" in rows:  # A row's result is its own answer's, not that of a market of several.
        verdicts.hear(first.table.name, [s for s in said_by_rows(rows) if s[0] not in answers])
    listed = [(assembly.market_names[k], listing.verdict) for k, listing in own.items()]
    verdicts.hear("the platform's reply", listed, required=bool(replies) and not said)
    verdicts.hear("the table of outcomes", said, required=bool(said))
    if outcome is not None:
        verdicts.hear_the_user(outcome)

    lists = {k: listing.outcomes for k, listing in own.items() if listing.outcomes}
    named = assembly.name(names, answers, lists, verdicts.winners(assembly.traded))
    markets = markets.hstack(verdicts.settle(named))
    if any(each != named[0] for each in named):
        markets = markets.with_columns(names=pl.Series(named))
    subsets = []
    for positions, group in assembly.by_width():
        subsets.append(Subset(positions, group.finish(markets[positions])))
        stated = {k: own[market].liquidity for k, market in enumerate(positions) if market in own}
        depth.find(subsets[-1].log, first, group.rows, stated, notes)
    log = Log.of_subsets(assembly.outcomes, markets, subsets)
    log.inputs = [
        Path(f).resolve() for f in (*_each(source), *_each(outcomes)) if isinstance(f, str | Path)
    ]
    log.account = {
        "format": first.kind,
        "files": [sheet.table.name for sheet in sheets],
        "rows": count + len(rows),
        "used": len(log.times),
        "skipped": dict(+skipped),
        "columns": first.roles,
        "unused": [column for column in first.unused if not column.startswith("\0")],
        "liquidity": None if log.depths is None else float(np.nanmedian(log.depths)),
        "notes": list(dict.fromkeys(notes)),
    }
    return log


def _each(source: Any) -> Sequence[Any]:
    if source is None:
        return ()
    return source if isinstance(source, list | tuple) else [source]


def _read(source: Any, layout: Layout, result_column: str | None) -> Sheet:
    named = layout.roles() | ({"result": [result_column]} if result_column else {})
    expected = [*(name for names in named.values() for name in names), *layout.where, *_EXPECTED]
    table = open_table(source, expected, layout.rows)
    if not table.columns:  # The last page of an export is often empty.
        return Sheet(table, layout, {})
    named = {role: [*map(table.need, names)] for role, names in named.items()}
    table.leave_out(layout.ignore)
    if known := platforms.recognise(table, named):
        sheet = known.open_sheet(table, layout, named)
    else:
        sheet = unknown.open_sheet(table, layout, named)
    if len(sheet.cells):
        sheet.take()
    return sheet


def _require_trades(count: int, sheets: Sequence[Sheet], skipped: Counter[str]) -> None:
    if not count:
        why = "".join(f"; {rows:,} skipped as {reason}" for reason, rows in (+skipped).items())
        raise InputError(f"{sheets[0].table.name if sheets else 'the log'} has no trades{why}")
