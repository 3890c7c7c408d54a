"""A trader written as a plain SimPy process, beside a bundled crowd. It also works as a plugin."""

from oddsmith.agents import Traders
from oddsmith.scenarios import change, load, run


def dip_buyer(env, me, drop=0.02):
    """Buy the first outcome whenever it has fallen since the last look."""
    last = me.prices[0]
    while True:
        yield env.timeout(me.random.exponential(1.0))
        if me.prices[0] < last - drop:
            me.buy(0, 20)
        last = me.prices[0]


if __name__ == "__main__":
    election = load("election")
    mine = Traders(name="dip buyer", cash=200, process=dip_buyer)
    print(run(change(election, {"traders": [*election.traders, mine]})).groups())
