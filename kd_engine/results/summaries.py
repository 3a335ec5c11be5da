"""From the state of the searches to what the user reads, in the user's units."""

from collections.abc import Sequence
from statistics import fmean

import numpy as np

from kd_engine.config import DLGAConfig
from kd_engine.notation.equation import Equation
from kd_engine.results.result import Finding
from kd_engine.results.snapshots import Generation
from kd_engine.selection.search import EquationSearch
from kd_engine.surrogate.scaling import Scaling
from kd_engine.terms.library import length
from kd_engine.terms.regression import Fit, Regression


def equation_of(fit: Fit, regression: Regression, scaling: Scaling) -> Equation:
    """Refit a structure, and give its coefficients in the user's units."""
    products = map(regression.library.product, fit.genome)
    right = tuple(
        (product, float(value) * scaling.unit(fit.left, product))
        for product, value in zip(products, regression.coefficients(fit), strict=True)
    )
    return Equation(regression.library.names, fit.left, right)


def finding_of(search: EquationSearch, config: DLGAConfig, scaling: Scaling) -> Finding:
    answer, fittest = search.answer(config), search.fittest(config)
    regression = search.front.regression
    return Finding(
        equation_of(answer, regression, scaling),
        answer.nmse,
        equation_of(fittest, regression, scaling),
        fittest.fitness(config.epsilon),
    )


def generation_of(
    searches: Sequence[EquationSearch], config: DLGAConfig, scaling: Scaling, index: int, total: int
) -> Generation:
    findings = [finding_of(search, config, scaling) for search in searches]
    populations = [search.population for search in searches]
    fitness = [[fit.fitness(config.epsilon) for fit in fits] for fits in populations]
    quartiles = np.quantile(fitness, [0.25, 0.5, 0.75], axis=1, method="nearest").mean(axis=1)
    return Generation(
        phase="search",
        done=index,
        total=total,
        equations=tuple(finding.equation for finding in findings),
        index=index,
        nmse=fmean(finding.nmse for finding in findings),
        fittest_equations=tuple(finding.fittest for finding in findings),
        epsilon=config.epsilon,
        best_fitness=fmean(finding.best_fitness for finding in findings),
        fitness_quartiles=tuple(quartiles.tolist()),
        diversity=fmean(len({fit.genome for fit in fits}) / len(fits) for fits in populations),
        complexity=fmean(length(fit.genome) for fits in populations for fit in fits),
    )
