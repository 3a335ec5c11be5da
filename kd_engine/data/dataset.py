"""A dataset: one cloud of points for each experiment, with the names and units that they share."""

import dataclasses
import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from kd_engine.data import summary
from kd_engine.data.arrays import converted
from kd_engine.data.checks import check_points
from kd_engine.data.cloud import Cloud
from kd_engine.data.combining import combined
from kd_engine.data.raster import Raster, rasterise
from kd_engine.data.state import restored, state_of
from kd_engine.data.times import time_candidates
from kd_engine.notation.equation import Equation
from kd_engine.notation.tokens import Names, Token


@dataclass(frozen=True, eq=False, repr=False)
class PDEDataset:
    """Measurements of fields, in the user's names and units.

    Make one with `kd.load` or a `from_` constructor. It copies the data and never changes.
    `notes` say what was converted or left out on the way.
    """

    names: Names
    clouds: tuple[Cloud, ...]
    declared: tuple[Token, ...] = ()
    name: str = "data"
    references: tuple[Equation, ...] = ()
    units: Mapping[str, str] = dataclasses.field(default_factory=dict)
    notes: tuple[str, ...] = ()
    _time: str | None = None

    def __post_init__(self) -> None:
        for cloud in self.clouds:
            check_points(self.names, cloud)
        if unknown := [name for name in self.units if name not in self.axes + self.fields]:
            raise ValueError(f"units names {unknown}: use the names {self.axes + self.fields}.")
        if self._time is not None and (self._time not in self.axes or self._time != self.time_axis):
            raise ValueError(f"time={self._time!r} must be one of {self.axes}, and that of lhs.")

    @classmethod
    def from_arrays(
        cls,
        coords: Mapping[str, ArrayLike],
        fields: Mapping[str, ArrayLike],
        lhs: str | Sequence[str] | None = None,
        name: str = "data",
        errors: Mapping[str, ArrayLike] | None = None,
        units: Mapping[str, str] | None = None,
    ) -> Self:
        """Fields on a grid, with their dimensions in the order of `coords`. NaN marks a gap.

        A coordinate may also have the fields' shape, as from `meshgrid` or a moving mesh.
        `errors` gives fields their error bars: one standard deviation, or one for each value.
        `units` labels axes and fields. Dates are counted in their axis's unit, or in seconds.
        """
        return cls(**converted(coords, fields, lhs, str(name), errors, units, scattered=False))

    @classmethod
    def from_scatter(
        cls,
        coords: Mapping[str, ArrayLike],
        fields: Mapping[str, ArrayLike],
        lhs: str | Sequence[str] | None = None,
        name: str = "data",
        errors: Mapping[str, ArrayLike] | None = None,
        units: Mapping[str, str] | None = None,
    ) -> Self:
        """Fields at arbitrary points: every array has one entry for each point."""
        return cls(**converted(coords, fields, lhs, str(name), errors, units, scattered=True))

    @classmethod
    def from_pandas(cls, frame: Any, **keywords: Any) -> "PDEDataset":
        """A DataFrame with one row a point, or a pivot table. It takes the keywords of `load`."""
        return _load(frame, keywords)

    @classmethod
    def from_xarray(cls, data: Any, **keywords: Any) -> "PDEDataset":
        """An xarray Dataset or DataArray. It takes the keywords of `load`."""
        return _load(data, keywords)

    @classmethod
    def combine(cls, datasets: Iterable["PDEDataset"], name: str | None = None) -> Self:
        """Several experiments on one system, each on its own points, which obey one equation."""
        given = list(datasets) if isinstance(datasets, Iterable) else []
        if not given or not all(isinstance(dataset, PDEDataset) for dataset in given):
            raise ValueError("Give combine a list of datasets. kd.load takes a list of files.")
        return cls(**combined(given, name))

    @classmethod
    def from_state(cls, state: Mapping[str, Any]) -> "PDEDataset":
        """The dataset that `state()` described, checked as any other input is."""
        return restored(cls, state)

    def state(self) -> dict[str, Any]:
        """Everything but `references`, as dicts, lists, JSON scalars and float64 arrays."""
        return state_of(self)

    @cached_property
    def experiments(self) -> tuple["PDEDataset", ...]:
        """A dataset for each experiment. Their rows, one after another, are the rows of this."""
        if len(self.clouds) == 1:
            return (self,)
        return tuple(replace(self, clouds=(cloud,), name=cloud.name) for cloud in self.clouds)

    @property
    def axes(self) -> tuple[str, ...]:
        return self.names.axes

    @property
    def fields(self) -> tuple[str, ...]:
        return self.names.fields

    @property
    def reference(self) -> Equation | None:
        """The true equation of an example. For a system, the first of `references`."""
        return self.references[0] if self.references else None

    @property
    def lhs(self) -> str | tuple[str, ...] | None:
        """The declared left-hand side, a tuple of them for a system, or None."""
        spellings = tuple(self.names.spell(token) for token in self.declared)
        return spellings[0] if len(spellings) == 1 else spellings or None

    @property
    def time_axis(self) -> str | None:
        """The axis of the declared left-hand side, else the one whose name or unit says time."""
        if self.declared:
            return self.axes[int(np.argmax(self.declared[0].orders))]
        named = time_candidates(self.axes, self.units)
        return self._time or (named[0] if len(named) == 1 else None)

    @property
    def grid(self) -> tuple[np.ndarray, ...] | None:
        """The vector of each axis, if this is one experiment on a grid."""
        first, *others = self.clouds
        return first.coords if first.gridded and not others else None

    @property
    def dropped(self) -> int:
        """The number of points that were left out for a NaN."""
        return sum(cloud.dropped for cloud in self.clouds)

    @cached_property
    def errors(self) -> np.ndarray | None:
        """The error bars `(n, len(fields))`, if any were given."""
        bars = [cloud.errors for cloud in self.clouds if cloud.errors is not None]
        return _joined(bars) if bars else None

    @property
    def bounds(self) -> tuple[np.ndarray, np.ndarray]:
        """The lowest and the highest coordinate of the points, by axis."""
        ends = np.array([[axis[[0, -1]] for axis in cloud.positions] for cloud in self.clouds])
        return ends[..., 0].min(axis=0), ends[..., 1].max(axis=0)

    def points(self) -> tuple[np.ndarray, np.ndarray]:
        """Read-only coordinates `(n, len(axes))` and values `(n, len(fields))`."""
        coords = [cloud.coordinates(np.arange(len(cloud))) for cloud in self.clouds]
        return _joined(coords), _joined([cloud.values for cloud in self.clouds])

    def sample(self, rows: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
        """The coordinates and values of some rows of `points()`, without building the others."""
        rows = np.asarray(rows)
        whole = rows.ndim == 1 and (rows.dtype.kind in "iu" or not rows.size)
        if not whole or ((rows < 0) | (rows >= len(self))).any():
            raise ValueError(f"rows must be a vector of whole numbers from 0 to {len(self) - 1}.")
        coords, values = (np.empty((len(rows), len(names))) for names in (self.axes, self.fields))
        for cloud, (inside, own) in zip(self.clouds, self._split(rows.astype(int)), strict=True):
            coords[inside], values[inside] = cloud.coordinates(own), cloud.values[own]
        return coords, values

    def _split(self, rows: np.ndarray) -> Iterable[tuple[np.ndarray, np.ndarray]]:
        """For each cloud, which of the rows are in it, and their numbers there."""
        for cloud in self.clouds:
            inside = (rows >= 0) & (rows < len(cloud))
            yield inside, rows[inside]
            rows = rows - len(cloud)

    def with_references(self, *equations: Equation) -> Self:
        """A copy that carries the true equations, for comparison."""
        return replace(self, references=equations)

    def with_noise(self, level: float, seed: int = 0) -> Self:
        """A copy with Gaussian noise: `level` times a field's standard deviation, by experiment."""
        if not 0 <= level < math.inf:
            raise ValueError(f"level={level!r}: give a share of 0 or more, such as 0.1 for 10%.")
        random, clouds = np.random.default_rng(seed), []
        for cloud in self.clouds:
            size = level * cloud.values.std(axis=0)
            values = cloud.values + size * random.standard_normal(cloud.values.shape)
            errors = None if cloud.errors is None else np.hypot(cloud.errors, size)
            clouds.append(replace(cloud, values=values, errors=errors))
        return replace(self, clouds=tuple(clouds))

    def subsample(self, count: int, seed: int = 0) -> Self:
        """A scattered dataset of `count` of the points, drawn without replacement."""
        if not isinstance(count, int | np.integer) or not 0 < count <= len(self):
            raise ValueError(f"count={count!r}: give a whole number of points, up to {len(self)}.")
        kept = self._split(np.random.default_rng(seed).choice(len(self), count, replace=False))
        clouds = tuple(cloud.take(own) for cloud, (_, own) in zip(self.clouds, kept, strict=True))
        return replace(self, clouds=clouds)

    def raster(
        self,
        field: str | None = None,
        experiment: int = 0,
        across: Sequence[str] | None = None,
        at: Mapping[str, float] | None = None,
    ) -> Raster:
        """A picture of a field (the first by default) `across` a horizontal and a vertical axis.

        They default to the first space axis and time. Any other axis is held at the position
        nearest to its value in `at`, or at its middle.
        """
        if experiment not in range(len(self.clouds)):
            raise ValueError(f"experiment={experiment!r}: give 0 to {len(self.clouds) - 1}.")
        return rasterise(self.experiments[experiment], field, across, at or {})

    def __len__(self) -> int:
        return sum(map(len, self.clouds))

    def __repr__(self) -> str:
        return summary.text(self)

    def _repr_html_(self) -> str:
        return summary.page(self)


def _load(source: Any, keywords: dict[str, Any]) -> PDEDataset:
    from kd_engine.files.loading import load  # The readers build on this module.

    return load(source, **keywords)


def _joined(arrays: list[np.ndarray]) -> np.ndarray:
    joined = arrays[0] if len(arrays) == 1 else np.concatenate(arrays)
    joined.flags.writeable = False
    return joined
