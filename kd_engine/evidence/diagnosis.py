"""Tests for the causes that keep an equation from being supported."""

import math
from collections.abc import Callable, Generator, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import combinations, product
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import chdtri

from kd_engine.evidence.contest import Contest, Entry
from kd_engine.evidence.estimate import Estimate
from kd_engine.evidence.moments import Moments
from kd_engine.evidence.structure import Structure, price
from kd_engine.evidence.trial import System, Trial
from kd_engine.notation.tokens import Product, Token, ordered
from kd_engine.terms.lattice import positions

_WAVES = (1, 2, 4, 8)  # Numbers of cosines with which a coefficient may vary along an axis.
_BY_CHANCE = 3e-4
_REPLACES = 4  # The least chi-square that an outside term must save.
_FUNCTIONS: dict[str, Callable[[np.ndarray, float], np.ndarray]] = {
    "a sine": lambda u, k: np.sin(k * u),
    "a saturating function": lambda u, k: u / (1 + k * np.abs(u)),
    "a hyperbolic tangent": lambda u, k: np.tanh(k * u),
    "an exponential": lambda u, k: np.expm1(k * u),
    "a signed power": lambda u, k: np.sign(u) * np.abs(u) ** k,
}


def probe_tokens(fields: int, axes: int, time_axis: int, most_order: int) -> Iterator[Token]:
    """Tokens that a library may lack: each field, and its plain derivatives."""
    for field in range(fields):
        for axis in range(axes):
            for order in range(min(most_order, 2 if axis == time_axis else 4) + 1):
                yield Token(field, (0,) * axes).derivative(axis, order)


class Variation(NamedTuple):
    """`advantage` is by how much it beats constant coefficients, with both priced."""

    advantage: float
    chi2: float
    term: Product
    axis: int


def variation(
    moments: Moments, system: System, structure: Structure
) -> Generator[None, None, Variation]:
    """The best way to let one coefficient vary along one axis.

    Other terms may go, since they may only have stood in for the variation.
    """
    shape, terms, found = moments.scene.shape, structure.terms, []
    subsets = _subsets(structure)
    constant = min(system.solve(kept=kept).chi2 - refund for kept, refund in subsets)
    for (axis, cells), (index, term) in product(enumerate(shape), enumerate(terms)):
        yield
        angle = np.pi * (positions(cells) + 1) / 2
        angle = angle.reshape([-1 if i == axis else 1 for i in range(len(shape))])
        values = moments.scene.product(term).reshape(shape)
        waves = [
            system.whiten(moments.of((values * np.cos(n * angle)).ravel()))
            for n in range(1, max(_WAVES) + 1)
        ]
        for (kept, refund), count in product(subsets, _WAVES):
            if index in kept:
                chi2 = system.solve(*waves[:count], kept=kept).chi2
                cost = chdtri(count, _BY_CHANCE) - refund
                found.append(Variation(constant - chi2 - cost, chi2, term, axis))
    return max(found)


def other_function(
    moments: Moments, system: System, structure: Structure
) -> Generator[None, None, tuple[float, str]]:
    """The chi-square that a common function saves in place of the field's powers, and which."""
    field = structure.left.base
    powers = sorted((term for term in structure.terms if set(term) == {field}), key=len)
    if not powers or len(powers[-1]) < 2:
        return -math.inf, ""
    kept = [i for i, term in enumerate(structure.terms) if term not in powers]
    u = moments.scene.values[field] / np.abs(moments.scene.values[field]).max()

    def misfit(k: float, name: str) -> float:
        return system.solve(system.whiten(moments.of(_FUNCTIONS[name](u, k))), kept=kept).chi2

    fits = []
    for name in _FUNCTIONS:
        yield
        near = min(np.geomspace(0.5, 8, 13), key=partial(misfit, name=name))
        yield
        fits.append((minimize_scalar(misfit, bounds=(near / 1.3, near * 1.3), args=name).fun, name))
    chi2, name = min(fits)
    # The function has two parameters, so it must pay for one power and be paid for a third.
    refund = sum(map(price, powers[2:])) if len(powers) > 1 else -price((field,))
    return system.solve().chi2 - chi2 + refund, name


def lacking_term(
    contest: Contest, answer: Entry, outside: Sequence[Product]
) -> Generator[None, None, tuple[float, Product]]:
    """The advantage of the best outside term, added or in place of some others, and which."""
    left, terms = answer.structure
    outside = [term for term in outside if term not in terms]
    rough = Contest(contest.courts[:1], contest.rules)
    yield from rough.enter(
        Structure.of(left, [term, *(terms[i] for i in kept)])
        for term in outside
        for kept, _ in _subsets(answer.structure)
    )
    found = []
    for promising in rough.ranking()[:2]:
        entry = yield from contest.entry(promising.structure)
        # A term that is only cheaper is no evidence against a ban.
        advantage = min(answer.score - entry.score, answer.misfit - entry.misfit - _REPLACES)
        found += [(advantage, term) for term in entry.structure.terms if term in outside]
    return max(found, default=(-math.inf, ()))


def next_power(estimate: Estimate, structure: Structure) -> Product | None:
    """A higher power of a field that precise data still ask for, as a power series would."""
    powers = [t for t in structure.terms if len(t) > 1 and len(set(t)) == 1 and not t[0].order]
    higher = [max(powers, key=len) + term[:1] * n for term in powers for n in (1, 2)]
    gains = ((estimate.system.gain(estimate.moments.of_term(term)), term) for term in higher)
    gain, term = max(gains, default=(0, ()))
    return term if gain > max(40, 0.5 * estimate.system.solve().chi2) else None


def one_shape(contest: Contest, answer: Entry, time_axis: int) -> Generator[None, None, bool]:
    """Whether the field only travels, decays or oscillates, so that many equations hold."""
    left, known = answer.structure.left, contest.courts[0].moments.scene.values
    field = left.base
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
    field = left.base
    scene = contest.courts[0].moments.scene
    probes = probe_tokens(len(scene.noises), len(scene.shape), time_axis, scene.highest_order)
    tokens = [t for t in probes if t in scene.values and t.orders[time_axis] < left.order]
    terms = [(token,) for token in tokens] + [ordered([field, token]) for token in tokens]
    return sorted(set(terms) - set(contest.rules.pool), key=lambda term: (price(term), term))


def excess(trial: Trial) -> float:
    return max(0, trial.chi2 - trial.dof)


def _subsets(structure: Structure) -> list[tuple[list[int], float]]:
    """The positions of the terms left after dropping up to three, and the price of the dropped."""
    indices = range(len(structure.terms))
    return [
        ([i for i in indices if i not in dropped], sum(price(structure.terms[i]) for i in dropped))
        for count in range(4)
        for dropped in combinations(indices, count)
    ]
