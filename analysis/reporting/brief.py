"""A report's first page: what someone who only decides needs, in words and units."""

import re
from collections.abc import Callable
from functools import singledispatch

from ..figures.names import key_name, setting_name
from ..results.reproduction import Reproduction
from ..results.result import Result
from ..results.storage import Stored
from ..results.study import Study
from .papers_text import brief_of_papers
from .run_brief import brief_of_result
from .story import Brief, Story
from .study_brief import brief_of_study
from .tuning_text import limit_in_words

MOST_WARNINGS = 4  # More would not print on one page, so they open the next.


@singledispatch
def brief_of(subject: Stored, story: Story) -> Brief:
    return Brief(story.heading, story.answer, story.lines[:4])


brief_of.register(Result, brief_of_result)
brief_of.register(Study, brief_of_study)
brief_of.register(Reproduction, brief_of_papers)


def first_page(subject: Stored, whole: bool = True) -> tuple[Brief, Story]:
    """The brief, and what is left of the story. Without the `whole` page, nothing comes later."""
    story = subject.story()
    brief, worded = brief_of(subject, story), _wording(subject)
    if not whole:
        return brief._replace(answer=story.answer), story._replace(answer=[])
    said = {*brief.answer, *brief.assumptions, *brief.covers}
    warnings = [worded(text) for text in story.warnings if text not in said]
    unsaid = [worded(text) for text in story.answer if text not in said]
    rest = story._replace(
        answer=[*warnings[MOST_WARNINGS:], *unsaid],
        warnings=warnings[:MOST_WARNINGS],
        tables=[table for table in story.tables if table != brief.alternatives],
        method=[text for text in story.method if text not in said],
    )
    heading = worded(brief.heading) if isinstance(subject, Study) else brief.heading
    return brief._replace(heading=heading, answer=list(map(worded, brief.answer))), rest


def _label_in_words(name: str, study: Study) -> str:
    """A variant's own name is quoted, as "with a fee" would melt into a sentence."""
    is_phrase = "variant" in study.cells and " " in name and "=" not in name
    return f"“{name}”" if is_phrase else setting_name(name, study.keys)


def _wording(subject: Stored) -> Callable[[str], str]:
    """The terminal names settings as one would type them. This puts them in words."""
    words = {
        "--set maker.liquidity=": "a liquidity of ",
        "run, limit loss_bound": "run, limit the loss bound",
    }
    if isinstance(subject, Study):
        limits = subject.info.get("findings", {}).get("limits", ())
        words |= {limit["limit"]: f"“{limit_in_words(limit)}”" for limit in limits}
        words |= {name: _label_in_words(name, subject) for name in subject.cells["label"]}
        words |= {key: f"the {key_name(key)}" for key in subject.keys if key != key_name(key)}

    def worded(text: str) -> str:
        present = sorted((raw for raw in words if raw in text), key=len, reverse=True)
        if present:  # In one pass, so that a name within another is not worded twice.
            text = re.sub("|".join(map(re.escape, present)), lambda raw: words[raw[0]], text)
        return re.sub(r"(?<=own )(maker|world)(\.\w+)+", lambda key: key_name(key[0]), text)

    return worded
