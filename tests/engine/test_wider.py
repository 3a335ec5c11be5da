"""Varying coefficients, function tokens, more axes, systems and several experiments."""

import numpy as np
import pytest
import sympy
from hypothesis import example, given
from hypothesis import strategies as st

import kd_engine as kd
from kd_engine.data.examples import simulate, simulate_system
from kd_engine.evidence.closed_forms import FittedSeries
from kd_engine.notation.reading import read_equation
from kd_engine.notation.tokens import Names
from kd_engine.terms.choice import choose_library

QUICK = {"surrogate_max_epochs": 1200, "pop_size": 40, "generations": 12, "verbose": False}
NAMES = Names(("x", "t"), ("u", "v"))


def fit(dataset, **settings):
    return kd.Model(**QUICK | settings).fit(dataset)


def ripples(x):
    return np.sin(x) + 0.6 * np.cos(2 * x + 1)


def periodic(terms, initial=ripples, duration=3, shape=(96, 61)):
    return simulate("", "u_t", terms, initial, (0, 2 * np.pi), duration, shape, 40)


@pytest.fixture(scope="module")
def uneven():
    return fit(kd.load_varying_speed().with_noise(0.05)).algorithm_


def test_constant_mode_on_varying_data_points_to_auto(uneven):
    result = uneven.result()
    assert result.verdict == "poor_fit"
    assert "mode='auto'" in result.reason


@pytest.mark.parametrize("mode", ["adaptive", "auto"])
def test_a_varying_speed_gets_a_curve_a_band_and_a_formula(uneven, mode):
    search = uneven.restart(mode=mode)
    *_, last = search.generations(12)
    result, x = search.result(), np.linspace(0.2, 6, 50)
    assert result.equation.pattern == last.equation.pattern == "u_t = c(x)*u_x + u_xx"
    assert result.verdict == "supported"
    speed, truth = result.equation.terms["u_x"], -1 - 0.5 * np.sin(x)
    assert (speed.axis, speed(x)) == ("x", pytest.approx(truth, rel=0.02))
    assert sympy.lambdify("x", speed.expression)(x) == pytest.approx(speed(x))
    assert speed.expression.has(sympy.sin)
    low, high = speed.band(x)
    assert np.mean((low < truth) & (truth < high)) > 0.8
    assert np.median(high - low) < 0.05
    assert result.equation.terms["u_xx"] == pytest.approx(0.05, rel=0.03)


def test_a_typed_curve_is_judged_in_any_mode(uneven):
    speed = uneven.judge("u_t = c(x) u_x + u_xx").equation.terms["u_x"]
    assert speed([1.0, 4.0]) == pytest.approx(-1 - 0.5 * np.sin([1, 4]), rel=0.02)
    assert uneven.judge("u_t = u_x + sin(x)*u_x + u_xx").equation.terms == pytest.approx(
        {"u_x": -1, "sin(x)*u_x": -0.5, "u_xx": 0.05}, rel=0.03
    )


@pytest.mark.parametrize(("mode", "noise"), [("auto", 0), ("auto", 0.5), ("adaptive", 0.1)])
def test_no_variation_is_invented(burgers, mode, noise):
    result = fit(burgers.with_noise(noise), mode=mode).result_
    assert result.equation.pattern == burgers.reference.pattern


@pytest.mark.parametrize(
    ("domain", "curve", "family"),
    [
        ((1, 2), lambda x: -1 / x, "power"),
        ((0, 1e-3), lambda x: 2 * np.exp(1500 * x), "exponential"),
        ((1.7e9, 1.7e9 + 8), lambda x: 1 + 0.3 * np.cos(x - 1.7e9), "cosine"),
        ((0, 8), lambda x: np.sin(x + 1), "sinusoid"),
        ((-3, 5), lambda x: 1 + x - 0.2 * x**2, "polynomial"),
        ((-1, 1), lambda x: 2 + np.tanh(3 * x), None),
    ],
)
def test_closed_forms_in_any_units(domain, curve, family):
    x = np.linspace(*domain, 300)
    series = np.polynomial.Legendre.fit(x, curve(x), 9).coef
    form = FittedSeries(domain, series, 1e-6 * np.eye(10)).closed_form()
    assert (form and form.family) == family
    if form:
        found = kd.Curve("x", domain, form=form)
        assert found(x) == pytest.approx(curve(x), abs=2e-3)
        assert float(found.expression.subs("x", x[9]).doit()) == pytest.approx(curve(x[9]), 2e-3)


