"""How sure an answer is, and why."""

from collections.abc import Generator, Sequence
from dataclasses import dataclass
from string import ascii_lowercase
from typing import Literal

from kd_engine.evidence import diagnosis
from kd_engine.evidence.contest import AMPLIFIED, Contest, Entry
from kd_engine.evidence.estimate import NORMAL_95, Estimate
from kd_engine.evidence.structure import MARGIN, Structure, is_plain
from kd_engine.evidence.trial import System, noise_limit
from kd_engine.evidence.variation import Variation
from kd_engine.notation.tokens import Product, steady, varying_in
from kd_engine.terms.library import Library

Verdict = Literal["supported", "ambiguous", "poor_fit"]

_REFUTED = 30  # In chi-square, by which a rival must fit better to refute it.
_OTHER_FUNCTION = 4  # In chi-square, that another function must save in place of powers.
_HINT = 9  # In chi-square, that one more plain term must be from zero to be a rival.
_DROWNED = 4  # Noise over signal.
_UNLEARNED = 0.2  # Noise over signal, where the residuals are correlated too.
_CORRELATED = 2  # Times the variance that independent residuals would leave.
_EXACT = 1e-4  # An NMSE at which a costlier equation that fits as well is an identity of the data.
_NOTABLE_DRIFT = 0.05
_FEWEST_POSITIONS = 8
_FEWEST_SAMPLES = 12  # To the power of the number of axes.


