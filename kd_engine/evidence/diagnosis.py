"""Tests for the causes that keep an equation from being supported."""

from collections.abc import Generator, Iterator, Sequence
from dataclasses import replace

import numpy as np

from kd_engine.evidence.contest import Contest, Entry
from kd_engine.evidence.estimate import Estimate
from kd_engine.evidence.moments import Moments
from kd_engine.evidence.structure import Structure, price
from kd_engine.evidence.trial import System, Trial
from kd_engine.notation.tokens import Product, Token, ordered
from kd_engine.terms.lattice import positions

_WAVES = 8  # Cosines with which a coefficient may vary along an axis.


def probe_tokens(fields: int, axes: int, time_axis: int, most_order: int) -> Iterator[Token]:
    """Tokens that a library may lack: each field, and its plain derivatives."""
    for field in range(fields):
        for axis in range(axes):
            for order in range(min(most_order, 2 if axis == time_axis else 4) + 1):
                yield Token(field, (0,) * axes).derivative(axis, order)


def variation(moments: Moments, system: System, structure: Structure) -> tuple[float, Product, int]:
    """The most chi-square saved by letting one coefficient vary along one axis, and which."""
    shape, found = moments.scene.shape, []
    for axis, cells in enumerate(shape):
        angle = np.pi * (positions(cells) + 1) / 2
        angle = angle.reshape([-1 if i == axis else 1 for i in range(len(shape))])
        for term in structure.terms:
            values = moments.scene.product(term).reshape(shape)
            waves = [moments.of((values * np.cos(n * angle)).ravel()) for n in range(1, _WAVES + 1)]
            found.append((system.gain(*waves), term, axis))
    return max(found)


def best_addition(
    moments: Moments, system: System, terms: Sequence[Product]
) -> tuple[float, Product]:
    """The most chi-square saved by one of some terms, and which."""
    return max(((system.gain(moments.of_term(term)), term) for term in terms), default=(0, ()))


def next_power(estimate: Estimate, structure: Structure) -> Product | None:
    """A higher power of a field that precise data still ask for, as a power series would."""
    powers = [t for t in structure.terms if len(t) > 1 and len(set(t)) == 1 and not t[0].order]
    higher = [max(powers, key=len) + term[:1] * n for term in powers for n in (1, 2)]
    gain, term = best_addition(estimate.moments, estimate.system, higher)
    return term if gain > max(40, 0.5 * estimate.system.solve()[2]) else None


def one_shape(contest: Contest, answer: Entry, time_axis: int) -> Generator[None, None, bool]:
    """Whether the field only travels, decays or oscillates, so that many equations hold."""
    left, known = answer.structure.left, contest.courts[0].moments.scene.values
    field = Token(left.field, (0,) * len(left.orders))
    slopes = [(field.derivative(axis),) for axis in range(len(left.orders))]
    rate = slopes.pop(time_axis)
    motions = [Structure.of(rate[0], [(), (field,), *slopes])]
    if field.derivative(time_axis, 2) in known:
        motions.append(Structure.of(field.derivative(time_axis, 2), [(), (field,), rate]))
    for motion in motions if slopes else ():
        entry = yield from contest.entry(motion)
        if entry.trial.fits and entry.misfit < answer.misfit + 15:
            return True
    return False


def far_better(
    contest: Contest, answer: Entry, lefts: tuple[Token, ...], extra: Sequence[Product] = ()
) -> Generator[None, None, Structure | None]:
    """A structure under wider rules that leaves a small part of the answer's misfit."""
    pool = sorted([*contest.rules.simple[:14], *extra], key=price)
    court = contest.courts[0]
    wider = Contest([court], replace(contest.rules, lefts=lefts, pool=tuple(pool), required=()))
    yield from wider.survey()
    best = wider.ranking()[0].trial
    own = yield from court.trial(answer.structure)
    return best.structure if excess(best) < 0.1 * excess(own) and not own.fits else None


def outside_terms(contest: Contest, left: Token, time_axis: int) -> list[Product]:
    """Simple terms that the rules leave out, of lower order in time than the left-hand side."""
    field = Token(left.field, (0,) * len(left.orders))
    scene = contest.courts[0].moments.scene
    probes = probe_tokens(len(scene.noises), len(scene.shape), time_axis, scene.highest_order)
    tokens = [t for t in probes if t in scene.values and t.orders[time_axis] < left.order]
    terms = [(token,) for token in tokens] + [ordered([field, token]) for token in tokens]
    return sorted(set(terms) - set(contest.rules.pool), key=lambda term: (price(term), term))


def excess(trial: Trial) -> float:
    return max(0, trial.chi2 - trial.dof)
