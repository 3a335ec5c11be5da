"""Noisy data, the verdict, and what users already know."""

import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.integrate import solve_ivp
from scipy.ndimage import gaussian_filter

import kd_engine as kd
from kd_engine.notation.reading import read_equation
from kd_engine.notation.tokens import Names

X, T = np.linspace(0, 2 * np.pi, 96, endpoint=False), np.linspace(0, 3, 81)
x, t = X[:, None], T[None, :]


def discover(dataset, **settings):
    quick = {"surrogate_max_epochs": 1200, "pop_size": 40, "verbose": False}
    return kd.Model(generations=10, **quick | settings).fit(dataset)


def gridded(u, **options):
    return kd.PDEDataset.from_arrays({"x": X, "t": T}, {"u": u}, "u_t", **options)


def solved(rate):
    """`u_t = rate(u, d, t)`, where `d(n)` is the nth derivative along x."""

    def right(time, u):
        return rate(u, lambda n: np.fft.irfft((1j * np.arange(49)) ** n * np.fft.rfft(u)), time)

    start = np.sin(X) + 0.5 * np.cos(2 * X + 1) + 0.3 * np.sin(3 * X)
    return solve_ivp(right, T[[0, -1]], start, t_eval=T, rtol=1e-8, atol=1e-10).y


@pytest.fixture(scope="module")
def viscous():
    return solved(lambda u, d, _: -u * d(1) + 0.1 * d(2))


@pytest.fixture(scope="module")
def noisy_run(burgers):
    return discover(burgers.with_noise(0.5)).algorithm_


@pytest.fixture
def search(noisy_run):
    search = noisy_run.restart()
    list(search.generations(5))
    return search


def assert_covers(result, truth):
    assert result.intervals.keys() == truth.keys()
    for term, (low, high) in result.intervals.items():
        assert low < truth[term] < high
        assert high - low < 0.15 * abs(truth[term])


def test_evidence_at_half_noise(noisy_run, burgers):
    result = noisy_run.result()
    assert result.verdict == "supported"
    assert_covers(result, burgers.reference.terms)
    assert result.noise == pytest.approx(0.5, rel=0.05)
    assert sum(term.share for term in result.terms) == pytest.approx(1)
    assert all(term.drop_cost > 1000 for term in result.terms)
    assert len(result.rivals) == 6
    assert all(rival.score_worse > 0 for rival in result.rivals)
    assert [row.equation for row in result.front if row.recommended] == [result.equation]
    assert [row.equation for row in result.front if row.fittest] == [result.fittest]
    assert "95% interval" in result._repr_html_()


def test_refinement_runs_inside_steps_and_can_be_dropped(search, noisy_run):
    snapshots = []
    while snapshot := next(search.steps(0), None):
        snapshots.append(snapshot)
    assert {snapshot.phase for snapshot in snapshots} == {"refinement"}
    assert len(snapshots) > 1
    assert snapshots[-1].equation == search.result().equation == noisy_run.result().equation


def test_ban_then_require_then_neither(search):
    answer = search.result().equation
    search.update(banned_terms=["u_xx"])
    assert "u_xx" not in search.result().equation.terms
    assert search.result().verdict == "poor_fit"
    assert "term u_xx," in search.result().reason
    search.update(banned_terms=[], required_terms=["u_x*u_x"])
    (generation,) = search.generations(1)
    assert "u_x*u_x" in generation.fittest.terms
    assert search.result().equation.terms.keys() == {"u*u_x", "u_xx", "u_x*u_x"}
    search.update(required_terms=[])
    assert search.result().equation == answer


