"""The fastest framework found: cimba's compiled events, one model per trader."""

import math

import cimba as cb
import polars as pl
from harness import CASH, FRACTION, LIQUIDITY, main


class Book(cb.Model):
    prices: cb.Array[float]
    bundle: cb.Array[float]
    horizon: float
    tape: cb.Dataset = cb.Dataset()


class Trader(cb.Model):
    book: cb.Ref[Book]
    number: int
    cash: float
    belief: cb.Array[float]
    shares: cb.Array[float]

    @cb.on_start
    def join(self):
        total = 0.0
        for j in range(len(self.belief)):
            self.belief[j] = cb.random.gamma(5.0)
            total += self.belief[j]
        for j in range(len(self.belief)):
            self.belief[j] /= total
        cb.schedule(self.wake, cb.random.exponential(1.0))

    @cb.event
    def wake(self):
        book = self.book
        if cb.now() > book.horizon:  # The window alone does not stop events that renew themselves.
            return
        cb.schedule(self.wake, cb.random.exponential(1.0))
        outcomes = len(book.prices)
        cost = -1e300
        for j in range(outcomes):
            ratio = 1 - FRACTION + FRACTION * self.belief[j] / book.prices[j]
            book.bundle[j] = LIQUIDITY * math.log(ratio)
            cost = max(cost, -book.bundle[j])
        if cost > self.cash:
            return
        self.cash -= cost
        book.tape.record(cb.now())
        book.tape.record(float(self.number))
        book.tape.record(cost)
        for j in range(outcomes):
            self.shares[j] += book.bundle[j] + cost
            book.tape.record(book.bundle[j] + cost)
        for j in range(outcomes):
            book.prices[j] += FRACTION * (self.belief[j] - book.prices[j])
            book.tape.record(book.prices[j])


class Crowd(cb.Model):
    book: Book
    size: cb.Param[int]

    @cb.process
    def populate(self):
        outcomes = len(self.book.prices)
        for i in range(self.size):
            cb.spawn(Trader, book=self.book, number=i, cash=CASH, belief=outcomes, shares=outcomes)


def run(outcomes, traders, wakeups):
    book, crowd = Book(), Crowd()
    book.prices, book.bundle = cb.Array([1 / outcomes] * outcomes), cb.Array(outcomes)
    crowd.book, crowd.size, book.horizon = book, traders, wakeups / traders
    book.tape.capture()
    experiment = cb.Experiment(crowd, window=cb.Window(duration=wakeups / traders), seed=1)
    result = experiment.run(workers=1, on_failure="raise")
    rows = result[book].tape.trial(0, 0)[1].reshape(-1, 3 + 2 * outcomes)
    return pl.DataFrame(
        {
            "time": rows[:, 0],
            "trader": rows[:, 1].astype(int),
            "cost": rows[:, 2],
            "bundle": rows[:, 3 : 3 + outcomes],
            "prices": rows[:, 3 + outcomes :],
        }
    )


main(run)
