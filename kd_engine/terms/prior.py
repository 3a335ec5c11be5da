"""What the user already knows: terms that the equation must have, and must not."""

from dataclasses import dataclass

from kd_engine.config import DLGAConfig
from kd_engine.terms.library import Genome, Library, Term, genome_of


@dataclass(frozen=True)
class Prior:
    required: Genome
    banned: frozenset[Term]
    max_terms: int

    @classmethod
    def of(cls, library: Library, config: DLGAConfig) -> "Prior":
        required = genome_of(_term(library, text) for text in config.required_terms)
        banned = frozenset(_term(library, text) for text in config.banned_terms)
        for term in banned.intersection(required):
            name = library.names.spell(*library.product(term))
            raise ValueError(f"The term {name!r} is both required and banned. Choose one.")
        if len(required) > library.max_terms:
            raise ValueError(
                f"{len(required)} terms are required, but max_modules is {library.max_terms}. "
                "Require fewer, or raise max_modules."
            )
        if all(term in banned for term in library.terms()):
            raise ValueError("Every possible term is banned. Ban fewer, or widen the library.")
        return cls(required, banned, library.max_terms)

    def conform(self, genome: Genome) -> Genome:
        if not self.required and not self.banned:
            return genome
        free = [term for term in genome if term not in self.banned and term not in self.required]
        return genome_of([*self.required, *free][: self.max_terms])


def _term(library: Library, text: str) -> Term:
    product = library.names.product(text)
    for token in set(product) - set(library.tokens):
        raise ValueError(
            f"The term {text!r} has the token {library.names.spell(token)!r}, which is not in the "
            "library. Add it to the library, in a new run."
        )
    return tuple(sorted(map(library.tokens.index, product)))
