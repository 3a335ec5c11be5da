"""The choice of the samples to learn from, which leaves out wild outliers."""

from functools import cached_property

import numpy as np
from scipy.ndimage import median_filter
from scipy.spatial import KDTree

from kd_engine.data.dataset import PDEDataset
from kd_engine.surrogate.samples import Samples

_MOST_SAMPLES = 300_000
_AROUND = 13  # A sample and its nearest neighbours.
_TYPICAL_SAMPLES = 2000
_DENSE = 40  # Samples along each axis.
_STEP_SAMPLES = 50_000


class Screening:
    """Compares samples with their nearest neighbours, a short step at a time.

    Finding those is slow. So only suspects get that far: samples unlike the ones beside them in
    the tree's own order, which are near but not nearest.
    """

    def __init__(self, dataset: PDEDataset, seed: int, *, enabled: bool) -> None:
        self.dataset, self.seed = dataset, seed
        self.total = min(len(dataset), _MOST_SAMPLES)
        self.checked = 0 if enabled else self.total
        self._wild = np.zeros(self.total, dtype=bool)

    @property
    def done(self) -> bool:
        return self.checked == self.total

    def step(self) -> None:
        chunk = slice(self.checked, min(self.checked + _STEP_SAMPLES, self.total))
        span, usual = self._scales
        at = self._tree.indices[chunk]
        at = at[(np.abs(self._points[1][at] - self._rough[chunk]) > usual).any(axis=1)]
        deviation, local_range = self._compare(at)
        # The local range spares sharp fronts, but a cluster of outliers must not widen it without
        # bound. The usual deviation spares noise, and peaks that few samples hit.
        allowed = 3 * np.maximum(np.minimum(local_range, span / 2), usual)
        self._wild[at] = ((deviation > allowed) & (span > 0)).any(axis=1)
        self.checked = chunk.stop

    def samples(self, validation_share: float) -> Samples:
        rows, outliers = self._rows[~self._wild], int(self._wild.sum())
        return Samples.of(self.dataset, rows, validation_share, outliers)

    @cached_property
    def _rows(self) -> np.ndarray:
        return np.random.default_rng(self.seed).choice(len(self.dataset), self.total, replace=False)

    @cached_property
    def _points(self) -> tuple[np.ndarray, np.ndarray]:
        return self.dataset.sample(self._rows)

    @cached_property
    def _tree(self) -> KDTree:
        low, high = self.dataset.bounds
        coords = (self._points[0] - low) / (high - low)
        return KDTree(coords, balanced_tree=False, compact_nodes=False)

    @cached_property
    def _rough(self) -> np.ndarray:
        """Running medians of the values, in the tree's order."""
        fields = self._points[1][self._tree.indices].T
        return np.transpose([median_filter(values, _AROUND) for values in fields])

    @cached_property
    def _scales(self) -> tuple[np.ndarray, np.ndarray]:
        """Each field's span, and its usual deviation from the neighbours."""
        span = np.ptp(np.quantile(self._rough, [0.001, 0.999], axis=0), axis=0)
        deviation, _ = self._compare(np.arange(min(self.total, _TYPICAL_SAMPLES)))
        common, rare = np.quantile(deviation, [0.75, 0.97], axis=0)
        if self.total >= _DENSE ** len(self.dataset.axes):
            # Rare and huge deviations are then those of many outliers, not of narrow peaks.
            rare = np.minimum(rare, np.maximum(span / 4, 4 * common))
        return span, np.maximum(rare, 0.01 * span)

    def _compare(self, at: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """How far some samples are from their neighbours' median, and how widely those range."""
        values = self._points[1]
        around = np.sort(values[self._tree.query(self._tree.data[at], _AROUND)[1]], axis=1)
        return np.abs(values[at] - around[:, _AROUND // 2]), around[:, -3] - around[:, 2]
