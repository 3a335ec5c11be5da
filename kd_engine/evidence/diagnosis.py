"""Tests for the causes that keep an equation from being supported."""

import math
from collections.abc import Callable, Generator, Sequence
from dataclasses import replace
from functools import partial
from operator import itemgetter
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize_scalar

from kd_engine.evidence.contest import Contest, Entry
from kd_engine.evidence.estimate import Estimate
from kd_engine.evidence.moments import Moments
from kd_engine.evidence.structure import MARGIN, Structure, price, with_modes
from kd_engine.evidence.trial import System, Trial, run_trial
from kd_engine.evidence.variation import GENTLE, Variation, subsets, variations
from kd_engine.notation.tokens import Product, Token, expanded, ordered, varying_in
from kd_engine.terms.library import Library

_REPLACES = 4  # The least chi-square that an outside term must save.
# Each is of the field over its largest size. The text is the token for it, in the user's units.
_FUNCTIONS: dict[str, tuple[Callable[[np.ndarray, float], np.ndarray], str]] = {
    "a sine": (lambda u, k: np.sin(k * u), "sin({rate}*{u})"),
    "a saturating function": (lambda u, k: u / (1 + k * np.abs(u)), "{u}/(1+{rate}*abs({u}))"),
    "a hyperbolic tangent": (lambda u, k: np.tanh(k * u), "tanh({rate}*{u})"),
    "an exponential": (lambda u, k: np.expm1(k * u), "exp({rate}*{u})"),
    "a signed power": (lambda u, k: np.sign(u) * np.abs(u) ** k, "abs({u})^{power}"),
}


class Function(NamedTuple):
    """`saved` is the chi-square that it saves. `token` has `{u}` for the field."""

    saved: float
    name: str = ""
    token: str = ""


def variation(moments: Moments, system: System) -> Generator[None, None, tuple[float, Variation]]:
    """The best way to let one more coefficient vary, and by how much it beats them as they are."""
    found = yield from variations(moments, system, GENTLE)
    constant = min(v.chi2 + v.price for v in found if not varying_in(v.term))
    best = min((v for v in found if varying_in(v.term)), key=lambda v: v.chi2 + v.price)
    return constant - best.chi2 - best.price + MARGIN, best


def unseen_drift(estimate: Estimate) -> Generator[None, None, tuple[float, Product, int]]:
    """The largest share by which a constant could drift unnoticed, with its term and the axis."""
    system, structure = estimate.system, estimate.system.structure
    found = []
    for term, span in zip(structure.terms, structure.spans, strict=True):
        for axis in () if varying_in(term) else range(len(structure.left.orders)):
            yield
            drifting = with_modes(term, axis, 2)
            slope = system.whiten(estimate.moments.of_term(expanded(drifting)[1]))
            variance = system.solve(slope).covariance[-1, -1]
            noticed = math.sqrt((price(drifting) - price(term) - MARGIN) * variance)
            size = max(abs(estimate.coefficients[span.start]), 1e-300)
            found.append((noticed / size, term, axis))
    return max(found, key=itemgetter(0), default=(0, (), 0))


def other_function(moments: Moments, system: System) -> Generator[None, None, Function]:
    """The common function that does best in place of the field's powers."""
    structure, field = system.structure, system.structure.left.base
    powers = sorted((term for term in structure.terms if set(term) == {field}), key=len)
    if not powers or len(powers[-1]) < 2:
        return Function(-math.inf)
    kept = [i for i, term in enumerate(structure.terms) if term not in powers]
    largest = max(np.abs(scene.lattice.values[field]).max() for scene in moments.scenes)

    def misfit(k: float, name: str) -> float:
        column = moments.of(lambda lattice: _FUNCTIONS[name][0](lattice.values[field] / largest, k))
        return system.solve(system.whiten(column), kept=kept).chi2

    fits = []
    for name in _FUNCTIONS:
        yield
        near = min(np.geomspace(0.5, 8, 13), key=partial(misfit, name=name))
        yield
        fit = minimize_scalar(misfit, bounds=(near / 1.3, near * 1.3), args=name)
        fits.append((fit.fun, name, fit.x))
    chi2, name, k = min(fits)
    rate = k / largest / moments.scenes[0].lattice.units.size(field)
    token = (
        _FUNCTIONS[name][1]
        .format(u="{u}", rate=f"{rate:.3g}", power=f"{k - 1:.2g}")
        .replace("(1*", "(")
    )
    # The function has two parameters, so it must pay for one power and be paid for a third.
    refund = sum(map(price, powers[2:])) if len(powers) > 1 else -price((field,))
    return Function(system.solve().chi2 - chi2 + refund, name, token)


