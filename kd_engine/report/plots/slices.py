"""A plane through one field of one experiment, on which data and models are compared."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

import numpy as np

from kd_engine.data.dataset import PDEDataset
from kd_engine.data.raster import Raster
from kd_engine.notation.typeset import shared_digits

Function = Callable[[np.ndarray], np.ndarray]
"""From points `(points, axes)` to a value for each."""

_MOST_STOPS = 201


class Slice:
    """It takes what `dataset.raster` takes, but shows space alone where that has two axes."""

    def __init__(
        self,
        dataset: PDEDataset,
        field: str | None = None,
        experiment: int = 0,
        across: Sequence[str] | None = None,
        at: Mapping[str, float] | None = None,
    ) -> None:
        space = [axis for axis in dataset.axes if axis not in (dataset.time_axis, *(at or ()))]
        across = across or (space[:2] if len(space) > 1 else None)
        self.raster = dataset.raster(field, experiment, across, at)
        self.dataset, self.experiment = dataset, experiment
        self.data, self.field = dataset.experiments[experiment], self.raster.field
        self.across = [axis for axis in self.raster.axes if axis]
        self.label = self.raster.label(self.field)

    @property
    def where(self) -> str:
        """Such as ` at t = 2 s in run 7`, to follow a title."""
        held = [self.position(axis, value) for axis, value in self.raster.fixed.items()]
        several = len(self.dataset.experiments) > 1
        name = f" in experiment {self.experiment + 1}"
        return f" at {', '.join(held)}" * bool(held) + name * several

    def position(self, axis: str, value: float) -> str:
        return f"{axis} = {self.number(axis, value)} {self.data.units.get(axis, '')}".strip()

    def number(self, axis: str, value: float) -> str:
        """With enough digits to place it on the axis, even one that lies far from zero."""
        low, high = (float(end[self.data.axes.index(axis)]) for end in self.data.bounds)
        return f"{value:.{4 + shared_digits(low, high)}g}"

    def stops(self, axis: str) -> list[float]:
        """Positions along an axis that are worth a look: the data's own, where they are few."""
        rows = np.random.default_rng(0).choice(len(self.data), min(len(self.data), 20_000), False)
        positions = np.unique(self.data.sample(rows)[0][:, self.data.axes.index(axis)])
        steps = np.linspace(0, len(positions) - 1, min(len(positions), _MOST_STOPS))
        return positions[steps.round().astype(int)].tolist()

    def picture(self, function: Function) -> Raster:
        """A function at the centre of each pixel that has data."""
        raster, covered = self.raster, ~np.isnan(self.raster.values)
        points = np.zeros((*covered.shape, len(self.data.axes)))
        for axis, value in raster.fixed.items():
            points[..., self.data.axes.index(axis)] = value
        for axis, (low, high), pixels, count in zip(
            self.across, raster.ranges, np.indices(covered.shape), covered.shape, strict=False
        ):
            points[..., self.data.axes.index(axis)] = low + (high - low) * (pixels + 0.5) / count
        return self._filled(function(points[covered]))

    def misfit(self, function: Function) -> Raster:
        """A function less the measurements, each taken where the pixel's sample really lies."""
        shown = self.raster.samples
        rows, pixels = np.unique(shown[shown >= 0], return_inverse=True)
        points, values = self._samples(rows)
        return self._filled((function(points) - values)[pixels])

    def profile(self, position: float) -> tuple[np.ndarray, np.ndarray]:
        """The points and values of the samples along the row of pixels at a vertical position."""
        (low, high), count = self.raster.ranges[1], self.raster.samples.shape[1]
        height = int(np.clip((position - low) / (high - low) * count, 0, count - 1))
        row = self.raster.samples[:, height]
        points, values = self._samples(np.unique(row[row >= 0]))
        order = np.argsort(points[:, self.data.axes.index(self.across[0])])
        return points[order], values[order]

    def _samples(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        points, values = self.data.sample(rows)
        return points, values[:, self.data.fields.index(self.field)]

    def _filled(self, values: np.ndarray) -> Raster:
        picture = np.full_like(self.raster.values, np.nan)
        picture[~np.isnan(self.raster.values)] = values
        return replace(self.raster, values=picture)
