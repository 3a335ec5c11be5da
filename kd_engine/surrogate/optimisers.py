"""Adam, and SOAP: Adam in the eigenbasis of each layer's gradient covariance (arXiv:2409.11321)."""

import torch
from torch import Tensor


class Adam:
    """Turns each gradient into a direction of descent."""

    betas = (0.9, 0.999)
    floor = 1e-8

    def __init__(self, weights: Tensor) -> None:
        self.count = 0
        self.mean = torch.zeros_like(weights)
        self.square = torch.zeros_like(weights)

    def direction(self, gradient: Tensor) -> Tensor:
        self.count += 1
        first, second = self.betas
        self.mean.lerp_(gradient, 1 - first)
        self.square.mul_(second).addcmul_(gradient, gradient, value=1 - second)
        unbias = (1 - second**self.count) ** 0.5
        size = self.square.sqrt().add_(self.floor * unbias)
        return torch.div(self.mean, size, out=size).mul_(unbias / (1 - first**self.count))


class Soap(Adam):
    betas = (0.95, 0.95)
    floor = 1e-12
    refresh_every = 25

    def __init__(self, weights: Tensor) -> None:
        super().__init__(weights)
        layers, rows, columns = weights.shape
        self.left = weights.new_ones(layers, rows).diag_embed()
        self.right = weights.new_ones(layers, columns).diag_embed()
        self.row_covariance = torch.zeros_like(self.left)
        self.column_covariance = torch.zeros_like(self.right)

    def direction(self, gradient: Tensor) -> Tensor:
        keep = self.betas[1]
        self.row_covariance.baddbmm_(gradient, gradient.mT, beta=keep, alpha=1 - keep)
        self.column_covariance.baddbmm_(gradient.mT, gradient, beta=keep, alpha=1 - keep)
        # The first estimates of the covariance go stale quickly.
        if self.count % self.refresh_every == 0 or self.count in (3, 10):
            self._refresh_basis()
        return self.left @ super().direction(self.left.mT @ gradient @ self.right) @ self.right.mT

    def _refresh_basis(self) -> None:
        # For many small matrices, a GPU's eigensolver is far slower than the CPU's.
        left, right = (
            torch.linalg.eigh(covariance.cpu().double()).eigenvectors.to(covariance)
            for covariance in (self.row_covariance, self.column_covariance)
        )
        turn_rows, turn_columns = left.mT @ self.left, self.right.mT @ right
        self.mean = turn_rows @ self.mean @ turn_columns
        self.square = turn_rows.square() @ self.square @ turn_columns.square()
        # One layout in memory, so that a saved run goes on with the very same rounding.
        self.left, self.right = left.contiguous(), right.contiguous()
