"""What a plot shows, read back from its axes, so that its data needs no second definition."""

from collections import Counter
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PathCollection, PolyCollection, QuadMesh
from matplotlib.colors import to_hex
from matplotlib.patches import Rectangle, StepPatch
from matplotlib.ticker import FixedLocator, PercentFormatter

from ...market.native import Floats
from ..figures.thinning import extremes

OVER_TIME, OVER_DATES = "over-time", "over-dates"
"""A plot sets one as its axes' `gid`, and the report then lets the reader zoom into it."""
MOST_POINTS = 1500


class Series(NamedTuple):
    name: str
    x: Floats
    y: Floats
    style: dict[str, Any] | None = None
    """How to draw it again, if it is a line or dots."""
    value: Floats | None = None
    """What its colours stand for."""


def series_of(ax: Axes) -> list[Series]:
    """Each has a name of its own. A long one over time keeps its highs and lows."""
    found, counts = [], Counter()
    for series in (*_lines(ax), *_collections(ax), *_patches(ax), *_images(ax)):
        if not len(series.x):
            continue
        counts[series.name] += 1
        if counts[series.name] > 1:
            series = series._replace(name=f"{series.name} ({counts[series.name]})")
        if ax.get_gid() and series.value is None:
            kept = extremes([series.y], MOST_POINTS)
            series = series._replace(x=series.x[kept], y=series.y[kept])
        found.append(series)
    return found


def table_of(ax: Axes, all_series: list[Series]) -> pl.DataFrame:
    """A row for each point. An axis of names gives those, and one of dates gives dates."""
    columns: dict[str, Any] = {"series": [s.name for s in all_series for _ in s.x]}
    for axis, title in ((ax.xaxis, "x"), (ax.yaxis, "value")):
        values = np.concatenate([[], *(getattr(s, axis.axis_name) for s in all_series)])
        name = axis.get_label_text() or title
        columns[name + " " * (name in columns)] = _named(axis, values)
    if any(series.value is not None for series in all_series):
        each = (np.full(len(s.x), np.nan) if s.value is None else s.value for s in all_series)
        columns["shade"] = pl.Series(np.concatenate(list(each)), nan_to_null=True).round_sig_figs(
            10
        )
    return pl.DataFrame(columns, schema_overrides={"series": pl.String})


def frame_of(ax: Axes) -> dict[str, Any]:
    """Where the axes lie in their picture, as shares of it from the top left, and their scales."""
    box, (low, high) = ax.get_position(), sorted(ax.get_ylim())
    return {
        "box": [box.x0, 1 - box.y1, box.x1, 1 - box.y0],
        "x": [*map(float, ax.get_xlim())],
        "y": [*map(float, ax.get_ylim())],
        "levels": [float(y) for y in ax.get_yticks() if low <= y <= high],
        "log": ax.get_yscale() == "log",
        "dates": ax.get_gid() == OVER_DATES,
        "percent": isinstance(ax.yaxis.get_major_formatter(), PercentFormatter),
    }


def as_dates(days: Any) -> pl.Series:
    """matplotlib's dates are days since 1970."""
    return (pl.Series(days) * 86_400_000).round().cast(pl.Int64).cast(pl.Datetime("ms"))


def _named(axis: Any, values: Floats) -> pl.Series:
    if axis.axis_name == "x" and axis.axes.get_gid() == OVER_DATES:
        return as_dates(values)
    ticks = axis.get_majorticklocs()
    has_slots = isinstance(axis.get_major_locator(), FixedLocator) and not axis.axes.get_gid()
    if has_slots and np.array_equal(ticks, range(len(ticks))) and len(values):
        names = pl.Series(
            [label.get_label() or label.get_text() for label in axis.get_ticklabels()],
            dtype=pl.String,
        )
        if values.min() > -0.5 and values.max() < len(names) - 0.5:
            return names.gather(values.round().astype(int))
    return pl.Series(values, nan_to_null=True).round_sig_figs(10)


def _name(ax: Axes, artist: Any, suffix: str = "") -> str:
    label = str(artist.get_label())
    return (ax.get_title("left") if label.startswith("_child") or not label else label) + suffix


