"""Time, memory and accuracy on clean data, one run at a time.

    python benchmarks/speed.py CASES [burgers] [core] [classic] [interfaces]

CASES is the folder of public cases. With no part named, all of them run.
"""

import argparse
import resource
import tempfile
import time
from collections import defaultdict
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
from cases import LIBRARY, coefficient_error, core_cases, load_case

import kd_engine as kd


def timed(action):
    start = time.perf_counter()
    return action(), time.perf_counter() - start


def peak_megabytes() -> int:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024


def burgers(folder: Path) -> None:
    """The published call, for ten seeds."""
    dataset = load_case(folder, "burgers")
    for seed in range(10):
        model = kd.Model(algorithm="dlga", generations=40, seed=seed, pop_size=40, verbose=False)
        result, seconds = timed(lambda model=model: model.fit(dataset).result_)
        error = coefficient_error(result.equation, dataset.reference)
        print(f"seed {seed}: {result.equation}, error {error:.4%}, {seconds:.1f} s")
    print(f"peak memory {peak_megabytes()} MB")


def core(folder: Path) -> None:
    """Each core case with no left-hand side declared."""
    for name in core_cases(folder):
        dataset = replace(load_case(folder, name), declared=())
        model = kd.Model(library=LIBRARY, verbose=False)
        result, seconds = timed(lambda model=model, dataset=dataset: model.fit(dataset).result_)
        error = coefficient_error(result.equation, dataset.reference)
        print(f"{name}: {result.equation}, error {error:.4%}, {result.verdict}, {seconds:.1f} s")


def classic(folder: Path) -> None:
    """The method as published, with each solver on one surrogate."""
    dataset = load_case(folder, "burgers").subsample(2500)
    search = kd.DLGA(dataset, kd.DLGAConfig.classic(surrogate_max_epochs=30_000))
    for solver in ("svd_null_space", "ols"):
        search = search.restart(solver=solver)
        generations, seconds = timed(lambda search=search: list(search.generations(40)))
        equation = generations[-1].equation
        error = coefficient_error(equation, dataset.reference)
        print(f"{solver}: {equation}, error {error:.2%}, {seconds:.0f} s")


def plume(*shape: int) -> kd.PDEDataset:
    """A drifting, spreading puff over one or two space axes, with 2% noise."""
    names = [*"xy"[: len(shape) - 1], "t"]
    axes = [*(np.linspace(-4, 4, n) for n in shape[:-1]), np.linspace(0, 2, shape[-1])]
    x, *others, t = np.meshgrid(*axes, indexing="ij", sparse=True)
    width = 0.5 + 0.4 * t
    u = np.exp(-((x + 1 - t) ** 2 + sum(y**2 for y in others)) / width) / width ** (
        len(axes) / 2 - 0.5
    )
    dataset = kd.PDEDataset.from_arrays(
        dict(zip(names, axes, strict=True)), {"u": u}, "u_t", "plume"
    )
    terms = {"u_x": -1} | {f"u_{name}{name}": 0.1 for name in names[:-1]}
    return dataset.with_references(kd.Equation.from_terms(dataset.names, "u_t", terms)).with_noise(
        0.02
    )


def one_round(dataset: kd.PDEDataset, mode: str) -> tuple[kd.DLGA, list[float]]:
    """A finished run, and the seconds of each interface and of a run's parts."""
    from kd_widgets import KDWidget

    _, model = timed(partial(kd.Model(verbose=False, mode=mode).fit, dataset))

    start = last = time.perf_counter()
    search, steps, first = kd.DLGA(dataset, kd.DLGAConfig(mode=mode)), defaultdict(list), np.inf
    for snapshot in search.steps(40):
        now = time.perf_counter()
        steps[snapshot.phase].append(now - last)
        if snapshot.equation and snapshot.equation.same_terms(dataset.reference):
            first = min(first, now - start)
        last = now

    widget = KDWidget(dataset, pace=None, mode=mode)
    _, live = timed(lambda: (widget.run(), widget.wait()))
    widget.close()
    parts = np.median(steps["search"]), sum(steps["refinement"]), max(map(max, steps.values()))
    return search, [model, last - start, live, first, *parts]


def shown(cell: str | float) -> str:
    if isinstance(cell, str):
        return cell
    return f"{cell:.3g} s" if cell >= 1 else f"{float(f'{1000 * cell:.2g}'):g} ms"


def interfaces(folder: Path) -> None:
    """The same run through Model, the generator and the widget, and then what follows a run."""
    usual = load_case(folder, "burgers")
    print(
        "| data | points | `Model` | `steps()` | widget | first right equation | a generation | "
        "refinement | longest step | save | open | `simulate` | report |\n" + "|---" * 13 + "|"
    )
    for dataset, mode in [
        (usual.subsample(2000), "constant"),
        (usual, "constant"),
        (plume(200, 100), "constant"),
        (plume(2000, 1000), "constant"),
        (kd.load_varying_speed(), "adaptive"),
        (plume(40, 40, 20), "constant"),
        (plume(200, 200, 50), "constant"),
    ]:
        cells = [f"{dataset.name}, {len(dataset.axes) - 1}-D, {mode}", f"{len(dataset):,}"]
        rounds = []
        for _ in range(4):
            search, seconds = one_round(dataset, mode)
            rounds.append(seconds)
        cells += np.min(rounds, axis=0).tolist()  # A busy machine only ever adds time.
        with tempfile.TemporaryDirectory() as out:
            for action in (
                partial(search.save, f"{out}/run.kd"),
                partial(kd.DLGA.load, f"{out}/run.kd"),
                search.result().simulate,
                partial(kd.VizEngine(out).render_all, search.result()),
            ):
                cells.append(timed(action)[1])
        print(f"| {' | '.join(map(shown, cells))} |")
    print(f"peak memory {peak_megabytes()} MB")


def main() -> None:
    parts = {part.__name__: part for part in (burgers, core, classic, interfaces)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", type=Path)
    parser.add_argument("parts", nargs="*")
    options = parser.parse_args()
    for name in options.parts or parts:
        print(f"\n{name}: {parts[name].__doc__}")
        parts[name](options.cases)


if __name__ == "__main__":
    main()
