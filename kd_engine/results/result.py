"""The outcome of a run."""

from dataclasses import dataclass
from statistics import fmean
from typing import NamedTuple

from kd_engine.config import DLGAConfig
from kd_engine.notation.equation import Equation
from kd_engine.notation.typeset import format_number
from kd_engine.results.record import Record

NMSE_CAVEAT = (
    "NMSE is measured against the surrogate, not the samples, and a small one does not by itself "
    "prove the equation."
)


class Finding(NamedTuple):
    """What was found for one left-hand side."""

    equation: Equation
    nmse: float
    fittest: Equation
    best_fitness: float


@dataclass(frozen=True, repr=False)
class Result:
    """The answer of a run. For a system, `equation`, `nmse` and `fittest` are the first field's."""

    findings: tuple[Finding, ...]
    config: DLGAConfig
    record: Record

    @property
    def equation(self) -> Equation:
        """The recommended equation."""
        return self.findings[0].equation

    @property
    def equations(self) -> dict[str, Equation]:
        return {finding.equation.lhs: finding.equation for finding in self.findings}

    @property
    def nmse(self) -> float:
        return self.findings[0].nmse

    @property
    def fittest(self) -> Equation:
        return self.findings[0].fittest

    @property
    def best_fitness(self) -> float:
        return fmean(finding.best_fitness for finding in self.findings)

    def __repr__(self) -> str:
        return "\n".join([*self._lines(latex=False), NMSE_CAVEAT])

    def _repr_markdown_(self) -> str:
        return "\n\n".join([*self._lines(latex=True), f"*{NMSE_CAVEAT}*"])

    def _lines(self, *, latex: bool) -> list[str]:
        def write(equation: Equation) -> str:
            return f"${equation.latex()}$" if latex else equation.text()

        lines = []
        for equation, nmse, fittest, _ in self.findings:
            lines.append(f"Recommended: {write(equation)}  (NMSE {format_number(nmse, 2)})")
            if not fittest.same_terms(equation):
                lines.append(f"Fittest at epsilon {self.config.epsilon:g}: {write(fittest)}")
        return lines
