"""Statistics of each market's trading, by which a simulated crowd is set against a real one."""

from typing import NamedTuple

import numpy as np
import polars as pl

from ...market.native import Floats, Ints, Matrix

LEAST_PRICE = 1e-3
"""Logged prices are rounded, so log-odds beyond this say little."""


class Statistic(NamedTuple):
    label: str
    is_share: bool = False


SHOWN = {
    "trades": Statistic("Trades"),
    "traders": Statistic("Traders"),
    "shares": Statistic("Shares traded"),
    "worst_case_loss": Statistic("Worst-case loss"),
    "median_size": Statistic("Size of the median trade"),
    "large_size": Statistic("Size at the 90th percentile"),
    "early": Statistic("Trades in the first fifth of the time", True),
    "late": Statistic("Trades in the last fifth of the time", True),
    "top_trader": Statistic("Largest trader's part of the shares", True),
    "same_trader": Statistic("Pairs of trades by the same trader", True),
    "move": Statistic("Price move per trade", True),
    "late_move": Statistic("Net move after the middle trade", True),
    "reversals": Statistic("Trades that go against the last", True),
    "final_price": Statistic("Final price of the first outcome", True),
    "final_move": Statistic("Net move from open to close", True),
    "brier": Statistic("Brier score"),
}
"""Those that a report shows. The others tell kinds of trader apart."""
AMOUNTS = ("trades", "traders", "shares", "median_size", "large_size", "top_trader", "same_trader")
AMOUNTS += ("move", "late_move", "final_move")
"""Those that are compared by their ratio. So is any whose name starts with `scale_`."""


class _Markets:
    """Sums over rows that go market by market."""

    def __init__(self, market: Ints) -> None:
        self.firsts = np.flatnonzero(np.diff(market, prepend=-1))
        self.counts = np.diff(self.firsts, append=len(market))
        self.lasts = self.firsts + self.counts - 1
        self.place = np.arange(len(market)) - self.each(self.firsts)
        self.progress = self.place / self.each(self.counts)

    def each(self, values: np.ndarray) -> np.ndarray:
        return values.repeat(self.counts, axis=0)

    def sum(self, values: np.ndarray) -> np.ndarray:
        return np.add.reduceat(values, self.firsts, axis=0, dtype=float)

    def mean(self, values: np.ndarray, where: np.ndarray | None = None) -> Floats:
        if where is None:
            return self.sum(values) / self.counts
        return self.sum(values * where) / self.sum(where)

    def cosine(self, first: Matrix, second: Matrix, where: np.ndarray) -> Floats:
        """The correlation about zero of two vectors on each row."""
        lengths = self.mean(_dot(first, first), where) * self.mean(_dot(second, second), where)
        return self.mean(_dot(first, second), where) / np.sqrt(lengths)

    def row_at(self, progress: float) -> Ints:
        return self.firsts + ((self.counts - 1) * progress).astype(int)


def statistics_of(tape: pl.DataFrame, markets: pl.DataFrame) -> pl.DataFrame:
    """A row for each market that has trades, with NaN for what it cannot tell.

    `tape` has `market`, `time`, `bundle`, `prices` and perhaps `trader`, market by market.
    `markets` has `market`, `prior`, `outcome`, `shares`, `worst_case_loss` and `brier`.
    """
    market = tape["market"].to_numpy()
    by = _Markets(market)
    markets = markets.filter(pl.col("market").is_in(market[by.firsts].tolist()))
    bundles, prices, priors = map(matrix_of, (tape["bundle"], tape["prices"], markets["prior"]))
    levels = _centred(np.log(prices.clip(LEAST_PRICE))) - by.each(_centred(np.log(priors)))
    before = np.roll(levels, 1, axis=0)
    before[by.firsts] = 0
    flow, sizes = _centred(bundles), _sizes(bundles)
    with np.errstate(all="ignore"):
        columns = {"trades": by.counts} | _of_sizes(by, sizes)
        columns |= _of_times(by, tape["time"].to_numpy())
        columns |= _of_prices(by, prices, priors, markets["outcome"])
        columns |= _of_paths(by, flow, before, levels)
        if "trader" in tape:
            columns |= _of_traders(by, tape["trader"], flow, sizes, before, levels)
    table = pl.DataFrame({k: np.where(np.isfinite(v), v, np.nan) for k, v in columns.items()})
    known = pl.col("shares", "worst_case_loss", "brier").cast(pl.Float64).fill_null(np.nan)
    return markets.select("market", known).hstack(table)


