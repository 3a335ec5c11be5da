"""What a variable looks like, going by its name and its values."""

import math
import re
from collections import defaultdict
from collections.abc import Sequence

import numpy as np
import pandas as pd

from kd_engine.data.checks import MAX_EXPERIMENTS, MIN_POINTS, MIN_POSITIONS
from kd_engine.data.times import SECONDS, holds_dates, time_candidates
from kd_engine.files.variables import Variable, label_and_unit

_DEGREES = ("K", "C", "°C", "°F", "degC")
_SPACE_NAMES = (
    r"(?i)(pos_?)?[xyz]|xx|yy|zz|points_[012]"
    r"|[xyz]_?(s|[nµμumck]?m|star|grid|vals?|vec|pos\w*|coords?)",
    r"(?i)(pos(ition)?|dist(ance)?|loc(ation)?|space|radius|lon(gitude)?|lat(itude)?)s?(_\w+)?",
    r"(?i)r|depth(_\w+)?",
)
_EXPERIMENT = re.compile(r"(?i)(experiment|exp|run|trial|case)s?(_?(id|no|name|number))?")
_BOOKKEEPING = re.compile(r"(?i)(\w+_)?(id|index)|idx|row|record|block|no|nr|sensor|station|probe")
MASK = re.compile(r"(?i)\w*mask\w*|(is_?)?(in)?valid|inside|outside|obstacle|solid")
REPLICATE = re.compile(r"(?i)rep(licate|eat|etition)?s?(_?(id|no|number))?$")
FRACTION = re.compile(r"\d[.,]\d")
_NUMBERED = re.compile(
    r"(?i)(?!column_)(?P<stem>.+?)[\W_]*?(rep(licate)?[_ ]?)?"
    r"(?P<number>((?<=[_ ])-)?\d+(\.\d+)?)\)?"
)
_NOT_A_FIELD = re.compile(r"(?i).*(\d|err|sigma|std|sd$|flag|weight|exact|true|pred$|predict).*")


def times(variables: Sequence[Variable]) -> list[Variable]:
    """The variables that are most surely time."""
    units = {v.name: "s" if holds_dates(v.data) else v.unit for v in variables}
    possible = [v.name for v in variables if units[v.name] in SECONDS or v.unit not in _DEGREES]
    surest = set(time_candidates(possible, units))
    return [v for v in variables if v.name in surest]


def may_be_temperature(variable: Variable, others: Sequence[Variable]) -> bool:
    """`T` is time only on a grid, or beside axes that are in capitals too."""
    if variable.name != "T" or variable.unit in SECONDS or holds_dates(variable.data):
        return False
    if variable.data.ndim > 1:
        return not is_mesh(variable)
    columns = [v for v in spaces(others) if _are_columns([v, variable])]
    return not all(v.name.isupper() for v in columns) and not fills_grid([*columns, variable])


def spaces(variables: Sequence[Variable]) -> list[Variable]:
    """The variables that are most surely space, with x before y."""
    tiers = [[v for v in variables if re.fullmatch(tier, v.name)] for tier in _SPACE_NAMES]
    has_x = any("x" in v.name.lower() for v in tiers[0])  # A lone z is no surer than `position`.
    surest = tiers[0] if has_x else tiers[0] + tiers[1] or tiers[2]
    return sorted(surest, key=lambda v: "" if v.name.lower().startswith("lon") else v.name.lower())


def is_time_or_space(variable: Variable) -> bool:
    return bool(times([variable]) or spaces([variable]))


def names_an_axis(heading: str) -> bool:
    return is_time_or_space(Variable.headed(heading.partition("\\")[0]))


def lack_an_axis(coords: Sequence[Variable]) -> bool:
    return len(coords) < 2 or all(spaces([axis]) for axis in coords)


def likeliest_field(candidates: list[Variable], others: list[Variable]) -> Variable:
    """The largest array, with preference to one that lies along the most of the named axes."""
    vectors = [v for v in others if v.data.ndim == 1]
    lengths = {v.data.size for v in times(vectors) + spaces(vectors)}

    def likelihood(v: Variable) -> tuple[bool, int, int]:
        spanned = v.data.ndim > 1 and set(v.data.shape) <= lengths and not v.dims
        return not v.is_coordinate, len(set(v.data.shape)) if spanned else 0, v.data.size

    return max(candidates, key=likelihood)


def names_experiments(variable: Variable) -> bool:
    if variable.data.ndim != 1 or not _EXPERIMENT.fullmatch(variable.name):
        return False
    return variable.is_text or (is_whole(variable) and not _is_counter(variable))


