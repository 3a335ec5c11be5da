"""All that the judge reads of one experiment: its surrogate, and its samples' noise."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from kd_engine.evidence.noise import Noise
from kd_engine.evidence.sensors import Fault
from kd_engine.notation.tokens import Token
from kd_engine.terms.lattice import Lattice
from kd_engine.terms.library import Library
from kd_engine.terms.shapes import bandwidth
from kd_engine.terms.windows import Windows


@dataclass(frozen=True, eq=False)
class Scene:
    library: Library
    lattice: Lattice
    noises: Sequence[Noise]
    faults: Sequence[Fault]
    windows: Windows

    def cycles(self, axis: int) -> int:
        """How many times the finest detail of any field fits along an axis."""
        shape, count = self.lattice.shape, len(self.noises)
        fields = [self.lattice.values[Token(i, (0,) * len(shape))] for i in range(count)]
        slopes = np.gradient(np.reshape(fields, (-1, *shape)), axis=axis + 1)
        return bandwidth(np.moveaxis(slopes, axis + 1, -1).reshape(count, -1, shape[axis]), 0.99)
