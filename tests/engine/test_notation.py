import pickle

import pytest
import sympy
from hypothesis import given
from hypothesis import strategies as st

import kd_engine as kd
from kd_engine.notation.tokens import Names, Token

XT = Names(("x", "t"), ("u",))


@pytest.mark.parametrize(
    ("spelling", "plain"),
    [
        ("u", "u"),
        (" u_xx ", "u_xx"),
        ("u_xx_xx", "u_xxxx"),
        ("u_t_x", "u_x_t"),
        ("u_xt", "u_x_t"),
        ("diff_t(u_x)", "u_x_t"),
        ("diff1_t(u)", "u_t"),
        ("diff2_t(u)", "u_tt"),
        ("diff2_x(diff_x(u_x))", "u_xxxx"),
    ],
)
def test_spellings_of_one_derivative_are_one_token(spelling, plain):
    assert XT.spell(XT.token(spelling)) == plain


@pytest.mark.parametrize(
    "text", ["", "v", "u_y", "u_", "u__x", "diff0_x(u)", "u_" + "x" * 9, "u*u"]
)
def test_unreadable_tokens_are_named(text):
    with pytest.raises(ValueError, match="Cannot read the token"):
        XT.token(text)


@given(st.integers(0, 1), st.tuples(*[st.integers(0, 2)] * 3))
def test_spelling_round_trips_with_any_names(field, orders):
    names = Names(("θ", "pos_z", "time"), ("cell_density", "T"))
    assert names.token(names.spell(Token(field, orders))) == Token(field, orders)


@given(st.text("uxt_dif12() *", max_size=20))
def test_any_text_is_a_token_or_a_clear_error(text):
    try:
        token = XT.token(text)
    except ValueError as error:
        message = str(error)
    else:
        assert XT.token(XT.spell(token)) == token
        return
    assert "fields are ['u']" in message


@pytest.mark.parametrize("fields", [("u", "u_x"), ("x",), ("a*b",), ("",), ("1",), (3,)])
def test_names_that_tokens_cannot_be_spelled_with_are_refused(fields):
    with pytest.raises(ValueError, match=r"Rename|cannot name"):
        Names(("x", "t"), fields)


@pytest.mark.parametrize(
    ("value", "text"),
    [(0.0025, "2.5 × 10⁻³"), (0.099987, "0.09999"), (-1234.56, "-1235"), (99999.9, "1 × 10⁵")],
)
def test_numbers_keep_their_significant_digits(value, text):
    assert kd.format_number(value) == text


def test_equation_as_text_latex_and_sympy():
    equation = kd.Equation.from_terms(XT, "u_t", {"u_xxx": -0.0025, "u_x*u*u": -1, "1": 1})
    assert equation.terms == {"1": 1, "u*u*u_x": -1, "u_xxx": -0.0025}
    assert str(equation) == "u_t = 1 - u^2*u_x - 2.5 × 10⁻³ u_xxx"
    assert equation.latex() == r"u_{t} = 1 - u^{2}\,u_{x} - 2.5 \times 10^{-3}\,u_{xxx}"
    x, t = sympy.symbols("x t")
    u = sympy.Function("u")(x, t)
    assert equation.sympy().lhs == u.diff(t)
    assert (
        sympy.simplify(equation.sympy().rhs - (1 - u**2 * u.diff(x) - 0.0025 * u.diff(x, 3))) == 0
    )
    assert pickle.loads(pickle.dumps(equation)) == equation


def test_names_stay_text_in_latex():
    name = r"<b>\input{a}$%_"
    latex = kd.Equation.from_terms(
        Names(("θ", "t"), (name,)), name + "_t", {name + "_θ": 2}
    ).latex()
    assert r"{\langle}b{\rangle}{\backslash}input\{a\}\$\%\_" in latex
    assert latex.endswith(r"_{{\theta}}")
