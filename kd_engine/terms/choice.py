"""The library that a dataset and its settings ask for, or a refusal before any training."""

from collections.abc import Sequence

import numpy as np

from kd_engine.config import DLGAConfig
from kd_engine.data.dataset import PDEDataset
from kd_engine.notation.formulas import Formula
from kd_engine.notation.tokens import Factor, Token, Varying, tokens_in
from kd_engine.terms.library import Library, plain_tokens

_MODES = (6, 16)  # Of a gentle curve, and of one with a few swings.
_UNDEFINED = 1 / 3  # Noise about a level of zero takes some samples out of a root or a logarithm.


def choose_library(dataset: PDEDataset, config: DLGAConfig) -> Library:
    names, time_axis = dataset.names, _time_axis(dataset)
    given = {text: names.factor(text) for text in config.library or ()}
    tokens = tuple(dict.fromkeys(given.values())) or tuple(plain_tokens(names, time_axis))
    varied = range(len(names.axes)) if config.mode != "constant" else ()
    library = Library(
        names,
        time_axis,
        tokens,
        tuple(Varying(axis, modes) for axis in varied for modes in _MODES),
        _targets(dataset, config, time_axis),
        config.constant_term,
        config.max_modules,
        config.max_module_length,
        config.surrogate_activation != "relu",
    )
    for text, factor in given.items():
        _refuse_self_fit(library, text, factor)
        if not isinstance(factor, Token):
            _refuse_useless(factor, tokens, dataset)
    _refuse_missing_derivatives(library)
    return library


def _refuse_self_fit(library: Library, text: str, factor: Factor) -> None:
    for target in library.targets:
        for token in set(tokens_in(factor)) & set(target):
            others = [left for left in target if left != token]
            remedy = "".join(
                f", or fit {library.names.spell(other)} alone (target_lhs_order={other.order}, "
                "and no lhs_auto_select)"
                for other in others
            )
            raise ValueError(
                f"The token {text!r} is the left-hand side {library.names.spell(token)}, "
                f"which would fit itself. Remove it from the library{remedy}."
            )


def _refuse_missing_derivatives(library: Library) -> None:
    higher = [library.names.spell(token) for token in library.sampled if token.order > 1]
    if higher and not library.smooth:
        raise ValueError(
            f"surrogate_activation='relu' has no second derivative, so it cannot supply "
            f"{', '.join(higher)}. Use 'sin' or 'tanh', or keep the library and the "
            "left-hand side to first derivatives."
        )


def _refuse_useless(factor: Factor, tokens: Sequence[Factor], dataset: PDEDataset) -> None:
    text = dataset.names.spell(factor)
    if not isinstance(factor, Formula):
        raise ValueError(f"{text} is no token. To let coefficients vary, use mode='adaptive'.")
    spelled = {dataset.names.spell(token) for token in tokens} - {text}
    if {*map(str, factor.symbols)} <= spelled and factor.is_monomial:
        raise ValueError(
            f"The token {text!r} is a product of other tokens, which the search forms by itself. "
            "Remove it from the library."
        )
    if not factor.order:
        coords, values = dataset.sample(np.linspace(0, len(dataset) - 1, 4999).astype(int))
        parts = [
            values[:, a.field] if isinstance(a, Token) else coords[:, a] for a in factor.arguments
        ]
        if (share := np.isnan(factor.values(parts)).mean()) > _UNDEFINED:
            raise ValueError(
                f"The token {text!r} is undefined or infinite at {share:.0%} of the samples. "
                "Remove it, or change its argument, as with abs(...) or a shift."
            )


def _time_axis(dataset: PDEDataset) -> int:
    if dataset.time_axis is None:
        raise ValueError(
            f"Cannot tell which of the axes {list(dataset.axes)} is time. Name it 't', or give the "
            f"dataset a left-hand side, such as lhs='{dataset.fields[0]}_{dataset.axes[-1]}'."
        )
    return dataset.axes.index(dataset.time_axis)


def _targets(
    dataset: PDEDataset, config: DLGAConfig, time_axis: int
) -> tuple[tuple[Token, ...], ...]:
    wanted = config.target_lhs_order
    declared = {left.field: left.order for left in dataset.declared}
    if wanted and set(declared.values()) - {wanted}:
        raise ValueError(
            f"target_lhs_order={wanted} disagrees with the dataset's lhs={dataset.lhs!r}. Leave "
            "target_lhs_order unset, or change the dataset's lhs."
        )
    targets = []
    for field in declared or range(len(dataset.fields)):
        known = declared.get(field, wanted)
        orders = (known,) if known and not config.lhs_auto_select else (1, 2)
        targets.append(tuple(dataset.names.field(field).derivative(time_axis, n) for n in orders))
    return tuple(targets)
