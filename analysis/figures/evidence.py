"""How strong the evidence is that a log's prices were predictable.

Take a trade that moves an LMSR from p to p′, and a maker of the same liquidity b that quotes x. It
charges b ln Σ x_i p′_i/p_i more than the LMSR. If prices are a martingale that sum has mean 1,
whatever x is made of the past. So the product over trades, e^(Σ excess/b), is an e-value: it ever
reaches 1/α with probability at most α.
"""

import math
from typing import Any

import numpy as np
import polars as pl

from ...market.native import Floats, Matrix
from .per_market import Terms
from .replay_facts import is_on_a_budget
from .vectors import padded

FAITHFUL = 1e-3
"""An LMSR that stays this near the logged prices is taken to be the log's own market."""
RARELY = 0.01
"""The order of time is taken as known if at most this share of trades tie with another market's."""
LARGEST_E_VALUE = 1e300


def lmsr_gap(terms: Terms, bundles: Matrix, logged: Matrix) -> float | None:
    """The furthest that an LMSR on these terms gets from a logged price; None if none is logged."""
    duals = np.log(terms.prior) + bundles.cumsum(axis=0) / terms.liquidity
    prices = np.exp(duals - np.logaddexp.reduce(duals, axis=1, keepdims=True))
    gaps = np.abs(prices - logged)
    return None if np.isnan(gaps).all() else float(np.nanmax(gaps))


def excess_over_lmsr(markets: pl.DataFrame) -> Floats:
    """Each market's revenue before fees, less an LMSR's: b ln Σ prior_i e^(sold_i/b)."""
    depths, revenue = markets["liquidity"].to_numpy(), markets["revenue"].to_numpy()
    sold = revenue[:, None] - padded(markets["profits"], np.inf)
    duals = np.log(padded(markets["prior"], 1.0)) + sold / depths[:, None]
    return revenue - markets["fees"].to_numpy() - depths * np.logaddexp.reduce(duals, axis=1)


def evidence_of(info: dict[str, Any], markets: pl.DataFrame) -> dict[str, Any]:
    """For a replay with shared weights: `excess_profit`, and `e_value` or why there is `no_e_value`."""
    markets = markets.filter(~pl.col("void")) if "void" in markets else markets
    if "simultaneous" not in info["log"] or markets.is_empty():
        return {}
    if is_on_a_budget(markets):  # It has no one depth at which to set an LMSR beside it.
        return {}
    excess, obstacle = excess_over_lmsr(markets), _obstacle(info["log"], markets)
    exponent = float((excess / markets["liquidity"].to_numpy()).sum())
    e_value = LARGEST_E_VALUE if exponent > math.log(LARGEST_E_VALUE) else math.exp(exponent)
    return {
        "excess_profit": float(excess.sum()),
        "e_value": None if obstacle else e_value,
        "no_e_value": obstacle,
    }


def _obstacle(log: dict[str, Any], markets: pl.DataFrame) -> str | None:
    if log["mode"] == "prices":
        return "the test needs an LMSR's bundles, and this replay is by prices"
    if "lmsr_gap" not in markets or markets["lmsr_gap"].has_nulls():
        return "a market has no logged prices"
    if (markets["lmsr_gap"] > FAITHFUL).any():
        return "an LMSR with this liquidity and opening does not give the logged prices"
    if log["simultaneous"] is None:
        return "the log has no times, so the maker may have learned from later trades"
    if log["simultaneous"] > RARELY * log["used"]:
        return "many trades in different markets have the same time, so their order is unknown"
    return None
