"""How far the samples are from obeying one equation, and the coefficients that bring them closest.

The equation's moments should vanish. With the samples' own estimate of the surrogate's error
added in, what is left of them is noise of known covariance, and so gives a chi-square.
"""

import math
from collections.abc import Generator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.linalg import cho_solve, cholesky, solve_triangular

from kd_engine.evidence.moments import Moments
from kd_engine.evidence.structure import Structure
from kd_engine.selection.front import NMSE_FLOOR

_MOST_ITERATIONS = 7
_FLOOR_CHI2 = 10  # What a systematic error at the NMSE floor adds to chi-square.


@dataclass(frozen=True, eq=False)
class Trial:
    """`errors` are the coefficients' standard errors. `chi2` averages `dof` for a true equation.

    `sizes` are the terms' mean squares, in the units of `nmse`.
    `log_volume` is the log-determinant of the covariance: how much noise the equation amplifies.
    """

    structure: Structure
    coefficients: np.ndarray
    errors: np.ndarray
    chi2: float
    dof: int
    nmse: float
    sizes: np.ndarray
    log_volume: float

    @property
    def fits(self) -> bool:
        """Whether noise can explain the misfit."""
        return self.chi2 <= noise_limit(self.dof, 3.5)

    @property
    def significance(self) -> np.ndarray:
        """The chi-square that each term's coefficient, on its own evidence, is from zero."""
        return (self.coefficients / self.errors) ** 2


class Solution(NamedTuple):
    coefficients: np.ndarray
    errors: np.ndarray
    chi2: float


class System:
    """The least-squares problem of a structure, linearised at given coefficients."""

    def __init__(
        self, moments: Moments, structure: Structure, at: np.ndarray, floor: float = 1
    ) -> None:
        left = moments.response((structure.left,))
        terms = [moments.response(term) for term in structure.terms]
        slope, residual = left.slope.copy(order="K"), left.value.copy()
        for coefficient, term in zip(at, terms, strict=True):
            slope -= coefficient * term.slope
            residual -= coefficient * term.value
        covariance = slope @ slope.T
        allowance = floor * NMSE_FLOOR * (left.value @ left.value) / _FLOOR_CHI2
        covariance.flat[:: len(covariance) + 1] += allowance + 1e-13 * covariance.max() + 1e-200
        self._factor = cholesky(covariance, lower=True, check_finite=False)

        self.log_volume = 2 * float(np.log(self._factor.diagonal()).sum())

        # Columns come from the nearest field that obeys the equation. The surrogate's own have
        # absorbed some of the noise, and would be rewarded for explaining it.
        self.correction = -slope.T @ cho_solve((self._factor, True), residual, check_finite=False)
        columns = [term.value + term.slope @ self.correction for term in terms]
        whitened = self.whiten(np.transpose([*columns, residual + slope @ moments.error]))
        self.columns, misfit = whitened[:, :-1], whitened[:, -1]
        self.chi2 = float(misfit @ misfit)
        self.target = misfit + self.columns @ at

    def whiten(self, moments: np.ndarray) -> np.ndarray:
        return solve_triangular(self._factor, moments, lower=True, check_finite=False)

    def solve(self, *extra: np.ndarray, kept: Sequence[int] | None = None) -> Solution:
        """The fit with whitened columns added, and perhaps with only some of its own."""
        own = self.columns if kept is None else self.columns[:, list(kept)]
        columns = np.column_stack([own, *extra])
        norms = np.linalg.norm(columns, axis=0) + 1e-300
        units = columns / norms
        inverse = np.linalg.inv(units.T @ units + 1e-13 * np.eye(len(norms)))
        solution = inverse @ (self.target @ units)
        misfit = self.target - units @ solution
        errors = np.sqrt(np.abs(inverse.diagonal())) / norms
        return Solution(solution / norms, errors, float(misfit @ misfit))

    def gain(self, moments: np.ndarray) -> float:
        """The chi-square that one more term would save."""
        return self.solve().chi2 - self.solve(self.whiten(moments)).chi2

    def gains(self, moments: np.ndarray, beside: Sequence[int]) -> np.ndarray:
        """The chi-square that each further column would save, beside those of some own terms."""
        basis = np.linalg.qr(self.columns[:, beside]).Q
        extra = self.whiten(moments)
        novel = extra - basis @ (basis.T @ extra)
        size = (novel**2).sum(axis=0) + 1e-12 * (extra**2).sum(axis=0) + 1e-300
        return (self.target @ novel) ** 2 / size


def run_trial(
    moments: Moments, structure: Structure, start: np.ndarray | None = None
) -> Generator[None, None, Trial]:
    """Gauss-Newton iterations, with a yield before each costly piece of work."""
    rows = []
    for term in (*structure.terms, (structure.left,)):
        if not moments.knows(term):
            yield
        rows.append(moments.response(term).rows)
    right, left = np.reshape(rows[:-1], (-1, len(rows[-1]))).T, rows[-1]
    if start is None:
        norms = np.linalg.norm(right, axis=0) + 1e-300
        start = np.linalg.lstsq(right / norms, left)[0] / norms

    at: np.ndarray = start
    visited = []
    for iteration in range(_MOST_ITERATIONS):
        yield
        system = System(moments, structure, at)
        solution, errors, predicted = system.solve()
        # A predicted chi-square is only a hope until the iterations settle.
        if system.chi2 - predicted < max(0.5, 1e-3 * predicted):
            visited = [(predicted, solution, errors)]
            break
        visited.append((system.chi2, at, errors))
        if iteration >= 2 and predicted > 3 * len(moments):
            break
        at = solution
    chi2, coefficients, errors = min(visited, key=lambda entry: entry[0])
    nmse = float(np.mean((left - right @ coefficients) ** 2) / (left.var() + 1e-300))
    sizes = np.mean((right * coefficients) ** 2, axis=0) / (left.var() + 1e-300)
    return Trial(
        structure, coefficients, errors, chi2, len(moments), nmse, sizes, system.log_volume
    )


def noise_limit(dof: int, deviations: float) -> float:
    """The chi-square that noise alone exceeds by that many standard deviations."""
    return dof + deviations * math.sqrt(2 * dof)
