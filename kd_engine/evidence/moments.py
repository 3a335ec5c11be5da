"""Each term's weak-form moments, and how they respond to an error in the surrogate."""

import copy
import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg import cholesky, solve_triangular

from kd_engine.evidence.scene import Scene
from kd_engine.evidence.splines import Basis, spline_table
from kd_engine.notation.tokens import Product
from kd_engine.terms.lattice import within
from kd_engine.terms.windows import covered

_TEST_DEGREE = 4
_FINER = 1.3  # The corrections' knots over the tests' knots.
_MOST_CORRECTIONS = 1800
_PRIOR_SAMPLES = 0.1  # For each correction. They bound it where samples are few.
_UNSEEN = 1.5  # The surrogate has absorbed a part of any correlated noise.
_PRECISE = 0.03  # A noise level.
_CACHE_BYTES = 2**27


@dataclass(frozen=True, eq=False)
class Response:
    """A term's moments are `value + slope @ z` once the surrogate is corrected by `z`.

    `rows` are its plain window averages, as the genetic search sees them.
    """

    value: np.ndarray
    slope: np.ndarray
    rows: np.ndarray


class Moments:
    """Integrals against orthonormal test functions, at most `budget` of them.

    The surrogate's error is expanded in splines, in coordinates `z` in which the samples estimate
    it as `self.error` with independent unit noise.
    """

    def __init__(self, scene: Scene, budget: int) -> None:
        self.scene = scene
        self.tests, self.corrections = _bases(scene, budget)
        mass = self.tests.project(np.ones(len(scene.gaps)))
        self._kept = covered(self.tests.project(scene.gaps.astype(float)) / mass)
        gram = self.tests.pair(self.tests, np.ones(len(scene.gaps)))[self._kept][:, self._kept]
        self._orthonormal = np.linalg.inv(cholesky(gram, lower=True))
        self._factors: list[np.ndarray] = []
        self.error = np.empty(0)
        self.correlation = 1.0
        self._responses: dict[Product, Response] = {}

    def __len__(self) -> int:
        return len(self._kept)

    def prepare(self) -> Iterator[None]:
        """Estimate each field's error from the samples, yielding on the way."""
        basis, gaps = self.corrections, self.scene.gaps
        for noise in self.scene.noises:
            yield
            prior = _PRIOR_SAMPLES * len(basis) / len(gaps) / np.where(gaps, 1, noise.variance)
            information = basis.pair(basis, noise.precision + prior)
            information[np.diag_indices(len(basis))] *= 1 + 1e-6
            yield
            factor = cholesky(information, lower=True, check_finite=False)
            error = solve_triangular(factor, basis.project(noise.pull), lower=True)
            # Correlated residuals do not average out as independent ones would.
            excess = math.sqrt(1 + _UNSEEN * max(0, np.mean(error**2) - 1.1))
            self._factors.append(np.asfortranarray(factor / excess))
            self.error = np.append(self.error, error / excess)
            self.correlation = max(self.correlation, excess**2)

    def of(self, values: np.ndarray) -> np.ndarray:
        """The moments of any values on the lattice."""
        return self._orthonormal @ self.tests.project(values)[self._kept]

    def of_term(self, term: Product) -> np.ndarray:
        return self.of(self.scene.product(term))

    def knows(self, term: Product) -> bool:
        return term in self._responses

    def response(self, term: Product) -> Response:
        response = self._responses.pop(term, None) or self._linearise(term)
        self._responses[term] = response
        if len(self._responses) > max(16, _CACHE_BYTES // response.slope.nbytes):
            del self._responses[next(iter(self._responses))]
        return response

    def recentred(self, z: np.ndarray) -> "Moments":
        """The same moments, linearised about the surrogate corrected by `z`."""
        parts = zip(self._factors, np.split(z, len(self._factors)), strict=True)
        weights = [solve_triangular(factor, part, lower=True, trans="T") for factor, part in parts]
        values = {
            token: values + self.corrections.combine(weights[token.field], token.orders)
            for token, values in self.scene.values.items()
        }
        moved = copy.copy(self)
        moved.scene, moved.error = replace(self.scene, values=values), self.error - z
        moved._responses = {}
        return moved

    def _linearise(self, term: Product) -> Response:
        slope = np.zeros((len(self._factors), len(self.corrections), len(self)))
        for token in dict.fromkeys(term):
            at = term.index(token)
            others = term.count(token) * self.scene.product(term[:at] + term[at + 1 :])
            pairs = self.tests.pair(self.corrections, others, token.orders)
            slope[token.field] += pairs[self._kept].T
        for field in {token.field for token in term}:
            slope[field] = solve_triangular(
                self._factors[field],
                slope[field] @ self._orthonormal.T,
                lower=True,
                check_finite=False,
            )
        values = self.scene.product(term)
        rows = self.scene.windows.rows(values)
        return Response(self.of(values), slope.reshape(-1, len(self)).T, rows)


def _bases(scene: Scene, budget: int) -> tuple[Basis, Basis]:
    """Tests that resolve the fields' detail and vanish at the edges, and finer corrections."""
    wanted = [min(n // 3, round(8 + 2.5 * scene.cycles(i))) for i, n in enumerate(scene.shape)]
    margins = [min(order, 3) for order in scene.orders]
    # Noisy data need what the edges tell. In precise data, the surrogate's error there would
    # outweigh the noise: a fast start falls between the first samples, where none can check it.
    if len(wanted) <= 2 and max(noise.level for noise in scene.noises) < _PRECISE:
        margins = [_TEST_DEGREE] * len(wanted)
    degree = scene.highest_order + 1
    while True:
        counts = [max(3, count) for count in within(budget, wanted)]
        finer = [
            round(_FINER * (count + 2 * margin - _TEST_DEGREE)) + degree
            for count, margin in zip(counts, margins, strict=True)
        ]
        if math.prod(finer) <= _MOST_CORRECTIONS or budget <= 4 ** len(wanted):
            break
        budget = int(0.9 * budget)
    finer = [max(degree + 1, count) for count in within(_MOST_CORRECTIONS, finer)]
    tests = [
        spline_table(cells, count + 2 * margin, _TEST_DEGREE)[:, margin : margin + count]
        for cells, count, margin in zip(scene.shape, counts, margins, strict=True)
    ]
    corrections = [spline_table(*sizes, degree) for sizes in zip(scene.shape, finer, strict=True)]
    return Basis(tuple(tests)), Basis(tuple(corrections))
