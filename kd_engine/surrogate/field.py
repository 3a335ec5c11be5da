"""A trained network, seen from NumPy as the fields and their derivatives."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch

from kd_engine.notation.tokens import Token
from kd_engine.surrogate.network import Network
from kd_engine.surrogate.scaling import Scaling
from kd_engine.surrogate.taylor import derivatives

_CHUNK = 512  # Points whose series stay in the processor's cache.


@dataclass(frozen=True, eq=False)
class Surrogate:
    network: Network
    scaling: Scaling

    def evaluate(self, points: np.ndarray, tokens: Sequence[Token]) -> np.ndarray:
        """The values `(tokens, points)`. Both points and values are in the units of `scaling`."""
        chunks = []
        for chunk in torch.tensor(points, dtype=torch.float32).split(_CHUNK):
            series = derivatives(self.network, chunk, {token.orders for token in tokens})
            chunks.append(torch.stack([series[token.orders][:, token.field] for token in tokens]))
        offsets = [0.0 if token.order else self.scaling.offset[token.field] for token in tokens]
        return torch.cat(chunks, dim=1).numpy() + np.array(offsets)[:, None]
