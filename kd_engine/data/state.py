"""A dataset as plain lists and arrays, and back. Saved runs hold this, so it must not change.

The keys are `name`, `axes`, `fields`, `lhs` and `notes` (lists of text), `time` (an axis or None),
`units` (text by name) and `experiments`. Each experiment has a `name`, `gridded`, `coords` (a
vector for each axis), `values` and `errors` (an array for each field; `errors` may be empty) and
`dropped` (a count). If `gridded`, the vectors span a grid and the arrays have its shape, with NaN
in gaps. If not, each has one entry a point.
"""

from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from kd_engine.data.checks import check_counts

if TYPE_CHECKING:
    from kd_engine.data.dataset import PDEDataset


def state_of(dataset: "PDEDataset") -> dict[str, Any]:
    experiments = [
        {
            "name": cloud.name,
            "gridded": cloud.gridded,
            "coords": list(cloud.coords),
            "values": cloud.arrays(cloud.values),
            "errors": cloud.arrays(cloud.errors),
            "dropped": cloud.dropped,
        }
        for cloud in dataset.clouds
    ]
    return {
        "name": dataset.name,
        "axes": list(dataset.axes),
        "fields": list(dataset.fields),
        "lhs": [dataset.names.spell(token) for token in dataset.declared],
        "time": dataset.time_axis,
        "units": dict(dataset.units),
        "notes": list(dataset.notes),
        "experiments": experiments,
    }


def restored(kind: type["PDEDataset"], state: Mapping[str, Any]) -> "PDEDataset":
    try:
        axes, fields, clouds = state["axes"], state["fields"], []
        check_counts(experiments=len(state["experiments"]))
        for part in state["experiments"]:
            one = (kind.from_arrays if part["gridded"] else kind.from_scatter)(
                dict(zip(axes, part["coords"], strict=True)),
                dict(zip(fields, part["values"], strict=True)),
                state["lhs"],
                part["name"],
                dict(zip(fields, part["errors"], strict=True)) if part["errors"] else None,
                state["units"],
            )
            clouds.append(replace(one.clouds[0], dropped=int(part["dropped"])))
        if len({cloud.errors is None for cloud in clouds}) != 1:
            raise KeyError("experiments")
        name, notes = str(state["name"]), tuple(map(str, state["notes"]))
        return replace(one, clouds=tuple(clouds), name=name, notes=notes, _time=state["time"])
    except (KeyError, TypeError) as error:
        raise ValueError(f"This is not the state of a dataset ({error!r}).") from None
