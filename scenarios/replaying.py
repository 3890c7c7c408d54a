"""Putting a recorded flow through a maker."""

import numpy as np

from ..analysis.result import Result
from ..analysis.tally import Terms
from ..analysis.tapes import Recorder, weights_table
from ..market import Maker
from .logs import Log


def replay(log: Log, maker: Maker, prior: np.ndarray | None = None) -> Result:
    """Each market of the log against a fresh copy of `maker`."""
    recorder, terms, books = Recorder(True), [], []
    for bundles, outcome in log.flows:
        desk = maker.open(len(log.outcomes), None if prior is None else prior.tolist())
        book = desk.book
        books.append(book)
        terms.append(Terms(desk.quote, book.liquidity, desk.loss_bound, outcome, book.euclidean))
        recorder.open(terms[-1])
        costs, fees, prices = desk.replay(bundles)
        times, bundles = np.arange(1.0, len(costs) + 1), np.ascontiguousarray(bundles)
        recorder.add(
            {"time": times, "cost": costs, "fee": fees, "bundle": bundles, "prices": prices}
        )
    info = {"kind": "replay", "outcomes": log.outcomes, "maker": maker.to_dict()}
    return Result(info, recorder.tables({}) | weights_table(books))