def _of_sizes(by: _Markets, sizes: Floats) -> dict[str, Floats]:
    mean = by.mean(sizes)
    relative = np.nan_to_num(sizes / by.each(mean))
    ordered = sizes[np.argsort(by.each(by.firsts) + relative / (1 + relative))]
    logs = np.log(relative + 0.02)
    logs -= by.each(by.mean(logs))
    return {
        "median_size": ordered[by.row_at(0.5)],
        "large_size": ordered[by.row_at(0.9)],
        "scale_small_size": ordered[by.row_at(0.2)] / mean + 0.02,
        "scale_size_spread": np.sqrt(by.mean(relative**2)),
        "scale_first_sizes": by.mean(relative, by.progress < 0.05),
        "scale_early_sizes": by.mean(relative, (by.progress >= 0.05) & (by.progress < 0.25)),
        "scale_late_sizes": by.mean(relative, by.progress >= 0.6),
        "size_echo": by.cosine(logs[:, None], np.roll(logs, 1)[:, None], by.place > 0),
    }


def _of_times(by: _Markets, times: Floats) -> dict[str, Floats]:
    """Time runs from a market's first trade to its last, as a log shows no open or close."""
    shares = (times - by.each(times[by.firsts])) / by.each(times[by.lasts] - times[by.firsts])
    unknown = 0 * by.sum(shares)
    return {"early": by.mean(shares < 0.2) + unknown, "late": by.mean(shares > 0.8) + unknown}


def _of_prices(
    by: _Markets, prices: Matrix, priors: Matrix, outcomes: pl.Series
) -> dict[str, Floats]:
    before, final = np.roll(prices, 1, axis=0), prices[by.lasts]
    before[by.firsts] = priors
    happened = outcomes.cast(pl.Float64).to_numpy()[:, None]
    surprise = (np.arange(prices.shape[1]) == happened) - final + 0 * happened
    return {
        "move": by.mean(_distance(prices, before)),
        "late_move": _distance(final, prices[by.row_at(0.5)]),
        "final_price": final[:, 0],
        "final_move": _distance(final, priors),
        # Above 0 if prices fall short of what happens. It is scaled to be like a correlation.
        "timidity": 10 * _dot(surprise, final - priors),
    }


def _of_paths(by: _Markets, flow: Matrix, before: Matrix, levels: Matrix) -> dict[str, Floats]:
    """How fast log prices find their level, and how hard they are pulled back to it."""
    moves, later, second_half = levels - before, by.place > 0, by.progress >= 0.5
    energy, rows = by.mean(_dot(moves, moves)), np.arange(len(moves))
    settled = by.sum(levels * second_half[:, None]) / by.sum(second_half)[:, None]
    gaps, last = by.each(settled) - before, np.roll(flow, 1, axis=0)
    columns = {
        "reversals": by.mean(_dot(flow, last) < 0, later),
        "echo": by.cosine(flow, last, later),
        "early_pull": by.cosine(flow, gaps, by.progress < 0.2),
        "late_pull": by.cosine(flow, gaps, second_half),
        "sign_pull": by.mean(_dot(flow, gaps) > 0),
        "scale_late_gap": np.sqrt(by.mean(_dot(gaps, gaps), second_half)),
        "scale_far_end": _dot(levels[by.lasts], levels[by.lasts]),
        "outward": by.cosine(flow, before, second_half),
        "lean": settled[:, 0],
    }
    # A stake of cash buys more of a longshot, and a number of shares does not.
    far, sizes = np.tanh(_dot(before, before)), np.sqrt(_dot(flow, flow))
    is_inward = _dot(flow, before) < 0
    for name, weights in (("inward", far * is_inward), ("outward", far * ~is_inward)):
        columns[f"scale_{name}_trades"] = by.mean(weights)
        columns[f"scale_{name}_sizes"] = by.mean(weights * sizes)
    for lag in (4, 16):
        net = levels - levels[(rows - lag).clip(0)]
        spread = by.mean(_dot(net, net), (by.place >= lag) & (by.progress >= 0.2))
        columns[f"scale_variance_ratio_{lag}"] = np.sqrt(spread / energy / lag)
    for progress in (0.03, 0.1, 0.25, 0.5):
        reached = levels[by.row_at(progress)]
        columns[f"scale_reached_{progress}"] = np.sqrt(_dot(reached, reached))
    for start, end in ((0.1, 0.3), (0.3, 0.6)):  # A crowd short of cash is still on its way.
        reached = levels[by.row_at(start)]
        onward = _dot(levels[by.row_at(end)] - reached, reached)
        columns[f"onward_{start}"] = onward / np.sqrt(_dot(reached, reached) + 1e-12)
    return columns


