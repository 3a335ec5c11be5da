import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import kd_engine as kd
from kd_engine.genetic.operators import Operators
from kd_engine.genetic.population import breed
from kd_engine.terms.choice import choose_library
from kd_engine.terms.library import genome_of
from kd_engine.terms.regression import Fit

RATES = ["mutation_rate", "crossover_rate", "add_rate", "delete_rate", "partial_prob", "genes_prob"]


def operators(dataset, seed=0, **settings):
    config = kd.DLGAConfig(**dict.fromkeys(RATES, 0) | settings)
    return Operators(choose_library(dataset, config), config, np.random.default_rng(seed))


@given(
    seed=st.integers(0, 999),
    size=st.integers(2, 30),
    limits=st.tuples(st.integers(1, 4), st.integers(1, 4)),
    rates=st.fixed_dictionaries(dict.fromkeys(RATES, st.floats(0, 1))),
)
def test_breeding_keeps_genomes_valid_and_the_elite(burgers, seed, size, limits, rates):
    settings = {"pop_size": size, "max_modules": limits[0], "max_module_length": limits[1]}
    ops = operators(burgers, seed, **settings, **rates)
    scored = [Fit(None, genome_of(draft), 1, 1) for draft in ops.random_drafts(12)]
    genomes = breed(scored, ((3,),), ops)
    assert len(genomes) == size
    assert ((3,),) in genomes
    for genome in genomes:
        assert 1 <= len(genome) <= limits[0]
        assert list(genome) == sorted({tuple(sorted(term)) for term in genome})
        assert all(len(term) <= limits[1] and set(term) <= {0, 1, 2, 3} for term in genome)


def test_the_better_half_survives_ties_included(burgers):
    scored = [Fit(None, ((0, i),), nmse, 2) for i, nmse in enumerate([9, 1, 5, 1])]
    assert breed(scored, None, operators(burgers, pop_size=4))[:2] == [((0, 1),), ((0, 3),)]


def mutated(ops, count=1):
    ops.mutate(drafts := [[(0, 0), (2, 2)] for _ in range(count)])
    return drafts


def test_each_operator_does_its_own_job(burgers):
    assert mutated(operators(burgers)) == [[(0, 0), (2, 2)]]
    assert len(mutated(operators(burgers, add_rate=1))[0]) == 3
    assert len(mutated(operators(burgers, delete_rate=1))[0]) == 1
    shifted = set(map(genome_of, mutated(operators(burgers, mutation_rate=1), 50)))
    assert shifted == {((0, 1), (2, 2)), ((0, 0), (1, 2)), ((0, 0), (2, 3))}
    operators(burgers, crossover_rate=1).cross(drafts := [[(0,)], [(1,)], [(2,)]])
    assert drafts == [[(1,)], [(0,)], [(2,)]]
    (grown,) = operators(burgers, partial_prob=1, genes_prob=1, constant_term=False).random_drafts(
        1
    )
    assert list(map(len, grown)) == [5] * 5


def test_rates_are_the_chances_that_the_settings_state(burgers):
    def shares(items):
        return np.bincount(list(map(len, items))) / len(items)

    ops = operators(burgers, partial_prob=0.5, genes_prob=0.2, max_modules=3, max_module_length=3)
    assert shares(ops.random_terms(9999)) == pytest.approx([0.2, 0.4, 0.2, 0.2], abs=0.02)
    assert shares(ops.random_drafts(9999)) == pytest.approx([0, 0.8, 0.16, 0.04], abs=0.02)
    changed = mutated(operators(burgers, add_rate=0.4, delete_rate=0.5), 9999)
    assert shares(changed) == pytest.approx([0, 0.3, 0.5, 0.2], abs=0.02)
