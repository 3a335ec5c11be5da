"""What the samples say that the surrogate does not, and how noisy they are from place to place."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.ndimage import gaussian_filter

from kd_engine.surrogate.spectrum import noise_spectrum
from kd_engine.surrogate.training import Training
from kd_engine.terms.shapes import Shape

_LOCAL_SAMPLES = 150  # That one local variance is estimated from.
_NARROWEST = 0.02  # Of an axis, for that estimate.


@dataclass(frozen=True, eq=False)
class Noise:
    """One field's residuals, gathered into the cells of the lattice.

    In each cell, `precision` is the sum of 1 / variance over its samples, `pull` the sum of
    residual / variance, and `variance` that of a typical sample. `level` is the noise's standard
    deviation, over that of the field without it, with samples weighted by their error bars.
    `spectrum` is empty unless the noise is correlated.
    """

    precision: np.ndarray
    pull: np.ndarray
    variance: np.ndarray
    level: float
    spectrum: list[np.ndarray]

    @classmethod
    def of(cls, training: Training, field: int, fitted: np.ndarray, shape: Shape) -> "Noise":
        samples = training.samples
        residuals, errors = samples.values[:, field] - fitted, samples.errors[:, field]
        position = np.minimum((samples.coords + 1) / 2 * shape, np.array(shape) - 1)
        cells = np.ravel_multi_index(tuple(position.astype(int).T), shape)
        spectrum = noise_spectrum(samples.coords, residuals / errors, training.recent_gain)
        needed = _LOCAL_SAMPLES * math.prod(power[0] for power in spectrum)
        share = min(1, needed / len(cells)) ** (1 / len(shape)) / math.sqrt(4 * math.pi)
        width = np.array(shape) * max(_NARROWEST, share)

        def by_cell(values: np.ndarray) -> np.ndarray:
            return np.bincount(cells, values, math.prod(shape))

        def nearby(values: np.ndarray) -> np.ndarray:
            return gaussian_filter(by_cell(values).reshape(shape), width, mode="constant").ravel()

        squares = (residuals / errors) ** 2 + 1e-20
        local = (nearby(squares) + 1e-9 * squares.mean()) / (nearby(np.ones(len(cells))) + 1e-9)
        variance = 0.9 * local + 0.1 * squares.mean()
        # The surrogate follows the samples that it was trained on more closely than it should.
        unseen = slice(samples.held_out or None)
        variance *= max(1, np.mean((squares / variance[cells])[unseen]))
        variance = np.maximum(variance, samples.stated_error[field] ** 2)

        weights = 1 / (variance[cells] * errors**2)
        scatter = np.average(residuals[unseen] ** 2, weights=errors[unseen] ** -2)
        level = math.sqrt(scatter / max(fitted.var(), 1e-12))
        return cls(by_cell(weights), by_cell(weights * residuals), variance, level, spectrum)
