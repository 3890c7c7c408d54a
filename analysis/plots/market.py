"""Plots of one market over time."""

from typing import Any

import numpy as np
import polars as pl
from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter, num2date
from matplotlib.ticker import PercentFormatter

from ...market import InputError
from ..figures.accuracy import certain
from ..figures.numeric import buckets_of
from ..formatting import market_name, outcome_name
from ..results.result import Result
from .reading import OVER_DATES, OVER_TIME
from .style import (
    BLUE,
    COLOURS,
    FAINT,
    GREY,
    INK,
    PALE,
    RED,
    given,
    legend,
    log_if_wide,
    plot,
    say,
    short,
)

_FAN_STEPS = 100
_TIME_LABELS = {"days": "days since the first trade", "trade": "trades"}


def _names(result: Result, market: int | str) -> list[str]:
    return [outcome_name(name) for name in result.names(market)]


def _clock(ax: Axes, result: Result, market: int | str) -> list[float]:
    """The open, the time of each row of the timeline, and the close."""
    times, unit = result.timeline(market)["time"].to_list(), result.info.get("time_unit", "time")
    start = times[0] if times and unit == "time" and "log" in result.info else 0
    close = result.info.get("scenario", {}).get("horizon") or (times[-1] if times else 0)
    if "closes" in result.markets:
        start, close = result.markets["opens", "closes"].row(result.position(market))
    title, origin = _TIME_LABELS.get(unit, unit), result.opening_day(market)
    ax.set_gid(OVER_TIME if origin is None else OVER_DATES)
    if origin is not None:
        locator = AutoDateLocator(minticks=3, maxticks=7)
        labels = ConciseDateFormatter(locator, show_offset=False)
        ax.xaxis.set(major_locator=locator, major_formatter=labels)
        title = f"UTC, from {num2date(origin + start):%d %b %Y}"
    if len(result.markets) > 1:
        name = market_name(result.markets.row(result.position(market), named=True))
        title += f", in {short(name, 32)}"
    ax.set_xlabel(title)
    ax.margins(x=0.01)
    return [time + (origin or 0) for time in (start, *times, close if close > start else start + 1)]


def _line(ax: Axes, clock: list[float], values: Any, opening: float, **style: Any) -> Any:
    """A figure that changes at each trade."""
    values = np.concatenate([[opening], values])
    style = {"linewidth": 1.4 if len(clock) < 1000 else 0.9} | style
    return ax.step(clock, [*values, values[-1]], where="post", **style)[0]


def _quotes(
    result: Result, market: int | str, clock: list[float]
) -> tuple[list[float], np.ndarray]:
    """The clock and the prices of the timeline, with the maker's own moves put in their places."""
    quotes = result.timeline(market)["prices"].to_numpy()
    return _with_requotes(result.only(market), clock, quotes, "prices")


def _with_requotes(
    one: Result, clock: list[float], values: np.ndarray, column: str
) -> tuple[list[float], np.ndarray]:
    if "requotes" not in one.tables:
        return clock, values
    moves = one.table("requotes")
    times = np.array(clock[1:-1])
    # Within an instant, the count of trades tells which came first.
    first, last = (times.searchsorted(moves["time"], side) for side in ("left", "right"))
    places = moves["trade"].to_numpy().clip(first, last)
    times = np.insert(times, places, moves["time"])
    return [clock[0], *times, clock[-1]], np.insert(values, places, moves[column].to_numpy(), 0)


