"""How values on the lattice become the rows of a fit: averaged over windows, or point by point."""

import numpy as np
from scipy.spatial import KDTree

from kd_engine.data.raster import is_gap
from kd_engine.terms.shapes import Shape, coarse_shape, contract, lattice_points, positions

_HALF_WIDTH = 0.2  # A tenth of an axis.
_FEWEST_CELLS = 5  # In a half-width, for the sum over cells to be a fair integral.
_MOST_WINDOWS = 1024
_MOST_POINTS = 2**15
_INSIDE = 0.9  # Nearer the edges, derivatives rest on samples from one side only.
_MOST_SAMPLES = 20_000


class Coverage:
    """Where the samples are, which come in random order. Elsewhere the surrogate only guesses."""

    def __init__(self, coords: np.ndarray) -> None:
        shape = coarse_shape(coords.shape[1])
        tree = KDTree(coords[:_MOST_SAMPLES], balanced_tree=False, compact_nodes=False)
        distance, _ = tree.query(lattice_points(shape))
        self._gaps = is_gap(distance, _HALF_WIDTH / 4).reshape(shape)

    def gaps(self, shape: Shape) -> np.ndarray:
        """Which points of a lattice have no sample near."""
        cells = [np.arange(n) * m // n for n, m in zip(shape, self._gaps.shape, strict=True)]
        return self._gaps[np.ix_(*cells)].ravel()


def covered(share_in_gaps: np.ndarray) -> np.ndarray:
    """Which windows to use. With gaps everywhere, the best covered ones have to serve."""
    return np.flatnonzero(share_in_gaps <= max(0.002, np.quantile(share_in_gaps, 0.1)))


class Windows:
    """The weak form: averages over those overlapping windows `(1 - r²)⁴` that data cover."""

    def __init__(self, shape: Shape, coverage: Coverage) -> None:
        count = min(64, round(_MOST_WINDOWS ** (1 / len(shape))))
        self.profiles = [_profiles(cells, count) for cells in shape]
        self.kept = covered(contract(coverage.gaps(shape).astype(float), self.profiles))

    def rows(self, values: np.ndarray) -> np.ndarray:
        return contract(values, self.profiles)[self.kept]


class Points:
    """The published form: a row for each lattice point that data cover, up to a limit."""

    def __init__(self, shape: Shape, coverage: Coverage, experiments: int = 1) -> None:
        inside = (np.abs(lattice_points(shape)) < _INSIDE).all(axis=1)
        usable = np.flatnonzero(inside & ~coverage.gaps(shape))
        self.kept = np.sort(
            np.random.default_rng(0).permutation(usable)[: _MOST_POINTS // experiments]
        )

    def rows(self, values: np.ndarray) -> np.ndarray:
        return values[self.kept]


def _profiles(cells: int, count: int) -> np.ndarray:
    half_width = min(0.9, max(_HALF_WIDTH, 2 * _FEWEST_CELLS / cells))
    centres = np.linspace(half_width - 1, 1 - half_width, count)
    r = (positions(cells) - centres[:, None]) / half_width
    profiles = np.clip(1 - r**2, 0, None) ** 4
    return profiles / profiles.sum(axis=1, keepdims=True)
