"""The order book's workload through `run()`. Its orders follow the same law, from its own draws."""

import polars as pl
from book_harness import main

from oddsmith.agents import Dirichlet, Traders, ZeroIntelligence
from oddsmith.scenarios import Scenario, run


def exchange(traders, orders):
    group = Traders(
        count=traders,
        cash=1e9,
        belief=Dirichlet(concentration=5.0),
        strategy=ZeroIntelligence(most=10),
    )
    return Scenario(horizon=orders / traders, maker="none", book={"tick": 0.01}, traders=[group])


def fills(traders, orders):
    return run(exchange(traders, orders)).trades.select(
        "time",
        taker="trader",
        maker="seller",
        price=(100 * pl.col("prices").arr.first()).round(),
        size=pl.col("bundle").arr.first().abs(),
    )


if __name__ == "__main__":
    main(fills, exact=[])
