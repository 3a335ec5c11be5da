"""An equation without its coefficients, and what its size must be worth."""

from collections.abc import Iterable
from typing import NamedTuple

from kd_engine.config import DLGAConfig
from kd_engine.notation.reading import read_equation
from kd_engine.notation.tokens import Product, Token
from kd_engine.terms.library import Library


def price(term: Product) -> float:
    """The chi-square that a term must save to earn its place: prior odds against complexity."""
    for_each_order = 4 if len(term) == 1 else 7
    return 6 + 5 * max(1, len(term)) + for_each_order * sum(token.order for token in term)


def is_plain(term: Product) -> bool:
    """A source, growth, drift or diffusion: terms so common that a hint of one is worth telling."""
    return len(term) <= 1 and all(token.order <= 2 for token in term)


class Structure(NamedTuple):
    left: Token
    terms: tuple[Product, ...]

    @classmethod
    def of(cls, left: Token, terms: Iterable[Product]) -> "Structure":
        return cls(left, tuple(sorted(set(terms))))

    def plus(self, *terms: Product) -> "Structure":
        return Structure.of(self.left, self.terms + terms)

    def minus(self, term: Product) -> "Structure":
        return Structure.of(self.left, set(self.terms) - {term})


def typed_structure(library: Library, config: DLGAConfig) -> Structure | None:
    """The equation that the user gave as the answer. Its tokens need not be in the library."""
    if config.answer is None:
        return None
    names = library.names
    left, terms = read_equation(names, config.answer)
    fields = [target[0].base for target in library.targets]
    lefts = [field.derivative(library.time_axis, order) for field in fields for order in (1, 2)]
    if left not in lefts:
        allowed = " or ".join(names.spell(token) for token in lefts)
        raise ValueError(f"The left of {config.answer!r:.80} must be {allowed}.")
    if (left,) in terms:
        raise ValueError(f"{names.spell(left)} on the right would fit itself. Remove it there.")
    highest = max(4, *(max(token.orders) for token in library.sampled))
    for token in (left, *sum(terms, ())):
        if max(token.orders) > highest or (
            config.surrogate_activation == "relu" and token.order > 1
        ):
            raise ValueError(
                f"This run cannot supply {names.spell(token)}. Start a run that has it in its "
                "library, with the activation 'sin' or 'tanh'."
            )
    return Structure.of(left, terms)
