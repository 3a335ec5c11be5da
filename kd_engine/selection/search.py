"""The search for one equation: a population, and the front of the best that it has found."""

from random import Random

from kd_engine.config import DLGAConfig
from kd_engine.genetic.operators import Operators
from kd_engine.genetic.population import breed
from kd_engine.selection.front import Front
from kd_engine.terms.regression import Fit

_POLISHED_EACH_GENERATION = 3


class EquationSearch:
    def __init__(self, front: Front, rng: Random) -> None:
        self.front, self.rng = front, rng
        self.population: list[Fit] = []

    def evolve(self, config: DLGAConfig) -> None:
        """Advance one generation."""
        front = self.front
        elite = front.fittest(config.epsilon)
        operators = Operators(front.regression.library, config, self.rng)
        genomes = breed(self.population, elite.genome if elite else None, operators)
        branches = zip(*(front.offer(left, genomes) for left in front.lefts), strict=True)
        self.population = [min(fits, key=lambda fit: fit.nmse) for fits in branches]
        if config.polish:
            front.polish(_POLISHED_EACH_GENERATION)

    def fittest(self, config: DLGAConfig) -> Fit:
        return _found(self.front.fittest(config.epsilon))

    def answer(self, config: DLGAConfig) -> Fit:
        return (
            self.fittest(config) if config.pick == "fittest" else _found(self.front.recommended())
        )


def _found(fit: Fit | None) -> Fit:
    if fit is None:
        raise ValueError(
            "No candidate equation could be fitted: on the surrogate, the left-hand side or every "
            "term is zero. Check that the field changes in time, and that some term is not banned."
        )
    return fit
