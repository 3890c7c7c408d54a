"""Running a scenario from open to settlement in one call."""

from collections.abc import Callable, Sequence
from pathlib import Path

from ..analysis.results.folders import staged
from ..analysis.results.result import Result
from .files import as_scenario, inputs_of
from .scenario import Scenario
from .simulation import Simulation


def run(
    scenario: Scenario | str | Path,
    *,
    tape: bool = True,
    out: str | Path | None = None,
    overwrite: bool = False,
    command: str | None = None,
    inputs: Sequence[Path] = (),
    review: Callable[[Result], None] | None = None,
) -> Result:
    """Run a scenario, or the one that `load` finds by this name.

    With `tape=False` the summary is the same, and memory stays flat. So it does with `out`, a
    folder to save the result in, as the tape is streamed there. `command` goes in the report.
    Saving never replaces the scenario's files, nor any other `inputs`. `review` sees the result
    before it is saved.

    >>> round(run(Scenario()).summary()["loss_bound"], 2)  # An LMSR's is 100 ln 2.
    69.31
    """
    source, scenario = scenario, as_scenario(scenario)
    inputs = [*inputs, *inputs_of(source), *inputs_of(scenario)]
    if out is None:
        result = _run(scenario, tape, review)
        result.inputs = inputs
        return result
    with staged(Path(out), overwrite, inputs) as stage:
        spool = stage.with_name("spool")
        spool.mkdir()
        result = _run(scenario, tape and spool, review)
        result.info |= {"command": command} if command else {}
        result.write(stage)
    saved = Result.load(out)
    saved.memory, saved.maker_memory = result.memory, result.maker_memory
    return saved


def _run(scenario: Scenario, tape: bool | Path, review: Callable[[Result], None] | None) -> Result:
    result = Simulation(scenario, tape=tape).finish()
    if review:
        review(result)
    return result
