"""From the search's finalists to an answer with its evidence, a short piece of work at a time."""

from collections.abc import Generator, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from kd_engine.evidence.contest import Contest, Court, Entry, Rules
from kd_engine.evidence.estimate import estimate
from kd_engine.evidence.moments import Moments
from kd_engine.evidence.noise import Noise
from kd_engine.evidence.scene import Scene
from kd_engine.evidence.sensors import fault
from kd_engine.evidence.statement import Statement, state
from kd_engine.evidence.structure import Structure, is_plain, price, with_modes
from kd_engine.evidence.trial import balance
from kd_engine.evidence.verdict import Hearing, Verdict
from kd_engine.notation.tokens import tokens_in, varying_in
from kd_engine.selection.front import Front
from kd_engine.surrogate.training import Training
from kd_engine.terms.equations import Translator
from kd_engine.terms.lattice import Lattice
from kd_engine.terms.library import Library
from kd_engine.terms.regression import Fit
from kd_engine.terms.windows import Windows

_FEW_MOMENTS, _MANY_MOMENTS = 110, 600  # Of one experiment.
_MOST_MOMENTS = 1200  # Of all experiments, as long as each keeps twice the few.
_FINALISTS = 3
_PROMOTED = 10
_SURE = 1e-4  # An NMSE at which the search's own ranking can be trusted.
_SPARE_MODES = 2  # In a final curve, so that its band allows for what the chosen modes miss.


@dataclass(frozen=True, eq=False)
class Ruling:
    """The evidence on one structure. `shares` and `drop_costs` follow its terms."""

    answer: Entry
    statement: Statement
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
        self, library: Library, trainings: Sequence[Training], lattices: Sequence[Lattice]
    ) -> None:
        self.library, self.trainings, self.lattices = library, trainings, lattices
        self.samples = [training.samples for training in trainings]
        self.converged = all(training.converged for training in trainings)
        self.translator = Translator(library.names, lattices[0].units)
        self.courts: list[Court] = []

    def convene(self) -> Iterator[None]:
        """Compare the surrogate with every sample. This is done once."""
        if self.courts:
            return
        scenes = []
        for training, lattice in zip(self.trainings, self.lattices, strict=True):
            scenes.append((yield from self._scene(training, lattice)))
        many = np.clip(_MOST_MOMENTS // len(scenes), 2 * _FEW_MOMENTS, _MANY_MOMENTS)
        coarse, fine = Moments.within(scenes, _FEW_MOMENTS), Moments.within(scenes, many)
        yield
        for block in (*coarse.blocks, *fine.blocks):
            yield from block.prepare()
        lower = Court(coarse)
        self.courts = [lower, Court(fine, lower)]

    def contest(self, front: Front) -> Generator[None, None, Contest]:
        """Try the search's finalists, and whatever else might beat them."""
        library, prior = self.library, front.prior
        pool = tuple(sorted(map(library.product, prior.pool), key=price))
        required = tuple(map(library.product, prior.required))
        rules = Rules(front.lefts, pool, required, library.max_terms, bool(library.curves))
        contest = Contest(self.courts, rules)
        for left in front.lefts:
            finalists = list(front.ranked(left))[:_FINALISTS]
            yield from contest.enter(map(self.structure, finalists))
        if rules.varying:  # The search's curves may only lack the right number of modes.
            yield from contest.climb()
        leader = contest.ranking()[0].trial
        if leader.nmse > _SURE or not leader.fits:
            survey = contest.rough(leader)
            yield from survey.enter([*contest.entries, *map(self.structure, front.pareto())])
            yield from survey.survey()
            yield from contest.enter(entry.structure for entry in survey.ranking()[:_PROMOTED])
        yield from contest.climb()
        best = contest.ranking()[0].structure
        plain = [term for term in rules.simple if is_plain(term) and term not in best.steady_terms]
        yield from contest.enter(best.plus(term) for term in plain)
        return contest

    def rule(self, contest: Contest, structure: Structure) -> Generator[None, None, Ruling]:
        """Weigh one structure, which need not be the leader nor within the rules."""
        court = self.courts[-1]
        for lattice in self.lattices:
            yield from lattice.read(tokens_in(*sum(structure.terms, ())))
        if structure != contest.ranking()[0].structure:
            structure = yield from contest.tuned(structure)
        answer = yield from contest.entry(structure)
        drop_costs = []
        for term in structure.terms:
            without = yield from contest.entry(structure.minus(term))
            drop_costs.append(without.trial.chi2 - answer.trial.chi2)

        finer = structure.plus(
            *(
                with_modes(term, varying.axis, varying.modes + _SPARE_MODES)
                for term in structure.terms
                if (varying := varying_in(term))
            )
        )
        probes = [(token,) for token in self.library.probes if token != structure.left]
        trial = yield from court.trial(finer)
        final = yield from estimate(court.moments, trial, [*contest.rules.simple, *probes])
        positions = [[len(np.unique(c[:10_000])) for c in one.coords.T] for one in self.samples]
        count = max(len(one.coords) for one in self.samples)
        hearing = Hearing(
            self.library, np.max(positions, axis=0), count, self.converged, contest, answer, final
        )
        verdict, reason = yield from hearing.verdict()

        rows = yield from court.moments.rows(finer)
        nmse, sizes = balance(finer, final.coefficients, rows)
        yield
        return Ruling(
            answer,
            state(final, self.translator),
            nmse,
            np.sqrt(sizes) / np.sqrt(sizes).sum(),
            drop_costs,
            hearing.rivals,
            court.moments.noise(structure.left.field)[0],
            verdict,
            reason,
        )

    def structure(self, fit: Fit) -> Structure:
        return Structure.of(fit.left, map(self.library.product, fit.genome))

    def _scene(self, training: Training, lattice: Lattice) -> Generator[None, None, Scene]:
        samples = training.samples
        fields = [*map(self.library.names.field, range(len(self.library.names.fields)))]
        fitted = yield from lattice.surrogate.evaluate_in_steps(samples.coords, fields)
        noises, faults = [], []
        for field, values in enumerate(fitted):
            noises.append(Noise.of(training, field, values, lattice.shape))
            yield
            faults.append(fault(self.library, samples, field, values))
            yield
        windows = Windows(lattice.shape, lattice.coverage)
        return Scene(self.library, lattice, noises, list(filter(None, faults)), windows)
