"""What a heat map of the measurements shows, whichever library draws it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from scipy.spatial import KDTree

from kd_engine.data.cloud import Cloud

if TYPE_CHECKING:
    from kd_engine.data.dataset import PDEDataset

_PIXEL_CENTRES = np.meshgrid(*[(np.arange(n) + 0.5) / n for n in (320, 200)], indexing="ij")
_MOST_SAMPLES = 300_000


@dataclass(frozen=True, eq=False)
class Raster:
    """`values[i, j]` is the field in the `i`th column of pixels and the `j`th row from the bottom.

    `axes` and `ranges` describe the horizontal and then the vertical axis. Gaps are NaN. Any other
    axis is held at its value in `fixed`. With one axis only, the rows are all the same and the
    vertical axis has no name. `units` has those of the dataset's units that are known, by name.
    `samples` has the number of the experiment's point that each pixel shows, or -1 in a gap.
    """

    field: str
    axes: tuple[str, str]
    ranges: tuple[tuple[float, float], tuple[float, float]]
    values: np.ndarray
    fixed: dict[str, float]
    units: Mapping[str, str]
    samples: np.ndarray

    def label(self, name: str) -> str:
        """The name of the field or of an axis, with its unit."""
        return f"{name} ({self.units[name]})" if self.units.get(name) else name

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
    dataset: "PDEDataset", field: str | None, across: Sequence[str] | None, at: Mapping[str, float]
) -> Raster:
    """Give each pixel the nearest sample of one experiment, or NaN where there is none near."""
    names, (cloud,) = dataset.names, dataset.clouds
    field = names.fields[0] if field is None else field
    if field not in names.fields:
        raise ValueError(f"There is no field {field!r}. Choose one of {list(names.fields)}.")
    across = _across(names.axes, across, at, dataset.time_axis)
    shown = [names.axes.index(axis) for axis in across]
    held = {}
    for axis, positions in enumerate(cloud.positions):
        if axis not in shown:
            wanted = at.get(names.axes[axis], positions[(len(positions) - 1) // 2])
            held[axis] = float(positions[np.abs(positions - wanted).argmin()])
    ranges = [(float(cloud.positions[axis][0]), float(cloud.positions[axis][-1])) for axis in shown]
    samples = _grid_samples(cloud, shown, held) if cloud.gridded else None
    if samples is None or (samples < 0).all():
        samples = _scatter_samples(cloud, shown, held)
    picture = np.where(samples < 0, np.nan, cloud.values[samples, names.fields.index(field)])
    axes, ranges = [*across, ""], [*ranges, (0.0, 1.0)]
    fixed = {names.axes[axis]: value for axis, value in held.items()}
    plane = (axes[0], axes[1]), (ranges[0], ranges[1])
    return Raster(field, *plane, picture, fixed, dict(dataset.units), samples)


def _across(
    axes: tuple[str, ...], across: Sequence[str] | None, at: Mapping[str, float], time: str | None
) -> tuple[str, ...]:
    free = sorted((axis for axis in axes if axis not in at), key=lambda axis: axis == time)
    shown = tuple(across or dict.fromkeys(free[:1] + free[-1:]))
    distinct = len(set(shown) & set(free)) == len(shown) == min(2, len(axes))
    if not distinct or not set(at) <= set(axes):
        raise ValueError(
            f"across={across!r} and at={at!r} do not make a picture. Of the axes {list(axes)}, "
            "give two in `across`, and values for any others in `at`."
        )
    return shown


def _grid_samples(cloud: Cloud, shown: list[int], held: dict[int, float]) -> np.ndarray:
    steps = []
    for axis, positions in enumerate(cloud.coords):
        low, high = cloud.positions[axis][[0, -1]]
        if axis in held:
            steps.append(np.argmax(positions == held[axis]))
        else:
            distinct, first = np.unique(positions, return_index=True)
            wanted = low + (high - low) * _PIXEL_CENTRES[shown.index(axis)]
            steps.append(first[np.searchsorted((distinct[1:] + distinct[:-1]) / 2, wanted)])
    cells = np.asarray(np.ravel_multi_index(steps, cloud.shape))
    if cloud.cells is None:
        return cells
    rows = np.searchsorted(cloud.cells, cells).clip(max=len(cloud) - 1)
    return np.where(cloud.cells[rows] == cells, rows, -1)


def _scatter_samples(cloud: Cloud, shown: list[int], held: dict[int, float]) -> np.ndarray:
    rows = np.random.default_rng(0).choice(len(cloud), min(len(cloud), _MOST_SAMPLES), False)
    coords = cloud.coordinates(rows)
    for axis, value in held.items():
        distance = np.abs(coords[:, axis] - value)
        near = distance <= (0 if np.sum(distance == 0) > 100 else np.quantile(distance, 0.1))
        rows, coords = rows[near], coords[near]
    low, high = np.transpose([cloud.positions[axis][[0, -1]] for axis in shown])
    tree = KDTree((coords[:, shown] - low) / (high - low), balanced_tree=False)
    distance, nearest = tree.query(np.stack(_PIXEL_CENTRES[: len(shown)], axis=-1))
    return np.where(is_gap(distance, 0.01), -1, rows[nearest])


def is_gap(distance: np.ndarray, smallest: float) -> np.ndarray:
    """Which of some evenly spread probes lie in a gap, given their distances to the samples.

    Neither a grid nor random points leave a probe six times further out than the lower quartile.
    """
    return distance > max(smallest, 6 * float(np.quantile(distance, 0.25)))
