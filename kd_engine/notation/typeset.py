"""Numbers, names and terms as people write them, in plain text and in LaTeX."""

import math
import unicodedata
from itertools import groupby
from typing import Any

from kd_engine.notation.curves import Curve
from kd_engine.notation.formulas import Formula, plain_text
from kd_engine.notation.tokens import Factor, Names, Product, Token

_SUPERSCRIPTS = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")
_GREEK = (
    "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi pi rho sigma tau "
    "upsilon phi chi psi omega Gamma Delta Theta Lambda Xi Pi Sigma Phi Psi Omega"
)
_LETTERS = {name: rf"\{name}" for name in _GREEK.split()} | {
    unicodedata.lookup(
        f"GREEK {'SMALL' if name.islower() else 'CAPITAL'} LETTER {name.replace('mbd', 'md')}"
    ): rf"\{name}"
    for name in _GREEK.split()
}
# Escapes that mean the same to LaTeX and to MathJax, and leave nothing for HTML to act on.
_ESCAPES = str.maketrans(
    {character: "\\" + character for character in "_#$%&{}"}
    | {
        "\\": r"{\backslash}",
        "^": r"{\wedge}",
        "~": r"{\sim}",
        "<": r"{\langle}",
        ">": r"{\rangle}",
        "-": r"\text{-}",
        '"': "''",
        " ": r"\ ",
    }
)


def format_number(value: float, digits: int = 4, *, latex: bool = False) -> str:
    """A number to `digits` significant digits: `0.1`, `2.5 × 10⁻³`."""
    if not math.isfinite(value):
        return str(value).replace("inf", r"\infty" if latex else "∞")
    mantissa, exponent = f"{value:.{digits - 1}e}".split("e")
    power = int(exponent)
    if -2 <= power <= 3:
        return f"{float(f'{mantissa}e{power}'):.15g}"
    mantissa = f"{float(mantissa):.15g}"
    if latex:
        return rf"{mantissa} \times 10^{{{power}}}"
    return f"{mantissa} × 10{str(power).translate(_SUPERSCRIPTS)}"


def shared_digits(low: float, high: float) -> int:
    """About how many leading digits two numbers have in common."""
    ratio = max(abs(low), abs(high)) / (high - low) if 0 < high - low < math.inf else 1
    return max(0, math.ceil(math.log10(ratio)))


def format_interval(low: float, high: float) -> str:
    """Two numbers, with enough digits to tell them apart."""
    digits = 4 if low == high else min(12, 2 + shared_digits(low, high))
    return f"{format_number(low, digits)} to {format_number(high, digits)}"


def latex_name(name: str) -> str:
    """A user's name for an axis or a field, as LaTeX that stays text."""
    if name in _LETTERS:
        return f"{{{_LETTERS[name]}}}"
    if len(name) == 1 and name.isalpha():
        return name
    return rf"\mathrm{{{name.translate(_ESCAPES)}}}"


def latex_product(product: Product, names: Names) -> str:
    factors = []
    for factor, power in _powers(product):
        latex = _latex_factor(factor, names)
        latex = rf"\left({latex}\right)" if power > 1 and _is_compound(factor) else latex
        factors.append(latex + (f"^{{{power}}}" if power > 1 else ""))
    return r"\,".join(factors)


def text_product(product: Product, names: Names) -> str:
    factors = []
    for factor, power in _powers(product):
        text = names.spell(factor)
        factors += [f"{text}^{power}"] if power > 1 and not _is_compound(factor) else [text] * power
    return "*".join(factors)


def write_curve(curve: Curve, number: int, digits: int, *, latex: bool) -> str:
    """The closed form in brackets, or else a name such as `c1(x)`."""
    axis = latex_name(curve.axis) if latex else curve.axis
    if not curve.form:
        return f"c_{{{number}}}({axis})" if latex else f"c{number}({axis})"
    import sympy

    if origin := curve.form.origin:
        axis = f"({axis} {'-' if origin > 0 else '+'} {abs(origin):.15g})"
    symbol = sympy.Symbol(axis)
    expression = curve.form.rounded(digits).of(symbol, sympy)
    if latex:
        return rf"\left({_latex_expression(expression, {symbol: axis})}\right)"
    return f"({plain_text(expression)})"


def _powers(product: Product) -> list[tuple[Factor, int]]:
    return [(factor, len(list(repeats))) for factor, repeats in groupby(product)]


def _is_compound(factor: Factor) -> bool:
    return isinstance(factor, Formula) and not factor.expression.is_Symbol


def _latex_expression(expression: Any, symbols: dict[Any, str]) -> str:
    import sympy

    return sympy.latex(expression, symbol_names=symbols, full_prec=False, min=-3, max=5)


def _latex_factor(factor: Factor, names: Names) -> str:
    if isinstance(factor, Token):
        return _latex_token(factor, names)
    if not isinstance(factor, Formula):
        return f"c({latex_name(names.axes[factor.axis])})"
    symbols = {
        symbol: _latex_token(a, names) if isinstance(a, Token) else latex_name(names.axes[a])
        for symbol, a in zip(factor.symbols, factor.arguments, strict=True)
    }
    latex = _latex_expression(factor.expression, symbols)
    return rf"\left({latex}\right)" if factor.text.startswith("(") else latex


def _latex_token(token: Token, names: Names) -> str:
    axes = [axis for axis, n in zip(names.axes, token.orders, strict=True) for _ in range(n)]
    separator = "," if any(len(axis) > 1 for axis in axes) else ""
    subscript = separator.join(map(latex_name, axes))
    return latex_name(names.fields[token.field]) + (f"_{{{subscript}}}" if axes else "")
