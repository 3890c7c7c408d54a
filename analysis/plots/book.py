"""Plots of an order book, and of who holds the shares."""

from typing import Any

import numpy as np
import polars as pl
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import LinearSegmentedColormap, PowerNorm
from matplotlib.patches import Patch
from matplotlib.ticker import PercentFormatter

from ...market import InputError
from ...market.parts import position
from ..formatting import outcome_name
from ..results import exchange
from ..results.result import Result
from .market import _clock, _line, _quotes
from .style import BLUE, COLOURS, GREY, INK, RED, colour_bar, given, legend, plot, say, short

_MOST_DOTS = 400
_MOST_STEPS = 2000


def _chosen(result: Result, market: int | str, outcome: int | str | None) -> tuple[int, str]:
    """Left out: the first of two, or else the one that happened or was likeliest at the close."""
    names = result.names(market)
    if outcome is None:
        outcome = 0 if len(names) == 2 else result.main_outcomes(market, 1)[0]
    place = position(outcome, names)
    return place, short(outcome_name(names[place]))


@plot
def book(
    result: Result,
    ax: Axes | None = None,
    *,
    market: int | str = 0,
    outcome: int | str | None = None,
) -> Axes:
    """The shares resting at each price over time, with the trades and the maker's quote."""
    if "levels" not in result.tables:
        raise InputError("a plot of the book needs a run that has a [book], and kept its tape")
    ax, one, (place, name) = given(ax), result.only(market), _chosen(result, market, outcome)
    clock = _clock(ax, result, market)
    ax.set_title(f"The book for {name}")
    entries = _resting(ax, one, place, clock[0]) + _fills(ax, one, place)
    if one.has_maker:
        times, quotes = _quotes(result, market, clock)
        line = _line(ax, times, quotes[:, place], one.terms().prior[place], color=INK, linewidth=1)
        entries.append((line, "maker's quote"))
    ax.set(ylim=(0, 1), xlim=(clock[0], clock[-1]))
    ax.yaxis.set_major_formatter(PercentFormatter(1))
    legend(ax, entries)
    return ax


def _resting(ax: Axes, one: Result, outcome: int, opens: float) -> list[tuple[Any, str]]:
    looks, levels = one.table("quotes"), one.table("levels").filter(outcome=outcome)
    if levels.is_empty():
        return []
    times, prices = np.append(opens, opens + looks["span"].cum_sum()), np.arange(-0.5, 101) / 100
    # One large order should not wash out the rest.
    scale, entries = PowerNorm(0.5, 0, np.quantile(levels["shares"], 0.98)), []
    for is_bid, colour, name in ((True, BLUE, "bids"), (False, RED, "asks")):
        side = levels.filter(is_bid=is_bid)
        grid, *_ = np.histogram2d(
            side["price"], side["time"], (prices, times), weights=side["shares"]
        )
        shades = LinearSegmentedColormap.from_list(name, ["white", colour])
        cells = np.ma.masked_equal(grid, 0)
        ax.pcolormesh(times, prices, cells, cmap=shades, norm=scale, rasterized=True, label=name)
        entries.append((Patch(color=colour), name))
    greys = LinearSegmentedColormap.from_list("shares", ["white", GREY])
    colour_bar(ax, ScalarMappable(scale, greys), "shares resting")
    return entries


def _fills(ax: Axes, one: Result, outcome: int) -> list[tuple[Any, str]]:
    """A dot at the mean price, before fees, of each fill that is a plain bet on the outcome."""
    step = one.markets["trades"][0] // _MOST_DOTS + 1
    tape = pl.concat(piece.gather_every(step) for piece in exchange.slices(one))
    bundles = tape["bundle"].to_numpy()
    others = np.delete(bundles, outcome, axis=1)
    sets, shares = others[:, 0], bundles[:, outcome] - others[:, 0]
    plain = (np.ptp(others, axis=1) < 1e-6 * abs(shares)) & (abs(shares) > 1e-6)
    if not plain.any():
        return []
    prices = ((tape["cost"] - tape["fee"]).to_numpy() - sets)[plain] / shares[plain]
    style = {
        "ls": "",
        "marker": "o",
        "ms": 2.6,
        "mfc": "white",
        "mec": INK,
        "mew": 0.6,
        "zorder": 3,
    }
    return [(ax.plot(tape["time"].to_numpy()[plain], prices, **style)[0], "trades")]


def _thinned(path: pl.DataFrame) -> pl.DataFrame:
    return pl.concat([path.gather_every(len(path) // _MOST_STEPS + 1), path.tail(1)])


@plot
def inventory(
    result: Result,
    ax: Axes | None = None,
    *,
    market: int | str = 0,
    outcome: int | str | None = None,
) -> Axes:
    """The net shares of an outcome that the maker and each group held, over time."""
    ax, (place, name) = given(ax), _chosen(result, market, outcome)
    ax.set_title(f"Who holds {name}")
    held = pl.concat(map(_thinned, exchange.inventory(result.only(market), place)))
    if held.is_empty():
        return say(ax, "No shares passed from one group to another.")
    clock, paths = _clock(ax, result, market), held.partition_by("party")
    sizes = [path["shares"].abs().to_numpy().max() for path in paths]
    largest, colours, entries = np.argsort(sizes)[-len(COLOURS) :], iter(COLOURS), []
    for k, path in enumerate(paths):
        party = path["party"][0]
        if party == "the maker" or k in largest:
            path = _thinned(path)
            colour = INK if party == "the maker" else next(colours)
            times = [clock[0], *path["time"], clock[-1]]
            entries.append((_line(ax, times, path["shares"], 0, color=colour), party))
    ax.axhline(0, color=GREY, linewidth=0.7, zorder=1)
    ax.set_ylabel("net shares")
    legend(ax, entries)
    return ax