def test_typed_equations_and_rows_of_the_front(search):
    own = search.result()
    assert search.judge("u_t = -u u_x + 0.3*u_xx").equation == own.equation
    worse = search.judge("u_t = u*u_x + u_xxxx")
    assert worse.verdict == "poor_fit"
    assert worse.rivals[0].equation.same_terms(own.equation)
    assert search.judge("u_t = u*u_x + u_xx + u^2").verdict == "ambiguous"
    assert search.result().findings == own.findings
    search.update(answer=own.front[0].equation)
    assert search.result().equation.same_terms(own.front[0].equation)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"required_terms": ["u_xxxx"]}, "not in the library"),
        ({"required_terms": ["u*u_x"], "banned_terms": ["u_x*u"]}, "both required and banned"),
        ({"answer": "u_x = u"}, "must be u_t or u_tt"),
        ({"answer": "u_t = u_t"}, "fit itself"),
        ({"answer": "u_t = u_xxxxxx"}, "cannot supply"),
        ({"answer": "u_t = __import__('os')"}, "Cannot read"),
        ({"answer": "u + u_x"}, "Write it as"),
    ],
)
def test_bad_prior_knowledge_is_refused(burgers, change, message):
    with pytest.raises(ValueError, match=message):
        kd.DLGA(burgers).update(**change)


@given(
    st.dictionaries(
        st.sampled_from(["1", "u", "u*u*u", "u*u_x", "u_x*u_x", "u_x_t"]),
        st.floats(allow_nan=False, allow_infinity=False),
        min_size=1,
    )
)
def test_an_equations_text_reads_back(terms):
    names = Names(("x", "t"), ("u",))
    left, products = read_equation(names, str(kd.Equation.from_terms(names, "u_t", terms)))
    assert names.spell(left) == "u_t"
    assert sorted(names.spell(*product) for product in products) == sorted(terms)


@pytest.mark.parametrize("share", [0.01, 0.06])
def test_outliers_are_left_out(viscous, share):
    rng = np.random.default_rng(0)
    wild = rng.random(viscous.shape) < share
    u = viscous + 0.05 * rng.normal(size=wild.shape) + wild * 10 ** rng.uniform(1, 6, wild.shape)
    result = discover(gridded(u)).result_
    assert result.outliers == wild.sum()
    assert_covers(result, {"u*u_x": -1, "u_xx": 0.1})


def noisy(u, level):
    return u + level * np.random.default_rng(0).normal(size=u.shape)


def replaced(u, where, value):
    return np.where(where, value, u)


@pytest.mark.parametrize(
    ("spoil", "named"),
    [
        (lambda u: noisy(u, 0.2).clip(max=0.7), "missing=0.7,"),
        (lambda u: u.clip(max=0.7), "missing=0.7,"),
        (
            lambda u: replaced(noisy(u, 0.05) + 9, noisy(0 * u, 1).T.reshape(u.shape) > 0.6, 0),
            "=0,",
        ),
        (lambda u: noisy(replaced(u, x == X[20], -1), 0.01), f"at x = {X[20]:.6g}, .* dead sensor"),
    ],
)
def test_a_faulty_sensor_is_named_and_never_supported(viscous, spoil, named):
    result = discover(gridded(spoil(viscous)), drop_outliers=False).result_
    assert result.verdict != "supported"
    assert re.search(named, result.reason)


def test_counts_and_coarse_levels_are_no_faulty_sensor():
    puff = sum(
        np.exp(-((x - centre - 0.5 * t) ** 2) / (width + 0.2 * t)) / np.sqrt(width + 0.2 * t)
        for centre, width in ((1.5, 0.1), (3, 0.3))
    )
    for u in (np.random.default_rng(0).poisson(30 * puff), noisy(60 * puff, 1).round()):
        result = discover(gridded(u)).result_
        assert (u == 0).mean() > 0.1
        assert (list(result.equation.terms), result.verdict) == (["u_x", "u_xx"], "supported")


def test_the_advice_on_a_missing_damping_term_works():
    modes = [np.sin(k * x + k) * np.cos(np.sqrt(4 * k**2 - 0.09) * t) / k for k in (1, 2, 3)]
    dataset = kd.PDEDataset.from_arrays({"x": X, "t": T}, {"u": sum(modes) * np.exp(-0.3 * t)})
    search = discover(dataset.with_noise(0.02)).algorithm_
    assert re.search("term u_t, .* target_lhs_order=2", search.result().reason)
    search = search.restart(library=[*search.library, "u_t"], target_lhs_order=2)
    list(search.generations(5))
    assert_covers(search.result(), {"u_t": -0.6, "u_xx": 4})


