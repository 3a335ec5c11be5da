"""Tells an axis that was rounded too coarsely, as times cut to the minute are, from replicates."""

from dataclasses import replace

import numpy as np
import pandas as pd

from kd_engine.files.interpreting.layout import Place, places
from kd_engine.files.interpreting.roles import Roles
from kd_engine.files.questions import ask
from kd_engine.files.traits import REPLICATE
from kd_engine.files.variables import Variable

_FEWEST, _SAMPLES = 20, 300_000
_SIGMAS = 6
_MOST_MISFIT = 0.45


def unrounded(
    axes: dict[Variable, Place], field: np.ndarray, kept: np.ndarray, roles: Roles
) -> list[Variable]:
    """The axes. One along which repeated points drift is asked about, and then spaced evenly."""
    labels = [roles.label, *(v for v in roles.unused if REPLICATE.match(v.name))]
    placed = axes | {v: place for v in labels if v for place in places(v, roles.like)}
    suspects = []
    for axis, place in axes.items():
        if roles.words.rounded is False or len(place) != 1 or axis.data.dtype.kind not in "iufmM":
            continue
        columns = pd.DataFrame({v: v.data for v in placed if placed[v] == place})
        columns = columns[np.moveaxis(kept, place[0], -1).any(tuple(range(kept.ndim - 1)))].dropna()
        if columns.duplicated().any():
            # A series is the rows that differ in this axis alone, in the order of the file.
            series = columns.groupby([v for v in columns if v is not axis] or 0 * columns.index)
            rows = series.ngroup().sort_values(kind="stable")
            values = np.moveaxis(field, place[0], 0).reshape(len(axis.data), -1)
            values = values[rows.index, :: values.size // _SAMPLES + 1]
            suspects.append((_misfit(axis, rows, 1.0 * values.real), axis, rows))
    # In a travelling wave, the drift along one axis resembles the trend along another.
    misfit, axis, rows = min(suspects, key=lambda found: found[0], default=(1, roles.like, None))
    if misfit > _MOST_MISFIT:
        return list(axes)
    even = _evened(axis, rows, roles)
    return unrounded({even if v is axis else v: at for v, at in axes.items()}, field, kept, roles)


@np.errstate(all="ignore")  # Infinities are refused later.
def _misfit(axis: Variable, rows: pd.Series, values: np.ndarray) -> float:
    """0 if the field moves within repeats just as it does between them, and 1 for replicates."""
    moves = np.sign(np.diff(pd.factorize(axis.data[rows.index], sort=True)[0], prepend=0))
    series = rows.to_numpy() + np.cumsum(moves * moves.sum() < 0)  # An axis may start again.
    run = np.cumsum((moves != 0) | (np.diff(series, prepend=0) != 0))  # Rows that share a value.
    return min(_drift_misfit(series, run - run[0], values), _kink(series, run, values))


def _drift_misfit(series: np.ndarray, run: np.ndarray, values: np.ndarray) -> float:
    """How far the drift within runs is from the trend of their means, or 1 if there is none."""
    table = pd.DataFrame(np.c_[np.arange(len(run)), values])  # The row's number comes first.
    means = table.groupby(run).mean()
    rise = means.groupby(series[np.unique(run, True)[1]]).diff(2).shift(-1).to_numpy()[run]
    within = table.to_numpy() - means.to_numpy()[run]
    trend, drift = within[:, :1] * rise[:, 1:] / rise[:, :1], within[:, 1:]
    known = (np.abs(trend) > 0) & np.isfinite(drift)
    trend, drift = trend[known], drift[known]
    ratio = trend @ drift / (trend @ trend)
    clear = trend @ drift > _SIGMAS * np.linalg.norm(trend * (drift - ratio * trend))
    return float(abs(ratio - 1)) if clear and len(trend) >= _FEWEST else 1


def _kink(series: np.ndarray, run: np.ndarray, values: np.ndarray) -> float:
    """A field too quick for its means to show the trend still goes smoothly from run to run."""
    steps = np.diff(values, axis=0)
    at_an_end = (run[2:] - run[:-2] == 1) & (series[2:] == series[:-2])
    before, after = steps[:-1][at_an_end], steps[1:][at_an_end]
    kink, slope = np.nansum((after - before) ** 2), np.nansum((after + before) ** 2)
    return float(np.sqrt(kink / slope)) if slope and before.size >= _FEWEST else 1


def _evened(axis: Variable, rows: pd.Series, roles: Roles) -> Variable:
    """Each series on the line through the rows at which its value changes."""
    cause = (
        f"Several rows share each value of {axis.key!r}, yet the field moves on from one to the "
        "next, as when times are cut to the minute or numbers are rounded. Save the file again "
        "with all the digits if you can."
    )
    unit = np.timedelta64(10**9, "ns") if axis.data.dtype.kind in "mM" else 1.0
    lowest = axis.data[rows.index].min()
    stamps = (axis.data - lowest) / unit
    even, resolution = stamps.copy(), np.diff(np.unique(stamps[rows.index])).min()
    for lines in rows.groupby(rows).groups.values():
        edges = 1 + np.flatnonzero(np.diff(own := stamps[lines]))
        step, start = np.polyfit(edges, own[edges], 1) if len(edges) > 1 else (0, np.nan)
        even[lines] = start + step * np.arange(len(own))
        if not np.ptp(even[lines] - own) < resolution + abs(step) / 2:
            raise ValueError(
                f"{cause} The rows are not at even steps, so the digits cannot be worked out. If "
                "they are replicates, give rounded=False."
            )
    spacing = f"steps of {abs(step):.4g} {axis.unit if isinstance(unit, float) else 's'}".strip()
    if not roles.words.rounded:
        choices = {f"yes, in {spacing}": True, "no, they are replicates": False}
        raise ask(cause, "rounded", f"Were they taken in even {spacing}?", choices)
    roles.notes.append(f"{axis.key} was rounded, and was spaced evenly in {spacing}.")
    return replace(axis, data=lowest + (even - even[rows.index].min()) * unit)
