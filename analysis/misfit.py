"""Whether a replay's liquidity suits the flow of its log."""

from typing import Any

import numpy as np
import polars as pl

from .words import plural

PINNED = 4.0
"""A move this long in log-odds takes an even price to 98%, where a maker has lost nearly all it can."""
FAR = 3.0
"""A maker is far too thin or deep if its price moves this many times more or less than the log's."""


def misfit(markets: pl.DataFrame) -> dict[str, Any]:
    """How many markets are `too_thin` and `too_deep` for the logged bundles, and what would suit.

    Net shares over the liquidity are the move of an LMSR's log-odds. That is held against the
    logged move. Without logged prices, a move to 88% is taken to suit.
    """
    net, liquidity = np.ptp(markets["profits"].to_numpy(), axis=1), markets["liquidity"].to_numpy()
    logged = np.full(len(markets), np.nan)
    if "logged_prices" in markets:
        closes = markets["logged_prices"].to_numpy()
        logged = np.ptp(np.log(closes / markets["prior"].to_numpy()), axis=1)
    move = net / liquidity
    thin = (move > PINNED) & ~(move <= FAR * logged)
    deep = (logged > 0.4) & (move < logged / FAR) & (net > 0)
    suited = (net / np.nan_to_num(logged, nan=2.0).clip(0.1))[thin | deep]
    volume = markets["volume"].to_numpy()
    return {
        "too_thin": int(thin.sum()),
        "too_deep": int(deep.sum()),
        "share_of_volume": float(volume[thin | deep].sum() / (volume.sum() or 1)),
        "suggested_liquidity": float(f"{np.median(suited):.2g}") if len(suited) else None,
    }


def caution(log: dict[str, Any], markets: pl.DataFrame) -> tuple[str, bool]:
    """A sentence on a liquidity that does not suit, if any, and whether that spoils the totals."""
    if log["mode"] != "bundles":
        return "", False
    found = misfit(markets)
    if not found["suggested_liquidity"]:
        return "", False
    thin = found["too_thin"] >= found["too_deep"]
    count = found["too_thin" if thin else "too_deep"]
    where = (
        "this log" if len(markets) == 1 else f"{count:,} of these {plural(len(markets), 'market')}"
    )
    effect = (
        "the trades pin its price to one end, so its profit and loss show only its own limits"
        if thin
        else "the trades move its price far less than they moved the real one"
    )
    sentence = (
        f"A liquidity of {markets['liquidity'][0]:,.10g} is far too {'thin' if thin else 'deep'} for "
        f"{where}: {effect}. Try --set maker.liquidity={found['suggested_liquidity']:.10g}."
    )
    return sentence, found["share_of_volume"] >= 0.5