def apart(moments: Moments, answer: Entry) -> Generator[None, None, float]:
    """The answer's excess chi-square if each experiment has coefficients of its own."""
    total = 0.0
    for block in moments.blocks:
        total += excess((yield from run_trial(Moments([block]), answer.structure)))
    return total


def one_more_term(contest: Contest, answer: Entry) -> Product | None:
    """A term that the samples ask for, where the answer has all the terms that it may have."""
    if len(answer.structure.terms) < contest.rules.max_terms:
        return None
    moments, trial = contest.courts[-1].moments, answer.trial
    system = System(moments, answer.structure, trial.coefficients)
    pool = [term for term in contest.rules.pool if term not in answer.structure.steady_terms]
    if not pool:
        return None
    columns = np.transpose([moments.of_term(term) for term in pool])
    gains = system.gains(columns, range(len(answer.structure.terms)))
    # A simple term may be one of several that are missing. Any other must explain the misfit.
    shares = np.array([0.25 if term in contest.rules.simple else 0.9 for term in pool])
    advantages = gains - [price(term) for term in pool] - shares * excess(trial)
    return pool[advantages.argmax()] if advantages.max() > 0 else None


def lacking_term(
    contest: Contest, answer: Entry, outside: Sequence[Product]
) -> Generator[None, None, tuple[float, Product]]:
    """The advantage of the best outside term, added or in place of some others, and which."""
    left, terms = answer.structure
    outside = [term for term in outside if term not in answer.structure.steady_terms]
    rough = contest.rough(answer.trial)
    yield from rough.enter(
        Structure.of(left, [term, *(terms[i] for i in kept)])
        for term in outside
        for kept in subsets(answer.structure)
    )
    found = []
    for promising in rough.ranking()[:2]:
        entry = yield from contest.entry(promising.structure)
        # A term that is only cheaper is no evidence against a ban.
        advantage = min(answer.score - entry.score, answer.misfit - entry.misfit - _REPLACES)
        found += [(advantage, term) for term in entry.structure.terms if term in outside]
    return max(found, key=itemgetter(0), default=(-math.inf, ()))


def next_power(estimate: Estimate) -> Product | None:
    """A higher power of a field that precise data still ask for, as a power series would."""
    terms = estimate.system.structure.terms
    powers = [t for t in terms if len(t) > 1 and set(t) == {getattr(t[0], "base", None)}]
    higher = [max(powers, key=len) + term[:1] * n for term in powers for n in (1, 2)]
    gains = ((estimate.system.gain(estimate.moments.of_term(term)), term) for term in higher)
    gain, term = max(gains, key=itemgetter(0), default=(0, ()))
    return term if gain > max(40, 0.5 * estimate.system.solve().chi2) else None


def one_shape(contest: Contest, answer: Entry, library: Library) -> Generator[None, None, bool]:
    """Whether the field only travels, decays or oscillates, so that many equations hold."""
    left, time_axis = answer.structure.left, library.time_axis
    field = left.base
    slopes = [(field.derivative(axis),) for axis in range(len(left.orders))]
    rate = slopes.pop(time_axis)
    motions = [Structure.of(rate[0], [(), (field,), *slopes])]
    if library.smooth:
        motions.append(Structure.of(field.derivative(time_axis, 2), [(), (field,), rate]))
    for motion in motions if slopes else ():
        entry = yield from contest.entry(motion)
        # Between orders in time, chi-square differs too much by chance to be compared.
        lower = motion.left.order < left.order
        if entry.trial.fits and (lower or entry.misfit < answer.misfit + 15):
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


def outside_terms(contest: Contest, left: Token, library: Library) -> list[Product]:
    """Simple terms that the rules leave out, of lower order in time than the left-hand side."""
    field = left.base
    tokens = [t for t in library.probes if t.orders[library.time_axis] < left.order]
    terms = [(token,) for token in tokens] + [ordered([field, token]) for token in tokens]
    pool = set(contest.rules.pool)
    return sorted((term for term in dict.fromkeys(terms) if term not in pool), key=price)


def excess(trial: Trial) -> float:
    return max(0, trial.chi2 - trial.dof)
