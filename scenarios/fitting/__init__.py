"""Fitting a crowd to a real log, so that a study can ask what-if of it."""

from .fitting import fit

__all__ = ["fit"]
