"""A step whose outcomes are tied together, by securities or by a book's resting orders."""

import math

import numpy as np

from ...market.book.marginal import BookMargins
from ...market.makers.curve import Curve, Margins
from ...market.native import Floats, Matrix, Struct, compiled
from ...market.simplex import copy, dot, fill, largest, smallest
from .newton_step import REACH, Step


class Projection(Struct):
    """The nearest point within half-spaces that come one by one (Goldfarb and Idnani, 1983)."""

    point: Floats
    count: int  # The half-spaces that hold the point back. The row after them is the newcomer's.
    normals: Matrix
    forces: Floats
    tags: Floats
    axes: Matrix  # The normals, made orthonormal in turn.
    overlaps: Matrix  # Normal j's parts along the axes up to j.
    shares: Floats

    def __init__(self, size: int) -> None:
        super().__init__(point=np.zeros(size), overlaps=np.zeros((size + 1, size + 1)))
        self.normals, self.axes = np.zeros((2, size + 1, size))
        self.forces, self.tags, self.shares = np.zeros((3, size + 1))

    @compiled
    def add(self, excess: float, tag: float) -> bool:
        """Bring the point back by `excess` along the newcomer, letting others go if need be."""
        self.forces[self.count], self.tags[self.count], stale = 0.0, tag, self.count
        while True:
            new = self.count
            for j in range(stale, new + 1):
                self.orthogonalise(j)
            length = self.overlaps[new, new]
            force, leaver = excess / length**2, new
            for j in range(new - 1, -1, -1):
                share = self.overlaps[new, j]
                for later in range(j + 1, new):
                    share -= self.overlaps[later, j] * self.shares[later]
                share = self.shares[j] = share / self.overlaps[j, j]
                if share > 0 and self.forces[j] < force * share:
                    force, leaver = self.forces[j] / share, j
            if not force < math.inf:
                return False
            for j in range(new):
                self.forces[j] = max(self.forces[j] - force * self.shares[j], 0.0)
            for i in range(len(self.point)):
                self.point[i] -= force * length * self.axes[new, i]
            self.forces[new] += force
            if leaver == new:
                self.count = new + 1
                return True
            for j in range(leaver, new):
                copy(self.normals[j + 1], self.normals[j])
                self.forces[j], self.tags[j] = self.forces[j + 1], self.tags[j + 1]
            excess, stale, self.count = excess - force * length**2, leaver, new - 1

    @compiled
    def orthogonalise(self, row: int) -> None:
        axis = self.axes[row]
        copy(self.normals[row], axis)
        fill(self.overlaps[row], 0.0)
        whole = dot(axis, axis)
        for turn in range(2 * row):  # Twice, as normals may be nearly alike.
            j = turn if turn < row else turn - row
            overlap = dot(axis, self.axes[j])
            self.overlaps[row, j] += overlap
            for i in range(len(axis)):
                axis[i] -= overlap * self.axes[j, i]
        left = dot(axis, axis)
        if left > 1e-26 * whole and row < len(axis):
            length = self.overlaps[row, row] = math.sqrt(left)
            for i in range(len(axis)):
                axis[i] /= length


