"""SimPy's clock, with exact times, a fixed order within an instant, and checked delays."""

import heapq
import math
from collections.abc import Callable, Iterable
from typing import Any

import simpy
from simpy.events import URGENT

from ..traders.schedules import MAX_WAKEUPS_AT_ONCE, snap

# SimPy's own events have priority 0 or 1. Built-in traders come before them, in the order of
# their event codes; batches, samples of a book and the close come after.
BUILT_IN, CLEAR, SAMPLE, CLOSE = -(2**62), 2, 3, 4
_snap = vars(snap)["py_func"]


class Clock(simpy.Environment):
    """What a user's trader sees as `env`."""

    def __init__(self, horizon: float) -> None:
        super().__init__(0.0)
        self.horizon = horizon
        self._instant, self._repeats = 0.0, 0
        self.timeout: Any = self._checked_timeout

    def at(self, time: float, priority: int = 1, value: Any = None) -> simpy.Event:
        """An event at exactly `time`; `timeout(time - now)` could be off by a rounding error."""
        event = simpy.Event(self)
        event._ok, event._value = True, value
        heapq.heappush(self._queue, (time, priority, next(self._eid), event))  # pyright: ignore
        return event

    def start_at_once(self, processes: Iterable[Any], step: Callable[[], None]) -> None:
        """Run these generators, and any that they start, up to their first waits, before all else."""
        waiting, self._queue = self._queue, []
        for process in processes:
            self.process(process)
        while self._queue and self._queue[0][:2] == (self._now, URGENT):
            step()
        for event in self._queue:
            heapq.heappush(waiting, event)
        self._queue = waiting

    def skip_to(self, time: float) -> None:
        """Move on to a time before which nothing is due."""
        self._now = time

    def _checked_timeout(self, delay: float = 0.0, value: Any = None) -> simpy.Event:
        # SimPy would take a NaN, and then run its clock backwards.
        if not 0 <= delay < math.inf:
            raise ValueError(f"a delay must be finite and not negative, not {delay}")
        now = self._now
        time = now + float(delay)
        if time > self.horizon:
            time = _snap(time, now, self.horizon)
        elif time == now:
            self._repeats = self._repeats + 1 if now == self._instant else 0
            self._instant = now
            if self._repeats > MAX_WAKEUPS_AT_ONCE:
                raise ValueError("it waits for no time, over and over, so the clock cannot move")
        return self.at(time, 1, value)
