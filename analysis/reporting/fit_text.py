"""A fit in words: what matches, what does not, and what the crowd would do at other settings."""

from typing import Any

import polars as pl

from ..figures.likeness import SHOWN
from ..figures.names import setting_name
from ..formatting import listing, plural, rounded
from ..results.fit import WHAT_IF, Fit
from .brief import brief_of
from .pictures import pictures_of
from .story import Brief, Line, Picture, Story, TextTable

FEW_MARKETS = 10
ENOUGH = 0.8
"""The share of the statistics that should lie in their bands."""
_HEADINGS = ("Shares", "Worst-case loss", "Expected profit", "Final error, points")
_PLOTTED = ("trades", "median_size", "early", "top_trader", "move", "reversals", "final_price")
_PLOTTED += ("brier",)


def tell_of_fit(fit: Fit) -> Story:
    checks, real = fit.checks(), fit.table("real")
    parts = {kept_out: checks.filter(kept_out=kept_out) for kept_out in (False, True)}
    counts = {kept_out: len(real.filter(kept_out=kept_out)) for kept_out in parts}
    return Story(
        title="a fitted crowd",
        heading="Does the fitted crowd trade like the real one?",
        answer=[*_verdict(parts, counts), *_misses(parts)],
        warnings=[*fit.info["warnings"], *_cautions(fit, counts)],
        tables=[
            _what_if(fit),
            *(
                _checked(own, counts[kept_out], kept_out)
                for kept_out, own in parts.items()
                if len(own)
            ),
            _groups(fit),
        ],
        method=_method(fit),
    )


@brief_of.register
def _brief(fit: Fit, story: Story) -> Brief:
    checks, real = fit.checks(), fit.table("real")
    tiles = [Line("Real markets", f"{len(real):,}", plural(int(real["trades"].sum()), "trade"))]
    for kept_out, label in ((False, "Match where fitted"), (True, "Match where kept out")):
        if len(own := checks.filter(kept_out=kept_out)):
            tiles.append(Line(label, _tally(own), "statistics in their 90% bands"))
    assumptions = [
        f"The log's maker was {setting_name(fit.info['maker_label'])}.",
        "The same people come to your next markets, as often, with as much cash and knowledge.",
        "A deeper market or another fee draws nobody in and puts nobody off.",
        "The crowd is made of Kelly bettors, traders who go all in, chartists and noise. A log shows one "
        "depth, so the further you go from it, the more rests on that.",
    ]
    return Brief(story.heading, story.answer, tiles, story.tables[0], assumptions)


@pictures_of.register
def _pictures(fit: Fit) -> list[Picture]:
    known = set(fit.checks()["statistic"])
    caption = "The grey is a 90% band for each of the fitted markets, in rank order."
    return [
        Picture("bands", "One dot in ten falls outside by chance. One at the edge may be further."),
        *(Picture("likeness", caption, {"statistic": name}) for name in _PLOTTED if name in known),
    ]


def _tally(checks: pl.DataFrame) -> str:
    return f"{checks['within'].sum()} of {len(checks)}"


def _verdict(parts: dict[bool, pl.DataFrame], counts: dict[bool, int]) -> list[str]:
    fitted = f"In the {plural(counts[False], 'market')} fitted"
    if not counts[True]:
        return [
            f"It cannot be tested on so few markets. {fitted}, {_tally(parts[False])} statistics "
            "lie in their 90% bands."
        ]
    worst = min(own["within"].sum() / len(own) for own in parts.values())
    verdict = "Yes, on the whole" if worst >= ENOUGH else "Only in part" if worst >= 0.5 else "No"
    return [
        f"{verdict}. In the {plural(counts[True], 'market')} kept out of the fit, "
        f"{_tally(parts[True])} statistics lie in their 90% bands. {fitted}, {_tally(parts[False])} do."
    ]


def _misses(parts: dict[bool, pl.DataFrame]) -> list[str]:
    sentences = []
    for kept_out, where in ((True, "kept-out"), (False, "fitted")):
        misses = [
            f"{SHOWN[row['statistic']].label.lower()} ({_shown(row, 'real')} real, "
            f"{_shown(row, 'simulated')} simulated)".replace("brier", "Brier")
            for row in parts[kept_out].filter(within=False).to_dicts()
        ]
        if misses:
            sentences.append(f"What does not match in the {where} markets: {listing(misses)}.")
    return sentences


def _cautions(fit: Fit, counts: dict[bool, int]) -> list[str]:
    real, cautions = fit.table("real"), []
    if counts[False] < FEW_MARKETS:
        cautions.append(
            f"With {plural(counts[False], 'market')} to go by, the bands are wide and easy to meet. "
            "Take the what-if figures as rough."
        )
    if "traders" not in real:
        cautions.append(
            "The log does not say who traded, so the number of traders is a guess, and their answer "
            "to another depth is less sure."
        )
    if not real["brier"].count():
        cautions.append(
            "The log has no outcomes, so the traders are taken to be right on average. The maker's "
            "expected profit and the prices' error rest on that."
        )
    return cautions


def _shown(row: dict[str, Any], key: str) -> str:
    return f"{row[key]:.1%}" if SHOWN[row["statistic"]].is_share else rounded(row[key])


def _checked(checks: pl.DataFrame, markets: int, kept_out: bool) -> TextTable:
    rows = [
        [
            SHOWN[row["statistic"]].label,
            *(_shown(row, key) for key in ("real", "simulated")),
            f"{_shown(row, 'low')} to {_shown(row, 'high')}",
            "yes" if row["within"] else "NO",
        ]
        for row in checks.to_dicts()
    ]
    title = f"The {plural(markets, 'market')} {'kept out' if kept_out else 'fitted'}"
    return TextTable(title, ["Mean for a market", "Real", "Simulated", "90% band", "Within"], rows)


def _what_if(fit: Fit) -> TextTable:
    rows = []
    for cell in fit.what_if().partition_by("cell"):
        figures = cell.select("simulated", "low", "high").to_numpy(writable=True)
        figures[WHAT_IF.index("truth_distance")] *= 100
        texts = ("{} ({} to {})".format(*map(rounded, own)) for own in figures.tolist())
        rows.append([setting_name(cell["label"][0]), *texts])
    note = (
        "Means for one market. In brackets is the range that the log leaves open, among crowds "
        "of this kind. The first row is the log's own maker."
    )
    return TextTable("What this crowd would do", ["Maker", *_HEADINGS], rows, note)


def _groups(fit: Fit) -> TextTable:
    rows = [
        [
            f"{name}: {group['about']}",
            rounded(group["mean"]),
            f"{group['least']:,} to {group['most']:,}",
        ]
        for name, group in fit.info["groups"].items()
    ]
    title = f"Traders in the {fit.info['crowds']} crowds that fit"
    return TextTable(title, ["Group", "Mean", "Range"], rows)


def _method(fit: Fit) -> list[str]:
    info = fit.info
    return [
        *info["notes"],
        f"The log's maker is taken to be {info['maker_label']}. A log shows no fee; give any with "
        "--set maker.fee=RATE.",
        "When traders come, and how many and how unequally, was read off the log. Their cash, "
        f"information and noise were fitted by simulating {info['simulations']:,} markets, with seed "
        f"{info['seed']}.",
        "The saved scenario.toml is one such market, for run, sweep, compare and tune. Its replicates "
        f"take the {info['crowds']} crowds in turn.",
    ]
