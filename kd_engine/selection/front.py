"""The best equation of every size that a search has met."""

import math
from bisect import bisect_left, insort
from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import chain, filterfalse, islice
from typing import NamedTuple

import numpy as np

from kd_engine.notation.tokens import Token
from kd_engine.terms.library import Genome, Term, genome_of, length
from kd_engine.terms.prior import Prior
from kd_engine.terms.regression import Fit, Regression

# Below this NMSE, extra terms explain the errors of the solver or instrument that made the data.
NMSE_FLOOR = 1e-5
_SECOND_ORDER_COST = 2.0  # So that the first order in time wins where both fit.
_TRIED_EDITS = 6
_TRIED_CURVES = 8
_DENSE_SIZES = (12, 24, 48, 96)
_TRIED_ADDITIONS = 4
_MOST_KNOWN = 20_000


class Size(NamedTuple):
    """A curve counts as a token, with an order of derivative for each of its modes."""

    terms: int
    tokens: int
    orders: int

    @property
    def cost(self) -> float:
        """By how much this size must lower the logarithm of the NMSE to be worth it."""
        return 0.2 * self.terms + 0.3 * self.tokens + 0.2 * self.orders


def _error_first(fit: Fit) -> tuple[float, Token, Genome]:
    return fit.nmse, fit.left, fit.genome


class Front:
    """While `varying`, coefficients may be curves."""

    def __init__(
        self, regression: Regression, lefts: tuple[Token, ...], prior: Prior, *, varying: bool
    ) -> None:
        self.regression, self.lefts = regression, lefts
        self.varying = varying
        library = regression.library
        orders = [t.order for t in library.tokens] + [c.modes for c in library.curves]
        self._orders = lru_cache(2**14)(lambda term: sum(orders[index] for index in term))
        self._start(prior)

    def _start(self, prior: Prior) -> None:
        self.prior = prior
        self.polished: set[tuple[Token, Genome]] = set()
        self._known: dict[Token, dict[Genome, Fit]] = {left: {} for left in self.lefts}
        self._best: dict[tuple[Token, Size], tuple[float, Fit]] = {}
        self._ranking: list[tuple[float, Fit]] = []
        self._leading: dict[int, Fit] = {}  # By the number of tokens.

    def offer(self, left: Token, genomes: list[Genome]) -> list[Fit]:
        """Fit the genomes as the prior has them, and keep each that is the best of its size."""
        known, genomes = self._known[left], self.prior.conform(genomes)
        if len(known) > _MOST_KNOWN:
            known.clear()
        new = dict.fromkeys(filterfalse(known.__contains__, genomes))
        for fit in self.regression.fits(left, new):
            known[fit.genome] = fit
            self.keep(fit)
        return list(map(known.__getitem__, genomes))

    def keep(self, fit: Fit) -> None:
        size = Size(len(fit.genome), fit.length, sum(map(self._orders, fit.genome)))
        beaten = self._best.get((fit.left, size))
        if fit.nmse < (beaten[1].nmse if beaten else math.inf):
            # The score weighs ratios of error, so that no penalty needs tuning.
            score = math.log(fit.nmse + NMSE_FLOOR) + size.cost
            entry = score + _SECOND_ORDER_COST * self.lefts.index(fit.left), fit
            if beaten:
                del self._ranking[bisect_left(self._ranking, beaten)]
            insort(self._ranking, entry)
            self._best[fit.left, size] = entry
            leading = self._leading.get(fit.length, fit)
            self._leading[fit.length] = min(leading, fit, key=_error_first)

    def adopt(self, prior: Prior) -> None:
        """Keep what was found, as far as a new prior allows it."""
        found = {left: [fit.genome for fit in self.ranked(left)] for left in self.lefts}
        self._start(prior)
        for left, genomes in found.items():
            self.offer(left, genomes)
        self.polish(1)

    def ranked(self, left: Token | None = None) -> Iterator[Fit]:
        """The best of each size, the most commendable first."""
        return (fit for _, fit in self._ranking if left in (None, fit.left))

    def recommended(self) -> Fit | None:
        return next(self.ranked(), None)

    def fittest(self, epsilon: float) -> Fit | None:
        return min(self.pareto(), key=lambda fit: fit.fitness(epsilon), default=None)

    def pareto(self) -> list[Fit]:
        """Each equation that fits better than all shorter ones."""
        fits: list[Fit] = []
        for _, fit in sorted(self._leading.items()):
            if not fits or fit.nmse < fits[-1].nmse:
                fits.append(fit)
        return fits

    def polish(self, count: int) -> None:
        """For each left-hand side, try the neighbours of the best equations not yet polished."""
        for left in self.lefts:
            genomes = chain([()], (fit.genome for fit in self.ranked(left)))
            waiting = list(islice((g for g in genomes if (left, g) not in self.polished), count))
            if self.regression.library.is_vast and (ranked := list(self.ranked(left))):
                # Edits reach a long term through equations that fit well but score badly.
                near = [fit for fit in ranked if len(fit.genome) <= len(ranked[0].genome) + 1]
                closest = (fit.genome for fit in sorted(near, key=_error_first))
                waiting += islice((g for g in closest if (left, g) not in self.polished), 2)
            self.polished.update((left, genome) for genome in waiting)
            self.offer(left, [new for genome in waiting for new in self._neighbours(left, genome)])

    def _neighbours(self, left: Token, genome: Genome) -> Iterable[Genome]:
        """Equations with a term dropped or varied, and the best with one added or swapped."""
        bases = [genome[:i] + genome[i + 1 :] for i in range(len(genome) + 1)]
        yield from filter(None, bases[:-1])
        library, pool = self.regression.library, self.prior.pool
        if not genome:
            yield from self._pruned(left, pool)
        additions = self.regression.best_additions(left, bases, pool, _TRIED_ADDITIONS)
        for base, gone, best in zip(bases, [*genome, ()], additions, strict=True):
            added = []
            if len(base) < library.max_terms:
                edits = [
                    t for t in library.edits(library.steady(gone)) if t not in self.prior.banned
                ]
                added = best + self.regression.best_additions(left, [base], edits, _TRIED_EDITS)[0]
            yield from (genome_of([*base, term]) for term in added)
            if self.varying:
                for term in dict.fromkeys([*base, *added[:1], *pool[:_TRIED_CURVES]]):
                    others = [t for t in base if library.steady(t) != library.steady(term)]
                    yield from (genome_of([*others, new]) for new in library.versions(term))

    def _pruned(self, left: Token, pool: list[Term]) -> Iterable[Genome]:
        """Equations pruned from dense ones, whose terms may help only all together."""
        rows, most = self.regression.columns.units.shape[1], self.regression.library.max_terms
        for count in sorted({min(size, len(pool), rows // 4) for size in _DENSE_SIZES}):
            costs = np.array([Size(1, length((t,)), self._orders(t)).cost for t in pool[:count]])
            yield from self.regression.eliminations(left, pool[:count], costs)[-most:]
