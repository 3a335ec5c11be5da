"""All that the judging of equations reads: the surrogate on the lattice, and the samples' noise."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from kd_engine.evidence.noise import Noise
from kd_engine.notation.tokens import Product, Token
from kd_engine.terms.lattice import Shape, bandwidth
from kd_engine.terms.windows import Windows


@dataclass(frozen=True, eq=False)
class Scene:
    """`orders` is the highest derivative that the search uses along each axis."""

    shape: Shape
    values: dict[Token, np.ndarray]
    noises: Sequence[Noise]
    gaps: np.ndarray
    windows: Windows
    orders: tuple[int, ...]

    @property
    def highest_order(self) -> int:
        """The highest derivative along one axis that can be judged."""
        return max(4, *self.orders)

    def product(self, term: Product) -> np.ndarray:
        return math.prod((self.values[token] for token in term), start=np.ones(len(self.gaps)))

    def cycles(self, axis: int) -> int:
        """How many times the finest detail of any field fits along an axis."""
        fields = [self.values[Token(i, (0,) * len(self.shape))] for i in range(len(self.noises))]
        slopes = np.gradient(np.reshape(fields, (-1, *self.shape)), axis=axis + 1)
        lines = np.moveaxis(slopes, axis + 1, -1).reshape(len(fields), -1, self.shape[axis])
        return bandwidth(lines, 0.99)
