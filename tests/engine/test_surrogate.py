import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

import kd_engine as kd
from kd_engine.surrogate.network import Network
from kd_engine.surrogate.optimisers import Adam, Soap
from kd_engine.surrogate.screening import Screening
from kd_engine.surrogate.taylor import derivatives
from kd_engine.surrogate.training import Training


def random(*shape):
    return torch.tensor(np.random.default_rng(len(shape)).uniform(-1, 1, shape))


@given(st.sampled_from(["sin", "tanh"]), st.lists(st.integers(0, 2), min_size=1, max_size=5))
def test_derivatives_equal_autograd(activation, axes):
    network = Network((3, 6, 4, 1), activation, random(3, 7, 6))
    x = random(5, 3).requires_grad_()
    expected = network(x)[:, 0]
    for axis in axes:
        expected = torch.autograd.grad(expected.sum(), x, create_graph=True)[0][:, axis]
    orders = tuple(map(axes.count, range(3)))
    found = derivatives(network, x.detach(), [orders])[orders][:, 0]
    assert torch.allclose(found, expected, atol=1e-10)


@pytest.mark.parametrize("activation", ["sin", "tanh", "relu"])
def test_gradient_equals_autograd(activation):
    weights, x, y = random(3, 7, 6).float(), random(9, 3).float(), random(9, 2).float()
    loss, gradient = Network((3, 6, 4, 2), activation, weights).gradient(x, y, torch.ones_like(y))
    expected = (Network((3, 6, 4, 2), activation, weights.requires_grad_())(x) - y).square().mean()
    assert float(loss) == pytest.approx(expected.item())
    assert torch.allclose(gradient, torch.autograd.grad(expected, weights)[0], atol=1e-6)


def test_adam_equals_torchs():
    ours, theirs = random(2, 3, 3), random(2, 3, 3)
    adam, reference = Adam(ours), torch.optim.Adam([theirs], lr=0.1)
    for _ in range(10):
        ours -= 0.1 * adam.direction(ours.sin())
        theirs.grad = theirs.sin()
        reference.step()
    assert torch.allclose(ours, theirs)


def test_an_update_and_the_derivatives_keep_to_the_networks_device():
    """Torch refuses to mix its data-free device with the CPU, as it does a GPU."""
    network = Network.zeros((2, 6, 6, 1), "sin", "meta")
    x, y = (torch.empty(9, columns, device="meta") for columns in (2, 1))
    soap = Soap(network.weights)
    soap.count = 1  # Past the first eigenbasis, which needs data.
    assert soap.direction(network.gradient(x, y, y)[1]).is_meta
    assert derivatives(network, x, [(2, 1)])[2, 1].is_meta


def train(dataset, **settings):
    config = kd.DLGAConfig(**settings)
    samples = Screening(dataset, 0, enabled=False).samples(config.surrogate_val_ratio)
    training = Training(samples, config, time_axis=1)
    while not training.done:
        training.step()
    return training


@pytest.fixture(scope="module")
def noisy(burgers):
    return burgers.subsample(300).with_noise(0.5)


def test_training_stops_by_itself_and_keeps_the_best_weights(noisy):
    training = train(noisy)
    assert training.update < 3000
    assert training.kept_update == min(training.losses, key=lambda loss: loss.validation).update
    assert training.kept_update < training.update


def test_patience(noisy):
    training = train(noisy, surrogate_patience=50, surrogate_stop_converged=False)
    assert training.update == training.kept_update + 50


def test_budget_layers_and_last_weights(noisy):
    training = train(
        noisy,
        surrogate_max_epochs=430,
        surrogate_stop_converged=False,
        surrogate_restore_best=False,
        surrogate_hidden_sizes=[9, 5],
        surrogate_val_ratio=0,
    )
    assert training.update == training.kept_update == 430
    assert training.surrogate().network.sizes == (2, 9, 5, 1)
    assert torch.equal(training.surrogate().network.weights, training.network.weights)
    assert len(training.trained[0]) == 300
    assert np.isnan(training.losses[-1].validation)
