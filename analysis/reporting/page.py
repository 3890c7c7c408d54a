"""A result as one HTML page that needs nothing else, and as a notebook shows it."""

import base64
import io
from functools import cache
from pathlib import Path
from typing import Any

import tomli_w

from ..formatting import printable
from ..results.storage import Stored
from .pictures import pictures_of
from .story import Picture

MOST_SOURCE = 20_000  # Characters of a scenario to show; a network's edges can run to megabytes.
_TILES = (
    *("Sure loss", "Expected profit", "Maker's profit", "Worst-case loss", "Loss bound"),
    *("Error", "Brier score", "Trades"),
)


def write_report(subject: Stored, folder: Path, plot_format: str = "png") -> None:
    """Write report.html, and each of its plots as a file."""
    figures = [_figure(subject, picture, folder, plot_format) for picture in pictures_of(subject)]
    (folder / "report.html").write_text(_render(subject, figures, whole=True), "utf-8")


def fragment(subject: Stored) -> str:
    """The answer, the figures and the first two plots."""
    return _render(
        subject, [_figure(subject, picture) for picture in pictures_of(subject)[:2]], False
    )


def _figure(
    subject: Stored, picture: Picture, folder: Path | None = None, plot_format: str = ""
) -> dict[str, Any]:
    from .. import plots  # matplotlib is slow to import.
    from ..plots.style import drawn

    svg = io.BytesIO()
    with drawn(getattr(plots, picture.plot), subject, **picture.options or {}) as figure:
        figure.savefig(svg, format="svg", metadata={"Date": None, "Creator": None})
        if folder:
            figure.set_layout_engine("none")  # It is laid out already.
            figure.savefig(folder / f"{picture.name}.{plot_format}")
        title = figure.axes[0].get_title("left")
    return {
        "title": title,
        "caption": picture.caption,
        "is_detail": picture.is_detail,
        "svg": base64.b64encode(svg.getvalue()).decode(),
    }


def _render(subject: Stored, figures: list[dict[str, Any]], whole: bool) -> str:
    story, info = subject.story(), subject.info
    named = {line.label: line for line in story.lines if line.value != "–"}
    tiles = [named[label] for label in _TILES if label in named][:4]
    return _template().render(
        whole=whole,
        story=story,
        heading=story.heading,
        tiles=tiles,
        lines=[line for line in story.lines if line not in tiles],
        figures=[figure for figure in figures if not figure["is_detail"]],
        detailed_figures=[figure for figure in figures if figure["is_detail"]],
        commands=_commands(info),
        sources=_sources(info),
        versions=subject.versions,
    )


def _commands(info: dict[str, Any]) -> dict[str, str]:
    commands = {"It was made with": info["command"]} if "command" in info else {}
    if "scenario" in info and not info.get("by_hand"):
        again = f"oddsmith {info['kind']} {'study' if 'study' in info else 'scenario'}.toml"
        commands["In this report's folder, and with any --plugin of yours, this repeats it"] = again
    return commands


def _sources(info: dict[str, Any]) -> dict[str, str]:
    texts = {key: tomli_w.dumps(info[key]) for key in ("scenario", "study", "maker") if key in info}
    for key, text in texts.items():
        if len(text) > MOST_SOURCE:
            texts[key] = f"{text[:MOST_SOURCE]}\n# ... the rest is in {key}.toml"
    return texts


def _shown(value: Any) -> Any:
    """A macro's own markup has been escaped already."""
    return value if hasattr(value, "__html__") else printable(value)


@cache
def _template() -> Any:
    import jinja2

    environment = jinja2.Environment(autoescape=True, trim_blocks=True, finalize=_shown)
    return environment.from_string(Path(__file__).with_suffix(".html").read_text("utf-8"))
