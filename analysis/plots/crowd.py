"""Plots of the traders, and of many markets at once."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.ticker import MaxNLocator, PercentFormatter

from ..formatting import market_name
from ..results.choosing import cell_name
from ..results.result import Result
from ..results.study import Study
from .reading import OVER_TIME
from .style import (
    BLUE,
    COLOURS,
    GREY,
    INK,
    MARKERS,
    PALE,
    RED,
    bars,
    colour_bar,
    given,
    legend,
    plot,
    say,
    short,
)

MOST_BARS, MOST_NODES = 14, 400


@plot
def groups(result: Result, ax: Axes | None = None) -> Axes:
    """What each group of traders could expect to make, and the maker; without a world, what they made."""
    ax, table = given(ax), result.groups().drop_nulls("profit")
    key = "expected_profit" if table["expected_profit"].count() else "profit"
    title = "Profit by group" if key == "profit" else "Expected profit by group"
    ax.set_title(f"{title}, the largest" if len(table) > MOST_BARS else title)
    if table.is_empty():
        return say(ax, "Profits need an outcome.")
    table = table.top_k(MOST_BARS, by=pl.col(key).abs()).sort(key, descending=True)
    rows = [
        (name, profit, BLUE if profit >= 0 else RED) for name, profit in table["group", key].rows()
    ]
    if result.has_maker:
        rows.append(("the maker", result.markets[key].sum(), GREY))
    return bars(ax, *zip(*rows, strict=True))


@plot
def markets(result: Result, ax: Axes | None = None) -> Axes:
    """The maker's profit in each market; in the worst outcome, if none is resolved."""
    ax, resolved = given(ax), result.markets.drop_nulls("profit")
    if expects := "expected_profit" in resolved:
        resolved = resolved.with_columns(profit="expected_profit")
    table = (
        resolved
        if len(resolved)
        else result.markets.with_columns(profit=-pl.col("worst_case_loss"))
    )
    title = f"The maker's {'expected profit' if expects else 'profit'} by market"
    ax.set_title(f"{title}, at worst" if resolved.is_empty() else title)
    table = table.sort("profit", descending=True)
    if len(table) <= MOST_BARS:
        names = [market_name(market) for market in table.iter_rows(named=True)]
        return bars(
            ax, names, table["profit"].to_list(), [BLUE if p >= 0 else RED for p in table["profit"]]
        )
    at = np.unique(np.linspace(0, len(table) - 1, 1000).round().astype(int))
    profits, edges = table["profit"].to_numpy()[at], [*at, len(table)]
    ax.stairs(profits.clip(min=0), edges, fill=True, color=BLUE)
    ax.stairs(profits.clip(max=0), edges, fill=True, color=RED)
    ax.set(xlabel="markets, from best to worst", ylabel="cash", xmargin=0.01)
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    return ax


@plot
def wealth(result: Result, ax: Axes | None = None) -> Axes:
    """Each group's wealth round by round; or, for one market, how evenly cash is spread."""
    ax = given(ax)
    if "wealth" not in result.tables or not result.traders["opening_cash"].sum():
        ax.set_title("Wealth")
        return say(ax, "Wealth needs traders with cash, and an outcome.")
    if result.table("wealth")["market"].n_unique() == 1:
        return _lorenz(result, ax)
    ax.set_title("Wealth by group")
    entries, table = [], result.table("wealth")
    richest = table.filter(market=len(result.markets) - 1).top_k(len(COLOURS), by="wealth")["group"]
    opening = result.groups().filter(pl.col("group").is_in(richest.implode()))
    for (group, cash), colour in zip(
        opening["group", "opening_cash"].rows(), COLOURS, strict=False
    ):
        entries.append(
            (ax.plot([cash, *table.filter(group=group)["wealth"]], color=colour)[0], group)
        )
    ax.set(xlabel="rounds", ylabel="cash", ylim=(0, None), xmargin=0.01)
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    legend(ax, entries, 26)
    return ax


def _lorenz(result: Result, ax: Axes) -> Axes:
    ax.set_title("How wealth is spread")
    entries = [(ax.plot([0, 1], color=PALE, lw=1)[0], "equal")]
    for key, name, style in (
        ("opening_cash", "at the open", "--"),
        ("cash", "after settling", "-"),
    ):
        held = np.concatenate([[0], np.sort(result.traders[key].to_numpy()).cumsum()])
        shares = np.linspace(0, 1, min(len(held), 500))
        curve = np.interp(shares * (len(held) - 1), np.arange(len(held)), held / (held[-1] or 1))
        entries.append(
            (ax.plot(shares, curve, style, color=BLUE if style == "-" else INK)[0], name)
        )
    ax.set(xlabel="traders, from the poorest", ylabel="share of all cash", xmargin=0.01)
    for axis in (ax.xaxis, ax.yaxis):
        axis.set_major_formatter(PercentFormatter(1))
    legend(ax, entries)
    return ax


@plot
def accuracy(result: Result, ax: Axes | None = None) -> Axes:
    """How far the price, and a poll of the traders, stood from the truth. Markets are averaged."""
    ax = given(ax)
    ax.set_title("Error against the true chances")
    if "polls" not in result.tables:
        return say(ax, "The truth needs a world.")
    table, entries = result.accuracy(), []
    table = _by_age(table) if result.is_programme else table
    table = table.group_by("time").mean().sort("time")
    marker = "o" if table["truth_distance"].count() < 8 else ""
    for prefix, name, style, colour in (
        ("", "the price", "-", BLUE),
        ("poll_", "a poll", "--", RED),
        ("cash_poll_", "a poll weighted by cash", ":", INK),
    ):
        errors = table.get_column(f"{prefix}truth_distance", default=pl.Series())
        if errors.count():
            line = ax.plot(table["time"], 100 * errors, style, color=colour, marker=marker)[0]
            entries.append((line, name))
    ax.set(xlabel="time", ylabel="points", ylim=(0, None), xmargin=0.01)
    ax.set_gid(OVER_TIME)
    if result.is_programme:
        ax.set_xlabel("share of each market's life gone")
        ax.xaxis.set_major_formatter(PercentFormatter(1))
    legend(ax, entries, 24)
    return ax


