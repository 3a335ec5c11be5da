"""From named arrays to variables: xarray's, and those in nested structs and groups."""

import os
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from kd_engine.data.times import SECONDS, holds_dates
from kd_engine.files.keywords import Keywords
from kd_engine.files.questions import chosen
from kd_engine.files.reading.tables import read_frame
from kd_engine.files.variables import Contents, Variable

_MOST_FLAGS, _MOST_STRAYS = 16, 0.05


def read_xarray(data: Any) -> Contents:
    dataset = data if hasattr(data, "data_vars") else data.to_dataset(name=data.name or "u")
    if 0 in dataset.sizes.values():
        raise ValueError(f"It is empty: its dimensions are {dict(dataset.sizes)}.")
    dataset, variables = dataset.squeeze(), []
    notes: list[str] = []
    for key in {**dataset.variables, **dataset.sizes}:
        array, blank = dataset[key], Variable.headed(str(key))
        dims = tuple(map(str, array.dims))
        placing = key not in dataset.data_vars
        values = array.values if placing else valid_values(array, notes)
        found = replace(blank, data=values, dims=dims, is_coordinate=placing)
        found = with_unit(found, array.attrs, array.encoding.get("units", ""))
        if key in dataset.dims and (found.is_text or key not in dataset.variables):
            fault = ValueError(
                f"The dimension {key!r} has no coordinates in numbers. If it is an axis, give its "
                f"positions with assign_coords or in coords=. If not, give experiment={key!r}, or "
                f"where={{{key!r}: {found.data.tolist()[0]!r}}} for one slice."
            )
            found = replace(found, fault=fault)
        variables.append(found)
    return Contents(variables, notes)


def valid_values(array: Any, notes: list[str]) -> np.ndarray:
    """A DataArray's values, with gaps outside the valid range that it states. xarray keeps those.

    A range that cuts off many different values is out of date, as after a change of unit.
    """
    values = array.values
    if not np.any(outside := _outside_range(values, array.attrs, array.encoding)):
        return values
    stale = np.mean(outside) > _MOST_STRAYS and len(np.unique(values[outside])) > _MOST_FLAGS
    fate = "Kept" if stale else "Left out"
    notes.append(f"{fate} {np.sum(outside):,} values of {array.name} outside its valid range.")
    return values if stale else np.where(outside, np.nan, values)


def _outside_range(
    values: np.ndarray, attributes: Mapping[str, Any], packing: Mapping[str, Any]
) -> np.ndarray | bool:
    """An end that is an integer is in packed units, if the values were packed."""
    ends = [np.ravel(attributes.get(key, ())) for key in ("valid_min", "valid_max")]
    if np.size(both := attributes.get("valid_range", ())) == 2:
        ends = list(np.reshape(both, (2, 1)))
    scale, offset = packing.get("scale_factor", 1), packing.get("add_offset", 0)
    packed = packing.keys() & {"scale_factor", "add_offset"}
    outside: np.ndarray | bool = False
    for end, is_beyond in zip(ends, (np.less, np.greater), strict=True):
        if end.size == 1 and {end.dtype.kind, values.dtype.kind} <= set("iuf"):
            repack = packed and end.dtype.kind != "f"
            stored = np.rint((values - offset) / scale) if repack else values
            outside |= is_beyond(stored, end.item())
    return outside


def with_unit(variable: Variable, attributes: Mapping[str, Any], encoded: str = "") -> Variable:
    """The variable in its stated unit. One under a second that only encodes dates says nothing."""
    stated = encoded if encoded.partition(" since ")[0] in SECONDS else variable.unit
    unit, since, _ = str(attributes.get("units") or stated).partition(" since ")
    data, size = variable.data, SECONDS.get(unit.lower() if since else unit, 1)
    if size < 1 and holds_dates(data):
        unit = "s"
    elif size < 1 and (since or "timedelta" in str(attributes.get("dtype"))):
        known = np.ma.array(data, mask=np.isnan(data) | (data == np.iinfo(np.int64).min))  # NaT
        counts = known - known.min() if since else known
        data, unit = np.ma.filled(counts.astype(float), np.nan) / round(1 / size), "s"
    return replace(variable, data=data, unit=unit)


def walk(tree: Mapping[str, Any], prefix: str = "") -> Iterator[Variable]:
    """The arrays in nested structs and records, keyed by their paths."""
    for key, value in tree.items():
        if isinstance(value, Mapping):
            yield from walk(value, f"{prefix}{key}/")
        elif isinstance(value, list):  # MATLAB's runs(1), runs(2), ...
            yield from walk({f"{key}{n}": item for n, item in enumerate(value, 1)}, prefix)
        elif isinstance(value, np.ndarray) and value.dtype.names:
            yield from walk({name: value[name] for name in value.dtype.names}, f"{prefix}{key}/")
        else:
            data = np.squeeze(value if isinstance(value, np.ndarray | int | float) else "")
            data = data.astype(data.dtype.newbyteorder("="), copy=False)  # For pandas.
            found = replace(Variable.headed(key.rpartition("/")[2]), key=prefix + key, data=data)
            fault = ValueError(f"{key!r} holds text or objects. Save it as an array of numbers.")
            yield replace(found, fault=fault) if data.dtype.kind in "OUS" else found


def grouped(variables: list[Variable], words: Keywords) -> dict[str, Contents]:
    """Groups that use the same names are alternatives, and share whatever lies outside them."""
    arrays = [v for v in variables if v.data.size > 1]
    if len(arrays) == 1 and arrays[0].data.ndim == 2 and not words.gives_positions:
        return {"": read_frame(pd.DataFrame(arrays[0].data), words)}
    if len(variables) == 1 and isinstance(words.fields, str):
        return {"": Contents([replace(variables[0], key=words.fields, name=words.fields)])}
    uses, nested = Counter(v.name for v in arrays), [v for v in arrays if "/" in v.key]
    clashing = [v.key for v in nested if uses[v.name] > 1 or (words.group and v.data.ndim > 1)]
    if not clashing or (words.group is None and words.fields and words.coords):
        return {"": Contents(variables)}
    depth = len(Path(os.path.commonpath(clashing)).parts) + 1
    home = {v.key: "/".join(v.key.split("/")[:-1][:depth]) for v in variables}
    rivals = list(dict.fromkeys(home[key] for key in clashing))
    return {
        group: Contents([v for v in variables if home[v.key] == group or home[v.key] not in rivals])
        for group in chosen("group", words.group, rivals)
    }