def _lines(ax: Axes) -> Iterator[Series]:
    for line in ax.lines:
        x, y = np.asarray(line.get_xydata(), float).T
        if line.get_transform() is not ax.transData:  # A rule, or marks along an axis.
            is_level = len(x) == 2 and y[0] == y[1] and [*x] == [0, 1]
            if not is_level or str(line.get_label()).startswith("_child"):
                continue
            x = np.array(ax.get_xlim())
        style = {
            "colour": to_hex(line.get_color()),
            "width": line.get_linewidth(),
            "opacity": line.get_alpha() or 1,
            "dashes": {"--": "4 3", ":": "1 2"}.get(str(line.get_linestyle()), ""),
            "shape": "dots"
            if line.get_linestyle() in ("None", "")
            else "steps"
            if line.get_drawstyle() == "steps-post"
            else "line",
        }
        yield Series(_name(ax, line), x, y, style)


def _collections(ax: Axes) -> Iterator[Series]:
    for drawn in ax.collections:
        if isinstance(drawn, PathCollection):
            x, y = np.asarray(drawn.get_offsets(), float).reshape(-1, 2).T
            colours: Any = drawn.get_array()
            faces: Any = drawn.get_facecolor()
            style = {"colour": to_hex(faces[0]) if len(faces) else "#000000", "shape": "dots"}
            yield Series(_name(ax, drawn), x, y, style, None if colours is None else colours.data)
        elif isinstance(drawn, QuadMesh):
            yield _cells(ax, drawn)
        elif isinstance(drawn, LineCollection) and ax.axison:
            ends = np.array([s for s in drawn.get_segments() if len(s) == 2]).reshape(-1, 2, 2)
            for end, suffix in enumerate((", low end", ", high end")):
                yield Series(_name(ax, drawn, suffix), ends[:, end, 0], ends[:, end, 1])
        elif isinstance(drawn, PolyCollection) and drawn.get_paths():
            # A band goes out along one edge and back along the other, with a point between.
            outlines = [np.asarray(path.vertices) for path in drawn.get_paths()]
            faces = drawn.get_facecolor()
            style = {"colour": to_hex(faces[0]), "shape": "line", "width": 1.4}
            for suffix, edges in (
                (", low end", [points[1 : len(points) // 2] for points in outlines]),
                (", high end", [points[-2 : len(points) // 2 : -1] for points in outlines]),
            ):
                x, y = np.concatenate(edges).T
                yield Series(_name(ax, drawn, suffix), x, y, style)


def _cells(ax: Axes, mesh: Any) -> Series:
    """Those that are not masked, each at its left edge and half way up."""
    corners, cells = np.asarray(mesh.get_coordinates(), float), np.ma.asarray(mesh.get_array())
    edges, levels = corners[0, :, 0], corners[:, 0, 1]
    rows, columns = np.nonzero(~np.ma.getmaskarray(cells))
    style = {
        "shape": "cells",
        "colour": to_hex(mesh.cmap(1.0)),
        "edges": edges.tolist(),
        "height": float(levels[1] - levels[0]),
        "darkest": float(mesh.norm.vmax),
    }
    middles = (levels[rows] + levels[rows + 1]) / 2
    return Series(_name(ax, mesh), edges[columns], middles, style, cells.data[rows, columns])


def _patches(ax: Axes) -> Iterator[Series]:
    bars = [patch for patch in ax.patches if isinstance(patch, Rectangle)]
    ends = [(bar.get_x() + bar.get_width(), bar.get_y() + bar.get_height() / 2) for bar in bars]
    x, y = np.reshape(ends, (-1, 2)).T
    yield Series(ax.get_title("left"), x, y)
    for patch in ax.patches:
        if isinstance(patch, StepPatch):
            values, edges, _ = patch.get_data()
            yield Series(_name(ax, patch), np.asarray(edges[:-1], float), np.asarray(values))


def _images(ax: Axes) -> Iterator[Series]:
    for image in ax.images:
        cells = np.ma.filled(np.ma.asarray(image.get_array(), float), np.nan)
        if cells.ndim > 2:
            continue
        left, right, bottom, top = image.get_extent()
        rows, columns = (np.indices(cells.shape).reshape(2, -1) + 0.5) / np.c_[list(cells.shape)]
        x, y = left + (right - left) * columns, bottom + (top - bottom) * rows
        yield Series(ax.get_title("left"), x, y, value=cells.ravel())
