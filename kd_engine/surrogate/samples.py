"""The samples that a run learns from: in random order, and in its own units."""

import math
from dataclasses import dataclass

import numpy as np

from kd_engine.data.dataset import PDEDataset
from kd_engine.surrogate.scaling import Scaling


@dataclass(frozen=True, eq=False)
class Samples:
    """Some `rows` of one experiment, in the units of `scaling`.

    The first `held_out` are for validation only. `errors` are the user's error bars over their
    typical size `stated_error`, or ones and zero.
    """

    rows: np.ndarray
    scaling: Scaling
    coords: np.ndarray
    values: np.ndarray
    errors: np.ndarray
    stated_error: np.ndarray
    held_out: int
    outliers: int

    @classmethod
    def of(
        cls, dataset: PDEDataset, rows: np.ndarray, validation_share: float, outliers: int
    ) -> "Samples":
        coords, values = dataset.sample(rows)
        errors = np.ones_like(values) if dataset.errors is None else dataset.errors[rows]
        scaling, typical = Scaling.of(*dataset.bounds, values), np.median(errors, axis=0)
        return cls(
            rows.astype(np.uint32),
            scaling,
            scaling.coords(coords),
            values / scaling.spread,
            errors / typical,
            typical / scaling.spread * (dataset.errors is not None),
            math.ceil(validation_share * len(rows)),
            outliers,
        )
