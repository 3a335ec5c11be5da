import signal

import numpy as np
import pytest
from hypothesis import settings

import kd_engine as kd

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def burgers():
    return kd.load_burgers()


@pytest.fixture(scope="session")
def trained(burgers):
    """A run with a briefly trained surrogate. Use `trained.restart(...)`, which leaves it as is."""
    search = kd.DLGA(burgers, kd.DLGAConfig(surrogate_max_epochs=400, pop_size=40))
    list(search.steps(0))
    return search


@pytest.fixture(scope="session")
def heat():
    """Axes and values of three decaying modes: u_t = 0.1 u_xx."""
    x, t = np.linspace(0, 3, 60), np.linspace(0, 2, 40)
    modes = [(1, 1.0, 0.0), (2, 0.8, 1.0), (4, 0.5, 2.0)]
    u = sum(a * np.sin(k * x[:, None] + phase) * np.exp(-0.1 * k**2 * t) for k, a, phase in modes)
    return x, t, u


@pytest.fixture
def interruptible():
    """Python's own Ctrl-C handler, which a test run in the background does not inherit."""
    inherited = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, inherited)
