"""Several experiments as one dataset, if they agree on what they measure."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any

from kd_engine.data.checks import check_counts, left_hand_sides
from kd_engine.data.cloud import Cloud
from kd_engine.data.times import SECONDS
from kd_engine.notation.tokens import Names

if TYPE_CHECKING:
    from kd_engine.data.dataset import PDEDataset


def combined(datasets: list["PDEDataset"], name: str | None) -> dict[str, Any]:
    """The attributes of the whole, with axes and fields in the order of the first dataset."""
    parts = [part for dataset in datasets for part in dataset.experiments]
    check_counts(experiments=len(parts))
    names = parts[0].names
    _agreed("axes", [sorted(part.axes) for part in parts], "Rename them to match.")
    _agreed("fields", [sorted(part.fields) for part in parts], "Rename them to match.")
    stated = ["given" if part.errors is not None else "not given" for part in parts]
    _agreed("error bars", stated, "Give errors to all of them or to none.")
    sides = [{p.fields[left.field]: p.names.spell(left) for left in p.declared} for p in parts]
    lhs = _agreed("lhs", sides, "Declare the same one.") or {}
    units = {
        key: _agreed(f"unit of {key!r}", [part.units.get(key) for part in parts], "Convert them.")
        for key in names.axes + names.fields
    }
    return {
        "names": names,
        "clouds": tuple(_cloud_in(names, part) for part in parts),
        "declared": left_hand_sides(names, [lhs[f] for f in names.fields if f in lhs], {}),
        "name": " + ".join(dict.fromkeys(p.name for p in parts)) if name is None else str(name),
        "references": next((p.references for p in parts if p.names == names and p.references), ()),
        "units": {key: unit for key, unit in units.items() if unit},
        "notes": tuple(dict.fromkeys(note for dataset in datasets for note in dataset.notes)),
        "_time": _agreed("time axis", [part.time_axis for part in parts], "Name the same one."),
    }


def _cloud_in(names: Names, part: "PDEDataset") -> Cloud:
    (cloud,) = part.clouds
    if names != part.names:
        axes = [part.axes.index(axis) for axis in names.axes]
        cloud = cloud.reordered(axes, [part.fields.index(field) for field in names.fields])
    return replace(cloud, name=part.name)


def _agreed(what: str, values: list[Any], remedy: str) -> Any:
    """What all the experiments say that say anything. `h` and `hours` say the same."""
    stated = [value for value in values if value]
    for value in stated:
        same_unit = what.startswith("unit") and SECONDS.get(value, 0) == SECONDS.get(stated[0])
        if value != stated[0] and not same_unit:
            raise ValueError(
                f"The experiments differ in their {what}: {stated[0]!r} and {value!r}. {remedy}"
            )
    return stated[0] if stated else None
