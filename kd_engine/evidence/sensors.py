"""Signs in one field's samples that a sensor saturated, dropped out or died."""

from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from kd_engine.surrogate.samples import Samples
from kd_engine.terms.library import Library

_FEWEST = 20  # Samples with one value, or at one station.
_PILED = 0.002  # The share of the samples that a pile holds at least.
_NOISY = 0.005  # Noise over signal.


class Fault(NamedTuple):
    """If it `biases` the noise, the samples can fit a wrong equation. Otherwise it only misfits."""

    text: str
    biases: bool = False


def fault(library: Library, samples: Samples, field: int, fitted: np.ndarray) -> Fault | None:
    return _flat_station(library, samples, field) or _pile(library, samples, field, fitted)


def _inside(points: np.ndarray) -> np.ndarray:
    """What lies on the edges is imposed, as a boundary or an initial value."""
    return (np.abs(points) < 1 - 1e-9).all(axis=1)


def _pile(library: Library, samples: Samples, field: int, fitted: np.ndarray) -> Fault | None:
    """Far more samples with one value than with those beside it."""
    values = samples.values[:, field]
    levels, counts = np.unique(values, return_counts=True)
    inside, noise = _inside(samples.coords), np.std(values - fitted)
    for at in (len(levels) - 1, int(counts.argmax()), 0):
        beside = [i for i in (at - 1, at + 1) if 0 <= i < len(levels)]
        piled = inside & (values == levels[at])
        if not beside or piled.sum() < max(_FEWEST, _PILED * len(values), 3 * counts[beside].max()):
            continue
        # Zero counts, and a field that is truly empty somewhere, have no noise cut off.
        offset = np.sqrt(np.mean((fitted[piled] - levels[at]) ** 2))
        step = np.median(np.diff(levels))
        biases = bool(noise > max(_NOISY, 2 * step) and offset > 0.25 * noise)
        if biases or (levels[at] and at in (0, len(levels) - 1)):
            name, value = library.names.fields[field], levels[at] * samples.scaling.spread[field]
            return Fault(
                f"{100 * piled.mean():.2g}% of the samples of {name} are exactly "
                f"{value:.9g}, as from a sensor that saturates or drops out: load the data with "
                f"missing={value:.9g}, or keep to the part of the domain that is within its range.",
                biases,
            )
    return None


def _flat_station(library: Library, samples: Samples, field: int) -> Fault | None:
    """A place where the field stays still and apart, while it changes on all sides."""
    space = [axis for axis in range(samples.coords.shape[1]) if axis != library.time_axis]
    if not space:
        return None
    # Sorting one number for each place is many times faster than sorting rows.
    keys = sum(samples.coords[:, axis] * np.pi**axis for axis in space)
    _, first, station, counts = np.unique(keys, True, True, True)
    if np.median(counts) < _FEWEST:
        return None
    places, values = samples.coords[first][:, space], samples.values[:, field]
    means = np.bincount(station, values) / counts
    swings = np.sqrt(np.bincount(station, (values - means[station]) ** 2) / counts)
    near = KDTree(places).query(places, min(len(places), 1 + 2 * len(space)))[1][:, 1:]
    # A node of a standing wave is as still, but lies between its neighbours.
    apart = (means - means[near].max(axis=1)).clip(0)
    apart += (means[near].min(axis=1) - means).clip(0)
    least = swings[near].min(axis=1)
    flat = (swings < least / 2) & (apart > np.maximum(least / 2, 0.05)) & (counts >= _FEWEST)
    for place in places[flat & _inside(places)][:1]:
        scaling = samples.scaling
        given = scaling.centre[space] + place * scaling.radius[space]
        where = (f"{library.names.axes[a]} = {x:.6g}" for a, x in zip(space, given, strict=True))
        return Fault(
            f"{library.names.fields[field]} hardly changes at {', '.join(where)}, unlike at its "
            "neighbours, as from a dead sensor: leave that one out."
        )
    return None
