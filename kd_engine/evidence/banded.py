"""The Cholesky factor of a band matrix, applied to many vectors at once."""

import numpy as np
from scipy.linalg import cholesky
from scipy.linalg.blas import dtrmm
from scipy.linalg.lapack import dtrtri

_SMALLEST_BLOCK = 64


class BandFactor:
    """`L`, with `L @ L.T` the matrix, in blocks as wide as the band.

    LAPACK's band solver takes one vector at a time. Products of blocks are several times faster.
    """

    def __init__(self, matrix: np.ndarray) -> None:
        band = int((np.arange(len(matrix)) - (matrix != 0).argmax(axis=1)).max())
        width = max(_SMALLEST_BLOCK, band)
        self._blocks: list[tuple[slice, slice, np.ndarray, np.ndarray]] = []
        before, inverse = slice(0), np.empty((0, 0))
        for own in (slice(start, start + width) for start in range(0, len(matrix), width)):
            below = matrix[own, before] @ inverse.T
            factor = cholesky(matrix[own, own] - below @ below.T, lower=True, check_finite=False)
            inverse, _ = dtrtri(factor, lower=True)
            self._blocks.append((own, before, below, inverse))
            before = own

    def whiten(self, rows: np.ndarray) -> np.ndarray:
        """Each row, multiplied by the inverse of `L`."""
        result = np.empty_like(rows)
        for own, before, below, inverse in self._blocks:
            rest = np.atleast_2d(rows[..., own] - result[..., before] @ below.T)
            result[..., own] = dtrmm(1, inverse, rest.T, lower=True, overwrite_b=True).T
        return result

    def unwhiten(self, vector: np.ndarray) -> np.ndarray:
        """The vector, multiplied by the inverse of `L.T`."""
        result = vector.copy()
        for own, before, below, inverse in reversed(self._blocks):
            result[own] = result[own] @ inverse
            result[before] -= result[own] @ below
        return result
