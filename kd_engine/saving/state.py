"""Everything that a run is, apart from its caches, and its place in a saved file."""

from dataclasses import asdict, replace
from random import Random
from typing import Any

from kd_engine.config import DLGAConfig
from kd_engine.data.dataset import PDEDataset
from kd_engine.notation.equation import Equation
from kd_engine.notation.tokens import Varying
from kd_engine.results.record import Change
from kd_engine.results.result import Finding
from kd_engine.results.snapshots import Generation
from kd_engine.saving.codec import Reader, Writer
from kd_engine.selection.search import EquationSearch
from kd_engine.surrogate.device import has_gpu
from kd_engine.surrogate.learning import Learning
from kd_engine.terms.choice import choose_library
from kd_engine.versions import version


class RunState:
    def __init__(self, dataset: PDEDataset, config: DLGAConfig) -> None:
        self.dataset, self.config = dataset, config
        self.library = choose_library(dataset, config)
        self.learning = Learning(dataset, config, self.library.time_axis)
        self.rng = Random(config.seed)
        self.searches: list[EquationSearch] = []
        self.provisional: tuple[Equation, ...] = ()
        self.generations: list[Generation] = []
        self.changes: list[Change] = []
        self.findings: tuple[Finding, ...] = ()  # Kept while they hold.
        self.reached = "", 0  # The last step's phase and count.

    def tree(self) -> dict[str, Any]:
        writer = Writer()
        told = {
            "references": self.dataset.references,
            "provisional": self.provisional,
            "generations": self.generations,
            "changes": self.changes,
            "findings": self.findings,
        }
        return {name: writer.plain(value) for name, value in told.items()} | {
            "equations": writer.equations(),
            "versions": {name: version(name) for name in ("kd-widgets", "numpy", "torch")},
            "data": self.dataset.state(),
            "settings": asdict(self.config),
            "tokens": [self.dataset.names.spell(token) for token in self.library.tokens],
            "curves": list(map(asdict, self.library.curves)),
            "trainings": self.learning.state(),
            "random": self.rng.getstate()[1],
            "searches": [search.state() for search in self.searches],
            "reached": self.reached,
        }

    @staticmethod
    def inputs(tree: dict[str, Any]) -> tuple[PDEDataset, DLGAConfig]:
        """What a saved run was started with, as far as this machine can follow it."""
        dataset, config = PDEDataset.from_state(tree["data"]), DLGAConfig(**tree["settings"])
        references = Reader(dataset.names, tree["equations"]).equations(tree["references"])
        if config.device == "cuda" and not has_gpu():
            config = config.replace(device="cpu")
        return dataset.with_references(*references), config

    def restore(self, tree: dict[str, Any]) -> None:
        """All but `searches`, which need the lattices."""
        reader = Reader(self.dataset.names, tree["equations"])
        # Genomes are positions in the library as it was, whatever the default has become.
        tokens = tuple(map(self.dataset.names.factor, tree["tokens"]))
        curves = tuple(Varying(**curve) for curve in tree["curves"])
        self.library = replace(self.library, tokens=tokens, curves=curves)
        self.learning.restore(tree["trainings"])
        self.rng.setstate((3, tuple(tree["random"]), None))
        self.provisional = reader.equations(tree["provisional"])
        self.generations = list(map(reader.generation, tree["generations"]))
        self.changes = [Change(**change) for change in tree["changes"]]
        self.findings = tuple(map(reader.finding, tree["findings"]))
        self.reached = tuple(tree["reached"])
