"""Correlated noise, as it shows in the spectrum of the surrogate's residuals."""

import math
from functools import reduce

import numpy as np
from scipy.fft import dctn
from scipy.ndimage import uniform_filter
from scipy.optimize import isotonic_regression

_MOST_CELLS = 2**16
_NEARBY_MODES = 49
_SWEEPS = 6
_ABSORBED = 0.6  # Where less of the expected power is left, the surrogate has learned the noise.
_LEAST_SHARE = 0.03  # Of the residuals' variance, that is correlated.
_MEDIAN_SQUARE = 0.455  # Of a normal variable.
_EVEN = 0.8
_MOST_KURTOSIS = 4  # Noise has 3. A wave that is still to be learned is in a few modes.


def noise_spectrum(coords: np.ndarray, residuals: np.ndarray, gain: float) -> list[np.ndarray]:
    """The noise's power over that of independent noise, as a factor for each axis, by cosine mode.

    It is empty unless the residuals are correlated noise. Detail that is still to be learned is
    correlated too, but it lies in few places or few modes, or it is shrinking: `gain` is what the
    latest training took off the loss, as a share of what is left.
    """
    squares = residuals**2
    if not (gain < 1 and np.median(squares) > _EVEN * _MEDIAN_SQUARE * squares.mean()):
        return []
    sums = np.histogramdd(coords, _cells(coords), weights=residuals)[0]
    power = dctn(sums, norm="ortho") ** 2 * sums.size / squares.sum()
    factors, intact = _factorise(power)
    expected = reduce(np.multiply.outer, factors)
    strong = intact & (expected > 2)
    if np.sum(power[strong] - 1) / len(residuals) <= max(_LEAST_SHARE, gain):
        return []
    ratios, weights = power[strong] / expected[strong], (expected[strong] - 1) ** 2
    mean, mean_square = np.average([ratios, ratios**2], axis=1, weights=weights)
    by_chance = 4 * math.sqrt(24 * np.sum(weights**2)) / weights.sum()
    # The more was absorbed, the more of the spectrum is a guess, and a low one.
    factors[0] *= 2 - min(1, power[expected > 2].sum() / expected[expected > 2].sum())
    return factors if mean_square / mean**2 < _MOST_KURTOSIS + by_chance else []


def _cells(coords: np.ndarray) -> list[int]:
    """Cells of whole rows of a grid. Any others would shift its power to false frequencies."""
    most = min(_MOST_CELLS, len(coords)) ** (1 / coords.shape[1])
    rows = (len(np.unique(along)) for along in coords[:10_000].T)
    return [round(count / math.ceil(count / most)) for count in rows]


def _factorise(power: np.ndarray) -> tuple[list[np.ndarray], np.ndarray]:
    """Falling factors whose product fits the power, and the modes that they were fitted to.

    The surrogate has absorbed the modes that are slow along every axis, which matter most. The
    product fills them in, from the modes that are slow along one.
    """
    factors, intact = [np.ones(n) for n in power.shape], np.ones(power.shape, dtype=bool)
    width = round(_NEARBY_MODES ** (1 / power.ndim))
    slow = tuple(slice(count // 3) for count in power.shape)
    for _ in range(_SWEEPS):
        for axis, count in enumerate(power.shape):
            others = tuple(i for i in range(power.ndim) if i != axis)
            factors[axis] = np.ones(count)
            weights = reduce(np.multiply.outer, factors).sum(others, where=intact) + 1e-9
            means = power.sum(others, where=intact) / weights
            factors[axis] = isotonic_regression(means, weights=weights, increasing=False).x + 1e-9
        left = uniform_filter(power / reduce(np.multiply.outer, factors), width)
        intact[slow] = left[slow] > _ABSORBED
    return factors, intact
