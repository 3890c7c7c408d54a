"""One quiet, colour-blind-safe look, applied only while Oddsmith draws."""

import functools
import os
import textwrap
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any, TypeVar, cast

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter

from ..formatting import printable, rounded
from ..results.storage import Stored

Plot = TypeVar("Plot", bound=Callable[..., Axes])

# Okabe and Ito's palette, without its yellow, which is too pale on white.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9")
BLUE, RED = COLOURS[:2]
INK, GREY, PALE, FAINT = "#22272E", "#59626C", "#B4BBC3", "#E4E7EB"
MARKERS = "os^Dv<"
DASHES = ("-", "--", ":", "-.", "--", ":")  # Lines that coincide must still show.
SIZE = (5.0, 3.2)
_SETTINGS: Any = {
    "font.size": 9.5,
    "axes.titlesize": 10.5,
    "axes.titlelocation": "left",
    "axes.titleweight": "bold",
    "axes.labelcolor": GREY,
    "axes.formatter.useoffset": False,
    "legend.frameon": False,
    "legend.fontsize": 8.5,
    "lines.linewidth": 1.4,
    "text.color": INK,
    "text.parse_math": False,  # A name with two dollar signs is not a formula.
    "text.usetex": False,
    "pdf.fonttype": 42,
    "savefig.dpi": 200,
    "svg.fonttype": "none",  # Text stays text, in any script that the reader has a font for.
    "svg.hashsalt": "oddsmith",
}


@contextmanager
def styled() -> Iterator[None]:
    # `rc_context` would also undo what a notebook sets up when its first figure is made.
    theirs: Any = {key: mpl.rcParams[key] for key in _SETTINGS}
    try:
        mpl.rcParams.update(_SETTINGS)
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph .* missing from")
            yield
    finally:
        mpl.rcParams.update(theirs)


def plot(draw: Plot) -> Plot:
    """Give a plot its style, and new axes if it is handed none."""

    first = next(iter(draw.__annotations__.values()))
    wanted = Stored if first is Any else first

    @functools.wraps(draw)
    def wrapper(subject: Any, ax: Axes | None = None, **options: Any) -> Axes:
        if not isinstance(subject, wanted):
            raise TypeError(
                f"{draw.__name__} plots a {wanted.__name__}, not a {type(subject).__name__}"
            )
        if not isinstance(ax, Axes | None):
            raise TypeError(f"{draw.__name__} takes axes second; give {ax!r} by its keyword")
        ax = ax or _new_axes()
        with styled():
            ax.spines[["top", "right"]].set_visible(False)
            ax.spines[["left", "bottom"]].set_color(FAINT)
            ax.tick_params(color=FAINT, labelcolor=GREY)
            ax.set_axisbelow(True)
            ax.grid(axis="y", color=FAINT, linewidth=0.7)
            ax.xaxis.set_major_formatter(_tick)
            ax.yaxis.set_major_formatter(_tick)
            return draw(subject, ax, **options)

    return cast(Plot, wrapper)


def _new_axes() -> Axes:
    from matplotlib import pyplot

    figure = pyplot.figure(figsize=SIZE, layout="constrained")
    with styled():
        return figure.add_subplot()


def _tick(value: float, _: Any) -> str:
    for size, suffix in ((1e12, ""), (1e9, "B"), (1e6, "M")):
        if abs(value) >= size:
            return f"{value / size:.6g}{suffix}" if suffix else f"{value:.3g}"
    return f"{round(value, 12) + 0:,.7g}".replace("-", "−")


def given(ax: Axes | None) -> Axes:
    """The axes that `plot` has made sure of."""
    assert ax is not None
    return ax


def save(
    draw: Callable[..., Axes],
    subject: Any,
    file: str | Path | IO[bytes],
    *,
    format: str | None = None,
    **options: Any,
) -> None:
    """Draw one plot straight to a PNG, SVG or PDF file, with no window and no pyplot."""
    with drawn(draw, subject, **options) as figure:
        figure.savefig(file, format=format)


@contextmanager
def drawn(draw: Callable[..., Axes], subject: Any, **options: Any) -> Iterator[Figure]:
    with styled():
        figure = Figure(figsize=SIZE, layout="constrained")
        draw(subject, figure.add_subplot(), **options)
        yield figure


def short(name: Any, most: int = 22) -> str:
    text = printable(name).replace("\n", " ")
    return text if len(text) <= most else text[: most - 1] + "…"


