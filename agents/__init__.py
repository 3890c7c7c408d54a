"""Beliefs, schedules, strategies and networks; the trader and market-maker agents on SimPy."""

from ..market.native import Floats, compiled
from .behaviour import TraderError
from .beliefs import Belief, Dirichlet, Fixed, NoisySignal, Sampled
from .biases import Anchored, Biased
from .distributions import Choice, Lognormal, Normal, Number, Pareto, Uniform
from .flows import Alternating, Flow, StrongLeaders
from .informed import Bayesian, Learned, PriceReader
from .investors import Cara, CocobBettor, Kelly, KtBettor, RiskNeutral
from .networks import Edges, Generated, Network
from .population import Traders
from .schedules import Bursts, Cyclic, Once, OnMove, OnNews, Periodic, Poisson, Rush, Schedule
from .scripted import Me
from .social import Social, WordOfMouth
from .strategies import Arbitrageur, Contrarian, Manipulator, Momentum, Noise, Nudge, Strategy
from .truths import Drawn, Drifting, Features, FixedTruth, Regimes, Truth
from .world import News, World

__all__ = [
    "Alternating",
    "Anchored",
    "Arbitrageur",
    "Bayesian",
    "Belief",
    "Biased",
    "Bursts",
    "Cara",
    "Choice",
    "CocobBettor",
    "Contrarian",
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
    "WordOfMouth",
    "World",
    "compiled",
]
