"""Whole runs, from data to the right equation."""

from dataclasses import replace

import numpy as np
import pytest

import kd_engine as kd
from kd_engine.data.examples import simulate

QUICK = {"surrogate_max_epochs": 1200, "pop_size": 40, "verbose": False}


def discover(dataset, **settings):
    return kd.Model(**QUICK | settings).fit(dataset).result_


def test_burgers_with_the_published_call(burgers, capsys):
    model = kd.Model(algorithm="dlga", generations=40, seed=1, pop_size=40).fit(burgers)
    assert model.result_.equation.terms == pytest.approx({"u*u_x": -1, "u_xx": 0.1}, rel=5e-4)
    assert model.best_score_ == pytest.approx(model.result_.nmse + 0.003, rel=1e-3)
    assert "u_t = " in capsys.readouterr().err


@pytest.mark.parametrize(
    "load",
    [
        kd.load_kdv,
        kd.load_wave,
        kd.load_klein_gordon,
        kd.load_allen_cahn,
        kd.load_fisher_kpp,
        kd.load_convection_diffusion,
        kd.load_kuramoto_sivashinsky,
    ],
)
def test_examples_with_no_lhs_declared(load):
    dataset = load()
    library = ["u", "u_x", "u_xx", "u_xxx", "u_xxxx"]
    equation = discover(replace(dataset, declared=()), library=library).equation
    assert equation.lhs == dataset.lhs
    assert equation.terms == pytest.approx(dataset.reference.terms, rel=0.01)


def test_auto_select_overrules_the_declared_order():
    wave = kd.load_wave()
    coords, values = wave.points()
    axes = dict(zip("xt", coords.T, strict=True))
    dataset = kd.PDEDataset.from_scatter(axes, {"u": values}, lhs="u_t")
    result = discover(dataset, lhs_auto_select=True)
    assert result.equation.lhs == result.fittest.lhs == "u_tt"


def test_a_time_derivative_of_another_order_is_a_token(heat):
    x, t, _ = heat
    modes = [np.sin(k * x[:, None] + k) * np.cos(np.sqrt(k**2 - 0.25) * t + k) for k in (1, 2, 4)]
    dataset = kd.PDEDataset.from_arrays(
        {"x": x, "t": t}, {"u": sum(modes) * np.exp(-t / 2)}, "u_tt"
    )
    terms = discover(dataset, library=["u", "u_t", "u_x", "u_xx"]).equation.terms
    assert terms == pytest.approx({"u_t": -1, "u_xx": 1}, rel=2e-3)


@pytest.mark.parametrize("factor", [1e-20, 1e20])
def test_units_and_names_change_only_the_coefficients(heat, factor):
    x, t, u = heat
    axes = {"time": t / factor, "z": (x[::-1] + 100) * factor}
    equation = discover(kd.PDEDataset.from_arrays(axes, {"conc": u[::-1].T * factor})).equation
    assert equation.lhs == "conc_time"
    assert equation.terms == pytest.approx({"conc_zz": 0.1 * factor**3}, rel=1e-3, abs=0)


def test_a_fast_start_between_the_first_samples_adds_no_term():
    x, t = np.linspace(0, 0.5, 80), np.linspace(0, 200, 25)
    width = 0.002 + 4.4e-4 * t
    kelvin = 293 + 2 * np.exp(-((x[:, None] - 0.2) ** 2) / width) / np.sqrt(width)
    result = discover(kd.PDEDataset.from_arrays({"x": x, "t": t}, {"T": kelvin}))
    assert result.equation.terms == pytest.approx({"T_xx": 1.1e-4}, rel=1e-3)
    assert result.verdict == "supported"


def test_a_constant_source(heat):
    x, t, u = heat
    dataset = kd.PDEDataset.from_arrays({"x": x, "t": t}, {"u": u + 0.3 * t}, "u_t")
    assert discover(dataset).equation.terms == pytest.approx({"1": 0.3, "u_xx": 0.1}, rel=1e-3)


def test_a_system_gives_an_equation_for_each_lhs(heat):
    x, t, _ = heat
    waves = [(np.sin(k * (x[:, None] - t) + k), np.cos(k * (x[:, None] + t))) for k in (1, 2, 3)]
    fields = {"p": sum(a + b for a, b in waves), "v": sum(a - b for a, b in waves)}
    dataset = kd.PDEDataset.from_arrays({"x": x, "t": t}, fields, ["p_t", "v_t"])
    equations = discover(dataset).equations
    assert equations["p_t"].terms == pytest.approx({"v_x": -1}, rel=1e-3)
    assert equations["v_t"].terms == pytest.approx({"p_x": -1}, rel=1e-3)


def test_two_space_axes_from_scattered_points():
    x, y, t = np.random.default_rng(0).uniform(0, 2, (3, 20_000))
    width = 0.2 + 0.4 * t
    u = np.exp(-((x - 0.7 - 0.3 * t) ** 2 + (y - 1) ** 2) / width) / width
    dataset = kd.PDEDataset.from_scatter({"x": x, "y": y, "t": t}, {"u": u}, "u_t")
    terms = discover(dataset).equation.terms
    assert terms == pytest.approx({"u_x": -0.3, "u_xx": 0.1, "u_yy": 0.1}, rel=0.01)


def test_classic_recovers_burgers_with_each_solver():
    # A wider shock than the example's, which plain Adam learns in seconds.
    terms = {"u*u_x": -1, "u_xx": 0.3}
    dataset = simulate("", "u_t", terms, lambda x: -np.sin(x), (-np.pi, np.pi), 2.5, (64, 41))
    config = kd.DLGAConfig.classic(surrogate_max_epochs=8000, pop_size=100)
    search = kd.DLGA(dataset.subsample(600), config)
    for solver in ("svd_null_space", "ols"):
        search = search.restart(solver=solver)
        *_, last = search.generations(40)
        assert search.result().equation == last.fittest
        assert last.fittest.terms == pytest.approx(terms, rel=0.02)
        assert len(search.record.losses) == 8000