def test_function_tokens_are_in_the_users_units():
    terms = {"u_xx": 0.1, "exp(-u/100)": 40, "cos(x)*u_x": 0.5}
    dataset = periodic(terms, lambda x: 150 + 80 * ripples(x)).with_noise(0.02)
    result = fit(dataset, library=["u", "u_x", "u_xx", "exp(-u/100)", "cos(x)", "x"]).result_
    assert result.equation.terms == pytest.approx(terms, rel=0.03)
    assert result.verdict == "supported"


def test_sine_gordon_names_the_token_that_it_lacks():
    search = fit(kd.load_sine_gordon().with_noise(0.02)).algorithm_
    assert search.result().verdict != "supported"
    assert "sin(" in search.result().reason
    search = search.restart(**kd.EXAMPLES["sine-Gordon"].settings)
    list(search.generations(5))
    assert search.result().equation.terms == pytest.approx({"u_xx": 1, "sin(u)": -1}, rel=0.01)


@pytest.mark.parametrize("name", ["plume in 3-D", "predator and prey", "vorticity"])
def test_examples_with_more_axes_and_fields(name):
    dataset = kd.EXAMPLES[name].load().with_noise(0.05)
    result = fit(dataset, generations=4, surrogate_max_epochs=6000).result_
    assert list(result.equations) == [truth.lhs for truth in dataset.references]
    for truth in dataset.references:
        assert result.equations[truth.lhs].terms == pytest.approx(truth.terms, rel=0.05)


@pytest.fixture(scope="module")
def coupled():
    def waves(x):
        return [ripples(x), 0.8 * np.cos(x) + 0.6 * np.sin(3 * x), np.sin(2 * x + 2)]

    equations = {
        "u_t": {"u_xx": 0.1, "v": 1, "u*v*w*u_x*v_x": -0.4},
        "v_t": {"v_xx": 0.03, "u": -1},
        "w_t": {"w_x": -0.7, "w_xx": 0.02},
    }
    dataset = simulate_system("", equations, waves, {"x": (0, 2 * np.pi, 96), "t": (0, 3, 61)}, 20)
    search = kd.DLGA(dataset, kd.DLGAConfig(surrogate_max_epochs=1200, max_module_length=12))
    list(search.generations(40))
    return search


def test_the_search_finds_one_term_among_millions(coupled):
    library = choose_library(coupled.dataset, coupled.config)
    assert library.term(library.names.product("u*v*w*u_x*v_x")) not in library.simplest
    found = coupled.record.generations[-1].equation
    assert found.terms == pytest.approx(coupled.dataset.reference.terms, rel=0.05)


def test_a_ban_can_be_for_one_equation_of_a_system(coupled):
    search = coupled.restart(banned_terms=["v_t: v"], required_terms=["v_t: u_x"])
    *_, last = search.generations(3)
    assert ["v" in equation.terms for equation in last.equations] == [True, False, False]
    assert ["u_x" in equation.terms for equation in last.equations] == [False, True, False]


def test_too_few_modules_are_named_as_the_cause():
    dataset = periodic({"u_xx": 0.1, "u_x": -1, "u": 0.3}).with_noise(0.02)
    assert "raise max_modules from 2" in fit(dataset, max_modules=2).result_.reason


def test_experiments_on_different_grids_settle_what_none_can_alone():
    """One decaying wave obeys many equations. Three of different lengths obey one."""

    def wave(k, size, x, t):
        u = size * np.sin(k * (x[:, None] - 0.5 * t)) * np.exp(-0.1 * k**2 * t)
        return kd.PDEDataset.from_arrays({"x": x, "t": t + 100 * k}, {"u": u}, "u_t")

    experiments = [
        wave(1, 1e3, np.linspace(0, 9, 50), np.linspace(0, 6, 30)).with_noise(0.03),
        wave(3, 1, np.linspace(20, 23, 35), np.linspace(0, 2, 44)).with_noise(0.1),
        wave(5, 0.01, np.linspace(-1, 1, 60), np.linspace(0, 0.5, 60)).subsample(900),
    ]
    assert fit(experiments[1]).result_.verdict == "ambiguous"
    result = fit(experiments).result_
    assert result.equation.terms == pytest.approx({"u_x": -0.5, "u_xx": 0.1}, rel=0.01)
    assert result.verdict == "supported"
    coords, values = experiments[2].points()
    assert result.surrogate.evaluate(coords, ["u"], 2)[0] == pytest.approx(values[:, 0], abs=1e-4)