@dataclass(frozen=True)
class Hearing:
    """`positions` counts the distinct values of each axis among the samples, and `samples` the
    samples, each in the experiment that has most. `converged` is of every training.
    """

    library: Library
    positions: Sequence[int]
    samples: int
    converged: bool
    contest: Contest
    answer: Entry
    estimate: Estimate

    def verdict(self) -> Generator[None, None, tuple[Verdict, str]]:
        faults = [fault for scene in self.estimate.moments.scenes for fault in scene.faults]
        if reason := self._too_little() or (yield from self._misfit()):
            return "poor_fit", "".join(f"{f.text} If that is not it: " for f in faults[:1]) + reason
        biasing = next((fault.text for fault in faults if fault.biases), None)
        if reason := biasing or (yield from self._doubt()):
            return "ambiguous", reason
        return "supported", (yield from self._support())

    @property
    def rivals(self) -> list[Entry]:
        own = self.answer.structure.pattern
        return [entry for entry in self.contest.ranking() if entry.structure.pattern != own]

    @property
    def _correlated(self) -> bool:
        return any(n.spectrum for scene in self.estimate.moments.scenes for n in scene.noises)

    def _support(self) -> Generator[None, None, str]:
        reason = (
            f"The samples fit this equation within their {'correlated ' * self._correlated}noise, "
            "need each of its terms, and prefer it to every rival that was tried"
        )
        drift, term, axis = yield from diagnosis.unseen_drift(self.estimate)
        if drift > _NOTABLE_DRIFT:
            names = self.library.names
            name = f"coefficient of {names.spell(*term)}" if term else "constant term"
            size = f"{drift:.0%}" if drift < 1 else "100% or more"
            reason += (
                f", though the {name} could differ by {size} at the ends of "
                f"{names.axes[axis]} without showing"
            )
        return reason + "."

    def _too_little(self) -> str | None:
        level, correlation = self.estimate.moments.noise(self.answer.structure.left.field)
        if level > _UNLEARNED and correlation > _CORRELATED:
            return (
                "The surrogate has missed much of the field, or the noise is strongly correlated: "
                "train it longer (surrogate_max_epochs) or wider, or use unfiltered data."
            )
        if level > _DROWNED:
            return (
                "Noise drowns whatever smooth field is in these data: measure more points, or "
                "with less noise."
            )
        for axis, count in zip(self.library.names.axes, self.positions, strict=True):
            if count < _FEWEST_POSITIONS:
                return (
                    f"There are too few points along {axis} ({count} values) to check derivatives "
                    f"along it, so these data cannot choose an equation: measure at "
                    f"{_FEWEST_POSITIONS} or more, or judge a model that you trust to get its "
                    "coefficients."
                )
        if self.samples < (needed := _FEWEST_SAMPLES ** len(self.positions)):
            return f"There are too few points ({self.samples}) to check: measure {needed} or more."
        return None

    def _misfit(self) -> Generator[None, None, str | None]:
        answer, moments = self.answer, self.estimate.moments
        for rival in self.rivals[:1]:
            if rival.score < answer.score and rival.misfit < answer.misfit - _REFUTED:
                return f"The samples fit {self._write(rival.structure)} far better: take that."
        outside = diagnosis.outside_terms(self.contest, answer.structure.left, self.library)
        if wanted := diagnosis.one_more_term(self.contest, answer):
            return (
                f"The samples ask for one more term, {self.library.names.spell(*wanted)}, than an "
                f"equation may have: raise max_modules from {self.library.max_terms}."
            )
        if not answer.trial.fits:
            return (yield from self._cause(outside))
        yield
        system = System(moments, self.estimate.system.structure, self.estimate.coefficients)
        if system.solve().chi2 > noise_limit(answer.trial.dof, 5) or answer.trial.nmse > AMPLIFIED:
            return (
                "This equation amplifies the noise too much for the samples to test it: "
                "measure more points, or with less noise."
            )
        lacking, term = yield from diagnosis.lacking_term(self.contest, answer, outside)
        function = yield from diagnosis.other_function(moments, system)
        causes = [
            (lacking, self._lacks(term)),
            (function.saved - _OTHER_FUNCTION, self._not_a_polynomial(function)),
        ]
        if not self.contest.rules.varying:  # Otherwise, such equations are among the rivals.
            advantage, varied = yield from diagnosis.variation(moments, system)
            causes.append((advantage, self._varies(varied)))
        advantage, reason = max(causes)
        return reason if advantage > 0 else None

    def _cause(self, outside: list[Product]) -> Generator[None, None, str]:
        """The likeliest reason why noise cannot explain the misfit."""
        contest, answer, left = self.contest, self.answer, self.answer.structure.left
        moments = contest.courts[-1].moments
        several = len(moments.blocks) > 1
        if several and (yield from diagnosis.apart(moments, answer)) < 0.1 * diagnosis.excess(
            answer.trial
        ):
            return (
                "The experiments fit these terms, but with different coefficients: check that "
                "they share their conditions and units, or fit each on its own."
            )
        other = left.derivative(self.library.time_axis, 3 - 2 * left.order)
        if other in self.library.probes and other not in contest.rules.lefts:
            damping = [(left,)] * (left.order < other.order)
            better = yield from diagnosis.far_better(contest, answer, (other,), damping)
            if better:
                return (
                    f"The order in time looks wrong, since {self._write(better)} fits far better: "
                    f"give the dataset lhs='{self.library.names.spell(other)}'."
                )
        better = yield from diagnosis.far_better(contest, answer, (left,), outside[:6])
        for term in set(better.terms if better else ()) & set(outside):
            return self._lacks(term)
        for entry in sorted([answer, *self.rivals[:5]], key=lambda e: len(e.structure.terms)):
            yield
            system = System(moments, entry.structure, entry.trial.coefficients)
            enough = entry.trial.dof + 0.2 * diagnosis.excess(answer.trial)
            function = yield from diagnosis.other_function(moments, system)
            if entry.trial.chi2 - function.saved < enough:
                return self._not_a_polynomial(function)
            if not contest.rules.varying:
                _, varied = yield from diagnosis.variation(moments, system)
                if varied.chi2 < enough and entry.trial.nmse < AMPLIFIED:
                    return self._varies(varied)
        if not self.converged:
            return (
                "No equation fits within the noise, and training stopped while the surrogate was "
                "still improving: train it longer (surrogate_max_epochs)."
            )
        level, correlation = moments.noise(left.field)
        if correlation > _CORRELATED and level > 0.02:
            return (
                "The noise is correlated, or the surrogate has missed fine detail: use unfiltered "
                "data, or a wider surrogate (surrogate_hidden_sizes)."
            )
        return (
            "No equation in the library fits within the noise, so a term is missing or the noise "
            "is correlated: widen the library, lift any bans, "
            + "let coefficients vary (mode='auto'), " * (not contest.rules.varying)
            + "or use unfiltered data."
        )

    def _doubt(self) -> Generator[None, None, str | None]:
        answer, final = self.answer, self.estimate
        close = [rival for rival in self.rivals if _is_close(rival, answer, self._correlated)]
        if (yield from diagnosis.one_shape(self.contest, answer, self.library)):
            return (
                "As far as the samples show, the field keeps one shape as it travels, decays or "
                f"oscillates, which many equations allow{self._such_as(close)}: add data with less "
                "noise, or from a richer initial state."
            )
        if close:
            named = " or ".join(self._write(rival.structure) for rival in close[:2])
            return (
                f"The samples cannot tell this equation from {named}: add data, or require or ban "
                "terms that you know about."
            )
        unsure = final.coefficients**2 < NORMAL_95**2 * final.covariance.diagonal()
        for term, span in zip(answer.structure.terms, final.system.structure.spans, strict=True):
            if unsure[span].all() and steady(term) not in self.contest.rules.required:
                return (
                    "The samples cannot tell this equation from one without "
                    f"{self.library.names.spell(*term)}, whose interval includes zero: add data."
                )
        if power := diagnosis.next_power(final):
            return (
                f"The samples cannot tell this equation from a longer power series, with "
                f"{self.library.names.spell(*power)}: the true term may be a function, such as a "
                "sine, to add to the library."
            )
        return None

    def _such_as(self, close: list[Entry]) -> str:
        alike = [rival for rival in self.rivals if rival.misfit < self.answer.misfit + MARGIN]
        return "".join(f", such as {self._write(rival.structure)}" for rival in (close + alike)[:1])

    def _varies(self, varied: Variation) -> str:
        names, varying = self.library.names, varying_in(varied.term)
        assert varying
        return (
            f"The coefficient of {names.spell(*steady(varied.term))} seems to vary along "
            f"{names.axes[varying.axis]}: fit again with mode='auto'."
        )

    def _not_a_polynomial(self, function: diagnosis.Function) -> str:
        field = self.library.names.fields[self.answer.structure.left.field]
        return (
            f"The samples prefer {function.name} of {field} to its powers: add a token such as "
            f"{function.token.format(u=field)} to the library."
        )

    def _lacks(self, term: Product) -> str:
        left = self.answer.structure.left
        fits_itself = set(term) & set(self.contest.rules.lefts)
        return (
            f"The samples ask for the term {self.library.names.spell(*term)}, which is banned or "
            "outside the library: add its tokens to the library"
            + f", and set target_lhs_order={left.order}" * bool(fits_itself)
            + "."
        )

    def _write(self, structure: Structure) -> str:
        names, parts = self.library.names, []
        for letter, term in zip(ascii_lowercase, structure.terms, strict=False):
            along = f"({names.axes[varying.axis]})" if (varying := varying_in(term)) else ""
            parts.append(f"{letter}{along} {names.spell(*steady(term))}".removesuffix(" 1"))
        return f"{names.spell(structure.left)} = {' + '.join(parts)}"


def _is_close(rival: Entry, answer: Entry, correlated: bool) -> bool:
    """Whether a rival scores nearly as well, is an identity of the data, or adds a likely term."""
    theirs, own = rival.structure, answer.structure
    # A spectrum that is a little off rewards a false high derivative, so each term needs more.
    if rival.score < answer.score + MARGIN * (2 if correlated and own.includes(theirs) else 1):
        return True
    if not theirs.includes(own):
        exact = rival.trial.nmse < _EXACT and rival.misfit < answer.misfit + MARGIN
        return exact and len(theirs.columns) <= len(own.columns)
    added = [i for i, term in enumerate(theirs.pattern.terms) if term not in own.pattern.terms]
    if len(added) > 1 or not is_plain(theirs.terms[added[0]]):
        return False
    return rival.trial.significance[added[0]] > _HINT and rival.misfit < answer.misfit
