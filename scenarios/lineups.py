"""Which makers a replay tries, at which settings, and what it calls them."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import polars as pl

from ..market import InputError, Maker
from ..market.makers.matching import Choice, Matching, as_deep, as_maker, names_of, sets_liquidity
from ..market.native import Floats
from .scenario import Scenario
from .settings import change
from .studies.cells import cells_table, describe
from .studies.plans import Settings, Sweep


class Lineup:
    """The chosen makers at one setting of the varied keys. With `matched`, at equal loss bound."""

    def __init__(
        self,
        choices: Sequence[Choice],
        usual: Maker,
        setting: Settings,
        matched: bool,
        prior: Floats,
    ) -> None:
        self._usual, self._makers = usual, [as_maker(choice, usual) for choice in choices]
        if setting:
            self._makers = [_changed(own, setting) for own in self._makers]
        if varies_liquidity := "maker.liquidity" in setting:
            self._usual = as_deep(usual, self._makers[0].liquidity)
        given = [*choices, usual, setting.get("maker", "")]
        self.sets_liquidity = varies_liquidity or any(map(sets_liquidity, given))
        # A lone maker that is varied has just the settings that its cell is named for.
        may_move = matched and (len(choices) > 1 or not setting)
        free = [may_move and not sets_liquidity(choice) for choice in choices]
        self.matching = Matching(self._makers, free, self._usual, prior)

    def in_market(self, depth: float, prior: Floats) -> list[Maker]:
        """For a market that opens at `prior`. `depth` is its own liquidity, or NaN."""
        usual, *makers = self._usual, *self._makers
        if not math.isnan(depth):
            usual, *makers = (as_deep(each, depth) for each in (usual, *makers))
        return self.matching.apply(makers, usual, prior)


def pooled(usual: Maker, total_budget: float) -> Maker:
    """The usual maker of a replay whose markets all draw on one budget."""
    if not 1e-9 <= total_budget <= 1e15:
        raise InputError(f"a total budget must be from 1e-9 to 1e15, not {total_budget}")
    return usual.model_copy(update={"budget": usual.budget or "pooled"})


def check_pooled(makers: Sequence[Maker], total_budget: float | None) -> None:
    if total_budget and not any(maker.draws_on(total_budget) for maker in makers):
        raise InputError(
            "no maker draws on the total budget; that takes one on the logarithmic curve, with no "
            "budget of its own"
        )


def _changed(maker: Maker, setting: Settings) -> Maker:
    try:
        return change(Scenario(maker=maker), setting).maker
    except InputError as error:
        raise InputError(f"{maker.kind} cannot have {describe(setting)}: {error}") from None


def settings_of(
    vary: Mapping[str, Any], points: int | None, choices: Sequence[Choice], usual: Maker
) -> list[Settings]:
    """Every combination of the varied keys' values. With no keys, one that changes nothing."""
    if not vary:
        if points is not None:
            raise InputError("points is how many values a range gets; name a key to vary")
        return [{}]
    plan = Sweep.from_dict({"vary": vary, "points": points, "replicates": 1})
    for key in plan.vary:
        if key.partition(".")[0] != "maker":
            raise InputError(f"{key}: a replay can vary only the maker, as in maker.liquidity")
        if key in ("maker", "maker.kind") and len(choices) > 1:
            raise InputError(f"either name several makers or vary {key}, not both")
    return plan.cells(Scenario(maker=as_maker(choices[0], usual)))


def cells_of(choices: Sequence[Choice], usual: Maker, settings: list[Settings]) -> pl.DataFrame:
    """A row for each maker at each setting: its `label`, and its `variant` or its varied keys."""
    names = names_of(choices, [as_maker(choice, usual) for choice in choices])
    if settings == [{}]:
        return pl.DataFrame({"label": names, "variant": names})
    cells, labels = [], []
    for setting in settings:
        words = describe({key.removeprefix("maker."): value for key, value in setting.items()})
        for name in names:
            cells.append(setting | {"maker": name} if len(names) > 1 else setting)
            labels.append(f"{name}, {words}" if len(names) > 1 else words)
    return cells_table(cells, ()).select(pl.Series("label", labels), *map(pl.col, cells[0]))
