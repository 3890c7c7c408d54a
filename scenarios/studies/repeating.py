"""One run of a study again."""

import math
from pathlib import Path
from typing import Any

from ...analysis import Result, Study
from ...analysis.results.migration import cell_settings
from ...market import InputError
from ..files import inputs_of
from ..running import run
from ..scenario import Scenario
from ..settings import change
from .identity import file_digest


def scenario_of(study: Study | str | Path, row: int, scenario: Scenario | None = None) -> Scenario:
    """The scenario of one row of `study.runs`, if the files that it reads are as they were."""
    study = study if isinstance(study, Study) else Study.load(study)
    if "scenario" not in study.info or not 0 <= row < len(study.runs):
        raise InputError(
            f"this study has no run {row}; its rows go from 0 to {len(study.runs) - 1}"
        )
    settings = cell_settings(study.info, study.cells["settings"][study.runs["cell"][row]])
    base = scenario or Scenario.from_dict(study.info["scenario"])
    scenario = change(base, settings | {"replicate": study.runs["replicate"][row]})
    for path in inputs_of(scenario):
        if study.info.get("data_files", {}).get(str(path)) not in (None, file_digest(path)):
            raise InputError(
                f"{path} has changed or gone since the study, so run {row} cannot be repeated; "
                "put it back, or run the study again"
            )
    return scenario


def rerun(
    study: Study | str | Path, row: int, scenario: Scenario | None = None, **options: Any
) -> Result:
    """One row of a study again, with its full tape. `options` are those of `run`.

    A study only stores the name of a `process`, so pass its `scenario` if it has one of yours.

    >>> from oddsmith.scenarios import sweep
    >>> study = sweep("company", replicates=2, workers=1)
    >>> len(rerun(study, 1).trades) == study.runs["trades"][1]
    True
    """
    study = study if isinstance(study, Study) else Study.load(study)

    def review(result: Result) -> None:
        then, now = study.runs.row(row, named=True), result.summary()
        keys = [key for key in ("trades", "revenue") if then.get(key) is not None]
        if not all(math.isclose(then[key], now[key], rel_tol=1e-6, abs_tol=1e-9) for key in keys):
            result.info["warnings"] = [
                f"This is not the run that the study had as run {row}. Your own code, a file that "
                "it reads, or the version of Oddsmith or a library has changed since."
            ]

    return run(scenario_of(study, row, scenario), review=review, **options)
