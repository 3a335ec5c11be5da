"""Each term's column and the inner products between columns, computed when first needed."""

import math
from collections.abc import Sequence

import numpy as np

from kd_engine.terms.library import Term
from kd_engine.terms.windows import Points, Windows

_MOST_BYTES = 2**28
_MOST_TERMS = 2048


class Columns:
    """A bounded cache of unit columns and their Gram matrix.

    A fit then costs one tiny solve, whatever the size of the data. No entry depends on what else
    is cached, so emptying the cache changes no result.
    """

    def __init__(self, token_values: np.ndarray, form: Windows | Points) -> None:
        self._values, self._form = token_values, form
        rows = len(form.kept)
        self.capacity = min(_MOST_TERMS, _MOST_BYTES // (8 * rows))
        self.units = np.zeros((self.capacity, rows))
        self.norms = np.zeros(self.capacity)
        self.gram = np.zeros((self.capacity, self.capacity))
        self._slots: dict[Term, int] = {}

    def slots(self, terms: Sequence[Term]) -> np.ndarray:
        """Where up to `capacity` distinct terms lie in the arrays, until the next call."""
        distinct = dict.fromkeys(terms)
        if len(self._slots) + len(distinct.keys() - self._slots.keys()) > self.capacity:
            self._slots.clear()
        for term in distinct:
            if term not in self._slots:
                self._add(term)
        return np.array([self._slots[term] for term in terms], dtype=int)

    def _add(self, term: Term) -> None:
        slot = len(self._slots)
        factors = [self._values[index] for index in term] or [np.ones(self._values.shape[1])]
        with np.errstate(over="ignore", invalid="ignore"):
            column = self._form.rows(math.prod(factors[1:], start=factors[0]))
            norm = np.linalg.norm(column)
        usable = 0 < norm < np.inf
        self.units[slot], self.norms[slot] = (column / norm, norm) if usable else (0, 1)
        products = np.vecdot(self.units[: slot + 1], self.units[slot])
        self.gram[slot, : slot + 1] = self.gram[: slot + 1, slot] = products
        self._slots[term] = slot
