"""What a heat map of the measurements shows, whichever library draws it."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from kd_engine.notation.tokens import Names

_PIXELS = (320, 200)
_MOST_SAMPLES = 300_000


@dataclass(frozen=True, eq=False)
class Raster:
    """`values[i, j]` is the field in the `i`th column of pixels and the `j`th row from the bottom.

    `axes` and `ranges` describe the horizontal and then the vertical axis. Gaps are NaN. Any other
    axis is held at its value in `fixed`. With one axis only, the rows are all the same and the
    vertical axis has no name.
    """

    field: str
    axes: tuple[str, str]
    ranges: tuple[tuple[float, float], tuple[float, float]]
    values: np.ndarray
    fixed: dict[str, float]

    @property
    def signed(self) -> bool:
        """Whether the field goes well to both sides of zero, and so wants diverging colours."""
        low, high = np.nanquantile(self.values, [0.02, 0.98])
        return bool(min(-low, high) > 0.15 * max(-low, high))

    @property
    def colour_range(self) -> tuple[float, float]:
        """Limits that clip nothing, and are centred on zero for a signed field."""
        low, high = float(np.nanmin(self.values)), float(np.nanmax(self.values))
        return (-max(-low, high), max(-low, high)) if self.signed else (low, high)


def rasterise(
    names: Names, coords: np.ndarray, values: np.ndarray, field: int, time: str | None
) -> Raster:
    """Give each pixel the nearest sample, or NaN where there is none near."""
    order = sorted(range(len(names.axes)), key=lambda axis: names.axes[axis] == time)
    shown = order if len(order) <= 2 else [order[0], order[-1]]
    rows = np.arange(len(coords))
    fixed = {}
    for axis in order[1:-1]:
        position = coords[rows, axis]
        middle = np.quantile(position, 0.5, method="nearest")
        distance = np.abs(position - middle)
        rows = rows[distance <= (0 if np.sum(distance == 0) > 100 else np.quantile(distance, 0.1))]
        fixed[names.axes[axis]] = float(middle)
    if len(rows) > _MOST_SAMPLES:
        rows = np.random.default_rng(0).choice(rows, _MOST_SAMPLES, replace=False)

    low, high = coords[:, shown].min(axis=0), coords[:, shown].max(axis=0)
    centres = np.meshgrid(*[(np.arange(n) + 0.5) / n for n in _PIXELS], indexing="ij")
    tree = KDTree((coords[rows][:, shown] - low) / (high - low), balanced_tree=False)
    distance, nearest = tree.query(np.stack(centres[: len(shown)], axis=-1))
    picture = np.where(is_gap(distance, 0.01), np.nan, values[rows[nearest], field])

    axes = [names.axes[axis] for axis in shown] + [""]
    ranges = [*zip(low.tolist(), high.tolist(), strict=True), (0.0, 1.0)]
    return Raster(names.fields[field], (axes[0], axes[1]), (ranges[0], ranges[1]), picture, fixed)


def is_gap(distance: np.ndarray, smallest: float) -> np.ndarray:
    """Which of some evenly spread probes lie in a gap, given their distances to the samples.

    Neither a grid nor random points leave a probe six times further out than the lower quartile.
    """
    return distance > max(smallest, 6 * float(np.quantile(distance, 0.25)))
