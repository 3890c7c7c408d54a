"""The answer to a question with a range, in plain words."""

from typing import Any

import numpy as np

from ...market.buckets import Buckets
from ..figures.accuracy import certain
from ..figures.numeric import POINTS, buckets_of, ranked_probability_score
from ..formatting import number, rounded
from ..results.result import Result
from ..results.study import Study
from .story import Line, Story

Summary = dict[str, Any]


def lead_with_forecast(story: Story, result: Result, s: Summary) -> Story:
    """A run's story with the forecast first, if its question has a range."""
    if result.is_programme or not (buckets := buckets_of(result.info)):
        return story
    usual = f"What {_noun(buckets)} does the market forecast, and how good is the forecast?"
    return story._replace(
        heading=result.info.get("question") or usual,
        answer=[*forecast_of(result, s, buckets), *_judged(result, s, buckets), *story.answer],
        warnings=[*story.warnings, *_doubts(result)],
        lines=[*_lines(s, buckets, len(result.markets)), *story.lines],
    )


def units_notes(study: Study) -> list[str]:
    """A study averages dates, so it shows them as days."""
    buckets = buckets_of(study.info)
    if not (buckets and buckets.first_day):
        return []
    note = "The error of the median is in days."
    if set(POINTS) & set(study.headline_metrics):
        note += " A date is given as days after the start of the range."
    return [note]


def _noun(buckets: Buckets) -> str:
    return "date" if buckets.first_day else "number"


def forecast_of(result: Result, s: Summary, buckets: Buckets) -> list[str]:
    median, low, high = (buckets.text(s[k]) for k in ("median", "interval_low", "interval_high"))
    whose = "In the last round, the" if len(result.markets) > 1 else "The"
    return [
        f"{whose} market's forecast is {median} (its median), with an 80% chance that the "
        f"{_noun(buckets)} is between {low} and {high}."
    ]


def _judged(result: Result, s: Summary, buckets: Buckets) -> list[str]:
    sentences, markets = [], result.markets
    is_one = len(markets) == 1
    if s["median_error"] is not None:
        error = buckets.gap_text(s["median_error"])
        sentences.append(
            f"Someone who knew the true chances would have said {buckets.text(s['true_median'])}, "
            f"so the forecast was off by {error}."
            if is_one
            else f"Over all rounds, the forecast was off by {error} on average from that of "
            "someone who knew the true chances."
        )
    if s["outcome_error"] is None:
        return sentences
    miss, outcomes = buckets.gap_text(s["outcome_error"]), markets["outcome"].drop_nulls()
    if is_one and len(outcomes):
        sentences.append(
            f"The {_noun(buckets)} turned out to be in the bucket “{result.outcomes[outcomes[0]]}”, "
            f"whose middle is {miss} from the forecast."
        )
    else:
        sentences.append(f"On average the forecast was {miss} from the middle of what happened.")
    score = (
        f"The {'' if is_one else 'mean '}ranked probability score, which counts a near miss as "
        f"better than a far one, is {rounded(s['ranked_probability_score'])} (0 is perfect)"
    )
    if len(outcomes) == markets["outcome_error"].count():
        count = len(result.outcomes)
        even = ranked_probability_score(np.full(count, 1 / count), certain(outcomes, count))
        score += f", against {rounded(float(even.mean()))} for even odds on every bucket"
    return [*sentences, f"{score}."]


def _doubts(result: Result) -> list[str]:
    if not result.only_traded:
        return []
    return [
        "The securities do not price every bucket, so the median and its interval rest partly on "
        "the opening prices."
    ]


def _lines(s: Summary, buckets: Buckets, rounds: int) -> list[Line]:
    last = ", in the last round" if rounds > 1 else ""
    sides = "earlier as later" if buckets.first_day else "lower as higher"
    interval = f"{buckets.text(s['interval_low'])} to {buckets.text(s['interval_high'])}"
    lines = [
        Line("Median", buckets.text(s["median"]), f"as likely to be {sides}{last}"),
        Line("80% interval", interval, f"10% chance beyond each end{last}"),
    ]
    for key, meaning in (
        ("median_error", "against the true median"),
        ("outcome_error", "against the middle of the bucket that happened"),
    ):
        if s[key] is not None:
            lines.append(Line("Error of the median", buckets.gap_text(s[key]), meaning))
            break
    if (score := s["ranked_probability_score"]) is not None:
        lines.append(Line("Ranked score", number(score), "0 is perfect, 1 is worst"))
    return lines
