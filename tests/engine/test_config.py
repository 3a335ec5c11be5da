import numpy as np
import pytest

import kd_engine as kd


def test_defaults_are_the_published_ones():
    config = kd.DLGAConfig()
    assert (config.pop_size, config.epsilon, config.solver) == (400, 0.001, "svd_null_space")
    assert (config.surrogate_hidden_sizes, config.surrogate_max_epochs) == ([50] * 5, 50_000)
    assert config.library is config.target_lhs_order is None


@pytest.mark.parametrize(
    "bad",
    [
        {"pop_size": 1},
        {"pop_size": 2.5},
        {"epsilon": float("nan")},
        {"mutation_rate": 1.1},
        {"solver": "lasso"},
        {"library": []},
        {"library": "u, u_x"},
        {"surrogate_hidden_sizes": [0]},
        {"target_lhs_order": 3},
        {"seed": -1},
    ],
)
def test_a_bad_value_is_refused_by_name(bad):
    with pytest.raises(ValueError, match=f"^{next(iter(bad))}=.*should"):
        kd.DLGAConfig(**bad)


@pytest.mark.parametrize("make", [kd.DLGAConfig, kd.DLGAConfig.classic, kd.Model])
def test_an_unknown_keyword_gets_the_nearest_name(make):
    with pytest.raises(ValueError, match="Did you mean 'pop_size'"):
        make(popsize=3)


def test_numpy_values_become_plain_ones():
    config = kd.DLGAConfig(seed=np.int64(3), surrogate_hidden_sizes=np.array([4, 4]))
    assert type(config.seed) is int
    assert config.surrogate_hidden_sizes == [4, 4]


def test_model_parameters():
    model = kd.Model(config=kd.DLGAConfig.classic(), pop_size=10)
    assert model.set_params(seed=2, generations=3) is model
    assert model.config == kd.DLGAConfig.classic(pop_size=10, seed=2)
    assert kd.Model(**model.get_params()).get_params() == model.get_params()
    assert not hasattr(model, "result_")
    with pytest.raises(ValueError, match="algorithm='dlga'"):
        kd.Model("sga")