class TiedStep(Step):
    """Along axes on which the curvature is 1, the step is the allowed point nearest to the ideal.

    The last axis is the pivot's. Bounds and the planes of the cost are added as they are broken.
    A book's cost has more kinks than `Margins` hold, so its planes at earlier orders are kept too.
    """

    basis: Matrix  # Rows that span the bundles on offer.
    axes: Matrix
    duals: Matrix  # Each axis times the curvature.
    pivot_axis: float
    projection: Projection
    normal: Floats  # Of a half-space, by the gains and then the pivot.
    planes: Matrix  # Each holds the prices of a bundle's shares, and then a constant.
    learned: int
    elsewhere: Margins

    def __init__(self, curve: Curve) -> None:
        super().__init__(curve.outcomes)
        self.basis = curve.tradables.span(curve.outcomes)
        self.axes, self.duals = np.zeros_like(self.basis), np.zeros_like(self.basis)
        self.projection, self.normal = Projection(len(self.basis) + 1), np.zeros(curve.outcomes + 1)
        self.planes = np.zeros((curve.stepped * (8 * curve.outcomes + 20), curve.outcomes + 1))
        if curve.stepped:
            self.margins, self.elsewhere = BookMargins(curve.outcomes), BookMargins(curve.outcomes)

    @compiled
    def solve(self, market: Curve) -> None:
        margins, projection, point = self.margins, self.projection, self.projection.point
        self.learned = 0 if self.number == 0 else self.learned
        self.shift = -self.overspent
        self.find_axes(market)
        for i in range(market.outcomes):
            self.normal[i] = margins.values[i]
            self.normal[i] -= self.overspent * (0.0 if margins.shifts else margins.slopes[i])
        for j in range(len(self.axes)):
            point[j] = dot(self.axes[j], self.normal)
        point[-1], projection.count, margin = 0.0, 0, self.margin()
        for _ in range(50 * len(point) + 200):
            copy(self.gains, self.proposal)
            for j in range(len(self.axes)):
                for i in range(market.outcomes):
                    self.proposal[i] += point[j] * self.axes[j, i]
            self.next_pivot = self.pivot + point[-1] * self.pivot_axis
            enough = margin / 4 + 1e-14 * (largest(self.proposal) - smallest(self.proposal))
            excess, is_cost = self.worst_bound(), False
            if excess <= enough:
                excess, is_cost = self.dearest_plane() + margin, True
            if not excess > enough:
                break
            row = projection.normals[projection.count]
            for j in range(len(self.axes)):
                row[j] = dot(self.axes[j], self.normal)
            row[-1] = self.normal[-1] * self.pivot_axis
            if not projection.add(excess, 1.0 * is_cost):
                break
        force = 0.0
        for j in range(projection.count):
            force += projection.forces[j] * projection.tags[j]
        self.scale = min(max(1 / force, 1 / REACH), REACH)
        if market.stepped:
            self.learn(market)

    @compiled
    def find_axes(self, market: Curve) -> None:
        """Gram and Schmidt's method. No direction is left much flatter than the curve as a whole."""
        slopes, total = self.margins.slopes, 0.0
        for i in range(market.outcomes):
            total += slopes[i]
        flattest = 1e-10 * min(total, 1 / market.liquidity)
        self.pivot_axis = 30 / math.sqrt(total)
        for j in range(len(self.axes)):
            axis, dual = self.axes[j], self.duals[j]
            copy(self.basis[j], axis)
            for earlier in range(j):
                overlap = dot(axis, self.duals[earlier])
                for i in range(market.outcomes):
                    axis[i] -= overlap * self.axes[earlier, i]
            shift = worth = 0.0
            if self.margins.shifts:
                shift, worth = dot(slopes, axis) / total, dot(market.fill, axis) * total
            for i in range(market.outcomes):
                dual[i] = (self.curvatures[i] + flattest) * axis[i]
                dual[i] += worth * market.fill[i] - shift * slopes[i]
            scale = 1 / math.sqrt(dot(axis, dual))
            for i in range(market.outcomes):
                axis[i], dual[i] = scale * axis[i], scale * dual[i]

    @compiled
    def worst_bound(self) -> float:
        """How far the proposal is past a floor or the limit. Sets the `normal` of that bound."""
        proposal, held, excess, worst, low, high = self.proposal, self.held, -math.inf, 0, 0, 0
        for i in range(len(proposal)):
            short = self.floor - held[i] - proposal[i]
            excess, worst = (short, i) if short > excess else (excess, worst)
            low = i if held[i] + proposal[i] < held[low] + proposal[low] else low
            high = i if held[i] + proposal[i] > held[high] + proposal[high] else high
        over = held[high] + proposal[high] - held[low] - proposal[low] - self.limit
        fill(self.normal, 0.0)
        if over > excess:
            self.normal[high], self.normal[low] = 1.0, -1.0
            return over
        self.normal[worst] = -1.0
        return excess

    @compiled
    def dearest_plane(self) -> float:
        """What the proposal costs in the model. Sets the `normal` to that cost's gradient."""
        margins, proposal, pivot = self.margins, self.proposal, self.next_pivot
        cost = margins.cost(proposal, pivot) - margins.cost(self.gains, self.pivot) + self.overspent
        margins.gradient(proposal, pivot, self.normal)
        # In a book a complete set need not cost 1.
        bargain = 1.0
        for i in range(len(self.normal)):
            bargain -= self.normal[i]
        cost += bargain * (pivot - self.pivot)
        self.normal[-1] += bargain
        for k in range(min(self.learned, len(self.planes))):
            plane, now, then, for_pivot = self.planes[k], 0.0, 0.0, 1.0
            for i in range(len(proposal)):
                now += plane[i] * (self.gains[i] - self.pivot)
                then += plane[i] * (proposal[i] - pivot)
                for_pivot -= plane[i]
            # A fee that is not convex can put a plane above the cost, so it is mirrored below.
            slack = abs(self.overspent - (plane[-1] + now + self.pivot))
            then += self.overspent - slack - now + pivot - self.pivot
            if then > cost:
                copy(plane, self.normal)
                cost, self.normal[-1] = then, for_pivot
        return cost

    @compiled
    def shorten(self, kept: float, market: Curve) -> None:
        if market.stepped and kept == 0:  # It has met a kink, which the next step will know of.
            self.learn(market)
        self.pull_back(kept)
        self.shift *= kept

    @compiled
    def learn(self, market: Curve) -> None:
        plane = self.planes[self.learned % len(self.planes)]
        copy(self.margins.values, self.elsewhere.values)
        self.elsewhere.measure(market)
        self.elsewhere.gradient(market.bundle, 0.0, plane)
        plane[-1] = market.cost - dot(market.bundle, plane)
        self.learned += 1
