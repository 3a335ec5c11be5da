"""Data for which no answer should be `supported`.

python benchmarks/honesty.py [--seeds 0 1 2] [--correlated]
"""

import argparse
from concurrent.futures import ProcessPoolExecutor
from itertools import product
from multiprocessing import get_context

import numpy as np
from cases import LIBRARY, fit
from corruptions import HARSH
from scipy.integrate import solve_ivp
from scipy.ndimage import gaussian_filter

import kd_engine as kd
from kd_engine.data.examples import simulate

X, T = np.linspace(0, 2 * np.pi, 128, endpoint=False), np.linspace(0, 3, 101)
x, t = X[:, None], T[None, :]
NOISE = (0, 0.1, 0.5)
CORRELATED = ("blurred", "filtered", "offsets")


def gridded(u, lhs="u_t"):
    return kd.PDEDataset.from_arrays({"x": X, "t": T}, {"u": u}, lhs)


def waves(positions, rng):
    return sum(np.sin(k * positions + rng.uniform(0, 7)) / k for k in (1, 2, 3, 4)) / 1.5


def solved(rate, rng):
    """`u_t = rate(u, d, t)`, where `d(n)` is the nth derivative of `u` along `x`."""
    ik = 1j * np.arange(len(X) // 2 + 1)

    def right(time, u):
        return rate(u, lambda n: np.fft.irfft(ik**n * np.fft.rfft(u)), time)

    return gridded(solve_ivp(right, T[[0, -1]], waves(X, rng), t_eval=T, rtol=1e-9, atol=1e-11).y)


def periodic(terms, rng, lhs="u_t"):
    return simulate("", lhs, terms, lambda at: waves(at, rng), (0, 2 * np.pi), 3, (128, 101), 40)


def declared(dataset, lhs):
    return gridded(dataset.points()[1].reshape(len(X), -1), lhs)


CASES = {
    "white noise": lambda r: gridded(r.normal(size=(128, 101))),
    "smooth random field": lambda r: gridded(gaussian_filter(r.normal(size=(128, 101)), 8)),
    "very smooth random field": lambda r: gridded(gaussian_filter(r.normal(size=(128, 101)), 30)),
    "travelling wave": lambda r: gridded(waves(x - t, r)),
    "travelling wave, second order": lambda r: gridded(waves(x - t, r), "u_tt"),
    "soliton": lambda r: gridded(np.cosh(2 * (x - 1.5 - t)) ** -2),
    "decaying mode": lambda r: gridded(np.sin(2 * x) * np.exp(-0.4 * t)),
    "standing mode": lambda r: gridded(np.sin(2 * x) * np.cos(3 * t), "u_tt"),
    "fifth derivative": lambda r: periodic({"u*u_x": -1, "u_xx": 0.05, "u_xxxxx": 0.001}, r),
    "library lacks u_xxx": lambda r: periodic({"u*u_x": -1, "u_xxx": -0.03}, r),
    "sine reaction": lambda r: solved(lambda u, d, _: 0.05 * d(2) + 0.5 * np.sin(4 * u), r),
    "quadratic drag": lambda r: solved(lambda u, d, _: 0.03 * d(2) - u * np.abs(u) - d(1), r),
    "forcing": lambda r: solved(lambda u, d, time: 0.1 * d(2) + 0.2 * np.sin(3 * X - 2 * time), r),
    "wrong order in time": lambda r: declared(periodic({"u_xx": 1, "u": -2}, r, "u_tt"), "u_t"),
    "viscosity varies by 10%": lambda r: solved(
        lambda u, d, time: -u * d(1) + 0.1 * (1 + 0.1 * np.sin(3 * time)) * d(2), r
    ),
    "speed varies by 20%": lambda r: solved(
        lambda u, d, _: -(1 + 0.2 * np.sin(X)) * d(1) + 0.05 * d(2), r
    ),
    "two materials": lambda r: solved(
        lambda u, d, _: (0.07 + 0.03 * np.tanh(5 * np.sin(X))) * d(2), r
    ),
}


def run(job: tuple[str, float | str, int]) -> kd.Result:
    name, noise, seed = job
    dataset = CASES[name](np.random.default_rng(seed))
    dataset = HARSH[noise](dataset, seed + 1) if noise in HARSH else dataset.with_noise(noise, seed)
    library = LIBRARY[:3] if name == "library lacks u_xxx" else LIBRARY
    return fit(dataset, seed, library)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", nargs="+", type=int, default=[0])
    parser.add_argument("--correlated", action="store_const", const=CORRELATED, default=NOISE)
    options = parser.parse_args()
    jobs = list(product(CASES, options.correlated, options.seeds))
    supported = []
    with ProcessPoolExecutor(2, get_context("spawn")) as pool:
        for job, result in zip(jobs, pool.map(run, jobs), strict=True):
            print(f"{job}: {result.verdict}: {result.equation}\n    {result.reason}", flush=True)
            supported += [job] * (result.verdict == "supported")
    print(f"\nSupported: {len(supported)} of {len(jobs)} {supported}")


if __name__ == "__main__":
    main()
