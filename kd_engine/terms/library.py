"""What a run may build equations from, and the refusals that come before any training."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from heapq import heappop, heappush
from itertools import combinations

import numpy as np

from kd_engine.config import DLGAConfig
from kd_engine.data.dataset import PDEDataset
from kd_engine.notation.formulas import Formula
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

_MODES = (6, 16)  # Of a gentle curve, and of one with a few swings.
_SIMPLEST = 300
_UNDEFINED = 1 / 3  # Noise about a level of zero takes some samples out of a root or a logarithm.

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

    @classmethod
    def of(cls, dataset: PDEDataset, config: DLGAConfig) -> "Library":
        names, time_axis = dataset.names, _time_axis(dataset)
        given = {text: names.factor(text) for text in config.library or ()}
        tokens = tuple(dict.fromkeys(given.values())) or tuple(_default_tokens(names, time_axis))
        varied = range(len(names.axes)) if config.mode != "constant" else ()
        library = cls(
            names,
            time_axis,
            tokens,
            tuple(Varying(axis, modes) for axis in varied for modes in _MODES),
            _targets(dataset, config, time_axis),
            config.constant_term,
            config.max_modules,
            config.max_module_length,
            config.surrogate_activation != "relu",
        )
        for text, factor in given.items():
            library._refuse_self_fit(text, factor)
            if not isinstance(factor, Token):
                _refuse_useless(factor, tokens, dataset)
        library._refuse_missing_derivatives()
        return library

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
        tokens = list(_default_tokens(self.names, self.time_axis, 4))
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

    def _refuse_self_fit(self, text: str, factor: Factor) -> None:
        for target in self.targets:
            for token in set(tokens_in(factor)) & set(target):
                others = [left for left in target if left != token]
                remedy = "".join(
                    f", or fit {self.names.spell(other)} alone (target_lhs_order={other.order}, "
                    "and no lhs_auto_select)"
                    for other in others
                )
                raise ValueError(
                    f"The token {text!r} is the left-hand side {self.names.spell(token)}, "
                    f"which would fit itself. Remove it from the library{remedy}."
                )

    def _refuse_missing_derivatives(self) -> None:
        higher = [self.names.spell(token) for token in self.sampled if token.order > 1]
        if higher and not self.smooth:
            raise ValueError(
                f"surrogate_activation='relu' has no second derivative, so it cannot supply "
                f"{', '.join(higher)}. Use 'sin' or 'tanh', or keep the library and the "
                "left-hand side to first derivatives."
            )


def _refuse_useless(factor: Factor, tokens: Sequence[Factor], dataset: PDEDataset) -> None:
    text = dataset.names.spell(factor)
    if not isinstance(factor, Formula):
        raise ValueError(f"{text} is no token. To let coefficients vary, use mode='adaptive'.")
    spelled = {dataset.names.spell(token) for token in tokens} - {text}
    if {*map(str, factor.symbols)} <= spelled and factor.is_monomial:
        raise ValueError(
            f"The token {text!r} is a product of other tokens, which the search forms by itself. "
            "Remove it from the library."
        )
    if not factor.order:
        coords, values = dataset.sample(np.linspace(0, len(dataset) - 1, 4999).astype(int))
        parts = [
            values[:, a.field] if isinstance(a, Token) else coords[:, a] for a in factor.arguments
        ]
        if (share := np.isnan(factor.values(parts)).mean()) > _UNDEFINED:
            raise ValueError(
                f"The token {text!r} is undefined or infinite at {share:.0%} of the samples. "
                "Remove it, or change its argument, as with abs(...) or a shift."
            )


def _time_axis(dataset: PDEDataset) -> int:
    if dataset.time_axis is None:
        raise ValueError(
            f"Cannot tell which of the axes {list(dataset.axes)} is time. Name it 't', or give the "
            f"dataset a left-hand side, such as lhs='{dataset.fields[0]}_{dataset.axes[-1]}'."
        )
    return dataset.axes.index(dataset.time_axis)


def _default_tokens(names: Names, time_axis: int, highest: int = 3) -> Iterator[Token]:
    space = [axis for axis in range(len(names.axes)) if axis != time_axis]
    for field in map(names.field, range(len(names.fields))):
        yield field
        yield from (field.derivative(axis, n + 1) for axis in space for n in range(highest))
        yield from (
            field.derivative(one).derivative(other) for one, other in combinations(space, 2)
        )


def _targets(
    dataset: PDEDataset, config: DLGAConfig, time_axis: int
) -> tuple[tuple[Token, ...], ...]:
    wanted = config.target_lhs_order
    declared = {left.field: left.order for left in dataset.declared}
    if wanted and set(declared.values()) - {wanted}:
        raise ValueError(
            f"target_lhs_order={wanted} disagrees with the dataset's lhs={dataset.lhs!r}. Leave "
            "target_lhs_order unset, or change the dataset's lhs."
        )
    targets = []
    for field in declared or range(len(dataset.fields)):
        known = declared.get(field, wanted)
        orders = (known,) if known and not config.lhs_auto_select else (1, 2)
        targets.append(tuple(dataset.names.field(field).derivative(time_axis, n) for n in orders))
    return tuple(targets)
