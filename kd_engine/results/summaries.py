"""From the state of the searches and the judge's rulings to what the user reads."""

import math
from collections.abc import Sequence
from functools import lru_cache
from itertools import chain, groupby, islice
from statistics import fmean

import numpy as np

from kd_engine.config import DLGAConfig
from kd_engine.evidence.judge import Ruling
from kd_engine.notation.curves import Curve
from kd_engine.notation.equation import Equation
from kd_engine.results.result import Finding
from kd_engine.results.snapshots import Generation, Leader
from kd_engine.results.tables import FrontRow, Rival, Table, TermEvidence
from kd_engine.selection.front import Front
from kd_engine.selection.search import EquationSearch
from kd_engine.terms.equations import Translator
from kd_engine.terms.regression import Fit

_RIVALS_SHOWN = 6
_LEADERS_SHOWN = 5


class Reporter:
    """Gives everything in the user's names and units."""

    def __init__(self, translator: Translator) -> None:
        self.translator = translator
        # The same few equations lead for many generations, whose records then share them.
        self.refit = lru_cache(1024)(self._refit)

    def _refit(self, front: Front, fit: Fit) -> Equation:
        terms = map(front.regression.library.product, fit.genome)
        return self.translator.equation(fit.left, terms, front.regression.coefficients(fit))

    def generation(
        self, searches: Sequence[EquationSearch], config: DLGAConfig, index: int, total: int
    ) -> Generation:
        epsilon = config.epsilon
        answers = [(search.front, search.answer(config)) for search in searches]
        fittest = [(search.front, search.fittest(config)) for search in searches]
        populations = [search.population for search in searches]
        fitness = np.array([[fit.fitness(epsilon) for fit in fits] for fits in populations])
        quartiles = np.sort(fitness)[:, np.arange(1, 4) * fitness.shape[1] // 4].mean(axis=0)
        return Generation(
            phase="search",
            done=index,
            total=total,
            equations=tuple(self.refit(*pair) for pair in answers),
            index=index,
            nmse=fmean(fit.nmse for _, fit in answers),
            fittest_equations=tuple(self.refit(*pair) for pair in fittest),
            epsilon=epsilon,
            best_fitness=fmean(fit.fitness(epsilon) for _, fit in fittest),
            fitness_quartiles=tuple(quartiles.tolist()),
            diversity=fmean(len({fit.genome for fit in fits}) / len(fits) for fits in populations),
            complexity=fmean([fit.length for fits in populations for fit in fits]),
            leaders=tuple(chain.from_iterable(map(self._leaders, searches, fitness.tolist()))),
        )

    def _leaders(self, search: EquationSearch, fitness: list[float]) -> list[Leader]:
        ranked = groupby(sorted(zip(fitness, search.population, strict=True)))
        best = [pair for pair, _ in islice(ranked, _LEADERS_SHOWN) if pair[0] < math.inf]
        return [Leader(self.refit(search.front, fit), value) for value, fit in best]

    def finding(self, search: EquationSearch, ruling: Ruling, config: DLGAConfig) -> Finding:
        front, answer = search.front, ruling.answer
        equation, nmse = ruling.statement.equation, ruling.nmse
        unrefined = search.answer(config)
        if not (config.refine or equation.curves) and self.refit(front, unrefined).same_terms(
            equation
        ):
            equation, nmse = self.refit(front, unrefined), unrefined.nmse
        best = search.fittest(config)
        fittest = self.refit(front, best)
        rivals = [
            Rival(
                self.translator.equation(*rival.structure, rival.trial.coefficients),
                rival.trial.chi2 - answer.trial.chi2,
                rival.score - answer.score,
            )
            for rival in ruling.rivals[:_RIVALS_SHOWN]
        ]
        return Finding(
            equation,
            nmse,
            ruling.verdict,
            ruling.reason,
            self._terms(equation, ruling),
            Table(rivals),
            self._front(front, equation, nmse, fittest),
            ruling.noise,
            equation if fittest.same_terms(equation) else fittest,
            best.fitness(config.epsilon),
        )

    def _terms(self, equation: Equation, ruling: Ruling) -> Table[TermEvidence]:
        rows = []
        for term, shown in equation.right:
            i, (low, high) = (
                ruling.answer.structure.steady_terms.index(term),
                ruling.statement.intervals[term],
            )
            interval = (
                (low, high) if isinstance(shown, Curve) else (min(shown, low), max(shown, high))
            )
            share, cost = float(ruling.shares[i]), ruling.drop_costs[i]
            rows.append(TermEvidence(equation.names.spell(*term), shown, interval, share, cost))
        return Table(rows)

    def _front(
        self, front: Front, answer: Equation, nmse: float, fittest: Equation
    ) -> Table[FrontRow]:
        """Each equation that fits better than all shorter ones, and the answer."""
        tokens = sum(max(1, len(term) + isinstance(c, Curve)) for term, c in answer.right)
        rows = [FrontRow(answer, tokens, nmse, True, fittest.same_terms(answer))]
        for fit in front.pareto():
            if not (equation := self.refit(front, fit)).same_terms(answer):
                marked = fittest.same_terms(equation)
                rows.append(FrontRow(equation, fit.length, fit.nmse, False, marked))
        return Table(sorted(rows, key=lambda row: (row.tokens, row.nmse)))
