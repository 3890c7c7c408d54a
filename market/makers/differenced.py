"""Curves that are given by a cost function, and priced by its differences."""

from ..native import compiled, virtual
from .curve import Curve


class Differenced(Curve):
    """A curve whose cost is the difference of two large numbers, which would lose dust."""

    @virtual
    def charge(self, scale: float) -> float:
        """The cost of `scale` times the purchase. Sets the fill and the `next_` fields."""
        ...

    @compiled
    def price(self) -> float:
        if self.size == 0:
            self.charge(0.0)
            return 0.0
        scale = 1e-5 * self.liquidity / self.size
        if not 1 < scale < 1e300:
            return self.charge(1.0)
        # Read a tiny cost off the parabola through two small ones.
        once, twice = self.charge(scale), self.charge(2 * scale)
        self.charge(1.0)
        return max((2 * once - twice / 2 + (twice / 2 - once) / scale) / scale, 0.0)

    @compiled
    def advance(self) -> None:
        self.move_to_fill()
