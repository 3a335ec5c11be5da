"""The points of one experiment. A grid keeps its axes, and makes coordinates only when asked."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np


@dataclass(frozen=True, eq=False)
class Cloud:
    """`coords` has a vector for each axis: the grid's, or one entry a point if not `gridded`.

    `values` and `errors` have a row for each point. On a grid with gaps, `cells` has the flat
    index of each point. `dropped` counts the points that were left out for a NaN.
    """

    name: str
    coords: tuple[np.ndarray, ...]
    gridded: bool
    values: np.ndarray
    errors: np.ndarray | None = None
    cells: np.ndarray | None = None
    dropped: int = 0

    def __post_init__(self) -> None:
        for array in (*self.coords, self.values, self.errors):
            if array is not None:
                array.flags.writeable = False

    @classmethod
    def of(
        cls,
        name: str,
        coords: list[np.ndarray],
        gridded: bool,
        fields: list[np.ndarray],
        errors: list[np.ndarray],
    ) -> "Cloud":
        """A copy of the arrays, without the points that lack a coordinate or a value."""
        values = np.column_stack([field.ravel() for field in fields])
        coords = [array.ravel() for array in coords]
        kept = ~np.isnan(values).any(axis=1)
        spread = np.meshgrid(*coords, indexing="ij", copy=False) if gridded else coords
        for positions, mesh in zip(coords, spread, strict=True):
            if np.isnan(positions).any():
                kept &= ~np.isnan(mesh).ravel()
        dropped = int(kept.size - kept.sum())
        rows = np.flatnonzero(kept) if dropped else slice(None)
        return cls(
            name,
            tuple(np.array(positions if gridded else positions[rows]) for positions in coords),
            gridded,
            values[rows],
            np.column_stack([array.ravel() for array in errors])[rows] if errors else None,
            rows if gridded and isinstance(rows, np.ndarray) else None,
            dropped,
        )

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(map(len, self.coords)) if self.gridded else (len(self),)

    @cached_property
    def positions(self) -> tuple[np.ndarray, ...]:
        """The distinct values of each axis at which there are points, in rising order."""
        if self.cells is None:
            return tuple(map(np.unique, self.coords))
        filled = np.zeros(self.shape, bool)
        filled.flat[self.cells] = True
        return tuple(
            np.unique(axis[filled.any(axis=tuple(set(range(filled.ndim)) - {index}))])
            for index, axis in enumerate(self.coords)
        )

    def coordinates(self, rows: np.ndarray) -> np.ndarray:
        if not self.gridded:
            return np.column_stack([axis[rows] for axis in self.coords])
        steps = np.unravel_index(rows if self.cells is None else self.cells[rows], self.shape)
        return np.column_stack([axis[step] for axis, step in zip(self.coords, steps, strict=True)])

    def arrays(self, table: np.ndarray | None) -> list[np.ndarray]:
        """`values` or `errors` as an array for each field, with NaN in a grid's gaps."""
        if table is None:
            return []
        full = table.T
        if self.cells is not None:
            full = np.full((len(full), math.prod(self.shape)), np.nan)
            full[:, self.cells] = table.T
        return [column.reshape(self.shape) for column in full]

    def reordered(self, axes: list[int], fields: list[int]) -> "Cloud":
        order = axes if self.gridded else None
        values, errors = (
            [arrays[index].transpose(order) for index in fields if arrays]
            for arrays in map(self.arrays, (self.values, self.errors))
        )
        turned = Cloud.of(self.name, [self.coords[i] for i in axes], self.gridded, values, errors)
        return replace(turned, dropped=self.dropped)

    def take(self, rows: np.ndarray) -> "Cloud":
        """Some of the points, as scattered ones."""
        errors = None if self.errors is None else self.errors[rows]
        return Cloud(self.name, tuple(self.coordinates(rows).T), False, self.values[rows], errors)

    def __len__(self) -> int:
        return len(self.values)
