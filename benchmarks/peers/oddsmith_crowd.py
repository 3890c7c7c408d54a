"""The same workload through `run()`."""

from harness import CASH, FRACTION, LIQUIDITY, main

from oddsmith.agents import Dirichlet, Nudge, Poisson, Traders
from oddsmith.market import Lmsr
from oddsmith.scenarios import Market, Scenario, run


def crowd(outcomes, traders, wakeups):
    group = Traders(
        name="crowd",
        count=traders,
        cash=CASH,
        belief=Dirichlet(concentration=5.0),
        schedule=Poisson(rate=1.0),
        strategy=Nudge(fraction=FRACTION),
    )
    market, maker = Market(outcomes=outcomes), Lmsr(liquidity=LIQUIDITY)
    return Scenario(horizon=wakeups / traders, market=market, maker=maker, traders=[group])


if __name__ == "__main__":
    main(lambda *size: run(crowd(*size)).trades)
