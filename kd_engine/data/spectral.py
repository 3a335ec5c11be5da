"""A Fourier solver for one field on a periodic interval, which computes the example datasets."""

import math
from collections.abc import Callable

import numpy as np

from kd_engine.notation.equation import Equation

_CONTOUR = np.exp(2j * np.pi * (np.arange(32) + 0.5) / 32)


def solve_periodic(
    equation: Equation, x: np.ndarray, t: np.ndarray, initial: np.ndarray, substeps: int
) -> np.ndarray:
    """`u[x, t]` on even grids, taking `substeps` steps between two times.

    A second-order equation must be linear, and starts at rest. It is solved exactly.
    """
    ik = 2j * np.pi * np.fft.rfftfreq(len(x), x[1] - x[0])
    linear = sum((c * ik ** p[0].order for p, c in equation.right if len(p) == 1), 0 * ik)
    products = [(product, value) for product, value in equation.right if len(product) != 1]
    spectra = [np.fft.rfft(initial)]
    if equation.left.order == 2:
        spectrum = spectra[0][:, None] * np.cosh(np.sqrt(linear)[:, None] * (t - t[0]))
        return np.fft.irfft(spectrum, len(x), axis=0)

    multipliers = {token: ik**token.order for product, _ in products for token in product}

    def nonlinear(spectrum: np.ndarray) -> np.ndarray:
        values = {token: np.fft.irfft(m * spectrum, len(x)) for token, m in multipliers.items()}
        terms = (c * math.prod(values[token] for token in product) for product, c in products)
        return np.fft.rfft(sum(terms, np.zeros(len(x))))

    step = _etdrk4(linear, nonlinear, (t[1] - t[0]) / substeps)
    for _ in t[1:]:
        spectrum = spectra[-1]
        for _ in range(substeps):
            spectrum = step(spectrum)
        spectra.append(spectrum)
    return np.fft.irfft(np.transpose(spectra), len(x), axis=0)


def _etdrk4(
    linear: np.ndarray, nonlinear: Callable[[np.ndarray], np.ndarray], h: float
) -> Callable[[np.ndarray], np.ndarray]:
    """One step of Cox and Matthews' exponential Runge-Kutta scheme, which SciPy lacks.

    Its weights are means over a contour, which avoids cancellation (Kassam and Trefethen, 2005).
    """
    whole, half = np.exp(h * linear), np.exp(h * linear / 2)
    z = h * linear[:, None] + _CONTOUR
    stage = h * ((np.exp(z / 2) - 1) / z).mean(axis=1)
    first = h * ((-4 - z + np.exp(z) * (4 - 3 * z + z**2)) / z**3).mean(axis=1)
    middle = h * ((2 + z + np.exp(z) * (z - 2)) / z**3).mean(axis=1)
    last = h * ((-4 - 3 * z - z**2 + np.exp(z) * (4 - z)) / z**3).mean(axis=1)

    def step(v: np.ndarray) -> np.ndarray:
        n1 = nonlinear(v)
        a = half * v + stage * n1
        n2 = nonlinear(a)
        n3 = nonlinear(half * v + stage * n2)
        n4 = nonlinear(half * a + stage * (2 * n3 - n1))
        return whole * v + first * n1 + 2 * middle * (n2 + n3) + last * n4

    return step
