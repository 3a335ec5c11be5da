"""Axes that start again: a clock at midnight or 12:59, a reset counter, and longitudes."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd

from kd_engine.files.interpreting.roles import Roles
from kd_engine.files.traits import REPLICATE
from kd_engine.files.variables import ROWS, Variable

_HOUR, _DAY = 3600, 86400
_SECOND = np.timedelta64(1, "s")
_FEW = 0.15
"""The largest share of steps that go against the others in rows that count as ordered."""


def unwrapped(axis: Variable, coords: list[Variable], roles: Roles) -> Variable:
    """An axis of times of day, running on wherever the order of the rows shows a new turn."""
    kind = axis.data.dtype.kind
    if kind not in "mM" or axis.data.ndim != 1:
        return axis
    if kind == "M" and not (np.diff(axis.data) < -6 * _HOUR * _SECOND).any():
        return axis
    midnight = np.fmin.reduce(axis.data).astype("M8[D]") if kind == "M" else 0 * _SECOND
    seconds = (axis.data - midnight) / _SECOND
    if not 0 <= np.fmin.reduce(seconds) < np.fmax.reduce(seconds) < _DAY:
        return axis
    series = _changes([*coords, *_labels(roles)], axis)
    label = roles.label.data if roles.label and roles.label.dims == axis.dims else 0
    rows = pd.DataFrame({"t": seconds, "series": series.cumsum(), "label": label}).dropna()
    added = np.zeros(len(seconds), int)
    for _, part in rows.groupby("label", sort=False):
        t, follows = part["t"].to_numpy(), np.diff(part["series"]) == 0
        if (turns := _turns(t, follows)) is not None:
            # Dates that come round again are replicates.
            added[part.index] = turns * (kind == "m" or np.ptp(t + turns) < _period(t))
        elif kind == "m" and (_steps_back(t, follows) or _surrounds_a_turn(t)):
            raise ValueError(
                f"The times under {axis.key!r} may pass midnight or 12:59, and the order of the "
                "rows does not show where. Add a column of dates and use a 24-hour clock, or write "
                "the elapsed time as a number. If runs repeat, number them in a column 'replicate'."
            )
    if added.any():
        roles.notes.append(f"The clock of {axis.key} starts again, and was counted on.")
    return replace(axis, data=axis.data + added * _SECOND)


def joined(axis: Variable, notes: list[str]) -> np.ndarray:
    """The numbers of an axis, running on if they are longitudes on both sides of their seam."""
    if re.fullmatch("(?i)lon(gitude)?s?", axis.name) and axis.data.dtype.kind in "iuf":
        seen = np.unique(axis.data)
        for west in seen[1:][(np.diff(seen) > 180) & (np.fmax.reduce(seen) - seen[0] <= 360)]:
            notes.append(f"{axis.key} starts again, and was counted on from {west:g}.")
            return axis.data + 360.0 * (axis.data < west)
    return axis.data


def _labels(roles: Roles) -> list[Variable]:
    """The columns besides the axes that may part the rows into series."""
    pooled = roles.words.experiment is False
    return [*roles.where, *(v for v in roles.unused if pooled or REPLICATE.match(v.name))]


def _changes(columns: list[Variable], axis: Variable) -> np.ndarray:
    """The rows at which a column changes, of those columns that hold for several rows."""
    changed = np.zeros(len(axis.data), bool)
    for column in columns:
        if column.dims == axis.dims == ROWS and column.key != axis.key:
            steps = np.diff(pd.factorize(column.data)[0], prepend=0) != 0
            changed |= steps & (steps.mean() < 0.3)
    return changed


def _period(t: np.ndarray) -> int:
    """That of a 12-hour clock, of a spreadsheet's minutes and seconds, or else a day."""
    if t.min() >= _HOUR and t.max() < 13 * _HOUR:
        return 12 * _HOUR
    return _HOUR if t.max() < _HOUR and not _is_stopwatch(t) else _DAY


def _is_stopwatch(t: np.ndarray) -> bool:
    return bool(t[0] <= np.diff(np.unique(t)[:2]).sum())


def _turns(t: np.ndarray, follows: np.ndarray) -> np.ndarray | None:
    """The seconds to add, if every series runs one way and takes each turn in its stride."""
    period, steps = _period(t), np.diff(t) * follows
    turns = -np.round(steps / period)
    short = steps + period * turns
    way, usual = np.sign(np.sign(short).sum()), np.abs(steps[turns == 0]).max(initial=0)
    strides = way * short[turns != 0]
    if not strides.size or (way * short < 0).sum() > 0.05 * np.count_nonzero(short):
        return None
    if strides.min() <= 0 or strides.max() > max(1.5 * usual, period / 24):
        return None
    # Each series begins within the same turn as the first, even if on the other side of midnight.
    starts = np.maximum.accumulate(np.arange(len(t)) * np.r_[True, ~follows])
    late, total = (t[starts] - t[0]) / period, np.r_[0, turns.cumsum()]
    if np.abs(late - late.round()).max() > 0.25:
        return None
    total = total - total[starts] - late.round()
    return period * (total - total.min())


def _steps_back(t: np.ndarray, follows: np.ndarray) -> bool:
    """Whether ordered rows jump back. A stopwatch does so at each replicate."""
    steps = np.diff(t)[follows & (np.diff(t) != 0)]
    if not steps.size or _is_stopwatch(t) or _is_stopwatch(t[::-1]):
        return False
    steps = steps * np.sign(np.median(steps))
    return bool((steps < 0).mean() <= _FEW and steps.min() < -3 * np.median(steps))


def _surrounds_a_turn(t: np.ndarray) -> bool:
    """Whether the times are two groups that would join at the end of the clock's turn."""
    gaps = np.sort(np.diff(np.unique(t)))
    return len(gaps) > 1 and gaps[-1] > 3 * max(gaps[-2], _period(t) - np.ptp(t))


def refuse_restart(time: Variable, axes: dict[str, np.ndarray], field: np.ndarray) -> None:
    """Where time starts again, a replicate's field does too. After a reset it carries on."""
    order = time.data
    if order.ndim != 1 or order.dtype.kind not in "iufm":
        return
    if not 0 < (order[1:] < order[:-1]).mean() <= _FEW:
        return
    places = [array.ravel() for name, array in axes.items() if name != time.name]
    places = places or [np.zeros(field.size)]
    some = np.isin(places[0], np.random.default_rng(0).choice(places[0], 8))
    t = axes[time.name].ravel()[some] / (_SECOND if order.dtype.kind == "m" else 1)
    rows = pd.DataFrame({"t": t, "u": 1.0 * field.ravel()[some].real})
    series = rows.groupby([place[some] for place in places], sort=False)
    steps, gone = series.diff(), rows - series.transform("first")
    stride = steps["t"][steps["t"] > 0].median()
    again = (steps["t"] < -3 * stride) & (gone["t"].abs() <= 2 * stride)
    if 3 * steps["u"][again].abs().mean() < gone["u"][again].abs().mean():
        raise ValueError(
            f"{time.key!r} starts again while the field carries on from the row before, as when a "
            "logger's counter is reset. Make the times run on, or number the parts in a column "
            "'run'. If they are replicates, give experiment=False."
        )
