"""The pictures of the papers' experiments."""

from matplotlib.axes import Axes

from ..results.reproduction import PRINTED_TABLE_1_MEAN, Reproduction
from .style import (
    COLOURS,
    GREY,
    INK,
    MARKERS,
    given,
    legend,
    log_if_wide,
    plot,
)

MOST_ROWS, MOST_POINTS = 16, 2000


@plot
def sequences(reproduction: Reproduction, ax: Axes | None = None) -> Axes:
    """The first paper's Table 1: profit on each generated sequence."""
    ax, table = given(ax), reproduction.table("table1")
    ax.set_title("Table 1: profit on 100 sequences")
    series = {"entropy": "entropy", "euclidean": "Euclidean", "no_optimism": "no optimism"}
    entries = [
        (ax.plot(table["period"], table[key], marker, ms=3, alpha=0.6, color=colour)[0], name)
        for (key, name), colour, marker in zip(series.items(), COLOURS, MARKERS, strict=False)
    ]
    entries.append((ax.axhline(PRINTED_TABLE_1_MEAN, color=INK, ls="--", lw=1), "printed mean"))
    ax.axhline(0, color=GREY, lw=0.7)
    ax.set(xlabel="rounds between changes of leader", ylabel="profit")
    legend(ax, entries)
    return ax


@plot
def coins(reproduction: Reproduction, ax: Axes | None = None, *, binary: bool = True) -> Axes:
    """The second paper's Figure 2: COCOB's lead over KT in log wealth, on ±1 or continuous coins."""
    ax, table = given(ax), reproduction.table("figure2").filter(binary=binary)
    ax.set_title(f"Figure 2: COCOB against KT on {'±1' if binary else 'continuous'} coins")
    entries = []
    for ((name,), rows), colour, marker in zip(
        table.group_by("coin", maintain_order=True), COLOURS, MARKERS, strict=False
    ):
        line = ax.plot(rows["flips"], rows["cocob"] - rows["kt"], color=colour, marker=marker, ms=3)
        entries.append((line[0], str(name)))
    ax.axhline(0, color=GREY, lw=0.7)
    log_if_wide(ax, "x", table["flips"])
    ax.set(xlabel="flips", ylabel="ln(COCOB's wealth / KT's)")
    legend(ax, entries)
    return ax
