"""Plots of a fit: the real markets against the simulated."""

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

from ...market.parts import position
from ..figures.bands import LEVEL
from ..figures.likeness import SHOWN
from ..results.fit import Fit
from .style import BLUE, FAINT, GREY, INK, RED, given, legend, plot, say

FARTHEST = 3.0
_PARTS = ((False, "fitted markets", BLUE, "o"), (True, "kept out", RED, "D"))


@plot
def bands(fit: Fit, ax: Axes | None = None) -> Axes:
    """Where each statistic of the real markets lies in its 90% band."""
    ax, checks = given(ax), fit.checks()
    names = checks["statistic"].unique(maintain_order=True).to_list()
    ax.set_title("Real against simulated")
    ax.axvspan(-1, 1, color=FAINT, linewidth=0)
    entries = []
    for kept_out, label, colour, marker in _PARTS:
        if len(own := checks.filter(kept_out=kept_out)):
            middle, half = (own["high"] + own["low"]) / 2, (own["high"] - own["low"]) / 2
            places = ((own["real"] - middle) / (half + 1e-9)).clip(-FARTHEST, FARTHEST)
            rows = [names.index(name) for name in own["statistic"]]
            entries.append((ax.plot(places, rows, marker, ms=3.5, color=colour)[0], label))
    ax.set_yticks(range(len(names)), [SHOWN[name].label for name in names], color=INK, size=7)
    ax.set_xticks([-2.2, 0, 2.2], ["lower", "in the band", "higher"])
    ax.set(xlim=(-FARTHEST - 0.2, FARTHEST + 0.2), ylim=(len(names) - 0.4, -0.6))
    ax.tick_params(axis="x", length=0)
    legend(ax, entries)
    return ax


@plot
def likeness(fit: Fit, ax: Axes | None = None, *, statistic: str = "shares") -> Axes:
    """How one statistic is spread over the real markets, and over as many simulated ones."""
    ax, real = given(ax), fit.table("real")
    position(statistic, list(SHOWN), "statistic")
    if statistic not in real or not real[statistic].count():
        return say(ax, "The log does not show this.")
    ax.set_title(SHOWN[statistic].label)
    simulated = fit.table("simulated").filter(cell=0)[statistic].drop_nulls().to_numpy()
    count = min(real.filter(kept_out=False)[statistic].count(), len(simulated)) or 1
    logs = np.sort(np.random.default_rng(0).choice(simulated, (500, count)), axis=1)
    ends = np.quantile(logs, [(1 - LEVEL) / 2, (1 + LEVEL) / 2], axis=0).repeat(2, axis=1)
    steps = np.linspace(0, 1, count + 1).repeat(2)[1:-1]
    band = ax.fill_between(steps, *ends, color=GREY, alpha=0.25, linewidth=0)
    entries: list[tuple[Artist, str]] = [(band, "simulated")]
    for kept_out, label, colour, marker in _PARTS:
        if len(values := real.filter(kept_out=kept_out)[statistic].drop_nulls().sort()):
            values = values.gather_every(1 + len(values) // 300)
            ranks = (np.arange(len(values)) + 0.5) / len(values)
            entries.append((ax.plot(ranks, values, marker, ms=3, color=colour)[0], label))
    ax.xaxis.set_major_formatter(PercentFormatter(1))
    if SHOWN[statistic].is_share:
        ax.yaxis.set_major_formatter(PercentFormatter(1))
    ax.set_xlabel("markets, from lowest to highest")
    legend(ax, entries)
    return ax
