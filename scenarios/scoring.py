"""What a settled market is judged by: the true chances, and who could expect what under them."""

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
    news: dict[str, Floats]


def polls_of(polled: Polls, state: WorldState, world: World) -> dict[str, np.ndarray]:
    """The columns of the table `polls`. What is not known is NaN.

    A clue depends on the outcome alone, and any other signal on the truth so far. So the chances
    that the truth leaves, times the clues' likelihood, are as good as all that anyone could know.
    """
    rows = slice(polled.regular)
    times, clues = polled.times[rows], polled.clues[rows]
    truth = state.path.chances(times, state.horizon)
    if clues.any():
        evidence = np.log(truth + 1e-300) + clues
        weights = np.exp(evidence - evidence.max(axis=1, keepdims=True))
        truth = weights / weights.sum(axis=1, keepdims=True)
    counts = (state.pooled + state.public[-1])[: len(state.prior)].any()
    is_posterior = world.truth.suits_a_bayesian(state.prior, counts) and not (counts and state.fade)
    return {
        "time": times,
        "prices": polled.prices[rows],
        "truth": truth,
        "underlying": polled.underlying[rows],
        "pooled": polled.pooled[rows]
        if is_posterior and (counts or clues.any())
        else truth * np.nan,
        "poll": _shares_of(polled.beliefs[rows]),
        "cash_poll": _shares_of(polled.weighted[rows]),
    }


def _shares_of(sums: Matrix) -> Matrix:
    totals = sums.sum(axis=1, keepdims=True)
    return sums / np.where(totals > 0, totals, np.nan)


def luck_facts(
    polls: dict[str, np.ndarray],
    resolution: Resolution,
    units: Matrix | None,
    standing: Standing,
) -> dict[str, Any]:
    """The figures that depend on how the market ended. Nothing is scored in a void one."""
    poll = polls["poll"][-1]
    paid, profits = (
        resolution.scored_against(len(poll)),
        standing.profits(resolution.paid(len(poll))),
    )
    facts = {
        "poll_brier": brier(poll, paid, units),
        "poll_log_score": log_score(poll, paid) if units is None else None,
        "cash_poll_brier": brier(polls["cash_poll"][-1], paid, units),
    }
    if units is not None:
        facts["brier"] = brier(polls["prices"][-1], paid, units)
    return _known(facts | _by_group("group_profit", profits, standing.groups))


def expected_payout(market: LiveMarket, polls: dict[str, np.ndarray]) -> Floats:
    """What a share of each outcome can be expected to pay: its true chance, unless a payout is set."""
    payout = market.resolution.payout
    return polls["truth"][-1] if payout is None else payout


def expected_facts(payout: Floats, standing: Standing, market: LiveMarket) -> dict[str, Any]:
    """What the traders and the exchange gain, the maker loses."""
    expected, owed = standing.profits(payout), standing.shares.sum(axis=0)
    variance = payout @ (owed - payout @ owed) ** 2 if market.resolution.payout is None else 0.0
    facts = {
        "expected_profit": 0.0 - expected.sum() - market.book_fees,
        "profit_sd": np.sqrt(variance),
    }
    if market.book and not market.book.joint.has_maker:  # Or rounding would be the maker's.
        facts = dict.fromkeys(facts, 0.0)
    return _known(facts | _by_group("group_expected_profit", expected, standing.groups))


def truth_facts(
    polls: dict[str, np.ndarray], units: Matrix | None, delays: Floats
) -> dict[str, Any]:
    """How near the prices and the polls were to the true chances."""
    truth, errors = polls["truth"][-1], distance(polls["prices"], polls["truth"], units)
    delays = delays[~np.isnan(delays)]
    facts = {
        "truth_distance": errors[-1],
        "mean_truth_distance": errors.mean(),
        "poll_truth_distance": distance(polls["poll"][-1], truth, units),
        "cash_poll_truth_distance": distance(polls["cash_poll"][-1], truth, units),
        "pooled_distance": distance(polls["prices"][-1], polls["pooled"][-1], units),
        "absorption_time": np.median(delays) if len(delays) else None,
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


def news_of(times: Floats, absorption: Absorption) -> dict[str, Floats]:
    return {"time": times, "shift": absorption.shifts(), "absorption_time": absorption.delays}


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


def _by_group(key: str, amounts: Floats, groups: dict[str, slice]) -> dict[str, float]:
    return {f"{key}.{name}": amounts[span].sum() for name, span in groups.items()}


def _known(facts: dict[str, Any]) -> dict[str, float | None]:
    return {key: None if x is None or x != x else float(x) for key, x in facts.items()}
