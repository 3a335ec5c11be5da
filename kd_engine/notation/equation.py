"""An equation with its coefficients, as text, LaTeX and SymPy."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Self

from kd_engine.notation.tokens import Names, Product, Token
from kd_engine.notation.typeset import format_number, latex_product, text_product

if TYPE_CHECKING:
    import sympy


@dataclass(frozen=True, repr=False)
class Equation:
    """`lhs = sum of coefficient * term`, in the names and units of the user's data."""

    names: Names
    left: Token
    right: tuple[tuple[Product, float], ...]

    def __post_init__(self) -> None:
        def position(term: tuple[Product, float]) -> tuple[int, int, str]:
            product = term[0]
            return sum(token.order for token in product), len(product), self.names.spell(*product)

        object.__setattr__(self, "right", tuple(sorted(self.right, key=position)))

    @classmethod
    def from_terms(cls, names: Names, lhs: str, terms: Mapping[str, float]) -> Self:
        right = tuple((names.product(term), float(value)) for term, value in terms.items())
        return cls(names, names.token(lhs), right)

    @property
    def lhs(self) -> str:
        return self.names.spell(self.left)

    @property
    def terms(self) -> dict[str, float]:
        """Coefficients by term: `{"u*u_x": -1.0, "u_xx": 0.1}`. The constant term is `"1"`."""
        return {self.names.spell(*product): value for product, value in self.right}

    def same_terms(self, other: "Equation") -> bool:
        """Whether the two differ in nothing but their coefficients."""
        return self.lhs == other.lhs and self.terms.keys() == other.terms.keys()

    def text(self, digits: int = 4) -> str:
        return self._write(digits, latex=False)

    def latex(self, digits: int = 4) -> str:
        """The equation for math mode, without delimiters."""
        return self._write(digits, latex=True)

    def sympy(self) -> "sympy.Eq":
        """The equation at full precision, with each field a function of the axes."""
        import sympy  # Slow to import, and most runs never need it.

        axes = [sympy.Symbol(axis) for axis in self.names.axes]

        def derivative(token: Token) -> sympy.Expr:
            field = sympy.Function(self.names.fields[token.field])(*axes)
            return field.diff(*zip(axes, token.orders, strict=True))

        terms = [value * math.prod(map(derivative, product)) for product, value in self.right]
        return sympy.Eq(derivative(self.left), sympy.Add(*terms), evaluate=False)

    def __repr__(self) -> str:
        return self.text()

    def _repr_latex_(self) -> str:
        return rf"$\displaystyle {self.latex()}$"

    def _write(self, digits: int, *, latex: bool) -> str:
        write, space = (latex_product, r"\,") if latex else (text_product, " ")
        right = ""
        for product, value in self.right:
            number = format_number(abs(value), digits, latex=latex)
            parts = ["" if number == "1" and product else number, write(product, self.names)]
            signs = (" + ", " - ") if right else ("", "-")
            right += signs[value < 0] + space.join(filter(None, parts))
        return f"{write((self.left,), self.names)} = {right or 0}"
