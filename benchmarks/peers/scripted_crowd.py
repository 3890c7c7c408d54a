"""The same workload through `run()`, with every trader written in plain Python."""

from harness import CASH, FRACTION, main
from oddsmith_crowd import crowd

from oddsmith.agents import Traders
from oddsmith.scenarios import change, run


def nudger(env, me):
    belief, random = me.belief, me.random
    while True:
        yield env.timeout(random.exponential())
        me.move_to((1 - FRACTION) * me.prices + FRACTION * belief)


def scripted(count):
    return Traders(name="scripted", count=count, cash=CASH, process=nudger)


if __name__ == "__main__":
    main(lambda d, n, wakeups: run(change(crowd(d, n, wakeups), {"traders": [scripted(n)]})).trades)
