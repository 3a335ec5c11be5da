"""What a run may build equations from."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from heapq import heappop, heappush
from itertools import combinations

from kd_engine.notation.tokens import (
    Factor,
    Mode,
    Names,
    Product,
    Token,
    Varying,
    expanded,
    ordered,
    tokens_in,
)

_SIMPLEST = 300

Term = tuple[int, ...]
"""A product, as sorted positions in `Library.factors`. The constant term is empty."""

Genome = tuple[Term, ...]
"""A right-hand side, as its distinct terms in sorted order."""


def genome_of(terms: Iterable[Term]) -> Genome:
    return tuple(sorted(set(terms)))


def length(genome: Genome) -> int:
    """The number of tokens, with the constant counted as one."""
    return sum(map(len, genome)) + (() in genome)


@dataclass(frozen=True)
class Library:
    """`targets` has, for each equation, the left-hand sides to try, lowest order first.

    `curves` are the ways in which a coefficient may vary. `highest_order` is that of the highest
    derivative along one axis that the run can supply.
    """

    names: Names
    time_axis: int
    tokens: tuple[Factor, ...]
    curves: tuple[Varying, ...]
    targets: tuple[tuple[Token, ...], ...]
    constant: bool
    max_terms: int
    max_length: int
    smooth: bool

    @cached_property
    def factors(self) -> tuple[Factor, ...]:
        """What the positions in a `Term` stand for. The library's own tokens come first."""
        modes = (Mode(c.axis, degree) for c in self.curves for degree in range(1, c.modes))
        lefts = (left for target in self.targets for left in target)
        return (*self.tokens, *self.curves, *dict.fromkeys(modes), *lefts)

    @property
    def sampled(self) -> list[Token]:
        """Every field and derivative whose values a search needs."""
        return tokens_in(*self.factors)

    @property
    def highest_order(self) -> int:
        return max(4, *(max(token.orders) for token in self.sampled)) if self.smooth else 1

    @cached_property
    def probes(self) -> list[Token]:
        """Tokens that a library may lack: each field, and its plain derivatives."""
        tokens = list(plain_tokens(self.names, self.time_axis, 4))
        tokens += [token.base.derivative(self.time_axis, n) for token in tokens for n in (1, 2)]
        return [token for token in dict.fromkeys(tokens) if token.order <= self.highest_order]

    @cached_property
    def simplest(self) -> list[Term]:
        """The terms that are tried one by one, simplest first. Evolution has to find the rest."""
        found: list[Term] = []
        waiting: list[tuple[int, Term]] = [(0, ())]
        while waiting and len(found) < _SIMPLEST:
            cost, term = heappop(waiting)
            found += [term] * bool(term or self.constant)
            if len(term) < self.max_length:
                for index in range(max(term, default=0), len(self.tokens)):
                    heappush(waiting, (cost + 3 + 2 * self.tokens[index].order, (*term, index)))
        return found

    @property
    def is_vast(self) -> bool:
        """Whether there are terms beyond `simplest`."""
        return len(self.simplest) == _SIMPLEST

    def edits(self, term: Term) -> list[Term]:
        """The terms beyond `simplest` that differ from one by a token more, less or replaced."""
        if not self.is_vast:
            return []
        shorter = [term[:i] + term[i + 1 :] for i in range(len(term))]
        stems = shorter + [term] * (len(term) < self.max_length)
        longer = [tuple(sorted((*stem, i))) for stem in stems for i in range(len(self.tokens))]
        known = {(), *self.simplest}
        return [edit for edit in dict.fromkeys(shorter + longer) if edit not in known]

    def term_of(self, left: Token) -> Term:
        """The term whose column is that of a left-hand side."""
        return (self.factors.index(left),)

    def product(self, term: Term) -> Product:
        return ordered(self.factors[index] for index in term)

    def term(self, product: Product) -> Term:
        return tuple(sorted(map(self.factors.index, product)))

    def steady(self, term: Term) -> Term:
        """The term with a constant coefficient."""
        return term[:-1] if term and term[-1] >= len(self.tokens) else term

    def versions(self, term: Term) -> list[Term]:
        """The term with a constant coefficient, and then with each of `curves`."""
        first, steady = len(self.tokens), self.steady(term)
        return [steady, *((*steady, first + i) for i in range(len(self.curves)))]

    def expand(self, genome: Genome) -> Sequence[Term]:
        """The genome's columns: one for each term, or for each mode of a varying one."""
        return [c for term in genome for c in self._columns(term)] if self.curves else genome

    @cached_property
    def _columns(self) -> Callable[[Term], list[Term]]:
        return lru_cache(4096)(lambda term: list(map(self.term, expanded(self.product(term)))))


def plain_tokens(names: Names, time_axis: int, highest: int = 3) -> Iterator[Token]:
    space = [axis for axis in range(len(names.axes)) if axis != time_axis]
    for field in map(names.field, range(len(names.fields))):
        yield field
        yield from (field.derivative(axis, n + 1) for axis in space for n in range(highest))
        yield from (
            field.derivative(one).derivative(other) for one, other in combinations(space, 2)
        )
