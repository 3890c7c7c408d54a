"""Beliefs, schedules, strategies and networks; the trader and market-maker agents on SimPy."""

from ..market.native import Array, Floats, compiled
from .controls import Controls
from .traders.behaviour import TraderError
from .traders.beliefs import Belief, Dirichlet, Fixed, NoisySignal, Sampled
from .traders.biases import Anchored, Biased
from .traders.bidders import ZeroIntelligence
from .traders.distributions import Choice, Lognormal, Normal, Number, Pareto, Uniform
from .traders.flows import Alternating, Flow, StrongLeaders
from .traders.groups import Traders
from .traders.informed import Bayesian, Learned, PriceReader
from .traders.investors import Cara, CocobBettor, Crra, Kelly, KtBettor, RiskNeutral
from .traders.me import Me
from .traders.networks import Edges, Generated, Network
from .traders.quoters import BayesianQuoter, GlostenMilgrom, InventoryQuoter, Unit
from .traders.reading import Reading
from .traders.schedules import (
    Bursts,
    Cyclic,
    Once,
    OnMove,
    OnNews,
    Periodic,
    Poisson,
    Rush,
    Schedule,
)
from .traders.social import Social, WordOfMouth
from .traders.strategies import (
    Arbitrageur,
    Contrarian,
    Manipulator,
    Momentum,
    Noise,
    Nudge,
    Strategy,
)
from .world.bell import Bell
from .world.state import News, World
from .world.truths import Drawn, Drifting, Features, FixedTruth, Regimes, Truth
from .world.wandering import Wandering

__all__ = [
    "Alternating",
    "Anchored",
    "Arbitrageur",
    "Array",
    "Bayesian",
    "BayesianQuoter",
    "Belief",
    "Bell",
    "Biased",
    "Bursts",
    "Cara",
    "Choice",
    "CocobBettor",
    "Contrarian",
    "Controls",
    "Crra",
    "Cyclic",
    "Dirichlet",
    "Drawn",
    "Drifting",
    "Edges",
    "Features",
    "Fixed",
    "FixedTruth",
    "Floats",
    "Flow",
    "Generated",
    "GlostenMilgrom",
    "InventoryQuoter",
    "Kelly",
    "KtBettor",
    "Learned",
    "Lognormal",
    "Manipulator",
    "Me",
    "Momentum",
    "Network",
    "News",
    "Noise",
    "NoisySignal",
    "Normal",
    "Nudge",
    "Number",
    "OnMove",
    "OnNews",
    "Once",
    "Pareto",
    "Periodic",
    "Poisson",
    "PriceReader",
    "Reading",
    "Regimes",
    "RiskNeutral",
    "Rush",
    "Sampled",
    "Schedule",
    "Social",
    "Strategy",
    "StrongLeaders",
    "TraderError",
    "Traders",
    "Truth",
    "Uniform",
    "Unit",
    "Wandering",
    "WordOfMouth",
    "World",
    "ZeroIntelligence",
    "compiled",
]
