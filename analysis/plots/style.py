"""One quiet, colour-blind-safe look, applied only while Oddsmith draws."""

import functools
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any, TypeVar, cast

import matplotlib as mpl
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ..words import printable

Plot = TypeVar("Plot", bound=Callable[..., Axes])

# Okabe and Ito's palette, without its yellow, which is too pale on white.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9")
BLUE, RED, GREEN = COLOURS[:3]
INK, GREY, FAINT = "#22272E", "#6A737D", "#E4E7EB"
SIZE = (5.4, 3.3)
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
    "svg.hashsalt": "oddsmith",
}


@contextmanager
def styled() -> Iterator[None]:
    with mpl.rc_context(_SETTINGS), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        yield


def plot(draw: Plot) -> Plot:
    """Give a plot its style, and new axes if it is handed none."""

    @functools.wraps(draw)
    def wrapper(subject: Any, ax: Axes | None = None, **options: Any) -> Axes:
        with styled():
            if ax is None:
                from matplotlib import pyplot

                ax = pyplot.figure(figsize=SIZE, layout="constrained").add_subplot()
            ax.spines[["top", "right"]].set_visible(False)
            ax.spines[["left", "bottom"]].set_color(FAINT)
            ax.tick_params(color=FAINT, labelcolor=GREY)
            ax.set_axisbelow(True)
            ax.grid(axis="y", color=FAINT, linewidth=0.7)
            return draw(subject, ax, **options)

    return cast(Plot, wrapper)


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
    with styled():
        figure = Figure(figsize=SIZE, layout="constrained")
        draw(subject, figure.add_subplot(), **options)
        figure.savefig(file, format=format, dpi=200)


def short(name: Any, most: int = 22) -> str:
    text = printable(name).replace("\n", " ")
    return text if len(text) <= most else text[: most - 1] + "…"


def legend(ax: Axes, entries: Sequence[tuple[Any, str]], longest: int = 22) -> None:
    """A legend under the title, where it covers no data."""
    if not entries:
        return
    handles, labels = (
        [handle for handle, _ in entries],
        [short(label, longest) for _, label in entries],
    )
    columns = max(1, min(len(labels), 60 // (max(map(len, labels)) + 4)))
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
