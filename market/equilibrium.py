"""The competitive equilibrium of CRRA, CARA and risk-neutral traders, none of whom can borrow."""

import math
from typing import NamedTuple

import numpy as np

from .native import Floats, Matrix
from .parts import InputError

NEUTRAL = 1e8
"""A CARA trader with this much tolerance for each unit of wealth stands for a risk-neutral one."""
SMALLEST_BELIEF = 1e-12
TOLERATED = 1e-6  # Excess demand, as a share of the supply.
MOST_STAGES = 100
MAX_OUTCOMES = 2000


class Demands(NamedTuple):
    """A row for each trader. A CRRA trader has a tolerance of 0, and a risk-neutral one of ∞."""

    beliefs: Matrix
    wealths: Floats
    fractions: Floats
    tolerances: Floats
    aversions: Floats | float = 1.0
    """Of the CRRA traders. Kelly's is 1."""


class _Response(NamedTuple):
    holdings: Matrix
    excess: Floats  # The demand for each outcome, over the supply, less 1.
    slopes: Matrix  # Its derivatives by the log prices.


def equilibrium(demands: Demands) -> tuple[Floats, Matrix]:
    """The prices at which all the wealth is held in every outcome, and who holds it.

    Risk-neutral demand jumps, so the tolerances are raised in stages, each solved by Newton's method
    from the last. Everyone must have some wealth.
    """
    if demands.beliefs.shape[1] > MAX_OUTCOMES:
        raise InputError(
            f"an auction of crra, cara or risk-neutral traders takes {MAX_OUTCOMES:,} outcomes at most"
        )
    demands = demands._replace(beliefs=np.maximum(demands.beliefs, SMALLEST_BELIEF))
    wealths, tolerances = demands.wealths, demands.tolerances
    aversions = np.where(tolerances == 0, demands.aversions, 1.0)
    boldest = max((tolerances / wealths).max(), 1 / aversions.min() if aversions.min() < 1 else 0)
    cap, growth, last = 1e-3, 4.0, min(boldest, NEUTRAL)
    prices = _pool(demands, np.minimum(tolerances, cap * wealths))
    for _ in range(MOST_STAGES):
        next_cap = min(cap * growth, last)
        stage = demands._replace(
            tolerances=np.minimum(tolerances, next_cap * wealths),
            aversions=np.maximum(aversions, 1 / max(next_cap, 1.0)),
        )
        solved, response = _newton(stage, prices)
        if (
            not np.abs(response.excess).max() < TOLERATED
        ):  # It stuck where someone drops an outcome.
            growth **= 0.5
        elif next_cap < last:
            prices, cap, growth = solved, next_cap, min(growth**1.5, 4.0)
        else:
            return solved, response.holdings
    raise InputError("the auction found no price that clears; try less extreme beliefs or cash")


def _pool(demands: Demands, tolerances: Floats) -> Floats:
    """A first guess: the geometric mean of beliefs, by tolerance, with all CRRA traders as one."""
    stakes = demands.wealths * demands.fractions * (tolerances == 0)
    logs = tolerances @ np.log(demands.beliefs)
    if stakes.any():
        logs += stakes.sum() * np.log(stakes @ demands.beliefs / stakes.sum())
    prices = np.exp(logs / (tolerances.sum() + stakes.sum()))
    return prices / prices.sum()


def _newton(demands: Demands, prices: Floats) -> tuple[Floats, _Response]:
    response, before = _respond(demands, prices), math.inf
    for _ in range(100):
        excess = np.abs(response.excess).max()
        if excess < 1e-14 or before / 2 < excess < TOLERATED:  # Only rounding is left.
            break
        # Scaling all prices changes nothing, so the step is held to leave their sum as it is.
        rows = np.vstack([response.slopes, prices * np.abs(response.slopes).max()])
        step = np.linalg.lstsq(rows, np.append(-response.excess, 0.0))[0]
        if not step @ (prices * response.excess) > 0:  # Then just raise what is in demand.
            step = response.excess
        prices, response = _move(demands, prices, step / max(np.abs(step).max(), 1.0), response)
        before = excess
    return prices, response


def _move(
    demands: Demands, start: Floats, step: Floats, here: _Response
) -> tuple[Floats, _Response]:
    """Move the log prices by `step`, or by bisection to where excess demand stops pulling that way.

    A trader who is nearly risk-neutral changes sides within a sliver, which a whole step would skip.
    """
    low, high, share, first_pull = 0.0, 1.0, 1.0, step @ (start * here.excess)
    while True:
        prices = start * np.exp(share * step)
        prices /= prices.sum()
        response = _respond(demands, prices)
        pull = step @ (prices * response.excess)
        low, high = (share, high) if pull > 0 else (low, share)
        if abs(pull) < first_pull / 10 or (high - low) * np.abs(step).max() < 1e-15:
            return prices, response
        share = (low + high) / 2


def _respond(demands: Demands, prices: Floats) -> _Response:
    """What each trader holds at these prices.

    CRRA holds w (λ r/(p·r) + 1 − λ), for r = (f/p)^(1/γ). CARA holds τ (ln(f/p) − k)⁺, with the k
    at which that costs w.
    """
    beliefs, wealths, fractions, tolerances, aversions = demands
    is_crra, holdings = tolerances == 0, np.empty_like(beliefs)

    stakes = (wealths * fractions)[is_crra, None]
    powers = 1 / np.broadcast_to(aversions, len(wealths))[is_crra, None]
    odds = beliefs[is_crra] / prices
    shares = (odds / odds.max(axis=1, keepdims=True)) ** powers
    shares /= (shares @ prices)[:, None]
    bets = stakes * shares
    holdings[is_crra] = bets + (wealths[is_crra, None] - stakes)
    slopes = bets.T @ (prices * (1 + (powers - 1) * shares)) - np.diag((powers * bets).sum(axis=0))

    wealth, tolerance = wealths[~is_crra, None], tolerances[~is_crra, None]
    edges = np.log(beliefs[~is_crra] / prices)
    edges -= edges.max(axis=1, keepdims=True)
    # k is the largest of those that spending w on the best one, two, … outcomes would give.
    order = np.argsort(-edges, axis=1)
    gains = (np.take_along_axis(edges, order, 1) * prices[order]).cumsum(axis=1)
    levels = (gains - wealth / tolerance) / prices[order].cumsum(axis=1)
    held = holdings[~is_crra] = tolerance * np.maximum(edges - levels.max(1, keepdims=True), 0.0)
    holds = held > 0
    shifts = prices * (held - wealth - tolerance * holds) / (holds @ prices)[:, None]
    slopes -= np.diag((tolerance * holds).sum(axis=0)) + holds.T @ shifts

    supply = wealths.sum()
    return _Response(holdings, holdings.sum(axis=0) / supply - 1, slopes / supply)
