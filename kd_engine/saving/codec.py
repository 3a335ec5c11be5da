"""What a run has told its user, to plain values and back."""

from dataclasses import asdict
from functools import cache
from typing import Any

from kd_engine.notation.curves import ClosedForm, Curve
from kd_engine.notation.equation import Coefficient, Equation
from kd_engine.notation.tokens import Names
from kd_engine.results.result import Finding
from kd_engine.results.snapshots import Generation, Leader
from kd_engine.results.tables import FrontRow, Rival, Table, TermEvidence

Tree = dict[str, Any]


class Writer:
    """Each distinct equation is written once, and referred to by its position."""

    def __init__(self) -> None:
        self._positions: dict[Equation, int] = {}

    def plain(self, value: Any) -> Any:
        if isinstance(value, Equation):
            return self._positions.setdefault(value, len(self._positions))
        if isinstance(value, Curve):
            return asdict(value)
        if isinstance(value, Generation | Finding):
            return {name: self.plain(part) for name, part in vars(value).items()}
        if hasattr(value, "_asdict"):
            return {name: self.plain(part) for name, part in value._asdict().items()}
        return list(map(self.plain, value)) if isinstance(value, tuple | list) else value

    def equations(self) -> list[Tree]:
        return [
            {"lhs": e.lhs, "terms": {term: self.plain(c) for term, c in e.terms.items()}}
            for e in self._positions
        ]


class Reader:
    def __init__(self, names: Names, equations: list[Tree]) -> None:
        @cache
        def equation(position: int) -> Equation:
            terms = {term: _coefficient(c) for term, c in equations[position]["terms"].items()}
            return Equation.from_terms(names, equations[position]["lhs"], terms)

        self._equation = equation

    def equations(self, positions: list[int]) -> tuple[Equation, ...]:
        return tuple(map(self._equation, positions))

    def generation(self, tree: Tree) -> Generation:
        parts: Tree = {
            "equations": self.equations(tree["equations"]),
            "fittest_equations": self.equations(tree["fittest_equations"]),
            "fitness_quartiles": tuple(tree["fitness_quartiles"]),
            "leaders": tuple(Leader(**self._row(row)) for row in tree["leaders"]),
        }
        return Generation(**tree | parts)

    def finding(self, tree: Tree) -> Finding:
        terms = [
            row | {"coefficient": _coefficient(row["coefficient"]), "interval": (*row["interval"],)}
            for row in tree["terms"]
        ]
        parts: Tree = {
            "fittest": self._equation(tree["fittest"]),
            "terms": Table(TermEvidence(**row) for row in terms),
            "rivals": Table(Rival(**self._row(row)) for row in tree["rivals"]),
            "front": Table(FrontRow(**self._row(row)) for row in tree["front"]),
        }
        return Finding(**self._row(tree) | parts)

    def _row(self, tree: Tree) -> Tree:
        return tree | {"equation": self._equation(tree["equation"])}


def _coefficient(value: float | Tree) -> Coefficient:
    if not isinstance(value, dict):
        return float(value)
    form = value["form"] and ClosedForm(**value["form"] | {"weights": (*value["form"]["weights"],)})
    limits = tuple(map(tuple, value["limits"]))
    return Curve(value["axis"], tuple(value["domain"]), tuple(value["series"]), form, limits)
