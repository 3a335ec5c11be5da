"""From the search's finalists to an answer with its evidence, a short piece of work at a time."""

from collections.abc import Generator, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

import numpy as np

from kd_engine.evidence.contest import Contest, Court, Entry, Rules
from kd_engine.evidence.diagnosis import probe_tokens
from kd_engine.evidence.estimate import estimate
from kd_engine.evidence.moments import Moments
from kd_engine.evidence.noise import Noise
from kd_engine.evidence.scene import Scene
from kd_engine.evidence.structure import Structure, is_plain, price
from kd_engine.evidence.verdict import Hearing, Verdict
from kd_engine.notation.tokens import Token
from kd_engine.selection.front import Front
from kd_engine.surrogate.samples import Samples
from kd_engine.terms.lattice import Sampling, Shape
from kd_engine.terms.library import Library
from kd_engine.terms.regression import Fit
from kd_engine.terms.windows import Coverage, Windows

_MOMENTS = (110, 600)
_FINALISTS = 3
_PROMOTED = 10
_POOL = 256
_SURE = 1e-4  # An NMSE at which the search's own ranking can be trusted.


@dataclass(frozen=True, eq=False)
class Ruling:
    """The evidence on one structure, in the surrogate's units. Arrays follow its terms."""

    answer: Entry
    coefficients: np.ndarray
    margins: np.ndarray
    nmse: float
    shares: np.ndarray
    drop_costs: list[float]
    rivals: list[Entry]
    noise: float
    verdict: Verdict
    reason: str


class Judge:
    """Keeps nothing but what it can compute again, so work can be abandoned at any yield."""

    def __init__(
        self,
        library: Library,
        samples: Samples,
        sampling: Sampling,
        shape: Shape,
        coverage: Coverage,
    ) -> None:
        self.library, self.samples, self.sampling = library, samples, sampling
        self.shape, self.coverage = shape, coverage
        self.courts: list[Court] = []
        most_order = 1 if sampling.surrogate.network.activation == "relu" else 4
        fields, axes = len(library.names.fields), len(shape)
        self._probes = list(probe_tokens(fields, axes, library.time_axis, most_order))

    def convene(self) -> Iterator[None]:
        """Compare the surrogate with every sample. This is done once."""
        if self.courts:
            return
        names, surrogate = self.library.names, self.sampling.surrogate
        fitted = Sampling(
            surrogate, [*map(names.field, range(len(names.fields)))], self.samples.coords
        )
        yield from fitted.finish()
        noises = []
        for field, values in enumerate(fitted.values):
            noises.append(Noise.of(self.samples, field, values, self.shape))
            yield
        scene = Scene(
            self.shape,
            dict(zip(self.sampling.tokens, self.sampling.values, strict=True)),
            noises,
            self.coverage.gaps(self.shape),
            Windows(self.shape, self.coverage),
            tuple(np.max([token.orders for token in self.library.sampled], axis=0).tolist()),
        )
        yield from self._sample(scene, self._probes)
        coarse, fine = (Moments(scene, budget) for budget in _MOMENTS)
        yield from coarse.prepare()
        yield from fine.prepare()
        lower = Court(coarse)
        self.courts = [lower, Court(fine, lower)]

    def contest(self, front: Front) -> Generator[None, None, Contest]:
        """Try the search's finalists, and whatever else might beat them."""
        library, prior = self.library, front.prior
        terms = islice((term for term in library.terms() if term not in prior.banned), _POOL)
        pool = tuple(sorted(map(library.product, terms), key=price))
        required = tuple(map(library.product, prior.required))
        rules = Rules(front.lefts, pool, required, library.max_terms)
        contest = Contest(self.courts, rules)
        ranked = sorted(front.best.values(), key=front.score)
        for left in front.lefts:
            finalists = [fit for fit in ranked if fit.left == left][:_FINALISTS]
            yield from contest.enter(map(self.structure, finalists))
        leader = contest.ranking()[0].trial
        if leader.nmse > _SURE or not leader.fits:
            survey = Contest(self.courts[:1], rules)
            yield from survey.enter(list(contest.entries))
            yield from survey.survey()
            yield from contest.enter(entry.structure for entry in survey.ranking()[:_PROMOTED])
        yield from contest.climb()
        best = contest.ranking()[0].structure
        yield from contest.enter(best.plus(term) for term in rules.simple if is_plain(term))
        return contest

    def rule(self, contest: Contest, structure: Structure) -> Generator[None, None, Ruling]:
        """Weigh one structure, which need not be the leader nor within the rules."""
        moments = self.courts[-1].moments
        yield from self._sample(moments.scene, [structure.left, *sum(structure.terms, ())])
        answer = yield from contest.entry(structure)
        drop_costs = []
        for term in structure.terms:
            without = yield from contest.entry(structure.minus(term))
            drop_costs.append(without.trial.chi2 - answer.trial.chi2)
        others = [*contest.rules.simple, *((t,) for t in self._probes if t != structure.left)]
        final = yield from estimate(moments, answer.trial, others)
        positions = [len(np.unique(column[:10_000])) for column in self.samples.coords.T]
        hearing = Hearing(
            self.library.names,
            self.library.time_axis,
            positions,
            len(self.samples.coords),
            contest,
            answer,
            final,
        )
        verdict, reason = yield from hearing.verdict()

        left = moments.response((structure.left,)).rows
        parts = final.coefficients[:, None] * [moments.response(t).rows for t in structure.terms]
        sizes = np.linalg.norm(parts, axis=1)
        return Ruling(
            answer,
            final.coefficients,
            final.margins,
            float(np.mean((left - parts.sum(axis=0)) ** 2) / left.var()),
            sizes / sizes.sum(),
            drop_costs,
            [entry for entry in contest.ranking() if entry.structure != structure],
            moments.scene.noises[structure.left.field].level,
            verdict,
            reason,
        )

    def structure(self, fit: Fit) -> Structure:
        return Structure.of(fit.left, map(self.library.product, fit.genome))

    def _sample(self, scene: Scene, tokens: Sequence[Token]) -> Iterator[None]:
        if missing := [token for token in dict.fromkeys(tokens) if token not in scene.values]:
            sampling = Sampling(self.sampling.surrogate, missing, self.sampling.points)
            yield from sampling.finish()
            scene.values.update(zip(missing, sampling.values, strict=True))
