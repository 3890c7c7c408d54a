"""Which of a trader's markets a wake-up goes to."""

from ...market.native import Floats, Ints, Struct, compiled, virtual
from ..randomness import Stream


class Attention(Struct):
    """Where each schedule serves one position this stays empty, and `Divided` is not compiled."""

    starts: Ints  # Schedule k serves the positions from starts[k] up to starts[k + 1].

    @virtual
    def choose(self, schedule: int, time: float) -> int:
        """The position that a schedule's wake-up at `time` is for."""
        ...

    def position_of(self, schedule: int, time: float) -> int:
        """`choose`, from Python."""
        return self.choose(schedule, time) if len(self.starts) else schedule


class Divided(Attention):
    """Each open market is as likely. With none open, the wake-up goes to a closed one, and is lost.

    The times of opening and closing are known in advance, so the choice can be made ahead of time.
    """

    states: Ints  # Of each schedule's random stream.
    random: Stream
    markets: Ints  # Of each position.
    opens: Floats  # Of each market.
    closes: Floats

    @compiled
    def choose(self, schedule: int, time: float) -> int:
        first, stop = self.starts[schedule], self.starts[schedule + 1]
        if stop - first == 1:
            return first
        self.random.state = self.states[schedule]
        position = first + self.random.below(stop - first)
        if not self.is_open(position, time):
            position = self.among_open(first, stop, time)
        self.states[schedule] = self.random.state
        return position

    @compiled
    def among_open(self, first: int, stop: int, time: float) -> int:
        count = 0
        for position in range(first, stop):
            count += self.is_open(position, time)
        left = self.random.below(count)
        for position in range(first, stop):
            left -= self.is_open(position, time)
            if left < 0:
                return position
        return first

    @compiled
    def is_open(self, position: int, time: float) -> bool:
        market = self.markets[position]
        return bool(self.opens[market] <= time <= self.closes[market])
