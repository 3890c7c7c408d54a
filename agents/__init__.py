"""Beliefs, schedules, strategies and networks; the trader and market-maker agents on SimPy."""

from ..market.native import Floats, compiled
from .beliefs import Belief, Dirichlet, Fixed, NoisySignal
from .distributions import Choice, Lognormal, Normal, Number, Pareto, Uniform
from .flows import Alternating, Flow, StrongLeaders
from .investors import Kelly
from .population import Traders
from .schedules import Periodic, Poisson, Schedule
from .scripted import Me
from .session import TraderError
from .strategies import Noise, Nudge, Strategy
from .world import World

__all__ = [
    "Alternating",
    "Belief",
    "Choice",
    "Dirichlet",
    "Fixed",
    "Floats",
    "Flow",
    "Kelly",
    "Lognormal",
    "Me",
    "Noise",
    "NoisySignal",
    "Normal",
    "Nudge",
    "Number",
    "Pareto",
    "Periodic",
    "Poisson",
    "Schedule",
    "Strategy",
    "StrongLeaders",
    "TraderError",
    "Traders",
    "Uniform",
    "World",
    "compiled",
]
