"""From one generation's scored genomes to the next generation's genomes."""

from collections.abc import Sequence

from kd_engine.genetic.operators import Operators
from kd_engine.terms.library import Genome, genome_of
from kd_engine.terms.regression import Fit


def breed(scored: Sequence[Fit], elite: Genome | None, operators: Operators) -> list[Genome]:
    """Keep the better half, refill at random, cross neighbours, mutate, and restore the elite."""
    size, epsilon = operators.config.pop_size, operators.config.epsilon
    ranked = sorted(scored, key=lambda fit: fit.fitness(epsilon))
    drafts = [list(fit.genome) for fit in ranked[: size // 2]]
    drafts += operators.random_drafts(size - len(drafts))
    if scored:
        operators.cross(drafts)
        operators.mutate(drafts)
    genomes = list(map(genome_of, drafts))
    if elite is not None and elite not in genomes:
        genomes[-1] = elite
    return genomes
