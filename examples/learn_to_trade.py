"""A Gymnasium agent learns from its profits alone how many shares to buy of a 70% chance.

Theory says to buy until the price is the chance. From an LMSR of liquidity 100 at even prices,
that is 100 ln(0.7 / 0.3) = 84.7 shares.
"""

from oddsmith.agents import FixedTruth, World
from oddsmith.scenarios import Scenario
from oddsmith.scenarios.environments import TraderEnv

SIZE = 500
scenario = Scenario(world=World(truth=FixedTruth(probabilities=[0.7, 0.3]), polls=1))
env = TraderEnv(scenario, steps=1, size=SIZE)


def profit(shares, seed):
    env.reset(seed=seed)
    _, reward, *_ = env.step([shares / SIZE, 0])
    return reward


shares = 0.0
for episode in range(3000):
    # Try a share more and a share less in the same market, and move toward the better.
    slope = (profit(shares + 1, episode) - profit(shares - 1, episode)) / 2
    shares += 500 / (episode + 10) * slope
print(f"It learned to buy {shares:.1f} shares.")