@plot
def prices(
    result: Result, ax: Axes | None = None, *, market: int | str = 0, until: float | None = None
) -> Axes:
    """The quote over time, against the true chances or the logged price, with news marked."""
    ax, terms, timeline = given(ax), result.terms(market), result.timeline(market)
    clock, (title, shown) = _clock(ax, result, market), _priced(result, market)
    polls = result.only(market).table("polls") if "polls" in result.tables else None
    entries, (clock, quotes) = [], _quotes(result, market, clock)
    for (name, pays), colour in zip(shown, COLOURS, strict=False):
        opening, tone = float(terms.prior @ pays), INK if len(shown) == 1 else colour
        entries.append((_line(ax, clock, quotes @ pays, opening, color=colour), name))
        if polls is not None:
            ax.plot(
                polls["time"],
                polls["truth"].to_numpy() @ pays,
                color=tone,
                ls="--",
                lw=1,
                label=f"{name}, true",
            )
        elif "logged" in timeline:
            logged = timeline["logged"].to_numpy() @ pays
            _line(
                ax,
                clock,
                logged,
                opening,
                color=tone,
                ls="--",
                linewidth=0.8,
                label=f"{name}, logged",
            )
    if polls is not None or "logged" in timeline:
        dashes = ax.plot([], [], color=INK, ls="--", lw=1)[0]
        entries.append(
            (
                dashes,
                "logged price"
                if polls is None
                else "true value"
                if result.only(market).only_traded
                else "true chance",
            )
        )
    if polls is not None and "underlying" in polls and _moves(polls) and len(shown) == 1:
        moment = polls["underlying"].to_numpy() @ shown[0][1]
        entries.append(
            (ax.plot(polls["time"], moment, color=GREY, ls=":", lw=1)[0], "if it closed now")
        )
    entries += _news(ax, result, market)
    ax.set_title(title)
    if until is not None:
        ax.set_xlim(clock[0], until + (result.opening_day(market) or 0))
    if not result.only(market).only_traded:
        ax.set_ylim(*((-0.02, 1.02) if len(shown) == 1 else (0, None)))
        ax.yaxis.set_major_formatter(PercentFormatter(1))
    legend(ax, entries)
    return ax


def _priced(result: Result, market: int | str) -> tuple[str, list[tuple[str, np.ndarray]]]:
    """A title, and for each line its label and what its security or outcome pays."""
    if securities := result.only(market).only_traded:
        lines = list(zip(securities.names[: len(COLOURS)], securities.payoffs.T, strict=False))
        return "Price" if len(lines) == 1 else "The securities' prices", lines
    names, won = _names(result, market), result.terms(market).resolution.outcome
    shown = [0] if len(names) == 2 else result.main_outcomes(market)
    labels = [f"{short(names[k], 16)} (won)" if k == won else short(names[k], 16) for k in shown]
    lines = list(zip(labels, certain(shown, len(names)), strict=True))
    some = f" of {len(shown)} of {len(names):,} outcomes" if len(shown) < len(names) else ""
    return "Price" if len(names) == 2 else f"Prices{some}", lines


def _moves(polls: Any) -> bool:
    """Whether the truth of the moment changes, and so differs from the chances at the close."""
    return bool(np.ptp(polls["underlying"].to_numpy(), axis=0).any())


def _news(ax: Axes, result: Result, market: int | str) -> list[tuple[Any, str]]:
    if "news" not in result.tables or not len(news := result.only(market).table("news")):
        return []
    times = news.top_k(200, by="shift")["time"]
    marks = {"marker": "^", "ms": 4, "ls": "", "color": GREY, "clip_on": False}
    drawn = ax.plot(times, [0] * len(times), transform=ax.get_xaxis_transform(), **marks)[0]
    if len(times) <= 30:
        for time in times:
            ax.axvline(time, color=FAINT, lw=0.7, zorder=0)
    return [(drawn, "news" if len(times) == len(news) else "biggest news")]


def _averaged(clock: list[float], quotes: np.ndarray) -> tuple[list[float], np.ndarray]:
    """The mean over time of the quotes in each of `_FAN_STEPS` windows. A quote stands until the next."""
    edges = np.linspace(clock[0], clock[-1], _FAN_STEPS + 1)
    areas = np.vstack([0 * quotes[0], (quotes * np.diff(clock)[:, None]).cumsum(axis=0)])
    at_edges = np.column_stack([np.interp(edges, clock, area) for area in areas.T])
    return edges.tolist(), np.diff(at_edges, axis=0) / np.diff(edges)[:, None]


