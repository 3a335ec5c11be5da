"""What the user has said about a source: the keywords of `load`, which docs/data.md describes."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from functools import cached_property
from numbers import Real
from typing import Any, Self

import numpy as np

Selection = str | Sequence[str] | Mapping[str, Any]


@dataclass(frozen=True)
class Keywords:
    coords: Selection | None = None
    fields: Selection | None = None
    time: str | None = None
    dims: Sequence[str | None] | None = None
    experiment: str | bool | None = None
    where: Mapping[str, Any] | None = None
    lhs: str | Sequence[str] | None = None
    name: str | None = None
    units: Mapping[str, str | tuple[str, float]] | None = None
    errors: str | float | Mapping[str, Any] | None = None
    missing: float | str | Sequence[float | str] | None = None
    sheet: str | int | Sequence[str | int] | None = None
    group: str | Sequence[str] | None = None
    decimal: str | None = None
    dayfirst: bool | None = None
    rounded: bool | None = None

    @classmethod
    def checked(cls, given: Mapping[str, Any]) -> Self:
        for key in given.keys() - cls.__annotations__.keys():
            nearest = get_close_matches(key, cls.__annotations__, n=1, cutoff=0)[0]
            raise ValueError(f"load has no keyword {key!r}. Did you mean {nearest!r}?")
        for key, kinds, example in (
            ("units", Mapping, {"x": "mm"}),
            ("where", Mapping, {"mask": 1}),
            ("dims", list | tuple, ("x", "t")),
            ("time", str, "t"),
            ("dayfirst", bool, True),
            ("rounded", bool, True),
            ("missing", Real | str | list | tuple, -999),
        ):
            if given.get(key) is not None and not isinstance(given[key], kinds):
                raise ValueError(f"{key}={given[key]!r}: write it as in {key}={example!r}.")
        if given.get("decimal") not in (None, ".", ","):
            raise ValueError(f"decimal={given['decimal']!r}: give '.' or ','.")
        return cls(**given)

    @cached_property
    def marks(self) -> list[Any]:
        """The numbers and texts in `missing`."""
        given = self.missing
        return [*given] if isinstance(given, list | tuple) else [] if given is None else [given]

    def unmarked(self, cells: Iterable[str]) -> list[str]:
        """The cells, with `NaN` for each text in `missing`."""
        texts = {mark.strip().casefold() for mark in self.marks if isinstance(mark, str)}
        return ["NaN" if c.casefold() in texts else c for c in cells] if texts else list(cells)

    @property
    def gives_positions(self) -> bool:
        """Whether `coords` brings all its own arrays, for a field that comes without any."""
        return isinstance(self.coords, Mapping) and all(
            np.asarray(value).dtype.kind != "U" for value in self.coords.values()
        )
