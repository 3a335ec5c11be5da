"""Ways to spoil a clean gridded dataset. Each takes the dataset and a seed."""

import numpy as np
from scipy.ndimage import gaussian_filter

import kd_engine as kd


def with_error(make):
    """Add `make(u, rng)`, which is in standard deviations of `u`."""

    def spoil(dataset: kd.PDEDataset, seed: int) -> kd.PDEDataset:
        u = dataset.points()[1].reshape([len(axis) for axis in dataset.grid])
        u = u + u.std() * make(u, np.random.default_rng(seed))
        axes = dict(zip(dataset.axes, dataset.grid, strict=True))
        return kd.PDEDataset.from_arrays(axes, {"u": u}, dataset.lhs, dataset.name)

    return spoil


def outliers(u, rng):
    wild = rng.choice([-1, 1], u.shape) * 10 ** rng.uniform(0.5, 2, u.shape)
    return 0.1 * rng.normal(size=u.shape) + wild * (rng.random(u.shape) < 0.01)


def growing(u, rng):
    return 0.1 * rng.normal(size=u.shape) * u / np.sqrt(np.mean(u**2))


def blurred(*widths):
    def make(u, rng):
        noise = gaussian_filter(rng.normal(size=u.shape), widths)
        return 0.1 * noise / noise.std()

    return make


def sensor_offsets(u, rng):
    return 0.1 * (rng.normal(size=(len(u), 1)) + rng.normal(size=u.shape)) / np.sqrt(2)


TABLE = {
    "clean": lambda dataset, seed: dataset,
    "10%": lambda dataset, seed: dataset.with_noise(0.1, seed),
    "50%": lambda dataset, seed: dataset.with_noise(0.5, seed),
    "1000@1%": lambda dataset, seed: dataset.with_noise(0.01, seed).subsample(1000, seed),
    "10000@50%": lambda dataset, seed: dataset.with_noise(0.5, seed).subsample(10_000, seed),
    "10000@100%": lambda dataset, seed: dataset.with_noise(1, seed).subsample(10_000, seed),
}
HARSH = {
    "outliers": with_error(outliers),
    "growing": with_error(growing),
    "blurred": with_error(blurred(2, 2)),
    "filtered": with_error(blurred(0, 4)),
    "offsets": with_error(sensor_offsets),
}
