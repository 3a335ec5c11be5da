"""How sure an answer is, and why, in one sentence."""

from collections.abc import Generator, Sequence
from dataclasses import dataclass
from typing import Literal

from kd_engine.evidence import diagnosis
from kd_engine.evidence.contest import Contest, Entry
from kd_engine.evidence.estimate import Estimate
from kd_engine.evidence.structure import Structure, is_plain
from kd_engine.evidence.trial import System
from kd_engine.notation.tokens import Names, Product

Verdict = Literal["supported", "ambiguous", "poor_fit"]

_MARGIN = 8  # In score, by which the answer must lead every rival.
_REFUTED = 30  # In chi-square, by which a rival must fit better to refute it.
_VARIES = 45  # In chi-square, that varying one coefficient must save.
_LACKS = 25  # In chi-square, that a term from outside the library must save.
_HINT = 9  # In chi-square, that one more plain term must be from zero to be a rival.
_DROWNED = 4  # Noise over signal.
_EXACT = 1e-4  # An NMSE at which a costlier equation that fits as well is an identity of the data.
_FEWEST_POSITIONS = 8


@dataclass(frozen=True)
class Hearing:
    """`positions` counts the distinct values of each axis among the samples."""

    names: Names
    time_axis: int
    positions: Sequence[int]
    contest: Contest
    answer: Entry
    estimate: Estimate

    def verdict(self) -> Generator[None, None, tuple[Verdict, str]]:
        if reason := self._too_little() or (yield from self._misfit()):
            return "poor_fit", reason
        if reason := (yield from self._doubt()):
            return "ambiguous", reason
        return "supported", (
            "The samples fit this equation within their noise, need each of its terms, and "
            "prefer it to every rival that was tried."
        )

    @property
    def _rivals(self) -> list[Entry]:
        return [e for e in self.contest.ranking() if e.structure != self.answer.structure]

    def _too_little(self) -> str | None:
        if self.estimate.moments.scene.noises[self.answer.structure.left.field].level > _DROWNED:
            return (
                "Noise drowns whatever smooth field is in these data: measure more points, or "
                "with less noise."
            )
        for axis, count in zip(self.names.axes, self.positions, strict=True):
            if count < _FEWEST_POSITIONS:
                return (
                    f"There are too few points along {axis} ({count} values) to check derivatives "
                    f"along it: measure at {_FEWEST_POSITIONS} or more."
                )
        return None

    def _misfit(self) -> Generator[None, None, str | None]:
        answer, moments = self.answer, self.estimate.moments
        for rival in self._rivals[:1]:
            if rival.score < answer.score and rival.misfit < answer.misfit - _REFUTED:
                return f"The samples fit {self._write(rival.structure)} far better: take that."
        outside = diagnosis.outside_terms(self.contest, answer.structure.left, self.time_axis)
        if not answer.trial.fits:
            return (yield from self._cause(outside))
        yield
        system = System(moments, answer.structure, self.estimate.coefficients)
        lacking, term = diagnosis.best_addition(moments, system, outside)
        yield
        varying, varied, axis = diagnosis.variation(moments, system, answer.structure)
        if varying > max(_VARIES, lacking + _VARIES - _LACKS):
            return self._varies(varied, axis)
        return self._lacks(term) if lacking > _LACKS else None

    def _cause(self, outside: list[Product]) -> Generator[None, None, str]:
        """The likeliest reason why noise cannot explain the misfit."""
        contest, answer, left = self.contest, self.answer, self.answer.structure.left
        moments = contest.courts[-1].moments
        other = left.derivative(self.time_axis, 3 - 2 * left.order)
        if other in moments.scene.values and other not in contest.rules.lefts:
            better = yield from diagnosis.far_better(contest, answer, (other,))
            if better:
                return (
                    f"The order in time looks wrong, since {self._write(better)} fits far better: "
                    f"give the dataset lhs='{self.names.spell(other)}'."
                )
        better = yield from diagnosis.far_better(contest, answer, (left,), outside[:6])
        for term in set(better.terms if better else ()) & set(outside):
            return self._lacks(term)
        for entry in sorted([answer, *self._rivals[:5]], key=lambda e: len(e.structure.terms)):
            yield
            system = System(moments, entry.structure, entry.trial.coefficients)
            saved, varied, axis = diagnosis.variation(moments, system, entry.structure)
            if diagnosis.excess(entry.trial) - saved < 0.3 * diagnosis.excess(answer.trial):
                return self._varies(varied, axis)
        if moments.correlation > 2 and moments.scene.noises[left.field].level > 0.02:
            return (
                "The noise is correlated, or the surrogate has missed fine detail: use unfiltered "
                "data, or a wider surrogate (surrogate_hidden_sizes)."
            )
        return (
            "No equation in the library fits within the noise, so a term is missing or the noise "
            "is correlated: widen the library, lift any bans, or use unfiltered data."
        )

    def _doubt(self) -> Generator[None, None, str | None]:
        answer = self.answer
        close = [rival for rival in self._rivals if _is_close(rival, answer)]
        named = " or ".join(self._write(rival.structure) for rival in (close or self._rivals)[:2])
        if (yield from diagnosis.one_shape(self.contest, answer, self.time_axis)):
            return (
                "The field keeps one shape as it travels, decays or oscillates, which many "
                f"equations allow{' (such as ' + named + ')' if named else ''}: add data from a "
                "richer initial state."
            )
        if close:
            return (
                f"The samples cannot tell this equation from {named}: add data, or require or ban "
                "terms that you know about."
            )
        if power := diagnosis.next_power(self.estimate, answer.structure):
            return (
                f"The samples cannot tell this equation from a longer power series, with "
                f"{self.names.spell(*power)}: the true term may be a function such as a sine."
            )
        return None

    def _varies(self, term: Product, axis: int) -> str:
        return (
            f"The coefficient of {self.names.spell(*term)} seems to vary along "
            f"{self.names.axes[axis]}: fit smaller regions, each on its own."
        )

    def _lacks(self, term: Product) -> str:
        return (
            f"The samples ask for the term {self.names.spell(*term)}, which is banned or outside "
            "the library: add its tokens to the library."
        )

    def _write(self, structure: Structure) -> str:
        letters = (chr(ord("a") + i) for i in range(len(structure.terms)))
        terms = [self.names.spell(*term) if term else "" for term in structure.terms]
        right = " + ".join(f"{a} {term}".strip() for a, term in zip(letters, terms, strict=True))
        return f"{self.names.spell(structure.left)} = {right}"


def _is_close(rival: Entry, answer: Entry) -> bool:
    """Whether a rival scores nearly as well, is an identity of the data, or adds a likely term."""
    terms, own = rival.structure.terms, answer.structure.terms
    if rival.score < answer.score + _MARGIN:
        return True
    if len(terms) <= len(own):
        return rival.trial.nmse < _EXACT and rival.misfit < answer.misfit + _MARGIN
    added = [i for i, term in enumerate(terms) if term not in own]
    if len(added) > 1 or not is_plain(terms[added[0]]):
        return False
    return rival.trial.significance[added[0]] > _HINT and rival.misfit < answer.misfit
