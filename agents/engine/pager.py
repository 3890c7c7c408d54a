"""Hands a venue's tape on, page by page."""

from collections.abc import Callable

from ...market.tape import Page, Tape, row_bytes

_FIRST_PAGE_BYTES = 2**21


class Pager:
    """Pages start small and grow, as wake-ups need not lead to trades."""

    def __init__(
        self,
        tape: Tape,
        outcomes: int,
        wakeups: float,
        page_bytes: int,
        record: Callable[[Page], None],
        with_depths: bool,
    ) -> None:
        self._with_depths = with_depths
        self._tape, self._outcomes, self.record = tape, outcomes, record
        self._limit = max(page_bytes // row_bytes(outcomes), 16)
        self._expected = int(wakeups + 5 * wakeups**0.5) + 64
        self._has_recorded = False
        self._new_page(1 + _FIRST_PAGE_BYTES // row_bytes(outcomes))

    def flush(self) -> None:
        """Record the rows that are new. The first page goes even if empty, for its columns."""
        if self._tape.rows > self._tape.taken or not self._has_recorded:
            self.record(self._tape.take())
            self._has_recorded = True

    def turn(self) -> None:
        self.flush()
        self._new_page(4 * self._rows)

    def _new_page(self, most: int) -> None:
        self._rows = min(most, self._limit, self._expected if self._expected > 0 else most)
        self._expected -= self._rows
        self._tape.new_page(self._rows, self._outcomes, self._with_depths)
