"""Names beside the points of a plot, where they cover neither each other nor a named point."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.transforms import Bbox

from .style import INK

_SIZE, _GAP = 7.5, 6  # In points, as are the boxes below.
_CORNERS = ((1, 1), (-1, -1), (1, -1), (-1, 1))


def label_points(ax: Axes, points: np.ndarray, names: Sequence[str], most: int) -> None:
    """Earlier names come first, and one with no free corner is left out."""
    if not len(points):
        return
    ax.autoscale_view()
    ax.figure.draw_without_rendering()  # pyright: ignore[reportAttributeAccessIssue]
    scale = 72 / ax.figure.dpi
    places, room = ax.transData.transform(points) * scale, Bbox(ax.bbox.get_points() * scale)
    taken, named = [], []
    for point, place, name in zip(points, places, names, strict=True):
        # Of a huddle of points only one is named, as nobody could tell which a name meant.
        if len(named) == most or (len(points) > most and _is_near(place, named)):
            continue
        for across, up in _CORNERS:
            corner = place + _GAP * np.array([across, up * 0.7])
            far = corner + _SIZE * np.array([across * 0.62 * len(name), up * 1.1])
            box = Bbox(np.sort([corner, far], axis=0))
            is_inside = room.contains(*box.p0) and room.contains(*box.p1)
            if is_inside and not box.count_overlaps(taken) and not box.count_contains(places):
                ax.annotate(
                    name,
                    point,
                    corner - place,
                    textcoords="offset points",
                    ha="left" if across > 0 else "right",
                    va="bottom" if up > 0 else "top",
                    fontsize=_SIZE,
                    color=INK,
                    in_layout=False,
                )
                taken.append(box)
                named.append(place)
                break


def _is_near(place: np.ndarray, others: list[np.ndarray]) -> bool:
    return any(np.hypot(*(place - other)) < 4 * _GAP for other in others)
