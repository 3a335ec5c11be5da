"""What the samples say of the surrogate's error in one field."""

import math
from collections.abc import Generator, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.fft import dct

from kd_engine.evidence.banded import BandFactor
from kd_engine.evidence.noise import Noise
from kd_engine.evidence.splines import Basis
from kd_engine.terms.shapes import contract

_PRIOR_SAMPLES = 0.1  # For each spline. They bound it where samples are few.
_UNSEEN = 1.5  # The surrogate has absorbed a part of any correlated noise.


@dataclass(frozen=True, eq=False)
class Correction:
    """The error is expanded in splines, in coordinates `z` in which the samples estimate it as
    `estimate`, with independent unit noise.

    `factor` gives such coordinates for independent noise. `roots` allow for its spectrum along
    each axis, and `excess` for whatever correlation is left in the residuals.
    """

    estimate: np.ndarray
    factor: BandFactor
    roots: Sequence[np.ndarray]
    excess: float

    @classmethod
    def of(
        cls, basis: Basis, noise: Noise, gaps: np.ndarray
    ) -> Generator[None, None, "Correction"]:
        yield
        prior = _PRIOR_SAMPLES * len(basis) / len(gaps) / np.where(gaps, 1, noise.variance)
        information = basis.pair(basis, noise.precision + prior)
        information[np.diag_indices(len(basis))] *= 1 + 1e-6
        yield
        factor = BandFactor(information)
        yield
        peak = math.prod(power[0] for power in noise.spectrum)
        roots = [
            _root(table[0], np.maximum(power, power[0] / peak))
            for table, power in zip(basis.tables, noise.spectrum, strict=False)
        ]
        error = _along_axes(factor.whiten(basis.project(noise.pull)), [*map(np.linalg.inv, roots)])
        excess = math.sqrt(1 + _UNSEEN * max(0, np.mean(error**2) - 1.1))
        return cls(error / excess, factor, roots, excess)

    def by_z(self, slopes: np.ndarray) -> np.ndarray:
        """Rows of derivatives by the splines' weights, as derivatives by `z`."""
        return self.excess * _along_axes(self.factor.whiten(slopes), [r.T for r in self.roots])

    def weights(self, z: np.ndarray) -> np.ndarray:
        return self.factor.unwhiten(self.excess * _along_axes(z, self.roots))


def _root(splines: np.ndarray, power: np.ndarray) -> np.ndarray:
    """A square root of the covariance of noise with that spectrum, among orthonormal splines."""
    modes = dct(np.linalg.solve(np.linalg.cholesky(splines @ splines.T), splines), norm="ortho")
    return np.linalg.cholesky(modes * power.take(range(modes.shape[1]), mode="clip") @ modes.T)


def _along_axes(rows: np.ndarray, matrices: Sequence[np.ndarray]) -> np.ndarray:
    return contract(rows.T, matrices).reshape(rows.shape) if matrices else rows