@plot
def fan(result: Result, ax: Axes | None = None, *, market: int | str = 0) -> Axes:
    """For a range: the median and its 50% and 80% bands over time, against the truth."""
    if not (buckets := buckets_of(result.only(market).info)):
        raise InputError("a fan chart needs a run whose market has a range")
    ax, terms, edges = given(ax), result.terms(market), buckets.edges
    clock, quotes = _quotes(result, market, _clock(ax, result, market))
    quotes, title = np.vstack([terms.prior, quotes]), "The forecast"
    if len(quotes) > 10 * _FAN_STEPS:  # The line would hide the bands.
        clock, quotes = _averaged(clock, quotes)
        title += f", averaged over each {1 / _FAN_STEPS:.0%} of the time"
    quotes = np.vstack([quotes, quotes[-1]])  # The last one stands until the close.
    median = ax.step(clock, buckets.quantile(quotes, 0.5), where="post", color=BLUE, lw=1)[0]
    entries: list[tuple[Any, str]] = [(median, "forecast")]
    for tail, name, colour in ((0.25, "50% band", "#9CC8E1"), (0.1, "80% band", "#D6E8F3")):
        low, high = (buckets.quantile(quotes, level) for level in (tail, 1 - tail))
        style = {"color": colour, "lw": 0, "zorder": 1 + tail}
        entries.append((ax.fill_between(clock, low, high, step="post", **style), name))
    if "polls" in result.tables:
        polls = result.only(market).table("polls")
        times, truth = polls["time"], polls["truth"].to_numpy()
        middle = ax.plot(times, buckets.quantile(truth, 0.5), color=INK, ls="--", lw=1)
        ends = np.column_stack([buckets.quantile(truth, level) for level in (0.1, 0.9)])
        outer = ax.plot(times, ends, color=GREY, ls=":", lw=1)
        entries += [(middle[0], "true median"), (outer[0], "true 80% band")]
    if (won := terms.resolution.outcome) is not None:
        style = {"color": RED, "lw": 4, "solid_capstyle": "butt", "clip_on": False}
        entries.append(
            (ax.plot([clock[-1]] * 2, edges[won : won + 2], **style)[0], "what happened")
        )
    entries += _news(ax, result, market)
    ticks = edges[:: -(-(len(edges) - 1) // 10)]
    ax.set_yticks(ticks, [buckets.text(tick) for tick in ticks])
    ax.set(ylim=(edges[0], edges[-1]), title=title)
    legend(ax, entries)
    return ax


@plot
def profit(result: Result, ax: Axes | None = None, *, market: int | str = 0) -> Axes:
    """The maker's profit over time: in the worst outcome, in the real one, and at its bound."""
    ax, terms, timeline = given(ax), result.terms(market), result.timeline(market)
    clock, worst = _clock(ax, result, market), -timeline["worst_case_loss"]
    ax.set_title("The maker's profit")
    if result.has_book and not result.only(market).has_maker:
        return say(ax, "There was no maker.")
    entries = [(_line(ax, clock, worst, 0, color=RED, linewidth=2.4, alpha=0.55), "worst outcome")]
    if terms.resolution.settled and not terms.resolution.void:
        entries.insert(0, (_line(ax, clock, timeline["profit"], 0, color=BLUE), "real outcome"))
    if terms.loss_bound is not None:
        entries.append((ax.axhline(-terms.loss_bound, color=INK, ls="--", lw=1), "loss bound"))
    ax.axhline(0, color=GREY, linewidth=0.7, zorder=1)
    ax.set_ylabel("cash")
    legend(ax, entries)
    return ax


@plot
def depth(result: Result, ax: Axes | None = None, *, market: int | str = 0) -> Axes:
    """The maker's depth over time, as trades or the clock changed it."""
    ax, timeline, opening = given(ax), result.timeline(market), result.terms(market).liquidity
    clock = _clock(ax, result, market)
    if "depth" in timeline:
        depths = timeline["depth"].to_numpy()
    else:  # Only the maker's own moves change it.
        clock, depths = [clock[0], clock[-1]], np.empty(0)
    clock, depths = _with_requotes(result.only(market), clock, depths, "liquidity")
    _line(ax, clock, depths, opening, color=BLUE)
    ax.set(title="The maker's depth", ylabel="liquidity")
    log_if_wide(ax, "y", pl.Series(np.append(depths, opening)))
    if ax.get_yscale() == "linear":
        ax.set_ylim(0, 1.1 * depths.max(initial=opening))
    return ax


@plot
def leaders(result: Result, ax: Axes | None = None, *, market: int | str = 0) -> Axes:
    """Which outcome has sold most, and by how many shares."""
    ax, timeline, names = given(ax), result.timeline(market), _names(result, market)
    ax.set_title("The most sold outcome, and its lead")
    if not timeline["leader"].count():
        return say(ax, "No outcome ever led.")
    clock, leader = _clock(ax, result, market)[1:], timeline["leader"].fill_null(-1).to_numpy()
    ranked = timeline["leader"].drop_nulls().value_counts().sort("count", "leader", descending=True)
    main = sorted({*range(2)} if len(names) == 2 else ranked["leader"].head(5))
    layers = [(leader == k, names[k], colour) for k, colour in zip(main, COLOURS, strict=False)]
    layers.append((~np.isin(leader, [*main, -1]), "others", PALE))
    entries = []
    for leads, name, colour in layers:
        if leads.any():
            lead = np.where(leads, timeline["margin"].to_numpy(), 0.0)
            style = {"color": colour, "linewidth": 0, "rasterized": len(lead) > 2000}
            entries.append((ax.fill_between(clock, [*lead, lead[-1]], step="post", **style), name))
    ax.set(ylabel="shares", ylim=(0, None))
    legend(ax, entries)
    return ax


@plot
def deviation(result: Result, ax: Axes | None = None, *, market: int | str = 0) -> Axes:
    """How far orders lie from the last order, and from the mean order, summed over time."""
    ax, timeline = given(ax), result.timeline(market)
    ax.set_title("How predictable the orders were")
    if timeline.is_empty():
        return say(ax, "Nobody traded.")
    clock = _clock(ax, result, market)
    last = _line(ax, clock, timeline["deviation_l2"], 0, color=BLUE, linewidth=1.4)
    mean = _line(ax, clock, timeline["variation"], 0, color=RED, linewidth=1.4, ls="--")
    ax.set_ylabel("summed squared error")
    legend(ax, [(last, "deviation: from the last"), (mean, "variation: from the mean")], 26)
    return ax


@plot
def weights(result: Result, ax: Axes | None = None, *, market: int | str = 0) -> Axes:
    """A hedged maker's weights on its members. Needs `record_weights = true`."""
    ax, table = given(ax), result.only(market).table("weights")
    ax.set_title("The hedged maker's weights")
    paths = table.pivot("member", index="trade", values="weight")
    trades, shares = paths["trade"].to_numpy(), paths.drop("trade")
    main = sorted(shares.columns, key=lambda member: -shares[member].to_numpy().mean())[:5]
    main = [member for member in shares.columns if member in main]
    layers = [shares[member].to_numpy() for member in main]
    if len(main) < shares.width:
        layers, main = [*layers, 1 - sum(layers)], [*main, "the others"]
    areas = ax.stackplot(trades, layers, colors=[*COLOURS[:5], PALE], linewidth=0)
    ax.set(xlabel="trades", ylim=(0, 1), xmargin=0)
    ax.yaxis.set_major_formatter(PercentFormatter(1))
    labels = [member.replace("optimism=", "γ=").replace("share=", "β=") for member in main]
    legend(ax, list(zip(areas, labels, strict=True)), longest=26)
    return ax
