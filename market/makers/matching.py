"""Makers side by side. One liquidity is not one depth on different curves."""

from collections.abc import Mapping, Sequence
from typing import Any

from ..native import Floats
from ..simplex import opening_prices
from .lmsr import Lmsr, Quadratic
from .maker import BY_THE_CLOCK, Maker
from .self_sizing import SelfSizing

Choice = Maker | str | Mapping[str, Any]


def as_maker(choice: Choice, usual: Maker) -> Maker:
    """A kind, a table or a maker, with the usual maker's settings where it gives none."""
    if choice == usual.kind:
        return usual
    maker = Maker.from_dict(choice)
    inherited = {"liquidity", "fee"} - maker.model_fields_set
    if usual.needs_a_clock and not maker.needs_a_clock:
        inherited |= {*BY_THE_CLOCK}
    if _passes_on_its_budget(usual, maker):
        inherited.add("budget")
    shared = {key: getattr(usual, key) for key in inherited}
    return maker.model_copy(update=shared)


def _passes_on_its_budget(usual: Maker, maker: Maker) -> bool:
    """A cap passes to those that can take it. A self-sizing maker's own is matched instead."""
    if not usual.budget or maker.budget or (isinstance(usual, SelfSizing) and usual.own_budget):
        return False
    return maker.curve(opening_prices(2, None)).logarithmic


def sets_liquidity(choice: Choice) -> bool:
    if isinstance(choice, Maker):
        return "liquidity" in choice.model_fields_set
    return isinstance(choice, Mapping) and "liquidity" in choice


def names_of(choices: Sequence[Choice], makers: Sequence[Maker]) -> list[str]:
    """A different name for each, with the liquidities that were chosen, if the makers' differ.

    A liquidity that was not chosen is left out, as matching may yet change it.
    """
    depths_differ = len({maker.liquidity for maker in makers}) > 1
    names: list[str] = []
    for choice, maker in zip(choices, makers, strict=True):
        name = maker.label()
        if depths_differ and sets_liquidity(choice):
            name += f" liquidity={maker.liquidity:.10g}"
        names.append(f"{name} ({len(names) + 1})" if name in names else name)
    return names


def as_deep(maker: Maker, liquidity: float) -> Maker:
    return maker.model_copy(update={"liquidity": float(liquidity)})


class Matching:
    """Gives makers on another curve than the `usual` one's, and `free` to move, its loss bound.

    The bound to match is that of the first maker on the usual curve, or else of `usual` itself.
    A maker with no bound goes by that of the plain maker on its curve. A self-sizing maker counts
    as a curve of its own, and one that was given a budget stays as it is.
    """

    def __init__(
        self, makers: Sequence[Maker], free: Sequence[bool], usual: Maker, prior: Floats
    ) -> None:
        curve, *self._curves = (_plain_maker(maker, prior) for maker in (usual, *makers))
        self._moves = [
            may and own is not curve and not maker.budget
            for may, own, maker in zip(free, self._curves, makers, strict=True)
        ]
        self._reference = self._curves.index(curve) if curve in self._curves else None
        self._curve = curve

    @property
    def moves_any(self) -> bool:
        return any(self._moves)

    def apply(self, makers: Sequence[Maker], usual: Maker, prior: Floats) -> list[Maker]:
        if not self.moves_any:
            return list(makers)
        reference = usual if self._reference is None else makers[self._reference]
        target = _bound(reference, self._curve, prior)
        return [
            _at_bound(maker, curve, target, prior) if moves and target else maker
            for maker, curve, moves in zip(makers, self._curves, self._moves, strict=True)
        ]


def _plain_maker(maker: Maker, prior: Floats) -> type[Maker]:
    if isinstance(maker, SelfSizing):
        return SelfSizing
    curve = maker.curve(prior)
    return Lmsr if curve.logarithmic else Quadratic if curve.euclidean else type(maker)


def _bound(maker: Maker, curve: type[Maker], prior: Floats) -> float | None:
    bound = maker.loss_bound(prior)
    if bound is None and curve in (Lmsr, Quadratic):
        return curve(liquidity=maker.liquidity).loss_bound(prior)
    return bound


def _at_bound(maker: Maker, curve: type[Maker], target: float, prior: Floats) -> Maker:
    """Most bounds are in proportion to the liquidity, and take one step."""
    if maker.sized_by == "budget":
        return maker.model_copy(update={"budget": float(target)})
    for _ in range(100):
        bound = _bound(maker, curve, prior)
        if not bound or abs(bound / target - 1) < 1e-12:
            break
        maker = as_deep(maker, min(max(maker.liquidity * target / bound, 1e-9), 1e15))
    return maker
