"""What a settled market is judged by: the true chances, and who could expect what under them."""

import math
from typing import Any, NamedTuple

import numpy as np

from ..agents import World
from ..agents.engine.live_market import LiveMarket
from ..agents.world.polls import Polls
from ..agents.world.state import WorldState
from ..analysis.figures.accuracy import Absorption, brier, distance, log_score
from ..market.native import Floats, Matrix
from ..market.question import Resolution

DEALINGS = {"orders": int, "ordered": float, "filled": float}
"""What each position's account with a book counts."""


class Standing(NamedTuple):
    """The traders at the close, before they are paid."""

    gains: Floats  # In cash, since the open.
    shares: Matrix
    groups: dict[str, slice]

    def profits(self, payout: Floats) -> Floats:
        return self.gains + self.shares @ payout


def standing_in(market: LiveMarket) -> Standing:
    shares, paid = market.holdings()
    if market.resolution.void:  # Refunded, it is as if nobody had traded.
        shares, paid = np.zeros_like(shares), np.zeros_like(paid)
    return Standing(-paid, shares, market.groups())


class Score(NamedTuple):
    """What is kept of a market that was settled."""

    polls: dict[str, np.ndarray]
    news: Absorption


def polls_of(polled: Polls, state: WorldState, world: World) -> dict[str, np.ndarray]:
    """The columns of the table `polls`. What is not known is NaN.

    A clue depends on the outcome alone, and any other signal on the truth so far. So the chances
    that the truth leaves, times the clues' likelihood, are as good as all that anyone could know.
    """
    rows = slice(polled.regular)
    times, clues = polled.times[rows], polled.clues[rows]
    truth = state.path.chances(times, state.horizon)
    if has_clues := np.count_nonzero(clues):
        evidence = np.log(truth + 1e-300) + clues
        weights = np.exp(evidence - evidence.max(axis=1, keepdims=True))
        truth = weights / weights.sum(axis=1, keepdims=True)
    counts = bool(np.count_nonzero((state.pooled + state.public[-1])[: len(state.prior)]))
    is_posterior = world.truth.suits_a_bayesian(state.prior, counts) and not (counts and state.fade)
    return {
        "time": times,
        "prices": polled.prices[rows],
        "truth": truth,
        "underlying": polled.underlying[rows],
        "pooled": polled.pooled[rows] if is_posterior and (counts or has_clues) else truth * np.nan,
        "poll": _shares_of(polled.beliefs[rows]),
        "cash_poll": _shares_of(polled.weighted[rows]),
    }


def _shares_of(sums: Matrix) -> Matrix:
    totals = sums.sum(axis=1, keepdims=True)
    totals[totals <= 0] = np.nan
    return sums / totals


def luck_facts(
    polls: dict[str, np.ndarray], resolution: Resolution, units: Matrix | None
) -> dict[str, Any]:
    """The scores that depend on how the market ended. Nothing is scored in a void one."""
    last = np.array([polls[key][-1] for key in ("poll", "cash_poll", "prices")])
    paid = resolution.scored_against(last.shape[1])
    briers = brier(last, paid, units).tolist()
    facts = {
        "poll_brier": briers[0],
        "poll_log_score": log_score(last[0], paid) if units is None else None,
        "cash_poll_brier": briers[1],
    }
    return _known(facts if units is None else facts | {"brier": briers[2]})


def expected_payout(market: LiveMarket, polls: dict[str, np.ndarray]) -> Floats:
    """What a share of each outcome can be expected to pay: its true chance, unless a payout is set."""
    payout = market.resolution.payout
    return polls["truth"][-1] if payout is None else payout


def expected_facts(
    payout: Floats, expected: Floats, standing: Standing, market: LiveMarket
) -> dict[str, Any]:
    """What the exchange gains and the traders, who have `expected` profits, the maker loses."""
    owed = standing.shares.sum(axis=0)
    variance = payout @ (owed - payout @ owed) ** 2 if market.resolution.payout is None else 0.0
    facts = {
        "expected_profit": 0.0 - expected.sum() - market.book_fees,
        "profit_sd": math.sqrt(variance),
    }
    if market.book and not market.book.joint.has_maker:  # Or rounding would be the maker's.
        facts = dict.fromkeys(facts, 0.0)
    return _known(facts) | by_group("group_expected_profit", expected, standing.groups)


def truth_facts(
    polls: dict[str, np.ndarray], units: Matrix | None, delays: Floats
) -> dict[str, Any]:
    """How near the prices and the polls were to the true chances."""
    truth, errors = polls["truth"][-1], distance(polls["prices"], polls["truth"], units)
    forecasts = np.array([polls[key][-1] for key in ("poll", "cash_poll", "prices")])
    targets = np.array([truth, truth, polls["pooled"][-1]])
    poll, cash_poll, pooled = distance(forecasts, targets, units).tolist()
    timed = [delay for delay in delays.tolist() if not math.isnan(delay)]
    facts = {
        "truth_distance": errors[-1],
        "mean_truth_distance": errors.sum() / len(errors),
        "poll_truth_distance": poll,
        "cash_poll_truth_distance": cash_poll,
        "pooled_distance": pooled,
        "absorption_time": np.median(timed) if timed else None,
    }
    return _known(facts)


def book_facts(market: LiveMarket) -> dict[str, Any]:
    orders, ordered, filled = (market.accounts(key).sum().item() for key in DEALINGS)
    return {
        "orders": int(orders),
        "ordered": float(ordered),
        "fill_rate": min(filled / ordered, 1.0) if ordered else None,
        "book_fees": market.book_fees,
    }


def why_idle(
    cash: Floats, passes: int, refusals: dict[str, int], is_process: bool, has_ordered: bool
) -> str:
    """Why nobody in a group traded. `has_ordered` is whether a book took any of their orders."""
    if has_ordered:
        return "nobody took the other side of their orders"
    if refusals:
        return f"every order was refused ({max(refusals, key=refusals.__getitem__)})"
    if not cash.any():
        return "they had no cash"
    if is_process:
        return "their process placed no order"
    if passes:
        return "their strategy saw nothing worth buying at these prices"
    return "their schedule never woke them before the close"


def by_group(key: str, amounts: Floats, groups: dict[str, slice]) -> dict[str, Any]:
    return _known({f"{key}.{name}": np.add.reduce(amounts[span]) for name, span in groups.items()})


def _known(facts: dict[str, Any]) -> dict[str, float | None]:
    return {key: None if x is None or x != x else float(x) for key, x in facts.items()}
