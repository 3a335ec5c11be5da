"""The outcome of a run."""

from dataclasses import dataclass, field
from statistics import fmean

from kd_engine.config import DLGAConfig
from kd_engine.data.dataset import PDEDataset
from kd_engine.evidence.verdict import Verdict
from kd_engine.forward.simulation import Simulation, simulate
from kd_engine.notation.equation import Equation
from kd_engine.notation.typeset import format_number
from kd_engine.results.record import Record
from kd_engine.results.tables import FrontRow, Rival, Table, TermEvidence, html
from kd_engine.runtime import check_seconds
from kd_engine.surrogate.field import FittedFields

NMSE_CAVEAT = (
    "NMSE is measured against the surrogate, not the samples, and a small one does not by itself "
    "prove the equation."
)
_WORST_FIRST = ("poor_fit", "ambiguous", "supported")


@dataclass(frozen=True, repr=False)
class Finding:
    """An equation for one left-hand side, with its evidence.

    `noise` is the samples' scatter about the surrogate, over the field's standard deviation.
    """

    equation: Equation
    nmse: float
    verdict: Verdict
    reason: str
    terms: Table[TermEvidence]
    rivals: Table[Rival]
    front: Table[FrontRow]
    noise: float
    fittest: Equation
    best_fitness: float

    @property
    def intervals(self) -> dict[str, tuple[float, float]]:
        """A 95% interval for each coefficient, given that the terms are the true ones."""
        return {row.term: row.interval for row in self.terms}

    def __repr__(self) -> str:
        fittest = f"\nFittest: {self.fittest}" * (not self.fittest.same_terms(self.equation))
        return f"{self.equation}\n{self.verdict}: {self.reason}\n{self.terms}{fittest}\n{self.note}"

    def _repr_html_(self) -> str:
        fittest = f"<p>Fittest: {html(self.fittest)}</p>"
        return (
            f"<p>{html(self.equation)}</p><p><b>{self.verdict}</b>: {html(self.reason)}</p>"
            + self.terms._repr_html_()
            + fittest * (not self.fittest.same_terms(self.equation))
            + f"<p><small>{self.note}</small></p>"
        )

    @property
    def note(self) -> str:
        """The noise and the NMSE, with what the NMSE does not prove."""
        noise = format_number(100 * self.noise, 2)
        return f"Noise about {noise}%. NMSE {format_number(self.nmse, 2)}. {NMSE_CAVEAT}"


@dataclass(frozen=True, repr=False)
class Result:
    """The answer of a run. A system has one of `findings` for each left-hand side.

    The shortcuts are to the first finding, except that `verdict` and `reason` are of the weakest.
    `outliers` counts the samples that were left out.
    """

    findings: tuple[Finding, ...]
    outliers: int
    config: DLGAConfig
    record: Record
    dataset: PDEDataset = field(compare=False)
    surrogate: FittedFields = field(compare=False)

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
    def verdict(self) -> Verdict:
        return self._weakest.verdict

    @property
    def reason(self) -> str:
        return self._weakest.reason

    @property
    def intervals(self) -> dict[str, tuple[float, float]]:
        return self.findings[0].intervals

    @property
    def terms(self) -> Table[TermEvidence]:
        return self.findings[0].terms

    @property
    def rivals(self) -> Table[Rival]:
        return self.findings[0].rivals

    @property
    def front(self) -> Table[FrontRow]:
        return self.findings[0].front

    @property
    def noise(self) -> float:
        return self.findings[0].noise

    @property
    def fittest(self) -> Equation:
        return self.findings[0].fittest

    @property
    def best_fitness(self) -> float:
        return fmean(finding.best_fitness for finding in self.findings)

    @property
    def solved_fields(self) -> tuple[str, ...]:
        """The field of each finding. Any other field is a measured input."""
        return tuple(self.dataset.fields[found.equation.left.field] for found in self.findings)

    def finding(self, field: str) -> Finding:
        if field not in (solved := self.solved_fields):
            raise ValueError(f"{field!r} has no equation. Choose one of {list(solved)}.")
        return self.findings[solved.index(field)]

    def simulate(
        self, equation: Equation | None = None, *, experiment: int = 0, timeout: float = 10
    ) -> Simulation:
        """Solve the answer forward from the data's first slice, with their boundary values.

        `equation`, such as a rival, stands in for the answer of its field. A solution that fails,
        or needs more than `timeout` seconds of processor time, says so in its `status`.
        """
        equations = {found.left.field: found for found in self.equations.values()}
        if equation is not None:
            if not isinstance(equation, Equation) or equation.names != self.dataset.names:
                raise ValueError(
                    f"Cannot solve {equation!r:.80}. Give an Equation in this dataset's names, "
                    "such as result.front[0].equation or search.judge(text).equation."
                )
            equations[equation.left.field] = equation
        timeout = check_seconds("timeout", timeout)
        if experiment not in range(count := len(self.dataset.experiments)):
            raise ValueError(f"experiment={experiment!r}: give a number from 0 to {count - 1}.")
        return simulate([*equations.values()], self.dataset, self.surrogate, experiment, timeout)

    def __repr__(self) -> str:
        return "\n\n".join(map(repr, self.findings)) + self._left_out

    def _repr_html_(self) -> str:
        return "".join(finding._repr_html_() for finding in self.findings) + self._left_out

    @property
    def _weakest(self) -> Finding:
        return min(self.findings, key=lambda finding: _WORST_FIRST.index(finding.verdict))

    @property
    def _left_out(self) -> str:
        return f"\nSamples left out as outliers: {self.outliers:,}." if self.outliers else ""
