"""Plots of many runs. Every interval is a 95% confidence interval of a mean."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.ticker import MaxNLocator, PercentFormatter

from ..figures.names import (
    heading_of,
    key_name,
    name_of,
    scale_of,
    sense_of,
    setting_name,
    value_name,
)
from ..formatting import estimate, label
from ..results.choosing import cell_name, chosen_cells
from ..results.study import Study
from .labels import label_points
from .style import (
    BLUE,
    COLOURS,
    DASHES,
    FAINT,
    GREY,
    INK,
    MARKERS,
    PALE,
    RED,
    bars,
    colour_bar,
    given,
    legend,
    log_if_wide,
    plot,
    ring,
    rows_of,
    say,
    short,
    told_apart,
)

MOST_ROWS, MOST_POINTS = 16, 2000
MOST_LABELS = 10
_LUMA = (0.3, 0.59, 0.11, 0)
# Purple is worse and yellow better, whichever way a figure runs. One with no better end is grey.
_SHADES = {
    1: ("viridis", "darker is worse"),
    -1: ("viridis_r", "darker is worse"),
    0: (LinearSegmentedColormap.from_list("greys", [FAINT, INK]), "darker is more"),
}


def _titled(
    ax: Axes | None, study: Study, metric: str | None, form: str = "{}", with_unit: bool = True
) -> tuple[Axes, str]:
    metric = metric or study.headline_metrics[0]
    name = heading_of(metric, "Change" in form) if with_unit else name_of(metric)
    title = form.format(short(name, 40))
    given(ax).set_title(title[0].upper() + title[1:])
    return given(ax), metric


def _scaled(table: pl.DataFrame, metric: str, *columns: str) -> pl.DataFrame:
    """With the metric's figures in the unit of its heading."""
    return table.with_columns(pl.col(*(columns or ("mean", "low", "high"))) * scale_of(metric))


def _margins(study: Study, metric: str, *keys: str) -> pl.DataFrame:
    """A replay's means get no intervals, which would show only how unlike its markets are."""
    table = study.margins(metric, *keys)
    return table.with_columns(low="mean", high="mean") if study.is_varied_replay else table


def _short_key(key: str) -> str:
    return short(key_name(key), 44)


@plot
def differences(study: Study, ax: Axes | None = None, *, metric: str | None = None) -> Axes:
    """Each variant less the first, paired. A hollow point is within the noise.

    Where there is only one to compare, it shows how the single runs' differences are spread.
    """
    ax, metric = _titled(ax, study, metric, "Change in {}")
    table = _scaled(study.differences(metric), metric).drop_nulls("mean").head(MOST_ROWS)
    if table.is_empty():
        return say(ax, "There is nothing to compare.")
    chosen = chosen_cells(study)
    if len(table) == 1 and table["runs"][0] > 1:
        return _one_difference(ax, study, metric, table.row(0, named=True))
    rows = rows_of(ax, [cell_name(study, cell, chosen) for cell in table["cell"]])
    ax.hlines(rows, table["low"], table["high"], color=BLUE, lw=1.6)
    faces = [BLUE if clear else "white" for clear in table["clear"]]
    ax.scatter(table["mean"], rows, 36, faces, edgecolors=BLUE, zorder=3)
    ax.set_xlabel(f"difference from {short(cell_name(study, 0, chosen), 30)}")
    return ax


def _one_difference(ax: Axes, study: Study, metric: str, mean: dict[str, Any]) -> Axes:
    figures = study.figures(metric).cast({metric: pl.Float64})
    pairs = figures.filter(cell=mean["cell"]).join(figures.filter(cell=0), on="replicate")
    gaps = (pairs[metric] - pairs[f"{metric}_right"]).drop_nulls().sort() * scale_of(metric)
    at = np.unique(np.linspace(0, len(gaps) - 1, 400).round().astype(int))
    unit = "market" if study.info["kind"] == "replay" else "run"
    dots = ax.plot(at + 1, gaps.gather(at), "o", ms=3, color=GREY)[0]
    ends = [0.5, len(gaps) + 0.5]
    line = ax.plot(ends, [mean["mean"]] * 2, "-" if mean["clear"] else "--", color=BLUE)[0]
    ax.fill_between(ends, mean["low"], mean["high"], color=BLUE, alpha=0.18, linewidth=0)
    ax.axhline(0, color=GREY, lw=0.7)
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    base, other = told_apart([cell_name(study, cell) for cell in (0, mean["cell"])], 26)
    ax.set(xlabel=f"{unit}s, from the lowest change", ylabel=f"{other}\nminus {base}", xmargin=0)
    verdict = "the mean" if mean["clear"] else "the mean, within the noise"
    legend(ax, [(dots, f"one {unit}"), (line, verdict)], 26)
    return ax


