"""Random genomes, and the operators that vary them, each on a whole population at once."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from kd_engine.config import DLGAConfig
from kd_engine.terms.library import Library, Term

_LONGEST_VARIED = 2  # Each curve costs many columns. Polishing tries them on longer terms too.

Draft = list[Term]
"""A genome being changed in place. Its terms are in any order, and may repeat."""


@dataclass(frozen=True)
class Operators:
    library: Library
    config: DLGAConfig
    rng: np.random.Generator
    varying: bool = False

    def random_terms(self, count: int) -> list[Term]:
        library, choices = self.library, len(self.library.tokens)
        lengths = self._grown(count, self.config.partial_prob, library.max_length)
        lengths[self.rng.random(count) < library.constant / (choices + 1)] = 0
        tokens = self.rng.integers(choices, size=(count, library.max_length))
        tokens[np.arange(library.max_length) >= lengths[:, None]] = choices  # These sort last.
        rows = zip(np.sort(tokens).tolist(), lengths.tolist(), strict=True)
        return [tuple(row[:length]) for row, length in rows]

    def random_drafts(self, count: int) -> list[Draft]:
        sizes = self._grown(count, self.config.genes_prob, self.library.max_terms)
        terms = self.random_terms(sizes.sum())
        return [terms[start:stop] for start, stop in pairwise([0, *sizes.cumsum().tolist()])]

    def cross(self, drafts: list[Draft]) -> None:
        """Neighbours may swap one term each."""
        for pair, a, b, _ in self._chosen(len(drafts) // 2, self.config.crossover_rate):
            one, other = drafts[2 * pair], drafts[2 * pair + 1]
            i, j = int(a * len(one)), int(b * len(other))
            one[i], other[j] = other[j], one[i]

    def mutate(self, drafts: list[Draft]) -> None:
        """Each may gain a term, lose a term, and move one token to a neighbour in the library."""
        config, count = self.config, len(drafts)
        gaining = np.flatnonzero(self.rng.random(count) < config.add_rate).tolist()
        for i, term in zip(gaining, self.random_terms(len(gaining)), strict=True):
            if len(drafts[i]) < self.library.max_terms:
                drafts[i].append(term)
        for i, a, _, _ in self._chosen(count, config.delete_rate):
            if len(draft := drafts[i]) > 1:
                del draft[int(a * len(draft))]
        for i, a, b, c in self._chosen(count, config.mutation_rate):
            at = int(a * len(draft := drafts[i]))
            draft[at] = self._shifted(draft[at], b, up=c < 0.5)
        for i, a, b, _ in self._chosen(count * self.varying, config.mutation_rate):
            at = int(a * len(draft := drafts[i]))
            versions = self.library.versions(draft[at])
            if len(versions[0]) <= _LONGEST_VARIED:
                draft[at] = versions[int(b * len(versions))]

    def _shifted(self, term: Term, where: float, *, up: bool) -> Term:
        last, tokens = len(self.library.tokens) - 1, list(self.library.steady(term))
        if not tokens or not last:
            return term
        at = int(where * len(tokens))
        tokens[at] += 1 if tokens[at] == 0 or (up and tokens[at] < last) else -1
        tokens.sort()
        return (*tokens, *term[len(tokens) :])

    def _grown(self, count: int, chance: float, most: int) -> np.ndarray:
        """Sizes that start at one, and go on growing by one with that chance."""
        return 1 + (self.rng.random((count, 1)) < chance ** np.arange(1, most)).sum(axis=1)

    def _chosen(self, count: int, chance: float) -> Iterator[tuple[int, float, float, float]]:
        """Positions, each taken with that chance, and with three random fractions to act by."""
        taken = np.flatnonzero(self.rng.random(count) < chance)
        return zip(taken.tolist(), *self.rng.random((3, len(taken))).tolist(), strict=True)
