"""The calendar, where the wake-ups that can be drawn ahead wait."""

import numpy as np

from ...market.native import Floats, Ints, Struct, compiled, view
from ...market.simplex import smallest
from ..traders.schedules import ScheduleHooks
from ..world.state import WorldState
from .attention import Attention


class Calendar(Struct):
    """Draws all traders' wake-ups for a window of time, and bucket-sorts them.

    That is about twice as fast as a heap. Wake-ups are in order of time, then of schedule, and
    `numbers` has the position that each is for.
    """

    horizon: float
    schedules: Ints  # Addresses.
    worlds: Ints  # The address of the world that each schedule sees, or one for all.
    attention: Attention
    upcoming: Floats  # Each schedule's latest wake-up, whose successor is not drawn yet.
    target: int  # How many wake-ups a window should hold.
    start: float
    width: float
    end: float
    scanned: int  # The schedule whose wake-ups are being drawn.
    drawn: int
    drawn_times: Floats
    drawn_traders: Ints
    buckets: Ints
    count: int
    cursor: int
    times: Floats
    numbers: Ints

    def resize(self, capacity: int) -> None:
        """Make room. The sorted window must have been used up."""
        times = np.empty((2, capacity))
        numbers = np.empty((3, capacity + 1), np.int64)
        if self.drawn:
            times[0, : self.drawn] = self.drawn_times[: self.drawn]
            numbers[0, : self.drawn] = self.drawn_traders[: self.drawn]
        self.drawn_times, self.times = times
        self.drawn_traders, self.numbers, self.buckets = numbers

    @compiled
    def wind_up(self, first: int, stop: int) -> None:
        """Start these schedules, and draw the first wake-up of each that does not watch the price."""
        for number in range(first, stop):
            self.scanned, schedule = number, view(ScheduleHooks, self.schedules[number])
            schedule.start(self.world_of(number))
            schedule.repeats = 0
            if not schedule.slack_slot:
                self.upcoming[number] = self.next_wake(number, schedule.enter)

    @compiled
    def next_wake(self, number: int, now: float) -> float:
        self.scanned = number
        return view(ScheduleHooks, self.schedules[number]).next_wake(now, self.world_of(number))

    @compiled
    def world_of(self, number: int) -> WorldState:
        return view(WorldState, self.worlds[min(number, len(self.worlds) - 1)])

    @compiled
    def refill(self) -> bool:
        """Move on to the next window. False asks for a `resize`, after which it carries on."""
        end = min(self.start + self.width, self.horizon)
        times, traders, upcoming = self.drawn_times, self.drawn_traders, self.upcoming
        # Each wake-up is written at the end of the list, which grows only if it is due: that
        # takes no branch that the processor could guess wrong.
        drawn = done = self.drawn
        for number in range(len(upcoming)):
            times[drawn], traders[drawn] = upcoming[number], number
            drawn = min(drawn + (upcoming[number] <= end), len(times) - 1)
        while done < drawn < len(times) - 1:
            number = traders[done]
            time = self.next_wake(number, times[done])
            upcoming[number], times[drawn], traders[drawn] = time, time, number
            done, drawn = done + 1, drawn + (time <= end)
        self.drawn = done
        if done < drawn or drawn == len(times) - 1:
            self.width = (end - self.start) / 4  # What is drawn past the new end will wait.
            return False
        self.end = end
        self.sort()
        if len(self.attention.starts):
            for k in range(self.count):
                self.numbers[k] = self.attention.choose(self.numbers[k], self.times[k])
        self.start = end if self.drawn else smallest(upcoming)
        self.width *= min(2.0, self.target / max(self.count, 1))
        self.width = max(self.width, 1e-15 * self.horizon)
        return True

    @compiled
    def sort(self) -> None:
        """Move the drawn wake-ups that are due by `end` into `times` and `numbers`, in order."""
        drawn, start, end = self.drawn, self.start, self.end
        scale = (drawn - 1) / (end - start) if end - start > 1e-280 else 0.0
        for bucket in range(drawn + 1):
            self.buckets[bucket] = 0
        for k in range(drawn):
            if self.drawn_times[k] <= end:
                self.buckets[int((self.drawn_times[k] - start) * scale) + 1] += 1
        fullest = 0
        for bucket in range(drawn):
            fullest = max(fullest, self.buckets[bucket + 1])
            self.buckets[bucket + 1] += self.buckets[bucket]
        kept = 0
        for k in range(drawn):
            time, number = self.drawn_times[k], self.drawn_traders[k]
            if time <= end:
                bucket = int((time - start) * scale)
                place = self.buckets[bucket]
                self.buckets[bucket] = place + 1
                self.times[place], self.numbers[place] = time, number
            else:
                self.drawn_times[kept], self.drawn_traders[kept] = time, number
                kept += 1
        self.count, self.cursor, self.drawn = drawn - kept, 0, kept
        # Shell sort, so that a burst in one bucket does not take quadratic time.
        gap = fullest // 8
        while gap > 1:
            self.insertion_pass(gap)
            gap = gap * 3 // 7
        self.insertion_pass(1)

    @compiled
    def insertion_pass(self, gap: int) -> None:
        times, numbers = self.times, self.numbers
        for k in range(gap, self.count):
            time, number, place = times[k], numbers[k], k
            while place >= gap and (times[place - gap], numbers[place - gap]) > (time, number):
                times[place], numbers[place] = times[place - gap], numbers[place - gap]
                place -= gap
            times[place], numbers[place] = time, number
