"""Tensor products of splines on the lattice, worked with one axis at a time."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce

import numpy as np
from scipy.interpolate import BSpline

from kd_engine.terms.shapes import contract, positions


def spline_table(cells: int, count: int, degree: int) -> np.ndarray:
    """All derivatives `(order, spline, cell)` of `count` B-splines with even knots on [-1, 1]."""
    knots = np.pad(np.linspace(-1, 1, count - degree + 1), degree, mode="edge")
    splines = BSpline(knots, np.eye(count), degree)
    return np.array([splines(positions(cells), order).T for order in range(degree + 1)])


@dataclass(frozen=True, eq=False)
class Basis:
    """The products of one function from each axis's table `(order, function, cell)`."""

    tables: tuple[np.ndarray, ...]

    def __len__(self) -> int:
        return math.prod(table.shape[1] for table in self.tables)

    def project(self, values: np.ndarray) -> np.ndarray:
        """The sum over the lattice of each function times `values`."""
        return contract(values, [table[0] for table in self.tables])

    def combine(self, weights: np.ndarray, orders: Sequence[int]) -> np.ndarray:
        """A derivative of a weighted sum of the functions, on the lattice."""
        return contract(weights, [table[n].T for table, n in zip(self.tables, orders, strict=True)])

    def pair(self, other: "Basis", weight: np.ndarray, orders: Sequence[int] = ()) -> np.ndarray:
        """The sums of each function, times `weight`, times a derivative of each of `other`."""
        orders = orders or [0] * len(self.tables)
        pairs = [
            mine[0][:, None] * theirs[n]
            for mine, theirs, n in zip(self.tables, other.tables, orders, strict=True)
        ]
        # Most pairs of splines do not overlap.
        overlaps = [np.nonzero(pair.any(axis=2)) for pair in pairs]
        sums = contract(weight, [pair[at] for pair, at in zip(pairs, overlaps, strict=True)])
        matrix = np.zeros([pair.shape[i] for i in (0, 1) for pair in pairs])
        strides = np.reshape(matrix.strides, (2, -1)).T // matrix.itemsize
        offsets = [stride @ at for stride, at in zip(strides, overlaps, strict=True)]
        matrix.ravel()[reduce(np.add.outer, offsets).ravel()] = sums
        return matrix.reshape(len(self), len(other))
