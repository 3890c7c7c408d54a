"""Plots. Each takes a result and optional matplotlib axes, and returns the axes."""

from .market import prices, profit, weights
from .style import save

__all__ = ["prices", "profit", "save", "weights"]
