"""What a run may build equations from, and the refusals that come before any training."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import combinations_with_replacement

from kd_engine.config import DLGAConfig
from kd_engine.data.dataset import PDEDataset
from kd_engine.notation.tokens import Names, Product, Token, ordered

Term = tuple[int, ...]
"""A product, as sorted positions in `Library.tokens`. The constant term is empty."""

Genome = tuple[Term, ...]
"""A right-hand side, as its distinct terms in sorted order."""


def genome_of(terms: Iterable[Term]) -> Genome:
    return tuple(sorted(set(terms)))


def length(genome: Genome) -> int:
    """The number of tokens, with the constant counted as one."""
    return sum(map(len, genome)) + (() in genome)


@dataclass(frozen=True)
class Library:
    """`targets` has, for each equation, the left-hand sides to try, lowest order first."""

    names: Names
    time_axis: int
    tokens: tuple[Token, ...]
    targets: tuple[tuple[Token, ...], ...]
    constant: bool
    max_terms: int
    max_length: int

    @classmethod
    def of(cls, dataset: PDEDataset, config: DLGAConfig) -> "Library":
        names, time_axis = dataset.names, _time_axis(dataset)
        if config.library is None:
            tokens = tuple(_default_tokens(names, time_axis))
        else:
            tokens = tuple(dict.fromkeys(map(names.token, config.library)))
        library = cls(
            names,
            time_axis,
            tokens,
            _targets(dataset, config, time_axis),
            config.constant_term,
            config.max_modules,
            config.max_module_length,
        )
        library._refuse_self_fit(config)
        library._refuse_missing_derivatives(config)
        return library

    @property
    def sampled(self) -> tuple[Token, ...]:
        """Every token whose values a search needs: the library's own, then the left-hand sides."""
        return self.tokens + tuple(left for target in self.targets for left in target)

    def term_of(self, left: Token) -> Term:
        """The term whose column is that of a left-hand side."""
        return (self.sampled.index(left),)

    def product(self, term: Term) -> Product:
        return ordered(self.tokens[index] for index in term)

    def terms(self) -> Iterator[Term]:
        """Every possible term, shortest first."""
        for size in range(0 if self.constant else 1, self.max_length + 1):
            yield from combinations_with_replacement(range(len(self.tokens)), size)

    def _refuse_self_fit(self, config: DLGAConfig) -> None:
        for spelling in config.library or ():
            token = self.names.token(spelling)
            for target in self.targets:
                if token in target:
                    others = [self.names.spell(left) for left in target if left != token]
                    remedy = "".join(
                        f", or fit {other} alone (lhs={other!r}, without lhs_auto_select)"
                        for other in others
                    )
                    raise ValueError(
                        f"The token {spelling!r} is the left-hand side {self.names.spell(token)}, "
                        f"which would fit itself. Remove it from the library{remedy}."
                    )

    def _refuse_missing_derivatives(self, config: DLGAConfig) -> None:
        higher = [self.names.spell(token) for token in self.sampled if token.order > 1]
        if config.surrogate_activation == "relu" and higher:
            raise ValueError(
                f"surrogate_activation='relu' has no second derivative, so it cannot supply "
                f"{', '.join(higher)}. Use 'sin' or 'tanh', or keep the library and the "
                "left-hand side to first derivatives."
            )


def _time_axis(dataset: PDEDataset) -> int:
    if dataset.time_axis is None:
        raise ValueError(
            f"Cannot tell which of the axes {list(dataset.axes)} is time. Name it 't', or give the "
            f"dataset a left-hand side, such as lhs='{dataset.fields[0]}_{dataset.axes[-1]}'."
        )
    return dataset.axes.index(dataset.time_axis)


def _default_tokens(names: Names, time_axis: int) -> Iterator[Token]:
    for field in map(names.field, range(len(names.fields))):
        yield field
        for axis in range(len(names.axes)):
            if axis != time_axis:
                yield from (field.derivative(axis, order) for order in (1, 2, 3))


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
