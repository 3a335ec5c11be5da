"""Which axis is time, and dates as numbers."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

_TIME_UNITS = {
    1e-9: "ns nanosecond",
    1e-6: "us µs μs microsecond",
    1e-3: "ms msec millisecond",
    1.0: "s sec second",
    60.0: "min minute",
    3600.0: "h hr hour",
    86400.0: "d day",
    7 * 86400.0: "wk week",
    365.25 * 86400: "yr year",
}
SECONDS = {
    word + plural: size
    for size, words in _TIME_UNITS.items()
    for word in words.split()
    for plural in ("", "s" * (len(word) > 1))
}
# From the surest to the least sure: `T` is a temperature wherever something else can be time.
_TIME_NAMES = (
    r"t|(?i:time)",
    r"(?i:(\w+[ _])?times?([ _]\w+)?|time_?stamp|date(_?time)?s?|zeit|tiempo|tspan)"
    r"|tt|ts|t_?(s|ms|sec|min|h|star|grid|vals?|eval|vec|list|data|coord\w*)",
    r"(?i:(second|minute|hour|day|week|month|year)s?)",
    r"TT?|T_star",
)


def time_candidates(names: Sequence[str], units: Mapping[str, str]) -> list[str]:
    """Those of the names that are most surely time, going by their spelling and their units."""
    tiers = [[name for name in names if re.fullmatch(tier, name)] for tier in _TIME_NAMES]
    tiers[2] = [name for name in names if name in tiers[2] or units.get(name) in SECONDS]
    return next(filter(None, tiers), [])


def holds_dates(array: np.ndarray) -> bool:
    """Whether the entries are dates or durations: NumPy's, Python's, pandas' or cftime's."""
    first = array.flat[0] if array.size else None
    return array.dtype.kind in "mM" or hasattr(first, "timetuple") or hasattr(first, "days")


def elapsed(name: str, dates: Any, unit: str) -> np.ndarray:
    """Durations, or the time since the first date, as numbers of `unit`."""
    import pandas as pd

    if unit not in SECONDS:
        raise ValueError(
            f"The dates of {name!r} cannot be counted in {unit!r}. Give one of the units 'ns', "
            "'us', 'ms', 's', 'min', 'h', 'day', 'week' or 'year'."
        )
    series = pd.Series(dates.ravel())
    if series.dtype.kind != "m":
        series = pd.to_timedelta(series - series.dropna().min())
    return (series / pd.Timedelta(seconds=1)).to_numpy(float).reshape(dates.shape) / SECONDS[unit]
