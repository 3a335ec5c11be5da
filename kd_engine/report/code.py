"""Equations as Python source. The user's names appear in it only as string literals."""

import keyword
from typing import Any

from kd_engine.notation.equation import Equation


def sympy_code(*equations: Equation) -> str:
    """Source that builds `equation.sympy()` as `equation`, or several as the list `equations`."""
    import sympy
    from sympy.printing.str import StrPrinter

    if not equations or not all(isinstance(equation, Equation) for equation in equations):
        raise ValueError("sympy_code takes one or more equations, such as result.equation.")
    names, variables = equations[0].names, {}
    for index, name in enumerate(names.axes + names.fields):
        usable = name.isascii() and name.isalnum() and name.isidentifier() and name != "sp"
        variables[name] = name if usable and not keyword.iskeyword(name) else f"name_{index}"

    class Printer(StrPrinter):
        def _print(self, expression: Any, **options: Any) -> str:
            if isinstance(expression, sympy.Symbol | sympy.core.function.AppliedUndef):
                return variables[expression.name]
            if isinstance(expression, sympy.Rational) and expression.q != 1:
                return f"sp.Rational({expression.p}, {expression.q})"
            if isinstance(expression, sympy.Float):
                return repr(float(expression))
            own = isinstance(expression, sympy.Function | sympy.Derivative | sympy.NumberSymbol)
            return "sp." * own + super()._print(expression, **options)

        def _print_Pow(self, power: Any, rational: bool = False) -> str:
            return f"({self._print(power.base)})**({self._print(power.exp)})"

    axes = ", ".join(variables[axis] for axis in names.axes)
    lines = ["import sympy as sp"]
    lines += [f"{variables[axis]} = sp.Symbol({axis!r})" for axis in names.axes]
    lines += [f"{variables[field]} = sp.Function({field!r})({axes})" for field in names.fields]
    sides = [map(Printer().doprint, equation.sympy().args) for equation in equations]
    built = ", ".join(f"sp.Eq({left}, {right})" for left, right in sides)
    return "\n".join([*lines, f"equations = [{built}]" if sides[1:] else f"equation = {built}"])
