"""One market: its maker's curve and its tape. It is the only place where an order fills."""

import math

from .learning.learners import LARGEST
from .ledger import Position
from .makers.curve import Curve
from .native import Floats, Matrix, Struct, compiled
from .order import CLOSED, FILLED, NO_CASH, PRICE_LIMIT, TOO_LARGE
from .simplex import copy
from .tape import Tape


class Venue(Struct):
    """Runs come in by `execute`; replays, stress tests and desks by `sell` and `push`.

    All of them end in `fill`. The caller sees to it that the tape has room.
    """

    curve: Curve
    tape: Tape
    is_open: bool

    def __init__(self, curve: Curve) -> None:
        super().__init__(curve=curve, tape=Tape())

    @compiled
    def fill(self) -> None:
        """The maker sells the pending order, and moves to its next quote."""
        curve, tape, row = self.curve, self.tape, self.tape.rows
        tape.costs[row] = curve.cost
        if curve.fee:
            tape.fees[row] = curve.fee
        curve.advance()
        copy(curve.prices, tape.prices[row])
        if len(tape.depths):
            tape.depths[row] = curve.liquidity
        tape.rows = row + 1

    @compiled
    def execute(self, buyer: Position, time: float, most: float) -> int:
        """Fill the pending order if it costs `most` or less. Returns FILLED, or the reason."""
        curve, tape, row = self.curve, self.tape, self.tape.rows
        curve.pending = False
        if not self.is_open:
            return CLOSED
        if not (curve.size <= LARGEST and abs(curve.cost) <= LARGEST):
            return TOO_LARGE
        if curve.cost > most:
            return PRICE_LIMIT
        if not buyer.post(curve.bundle, curve.cost):
            return NO_CASH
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
