"""The roles of a source's variables: those that the keywords give, and what is still open."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from kd_engine.data.times import holds_dates
from kd_engine.files import traits
from kd_engine.files.interpreting.layout import bare_dimensions
from kd_engine.files.keywords import Keywords, Selection
from kd_engine.files.variables import ROWS, Contents, Variable, folded


def _is_one(wanted: Any) -> bool:
    return not isinstance(wanted, slice) and np.size(wanted) == 1


class Roles:
    """`coords`, `fields` and `label` are variables under the names that the dataset will use.

    `label` tells experiments apart, `errors` are by field or under None for all, and `like` is an
    array with the shape of the fields.
    """

    def __init__(self, contents: Contents, words: Keywords) -> None:
        self.contents, self.words, self.notes = contents, words, list(contents.notes)
        self.used: set[Variable] = set()
        self.coords, self.fields = self._selected(words.coords), self._selected(words.fields)
        bars: Any = words.errors
        bars = bars if isinstance(bars, Mapping) else {} if bars is None else {None: bars}
        self.errors = {field: self._source("errors", source) for field, source in bars.items()}
        self.where = {self.find(key): value for key, value in (words.where or {}).items()}
        # A variable that keeps several values may still be an axis.
        several = {v.key for v, value in self.where.items() if not _is_one(value)}
        self.used = {v for v in self.used if v.key not in several}
        self.label = self.find(words.experiment) if words.experiment else None
        if not self.fields and not self.free:
            raise self.no_field()
        self.like = traits.likeliest_field(self.fields or self.free, self.free)

    def _selected(self, selection: Selection | None) -> list[Variable]:
        """A name, a list of names, or a mapping from new names to names, lists or arrays."""
        if isinstance(selection, Mapping):
            return [replace(self._source(name, s), name=name) for name, s in selection.items()]
        keys = selection if isinstance(selection, list | tuple) else [selection]
        return [] if selection is None else [self.find(key) for key in keys]

    def find(self, key: object) -> Variable:
        """The variable of this name, or the replicates `key1`, `key2`, ... as one."""
        variables = self.contents.variables
        for spelling in (str, folded):
            wanted = spelling(str(key))
            found = [v for v in variables if wanted in (spelling(v.key), spelling(v.name))]
            if len(found) == 1:
                self.used.add(found[0])
                # The user's letter case wins, so that their lhs and library can be read.
                recased = str(key).casefold() == found[0].name.casefold()
                return replace(found[0], name=str(key)) if recased else found[0]
        for stem, family in traits.families(variables).items():
            if folded(stem) == folded(str(key)):
                return self._source(stem, [member.key for member in family])
        raise ValueError(f"{key!r} does not name one column or variable. {self.contents}")

    def _source(self, name: str, source: Any) -> Variable:
        if isinstance(source, str):
            return self.find(source)
        if not (isinstance(source, list | tuple) and all(isinstance(s, str) for s in source)):
            return Variable(name, name, np.squeeze(source))
        members = [self.find(key) for key in source]
        if len({(v.data.shape, v.unit) for v in members}) != 1:
            raise ValueError(f"The replicates {source} must have one shape and one unit.")
        first = members[0]
        dims = (*(first.dims or ("",) * first.data.ndim), "replicate")
        fault = next((v.fault for v in members if v.fault), None)
        data = np.stack([v.data for v in members], axis=-1)
        self.notes.append(f"{name} is made of {', '.join(source)}.")
        return Variable(name, name, data, first.unit, dims, fault=fault)

    @property
    def unused(self) -> list[Variable]:
        return [v for v in self.contents.variables if v not in self.used]

    @property
    def free(self) -> list[Variable]:
        """The arrays of numbers or dates that have no role yet."""
        return [v for v in self.unused if v.data.size > 1 and not v.is_text]

    @property
    def is_table(self) -> bool:
        return self.like.data.ndim == 1 or self.like.dims == (*ROWS, "replicate")

    @property
    def time(self) -> list[Variable]:
        """While axes are being found, those that are time. One that the user names comes first."""
        return traits.times(self.coords) if self.words.time is None else self.coords[:1]

    def take(self, axes: list[Variable]) -> None:
        self.coords += [v for v in axes if v not in self.used]
        self.used.update(axes)

    def bare(self, axes: list[Variable] | None = None) -> list[tuple[str, int]]:
        """The dimensions of the field that the axes, the experiments and `where` leave open."""
        held = [v for v, value in self.where.items() if _is_one(value)]
        slices = [v for v in (self.label, *held) if v and v.data.ndim == 1]
        slices = [v for v in slices if not traits.MASK.fullmatch(v.name)]
        return bare_dimensions((self.coords if axes is None else axes) + slices, self.like)

    def candidates(self) -> list[Variable]:
        """What could be a field, without copies of one array, or settings beside measurements."""
        shape = sorted(self.like.data.shape)
        alike = [v for v in self.free if sorted(v.data.shape) == shape and not v.is_coordinate]
        alike = [v for v in alike if not holds_dates(v.data) and not traits.is_bookkeeping(v)]
        distinct = traits.without_copies(alike)
        varying = [v for v in distinct if traits.varies(v) and not traits.is_mesh(v)]
        return [v for v in varying if not traits.whole_datasets(self.coords, v)] or distinct

    def no_field(self) -> ValueError:
        unusable = [str(v.fault) for v in self.unused if v.is_text and v.fault]
        return ValueError(
            f"Besides its axes, it has no numbers to be a field. {self.contents} "
            + (unusable[-1] if unusable else "Add the measurements, or name them in fields=.")
        )
