"""Writes reference.md from the code and columns.toml, and draws the README's picture."""

import inspect
import tomllib
from pathlib import Path

from matplotlib.figure import Figure

from oddsmith.agents import News, Traders, World
from oddsmith.analysis import plots
from oddsmith.analysis.figures.summary_keys import KEYS
from oddsmith.market import DepthChange, OrderBook
from oddsmith.scenarios import Market, Scenario, load, run
from oddsmith.scenarios.catalogue import FAMILIES, headline, keys
from oddsmith.scenarios.logs import Layout
from oddsmith.scenarios.logs.vocabulary import USUAL
from oddsmith.scenarios.scenario import Carry
from oddsmith.scenarios.studies.plans import Compare, Sweep, Tune

DOCS = Path(__file__).parent
COLUMNS = tomllib.loads((DOCS / "columns.toml").read_text("utf-8"))
TABLES = {
    "The top level": Scenario,
    "`[book]`": OrderBook,
    "`[market]` and `[[markets]]`": Market,
    "An entry of `maker.depth_changes`": DepthChange,
    "`[world]`": World,
    "`[world.news]`": News,
    "`[carry]`": Carry,
    "`[[traders]]`": Traders,
}


def table(header, rows):
    lines = [header, ["---"] * len(header), *([f"`{row[0]}`", *row[1:]] for row in rows)]
    return "\n".join(
        "| " + " | ".join(c.replace("|", r"\|") for c in line) + " |" for line in lines
    )


def key_table(model, but=()):
    rows = [key for key in keys(model) if key not in but]
    return [table(["key", "default", "meaning"], rows)] if rows else []


def plot_row(name):
    first, *rest = inspect.signature(draw := getattr(plots, name)).parameters.values()
    keywords = ", ".join(f"`{p.name}`" for p in rest if p.kind is p.KEYWORD_ONLY)
    return name, "" if name == "save" else f"a {first.name}", keywords, headline(draw)


def sections():
    yield "# Reference"
    yield "`python docs/refresh.py` writes this page from the code."
    titles = ["Scenarios", *map(str.capitalize, FAMILIES), "Studies", "Logs"]
    titles += ["The summary", "Tables", "Plots"]
    yield " · ".join(f"[{title}](#{title.lower().replace(' ', '-')})" for title in titles)
    yield "## Scenarios"
    yield "A part is a table with a `kind`, or just the kind in quotes. In Python it is a class."
    for title, model in TABLES.items():
        yield from (f"### {title}", *key_table(model))
    for title, family in FAMILIES.items():
        yield f"## {title.capitalize()}"
        yield from ["All have these keys.", *key_table(family)] if keys(family) else ()
        for kind, part in family.kinds.items():
            if part.is_built_in():
                yield f"### `{kind}` (`{part.__name__}`)"
                yield from (inspect.getdoc(part), *key_table(part, but=keys(family)))
    yield "## Studies"
    for plan in (Sweep, Compare, Tune):
        yield from (f"### `{plan.kind}`", headline(plan), *key_table(plan))
    yield from ("## Logs", "These are keywords of `read_log`.", *key_table(Layout))
    yield table(["column", "usual names"], [(k, ", ".join(names)) for k, names in USUAL.items()])
    yield from ("## The summary", "With several markets, amounts are added and scores averaged.")
    yield table(["key", "meaning"], [(name, key.meaning) for name, key in KEYS.items()])
    yield "## Tables"
    for name, columns in COLUMNS.items():
        rows = [row for row in columns.items() if row[0] != "about"]
        yield from (f"### `{name}`", columns["about"], table(["column", "meaning"], rows))
    yield from ("## Plots", "These are in `oddsmith.analysis.plots`.")
    yield table(["function", "takes", "keywords", "shows"], map(plot_row, plots.__all__))


def reference():
    return "\n\n".join(sections()) + "\n"


if __name__ == "__main__":
    (DOCS / "reference.md").write_text(reference(), "utf-8")
    result, figure = run(load("election")), Figure(figsize=(10, 3), layout="constrained")
    for draw, ax in zip((plots.prices, plots.profit), figure.subplots(1, 2), strict=True):
        draw(result, ax)
    figure.savefig(DOCS / "election.png", dpi=130)
