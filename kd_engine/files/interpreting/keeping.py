"""Which points and values count, going by `where` and `missing`. Both use the source's numbers."""

from contextlib import suppress
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from kd_engine.data.times import elapsed, holds_dates
from kd_engine.files.interpreting.layout import laid_out
from kd_engine.files.interpreting.roles import Roles
from kd_engine.files.keywords import Keywords
from kd_engine.files.questions import ask
from kd_engine.files.variables import Variable, listed

_USUAL_MISSING = (999, 999.9, 999.99, 6999, 7999, 9999, 99999, 32767, 32768)
_HUGE = 1e19
"""Instruments' overload codes and files' fill values lie beyond this, as 9.9e37 and 1e20 do."""


def kept_points(
    roles: Roles, coords: list[Variable], like: Variable, units: dict[str, str]
) -> np.ndarray:
    kept, axes = np.broadcast_to(True, like.data.shape), {v.key: v for v in coords}
    for source, wanted in roles.where.items():
        variable = axes.get(source.key, source) if holds_dates(source.data) else source
        data, unit = laid_out(variable, like), units.get(variable.name, "s")
        try:
            if isinstance(wanted, slice):
                kept = kept & _within(variable, data, wanted, unit)
            elif holds_dates(data):
                each = [_within(variable, data, slice(at, at), unit) for at in np.ravel(wanted)]
                kept = kept & np.any(each, axis=0)
            else:
                kept = kept & np.isin(data, wanted)
        except (TypeError, ValueError):
            raise ValueError(
                f"where= cannot compare {source.key!r} with {wanted!r}. Give a value, a list, or "
                f"slice(lowest, highest), in the form of its values: {_some(variable)}."
            ) from None
        if not kept.any():
            seen = _some(variable)
            raise ValueError(f"where= leaves no points. The values of {source.key!r} are {seen}.")
        roles.notes.append(f"Kept {kept.sum():,} points where {source.key} is {wanted}.")
    return kept


def _some(variable: Variable) -> str:
    return listed(pd.Series(variable.data.ravel()).drop_duplicates().tolist(), 8)


def _within(variable: Variable, data: np.ndarray, limits: slice, unit: str) -> np.ndarray:
    """Both ends count. Beside dates, a number is a time as the dataset counts it."""
    if limits.step is not None:
        raise ValueError("A range has no step.")
    inside = np.ones(data.shape, bool)
    for end, compare in ((limits.start, np.greater_equal), (limits.stop, np.less_equal)):
        if isinstance(end, Real) and holds_dates(data):
            inside &= compare(elapsed(variable.name, data, unit), float(end))
        elif end is not None:
            inside &= compare(data, _like(end, variable.data))
    return inside


def _like(end: Any, data: np.ndarray) -> Any:
    if data.dtype.kind == "M":
        return pd.Timestamp(str(end)).to_datetime64()
    if data.dtype.kind != "m":
        return end
    # On a clock that passed midnight, 00:02:00 is the one nearest to the data.
    time, times, day = pd.Timedelta(str(end)), pd.Series(data.ravel()), pd.Timedelta(days=1)
    if time < day <= times.max() < times.min() + day:
        time += day * round((times.mean() - time) / day)
    return time.to_timedelta64()


def without_missing(name: str, values: np.ndarray, words: Keywords) -> np.ndarray:
    """The values with NaN for each mark. A usual mark that is not named is asked about."""
    if values.dtype.kind not in "iuf" or (words.missing is not None and not words.marks):
        return values
    for mark in words.marks:
        with suppress(ValueError):  # A text, which its cell's reader has left out.
            values = np.where(_equal(values, float(mark)), np.nan, values)
    found, rest, sizes = [], values, np.abs(values)
    if (largest := float(np.fmax.reduce(sizes, axis=None))) > _HUGE:
        codes = np.unique(values[huge := sizes > 1e-6 * largest])
        found = [float(str(code)) for code in codes] if len(codes) < 4 else []
        rest = np.where(huge, np.nan, values)
    for end in (float(extreme.reduce(rest, axis=None)) for extreme in (np.fmin, np.fmax)):
        if abs(round(end, 2)) in _USUAL_MISSING and not ((rest != end) & (rest / end > 0.5)).any():
            found.append(round(end, 2))
    if not found:
        return values
    marks = words.marks + found
    choices = {"yes, leave those points out": marks if len(marks) > 1 else marks[0]}
    choices |= {} if words.marks else {"no, it is a measurement": ()}
    cause = f"{name!r} has the value {' and '.join(f'{m:g}' for m in found)}, far from its others."
    raise ask(cause, "missing", "Does it mark a missing value?", choices)


def _equal(values: np.ndarray, mark: float) -> np.ndarray:
    """A mark with a fraction or a large exponent may have been stored in single precision."""
    exact = mark.is_integer() and abs(mark) < 2**53
    return values == mark if exact else np.isclose(values, mark, rtol=1e-7, atol=0)
