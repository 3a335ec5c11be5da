"""The spectrum of correlated noise, and what is not taken for it."""

from functools import reduce

import numpy as np
import pytest
from scipy.fft import dctn, idctn
from scipy.ndimage import gaussian_filter

from kd_engine.surrogate.spectrum import noise_spectrum

SHAPE = (150, 120)
x, t = np.meshgrid(*(np.linspace(-1, 1, n) for n in SHAPE), indexing="ij")
WHITE = np.random.default_rng(0).normal(size=SHAPE)
BLURRED = gaussian_filter(WHITE, 2) * np.sqrt(16 * np.pi)


def spectrum(residuals, gain=0.01):
    order = np.random.default_rng(1).permutation(x.size)
    factors = noise_spectrum(np.c_[x.ravel(), t.ravel()][order], residuals.ravel()[order], gain)
    return reduce(np.multiply.outer, factors) if factors else None


def test_the_modes_that_the_surrogate_absorbed_are_filled_in():
    modes = dctn(BLURRED)
    modes[:12, :8] = 0
    power = spectrum(idctn(modes))
    assert 1 < power[5, 4] / (16 * np.pi) < 2
    assert power[60, 60] < 0.1


def test_an_offset_on_each_sensor_is_in_the_steady_modes_alone():
    power = spectrum(WHITE + WHITE[:, :1])
    assert 0.7 < power[5, 0] / (SHAPE[1] / 2) < 1.5  # There are only 75 such modes to go by.
    assert power[5, 1:].max() < 1


@pytest.mark.parametrize(
    ("residuals", "gain"),
    [
        pytest.param(WHITE, 0, id="independent"),
        pytest.param(0 * WHITE, 0, id="none"),
        pytest.param(BLURRED, 2, id="still shrinking"),
        pytest.param(BLURRED * np.exp(-10 * x**2), 0, id="in one place"),
        pytest.param(WHITE + np.sin(40 * x - 25 * t), 0, id="a wave"),
    ],
)
def test_other_residuals_have_none(residuals, gain):
    assert spectrum(residuals, gain) is None
