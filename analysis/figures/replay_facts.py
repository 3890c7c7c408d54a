"""What a replay adds to a summary, such as whether its liquidity suits the log."""

from typing import Any

import numpy as np
import polars as pl

from .vectors import padded, spans

NO_REACTION = "A replay cannot show how traders would have reacted to this maker's prices."
_ROW = (
    *(
        "variant",
        "name",
        "title",
        "names",
        "trades",
        "outcome",
        "payout",
        "void",
        "prices",
        "profit",
    ),
    *("worst_case_loss", "loss_bound", "brier"),
)
PINNED = 4.0
"""A move this long in log-odds takes an even price to 98%, where a maker has lost nearly all it can."""
FAR = 3.0
"""A maker is far too thin or deep if its price moves this many times more or less than the log's."""


def log_facts(log: dict[str, Any], markets: pl.DataFrame) -> dict[str, Any]:
    """The keys that a replay adds to the summary."""
    facts = {"mode": log["mode"], "log": log, "caveat": NO_REACTION}
    columns = [key for key in markets.columns if key.partition(".")[0] == "maker"]
    columns += [key for key in _ROW if key in markets]
    if "depth" in log:
        columns += [key for key in ("prior", "liquidity", "logged_prices") if key in markets]
    first = markets.filter(cell=0) if "cell" in markets else markets
    facts["misfit"] = misfit_of(log, first)
    return facts | {"markets": markets.select(columns).to_dicts()}


def is_on_a_budget(markets: pl.DataFrame) -> bool:
    """Whether the column `liquidity` is only where the depth began."""
    return "budgeted" in markets and bool(markets["budgeted"].any())


def misfit_of(log: dict[str, Any], markets: pl.DataFrame) -> dict[str, Any] | None:
    """None if the liquidity suits, as it always does when the maker is pushed to the logged prices."""
    found = _misfit(markets) if log["mode"] == "bundles" and not is_on_a_budget(markets) else {}
    return found if found.get("suggested_liquidity") else None


def misfit_spoils(log: dict[str, Any], markets: pl.DataFrame) -> bool:
    """Whether so much was traded at an unsuitable liquidity that the totals mean nothing."""
    found = misfit_of(log, markets)
    return found is not None and found["share_of_volume"] >= 0.5


def _misfit(markets: pl.DataFrame) -> dict[str, Any]:
    """How many markets are `too_thin` and `too_deep` for the logged bundles, and what would suit.

    Net shares over the liquidity are the move of an LMSR's log-odds. That is held against the
    logged move. Without logged prices, a move to 88% is taken to suit.
    """
    net, liquidity = spans(markets["profits"]), markets["liquidity"].to_numpy()
    logged = np.full(len(markets), np.nan)
    if "logged_prices" in markets:
        ratios = markets["logged_prices"] / markets["prior"]
        if ratios.count():
            moves = np.log(padded(ratios, np.nan))
            logged = np.fmax.reduce(moves, axis=1) - np.fmin.reduce(moves, axis=1)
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
