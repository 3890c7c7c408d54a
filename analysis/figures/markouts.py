"""Where each party's profit came from, and what each held.

A taker gets the bundle x for the price c, before fees. With m the mid prices as the order arrived,
m′ those after a delay and u the payout, the taker's profit is

    (m·x − c)  −  fees  +  (m′ − m)·x  +  (u − m′)·x
     spread                adverse        settlement
                           selection

and the other party has the opposite of all but the fees.
"""

import numpy as np
import polars as pl

from ...market.native import Floats, Ints, Matrix
from ...market.order import MAKER

PARTS = ("spread", "fees", "adverse_selection", "settlement")


def worth(tape: pl.DataFrame, prices: Matrix | Floats) -> Floats:
    return (tape["bundle"].to_numpy() * prices).sum(axis=1)


def parties(tape: pl.DataFrame, groups: Ints) -> tuple[Ints, Ints]:
    """Each fill's taker and its other party, as the number of their group, or MAKER."""
    known = np.append(groups, MAKER)  # MAKER is −1, and so the last.
    takers = known[tape["trader"].to_numpy()] if len(groups) else np.zeros(len(tape), int)
    return takers, known[tape["seller"].to_numpy()] if "seller" in tape else np.full_like(
        takers, MAKER
    )


def split(tape: pl.DataFrame, values: list[Floats], groups: Ints, count: int) -> Matrix:
    """`PARTS` for each of `count` groups, then the exchange, then the maker.

    `values` are m·x, m′·x and u·x for each fill, and `groups` has each trader's.
    """
    (takers, sellers), (before, later, final) = parties(tape, groups), values
    fee = tape["fee"].to_numpy()
    taker_fee, resting_fee = (
        tape[key].to_numpy() if key in tape else 0 * fee for key in ("taker_fee", "resting_fee")
    )
    gains = np.column_stack(
        [before - tape["cost"].to_numpy() + fee, -fee, later - before, final - later]
    )
    totals = np.zeros((count + 2, len(PARTS)))
    np.add.at(totals, takers, gains)
    gains[:, 1] += taker_fee + resting_fee
    np.add.at(totals, sellers, -gains)
    totals[count, 1] = (taker_fee + resting_fee).sum()
    return totals


def net_shares(tape: pl.DataFrame, outcome: int) -> Floats:
    """Each taker's gain in shares of one outcome, less the mean of their gains in the others."""
    bundles = tape["bundle"].to_numpy()
    others = (bundles.sum(axis=1) - bundles[:, outcome]) / (bundles.shape[1] - 1)
    return bundles[:, outcome] - others
