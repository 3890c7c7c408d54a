"""Large runs, each in a process of its own. Ten times the work should cost about ten times."""

import tempfile
from functools import partial

from measure import Row, alone, medians

NETWORK = {
    "traders.crowd.network": {"kind": "watts_strogatz", "k": 10, "p": 0.1},
    "traders.crowd.belief": "social",
}


def rows():
    with tempfile.TemporaryDirectory() as folder:
        streamed = f"out={folder + '/result'!r}, overwrite=True"
        for what, size, code in [
            ("1M traders, 10M wake-ups", 10**6, "run(crowd(2, {0}, 10 * {0}), tape=False)"),
            ("100,000 traders on a network", 10**5, "run(change(crowd(2, {0}, 10 * {0}), {1}))"),
            ("10,000 outcomes, 20,000 wake-ups", 10**4, "run(crowd({0}, 100, 20_000), tape=False)"),
            ("100M wake-ups, no tape", 10**8, "run(crowd(2, 1000, {0}), tape=False)"),
            ("100M wake-ups, saved", 10**8, f"run(crowd(2, 1000, {{0}}), {streamed})"),
        ]:
            sizes = (
                partial(alone, code.format(n, NETWORK) + ".summary()") for n in (size // 10, size)
            )
            small, large = medians(*sizes, rounds=1 if size == 10**8 else 3)
            growth = large[0] / small[0]
            measured = f"{large[0]:.1f} s, {large[1]:.0f} MB: {growth:.0f}× the time of a tenth"
            yield Row(what, measured)