@plot
def losses(study: Study, ax: Axes | None = None) -> Axes:
    """How often the maker lost more than each amount, for the first few cells; of one case, bars."""
    ax, real, chosen = given(ax), study.has("profit"), chosen_cells(study)
    noun, cells = "loss" if real else "worst-case loss", {}
    is_one_case = study.runs["replicate"].n_unique() == 1
    for cell in range(min(len(study.cells), MOST_ROWS if is_one_case else len(COLOURS))):
        runs = study.runs.filter(cell=cell)
        if len(loss := (-runs["profit"] if real else runs["worst_case_loss"]).drop_nulls().sort()):
            cells[cell] = loss
    names = [cell_name(study, cell, chosen) for cell in cells]
    if is_one_case:
        ax.set_title(f"The maker's {noun}")
        amounts = [loss[0] for loss in cells.values()]
        bars(ax, names, amounts, [RED if amount > 0 else BLUE for amount in amounts])
    else:
        ax.set_title(f"How often the {noun} is larger")
        lines = [_exceedance(ax, loss, cell) for cell, loss in cells.items()]
        ax.yaxis.set_major_formatter(PercentFormatter(1))
        legend(ax, list(zip(lines, names, strict=True)), 44)
    ax.set_xlabel("cash lost; negative is a profit")
    return ax


def _exceedance(ax: Axes, loss: pl.Series, cell: int) -> Any:
    at = np.unique(np.linspace(0, len(loss) - 1, 400).round().astype(int))
    amounts, shares = [loss[0], *loss.gather(at)], [1, *(1 - (at + 1) / len(loss))]
    return ax.step(amounts, shares, where="post", color=COLOURS[cell], ls=DASHES[cell])[0]


