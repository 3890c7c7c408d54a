"""Finding a root from compiled code, which cannot pass a function."""

import math

from .native import Struct, compiled


class Root(Struct):
    """The secant method for a rising function, within a bracket. Its caller evaluates at `x`."""

    x: float
    least: float
    most: float
    low: float
    high: float
    slope: float
    last_x: float
    last_excess: float
    trials: int

    @compiled
    def start(self, x: float, least: float, most: float) -> None:
        self.x, self.least, self.most = min(max(x, least), most), least, most
        self.low, self.high, self.trials = -math.inf, math.inf, 0

    @compiled
    def moves(self, excess: float, enough: float, slope: float) -> bool:
        """Choose the next `x`, unless this one will do. `slope` is a guess, for the first move."""
        x, self.trials = self.x, self.trials + 1
        if not abs(excess) > enough or self.trials > 100:
            return False
        self.low, self.high = (self.low, x) if excess > 0 else (x, self.high)
        if self.trials > 1:
            slope = (excess - self.last_excess) / (x - self.last_x)
            slope = slope if slope > 0 else self.slope / 8
        self.slope, self.last_x, self.last_excess = slope, x, excess
        after = min(max(x - excess / slope, self.least), self.most)
        if not abs(after - x) > 4e-16 * abs(x):
            return False
        is_slow = self.trials > 6 and self.trials % 2 == 0 and self.high - self.low < math.inf
        if is_slow or not self.low < after < self.high:
            after = (self.low + self.high) / 2
        if not self.low < after < self.high:
            return False
        self.x = after
        return True