def are_separate_fields(variables: list[Variable], coords: list[Variable]) -> bool:
    """Whether none looks like a replicate, an error, or a variant of another, as `u_x` does."""
    names = [v.name.lower() for v in variables]
    related = any((a != b and a in b.split("_")) or b == a + a for a in names for b in names)
    if len(names) > 4 or related or any(map(_NOT_A_FIELD.fullmatch, names)):
        return False
    if variables[0].data.ndim > 1:
        return True
    # In a table, another column may as well be an axis, an index, a count or a fixed profile.
    kinds = {(is_whole(v), is_finer(v, coords)) for v in variables}
    return all(len(name) == 1 for name in names) and len(kinds) == 1 and not repeats(coords)


def is_finer(column: Variable, coords: list[Variable]) -> bool:
    """Whether a column takes more values than any axis, as a field on a grid does."""
    return all(column.distinct > axis.distinct for axis in coords)


def without_copies(variables: list[Variable]) -> list[Variable]:
    """Of arrays that are equal, the one with the shortest name."""
    by_length = sorted(variables, key=lambda v: len(v.name))
    kept = {(v.data.shape, v.data.tobytes()): v for v in reversed(by_length)}
    return sorted(kept.values(), key=variables.index)


def whole_datasets(coords: list[Variable], column: Variable) -> int:
    """The number of sets that a column of labels parts a table into, if each could be fitted."""
    readable = coords and _are_columns([*coords, column]) and not any(v.fault for v in coords)
    if not readable or not 1 < column.distinct <= MAX_EXPERIMENTS:
        return 0
    labels, kinds = pd.factorize(column.data)
    if len(kinds) < 2 or "" in list(kinds):
        return 0
    sets = _points(coords).groupby(labels)
    whole = sets.size().min() >= MIN_POINTS and sets.nunique().min(axis=None) >= MIN_POSITIONS
    labelling = column.is_text or (repeats(coords) and not repeats([*coords, column]))
    return len(kinds) if whole and labelling else 0


def _are_columns(variables: list[Variable]) -> bool:
    return len({v.data.shape for v in variables}) == 1 and variables[0].data.ndim == 1


def _points(columns: list[Variable]) -> pd.DataFrame:
    return pd.DataFrame({index: v.data for index, v in enumerate(columns)})


def families(variables: list[Variable]) -> dict[str, list[Variable]]:
    """Numbered variables by their stem, in the order of their numbers: `u2` before `u10`."""
    stems = defaultdict(list)
    labels = {v: label_and_unit(v.key)[0].rpartition("/")[2] for v in variables}
    matches = [(match, v) for v in variables if (match := _NUMBERED.fullmatch(labels[v]))]
    for match, variable in sorted(matches, key=lambda pair: float(pair[0]["number"])):
        stems[Variable.headed(match["stem"]).name].append(variable)
    return {stem: family for stem, family in stems.items() if len(family) > 1}


def varies(variable: Variable) -> bool:
    known = variable.data[~pd.isna(variable.data)]
    return bool(known.size and (known != known[0]).any())


def is_whole(variable: Variable) -> bool:
    return variable.data.dtype.kind in "iuf" and not (np.floor(variable.data) < variable.data).any()


def _is_counter(variable: Variable) -> bool:
    data = variable.data
    long = data.ndim == 1 and len(data) > MAX_EXPERIMENTS
    return long and is_whole(variable) and data[0] in (0, 1) and bool((np.diff(data) == 1).all())


def is_bookkeeping(variable: Variable) -> bool:
    if variable.data.dtype.kind == "f" and not is_whole(variable):
        return False
    named = _BOOKKEEPING.fullmatch(variable.name) or REPLICATE.match(variable.name)
    return bool(named or MASK.fullmatch(variable.name)) or _is_counter(variable)


def is_mesh(variable: Variable) -> bool:
    """Whether an array changes along one dimension only, as those of meshgrid do."""
    data = variable.data
    changes = [(data != data.take([0], axis)).any() for axis in range(data.ndim)]
    return data.ndim > 1 and sum(changes) == 1


def repeats(columns: list[Variable]) -> bool:
    return _are_columns(columns) and bool(_points(columns).dropna().duplicated().any())


def fills_grid(columns: list[Variable]) -> bool:
    counts = [v.distinct for v in columns]
    full = math.prod(counts) == columns[0].data.size
    return full and min(counts) >= MIN_POSITIONS and not repeats(columns)
