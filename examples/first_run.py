"""A crowd with private signals against an LMSR, built in Python, with a plot."""

from oddsmith.agents import Bayesian, Drawn, Kelly, Lognormal, News, Traders, World
from oddsmith.analysis import plots
from oddsmith.market import Lmsr
from oddsmith.scenarios import Market, Scenario, run

scenario = Scenario(
    horizon=30,
    market=Market(outcomes=["yes", "no"]),
    maker=Lmsr(liquidity=200),
    world=World(truth=Drawn(), news=News(times=[10, 20], sample=50)),
    traders=[
        Traders(count=100, cash=Lognormal(median=50), belief=Bayesian(sample=5), strategy=Kelly())
    ],
)
result = run(scenario)
print(result.trades.tail(3))
print(result.accuracy().select("time", "truth_distance", "poll_truth_distance").gather_every(10))
plots.save(plots.prices, result, "prices.png")
