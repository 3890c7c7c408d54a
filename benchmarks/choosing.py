"""Every maker's expected cost against its error, on random crowds. It draws docs/makers.png.

Usage: python benchmarks/choosing.py. No maker was fitted to these crowds.
"""

import math
from pathlib import Path

import polars as pl
from crowds import best_lmsr, crowds
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, NullFormatter

from oddsmith.scenarios import change, compare

SEED, CROWDS, REPLICATES = 3, 40, 8
MULTIPLES = (1 / 9, 1 / 3, 1, 3, 9, 27)
"""Each maker's loss bound, over that of the crowd's best LMSR."""
PANELS = {
    "Makers that learn, within a bound": ("self-sizing", "hedged"),
    "Other curves": ("quadratic", "constant-product", "pm-amm", "ls-lmsr", "profit-charging"),
    "Makers with no bound": ("optimistic", "tracking", "coin-betting", "leaning"),
}
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00")


def measure(crowd):
    """A row for each maker and multiple, with its figures as shares of the best LMSR's."""
    liquidity, outcomes = best_lmsr(crowd, REPLICATES)[0], len(crowd.market.names)
    kinds = [k for panel in PANELS.values() for k in panel if k != "pm-amm" or outcomes == 2]
    # Fresh replicates, or the LMSR would keep the luck for which it was chosen.
    crowd, rows = change(crowd, {"replicate": REPLICATES}), []
    for multiple in MULTIPLES:
        sized = change(crowd, {"maker.liquidity": multiple * liquidity})
        runs = compare(sized, ["lmsr", *kinds], replicates=REPLICATES, workers=1).runs
        means = runs.group_by(maker="variant").agg(
            error=pl.mean("mean_truth_distance"),
            cost=-pl.mean("expected_profit") / (liquidity * math.log(outcomes)),
        )
        rows.append(means.with_columns(multiple=float(multiple)))
    table = pl.concat(rows)
    best = table.filter(maker="lmsr", multiple=1.0)
    return table.with_columns(pl.col("error") / best["error"], best_cost=best["cost"].item())


def summarise(table):
    """Errors by geometric mean. Costs by median, as one runaway loss would swamp a mean."""
    figures = {
        "error": pl.col("error").log().mean().exp(),
        "worst": pl.max("error"),
        "cost": (pl.col("cost") / pl.col("best_cost")).median(),
    }
    return table.group_by("maker", "multiple").agg(**figures).sort("maker", "multiple")


def draw(summary, path):
    figure = Figure(figsize=(11, 4), layout="constrained")
    axes = figure.subplots(1, 3, sharey=True)
    for ax, (title, kinds) in zip(axes, PANELS.items(), strict=True):
        for kind, colour in zip(("lmsr", *kinds), ("black", *COLOURS), strict=False):
            own = summary.filter(maker=kind)
            ax.plot(own["cost"], own["error"], ".-", color=colour, label=kind, lw=1.2)
            ax.plot(*own.filter(multiple=1.0)["cost", "error"], "o", color=colour, ms=8)
        ax.set_xscale("symlog", linthresh=1)
        ax.set_yscale("log")
        ax.set_title(title, loc="left", fontweight="bold")
        ax.set_xlabel("expected cost, over the best LMSR's")
        ax.xaxis.set_major_formatter(FuncFormatter(lambda x, _: f"{x:g}×"))
        ax.spines[["top", "right"]].set_visible(False)
        ax.grid(color="#EEEEEE")
        ax.legend(frameon=False)
    axes[0].set_yticks([1, 1.25, 1.5, 2, 3], ["1×", "1.25×", "1.5×", "2×", "3×"])
    axes[0].yaxis.set_minor_formatter(NullFormatter())
    axes[0].set_ylabel("error, over the best LMSR's")
    figure.savefig(path, dpi=120)


if __name__ == "__main__":
    summary = summarise(pl.concat(map(measure, crowds(SEED, CROWDS))))
    draw(summary, Path(__file__).parents[1] / "docs" / "makers.png")
    with pl.Config(tbl_rows=-1, float_precision=2):
        print(summary)
