"""From one generation's scored genomes to the next generation's genomes."""

from collections.abc import Sequence

from kd_engine.genetic.operators import Operators
from kd_engine.terms.library import Genome
from kd_engine.terms.regression import Fit


def breed(scored: Sequence[Fit], elite: Genome | None, operators: Operators) -> list[Genome]:
    """Keep the better half, refill at random, cross neighbours, mutate, and restore the elite."""
    size, epsilon = operators.config.pop_size, operators.config.epsilon
    ranked = sorted(scored, key=lambda fit: fit.fitness(epsilon))
    genomes = [fit.genome for fit in ranked[: size // 2]]
    genomes += [operators.random_genome() for _ in range(size - len(genomes))]
    if not scored:
        return genomes
    for i in range(0, size - 1, 2):
        genomes[i : i + 2] = operators.cross(genomes[i], genomes[i + 1])
    genomes = [operators.mutate(genome) for genome in genomes]
    if elite is not None and elite not in genomes:
        genomes[-1] = elite
    return genomes
