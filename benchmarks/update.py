"""A training update, against its matrix products and sines alone.

python benchmarks/update.py
"""

import time

import torch

import kd_engine as kd
from kd_engine.runtime import atomic_step
from kd_engine.surrogate.screening import Screening
from kd_engine.surrogate.training import Training

UPDATES = 100


def arithmetic(training: Training) -> None:
    """The products of the forward pass, the backward pass and SOAP, and each sine and cosine."""
    for (matrix, _), (before, after) in zip(training.network.layers, ACTIVATIONS, strict=True):
        before @ matrix, before.T @ after
        if before.shape[1] > 2:
            after @ matrix.T
        if after.shape[1] > 1:
            after.sin(), after.cos()
    gradient, soap = training.network.weights, training.optimiser
    gradient @ gradient.mT, gradient.mT @ gradient
    soap.left @ (soap.left.mT @ gradient @ soap.right) @ soap.right.mT


def fastest(work) -> float:
    times = []
    for _ in range(15):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return 1000 * min(times) / UPDATES


config = kd.DLGAConfig(surrogate_stop_converged=False)
training = Training(Screening(kd.load_burgers(), 0, enabled=False).samples(0.2), config, 1)
ACTIVATIONS = [[torch.randn(512, n) for n in matrix.shape] for matrix, _ in training.network.layers]
with atomic_step():
    whole = fastest(lambda: [training.step() for _ in range(UPDATES // 25)])
    bare = fastest(lambda: [arithmetic(training) for _ in range(UPDATES)])
print(f"An update, with its share of validation and eigenbases: {whole:.2f} ms")
print(f"Its matrix products and sines alone: {bare:.2f} ms. Ratio: {whole / bare:.2f}")
