"""Replaying a log's markets side by side, for a maker that learns in each from all the others."""

from collections.abc import Sequence

import numpy as np

from ..market.ledger import Position
from ..market.native import Floats, Ints, Matrix, Struct, compiled, view
from ..market.venue import Venue
from .logs import Log

_MICROSECONDS_A_DAY = 86_400e6


def turns_of(log: Log) -> tuple[Ints, int | None]:
    """Whose turn each trade is, by time, and how many are at the instant of another market's.

    Trades of one instant go in the order of their markets. So do all, if there are several markets
    and the log has no times; the count is then None.
    """
    markets = np.arange(len(log.markets)).repeat(np.diff(log.bounds))
    if log.time_unit == "trade":
        return markets, 0 if len(log.markets) == 1 else None
    instants = log.times
    if "opened" in log.markets:  # Its times are days since each market's first trade.
        opened = log.markets["opened"].dt.epoch("us").to_numpy()
        instants = opened[markets] + np.round(log.times * _MICROSECONDS_A_DAY)
    order = np.argsort(instants, kind="stable")
    turns = markets[order]
    return turns, int(((np.diff(instants[order]) == 0) & (np.diff(turns) != 0)).sum())


class Lane(Struct):
    """One market's part of a log. Its venue's tape has a row for each of its trades."""

    venue: Venue
    bundles: Matrix
    pusher: Position
    targets: Matrix  # Empty if the bundles are given. Otherwise they are written.
    budgets: Floats

    @compiled
    def trade(self) -> None:
        venue, row = self.venue, self.venue.tape.rows
        venue.curve.catch_up(0.0)
        bundle = self.bundles[row : row + 1]
        if len(self.targets):
            venue.push(self.pusher, self.targets[row : row + 1], self.budgets[row:], bundle)
        else:
            venue.sell(bundle)


class Interleaving(Struct):
    addresses: Ints

    def __init__(self, lanes: Sequence[Lane]) -> None:
        super().__init__(addresses=np.array([lane.address for lane in lanes]))
        self.lanes = lanes  # An address keeps nothing alive.

    @compiled
    def play(self, turns: Ints) -> None:
        """Make the next trade of each of these markets."""
        for market in turns:
            view(Lane, self.addresses[market]).trade()
