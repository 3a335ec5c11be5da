"""From arrays as users hold them to real numbers, on a grid or point by point."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from kd_engine.data.checks import check_counts, check_size, left_hand_sides
from kd_engine.data.cloud import Cloud
from kd_engine.data.times import elapsed, holds_dates
from kd_engine.notation.tokens import Names

Arrays = dict[str, np.ndarray]
Parts = dict[str, tuple[str, str]]
"""The names of the real and the imaginary part of each complex field."""
_ROUNDING = 1e-6  # A spectral solver's imaginary residue is far above machine precision.


def converted(
    coords: Mapping[str, ArrayLike],
    fields: Mapping[str, ArrayLike],
    lhs: str | Sequence[str] | None,
    name: str,
    errors: Mapping[str, ArrayLike] | None,
    units: Mapping[str, str] | None,
    scattered: bool,
) -> dict[str, Any]:
    """The attributes of a dataset of one experiment."""
    if not isinstance(units, Mapping | None):
        raise ValueError('units must map names to text, as in units={"x": "mm"}.')
    labels = {key: str(unit) for key, unit in (units or {}).items()}
    axes, notes = _arrays(coords, "coords", ()), []
    for key, array in axes.items():
        if holds_dates(array):
            array = elapsed(key, array, labels.setdefault(key, "s"))
            notes.append(f"{key} held dates or durations, and is counted in {labels[key]}.")
        axes[key] = _real(key, array)
    order = tuple(axes) if all(array.ndim == 1 for array in axes.values()) else ()
    values, parts = _real_fields(_arrays(fields, "fields", order), notes)
    check_counts(len(axes), len(values))
    names = Names(tuple(axes), tuple(values))
    bars = [] if errors is None else _bars(_arrays(errors, "errors", order), parts, values)
    return {
        "names": names,
        "declared": left_hand_sides(names, lhs, parts),
        "clouds": (_cloud(name, axes, values, bars, scattered),),
        "name": name,
        "units": _by_part(labels, parts),
        "notes": tuple(notes),
    }


def _real_fields(fields: Arrays, notes: list[str]) -> tuple[Arrays, Parts]:
    arrays, parts = {}, {}
    for name, array in fields.items():
        if _is_complex(array):
            real, imaginary = parts[name] = f"{name}_re", f"{name}_im"
            if real in fields or imaginary in fields:
                raise ValueError(f"The complex {name!r} needs the name of another field.")
            arrays[real], arrays[imaginary] = _real(name, array.real), _real(name, array.imag)
            notes.append(f"{name} is complex, and became {real} and {imaginary}.")
        else:
            arrays[name] = _real(name, array)
            if array.dtype.kind == "c":
                notes.append(f"The imaginary part of {name} was rounding: dropped.")
    return arrays, parts


def _by_part(by_name: Mapping[str, Any], parts: Parts) -> dict[str, Any]:
    return {part: value for name, value in by_name.items() for part in parts.get(name, [name])}


def _bars(given: Arrays, parts: Parts, fields: Arrays) -> list[np.ndarray]:
    """Error bars in the order and the shape of the fields."""
    errors = _by_part(given, parts)
    if errors.keys() != fields.keys():
        raise ValueError(f"errors names {list(errors)}: give exactly the fields {list(fields)}.")
    for name, field in fields.items():
        if errors[name].shape not in ((), field.shape):
            raise ValueError(
                f"The errors of {name!r} have shape {errors[name].shape}. Give one number, or an "
                f"array of the field's shape {field.shape}."
            )
    return [np.broadcast_to(_real(name, errors[name]), fields[name].shape) for name in fields]


def _cloud(
    name: str, axes: Arrays, fields: Arrays, bars: list[np.ndarray], scattered: bool
) -> Cloud:
    values = list(fields.values())
    shape = values[0].shape
    if scattered:
        _one_shape(axes | fields, "Give each one entry a point, or use from_arrays for a grid.")
        return Cloud.of(name, list(axes.values()), False, values, bars)
    if max(len(axes), len(shape)) == 1 or all(array.shape != shape for array in axes.values()):
        _check_grid(axes, fields)
        return Cloud.of(name, list(axes.values()), True, values, bars)
    _one_shape(fields, "Give every field the same shape.")
    mesh = [_spread(axis, axes, shape) for axis in axes]
    if not (found := _find_grid(mesh)):
        return Cloud.of(name, mesh, False, values, bars)
    grid, points = found
    values, bars = ([array.ravel()[points] for array in group] for group in (values, bars))
    return Cloud.of(name, grid, True, values, bars)


def _one_shape(arrays: Arrays, remedy: str) -> None:
    shapes = {name: array.squeeze().shape for name, array in arrays.items()}
    if len(set(shapes.values())) > 1:
        raise ValueError(f"The arrays have different shapes: {shapes}. {remedy}")


def _check_grid(axes: Arrays, fields: Arrays) -> None:
    shapes = {axis: positions.squeeze().shape for axis, positions in axes.items()}
    lengths = tuple(positions.size for positions in axes.values())
    for name, field in fields.items():
        if field.shape != lengths or max(map(len, shapes.values())) > 1:
            raise ValueError(
                f"The field {name!r} has shape {field.shape}, but the axes have {shapes}. "
                + (
                    "Transpose it, or list the axes in the order of its dimensions."
                    if sorted(field.shape) == sorted(lengths)
                    else "Give one vector for each of its dimensions, or arrays of its shape."
                )
            )


def _find_grid(mesh: list[np.ndarray]) -> tuple[list[np.ndarray], np.ndarray] | None:
    """If the points fill a grid exactly once: its axes, and the point in each of its cells."""
    grid = [np.unique(column) for column in mesh]
    shape = tuple(map(len, grid))
    if math.prod(shape) != mesh[0].size:
        return None
    steps = [np.searchsorted(axis, column.ravel()) for axis, column in zip(grid, mesh, strict=True)]
    points = np.full(shape, -1)
    points[tuple(steps)] = np.arange(points.size)
    return (grid, points) if (points >= 0).all() else None


def _spread(axis: str, axes: Arrays, shape: tuple[int, ...]) -> np.ndarray:
    """One coordinate for each value. A vector goes along the dimension that has its length."""
    positions = axes[axis]
    if positions.shape == shape:
        return positions
    along = [index for index, length in enumerate(shape) if length == positions.size]
    if len(shape) == len(axes) and (own := list(axes).index(axis)) in along:
        along = [own]
    if len(along) != 1 or positions.squeeze().ndim > 1:
        raise ValueError(
            f"The axis {axis!r} has shape {positions.shape}, which does not say where it lies in "
            f"a field of shape {shape}. Give it the field's shape."
        )
    lengths = [length if index in along else 1 for index, length in enumerate(shape)]
    return np.broadcast_to(positions.reshape(lengths), shape)


def _arrays(arrays: Mapping[str, Any], argument: str, order: tuple[str, ...]) -> Arrays:
    """NumPy arrays. One that names its dimensions, as xarray's do, is turned to `order`."""
    if not isinstance(arrays, Mapping) or not arrays:
        raise ValueError(f'{argument} must map names to arrays, as in {{"x": x}} or {{"u": u}}.')
    plain = {}
    for name, data in arrays.items():
        if order and set(getattr(data, "dims", ())) == set(order):
            data = data.transpose(*order)
        try:
            plain[name] = np.asanyarray(data)
        except ValueError:
            raise ValueError(
                f"The rows of {name!r} differ in length. Join them with np.concatenate, and pass "
                "a coordinate for each value to from_scatter."
            ) from None
        check_size(repr(name), plain[name].size)
    return plain


def _is_complex(array: np.ndarray) -> bool:
    if array.dtype.kind != "c":
        return False
    finite = np.ma.masked_invalid(array).compressed()
    rounding = max(_ROUNDING, 100 * float(np.finfo(array.dtype).eps))
    return bool(np.abs(finite.imag).max(initial=0) > rounding * np.abs(finite.real).max(initial=0))


def _real(name: str, array: np.ndarray) -> np.ndarray:
    """The data as float64, with NaN where they are masked. It may share their memory."""
    try:
        if array.dtype.kind in "mM" or _is_complex(array):
            raise TypeError(f"they are {array.dtype}")
        real = np.asarray(np.ma.filled(array.real.astype(np.float64, copy=False), np.nan))
    except (TypeError, ValueError) as error:
        raise ValueError(
            f"The values of {name!r} are not real numbers ({error}). Convert them, with NaN for "
            "any that are missing."
        ) from None
    if count := np.count_nonzero(np.isinf(real)):
        raise ValueError(
            f"{name!r} has {count:,} infinite value(s). Replace them with NaN to leave them out."
        )
    return real
