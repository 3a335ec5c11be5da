"""What a source holds, whatever its format: columns and arrays, with their names and units."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from kd_engine.data.times import holds_dates

ROWS = ("row",)
"""The dimensions of a table's column."""

# In Temp(2) the brackets hold an index.
_UNIT = re.compile(
    r"(.+?)\s*(?!\b\(\d+\))(?:\((.*)\)|\[(.*)\]|(?: / |, | in |/(?=[nµμmck]?m$|m?s$|h$))(.+))"
)


@dataclass(frozen=True, eq=False)
class Variable:
    """A column or an array. `key` is what the source calls it, and `name` is fit for tokens.

    `dims` names its dimensions, if the source does. `fault` is raised if it is used as numbers.
    """

    key: str
    name: str
    data: np.ndarray
    unit: str = ""
    dims: tuple[str, ...] | None = None
    is_coordinate: bool = False
    fault: ValueError | None = None

    @classmethod
    def headed(cls, key: str, dims: tuple[str, ...] | None = None) -> "Variable":
        """One with no data yet, which has the name and the unit of a heading."""
        label, unit = label_and_unit(key)
        return cls(key, re.sub(r"\W+", "_", label).strip("_")[:64], np.empty(0), unit, dims)

    @property
    def is_text(self) -> bool:
        return self.data.dtype.kind in "OUST" and not holds_dates(self.data)

    @cached_property
    def distinct(self) -> int:
        """The number of values that it takes, with NaN as one."""
        import pandas as pd

        return len(pd.unique(self.data.ravel()))

    def __str__(self) -> str:
        size = "not numbers" if self.is_text else " × ".join(map(str, self.data.shape)) or "1"
        return f"{self.key:.60}" + ("" if self.dims == ROWS else f" ({size})")


@dataclass(frozen=True)
class Contents:
    variables: list[Variable]
    notes: list[str] = field(default_factory=list)

    def __str__(self) -> str:
        return f"It holds {listed(self.variables)}."


def listed(items: Sequence[object], most: int = 40) -> str:
    rest = f" and {len(items) - most:,} more" if len(items) > most else ""
    return (", ".join(map(str, items[:most])) or "nothing") + rest


def unreadable(key: str, line: int, text: str, wanted: str) -> ValueError:
    return ValueError(
        f"Row {line} has {text!r:.60} under {key!r}, which is not {wanted}. Correct the cell, or "
        f"give missing={text!r:.60} to leave such points out."
    )


def label_and_unit(heading: str) -> tuple[str, str]:
    """`cell density [1/mm]` gives `cell density` and `1/mm`."""
    heading = " ".join(unicodedata.normalize("NFC", heading).split())
    if not (match := _UNIT.fullmatch(heading)):
        return heading, ""
    unit = (match[2] or match[3] or match[4] or "").strip()
    # In u(x, t) the brackets hold arguments.
    return match[1], "" if re.fullmatch(r"[a-z](, ?[a-z])+", unit) else unit


def folded(name: str) -> str:
    """What is left of a name when case, spacing and punctuation do not count."""
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKC", name).casefold())
