"""The checks that every maker must pass. Run them on your own with `check_maker`."""

from collections.abc import Sequence

import numpy as np

from ..desk import Desk
from .maker import Maker


class ContractError(AssertionError):
    """A maker broke a rule that traders and the ledger rely on."""


def check_maker(
    maker: Maker, prior: Sequence[float] | None = None, seed: int = 0, tolerance: float = 1e-6
) -> None:
    """Raise `ContractError`, naming the rule, unless `maker` keeps all of these on random flows:

    - it opens at the prior, and its prices are probabilities that add up to 1;
    - asking for a price changes nothing, and a complete set costs exactly 1;
    - a share of a likely outcome is never free, and before any fee the cost is convex in the bundle;
    - the bundle to a target reaches it;
    - its fee is never negative, and a complete set carries none;
    - its loss stays within `loss_bound`, for trades over twelve orders of magnitude;
    - costs and prices stay finite at a million times its liquidity, either way.

    Left out, `prior` has three outcomes. `tolerance` is the error allowed in prices, and in cash
    per unit of liquidity.

    >>> check_maker(Maker.from_dict("lmsr"))
    """
    if not isinstance(maker, Maker):
        raise TypeError(f"check_maker takes a maker, such as Lmsr(), not {maker!r}")
    if prior is not None:
        return _check(maker, prior, seed, tolerance)
    try:
        return _check(maker, (0.5, 0.3, 0.2), seed, tolerance)
    except Exception as error:
        _check(maker, (0.6, 0.4), seed, tolerance)
        raise ContractError(
            f"it passes with two outcomes, but not with three ({type(error).__name__}: {error}). "
            "If it is for two only, call check_maker(maker, prior=(0.6, 0.4))"
        ) from error


def _check(maker: Maker, prior: Sequence[float], seed: int, tolerance: float) -> None:
    random, outcomes = np.random.default_rng(seed), len(prior)
    depth = maker.nominal_liquidity(np.array(prior))
    desk = maker.model_copy(update={"fee": 0.0}).open(prior=prior)
    _require(np.allclose(desk.quote, prior, rtol=0, atol=tolerance), "it must open at the prior")
    if maker.fee:
        _check_fee(maker.open(prior=prior), desk, tolerance * depth)
    for _ in range(8):
        first, second = random.normal(0, 0.2 * min(depth, desk.liquidity), (2, outcomes))
        _check_costs(desk, first, second, maker.convex, tolerance * depth)
        target = (desk.quote + random.dirichlet([3] * outcomes)) / 2
        reached = desk.fill(desk.bundle_to(target))
        _require(np.abs(reached - target).max() < tolerance, f"it aimed at {target}, not {reached}")
        desk.trade(first)
    sizes = depth * 10 ** random.uniform(-6, 6, (40, 1))
    jumps = 1e6 * depth * np.array([1, -1, -1, 1, 1])[:, None] * np.eye(outcomes)[0]
    pump = depth * np.tile([[1], [-1]], (20, 1)) * np.eye(outcomes)[-1]
    for flow in (sizes * random.normal(size=(40, outcomes)), jumps, pump):
        _check_flow(maker.open(prior=prior), flow, tolerance * depth)


def _check_fee(charging: Desk, free: Desk, slack: float) -> None:
    outcomes = len(free.quote)
    for sets in (3.0, -3.0):
        cost = charging.price(np.full(outcomes, sets))
        _require(abs(cost - sets) < slack, "a complete set must cost 1")
    for shares in (0.1 * free.liquidity, -0.1 * free.liquidity):
        bundle = shares * (np.arange(outcomes) == 0)
        cost = charging.price(bundle)
        _require(charging.price(bundle) == cost, "asking for a price must change nothing")
        _require(not cost < free.price(bundle) - slack, "a fee must not be negative")


def _check_costs(
    desk: Desk, first: np.ndarray, second: np.ndarray, convex: bool, slack: float
) -> None:
    quote, cost = desk.quote, desk.price(first)
    middle, other = desk.price((first + second) / 2), desk.price(second)
    unchanged = desk.price(first) == cost and (desk.quote == quote).all()
    _require(unchanged, "asking for a price must change nothing")
    _require(abs(desk.price(first + 3) - cost - 3) < slack, "a complete set must cost 1")
    _require(not convex or middle <= (cost + other) / 2 + slack, "the cost must be convex")
    dust = 1e-12 * (np.arange(len(quote)) == quote.argmax())
    _require(desk.price(dust) >= 0.999e-12 * quote.max(), "dust must cost at least its price")


def _check_flow(desk: Desk, flow: np.ndarray, slack: float) -> None:
    costs, _, prices = desk.replay(flow)
    _require(np.isfinite(costs).all() and np.isfinite(prices).all(), "all must stay finite")
    coherent = prices.min() >= 0 and np.abs(prices.sum(axis=1) - 1).max() < 1e-9
    _require(coherent, "prices must be probabilities that add up to 1")
    if desk.loss_bound is not None:
        losses = flow.cumsum(axis=0).max(axis=1) - costs.cumsum()
        rounding = 1e-12 * np.abs(flow).sum(axis=1).cumsum()
        within = (losses <= desk.loss_bound + slack + rounding).all()
        _require(within, f"it lost {losses.max():g}, past its bound of {desk.loss_bound:g}")


def _require(holds: bool | np.bool_, rule: str) -> None:
    if not holds:
        raise ContractError(rule)
