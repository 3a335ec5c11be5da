import numpy as np
import pytest

import kd_engine as kd
from kd_engine.terms.choice import choose_library
from kd_engine.terms.columns import Columns
from kd_engine.terms.regression import Regression
from kd_engine.terms.shapes import lattice_points
from kd_engine.terms.windows import Coverage, Points, Windows

SHAPE = (40, 30)


class Given:
    """A lattice on which each factor has given values."""

    shape, weight, coverage = SHAPE, 1.0, Coverage(lattice_points(SHAPE))

    def __init__(self, factors, values):
        self.factor = dict(zip(factors, values, strict=True)).get

    def __len__(self):
        return 1200


def regression_on(burgers, values, solver):
    library = choose_library(burgers, kd.DLGAConfig())
    columns = Columns(library.factors, [Given(library.factors, values)], weak=False)
    return Regression(library, columns, solver), library.targets[0][0]


@pytest.fixture
def values():
    values = np.random.default_rng(0).normal(size=(5, 1200))
    values[4] = 2 * values[0] * values[1] - 3 * values[2] + 0.5 * values[4] + 1
    return values


@pytest.mark.parametrize("solver", ["ols", "svd_null_space"])
def test_solvers_equal_their_definitions(burgers, values, solver):
    regression, left = regression_on(burgers, values, solver)
    values = values[:, Points(SHAPE, Given.coverage).kept]
    system = np.column_stack([values[0] * values[1], values[2], values[4]])
    expected = np.linalg.lstsq(system[:, :2], values[4])[0]
    if solver == "svd_null_space":
        norms = np.linalg.norm(system, axis=0)
        null = np.linalg.svd(system / norms, full_matrices=False).Vh[-1] / norms
        expected = -null[:2] / null[2]
    (fit,) = regression.fits(left, [((0, 1), (2,))])
    assert regression.coefficients(fit) == pytest.approx(expected)
    nmse = np.mean((system[:, :2] @ expected - values[4]) ** 2) / values[4].var()
    assert fit.fitness(0.01) == pytest.approx(nmse + 0.03)


@pytest.mark.parametrize("solver", ["ols", "svd_null_space"])
def test_a_candidate_that_cannot_be_fitted_ranks_last(burgers, values, solver):
    values[3] = 0
    regression, left = regression_on(burgers, values, solver)
    assert next(regression.fits(left, [((2,), (3,))])).nmse == np.inf


def test_a_small_cache_changes_no_result(burgers, values):
    (small, left), (large, _) = (regression_on(burgers, values, "ols") for _ in range(2))
    small.columns.capacity = 7
    terms = small.library.simplest
    genomes = list(zip(terms, terms[1:] + terms[:1], strict=True))
    assert list(small.fits(left, genomes)) == list(large.fits(left, genomes))


def test_windows_avoid_holes():
    points = lattice_points((100, 100))
    hole = (np.abs(points) < 0.4).all(axis=1)
    windows = Windows((100, 100), Coverage(points[~hole]))
    assert len(windows.kept) > 200
    assert windows.rows(hole.astype(float)).max() < 0.05
    assert windows.rows(np.ones(len(points))) == pytest.approx(1)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"library": ["u", "v_x"]}, "'v_x'.*fields are"),
        ({"library": ["u", "diff_t(u)"]}, r"'diff_t\(u\)'.*fit itself"),
        ({"library": ["u", "u_tt"], "lhs_auto_select": True}, "'u_tt'.*fit itself"),
        ({"target_lhs_order": 2}, "disagrees"),
        ({"surrogate_activation": "relu"}, "relu.*u_xx"),
        ({"library": ["u", "sin(u_t)"]}, "fit itself"),
        ({"library": ["u", "log(u)"]}, "undefined or infinite at 50%"),
        ({"library": ["u", "u^2"]}, "product of other tokens"),
        ({"library": ["u", "c(x)"]}, "mode='adaptive'"),
        ({"library": ["u", "erf(u)"]}, "erf.*sin, cos"),
    ],
)
def test_refusals_come_before_training(burgers, settings, message):
    with pytest.raises(ValueError, match=message):
        kd.DLGA(burgers, kd.DLGAConfig(**settings))


def test_library_follows_the_dataset(burgers):
    assert kd.DLGA(burgers).library == ["u", "u_x", "u_xx", "u_xxx"]
    config = kd.DLGAConfig(library=["u_xx_xx", "u_tt", "u_xxxx"])
    assert kd.DLGA(burgers, config).library == ["u_xxxx", "u_tt"]