def told_apart(names: Sequence[Any], most: int = 22) -> list[str]:
    """The names, shortened so that no two are alike: by cutting what all share, or else the middle.

    >>> told_apart(["Will sales top 100 in May?", "Will sales top 100 in June?"], 16)
    ['…in May?', '…in June?']
    """
    whole = [short(name, 10_000) for name in names]
    shared = os.path.commonprefix(whole)  # noqa: RUF071 - of text, not of paths.
    start = shared.rstrip().rfind(" ") + 1
    for cut in (
        [short(name, most) for name in whole],
        [name if len(name) <= most else short("…" + name[start:], most) for name in whole],
        [_without_middle(name, most) for name in whole],
    ):
        if len(set(cut)) == len(names):
            return cut
    return [short(f"{k}. {name}", most) for k, name in enumerate(whole, 1)]


def _without_middle(name: str, most: int) -> str:
    return name if len(name) <= most else f"{name[: most // 2]}…{name[1 - (most + 1) // 2 :]}"


def legend(ax: Axes, entries: Sequence[tuple[Any, str]], longest: int = 22) -> None:
    """A legend under the title, where it covers no data."""
    if not entries:
        return
    handles, labels = (
        [handle for handle, _ in entries],
        told_apart([label for _, label in entries], longest),
    )
    for handle, label in entries:
        handle.set_label(label)  # In full, for the plot's data.
    widths = [len(label) + 5 for label in labels]
    columns = len(labels) if sum(widths) <= 64 else max(1, 60 // max(widths))
    box = ax.legend(
        handles,
        ["x"] * len(labels),  # matplotlib would hide a label that starts with an underscore.
        ncols=columns,
        loc="lower left",
        bbox_to_anchor=(0, 1),
        borderaxespad=0.1,
        borderpad=0,
        handlelength=1.4,
        columnspacing=1.1,
        labelspacing=0.25,
    )
    for text, label in zip(box.get_texts(), labels, strict=True):
        text.set_text(label)
    ax.set_title(ax.get_title("left"), pad=7 + 11.5 * -(-len(labels) // columns))


def say(ax: Axes, message: str) -> Axes:
    """Stand a sentence in for a plot that has nothing to show."""
    ax.text(0.5, 0.5, message, ha="center", va="center", color=GREY, transform=ax.transAxes)
    ax.set(xticks=[], yticks=[])
    return ax


def _row_names(names: Sequence[str]) -> list[str]:
    """A few rows have room for two lines each."""
    if len(names) > 7:
        return told_apart(names, 24)
    return [textwrap.fill(name, 26) for name in told_apart(names, 44)]


def rows_of(ax: Axes, names: Sequence[str]) -> np.ndarray:
    """Lay the axes out as named rows from the top, about a line at zero."""
    rows = np.arange(len(names))
    ax.set_yticks(rows, _row_names(names), color=INK)
    for text, name in zip(ax.get_yticklabels(), names, strict=True):
        text.set_label(name)  # In full, for the plot's data.
    ax.set_ylim(len(names) - 0.4, -0.6)
    ax.grid(False)
    ax.grid(axis="x", color=FAINT, linewidth=0.7)
    ax.locator_params(axis="x", nbins=5)
    ax.axvline(0, color=GREY, linewidth=0.9)
    return rows


def bars(ax: Axes, names: Sequence[str], values: Sequence[Any], colours: Sequence[str]) -> Axes:
    drawn = ax.barh(rows_of(ax, names), values, min(0.15 * len(names), 0.7), color=colours)
    ax.bar_label(
        drawn, [rounded(value).replace("-", "−") for value in values], padding=3, fontsize=8.5
    )
    ax.use_sticky_edges = False
    ax.set(xlabel="cash", xmargin=0.2)
    return ax


def log_if_wide(ax: Axes, axis: str, values: Any) -> None:
    """A logarithmic axis, for positive values that span a factor of 15 or more."""
    if values.dtype.is_numeric() and values.count() and 0 < 15 * values.min() <= values.max():
        ax.set(**{f"{axis}scale": "log"})
        ticks = getattr(ax, f"{axis}axis")
        ticks.set_major_locator(
            LogLocator(subs=(1, 3) if values.max() < 500 * values.min() else (1,))
        )
        ticks.set_major_formatter(_tick)
        ticks.set_minor_formatter(NullFormatter())


def ring(ax: Axes, x: Any, y: Any, colour: str = INK) -> tuple[Any, str]:
    """The mark of a chosen setting, as an entry for the legend."""
    return ax.scatter(x, y, 130, "none", edgecolors=colour, lw=1.6, zorder=4), "chosen"


def colour_bar(ax: Axes, colours: Any, label: str = "") -> Any:
    bar: Any = ax.figure.colorbar(
        colours, ax=ax, label=label, aspect=30, format=FuncFormatter(_tick)
    )
    bar.outline.set_visible(False)
    bar.ax.tick_params(color=FAINT, labelcolor=GREY)
    return bar
