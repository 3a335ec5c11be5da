from random import Random

from hypothesis import given
from hypothesis import strategies as st

import kd_engine as kd
from kd_engine.genetic.operators import Operators
from kd_engine.genetic.population import breed
from kd_engine.terms.library import Library
from kd_engine.terms.regression import Fit

RATES = ["mutation_rate", "crossover_rate", "add_rate", "delete_rate", "partial_prob", "genes_prob"]


def operators(dataset, seed=0, **settings):
    config = kd.DLGAConfig(**dict.fromkeys(RATES, 0) | settings)
    return Operators(Library.of(dataset, config), config, Random(seed))


@given(
    seed=st.integers(0, 999),
    size=st.integers(2, 30),
    limits=st.tuples(st.integers(1, 4), st.integers(1, 4)),
    rates=st.fixed_dictionaries(dict.fromkeys(RATES, st.floats(0, 1))),
)
def test_breeding_keeps_genomes_valid_and_the_elite(burgers, seed, size, limits, rates):
    settings = {"pop_size": size, "max_modules": limits[0], "max_module_length": limits[1]}
    ops = operators(burgers, seed, **settings, **rates)
    scored = [Fit(None, ops.random_genome(), 1) for _ in range(12)]
    genomes = breed(scored, ((3,),), ops)
    assert len(genomes) == size
    assert ((3,),) in genomes
    for genome in genomes:
        assert 1 <= len(genome) <= limits[0]
        assert list(genome) == sorted({tuple(sorted(term)) for term in genome})
        assert all(len(term) <= limits[1] and set(term) <= {0, 1, 2, 3} for term in genome)


def test_the_better_half_survives_ties_included(burgers):
    scored = [Fit(None, ((0, i),), nmse) for i, nmse in enumerate([9, 1, 5, 1])]
    assert breed(scored, None, operators(burgers, pop_size=4))[:2] == [((0, 1),), ((0, 3),)]


def test_each_operator_does_its_own_job(burgers):
    genome = ((0, 0), (2, 2))
    assert operators(burgers).mutate(genome) == genome
    assert len(operators(burgers, add_rate=1).mutate(genome)) == 3
    assert len(operators(burgers, delete_rate=1).mutate(genome)) == 1
    shifted = {operators(burgers, seed, mutation_rate=1).mutate(genome) for seed in range(50)}
    assert shifted == {((0, 1), (2, 2)), ((0, 0), (1, 2)), ((0, 0), (2, 3))}
    assert operators(burgers, crossover_rate=1).cross(((0,),), ((1,),)) == (((1,),), ((0,),))
    grown = operators(burgers, partial_prob=1, genes_prob=1, constant_term=False).random_genome()
    assert {len(term) for term in grown} == {5}
    assert len(grown) > 2
