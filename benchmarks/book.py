"""The order book beside its peers."""

import sys
from functools import partial

from measure import HERE, Row, command, medians


def rates(name, traders, *mode):
    script = HERE / "peers" / f"{name}_book.py"
    return [*map(int, command(sys.executable, script, traders, 2_000_000, *mode).split())]


def rows():
    for traders in (1000, 100_000):
        peers = [("oddsmith",), ("bourse", "batch"), ("numba", "clocks")]
        measures = (partial(rates, name, traders, *mode) for name, *mode in peers)
        for which, (ours, bourse, numba) in zip(
            ("first run", "repeated"), medians(*measures, rounds=5).T, strict=True
        ):
            yield Row(
                f"An order book, {traders:,} traders, {which}",
                f"{ours / 1e6:.1f}M orders/s: {ours / bourse:.1f}× bourse, {ours / numba:.2f}× numba",
            )