def _of_traders(
    by: _Markets, ids: pl.Series, flow: Matrix, sizes: Floats, before: Matrix, levels: Matrix
) -> dict[str, Floats]:
    """How a trader's order follows from their last one, their holding, and the price since.

    One with little cash for the depth unwinds what they hold; one who aims at a price does not.
    """
    ids = ids if ids.dtype.is_integer() else ids.rank("dense")
    # A trade with no id is taken for that of someone who came once.
    number = np.where(ids.is_null(), -1 - np.arange(len(ids)), ids.fill_null(0).to_numpy())
    order = np.lexsort((number, by.each(by.firsts)))
    number, flow, sizes, before, levels = (x[order] for x in (number, flow, sizes, before, levels))
    again = (np.diff(number, prepend=number[0]) == 0) & (by.place > 0)
    own = _Markets(np.cumsum(~again))
    held = flow.cumsum(axis=0) - flow
    held -= own.each(held[own.firsts])
    last, since = np.roll(flow, 1, axis=0), before - np.roll(levels, 1, axis=0)
    visits, traded, total = own.each(own.counts), own.each(own.sum(sizes)), by.sum(sizes)
    relative = np.nan_to_num(sizes / by.each(total / by.counts))
    logs, busy = np.log(relative + 0.02), np.log(visits)
    logs, busy = ((x - by.each(by.mean(x)))[:, None] for x in (logs, busy))
    typical = np.maximum(traded / visits, 1e-300)[:, None]
    net = _sizes(held + flow)
    return {
        "traders": by.sum(~again),
        "top_trader": np.maximum.reduceat(traded, by.firsts) / total,
        "same_trader": by.mean(visits - 1) / (by.counts - 1),
        "scale_first_visits": by.mean(relative, ~again),
        "scale_net_holdings": by.sum(net * (own.place == visits - 1)) / total,
        "own_echo": by.cosine(flow, last, again),
        "own_even_echo": by.cosine(flow / typical, last / typical, again),
        "own_reversals": by.mean(_dot(flow, last) < 0, again),
        "unwinding": by.cosine(flow, held, again),
        "even_unwinding": by.cosine(flow / typical, held / typical, again),
        "pushing_back": by.cosine(flow, since, again),
        "sign_pushing_back": by.mean(_dot(flow, since) < 0, again),
        "own_size_echo": by.cosine(logs, np.roll(logs, 1, axis=0), again),
        "busy_and_large": by.mean((logs * busy)[:, 0]),
    }


def matrix_of(vectors: pl.Series) -> Matrix:
    if isinstance(vectors.dtype, pl.List):
        vectors = vectors.list.to_array(len(vectors[0]))
    return vectors.to_numpy()


def _dot(first: Matrix, second: Matrix) -> Floats:
    return np.einsum("ij,ij->i", first, second)


def _centred(rows: Matrix) -> Matrix:
    return rows - (np.einsum("ij->i", rows) / rows.shape[1])[:, None]


def _sizes(bundles: Matrix) -> Floats:
    return np.ptp(np.ascontiguousarray(bundles.T), axis=0)


def _distance(first: Matrix, second: Matrix) -> Floats:
    return np.einsum("ij->i", abs(first - second)) / 2
