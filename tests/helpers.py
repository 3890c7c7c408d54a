import numpy as np
from polars.testing import assert_frame_equal

from oddsmith.agents import Dirichlet, Nudge, Poisson, Traders
from oddsmith.scenarios import Scenario, change, run

WORKED_FLOW = [(4, 0, 0), (0, -2, 0), (0, 0, 7), (1, 0, 3)]
PUMP = np.tile([[1.0, 0.0], [-1.0, 0.0]], (500, 1))


def alternating(periods, trades=100):
    """The flows of Table 2: unit purchases, in equal periods that alternate between outcomes."""
    return np.eye(2)[np.arange(trades) // (trades // periods) % 2]


def crowd(**changes):
    usual = {
        "name": "crowd",
        "count": 20,
        "cash": 1e6,
        "belief": Dirichlet(),
        "schedule": Poisson(),
    }
    return Traders(**usual | {"strategy": Nudge(fraction=0.1)} | changes)


def both_speeds(described):
    """The result, once it is known to be the same on both speeds of the engine."""
    fast, slow = (run(change(described, {"engine": e})) for e in ("compiled", "simpy"))
    for table in fast.tables:
        assert_frame_equal(fast.table(table), slow.table(table), check_exact=True)
    return fast


def scenario(*groups, **changes):
    return Scenario(**{"horizon": 20.0, "traders": groups or [crowd()]} | changes)
