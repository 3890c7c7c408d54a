"""One market: its maker's curve, its tape and perhaps a book. It is the only place where an order fills."""

import math

from .learning.learners import LARGEST
from .ledger import Position
from .makers.curve import Curve
from .native import Floats, Matrix, Struct, compiled, virtual
from .order import CLOSED, FILLED, NO_CASH, PRICE_LIMIT, TOO_LARGE
from .simplex import copy
from .tape import Tape


class Venue(Struct):
    """Runs come in by `execute`; replays, stress tests and desks by `sell` and `push`.

    All of them end in `fill`. The caller sees to it that the tape has room.
    """

    curve: Curve  # The maker's. Its prices are the market's.
    counter: Curve  # What traders order from: the same or, with a book, both together.
    tape: Tape
    has_book: bool
    alerted: int  # The address of a position that waits to hear of a fill, or 0.
    is_open: bool
    withholds: bool  # It will be void, so gains must not be spent in other markets.

    def __init__(self, curve: Curve) -> None:
        super().__init__(tape=Tape())
        self.stand(curve)

    def stand(self, curve: Curve) -> None:
        """Put the maker on this curve."""
        self.curve = self.counter = curve

    @virtual
    def show(self, time: float) -> None:
        """With a book, as are the next four: get the `counter` ready for a trader."""

    @virtual
    def match(self, buyer: Position, time: float, most: float) -> int:
        """`execute`."""
        ...

    @virtual
    def place(self, owner: Position, entry: Floats, time: float) -> int:
        """Take a limit order from a `Slip`. Returns FILLED, or the reason."""
        ...

    @virtual
    def cancel(self, owner: Position) -> None:
        """Cancel all of a position's resting orders."""

    @virtual
    def uncross(self, time: float) -> None:
        """Fill the resting orders that the maker's quote has moved past."""

    @compiled
    def fill(self) -> None:
        """The maker sells the pending order, and moves to its next quote."""
        curve, tape, row = self.curve, self.tape, self.tape.rows
        tape.costs[row] = curve.cost
        if curve.fee:
            tape.fees[row] = curve.fee
        curve.advance()
        self.end_row()

    @compiled
    def end_row(self) -> None:
        """Finish a row of the tape with the quote and the depth that the fill left."""
        curve, tape, row = self.curve, self.tape, self.tape.rows
        copy(curve.prices, tape.prices[row])
        if len(tape.depths):
            tape.depths[row] = curve.liquidity
        tape.rows = row + 1

    @compiled
    def execute(self, buyer: Position, time: float, most: float) -> int:
        """Fill the pending order if it costs `most` or less. Returns FILLED, or the reason."""
        curve, tape, row = self.curve, self.tape, self.tape.rows
        self.counter.pending = False
        if not self.is_open:
            return CLOSED
        if self.has_book:
            return self.match(buyer, time, most)
        if not (curve.size <= LARGEST and abs(curve.cost) <= LARGEST):
            return TOO_LARGE
        if curve.cost > most:
            return PRICE_LIMIT
        paid = buyer.paid
        if not buyer.post(curve.bundle, curve.cost):
            return NO_CASH
        if self.withholds:
            buyer.withhold_gains(paid)
        tape.times[row], tape.traders[row] = time, buyer.number
        copy(curve.bundle, tape.bundles[row])
        self.fill()
        return FILLED

    @compiled
    def sell(self, flow: Matrix) -> None:
        """Fill each bundle in turn, for buyers whose accounts are not ours to check."""
        for row in range(len(flow)):
            self.curve.order(flow[row])
            self.fill()

    @compiled
    def push(self, buyer: Position, targets: Matrix, budgets: Floats, flow: Matrix) -> None:
        """Buy toward each target within its budget, and write what was bought in `flow`.

        With nothing to buy, the row's cost is NaN.
        """
        curve, tape = self.curve, self.tape
        for row in range(len(targets)):
            curve.order_to(targets[row])
            buyer.wallet.cash = budgets[row]
            buyer.afford(curve, 0.0)
            if curve.pending:
                copy(curve.bundle, flow[row])
                self.fill()
            else:
                tape.costs[tape.rows] = math.nan
                tape.rows += 1
