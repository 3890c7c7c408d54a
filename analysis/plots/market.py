"""Plots of one market over time."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

from ..result import Result
from .style import BLUE, COLOURS, FAINT, GREY, INK, RED, given, legend, plot


def line(ax: Axes, result: Result, market: int, values: Any, opening: float, **style: Any) -> Any:
    """A figure that changes at each trade, from the open to the close."""
    times = result.timeline(market)["time"].to_numpy()
    close = max(result.info.get("scenario", {}).get("horizon", 0), times[-1] if len(times) else 0)
    values = np.concatenate([[opening], values])
    ax.set_xlabel(result.info.get("time_unit", "time"))
    ax.margins(x=0.01)
    style = {"linewidth": 1.4 if len(times) < 1000 else 0.9} | style
    return ax.step([0, *times, close or 1], [*values, values[-1]], where="post", **style)[0]


@plot
def prices(result: Result, ax: Axes | None = None, *, market: int = 0) -> Axes:
    """The quote over time."""
    ax, names, terms = given(ax), result.outcomes, result.terms(market)
    path = result.timeline(market)["prices"].to_numpy()
    shown = [0] if len(names) == 2 else result.main_outcomes(market)
    entries = []
    for outcome, colour in zip(shown, COLOURS, strict=False):
        drawn = line(ax, result, market, path[:, outcome], terms.prior[outcome], color=colour)
        entries.append((drawn, names[outcome] + " (won)" * (outcome == terms.outcome)))
    title = (
        "Prices"
        if len(shown) == len(names)
        else f"Prices of {len(shown)} of {len(names):,} outcomes"
    )
    ax.set_title("Price" if len(names) == 2 else title)
    ax.set_ylim(*((-0.02, 1.02) if len(names) == 2 else (0, None)))
    ax.yaxis.set_major_formatter(PercentFormatter(1))
    legend(ax, entries)
    return ax


@plot
def profit(result: Result, ax: Axes | None = None, *, market: int = 0) -> Axes:
    """The maker's profit over time: in the worst outcome, in the real one, and at its bound."""
    ax, terms, timeline = given(ax), result.terms(market), result.timeline(market)
    ax.set_title("The maker's profit")
    worst = -timeline["worst_case_loss"].to_numpy()
    entries = [
        (line(ax, result, market, worst, 0, color=RED, linewidth=2.4, alpha=0.55), "worst outcome")
    ]
    if terms.outcome is not None:
        real = line(ax, result, market, timeline["profit"].to_numpy(), 0, color=BLUE)
        entries.insert(0, (real, "real outcome"))
    if terms.loss_bound is not None:
        entries.append((ax.axhline(-terms.loss_bound, color=INK, ls="--", lw=1), "loss bound"))
    ax.axhline(0, color=GREY, linewidth=0.7, zorder=1)
    ax.set_ylabel("cash")
    legend(ax, entries)
    return ax


@plot
def weights(result: Result, ax: Axes | None = None, *, market: int = 0) -> Axes:
    """A hedged maker's weights on its members. Needs `record_weights = true`."""
    ax, table = given(ax), result.table("weights").filter(market=market)
    ax.set_title("The hedged maker's weights")
    paths = table.pivot("member", index="trade", values="weight")
    trades, shares = paths["trade"].to_numpy(), paths.drop("trade")
    main = sorted(shares.columns, key=lambda member: -shares[member].to_numpy().mean())[:5]
    main = [member for member in shares.columns if member in main]
    layers = [shares[member].to_numpy() for member in main]
    if len(main) < shares.width:
        layers, main = [*layers, 1 - sum(layers)], [*main, "the others"]
    areas = ax.stackplot(trades, layers, colors=[*COLOURS[:5], FAINT], linewidth=0)
    ax.set(xlabel="trades", ylim=(0, 1), xmargin=0)
    ax.yaxis.set_major_formatter(PercentFormatter(1))
    labels = [member.replace("optimism=", "γ=").replace("share=", "β=") for member in main]
    legend(ax, list(zip(areas, labels, strict=True)), longest=26)
    return ax