def _by_age(polls: pl.DataFrame) -> pl.DataFrame:
    """Each market's latest poll at the same shares of its life, as few as any market has."""
    step, steps = pl.int_range(pl.len()).over("market"), pl.len().over("market") - 1
    aged = polls.with_columns(time=pl.when(steps > 0).then(step / steps).otherwise(1.0))
    ages = aged.filter(steps == steps.min())["time"].unique()
    grid = aged.select("market").unique().join(ages.to_frame(), how="cross").sort("time")
    return grid.join_asof(aged.sort("time"), on="time", by="market", check_sortedness=False)


@plot
def calibration(
    subject: Any, ax: Axes | None = None, *, bins: int = 5, cell: int | Sequence[int] | None = None
) -> Axes:
    """How often outcomes happened, by their final price: in a result, or in a study's first cells."""
    ax, tables = given(ax), {}
    ax.set_title("Calibration of the final prices")
    if isinstance(subject, Study):
        cells = range(len(subject.cells)) if cell is None else np.atleast_1d(cell).tolist()
        for k in cells[: len(COLOURS)]:
            tables[cell_name(subject, k)] = subject.calibration(bins, k)
    else:
        tables["with a 95% interval"] = subject.calibration(bins)
    if all(table.is_empty() for table in tables.values()):
        return say(ax, "No market is resolved.")
    entries = []
    for (name, table), colour, marker in zip(tables.items(), COLOURS, MARKERS, strict=False):
        ends = table["low"], table["high"]
        ax.vlines(table["price"], *ends, color=colour, lw=1, alpha=0.6, label=name)
        # Each is hollow and larger than the last, as makers with the same prices coincide.
        style = {"ms": 5 + 2.5 * len(entries), "mfc": "none" if entries else colour}
        line = ax.plot(table["price"], table["happened"], marker, color=colour, **style)
        entries.append((line[0], name))
    entries.append((ax.plot([0, 1], color=GREY, ls="--", lw=1)[0], "perfect"))
    ax.set(xlabel="final price", ylabel="happened", xmargin=0.02, ymargin=0.05)
    for axis in (ax.xaxis, ax.yaxis):
        axis.set_major_formatter(PercentFormatter(1))
    legend(ax, entries, 26)
    return ax


@plot
def network(result: Result, ax: Axes | None = None, *, outcome: int = 0) -> Axes:
    """Who listens to whom, coloured by final belief. Of a large network, the part around its hub."""
    import networkx as nx

    ax = given(ax)
    ax.set_title("The network")
    if "edges" not in result.tables or not len(edges := result.table("edges")):
        return say(ax, "No trader listens to another.")
    if result.is_programme:
        return say(ax, "With several markets, a trader has no one belief to show.")
    nodes = _neighbourhood(edges)
    inside = edges.filter(pl.all_horizontal(pl.col("listener", "speaker").is_in(nodes)))
    graph = nx.Graph()
    graph.add_nodes_from(nodes)
    graph.add_edges_from(inside.gather_every(len(inside) // 6000 + 1)["listener", "speaker"].rows())
    places = nx.spring_layout(graph, seed=1)
    links = [(places[a], places[b]) for a, b in graph.edges]
    ax.add_collection(
        LineCollection(links, colors=PALE, linewidths=0.4, rasterized=len(links) > 1500)
    )
    x, y = np.array([places[node] for node in nodes]).T
    beliefs = result.traders["belief"].gather(nodes).arr.get(outcome)
    size = min(60, 4000 / len(nodes))
    # Too narrow a scale would paint agreement as a quarrel.
    low, high = beliefs.to_numpy().min() - 0.05, beliefs.to_numpy().max() + 0.05
    scale = {"cmap": "viridis", "vmin": max(low, 0), "vmax": min(high, 1)}
    dots = ax.scatter(x, y, size, beliefs, linewidths=0, zorder=2, **scale)
    bar = colour_bar(ax, dots, f"belief in {short(result.outcomes[outcome])}")
    bar.ax.yaxis.set_major_formatter(PercentFormatter(1))
    if len(nodes) == MOST_NODES:
        ax.set_title(f"The network: {MOST_NODES} traders around its hub")
    ax.set_axis_off()
    return ax


def _neighbourhood(edges: pl.DataFrame) -> list[int]:
    everyone = pl.concat([edges["listener"], edges["speaker"]]).unique().sort()
    if len(everyone) < MOST_NODES:
        return everyone.to_list()
    nodes, known = dict.fromkeys(edges["speaker"].mode().sort().head(1)), 0
    while known < len(nodes) < MOST_NODES:
        near, known = (
            edges.filter(pl.any_horizontal(pl.col("listener", "speaker").is_in([*nodes]))),
            len(nodes),
        )
        nodes |= dict.fromkeys([*near["listener"].head(10**4), *near["speaker"].head(10**4)])
    return [*nodes | dict.fromkeys(everyone.head(MOST_NODES))][:MOST_NODES]
