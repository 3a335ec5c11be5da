"""The reading of every experiment's surrogate on its lattice."""

import math
from collections.abc import Sequence
from itertools import chain

from kd_engine.surrogate.scaling import Scaling
from kd_engine.surrogate.training import Training
from kd_engine.terms.lattice import Lattice
from kd_engine.terms.library import Library
from kd_engine.terms.shapes import coarse_shape, resolving_shape
from kd_engine.terms.windows import Coverage

_QUICK_POINTS = 50  # Along an axis: the fewest on which windows keep their width.


class Sampling:
    """A `quick` one is coarse, and leaves out the tokens that only the judge needs."""

    def __init__(
        self, library: Library, trainings: Sequence[Training], *, quick: bool = False
    ) -> None:
        units = Scaling.shared([training.samples.scaling for training in trainings])
        self.lattices: list[Lattice] = []
        for training in trainings:
            surrogate, coords = training.surrogate(), training.samples.coords
            axes = coords.shape[1]
            shape = (
                coarse_shape(axes, _QUICK_POINTS)
                if quick
                else resolving_shape(surrogate, library.sampled)
            )
            self.lattices.append(
                Lattice(surrogate, shape, Coverage(coords), units, library.time_axis)
            )
        tokens = library.sampled + library.probes * (not quick)
        self.taken = 0
        self.total = sum(
            math.ceil(len(one) / one.surrogate.points_a_step(tokens)) for one in self.lattices
        )
        self._work = chain.from_iterable(one.read(tokens) for one in self.lattices)

    @property
    def done(self) -> bool:
        return self.taken == self.total

    def step(self) -> None:
        next(self._work)
        self.taken += 1
        if self.done:
            next(self._work, None)
