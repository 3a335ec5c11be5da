"""The points at which the surrogate is read, and the values of the tokens there."""

import math
from collections.abc import Sequence

import numpy as np

from kd_engine.notation.tokens import Token
from kd_engine.surrogate.field import Surrogate

Shape = tuple[int, ...]

_FEWEST, _MOST = 96, 1024  # Points along one axis.
_BUDGET = {1: 2**10, 2: 2**17, 3: 2**18, 4: 2**19}  # Points in all, by the number of axes.
_PROBE_LINES = 6
_STEP_WORK = 1e9  # Values times weights in one step: some tens of milliseconds.


def positions(count: int) -> np.ndarray:
    """The centres of `count` equal cells of [-1, 1]."""
    return (2 * np.arange(count) + 1) / count - 1


def lattice_points(shape: Shape) -> np.ndarray:
    mesh = np.meshgrid(*map(positions, shape), indexing="ij")
    return np.stack(mesh, axis=-1).reshape(-1, len(shape))


def coarse_shape(axes: int) -> Shape:
    """A lattice for a quick look."""
    return _within(_BUDGET[axes] // 16, [_FEWEST] * axes)


def resolving_shape(surrogate: Surrogate, tokens: Sequence[Token]) -> Shape:
    """A lattice on which products of the tokens do not alias, found from their spectra."""
    axes = len(tokens[0].orders)
    lines = np.random.default_rng(0).uniform(-0.9, 0.9, (_PROBE_LINES, 1, axes))
    counts = []
    for axis in range(axes):
        points = lines.repeat(_MOST, axis=1)
        points[:, :, axis] = positions(_MOST)
        order = max(1, *(token.orders[axis] for token in tokens))
        fields = sorted({Token(token.field, (0,) * axes) for token in tokens})
        sharpest = [field.derivative(axis, order) for field in fields]
        values = surrogate.evaluate(points.reshape(-1, axes), sharpest)
        spectra = np.fft.rfft(values.reshape(len(fields), -1, _MOST) * np.hanning(_MOST))
        energy = (np.abs(spectra) ** 2).sum(axis=1).cumsum(axis=1)
        bandwidth = (energy < 0.999 * energy[:, -1:]).sum(axis=1).max()
        counts.append(int(np.clip(3 * bandwidth, _FEWEST, _MOST)))
    return _within(_BUDGET[axes], counts)


def _within(budget: int, counts: list[int]) -> Shape:
    shrink = min(1, budget / math.prod(counts)) ** (1 / len(counts))
    return tuple(round(count * shrink) for count in counts)


class Sampling:
    """Reads tokens off the surrogate on a lattice, a short step at a time."""

    def __init__(self, surrogate: Surrogate, tokens: Sequence[Token], shape: Shape) -> None:
        self.surrogate, self.tokens, self.shape = surrogate, tuple(tokens), shape
        self.points = lattice_points(shape)
        self.values = np.empty((len(tokens), len(self.points)))
        self.filled = 0

    @property
    def done(self) -> bool:
        return self.filled == len(self.points)

    def step(self) -> None:
        work = len(self.tokens) * self.surrogate.network.weights.numel()
        stop = min(self.filled + math.ceil(_STEP_WORK / work), len(self.points))
        rows = slice(self.filled, stop)
        self.values[:, rows] = self.surrogate.evaluate(self.points[rows], self.tokens)
        self.filled = stop
