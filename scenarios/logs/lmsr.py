"""The bundles and the liquidity behind the prices of an LMSR market."""

from typing import Any

import numpy as np
import polars as pl

from .log import Log

_c = pl.col


def recover_bundles(
    log: Log, size: pl.Series | None, liquidity: float | None, notes: list[str]
) -> float | None:
    """An LMSR sells b Δln(price). Returns b: as given, or estimated if the shares fit one."""
    if log.prices is None:
        return None
    depths: Any = liquidity
    if not liquidity and size is not None:
        liquidity, depths = _estimate(log, size, notes)
    if liquidity and log.bundles is None:
        width = len(log.outcomes)
        moves = log.moves(np.full(width, 1 / width))
        log.bundles = (moves - moves[:, -1:]) * depths
    return liquidity


def _estimate(log: Log, size: pl.Series, notes: list[str]) -> tuple[float | None, Any]:
    """The median of shares / Δ log-odds in each market, if four trades in five are within 10%."""
    assert log.prices is not None
    at = np.arange(1, len(size), len(size) // 200_000 + 1)
    market = np.searchsorted(log.bounds, at, side="right") - 1
    moves = np.ptp(np.log(log.prices[at]) - np.log(log.prices[at - 1]), axis=1)
    ratios = pl.DataFrame({"market": market, "move": moves, "ratio": size.gather(at).abs() / moves})
    ratios = ratios.filter(pl.Series(at != log.bounds[market]), _c("ratio") > 0, _c("move") > 0)
    # Logged prices are rounded, which spoils the smaller moves.
    ratios = ratios.filter((_c("move") >= _c("move").median().over("market")) | (pl.len() < 20))
    ratios = ratios.filter(pl.len().over("market") > 1)
    typical = _c("ratio").median()
    fit = ratios.select(((_c("ratio") / typical.over("market") - 1).abs() <= 0.1).mean()).item()
    if len(ratios) < 3 or not fit >= 0.8:
        return None, None
    overall = float(f"{ratios.select(typical).item():.6g}")
    depths = np.full(len(log.markets), overall)
    own = ratios.group_by("market").agg(typical).filter((_c("ratio") / overall - 1).abs() > 0.01)
    depths[own["market"].to_numpy()] = own["ratio"].to_numpy()
    spread = f" (from {depths.min():.4g} to {depths.max():.4g} by market)" * (len(own) > 0)
    notes.append(f"The prices and shares fit an LMSR with liquidity {overall:.5g}{spread}.")
    if without := len(depths) - ratios["market"].n_unique():
        notes.append(f"That is assumed for the {without:,} markets with too few share amounts.")
    return overall, depths.repeat(np.diff(log.bounds))[:, None]
