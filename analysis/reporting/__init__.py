"""Results in words, tables and a page."""

from ..formatting import printable
from ..results.fit import Fit
from ..results.reproduction import Reproduction
from ..results.result import Result
from ..results.storage import Stored
from ..results.study import Study
from .fit_text import tell_of_fit
from .learner_text import diagnose
from .page import fragment, write_report
from .papers_text import tell_of_papers
from .run_text import tell
from .story import Story
from .study_text import conclude

__all__ = ["as_text", "diagnose", "fragment", "story_of", "write_report"]


def story_of(subject: Stored) -> Story:
    if isinstance(subject, Result):
        return tell(subject)
    if isinstance(subject, Study):
        return conclude(subject)
    if isinstance(subject, Fit):
        return tell_of_fit(subject)
    assert isinstance(subject, Reproduction)
    return tell_of_papers(subject)


def as_text(subject: Stored) -> str:
    story, tables = story_of(subject), f"Tables: {', '.join(subject.tables)}."
    return printable("\n".join([*story.answer, *story.warnings, tables]))
