"""Finds an axis that may be none, since it follows from the others as a bed's height z(x) does."""

import math
import re

import numpy as np
import pandas as pd
from scipy.spatial import KDTree

from kd_engine.files.interpreting.layout import laid_out, orders
from kd_engine.files.variables import Variable

_SAMPLES = 50_000


def dependent_axis(coords: list[Variable], time: list[Variable], like: Variable) -> Variable | None:
    space = [v for v in coords if v not in time and v.data.dtype.kind in "iuf"]
    way, size = next(iter(orders(coords, like).values()), ()), like.data.size
    dimensions = {index for place in way for index in place}
    if len(space) < 2 or not 0 < len(dimensions) < len(coords) or any(v.fault for v in coords):
        return None
    drawn = np.random.default_rng(0).choice(size, min(size, _SAMPLES), replace=False)
    rows, placed = np.unravel_index(drawn, like.data.shape), zip(coords, way, strict=False)
    points = pd.DataFrame({v: laid_out(v, like, place)[rows] for v, place in placed}).dropna()
    for axis in reversed(space):
        others = [v for v in space if v is not axis]
        sites, rest = points[space].drop_duplicates().astype(float), points.drop(columns=[axis])
        # Scattered points seldom share a place, so any axis of theirs seems to follow.
        revisited = math.prod(rest.nunique().tolist()) <= 2 * size or 2 * len(sites) <= len(points)
        if share := sites.duplicated(others).mean():  # It varies at one place, perhaps with time.
            told = len(rest.drop_duplicates()) == len(points.drop_duplicates())
            follows = revisited and share >= 0.5 and told
        else:
            follows = _is_smooth(sites[axis], sites[others]) or (revisited and not _stations(space))
        if follows:
            return axis
    return None


def _is_smooth(values: pd.Series, sites: pd.DataFrame) -> bool:
    if sites.nunique().min() < 2:
        return False
    nearest = KDTree(scaled := sites / sites.std()).query(scaled, k=2)[1][:, 1]
    return bool((values - values.to_numpy()[nearest]).abs().mean() < 0.5 * values.std(ddof=0))


def _stations(space: list[Variable]) -> bool:
    """Stations have one y for each x too, but are not listed along x, nor evenly spaced on it."""
    named = re.fullmatch(
        r"(?i)(pos_?)?x\w* (pos_?)?y\w*|lon\w* lat\w*", " ".join(v.name for v in space)
    )
    x = pd.Series(space[0].data.ravel()).dropna().drop_duplicates()
    steps, listed = np.diff(np.sort(x)), x.is_monotonic_increasing or x.is_monotonic_decreasing
    return bool(named) and not listed and steps.min() <= 0.9 * steps.max()
