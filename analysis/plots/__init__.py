"""Plots. Each takes its result or study and optional matplotlib axes, and returns the axes."""

from .book import book, inventory
from .crowd import accuracy, calibration, groups, markets, network, wealth
from .market import depth, deviation, fan, leaders, prices, profit, weights
from .papers import coins, sequences
from .programmes import by_market, depths
from .studies import differences, frontier, heat_map, losses, sensitivity, sweep
from .style import save

__all__ = [
    "accuracy",
    "book",
    "by_market",
    "calibration",
    "coins",
    "depth",
    "depths",
    "deviation",
    "differences",
    "fan",
    "frontier",
    "groups",
    "heat_map",
    "inventory",
    "leaders",
    "losses",
    "markets",
    "network",
    "prices",
    "profit",
    "save",
    "sensitivity",
    "sequences",
    "sweep",
    "wealth",
    "weights",
]
