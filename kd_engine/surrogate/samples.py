"""The samples that a run learns from: in random order, with wild outliers left out."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.spatial import KDTree

from kd_engine.data.dataset import PDEDataset
from kd_engine.surrogate.scaling import Scaling

_MOST_SAMPLES = 500_000
_NEIGHBOURS = 12
_STEP_SAMPLES = 20_000


@dataclass(frozen=True, eq=False)
class Samples:
    """In the units of `scaling`. The first `held_out` are for validation only.

    `errors` are the user's error bars over their typical size `stated_error`, or ones and zero.
    """

    scaling: Scaling
    coords: np.ndarray
    values: np.ndarray
    errors: np.ndarray
    stated_error: np.ndarray
    held_out: int
    outliers: int


class Screening:
    """Compares each sample with its nearest neighbours, a short step at a time."""

    def __init__(self, dataset: PDEDataset, seed: int, *, enabled: bool) -> None:
        self.dataset, self.seed = dataset, seed
        self.total = min(len(dataset), _MOST_SAMPLES)
        self.checked = 0 if enabled else self.total
        self.deviation = np.zeros((self.total, len(dataset.fields)))
        self.local_range = np.zeros_like(self.deviation)

    @property
    def done(self) -> bool:
        return self.checked == self.total

    @cached_property
    def _rows(self) -> np.ndarray:
        return np.random.default_rng(self.seed).choice(len(self.dataset), self.total, replace=False)

    @cached_property
    def _tree(self) -> KDTree:
        coords = self.dataset.points()[0][self._rows]
        coords = (coords - coords.min(axis=0)) / np.ptp(coords, axis=0)
        return KDTree(coords, balanced_tree=False, compact_nodes=False)

    def step(self) -> None:
        values = self.dataset.points()[1]
        chunk = self._tree.indices[self.checked : self.checked + _STEP_SAMPLES]
        _, nearest = self._tree.query(self._tree.data[chunk], _NEIGHBOURS + 1)
        around = np.sort(values[self._rows[nearest]], axis=1)
        self.deviation[chunk] = np.abs(values[self._rows[chunk]] - around[:, _NEIGHBOURS // 2])
        self.local_range[chunk] = around[:, -3] - around[:, 2]
        self.checked += len(chunk)

    def samples(self, validation_share: float) -> Samples:
        # The local range spares sharp fronts. The quantile spares peaks that few samples hit.
        usual = np.quantile(self.deviation, 0.97, axis=0)
        wild = ((self.deviation > 3 * np.maximum(self.local_range, usual)) & (usual > 0)).any(
            axis=1
        )
        rows = self._rows[~wild]
        coords, values = (array[rows] for array in self.dataset.points())
        errors = np.ones_like(values) if self.dataset.errors is None else self.dataset.errors[rows]
        scaling = Scaling.of(self.dataset.points()[0], values)
        typical = np.median(errors, axis=0)
        return Samples(
            scaling,
            scaling.coords(coords),
            values / scaling.spread,
            errors / typical,
            typical / scaling.spread * (self.dataset.errors is not None),
            math.ceil(validation_share * len(rows)),
            int(wild.sum()),
        )
