"""A trained network, seen from NumPy as the fields and their derivatives."""

import math
from collections.abc import Generator, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import ArrayLike

from kd_engine.notation.tokens import Names, Token
from kd_engine.surrogate.network import Network
from kd_engine.surrogate.scaling import Scaling
from kd_engine.surrogate.taylor import derivatives, lower_orders

_CHUNK = 512  # Points whose series stay in the processor's cache.
_GPU_CHUNK = 2**15
_STEP_WORK = 1e9  # Values times weights in one step: some tens of milliseconds.


@dataclass(frozen=True, eq=False)
class Surrogate:
    network: Network
    scaling: Scaling

    def evaluate(self, points: np.ndarray, tokens: Sequence[Token]) -> np.ndarray:
        """The values `(tokens, points)`. Both points and values are in the units of `scaling`."""
        chunks = []
        weights = self.network.weights
        for chunk in weights.new_tensor(points).split(_CHUNK if weights.is_cpu else _GPU_CHUNK):
            series = derivatives(self.network, chunk, {token.orders for token in tokens})
            chunks.append(torch.stack([series[token.orders][:, token.field] for token in tokens]))
        offsets = [0.0 if token.order else self.scaling.offset[token.field] for token in tokens]
        return torch.cat(chunks, dim=1).cpu().numpy() + np.array(offsets)[:, None]

    def evaluate_in_steps(
        self, points: np.ndarray, tokens: Sequence[Token]
    ) -> Generator[None, None, np.ndarray]:
        """The same values, with a yield after each short step."""
        count, values = self.points_a_step(tokens), np.empty((len(tokens), len(points)))
        for start in range(0, len(points), count):
            rows = slice(start, start + count)
            values[:, rows] = self.evaluate(points[rows], tokens)
            yield
        return values

    def points_a_step(self, tokens: Sequence[Token]) -> int:
        series = len(lower_orders(token.orders for token in tokens))
        return _CHUNK * math.ceil(_STEP_WORK / (_CHUNK * series * self.network.weights.numel()))


@dataclass(frozen=True, eq=False, repr=False)
class FittedFields:
    """What the surrogate has learned of each experiment, in the user's units."""

    names: Names
    surrogates: tuple[Surrogate, ...]

    def evaluate(
        self, coords: ArrayLike, tokens: Sequence[Token | str], experiment: int = 0
    ) -> np.ndarray:
        """The values `(tokens, points)` of fields or derivatives, at points `(points, axes)`."""
        surrogate, points = self.surrogates[experiment], np.asarray(coords, dtype=float)
        if points.ndim != 2 or points.shape[1] != len(self.names.axes):
            raise ValueError(
                f"coords has shape {points.shape}. Give a row for each point, with a column for "
                f"each of the axes {list(self.names.axes)}."
            )
        wanted = [self.names.token(t) if isinstance(t, str) else t for t in tokens]
        values = surrogate.evaluate(surrogate.scaling.coords(points), wanted)
        return values * np.array([[surrogate.scaling.size(token)] for token in wanted])
