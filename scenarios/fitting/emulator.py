"""A smooth stand-in for the simulator, which an optimiser can afford to call."""

import numpy as np
from scipy.spatial.distance import cdist

from ...market.native import Floats, Matrix

LENGTH = 0.9
"""The kernel's width, as a share of the typical distance between two points."""
_RIDGES = np.geomspace(1e-3, 30, 12)


class Emulator:
    """Kernel ridge regression of each statistic on the knobs, with a linear and a Gaussian term:

        k(x, y) = 10 + x·y + exp(−‖x − y‖² / 2), in units of the kernel's width.

    Each statistic has the ridge that predicts left-out points best.
    """

    def __init__(self, points: Matrix, values: Matrix) -> None:
        self._centre, self._mean = points.mean(axis=0), values.mean(axis=0)
        self._width = LENGTH * np.sqrt(2 * points.var(axis=0).sum())
        self._points = own = (points - self._centre) / self._width
        kernel = 10 + own @ own.T + np.exp(-cdist(own, own, "sqeuclidean") / 2)
        strengths, basis = np.linalg.eigh(kernel)
        projected = basis.T @ (values - self._mean)
        inverses = 1 / (strengths + _RIDGES[:, None])
        weights = basis @ (inverses[:, :, None] * projected)
        errors = weights / (inverses @ (basis**2).T)[:, :, None]
        best = (errors**2).sum(axis=1).argmin(axis=0)[None, None]
        self._weights = np.take_along_axis(weights, best, axis=0)[0]
        self.errors: Matrix = np.take_along_axis(errors, best, axis=0)[0]
        """How far each point's values are from what the other points predict."""
        self._slopes = own.T @ self._weights
        self._mean = self._mean + 10 * self._weights.sum(axis=0)

    def __call__(self, point: Floats) -> Floats:
        own, _, nearness = self._around(point)
        return self._mean + own @ self._slopes + nearness @ self._weights

    def jacobian(self, point: Floats) -> Matrix:
        _, offsets, nearness = self._around(point)
        return (self._slopes + (offsets.T * nearness) @ self._weights).T / self._width

    def _around(self, point: Floats) -> tuple[Floats, Matrix, Floats]:
        own = (point - self._centre) / self._width
        offsets = self._points - own
        return own, offsets, np.exp(-np.einsum("ij,ij->i", offsets, offsets) / 2)
