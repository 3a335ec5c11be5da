"""Finds an axis that may be none, since it follows from the others as a bed's height z(x) does."""

import math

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
        on_lattice = math.prod(rest.nunique().tolist()) <= 2 * size
        if share := sites.duplicated(others).mean():  # It varies at one place, perhaps with time.
            told = len(rest.drop_duplicates()) == len(points.drop_duplicates())
            follows = on_lattice and share >= 0.5 and told
        else:
            follows = _is_profile(sites[axis].to_numpy(), sites[others].to_numpy(), on_lattice)
        if follows:
            return axis
    return None


def _is_profile(values: np.ndarray, sites: np.ndarray, on_lattice: bool) -> bool:
    """Stations in a plane have one y for each x too, but x is uneven and y jumps about."""
    steps = [np.diff(np.unique(positions)) for positions in sites.T]
    if not all(map(len, steps)):
        return False
    scaled = sites / sites.std(axis=0)
    nearest = KDTree(scaled).query(scaled, k=2)[1][:, 1]
    smooth = np.abs(values - values[nearest]).mean() < 0.5 * values.std()
    return smooth or (on_lattice and all(step.min() > 0.9 * step.max() for step in steps))
