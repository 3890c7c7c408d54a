"""A result as one HTML page that needs nothing else, and as a notebook shows it."""

import base64
import hashlib
import io
import re
from functools import cache
from pathlib import Path
from typing import Any

import tomli_w

from ..formatting import printable
from ..results.storage import Stored
from .brief import first_page
from .downloads import link_to, numbers_of
from .finder import finder_of
from .pictures import pictures_of
from .story import Picture, TextTable

MOST_SOURCE = 20_000  # Characters of a scenario to show; a network's edges can run to megabytes.
# The folders of an absolute path, from the start of a word, a value or a quotation.
_FOLDERS = re.compile(
    r"""(?<=['"])(?:[A-Za-z]:)?[/\\](?:[^'"\n]*[/\\])?|(?<=[\s=])(?:[A-Za-z]:)?[/\\](?:[^\s'"]*[/\\])?(?=[^\s/\\])"""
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

    svg, data = io.BytesIO(), {}
    with drawn(getattr(plots, picture.plot), subject, **picture.options or {}) as figure:
        figure.savefig(svg, format="svg", metadata={"Date": None, "Creator": None})
        if folder:
            figure.set_layout_engine("none")  # It is laid out already.
            figure.savefig(folder / f"{picture.name}.{plot_format}")
            data = _data_of(figure.axes[0])
        title = figure.axes[0].get_title("left")
    return data | {
        "title": title,
        "name": picture.name,
        "caption": picture.caption,
        "is_detail": picture.is_detail,
        "svg": base64.b64encode(svg.getvalue()).decode(),
    }


def _data_of(ax: Any) -> dict[str, Any]:
    """A plot's CSV and, if it is over time, what the script needs to lay that over the picture."""
    from ..plots.reading import frame_of, series_of, table_of

    series = [one._replace(name=printable(one.name).replace("\n", " ")) for one in series_of(ax)]
    if not series:
        return {}
    table = table_of(ax, series)
    if not ax.get_gid():
        return {"csv": link_to(table)}
    styles = [{"name": one.name, "count": len(one.x)} | (one.style or {}) for one in series]
    frame = frame_of(ax) | {"series": styles, "columns": table.width - 1}
    return {"csv": link_to(table), "frame": frame}


def _render(subject: Stored, figures: list[dict[str, Any]], whole: bool) -> str:
    (brief, story), info = first_page(subject, whole), subject.info
    finder = finder_of(subject) if whole else None
    script = Path(__file__).with_suffix(".js").read_text("utf-8")
    # With one maker, the terminal's table of some markets gives way to that of all.
    is_replaced = finder and "markets" in subject.tables
    return _template().render(
        whole=whole,
        story=story,
        brief=brief,
        more=story.answer,
        tables=[t for t in story.tables if not (is_replaced and t.title == "By market")],
        finder=finder,
        lines=[line for line in story.lines if line not in brief.tiles],
        figures=[figure for figure in figures if not figure["is_detail"]],
        detailed_figures=[figure for figure in figures if figure["is_detail"]],
        commands=_commands(info),
        sources=_sources(info),
        versions=subject.versions,
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )


def _commands(info: dict[str, Any]) -> dict[str, str]:
    """A page is forwarded, so it names files without the author's folders."""
    commands = {"It was made with": _FOLDERS.sub("", info["command"])} if "command" in info else {}
    if "scenario" in info and not info.get("by_hand"):
        again = f"oddsmith {info['kind']} {'study' if 'study' in info else 'scenario'}.toml"
        commands["In this report's folder, and with any --plugin of yours, this repeats it"] = again
    return commands


def _sources(info: dict[str, Any]) -> dict[str, str]:
    texts = {key: tomli_w.dumps(info[key]) for key in ("scenario", "study", "maker") if key in info}
    for key, text in texts.items():
        text = texts[key] = re.sub(r'\bfile"? = .*', lambda line: _FOLDERS.sub("", line[0]), text)
        if len(text) > MOST_SOURCE:
            texts[key] = f"{text[:MOST_SOURCE]}\n# ... the rest is in {key}.toml"
    return texts


def _shown(value: Any) -> Any:
    """A macro's own markup has been escaped already."""
    return value if hasattr(value, "__html__") else printable(value)


def _csv(table: TextTable) -> str:
    return link_to(numbers_of(table))


@cache
def _template() -> Any:
    import jinja2

    environment = jinja2.Environment(autoescape=True, trim_blocks=True, finalize=_shown)
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    environment.filters["csv"] = _csv
    environment.filters["file_name"] = lambda title: Picture(title, "").name
    # A short cell with a digit in it is a figure, and must not break across lines.
    environment.tests["figure"] = lambda cell: len(cell) < 28 and bool(re.search(r"\d", cell))
    return environment.from_string(Path(__file__).with_suffix(".html").read_text("utf-8"))
