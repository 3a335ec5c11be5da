"""Each term's weak-form moments, and how they respond to an error in the surrogate."""

import copy
import math
from collections.abc import Callable, Generator, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from itertools import product
from operator import iadd

import numpy as np

from kd_engine.evidence.banded import BandFactor
from kd_engine.evidence.correction import Correction
from kd_engine.evidence.scene import Scene
from kd_engine.evidence.splines import Basis, spline_table
from kd_engine.evidence.structure import Structure
from kd_engine.notation.tokens import Product
from kd_engine.terms.lattice import Lattice
from kd_engine.terms.shapes import within
from kd_engine.terms.windows import covered

_TEST_DEGREE = 4
_FOR_CURVES = 24  # Tests along an axis. A curve can have finer detail than the field shows.
_FINER = 1.3  # The corrections' knots over the tests' knots.
_MOST_CORRECTIONS = 1800
_PRECISE = 0.03  # A noise level.
_CACHE_BYTES = 2**28
_MOST_KNOWN = 4096


@dataclass(frozen=True, eq=False)
class Response:
    """A term's moments are `value + slope @ z` once the surrogate is corrected by `z`.

    `rows` are its plain window averages, as the genetic search sees them.
    """

    value: np.ndarray
    slope: np.ndarray
    rows: np.ndarray


class Block:
    """One experiment's integrals against test functions, at most `budget` of them.

    `error` has the estimates of all fields' `corrections`, and `gram` the tests' inner products.
    """

    def __init__(self, scene: Scene, budget: int, cache_bytes: int) -> None:
        self.scene, self._cache_bytes = scene, cache_bytes
        self.tests, self.splines = _bases(scene, budget)
        gaps = scene.lattice.gaps
        mass = self.tests.project(np.ones(len(gaps)))
        self._kept = covered(self.tests.project(gaps.astype(float)) / mass)
        # Tests of like size keep the covariances well conditioned.
        gram = self.tests.pair(self.tests, np.ones(len(gaps)))[self._kept][:, self._kept]
        self._scales = gram.diagonal() ** -0.5
        self.gram = gram * np.outer(self._scales, self._scales)
        self._orthonormal = BandFactor(self.gram)
        self.corrections: list[Correction] = []
        self.error = np.empty(0)
        self._responses: dict[Product, Response] = {}

    def __len__(self) -> int:
        return len(self._kept)

    def prepare(self) -> Iterator[None]:
        """Estimate each field's error from the samples, yielding on the way."""
        for noise in self.scene.noises:
            correction = yield from Correction.of(self.splines, noise, self.scene.lattice.gaps)
            self.corrections.append(correction)
            self.error = np.append(self.error, correction.estimate)

    def of(self, values: np.ndarray) -> np.ndarray:
        """The moments of any values on the lattice."""
        return self._scales * self.tests.project(values)[self._kept]

    def energy(self, moments: np.ndarray) -> float:
        """The sum of squares of as much of some values as the tests can see."""
        return float(np.sum(self._orthonormal.whiten(moments) ** 2))

    def knows(self, term: Product) -> bool:
        return term in self._responses

    def response(self, term: Product) -> Response:
        response = self._responses.pop(term, None) or self._linearise(term)
        self._responses[term] = response
        if len(self._responses) > max(16, self._cache_bytes // response.slope.nbytes):
            del self._responses[next(iter(self._responses))]
        return response

    def recentred(self, z: np.ndarray) -> "Block":
        """The same moments, linearised about the surrogate corrected by `z`."""
        weights = [*map(Correction.weights, self.corrections, np.split(z, len(self.corrections)))]
        lattice = self.scene.lattice
        values = {
            t: values + self.splines.combine(weights[t.field] * lattice.ratio(t), t.orders)
            for t, values in lattice.values.items()
        }
        moved = copy.copy(self)
        moved.scene = replace(self.scene, lattice=lattice.with_values(values))
        moved.error, moved._responses = self.error - z, {}
        return moved

    def _linearise(self, term: Product) -> Response:
        lattice = self.scene.lattice
        slope = np.zeros((len(self), len(self.corrections), len(self.splines)))
        slopes = lattice.slopes(term)
        for field in {token.field for token in slopes}:
            pairs = reduce(
                iadd,
                (
                    self.tests.pair(self.splines, lattice.ratio(t) * values, t.orders)
                    for t, values in slopes.items()
                    if t.field == field
                ),
            )
            by_z = self.corrections[field].by_z(pairs[self._kept])
            np.multiply(by_z, self._scales[:, None], out=slope[:, field])
        values = lattice.product(term)
        rows = lattice.weight * self.scene.windows.rows(values)
        return Response(self.of(values), slope.reshape(len(self), -1), rows)


class Moments:
    """The moments of all experiments, end to end. Their noises are independent."""

    def __init__(self, blocks: Sequence[Block]) -> None:
        self.blocks, self.scenes = blocks, [block.scene for block in blocks]
        self._known: dict[Product, np.ndarray] = {}

    @classmethod
    def within(cls, scenes: Sequence[Scene], budget: int) -> "Moments":
        return cls([Block(scene, budget, _CACHE_BYTES // len(scenes)) for scene in scenes])

    def __len__(self) -> int:
        return sum(map(len, self.blocks))

    def of(self, values: Callable[[Lattice], np.ndarray]) -> np.ndarray:
        return np.concatenate([block.of(values(block.scene.lattice)) for block in self.blocks])

    def of_term(self, term: Product) -> np.ndarray:
        if term not in self._known:
            if len(self._known) > _MOST_KNOWN:
                self._known.clear()
            self._known[term] = self.of(lambda lattice: lattice.product(term))
        return self._known[term]

    def rows(self, structure: Structure) -> Generator[None, None, np.ndarray]:
        """The window averages of each column and then of the left-hand side, in short steps."""
        terms, rows = [*structure.columns, (structure.left,)], []
        for term, block in product(terms, self.blocks):
            if not block.knows(term):
                yield
            rows.append(block.response(term).rows)
        return np.concatenate(rows).reshape(len(terms), -1)

    def noise(self, field: int) -> tuple[float, float]:
        """The noisiest experiment's level for a field, and how correlated its residuals are."""
        return max(
            (block.scene.noises[field].level, max(c.excess for c in block.corrections) ** 2)
            for block in self.blocks
        )


def _bases(scene: Scene, budget: int) -> tuple[Basis, Basis]:
    """Tests that resolve the fields' detail and vanish at the edges, and finer corrections."""
    shape = scene.lattice.shape
    fewest = _FOR_CURVES if scene.library.curves else 0
    wanted = [
        min(n // 3, max(fewest, round(8 + 2.5 * scene.cycles(i)))) for i, n in enumerate(shape)
    ]
    margins = np.max([token.orders for token in scene.library.sampled], axis=0).clip(max=3).tolist()
    # Noisy data need what the edges tell. In precise data, the surrogate's error there would
    # outweigh the noise: a fast start falls between the first samples, where none can check it.
    if len(wanted) <= 2 and max(noise.level for noise in scene.noises) < _PRECISE:
        margins = [_TEST_DEGREE] * len(wanted)
    degree = max(4, scene.library.highest_order) + 1
    smallest = [max(3, _TEST_DEGREE + 1 - 2 * margin) for margin in margins]
    while True:
        counts = list(map(max, smallest, within(budget, wanted)))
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
        for cells, count, margin in zip(shape, counts, margins, strict=True)
    ]
    corrections = [spline_table(*sizes, degree) for sizes in zip(shape, finer, strict=True)]
    return Basis(tuple(tests)), Basis(tuple(corrections))