def test_experiments_of_different_systems_are_not_supported():
    experiments = [periodic({"u*u_x": -1, "u_xx": nu}).with_noise(0.05) for nu in (0.1, 0.15)]
    result = fit(experiments).result_
    assert result.verdict == "poor_fit"
    assert "experiments" in result.reason


WORDS = [
    "u",
    "v_x",
    "x",
    "t",
    "pi",
    "2",
    "0.5",
    "9",
    "1e9",
    "sin(",
    "exp(",
    "sqrt(",
    "log(",
    "abs(",
]


@given(st.lists(st.sampled_from([*WORDS, *"()()+-*/^ .,'_", "c(", "import"]), max_size=12))
def test_any_text_is_a_token_that_reads_back_or_is_refused(words):
    try:
        factor = NAMES.factor("".join(words))
    except ValueError:
        return
    assert NAMES.factor(NAMES.spell(factor)) == factor


FORMULAS = st.recursive(
    st.sampled_from(["u", "v_x", "x", "2", "0.5", "pi"]),
    lambda inner: (
        st.builds("({}{}{})".format, inner, st.sampled_from("+-*/^"), inner)
        | st.builds("{}({})".format, st.sampled_from(["sin", "exp", "sqrt", "abs", "-"]), inner)
    ),
    max_leaves=6,
)


@given(FORMULAS)
@example("u/(1+u)")
@example("(u-0.5)/(cosh(2)*2^x)")
def test_an_equation_with_any_formula_reads_back_from_its_pattern(text):
    try:
        factor = NAMES.factor(text)
    except ValueError:
        return
    equation = kd.Equation.from_terms(NAMES, "u_t", {f"{NAMES.spell(factor)}*v": -2.5e-7})
    assert set(equation.right[0][0]) == {factor, NAMES.token("v")}
    assert read_equation(NAMES, equation.pattern, [factor])[1] == [equation.right[0][0]]


def test_a_token_is_never_run(tmp_path):
    for text in [f"open({str(tmp_path / 'ran')!r}, 'w')", "u.__class__(u)", "9^9^9^9*u", "u[0]+1"]:
        with pytest.raises(ValueError, match="Cannot read the token"):
            NAMES.factor(text)
    assert not list(tmp_path.iterdir())


def test_formulas_are_written_and_evaluated_alike():
    equation = kd.Equation.from_terms(NAMES, "u_t", {"u_x * 1/x": 2, "exp(- v)": -1})
    assert equation.text() == "u_t = -exp(-v) + 2 1/x*u_x"
    assert equation.latex() == r"u_{t} = -e^{- v} + 2\,\frac{1}{x}\,u_{x}"
    x, t = sympy.symbols("x t")
    u, v = (sympy.Function(name)(x, t) for name in "uv")
    assert equation.sympy().rhs == 2.0 * u.diff(x) / x - 1.0 * sympy.exp(-v)
    values = {NAMES.token("u_x"): np.array([3.0]), NAMES.token("v"): np.array([0.0])}
    assert equation.evaluate(values, [4.0, 0.0]) == pytest.approx([0.5])


def test_a_damped_string_declared_as_first_order_is_told_its_order(heat):
    x, t, _ = heat
    modes = [np.sin(k * x[:, None] + k) * np.cos(np.sqrt(4 * k**2 - 0.25) * t) for k in (1, 2, 4)]
    string = kd.PDEDataset.from_arrays({"x": x, "t": t}, {"u": sum(modes) * np.exp(-t / 2)}, "u_t")
    assert "order in time" in fit(string.with_noise(0.02)).result_.reason


def test_near_misses_are_pointed_to_what_was_meant(tmp_path):
    (tmp_path / "run.kd").write_bytes(b"PK")
    for action, message in [
        (lambda: Names(("x", "time"), ("T",)).token("T_t "), "'T_t'.*Did you mean 'T_time'"),
        (lambda: kd.load(tmp_path / "run.kd"), "DLGA.load"),
    ]:
        with pytest.raises(ValueError, match=message):
            action()
