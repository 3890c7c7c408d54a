"""On a network with hubs, do the traders whom most people listen to earn more?"""

import networkx as nx

from oddsmith.agents import Bayesian, Drawn, Social, Traders, World
from oddsmith.scenarios import Scenario, run

talkers = Traders(
    count=300,
    cash=20,
    network=nx.barabasi_albert_graph(300, 2, seed=1),
    belief=Social(base=Bayesian(sample=3), period=2),
)
world = World(truth=Drawn(), polls=5)
result = run(
    Scenario(horizon=6, rounds=200, carry={"wealth": False}, world=world, traders=[talkers])
)
print(result.profit_by_centrality())
