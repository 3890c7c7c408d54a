"""How deep a log's own market was, and what that says of its bundles and its opening."""

from collections.abc import Mapping
from dataclasses import replace
from functools import reduce

import numpy as np
import polars as pl

from ...market import Lmsr
from ...market.native import Floats, Matrix
from .log import Log
from .sheet import Sheet

_c = pl.col
CLOSE = 0.1
"""Shares and prices agree with a liquidity if they are within this share of it."""
EXACT = 1e-6
# Logged prices are rounded, which spoils the smaller moves. They count only if moves are few.
_IS_LARGE, _FEW = _c("move") >= _c("move").median().over("market"), 20


def find(
    log: Log, sheet: Sheet, rows: pl.DataFrame, stated: Mapping[int, float | None], notes: list[str]
) -> None:
    """Set the log's `depths`, and what follows from them. An order book has none."""
    if "quotes" in rows and log.bundles is not None:
        _of_our_tape(log, rows["quotes"].to_numpy(), notes)
    if log.prices is None or log.openings is None or log.opened_at is None:
        return
    sizes = next((rows[key] for key in ("amount", "shares") if key in rows), None)
    unknown = log.opened_at == "first"
    if liquidity := sheet.layout.log_liquidity:
        depths = np.full(len(log.markets), liquidity)
        log.openings[unknown], log.opened_at[unknown] = 1 / len(log.outcomes), "even"
    elif sheet.has_pool and log.bundles is not None:
        depths = _of_a_pool(log, Lmsr().liquidity)
        depths = np.array([stated.get(k) or depth for k, depth in enumerate(depths)])
    elif sheet.platform or sizes is None or (depths := _of_an_lmsr(log, sizes, notes)) is None:
        return
    else:
        _step_back(log, sizes, depths, unknown)
    if log.bundles is None:  # An LMSR sells b Δ ln(price).
        moves = log.moves(log.openings)
        log.bundles = (moves - moves[:, -1:]) * depths.repeat(np.diff(log.bounds))[:, None]
    log.depths = None if np.isnan(depths).all() else depths.clip(1e-9, 1e15)


def _of_our_tape(log: Log, quotes: Matrix, notes: list[str]) -> None:
    """It is not rounded, so only an exact fit tells the liquidity and the opening."""
    assert log.bundles is not None
    priced = replace(log, prices=quotes.clip(1e-300))
    priced.open_at(None)
    columns = log.bundles.T
    sizes = pl.Series(reduce(np.maximum, columns) - reduce(np.minimum, columns))
    if (depths := _of_an_lmsr(priced, sizes, notes, EXACT)) is not None:
        _step_back(priced, sizes, depths, np.ones(len(depths), bool), 100 * EXACT)
        log.depths, log.openings, log.opened_at = depths, priced.openings, priced.opened_at


def _of_an_lmsr(
    log: Log, sizes: pl.Series, notes: list[str], close: float = CLOSE
) -> Floats | None:
    """Each market's liquidity, if four trades in five agree with it. An LMSR sells b Δ log-odds."""
    assert log.prices is not None
    at = np.arange(1, len(sizes), len(sizes) // 200_000 + 1)
    at = at[~np.isin(at, log.bounds)]
    ratios = _ratios(log, at, sizes, np.log(log.prices[at - 1]))
    ratios = ratios.filter(_IS_LARGE | (pl.len() < _FEW)).filter(pl.len().over("market") > 1)
    typical = _c("ratio").median()
    fit = ratios.select(((_c("ratio") / typical.over("market") - 1).abs() <= close).mean()).item()
    if len(ratios) < 3 or not fit >= 0.8:
        return None
    overall = float(f"{ratios.select(typical).item():.6g}")
    depths = np.full(len(log.markets), overall)
    own = ratios.group_by("market").agg(typical).filter((_c("ratio") / overall - 1).abs() > 0.01)
    depths[own["market"].to_numpy()] = own["ratio"].to_numpy()
    spread = f" (from {depths.min():.4g} to {depths.max():.4g} by market)" if len(own) else ""
    notes.append(f"The prices and shares fit an LMSR with liquidity {overall:.5g}{spread}.")
    if without := len(depths) - ratios["market"].n_unique():
        notes.append(f"That is assumed for the {without:,} markets with too few share amounts.")
    return depths


def _of_a_pool(log: Log, usual: float) -> Floats:
    """The liquidity of the LMSR that moves as each market's pool did in a typical trade.

    A pool's depth changes with its price, so this is no evidence against a `usual` one close to it.
    """
    assert log.prices is not None and log.bundles is not None and log.openings is not None
    before = np.roll(log.prices, 1, axis=0)
    before[log.bounds[:-1]] = log.openings
    sizes = pl.Series(np.ptp(log.bundles, axis=1))
    ratios = _ratios(log, np.arange(len(sizes)), sizes, np.log(before))
    ratios = ratios.filter(_IS_LARGE | (pl.len().over("market") < _FEW))
    own = ratios.group_by("market").agg(_c("ratio").median().round_sig_figs(3))
    depths = np.full(len(log.markets), np.nan)
    depths[own["market"].to_numpy()] = own["ratio"].to_numpy()
    return np.where(abs(depths / usual - 1) <= CLOSE, usual, depths)


def _ratios(log: Log, at: np.ndarray, sizes: pl.Series, before: np.ndarray) -> pl.DataFrame:
    """Shares over the move in log-odds, at these rows."""
    assert log.prices is not None
    moves = pl.Series(np.ptp(np.log(log.prices[at]) - before, axis=1), nan_to_null=True)
    market = np.searchsorted(log.bounds, at, side="right") - 1
    ratios = pl.DataFrame(
        {"market": market, "move": moves, "ratio": sizes.gather(at).abs() / moves}
    )
    return ratios.filter(_c("ratio") > 0, _c("move") > 0)


def _step_back(
    log: Log, sizes: pl.Series, depths: Floats, markets: np.ndarray, rounding: float = 0.02
) -> None:
    """Open these markets where an LMSR stood before their first trade, if its size tells."""
    assert log.prices is not None and log.openings is not None and log.opened_at is not None
    firsts = log.bounds[:-1]
    levels = np.log(log.prices[firsts])
    from_even = (
        abs(np.ptp(levels, axis=1) - sizes.gather(firsts).abs().to_numpy() / depths) <= rounding
    )
    if log.bundles is not None:
        levels = levels - log.bundles[firsts] / depths[:, None]
        from_even, known = np.ptp(levels, axis=1) <= rounding, markets & ~np.isnan(levels[:, 0])
        odds = np.exp((levels - levels.max(axis=1, keepdims=True)).clip(-20))[known]
        log.openings[known], log.opened_at[known] = odds / odds.sum(axis=1, keepdims=True), "before"
    log.openings[markets & from_even] = 1 / len(log.outcomes)
    log.opened_at[markets & from_even] = "even"
