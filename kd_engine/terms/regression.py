"""Coefficients and NMSE of many candidate equations at once."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import compress, repeat
from typing import NamedTuple

import numpy as np

from kd_engine.notation.tokens import Token
from kd_engine.terms.columns import Columns
from kd_engine.terms.library import Genome, Library, Term, genome_of, length

_SINGULAR = 1e-12
_RIDGE = 1e-8


class Fit(NamedTuple):
    """A candidate equation with its NMSE, which is infinite if it cannot be fitted."""

    left: Token
    genome: Genome
    nmse: float
    length: int

    def fitness(self, epsilon: float) -> float:
        return self.nmse + epsilon * self.length


class Regression:
    def __init__(self, library: Library, columns: Columns, solver: str) -> None:
        self.library, self.columns = library, columns
        self._solve = {"svd_null_space": _null_vector, "ols": _least_squares}[solver]
        self._scatters: dict[Token, float] = {}

    def fits(self, left: Token, genomes: Iterable[Genome]) -> Iterator[Fit]:
        """In no set order, since genomes with as many columns are fitted together."""
        groups = defaultdict(list)
        for genome in genomes:
            count = len(self.library.expand(genome))
            groups[count, count > len(genome)].append(genome)
        for (count, _), group in groups.items():
            room = self.columns.capacity // (count + 1)
            for start in range(0, len(group), room):
                batch = group[start : start + room]
                errors = self._errors(left, batch).tolist() if count else [math.inf] * len(batch)
                yield from map(Fit, repeat(left), batch, errors, map(length, batch))

    def coefficients(self, fit: Fit) -> np.ndarray:
        """The coefficient of each column of the genome, in the surrogate's units."""
        slots, _, solution = self._solutions(fit.left, [fit.genome])
        norms = self.columns.norms[slots[0]]
        return solution[0] * norms[-1] / norms[:-1]

    def best_additions(
        self, left: Token, bases: Sequence[Genome], pool: Sequence[Term], count: int
    ) -> list[list[Term]]:
        """For each base, the terms of the pool that would cut its least-squares residual most."""
        if not (pool := pool[: self.columns.capacity // 2]):
            return [[] for _ in bases]
        columns = [self.library.expand(base) for base in bases]
        known = sorted(set().union(*columns))
        has = np.array([[column in base for column in known] for base in columns], dtype=float)
        slots = self.columns.slots([self.library.term_of(left), *known, *pool])
        gram = self.columns.gram(slots[: 1 + len(known), None], slots)
        within, overlap = gram[:, 1 : 1 + len(known)], gram[:, 1 + len(known) :]
        own = _regular(within[1:] * has[:, :, None] * has[:, None])
        projection = np.linalg.solve(own, overlap[1:] * has[:, :, None])
        novelty = 1 - (overlap[1:] * projection).sum(axis=1)
        alignment = overlap[0] - within[0] @ projection
        gains = np.where(novelty > 1e-10, alignment**2 / np.maximum(novelty, 1e-10), 0)
        best = np.argsort(-gains, kind="stable")[:, :count].tolist()
        return [[pool[i] for i in at if gain[i] > 0] for at, gain in zip(best, gains, strict=True)]

    def eliminations(self, left: Token, terms: Sequence[Term], costs: np.ndarray) -> list[Genome]:
        """From all the terms to one, dropping each time the one that is least worth its cost."""
        slots = self.columns.slots([self.library.term_of(left), *terms])
        gram = self.columns.gram(slots[:, None], slots)
        inverse = np.linalg.inv(gram + _RIDGE * np.eye(len(gram)))
        kept, genomes = np.ones(len(terms), dtype=bool), []
        while kept.any():
            genomes.append(genome_of(compress(terms, kept)))
            at = 1 + np.flatnonzero(kept)
            # The share of the residual that is left with a term, of that without it.
            shares = 1 - inverse[0, at] ** 2 / (inverse[0, 0] * inverse[at, at])
            worst = at[np.argmax(np.log(np.maximum(shares, 1e-300)) + costs[kept])]
            inverse -= np.outer(inverse[worst], inverse[worst] / inverse[worst, worst])
            kept[worst - 1] = False
        return genomes

    def _solutions(self, left: Token, genomes: list[Genome]) -> tuple[np.ndarray, ...]:
        """Slots, Gram matrices and solutions of a group of genomes. The left-hand side is last."""
        target, expand = self.library.term_of(left), self.library.expand
        terms = [term for genome in genomes for term in (*expand(genome), target)]
        slots = self.columns.slots(terms).reshape(len(genomes), -1)
        gram = self.columns.gram(slots[:, :, None], slots[:, None, :])
        # A curve's modes nearly depend on each other, and would make a null vector alone.
        varies = slots.shape[1] > len(genomes[0]) + 1
        return slots, gram, (_least_squares if varies else self._solve)(gram)

    def _errors(self, left: Token, genomes: list[Genome]) -> np.ndarray:
        with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
            slots, gram, solution = self._solutions(left, genomes)
            if left not in self._scatters:
                column = self.columns.units[slots[0, -1]]
                self._scatters[left] = len(column) * column.var()
            weights = np.full(slots.shape, -1.0)
            weights[:, :-1] = solution
            nmse = np.abs(np.einsum("ni,nij,nj->n", weights, gram, weights)) / self._scatters[left]
            # Dependent terms leave the coefficients undetermined, and the residual mere rounding.
            determined = np.abs(solution).max(axis=1) < _SINGULAR**-0.5
            determined &= np.linalg.slogdet(gram[:, :-1, :-1]).sign > 0
        return np.where(determined & np.isfinite(nmse), nmse, np.inf)


def _null_vector(gram: np.ndarray) -> np.ndarray:
    """The columns' last right singular vector is the first eigenvector of their Gram matrix."""
    vector = np.linalg.eigh(gram).eigenvectors[:, :, 0]
    return -vector[:, :-1] / vector[:, -1:]


def _least_squares(gram: np.ndarray) -> np.ndarray:
    return np.linalg.solve(_regular(gram[:, :-1, :-1]), gram[:, :-1, -1:])[:, :, 0]


def _regular(gram: np.ndarray) -> np.ndarray:
    return gram + 1e-14 * np.eye(gram.shape[-1])
