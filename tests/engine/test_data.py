import math

import numpy as np
import pytest
from scipy.interpolate import make_interp_spline

import kd_engine as kd

LOADERS = [getattr(kd, name) for name in kd.__all__ if name.startswith("load_")]


@pytest.mark.parametrize("load", LOADERS)
def test_examples_obey_their_reference_equations(load):
    dataset = load()
    u = dataset.points()[1].reshape([len(axis) for axis in dataset.grid])

    def derivative(token):
        axis = int(np.argmax(token.orders))
        positions = dataset.grid[axis]
        spline = make_interp_spline(positions, u, k=9, axis=axis)
        return spline(positions, token.order)[8:-8, 8:-8]

    left = derivative(dataset.reference.left)
    right = sum(c * math.prod(map(derivative, product)) for product, c in dataset.reference.right)
    assert np.mean((left - right) ** 2) < 1e-5 * left.var()


def test_burgers_is_the_published_problem(burgers):
    x, t = burgers.grid
    assert (len(x), x[0], x[-1], len(t), t[-1]) == (256, -8, 7.9375, 201, 10)
    assert burgers.points()[1].reshape(256, 201)[:, 0] == pytest.approx(-np.sin(np.pi * x / 8))


def test_points_keep_names_units_and_order(heat):
    x, t, u = heat
    source = u.T.copy()
    dataset = kd.PDEDataset.from_arrays({"time": t, "z": x[None, ::-1]}, {"T": source})
    source[:] = 0
    coords, values = dataset.points()
    assert (dataset.axes, dataset.fields, dataset.lhs) == (("time", "z"), ("T",), None)
    assert coords[61].tolist() == [t[1], x[-2]]
    assert values[61, 0] == u[1, 1]


def test_gaps_are_left_out_and_shown(heat):
    x, t, u = heat
    hole = (abs(x[:, None] - 1.5) < 0.5) & (abs(t - 1) < 0.4)
    dataset = kd.PDEDataset.from_arrays({"x": x, "t": t}, {"u": np.ma.array(u, mask=hole)})
    assert (len(dataset), dataset.dropped) == (u.size - hole.sum(), hole.sum())
    picture = dataset.raster().values
    assert np.isnan(picture[160, 100])
    assert picture[0, -1] == u[0, -1]


def test_noise_and_subsampling(burgers):
    clean = burgers.points()[1]
    noise = burgers.with_noise(0.1, seed=1).points()[1] - clean
    assert noise.std() == pytest.approx(0.1 * clean.std(), rel=0.02)
    few = burgers.subsample(1000)
    assert len(np.unique(few.points()[0], axis=0)) == 1000
    assert (few.grid, few.reference) == (None, burgers.reference)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda x, t, u: (x, t, u.T), "Transpose"),
        (lambda x, t, u: (x, t, u + 1j), "real numbers"),
        (lambda x, t, u: (x, t, u.astype(str).astype(object) + "m"), "real numbers"),
        (lambda x, t, u: (x, t, u + np.inf), "infinite"),
        (lambda x, t, u: (x, t, u * 0), "0 everywhere"),
        (lambda x, t, u: (x, t[:2], u[:, :2]), "'t' has 2 distinct"),
        (lambda x, t, u: (x[:4], t[:4], u[:4, :4]), "16 points"),
        (lambda x, t, u: (u, t, u), "one vector"),
    ],
)
def test_bad_data_are_refused(heat, change, message):
    x, t, u = change(*heat)
    with pytest.raises(ValueError, match=message):
        kd.PDEDataset.from_arrays({"x": x, "t": t}, {"u": u})


@pytest.mark.parametrize("lhs", ["u", "u_ttt", "u_x_t", "v_t", ["u_t", "u_tt"]])
def test_a_bad_lhs_is_refused(heat, lhs):
    x, t, u = heat
    with pytest.raises(ValueError, match=r"lhs=|token"):
        kd.PDEDataset.from_arrays({"x": x, "t": t}, {"u": u}, lhs)