@plot
def sweep(
    study: Study, ax: Axes | None = None, *, metric: str | None = None, key: str | None = None
) -> Axes:
    """A figure's mean against a varied key. In a grid, another key with few values gets a line each."""
    ax, metric = _titled(ax, study, metric)
    if not study.keys:
        return say(ax, "Nothing was varied.")
    levels = {name: study.cells[name].n_unique() for name in study.keys}
    key = key or max(levels, key=lambda name: (study.cells[name].dtype.is_numeric(), levels[name]))
    by = [name for name in levels if name != key and levels[name] <= len(COLOURS)]
    by = ["maker"] if study.is_varied_replay and "maker" in by else by[:1]
    grid = study.is_grid or len(levels) == 1
    table = _margins(study, metric, key, *by) if grid else study.means(metric)
    table = _scaled(table, metric).drop_nulls("mean")
    table = table.gather_every(len(table) // MOST_POINTS + 1)
    table = table.with_columns(x=_positions(ax, table[key])).sort("x", maintain_order=True)
    entries, lines = [], study.cells[by[0]].unique(maintain_order=True) if by else [None]
    rings = []
    for value, colour, marker in zip(lines, COLOURS, MARKERS, strict=False):
        rows = table.filter(pl.col(by[0]) == value) if by else table
        x, mean, low, high = (rows[name].to_numpy() for name in ("x", "mean", "low", "high"))
        joined = grid and table[key].dtype.is_numeric() and len(rows) > 1
        if joined:
            ax.fill_between(x, low, high, color=colour, alpha=0.18, linewidth=0)
        else:
            x = x + (0.08 * (len(entries) - (len(lines) - 1) / 2) if grid and len(rows) > 1 else 0)
            ax.vlines(x, low, high, color=colour, lw=1, alpha=1 if len(rows) < 30 else 0.3)
        style = {"ls": "-" if joined else "", "ms": 4 if len(rows) < 30 else 2, "marker": marker}
        line = ax.plot(x, mean, color=colour, **style)[0]
        entries.append((line, by and f"{key_name(by[0])}: {value_name(by[0], label(value))}"))
        if (mine := _is_chosen(study, rows, [key, *by] if grid else study.keys)).any():
            rings.append(ring(ax, x[mine], mean[mine]))
    ax.set_xlabel(_short_key(key))
    legend(ax, [*(entries if by else []), *rings[:1]], 28)
    return ax


def _is_chosen(study: Study, rows: pl.DataFrame, keys: Sequence[str]) -> np.ndarray:
    """Which rows have a chosen cell's values of these keys."""
    chosen = study.cells.filter(pl.col("cell").is_in(chosen_cells(study))).select(keys).rows()
    return np.array([row in chosen for row in rows.select(keys).rows()], bool)


def _positions(ax: Axes, values: pl.Series) -> pl.Series:
    """Numbers stand where they are; anything else takes a slot each."""
    if values.dtype.is_numeric():
        log_if_wide(ax, "x", values)
        return values.cast(pl.Float64)
    names = values.cast(pl.String).unique(maintain_order=True)
    _name_ticks(ax.xaxis, names.to_list())
    ax.set_xlim(-0.5, max(len(names), 1) - 0.5)
    return values.cast(pl.String).cast(pl.Enum(names)).to_physical().cast(pl.Float64)


def _name_ticks(axis: Any, values: list[Any]) -> None:
    at = range(0, len(values), len(values) // 11 + 1)
    shown = (values[k] for k in at)
    names = [f"{v:.4g}" if isinstance(v, float) else setting_name(label(v)) for v in shown]
    names = told_apart(names, 18) if len(set(names)) == len(names) else names
    crowded = axis.axis_name == "x" and len(names) * max(map(len, names), default=0) > 50
    axis.set_ticks(at, names, **({"rotation": 30, "ha": "right"} if crowded else {}))


@plot
def heat_map(
    study: Study,
    ax: Axes | None = None,
    *,
    metric: str | None = None,
    keys: tuple[str, str] | None = None,
) -> Axes:
    """A figure's mean over two varied keys. Any other keys of a grid are averaged over."""
    ax, metric = _titled(ax, study, metric)
    if len(study.keys) < 2:
        return say(ax, "A heat map needs two varied keys.")
    across, up = keys or sorted(study.keys, key=lambda key: study.cells[key].n_unique() == 1)[:2]
    shades, meaning = _SHADES[sense_of(metric)]
    ax.grid(False)
    ax.set(xlabel=_short_key(across), ylabel=short(_short_key(up), 32))
    if not study.is_grid:
        table = _scaled(study.means(metric), metric).head(MOST_POINTS)
        if not table[up].dtype.is_numeric():
            (across, up), _ = (up, across), ax.set(xlabel=ax.get_ylabel(), ylabel=ax.get_xlabel())
        log_if_wide(ax, "y", table[up])
        x, y = _positions(ax, table[across]), table[up]
        dots = ax.scatter(x, y, 18, table["mean"].to_numpy(), cmap=shades)
        if (mine := _is_chosen(study, table, study.keys)).any():
            legend(ax, [ring(ax, x.filter(mine), y.filter(mine))])
        colour_bar(ax, dots, meaning)
        return ax
    table = _scaled(_margins(study, metric, across, up), metric)
    xs, ys = (study.cells[k].unique(maintain_order=True) for k in (across, up))
    xs, ys = (
        {v: n for n, v in enumerate(s.sort() if s.dtype.is_numeric() else s)} for s in (xs, ys)
    )
    means = np.full((len(ys), len(xs)), np.nan)
    cells = [(xs[x], ys[y], *rest) for x, y, *rest in table[across, up, "mean", "high"].rows()]
    for x, y, mean, _ in cells:
        # Rounding error must not be stretched over the whole range of colours.
        means[y, x] = np.nan if mean is None else float(f"{mean:.9g}")
    image = ax.imshow(means, origin="lower", aspect="auto", cmap=shades, interpolation="none")
    if len(xs) <= 7 and len(ys) <= 7:
        for x, y, mean, high in cells:
            is_dark = mean is not None and np.dot(image.to_rgba(np.array(mean)), _LUMA) < 0.55
            ink = "white" if is_dark else INK
            text = estimate(mean, high).replace(" ± ", "\n± ")
            ax.text(x, y, text, ha="center", va="center", color=ink, fontsize=7.5)
    _name_ticks(ax.xaxis, [*xs])
    _name_ticks(ax.yaxis, [*ys])
    for x, y in table.filter(_is_chosen(study, table, [across, up]))[across, up].rows():
        corners = np.array([[-1, 1, 1, -1, -1], [-1, -1, 1, 1, -1]]) * 0.48
        frame = ax.plot(
            xs[x] + corners[0], ys[y] + corners[1], color=RED, lw=2, scalex=False, scaley=False
        )
        legend(ax, [(frame[0], "chosen")])
    colour_bar(ax, image, meaning)
    return ax


@plot
def frontier(
    study: Study, ax: Axes | None = None, *, cost: str | None = None, error: str | None = None
) -> Axes:
    """Cost against error. No setting beats those on the line at both."""
    ax, table = given(ax), study.frontier(cost, error)
    cost, error = study.frontier_metrics(cost, error)
    table = _scaled(_scaled(table, cost, "cost"), error, "error", "low", "high")
    ax.set_title("Cost against accuracy")
    best, rest = table.filter("efficient"), table.filter(~pl.col("efficient")).head(MOST_POINTS)
    ax.vlines(best["cost"], best["low"], best["high"], color=BLUE, lw=0.8, alpha=0.5)
    entries: Any = [
        (ax.plot(best["cost"], best["error"], "o-", ms=3.5, color=BLUE)[0], "the frontier")
    ]
    if len(rest):
        entries.append((ax.scatter(rest["cost"], rest["error"], 14, PALE, linewidths=0), "beaten"))
    chosen = chosen_cells(study)
    if len(marked := table.filter(pl.col("cell").is_in(chosen))):
        entries.append(ring(ax, marked["cost"], marked["error"]))
    for limit in study.info.get("findings", {}).get("limits", ()):
        # A limit on a percentile, say, cannot be read against an axis of means.
        is_on_means = limit["figure"] in (cost, f"mean({cost})") or cost == "loss_bound"
        if limit["key"] == cost and is_on_means:
            entries.append((ax.axvline(limit["value"], color=INK, ls="--", lw=1), "your limit"))
    log_if_wide(ax, "x", table["cost"])
    keys = [] if "variant" in study.cells else study.keys

    ax.set(xlabel=heading_of(cost), ylabel=heading_of(error))
    if keys:
        where = {"xy": (0.5, 0), "xycoords": ax.xaxis.label, "ha": "center", "va": "top"}
        ax.annotate(
            f"labels: {short(', '.join(map(key_name, keys)), 56)}", color=GREY, fontsize=8, **where
        )
    ax.margins(0.1)
    legend(ax, entries)
    # The two ends come early, as they say which way the setting runs.
    first = [marked, best.head(1), best.tail(1), best, rest.head(MOST_LABELS * (len(table) <= 12))]
    points = pl.concat(first).unique("cell", keep="first", maintain_order=True).head(200)
    names = [_point_name(study, row, keys) for row in points.iter_rows(named=True)]
    label_points(ax, points["cost", "error"].to_numpy(), told_apart(names, 26), MOST_LABELS)
    return ax


def _point_name(study: Study, row: dict[str, Any], keys: Sequence[str]) -> str:
    values = [value_name(key, label(row[key])) for key in keys]
    return ", ".join(values) or cell_name(study, row["cell"])


@plot
def sensitivity(study: Study, ax: Axes | None = None, *, metric: str | None = None) -> Axes:
    """The share of a figure's variance that each key explains."""
    ax, metric = _titled(ax, study, metric, "What moves the {}", with_unit=False)
    table = study.sensitivity(metric).sort("total", descending=True).head(MOST_ROWS)
    rows, entries = rows_of(ax, list(map(key_name, table["key"]))), []
    for index, name, colour, shift in (
        ("first", "alone", BLUE, -0.12),
        ("total", "in all", RED, 0.12),
    ):
        ax.hlines(rows + shift, table[f"{index}_low"], table[f"{index}_high"], color=colour, lw=1.2)
        marker = "o" if index == "first" else "s"
        entries.append((ax.plot(table[index], rows + shift, marker, ms=5, color=colour)[0], name))
    ax.set_xlabel("share of the variance (Sobol index)")
    legend(ax, entries)
    return ax
