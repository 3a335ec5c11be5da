"""The shape of the lattice on which a surrogate is read, and sums over such a lattice."""

import math
from collections.abc import Sequence

import numpy as np

from kd_engine.notation.tokens import Token
from kd_engine.surrogate.field import Surrogate

Shape = tuple[int, ...]

_FEWEST, _MOST = 96, 1024  # Points along one axis.
_BUDGET = {1: 2**10, 2: 2**17, 3: 2**17, 4: 2**18}  # Points in all, by the number of axes.
_PROBE_LINES = 6


def positions(count: int) -> np.ndarray:
    """The centres of `count` equal cells of [-1, 1]."""
    return (2 * np.arange(count) + 1) / count - 1


def lattice_points(shape: Shape) -> np.ndarray:
    mesh = np.meshgrid(*map(positions, shape), indexing="ij")
    return np.stack(mesh, axis=-1).reshape(-1, len(shape))


def coarse_shape(axes: int, most: int = _FEWEST) -> Shape:
    return within(_BUDGET[axes] // 16, [most] * axes)


def resolving_shape(surrogate: Surrogate, tokens: Sequence[Token]) -> Shape:
    """A lattice on which products of the tokens do not alias, found from their spectra."""
    axes = len(tokens[0].orders)
    lines = np.random.default_rng(0).uniform(-0.9, 0.9, (_PROBE_LINES, 1, axes))
    fields = sorted({token.base for token in tokens})
    counts = []
    for axis in range(axes):
        points = lines.repeat(_MOST, axis=1)
        points[:, :, axis] = positions(_MOST)
        order = max(1, *(token.orders[axis] for token in tokens))
        sharpest = [field.derivative(axis, order) for field in fields]
        values = surrogate.evaluate(points.reshape(-1, axes), sharpest)
        cycles = bandwidth(values.reshape(len(fields), -1, _MOST), 0.999)
        counts.append(int(np.clip(3 * cycles, _FEWEST, _MOST)))
    return within(_BUDGET[axes], counts)


def bandwidth(lines: np.ndarray, share: float) -> int:
    """The cycles a line under which each of `(field, line, point)` has a share of its energy."""
    spectra = np.fft.rfft(lines * np.hanning(lines.shape[-1]))
    energy = (np.abs(spectra) ** 2).sum(axis=1).cumsum(axis=1)
    return int((energy < share * energy[:, -1:]).sum(axis=1).max())


def contract(values: np.ndarray, matrices: Sequence[np.ndarray]) -> np.ndarray:
    """Apply one matrix along each axis of a flattened lattice."""
    for matrix in matrices:
        values = values.reshape(matrix.shape[1], -1).T @ matrix.T.astype(values.dtype, copy=False)
    return values.ravel()


def within(budget: int, counts: list[int]) -> Shape:
    """The counts, shrunk in proportion until their product is about the budget at most."""
    shrink = min(1, budget / math.prod(counts)) ** (1 / len(counts))
    return tuple(round(count * shrink) for count in counts)
