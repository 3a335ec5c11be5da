"""Refusals of data that no equation can be found from."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from kd_engine.notation.tokens import Names, Token

MIN_POINTS = 50
MIN_POSITIONS = 4
MAX_AXES = 4


def real_array(name: str, data: ArrayLike) -> np.ndarray:
    """A float64 copy of the data, with NaN where they are masked."""
    try:
        array: np.ma.MaskedArray = np.ma.asarray(data)
        if array.dtype.kind in "cmM":
            raise TypeError(f"they are {array.dtype}")
        real = np.ma.filled(array.astype(np.float64), np.nan)
    except (TypeError, ValueError) as error:
        raise ValueError(
            f"The values of {name!r} are not an array of real numbers ({error}). Convert them: a "
            "complex field to its real and imaginary parts, dates to the time since the start."
        ) from None
    if np.isinf(real).any():
        raise ValueError(f"{name!r} has infinite values. Replace them with NaN to leave them out.")
    return np.asarray(real)


def error_bars(
    errors: dict[str, np.ndarray], fields: dict[str, np.ndarray], kept: np.ndarray
) -> np.ndarray:
    """One standard deviation for each kept point and each field."""
    if errors.keys() != fields.keys():
        raise ValueError(f"errors names {list(errors)}: give it exactly the fields {list(fields)}.")
    columns = []
    for name, field in fields.items():
        if errors[name].shape not in ((), field.shape):
            raise ValueError(
                f"The errors of {name!r} have shape {errors[name].shape}. Give one number, or an "
                f"array of the field's shape {field.shape}."
            )
        columns.append(np.broadcast_to(errors[name], field.shape).ravel()[kept])
        if not (columns[-1] > 0).all():
            raise ValueError(
                f"Some errors of {name!r} are zero, negative or NaN. Give each value a positive "
                "standard deviation, at least the instrument's resolution."
            )
    return np.column_stack(columns)


def check_points(names: Names, coords: np.ndarray, values: np.ndarray) -> None:
    if len(names.axes) > MAX_AXES:
        raise ValueError(
            f"The data have {len(names.axes)} axes, and the limit is {MAX_AXES}: three of space "
            "and one of time. Take a slice of them."
        )
    if len(coords) < MIN_POINTS:
        raise ValueError(
            f"The data have {len(coords)} points with a value, and at least {MIN_POINTS} are "
            "needed. Add measurements."
        )
    for axis, column in zip(names.axes, coords.T, strict=True):
        if (count := len(np.unique(column))) < MIN_POSITIONS:
            raise ValueError(
                f"The axis {axis!r} has {count} distinct value(s), and derivatives need at least "
                f"{MIN_POSITIONS}. Measure at more values of {axis!r}, or leave the axis out."
            )
    for field, column in zip(names.fields, values.T, strict=True):
        if column.min() == column.max():
            raise ValueError(
                f"The field {field!r} is {column[0]:g} everywhere, so it has no dynamics to "
                "explain. Leave it out, or check that it is the right array."
            )


def left_hand_sides(names: Names, lhs: str | Sequence[str] | None) -> tuple[Token, ...]:
    """Read declared left-hand sides: time derivatives of distinct fields, along one axis."""
    spellings = [lhs] if isinstance(lhs, str) else list(lhs or ())
    tokens = tuple(names.token(str(spelling)) for spelling in spellings)
    for spelling, token in zip(spellings, tokens, strict=True):
        if token.order not in (1, 2) or token.order != max(token.orders):
            example = names.spell(names.field(token.field).derivative(len(names.axes) - 1))
            raise ValueError(
                f"lhs={spelling!r} is not a first or second derivative along one axis. Name the "
                f"time derivative of a field, such as {example!r}."
            )
    one_axis = len({token.orders.index(token.order) for token in tokens}) <= 1
    if not one_axis or len({token.field for token in tokens}) < len(tokens):
        raise ValueError(
            f"lhs={spellings} must give each field at most one left-hand side, all along the same "
            "axis. To try both orders in time, leave lhs out."
        )
    return tokens