CORRELATED = {
    "blurred": lambda white: gaussian_filter(white, 2),
    "filtered": lambda white: gaussian_filter(white, (0, 4)),
    "offsets": lambda white: white + white[:, :1],
    "flicker": lambda white: white + white[:1],
}


@pytest.mark.parametrize("kind", CORRELATED)
def test_correlated_noise_is_neither_learned_nor_taken_for_a_misfit(viscous, kind):
    noise = CORRELATED[kind](np.random.default_rng(0).normal(size=viscous.shape))
    dataset = gridded(viscous + 0.04 * viscous.std() * noise / noise.std())
    result = discover(dataset, surrogate_max_epochs=50_000).result_
    assert result.record.losses[-1].update <= 1200
    assert result.verdict == "supported"
    assert "correlated noise" in result.reason
    assert_covers(result, {"u*u_x": -1, "u_xx": 0.1})


def test_a_drift_shows_once_it_is_well_past_what_the_verdict_allows_for(viscous):
    steady = discover(gridded(viscous).with_noise(0.2)).result_
    assert steady.verdict == "supported"
    unseen = (
        int(re.search(r"of u_xx could differ by (\d+)% at the ends of [xt]", steady.reason)[1])
        / 100
    )
    assert 2 * unseen < 1
    u = solved(lambda u, d, t: -u * d(1) + 0.1 * (1 + 2 * unseen * (t / 1.5 - 1)) * d(2))
    assert discover(gridded(u).with_noise(0.2)).result_.verdict != "supported"


def test_error_bars_discount_bad_sensors(viscous):
    rng = np.random.default_rng(0)
    errors = np.where(rng.random(viscous.shape) < 0.5, 2, 0.02)
    u = viscous + errors * rng.normal(size=errors.shape)
    result = discover(gridded(u, errors={"u": errors})).result_
    assert result.verdict == "supported"
    assert result.equation.terms == pytest.approx({"u*u_x": -1, "u_xx": 0.1}, rel=0.02)
    with pytest.raises(ValueError, match="positive"):
        gridded(u, errors={"u": 0})


NEVER_SUPPORTED = {
    "Noise drowns": lambda rng: rng.normal(size=(96, 81)),
    "No equation|vary": lambda rng: gaussian_filter(rng.normal(size=(96, 81)), 8),
    "one shape": lambda rng: np.cosh(2 * (x - 1.5 - t)) ** -2,
    "one shape.*u_xx": lambda rng: np.sin(2 * x) * np.exp(-0.4 * t),
    "term u_xxxx": lambda rng: solved(lambda u, d, _: -u * d(1) - 0.004 * d(4)),
    "a sine": lambda rng: solved(lambda u, d, _: 0.05 * d(2) + 0.5 * np.sin(3 * u)),
    "lhs='u_tt'": lambda rng: sum(np.sin(k * x + k) * np.cos(k * t) for k in (1, 2, 3)),
    "u_xx seems to vary along t": lambda rng: solved(
        lambda u, d, time: -u * d(1) + 0.1 * (1 + 0.1 * np.sin(3 * time)) * d(2)
    ),
}


@pytest.mark.parametrize("reason", NEVER_SUPPORTED)
def test_never_supported_and_says_why(reason):
    result = discover(gridded(NEVER_SUPPORTED[reason](np.random.default_rng(0)))).result_
    assert result.verdict != "supported"
    assert re.search(reason, result.reason)


def test_an_untrained_surrogate_supports_nothing(burgers):
    result = discover(burgers.subsample(3000), surrogate_max_epochs=1).result_
    assert result.verdict == "poor_fit"
    assert "surrogate_max_epochs" in result.reason


def test_a_library_may_leave_out_every_space_axis():
    points = np.random.default_rng(0).random((3, 300))
    u = np.sin(2 * points.sum(axis=0))
    dataset = kd.PDEDataset.from_scatter(dict(zip("xyt", points, strict=True)), {"u": u})
    settings = {"surrogate_max_epochs": 60, "surrogate_hidden_sizes": [1], "library": ["u"]}
    assert discover(dataset, **settings).result_.verdict == "poor_fit"
