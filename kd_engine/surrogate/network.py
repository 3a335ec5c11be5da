"""A small perceptron whose weights are one tensor, so that optimisers can batch its layers."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import torch
from torch import Tensor

Layer = tuple[Tensor, Tensor]

ACTIVATIONS: dict[str, Callable[[Tensor], Tensor]] = {
    "sin": torch.sin,
    "tanh": torch.tanh,
    "relu": torch.relu,
}
SLOPES: dict[str, Callable[[Tensor], Tensor]] = {
    "sin": torch.cos,
    "tanh": lambda z: 1 - torch.tanh(z).square(),
    "relu": lambda z: (z > 0).to(z.dtype),
}


@dataclass(frozen=True, eq=False)
class Network:
    """`weights[i]` holds layer `i`'s matrix above its row of biases, padded to the widest layer."""

    sizes: tuple[int, ...]
    activation: str
    weights: Tensor

    @classmethod
    def zeros(cls, sizes: tuple[int, ...], activation: str, device: str = "cpu") -> "Network":
        shape = (len(sizes) - 1, max(sizes[:-1]) + 1, max(sizes[1:]))
        return cls(sizes, activation, torch.zeros(shape, dtype=torch.float32, device=device))

    def copy(self, device: str | None = None) -> "Network":
        return Network(self.sizes, self.activation, self.weights.to(device, copy=True))

    @cached_property
    def layers(self) -> list[Layer]:
        """Views of each layer's matrix and biases."""
        blocks = zip(self.weights, pairwise(self.sizes), strict=True)
        return [
            (block[:rows, :columns], block[rows, :columns]) for block, (rows, columns) in blocks
        ]

    @property
    def gain(self) -> float:
        """The most by which a layer between two hidden ones magnifies a typical input."""
        gains = (matrix.norm() / matrix.shape[1] ** 0.5 for matrix, _ in self.layers[1:-1])
        return float(max(gains, default=0))

    @cached_property
    def _gradient(self) -> "Network":
        return Network(self.sizes, self.activation, torch.zeros_like(self.weights))

    def __call__(self, x: Tensor) -> Tensor:
        *hidden, (matrix, bias) = self.layers
        for hidden_matrix, hidden_bias in hidden:
            x = ACTIVATIONS[self.activation](torch.addmm(hidden_bias, x, hidden_matrix))
        return torch.addmm(bias, x, matrix)

    def gradient(self, x: Tensor, y: Tensor, importance: Tensor) -> tuple[Tensor, Tensor]:
        """The weighted mean squared error, and until the next call its gradient, as `weights`.

        Written out because autograd's bookkeeping rivals the arithmetic at this size.
        """
        layers = self.layers
        inputs, slopes = [x], []
        for matrix, bias in layers[:-1]:
            z = torch.addmm(bias, inputs[-1], matrix)
            inputs.append(ACTIVATIONS[self.activation](z))
            slopes.append(SLOPES[self.activation](z))
        error = torch.addmm(layers[-1][1], inputs[-1], layers[-1][0]) - y

        gradient = self._gradient
        signal = error * importance
        loss = torch.vdot(signal.ravel(), error.ravel()) / error.numel()
        signal *= 2 / error.numel()
        for (matrix, _), (d_matrix, d_bias) in zip(
            layers[::-1], gradient.layers[::-1], strict=True
        ):
            torch.mm(inputs.pop().T, signal, out=d_matrix)
            torch.sum(signal, dim=0, out=d_bias)
            if slopes:
                signal = (signal @ matrix.T).mul_(slopes.pop())
        return loss, gradient.weights
